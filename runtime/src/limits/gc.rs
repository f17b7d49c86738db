//! Collecting garbage when the game has time for it.

use std::time::Duration;

use crate::handle::identity;
use crate::vm::enter;
use crate::{Result, Vm};

/// How collection stands after [`Vm::gc_step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GcStep {
    /// Nothing is left to do for now.
    Idle,
    /// There is more to do, and the budget keeps up with it.
    Working,
    /// Garbage outpaces the budget. Give it more time, or call [`Vm::collect`].
    Behind,
}

impl Vm {
    /// Switches the language's automatic collection off or on. While it is off, garbage waits
    /// for [`gc_step`](Self::gc_step) or [`collect`](Self::collect). Rhai has no collector.
    ///
    /// # Errors
    /// If it is called from a Lua finalizer.
    pub fn set_auto_gc(&self, on: bool) -> Result<()> {
        let vm = self.backend();
        let set = || enter(vm, || vm.governor().set_auto_gc(on));
        vm.shared().limits.untimed(set)?;
        vm.shared().pace.is_off.set(!on);
        Ok(())
    }

    /// Collects garbage for about `budget` at most, and returns at once if none is due.
    ///
    /// Some work cannot be divided, such as Lua's pass over one large table, and can overrun.
    ///
    /// ```
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     vm.set_auto_gc(false)?;
    ///     // At the end of each frame:
    ///     if vm.gc_step(std::time::Duration::from_millis(1))? == yaga::GcStep::Behind {
    ///         vm.collect()?;
    ///     }
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is called from a Lua finalizer.
    pub fn gc_step(&self, budget: Duration) -> Result<GcStep> {
        let vm = self.backend();
        let step = || {
            enter(vm, || {
                identity::sweep_for_frame();
                vm.governor().gc_step(budget)
            })
        };
        vm.shared().limits.untimed(step)
    }
}
