//! How the columns rise and fall between some pairs of rows: a cheap hint at a front's shape.

use crate::Rows;
use crate::memory::Vec;

const PAIRS: u32 = u32::BITS;

/// A bit for each pair of rows in which a column rises, and one for each in which it falls.
#[derive(Clone, Copy, Default)]
pub struct Trend {
    pub rises: u32,
    pub falls: u32,
}

impl Trend {
    /// The pairs in which the two columns go the same way, and those in which they go opposite ways.
    pub fn compared_with(self, other: Self) -> (u32, u32) {
        (
            self.rises & other.rises | self.falls & other.falls,
            self.rises & other.falls | self.falls & other.rises,
        )
    }
}

/// The trend of each column among `rows`, of which there are at least two.
pub fn trends(points: Rows, rows: &[u32]) -> Vec<Trend> {
    // Steps of the golden ratio spread the picks evenly, with neighbours far apart.
    let start = |pick: usize| {
        let share = u64::from((pick as u32).wrapping_mul(0x9E37_79B9));
        rows[((share * rows.len() as u64) >> 32) as usize] as usize * points.width()
    };
    let starts: [usize; PAIRS as usize + 1] = std::array::from_fn(start);
    let trend = |column: usize| {
        let values = starts.map(|start| points.values()[start + column]);
        let mut trend = Trend::default();
        for pair in 0..PAIRS as usize {
            trend.rises |= u32::from(values[pair] < values[pair + 1]) << pair;
            trend.falls |= u32::from(values[pair] > values[pair + 1]) << pair;
        }
        trend
    };
    (0..points.width()).map(trend).collect()
}

/// A column along which nearly every column keeps rising or keeps falling, if there is one.
pub fn column_along_curve(trends: &[Trend]) -> Option<usize> {
    let leader =
        (0..trends.len()).max_by_key(|&column| (trends[column].rises | trends[column].falls).count_ones())?;
    let mut exceptions = 0;
    for &trend in trends {
        let (same, opposite) = trend.compared_with(trends[leader]);
        exceptions |= if same.count_ones() < opposite.count_ones() { same } else { opposite };
    }
    (exceptions.count_ones() <= PAIRS / 4).then_some(leader)
}
