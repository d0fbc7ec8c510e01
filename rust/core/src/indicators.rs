//! How well a set of points stands in for a reference set: IGD, IGD+ and the epsilon indicator.
//!
//! Each finds the point of least cost for every reference point, and takes the mean or the worst of those
//! costs. Small sets are compared pair by pair, in O(nkm), and large ones through a [`BoxTree`].

use pulp::Simd;

use crate::box_tree::{BoxTree, Cost};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

const MAX_ROWS: usize = 1_000_000_000;
/// Columns of nodes read: about a quarter of an hour on one core.
const MAX_WORK: f64 = 5e11;
/// The work of a very large call is forecast from so many reference points.
const PROBES: usize = 64;
/// Building a tree costs as much as this many passes over the points, and it needs this many points to pay.
const PASSES_PER_TREE: usize = 150;
const MIN_TREE_ROWS: usize = 400;
/// Reference points per job. Their costs are summed job by job, so that threads change nothing.
const JOB: usize = 256;
const QUERIES_PER_THREAD: usize = 2000;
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
    if points.len() > MAX_ROWS {
        return Err(Error::TooLarge(format!(
            "points has {} rows, and the limit is {MAX_ROWS}",
            points.len()
        )));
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

fn mean_root(cost: impl Cost + Sync, points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    let is_large = points.len() >= MIN_TREE_ROWS && reference.len() >= PASSES_PER_TREE;
    let tree = if is_large { BoxTree::new(points, runtime)? } else { BoxTree::flat(points) };
    require_affordable(&tree, cost, reference, f64::NEG_INFINITY)?;
    let sums = by_job(reference, runtime, (), |(), queries| {
        queries.iter().map(|query| tree.least(cost, query, f64::NEG_INFINITY).0.sqrt()).sum()
    })?;
    Ok(sums.iter().sum::<f64>() / reference.len() as f64)
}

/// Only the worst cost matters, so a search ends at any point that is no worse than the worst so far. That
/// often makes passes over the points so short that a tree would not pay, and it is built only once they
/// have cost as much.
fn worst_cost(cost: impl Cost + Sync, points: Rows, reference: Rows, runtime: &Runtime) -> Result<f64> {
    let mut tree = BoxTree::flat(points);
    let (mut worst, pass) = tree.least(cost, reference.row(0), f64::NEG_INFINITY);
    let (mut done, mut nodes) = (1, 0);
    while done < reference.len() && points.len() >= MIN_TREE_ROWS {
        if nodes > pass * PASSES_PER_TREE / 4 && reference.len() > 2 * done {
            tree = BoxTree::new(points, runtime)?;
            break;
        }
        let (least, read) = tree.least(cost, reference.row(done), worst);
        if read > JOB || done % JOB == 0 {
            runtime.check()?;
        }
        worst = worst.max(least);
        nodes += read;
        done += 1;
    }
    let rest = Rows::new(&reference.values()[done * reference.width()..], reference.width());
    require_affordable(&tree, cost, rest, worst)?;
    let worsts = by_job(rest, runtime, worst, |worst, queries| {
        queries.iter().for_each(|query| *worst = worst.max(tree.least(cost, query, *worst).0));
        *worst
    })?;
    Ok(worsts.into_iter().fold(worst, f64::max))
}

/// The result of `work` for each job of queries. Each thread has a `state` of its own.
fn by_job<State: Copy + Sync>(
    queries: Rows,
    runtime: &Runtime,
    state: State,
    work: impl Fn(&mut State, Rows) -> f64 + Sync,
) -> Result<Vec<f64>> {
    let mut results = Vec::zeros(queries.len().div_ceil(JOB));
    let jobs = results.iter_mut().zip(queries.values().chunks(JOB * queries.width()));
    runtime.for_each(
        queries.len() / QUERIES_PER_THREAD,
        jobs,
        || state,
        |state, (result, values)| {
            *result = work(state, Rows::new(values, queries.width()));
            Ok(())
        },
    )?;
    Ok(results)
}

fn require_affordable(tree: &BoxTree, cost: impl Cost, queries: Rows, enough: f64) -> Result<()> {
    let columns = queries.values().len() as f64;
    if queries.len() < PROBES || columns * (tree.rows().len() as f64) < MAX_WORK {
        return Ok(());
    }
    let probes = queries.iter().step_by(queries.len() / PROBES).take(PROBES);
    let nodes: usize = probes.map(|query| tree.least(cost, query, enough).1).sum();
    if columns * (nodes as f64) / (PROBES as f64) < MAX_WORK {
        return Ok(());
    }
    Err(Error::TooLarge(
        "points and reference have too many rows for their number of columns: comparing them would take more \
         than the limit of about 15 minutes on one core; use a sample of reference"
            .into(),
    ))
}

#[derive(Clone, Copy)]
struct SquaredDistance;

impl Cost for SquaredDistance {
    const START: f64 = 0.0;

    #[inline(always)]
    fn add<S: Simd>(
        self,
        simd: S,
        cost: S::f64s,
        _: usize,
        [lower, upper]: [S::f64s; 2],
        query: f64,
    ) -> S::f64s {
        let query = simd.splat_f64s(query);
        let gap = simd.sub_f64s(simd.max_f64s(lower, simd.min_f64s(upper, query)), query);
        simd.add_f64s(cost, simd.mul_f64s(gap, gap))
    }

    #[inline(always)]
    fn add_point<S: Simd>(self, simd: S, cost: S::f64s, _: usize, value: S::f64s, query: f64) -> S::f64s {
        let gap = simd.sub_f64s(value, simd.splat_f64s(query));
        simd.add_f64s(cost, simd.mul_f64s(gap, gap))
    }
}

#[derive(Clone, Copy)]
struct SquaredShortfall;

impl Cost for SquaredShortfall {
    const START: f64 = 0.0;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, _: usize, [lower, _]: [S::f64s; 2], query: f64) -> S::f64s {
        let gap = simd.max_f64s(simd.sub_f64s(lower, simd.splat_f64s(query)), simd.splat_f64s(0.0));
        simd.add_f64s(cost, simd.mul_f64s(gap, gap))
    }
}

#[derive(Clone, Copy)]
struct Difference;

impl Cost for Difference {
    const START: f64 = f64::NEG_INFINITY;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, _: usize, [lower, _]: [S::f64s; 2], query: f64) -> S::f64s {
        simd.max_f64s(cost, simd.sub_f64s(lower, simd.splat_f64s(query)))
    }
}

#[derive(Clone, Copy)]
struct Ratio<'a> {
    /// Columns past its end are minimised.
    is_maximized: &'a [bool],
}

impl Cost for Ratio<'_> {
    const START: f64 = 0.0;

    #[inline(always)]
    fn add<S: Simd>(
        self,
        simd: S,
        cost: S::f64s,
        column: usize,
        [lower, upper]: [S::f64s; 2],
        query: f64,
    ) -> S::f64s {
        let query = simd.splat_f64s(query);
        let (above, below) =
            if self.is_maximized.get(column) == Some(&true) { (query, upper) } else { (lower, query) };
        simd.max_f64s(cost, simd.div_f64s(above, below))
    }
}
