//! Counting memory for each VM, Rust's included.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::{Error, ErrorKind, LOCAL, Result};

/// One VM's memory, in bytes.
pub(crate) struct Account {
    /// The interpreter's own heap. Only one thread at a time changes it.
    heap: AtomicUsize,
    /// What [`Metered`] has charged. Any thread may free it.
    native: AtomicUsize,
    peak: AtomicUsize,
    ceiling: AtomicUsize,
}

impl Account {
    pub fn new() -> Arc<Self> {
        // A block names its account without a count, so the account stays here while it has any.
        static ALL: Mutex<Vec<Arc<Account>>> = Mutex::new(Vec::new());
        let account = Arc::new(Self {
            heap: AtomicUsize::new(0),
            native: AtomicUsize::new(0),
            peak: AtomicUsize::new(0),
            ceiling: AtomicUsize::new(usize::MAX),
        });
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() == all.capacity() {
            all.retain_mut(|it| Arc::get_mut(it).is_none_or(|it| it.native.load(Acquire) > 0));
        }
        all.push(Arc::clone(&account));
        account
    }

    /// Makes `account` the one that this thread charges, and gives the one before.
    pub fn switch(account: Option<Arc<Self>>) -> Option<Arc<Self>> {
        let before = LOCAL.with(|it| {
            it.account
                .replace(account.map_or(ptr::null(), Arc::into_raw))
        });
        // SAFETY: the pointer came from `Arc::into_raw`, and its count has left the cell.
        (!before.is_null()).then(|| unsafe { Arc::from_raw(before) })
    }

    /// Whether the running VM's Rust memory could grow by `bytes`. The interpreter's heap is left
    /// out, since it may be garbage that cannot be collected from here.
    #[inline]
    pub fn current_has_room(bytes: usize) -> bool {
        // SAFETY: the cell owns a count.
        unsafe { LOCAL.with(|it| it.account.get()).as_ref() }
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

    #[cfg(feature = "mlua")]
    #[inline]
    pub fn shrink_heap(&self, bytes: usize) {
        self.heap.store(self.heap() - bytes, Relaxed);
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

#[cold]
pub(crate) fn out_of_memory() -> Error {
    Error::of(ErrorKind::Memory, "not enough memory")
}

/// Fails if the running VM may not have `bytes` more of Rust's memory. For the places where one
/// step of a script can allocate a great deal.
#[inline]
pub(crate) fn ensure_room(bytes: usize) -> Result<()> {
    if Account::current_has_room(bytes) {
        Ok(())
    } else {
        Err(out_of_memory())
    }
}

/// Smaller blocks are covered by the fixed amount that Lua's collector is told of for each native value.
pub(crate) const LARGE: usize = 1024;

/// Notes that `bytes` have been allocated where Lua's collector cannot see them.
#[inline]
pub(crate) fn note_pressure(bytes: usize) {
    if cfg!(feature = "mlua") && bytes >= LARGE {
        LOCAL.with(|it| it.pressure.update(|sum| sum.saturating_add(bytes)));
    }
}

/// Takes the total that [`note_pressure`] has gathered, if it has reached `least`.
#[inline]
pub(crate) fn take_pressure(least: usize) -> Option<usize> {
    LOCAL.with(|it| (it.pressure.get() >= least).then(|| it.pressure.take()))
}

/// Charges an account, until it is dropped, for memory that no allocator sees.
#[cfg(feature = "rhai-tasks")]
pub(crate) struct Charge(Arc<Account>, usize);

#[cfg(feature = "rhai-tasks")]
impl Charge {
    pub fn new(account: &Arc<Account>, bytes: usize) -> Self {
        account.native.fetch_add(bytes, Relaxed);
        account.note_peak();
        Self(Arc::clone(account), bytes)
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
    struct Restore(Option<Arc<Account>>);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            Account::switch(self.0.take());
        }
    }
    if LOCAL.with(|it| it.account.get()).is_null() {
        return body();
    }
    let _restore = Restore(Account::switch(None));
    body()
}

/// Whether the global allocator is [`Metered`].
pub(crate) fn is_metered() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        let account = Account::new();
        let before = Account::switch(Some(Arc::clone(&account)));
        drop(std::hint::black_box(Box::new(0_u8)));
        Account::switch(before);
        account.peak() > 0
    })
}

/// Each block ends with the address of its account, which leaves its alignment alone.
const TAG: usize = size_of::<*const Account>();

#[inline]
fn tagged(size: usize, align: usize) -> Option<Layout> {
    Layout::from_size_align(size + TAG, align).ok()
}

/// # Safety
/// `block` must be null, or have room for a tag after `size` bytes.
#[inline]
unsafe fn charge(block: *mut u8, size: usize) -> *mut u8 {
    if !block.is_null() {
        note_pressure(size);
        let account = LOCAL.with(|it| it.account.get());
        // SAFETY: promised by the caller, and the cell owns a count on the account.
        unsafe {
            block
                .add(size)
                .cast::<*const Account>()
                .write_unaligned(account);
            if let Some(account) = account.as_ref() {
                account.native.fetch_add(size + TAG, Relaxed);
                account.note_peak();
            }
        }
    }
    block
}

/// # Safety
/// `block` must have been charged with this size.
#[inline]
unsafe fn account_of(block: *mut u8, size: usize) -> *const Account {
    // SAFETY: promised by the caller.
    unsafe { block.add(size).cast::<*const Account>().read_unaligned() }
}

/// # Safety
/// `account` must be null, or still be charged for a block of this size.
#[inline]
unsafe fn refund(account: *const Account, size: usize) {
    if !account.is_null() {
        // SAFETY: an account lasts while anything is charged to it, and this is its last use.
        unsafe { (*account).native.fetch_sub(size + TAG, Release) };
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
            refund(account_of(block, layout.size()), layout.size());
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
            let account = account_of(block, layout.size());
            let whole = Layout::from_size_align_unchecked(layout.size() + TAG, layout.align());
            let moved = self.0.realloc(block, whole, new.size());
            if !moved.is_null() {
                refund(account, layout.size());
            }
            charge(moved, size)
        }
    }
}
