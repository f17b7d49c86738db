//! The C functions through which Lua calls Rust.
//!
//! The host may keep its `mlua::Lua` after the `Vm` has gone, or send it to another thread. So a
//! trampoline reaches the VM only through a [`VmGuard`], which lives in Lua's memory and checks both.

use std::ffi::CStr;

use super::output::Deferred;
use super::userdata::{PADDING, payload_in};
use crate::lua::fast::layout::Thread;
use crate::lua::prelude::*;
use crate::sys::thread;

/// Its address is the key, in Lua's registry, of the newest guard of this copy of the runtime.
static KEY: u8 = 0;

/// Whether a Lua can reach another thread. A program that loads a C module may move its own.
const MAY_MOVE: bool = SEND || cfg!(not(any(feature = "lua", feature = "lua55")));

/// What a function's body gives in place of a count of results once it has pushed an error.
const RAISE: c_int = -1;

pub(crate) struct VmGuard {
    thread: u64,
    /// Null until the VM has started, and once it has closed.
    pub(super) vm: Cell<*const Interpreter>,
}

impl VmGuard {
    /// Pushes a guard that has no VM yet. It stays in Lua's registry until Lua closes.
    ///
    /// # Safety
    /// It may raise, and needs three free slots.
    pub unsafe fn push(state: RawState) -> *const Self {
        unsafe extern "C-unwind" fn lua_is_closing(state: RawState) -> c_int {
            // SAFETY: only a guard has this finalizer.
            let guard = unsafe { &*payload_in::<VmGuard>(api::lua_touserdata(state, 1)) };
            if let Ok(vm) = guard.vm().map(Interpreter::rc) {
                vm.evict_guest();
                vm.detach();
            // SAFETY: only a C module's Lua closes on another thread with the guard open. Its VM
            // then leaks. The host's own locking keeps the VM's thread from using it meanwhile.
            } else if let Some(vm) = unsafe { guard.vm.get().as_ref() } {
                vm.detach();
                vm.state().open.set(false);
            }
            0
        }
        // SAFETY: promised by the caller. The guard is written before it gets its finalizer.
        unsafe {
            let memory = api::lua_newuserdatauv(state, size_of::<Self>() + PADDING, 1);
            let guard = payload_in::<Self>(memory);
            guard.write(Self {
                thread: thread::id(),
                vm: Cell::new(std::ptr::null()),
            });
            api::lua_createtable(state, 0, 1);
            api::lua_pushcfunction(state, lua_is_closing);
            api::lua_setfield(state, -2, c"__gc".as_ptr());
            api::lua_setmetatable(state, -2);
            api::lua_pushvalue(state, -1);
            api::luaL_ref(state, api::LUA_REGISTRYINDEX);
            api::lua_pushvalue(state, -1);
            api::lua_rawsetp(state, api::LUA_REGISTRYINDEX, (&raw const KEY).cast());
            guard
        }
    }

    /// The newest guard of this Lua.
    ///
    /// # Safety
    /// It may raise, and needs a free slot. The guard lasts as long as the Lua.
    pub unsafe fn find<'a>(state: RawState) -> Option<&'a Self> {
        // SAFETY: promised by the caller, and only `push` writes to this key.
        unsafe {
            api::lua_rawgetp(state, api::LUA_REGISTRYINDEX, (&raw const KEY).cast());
            let guard = payload_in::<Self>(api::lua_touserdata(state, -1)).as_ref();
            api::lua_pop(state, 1);
            guard
        }
    }

    pub fn is_open(&self) -> bool {
        !self.vm.get().is_null()
    }

    /// The VM, or why it cannot be used.
    #[inline]
    pub fn vm(&self) -> Result<&Interpreter, &'static CStr> {
        if MAY_MOVE && self.thread != thread::id() {
            return Err(c"native objects can be used only on the thread that made their VM");
        }
        // SAFETY: a VM clears its guard before it is dropped, and this is its thread.
        unsafe { self.vm.get().as_ref() }.ok_or(c"the VM that made this native object has closed")
    }
}

/// A function's first upvalue.
#[derive(Clone, Copy)]
struct ClosureData<F> {
    guard: *const VmGuard,
    body: F,
}

/// The Rust side of a Lua function. It pushes its results, and returns how many there are.
pub(crate) trait Body: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static {}

impl<F: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static> Body for F {}

/// A function that writes its results to [`Stack::out_through`], as a generated one does.
pub(crate) trait Thunk: Fn(Stack<'_>, &Deferred) -> Result<()> + Copy + 'static {}

impl<F: Fn(Stack<'_>, &Deferred) -> Result<()> + Copy + 'static> Thunk for F {}

/// The index of a value that was given to [`Stack::push_function`], counted from 1.
pub(crate) const fn upvalue(number: c_int) -> c_int {
    api::lua_upvalueindex(number + 1)
}

/// # Safety
/// The running function's first upvalue must be a `ClosureData<F>`.
#[inline(always)]
unsafe fn closure_data<'a, F: Copy>(state: RawState) -> (&'a VmGuard, F) {
    // SAFETY: promised by the caller. A guard lasts as long as its Lua.
    unsafe {
        let place = match Thread::of(state) {
            Some(thread) => thread.first_upvalue().cast(),
            None => api::lua_touserdata(state, api::lua_upvalueindex(1)),
        };
        let data = payload_in::<ClosureData<F>>(place).read();
        (&*data.guard, data.body)
    }
}

/// Runs a [`Body`], and raises its error once no Rust frame owns anything.
unsafe extern "C-unwind" fn trampoline<F: Body>(state: RawState) -> c_int {
    // SAFETY: `push_function` made the closure. This frame owns nothing, so Lua may jump out.
    unsafe {
        let (guard, body) = closure_data::<F>(state);
        run_erased(state, guard, &body)
    }
}

/// The part of [`trampoline`] that is compiled only once.
///
/// # Safety
/// It may raise.
#[inline(never)]
unsafe fn run_erased(
    state: RawState,
    guard: &VmGuard,
    body: &dyn Fn(Stack<'_>) -> Result<c_int>,
) -> c_int {
    // SAFETY: this frame owns nothing, so Lua may jump out.
    unsafe {
        run_or_raise(
            state,
            guard,
            #[inline(always)]
            move |stack| body(stack).inspect(|&results| stack.check_stack(results, 0)),
        )
    }
}

unsafe extern "C-unwind" fn thunk_trampoline<F: Thunk>(state: RawState) -> c_int {
    let deferred = &Deferred::new();
    // SAFETY: `push_thunk` made the closure. This frame owns nothing, so Lua may jump out.
    unsafe {
        let (guard, body) = closure_data::<F>(state);
        let results = run_or_raise(
            state,
            guard,
            #[inline(always)]
            move |stack: Stack<'_>| {
                let base = stack.top();
                body(stack, deferred)?;
                Ok(stack.top() - base)
            },
        );
        deferred.deliver(state, results)
    }
}

/// What the fast path of `__index` or `__newindex` has found.
pub(crate) enum Lookup {
    /// The work is done, and any result has been pushed.
    Done,
    Field(&'static Field),
    /// The slow path must decide.
    Slow,
}

/// Most uses of `__index` only find a method, and need none of what [`run_body`] sets up.
unsafe extern "C-unwind" fn index_trampoline<L, F>(state: RawState) -> c_int
where
    L: Fn(Stack<'_>) -> Lookup + Copy,
    F: Fn(Stack<'_>, Option<&'static Field>) -> Result<()> + Copy,
{
    /// # Safety
    /// It may raise.
    #[inline(never)]
    unsafe fn finish(
        state: RawState,
        guard: &VmGuard,
        field: Option<&'static Field>,
        body: impl Fn(Stack<'_>, Option<&'static Field>) -> Result<()> + Copy,
    ) -> c_int {
        // SAFETY: this frame owns nothing, so Lua may jump out.
        unsafe {
            run_or_raise(
                state,
                guard,
                #[inline(always)]
                move |stack| body(stack, field).map(|()| 1),
            )
        }
    }
    // SAFETY: `push_with_fast_path` made the closure. This frame owns nothing, so Lua may jump out.
    unsafe {
        let (guard, (look, body)) = closure_data::<(L, F)>(state);
        let lookup = match guard.vm() {
            Ok(vm) => look(Stack::new(vm, state)),
            Err(_) => Lookup::Slow,
        };
        match lookup {
            Lookup::Done => 1,
            Lookup::Field(field) => finish(state, guard, Some(field), body),
            Lookup::Slow => finish(state, guard, None, body),
        }
    }
}

/// # Safety
/// It may raise.
#[inline(always)]
unsafe fn run_or_raise(
    state: RawState,
    guard: &VmGuard,
    body: impl Fn(Stack<'_>) -> Result<c_int> + Copy,
) -> c_int {
    // SAFETY: promised by the caller.
    unsafe {
        match guard.vm() {
            Ok(vm) => match enter_and_run(Stack::new(vm, state), body) {
                RAISE => api::lua_error(state),
                results => results,
            },
            Err(refusal) => api::luaL_error(state, c"%s".as_ptr(), refusal.as_ptr()),
        }
    }
}

unsafe extern "C-unwind" fn finalizer<F: Body>(state: RawState) -> c_int {
    // SAFETY: `define_finalizer` made the closure, and Lua passes the object. This frame owns
    // nothing, so Lua may jump out.
    unsafe {
        let (guard, body) = closure_data::<F>(state);
        let run = |vm| enter_and_run(Stack::new(vm, state), body);
        match guard.vm().map(run) {
            Ok(RAISE) => api::lua_error(state),
            // On another thread, setting the metatable again leaves it to a later collection.
            Err(_) if guard.is_open() && api::lua_getmetatable(state, 1) != 0 => {
                api::lua_setmetatable(state, 1);
            }
            _ => {}
        }
        0
    }
}

#[inline(always)]
fn enter_and_run(stack: Stack<'_>, body: impl Fn(Stack<'_>) -> Result<c_int> + Copy) -> c_int {
    if stack.state().running.get() == 0 {
        // A copy, so that the usual path can keep its own in registers.
        enter_from_mlua(stack, &{ body })
    } else {
        run_body(stack, body)
    }
}

/// Enters the VM for a script that the host started through mlua, so that it stays open.
#[cold]
#[inline(never)]
fn enter_from_mlua(stack: Stack<'_>, body: &dyn Fn(Stack<'_>) -> Result<c_int>) -> c_int {
    let vm: Rc<dyn Backend> = stack.vm().rc();
    crate::vm::enter(&vm, || Ok(run_body(stack, body))).unwrap_or_else(|error| {
        stack.set_top(0);
        stack.push_text_or_failure(&error.message());
        RAISE
    })
}

#[inline(always)]
fn run_body(stack: Stack<'_>, body: impl Fn(Stack<'_>) -> Result<c_int>) -> c_int {
    let outer = stack.vm().lua.current.replace(stack.raw);
    let mut results = RAISE;
    let outcome = catch_panic(
        #[inline(always)]
        || {
            stack.restore_if_lifted()?;
            results = body(stack)?;
            Ok(())
        },
    );
    if let Err(error) = outcome {
        stack.prepare_to_raise(error);
    }
    stack.vm().lua.current.set(outer);
    results
}

impl Stack<'_> {
    /// Replaces the top `upvalues` values by a function, which finds them with [`upvalue`].
    pub fn push_function<F: Body>(self, upvalues: u8, body: F) -> Result<()> {
        // SAFETY: the trampoline is the one for `F`.
        unsafe { self.push_with_data(upvalues, body, trampoline::<F>) }
    }

    pub fn push_thunk<F: Thunk>(self, body: F) -> Result<()> {
        // SAFETY: the trampoline is the one for `F`.
        unsafe { self.push_with_data(0, body, thunk_trampoline::<F>) }
    }

    /// Replaces the table on top by a function for `__index` or `__newindex`, whose upvalue it is. `look`
    /// is the fast path. `body` gets the field, if `look` found one.
    ///
    /// # Safety
    /// `look` must not panic, must own nothing where it may raise, and must leave a value on top if it returns
    /// [`Lookup::Done`].
    pub unsafe fn push_with_fast_path<L, F>(self, look: L, body: F) -> Result<()>
    where
        L: Fn(Stack<'_>) -> Lookup + Copy + 'static,
        F: Fn(Stack<'_>, Option<&'static Field>) -> Result<()> + Copy + 'static,
    {
        // SAFETY: the trampoline is the one for these types.
        unsafe { self.push_with_data(1, (look, body), index_trampoline::<L, F>) }
    }

    /// Sets a metatable's `__gc`.
    pub fn define_finalizer<F: Body>(self, table: c_int, body: F) -> Result<()> {
        let table = self.absolute(table);
        // SAFETY: the trampoline is the one for `F`.
        unsafe { self.push_with_data(0, body, finalizer::<F>) }?;
        self.set_field(table, "__gc")
    }

    /// # Safety
    /// `entry` must be a trampoline that expects a `ClosureData<F>`.
    unsafe fn push_with_data<F: Copy + 'static>(
        self,
        upvalues: u8,
        body: F,
        entry: api::lua_CFunction,
    ) -> Result<()> {
        let guard = self.vm().lua.guard.get();
        self.push_plain(ClosureData { guard, body }, 0)?;
        // SAFETY: promised by the caller.
        unsafe { self.close_over_data(upvalues, entry) }
    }

    /// # Safety
    /// `entry` must be a trampoline that expects the `ClosureData` on top.
    #[inline(never)]
    unsafe fn close_over_data(self, upvalues: u8, entry: api::lua_CFunction) -> Result<()> {
        self.insert(-c_int::from(upvalues) - 1);
        // SAFETY: promised by the caller.
        unsafe { self.push_closure(entry, upvalues.strict_add(1)) }
    }

    /// Puts a function into a table.
    pub fn define<F: Body>(self, table: c_int, name: &str, body: F) -> Result<()> {
        self.define_as(table, name, &|| self.push_function(0, body))
    }

    #[inline(never)]
    fn define_as(self, table: c_int, name: &str, push: &dyn Fn() -> Result<()>) -> Result<()> {
        let table = self.absolute(table);
        push()?;
        self.set_field(table, name)
    }
}
