//! One level of the recursion: the pivot, and the parts outside it one at a time.

use super::Quad;
use super::leaf::lesser;
use crate::hypervolume::known_or;
use crate::memory::Vec;
use crate::simd::vectorised;

#[derive(Default)]
pub struct Split {
    pivot: Vec<Quad>,
    /// The pivot's edge in the columns that are done, and infinity in the others.
    cap: Vec<Quad>,
    /// For each part to come, the next one last: its number of boxes in the high half, and its column.
    pending: Vec<u64>,
    /// Where the boxes of the current part start in the whole.
    members: Vec<usize>,
    part: Vec<Quad>,
}

/// Calls a method with the number of quads in a box known at compile time, or else 0.
macro_rules! by_quads {
    ($quads:expr, $split:ident.$method:ident $arguments:tt) => {
        vectorised(
            #[inline(always)]
            || match $quads {
                1 => $split.$method::<1> $arguments,
                2 => $split.$method::<2> $arguments,
                3 => $split.$method::<3> $arguments,
                _ => $split.$method::<0> $arguments,
            },
        )
    };
}

impl Split {
    /// Chooses the pivot, which is not the first box if that is a frame, and returns its volume.
    pub fn start(&mut self, boxes: &[Quad], width: usize, is_framed: bool) -> f64 {
        let quads = width.div_ceil(4);
        self.pivot.resize(quads, [0.0; 4]);
        self.cap.clear();
        self.cap.resize(quads, [f64::INFINITY; 4]);
        self.members.resize(self.members.len().max(boxes.len() / quads), 0);
        let volume = by_quads!(quads, self.choose_pivot(boxes, is_framed));
        // The fullest parts come last, where the most columns are clipped and most boxes hide in others.
        self.pending.sort_unstable_by_key(|&part| !part);
        volume
    }

    /// The boxes of the next part, moved to the origin.
    pub fn next_part(&mut self, boxes: &[Quad]) -> Option<&[Quad]> {
        let (next, quads) = (self.pending.pop()?, self.pivot.len());
        let (len, column) = ((next >> 32) as usize * quads, next as u32 as usize);
        if self.part.len() < len {
            self.part.resize(len, [0.0; 4]);
        }
        by_quads!(quads, self.fill_part(boxes, column));
        Some(&self.part[..len])
    }

    #[inline(always)]
    fn choose_pivot<const QUADS: usize>(&mut self, boxes: &[Quad], is_framed: bool) -> f64 {
        let quads = known_or::<QUADS>(self.pivot.len());
        let (mut pivot, mut most) = (&boxes[boxes.len() - quads..], 0.0);
        for edges in boxes[usize::from(is_framed) * quads..].chunks_exact(quads) {
            let volume = volume(edges);
            (pivot, most) = std::hint::select_unpredictable(volume > most, (edges, volume), (pivot, most));
        }
        self.pivot[..quads].copy_from_slice(&pivot[..quads]);
        self.pending.resize(4 * quads, 0);
        let mut parts = 0;
        for (place, limits) in pivot[..quads].iter().enumerate() {
            let mut counts = [0; 4];
            for edges in boxes.chunks_exact(quads) {
                counts = std::array::from_fn(|i| counts[i] + u64::from(edges[place][i] > limits[i]));
            }
            for (column, count) in (4 * place as u64..).zip(counts) {
                self.pending[parts] = count << 32 | column;
                parts += usize::from(count > 0);
            }
        }
        self.pending.truncate(parts);
        most
    }

    #[inline(always)]
    fn fill_part<const QUADS: usize>(&mut self, boxes: &[Quad], column: usize) {
        let (quads, place, lane) = (known_or::<QUADS>(self.pivot.len()), column / 4, column % 4);
        let (limit, members, mut found) = (self.pivot[place][lane], &mut self.members[..], 0);
        for (row, edges) in boxes.chunks_exact(quads).enumerate() {
            members[found] = row * quads;
            found += usize::from(edges[place][lane] > limit);
        }
        let cap = &mut self.cap[..quads];
        for (edges, &start) in self.part.chunks_exact_mut(quads).zip(&members[..found]) {
            for ((clipped, quad), cap) in edges.iter_mut().zip(&boxes[start..][..quads]).zip(&*cap) {
                let (quad, cap) = (*quad, *cap);
                *clipped = std::array::from_fn(|i| lesser(quad[i], cap[i]));
            }
            edges[place][lane] -= limit;
        }
        cap[place][lane] = limit;
    }
}

#[inline(always)]
pub fn volume(edges: &[Quad]) -> f64 {
    let [a, b, c, d] = edges.iter().fold([1.0; 4], |p: Quad, quad| std::array::from_fn(|i| p[i] * quad[i]));
    (a * c) * (b * d)
}
