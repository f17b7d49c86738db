//! What the debugger and the profiler share: a thread's calls across all its VMs, and the points at
//! which the thread attends to them.

mod stack;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use stack::{Call, calls};

use super::life::LOCAL;
use super::{VmState, open_vms};
use crate::Result;
use crate::backend::Backend;
use crate::backend::observe::{FrameId, Waker};
use crate::binding::Function;
use crate::binding::attention::{Attention, has_called_back, replace_running_native, return_to};
use crate::sys::allocator::unmetered;

/// A VM's part of the state.
#[derive(Default)]
pub(crate) struct Observed {
    has_waker: OnceCell<Result<()>>,
    #[cfg(feature = "debugger")]
    pub agent: OnceCell<super::debugger::Agent>,
}

/// A thread that runs scripts, as other threads see it.
pub(crate) struct Remote {
    pub attention: Arc<Attention>,
    /// By the number of their VM.
    wakers: Mutex<Vec<(u64, Waker)>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Remote {
    /// Makes the script that is running, if any, look at the flags soon.
    pub fn wake(&self) {
        let innermost = self.attention.innermost.load(Relaxed);
        let wakers = lock(&self.wakers);
        if let Some((_, wake)) = wakers.iter().find(|it| it.0 == innermost) {
            wake();
        }
    }
}

/// A call from Rust that is running.
#[derive(Clone)]
struct Entered {
    vm: Rc<dyn Backend>,
    /// That of its `VmId`.
    number: u64,
    /// The native function that made the call, if any.
    caller: Option<&'static Function>,
    /// The innermost of the VM's frames that are outside this call, or 0.
    outer_frame: FrameId,
    /// How many of the VM's calls from Rust are running, this one included.
    depth: u32,
}

struct Thread {
    remote: Arc<Remote>,
    entered: RefCell<Vec<Entered>>,
    /// The `number` and the `outer_frame` of the call that has ended last. A native function that calls
    /// many overrides needs that frame looked up only once.
    last: Cell<(u64, FrameId)>,
}

thread_local! {
    static THREAD: Thread = Thread {
        remote: Arc::new(Remote {
            attention: Attention::of_this_thread(),
            wakers: Mutex::default(),
        }),
        entered: RefCell::default(),
last: Cell::default(),
    };
}

fn entered() -> Vec<Entered> {
    THREAD
        .try_with(|it| it.entered.borrow().clone())
        .unwrap_or_default()
}

/// The VMs that are in a call, each once, from the innermost on.
pub(crate) fn running_vms() -> Vec<Rc<dyn Backend>> {
    let mut vms: Vec<Rc<dyn Backend>> = Vec::new();
    for Entered { vm, .. } in entered().into_iter().rev() {
        if !vms.iter().any(|it| Rc::ptr_eq(it, &vm)) {
            vms.push(vm);
        }
    }
    vms
}

/// The innermost frame of `vm` that is outside its innermost call from Rust, or 0.
#[cfg(feature = "debugger")]
pub(crate) fn outer_frame(vm: &VmState) -> FrameId {
    let own = entered().into_iter().rfind(|it| it.vm.state().id == vm.id);
    own.map_or(0, |it| it.outer_frame)
}

/// Starts to follow this thread's calls from Rust. Those that are running already stay unknown.
pub(crate) fn begin() -> Result<Arc<Remote>> {
    open_vms().iter().try_for_each(|vm| prepare(&**vm))?;
    let remote = THREAD.try_with(|it| Arc::clone(&it.remote));
    LOCAL.with(|it| it.is_observed.set(remote.is_ok()));
    remote.map_err(|_| crate::Error::new("this thread is ending"))
}

/// Stops following them, unless something still needs that.
pub(crate) fn end() {
    let mut is_needed = false;
    #[cfg(feature = "debugger")]
    {
        is_needed |= open_vms()
            .iter()
            .any(|it| it.state().observed.agent.get().is_some());
    }
    #[cfg(feature = "profiler")]
    {
        is_needed |= super::profiler::is_running();
    }
    LOCAL.with(|it| it.is_observed.set(is_needed));
}

#[cold]
fn prepare(vm: &dyn Backend) -> Result<()> {
    let add = || {
        let waker = (vm.state().id.number(), vm.call_stack().waker()?);
        let _ = THREAD.try_with(|it| lock(&it.remote.wakers).push(waker));
        #[cfg(feature = "profiler")]
        vm.call_stack().set_sampled(super::profiler::is_running());
        Ok(())
    };
    vm.state()
        .observed
        .has_waker
        .get_or_init(|| unmetered(add))
        .clone()
}

/// Forgets a VM that has closed.
pub(super) fn leave(vm: &VmState) {
    let _ = THREAD.try_with(|it| lock(&it.remote.wakers).retain(|it| it.0 != vm.id.number()));
    #[cfg(feature = "debugger")]
    if let Some(agent) = vm.observed.agent.get() {
        agent.leave();
        end();
    }
}

/// Lists a call from Rust until it is dropped, if the thread is observed.
pub(super) struct Entry(bool);

impl Entry {
    #[inline(always)]
    pub fn start(may_run_code: bool, vm: impl FnOnce() -> Rc<dyn Backend>) -> Self {
        let is_observed = LOCAL.with(|it| it.is_observed.get());
        Self(
            is_observed
                && THREAD
                    .try_with(|thread| thread.enter(may_run_code, vm()))
                    .is_ok(),
        )
    }
}

impl Drop for Entry {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0 {
            let _ = THREAD.try_with(Thread::exit);
        }
    }
}

impl Thread {
    #[inline(never)]
    fn enter(&self, may_run_code: bool, vm: Rc<dyn Backend>) {
        let (state, attention) = (vm.state(), &self.remote.attention);
        if may_run_code && state.observed.has_waker.get().is_none() {
            // Without one, its scripts are still seen as each call starts and ends.
            let _ = prepare(&*vm);
        }
        if attention.is_wanted() {
            settle_time();
            #[cfg(feature = "debugger")]
            if may_run_code {
                super::debugger::attend();
            }
        }
        let (depth, number) = (state.running.get(), state.id.number());
        let outer_frame = match self.last.get() {
            _ if depth == 1 => 0,
            (last, frame) if last == number && has_called_back() => frame,
            _ => vm.call_stack().innermost_frame(),
        };
        attention.innermost.store(number, Relaxed);
        let caller = replace_running_native(None);
        self.entered.borrow_mut().push(Entered {
            vm,
            number,
            caller,
            outer_frame,
            depth,
        });
    }

    #[inline(never)]
    fn exit(&self) {
        let attention = &self.remote.attention;
        if attention.is_wanted() {
            settle_time();
        }
        let mut entered = self.entered.borrow_mut();
        if let Some(ended) = entered.pop() {
            self.last.set((ended.number, ended.outer_frame));
            return_to(ended.caller);
        }
        let outer = entered.last().map_or(0, |it| it.number);
        attention.innermost.store(outer, Relaxed);
        #[cfg(feature = "debugger")]
        if outer == 0 {
            super::debugger::after_outermost_call();
        }
    }
}

/// Gives the profiler's new time to the side that this thread is about to leave.
#[cold]
pub(crate) fn settle_time() {
    #[cfg(feature = "profiler")]
    super::profiler::settle_time();
}

/// Does what other threads have asked for. A language calls this between a script's instructions.
#[cold]
pub(crate) fn attend() {
    #[cfg(feature = "profiler")]
    super::profiler::sample_script();
    #[cfg(feature = "debugger")]
    super::debugger::attend();
}
