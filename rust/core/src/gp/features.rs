//! Unit codes as the vectors that the covariance compares.

use std::f64::consts::FRAC_1_SQRT_2;

use xxhash_rust::xxh3::xxh3_64;

use crate::Rows;

/// A choice among more values than this gets so many random signs, which lie about equally far apart.
const MAX_CHOICE_WIDTH: usize = 64;
/// The mean of x² for x uniform in [−½, ½], and the deviation of x².
const MEAN_SQUARE: f64 = 1.0 / 12.0;
const SQUARE_DEVIATION: f64 = 0.0745;

/// The parts of the trend, each of which has one fitted variance.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    /// A slope per number, and an effect per value of a choice.
    Linear,
    /// A curvature per number.
    Quadratic,
    /// One curvature for all numbers. A few trials settle it, however many settings there are.
    Bowl,
}

pub const TERMS: usize = 3;

#[derive(Clone, Debug)]
pub struct Layout {
    /// For each setting, its number of values if it is a choice, and otherwise 0.
    choices: Vec<usize>,
    /// The setting of each column of `Features::places`.
    pub(super) owners: Vec<usize>,
    /// The term of each column of `Features::trend`.
    pub(super) terms: Vec<Term>,
}

/// Row-major, with a row per point.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// Coordinates, in which two values of a choice lie as far apart as the ends of a range.
    pub places: Vec<f64>,
    /// The trend's basis functions. Each term has a variance of about 1 over the space.
    pub trend: Vec<f64>,
}

impl Layout {
    pub fn new(choices: Vec<usize>) -> Self {
        let settings = choices.iter().copied().enumerate();
        let columns = |(setting, values): (usize, usize)| vec![setting; values.clamp(1, MAX_CHOICE_WIDTH)];
        let owners: Vec<usize> = settings.clone().flat_map(columns).collect();
        let linear = owners.iter().map(|_| Term::Linear);
        let quadratic = settings.filter(|setting| setting.1 == 0).map(|_| Term::Quadratic);
        let terms = linear.chain(quadratic).chain([Term::Bowl]).collect();
        Self { choices, owners, terms }
    }

    pub fn settings(&self) -> usize {
        self.choices.len()
    }

    /// An inactive setting lies at the origin and adds nothing to the trend.
    pub(super) fn features(&self, points: Rows) -> Features {
        let (width, terms) = (self.owners.len(), self.terms.len());
        let (mut places, mut trend) = (vec![0.0; points.len() * width], vec![0.0; points.len() * terms]);
        let share = (self.settings() as f64).sqrt().recip();
        let (slope, curvature) = (share / MEAN_SQUARE.sqrt(), share / SQUARE_DEVIATION);
        let rows = places.chunks_exact_mut(width).zip(trend.chunks_exact_mut(terms));
        for (point, (place, trend)) in points.iter().zip(rows) {
            let (mut column, mut square, mut bowl) = (0, width, 0.0);
            for (&code, &values) in point.iter().zip(&self.choices) {
                let end = column + values.clamp(1, MAX_CHOICE_WIDTH);
                if values == 0 && !code.is_nan() {
                    let x = code - 0.5;
                    (place[column], trend[column]) = (x, x * slope);
                    trend[square] = (x * x - MEAN_SQUARE) * curvature;
                    bowl += trend[square];
                } else if !code.is_nan() {
                    spread(
                        ((code * values as f64) as usize).min(values - 1),
                        values,
                        &mut place[column..end],
                    );
                    for at in column..end {
                        trend[at] = place[at] * share / FRAC_1_SQRT_2;
                    }
                }
                (column, square) = (end, square + usize::from(values == 0));
            }
            trend[square] = bowl;
        }
        Features { places, trend }
    }
}

/// Writes the place of one of a choice's `values`.
fn spread(index: usize, values: usize, columns: &mut [f64]) {
    if values <= MAX_CHOICE_WIDTH {
        columns[index] = FRAC_1_SQRT_2;
        return;
    }
    let (signs, size) = (xxh3_64(&(index as u64).to_le_bytes()), (0.5 / MAX_CHOICE_WIDTH as f64).sqrt());
    for (bit, column) in columns.iter_mut().enumerate() {
        *column = if signs >> bit & 1 == 1 { size } else { -size };
    }
}
