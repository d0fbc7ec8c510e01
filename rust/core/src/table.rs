//! Tables as text: finding the cells of CSV and JSON files, and writing rows. What cells mean is left to Python.

mod lines;
mod numbers;
mod objects;
mod sheet;

pub use lines::{Column, Layout};
pub use numbers::{Kind, read_number};
pub use objects::{Field, Value, read_objects};
pub use sheet::Sheet;
