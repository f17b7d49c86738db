//! Pacing Python's collector, and stopping a script.
//!
//! Python has no cheap hook, so a watchdog thread waits for the signal and raises an exception in
//! the VM's thread. If the script swallows that, it raises another, which makes every line fail.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_long};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use pyo3::ffi;
use pyo3::prelude::*;

use super::ffi::interpreter::Gil;
use super::ffi::object::{Obj, py};
use super::ffi::{arena, object};
use super::types::shared as kit;
use super::types::shared::kit;
use super::vm::Interp;
use crate::backend::Limiter;
use crate::sys::catch_panic;
use crate::vm::StopSignal;
use crate::{Error, GcStep, Result};

/// The watchdog's time between two looks at a script that it has told to stop.
const PATIENCE: Duration = Duration::from_millis(10);
/// How many of those a script has for its `finally` blocks.
const WARNINGS: u32 = 5;
/// Keeps a very short time limit from making the watchdog spin.
const SHORTEST_NAP: Duration = Duration::from_micros(500);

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
    /// Python's name for the VM's thread.
    thread: c_long,
    /// How often it has found the running call still going. Changed only with the GIL.
    strikes: AtomicU32,
    dismissed: AtomicBool,
}

fn glue(name: &str) -> Result<Obj> {
    object::member(kit().limits(), name)
}

impl Watchdog {
    fn run(&self, exceptions: [usize; 2]) {
        while !self.dismissed.load(SeqCst) {
            if self.signal.poll().is_none() {
                std::thread::park_timeout(self.signal.slack().max(SHORTEST_NAP));
                continue;
            }
            let gil = Gil::hold();
            // The call may have ended during the wait for the GIL.
            if self.signal.stop().is_some() {
                match self.strikes.fetch_add(1, SeqCst) {
                    0 => self.raise(ptr::with_exposed_provenance_mut(exceptions[0])),
                    WARNINGS.. => self.raise(ptr::with_exposed_provenance_mut(exceptions[1])),
                    _ => {}
                }
            }
            drop(gil);
            std::thread::sleep(PATIENCE);
        }
    }

    /// With null, it takes back an exception that has not been raised yet.
    fn raise(&self, exception: *mut ffi::PyObject) {
        // SAFETY: the GIL is held, and the kit keeps the exception classes for ever.
        unsafe { ffi::PyThreadState_SetAsyncExc(self.thread, exception) };
    }
}

unsafe extern "C" fn fail_line(
    exception: *mut ffi::PyObject,
    _: *mut ffi::PyFrameObject,
    event: c_int,
    _: *mut ffi::PyObject,
) -> c_int {
    let stopped = || Interp::current().is_some_and(|vm| vm.shared.limits.signal.stop().is_some());
    if event != ffi::PyTrace_LINE || !stopped() {
        return 0;
    }
    // SAFETY: `insist` gave an exception class as this function's argument.
    unsafe { ffi::PyErr_SetNone(exception) };
    -1
}

/// Makes every line on this thread raise `exception`, until the call from Rust has ended.
#[pyfunction]
fn insist(exception: &Bound<'_, PyAny>) {
    if let Some(vm) = Interp::current().filter(|vm| vm.shared.limits.signal.stop().is_some()) {
        vm.governing.tracing.set(true);
        // SAFETY: the GIL is held, and CPython keeps a count on the argument.
        unsafe { ffi::PyEval_SetTrace(Some(fail_line), exception.as_ptr()) };
    }
}

/// Makes the module `glue/limits.py`.
pub(super) fn load_glue() -> Result<Obj> {
    let module = kit::load("<yaga limits>", include_str!("../glue/limits.py"))?;
    let insist = wrap_pyfunction!(insist, py())?;
    module.getattr("Stubborn")?.setattr("insist", insist)?;
    Ok(module)
}

impl Interp {
    fn pacer(&self) -> Result<Obj> {
        if let Some(pacer) = self.governing.pacer.borrow().clone() {
            return Ok(pacer);
        }
        let pacer = object::call(&glue("Pacer")?, &[])?;
        self.governing.pacer.replace(Some(pacer.clone()));
        Ok(pacer)
    }

    /// The first step of closing, which no limit applies to.
    pub(super) fn lift_limits(&self) {
        arena::vacate();
        drop(self.governing.pacer.take());
        if let Some(watchdog) = self.governing.watchdog.take() {
            // It may be waiting for the GIL, so it is not joined.
            watchdog.dismissed.store(true, SeqCst);
            watchdog.signal.wake_watchdog();
        }
    }
}

impl Limiter for Interp {
    fn set_auto_gc(&self, on: bool) -> Result<()> {
        let _gil = self.hold()?;
        let set = object::member(&self.pacer()?, "set_automatic")?;
        object::call(&set, &[object::boolean(on)]).map(drop)
    }

    fn gc_step(&self, budget: Duration) -> Result<GcStep> {
        let _gil = self.hold()?;
        catch_panic(|| {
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
        arena::is_occupied()
    }

    fn limit_memory(&self, bytes: usize) -> Result<()> {
        let _gil = self.hold()?;
        // On stopping, it would put back the allocator that it had found, and so remove ours.
        if !arena::is_installed() && object::call(&glue("is_tracing")?, &[])?.is_truthy()? {
            return Err(Error::new(
                "cannot limit Python's memory while tracemalloc runs",
            ));
        }
        arena::occupy(&self.shared.limits.account, bytes)
    }

    fn watch(&self) -> Result<()> {
        if self.governing.watchdog.borrow().is_some() {
            return Ok(());
        }
        let _gil = self.hold()?;
        let exceptions = [glue("Interrupted")?, glue("Stubborn")?];
        let exceptions = exceptions.map(|it| it.as_ptr().expose_provenance());
        let thread: u64 = object::call(&glue("get_ident")?, &[])?.extract()?;
        let watchdog = Arc::new(Watchdog {
            signal: Arc::clone(&self.shared.limits.signal),
            thread: thread as c_long,
            strikes: AtomicU32::new(0),
            dismissed: AtomicBool::new(false),
        });
        let own = Arc::clone(&watchdog);
        let builder = std::thread::Builder::new().name("yaga watchdog".into());
        let started = builder.spawn(move || own.run(exceptions))?;
        watchdog
            .signal
            .watchdog
            .get_or_init(|| started.thread().clone());
        self.governing.watchdog.replace(Some(watchdog));
        Ok(())
    }

    fn confine(&self) -> Result<()> {
        Err(Error::new("Python cannot be sandboxed"))
    }

    fn call_ended(&self) {
        let Some(watchdog) = &*self.governing.watchdog.borrow() else {
            return;
        };
        let _gil = Gil::hold();
        if watchdog.strikes.swap(0, SeqCst) > 0 {
            watchdog.raise(ptr::null_mut());
        }
        if self.governing.tracing.take() {
            // SAFETY: the GIL is held.
            unsafe { ffi::PyEval_SetTrace(None, ptr::null_mut()) };
        }
    }
}
