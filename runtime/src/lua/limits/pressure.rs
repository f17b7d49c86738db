//! Telling Lua's automatic collector what it cannot see: Rust's memory, and cycles through Rust.

use crate::handle::identity;
use crate::lua::prelude::*;
use crate::sys::allocator::note_pressure;
use crate::vm::free_cycles;

/// How many registry entries are made before the collector is charged (made to work) for them.
const BATCH: u32 = 256;
/// What a batch is taken to cost in Rust's memory, apart from large blocks.
const BATCH_KIBIBYTES: u16 = 64;
/// The most of Lua's own growth that is charged with one batch, to keep pauses short.
const MAX_BLAMED_KIBIBYTES: c_int = 1024;
/// A smaller heap is charged only for values that have destructors. Its collections then come every
/// few hundred objects, and each marks all that is alive.
const MIN_HEAP_KIBIBYTES: c_int = 512;
/// How much in large blocks is worth a charge of its own.
const MIN_PRESSURE: usize = 256 << 10;
/// After a small value, how many new ones are not measured.
const SKIPPED: u8 = 12;

#[derive(Default)]
pub(crate) struct Pressure {
    uncharged: Cell<u32>,
    /// Lua's memory after the last charge, in KiB.
    memory: Cell<c_int>,
    /// Above [`SKIPPED`], recent values were large, and every new one is measured.
    countdown: Cell<u8>,
    is_search_due: Cell<bool>,
    /// Whether this batch has a value that may hold something scarce, such as an open file.
    pub has_destructor: Cell<bool>,
    /// Whether a wrapper has lost its root lately.
    pub has_unrooted: Cell<bool>,
}

impl Pressure {
    /// Records the memory of a new native value. While values are small, it measures only some.
    #[inline]
    pub fn weigh(&self, weight: impl FnOnce() -> usize) {
        let countdown = self.countdown.get();
        self.countdown
            .set(countdown.checked_sub(1).unwrap_or(SKIPPED));
        if countdown == 0 || countdown > SKIPPED {
            let bytes = weight();
            if bytes >= crate::sys::allocator::LARGE {
                note_pressure(bytes);
                self.countdown.set(u8::MAX);
            }
        }
    }
}

impl Stack<'_> {
    /// Makes the collector work for the Rust memory behind a new registry entry.
    #[inline]
    pub fn charge_for_entry(self) -> Result<()> {
        let uncharged = &self.vm().limits.pressure.uncharged;
        uncharged.set((uncharged.get() + 1) % BATCH);
        if uncharged.get() == 0 {
            self.charge_batch()?;
        }
        if let Some(bytes) = crate::sys::allocator::take_pressure(MIN_PRESSURE) {
            self.charge_collector((bytes >> 10).try_into().unwrap_or(u16::MAX))?;
        }
        if self.state().limits.are_active() {
            self.make_room();
        }
        Ok(())
    }

    /// Lua counts an object that awaits its finalizer as alive, script fields and all, so left
    /// alone it would collect ever less often.
    #[cold]
    fn charge_batch(self) -> Result<()> {
        let pressure = &self.vm().limits.pressure;
        let (memory, is_search_due) = (&pressure.memory, &pressure.is_search_due);
        let heap = self.collector(Gc::Count);
        if pressure.has_destructor.take() || heap > MIN_HEAP_KIBIBYTES {
            let blamed = (heap - memory.get()).clamp(0, MAX_BLAMED_KIBIBYTES) as u16;
            self.charge_collector(BATCH_KIBIBYTES + 2 * blamed)?;
        }
        if is_search_due.get() && self.collector(Gc::IsRunning) > 0 {
            free_cycles(self.vm());
            is_search_due.set(false);
        }
        memory.set(self.collector(Gc::Count));
        Ok(())
    }

    /// Makes a full `collectgarbage` free a whole chain of objects. Each roots the next one's
    /// wrapper, so Lua alone would free one for each collection.
    pub fn extend_collectgarbage(self) -> Result<()> {
        let handler = self.start_glue(include_str!("../glue/collectgarbage.lua"))?;
        self.push_globals();
        self.push_function(0, |stack| {
            stack.return_bool(stack.vm().limits.pressure.has_unrooted.take())
        })?;
        self.push_function(0, |stack| {
            free_cycles(stack.vm());
            Ok(0)
        })?;
        self.call(handler, 1)?;
        self.replace_global("collectgarbage")
    }

    /// Makes a piece of garbage whose finalizer runs at the end of each collection. Only then is
    /// it known how many objects Lua's collector cannot free.
    pub fn watch_collections(self) -> Result<()> {
        self.push_sentinel(|stack| {
            stack.finalize_again();
            identity::sweep();
            let is_due = stack.state().pace.is_due();
            stack.vm().limits.pressure.is_search_due.set(is_due);
            Ok(0)
        })?;
        self.pop(1);
        Ok(())
    }
}
