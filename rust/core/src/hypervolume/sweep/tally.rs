//! A job's sums for the few accounts that it touches.
//!
//! Jobs are posted to the accounts in a fixed order, which makes the sums the same for any number of threads.

use crate::memory::Vec;

const SLOTS: usize = 256;

pub struct Tally {
    /// An account and its sum. The first `SLOTS` are a cache by account, and the rest have left it.
    entries: Vec<(usize, f64)>,
}

impl Tally {
    pub fn new() -> Self {
        Self { entries: Vec::filled((0, 0.0), SLOTS) }
    }

    #[inline(always)]
    pub fn add(&mut self, (account, amount): (usize, f64)) {
        let slot = &mut self.entries[account % SLOTS];
        if slot.0 == account {
            slot.1 += amount;
        } else {
            let evicted = std::mem::replace(slot, (account, amount));
            self.entries.push(evicted);
        }
    }

    pub fn post(self, accounts: &mut [f64]) {
        self.entries.into_iter().for_each(|(account, amount)| accounts[account] += amount);
    }
}
