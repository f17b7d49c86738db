//! The fixed-size arena that Python allocates from while a VM has a memory limit.
//!
//! The interpreter outlives a VM, and so do some of its objects: interned names, imported
//! libraries. So there is one arena for the process, which is never freed, and which the next VM
//! with a limit uses again. Blocks from before it, or from between two such VMs, go back to the
//! allocator that they came from.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::mem::transmute;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use pyo3::Python;
use pyo3::ffi::{self, PyMemAllocatorDomain, PyMemAllocatorEx};
use rlsf::Tlsf;

use crate::sys::allocator::Account;
use crate::{Error, ErrorKind, Result};

/// What CPython expects of every block.
const ALIGN: usize = 16;

struct Arena {
    heap: Tlsf<'static, u32, u16, 32, 16>,
    pools: Vec<Range<usize>>,
    /// The bytes in all blocks, with their headers.
    taken: usize,
    /// The account of the VM that allocates here now, and the bytes that earlier VMs still occupy.
    user: Option<(Arc<Account>, usize)>,
}

// The GIL is not enough, since a sub-interpreter can have its own.
static ARENA: Mutex<Arena> = Mutex::new(Arena {
    heap: Tlsf::new(),
    pools: Vec::new(),
    taken: 0,
    user: None,
});

fn arena() -> MutexGuard<'static, Arena> {
    ARENA.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a block costs beyond its size: the allocator's header, and ours, which holds the size.
const OVERHEAD: usize = 2 * ALIGN;

/// # Safety
/// The block must be the arena's, and in use.
unsafe fn size_of_block(block: NonNull<u8>) -> usize {
    // SAFETY: promised by the caller.
    unsafe { block.sub(ALIGN).cast().read() }
}

impl Arena {
    fn own(&self, block: *mut c_void) -> Option<NonNull<u8>> {
        let inside = self.pools.iter().any(|it| it.contains(&block.addr()));
        NonNull::new(block.cast()).filter(|_| inside)
    }

    fn account(&mut self, added: usize, removed: usize) {
        self.taken = self.taken + added - removed;
        if let Some((account, left)) = &mut self.user {
            *left = self.taken.min(*left);
            account.set_heap(self.taken - *left);
        }
    }

    /// The layout for `size` bytes, if there is room to grow to that from `had`.
    fn admit(&self, size: usize, had: usize) -> Option<Layout> {
        let size = size.max(1).checked_next_multiple_of(ALIGN)?;
        let fits = |account: &Account| account.has_room(size.saturating_add(OVERHEAD) - had);
        let allowed = size <= had || self.user.as_ref().is_some_and(|it| fits(&it.0));
        let layout = Layout::from_size_align(size.checked_add(ALIGN)?, ALIGN);
        layout.ok().filter(|_| allowed)
    }

    /// Writes our header at `start`, and returns the block that follows it.
    ///
    /// # Safety
    /// `start` must have just been allocated with `layout`.
    unsafe fn finish(&mut self, start: NonNull<u8>, layout: Layout) -> *mut c_void {
        let size = layout.size() - ALIGN;
        self.account(size + OVERHEAD, 0);
        // SAFETY: promised by the caller.
        unsafe {
            start.cast().write(size);
            start.add(ALIGN).as_ptr().cast()
        }
    }

    fn allocate(&mut self, size: usize) -> *mut c_void {
        let layout = self.admit(size, 0);
        let made = layout.and_then(|it| Some((self.heap.allocate(it)?, it)));
        // SAFETY: it has just been allocated.
        made.map_or(ptr::null_mut(), |it| unsafe { self.finish(it.0, it.1) })
    }

    /// # Safety
    /// The block must be the arena's, and in use.
    unsafe fn resize(&mut self, block: NonNull<u8>, size: usize) -> Option<*mut c_void> {
        // SAFETY: promised by the caller.
        unsafe {
            let had = size_of_block(block);
            let layout = self.admit(size, had)?;
            let start = self.heap.reallocate(block.sub(ALIGN), layout)?;
            let block = self.finish(start, layout);
            self.account(0, had + OVERHEAD);
            Some(block)
        }
    }

    /// # Safety
    /// The block must be the arena's, and in use.
    unsafe fn free(&mut self, block: NonNull<u8>) {
        // SAFETY: promised by the caller, and every block has this alignment.
        unsafe {
            self.account(0, size_of_block(block) + OVERHEAD);
            self.heap.deallocate(block.sub(ALIGN), ALIGN);
        }
    }
}

/// The allocator that one of Python's domains had before ours.
struct PreviousAllocator {
    context: *mut c_void,
    malloc: extern "C" fn(*mut c_void, usize) -> *mut c_void,
    realloc: extern "C" fn(*mut c_void, *mut c_void, usize) -> *mut c_void,
    free: extern "C" fn(*mut c_void, *mut c_void),
}

extern "C" fn malloc(before: &PreviousAllocator, size: usize) -> *mut c_void {
    let mut arena = arena();
    if arena.user.is_some() {
        return arena.allocate(size);
    }
    drop(arena);
    (before.malloc)(before.context, size)
}

extern "C" fn calloc(before: &PreviousAllocator, count: usize, size: usize) -> *mut c_void {
    let Some(size) = count.checked_mul(size) else {
        return ptr::null_mut();
    };
    let block = malloc(before, size);
    if !block.is_null() {
        // SAFETY: it has this size.
        unsafe { block.write_bytes(0, size) };
    }
    block
}

/// # Safety
/// The block must be null, or in use and from the arena or `before`.
unsafe extern "C" fn realloc(
    before: &PreviousAllocator,
    block: *mut c_void,
    size: usize,
) -> *mut c_void {
    if block.is_null() {
        return malloc(before, size);
    }
    let mut arena = arena();
    // SAFETY: CPython passes a block that is in use. Each copy is of no more than both blocks hold.
    unsafe {
        match (arena.own(block), arena.user.is_some()) {
            (Some(block), true) => arena.resize(block, size).unwrap_or(ptr::null_mut()),
            (Some(block), false) => {
                let moved = (before.malloc)(before.context, size);
                if !moved.is_null() {
                    let kept = size.min(size_of_block(block));
                    moved.copy_from_nonoverlapping(block.as_ptr().cast(), kept);
                    arena.free(block);
                }
                moved
            }
            (None, true) => {
                let moved = arena.allocate(size);
                let Some(new) = arena.own(moved) else {
                    return moved;
                };
                // Only its own allocator knows how much of an outside block there is to copy.
                let resized = (before.realloc)(before.context, block, size);
                if resized.is_null() {
                    arena.free(new);
                    return resized;
                }
                moved.copy_from_nonoverlapping(resized, size);
                (before.free)(before.context, resized);
                moved
            }
            (None, false) => (before.realloc)(before.context, block, size),
        }
    }
}

/// # Safety
/// The same as for [`realloc`].
unsafe extern "C" fn free(before: &PreviousAllocator, block: *mut c_void) {
    let mut arena = arena();
    if let Some(block) = arena.own(block) {
        // SAFETY: CPython passes a block that is in use.
        return unsafe { arena.free(block) };
    }
    drop(arena);
    (before.free)(before.context, block);
}

fn take_over(_py: Python<'_>, domain: PyMemAllocatorDomain) -> Option<&'static PreviousAllocator> {
    // SAFETY: the GIL is held. Our functions pass on every block that they did not make. They
    // differ from the C signatures only in taking the context as a reference.
    #[allow(clippy::missing_transmute_annotations)]
    unsafe {
        let mut allocator: PyMemAllocatorEx = std::mem::zeroed();
        ffi::PyMem_GetAllocator(domain, &raw mut allocator);
        let before: &'static PreviousAllocator = Box::leak(Box::new(PreviousAllocator {
            context: allocator.ctx,
            malloc: allocator.malloc?,
            realloc: allocator.realloc?,
            free: allocator.free?,
        }));
        allocator = PyMemAllocatorEx {
            ctx: ptr::from_ref(before).cast_mut().cast(),
            malloc: transmute(malloc as *const ()),
            calloc: transmute(calloc as *const ()),
            realloc: transmute(realloc as *const ()),
            free: transmute(free as *const ()),
        };
        ffi::PyMem_SetAllocator(domain, &raw mut allocator);
        Some(before)
    }
}

static INSTALLED: OnceLock<()> = OnceLock::new();

pub fn is_installed() -> bool {
    INSTALLED.get().is_some()
}

/// Sends Python's allocations to the arena, which gets room for `bytes` of them.
pub fn enable(py: Python<'_>, account: &Arc<Account>, bytes: usize) -> Result<()> {
    let mut arena = arena();
    let left = arena.user.as_ref().map_or(arena.taken, |it| it.1);
    let largest = arena.pools.iter().map(Range::len).max().unwrap_or(0);
    // What earlier VMs have left may take a little of the room, or each would need a new pool.
    if largest < bytes || largest.saturating_sub(left) < bytes - bytes / 4 {
        let size = (bytes.saturating_add(left))
            .max(largest.saturating_mul(2))
            .max(4096);
        let layout = Layout::from_size_align(size, 2 * ALIGN).ok();
        // SAFETY: the size is not zero.
        let start = layout.and_then(|it| NonNull::new(unsafe { System.alloc(it) }));
        let start = start.ok_or_else(|| {
            let message = format!("the system refused an arena of {bytes} bytes");
            Error::of(ErrorKind::Memory, message)
        })?;
        arena
            .pools
            .push(start.addr().get()..start.addr().get() + size);
        let pool = NonNull::slice_from_raw_parts(start, size);
        // SAFETY: the memory is the arena's alone, for ever.
        unsafe { arena.heap.insert_free_block_ptr(pool) };
    }
    arena.user = Some((Arc::clone(account), left));
    drop(arena);
    INSTALLED.get_or_init(|| {
        take_over(py, PyMemAllocatorDomain::PYMEM_DOMAIN_MEM);
        take_over(py, PyMemAllocatorDomain::PYMEM_DOMAIN_OBJ);
    });
    Ok(())
}

pub fn is_enabled() -> bool {
    arena().user.is_some()
}

/// Sends new allocations to Python's own allocator again.
pub fn disable() {
    arena().user = None;
}
