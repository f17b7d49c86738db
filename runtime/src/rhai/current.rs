//! This backend's thread-local state, above all the VM that is running.
//!
//! With Rhai's `sync` feature, whatever an engine stores must be `Send + Sync`. So the functions
//! that we register capture no VM, and find it here.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use super::Outcome;
use super::eval::Calls;
use super::vm::Runtime;
use crate::sys::catch_panic;
use crate::{Error, ErrorKind, Result};

/// Counters that calls and drops update. There is no destructor, so access needs no check.
pub(super) struct Counters {
    pub calls: Cell<Calls>,
    /// How many values `drop_flat` is dropping, one inside the other.
    pub drop_depth: Cell<u32>,
}

/// The state that needs a destructor, and so is unavailable while the thread ends.
pub(super) struct ThreadState {
    vm: RefCell<Option<Rc<Runtime>>>,
    /// Values that were nested too deeply for `drop_flat` to drop at once.
    pub deferred_drops: RefCell<Vec<rhai::Dynamic>>,
    /// The function cache that `eager_caches` copies.
    pub eager_cache: OnceCell<rhai::FnResolutionCache>,
}

thread_local! {
    pub(super) static COUNTERS: Counters = const {
        Counters {
            calls: Cell::new(Calls { depth: 0, is_under_native: false }),
            drop_depth: Cell::new(0),
        }
    };
    pub(super) static THREAD: ThreadState = const {
        ThreadState {
            vm: RefCell::new(None),
            deferred_drops: RefCell::new(Vec::new()),
            eager_cache: OnceCell::new(),
        }
    };
}

/// Marks a VM as the running one, and restores the previous VM when it is dropped.
pub(super) struct Entered(Option<Rc<Runtime>>);

impl Entered {
    #[inline]
    pub fn new(vm: Rc<Runtime>) -> Self {
        Self(THREAD.try_with(|it| it.vm.replace(Some(vm))).ok().flatten())
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        let _left = THREAD.try_with(|it| it.vm.replace(self.0.take()));
    }
}

#[inline]
pub(super) fn current() -> Result<Rc<Runtime>> {
    let vm = THREAD.try_with(|it| it.vm.borrow().clone());
    vm.ok().flatten().ok_or_else(|| {
        let message = "native values work only inside their `Vm`, on its thread";
        Error::of(ErrorKind::Gone, message)
    })
}

/// Runs the body of a function that Rhai has called.
#[inline(always)]
pub(super) fn native<T>(body: impl FnOnce(&Runtime) -> Outcome<T>) -> Outcome<T> {
    current()?.guarded(body)
}

impl Runtime {
    /// Runs code that may reach the user's Rust. A panic becomes a script error.
    #[inline(always)]
    pub(super) fn guarded<T>(&self, body: impl FnOnce(&Self) -> Outcome<T>) -> Outcome<T> {
        catch_panic(|| Ok(body(self)))?
    }
}
