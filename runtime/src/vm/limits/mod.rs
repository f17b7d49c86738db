//! What a VM may spend: time for each call, memory, and time on collection.

mod gc;
mod memory;
mod time;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub use memory::Memory;
pub use time::Interrupter;
pub(crate) use time::{Stop, StopSignal};

use crate::backend::Backend;
use crate::sys::Origin;
use crate::sys::allocator::{Account, is_metered};
use crate::{Error, Result};

pub(crate) struct Limits {
    /// Whether calls need a [`Call`] around them.
    active: Cell<bool>,
    pub sandboxed: Cell<bool>,
    pub account: Arc<Account>,
    memory: Cell<Option<usize>>,
    pub signal: Arc<StopSignal>,
    /// Whether the time limit is set aside.
    exempt: Cell<bool>,
    /// Where the script was when it was told to stop, if its error cannot say.
    pub stopped_at: RefCell<Option<Origin>>,
}

impl Limits {
    pub fn new() -> Self {
        Self {
            active: Cell::new(is_metered()),
            sandboxed: Cell::new(false),
            account: Account::new(),
            memory: Cell::new(None),
            signal: Arc::default(),
            exempt: Cell::new(false),
            stopped_at: RefCell::new(None),
        }
    }

    #[inline]
    pub fn are_active(&self) -> bool {
        self.active.get()
    }

    #[cfg(feature = "mlua")]
    pub fn has_memory_limit(&self) -> bool {
        self.memory.get().is_some()
    }

    /// Runs the host's own work in the VM, which no time limit applies to.
    pub fn untimed<R>(&self, body: impl FnOnce() -> R) -> R {
        let before = self.exempt.replace(true);
        let result = body();
        self.exempt.set(before);
        result
    }

    /// Lifts every limit, for work of ours that must not fail half way.
    pub fn lifted<R>(&self, body: impl FnOnce() -> R) -> R {
        let ceiling = self.account.ceiling();
        self.account.set_ceiling(usize::MAX);
        let result = self.signal.suspended(body);
        self.account.set_ceiling(ceiling);
        result
    }
}

/// A call from Rust into a VM that has limits.
pub(crate) struct Call<'a> {
    vm: &'a dyn Backend,
    /// The account that was being charged.
    before: Option<Arc<Account>>,
    /// Calls inside the outermost share its budget.
    outermost: bool,
}

impl<'a> Call<'a> {
    #[inline(never)]
    pub fn begin(vm: &'a dyn Backend) -> Self {
        let (limits, outermost) = (&vm.state().limits, vm.state().running.get() == 1);
        if outermost {
            limits.grant_memory();
            limits.signal.arm(!limits.exempt.get());
            vm.limiter().call_began();
        }
        Self {
            vm,
            before: Account::switch(Some(Arc::clone(&limits.account))),
            outermost,
        }
    }

    /// A call that was told to stop fails, whatever the script made of that.
    pub fn end(self, failure: Option<&Error>) -> Result<()> {
        let limits = &self.vm.state().limits;
        let stop = if self.outermost {
            limits.signal.disarm()
        } else {
            limits.signal.stop()
        };
        let Some(stop) = stop else { return Ok(()) };
        let noted = limits.stopped_at.borrow().clone();
        let origin = noted.or_else(|| Some(failure?.origin().clone()));
        Err(limits
            .signal
            .error(stop)
            .with_origin(origin.unwrap_or_default()))
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.outermost {
            let limits = &self.vm.state().limits;
            limits.signal.disarm();
            limits.stopped_at.take();
            self.vm.limiter().call_ended();
        }
        Account::switch(self.before.take());
    }
}
