//! Tables as text: finding the cells of a delimited file, and writing rows. What cells mean is left to Python.

mod lines;
mod numbers;
mod sheet;

pub use lines::{Column, Layout};
pub use numbers::{Kind, read_number};
pub use sheet::Sheet;
