//! Tasks, as coroutines.
//!
//! Yielding jumps as raising does. So the four C functions here own nothing.

use std::ffi::{c_int, c_void};
use std::rc::Rc;

use super::ffi::protect::{State, protected};
use super::ffi::registry::Shelf;
use super::ffi::stack::Stack;
use super::ffi::version::{close_thread, ffi};
use super::report::located;
use super::vm::Interpreter;
use crate::backend::{
    Coroutine, Coroutines, Start, Step, TaskValue, under_native_call, unexpected_yield,
};
use crate::binding::{Argument, Function, Out};
use crate::handle::Token;
use crate::sys::Origin;
use crate::{Error, ErrorKind, Object, Result};

/// What a waiting task and the scheduler pass each other, to tell themselves from a script.
fn password() -> *mut c_void {
    static PASSWORD: u8 = 0;
    (&raw const PASSWORD).cast_mut().cast()
}

/// A task's body. It takes the message handler, the function and its arguments.
unsafe extern "C-unwind" fn begin(state: State) -> c_int {
    // SAFETY: `resume` passes at least two values.
    unsafe {
        let status = ffi::lua_pcallk(state, ffi::lua_gettop(state) - 2, 1, 1, 0, Some(end));
        end(state, status, 0)
    }
}

/// Gives the password, the status, and the result or the error.
unsafe extern "C-unwind" fn end(state: State, status: c_int, _: ffi::lua_KContext) -> c_int {
    // SAFETY: the handler and one value are there, and a C function has room for more.
    unsafe {
        ffi::lua_pushlightuserdata(state, password());
        ffi::lua_pushinteger(state, status.into());
        ffi::lua_pushvalue(state, 2);
    }
    3
}

/// Calls its upvalue, which asks the scheduler and makes sure that this thread can yield.
unsafe extern "C-unwind" fn wait(state: State) -> c_int {
    // SAFETY: a C function has room for one more value. A call without a continuation would
    // make the thread look as if it could not yield.
    unsafe {
        ffi::lua_pushvalue(state, ffi::lua_upvalueindex(1));
        ffi::lua_insert(state, 1);
        ffi::lua_callk(state, ffi::lua_gettop(state) - 1, 0, 0, Some(wake));
        wake(state, ffi::LUA_OK, 0)
    }
}

/// Yields until it is given the password, whether the wait succeeded, and a value.
unsafe extern "C-unwind" fn wake(state: State, _: c_int, _: ffi::lua_KContext) -> c_int {
    // SAFETY: this frame owns nothing, and only `resume` has the password.
    unsafe {
        if ffi::lua_gettop(state) != 3 || ffi::lua_touserdata(state, 1) != password() {
            ffi::lua_settop(state, 0);
            ffi::lua_pushlightuserdata(state, password());
            return ffi::lua_yieldk(state, 1, 0, Some(wake));
        }
        if ffi::lua_toboolean(state, 2) == 0 {
            ffi::lua_error(state);
        }
    }
    1
}

impl Stack<'_> {
    pub(super) fn push_wait(self, function: &'static Function) -> Result<()> {
        self.push_native_function(function)?;
        self.push_closure(wait, 1)
    }

    fn push_thread(self) -> Result<()> {
        // SAFETY: the stack has headroom, and the closure owns nothing.
        match unsafe { protected(self.state, 0, 1, |state| _ = ffi::lua_newthread(state)) } {
            ffi::LUA_OK => Ok(()),
            _ => Err(Error::of(ErrorKind::Memory, "not enough memory")),
        }
    }

    fn push_pinned(self, object: &Object) -> Result<()> {
        self.fetch(Shelf::Roots, object.require()?.token);
        Ok(())
    }

    /// Moves the top `count` values to another thread, which has room for them.
    fn pass(self, other: Self, count: c_int) {
        // SAFETY: both are threads of one Lua, and it never raises.
        unsafe { ffi::lua_xmove(self.state, other.state, count) };
    }

    /// The thread on top.
    fn thread(self) -> Self {
        // SAFETY: it never raises.
        let state = unsafe { ffi::lua_tothread(self.state, -1) };
        Self { state, ..self }
    }

    /// A script can reach a task's coroutine, and close it.
    fn is_suspended(self) -> bool {
        // SAFETY: it never raises.
        unsafe { ffi::lua_status(self.state) == ffi::LUA_YIELD }
    }

    /// Runs the `<close>` variables of a thread that is not running.
    fn close(self, thread: Self) -> Result<()> {
        thread.watch();
        // SAFETY: it is not running, and closing protects itself.
        let close = || unsafe { close_thread(thread.state, self.state) };
        match self.vm.in_script(close) {
            ffi::LUA_OK => Ok(()),
            status => {
                thread.pass(self, 1);
                Err(self.unhandled_error(status))
            }
        }
    }

    /// The error on top, which no message handler has seen.
    fn unhandled_error(self, status: c_int) -> Error {
        self.vm.caught.take();
        match self.text(-1) {
            Some(text) if status != ffi::LUA_ERRMEM => located(text),
            _ => self.script_error(status),
        }
    }
}

impl Coroutines for Interpreter {
    fn create(&self, start: Start, args: Vec<TaskValue>) -> Result<Box<dyn Coroutine>> {
        Ok(Box::new(Thread {
            vm: self.rc(),
            call: Some((start, args)),
            thread: Object::default(),
        }))
    }

    fn describe(&self, function: Token) -> Result<(Option<String>, Origin)> {
        self.with(|stack| {
            stack.help("describe", || stack.push_root(function))?;
            let found = stack.top();
            (1..=3).for_each(|at| _ = stack.raw_get_at(found, at));
            let [name, source] = [1, 2].map(|at| stack.text(found + at).map(str::to_owned));
            let origin = Origin {
                file: source.and_then(|it| Some(it.strip_prefix(['@', '='])?.to_owned())),
                line: stack.int(found + 3).and_then(|it| it.try_into().ok()),
                traceback: None,
            };
            Ok((name, origin))
        })
    }

    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()> {
        let caller = self.current.get();
        if caller != self.task.get() {
            let message = "a task cannot wait inside a coroutine of its own";
            return Err(Error::new(message));
        }
        // SAFETY: that thread is running this function.
        if unsafe { ffi::lua_isyieldable(caller) } == 0 {
            return Err(under_native_call());
        }
        out.nothing()
    }
}

struct Thread {
    vm: Rc<Interpreter>,
    /// Until it first runs.
    call: Option<(Start, Vec<TaskValue>)>,
    thread: Object,
}

impl Thread {
    /// Pushes what the thread is resumed with, and gives the thread.
    fn prepare<'a>(&mut self, stack: Stack<'a>, wake: Result<TaskValue>) -> Result<Stack<'a>> {
        if let Some((start, args)) = self.call.take() {
            stack.push_thread()?;
            let thread = stack.thread();
            self.thread = stack.input(stack.top()).pin()?;
            stack.pop(1);
            stack.reserve(args.len())?;
            stack.push_closure(begin, 0)?;
            stack.push_handler();
            match &start {
                Start::Function(function, _) => stack.push_pinned(function)?,
                Start::Method(owner, name) => {
                    if !stack.push_member_of(Some(owner.require()?.token), name)? {
                        let message = format!("the object has no method `{name}`");
                        return Err(Error::of(ErrorKind::Member, message));
                    }
                    stack.push_pinned(owner)?;
                }
            }
            args.iter().try_for_each(|it| it.emit(stack.out()))?;
            return Ok(thread);
        }
        stack.push_pinned(&self.thread)?;
        let thread = stack.thread();
        stack.pop(1);
        stack.push_pointer(password());
        stack.push_bool(true);
        let top = stack.top();
        if let Err(error) = wake.and_then(|value| value.emit(stack.out())) {
            stack.set_top(top - 1);
            stack.push_bool(false);
            stack.push_raised(&error)?;
        }
        Ok(thread)
    }
}

impl Coroutine for Thread {
    fn resume(&mut self, wake: Result<TaskValue>) -> Result<Step> {
        let vm = self.vm.clone();
        vm.with(|stack| {
            let (base, is_new) = (stack.top(), self.call.is_some());
            let thread = self.prepare(stack, wake)?;
            if !is_new && !thread.is_suspended() {
                return Err(closed_by_script());
            }
            let (count, mut results) = (stack.top() - base, 0);
            thread.reserve(count.unsigned_abs() as usize)?;
            stack.pass(thread, count);
            thread.watch();
            let outer = vm.task.replace(thread.state);
            // SAFETY: the thread is new or suspended, it is pinned, and resuming protects itself.
            let status = vm.in_script(|| unsafe {
                let args = count - c_int::from(is_new);
                ffi::lua_resume(thread.state, stack.state, args, &raw mut results)
            });
            vm.task.set(outer);
            let is_ours = |count: c_int| results == count && thread.userdata(-count) == password();
            match status {
                ffi::LUA_YIELD if is_ours(1) => {
                    thread.pop(1);
                    Ok(Step::Waiting)
                }
                // Nothing can raise an error in `coroutine.yield`, so it ends the task.
                ffi::LUA_YIELD => {
                    let origin = thread.caller();
                    stack.close(thread)?;
                    Err(unexpected_yield().with_origin(origin))
                }
                ffi::LUA_OK if is_ours(3) => {
                    thread.pass(stack, 2);
                    match stack.int(-2).and_then(|it| c_int::try_from(it).ok()) {
                        Some(status) if status > ffi::LUA_YIELD => Err(stack.script_error(status)),
                        _ if stack.is_nil(-1) => Ok(Step::Returned(Object::default())),
                        _ => stack.input(stack.top()).pin().map(Step::Returned),
                    }
                }
                ffi::LUA_OK => Err(closed_by_script()),
                _ => {
                    thread.pass(stack, 1);
                    Err(stack.unhandled_error(status))
                }
            }
        })
    }

    fn position(&self) -> Result<Origin> {
        self.vm.with(|stack| {
            stack
                .push_pinned(&self.thread)
                .map(|()| stack.thread().caller())
        })
    }

    fn close(&mut self) -> Result<()> {
        if self.thread.is_nil() {
            return Ok(());
        }
        self.vm.with(|stack| {
            stack.push_pinned(&self.thread)?;
            match stack.thread() {
                thread if thread.is_suspended() => stack.close(thread),
                _ => Ok(()),
            }
        })
    }
}

fn closed_by_script() -> Error {
    Error::new("a script closed the task's coroutine: use the task's `cancel`")
}
