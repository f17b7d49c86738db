//! Pacing Python's collector, and stopping a script.
//!
//! Python has no cheap hook, so a watchdog thread waits for the signal and raises an exception in
//! the VM's thread. If the script swallows that, it raises another, which makes every line fail.

use std::cell::{Cell, RefCell};
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use super::ffi::{arena, exception, interpreter};
use crate::GcStep;
use crate::backend::Limiter;
use crate::python::prelude::*;
use crate::vm::StopSignal;

/// How long the watchdog waits before it checks again on a script that it has told to stop.
const RETRY_INTERVAL: Duration = Duration::from_millis(10);
/// How many such intervals a script has for its `finally` blocks.
const GRACE_RETRIES: u32 = 5;
/// Keeps a very short time limit from making the watchdog spin.
const SHORTEST_SLEEP: Duration = Duration::from_micros(500);

#[derive(Default)]
pub(super) struct LimitState {
    /// A `Pacer` of `glue/limits.py`.
    pacer: RefCell<Option<Obj>>,
    watchdog: RefCell<Option<Arc<Watchdog>>>,
    /// Whether every line is being made to fail.
    tracing: Cell<bool>,
}

struct Watchdog {
    signal: Arc<StopSignal>,
    /// The `threading.get_ident()` of the VM's thread.
    thread: u64,
    /// How often it has found the running call still going. Changed only with the GIL.
    retries: AtomicU32,
    dismissed: AtomicBool,
}

impl Watchdog {
    fn run(&self, exceptions: &[Py<PyAny>; 2]) {
        while !self.dismissed.load(SeqCst) {
            if self.signal.poll().is_none() {
                std::thread::park_timeout(self.signal.slack().max(SHORTEST_SLEEP));
                continue;
            }
            interpreter::with_gil(null_mut(), || {
                // The call may have ended during the wait for the GIL.
                if self.signal.stop().is_some() {
                    match self.retries.fetch_add(1, SeqCst) {
                        0 => exception::raise_in_thread(py(), self.thread, &exceptions[0]),
                        GRACE_RETRIES.. => {
                            exception::raise_in_thread(py(), self.thread, &exceptions[1])
                        }
                        _ => {}
                    }
                }
            });
            std::thread::sleep(RETRY_INTERVAL);
        }
    }
}

/// This thread's VM, if its script has been told to stop.
pub(super) fn stopping_vm() -> Option<Rc<Interp>> {
    Interp::current().filter(|vm| vm.state.limits.signal.stop().is_some())
}

/// Makes every line on this thread raise `class`, until the call from Rust has ended.
#[pyfunction]
fn fail_every_line(class: &Bound<'_, PyAny>) {
    if let Some(vm) = stopping_vm() {
        vm.limit_state.tracing.set(true);
        exception::raise_on_each_line(class.py(), Some(class));
    }
}

/// Gives `glue/limits.py` the function that it needs from Rust.
pub(super) fn prepare() -> Result<()> {
    let function = wrap_pyfunction!(fail_every_line, py())?;
    let class = glue::LIMITS.get("ForcedInterrupt")?;
    Ok(class.setattr("fail_every_line", function)?)
}

impl Interp {
    fn pacer(&self) -> Result<Obj> {
        if let Some(pacer) = self.limit_state.pacer.borrow().clone() {
            return Ok(pacer);
        }
        let pacer = glue::LIMITS.call("Pacer", &[])?;
        self.limit_state.pacer.replace(Some(pacer.clone()));
        Ok(pacer)
    }

    /// The first step of closing, which no limit applies to.
    pub(super) fn lift_limits(&self) {
        arena::disable();
        drop(self.limit_state.pacer.take());
        if let Some(watchdog) = self.limit_state.watchdog.take() {
            // It may be waiting for the GIL, so it is not joined.
            watchdog.dismissed.store(true, SeqCst);
            watchdog.signal.wake_watchdog();
        }
    }
}

impl Limiter for Interp {
    fn set_auto_gc(&self, on: bool) -> Result<()> {
        self.hold(|| {
            object::call_member(&self.pacer()?, "set_automatic", &[self.boolean(on)]).map(drop)
        })
    }

    fn gc_step(&self, budget: Duration) -> Result<GcStep> {
        self.with_gil(|| {
            let overdue = self
                .pacer()?
                .call_method1("step", (budget.as_secs_f64(),))?;
            Ok(match overdue.extract::<u8>()? {
                0 => GcStep::Idle,
                1 => GcStep::Working,
                _ => GcStep::Behind,
            })
        })
    }

    fn count_memory(&self) -> bool {
        arena::is_enabled()
    }

    fn limit_memory(&self, bytes: usize) -> Result<()> {
        self.hold(|| {
            // When it stops, `tracemalloc` would put back the allocator that it found, removing ours.
            if !arena::is_installed() && glue::LIMITS.call("is_tracing", &[])?.is_truthy()? {
                return Err(Error::new(
                    "cannot limit Python's memory while tracemalloc runs",
                ));
            }
            arena::enable(self.py, &self.state.limits.account, bytes)
        })
    }

    fn watch(&self) -> Result<()> {
        if self.limit_state.watchdog.borrow().is_some() {
            return Ok(());
        }
        self.hold(|| {
            let exceptions = [
                glue::LIMITS.get("Interrupted")?,
                glue::LIMITS.get("ForcedInterrupt")?,
            ];
            let exceptions = exceptions.map(Obj::unbind);
            let thread: u64 = glue::LIMITS.call("get_ident", &[])?.extract()?;
            let watchdog = Arc::new(Watchdog {
                signal: Arc::clone(&self.state.limits.signal),
                thread,
                retries: AtomicU32::new(0),
                dismissed: AtomicBool::new(false),
            });
            let own = Arc::clone(&watchdog);
            let builder = std::thread::Builder::new().name("yaga watchdog".into());
            let started = builder.spawn(move || own.run(&exceptions))?;
            let signal = &watchdog.signal;
            signal.watchdog.get_or_init(|| started.thread().clone());
            self.limit_state.watchdog.replace(Some(watchdog));
            Ok(())
        })
    }

    fn confine(&self) -> Result<()> {
        Err(Error::new("Python cannot be sandboxed"))
    }

    fn call_ended(&self) {
        let Some(watchdog) = &*self.limit_state.watchdog.borrow() else {
            return;
        };
        interpreter::with_gil(null_mut(), || {
            if watchdog.retries.swap(0, SeqCst) > 0 {
                // Cancelling an exception that is still on its way would leave CPython checking for
                // it for ever. So this lets it arrive.
                let receive = || object::try_call(&glue::LIMITS.get("idle").ok()?, &[]);
                self.state
                    .limits
                    .lifted(|| exception::with_headroom(self.py, receive));
            }
            if self.limit_state.tracing.take() {
                exception::raise_on_each_line(self.py, None);
                // That has replaced the debugger's trace function.
                #[cfg(feature = "debugger")]
                self.state
                    .attention
                    .raise(crate::binding::attention::Flag::Editor);
            }
        });
    }
}
