//! The order of a generation by fitness, for any number of objectives and with limits.

use crate::order::{break_ties, key, sorted_by_key};
use crate::{Result, Rows, Runtime, pareto};

/// For each row, the number of rows that are fitter. Tied rows share a place.
///
/// Rows without violation come first: by front, then by the room around them in their front. The
/// others follow by `violations` alone, so an infinite one marks a failure. An empty `violations`
/// means none. The objectives of rows in violation are not read, and the others hold no NaN.
pub fn places(objectives: Rows, violations: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    if violations.iter().all(|&violation| violation <= 0.0) {
        return feasible_places(objectives, runtime);
    }
    let (feasible, rest): (Vec<usize>, Vec<usize>) =
        (0..objectives.len()).partition(|&row| violations[row] <= 0.0);
    let values = gather(objectives, &feasible);
    let ahead = feasible_places(Rows::new(&values, objectives.width()), runtime)?;
    let behind = places_by_key(rest.len(), |index| key(violations[rest[index]]));
    let mut places = vec![0; objectives.len()];
    for (&row, place) in feasible.iter().zip(ahead) {
        places[row] = place;
    }
    for (&row, place) in rest.iter().zip(behind) {
        places[row] = feasible.len() as u32 + place;
    }
    Ok(places)
}

/// The values of the chosen rows, in that order.
pub fn gather(rows: Rows, chosen: &[usize]) -> Vec<f64> {
    let mut values = Vec::with_capacity(chosen.len() * rows.width());
    chosen.iter().for_each(|&row| values.extend_from_slice(rows.row(row)));
    values
}

fn feasible_places(objectives: Rows, runtime: &Runtime) -> Result<Vec<u32>> {
    let (len, width) = (objectives.len(), objectives.width());
    if width == 1 {
        return Ok(places_by_key(len, |row| key(objectives.values()[row])));
    }
    let fronts = pareto::rank(objectives, runtime)?;
    let mut order = sorted_by_key(len, |row| row, |&row| u64::from(fronts[row]));
    let mut places = vec![0; len];
    let mut ahead = 0;
    for front in order.chunk_by_mut(|&a, &b| fronts[a] == fronts[b]) {
        // Equal rows count as one point, so that they tie and do not crowd each other out.
        break_ties(front, width + 1, |&row, column| {
            column.checked_sub(1).map_or(0, |column| key(objectives.row(row)[column]))
        });
        let (mut distinct, mut point_of) = (Vec::new(), Vec::with_capacity(front.len()));
        for equal in front.chunk_by(|&a, &b| objectives.row(a) == objectives.row(b)) {
            point_of.extend(equal.iter().map(|_| distinct.len() / width));
            distinct.extend_from_slice(objectives.row(equal[0]));
        }
        let room = pareto::crowding(Rows::new(&distinct, width));
        let within = places_by_key(front.len(), |index| !key(room[point_of[index]]));
        for (&row, place) in front.iter().zip(within) {
            places[row] = ahead + place;
        }
        ahead += front.len() as u32;
    }
    Ok(places)
}

fn places_by_key(len: usize, key: impl Fn(usize) -> u64) -> Vec<u32> {
    let sorted = sorted_by_key(len, |index| (key(index), index), |entry| entry.0);
    let mut places = vec![0; len];
    let mut ahead = 0;
    for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
        tied.iter().for_each(|&(_, index)| places[index] = ahead);
        ahead += tied.len() as u32;
    }
    places
}
