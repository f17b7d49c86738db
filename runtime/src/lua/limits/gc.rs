//! Running Lua's collector within a budget.
//!
//! A cycle starts once the heap has grown by a share of what the last one left. Lua counts an
//! object that awaits its finalizer as alive, and cannot see what a native object costs, so the
//! number of our own objects is watched in the same way.

use std::time::{Duration, Instant};

use crate::GcStep;
use crate::lua::prelude::*;

/// The least growth that is worth a cycle.
const MIN_BYTES: usize = 256 << 10;
const MIN_OBJECTS: usize = 1024;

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
    /// What scripts have added during this cycle. The cycle may miss garbage among it.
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

    /// The growth since the last cycle, in multiples of the amount that starts a new one. That
    /// amount is less than the doubling that Lua's automatic collection waits for.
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
        match self.collector(if on { Gc::Restart } else { Gc::Stop }) {
            0.. => Ok(()),
            _ => Err(in_finalizer()),
        }
    }

    /// Takes what a full collection has left as the live set.
    pub fn restart_pace(self) {
        let mut pace = Pace::default();
        [pace.bytes.seen, pace.objects.seen] = self.levels();
        pace.bytes.after_cycle();
        pace.objects.after_cycle();
        self.vm().limits.pace.set(pace);
    }

    fn levels(self) -> [usize; 2] {
        let account = &self.state().limits.account;
        let native = account.used().saturating_sub(account.heap());
        [self.heap().unwrap_or(0) + native, self.vm().registry.len()]
    }

    pub fn gc_step(self, budget: Duration) -> Result<GcStep> {
        self.heap().ok_or_else(in_finalizer)?;
        let ceiling = self.state().limits.account.ceiling();
        let overdue = |pace: &Pace| {
            let bytes = pace.bytes.overdue(MIN_BYTES, ceiling);
            bytes.max(pace.objects.overdue(MIN_OBJECTS, usize::MAX))
        };
        let (mut pace, [bytes, objects]) = (self.vm().limits.pace.get(), self.levels());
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
        self.vm().limits.pace.set(pace);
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
        self.collect_while(|| {
            let now = start.elapsed();
            let last = now - std::mem::replace(&mut spent, now);
            spent + last < budget
        })
    }
}
