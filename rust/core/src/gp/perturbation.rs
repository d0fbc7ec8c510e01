//! Random neighbours of points, as candidates for a model to score (Regis and Shoemaker, 2013).

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::memory::Vec;
use crate::{Error, Result, Rows};

pub struct Perturbation<'a> {
    /// For each setting, how many values it has, and whether they are without an order.
    pub levels: &'a [f64],
    pub is_choice: &'a [bool],
    /// For each row, the standard deviation of a step, and the chance that a setting moves.
    pub deviations: &'a [f64],
    pub probabilities: &'a [f64],
    /// Whether a step past an end stops there. Otherwise it is reflected.
    pub clip: bool,
}

impl Perturbation<'_> {
    /// Moves at least one setting of each row of unit codes, if any can move. A NaN becomes a random code.
    pub fn apply(&self, centres: Rows, seed: u64) -> Result<Vec<f64>> {
        let fits_rows = [self.deviations.len(), self.probabilities.len()] == [centres.len(); 2];
        if !fits_rows || [self.levels.len(), self.is_choice.len()] != [centres.width(); 2] {
            return Err(Error::Invalid("a perturbation needs a value for each row and each setting".into()));
        }
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut unit = Vec::from(centres.values());
        for (index, row) in unit.chunks_exact_mut(centres.width()).enumerate() {
            let (probability, deviation) = (self.probabilities[index], self.deviations[index]);
            let (mut lowest_draw, mut nearest) = (1.0, None);
            for (column, code) in row.iter_mut().enumerate() {
                let draw: f64 = random.random();
                if code.is_nan() {
                    *code = draw;
                } else if self.levels[column] > 1.0 {
                    if draw < probability {
                        *code = self.moved(*code, column, deviation, &mut random);
                    }
                    if draw < lowest_draw {
                        (lowest_draw, nearest) = (draw, Some(column));
                    }
                }
            }
            if let Some(column) = nearest.filter(|_| lowest_draw >= probability) {
                row[column] = self.moved(row[column], column, deviation, &mut random);
            }
        }
        Ok(unit)
    }

    fn moved(&self, code: f64, column: usize, deviation: f64, random: &mut Xoshiro256PlusPlus) -> f64 {
        let levels = self.levels[column];
        if self.is_choice[column] {
            let shift = 1.0 + (random.random::<f64>() * (levels - 1.0)).floor();
            return (code + shift / levels).rem_euclid(1.0);
        }
        let step = deviation * random.sample::<f64, _>(StandardNormal);
        let end = code + step.abs().max(1.0 / levels).copysign(step);
        if self.clip { end.clamp(0.0, 1.0) } else { ((end + 1.0).rem_euclid(2.0) - 1.0).abs() }
    }
}
