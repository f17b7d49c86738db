//! Keeps small blocks that have been freed, for the next allocations.
//!
//! A collector frees thousands of blocks at a time, which is slow in the system's allocator. Each
//! block here is still one of the allocator that made it, and can go back there at any time.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

/// Sizes are kept apart exactly, since a block goes back to the allocator with the size it was made with.
const SIZES: usize = 256;
/// How many bytes are freed before any are kept, so that a VM which does little stays small.
const WARM_UP: usize = 256 << 10;

pub(crate) struct FreeList {
    /// By size, the first block. Each starts with the address of the next.
    firsts: [Cell<*mut c_void>; SIZES],
    kept: Cell<usize>,
    warm_up: Cell<usize>,
}

impl FreeList {
    pub const fn new() -> Self {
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

    /// Says whether it has taken the block over. It does not once it has `most` bytes.
    ///
    /// # Safety
    /// The block must have `size` bytes, be aligned for a pointer, and have no other use.
    #[inline(always)]
    pub unsafe fn keep(&self, block: NonNull<c_void>, size: usize, most: usize) -> bool {
        if !(size_of::<usize>()..SIZES).contains(&size) || self.kept.get() >= most {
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
    fn what_is_kept_is_bounded() {
        let mut blocks = [[0_u64; 8]; 100];
        let list = FreeList::new();
        list.warm_up.set(0);
        for block in &mut blocks {
            // SAFETY: each block has 64 aligned bytes, and outlives the list.
            unsafe { list.keep(NonNull::from(block).cast(), 64, 640) };
        }
        assert_eq!(list.drain().count(), 10);
    }
}
