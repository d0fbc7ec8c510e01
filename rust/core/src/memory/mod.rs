//! Running out of memory as an error, not an abort.
//!
//! The standard library aborts when an allocation fails. Stable Rust has no hook for that, and a global
//! allocator must not unwind. So:
//!
//! - What grows with the input lives in our own [`Vec`], which unwinds when it cannot grow. faer's matrices
//!   panic by themselves, and a library that would abort is preceded by [`require`].
//! - Small allocations, wherever they are made, fall back on the reserve of the [`Allocator`].
//! - [`catching`] turns the unwinding into [`Error::OutOfMemory`].

mod allocator;
mod products;
mod vec;

use std::panic::{self, AssertUnwindSafe};

pub use allocator::{Allocator, Block};
pub use products::{prepare_products, product_buffer_bytes};
pub use vec::Vec;

use crate::{Error, Result};

/// Sets the reserve aside, and keeps the panics that a shortage causes off standard error.
pub fn initialize() {
    allocator::refill_reserve();
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        // PyO3 and NumPy's bindings panic when Python's own allocator fails, which ours does not see.
        if allocator::is_short() {
            allocator::count_refusal();
        } else {
            report(panic);
        }
    }));
}

/// Runs a call from outside. It starts with a whole reserve, so its first few megabytes of small allocations
/// cannot fail.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    if allocator::refill_reserve() { catching(work) } else { Err(Error::OutOfMemory) }
}

/// Runs `work`, which may run out of memory. Any other panic goes on.
pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let refusals = allocator::refusals();
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        if allocator::refusals() == refusals { panic::resume_unwind(panic) } else { Err(Error::OutOfMemory) }
    })
}

/// Unwinds unless a library could now allocate so many bytes.
pub fn require(bytes: usize) {
    or_unwind((bytes <= allocator::MAX_RESCUED || Block::new(bytes).is_some()).then_some(()).ok_or(()));
}

/// The result of a fallible allocation, such as `try_reserve`. It unwinds too if that took the last of the reserve.
#[inline]
pub fn or_unwind<T, E>(allocation: std::result::Result<T, E>) -> T {
    match allocation {
        Ok(value) if !allocator::is_spent() => value,
        _ => unwind(),
    }
}

#[cold]
fn unwind() -> ! {
    allocator::count_refusal();
    panic::resume_unwind(Box::new(()))
}
