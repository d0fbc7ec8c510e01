//! The hypervolume: how much of the space below a reference point a set of points dominates.
//!
//! The exact kernels add up disjoint parts and never subtract one large volume from another, so a small
//! result keeps its precision. Every public function checks its input, and chooses the algorithm.

mod boxes;
mod candidates;
mod contributions;
mod estimate;
mod exclusive;
mod history;
mod kd_tree;
mod limits;
mod pivot;
mod staircase;
mod strips;
mod subset;
mod sweep;

pub use boxes::undominated_boxes;
pub use contributions::contributions;
pub use estimate::{Estimate, estimate};
pub use history::history;
pub use subset::select_subset;

use self::sweep::{Scope, Sweep};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// The volume that the points dominate below `reference`.
pub fn hypervolume(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<f64> {
    check(points, reference)?;
    let rows = candidates::covering(points, reference, runtime)?;
    match (&rows[..], reference) {
        ([], _) => Ok(0.0),
        (&[row], _) => Ok(box_volume(points.row(row as usize), reference)),
        (_, &[x]) => Ok(rows.iter().map(|&row| x - points.values()[row as usize]).fold(0.0, f64::max)),
        (_, &[x, y]) => Ok(staircase::area(points, &rows, [x, y])),
        (_, &[x, y, z]) => staircase::volume(points, &rows, [x, y, z], runtime),
        _ if points.width() >= pivot::MIN_WIDTH && rows.len() <= pivot::MAX_BOXES => {
            let edges = candidates::edges(points, &rows, reference);
            if edges.contains(&f64::INFINITY) {
                return Ok(f64::INFINITY);
            }
            pivot::union_volume(Rows::new(&edges, points.width()), runtime)
        }
        _ => swept_volume(points, &rows, reference, runtime),
    }
}

/// In order of the last column, what a point is first to cover in the others reaches up to the reference.
fn swept_volume(points: Rows, rows: &[u32], reference: &[f64], runtime: &Runtime) -> Result<f64> {
    let sorted = candidates::gather(points, &candidates::by_last_column(points, rows, 1));
    let sorted = Rows::new(&sorted, points.width());
    let last = points.width() - 1;
    let sweep = Sweep::new(sorted, &least_corner(sorted), &reference[..last], Scope::Covered, runtime)?;
    sweep.volume(|taker| reference[last] - sorted.row(taker)[last], runtime)
}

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
