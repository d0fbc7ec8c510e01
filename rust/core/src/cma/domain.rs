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
    #[inline(always)]
    fn mirrors(&self) -> (f64, f64) {
        (self.lower - self.bend, self.upper + self.bend)
    }

    #[inline(always)]
    fn is_straight_at(&self, gene: f64) -> bool {
        (gene >= self.lower + self.bend) & (gene <= self.upper - self.bend)
    }

    /// Whether `gene` lies beyond the first mirror image of the interval.
    #[inline(always)]
    fn is_far_at(&self, gene: f64) -> bool {
        let (low, high) = self.mirrors();
        (gene < low - (high - low)) | (gene > high + (high - low))
    }

    /// A gene with the same value that is not far.
    fn wrapped(&self, gene: f64) -> f64 {
        let (low, high) = self.mirrors();
        if self.is_far_at(gene) { low + (gene - low).rem_euclid(2.0 * (high - low)) } else { gene }
    }

    /// The value of a gene that is not far. It only selects and never branches, so that it vectorises.
    #[inline(always)]
    fn value(&self, gene: f64) -> f64 {
        let (low, high) = self.mirrors();
        let (below, above) = (low + (low - gene), high - (gene - high));
        let gene = if gene < low {
            below
        } else if above < gene {
            above
        } else {
            gene
        };
        let is_low = gene < self.lower + self.bend;
        let distance = if is_low { gene - low } else { high - gene };
        let parabola = distance * (distance / (4.0 * self.bend));
        let bent = if is_low { self.lower + parabola } else { self.upper - parabola };
        let value = if self.is_straight_at(gene) { gene } else { bent };
        // Equal bounds give NaN, which becomes the bound here.
        let value = if value > self.lower { value } else { self.lower };
        if value < self.upper { value } else { self.upper }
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
    /// The value of each coordinate that has no gene.
    fixed: Vec<f64>,
    /// The coordinate of each gene. Coordinates with equal bounds have none, unless all are such.
    free: Vec<usize>,
    /// The fields of each gene's [`Fold`], as columns for vector loads.
    lower: Vec<f64>,
    upper: Vec<f64>,
    bends: Vec<f64>,
    is_bounded: bool,
}

impl Domain {
    /// `spread` sets the scale of a coordinate's bend where its interval is wide or open.
    pub fn new(lower: &[f64], upper: &[f64], spread: &[f64]) -> Self {
        let mut free: Vec<usize> = (0..lower.len()).filter(|&i| lower[i] < upper[i]).collect();
        if free.is_empty() {
            free.push(0);
        }
        Self {
            fixed: Vec::from(lower),
            lower: free.iter().map(|&i| lower[i]).collect(),
            upper: free.iter().map(|&i| upper[i]).collect(),
            bends: free.iter().map(|&i| (BEND * (upper[i] - lower[i])).min(spread[i])).collect(),
            is_bounded: lower.iter().chain(upper).any(|bound| bound.is_finite()),
            free,
        }
    }

    #[inline(always)]
    fn folds(&self) -> impl Iterator<Item = Fold> {
        let columns = self.lower.iter().zip(self.upper.iter()).zip(self.bends.iter());
        columns.map(|((&lower, &upper), &bend)| Fold { lower, upper, bend })
    }

    pub fn coordinates(&self) -> usize {
        self.fixed.len()
    }

    pub fn free(&self) -> &[usize] {
        &self.free
    }

    /// The entries of `values` that belong to genes.
    pub fn select(&self, values: &[f64]) -> Vec<f64> {
        self.free.iter().map(|&i| values[i]).collect()
    }

    /// The largest useful standard deviation of each gene.
    #[inline(always)]
    pub fn ceilings(&self) -> impl Iterator<Item = f64> {
        self.folds().map(|fold| MAX_SPREAD * (fold.upper - fold.lower))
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
        let is_straight =
            point.iter().zip(self.folds()).fold(true, |all, (&gene, fold)| all & fold.is_straight_at(gene));
        if !is_straight {
            if point.iter().zip(self.folds()).fold(false, |any, (&gene, fold)| any | fold.is_far_at(gene)) {
                point.iter_mut().zip(self.folds()).for_each(|(gene, fold)| *gene = fold.wrapped(*gene));
            }
            for (gene, fold) in point.iter_mut().zip(self.folds()) {
                *gene = fold.value(*gene);
            }
        }
        if self.free.len() < point.len() {
            let mut genes = self.free.len();
            for i in (0..point.len()).rev() {
                let is_free = genes > 0 && self.free[genes - 1] == i;
                genes -= usize::from(is_free);
                point[i] = if is_free { point[genes] } else { self.fixed[i] };
            }
        }
    }

    /// The genes of `point` that are closest to `near`.
    pub fn genes(&self, point: &[f64], near: &[f64]) -> impl Iterator<Item = f64> {
        self.free.iter().zip(self.folds()).zip(near).map(|((&i, fold), &near)| fold.gene(point[i], near))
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
            let value = fold.value(fold.wrapped(gene));
            prop_assert!((lower..=upper).contains(&value));
            prop_assert!((fold.gene(value, gene) - gene).abs() < 1e-7);
        }
    }
}
