//! Collecting garbage when the game has time for it.

use std::time::Duration;

use crate::GcStep;
use crate::handle::identity;
use crate::vm::enter;
use crate::{Result, Vm};

impl Vm {
    /// Switches the language's automatic collection off or on. While it is off, garbage waits
    /// for [`gc_step`](Self::gc_step) or [`collect`](Self::collect). Rhai has no collector.
    ///
    /// # Errors
    /// If it is called from a Lua finalizer.
    pub fn set_auto_gc(&self, on: bool) -> Result<()> {
        let vm = self.backend();
        let set = || enter(vm, || vm.limiter().set_auto_gc(on));
        vm.state().limits.untimed(set)?;
        vm.state().pace.is_off.set(!on);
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
                vm.limiter().gc_step(budget)
            })
        };
        vm.state().limits.untimed(step)
    }
}
