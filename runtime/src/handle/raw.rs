//! The allocation behind a handle, and the three kinds of counted reference to it.
//!
//! A [`Raw`] keeps the value and its wrappers alive. A [`Keep`] keeps only the value: a wrapper
//! holds one, so that it does not root itself. A [`WeakRaw`] keeps only the memory.

use std::alloc::Layout;
use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::ptr::NonNull;

use super::borrow::Flag;
use super::hooks::{Class, Hooks, Upper};
use super::link::{Half, SlotMask};
use super::pool::{self, Place};
use super::ties::Ties;
use crate::sys::local::with_local;

/// Why an object has a value, or lacks one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum State {
    Owned,
    Lent,
    /// The value is behind one of the engine's own pointers.
    Shared,
    /// Allocated for a script, whose `init` has not yet called the native constructor.
    Unbuilt,
    /// A script's implementation of an interface, which has no Rust value.
    Scripted,
    Destroyed,
    Returned,
}

/// What an allocation knows of the type that it was made for.
pub(super) struct Meta {
    pub id: TypeId,
    pub name: fn() -> &'static str,
    erase: fn(NonNull<u8>) -> NonNull<dyn Any>,
    layout: Layout,
    /// Where the value starts in an allocation.
    offset: usize,
    #[cfg(feature = "mlua")]
    needs_drop: bool,
}

/// What every use of an object reads comes last, so that it shares a cache line with the value.
#[repr(C)]
pub(super) struct Header {
    previous: Cell<Option<NonNull<Header>>>,
    next: Cell<Option<NonNull<Header>>>,
    /// Numbers the objects of this thread in the order of their creation.
    serial: u64,
    /// One more than the `WeakRaw`s, until the last strong count has gone.
    weaks: Cell<u32>,
    /// Whether a view that does not keep the object alive may lead into it.
    pub has_guest_views: Cell<bool>,
    listed: bool,
    place: Place,
    pub ties: RefCell<Ties>,
    pub overridable: Cell<SlotMask>,
    pub state: Cell<State>,
    pub half: Cell<Half>,
    /// Whether views of elements inside the value must be marked before Rust can change it.
    pub watched: Cell<bool>,
    pub handles: Cell<u32>,
    pub keeps: Cell<u32>,
    pub flag: Flag,
    pub class: Cell<Option<&'static Class>>,
    pub meta: &'static Meta,
    /// Valid while `state` is `Owned` or `Lent`.
    pub value: Cell<NonNull<u8>>,
}

// Scripts go through thousands of objects in a frame, and then wait mostly for memory.
const _: () = assert!(size_of::<Header>() <= 120);

impl Header {
    /// The value, with its type.
    #[inline]
    pub fn any(&self) -> NonNull<dyn Any> {
        (self.meta.erase)(self.value.get())
    }
}

#[repr(C)]
struct Allocation<T> {
    header: Header,
    value: UnsafeCell<MaybeUninit<T>>,
}

/// This thread's objects. It has no destructor, so handles in other thread-locals can use it.
pub(crate) struct Heap {
    /// The newest.
    first: Cell<Option<NonNull<Header>>>,
    next_serial: Cell<u64>,
    /// How many objects are being dropped, one inside the other.
    depth: Cell<u32>,
    /// Dead objects that were nested too deeply to drop at once, chained by `next`.
    waiting: Cell<Option<NonNull<Header>>>,
    /// How many things there are that may be a part of a cycle. See [`Population`].
    pub population: Cell<usize>,
    /// Numbers a period in which no object has changed. Any change sets it to 0.
    pub unchanged_period: Cell<u64>,
    /// Whether a save is being loaded. Only then may a field take an object that has no value yet.
    pub is_loading: Cell<bool>,
}

const MAX_DROP_DEPTH: u32 = 16;

thread_local! {
    pub(crate) static HEAP: Heap = const {
        Heap {
            first: Cell::new(None),
            next_serial: Cell::new(0),
            depth: Cell::new(0),
            waiting: Cell::new(None),
            population: Cell::new(0),
            unchanged_period: Cell::new(0),
            is_loading: Cell::new(false),
        }
    };
}

/// Notes that Rust code may be about to change some object, which ends the reuse of getters' results.
#[inline(always)]
pub(crate) fn note_change() {
    HEAP.with(|it| it.unchanged_period.set(0));
}

/// Counts one thing on this thread that may be a part of a cycle, until it is dropped.
pub(crate) struct Population(());

impl Population {
    #[inline]
    pub fn one() -> Self {
        HEAP.with(|it| it.population.update(|count| count + 1));
        Self(())
    }
}

impl Drop for Population {
    #[inline]
    fn drop(&mut self) {
        HEAP.with(|it| it.population.update(|count| count.saturating_sub(1)));
    }
}

/// An untyped, counted reference to an object.
#[repr(transparent)]
pub struct Raw(NonNull<Header>);

impl Raw {
    /// Allocates room for a `T`, as yet without one. The collector sees only `listed` objects, which
    /// must stay on this thread.
    pub(super) fn allocate<T: 'static>(listed: bool) -> Self {
        let meta = const {
            &Meta {
                id: TypeId::of::<T>(),
                name: std::any::type_name::<T>,
                erase: |value| value.cast::<T>(),
                layout: Layout::new::<Allocation<T>>(),
                offset: std::mem::offset_of!(Allocation<T>, value),
                #[cfg(feature = "mlua")]
                needs_drop: std::mem::needs_drop::<T>(),
            }
        };
        Self::allocate_for(meta, listed)
    }

    #[inline(never)]
    fn allocate_for(meta: &'static Meta, listed: bool) -> Self {
        // SAFETY: the block has the layout of an `Allocation`, and `repr(C)` puts the header first.
        // A listed object is in its thread's list, and so never leaves that thread.
        unsafe {
            let (block, place) = pool::allocate(meta.layout, listed);
            Self::start(block.cast(), place, meta, listed)
        }
    }

    /// # Safety
    /// `header` must be unused memory from `place`, for the type that `meta` describes.
    #[inline(always)]
    unsafe fn start(
        header: NonNull<Header>,
        place: Place,
        meta: &'static Meta,
        listed: bool,
    ) -> Self {
        with_local(
            &HEAP,
            #[inline(always)]
            |heap| {
                let next = listed.then(|| heap.first.replace(Some(header))).flatten();
                heap.population.update(|it| it + usize::from(listed));
                // SAFETY: the caller provides the memory. An object leaves the list before it is freed.
                unsafe {
                    next.inspect(|it| it.as_ref().previous.set(Some(header)));
                    header.write(Header {
                        previous: Cell::new(None),
                        next: Cell::new(next),
                        serial: heap.next_serial.replace(heap.next_serial.get() + 1),
                        weaks: Cell::new(1),
                        ties: RefCell::default(),
                        handles: Cell::new(1),
                        overridable: Cell::default(),
                        state: Cell::new(State::Unbuilt),
                        half: Cell::new(Half::None),
                        watched: Cell::new(false),
                        has_guest_views: Cell::new(false),
                        listed,
                        place,
                        class: Cell::new(None),
                        keeps: Cell::new(0),
                        meta,
                        flag: Flag::absent(),
                        value: Cell::new(header.cast().add(meta.offset)),
                    });
                }
            },
        );
        Self(header)
    }

    /// Whether the type that it was made for has a destructor, and so may hold something scarce.
    #[cfg(feature = "mlua")]
    #[inline(always)]
    pub(crate) fn needs_drop(&self) -> bool {
        self.header().meta.needs_drop
    }

    /// Every live object of this thread, the oldest first.
    pub(crate) fn all() -> Vec<WeakRaw> {
        let mut all = Vec::new();
        let mut cursor = HEAP.with(|heap| heap.first.get());
        while let Some(header) = cursor {
            let object = ManuallyDrop::new(Self(header));
            all.push(object.downgrade());
            cursor = object.header().next.get();
        }
        all.reverse();
        all
    }

    pub(crate) fn serial(&self) -> u64 {
        self.header().serial
    }

    pub(crate) fn next_serial() -> u64 {
        HEAP.with(|heap| heap.next_serial.get())
    }

    /// Counts the objects from this serial number on that Rust holds, and for which `counts` is
    /// true.
    pub(crate) fn count_held_since(serial: u64, counts: fn(&Self) -> bool) -> usize {
        let object = |header| ManuallyDrop::new(Self(header));
        let first = HEAP.with(|heap| heap.first.get()).map(object);
        let all = std::iter::successors(first, |it| it.header().next.get().map(object));
        (all.take_while(|it| it.serial() >= serial))
            .filter(|it| it.handle_count() > 0 && counts(it))
            .count()
    }

    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: every `Raw` is, or is lent by, a count on the allocation.
        unsafe { self.0.as_ref() }
    }

    /// Identifies the object for as long as any count on it remains.
    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.0.addr().get()
    }

    #[inline]
    pub(crate) fn keep(&self) -> Keep {
        increment(&self.header().keeps);
        Keep(ManuallyDrop::new(Self(self.0)))
    }

    #[cfg(feature = "mlua")]
    #[inline]
    pub(crate) fn uncounted(&self) -> ObjectAddress {
        ObjectAddress(self.0)
    }

    /// Turns the only count on a new object into a [`Keep`].
    #[inline]
    pub(crate) fn into_keep(self) -> Keep {
        let header = self.header();
        assert!(header.handles.get() == 1 && header.ties.borrow().first.is_none());
        header.handles.set(0);
        increment(&header.keeps);
        Keep(ManuallyDrop::new(self))
    }

    /// Whether nothing else refers to the object, even weakly.
    pub(super) fn is_only_count(&self) -> bool {
        let header = self.header();
        let counts = [&header.handles, &header.keeps, &header.weaks].map(Cell::get);
        counts == [1, 0, 1] && !self.has_script_half()
    }

    pub(crate) fn downgrade(&self) -> WeakRaw {
        increment(&self.header().weaks);
        WeakRaw(self.0)
    }

    #[inline(never)]
    fn last_handle_gone(&self) {
        let keep = self.keep();
        if keep.has_wrapper() {
            keep.settle_roots();
        }
    }
}

#[inline]
fn increment(count: &Cell<u32>) {
    // As in `Rc`: only leaked handles can get here, and wrapping would free a live object.
    let next = count.get().checked_add(1);
    count.set(next.unwrap_or_else(|| std::process::abort()));
}

impl Clone for Raw {
    #[inline]
    fn clone(&self) -> Self {
        increment(&self.header().handles);
        let clone = Self(self.0);
        if self.header().handles.get() == 1 && self.has_wrapper() {
            self.settle_roots();
        }
        clone
    }
}

impl Drop for Raw {
    #[inline]
    fn drop(&mut self) {
        let handles = &self.header().handles;
        handles.set(handles.get() - 1);
        if handles.get() == 0 {
            self.last_handle_gone();
        }
    }
}

/// Refers to an object without counting.
#[cfg(feature = "mlua")]
#[derive(Clone, Copy)]
pub(crate) struct ObjectAddress(NonNull<Header>);

#[cfg(feature = "mlua")]
impl ObjectAddress {
    /// # Safety
    /// Something must still hold a strong count on the object.
    #[inline(always)]
    pub unsafe fn keep(self) -> Keep {
        ManuallyDrop::new(Raw(self.0)).keep()
    }
}

/// A count that keeps an object's value alive without rooting its wrappers.
pub(crate) struct Keep(ManuallyDrop<Raw>);

impl Deref for Keep {
    type Target = Raw;

    #[inline]
    fn deref(&self) -> &Raw {
        &self.0
    }
}

impl Clone for Keep {
    #[inline]
    fn clone(&self) -> Self {
        self.keep()
    }
}

impl Drop for Keep {
    #[inline]
    fn drop(&mut self) {
        let header = self.header();
        header.keeps.set(header.keeps.get() - 1);
        if header.keeps.get() == 0 && header.handles.get() == 0 {
            // SAFETY: that was the last strong count.
            unsafe { die(self.0.0) };
        }
    }
}

/// Drops an object. A long chain of objects is dropped in a loop instead of by recursion.
///
/// # Safety
/// The object's last strong count must have just gone.
#[inline(never)]
unsafe fn die(object: NonNull<Header>) {
    struct Nested<'a>(&'a Cell<u32>);
    impl Drop for Nested<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() - 1);
        }
    }
    with_local(
        &HEAP,
        #[inline(always)]
        |heap| {
            // SAFETY: the strong counts' shared weak count still holds the memory.
            let header = unsafe { object.as_ref() };
            if header.listed {
                heap.population.update(|it| it.saturating_sub(1));
                let (previous, next) = (header.previous.get(), header.next.get());
                debug_assert!(
                    previous.is_some() || heap.first.get() == Some(object),
                    "it is another thread's"
                );
                // SAFETY: its neighbours are in the list, so they are live.
                unsafe {
                    previous
                        .map_or(&heap.first, |it| &it.as_ref().next)
                        .set(next);
                    next.inspect(|it| it.as_ref().previous.set(previous));
                }
            }
            header.next.set(heap.waiting.replace(Some(object)));
            if heap.depth.get() >= MAX_DROP_DEPTH {
                return;
            }
            heap.depth.set(heap.depth.get() + 1);
            let _nested = Nested(&heap.depth);
            while let Some(object) = heap.waiting.get() {
                let memory = WeakRaw(object);
                let header = memory.header();
                heap.waiting.set(header.next.get());
                let has_ties = !header.ties.borrow().is_empty();
                let ties = has_ties.then(|| header.ties.take());
                if header.state.replace(State::Destroyed) == State::Owned {
                    if let Some(class) = header.class.get().filter(|_| header.has_guest_views.get())
                        && let Some(extras) = ties.as_ref().and_then(|it| it.extras.as_ref())
                    {
                        // SAFETY: it owns a value, and with no strong count nothing borrows it.
                        Upper::before_drop(&extras.views, class, unsafe { header.any().as_ref() });
                    }
                    // SAFETY: it owned a value, and with no strong count nothing borrows it.
                    unsafe { header.any().drop_in_place() };
                }
            }
        },
    );
}

/// A count that keeps only an object's memory.
pub(crate) struct WeakRaw(NonNull<Header>);

impl WeakRaw {
    fn header(&self) -> &Header {
        // SAFETY: this count holds the memory.
        unsafe { self.0.as_ref() }
    }

    /// The object, while a strong count remains, whether or not it has a value.
    pub fn keep(&self) -> Option<Keep> {
        let header = self.header();
        let alive = header.handles.get() > 0 || header.keeps.get() > 0;
        alive.then(|| ManuallyDrop::new(Raw(self.0)).keep())
    }

    pub fn address(&self) -> usize {
        self.0.addr().get()
    }

    /// Makes new, empty storage in the memory of dead storage, if this is the last count on that.
    #[inline]
    pub(super) fn reuse(self) -> Option<Raw> {
        let header = self.header();
        // The strong counts give up their weak one only once the value has been dropped.
        (header.weaks.get() == 1 && !header.listed).then_some(())?;
        let (meta, place) = (header.meta, header.place);
        // SAFETY: nothing else refers to the memory, which holds nothing that needs dropping.
        Some(unsafe { Raw::start(ManuallyDrop::new(self).0, place, meta, false) })
    }
}

impl Clone for WeakRaw {
    fn clone(&self) -> Self {
        increment(&self.header().weaks);
        Self(self.0)
    }
}

impl Drop for WeakRaw {
    fn drop(&mut self) {
        let header = self.header();
        header.weaks.set(header.weaks.get() - 1);
        if header.weaks.get() == 0 {
            // SAFETY: that was the last count of any kind.
            unsafe { pool::free(self.0.cast(), header.meta.layout, header.place) };
        }
    }
}
