//! Counting memory for each VM, Rust's included.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

thread_local! {
    /// The ledger that this thread's allocations go on, or null. The pointer owns a count.
    static CURRENT: Cell<*const Ledger> = const { Cell::new(ptr::null()) };
}

/// One VM's memory, in bytes.
pub(crate) struct Ledger {
    /// The interpreter's own heap. Only one thread at a time changes it.
    heap: AtomicUsize,
    /// What [`Metered`] has charged. Any thread may free it.
    native: AtomicUsize,
    peak: AtomicUsize,
    ceiling: AtomicUsize,
}

impl Ledger {
    pub fn new() -> Arc<Self> {
        // A block names its ledger without a count, so the ledger stays here while it has any.
        static ALL: Mutex<Vec<Arc<Ledger>>> = Mutex::new(Vec::new());
        let ledger = Arc::new(Self {
            heap: AtomicUsize::new(0),
            native: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            ceiling: AtomicUsize::new(usize::MAX),
        });
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() == all.capacity() {
            all.retain_mut(|it| Arc::get_mut(it).is_none_or(|it| it.native.load(Acquire) > 0));
        }
        all.push(Arc::clone(&ledger));
        ledger
    }

    /// Makes `ledger` the one that this thread charges, and gives the one before.
    pub fn switch(ledger: Option<Arc<Self>>) -> Option<Arc<Self>> {
        let before = CURRENT.replace(ledger.map_or(ptr::null(), Arc::into_raw));
        // SAFETY: the pointer came from `Arc::into_raw`, and its count has left the cell.
        (!before.is_null()).then(|| unsafe { Arc::from_raw(before) })
    }

    /// Whether the running VM's Rust memory could grow by `bytes`. The interpreter's heap is left
    /// out, since it may be garbage that cannot be collected from here.
    #[inline]
    pub fn current_has_room(bytes: usize) -> bool {
        // SAFETY: the cell owns a count.
        unsafe { CURRENT.get().as_ref() }
            .is_none_or(|it| it.native.load(Relaxed).saturating_add(bytes) <= it.ceiling())
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.heap() + self.native.load(Relaxed)
    }

    #[inline]
    pub fn heap(&self) -> usize {
        self.heap.load(Relaxed)
    }

    #[inline]
    pub fn set_heap(&self, bytes: usize) {
        self.heap.store(bytes, Relaxed);
        self.note_peak();
    }

    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }

    #[inline]
    fn note_peak(&self) {
        let used = self.used();
        if used > self.peak() {
            self.peak.store(used, Relaxed);
        }
    }

    /// The most that may be in use at present.
    #[inline]
    pub fn ceiling(&self) -> usize {
        self.ceiling.load(Relaxed)
    }

    pub fn set_ceiling(&self, bytes: usize) {
        self.ceiling.store(bytes, Relaxed);
    }

    #[inline]
    pub fn has_room(&self, bytes: usize) -> bool {
        self.used().saturating_add(bytes) <= self.ceiling()
    }
}

/// Charges a ledger, until it is dropped, for memory that no allocator sees.
#[cfg(feature = "rhai-tasks")]
pub(crate) struct Charge(Arc<Ledger>, usize);

#[cfg(feature = "rhai-tasks")]
impl Charge {
    pub fn new(ledger: &Arc<Ledger>, bytes: usize) -> Self {
        ledger.native.fetch_add(bytes, Relaxed);
        ledger.note_peak();
        Self(Arc::clone(ledger), bytes)
    }
}

#[cfg(feature = "rhai-tasks")]
impl Drop for Charge {
    fn drop(&mut self) {
        self.0.native.fetch_sub(self.1, Release);
    }
}

/// A global allocator that tells which VM each allocation was made for.
///
/// What Rust allocates during a call into a VM then counts as that VM's [memory](crate::Vm::memory)
/// until it is freed: native objects, their sequences and strings, and all of Rhai's values. A
/// [sandbox](crate::VmBuilder::sandbox) needs it. It adds a pointer's size to every allocation,
/// and refuses none.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: yaga::Metered = yaga::Metered(std::alloc::System);
/// ```
#[derive(Debug, Default)]
pub struct Metered<A = System>(
    /// The allocator that does the work.
    pub A,
);

/// Runs `body` without charging its allocations to the VM that is running, as when a script's
/// call loads a texture that belongs to the engine. See [`Metered`].
#[inline]
pub fn unmetered<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(Option<Arc<Ledger>>);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            Ledger::switch(self.0.take());
        }
    }
    if CURRENT.get().is_null() {
        return body();
    }
    let _restore = Restore(Ledger::switch(None));
    body()
}

/// Whether the global allocator is [`Metered`].
pub(crate) fn is_metered() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let ledger = Ledger::new();
        let before = Ledger::switch(Some(Arc::clone(&ledger)));
        drop(std::hint::black_box(Box::new(0_u8)));
        Ledger::switch(before);
        ledger.peak() > 0
    })
}

/// Each block ends with the address of its ledger, which leaves its alignment alone.
const TAG: usize = size_of::<*const Ledger>();

#[inline]
fn tagged(size: usize, align: usize) -> Option<Layout> {
    Layout::from_size_align(size + TAG, align).ok()
}

/// # Safety
/// `block` must be null, or have room for a tag after `size` bytes.
#[inline]
unsafe fn charge(block: *mut u8, size: usize) -> *mut u8 {
    if !block.is_null() {
        crate::collect::pressure::add(size);
        let ledger = CURRENT.get();
        // SAFETY: promised by the caller, and the cell owns a count on the ledger.
        unsafe {
            block
                .add(size)
                .cast::<*const Ledger>()
                .write_unaligned(ledger);
            if let Some(ledger) = ledger.as_ref() {
                ledger.native.fetch_add(size + TAG, Relaxed);
                ledger.note_peak();
            }
        }
    }
    block
}

/// # Safety
/// `block` must have been charged with this size.
#[inline]
unsafe fn ledger_of(block: *mut u8, size: usize) -> *const Ledger {
    // SAFETY: promised by the caller.
    unsafe { block.add(size).cast::<*const Ledger>().read_unaligned() }
}

/// # Safety
/// `ledger` must be null, or still be charged for a block of this size.
#[inline]
unsafe fn refund(ledger: *const Ledger, size: usize) {
    if !ledger.is_null() {
        // SAFETY: a ledger lasts while anything is charged to it, and this is its last use.
        unsafe { (*ledger).native.fetch_sub(size + TAG, Release) };
    }
}

// SAFETY: each block is one of the inner allocator's, with the same alignment and a larger size,
// and goes back with the layout that it was made with. Nothing here allocates or unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the block has room for the tag.
        tagged(layout.size(), layout.align()).map_or(ptr::null_mut(), |whole| unsafe {
            charge(self.0.alloc(whole), layout.size())
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the block has room for the tag.
        tagged(layout.size(), layout.align()).map_or(ptr::null_mut(), |whole| unsafe {
            charge(self.0.alloc_zeroed(whole), layout.size())
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from here, so it is charged and its larger layout is valid.
        unsafe {
            refund(ledger_of(block, layout.size()), layout.size());
            let whole = Layout::from_size_align_unchecked(layout.size() + TAG, layout.align());
            self.0.dealloc(block, whole);
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(new) = tagged(size, layout.align()) else {
            return ptr::null_mut();
        };
        // SAFETY: as for `dealloc`. A failure leaves the old block, and its charge, as they were.
        unsafe {
            let ledger = ledger_of(block, layout.size());
            let whole = Layout::from_size_align_unchecked(layout.size() + TAG, layout.align());
            let moved = self.0.realloc(block, whole, new.size());
            if !moved.is_null() {
                refund(ledger, layout.size());
            }
            charge(moved, size)
        }
    }
}
