//! Keeps the small blocks that a Lua has freed, for its next allocations.
//!
//! Lua's collector frees thousands of blocks at a time, which is slow in the system's allocator.
//! Each block here is still one of that allocator's, so a Lua can go on without this at any time.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

/// Sizes are kept apart exactly, since a block goes back to the allocator with the size it was made with.
const SIZES: usize = 256;
/// The most bytes that one Lua keeps.
const MOST_KEPT: usize = 4 << 20;
/// How many bytes a Lua frees before it keeps any, so that one which does little stays small.
const WARM_UP: usize = 256 << 10;

pub(super) struct FreeList {
    /// By size, the first block. Each starts with the address of the next.
    firsts: [Cell<*mut c_void>; SIZES],
    kept: Cell<usize>,
    warm_up: Cell<usize>,
}

impl FreeList {
    pub fn new() -> Self {
        Self {
            firsts: [const { Cell::new(ptr::null_mut()) }; SIZES],
            kept: Cell::new(0),
            warm_up: Cell::new(WARM_UP),
        }
    }

    #[inline(always)]
    pub fn take(&self, size: usize) -> Option<NonNull<c_void>> {
        let first = self.firsts.get(size)?;
        let block = NonNull::new(first.get())?;
        // SAFETY: `keep` wrote the address there, and nothing else has the block.
        first.set(unsafe { block.cast().read() });
        self.kept.update(|it| it - size);
        Some(block)
    }

    /// Says whether it has taken the block over. It keeps at most a sixteenth of the VM's memory `limit`.
    ///
    /// # Safety
    /// The block must have `size` bytes, be aligned for a pointer, and have no other use.
    #[inline(always)]
    pub unsafe fn keep(&self, block: NonNull<c_void>, size: usize, limit: usize) -> bool {
        let is_full = self.kept.get() >= MOST_KEPT.min(limit / 16);
        if !(size_of::<usize>()..SIZES).contains(&size) || is_full {
            return false;
        }
        if self.warm_up.get() > 0 {
            self.warm_up.update(|it| it.saturating_sub(size));
            return false;
        }
        // SAFETY: promised by the caller, and it has room for an address.
        unsafe {
            block
                .cast()
                .write(self.firsts[size].replace(block.as_ptr()))
        };
        self.kept.update(|it| it + size);
        true
    }

    /// Takes out every block, each with its size.
    pub fn drain(&self) -> impl Iterator<Item = (NonNull<c_void>, usize)> {
        (0..SIZES).flat_map(move |size| std::iter::from_fn(move || Some((self.take(size)?, size))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_memory_limit_bounds_what_is_kept() {
        let mut blocks = [[0_u64; 8]; 100];
        let list = FreeList::new();
        list.warm_up.set(0);
        for block in &mut blocks {
            // SAFETY: each block has 64 aligned bytes, and outlives the list.
            unsafe { list.keep(NonNull::from(block).cast(), 64, 16 * 640) };
        }
        assert_eq!(list.drain().count(), 10);
    }
}
