//! The hypervolume: how much of the space below a reference point a set of points dominates.
//!
//! For n points in m columns, it takes O(n log n) up to three columns ([`staircase`]; Beume and others, 2009),
//! and beyond that O(n^⌊m/2⌋) boxes ([`sweep`]) or, in many columns, a recursion around [`pivot`]s. Curves and
//! surfaces cost far less: see [`nested`], [`curve`] and [`degenerate`].
//!
//! The exact kernels never subtract a volume that is much larger than their result, so a small result keeps
//! its precision. Every public function checks its input, and chooses the algorithm.

mod boxes;
mod candidates;
mod contributions;
mod curve;
mod degenerate;
mod estimate;
mod exclusive;
mod few;
mod history;
mod kd_tree;
mod limits;
mod nested;
mod pivot;
mod staircase;
mod strips;
mod subset;
mod sweep;
mod trends;

pub use boxes::undominated_boxes;
pub use contributions::contributions;
pub use estimate::{Estimate, estimate};
pub use history::history;
pub use subset::select_subset;

use self::few::Few;
use self::limits::ROWS_PER_CHECK;
use self::sweep::{Scope, Sweep};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// The volume that the points dominate below `reference`.
pub fn hypervolume(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<f64> {
    Workspace::default().hypervolume(points, reference, runtime)
}

/// Memory that the hypervolume of one small set leaves to the next.
#[derive(Default)]
pub struct Workspace(Few);

impl Workspace {
    /// The same as [`hypervolume`].
    #[inline]
    pub fn hypervolume(&mut self, points: Rows, reference: &[f64], runtime: &Runtime) -> Result<f64> {
        check(points, reference)?;
        match self.0.volume(points, reference) {
            Some(volume) => Ok(volume),
            None => {
                volume_of_rows(points, &candidates::covering(points, reference, runtime)?, reference, runtime)
            }
        }
    }
}

/// The hypervolume of `rows`, which are under the reference.
fn volume_of_rows(points: Rows, rows: &[u32], reference: &[f64], runtime: &Runtime) -> Result<f64> {
    match (rows, reference) {
        ([], _) => return Ok(0.0),
        (&[row], _) => return Ok(box_volume(points.row(row as usize), reference)),
        (_, &[x]) => {
            return Ok(rows.iter().map(|&row| x - points.values()[row as usize]).fold(0.0, f64::max));
        }
        (_, &[x, y]) => return Ok(staircase::area(points, rows, [x, y])),
        (_, &[x, y, z]) => return staircase::volume(points, rows, [x, y, z], runtime),
        _ => {}
    }
    let trends = trends::trends(points, rows);
    if let Some((merged, width)) = nested::merge(points, rows, &trends, reference, runtime)? {
        let all: Vec<u32> = (0..rows.len() as u32).collect();
        return volume_of_rows(Rows::new(&merged, width), &all, &Vec::filled(0.0, width), runtime);
    }
    if let Some(along) = trends::column_along_curve(&trends)
        && let Some(volume) = curve::volume(points, rows, along, reference, runtime)?
    {
        return Ok(volume);
    }
    let sweep = |most_bounds| swept_volume(points, rows, reference, most_bounds, runtime);
    if rows.len() > pivot::MAX_BOXES {
        return sweep(None);
    }
    if let Some(volume) = degenerate::swept_if_faster(points, rows, reference, 1, runtime, sweep)? {
        return Ok(volume);
    }
    let edges = candidates::edges(points, rows, reference);
    if edges.contains(&f64::INFINITY) {
        return Ok(f64::INFINITY);
    }
    pivot::union_volume(Rows::new(&edges, points.width()), runtime)
}

/// In order of the last column, what a point is first to cover in the others reaches up to the reference.
fn swept_volume(
    points: Rows,
    rows: &[u32],
    reference: &[f64],
    most_bounds: Option<usize>,
    runtime: &Runtime,
) -> Result<f64> {
    let rows = candidates::by_last_column(points, rows, 1, runtime)?;
    let (sorted, last) = (candidates::gather(points, &rows), points.width() - 1);
    let sorted = Rows::new(&sorted, points.width());
    let heights: Vec<f64> = sorted.iter().map(|point| reference[last] - point[last]).collect();
    let sweep = Sweep::new(sorted, &least_corner(sorted), &reference[..last], Scope::Covered, runtime)?;
    sweep.limited_to(most_bounds).volume(|taker| heights[taker], runtime)
}

#[inline]
fn check(points: Rows, reference: &[f64]) -> Result<()> {
    if reference.len() != points.width() {
        let (given, needed) = (reference.len(), points.width());
        return Err(Error::Invalid(format!(
            "reference has {given} values, but points has {needed} columns; give one value per column"
        )));
    }
    if let Some(column) = reference.iter().position(|value| value.is_nan()) {
        return Err(Error::Invalid(format!("reference has NaN in column {column}; give it a value")));
    }
    limits::require_few_rows(points.len())?;
    points.require_no_nan("points")
}

/// A product of lengths as a volume. NaN comes only from `0 × inf` or `inf − inf`: a flat box, so 0.
#[inline(always)]
fn measure(product: f64) -> f64 {
    if product > 0.0 { product } else { 0.0 }
}

#[inline(always)]
fn box_volume(lower: &[f64], upper: &[f64]) -> f64 {
    measure(lower.iter().zip(upper).map(|(lower, upper)| upper - lower).product())
}

/// Whether `a` is less than `b` in every column.
#[inline(always)]
fn is_under(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).fold(true, |all, (a, b)| all & (a < b))
}

/// Whether `a` is at most `b` in every column.
#[inline(always)]
fn covers(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).fold(true, |all, (a, b)| all & (a <= b))
}

/// The least value of each column.
fn least_corner(points: Rows) -> Vec<f64> {
    let mut corner = Vec::filled(f64::INFINITY, points.width());
    points.iter().for_each(|point| lower_to(&mut corner, point));
    corner
}

/// The greatest value of each column.
fn greatest_corner(points: Rows) -> Vec<f64> {
    let greatest = |column| points.iter().map(|point| point[column]).fold(f64::NEG_INFINITY, f64::max);
    (0..points.width()).map(greatest).collect()
}

#[inline(always)]
fn lower_to(corner: &mut [f64], point: &[f64]) {
    for (least, &value) in corner.iter_mut().zip(point) {
        *least = if value < *least { value } else { *least };
    }
}

/// Calls `function::<WIDTH>`, where `WIDTH` is `width` if that is common and otherwise 0, for "any".
///
/// With the width known at compile time, the comparison of two rows is a few instructions and no loop.
macro_rules! by_width {
    (@ $($known:literal)*; $width:expr, $function:ident $arguments:tt) => {
        match $width {
            $($known => crate::simd::vectorised(#[inline(always)] || $function::<$known> $arguments),)*
            _ => crate::simd::vectorised(#[inline(always)] || $function::<0> $arguments),
        }
    };
    ($width:expr, $function:ident $arguments:tt) => {
        by_width!(@ 2 3 4 5 6; $width, $function $arguments)
    };
}
use by_width;

/// The width inside a function that [`by_width`] calls.
#[inline(always)]
fn known_or<const WIDTH: usize>(width: usize) -> usize {
    if WIDTH == 0 { width } else { WIDTH }
}

#[cfg(test)]
mod tests;
