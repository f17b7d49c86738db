//! Running Lua's collector within a budget.
//!
//! A cycle starts once the heap has grown by a share of what the last one left. Lua counts an
//! object that awaits its finalizer as alive, and cannot see what a native object costs, so the
//! number of our own objects is watched in the same way.

use std::time::{Duration, Instant};

use crate::backend::Backend;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::version;
use crate::lua::ffi::version::ffi;
use crate::{Error, GcStep, Result};

/// The least growth that is worth a cycle.
const FEWEST_BYTES: usize = 256 << 10;
const FEWEST_OBJECTS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub(crate) struct Pace {
    bytes: Gauge,
    objects: Gauge,
    in_cycle: bool,
}

#[derive(Clone, Copy, Default)]
struct Gauge {
    /// What the last cycle found alive.
    live: usize,
    /// The level after the last step.
    seen: usize,
    /// What scripts have added during this cycle, which it may be too late to free.
    added: usize,
}

impl Gauge {
    fn before_step(&mut self, level: usize) {
        self.added += level.saturating_sub(self.seen);
        self.live = self.live.min(level);
        self.seen = level;
    }

    fn after_cycle(&mut self) {
        self.live = self.seen.saturating_sub(self.added);
    }

    /// How many times over the growth that calls for a cycle has happened. That is less than the
    /// doubling that Lua's automatic collection waits for.
    fn overdue(self, fewest: usize, ceiling: usize) -> usize {
        let room = ceiling.saturating_sub(self.live);
        let allowed = (self.live / 8 * 7).max(fewest).min(room / 3).max(1);
        self.seen.saturating_sub(self.live) / allowed
    }
}

fn in_finalizer() -> Error {
    Error::new("cannot use the collector from inside a finalizer")
}

impl Stack<'_> {
    pub fn set_auto_gc(self, on: bool) -> Result<()> {
        let order = if on {
            ffi::LUA_GCRESTART
        } else {
            ffi::LUA_GCSTOP
        };
        if self.collector(order) < 0 {
            return Err(in_finalizer());
        }
        Ok(())
    }

    /// Takes what a full collection has left as the live set.
    pub fn restart_pace(self) {
        let mut pace = Pace::default();
        [pace.bytes.seen, pace.objects.seen] = self.levels();
        pace.bytes.after_cycle();
        pace.objects.after_cycle();
        self.vm.governing.pace.set(pace);
    }

    fn levels(self) -> [usize; 2] {
        let account = &self.vm.state().limits.account;
        let native = account.used().saturating_sub(account.heap());
        [self.heap().unwrap_or(0) + native, self.vm.vault.len()]
    }

    pub fn gc_step(self, budget: Duration) -> Result<GcStep> {
        self.heap().ok_or_else(in_finalizer)?;
        let ceiling = self.vm.state().limits.account.ceiling();
        let overdue = |pace: &Pace| {
            let bytes = pace.bytes.overdue(FEWEST_BYTES, ceiling);
            bytes.max(pace.objects.overdue(FEWEST_OBJECTS, usize::MAX))
        };
        let (mut pace, [bytes, objects]) = (self.vm.governing.pace.get(), self.levels());
        pace.bytes.before_step(bytes);
        pace.objects.before_step(objects);
        if !pace.in_cycle && overdue(&pace) > 0 {
            (pace.in_cycle, pace.bytes.added, pace.objects.added) = (true, 0, 0);
        }
        if pace.in_cycle {
            pace.in_cycle = !self.work_for(budget);
            [pace.bytes.seen, pace.objects.seen] = self.levels();
            if !pace.in_cycle {
                pace.bytes.after_cycle();
                pace.objects.after_cycle();
            }
        }
        self.vm.governing.pace.set(pace);
        Ok(match overdue(&pace) {
            0 if !pace.in_cycle => GcStep::Idle,
            0 | 1 => GcStep::Working,
            _ => GcStep::Behind,
        })
    }

    /// Returns whether the cycle has ended.
    fn work_for(self, budget: Duration) -> bool {
        let start = Instant::now();
        let mut spent = Duration::ZERO;
        let go_on = || {
            let now = start.elapsed();
            let last = now - std::mem::replace(&mut spent, now);
            spent + last < budget
        };
        // SAFETY: this is the running thread, and it is in no finalizer.
        self.vm
            .in_script(|| unsafe { version::step_collector_while(self.state, go_on) })
    }
}
