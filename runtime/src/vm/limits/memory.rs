//! A VM's use of memory, and its limit.

use super::Limits;
use crate::{Result, Vm};

/// The end of the limit is given out over this many calls, so that after one has run out, the
/// next can still compile and run the code that lets go.
const RATIONS: usize = 4;
const LARGEST_RATION: usize = 128 << 10;
/// Rust's allocations cannot be refused, so a VM can pass its limit. Up to this many times the
/// limit, each call still gets its ration.
const OVERDRAFT: usize = 3;

/// A VM's memory in bytes, from [`Vm::memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// What is in use, with the garbage that has not been collected.
    pub used: usize,
    /// The most that has been in use.
    pub peak: usize,
    /// The limit that the host has set.
    pub limit: Option<usize>,
}

impl Limits {
    /// Sets the ceiling for a call.
    pub(super) fn grant_memory(&self) {
        let Some(limit) = self.memory.get() else {
            return;
        };
        let (used, ration) = (self.account.used(), LARGEST_RATION.min(limit / 16));
        let most = if used > limit {
            limit.saturating_mul(OVERDRAFT)
        } else {
            limit
        };
        let least = limit - RATIONS * ration;
        self.account.set_ceiling((used + ration).clamp(least, most));
    }
}

impl Vm {
    /// How much memory the VM uses.
    ///
    /// It counts Lua's heap, Python's arena and, with [`Metered`](crate::Metered), what Rust
    /// allocated during calls into the VM. It is `None` where that would leave out the script's
    /// own values: in Python with no memory limit, and in Rhai without `Metered`.
    #[must_use]
    pub fn memory(&self) -> Option<Memory> {
        let limits = &self.backend().state().limits;
        self.backend().limiter().count_memory().then(|| Memory {
            used: limits.account.used(),
            peak: limits.account.peak().max(limits.account.used()),
            limit: limits.memory.get(),
        })
    }

    /// Limits the VM's [`memory`](Self::memory). A call that needs more fails with
    /// [`ErrorKind::Memory`](crate::ErrorKind::Memory), and the VM goes on.
    ///
    /// Python's allocations go into an arena of this size from now on. Rhai gets limits on the
    /// size of one string, array and map, and with [`Metered`](crate::Metered) on their total.
    ///
    /// # Errors
    /// If the system refuses the arena, or a Rhai VM gets its first limit while it runs a
    /// script or has a task that waits. Also in an extension module or a Lua C module.
    pub fn set_memory_limit(&self, bytes: usize) -> Result<()> {
        self.check_owns("limit its memory")?;
        self.backend().limiter().limit_memory(bytes)?;
        let limits = &self.backend().state().limits;
        limits.memory.set(Some(bytes));
        limits.active.set(true);
        limits.grant_memory();
        Ok(())
    }
}
