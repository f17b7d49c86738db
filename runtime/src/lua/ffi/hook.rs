//! The count hook that enforces limits.
//!
//! While a VM relies on its [alarm](super::alarm), the main thread and the running task have no hook
//! until the call must stop. Every other thread keeps one, as do all threads of any other VM that
//! has limits.

use super::Alarm;
use super::trampoline::VmGuard;
use crate::lua::prelude::*;

/// How many instructions run between two looks at the limits.
const INSTRUCTIONS: c_int = 100;

/// # Safety
/// The thread must be alive. It may be running, and a signal handler may call this.
unsafe fn set_hook(state: RawState, count: c_int) {
    // SAFETY: promised by the caller, and it never raises.
    unsafe { api::lua_sethook(state, Some(hook), api::LUA_MASKCOUNT, count) };
}

impl Interpreter {
    /// Memory has no alarm, and a host that has the `Lua` can make coroutines outside our calls.
    pub(super) fn relies_on_alarm(&self) -> bool {
        self.limits.is_on_alarm_list.get()
            && !self.state().limits.has_memory_limit()
            && !self.state().has_foreign_bindings.get()
    }

    /// Called as the outermost call begins.
    pub fn start_alarm(&self) {
        match self.limits.alarm.get() {
            Some(alarm) if Alarm::works() => {
                self.limits.is_on_alarm_list.set(true);
                alarm.enter(self);
            }
            Some(_) => self.hook_main_and_task(),
            None => {}
        }
    }

    pub fn stop_alarm(&self) {
        if let Some(alarm) = self.limits.alarm.get()
            && self.limits.is_on_alarm_list.take()
        {
            alarm.leave();
        }
    }

    /// Gives the hook to the main thread and the running task, if the VM has limits.
    pub fn hook_main_and_task(&self) {
        self.locked(|| self.hook_unlocked());
    }

    /// The same, for a Lua that no other thread can be using. A signal handler may call this.
    pub(super) fn hook_unlocked(&self) {
        if !self.limits.watched.get() || self.limits.is_unhooked.get() || !self.lua.is_open() {
            return;
        }
        let must_stop = self.state().limits.signal.stop().is_some();
        let is_ours = |it: api::lua_Hook| std::ptr::fn_addr_eq(it, hook as api::lua_Hook);
        for thread in [self.lua.main, self.lua.task.get()] {
            // SAFETY: the main thread lasts as long as the Lua, and a running task is on a stack.
            unsafe {
                // A signal in the middle of `lua_sethook` can leave our hook with no mask.
                let is_hooked = || {
                    api::lua_gethookmask(thread) != 0
                        && api::lua_gethook(thread).is_some_and(is_ours)
                };
                // Setting the same hook again would restart its count.
                if !thread.is_null() && (must_stop || !is_hooked()) {
                    set_hook(thread, if must_stop { 1 } else { INSTRUCTIONS });
                }
            }
        }
    }
}

impl Stack<'_> {
    /// Like `call`, with the hook off, so that a script's limits cannot stop our own code half way.
    pub fn call_unhooked(self, handler: c_int, results: c_int) -> Result<()> {
        let (state, is_unhooked) = (self.raw, &self.vm().limits.is_unhooked);
        let was_unhooked = is_unhooked.replace(true);
        // SAFETY: none of these raises, and the hook that is set is the one that was there.
        unsafe {
            let hook = api::lua_gethook(state);
            let (mask, count) = (api::lua_gethookmask(state), api::lua_gethookcount(state));
            api::lua_sethook(state, None, 0, 0);
            let result = self.call(handler, results);
            if api::lua_gethook(state).is_none() {
                api::lua_sethook(state, hook, mask, count);
            }
            is_unhooked.set(was_unhooked);
            result
        }
    }

    /// Prepares the thread of a task that is about to run.
    pub(super) fn hook_as_task(self) {
        if !self.vm().relies_on_alarm() {
            return self.install_hook();
        }
        // SAFETY: it never raises.
        unsafe { api::lua_sethook(self.raw, None, 0, 0) };
    }

    /// Gives this thread the hook, if the VM has limits. New coroutines inherit it.
    pub fn install_hook(self) {
        if self.vm().limits.watched.get() {
            // SAFETY: the thread is alive.
            unsafe { set_hook(self.raw, INSTRUCTIONS) };
        }
    }
}

/// Raises Lua's own memory error, the only one that runs no message handler. Lua switches hooks
/// off until an error from one is caught, so an `xpcall` handler could otherwise run for ever.
#[inline(never)]
unsafe extern "C-unwind" fn hook(state: RawState, _: *mut api::lua_Debug) {
    // SAFETY: a hook has a C function's headroom. This frame owns nothing, so Lua may jump out.
    unsafe {
        let vm = VmGuard::find(state).and_then(|guard| guard.vm().ok());
        let must_stop = vm.is_some_and(|vm| Stack::new(vm, state).must_stop());
        let has_alarm = |vm: &Interpreter| {
            vm.relies_on_alarm() && [vm.lua.main, vm.lua.task.get()].contains(&state)
        };
        // Whatever catches the error meets it again at its next instruction.
        let count = if must_stop { 1 } else { INSTRUCTIONS };
        if !must_stop && vm.is_some_and(has_alarm) {
            api::lua_sethook(state, None, 0, 0);
        } else if api::lua_gethookcount(state) != count {
            set_hook(state, count);
        }
        if must_stop {
            api::lua_pushstring(state, c"not enough memory".as_ptr());
            api::lua_error(state);
        }
    }
}
