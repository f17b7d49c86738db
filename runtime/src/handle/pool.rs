//! The memory of objects. While a VM is open, its thread keeps that of small ones for reuse.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::ptr::NonNull;

use crate::sys::allocator::is_metered;
use crate::sys::free_list::FreeList;

/// The most bytes that a thread keeps.
const MOST_KEPT: usize = 2 << 20;
/// The alignment of every block that is kept.
const ALIGN: usize = align_of::<super::raw::Header>();

/// It has no destructor, so handles in other thread-locals can use it.
struct Pool {
    blocks: FreeList,
    /// The most bytes to keep at present.
    most: Cell<usize>,
}

thread_local! {
    static POOL: Pool = const {
        Pool {
            blocks: FreeList::new(),
            most: Cell::new(0),
        }
    };
}

/// # Safety
/// The layout's size must not be zero.
#[inline(never)]
pub(super) unsafe fn allocate(layout: Layout) -> NonNull<u8> {
    if layout.align() == ALIGN
        && let Some(block) = POOL.with(|it| it.blocks.take(layout.size()))
    {
        return block.cast();
    }
    // SAFETY: promised by the caller.
    NonNull::new(unsafe { alloc(layout) }).unwrap_or_else(|| handle_alloc_error(layout))
}

/// # Safety
/// [`allocate`] must have made the block with this layout, and nothing may use it again.
#[inline(always)]
pub(super) unsafe fn free(block: NonNull<u8>, layout: Layout) {
    // SAFETY: promised by the caller. A header holds pointers, so it is aligned for one.
    unsafe {
        let keep = |it: &Pool| it.blocks.keep(block.cast(), layout.size(), it.most.get());
        if layout.align() != ALIGN || !POOL.with(keep) {
            dealloc(block.as_ptr(), layout);
        }
    }
}

/// Starts to keep blocks, unless the allocator is `Metered`, which charges each block to one VM.
pub(crate) fn start() {
    /// A thread may end without closing its VMs.
    struct StopAtExit;
    impl Drop for StopAtExit {
        fn drop(&mut self) {
            stop();
        }
    }
    thread_local!(static GUARD: StopAtExit = const { StopAtExit });
    if !is_metered() && GUARD.try_with(|_| ()).is_ok() {
        POOL.with(|it| it.most.set(MOST_KEPT));
    }
}

/// Frees the blocks that are kept, and keeps no more.
pub(crate) fn stop() {
    POOL.with(|it| it.most.set(0));
    trim();
}

/// Frees the blocks that are kept.
pub(crate) fn trim() {
    POOL.with(|it| {
        for (block, size) in it.blocks.drain() {
            // SAFETY: the global allocator made the block with this layout.
            unsafe {
                let layout = Layout::from_size_align_unchecked(size, ALIGN);
                dealloc(block.cast().as_ptr(), layout);
            }
        }
    });
}
