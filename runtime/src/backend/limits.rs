//! A language's part in limits and in the pacing of its collector.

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

/// A language's part in keeping limits.
pub(crate) trait Limiter {
    fn set_auto_gc(&self, on: bool) -> Result<()>;

    fn gc_step(&self, budget: Duration) -> Result<GcStep>;

    /// Brings the account up to date, and says whether it covers the script's values.
    fn count_memory(&self) -> bool;

    /// Gets ready for a limit, which the core then puts on the account.
    fn limit_memory(&self, bytes: usize) -> Result<()>;

    /// From now on, running scripts stop when the VM's stop signal is set.
    fn watch(&self) -> Result<()>;

    /// Takes away what a sandbox lacks. No script has run yet.
    fn confine(&self) -> Result<()>;

    /// Follows each outermost call, once the signal is idle again.
    fn call_ended(&self) {}
}
