//! The order of a generation by fitness, for any number of objectives and with limits.

mod scaling;
mod shifted;
mod thinning;

pub use shifted::shifted_distances;

use crate::memory::Vec;
use crate::order::{key, sorted_by_key};
use crate::pareto::{self, SortedFronts};
use crate::{Result, Rows, Runtime};

/// How the rows of one front are told apart.
#[derive(Clone, Copy, Debug)]
pub enum Diversity {
    /// By NSGA-II's crowding distance.
    Crowding,
    /// By dropping the row that adds least, again and again.
    Thinning,
}

/// For each row, the number of rows that are fitter. Tied rows share a place.
///
/// Rows without violation come first: by front, then by [`Diversity::Thinning`]. The others follow by
/// `violations` alone, so an infinite one marks a failure. An empty `violations` means none. The
/// objectives of rows in violation are not read, and the others hold no NaN.
pub fn places(objectives: Rows, violations: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    let rule = Rule { diversity: Diversity::Thinning, repeats_tie: true, wanted: usize::MAX };
    let mut grades = grades(objectives, violations, rule, runtime)?;
    let starts = starts(&grades);
    grades.iter_mut().for_each(|grade| *grade = starts[*grade as usize]);
    Ok(grades)
}

/// The `wanted` fittest rows, the best first, as in [`places`] but with ties in row order.
///
/// With several objectives, the repeats of a row come last in its front, so that they crowd no other out.
pub fn order(
    objectives: Rows,
    violations: &[f64],
    diversity: Diversity,
    wanted: usize,
    runtime: &Runtime,
) -> Result<Vec<usize>> {
    let grades = grades(objectives, violations, Rule { diversity, repeats_tie: false, wanted }, runtime)?;
    let (mut starts, mut order) = (starts(&grades), Vec::filled(0, grades.len()));
    for (row, &grade) in grades.iter().enumerate() {
        order[starts[grade as usize] as usize] = row;
        starts[grade as usize] += 1;
    }
    order.truncate(wanted);
    Ok(order)
}

#[derive(Clone, Copy)]
struct Rule {
    diversity: Diversity,
    repeats_tie: bool,
    /// The rows of a front that begins after this many all tie.
    wanted: usize,
}

/// For each grade, the number of rows with a lower one.
fn starts(grades: &[u32]) -> Vec<u32> {
    let (mut starts, mut total) = (Vec::filled(0, grades.len()), 0);
    grades.iter().for_each(|&grade| starts[grade as usize] += 1);
    starts.iter_mut().for_each(|start| total += std::mem::replace(start, total));
    starts
}

/// For each row a grade, which is below the number of rows, and lower for a fitter row.
fn grades(objectives: Rows, violations: &[f64], rule: Rule, runtime: &Runtime) -> Result<Vec<u32>> {
    if violations.iter().all(|&violation| violation <= 0.0) {
        return feasible_grades(objectives, rule, runtime);
    }
    let (feasible, rest): (Vec<usize>, Vec<usize>) =
        (0..objectives.len()).partition(|&row| violations[row] <= 0.0);
    let values = objectives.take(feasible.iter().copied());
    let ahead = feasible_grades(Rows::new(&values, objectives.width()), rule, runtime)?;
    let behind = grades_by_key(rest.len(), |index| key(violations[rest[index]]));
    let mut grades = Vec::zeros(objectives.len());
    for (&row, grade) in feasible.iter().zip(ahead) {
        grades[row] = grade;
    }
    for (&row, grade) in rest.iter().zip(behind) {
        grades[row] = feasible.len() as u32 + grade;
    }
    Ok(grades)
}

fn feasible_grades(objectives: Rows, rule: Rule, runtime: &Runtime) -> Result<Vec<u32>> {
    let (len, width) = (objectives.len(), objectives.width());
    if width == 1 {
        return Ok(grades_by_key(len, |row| key(objectives.values()[row])));
    }
    // Equal rows count as one point, so that they do not hide the space around it.
    let SortedFronts { rows, ends, repeats } = pareto::sorted_fronts(objectives, runtime)?;
    let mut copies = Vec::filled(0u32, if repeats.is_empty() { 0 } else { len });
    repeats.iter().for_each(|&(_, original)| copies[original as usize] += 1);
    let mut grades = Vec::filled(len.saturating_sub(1) as u32, len);
    // The last grade of each row's front, which its repeats may get.
    let mut last_grades = if repeats.is_empty() { Vec::new() } else { grades.clone() };
    let (mut start, mut ahead) = (0, 0);
    for end in ends {
        let front = &rows[start..end as usize];
        if ahead as usize >= rule.wanted {
            break;
        }
        let values = objectives.take(front.iter().map(|&row| row as usize));
        let within = grades_in_front(Rows::new(&values, width), rule.diversity, runtime)?;
        front.iter().zip(within).for_each(|(&row, grade)| grades[row as usize] = ahead + grade);
        (start, ahead) = (end as usize, ahead + front.len() as u32);
        if !repeats.is_empty() {
            ahead += front.iter().map(|&row| copies[row as usize]).sum::<u32>();
            front.iter().for_each(|&row| last_grades[row as usize] = ahead - 1);
        }
    }
    for (row, original) in repeats {
        grades[row as usize] = if rule.repeats_tie { &grades } else { &last_grades }[original as usize];
    }
    Ok(grades)
}

fn grades_in_front(front: Rows, diversity: Diversity, runtime: &Runtime) -> Result<Vec<u32>> {
    match diversity {
        Diversity::Thinning => thinning::grades(front, runtime),
        Diversity::Crowding => {
            let distances = pareto::crowding(front, runtime)?;
            Ok(grades_by_key(front.len(), |row| !key(distances[row])))
        }
    }
}

fn grades_by_key(len: usize, key: impl Fn(usize) -> u64) -> Vec<u32> {
    let sorted = sorted_by_key(len, |index| (key(index), index), |entry| entry.0);
    let (mut grades, mut grade) = (Vec::filled(0, len), 0);
    for pair in sorted.windows(2) {
        grade += u32::from(pair[0].0 != pair[1].0);
        grades[pair[1].1] = grade;
    }
    grades
}
