//! A VM's hold on its Lua: the raw pointers into it, and when they may be used.

use mlua::{IntoLuaMulti, Lua};

use super::allocator::CountingAllocator;
use super::output::OutCache;
use super::trampoline::VmGuard;
use super::version::patch_coroutine_close;
use crate::Vm;
use crate::lua::fast::layout;
use crate::lua::prelude::*;

#[derive(Default)]
pub(crate) struct Attachment {
    /// Taken by `release_lua`, or for a C module by `detach`.
    owner: RefCell<Option<Lua>>,
    /// For a C module: mlua's own handle, which lasts as long as the Lua.
    pub(super) host: Option<*const Lua>,
    /// Null once Lua's memory must be left alone, which includes all the threads below.
    pub(super) guard: Cell<*const VmGuard>,
    /// The private thread that holds the registry tables.
    pub(super) tables: RawState,
    pub(super) main: RawState,
    /// The thread that called the running native function. Null while a script or the host runs.
    pub(super) current: Cell<RawState>,
    /// The thread of the running task, or null.
    pub(super) task: Cell<RawState>,
    /// The threads that have been resumed and have not yet yielded, from the outermost on.
    #[cfg(observable)]
    pub(super) resumed: RefCell<Vec<RawState>>,
    /// Set in a Lua that we started. The Lua owns it.
    pub(super) allocator: Cell<Option<*const CountingAllocator>>,
    pub(super) out_cache: OutCache,
}

impl Attachment {
    /// Checks `lua`, and returns it a guard and a private thread.
    pub fn new(lua: Lua) -> Result<Self> {
        patch_coroutine_close(&lua)?;
        let (mut this, mut fits) = (Self::default(), Ok(()));
        // SAFETY: the closure owns nothing, and mlua runs it as a protected C function.
        unsafe {
            lua.exec_raw::<()>((), |state| {
                fits = layout::check(state);
                if fits.is_err() || VmGuard::find(state).is_some_and(VmGuard::is_open) {
                    return;
                }
                this.guard.set(VmGuard::push(state));
                this.tables = api::lua_newthread(state);
                api::lua_setiuservalue(state, -2, 1);
                api::lua_rawgeti(state, api::LUA_REGISTRYINDEX, api::LUA_RIDX_MAINTHREAD);
                this.main = api::lua_tothread(state, -1);
                api::lua_settop(state, 0);
            })?;
        }
        fits?;
        if !this.is_open() {
            return Err(Error::new("this Lua already has a `Vm`"));
        }
        this.owner.replace(Some(lua));
        Ok(this)
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !self.guard.get().is_null()
    }

    pub fn handle(&self) -> Option<Lua> {
        self.owner.borrow().clone()
    }

    /// The Lua of a `Vm`, while it is open.
    pub fn lua_of(vm: &Vm) -> Option<&Lua> {
        let vm: &Interpreter = (&**vm.backend() as &dyn std::any::Any).downcast_ref()?;
        // SAFETY: no Rust frame that could use a host's handle outlasts `lua_close`. Without one,
        // only `release_lua` changes the cell, and only once the `Vm` has been dropped.
        unsafe {
            match vm.lua.is_open().then_some(vm.lua.host)? {
                Some(host) => host.as_ref(),
                None => vm.lua.owner.try_borrow_unguarded().ok()?.as_ref(),
            }
        }
    }
}

impl Interpreter {
    /// Creates the registry tables, runs `set_up`, and then lets Lua call native functions.
    pub fn attach(self: &Rc<Self>, set_up: impl FnOnce(Stack<'_>) -> Result<()>) -> Result<()> {
        self.with(|stack| {
            stack.create_registry_tables()?;
            set_up(stack)?;
            // SAFETY: `with` checked the pointer, and `detach` clears the guard before the VM goes.
            unsafe { &*self.lua.guard.get() }.vm.set(Rc::as_ptr(self));
            Ok(())
        })
    }

    /// Runs `body` under mlua's lock, unless Lua's memory is out of reach.
    #[inline(always)]
    pub(super) fn locked<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        if !self.lua.is_open() {
            return None;
        }
        // While `close` drops the Lua, only finalizers get here, and mlua runs those alone.
        Some(match if SEND { self.lua.handle() } else { None } {
            Some(lua) => lua.exec_raw_lua(|_| body()),
            None => body(),
        })
    }

    /// The thread to make calls on.
    ///
    /// Lua counts nested C calls along the chain of running threads. A call on any other thread
    /// would restart that count, and let a recursion overflow the machine's stack.
    #[inline(always)]
    pub fn running_thread(&self) -> RawState {
        if !self.lua.current.get().is_null() {
            return self.lua.current.get();
        }
        // mlua knows which coroutine called a hand-written function.
        crate::sys::out_of_line(|| match &*self.lua.owner.borrow() {
            Some(lua) => lua.exec_raw_lua(|raw| raw.state()),
            None => self.lua.main,
        })
    }

    /// Runs `body`, which hands control to a script and must not unwind.
    #[inline(always)]
    pub fn in_script<R>(&self, body: impl FnOnce() -> R) -> R {
        let caller = self.lua.current.replace(std::ptr::null_mut());
        let result = body();
        self.lua.current.set(caller);
        result
    }

    /// Runs `body` on the running thread's stack, and removes what it leaves there.
    #[inline(always)]
    pub fn with<R>(&self, body: impl FnOnce(Stack<'_>) -> Result<R>) -> Result<R> {
        let result = self.locked(|| {
            // SAFETY: the Lua is open and locked, and this is its running thread.
            let stack = unsafe { Stack::new(self, self.running_thread()) };
            stack.reserve(0)?;
            let _restore = Restore(stack, stack.top());
            stack.restore_if_lifted()?;
            body(stack)
        });
        result.unwrap_or_else(|| Err(error!(Gone, "the Lua VM has closed")))
    }

    /// Unlinks the VM and its Lua for good. The caller has mlua's lock, or is a finalizer.
    pub(super) fn detach(&self) {
        // SAFETY: the pointer is nulled before the guard's memory goes.
        if let Some(guard) = unsafe { self.lua.guard.replace(std::ptr::null()).as_ref() } {
            guard.vm.set(std::ptr::null());
        }
        // While any handle remains, mlua's values take the Lua to be open, even as they drop.
        if self.state().guest.get().is_some() {
            drop(self.lua.owner.take());
        }
    }

    /// Lets go of the Lua. If nothing else holds it, it closes, and finalizers still have the API.
    pub fn release_lua(&self) {
        self.restore_allocator();
        let lua = match self.state().guest.get() {
            Some(_) => self.lua.handle(),
            None => self.lua.owner.take(),
        };
        let Some(lua) = lua else { return };
        let weak = lua.weak();
        drop(lua);
        if let Some(lua) = weak.try_upgrade() {
            lua.exec_raw_lua(|_| {
                // Failing to tidy up is no reason to stay attached.
                let _ = self.with(|stack| stack.uninstall());
                let _ = self.with(|stack| stack.remove_searcher().and(stack.drop_helpers()));
                if self.lua.is_open() {
                    // SAFETY: the thread is alive, and the VM is detached before it is used again.
                    unsafe { api::lua_settop(self.lua.tables, 0) };
                }
                self.detach();
            });
        }
        self.lua.guard.set(std::ptr::null());
    }

    /// Enters the VM of `lua`, and runs `body` on a stack that holds only `args`. Also returns the
    /// first value that it leaves there.
    pub fn with_mlua<T>(
        lua: &Lua,
        args: impl IntoLuaMulti,
        body: impl FnOnce(Stack<'_>) -> Result<T>,
    ) -> Result<(T, mlua::Value)> {
        let mut found = None;
        // SAFETY: the closure owns nothing, and mlua runs it as a protected C function.
        unsafe {
            lua.exec_raw::<()>((), |state| {
                found = VmGuard::find(state).map(|guard| guard.vm().map(Interpreter::rc))
            })?;
        }
        let vm = found
            .ok_or_else(|| Error::new("this Lua has no `Vm`: wrap it with `Vm::from_lua`"))?
            .map_err(|refusal| Error::of(ErrorKind::Gone, refusal.to_string_lossy()))?;
        crate::vm::enter(&(Rc::clone(&vm) as Rc<dyn Backend>), || {
            let mut result = None;
            // SAFETY: nothing in the closure raises or unwinds, and mlua holds its lock.
            let value = unsafe {
                lua.exec_raw(args, |state| {
                    let stack = Stack::new(&vm, state);
                    let convert = || stack.restore_if_lifted().and_then(|()| body(stack));
                    if result.insert(catch_panic(convert)).is_err() {
                        stack.set_top(0);
                    }
                })?
            };
            let result = result.ok_or_else(|| Error::new("mlua did not run the conversion"))?;
            Ok((result?, value))
        })
    }
}

impl Drop for Interpreter {
    /// Matters only for a VM that failed to start, and so was never closed.
    fn drop(&mut self) {
        self.locked(|| self.detach());
    }
}
