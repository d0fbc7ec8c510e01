//! The buffer of faer's matrix products. On x86-64, each thread's first product allocates twice the machine's
//! level 3 cache, and aborts if that is refused (`private_gemm_x86::gemm`).

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};

/// Assumed where the system does not say.
const MIN_CACHE_BYTES: usize = 16 << 20;
/// Smaller products use no buffer.
const MIN_BUFFERED_SIDE: usize = 17;

/// Allocates this thread's buffer now, while a refusal can still unwind.
#[inline]
pub fn prepare_products() {
    thread_local!(static IS_PREPARED: Cell<bool> = const { Cell::new(false) });
    if !IS_PREPARED.get() {
        let factor = Mat::<f64>::zeros(MIN_BUFFERED_SIDE, MIN_BUFFERED_SIDE);
        let mut product = factor.clone();
        super::require(product_buffer_bytes() + super::allocator::MAX_RESCUED);
        matmul(&mut product, Accum::Replace, &factor, &factor, 1.0, Par::Seq);
        IS_PREPARED.set(true);
    }
}

pub fn product_buffer_bytes() -> usize {
    // No lock, which a forked child could find held.
    static BYTES: AtomicUsize = AtomicUsize::new(0);
    if BYTES.load(Ordering::Relaxed) == 0 {
        BYTES.store(2 * cache_bytes().max(MIN_CACHE_BYTES), Ordering::Relaxed);
    }
    BYTES.load(Ordering::Relaxed)
}

/// The size of all level 3 caches together, as Linux lists them.
fn cache_bytes() -> usize {
    let cache_of = |cpu: usize| {
        let read =
            |name| fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/cache/index3/{name}")).ok();
        let kilobytes: usize = read("size")?.trim().strip_suffix('K')?.parse().ok()?;
        Some((read("shared_cpu_list")?, kilobytes << 10))
    };
    (0..).map_while(cache_of).collect::<BTreeMap<_, _>>().values().sum()
}
