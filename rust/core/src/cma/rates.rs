//! Recombination weights and learning rates, in the symbols of Hansen's tutorial (arXiv:1604.00772).

use crate::memory::Vec;

#[derive(Clone, Debug)]
pub struct Rates {
    /// By place. The positive ones sum to 1, and the negative ones drive the active update.
    weights: Vec<f64>,
    pub c_c: f64,
    pub c_sigma: f64,
    pub d_sigma: f64,
    pub c_1: f64,
    pub c_mu: f64,
}

impl Rates {
    pub fn new(genes: usize, population: usize, is_diagonal: bool) -> Self {
        let (n, lambda) = (genes as f64, population as f64);
        let mut weights: Vec<f64> =
            (1..=population).map(|i| ((lambda + 1.0) / 2.0 / i as f64).ln()).collect();
        let (positive, negative) = weights.split_at_mut(population / 2);
        let (mu_eff, mu_eff_negative) = (effective_count(positive), effective_count(negative));

        // σ adapts a little faster than in the tutorial, which saves some 5% of the evaluations on a sphere.
        let c_sigma = (mu_eff + 2.0) / (n + mu_eff + 3.0);
        let d_sigma = 2.0 * mu_eff / lambda + 0.2 + c_sigma;
        let (c_c, c_1, c_mu) =
            if is_diagonal { diagonal_rates(n, lambda, mu_eff) } else { full_rates(n, mu_eff) };

        // Equations 50 to 52: no net decay of C, no more than the bad points can tell, and C stays definite.
        // The diagonal update stays definite by itself.
        let definite_sum = if is_diagonal { f64::INFINITY } else { (1.0 - c_1 - c_mu).max(0.0) / (n * c_mu) };
        let negative_sum =
            (1.0 + c_1 / c_mu).min(1.0 + 2.0 * mu_eff_negative / (mu_eff + 2.0)).min(definite_sum);
        scale_to_sum(positive, 1.0);
        scale_to_sum(negative, -negative_sum);
        Self { weights, c_c, c_sigma, d_sigma, c_1, c_mu }
    }

    pub fn population(&self) -> usize {
        self.weights.len()
    }

    /// The positive and the negative weight of each row. Rows that tie share those of the places they fill.
    pub fn shares(&self, places: &[u32]) -> impl Iterator<Item = (f64, f64)> {
        let mut tied = Vec::<u32>::zeros(places.len());
        places.iter().for_each(|&place| tied[place as usize] += 1);
        let mean_weights = |(place, &count): (usize, &u32)| {
            let filled = &self.weights[place..][..count as usize];
            let share = 1.0 / f64::from(count.max(1));
            filled.iter().fold((0.0, 0.0), |sum, w| (sum.0 + share * w.max(0.0), sum.1 + share * w.min(0.0)))
        };
        let by_place: Vec<(f64, f64)> = tied.iter().enumerate().map(mean_weights).collect();
        places.iter().map(move |&place| by_place[place as usize])
    }
}

/// c_c, c_1 and c_μ for a full matrix.
fn full_rates(n: f64, mu_eff: f64) -> (f64, f64, f64) {
    let c_c = (4.0 + mu_eff / n) / (n + 4.0 + 2.0 * mu_eff / n);
    let c_1 = 2.0 / ((n + 1.3).powi(2) + mu_eff);
    let c_mu = 2.0 * (mu_eff - 1.75 + 1.0 / mu_eff) / ((n + 2.0).powi(2) + mu_eff);
    (c_c, c_1, c_mu.min(1.0 - c_1))
}

/// The same for a diagonal, whose n entries can be learned much faster (Akimoto and Hansen, 2020).
fn diagonal_rates(n: f64, lambda: f64, mu_eff: f64) -> (f64, f64, f64) {
    let c_1 = 1.0 / (4.0 * (n + 1.0).powf(0.75) + mu_eff / 2.0);
    let c_mu = c_1 * (mu_eff + 1.0 / mu_eff - 2.0 + lambda / (2.0 * (lambda + 5.0)));
    ((mu_eff * c_1).sqrt() / 2.0, c_1, c_mu.min(1.0 - c_1))
}

/// μ_eff: the number of equal weights that would average as well as these.
pub fn effective_count(weights: &[f64]) -> f64 {
    weights.iter().sum::<f64>().powi(2) / weights.iter().map(|w| w * w).sum::<f64>()
}

fn scale_to_sum(weights: &mut [f64], sum: f64) {
    let scale = sum / weights.iter().sum::<f64>();
    weights.iter_mut().for_each(|weight| *weight *= scale);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thirty_points_get_the_published_weights() {
        let weights = Rates::new(37, 30, false).weights;
        for (weight, expected) in weights.iter().zip([0.207430, 0.154972, 0.124286]) {
            assert!((weight - expected).abs() < 1e-6);
        }
        assert!((effective_count(&weights[..15]) - 8.643080).abs() < 1e-6);
    }
}
