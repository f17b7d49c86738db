//! What a VM may spend: time for each call, memory, and time on collection.

mod builder;
mod gc;
mod memory;
mod time;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

pub use builder::VmBuilder;
pub use gc::GcStep;
pub use memory::Memory;
pub(crate) use memory::{ensure_room, out_of_memory};
pub use time::Interrupter;
pub(crate) use time::{Signal, Stop};

use crate::Result;
use crate::error::Origin;
use crate::handle::meter::{Ledger, is_metered};
use crate::script::Backend;

/// A language's part in keeping limits.
pub(crate) trait Governor {
    fn set_auto_gc(&self, on: bool) -> Result<()>;

    fn gc_step(&self, budget: Duration) -> Result<GcStep>;

    /// Brings the ledger up to date, and says whether it covers the script's values.
    fn count_memory(&self) -> bool;

    /// Gets ready for a limit, which the core then puts on the ledger.
    fn limit_memory(&self, bytes: usize) -> Result<()>;

    /// From now on, running scripts stop when the [`Signal`] says so.
    fn watch(&self) -> Result<()>;

    /// Takes away what a sandbox lacks. No script has run yet.
    fn confine(&self) -> Result<()>;

    /// Follows each outermost call, once the signal is idle again.
    fn call_ended(&self) {}
}

pub(crate) struct Limits {
    /// Whether calls need a [`Call`] around them.
    active: Cell<bool>,
    pub sandboxed: Cell<bool>,
    pub ledger: Arc<Ledger>,
    memory: Cell<Option<usize>>,
    pub signal: Arc<Signal>,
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
            ledger: Ledger::new(),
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

    /// Runs the host's own work in the VM, which no time limit applies to.
    pub fn untimed<R>(&self, body: impl FnOnce() -> R) -> R {
        let before = self.exempt.replace(true);
        let result = body();
        self.exempt.set(before);
        result
    }

    /// Lifts every limit, for work of ours that must not fail half way.
    pub fn lifted<R>(&self, body: impl FnOnce() -> R) -> R {
        let ceiling = self.ledger.ceiling();
        self.ledger.set_ceiling(usize::MAX);
        let result = self.signal.suspended(body);
        self.ledger.set_ceiling(ceiling);
        result
    }
}

/// A call from Rust into a VM that has limits.
pub(crate) struct Call<'a> {
    vm: &'a dyn Backend,
    /// The ledger that was being charged.
    before: Option<Arc<Ledger>>,
    /// Calls inside the outermost share its budget.
    outermost: bool,
}

impl<'a> Call<'a> {
    #[inline(never)]
    pub fn begin(vm: &'a dyn Backend) -> Self {
        let (limits, outermost) = (&vm.shared().limits, vm.shared().running.get() == 1);
        if outermost {
            limits.grant_memory();
            limits.signal.arm(!limits.exempt.get());
        }
        Self {
            vm,
            before: Ledger::switch(Some(Arc::clone(&limits.ledger))),
            outermost,
        }
    }

    /// A call that was told to stop fails, whatever the script made of that.
    pub fn end<T>(self, result: Result<T>) -> Result<T> {
        let limits = &self.vm.shared().limits;
        let stop = if self.outermost {
            limits.signal.disarm()
        } else {
            limits.signal.stop()
        };
        let Some(stop) = stop else { return result };
        let noted = limits.stopped_at.borrow().clone();
        let origin = noted.or_else(|| Some(result.as_ref().err()?.origin().clone()));
        Err(limits
            .signal
            .error(stop)
            .with_origin(origin.unwrap_or_default()))
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if self.outermost {
            let limits = &self.vm.shared().limits;
            limits.signal.disarm();
            limits.stopped_at.take();
            self.vm.governor().call_ended();
        }
        Ledger::switch(self.before.take());
    }
}
