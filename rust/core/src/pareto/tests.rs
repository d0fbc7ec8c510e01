//! Every algorithm against the definitions.

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;

/// Points around the diagonal, by `noise`, rounded to so many `levels`, with a few odd values among them.
fn points(len: usize, width: usize, noise: f64, levels: f64, seed: u64) -> Vec<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut values = Vec::new();
    for _ in 0..len {
        let centre: f64 = random.random();
        values.extend((0..width).map(|_| match random.random_range(0..400) {
            0 => f64::INFINITY,
            1 => f64::NEG_INFINITY,
            2 => -0.0,
            _ => ((centre * (1.0 - noise) + noise * random.random::<f64>()) * levels).floor(),
        }));
    }
    values
}

fn dominates(a: &[f64], b: &[f64]) -> bool {
    a.iter().zip(b).all(|(a, b)| a <= b) && a != b
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..crate::order::seeded() })]

    #[test]
    fn results_meet_their_definitions(
        len in prop_oneof![0..70usize, bitsets::MAX_ROWS - 2..bitsets::MAX_ROWS + 30, 0..2500usize],
        width in 1..12usize,
        noise in prop::sample::select(vec![0.0, 0.05, 1.0]),
        levels in prop::sample::select(vec![1.0, 4.0, 100.0, 1e12]),
        seed: u64,
    ) {
        let values = points(len, width, noise, levels, seed);
        let (points, runtime) = (Rows::new(&values, width), Runtime::new(1));
        let ranks = rank(points, &runtime).unwrap();
        let strict = nondominated(points, false, &runtime).unwrap();
        let weak = nondominated(points, true, &runtime).unwrap();
        let survivors = cull(points, true);
        for (row, point) in points.iter().enumerate() {
            let dominators = points.iter().zip(&ranks).filter(|(other, _)| dominates(other, point));
            prop_assert_eq!(ranks[row], dominators.map(|(_, rank)| rank + 1).max().unwrap_or(0));
            prop_assert_eq!(strict[row], ranks[row] == 0);
            prop_assert_eq!(weak[row], !points.iter().any(|other| other.iter().zip(point).all(|(a, b)| a < b)));
            prop_assert!(!weak[row] || survivors.binary_search(&(row as u32)).is_ok());
        }
    }
}

#[test]
fn threads_change_no_result() {
    for (width, noise, levels) in [(3, 1.0, 1e12), (4, 0.0, 1e12), (5, 1.0, 12.0), (9, 1.0, 3.0)] {
        let values = points(5 * ROWS_PER_THREAD, width, noise, levels, 0);
        let points = Rows::new(&values, width);
        let on = |threads| {
            let runtime = Runtime::new(threads);
            (rank(points, &runtime), [false, true].map(|weak| nondominated(points, weak, &runtime)))
        };
        let serial = on(1);
        assert!([2, 3, 7].into_iter().all(|threads| on(threads) == serial));
    }
}
