//! Lua's memory, and the hook that stops a script.

pub(super) mod gc;
pub(super) mod pattern;
pub(super) mod pressure;
pub(super) mod sandbox;

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::time::Duration;

use mlua::Lua;

use super::ffi::protect::State;
use super::ffi::stack::Stack;
use super::ffi::trampoline::Gate;
use super::ffi::version::ffi;
use super::limits::gc::Pace;
use super::vm::Interpreter;
use crate::backend::{Backend, Limiter};
use crate::sys::allocator::{Account, unmetered};
use crate::vm::Stop;
use crate::{GcStep, Result};

/// mlua aborts the process when the system refuses memory, so there is always some limit.
const DEFAULT_MEMORY: usize = 2 << 30;
/// How many instructions run between two looks at the limits.
const INSTRUCTIONS: c_int = 100;

#[derive(Default)]
pub(super) struct LimitState {
    /// Set in a Lua that we started. The Lua owns it.
    tap: Cell<Option<*const Tap>>,
    /// What was in use after the hook's last collection.
    survived: Cell<usize>,
    watched: Cell<bool>,
    pub pace: Cell<Pace>,
    pub scale: super::limits::pressure::Scale,
}

/// Sits in front of mlua's allocator, which knows neither the peak nor Rust's share.
struct Tap {
    allocator: ffi::lua_Alloc,
    data: *mut c_void,
    account: Arc<Account>,
}

// SAFETY: `data` belongs to the Lua that owns this, and is used only by whoever runs that Lua.
unsafe impl Send for Tap {}

unsafe extern "C" fn allocate(
    tap: *mut c_void,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    // SAFETY: the Lua drops its tap only after it has freed everything.
    let tap = unsafe { &*tap.cast::<Tap>() };
    // With no block, Lua passes the type of the object instead of a size.
    let had = if block.is_null() { 0 } else { old };
    if new > had && !tap.account.has_room(new - had) {
        return std::ptr::null_mut();
    }
    // SAFETY: these are Lua's own arguments, for the allocator that made every block.
    let block = unmetered(|| unsafe { (tap.allocator)(tap.data, block, old, new) });
    if new == 0 || !block.is_null() {
        tap.account.set_heap(tap.account.heap() + new - had);
    }
    block
}

/// Raises Lua's own memory error, the only one that runs no message handler. Lua switches hooks
/// off until an error from one is caught, so an `xpcall` handler could otherwise run for ever.
unsafe extern "C-unwind" fn hook(state: State, _: *mut ffi::lua_Debug) {
    // SAFETY: a hook has a C function's headroom. This frame owns nothing, so Lua may jump out.
    unsafe {
        let vm = Gate::find(state).and_then(|gate| gate.vm().ok());
        let must_stop = vm.is_some_and(|vm| Stack { vm, state }.must_stop());
        // Whatever catches the error meets it again at its next instruction.
        let count = if must_stop { 1 } else { INSTRUCTIONS };
        if ffi::lua_gethookcount(state) != count {
            ffi::lua_sethook(state, Some(hook), ffi::LUA_MASKCOUNT, count);
        }
        if must_stop {
            ffi::lua_pushstring(state, c"not enough memory".as_ptr());
            ffi::lua_error(state);
        }
    }
}

impl Stack<'_> {
    /// Gives this thread the hook, if the VM has one. A new coroutine takes its maker's.
    pub fn watch(self) {
        if self.vm.governing.watched.get() {
            // SAFETY: it never raises.
            unsafe { ffi::lua_sethook(self.state, Some(hook), ffi::LUA_MASKCOUNT, INSTRUCTIONS) };
        }
    }

    fn must_stop(self) -> bool {
        let limits = &self.vm.state().limits;
        // Outside a call from the `Vm`, a finalizer could close it.
        if self.vm.state().running.get() == 0 {
            return false;
        }
        if limits.signal.poll().is_none() && !self.make_room() {
            limits.signal.order(Stop::OutOfMemory);
        }
        let must_stop = limits.signal.stop().is_some();
        if must_stop && limits.stopped_at.borrow().is_none() {
            limits.stopped_at.replace(Some(self.running_at()));
        }
        must_stop
    }

    /// Collects as the limit nears, and says whether the VM is within it. When an allocation
    /// fails Lua collects too, but runs no finalizers, and so frees no native object.
    pub fn make_room(self) -> bool {
        let (account, survived) = (&self.vm.state().limits.account, &self.vm.governing.survived);
        let (used, ceiling) = (account.used(), account.ceiling());
        survived.set(survived.get().min(used));
        let halfway = survived.get().midpoint(ceiling);
        let mark = halfway.max(survived.get() + ceiling / 64);
        if used > mark.clamp(ceiling / 4 * 3, ceiling) {
            // An object with a finalizer goes in the second.
            self.collector(ffi::LUA_GCCOLLECT);
            self.collector(ffi::LUA_GCCOLLECT);
            survived.set(account.used());
        }
        account.has_room(0)
    }

    /// The size of Lua's heap.
    pub fn heap(self) -> Option<usize> {
        let [kibibytes, bytes] = [ffi::LUA_GCCOUNT, ffi::LUA_GCCOUNTB]
            .map(|order| usize::try_from(self.collector(order)).ok());
        Some(kibibytes? * 1024 + bytes?)
    }
}

impl Interpreter {
    /// Starts to count and limit the memory of a Lua that we made.
    pub(super) fn tap_allocator(&self, lua: &Lua) -> Result<()> {
        // With a limit of its own, mlua expects allocations to fail.
        lua.set_memory_limit(usize::MAX)?;
        let account = Arc::clone(&self.state().limits.account);
        account.set_ceiling(DEFAULT_MEMORY);
        let mut data = std::ptr::null_mut();
        // SAFETY: it only reads.
        let allocator = unsafe { ffi::lua_getallocf(self.private.get(), &raw mut data) };
        let tap = Box::new(Tap {
            allocator,
            data,
            account: Arc::clone(&account),
        });
        lua.set_app_data(tap);
        let tap = lua.app_data_ref::<Box<Tap>>().map(|it| &raw const **it);
        self.governing.tap.set(tap);
        if let Some(tap) = tap {
            account.set_heap(lua.used_memory());
            // SAFETY: the tap passes every request on, and mlua drops it after closing the Lua.
            unsafe { ffi::lua_setallocf(self.private.get(), allocate, tap.cast_mut().cast()) };
        }
        Ok(())
    }

    /// mlua frees its allocator's state only if it finds that allocator in place.
    pub(super) fn untap_allocator(&self, lua: &Lua) {
        if let Some(tap) = self.governing.tap.take() {
            // SAFETY: the Lua, which owns the tap, is still open, and this is under its lock.
            lua.exec_raw_lua(|raw| unsafe {
                ffi::lua_setallocf(raw.state(), (*tap).allocator, (*tap).data);
            });
            let _ = lua.set_memory_limit(DEFAULT_MEMORY.max(lua.used_memory()));
        }
    }
}

impl Limiter for Interpreter {
    fn set_auto_gc(&self, on: bool) -> Result<()> {
        self.with(|stack| stack.set_auto_gc(on))
    }

    fn gc_step(&self, budget: Duration) -> Result<GcStep> {
        self.with(|stack| stack.gc_step(budget))
    }

    fn count_memory(&self) -> bool {
        if self.governing.tap.get().is_none()
            && let Ok(Some(heap)) = self.with(|stack| Ok(stack.heap()))
        {
            self.state().limits.account.set_heap(heap);
        }
        true
    }

    fn limit_memory(&self, bytes: usize) -> Result<()> {
        if let (None, Some(lua)) = (self.governing.tap.get(), &*self.lua.borrow()) {
            // To mlua, zero is no limit.
            lua.set_memory_limit(bytes.max(1))?;
        }
        Ok(())
    }

    fn watch(&self) -> Result<()> {
        self.governing.watched.set(true);
        self.with(|stack| {
            for state in [self.main, stack.state] {
                Stack { state, ..stack }.watch();
            }
            Ok(())
        })
    }

    fn confine(&self) -> Result<()> {
        self.with(|stack| stack.confine())
    }
}
