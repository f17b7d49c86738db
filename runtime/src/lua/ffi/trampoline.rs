//! The way from Lua into Rust.
//!
//! The host may keep its `mlua::Lua` after the `Vm` has gone, or send it to another thread. So
//! our functions reach the VM only through a gate, which lives in Lua's memory and checks both.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::deferred::Deferred;
use super::inlined as ffi;
use super::protect::State;
use super::stack::Stack;
use super::version::SEND;
use crate::Result;
use crate::backend::Backend;
use crate::binding::{Field, Out};
use crate::lua::fast::layout::Thread;
pub(crate) use crate::lua::types::kind::Kind;
use crate::lua::vm::Interpreter;
use crate::sys::catch_panic;

/// Its address is the registry's key for the newest gate of this copy of the runtime.
static KEY: u8 = 0;

/// Whether a Lua can reach another thread. A program that loads a C module may move its own.
const MAY_MOVE: bool = SEND || cfg!(not(any(feature = "lua", feature = "lua55")));

/// What a function's body gives in place of a count of results once it has pushed an error.
const RAISE: c_int = -1;

pub(crate) struct Gate {
    thread: u64,
    /// Null once the VM has closed.
    vm: Cell<*const Interpreter>,
}

/// Unlike an address, the number of a thread is never used again.
#[inline]
fn this_thread() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(NEXT.fetch_add(1, Ordering::Relaxed));
    }
    NUMBER.get()
}

impl Gate {
    /// Pushes a gate that is still shut. It stays in the registry until Lua closes.
    ///
    /// # Safety
    /// It may raise, and needs three free slots.
    pub unsafe fn push(state: State) -> *const Self {
        unsafe extern "C-unwind" fn lua_is_closing(state: State) -> c_int {
            // SAFETY: only a gate has this finalizer.
            let gate = unsafe { &*ffi::lua_touserdata(state, 1).cast::<Gate>() };
            if let Ok(vm) = gate.vm().map(Interpreter::rc) {
                vm.evict_guest();
                vm.detach();
            // SAFETY: only a C module's Lua closes on another thread with the gate open. Its VM
            // then leaks, and whatever let this thread have the Lua keeps the VM's own away.
            } else if let Some(vm) = unsafe { gate.vm.get().as_ref() } {
                vm.detach();
                vm.state().open.set(false);
            }
            0
        }
        // SAFETY: promised by the caller. The gate is written before it gets its finalizer.
        unsafe {
            let gate = ffi::lua_newuserdatauv(state, size_of::<Self>(), 1).cast::<Self>();
            gate.write(Self {
                thread: this_thread(),
                vm: Cell::new(std::ptr::null()),
            });
            ffi::lua_createtable(state, 0, 1);
            ffi::lua_pushcfunction(state, lua_is_closing);
            ffi::lua_setfield(state, -2, c"__gc".as_ptr());
            ffi::lua_setmetatable(state, -2);
            ffi::lua_pushvalue(state, -1);
            ffi::luaL_ref(state, ffi::LUA_REGISTRYINDEX);
            ffi::lua_pushvalue(state, -1);
            ffi::lua_rawsetp(state, ffi::LUA_REGISTRYINDEX, (&raw const KEY).cast());
            gate
        }
    }

    /// The newest gate of this Lua.
    ///
    /// # Safety
    /// It may raise, and needs a free slot. The gate lasts as long as the Lua.
    pub unsafe fn find<'a>(state: State) -> Option<&'a Self> {
        // SAFETY: promised by the caller, and only `push` writes to this key.
        unsafe {
            ffi::lua_rawgetp(state, ffi::LUA_REGISTRYINDEX, (&raw const KEY).cast());
            let gate = ffi::lua_touserdata(state, -1).cast::<Self>().as_ref();
            ffi::lua_pop(state, 1);
            gate
        }
    }

    /// Opens the gate, or with null shuts it.
    pub fn lead_to(&self, vm: *const Interpreter) {
        self.vm.set(vm);
    }

    pub fn is_open(&self) -> bool {
        !self.vm.get().is_null()
    }

    /// The VM, or why it cannot be used.
    #[inline]
    pub fn vm(&self) -> Result<&Interpreter, &'static CStr> {
        if MAY_MOVE && self.thread != this_thread() {
            return Err(c"native objects can be used only on the thread that made their VM");
        }
        // SAFETY: a VM shuts its gate before it is dropped, and this is its thread.
        unsafe { self.vm.get().as_ref() }.ok_or(c"the VM that made this native object has closed")
    }
}

/// A function's first upvalue.
#[derive(Clone, Copy)]
struct Bound<F> {
    gate: *const Gate,
    body: F,
}

/// What a function does. Its results are the values on top of the stack, and it counts them.
pub(crate) trait Body: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static {}

impl<F: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static> Body for F {}

/// The index of a value that was given to [`Stack::push_function`], counted from 1.
pub(crate) const fn upvalue(number: c_int) -> c_int {
    ffi::lua_upvalueindex(number + 1)
}

/// # Safety
/// The running function's first upvalue must be a `Bound<F>`.
#[inline(always)]
unsafe fn bound<'a, F: Copy>(state: State) -> (&'a Gate, F) {
    // SAFETY: promised by the caller. A gate lasts as long as its Lua.
    unsafe {
        let place = match Thread::of(state) {
            Some(thread) => thread.first_upvalue(),
            None => ffi::lua_touserdata(state, ffi::lua_upvalueindex(1)).cast(),
        };
        let bound = place.cast::<Bound<F>>().read();
        (&*bound.gate, bound.body)
    }
}

/// The trampolines are the only frames of ours that a script's error is raised from.
unsafe extern "C-unwind" fn trampoline<F: Body>(state: State) -> c_int {
    // SAFETY: `push_function` made the closure. This frame owns nothing, so Lua may jump out.
    unsafe {
        let (gate, body) = bound::<F>(state);
        run_or_raise(state, gate, body)
    }
}

unsafe extern "C-unwind" fn thunk_trampoline<F>(state: State) -> c_int
where
    F: Fn(Stack<'_>, &Deferred) -> Result<()> + Copy,
{
    let deferred = &Deferred::new();
    // SAFETY: `push_late_thunk` made the closure. Nothing in this frame needs dropping, so Lua may
    // jump out.
    unsafe {
        let (gate, body) = bound::<F>(state);
        let results = run_or_raise(
            state,
            gate,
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

/// What a look at the arguments of `__index` has settled.
pub(crate) enum Lookup {
    /// The result has been pushed.
    Done,
    Field(&'static Field),
    Open,
}

/// Most uses of `__index` only find a method, and need none of what [`serve`] sets up.
unsafe extern "C-unwind" fn index_trampoline<L, F>(state: State) -> c_int
where
    L: Fn(Stack<'_>) -> Lookup + Copy,
    F: Fn(Stack<'_>, Option<&'static Field>) -> Result<()> + Copy,
{
    #[inline(never)]
    unsafe fn finish(
        state: State,
        gate: &Gate,
        field: Option<&'static Field>,
        body: impl Fn(Stack<'_>, Option<&'static Field>) -> Result<()> + Copy,
    ) -> c_int {
        // SAFETY: this frame owns nothing, so Lua may jump out.
        unsafe {
            run_or_raise(
                state,
                gate,
                #[inline(always)]
                move |stack| body(stack, field).map(|()| 1),
            )
        }
    }
    // SAFETY: `push_index` made the closure. This frame owns nothing, so Lua may jump out.
    unsafe {
        let (gate, (look, body)) = bound::<(L, F)>(state);
        let lookup = match gate.vm() {
            Ok(vm) => look(Stack { vm, state }),
            Err(_) => Lookup::Open,
        };
        match lookup {
            Lookup::Done => 1,
            Lookup::Field(field) => finish(state, gate, Some(field), body),
            Lookup::Open => finish(state, gate, None, body),
        }
    }
}

/// # Safety
/// It may raise.
#[inline(always)]
unsafe fn run_or_raise(
    state: State,
    gate: &Gate,
    body: impl Fn(Stack<'_>) -> Result<c_int> + Copy,
) -> c_int {
    // SAFETY: promised by the caller.
    unsafe {
        match gate.vm() {
            Ok(vm) => match admit(Stack { vm, state }, body) {
                RAISE => ffi::lua_error(state),
                results => results,
            },
            Err(refusal) => ffi::luaL_error(state, c"%s".as_ptr(), refusal.as_ptr()),
        }
    }
}

unsafe extern "C-unwind" fn finalizer<F: Body>(state: State) -> c_int {
    // SAFETY: `push_finalizer` made the closure, and Lua passes the object. This frame owns
    // nothing, so Lua may jump out.
    unsafe {
        let (gate, body) = bound::<F>(state);
        match gate.vm().map(|vm| admit(Stack { vm, state }, body)) {
            Ok(RAISE) => ffi::lua_error(state),
            // On another thread, setting the metatable again leaves it to a later collection.
            Err(_) if gate.is_open() && ffi::lua_getmetatable(state, 1) != 0 => {
                ffi::lua_setmetatable(state, 1);
            }
            _ => {}
        }
        0
    }
}

#[inline(always)]
fn admit(stack: Stack<'_>, body: impl Fn(Stack<'_>) -> Result<c_int> + Copy) -> c_int {
    if stack.vm.state().running.get() == 0 {
        // A copy, so that the usual path can keep its own in registers.
        serve_unannounced(stack, &{ body })
    } else {
        serve(stack, body)
    }
}

/// Serves a script that the host started through mlua, so that the VM cannot close under it.
#[cold]
#[inline(never)]
fn serve_unannounced(stack: Stack<'_>, body: &dyn Fn(Stack<'_>) -> Result<c_int>) -> c_int {
    let vm: Rc<dyn Backend> = stack.vm.rc();
    crate::vm::enter(&vm, || Ok(serve(stack, body))).unwrap_or_else(|error| {
        stack.set_top(0);
        stack.push_text_or_failure(&error.message());
        RAISE
    })
}

#[inline(always)]
fn serve(stack: Stack<'_>, body: impl Fn(Stack<'_>) -> Result<c_int>) -> c_int {
    let outer = stack.vm.current.replace(stack.state);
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
    stack.vm.current.set(outer);
    results
}

impl Stack<'_> {
    /// Replaces the top `upvalues` values by a function, which finds them with [`upvalue`].
    pub fn push_function<F>(self, upvalues: c_int, body: F) -> Result<()>
    where
        F: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static,
    {
        self.push_bound(upvalues, body, trampoline::<F>)
    }

    /// Pushes a function that writes its results, as a generated one does.
    pub fn push_thunk<F>(self, body: F) -> Result<()>
    where
        F: Fn(Stack<'_>, Out<'_>) -> Result<()> + Copy + 'static,
    {
        self.push_late_thunk(
            #[inline(always)]
            move |stack, deferred| body(stack, stack.out_through(deferred)),
        )
    }

    /// The same, for one that calls [`Stack::out_through`] itself, as late as it can.
    pub fn push_late_thunk<F>(self, body: F) -> Result<()>
    where
        F: Fn(Stack<'_>, &Deferred) -> Result<()> + Copy + 'static,
    {
        self.push_bound(0, body, thunk_trampoline::<F>)
    }

    /// Replaces the table on top by a function for `__index`, whose upvalue it is. `look` goes
    /// first, and must not allocate or panic. `body` gets the field, if `look` found one.
    pub fn push_index<L, F>(self, look: L, body: F) -> Result<()>
    where
        L: Fn(Stack<'_>) -> Lookup + Copy + 'static,
        F: Fn(Stack<'_>, Option<&'static Field>) -> Result<()> + Copy + 'static,
    {
        self.push_bound(1, (look, body), index_trampoline::<L, F>)
    }

    /// Pushes a function for `__gc`.
    pub fn push_finalizer<F>(self, body: F) -> Result<()>
    where
        F: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static,
    {
        self.push_bound(0, body, finalizer::<F>)
    }

    fn push_bound<F: Copy + 'static>(
        self,
        upvalues: c_int,
        body: F,
        entry: ffi::lua_CFunction,
    ) -> Result<()> {
        let gate = self.vm.gate.get();
        self.push_plain(Bound { gate, body }, 0)?;
        self.insert(-upvalues - 1);
        self.push_closure(entry, upvalues + 1)
    }

    /// Puts a function into a table.
    pub fn define<F>(self, table: c_int, name: &str, body: F) -> Result<()>
    where
        F: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static,
    {
        let table = self.absolute(table);
        self.push_function(0, body)?;
        self.set_field(table, name)
    }
}
