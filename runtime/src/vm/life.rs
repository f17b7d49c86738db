//! Entering a VM from Rust, and closing it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use super::{Call, VmState};
use crate::backend::Backend;
use crate::binding::Innermost;
use crate::handle::{Keep, Raw, Token, VmId, pool};
use crate::sys::stack::too_deep;
use crate::sys::thread;
use crate::{Error, ErrorKind, Result};

/// How many calls from Rust into scripts may be running at once on a thread.
const MAX_CALL_DEPTH: u32 = 128;

type Listed = (VmId, Weak<dyn Backend>);

/// This layer's state for one thread. It has no destructor, which would slow every call.
pub(super) struct Local {
    /// How many calls from Rust into scripts are running.
    depth: Cell<u32>,
    pub is_collecting: Cell<bool>,
    /// Whether a debugger or a profiler is interested in this thread.
    #[cfg(observable)]
    pub is_observed: Cell<bool>,
    /// In the order of their ids. Its memory is freed when the last VM closes.
    open: ManuallyDrop<RefCell<Vec<Listed>>>,
}

thread_local! {
    pub(super) static LOCAL: Local = const {
        Local {
            depth: Cell::new(0),
            is_collecting: Cell::new(false),
            #[cfg(observable)]
            is_observed: Cell::new(false),
            open: ManuallyDrop::new(RefCell::new(Vec::new())),
        }
    };
}

pub(super) fn register(vm: &Rc<dyn Backend>) {
    LOCAL.with(|Local { open, .. }| {
        let (id, mut open) = (vm.state().id, open.borrow_mut());
        let at = open.partition_point(|it| it.0 < id);
        open.insert(at, (id, Rc::downgrade(vm)));
    });
    pool::start();
}

/// This thread's VMs.
pub(crate) fn open_vms() -> Vec<Rc<dyn Backend>> {
    // One that its Lua has closed on another thread is still listed.
    let find = |it: &Listed| it.1.upgrade().filter(|vm| vm.state().open.get());
    LOCAL
        .try_with(|Local { open, .. }| open.borrow().iter().filter_map(find).collect())
        .unwrap_or_default()
}

/// Visits them without allocating, or `only` that one. `visit` must run no script.
pub(crate) fn each_open(only: Option<VmId>, mut visit: impl FnMut(&crate::binding::BindingState)) {
    let _ = LOCAL.try_with(|Local { open, .. }| {
        let open = open.borrow();
        let wanted = match only.map(|id| open.binary_search_by_key(&id, |it| it.0)) {
            None => &open[..],
            Some(Ok(at)) => &open[at..=at],
            Some(Err(_)) => &[],
        };
        for vm in wanted.iter().filter_map(|it| it.1.upgrade()) {
            visit(vm.state());
        }
    });
}

/// Runs `body`, which may run scripts in `vm`.
#[inline]
pub(crate) fn enter<T>(vm: &Rc<dyn Backend>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let (mut body, mut result) = (Some(body), None);
    enter_erased(vm, &mut || {
        result = body.take().map(|it| it()).transpose()?;
        Ok(())
    })?;
    result.ok_or_else(closed)
}

/// The part of [`enter`] that is compiled only once.
fn enter_erased(vm: &Rc<dyn Backend>, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let state = vm.state();
    let depth = LOCAL.with(|it| it.depth.get());
    if depth == 0 {
        thread::drain();
    } else if depth >= MAX_CALL_DEPTH {
        return Err(too_deep());
    }
    if !state.open.get() {
        return Err(closed());
    }
    let _running = Running::start(state, || abandon(vm));
    let _innermost = Innermost::new(state);
    #[cfg(observable)]
    let _entry = super::observe::Entry::start(true, || Rc::clone(vm));
    state.stack_guard.run(|| match state.limits.are_active() {
        true => within_limits(&**vm, body),
        false => body(),
    })
}

/// The fast path of [`enter`]. It runs no code before `body`, so whatever the caller has just
/// looked up is still valid. Returns `None`, without running `body`, to fall back to `enter`.
#[inline(always)]
pub(crate) fn enter_fast<T>(vm: &Rc<impl Backend>, body: impl FnOnce() -> T) -> Option<T> {
    let state = vm.state();
    let must_prepare = match LOCAL.with(|it| it.depth.get()) {
        0 => thread::has_mail(),
        depth => depth >= MAX_CALL_DEPTH,
    };
    let is_plain = state.open.get() && state.stack_guard.is_here();
    #[cfg(observable)]
    let must_prepare = must_prepare || state.attention.has(crate::binding::attention::Flag::Editor);
    if must_prepare || !is_plain || state.limits.are_active() {
        std::hint::cold_path();
        return None;
    }
    let _running = Running::start(state, || abandon(&(Rc::clone(vm) as _)));
    let _innermost = Innermost::new(state);
    #[cfg(observable)]
    let _entry = super::observe::Entry::start(false, || Rc::clone(vm) as _);
    Some(body())
}

#[inline(never)]
fn within_limits(vm: &dyn Backend, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let call = Call::begin(vm);
    let result = body();
    call.end(result.as_ref().err()).and(result)
}

#[cold]
#[inline(never)]
fn closed() -> Error {
    Error::of(ErrorKind::Gone, "its VM has closed")
}

/// Counts a running call. If the `Vm` is dropped during the call, `F` closes it afterwards.
struct Running<'a, F: Fn()>(&'a VmState, F);

impl<'a, F: Fn()> Running<'a, F> {
    #[inline(always)]
    fn start(state: &'a VmState, abandon: F) -> Self {
        LOCAL.with(|it| it.depth.update(|depth| depth + 1));
        state.running.set(state.running.get() + 1);
        crate::handle::note_change();
        Self(state, abandon)
    }
}

impl<F: Fn()> Drop for Running<'_, F> {
    #[inline(always)]
    fn drop(&mut self) {
        crate::binding::drop_results();
        LOCAL.with(|it| it.depth.update(|depth| depth - 1));
        let Self(state, abandon) = self;
        state.running.set(state.running.get() - 1);
        if state.abandoned.get() {
            abandon();
        }
    }
}

/// Closes the VM now, or when the last call that is running in it returns.
#[cold]
pub(super) fn abandon(vm: &Rc<dyn Backend>) {
    let state = vm.state();
    if !state.open.get() {
        return;
    }
    let busy = state.running.get() > 0;
    state.abandoned.set(busy);
    if busy {
        return;
    }
    thread::drain();
    let _ = enter(vm, || {
        vm.prepare_to_close();
        Ok(())
    });
    if state.limits.sandboxed.get() {
        // As one call, so that all their cleanup shares one time limit.
        let _ = enter(vm, || {
            state.tasks.shut(vm);
            Ok(())
        });
    }
    state.tasks.shut(vm);
    // An object that outlives the VM goes on working, except where it was overridden. Losing
    // one half can free other objects, so all are asked first.
    let halves: Vec<_> = objects_with_half_in(vm)
        .map(|(object, half)| (overridden(&**vm, &object, half), object))
        .collect();
    for (slots, object) in halves {
        object.lose_half(Some(slots));
    }
    let innermost = Innermost::new(state);
    state.subclasses.clear();
    // Finalizers are scripts too.
    let closed = state.stack_guard.run(|| {
        vm.close();
        Ok(())
    });
    if closed.is_err() {
        vm.close();
    }
    drop(innermost);
    state.open.set(false);
    #[cfg(observable)]
    super::observe::leave(state);
    state.contexts.clear();
    state.listener.clear();
    state.loader.clear();
    state.subclasses.clear();
    // Finalizers may have made more.
    objects_with_half_in(vm).for_each(|(object, _)| object.lose_half(None));
    super::sweep(&**vm);
    let _ = LOCAL.try_with(|Local { open, .. }| {
        let mut open = open.borrow_mut();
        open.retain(|it| !std::ptr::addr_eq(it.1.as_ptr(), Rc::as_ptr(vm)));
        open.shrink_to_fit();
        if open.is_empty() {
            pool::stop();
        }
    });
    thread::drain();
}

/// The objects whose script half is in `vm`.
fn objects_with_half_in(vm: &Rc<dyn Backend>) -> impl Iterator<Item = (Keep, Token)> {
    Raw::all().into_iter().filter_map(|object| {
        let object = object.keep()?;
        let (home, half) = object.home()?;
        (home.state().id == vm.state().id).then_some((object, half))
    })
}

fn overridden(vm: &dyn Backend, object: &Raw, half: Token) -> Box<[usize]> {
    let classes = object.class().into_iter().chain(object.added_interfaces());
    let slots = classes.flat_map(|class| class.all_slots());
    slots
        .filter(|&slot| vm.overrides(half, slot))
        .map(|slot| slot.id)
        .collect()
}
