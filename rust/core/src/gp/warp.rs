//! The scale on which a process is Gaussian.

/// y → ln(1 + (y − best) / offset). A small offset draws in a heavy tail, and a large one changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Warp {
    pub best: f64,
    pub offset: f64,
}

impl Warp {
    /// The warp whose offset is the way from the lowest of `values` to their median.
    pub fn by_median(values: &[f64]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let best = sorted[0];
        let above = sorted[sorted.len() / 2..].iter().find(|&&value| value > best);
        Self { best, offset: above.map_or(1.0, |value| value - best) }
    }

    pub fn times(self, share: f64) -> Self {
        Self { offset: self.offset * share, ..self }
    }

    /// −∞ for a value that the warp cannot reach.
    pub fn forward(self, value: f64) -> f64 {
        ((value - self.best) / self.offset).max(-1.0).ln_1p()
    }

    pub fn backward(self, warped: f64) -> f64 {
        self.best + self.offset * warped.exp_m1()
    }
}
