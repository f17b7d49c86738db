//! Entering a VM from Rust, and closing it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use super::stack::too_deep;
use crate::context::Innermost;
use crate::handle::{Keep, Raw, thread};
use crate::limits::Call;
use crate::script::{Backend, Shared, Token};
use crate::{Error, ErrorKind, Result};

/// How many calls from Rust into scripts may be running at once on a thread.
const DEEPEST_CALL: u32 = 128;
thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static OPEN: RefCell<Vec<Weak<dyn Backend>>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn register(vm: &Rc<dyn Backend>) {
    OPEN.with_borrow_mut(|open| open.push(Rc::downgrade(vm)));
}

/// This thread's VMs.
pub(crate) fn open_vms() -> Vec<Rc<dyn Backend>> {
    // One that its Lua has closed on another thread is still listed.
    let find = |vm: &Weak<dyn Backend>| vm.upgrade().filter(|vm| vm.shared().open.get());
    OPEN.try_with(|open| open.borrow().iter().filter_map(find).collect())
        .unwrap_or_default()
}

/// Visits them without allocating. `visit` must run no script.
pub(crate) fn each_open(mut visit: impl FnMut(&Shared)) {
    let _ = OPEN.try_with(|open| {
        for vm in open.borrow().iter().filter_map(Weak::upgrade) {
            visit(vm.shared());
        }
    });
}

/// Runs `body`, which may run scripts in `vm`.
#[inline]
pub(crate) fn enter<T>(vm: &Rc<dyn Backend>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let shared = vm.shared();
    let depth = DEPTH.get();
    if depth == 0 {
        thread::drain();
    } else if depth >= DEEPEST_CALL {
        return Err(too_deep());
    }
    if !shared.open.get() {
        return Err(closed());
    }
    let _running = Running::start(shared, || abandon(vm));
    let _innermost = Innermost::new(shared);
    shared.ample_stack.run(|| match shared.limits.are_active() {
        true => within_limits(&**vm, body),
        false => body(),
    })
}

/// The same as [`enter`] where that would neither fail nor run any other code, so that what the
/// caller has just looked up still stands. Otherwise it gives `None`.
#[inline(always)]
pub(crate) fn enter_quietly<T>(vm: &Rc<impl Backend>, body: impl FnOnce() -> T) -> Option<T> {
    let shared = vm.shared();
    let must_prepare = match DEPTH.get() {
        0 => thread::has_mail(),
        depth => depth >= DEEPEST_CALL,
    };
    let is_plain = shared.open.get() && shared.ample_stack.is_here();
    if must_prepare || !is_plain || shared.limits.are_active() {
        std::hint::cold_path();
        return None;
    }
    let _running = Running::start(shared, || abandon(&(Rc::clone(vm) as _)));
    let _innermost = Innermost::new(shared);
    Some(body())
}

#[inline(never)]
fn within_limits<T>(vm: &dyn Backend, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let call = Call::begin(vm);
    call.end(body())
}

#[cold]
#[inline(never)]
fn closed() -> Error {
    Error::of(ErrorKind::Gone, "its VM has closed")
}

/// A call that is running, and what closes its VM should that be dropped meanwhile.
struct Running<'a, F: Fn()>(&'a Shared, F);

impl<'a, F: Fn()> Running<'a, F> {
    #[inline(always)]
    fn start(shared: &'a Shared, abandon: F) -> Self {
        // `LocalKey::set` is not always inlined, and then costs a sixth of a call.
        DEPTH.with(|depth| depth.set(depth.get() + 1));
        shared.running.set(shared.running.get() + 1);
        crate::view::outdate_results();
        Self(shared, abandon)
    }
}

impl<F: Fn()> Drop for Running<'_, F> {
    #[inline(always)]
    fn drop(&mut self) {
        crate::view::drop_results();
        DEPTH.with(|depth| depth.set(depth.get() - 1));
        let Self(shared, abandon) = self;
        shared.running.set(shared.running.get() - 1);
        if shared.abandoned.get() {
            abandon();
        }
    }
}

/// Closes the VM now, or when the last call that is running in it returns.
#[cold]
pub(super) fn abandon(vm: &Rc<dyn Backend>) {
    let shared = vm.shared();
    if !shared.open.get() {
        return;
    }
    let busy = shared.running.get() > 0;
    shared.abandoned.set(busy);
    if busy {
        return;
    }
    thread::drain();
    let _ = enter(vm, || {
        vm.prepare_to_close();
        Ok(())
    });
    if shared.limits.sandboxed.get() {
        // As one call, so that all their cleanup shares one time limit.
        let _ = enter(vm, || {
            shared.tasks.shut(vm);
            Ok(())
        });
    }
    shared.tasks.shut(vm);
    // An object that outlives the VM goes on working, except where it was overridden. Losing
    // one half can free other objects, so all are asked first.
    let halves: Vec<_> = residents(vm)
        .map(|(object, half)| (overridden(&**vm, &object, half), object))
        .collect();
    for (slots, object) in halves {
        object.lose_half(Some(slots));
    }
    let innermost = Innermost::new(shared);
    shared.subclasses.clear();
    // Finalizers are scripts too.
    let closed = shared.ample_stack.run(|| {
        vm.close();
        Ok(())
    });
    if closed.is_err() {
        vm.close();
    }
    drop(innermost);
    shared.open.set(false);
    shared.contexts.clear();
    shared.listener.clear();
    shared.loader.clear();
    shared.subclasses.clear();
    // Finalizers may have made more.
    residents(vm).for_each(|(object, _)| object.lose_half(None));
    crate::collect::sweep(&**vm);
    let _ = OPEN.try_with(|open| {
        open.borrow_mut()
            .retain(|it| !std::ptr::addr_eq(it.as_ptr(), Rc::as_ptr(vm)))
    });
    thread::drain();
}

/// The objects whose script half is in `vm`.
fn residents(vm: &Rc<dyn Backend>) -> impl Iterator<Item = (Keep, Token)> {
    Raw::all().into_iter().filter_map(|object| {
        let object = object.keep()?;
        let (home, half) = object.home()?;
        (home.shared().id == vm.shared().id).then_some((object, half))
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
