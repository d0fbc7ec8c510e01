//! What the hypervolume loses when one row alone is removed.

use super::exclusive::{Neighbourhood, require_affordable};
use super::kd_tree::KdTree;
use super::{candidates, check, strips};
use crate::{Result, Rows, Runtime};

/// A point's work grows by about this factor with each column; a job holds about `JOB_WORK` of it.
const WORK_PER_COLUMN: usize = 3;
const JOB_WORK: usize = 1 << 13;

/// The volume that each row dominates and no other does. Dominated and repeated rows get 0.
pub fn contributions(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<f64>> {
    check(points, reference)?;
    let rows = candidates::covering_twice(points, reference);
    let mut volumes = vec![0.0; points.len()];
    match *reference {
        _ if rows.is_empty() => {}
        [x, y] => strips::areas(points, &rows, [x, y], &mut volumes),
        [x, y, z] => strips::volumes(points, &rows, [x, y, z], &mut volumes, runtime)?,
        _ => one_by_one(&KdTree::new(points, &rows, runtime)?, reference, &mut volumes, runtime)?,
    }
    Ok(volumes)
}

fn one_by_one(tree: &KdTree, reference: &[f64], volumes: &mut [f64], runtime: &Runtime) -> Result<()> {
    require_affordable(tree, tree.len(), reference, runtime)?;
    let job_len = JOB_WORK.div_ceil(WORK_PER_COLUMN.saturating_pow(tree.width() as u32));
    let mut by_slot = vec![0.0; tree.len()];
    let jobs = by_slot.chunks_mut(job_len).enumerate();
    runtime.for_each(jobs.len() / 4, jobs, Neighbourhood::default, |around, (job, part)| {
        for (slot, volume) in (job * job_len..).zip(part) {
            *volume = around.exclusive_volume(tree, slot, reference, 1, runtime)?;
        }
        Ok(())
    })?;
    for (slot, volume) in by_slot.into_iter().enumerate() {
        volumes[tree.row(slot) as usize] = volume;
    }
    Ok(())
}
