//! Telling Lua's automatic collector what it cannot see: Rust's memory, and cycles through Rust.

use std::cell::Cell;
use std::ffi::c_int;

use crate::Result;
use crate::backend::Backend;
use crate::handle::identity;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::version::ffi;
use crate::sys::allocator::note_pressure;
use crate::vm::free_cycles;

/// How many entries are made between two charges to the collector.
const BATCH: u32 = 256;
/// What a batch is taken to cost in Rust's memory, apart from large blocks.
const BATCH_KIBIBYTES: u16 = 64;
/// The most of Lua's growth that one batch is blamed for, so that a charge causes no long pause.
const MOST_BLAMED_KIBIBYTES: c_int = 1024;
/// How much in large blocks is worth a charge of its own.
const LEAST_PRESSURE: usize = 256 << 10;
/// How many new values go unweighed after a light one.
const SKIPPED: u8 = 12;

#[derive(Default)]
pub(crate) struct Scale {
    uncharged: Cell<u32>,
    /// Lua's memory after the last charge, in KiB.
    memory: Cell<c_int>,
    /// Above [`SKIPPED`], values have lately been heavy and each is weighed.
    countdown: Cell<u8>,
    is_search_due: Cell<bool>,
    /// Whether a wrapper has lost its root lately.
    pub has_unrooted: Cell<bool>,
}

impl Scale {
    /// Notes the weight of a new native value. While values are light it samples them.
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
    /// Gives the collector its share of work for one more entry of the vault.
    #[inline]
    pub fn pay_for_entry(self) -> Result<()> {
        let scale = &self.vm.governing.scale;
        scale.uncharged.set((scale.uncharged.get() + 1) % BATCH);
        if scale.uncharged.get() == 0 {
            self.charge_batch()?;
        }
        if let Some(bytes) = crate::sys::allocator::take_pressure(LEAST_PRESSURE) {
            self.charge_collector((bytes >> 10).try_into().unwrap_or(u16::MAX))?;
        }
        if self.vm.state().limits.are_active() {
            self.make_room();
        }
        Ok(())
    }

    /// Lua counts an object that awaits its finalizer as alive, script fields and all, so left
    /// alone it would collect ever less often.
    #[cold]
    fn charge_batch(self) -> Result<()> {
        let Scale {
            memory,
            is_search_due,
            ..
        } = &self.vm.governing.scale;
        let growth = self.collector(ffi::LUA_GCCOUNT) - memory.get();
        let blamed = growth.clamp(0, MOST_BLAMED_KIBIBYTES) as u16;
        self.charge_collector(BATCH_KIBIBYTES + 2 * blamed)?;
        if is_search_due.get() && self.collector(ffi::LUA_GCISRUNNING) > 0 {
            free_cycles(self.vm);
            is_search_due.set(false);
        }
        memory.set(self.collector(ffi::LUA_GCCOUNT));
        Ok(())
    }

    /// Makes a full `collectgarbage` free a whole chain of objects. Each roots the next one's
    /// wrapper, so Lua alone would free one for each collection.
    pub fn extend_collectgarbage(self) -> Result<()> {
        self.push_globals();
        let (globals, handler) = (self.top(), self.push_handler());
        self.push_own_chunk(include_str!("../glue/collectgarbage.lua"))?;
        self.push_copy(globals);
        self.push_function(0, |stack| {
            stack.push_bool(stack.vm.governing.scale.has_unrooted.take());
            Ok(1)
        })?;
        self.push_function(0, |stack| {
            free_cycles(stack.vm);
            Ok(0)
        })?;
        self.call(handler, 1)?;
        self.lend_global("collectgarbage")
    }

    /// Makes a piece of garbage whose finalizer runs at the end of each collection. Only then is
    /// it known how many objects Lua's collector cannot free.
    pub fn watch_collections(self) -> Result<()> {
        self.push_plain((), 0)?;
        self.push_table()?;
        self.push_finalizer(|stack| {
            // Setting the metatable again asks for another finalization.
            stack.push_metatable(1);
            stack.set_metatable(1);
            identity::sweep();
            let is_due = stack.vm.state().pace.is_due();
            stack.vm.governing.scale.is_search_due.set(is_due);
            Ok(0)
        })?;
        self.set_field(-2, "__gc")?;
        self.set_metatable(-2);
        self.pop(1);
        Ok(())
    }
}
