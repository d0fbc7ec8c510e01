//! The numerical kernels of paretune. No Python and no I/O: rows are points, and every objective is minimised.

#![cfg_attr(test, allow(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types))]

pub mod archive;
pub mod box_tree;
pub mod cma;
pub mod dense;
pub mod error;
pub mod evolution;
pub mod fitness;
pub mod gp;
pub mod hypervolume;
pub mod indicators;
pub mod lbfgs;
pub mod memory;
pub mod order;
pub mod pareto;
pub mod rbf;
pub mod rows;
pub mod runtime;
pub mod simd;
pub mod space;
pub mod stack;
pub mod table;

pub use error::{Error, Result};
pub use rows::Rows;
pub use runtime::Runtime;
pub use stack::Stack;
