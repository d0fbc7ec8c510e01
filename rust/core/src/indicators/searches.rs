//! Finding each query's point of least cost in a tree.

use crate::box_tree::{BoxTree, Cost};
use crate::memory::Vec;
use crate::order::sorted_by_key;
use crate::{Error, Result, Rows, Runtime};

/// Columns of nodes read: about a quarter of an hour on one core.
const MAX_WORK: f64 = 2e11;
/// The work of a very large call is forecast from so many queries.
const PROBES: usize = 32;
/// Queries per job. Their results are combined job by job, so that threads change nothing.
pub const JOB: usize = 256;
const QUERIES_PER_THREAD: usize = 2000;
/// A search that reads more nodes is followed by a look at Ctrl-C.
const NODES_PER_CHECK: usize = 256;
/// Queries are ordered by so many bits of each of their first columns.
const ORDER_BITS: usize = 8;
const ORDER_COLUMNS: usize = 3;

/// For each job of the `rows` of `queries`, folds their least costs into `start`.
///
/// `enough` maps the result so far to a cost at which a search may end.
pub fn fold_least(
    tree: &BoxTree,
    cost: impl Cost + Sync,
    (queries, rows): (Rows, &[u32]),
    start: f64,
    fold: impl Fn(f64, f64) -> f64 + Sync,
    enough: impl Fn(f64) -> f64 + Sync,
    runtime: &Runtime,
) -> Result<Vec<f64>> {
    let search = |row: u32, result| tree.least(cost, queries.row(row as usize), enough(result));
    let columns = (rows.len() * queries.width()) as f64;
    if rows.len() > PROBES && columns * tree.rows().len() as f64 > MAX_WORK {
        let probes = rows.iter().step_by(rows.len() / PROBES).take(PROBES);
        let nodes: usize = probes.map(|&row| search(row, start).1).sum();
        if columns * nodes as f64 / PROBES as f64 > MAX_WORK {
            return Err(Error::TooLarge(
                "points and reference have too many rows for their number of columns: comparing them would \
                 take more than the limit of about 15 minutes on one core; use a sample of reference"
                    .into(),
            ));
        }
    }
    let rows = neighbours_together(queries, rows);
    let mut results = Vec::filled(start, rows.len().div_ceil(JOB));
    let jobs = results.iter_mut().zip(rows.chunks(JOB));
    runtime.for_each(rows.len() / QUERIES_PER_THREAD, jobs, Vec::new, |values, (result, rows)| {
        // Gathering first lets the cache misses overlap.
        values.clear();
        rows.iter().for_each(|&row| values.extend(queries.row(row as usize).iter().copied()));
        for query in values.chunks_exact(queries.width()) {
            let (least, nodes) = tree.least(cost, query, enough(*result));
            *result = fold(*result, least);
            if nodes > NODES_PER_CHECK {
                runtime.check()?;
            }
        }
        Ok(())
    })?;
    Ok(results)
}

/// The rows along a Z-order curve. Searches in this order take similar paths, which the processor predicts.
fn neighbours_together(queries: Rows, rows: &[u32]) -> Vec<u32> {
    if rows.len() < JOB {
        return Vec::from(rows);
    }
    let scale_of = |column: usize| {
        let sample = rows.iter().step_by(1 + rows.len() / JOB).map(|&row| queries.row(row as usize)[column]);
        let (low, high) = sample.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        (low, f64::from(u8::MAX) / (high - low))
    };
    let scales: Vec<(f64, f64)> = (0..queries.width().min(ORDER_COLUMNS)).map(scale_of).collect();
    let spread_bits =
        |cell: usize| (0..ORDER_BITS).map(|bit| (cell as u64 >> bit & 1) << (bit * ORDER_COLUMNS)).sum();
    let spread: [u64; 1 << ORDER_BITS] = std::array::from_fn(spread_bits);
    let entry = |index: usize| {
        let cells = queries
            .row(rows[index] as usize)
            .iter()
            .zip(&scales)
            .map(|(x, (low, scale))| ((x - low) * scale) as u8);
        (cells.fold(0, |code, cell| code << 1 | spread[usize::from(cell)]) as u32, rows[index])
    };
    let entries: Vec<(u32, u32)> = (0..rows.len()).map(entry).collect();
    sorted_by_key(rows.len(), |index| entries[index], |entry| u64::from(entry.0))
        .iter()
        .map(|entry| entry.1)
        .collect()
}
