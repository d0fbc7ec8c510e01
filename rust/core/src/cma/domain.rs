//! Bounds, by a smooth fold of an unbounded gene onto each interval.
//!
//! The fold is the identity inside the interval, bends along a parabola near each end, and mirrors
//! beyond it. So the search needs no repair or penalty, and an optimum on a bound is a smooth one.

use crate::memory::Vec;

/// The share of an interval, at each end, over which the fold bends.
const BEND: f64 = 0.05;
/// A wider Gaussian would overlap its own mirror images.
const MAX_SPREAD: f64 = 1.0 / 3.0;

#[derive(Clone, Copy, Debug)]
struct Fold {
    lower: f64,
    upper: f64,
    /// Genes within this distance of a bound, on either side, lie on its parabola.
    bend: f64,
}

impl Fold {
    /// The genes at which the fold turns back.
    fn mirrors(&self) -> (f64, f64) {
        (self.lower - self.bend, self.upper + self.bend)
    }

    #[inline(always)]
    fn is_straight_at(&self, gene: f64) -> bool {
        (gene >= self.lower + self.bend) & (gene <= self.upper - self.bend)
    }

    fn value(&self, gene: f64) -> f64 {
        if self.lower == self.upper {
            return self.lower;
        }
        let (low, high) = self.mirrors();
        let mut gene = gene;
        if gene < low || gene > high {
            let period = 2.0 * (high - low);
            if gene < low - period / 2.0 || gene > high + period / 2.0 {
                gene = low + (gene - low).rem_euclid(period);
            }
            gene = if gene < low { low + (low - gene) } else { gene.min(high - (gene - high)) };
        }
        let parabola = |distance: f64| distance * (distance / (4.0 * self.bend));
        let value = if gene < self.lower + self.bend {
            self.lower + parabola(gene - low)
        } else if gene > self.upper - self.bend {
            self.upper - parabola(high - gene)
        } else {
            gene
        };
        value.max(self.lower).min(self.upper)
    }

    /// Of all the genes that give `value`, or the nearest value within bounds, the one closest to `near`.
    fn gene(&self, value: f64, near: f64) -> f64 {
        let (low, high) = self.mirrors();
        let value = value.clamp(self.lower, self.upper);
        let root = |distance: f64| 2.0 * self.bend.sqrt() * distance.sqrt();
        let gene = if value < self.lower + self.bend {
            low + root(value - self.lower)
        } else if value > self.upper - self.bend {
            high - root(self.upper - value)
        } else {
            value
        };
        if (low..=high).contains(&near) {
            return gene;
        }
        let image = if near < low { low - (gene - low) } else { high + (high - gene) };
        let period = 2.0 * (high - low);
        let [gene, image] = [gene, image].map(|gene| {
            if period.is_normal() { gene + ((near - gene) / period).round() * period } else { gene }
        });
        if (image - near).abs() < (gene - near).abs() { image } else { gene }
    }
}

/// The box of the points, and the genes that stand for its free coordinates.
#[derive(Clone, Debug)]
pub struct Domain {
    lower: Vec<f64>,
    /// The coordinate of each gene. Coordinates with equal bounds have none, unless all are such.
    free: Vec<usize>,
    folds: Vec<Fold>,
    is_bounded: bool,
}

impl Domain {
    /// `spread` sets the scale of a coordinate's bend where its interval is wide or open.
    pub fn new(lower: &[f64], upper: &[f64], spread: &[f64]) -> Self {
        let mut free: Vec<usize> = (0..lower.len()).filter(|&i| lower[i] < upper[i]).collect();
        if free.is_empty() {
            free.push(0);
        }
        let fold = |&i: &usize| {
            let bend = (BEND * (upper[i] - lower[i])).min(spread[i]);
            Fold { lower: lower[i], upper: upper[i], bend }
        };
        let is_bounded = lower.iter().chain(upper).any(|bound| bound.is_finite());
        Self { lower: Vec::from(lower), folds: free.iter().map(fold).collect(), free, is_bounded }
    }

    pub fn coordinates(&self) -> usize {
        self.lower.len()
    }

    pub fn free(&self) -> &[usize] {
        &self.free
    }

    /// The entries of `values` that belong to genes.
    pub fn select(&self, values: &[f64]) -> Vec<f64> {
        self.free.iter().map(|&i| values[i]).collect()
    }

    /// The largest useful standard deviation of each gene.
    pub fn ceilings(&self) -> impl Iterator<Item = f64> {
        self.folds.iter().map(|fold| MAX_SPREAD * (fold.upper - fold.lower))
    }

    /// Writes the point of the genes `mean + sigma * step`.
    #[inline(always)]
    pub fn express(&self, mean: &[f64], sigma: f64, step: &[f64], point: &mut [f64]) {
        for ((gene, mean), step) in point.iter_mut().zip(mean).zip(step) {
            *gene = mean + sigma * step;
        }
        if !self.is_bounded {
            return;
        }
        for (gene, fold) in point.iter_mut().zip(&self.folds) {
            if !fold.is_straight_at(*gene) {
                *gene = fold.value(*gene);
            }
        }
        if self.free.len() < point.len() {
            let mut genes = self.free.len();
            for i in (0..point.len()).rev() {
                let is_free = genes > 0 && self.free[genes - 1] == i;
                genes -= usize::from(is_free);
                point[i] = if is_free { point[genes] } else { self.lower[i] };
            }
        }
    }

    /// The genes of `point` that are closest to `near`.
    pub fn genes(&self, point: &[f64], near: &[f64]) -> impl Iterator<Item = f64> {
        self.free.iter().zip(&self.folds).zip(near).map(|((&i, fold), &near)| fold.gene(point[i], near))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::order::seeded())]

        #[test]
        fn a_gene_is_found_again_from_its_value(gene in -9.0..9.0f64, open in 0..3usize) {
            let (lower, upper) = [(1.0, 3.0), (f64::NEG_INFINITY, 3.0), (1.0, f64::INFINITY)][open];
            let fold = Fold { lower, upper, bend: 0.4 };
            prop_assert!((lower..=upper).contains(&fold.value(gene)));
            prop_assert!((fold.gene(fold.value(gene), gene) - gene).abs() < 1e-7);
        }
    }
}
