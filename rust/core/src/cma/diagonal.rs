//! A diagonal covariance matrix, held as one standard deviation per gene (Ros and Hansen, 2008).

use super::VALUES_PER_THREAD;
use crate::memory::Vec;
use crate::{Result, Runtime, simd};

/// Genes whose sums stay in the first-level cache while the steps stream past.
const PANEL: usize = 1024;

#[derive(Clone, Debug)]
pub struct Diagonal {
    pub deviations: Vec<f64>,
}

impl Diagonal {
    pub fn colour(&self, normals: &[f64], steps: &mut [f64]) {
        let n = self.deviations.len();
        simd::vectorised(
            #[inline(always)]
            || {
                for (step, normals) in steps.chunks_exact_mut(n).zip(normals.chunks_exact(n)) {
                    for ((step, normal), deviation) in step.iter_mut().zip(normals).zip(&self.deviations) {
                        *step = normal * deviation;
                    }
                }
            },
        );
    }

    pub fn whiten(&self, steps: &mut [f64]) {
        for step in steps.chunks_exact_mut(self.deviations.len()) {
            step.iter_mut().zip(&self.deviations).for_each(|(value, deviation)| *value /= deviation);
        }
    }

    /// `sums` has a zero for each gene.
    ///
    /// Where the full update would multiply a variance by 1 + Δ with Δ < 0, this divides it by 1 − Δ. That
    /// agrees to first order and keeps it positive, so the negative weights need not be scaled down.
    pub fn update(
        &mut self,
        decay: f64,
        steps: &[f64],
        weights: &[f64],
        sums: &mut [f64],
        runtime: &Runtime,
    ) -> Result<()> {
        let n = self.deviations.len();
        let jobs = self.deviations.chunks_mut(PANEL).zip(sums.chunks_mut(PANEL)).zip((0..n).step_by(PANEL));
        let update_panel = |(): &mut (), ((deviations, sums), first): ((&mut [f64], &mut [f64]), usize)| {
            simd::vectorised(
                #[inline(always)]
                || {
                    for (step, &weight) in steps.chunks_exact(n).zip(weights) {
                        for (sum, value) in sums.iter_mut().zip(&step[first..]) {
                            *sum += weight * value * value;
                        }
                    }
                    for (deviation, sum) in deviations.iter_mut().zip(&*sums) {
                        let change = decay - 1.0 + sum / (*deviation * *deviation);
                        let factor = (1.0 + change.abs()).sqrt();
                        *deviation = if change < 0.0 { *deviation / factor } else { *deviation * factor };
                    }
                },
            );
            Ok(())
        };
        runtime.for_each(steps.len() / VALUES_PER_THREAD, jobs, || (), update_panel)
    }

    pub fn stretch(&mut self, scales: &[f64]) {
        self.deviations.iter_mut().zip(scales).for_each(|(deviation, scale)| *deviation *= scale);
    }
}
