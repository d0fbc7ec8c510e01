//! The order within a front in which to drop its points, so that those left cover it best.

use super::scaling::unit_scaled;
use super::shifted::{self, MAX_RIVALS};
use crate::memory::Vec;
use crate::order::argsort;
use crate::{Result, Rows, Runtime};

/// See [`with_bounded_trade_offs`].
const TRADE_OFF: f64 = 0.15;

/// For each row of a front, a grade below the number of rows. The higher it is, the sooner the row is dropped.
///
/// The rows are distinct and in lexicographic order. Two objectives drop the least hypervolume contribution
/// first, as SMS-EMOA does (Beume, Naujoks and Emmerich, 2007), in O(n log n). More drop the least
/// [shifted distance](shifted). That is quadratic, so a large front is thinned as interleaved samples.
pub fn grades(front: Rows, runtime: &Runtime) -> Result<Vec<u32>> {
    let (len, width) = (front.len(), front.width());
    if len <= 2 {
        return Ok(Vec::filled(0, len));
    }
    let scaled = unit_scaled(front);
    if width == 2 {
        return Ok(by_area(scaled.as_chunks().0));
    }
    let scaled = Rows::new(&scaled, width);
    let samples = len.div_ceil(MAX_RIVALS);
    let mut outlasted = Vec::filled(Vec::new(), samples);
    let thin = |_: &mut (), (sample, outlasted): (usize, &mut Vec<u32>)| {
        let rows = scaled.iter().skip(sample).step_by(samples);
        *outlasted = shifted::thin(&with_bounded_trade_offs(rows, width), width);
        Ok(())
    };
    runtime.for_each(samples / 2, outlasted.iter_mut().enumerate(), || (), thin)?;
    let mut grades = Vec::filled(0, len);
    for (sample, outlasted) in outlasted.iter().enumerate() {
        for (grade, count) in grades[sample..].iter_mut().step_by(samples).zip(outlasted) {
            *grade = outlasted.len() as u32 - 1 - count;
        }
    }
    Ok(grades)
}

/// A point's neighbours, and the area that it alone dominates between them.
#[derive(Clone, Copy)]
struct Link {
    left: u32,
    right: u32,
    area: f64,
}

/// The two ends stay to the last.
///
/// Areas only grow, so a point with a smaller one than both its neighbours goes before them, and with that very
/// area. One walk thus finds the area with which each point goes, and a sort by those gives the order.
fn by_area(front: &[[f64; 2]]) -> Vec<u32> {
    let last = front.len() - 1;
    let link = |left: usize, row: usize, right: usize| {
        let area = if row == 0 || row == last {
            f64::INFINITY
        } else {
            (front[right][0] - front[row][0]) * (front[left][1] - front[row][1])
        };
        Link { left: left as u32, right: right as u32, area }
    };
    let mut links: Vec<Link> = (0..=last).map(|row| link(row.saturating_sub(1), row, row + 1)).collect();
    let (mut dropped, mut areas) = (Vec::with_capacity(last), Vec::with_capacity(last));
    // The areas up to this row descend.
    let mut row = 1;
    while row != last {
        let (left, right) = (links[row].left as usize, links[row].right as usize);
        if links[row].area > links[right].area {
            row = right;
            continue;
        }
        dropped.push(row);
        areas.push(links[row].area);
        let before_left = links[left].left as usize;
        links[left] = link(before_left, left, right);
        links[right] = link(left, right, links[right].right as usize);
        row = if before_left == 0 { links[0].right as usize } else { before_left };
    }
    let mut grades = Vec::filled(0, front.len());
    (1..).zip(argsort(&areas).iter().rev()).for_each(|(grade, &turn)| grades[dropped[turn as usize]] = grade);
    grades
}

/// Adds to each row a little of its mean, so that a tiny gain at a vast cost is none (α-dominance, Ikeda,
/// Kita and Kobayashi, 2001). Such rows would otherwise fill a population, since nothing dominates them.
fn with_bounded_trade_offs<'a>(rows: impl ExactSizeIterator<Item = &'a [f64]>, width: usize) -> Vec<f32> {
    let mut values = Vec::filled(0.0, rows.len() * width);
    let share = TRADE_OFF / width as f64;
    for (bounded, row) in values.chunks_exact_mut(width).zip(rows) {
        let penalty = share * row.iter().sum::<f64>();
        bounded.iter_mut().zip(row).for_each(|(slot, value)| *slot = (value + penalty) as f32);
    }
    values
}
