//! The order of a generation by fitness, for any number of objectives and with limits.

mod leads;
mod thinning;

pub use leads::leads;

use crate::memory::Vec;
use crate::order::{break_ties, key, sorted_by_key};
use crate::{Result, Rows, Runtime, pareto};

/// How the rows of one front are told apart.
#[derive(Clone, Copy, Debug)]
pub enum Room {
    /// By NSGA-II's crowding distance.
    Crowding,
    /// By dropping the row that adds least, again and again.
    Thinning,
}

/// For each row, the number of rows that are fitter. Tied rows share a place.
///
/// Rows without violation come first: by front, then by [`Room::Thinning`]. The others follow by
/// `violations` alone, so an infinite one marks a failure. An empty `violations` means none. The
/// objectives of rows in violation are not read, and the others hold no NaN.
pub fn places(objectives: Rows, violations: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    all_places(
        objectives,
        violations,
        Rule { room: Room::Thinning, repeats_tie: true, wanted: usize::MAX },
        runtime,
    )
}

/// The `wanted` fittest rows, the best first, as in [`places`] but with ties in row order.
///
/// With several objectives, the repeats of a row come last in its front, so that they crowd no other out.
pub fn order(
    objectives: Rows,
    violations: &[f64],
    room: Room,
    wanted: usize,
    runtime: &Runtime,
) -> Result<Vec<usize>> {
    let places = all_places(objectives, violations, Rule { room, repeats_tie: false, wanted }, runtime)?;
    let mut order = sorted_by_key(places.len(), |row| row, |&row| u64::from(places[row]));
    order.truncate(wanted);
    Ok(order)
}

#[derive(Clone, Copy)]
struct Rule {
    room: Room,
    repeats_tie: bool,
    /// Fronts that begin after this many rows all share the last place.
    wanted: usize,
}

fn all_places(objectives: Rows, violations: &[f64], rule: Rule, runtime: &Runtime) -> Result<Vec<u32>> {
    if violations.iter().all(|&violation| violation <= 0.0) {
        return feasible_places(objectives, rule, runtime);
    }
    let (feasible, rest): (Vec<usize>, Vec<usize>) =
        (0..objectives.len()).partition(|&row| violations[row] <= 0.0);
    let values = objectives.take(feasible.iter().copied());
    let ahead = feasible_places(Rows::new(&values, objectives.width()), rule, runtime)?;
    let behind = places_by_key(rest.len(), |index| key(violations[rest[index]]));
    let mut places = Vec::zeros(objectives.len());
    for (&row, place) in feasible.iter().zip(ahead) {
        places[row] = place;
    }
    for (&row, place) in rest.iter().zip(behind) {
        places[row] = feasible.len() as u32 + place;
    }
    Ok(places)
}

fn feasible_places(objectives: Rows, rule: Rule, runtime: &Runtime) -> Result<Vec<u32>> {
    let (len, width) = (objectives.len(), objectives.width());
    if width == 1 {
        return Ok(places_by_key(len, |row| key(objectives.values()[row])));
    }
    let fronts = pareto::rank(objectives, runtime)?;
    let mut order = sorted_by_key(len, |row| row, |&row| u64::from(fronts[row]));
    let mut places = Vec::filled(len.saturating_sub(1) as u32, len);
    let mut ahead = 0;
    for front in order.chunk_by_mut(|&a, &b| fronts[a] == fronts[b]) {
        if ahead as usize >= rule.wanted {
            break;
        }
        // Equal rows count as one point, so that they do not hide the room around it.
        break_ties(front, width + 1, |&row, column| {
            column.checked_sub(1).map_or(0, |column| key(objectives.row(row)[column]))
        });
        let (mut distinct, mut point_of) = (Vec::new(), Vec::with_capacity(front.len()));
        for equal in front.chunk_by(|&a, &b| objectives.row(a) == objectives.row(b)) {
            point_of.extend(equal.iter().map(|_| distinct.len() / width));
            distinct.extend_from_slice(objectives.row(equal[0]));
        }
        let scores = match rule.room {
            Room::Crowding => pareto::crowding(Rows::new(&distinct, width), runtime)?,
            Room::Thinning => thinning::lifetimes(Rows::new(&distinct, width), runtime)?,
        };
        let within = places_by_key(front.len(), |index| {
            let is_repeat = index > 0 && point_of[index - 1] == point_of[index];
            if is_repeat && !rule.repeats_tie { u64::MAX } else { !key(scores[point_of[index]]) }
        });
        for (&row, place) in front.iter().zip(within) {
            places[row] = ahead + place;
        }
        ahead += front.len() as u32;
    }
    Ok(places)
}

fn places_by_key(len: usize, key: impl Fn(usize) -> u64) -> Vec<u32> {
    let sorted = sorted_by_key(len, |index| (key(index), index), |entry| entry.0);
    let mut places = Vec::zeros(len);
    let mut ahead = 0;
    for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
        tied.iter().for_each(|&(_, index)| places[index] = ahead);
        ahead += tied.len() as u32;
    }
    places
}
