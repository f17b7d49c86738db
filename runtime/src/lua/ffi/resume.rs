//! Our own `coroutine.resume` and `coroutine.wrap`. They do what Lua's do, and also note which
//! thread is running, since Lua has a hook and a stack for each, and no way to find them.
//!
//! The C functions here own nothing wherever they may raise.

use super::trampoline::VmGuard;
use super::version::close_thread;
use super::wake::Wakeable;
use crate::lua::prelude::*;

/// Lists a thread as running until it is dropped. It must not outlive that thread.
pub(super) struct Noted {
    vm: Rc<Interpreter>,
    _wakeable: Wakeable,
}

impl Noted {
    pub fn new(thread: Stack<'_>) -> Self {
        #[cfg(feature = "debugger")]
        thread.retrace(0);
        thread.vm().lua.resumed.borrow_mut().push(thread.raw);
        Self {
            vm: thread.vm().rc(),
            _wakeable: Wakeable::new(thread.raw),
        }
    }
}

impl Drop for Noted {
    fn drop(&mut self) {
        self.vm.lua.resumed.borrow_mut().pop();
    }
}

/// Resumes `thread` with the top `count` values. It leaves the results in their place and returns
/// their number, or leaves an error.
///
/// # Safety
/// `state` must be running a C function that keeps `thread` alive. It may raise.
unsafe fn transfer(state: RawState, thread: RawState, count: c_int) -> Option<c_int> {
    // SAFETY: each move has its room checked. Nothing raises while the note exists: see `keep_resume_errors`.
    unsafe {
        if api::lua_checkstack(thread, count) == 0 {
            api::lua_pushstring(state, c"too many arguments to resume".as_ptr());
            return None;
        }
        let vm = VmGuard::find(state).and_then(|it| it.vm().ok());
        api::lua_xmove(state, thread, count);
        let (noted, mut results) = (vm.map(|vm| Noted::new(Stack::new(vm, thread))), 0);
        let status = api::lua_resume(thread, state, count, &raw mut results);
        drop(noted);
        if !matches!(status, api::LUA_OK | api::LUA_YIELD) {
            api::lua_xmove(thread, state, 1);
            return None;
        }
        if api::lua_checkstack(state, results + 1) == 0 {
            api::lua_pop(thread, results);
            api::lua_pushstring(state, c"too many results to resume".as_ptr());
            return None;
        }
        api::lua_xmove(thread, state, results);
        Some(results)
    }
}

unsafe extern "C-unwind" fn resume(state: RawState) -> c_int {
    // SAFETY: the thread stays in the first slot, and `transfer` leaves room for one more value.
    unsafe {
        api::luaL_checktype(state, 1, api::LUA_TTHREAD);
        let results = transfer(
            state,
            api::lua_tothread(state, 1),
            api::lua_gettop(state) - 1,
        );
        let count = results.unwrap_or(1) + 1;
        api::lua_pushboolean(state, results.is_some().into());
        api::lua_insert(state, -count);
        count
    }
}

unsafe extern "C-unwind" fn wrap(state: RawState) -> c_int {
    // SAFETY: a C function and a new thread both have room for these values.
    unsafe {
        api::luaL_checktype(state, 1, api::LUA_TFUNCTION);
        let thread = api::lua_newthread(state);
        api::lua_pushvalue(state, 1);
        api::lua_xmove(state, thread, 1);
        api::lua_pushcclosure(state, wrapped, 1);
    }
    1
}

/// The function that [`wrap`] gives. Its upvalue is the thread.
unsafe extern "C-unwind" fn wrapped(state: RawState) -> c_int {
    // SAFETY: the closure keeps the thread alive. One that has failed is not running.
    unsafe {
        let thread = api::lua_tothread(state, api::lua_upvalueindex(1));
        if let Some(results) = transfer(state, thread, api::lua_gettop(state)) {
            return results;
        }
        let mut status = api::lua_status(thread);
        if !matches!(status, api::LUA_OK | api::LUA_YIELD) {
            status = close_thread(thread, state);
            api::lua_xmove(thread, state, 1);
        }
        if status != api::LUA_ERRMEM && api::lua_type(state, -1) == api::LUA_TSTRING {
            api::luaL_where(state, 1);
            api::lua_insert(state, -2);
            api::lua_concat(state, 2);
        }
        api::lua_error(state)
    }
}

impl Stack<'_> {
    /// Puts ours in the place of Lua's own two functions. Those of a host stay.
    pub fn follow_coroutines(self) -> Result<()> {
        self.push_loaded()?;
        if self.get_field(-1, "coroutine")? != api::LUA_TTABLE {
            return Ok(());
        }
        let library = self.top();
        for (name, function) in [("resume", resume as api::lua_CFunction), ("wrap", wrap)] {
            self.get_field(library, name)?;
            if self.is_c_function(-1) && !self.push_first_upvalue() {
                // SAFETY: both check their arguments, and have no upvalues.
                unsafe { self.push_closure(function, 0) }?;
                self.set_field(library, name)?;
            }
        }
        Ok(())
    }
}
