//! The way from Lua into Rust.
//!
//! The host may keep its `mlua::Lua` after the `Vm` has gone, or send it to another thread. So
//! our functions reach the VM only through a gate, which lives in Lua's memory and checks both.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::deferred::Deferred;
use super::inlined as ffi;
use super::layout::Thread;
use super::protect::State;
use super::stack::Stack;
use super::version::SEND;
use super::vm::Interpreter;
use crate::Result;
use crate::error::contain;
use crate::script::{Backend, Out};

/// The registry's key for the newest gate.
const KEY: &CStr = c"yaga.vm";

/// What a function's body gives in place of a count of results once it has pushed an error.
const RAISE: c_int = -1;

pub(super) struct Gate {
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
            if let Ok(vm) = gate.vm() {
                vm.detach();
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
            ffi::lua_setfield(state, ffi::LUA_REGISTRYINDEX, KEY.as_ptr());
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
            ffi::lua_getfield(state, ffi::LUA_REGISTRYINDEX, KEY.as_ptr());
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
        if SEND && self.thread != this_thread() {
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
pub(super) trait Body: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static {}

impl<F: Fn(Stack<'_>) -> Result<c_int> + Copy + 'static> Body for F {}

/// The index of a value that was given to [`Stack::push_function`], counted from 1.
pub(super) const fn upvalue(number: c_int) -> c_int {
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

/// With [`thunk_trampoline`], the only frame of ours that a script's error is raised from.
unsafe extern "C-unwind" fn trampoline<F: Body>(state: State) -> c_int {
    // SAFETY: `push_function` made the closure. This frame owns nothing, so Lua may jump out.
    unsafe {
        let (gate, body) = bound::<F>(state);
        run_or_raise(state, gate, body)
    }
}

unsafe extern "C-unwind" fn thunk_trampoline<F>(state: State) -> c_int
where
    F: Fn(Stack<'_>, Out<'_>) -> Result<()> + Copy,
{
    let deferred = &Deferred::new();
    // SAFETY: `push_thunk` made the closure. Nothing in this frame needs dropping, so Lua may
    // jump out.
    unsafe {
        let (gate, body) = bound::<F>(state);
        let results = run_or_raise(
            state,
            gate,
            #[inline(always)]
            move |stack: Stack<'_>| {
                let base = stack.top();
                body(stack, stack.out_through(deferred))?;
                Ok(stack.top() - base)
            },
        );
        deferred.deliver(state, results)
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
    if stack.vm.shared().running.get() == 0 {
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
    let outcome = contain(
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

/// What a value of ours is. Its metatable says so, in a way that scripts cannot read or forge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A userdata with a struct in it.
    Inline,
    /// A userdata with a token of the vault in it.
    Held,
    Enumerator,
    /// The table that stands for a type or a subclass.
    Type,
}

impl Kind {
    /// The position of the tag in a metatable.
    pub const POSITION: i64 = 1;

    #[inline(always)]
    pub fn of_tag(tag: *mut c_void, vm: &Interpreter) -> Option<Self> {
        match tag.addr().wrapping_sub(vm.gate.get().addr()) {
            0 => Some(Self::Inline),
            1 => Some(Self::Held),
            2 => Some(Self::Enumerator),
            3 => Some(Self::Type),
            _ => None,
        }
    }

    /// An address inside the gate, which nothing else in this Lua has reason to use.
    pub fn tag(self, vm: &Interpreter) -> *mut c_void {
        vm.gate
            .get()
            .wrapping_byte_add(self as usize)
            .cast_mut()
            .cast()
    }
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
        self.push_bound(0, body, thunk_trampoline::<F>)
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

    /// `None` for a value that is not this VM's.
    #[inline(always)]
    pub fn kind(self, index: c_int) -> Option<Kind> {
        // A table's first position is always in its array once it has been there.
        if let Some(thread) = self.direct() {
            let value = thread.get(index)?;
            return self.vm.kind_under(match value.userdata() {
                Some(userdata) => userdata.metatable()?,
                None => value.table()?.metatable()?,
            });
        }
        if !self.push_metatable(index) {
            return None;
        }
        self.raw_get_at(-1, Kind::POSITION);
        let tag = self.userdata(-1);
        self.pop(2);
        Kind::of_tag(tag, self.vm)
    }
}
