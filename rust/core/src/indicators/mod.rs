//! How well a set of points stands in for a reference set: IGD, IGD+ and the epsilon indicator.
//!
//! Each finds the point of least cost for every reference point, and takes the mean or the worst of those
//! costs. Small sets are compared pair by pair, in O(nkm), and large ones through a [`BoxTree`].

mod costs;
mod pairs;
mod searches;

use self::costs::{Difference, Ratio, Screened, SquaredDistance, SquaredShortfall};
use self::pairs::Queries;
use self::searches::{JOB, fold_least};
use crate::box_tree::{BoxTree, Cost};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

const MAX_ROWS: usize = 1_000_000_000;
/// In comparisons of one pair: what a point costs in building a tree, and what a search in it costs.
const PAIRS_PER_TREE_ROW: usize = 200;
const PAIRS_PER_SEARCH: usize = 400;
const PAIRS_PER_THREAD: usize = 1_000_000;
/// The epsilon indicator meets at least so many points between two screenings of the reference.
const MIN_ROUND: usize = 16;
/// A power of two that brings distances whose squares overflow, or underflow, back into range.
const RESCALE: f64 = f64::from_bits((1023 + 600) << 52);

/// The mean distance from each reference point to its nearest point.
pub fn igd(points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    mean_distance(SquaredDistance, points, reference, runtime)
}

/// As [`igd`], but a distance counts only the columns in which the point is worse (Ishibuchi and others, 2015).
pub fn igd_plus(points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    mean_distance(SquaredShortfall, points, reference, runtime)
}

/// The least amount that must be taken off all points for them to cover the reference (Zitzler and others, 2003).
pub fn epsilon_additive(points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    check(points, reference)?;
    worst_cost(Difference, points, reference, runtime)
}

/// The same with a factor. A ratio has no mirror image, so the columns come unflipped, with `is_maximized`.
pub fn epsilon_multiplicative(
    points: Rows,
    reference: Rows,
    is_maximized: &[bool],
    runtime: &Runtime,
) -> Result<f64> {
    check(points, reference)?;
    for (name, rows) in [("points", points), ("reference", reference)] {
        if rows.values().iter().fold(false, |any, &value| any | (value <= 0.0)) {
            let row = rows.values().iter().position(|&value| value <= 0.0).unwrap_or(0) / rows.width();
            return Err(Error::Invalid(format!(
                "{name} has a value of 0 or less in row {row}, and a ratio needs positive values; use the \
                 additive indicator"
            )));
        }
    }
    worst_cost(Ratio { is_maximized }, points, reference, runtime)
}

fn check(points: Rows, reference: Rows) -> Result<()> {
    if reference.is_empty() {
        return Err(Error::Invalid("reference has no rows; give at least one point".into()));
    }
    if points.width() != reference.width() {
        let (given, needed) = (reference.width(), points.width());
        return Err(Error::Invalid(format!(
            "reference has {given} columns, but points has {needed}; give both the same objectives"
        )));
    }
    if points.len().max(reference.len()) > MAX_ROWS {
        return Err(Error::TooLarge(format!("points and reference may each have at most {MAX_ROWS} rows")));
    }
    points.require_no_nan("points")?;
    reference.require_finite("reference")
}

fn mean_distance(cost: impl Cost + Sync, points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    check(points, reference)?;
    let mean = mean_root(cost, points, reference, runtime)?;
    let is_tiny = || reference.values().iter().all(|value| value.abs() < 1e-100);
    let scale = match mean {
        f64::INFINITY => 1.0 / RESCALE,
        ..1e-140 if is_tiny() => RESCALE,
        _ => return Ok(mean),
    };
    let [scaled_points, scaled_reference] =
        [points, reference].map(|rows| Vec::from_iter(rows.values().iter().map(|value| value * scale)));
    let width = points.width();
    Ok(mean_root(cost, Rows::new(&scaled_points, width), Rows::new(&scaled_reference, width), runtime)?
        / scale)
}

fn is_worth_a_tree(points: usize, queries: usize) -> bool {
    points * queries > points * PAIRS_PER_TREE_ROW + queries * PAIRS_PER_SEARCH
}

fn mean_root(cost: impl Cost + Sync, points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    let sums = if is_worth_a_tree(points.len(), reference.len()) {
        let (tree, rows) = (BoxTree::new(points, runtime)?, Vec::from_iter(0..reference.len() as u32));
        let add_root = |sum, least: f64| sum + least.sqrt();
        fold_least(&tree, cost, (reference, &rows), 0.0, add_root, |_| f64::NEG_INFINITY, runtime)?
    } else {
        let mut sums = Vec::zeros(reference.len().div_ceil(JOB));
        let jobs = sums.iter_mut().zip(reference.values().chunks(JOB * reference.width()));
        let threads = points.len() * reference.len() / PAIRS_PER_THREAD;
        runtime.for_each(
            threads,
            jobs,
            || (),
            |(), (sum, values)| {
                let mut queries = Queries::new(Rows::new(values, reference.width()), |_, value| value);
                queries.meet(cost, points, runtime)?;
                *sum = queries.least().iter().map(|least| least.sqrt()).sum();
                Ok(())
            },
        )?;
        sums
    };
    Ok(sums.iter().sum::<f64>() / reference.len() as f64)
}

/// Only the worst cost matters, so a reference point is done with once some point serves it no worse.
///
/// In each round the reference meets a few more points, and its worst row so far is searched in full, which
/// soon gives a cost close to the final one. Once rounds settle too few rows, the rest go to a tree.
fn worst_cost<C: Screened>(cost: C, points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    let (len, width) = (points.len(), points.width());
    let mut tree = BoxTree::flat(points);
    let mut queries = Queries::new(reference, |column, value| cost.prepared(column, value, true));
    // Strides through the points, since those of a sorted front would each cover the same few rows.
    let stride = len.div_ceil(MIN_ROUND);
    let mut unmet = (0..stride).flat_map(|first| (first..len).step_by(stride));
    let mut round = Vec::new();
    let (mut worst, mut met) = (if len == 0 { f64::INFINITY } else { f64::NEG_INFINITY }, 0);
    while met < len && !queries.rows().is_empty() {
        let (size, before) = (MIN_ROUND.max(met / 2), queries.rows().len());
        round.clear();
        for row in unmet.by_ref().take(size) {
            round.extend(
                points.row(row).iter().enumerate().map(|(column, &x)| cost.prepared(column, x, false)),
            );
        }
        met = len.min(met + size);
        queries.meet(C::ESTIMATE, Rows::new(&round, width), runtime)?;
        let row = queries.rows()[position_of_greatest(queries.least())];
        worst = worst.max(tree.least(cost, reference.row(row as usize), worst).0);
        queries.retain(|least| least * C::MARGIN > worst);
        let left = queries.rows().len();
        if (before - left) * PAIRS_PER_SEARCH < before * size && is_worth_a_tree(len - met, left) {
            tree = BoxTree::new(points, runtime)?;
            break;
        }
    }
    let rest = (reference, queries.rows());
    Ok(fold_least(&tree, cost, rest, worst, f64::max, |worst| worst, runtime)?
        .into_iter()
        .fold(worst, f64::max))
}

fn position_of_greatest(values: &[f64]) -> usize {
    let mut greatest = (0, f64::NEG_INFINITY);
    for (position, &value) in values.iter().enumerate() {
        if value > greatest.1 {
            // A new record is rare, so a branch is faster here than a chain of selections.
            std::hint::black_box(());
            greatest = (position, value);
        }
    }
    greatest.0
}
