//! The coroutines that tasks run on.
//!
//! Yielding uses `longjmp`, as raising does. So the four C functions here own nothing.

use std::ffi::c_void;

use super::version::close_thread;
use crate::backend::under_native_call;
use crate::binding::Function;
use crate::lua::prelude::*;

/// Why a task's coroutine stopped running.
pub(crate) enum Resumed {
    Waiting,
    /// A script called `coroutine.yield` itself.
    Yielded,
    /// The task's function ended with this status. Its result or its error has been pushed.
    Ended(c_int),
    /// A script closed the coroutine.
    Closed,
    /// An error escaped the message handler, and has been pushed.
    Failed(c_int),
}

/// What a task and the scheduler pass each other, to tell that from a script's yield or resume.
fn marker() -> *mut c_void {
    static MARKER: u8 = 0;
    (&raw const MARKER).cast_mut().cast()
}

/// A task's body. It takes the message handler, the function and its arguments.
unsafe extern "C-unwind" fn begin(state: RawState) -> c_int {
    // SAFETY: the handler and the function are there, if only as nil.
    unsafe {
        api::lua_settop(state, api::lua_gettop(state).max(2));
        let status = api::lua_pcallk(state, api::lua_gettop(state) - 2, 1, 1, 0, Some(end));
        end(state, status, 0)
    }
}

/// Gives the marker, the status, and the result or the error.
unsafe extern "C-unwind" fn end(state: RawState, status: c_int, _: api::lua_KContext) -> c_int {
    // SAFETY: the handler and one value are there, and a C function has room for more.
    unsafe {
        api::lua_pushlightuserdata(state, marker());
        api::lua_pushinteger(state, status.into());
        api::lua_pushvalue(state, 2);
    }
    3
}

/// Calls its upvalue, which asks the scheduler and makes sure that this thread can yield.
unsafe extern "C-unwind" fn wait(state: RawState) -> c_int {
    // SAFETY: a C function has room for one more value. A call without a continuation would
    // make the thread look as if it could not yield.
    unsafe {
        api::lua_pushvalue(state, api::lua_upvalueindex(1));
        api::lua_insert(state, 1);
        api::lua_callk(state, api::lua_gettop(state) - 1, 0, 0, Some(wake));
        wake(state, api::LUA_OK, 0)
    }
}

/// Yields until it is given the marker, whether the wait succeeded, and a value.
unsafe extern "C-unwind" fn wake(state: RawState, _: c_int, _: api::lua_KContext) -> c_int {
    // SAFETY: this frame owns nothing, and only `resume` has the marker.
    unsafe {
        if api::lua_gettop(state) != 3 || api::lua_touserdata(state, 1) != marker() {
            api::lua_settop(state, 0);
            api::lua_pushlightuserdata(state, marker());
            return api::lua_yieldk(state, 1, 0, Some(wake));
        }
        if api::lua_toboolean(state, 2) == 0 {
            api::lua_error(state);
        }
    }
    1
}

impl Stack<'_> {
    /// `lua_resume` makes these strings with no protection, so it would raise if memory ran out. While
    /// they exist, it allocates nothing.
    pub fn keep_resume_errors(self) -> Result<()> {
        for text in [
            "cannot resume dead coroutine",
            "cannot resume non-suspended coroutine",
            "C stack overflow",
        ] {
            self.push_text(text)?;
            self.set_field(api::LUA_REGISTRYINDEX, &format!("yaga {text}"))?;
        }
        Ok(())
    }

    /// Pushes a function that calls `function`, and then yields until the task is woken.
    pub fn push_wait(self, function: &'static Function) -> Result<()> {
        self.push_native_function(function)?;
        // SAFETY: `wait` takes any upvalue and any arguments.
        unsafe { self.push_closure(wait, 1) }
    }

    /// Pushes what a task is first resumed with: [`begin`], or for a waiting one the [`marker`].
    pub fn push_resume_prefix(self, is_new: bool) -> Result<()> {
        if is_new {
            // SAFETY: `begin` takes any arguments.
            return unsafe { self.push_closure(begin, 0) };
        }
        self.push_pointer(marker());
        Ok(())
    }

    /// The coroutine at `index`, and its status. Keep it there, and make no calls on it.
    fn thread(self, index: c_int) -> (Self, c_int) {
        assert!(self.type_at(index) == api::LUA_TTHREAD, "expected a thread");
        // SAFETY: it is a thread of this Lua.
        unsafe {
            let raw = api::lua_tothread(self.raw, index);
            (Self::new(self.vm(), raw), api::lua_status(raw))
        }
    }

    /// The line at which the coroutine at `index` has yielded.
    pub fn thread_position(self, index: c_int) -> Origin {
        self.thread(index).0.caller()
    }

    /// Resumes the coroutine at the absolute `index` with all the values above it.
    pub fn resume(self, index: c_int, is_new: bool) -> Result<Resumed> {
        let ((thread, status), count, mut results) = (self.thread(index), self.top() - index, 0);
        assert!(index > 0 && count > 0);
        // A script can reach a task's coroutine, and close it.
        let is_unused = || status == api::LUA_OK && thread.top() == 0 && thread.frame(0).is_none();
        if !(if is_new {
            is_unused()
        } else {
            status == api::LUA_YIELD
        }) {
            return Ok(Resumed::Closed);
        }
        thread.reserve(count.unsigned_abs() as usize)?;
        self.move_to(thread, count);
        thread.hook_as_task();
        let outer = self.vm().lua.task.replace(thread.raw);
        // SAFETY: the thread is new or suspended, it has its arguments, and resuming never raises.
        let status = self.vm().in_script(|| unsafe {
            let args = count - c_int::from(is_new);
            #[cfg(observable)]
            let _noted = super::resume::Noted::new(thread);
            api::lua_resume(thread.raw, self.raw, args, &raw mut results)
        });
        self.vm().lua.task.set(outer);
        // A script can close the coroutine, which runs code on it where no alarm reaches.
        thread.install_hook();
        let is_ours = |count: c_int| results == count && thread.userdata(-count) == marker();
        Ok(match status {
            api::LUA_YIELD if is_ours(1) => {
                thread.pop(1);
                Resumed::Waiting
            }
            api::LUA_YIELD => Resumed::Yielded,
            api::LUA_OK if is_ours(3) => {
                thread.move_to(self, 1);
                Resumed::Ended(thread.coerce_to_int(-1) as c_int)
            }
            api::LUA_OK => Resumed::Closed,
            _ => {
                thread.move_to(self, 1);
                Resumed::Failed(status)
            }
        })
    }

    /// Closes the coroutine at `index` if it is suspended, which runs its `<close>` variables.
    pub fn close_thread(self, index: c_int) -> Result<()> {
        let (thread, api::LUA_YIELD) = self.thread(index) else {
            return Ok(());
        };
        thread.install_hook();
        // SAFETY: it is not running, and closing never raises.
        let close = || unsafe { close_thread(thread.raw, self.raw) };
        match self.vm().in_script(close) {
            api::LUA_OK => Ok(()),
            status => {
                thread.move_to(self, 1);
                Err(self.unhandled_error(status))
            }
        }
    }
}

impl Interpreter {
    /// Fails unless the running native function was called by a task that can yield.
    pub fn check_can_wait(&self) -> Result<()> {
        let caller = self.lua.current.get();
        if caller.is_null() || caller != self.lua.task.get() {
            return Err(Error::new(
                "a task cannot wait inside a coroutine of its own",
            ));
        }
        // SAFETY: that thread is running this function.
        if unsafe { api::lua_isyieldable(caller) } == 0 {
            return Err(under_native_call());
        }
        Ok(())
    }
}
