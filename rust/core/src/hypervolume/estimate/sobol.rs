//! A Sobol sequence with a random digital shift, a block of points at a time.

use rand::{Rng, RngExt};

use crate::memory::Vec;

/// Points in a block. Several vectors' worth, so that their arithmetic overlaps.
pub const LANES: usize = 64;
const LANE_BITS: usize = LANES.ilog2() as usize;
const BITS: usize = 32;

/// Joe and Kuo's primitive polynomials and first direction numbers, from the second dimension on.
#[rustfmt::skip]
const DIMENSIONS: [(u32, &[u32]); 18] = [
    (3, &[1]), (7, &[1, 3]), (11, &[1, 3, 1]), (13, &[1, 1, 1]), (19, &[1, 1, 3, 3]), (25, &[1, 3, 5, 13]),
    (37, &[1, 1, 5, 5, 17]), (41, &[1, 1, 5, 5, 5]), (47, &[1, 1, 7, 11, 19]), (55, &[1, 1, 5, 1, 1]),
    (59, &[1, 1, 1, 3, 11]), (61, &[1, 3, 5, 5, 31]), (67, &[1, 3, 3, 9, 7, 49]), (91, &[1, 1, 1, 15, 21, 21]),
    (97, &[1, 3, 1, 13, 27, 49]), (103, &[1, 1, 1, 15, 7, 5]), (109, &[1, 3, 1, 15, 13, 25]),
    (115, &[1, 1, 5, 5, 19, 61]),
];

pub struct Sobol {
    /// For each dimension, what each bit of a point's index flips in its coordinate.
    directions: Vec<[u32; BITS]>,
    first_block: Vec<[u32; LANES]>,
}

impl Sobol {
    /// Dimensions past the table get random directions, which still spread each of them evenly.
    pub fn new(dimensions: usize, random: &mut impl Rng) -> Self {
        let directions: Vec<[u32; BITS]> = (0..dimensions)
            .map(|dimension| match dimension.checked_sub(1).map(|index| DIMENSIONS.get(index)) {
                None => std::array::from_fn(|bit| 1 << (BITS - 1 - bit)),
                Some(Some(&(polynomial, first))) => by_recurrence(polynomial, first),
                Some(None) => std::array::from_fn(|bit| (random.random::<u32>() | 1) << (BITS - 1 - bit)),
            })
            .collect();
        let first_block = directions.iter().map(|flips| std::array::from_fn(|lane| combine(flips, lane)));
        Self { first_block: first_block.collect(), directions }
    }

    /// One coordinate of the points of a `block`, strictly between 0 and 1.
    #[inline(always)]
    pub fn coordinates(&self, dimension: usize, block: usize, shift: u32) -> [f32; LANES] {
        let flips = shift ^ combine(&self.directions[dimension][LANE_BITS..], block);
        let mut coordinates = [0.0; LANES];
        for (coordinate, bits) in coordinates.iter_mut().zip(&self.first_block[dimension]) {
            // The centre of one of 2^23 cells, which a float holds exactly.
            *coordinate = ((bits ^ flips) >> 8 | 1) as i32 as f32 / (1 << 24) as f32;
        }
        coordinates
    }
}

fn by_recurrence(polynomial: u32, first: &[u32]) -> [u32; BITS] {
    let (degree, mut directions) = (first.len(), [0; BITS]);
    for bit in 0..BITS {
        directions[bit] = match first.get(bit) {
            Some(number) => number << (BITS - 1 - bit),
            None => {
                let earlier = &directions[bit - degree..bit];
                earlier[0] >> degree ^ combine(earlier, polynomial as usize ^ 1 << degree)
            }
        };
    }
    directions
}

/// The XOR of the `terms` whose bits are set in `choice`.
#[inline(always)]
fn combine(terms: &[u32], choice: usize) -> u32 {
    let used = &terms[..(usize::BITS - choice.leading_zeros()) as usize];
    used.iter().enumerate().fold(0, |sum, (bit, term)| sum ^ (term * (choice >> bit & 1) as u32))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn cells(sobol: &Sobol, dimension: usize, count: usize) -> impl Iterator<Item = usize> {
        let points =
            (0..1024 / LANES).flat_map(move |block| sobol.coordinates(dimension, block, 0xdead_beef));
        points.map(move |coordinate| (coordinate * count as f32) as usize)
    }

    #[test]
    fn points_fill_every_cell_once() {
        let sobol = Sobol::new(25, &mut Xoshiro256PlusPlus::seed_from_u64(0));
        let in_plane = cells(&sobol, 0, 32).zip(cells(&sobol, 1, 32)).map(|(x, y)| 32 * x + y).collect();
        for mut hit in (0..25).map(|axis| cells(&sobol, axis, 1024).collect::<Vec<_>>()).chain([in_plane]) {
            hit.sort();
            assert!(hit.into_iter().eq(0..1024));
        }
    }

    #[test]
    fn the_recurrence_gives_the_known_direction_numbers() {
        let directions = by_recurrence(11, &[1, 3, 1]);
        assert!((0..6).map(|bit| directions[bit] >> (BITS - 1 - bit)).eq([1, 3, 1, 5, 31, 29]));
    }
}
