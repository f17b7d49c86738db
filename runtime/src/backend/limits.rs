//! What a language implements to enforce limits, and to let the host pace its garbage collector.

use std::time::Duration;

use crate::Result;

/// How collection stands after [`Vm::gc_step`](crate::Vm::gc_step).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GcStep {
    /// Nothing is left to do for now.
    Idle,
    /// There is more to do, and the budget keeps up with it.
    Working,
    /// Garbage outpaces the budget. Give it more time, or call [`Vm::collect`](crate::Vm::collect).
    Behind,
}

/// Enforces a VM's limits in one language, and controls that language's collector.
pub(crate) trait Limiter {
    fn set_auto_gc(&self, on: bool) -> Result<()>;

    fn gc_step(&self, budget: Duration) -> Result<GcStep>;

    /// Updates the VM's memory count. Returns whether the count includes the scripts' own values.
    fn count_memory(&self) -> bool;

    /// Prepares for a memory limit. The core then sets that limit on the VM's memory account.
    fn limit_memory(&self, bytes: usize) -> Result<()>;

    /// From now on, running scripts stop when the VM's stop signal is set.
    fn watch(&self) -> Result<()>;

    /// Removes the features that a sandbox does not allow. No script has run yet.
    fn confine(&self) -> Result<()>;

    /// Called before each outermost call of a VM that has limits.
    fn call_began(&self) {}

    /// Called after each outermost call, once the stop signal has been cleared.
    fn call_ended(&self) {}
}
