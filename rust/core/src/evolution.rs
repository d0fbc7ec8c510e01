//! Variation for the population samplers: children of parents in the unit cube.

use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// Each block of children has a random stream of its own, so that any thread may breed it.
const BLOCK: usize = 256;
const GENES_PER_THREAD: usize = 50_000;
/// The distribution index of polynomial mutation. That of the crossover is 15: see [`Breeder::spread`].
const MUTATION_INDEX: f64 = 20.0;
/// The share of the genes that a sparse difference moves, and that a pull moves.
const SPARSE_SHARE: f64 = 0.1;
const PULL_SHARE: f64 = 0.9;
const PARENT_TOURNAMENT: usize = 2;
const LEADER_TOURNAMENT: usize = 6;
/// A neighbour is the nearest of this many random parents.
const NEIGHBOUR_DRAWS: usize = 8;
const SCALES: std::ops::Range<f64> = 0.3..1.0;
const JUMP_EXPONENTS: std::ops::Range<f64> = -2.0..-0.3;

/// With x a parent chosen by tournament, a, b and c others, and F a random scale:
#[derive(Clone, Copy, Debug)]
enum Operator {
    /// Simulated binary crossover of half the genes (Deb and Agrawal, 1995).
    Crossover,
    /// A few genes become c + F(a − b), which passes good values from one parent to the next.
    SparseSwap,
    /// A few genes become x + F(a − b), which hops between the basins of a rugged setting.
    SparseStep,
    /// x + F(a − b) for neighbours a and b, which follows a curved Pareto set.
    LocalStep,
    /// x + F(c − x) + F(a − b) for a leading c, which converges fast.
    Pull,
    /// A gene or two move by a step of any scale, which revives a population that has collapsed.
    Jump,
}

const OPERATORS: [Operator; 6] = [
    Operator::Crossover,
    Operator::SparseSwap,
    Operator::SparseStep,
    Operator::LocalStep,
    Operator::Pull,
    Operator::Jump,
];

/// How to breed. Every gene stands for one setting.
#[derive(Clone, Copy, Debug)]
pub struct Recipe<'a> {
    /// How many values each setting has; infinite for a continuous one.
    pub levels: &'a [f64],
    /// Whether each setting's values are in no order.
    pub is_choice: &'a [bool],
    /// The probability of each operator, in the order above. They sum to 1.
    pub shares: &'a [f64],
    /// The mean number of genes of a child that mutate.
    pub mutations: f64,
    /// The share of the children that have one gene drawn anew.
    pub resets: f64,
}

/// Returns `count` children of `parents`, which stand in order of fitness, the best first.
///
/// A row of either is the genes and one more column, where a child gets its operator, from 1.
pub fn breed(parents: Rows, recipe: Recipe, count: usize, seed: u64, runtime: &Runtime) -> Result<Vec<f64>> {
    let genes = parents.width() - 1;
    let fits = recipe.levels.len() == genes && recipe.is_choice.len() == genes;
    if parents.is_empty() || genes == 0 || !fits || !(1..=OPERATORS.len()).contains(&recipe.shares.len()) {
        return Err(Error::Invalid("breeding needs parents, and a recipe that fits them".into()));
    }
    let choices: Vec<usize> = (0..genes).filter(|&gene| recipe.is_choice[gene]).collect();
    let mut children = Vec::zeros(count * parents.width());
    let jobs = children.chunks_mut(BLOCK * parents.width()).enumerate();
    runtime.for_each(
        count * genes / GENES_PER_THREAD,
        jobs,
        || (),
        |(), (block, rows)| {
            let random = Xoshiro256PlusPlus::seed_from_u64(seed.wrapping_add(block as u64));
            let mut breeder = Breeder { parents, recipe, choices: &choices, random };
            for row in rows.chunks_exact_mut(parents.width()) {
                row[genes] = 1.0 + breeder.conceive(&mut row[..genes]) as f64;
            }
            Ok(())
        },
    )?;
    Ok(children)
}

/// The chosen rows of `first` followed by `second`, without joining the two.
pub fn take_from_both(first: Rows, second: Rows, chosen: &[i64]) -> Result<Vec<f64>> {
    let len = (first.len() + second.len()) as i64;
    if first.width() != second.width() || chosen.iter().any(|row| !(0..len).contains(row)) {
        return Err(Error::Invalid("the rows to take must exist, and be of one width".into()));
    }
    let mut values = Vec::with_capacity(chosen.len() * first.width());
    for row in chosen.iter().map(|&row| row as usize) {
        values.extend_from_slice(if row < first.len() {
            first.row(row)
        } else {
            second.row(row - first.len())
        });
    }
    Ok(values)
}

struct Breeder<'a> {
    parents: Rows<'a>,
    recipe: Recipe<'a>,
    choices: &'a [usize],
    random: Xoshiro256PlusPlus,
}

impl<'a> Breeder<'a> {
    /// Writes one child, and returns the number of its operator.
    fn conceive(&mut self, child: &mut [f64]) -> usize {
        let mut lot: f64 = self.random.random();
        let drawn = self.recipe.shares.iter().position(|share| {
            lot -= share;
            lot < 0.0
        });
        let number = drawn.unwrap_or(0);
        let x = self.tournament(PARENT_TOURNAMENT);
        child.copy_from_slice(x);
        let donor = self.recombine(OPERATORS[number], x, child);
        // Arithmetic means nothing for unordered values: where it touched one, either parent's is taken.
        for &gene in self.choices {
            if child[gene] != x[gene] {
                child[gene] = if self.random.random() { donor[gene] } else { x[gene] };
            }
        }
        child.iter_mut().for_each(|gene| *gene = gene.clamp(0.0, 1.0));

        let rate = (self.recipe.mutations / child.len() as f64).min(0.5);
        let mut gene = self.skip(rate);
        if gene >= child.len() && self.is_same_setting(child, x) {
            gene = self.random.random_range(0..child.len());
        }
        while gene < child.len() {
            child[gene] = self.mutated(gene, child[gene]);
            gene += 1 + self.skip(rate);
        }
        if self.recipe.resets > 0.0 && self.random.random::<f64>() < self.recipe.resets {
            child[self.random.random_range(0..child.len())] = self.random.random();
        }
        number
    }

    /// Changes `child`, a copy of `x`, and returns the other parent that had most say.
    fn recombine(&mut self, operator: Operator, x: &'a [f64], child: &mut [f64]) -> &'a [f64] {
        match operator {
            Operator::Crossover => {
                let mate = self.tournament(PARENT_TOURNAMENT);
                for (genes, mates) in child.chunks_mut(64).zip(mate.chunks(64)) {
                    let mut crossed = self.random.random::<u64>() >> (64 - genes.len());
                    while crossed != 0 {
                        let i = crossed.trailing_zeros() as usize;
                        genes[i] = (genes[i] + mates[i] + self.spread() * (genes[i] - mates[i])) / 2.0;
                        crossed &= crossed - 1;
                    }
                }
                mate
            }
            Operator::SparseSwap | Operator::SparseStep => {
                let (a, b, c) = (self.tournament(1), self.tournament(1), self.tournament(1));
                let base = if matches!(operator, Operator::SparseSwap) { c } else { x };
                // A whole difference of two local optima leads to a third.
                let scale = if self.random.random() { 0.5 } else { 1.0 };
                self.for_some(SPARSE_SHARE, child, |_, i, _| base[i] + scale * (a[i] - b[i]));
                c
            }
            Operator::LocalStep => {
                let a = self.neighbour(x, x);
                let (b, scale) = (self.neighbour(x, a), self.random.random_range(SCALES));
                child.iter_mut().zip(a.iter().zip(b)).for_each(|(gene, (a, b))| *gene += scale * (a - b));
                a
            }
            Operator::Pull => {
                let (a, b, c) = (self.tournament(1), self.tournament(1), self.tournament(LEADER_TOURNAMENT));
                let scale = self.random.random_range(SCALES);
                for (gene, ((a, b), c)) in child.iter_mut().zip(a.iter().zip(b).zip(c)) {
                    *gene += scale * (c - *gene + a - b);
                }
                let mut i = self.skip(1.0 - PULL_SHARE);
                while i < x.len() {
                    child[i] = x[i];
                    i += 1 + self.skip(1.0 - PULL_SHARE);
                }
                c
            }
            Operator::Jump => {
                let scale = 10_f64.powf(self.random.random_range(JUMP_EXPONENTS));
                self.for_some(1.0 / x.len() as f64, child, |breeder, gene, value| {
                    let step = scale * breeder.random.sample::<f64, _>(StandardNormal);
                    value + step.abs().max(1.0 / breeder.recipe.levels[gene]).copysign(step)
                });
                self.tournament(1)
            }
        }
    }

    /// Gives new values to one random gene of `child`, and to each other at about `rate`.
    fn for_some(&mut self, rate: f64, child: &mut [f64], value: impl Fn(&mut Self, usize, f64) -> f64) {
        let certain = self.random.random_range(0..child.len());
        child[certain] = value(self, certain, child[certain]);
        let mut gene = self.skip(rate);
        while gene < child.len() {
            if gene != certain {
                child[gene] = value(self, gene, child[gene]);
            }
            gene += 1 + self.skip(rate);
        }
    }

    /// The genes of the best of `entrants` random parents.
    fn tournament(&mut self, entrants: usize) -> &'a [f64] {
        let draws = (0..entrants).map(|_| self.random.random_range(0..self.parents.len()));
        &self.parents.row(draws.min().unwrap_or(0))[..self.recipe.levels.len()]
    }

    /// A parent near `x` that is, if it can be helped, neither `x` nor `taken`.
    fn neighbour(&mut self, x: &[f64], taken: &[f64]) -> &'a [f64] {
        let mut nearest = (f64::INFINITY, self.tournament(1));
        for _ in 0..NEIGHBOUR_DRAWS {
            let other = self.tournament(1);
            let distance = squared_distance(x, other);
            if distance < nearest.0 && distance > 0.0 && !std::ptr::eq(other, taken) {
                nearest = (distance, other);
            }
        }
        nearest.1
    }

    /// How many genes to pass over before the next, if each is taken with probability 1 − exp(−rate).
    fn skip(&mut self, rate: f64) -> usize {
        (self.random.sample::<f64, _>(Exp1) / rate) as u32 as usize
    }

    /// The crossover's factor β with a random sign. Its sixteenth root is four square roots.
    fn spread(&mut self) -> f64 {
        let bits: u64 = self.random.random();
        let root = (((bits >> 40) + 1) as f32 / (1 << 24) as f32).sqrt().sqrt().sqrt().sqrt();
        // A lookup, since a branch on a random bit is mispredicted half the time.
        f64::from([root, -root, 1.0 / root, -1.0 / root][bits as usize % 4])
    }

    fn is_same_setting(&self, a: &[f64], b: &[f64]) -> bool {
        let value = |gene: f64, levels: f64| {
            if levels.is_finite() { (gene * levels).floor().min(levels - 1.0) } else { gene }
        };
        a.iter()
            .zip(b)
            .zip(self.recipe.levels)
            .all(|((&a, &b), &levels)| value(a, levels) == value(b, levels))
    }

    /// Polynomial mutation, by at least one value of a discrete setting. A choice takes another value.
    fn mutated(&mut self, gene: usize, value: f64) -> f64 {
        let (levels, draw) = (self.recipe.levels[gene], self.random.random::<f64>());
        if self.recipe.is_choice[gene] {
            let index = (value * levels).floor().min(levels - 1.0) + 1.0 + (draw * (levels - 1.0)).floor();
            return (index % levels + 0.5) / levels;
        }
        let step = (1.0 - draw.powf(1.0 / (MUTATION_INDEX + 1.0))).max(1.0 / levels);
        let is_up = match value {
            _ if value <= 1.0 / levels => true,
            _ if value >= 1.0 - 1.0 / levels => false,
            _ => self.random.random(),
        };
        (if is_up { value + step } else { value - step }).clamp(0.0, 1.0)
    }
}

/// Four running sums, so that the additions do not wait for each other.
fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        (0..4).for_each(|lane| sums[lane] += (a[lane] - b[lane]).powi(2));
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
}
