//! The VM that is running on this thread.
//!
//! With Rhai's `sync` feature, whatever an engine stores must be `Send + Sync`. So the functions
//! that we register capture no VM, and find it here.

use std::cell::RefCell;
use std::rc::Rc;

use super::Outcome;
use super::vm::Runtime;
use crate::sys::catch_panic;
use crate::{Error, ErrorKind, Result};

thread_local! {
    static CURRENT: RefCell<Option<Rc<Runtime>>> = const { RefCell::new(None) };
}

/// Puts the earlier VM back when it is dropped.
pub(super) struct Entered(Option<Rc<Runtime>>);

impl Entered {
    #[inline]
    pub fn new(vm: Rc<Runtime>) -> Self {
        Self(
            CURRENT
                .try_with(|current| current.replace(Some(vm)))
                .ok()
                .flatten(),
        )
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        let _left = CURRENT.try_with(|current| current.replace(self.0.take()));
    }
}

#[inline]
pub(super) fn current() -> Result<Rc<Runtime>> {
    let vm = CURRENT.try_with(|current| current.borrow().clone());
    vm.ok().flatten().ok_or_else(|| {
        Error::of(
            ErrorKind::Gone,
            "native values work only inside their `Vm`, on its thread",
        )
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
