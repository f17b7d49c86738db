//! The captured variables of a sandbox.
//!
//! Closures can hold each other through these in a chain of any length, which no check on one
//! value can see, and which Rhai would drop by recursion. So the VM holds every one as well, and
//! drops them one at a time.

use std::collections::BTreeMap;

use rhai::{Dynamic, EvalContext, ImmutableString, Locked, Shared};

use super::Outcome;
use super::nesting::{address, for_each_cell, is_finite, too_deep};
use super::vm::Runtime;

/// The fewest that are worth a sweep.
const FEWEST: usize = 64;

#[derive(Default)]
pub(super) struct Cells {
    /// By the [`address`] of their content.
    all: BTreeMap<usize, Shared<Locked<Dynamic>>>,
    /// How many the last sweep left.
    kept: usize,
}

impl Runtime {
    /// Makes these variables shared before Rhai does.
    pub(super) fn capture(
        &self,
        context: &mut EvalContext,
        names: &[ImmutableString],
    ) -> Outcome<()> {
        for name in names {
            let scope = context.scope_mut();
            if scope.get(name).is_none_or(Dynamic::is_shared) {
                continue;
            }
            let Some(value) = scope.get_mut(name) else {
                // Rhai lends no constant. But a chain of those cannot change once it is checked.
                let cells = self.governing.cells.borrow();
                let is_ours = |at| cells.all.contains_key(&at);
                if scope.get(name).is_some_and(|it| !is_finite(it, &is_ours)) {
                    return Err(too_deep());
                }
                continue;
            };
            let cell = Shared::new(Locked::new(value.take()));
            *value = Shared::clone(&cell).into();
            let mut cells = self.governing.cells.borrow_mut();
            cells.all.extend(address(value).map(|at| (at, cell)));
        }
        self.sweep_cells_if_due();
        Ok(())
    }

    pub(super) fn sweep_cells_if_due(&self) {
        let cells = self.governing.cells.borrow();
        let is_due = cells.all.len() > 2 * cells.kept + FEWEST;
        drop(cells);
        if is_due {
            self.sweep_cells();
        }
    }

    /// Drops those that only the VM holds.
    pub(super) fn sweep_cells(&self) {
        let cells = &self.governing.cells;
        let mut suspects: Vec<_> = cells.borrow().all.keys().copied().collect();
        while let Some(at) = suspects.pop() {
            let is_dead = |cell: &Shared<_>| Shared::strong_count(cell) == 1;
            if cells.borrow().all.get(&at).is_some_and(is_dead) {
                let dead = cells.borrow_mut().all.remove(&at);
                let content = dead.map(|it| Dynamic::from(it).flatten());
                for_each_cell(&content.unwrap_or_default(), &mut |it| suspects.push(it));
            }
        }
        let mut cells = cells.borrow_mut();
        cells.kept = cells.all.len();
    }

    /// Empties them all, which also breaks their cycles.
    pub(super) fn clear_cells(&self) {
        let all = self.governing.cells.take().all;
        for cell in all.values() {
            let mut cell = Dynamic::from(Shared::clone(cell));
            let content = cell.write_lock::<Dynamic>().map(|mut it| it.take());
            drop(content);
        }
    }
}
