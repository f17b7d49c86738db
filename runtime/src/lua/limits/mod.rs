//! Limits on a script's memory and running time.

pub(super) mod gc;
pub(super) mod pattern;
pub(super) mod pressure;
pub(super) mod sandbox;

use std::cell::OnceCell;
use std::time::Duration;

use super::ffi::Alarm;
use super::limits::gc::Pace;
use crate::GcStep;
use crate::backend::Limiter;
use crate::lua::prelude::*;
use crate::vm::Stop;

#[derive(Default)]
pub(crate) struct LimitState {
    /// What was in use after the hook's last collection.
    survived: Cell<usize>,
    /// Whether threads get the hook.
    pub watched: Cell<bool>,
    /// Whether our own code is running, which no hook may stop.
    pub is_unhooked: Cell<bool>,
    pub alarm: OnceCell<Alarm>,
    /// Whether the alarm can reach the running call.
    pub is_on_alarm_list: Cell<bool>,
    pub pace: Cell<Pace>,
    pub pressure: super::limits::pressure::Pressure,
}

impl Stack<'_> {
    /// Called by the hook. Returns whether the script has reached a limit.
    pub fn must_stop(self) -> bool {
        let limits = &self.state().limits;
        // Unless the `Vm` made this call, collecting could run a finalizer that closes it.
        if self.state().running.get() == 0 {
            return false;
        }
        if limits.signal.poll().is_none() && !self.make_room() {
            limits.signal.order(Stop::OutOfMemory);
        }
        let must_stop = limits.signal.stop().is_some();
        if must_stop && limits.stopped_at.borrow().is_none() {
            limits.stopped_at.replace(Some(self.running_at()));
        }
        must_stop
    }

    /// Collects as the limit nears, and returns whether the VM is within it. When an allocation
    /// fails Lua collects too, but runs no finalizers, and so frees no native object.
    pub fn make_room(self) -> bool {
        let (account, survived) = (&self.state().limits.account, &self.vm().limits.survived);
        let (used, ceiling) = (account.used(), account.ceiling());
        survived.set(survived.get().min(used));
        let halfway = survived.get().midpoint(ceiling);
        let mark = halfway.max(survived.get() + ceiling / 64);
        if used > mark.clamp(ceiling / 4 * 3, ceiling) {
            // An object with a finalizer is freed only by the second collection.
            self.collector(Gc::Collect);
            self.collector(Gc::Collect);
            survived.set(account.used());
        }
        account.has_room(0)
    }

    /// The size of Lua's heap.
    pub fn heap(self) -> Option<usize> {
        let [kibibytes, bytes] =
            [Gc::Count, Gc::CountBytes].map(|order| usize::try_from(self.collector(order)).ok());
        Some(kibibytes? * 1024 + bytes?)
    }
}

impl Limiter for Interpreter {
    fn set_auto_gc(&self, on: bool) -> Result<()> {
        self.with(|stack| stack.set_auto_gc(on))
    }

    fn gc_step(&self, budget: Duration) -> Result<GcStep> {
        self.with(|stack| stack.gc_step(budget))
    }

    fn count_memory(&self) -> bool {
        if !self.counts_allocations()
            && let Ok(Some(heap)) = self.with(|stack| Ok(stack.heap()))
        {
            self.state().limits.account.set_heap(heap);
        }
        true
    }

    fn limit_memory(&self, bytes: usize) -> Result<()> {
        if let Some(lua) = self.lua.handle().filter(|_| !self.counts_allocations()) {
            // To mlua, zero is no limit.
            lua.set_memory_limit(bytes.max(1))?;
        }
        self.hook_main_and_task();
        Ok(())
    }

    fn watch(&self) -> Result<()> {
        let state = self.state();
        // Only our allocator tells the alarm of new coroutines.
        if !self.limits.watched.replace(true)
            && self.counts_allocations()
            && !state.limits.has_memory_limit()
            && let Some(alarm) = Alarm::start(&state.limits.signal)
        {
            self.limits.alarm.get_or_init(|| alarm);
        }
        self.with(|stack| {
            stack.install_hook();
            self.hook_main_and_task();
            Ok(())
        })
    }

    fn call_began(&self) {
        self.start_alarm();
    }

    fn call_ended(&self) {
        self.stop_alarm();
    }

    fn confine(&self) -> Result<()> {
        self.with(|stack| stack.confine())
    }
}
