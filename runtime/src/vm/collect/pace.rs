//! Decides when to look for cycles automatically.
//!
//! A search takes time in proportion to all that is alive. So the next search is due when that has
//! doubled, which makes the cost for each new object constant on average. A search that frees nothing
//! also puts off the next, so that a crowd of objects that comes and goes is not searched each time.

use std::cell::Cell;

use crate::backend::Backend;
use crate::handle::HEAP;

/// The least growth that is worth a search.
const MIN_GROWTH: usize = 1000;

/// One VM's schedule for automatic searches.
#[derive(Default)]
pub(crate) struct Pace {
    /// Whether the host has switched automatic collection off.
    pub is_off: Cell<bool>,
    /// The smallest population since the last search.
    least: Cell<usize>,
    /// The population at the last search, if that freed nothing. It must grow by as much again.
    fruitless: Cell<usize>,
    /// How many script values the last search looked at, where a language counts them.
    pub examined: Cell<usize>,
}

impl Pace {
    /// Follows a search.
    pub fn restart(&self, was_fruitless: bool) {
        let now = HEAP.with(|it| it.population.get());
        self.least.set(now);
        self.fruitless.set(if was_fruitless { now } else { 0 });
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        let (now, least) = (HEAP.with(|it| it.population.get()), self.least.get());
        self.least.set(least.min(now));
        let growth = least.max(self.fruitless.get()) + MIN_GROWTH + self.examined.get() / 8;
        now >= least + growth && !self.is_off.get()
    }
}

/// Frees cycles if it is time to. `vm` must be running, at a point where a script could ask for it.
#[inline]
pub(crate) fn when_due(vm: &impl Backend) {
    if vm.state().pace.is_due() {
        super::free_cycles(vm);
    }
}
