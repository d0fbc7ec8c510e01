//! The system's allocator, with a reserve that it gives back when the system refuses a request.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// A larger request is not tried again: it would leave too little of the reserve.
pub const MAX_RESCUED: usize = 2 << 20;
const PART: Layout = Layout::new::<[u8; 2 * MAX_RESCUED]>();

/// Never touched, so it takes address space only. A call goes on with the first part, and unwinds with the second.
static RESERVE: [AtomicPtr<u8>; 2] = [const { AtomicPtr::new(null_mut()) }; 2];
/// How many parts have been given back since the reserve was last whole.
static SPENT: AtomicUsize = AtomicUsize::new(0);
static REFUSALS: AtomicUsize = AtomicUsize::new(0);

pub struct Allocator;

// SAFETY: every block comes from `System` and goes back to it with the caller's layout, and nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is that of `System`.
        attempt(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        attempt(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. A refusal leaves the block valid, so it can be tried again.
        attempt(size, || unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn attempt(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if block.is_null() { rescue(bytes, &allocate) } else { block }
}

#[cold]
fn rescue(bytes: usize, allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    while release_part() && bytes <= MAX_RESCUED {
        let block = allocate();
        if !block.is_null() {
            return block;
        }
    }
    count_refusal();
    null_mut()
}

fn release_part() -> bool {
    let Some(part) = RESERVE.iter().find_map(|slot| NonNull::new(slot.swap(null_mut(), AcqRel))) else {
        return false;
    };
    SPENT.fetch_add(1, Relaxed);
    drop(Block { start: part, layout: PART });
    true
}

/// Whether the reserve is whole afterwards.
#[inline]
pub fn refill_reserve() -> bool {
    for slot in RESERVE.iter().filter(|slot| slot.load(Relaxed).is_null()) {
        let Some(part) = Block::new(PART.size()) else { return false };
        if slot.compare_exchange(null_mut(), part.start.as_ptr(), AcqRel, Relaxed).is_ok() {
            std::mem::forget(part);
        }
        SPENT.store(0, Relaxed);
    }
    true
}

/// Whether only the room for unwinding is left.
#[inline]
pub fn is_spent() -> bool {
    SPENT.load(Relaxed) >= RESERVE.len()
}

/// Whether the system has refused a request since the reserve was last whole, or would refuse one now.
pub fn is_short() -> bool {
    SPENT.load(Relaxed) > 0 || Block::new(PART.size()).is_none()
}

pub fn refusals() -> usize {
    REFUSALS.load(Relaxed)
}

pub fn count_refusal() {
    REFUSALS.fetch_add(1, Relaxed);
}

/// Memory that is held only to prove that there is room. A refusal leaves the reserve alone.
pub struct Block {
    start: NonNull<u8>,
    layout: Layout,
}

impl Block {
    pub fn new(bytes: usize) -> Option<Self> {
        let layout = Layout::array::<u8>(bytes.max(1)).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { System.alloc(layout) };
        // The compiler would otherwise drop an unused allocation, and take it to have succeeded.
        Some(Self { start: NonNull::new(black_box(start))?, layout })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `System` gave the block with this layout, and nothing else owns it.
        unsafe { System.dealloc(self.start.as_ptr(), self.layout) }
    }
}
