//! Every kernel against a count of the unit cells of a small grid.

use proptest::prelude::*;

use super::*;

/// Integer points in a cube of this `side`, whose far corner is the reference.
#[derive(Debug)]
struct Grid {
    values: Vec<f64>,
    width: usize,
    side: usize,
}

impl Grid {
    fn points(&self) -> Rows<'_> {
        Rows::new(&self.values, self.width)
    }

    fn reference(&self) -> Vec<f64> {
        vec![self.side as f64; self.width].into()
    }

    /// The least corner of each cell, and the first two rows that dominate it.
    fn cells(&self) -> impl Iterator<Item = (Vec<f64>, Vec<usize>)> {
        (0..self.side.pow(self.width as u32)).map(|cell| {
            let digit = |column| (cell / self.side.pow(column) % self.side) as f64;
            let corner: Vec<f64> = (0..self.width as u32).map(digit).collect();
            let rows = (0..self.points().len()).filter(|&row| covers(self.points().row(row), &corner));
            let rows = rows.take(2).collect();
            (corner, rows)
        })
    }
}

fn grids() -> impl Strategy<Value = Grid> {
    let shapes = vec![(1, 9), (2, 30), (3, 12), (4, 6), (5, 4), (6, 3), (7, 3), (11, 2)];
    (prop::sample::select(shapes), prop_oneof![0..12usize, 0..900usize]).prop_flat_map(
        |((width, side), len)| {
            prop::collection::vec(0..side, len * width).prop_map(move |mut digits| {
                // Rows with a low sum would hide the others.
                for row in digits.chunks_exact_mut(width) {
                    if 2 * row.iter().sum::<usize>() < width * (side - 1) {
                        row.iter_mut().for_each(|digit| *digit = side - 1 - *digit);
                    }
                }
                Grid { values: digits.into_iter().map(|digit| digit as f64).collect(), width, side }
            })
        },
    )
}

fn are_close(found: &[f64], expected: &[f64]) -> bool {
    found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-12 * b)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, ..crate::order::seeded() })]

    #[test]
    fn volumes_count_the_cells(grid in grids()) {
        let (points, reference, runtime) = (grid.points(), grid.reference(), Runtime::new(2));
        let (mut alone, mut so_far, mut total) = (vec![0.0; points.len()], vec![0.0; points.len()], 0.0);
        for (_, rows) in grid.cells().filter(|(_, rows)| !rows.is_empty()) {
            total += 1.0;
            alone[rows[0]] += f64::from(rows.len() == 1);
            so_far[rows[0]..].iter_mut().for_each(|volume| *volume += 1.0);
        }
        prop_assert!(are_close(&[hypervolume(points, &reference, &runtime)?], &[total]));
        prop_assert!(are_close(&contributions(points, &reference, &runtime)?, &alone));
        prop_assert!(are_close(&history(points, &reference, &runtime)?, &so_far));

        let Estimate { value, standard_error } = estimate(points, &reference, 4096, 0, &runtime)?;
        prop_assert!((value - total).abs() <= 5.0 * standard_error);

        let chosen = select_subset(points, points.len(), &reference, &runtime)?;
        let reordered = candidates::gather(points, &chosen);
        let mut volumes = history(Rows::new(&reordered, grid.width), &reference, &runtime)?;
        volumes.insert(0, 0.0);
        prop_assert!(volumes.windows(3).all(|v| v[2] - v[1] <= v[1] - v[0] + 1e-9));
        prop_assert!(are_close(&volumes[points.len()..], &[total]));
    }

    #[test]
    fn each_free_cell_is_in_one_box(grid in grids()) {
        let (lower, upper) = undominated_boxes(grid.points(), &grid.reference(), &Runtime::new(1))?;
        for (corner, rows) in grid.cells().step_by(3) {
            let boxes = lower.chunks(grid.width).zip(upper.chunks(grid.width));
            let holding = boxes.filter(|(lower, upper)| covers(lower, &corner) && is_under(&corner, upper));
            prop_assert_eq!(holding.count(), usize::from(rows.is_empty()));
        }
    }
}
