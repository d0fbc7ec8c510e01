//! The sizes past which a kernel refuses. They count work, not time, so they are the same on any machine.

use crate::{Error, Result};

/// Rows of a linear pass between two looks at Ctrl-C.
pub const ROWS_PER_CHECK: usize = 1 << 14;

const MAX_ROWS: usize = 1_000_000_000;
pub const MAX_SWEPT_COLUMNS: usize = 64;
/// About a quarter of an hour on one core.
pub const MAX_WORK: Work = Work(1e12);
/// In the lower corners of the undominated boxes, and again in the upper ones: 256 MiB in all.
pub const MAX_BOX_VALUES: usize = 1 << 24;

const PRODUCTS_PER_NANOSECOND: f64 = 30.0;

/// Very roughly, nanoseconds on one core.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Work(pub f64);

impl Work {
    /// Less does not pay for the start of a thread.
    pub const PER_THREAD: Self = Self(2e5);
}

const ALTERNATIVE: &str = "use hypervolume_estimate, or fewer points or objectives";

pub fn require_few_rows(rows: usize) -> Result<()> {
    refuse_if(rows > MAX_ROWS, || {
        format!(
            "points has {rows} rows, and the limit is {MAX_ROWS}; filter them in parts with is_nondominated"
        )
    })
}

pub fn require_few_columns(columns: usize) -> Result<()> {
    refuse_if(columns > MAX_SWEPT_COLUMNS, || {
        format!("points has too many columns for exact volumes (over {MAX_SWEPT_COLUMNS}); {ALTERNATIVE}")
    })
}

pub fn require_little_work(work: Work) -> Result<()> {
    if work > MAX_WORK { Err(too_much_work()) } else { Ok(()) }
}

pub fn too_much_work() -> Error {
    Error::TooLarge(format!(
        "points has too many non-dominated rows for its number of columns: exact volumes would take more \
         than the limit of about 15 minutes on one core; {ALTERNATIVE}"
    ))
}

/// `products` is the number of rays times the number of coordinates that each meets.
pub fn require_few_rays(products: usize) -> Result<()> {
    refuse_if(Work(products as f64 / PRODUCTS_PER_NANOSECOND) > MAX_WORK, || {
        "samples is too large for this many points: the estimate would take more than the limit of about \
         15 minutes on one core; ask for fewer samples"
            .into()
    })
}

pub fn too_many_boxes() -> Error {
    let message = "the boxes that points leaves undominated need more memory than is free, or than the limit of \
                   256 MiB; keep fewer points with select_subset";
    Error::TooLarge(message.into())
}

fn refuse_if(is_too_large: bool, message: impl Fn() -> String) -> Result<()> {
    if is_too_large { Err(Error::TooLarge(message())) } else { Ok(()) }
}
