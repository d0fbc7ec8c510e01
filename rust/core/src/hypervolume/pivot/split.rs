//! One level of the recursion: the pivot, and the parts outside it one at a time.

use super::Quad;
use crate::simd::vectorised;

#[derive(Default)]
pub struct Split {
    pivot: Vec<Quad>,
    /// The pivot's edge in the columns that are done, and 1 in the others.
    cap: Vec<Quad>,
    /// How many boxes exceed the pivot in each column.
    counts: Vec<[u64; 4]>,
    /// The count and the column of each part to come, the next one last.
    pending: Vec<(u32, u32)>,
    members: Vec<usize>,
    part: Vec<Quad>,
}

impl Split {
    /// Chooses the pivot, which is not the first box if that is a frame, and returns its volume.
    pub fn start(&mut self, boxes: &[Quad], width: usize, is_framed: bool) -> f64 {
        let quads = width.div_ceil(4);
        let volume = vectorised(
            #[inline(always)]
            || {
                let (mut pivot, mut most) = (&boxes[boxes.len() - quads..], 0.0);
                for edges in boxes.chunks_exact(quads).skip(usize::from(is_framed)) {
                    let volume = volume(edges);
                    (pivot, most) = if volume > most { (edges, volume) } else { (pivot, most) };
                }
                pivot.clone_into(&mut self.pivot);
                self.counts.clear();
                self.counts.extend(pivot.iter().enumerate().map(|(place, limit)| {
                    let column = boxes.chunks_exact(quads).map(|edges| edges[place]);
                    column
                        .fold([0; 4], |n, quad| std::array::from_fn(|i| n[i] + u64::from(quad[i] > limit[i])))
                }));
                most
            },
        );
        // The fullest parts come last, where the most columns are clipped and most boxes hide in others.
        let counts = self.counts.as_flattened().iter().map(|&count| count as u32);
        self.pending.clear();
        self.pending.extend(counts.zip(0..).filter(|&(count, _)| count > 0));
        self.pending.sort_unstable_by_key(|&(count, column)| !(u64::from(count) << 32 | u64::from(column)));
        self.cap.clear();
        self.cap.resize(quads, [1.0; 4]);
        self.members.resize(self.members.len().max(boxes.len() / quads), 0);
        volume
    }

    /// The boxes of the next part, moved to the origin.
    pub fn next_part(&mut self, boxes: &[Quad]) -> Option<&[Quad]> {
        let (count, column) = self.pending.pop()?;
        let (quads, place, lane) = (self.pivot.len(), column as usize / 4, column as usize % 4);
        let (limit, len) = (self.pivot[place][lane], count as usize * quads);
        if self.part.len() < len {
            self.part.resize(len, [0.0; 4]);
        }
        vectorised(
            #[inline(always)]
            || {
                let mut found = 0;
                for (row, edges) in boxes.chunks_exact(quads).enumerate() {
                    self.members[found] = row * quads;
                    found += usize::from(edges[place][lane] > limit);
                }
                for (index, cap) in self.cap.iter().enumerate() {
                    let shift: Quad =
                        std::array::from_fn(|i| if (index, i) == (place, lane) { limit } else { 0.0 });
                    for (edges, start) in self.part.chunks_exact_mut(quads).zip(&self.members[..found]) {
                        let quad = boxes[start + index];
                        edges[index] =
                            std::array::from_fn(|i| super::leaf::lesser(quad[i], cap[i]) - shift[i]);
                    }
                }
            },
        );
        self.cap[place][lane] = limit;
        Some(&self.part[..len])
    }
}

#[inline(always)]
pub fn volume(edges: &[Quad]) -> f64 {
    let [a, b, c, d] = edges.iter().fold([1.0; 4], |p: Quad, quad| std::array::from_fn(|i| p[i] * quad[i]));
    (a * c) * (b * d)
}
