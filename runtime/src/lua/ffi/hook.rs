//! The hook. Its count enforces limits, and wakes a script for the debugger and the profiler. Only the
//! debugger asks for its other events.
//!
//! While a VM relies on its [alarm](super::alarm), the main thread and the running task have no hook
//! until the call must stop. Every other thread keeps one, as do all threads of any other VM that
//! has limits.

use super::Alarm;
use super::trampoline::VmGuard;
use crate::lua::prelude::*;

/// How many instructions run between two looks at the limits.
const INSTRUCTIONS: c_int = 100;

fn is_ours(function: api::lua_Hook) -> bool {
    std::ptr::fn_addr_eq(function, hook as api::lua_Hook)
}

/// The events that a thread reports to our hook.
///
/// # Safety
/// The thread must be alive. It may be running, and a signal handler may call this.
pub(super) unsafe fn events(state: RawState) -> c_int {
    // SAFETY: promised by the caller, and neither raises.
    unsafe {
        match api::lua_gethook(state).is_some_and(is_ours) {
            true => api::lua_gethookmask(state),
            false => 0,
        }
    }
}

/// Sets how many instructions run between two calls of the hook. With 0, it is not called for those.
///
/// # Safety
/// As for [`events`].
pub(super) unsafe fn set_count(state: RawState, count: c_int) {
    let own = if count > 0 { api::LUA_MASKCOUNT } else { 0 };
    // SAFETY: promised by the caller, and it never raises.
    unsafe {
        let others = if cfg!(feature = "debugger") {
            events(state) & !api::LUA_MASKCOUNT
        } else {
            0
        };
        api::lua_sethook(state, Some(hook), others | own, count);
    }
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

        for thread in [self.lua.main, self.lua.task.get()] {
            // SAFETY: the main thread lasts as long as the Lua, and a running task is on a stack.
            unsafe {
                // A signal in the middle of `lua_sethook` can leave our hook with no mask.
                let is_hooked = || events(thread) & api::LUA_MASKCOUNT != 0;
                // Setting the same hook again would restart its count.
                if !thread.is_null() && (must_stop || !is_hooked()) {
                    set_count(thread, if must_stop { 1 } else { INSTRUCTIONS });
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
            match api::lua_gethook(state) {
                None => api::lua_sethook(state, hook, mask, count),
                new => api::lua_sethook(
                    state,
                    new,
                    mask | api::lua_gethookmask(state),
                    api::lua_gethookcount(state).max(count),
                ),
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
        unsafe { set_count(self.raw, 0) };
    }

    /// Gives this thread the hook, if the VM has limits. New coroutines inherit it.
    pub fn install_hook(self) {
        if self.vm().limits.watched.get() {
            // SAFETY: the thread is alive.
            unsafe { set_count(self.raw, INSTRUCTIONS) };
        }
    }

    /// The events other than the count that this thread reports.
    #[cfg(feature = "debugger")]
    pub fn traced(self) -> c_int {
        // SAFETY: the thread is alive.
        unsafe { events(self.raw) & !api::LUA_MASKCOUNT }
    }

    #[cfg(feature = "debugger")]
    pub fn trace(self, wanted: c_int) {
        if wanted != self.traced() {
            // SAFETY: the thread is alive, and none of these raises.
            unsafe {
                let (own, count) = (
                    events(self.raw) & api::LUA_MASKCOUNT,
                    api::lua_gethookcount(self.raw),
                );
                api::lua_sethook(self.raw, Some(hook), wanted | own, count.max(1));
            }
        }
    }
}

unsafe extern "C-unwind" fn hook(state: RawState, _info: *mut api::lua_Debug) {
    // SAFETY: Lua passes the event of a running thread. This frame owns nothing, so Lua may jump out.
    unsafe {
        #[cfg(feature = "debugger")]
        if (*_info).event != api::LUA_HOOKCOUNT {
            // Most calls are of native functions, which have no lines to watch.
            let is_native = crate::lua::fast::layout::Thread::of(state)
                .is_some_and(|it| !it.runs_lua_function());
            if !(is_native && (*_info).event == api::LUA_HOOKCALL) {
                on_trace(state, _info);
            }
            return;
        }
        on_count(state);
    }
}

/// # Safety
/// Only the hook may call it, with its arguments. It may raise.
#[cfg(feature = "debugger")]
#[inline(never)]
unsafe fn on_trace(state: RawState, info: *mut api::lua_Debug) {
    // SAFETY: a hook has a C function's headroom, and the closure has ended before anything raises.
    unsafe {
        let Some(vm) = VmGuard::find(state).and_then(|guard| guard.vm().ok()) else {
            return api::lua_sethook(
                state,
                Some(hook),
                events(state) & api::LUA_MASKCOUNT,
                INSTRUCTIONS,
            );
        };
        let (stack, event) = (Stack::new(vm, state), (*info).event);
        if !vm.limits.is_unhooked.get() && vm.state().running.get() > 0 {
            stack.in_hook(|| stack.on_event(event));
        }
        // Each change of the events starts the count anew, so it might never end.
        if event == api::LUA_HOOKLINE && events(state) & api::LUA_MASKCOUNT != 0 {
            on_count(state);
        }
    }
}

#[cfg(observable)]
impl Stack<'_> {
    /// Runs a part of the hook, with this as the running thread.
    fn in_hook(self, body: impl FnOnce()) {
        let outer = self.vm().lua.current.replace(self.raw);
        let _ = catch_panic(|| {
            body();
            Ok(())
        });
        self.vm().lua.current.set(outer);
    }
}

/// Raises Lua's own memory error, the only one that runs no message handler. Lua switches hooks
/// off until an error from one is caught, so an `xpcall` handler could otherwise run for ever.
///
/// # Safety
/// Only the hook may call it. It may raise.
#[inline(never)]
unsafe fn on_count(state: RawState) {
    // SAFETY: a hook has a C function's headroom. This frame owns nothing, so Lua may jump out.
    unsafe {
        let vm = VmGuard::find(state).and_then(|guard| guard.vm().ok());
        let is_hooked = |vm: &&Interpreter| !vm.limits.is_unhooked.get();
        let limited = vm.filter(|vm| vm.limits.watched.get());
        let must_stop = limited
            .filter(is_hooked)
            .is_some_and(|vm| Stack::new(vm, state).must_stop());
        let has_alarm = |vm: &Interpreter| {
            vm.relies_on_alarm() && [vm.lua.main, vm.lua.task.get()].contains(&state)
        };
        // Whatever catches the error meets it again at its next instruction.
        let count = if must_stop { 1 } else { INSTRUCTIONS };
        if !must_stop && vm.is_some() && limited.is_none_or(has_alarm) {
            set_count(state, 0);
        } else if api::lua_gethookcount(state) != count {
            set_count(state, count);
        }
        if must_stop {
            api::lua_pushstring(state, c"not enough memory".as_ptr());
            api::lua_error(state);
        }
        #[cfg(observable)]
        if let Some(vm) = vm.filter(is_hooked)
            && vm.state().running.get() > 0
            && vm.state().attention.is_wanted()
        {
            Stack::new(vm, state).in_hook(crate::vm::observe::attend);
        }
    }
}
