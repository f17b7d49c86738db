//! The memory of objects. While a VM is open, its thread puts small ones side by side in slabs.
//!
//! A slab always gives out its lowest free block. So objects that are made one after another are
//! neighbours however the earlier ones died, and the processor fetches them ahead in a loop.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::Cell;
use std::ptr::NonNull;

use super::raw::Header;
use crate::sys::allocator::is_metered;
use crate::sys::local::with_local;

/// The most bytes that a thread keeps in empty slabs.
const MOST_KEPT: usize = 2 << 20;
const ALIGN: usize = align_of::<Header>();
/// How many sizes of block there are. They start at that of a header, and are `ALIGN` apart.
const SIZES: usize = 136 / ALIGN;
const BLOCKS: usize = u64::BITS as usize;

/// Where a block came from: its index in a slab, or else the global allocator.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place(u8);

impl Place {
    const ALONE: Self = Self(u8::MAX);
}

/// Its blocks follow it.
#[repr(C, align(64))]
struct Slab {
    /// A bit for each block that is free.
    free: Cell<u64>,
    /// Its neighbours in its size's ring, which it is in while it has a free block.
    previous: Cell<NonNull<Slab>>,
    next: Cell<NonNull<Slab>>,
}

/// The slabs of one size that have a free block. The first is used until it is full.
struct Ring(Cell<Option<NonNull<Slab>>>);

impl Ring {
    /// # Safety
    /// The slab must be alive, and in no ring.
    unsafe fn push_back(&self, slab: NonNull<Slab>) {
        // SAFETY: promised by the caller, and a slab leaves its ring before it is freed.
        unsafe {
            let (first, last) =
                (self.0.get()).map_or((slab, slab), |it| (it, it.as_ref().previous.get()));
            slab.as_ref().next.set(first);
            slab.as_ref().previous.set(last);
            last.as_ref().next.set(slab);
            first.as_ref().previous.set(slab);
            self.0.set(Some(first));
        }
    }

    /// # Safety
    /// The slab must be in this ring.
    unsafe fn remove(&self, slab: NonNull<Slab>) {
        // SAFETY: the slabs of a ring are alive.
        unsafe {
            let (previous, next) = (slab.as_ref().previous.get(), slab.as_ref().next.get());
            previous.as_ref().next.set(next);
            next.as_ref().previous.set(previous);
            if self.0.get() == Some(slab) {
                self.0.set(Some(next).filter(|&it| it != slab));
            }
        }
    }

    fn slabs(&self) -> impl Iterator<Item = NonNull<Slab>> {
        let first = self.0.get();
        // SAFETY: the slabs of a ring are alive.
        let next = |it: &NonNull<Slab>| Some(unsafe { it.as_ref() }.next.get());
        std::iter::successors(first, move |it| next(it).filter(|&it| Some(it) != first))
    }
}

/// It has no destructor, so handles in other thread-locals can use it.
struct Pool {
    rings: [Ring; SIZES],
    /// Whether new objects go into slabs.
    is_on: Cell<bool>,
    /// The bytes in empty slabs.
    kept: Cell<usize>,
}

thread_local! {
    static POOL: Pool = const {
        Pool {
            rings: [const { Ring(Cell::new(None)) }; SIZES],
            is_on: Cell::new(false),
            kept: Cell::new(0),
        }
    };
}

fn slab_layout(size: usize) -> Layout {
    let layout = Layout::from_size_align(size_of::<Slab>() + BLOCKS * size, align_of::<Slab>());
    layout.expect("its blocks are small")
}

/// # Safety
/// The layout's size must not be zero.
unsafe fn allocate_globally(layout: Layout) -> NonNull<u8> {
    // SAFETY: promised by the caller.
    NonNull::new(unsafe { alloc(layout) }).unwrap_or_else(|| handle_alloc_error(layout))
}

impl Pool {
    #[inline(always)]
    fn ring(&self, size: usize) -> Option<&Ring> {
        self.rings
            .get(size.wrapping_sub(size_of::<Header>()) / ALIGN)
    }

    #[cold]
    fn add_slab(&self, ring: &Ring, size: usize) -> NonNull<Slab> {
        // SAFETY: the memory starts with room for a `Slab`, which is in no ring yet.
        unsafe {
            let slab = allocate_globally(slab_layout(size)).cast();
            slab.write(Slab {
                free: Cell::new(u64::MAX),
                previous: Cell::new(slab),
                next: Cell::new(slab),
            });
            ring.push_back(slab);
            self.kept.update(|it| it + BLOCKS * size);
            slab
        }
    }

    /// # Safety
    /// The slab must be empty, and in the ring for blocks of this size.
    #[cold]
    unsafe fn free_slab(&self, ring: &Ring, slab: NonNull<Slab>, size: usize) {
        self.kept.update(|it| it - BLOCKS * size);
        // SAFETY: promised by the caller, and `add_slab` allocated it with this layout.
        unsafe {
            ring.remove(slab);
            dealloc(slab.cast().as_ptr(), slab_layout(size));
        }
    }

    #[inline(always)]
    fn take(&self, layout: Layout, stays_on_thread: bool) -> Option<(NonNull<u8>, Place)> {
        let size = layout.size();
        let suits = stays_on_thread && self.is_on.get() && layout.align() == ALIGN;
        let ring = self.ring(size).filter(|_| suits)?;
        let slab = ring.0.get().unwrap_or_else(|| self.add_slab(ring, size));
        // SAFETY: a slab in this ring is alive, and has a free block of this size.
        unsafe {
            let free = slab.as_ref().free.get();
            slab.as_ref().free.set(free & (free - 1));
            if free == u64::MAX {
                self.kept.update(|it| it - BLOCKS * size);
            } else if free.is_power_of_two() {
                ring.remove(slab);
            }
            let index = free.trailing_zeros() as usize;
            Some((slab.add(1).cast().add(index * size), Place(index as u8)))
        }
    }

    /// # Safety
    /// [`take`](Self::take) must have given the block, with this size and place.
    #[inline(always)]
    unsafe fn give_back(&self, block: NonNull<u8>, size: usize, Place(index): Place) {
        // SAFETY: promised by the caller, so this is its slab, which is in a ring unless it is full.
        unsafe {
            let slab = block.sub(usize::from(index) * size).cast::<Slab>().sub(1);
            let ring = self.ring(size).unwrap_unchecked();
            let before = slab.as_ref().free.get();
            let free = before | 1 << index;
            slab.as_ref().free.set(free);
            if before == 0 {
                ring.push_back(slab);
            } else if free == u64::MAX {
                self.kept.update(|it| it + BLOCKS * size);
                if self.kept.get() > MOST_KEPT || !self.is_on.get() {
                    self.free_slab(ring, slab, size);
                }
            }
        }
    }
}

/// A block that `stays_on_thread` may be put in a slab, and must be freed on this thread.
///
/// # Safety
/// The layout's size must not be zero, and must be a multiple of its alignment.
#[inline(always)]
pub(super) unsafe fn allocate(layout: Layout, stays_on_thread: bool) -> (NonNull<u8>, Place) {
    let taken = with_local(
        &POOL,
        #[inline(always)]
        |it| it.take(layout, stays_on_thread),
    );
    // SAFETY: promised by the caller.
    taken.unwrap_or_else(|| (unsafe { allocate_globally(layout) }, Place::ALONE))
}

/// # Safety
/// [`allocate`] must have given the block and its place for this layout, and nothing may use it again.
#[inline(always)]
pub(super) unsafe fn free(block: NonNull<u8>, layout: Layout, place: Place) {
    // SAFETY: promised by the caller.
    unsafe {
        match place {
            Place::ALONE => dealloc(block.as_ptr(), layout),
            _ => with_local(
                &POOL,
                #[inline(always)]
                |it| it.give_back(block, layout.size(), place),
            ),
        }
    }
}

/// Starts to use slabs, unless the allocator is `Metered`, which charges each object to one VM.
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
        POOL.with(|it| it.is_on.set(true));
    }
}

/// Puts no more objects into slabs. Each slab is freed as soon as it is empty.
pub(crate) fn stop() {
    POOL.with(|it| it.is_on.set(false));
    trim();
}

/// Frees the slabs that are empty.
pub(crate) fn trim() {
    POOL.with(|pool| {
        for (ring, size) in pool
            .rings
            .iter()
            .zip((size_of::<Header>()..).step_by(ALIGN))
        {
            // SAFETY: the slabs of a ring are alive, and have blocks of its size.
            unsafe {
                let empty = ring.slabs().filter(|it| it.as_ref().free.get() == u64::MAX);
                for slab in Vec::from_iter(empty) {
                    pool.free_slab(ring, slab, size);
                }
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: Layout = Layout::new::<Header>();

    /// Each block holds its own number.
    fn allocate_many(count: usize) -> Vec<(NonNull<u8>, Place)> {
        // SAFETY: a header has room for a number.
        Vec::from_iter((0..count).map(|number| unsafe {
            let (block, place) = allocate(LAYOUT, true);
            block.cast().write(number);
            (block, place)
        }))
    }

    fn free_scattered(blocks: &[(NonNull<u8>, Place)]) {
        for number in (0..blocks.len()).map(|it| it * 919 % blocks.len()) {
            let (block, place) = blocks[number];
            // SAFETY: 919 is a prime that divides no test's count, so each block comes up once.
            unsafe {
                assert_eq!(block.cast::<usize>().read(), number);
                free(block, LAYOUT, place);
            }
        }
    }

    fn bytes_in_rings() -> usize {
        POOL.with(|it| it.rings[0].slabs().count() * BLOCKS * LAYOUT.size())
    }

    #[test]
    fn new_blocks_are_neighbours_however_the_old_ones_were_freed() {
        start();
        free_scattered(&allocate_many(10 * BLOCKS));
        let blocks = allocate_many(10 * BLOCKS);
        let runs = blocks.chunk_by(|a, b| a.0.addr().get() + LAYOUT.size() == b.0.addr().get());
        assert_eq!(runs.count(), 10);
        free_scattered(&blocks);
        stop();
        assert_eq!(bytes_in_rings(), 0);
    }

    #[test]
    fn empty_slabs_are_kept_up_to_the_limit_and_only_while_the_pool_is_on() {
        start();
        let (early, late) = (allocate_many(40_000), allocate_many(100));
        free_scattered(&early);
        let kept = POOL.with(|it| it.kept.get());
        assert!((MOST_KEPT / 2..=MOST_KEPT).contains(&kept), "{kept}");
        stop();
        free_scattered(&late);
        assert_eq!((bytes_in_rings(), POOL.with(|it| it.kept.get())), (0, 0));
    }
}
