//! The share of a volume that is dominated, measured along rays from the reference point.
//!
//! Seen from the reference, each point is a box with one corner at the origin.

use super::reach::{Lanes, Shares};
use super::sobol::{LANES, Sobol};
use crate::hypervolume::greatest_corner;
use crate::memory::Vec;
use crate::order::{key, sorted_by_key};
use crate::simd::arch;
use crate::{Result, Rows, Runtime};

/// Edges are at least this share of the longest, which keeps single precision clear of its ends.
const MIN_EDGE: f64 = 1e-20;
/// Edges read between two looks at Ctrl-C.
const EDGES_PER_CHECK: usize = 1 << 18;

/// Where rays are aimed: always at a uniform point on a far face of some box.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// At the least box that holds all the others. The integrand is continuous, which suits even samples,
    /// but if the boxes fill little of their hull then a few rare rays carry the result.
    Hull,
    /// At a box drawn by its volume. A ray then counts for its farthest reach over the sum of its reaches,
    /// which is between `1/n` and 1 in any number of columns.
    Boxes,
}

pub struct Boxes {
    width: usize,
    /// Row-major, as shares of the hull's edges.
    edges: Vec<f32>,
    /// For each column, the boxes by descending edge.
    orders: Vec<u32>,
    /// The share of the summed volumes that the boxes up to each have.
    cumulative: Vec<f64>,
    /// Logarithms, because a product of many edges may overflow on its way.
    log_hull: f64,
    log_sum: f64,
}

impl Boxes {
    /// `edges` are finite and above 0.
    pub fn new(edges: Rows) -> Self {
        let hull = greatest_corner(edges);
        let mut cumulative: Vec<f64> = edges.iter().map(log_product).collect();
        let (largest, mut sum) = (cumulative.iter().copied().fold(f64::MIN, f64::max), 0.0);
        for volume in &mut cumulative {
            sum += (*volume - largest).exp();
            *volume = sum;
        }
        cumulative.iter_mut().for_each(|volume| *volume /= sum);
        let shares = edges.values().iter().zip(hull.iter().cycle());
        let descending = |column: usize| {
            let item = |row| (key(-edges.row(row)[column]), row as u32);
            sorted_by_key(edges.len(), item, |item| item.0).into_iter().map(|item| item.1)
        };
        Self {
            orders: (0..edges.width()).flat_map(descending).collect(),
            width: edges.width(),
            edges: shares.map(|(edge, longest)| (edge / longest).max(MIN_EDGE) as f32).collect(),
            cumulative,
            log_hull: log_product(&hull),
            log_sum: largest + sum.ln(),
        }
    }

    /// The logarithm of the volume of which rays of this `aim` measure a share.
    pub fn log_whole(&self, aim: Aim) -> f64 {
        if aim == Aim::Hull { self.log_hull } else { self.log_sum }
    }

    /// The mean share over so many `blocks` of rays through one `face`. `shifts` has one per column.
    pub fn share(
        &self,
        aim: Aim,
        face: usize,
        sobol: &Sobol,
        shifts: &[u32],
        blocks: usize,
        runtime: &Runtime,
    ) -> Result<f64> {
        let (mut inverses, mut sum) = (Vec::filled([1.0; LANES], self.width), 0.0);
        let blocks_per_check = EDGES_PER_CHECK.div_ceil(self.edges.len() + LANES);
        let len = self.cumulative.len();
        let through = (aim == Aim::Hull).then_some((&self.orders[face * len..][..len], face));
        for block in 0..blocks {
            let uniform = |dimension| sobol.coordinates(dimension, block, shifts[dimension]);
            self.aim(aim, face, uniform, &mut inverses);
            let shares = arch().dispatch(Shares { edges: &self.edges, inverses: &inverses, through });
            // Four sums at once do not wait for each other.
            let add = |sums: [f64; 4], four: &[f32; 4]| std::array::from_fn(|i| sums[i] + f64::from(four[i]));
            sum += shares.as_chunks().0.iter().fold([0.0; 4], add).iter().sum::<f64>();
            if (block + 1).is_multiple_of(blocks_per_check) {
                runtime.check()?;
            }
        }
        Ok(sum / (blocks * LANES) as f64)
    }

    /// Fills `inverses` with one over each coordinate of each ray's target.
    #[inline(always)]
    fn aim(&self, aim: Aim, face: usize, uniform: impl Fn(usize) -> Lanes, inverses: &mut [Lanes]) {
        // The first dimensions are the most even, so the choice of a box takes the first.
        let first = usize::from(aim == Aim::Boxes);
        inverses[face] = [1.0; LANES];
        for other in 0..self.width - 1 {
            inverses[(face + 1 + other) % self.width] = uniform(first + other);
        }
        if aim == Aim::Boxes {
            for (lane, draw) in uniform(0).into_iter().enumerate() {
                let chosen = self.cumulative.partition_point(|&share| share < f64::from(draw));
                for (targets, edge) in inverses.iter_mut().zip(&self.edges[chosen * self.width..]) {
                    targets[lane] *= edge;
                }
            }
        }
        inverses.as_flattened_mut().iter_mut().for_each(|target| *target = 1.0 / *target);
    }
}

fn log_product(factors: &[f64]) -> f64 {
    let product: f64 = factors.iter().product();
    if product.is_normal() { product.ln() } else { factors.iter().map(|factor| factor.ln()).sum() }
}
