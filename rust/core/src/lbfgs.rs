//! L-BFGS within bounds, for a budget of a few evaluations.

use crate::dense::dot;
use crate::memory::Vec;

/// How many steps shape the next direction.
const MEMORY: usize = 10;
/// A step must gain this share of what its slope predicts.
const SUFFICIENT_GAIN: f64 = 1e-4;

pub struct Lbfgs<'a> {
    pub lower: &'a [f64],
    pub upper: &'a [f64],
    /// The first step's multiple of the gradient.
    pub initial_rate: f64,
    /// No step moves a coordinate further than this.
    pub max_step: f64,
    /// A step that is predicted to gain less ends the search.
    pub tolerance: f64,
    pub evaluations: usize,
}

/// A step, and the change of the gradient along it.
type Pair = (Vec<f64>, Vec<f64>);

impl Lbfgs<'_> {
    /// Moves `x` downhill, and returns the value there. `function` writes the gradient as well.
    pub fn minimize<E>(
        &self,
        x: &mut [f64],
        mut function: impl FnMut(&[f64], &mut [f64]) -> Result<f64, E>,
    ) -> Result<f64, E> {
        let (mut gradient, mut next_gradient) = (Vec::zeros(x.len()), Vec::zeros(x.len()));
        let mut value = function(x, &mut gradient)?;
        let mut pairs: Vec<Pair> = Vec::new();
        let mut direction = self.direction(x, &gradient, &pairs);
        let mut share = 1.0;
        for _ in 1..self.evaluations {
            let moved = |at: usize| (x[at] + share * direction[at]).max(self.lower[at]).min(self.upper[at]);
            let next: Vec<f64> = (0..x.len()).map(moved).collect();
            let predicted_gain = -share * dot(&gradient, &direction);
            if !(predicted_gain > self.tolerance && value.is_finite()) {
                break;
            }
            let gain = value - function(&next, &mut next_gradient)?;
            if gain > SUFFICIENT_GAIN * predicted_gain {
                let pair = (difference(&next, x), difference(&next_gradient, &gradient));
                if dot(&pair.0, &pair.1) > 0.0 {
                    pairs.push(pair);
                }
                x.copy_from_slice(&next);
                gradient.copy_from_slice(&next_gradient);
                direction = self.direction(x, &gradient, &pairs);
                share = 1.0;
                value -= gain;
            } else {
                // The minimum of the parabola through what is known.
                share *= (predicted_gain / (predicted_gain - gain) / 2.0).max(0.1);
            }
        }
        Ok(value)
    }

    /// The two-loop recursion, over the coordinates that no bound holds back.
    fn direction(&self, x: &[f64], gradient: &[f64], pairs: &[Pair]) -> Vec<f64> {
        let is_held =
            |at: usize| if gradient[at] > 0.0 { x[at] <= self.lower[at] } else { x[at] >= self.upper[at] };
        let add_free = |to: &mut [f64], times: f64, vector: &[f64]| {
            (0..to.len()).filter(|&at| !is_held(at)).for_each(|at| to[at] += times * vector[at]);
        };
        let pairs = &pairs[pairs.len().saturating_sub(MEMORY)..];
        let mut direction = Vec::zeros(x.len());
        add_free(&mut direction, -1.0, gradient);
        let mut alphas = Vec::new();
        for (step, change) in pairs.iter().rev() {
            let alpha = dot(step, &direction) / dot(step, change);
            add_free(&mut direction, -alpha, change);
            alphas.push(alpha);
        }
        let rate =
            pairs.last().map_or(self.initial_rate, |(step, change)| dot(step, change) / dot(change, change));
        direction.iter_mut().for_each(|entry| *entry *= rate);
        for ((step, change), alpha) in pairs.iter().zip(alphas.iter().rev()) {
            let beta = dot(change, &direction) / dot(step, change);
            add_free(&mut direction, alpha - beta, step);
        }
        let longest = direction.iter().fold(self.max_step, |longest, entry| longest.max(entry.abs()));
        direction.iter().map(|entry| entry * self.max_step / longest).collect()
    }
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_curved_valley_to_a_bound() {
        let rosenbrock = |x: &[f64], gradient: &mut [f64]| {
            let (rise, gap) = (x[1] - x[0] * x[0], 1.0 - x[0]);
            gradient.copy_from_slice(&[-40.0 * rise * x[0] - 2.0 * gap, 20.0 * rise]);
            Ok(10.0 * rise * rise + gap * gap)
        };
        for (bound, end) in [(2.0, 1.0), (0.5, 0.5)] {
            let (lower, upper, mut x) = (&[-2.0; 2], &[bound, 2.0], [-1.2, 1.0]);
            let lbfgs =
                Lbfgs { lower, upper, initial_rate: 0.1, max_step: 1.0, tolerance: 1e-12, evaluations: 200 };
            lbfgs.minimize::<()>(&mut x, rosenbrock).unwrap();
            assert!((x[0] - end).abs() < 1e-3 && (x[1] - end * end).abs() < 1e-3, "{x:?}");
        }
    }
}
