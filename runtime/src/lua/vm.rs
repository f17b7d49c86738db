//! The interpreter, and the calls that Rust makes into it.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_int, c_void};
use std::rc::{Rc, Weak};

use mlua::Lua;

use super::call::Restore;
use super::error::{Caught, Relayed};
use super::fast::layout;
use super::fast::lookup::{Landmarks, Method};
use super::ffi::protect::State;
use super::ffi::registry::{Entry, Shelf, Vault};
use super::ffi::stack::Stack;
use super::ffi::trampoline::Gate;
use super::ffi::version::{SEND, ffi, guard_coroutines};
use crate::backend::{Backend, Callee, Source, Suspect};
use crate::binding::{Argument, Class, ModuleDef, Override, Sink, SlotRef, View};
use crate::handle::Token;
use crate::vm::{VmState, enter_fast};
use crate::{Error, ErrorKind, Language, Result, Vm};

pub(super) struct Interpreter {
    shared: VmState,
    this: Weak<Self>,
    /// Taken by `close`, or for a C module by `detach`.
    pub lua: RefCell<Option<Lua>>,
    /// For a C module, whose `Vm` may outlast that: mlua's own handle, which lasts as the Lua does.
    pub landlord: Cell<*const Lua>,
    /// Null once Lua's memory must be left alone, which goes for the two threads too.
    pub gate: Cell<*const Gate>,
    /// The thread that has the shelves.
    pub private: Cell<State>,
    pub main: State,
    /// The thread that called the function of ours that is running. Null when a script or the
    /// host is running instead.
    pub current: Cell<State>,
    /// The thread of the task that is running, or null.
    pub task: Cell<State>,
    pub vault: Vault,
    pub governing: super::limits::LimitState,
    /// Whether a search for cycles has taken the roots away.
    pub lifted: Cell<bool>,
    /// Whether any subclass has had an `__index` or a `__newindex`.
    pub has_fallbacks: Cell<bool>,
    /// Whether any has had a `__gc`.
    pub has_finalizers: Cell<bool>,
    /// The instances whose `__newindex` is running.
    pub assigning: RefCell<Vec<Token>>,
    /// The classes that have been set up.
    pub classes: RefCell<Vec<&'static Class>>,
    pub landmarks: Landmarks,
    pub standing: super::output::Standing,
    /// Our entry in `package.searchers`.
    pub searcher: Cell<*const c_void>,
    pub caught: Cell<Option<Caught>>,
    pub relayed: Cell<Option<Relayed>>,
    /// The pieces so far of one of Lua's warnings.
    pub warning: Cell<String>,
    /// A C module's `Vm`, which is kept until the Lua closes.
    pub tenant: Cell<Option<Rc<Vm>>>,
}

impl Interpreter {
    pub fn new(lua: Lua) -> Result<Rc<Self>> {
        Self::start(lua, None)
    }

    /// `guest` is the name of a C module's API.
    pub fn start(lua: Lua, guest: Option<String>) -> Result<Rc<Self>> {
        guard_coroutines(&lua)?;
        let (mut made, mut fits) = (None, Ok(()));
        // SAFETY: the closure owns nothing, and mlua runs it as a protected C function.
        unsafe {
            lua.exec_raw::<()>((), |state| {
                fits = layout::check(state);
                if fits.is_err() || Gate::find(state).is_some_and(Gate::is_open) {
                    return;
                }
                let gate = Gate::push(state);
                let private = ffi::lua_newthread(state);
                ffi::lua_setiuservalue(state, -2, 1);
                ffi::lua_rawgeti(state, ffi::LUA_REGISTRYINDEX, ffi::LUA_RIDX_MAINTHREAD);
                made = Some((gate, private, ffi::lua_tothread(state, -1)));
                ffi::lua_settop(state, 0);
            })?;
        }
        fits?;
        let (gate, private, main) =
            made.ok_or_else(|| Error::new("this Lua already has a `Vm`"))?;
        let vm = Rc::new_cyclic(|this| Self {
            shared: VmState::new(Language::Lua),
            this: this.clone(),
            lua: RefCell::new(Some(lua)),
            landlord: Cell::new(std::ptr::null()),
            gate: Cell::new(gate),
            private: Cell::new(private),
            main,
            current: Cell::new(std::ptr::null_mut()),
            task: Cell::new(std::ptr::null_mut()),
            vault: Vault::default(),
            governing: Default::default(),
            lifted: Cell::new(false),
            has_fallbacks: Cell::new(false),
            has_finalizers: Cell::new(false),
            assigning: RefCell::default(),
            classes: RefCell::default(),
            landmarks: Landmarks::default(),
            standing: Default::default(),
            searcher: Cell::new(std::ptr::null()),
            caught: Cell::new(None),
            relayed: Cell::new(None),
            warning: Cell::default(),
            tenant: Cell::new(None),
        });
        vm.with(|stack| {
            // A shelf that is in use is never replaced, so the order here is that of `Shelf`.
            for weak in [Some("v"), None, None, None, Some("k")] {
                weak.map_or_else(|| stack.push_table(), |mode| stack.push_weak_table(mode))?;
                stack.stock_shelf();
            }
            stack.push_new_handler()?;
            stack.stock_shelf();
            stack.note_landmarks()?;
            stack.define_builtins()?;
            match guest {
                Some(name) => {
                    vm.shared.has_foreign_bindings.set(true);
                    let _ = vm.shared.guest.set(name);
                }
                None => stack.add_searcher()?,
            }
            // SAFETY: the gate lasts as long as the Lua, and `detach` shuts it before `vm` goes.
            unsafe { &*gate }.lead_to(Rc::as_ptr(&vm));
            stack.watch_collections()
        })?;
        Ok(vm)
    }

    pub fn rc(&self) -> Rc<Self> {
        self.this
            .upgrade()
            .expect("a VM is used only while it is counted")
    }

    /// Runs `body` under mlua's lock, unless Lua's memory is out of reach.
    #[inline(always)]
    fn locked<R>(&self, body: impl FnOnce() -> R) -> Option<R> {
        if self.gate.get().is_null() {
            return None;
        }
        // While `close` drops the Lua, only finalizers get here, and mlua runs those alone.
        let lua = if SEND {
            self.lua.borrow().clone()
        } else {
            None
        };
        Some(match lua {
            Some(lua) => lua.exec_raw_lua(|_| body()),
            None => body(),
        })
    }

    /// Lua counts nested C calls along the chain of running threads. A call on any other thread
    /// would restart that count, and let a recursion overflow the machine's stack.
    #[inline(always)]
    pub fn running_thread(&self) -> State {
        if !self.current.get().is_null() {
            return self.current.get();
        }
        self.thread_of_mlua()
    }

    /// mlua knows which coroutine called a hand-written function.
    #[inline(never)]
    fn thread_of_mlua(&self) -> State {
        let lua = self.lua.borrow();
        lua.as_ref()
            .map_or(self.main, |lua| lua.exec_raw_lua(|raw| raw.state()))
    }

    /// Runs `body`, which hands control to a script and must not unwind.
    #[inline(always)]
    pub fn in_script<R>(&self, body: impl FnOnce() -> R) -> R {
        let caller = self.current.replace(std::ptr::null_mut());
        let result = body();
        self.current.set(caller);
        result
    }

    /// Runs `body` on the running thread's stack, and removes what it leaves there.
    #[inline(always)]
    pub fn with<R>(&self, body: impl FnOnce(Stack<'_>) -> Result<R>) -> Result<R> {
        let result = self.locked(|| {
            let stack = Stack {
                vm: self,
                state: self.running_thread(),
            };
            stack.reserve(0)?;
            let _restore = Restore(stack, stack.top());
            stack.restore_if_lifted()?;
            body(stack)
        });
        result.unwrap_or_else(|| Err(Error::of(ErrorKind::Gone, "the Lua VM has closed")))
    }

    /// Parts the two sides for good. The caller has mlua's lock, or is a finalizer.
    pub fn detach(&self) {
        // SAFETY: the pointer is nulled before the gate's memory goes.
        if let Some(gate) = unsafe { self.gate.replace(std::ptr::null()).as_ref() } {
            gate.lead_to(std::ptr::null());
        }
        // While any handle remains, mlua's values take the Lua to be open, even as they drop.
        if self.shared.guest.get().is_some() {
            drop(self.lua.take());
        }
    }

    /// Lets go of the Lua. If nothing else holds it, it closes, and finalizers still have the API.
    fn release_lua(&self) {
        let lua = match self.shared.guest.get() {
            Some(_) => self.lua.borrow().clone(),
            None => self.lua.take(),
        };
        let Some(lua) = lua else { return };
        self.untap_allocator(&lua);
        let weak = lua.weak();
        drop(lua);
        if let Some(lua) = weak.try_upgrade() {
            lua.exec_raw_lua(|_| {
                // Failing to tidy up is no reason to stay attached.
                let _ = self.with(|stack| stack.uninstall());
                let _ = self.with(|stack| stack.remove_searcher().and(stack.drop_helpers()));
                if !self.gate.get().is_null() {
                    self.shelves().set_top(0);
                }
                self.detach();
            });
        }
        self.gate.set(std::ptr::null());
    }
}

impl Drop for Interpreter {
    /// Matters only for a VM that failed to start, and so was never closed.
    fn drop(&mut self) {
        self.locked(|| self.detach());
    }
}

impl Stack<'_> {
    /// Pushes a member of a pinned value, or a global, as a script would read it.
    pub fn push_member_of(self, owner: Option<Token>, name: &str) -> Result<bool> {
        let handler = self.start_access(owner, name)?;
        self.call(handler, 1)?;
        self.remove(handler);
        Ok(!self.is_nil(-1))
    }

    fn start_access(self, owner: Option<Token>, name: &str) -> Result<c_int> {
        let handler = self.push_handler();
        self.push_accessor();
        match owner {
            Some(token) => _ = self.fetch(Shelf::Roots, token),
            None => self.push_globals(),
        }
        self.push_text(name)?;
        Ok(handler)
    }
}

impl Backend for Interpreter {
    #[inline]
    fn state(&self) -> &VmState {
        &self.shared
    }

    fn coroutines(&self) -> &dyn crate::backend::Coroutines {
        self
    }

    fn globals(&self) -> &dyn crate::backend::Globals {
        self
    }

    fn console(&self) -> &dyn crate::backend::Console {
        self
    }

    fn limiter(&self) -> &dyn crate::backend::Limiter {
        self
    }

    fn install(&self, module: &'static ModuleDef) -> Result<()> {
        self.with(|stack| stack.install(module))
    }

    fn run(&self, source: &Source<'_>) -> Result<()> {
        let name = CString::new(format!("={}", source.name)).map_err(Error::new)?;
        let text = super::load::without_shebang(source.text.as_bytes());
        self.with(|stack| {
            let handler = stack.push_handler();
            stack.push_chunk(&name, source.name, text, false)?;
            stack.call(handler, 0)
        })
    }

    fn reloads(&self) -> &dyn crate::backend::Reloads {
        self
    }

    fn scripts(&self) -> &dyn crate::backend::Scripts {
        self
    }

    fn get(&self, owner: Option<Token>, name: &str, result: &mut dyn Sink) -> Result<bool> {
        self.with(|stack| {
            if !stack.push_member_of(owner, name)? {
                return Ok(false);
            }
            result.accept(stack.input(stack.top())).map(|()| true)
        })
    }

    fn set(&self, owner: Option<Token>, name: &str, value: &dyn Argument) -> Result<()> {
        self.with(|stack| stack.call_with(stack.start_access(owner, name)?, &[value], &mut []))
    }

    fn call(
        &self,
        callee: Callee<'_>,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool> {
        self.call_slow(callee, args, results)
    }

    fn run_override(
        self: Rc<Self>,
        half: Token,
        slot: usize,
        call: &mut Override<'_, '_>,
    ) -> Result<bool> {
        let outcome = match self.known_method(half, slot) {
            Some(Method::Native) => return Ok(false),
            Some(Method::Override(values)) => enter_fast(
                &self,
                #[inline(always)]
                || self.call_known(values, call),
            ),
            None => None,
        };
        match outcome {
            Some(Ok(())) => Ok(true),
            Some(Err(error)) => Err(call.failed(error)),
            None => {
                std::hint::cold_path();
                call.run_slow()
            }
        }
    }

    fn overrides(&self, half: Token, slot: SlotRef) -> bool {
        // When in doubt, a later call should fail rather than skip an override.
        self.with(|stack| stack.overrides(half, slot))
            .unwrap_or(true)
    }

    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()> {
        self.with(|stack| {
            stack.fetch(Shelf::Roots, pinned);
            result.accept(stack.input(stack.top()))
        })
    }

    fn same(&self, a: Token, b: Token) -> bool {
        let compared = self.with(|stack| {
            stack.fetch(Shelf::Roots, a);
            stack.fetch(Shelf::Roots, b);
            Ok(stack.same(-1, -2))
        });
        compared.unwrap_or(a == b)
    }

    fn release(&self, token: Token) {
        self.locked(|| {
            self.clear_root(token);
            self.vault.remove(token);
        });
    }

    fn root(&self, wrapper: Token) -> bool {
        self.locked(|| self.set_root(wrapper)).unwrap_or(false)
    }

    fn unroot(&self, wrapper: Token) {
        self.governing.scale.has_unrooted.set(true);
        self.locked(|| self.clear_root(wrapper));
    }

    fn carriers(&self) -> Vec<(Token, View)> {
        let carried = |entry: &Entry| match entry {
            Entry::View(view) => Some(view.clone()),
            Entry::Callable(callable) => Some(callable.value.clone()),
            _ => None,
        };
        let all = self.vault.tokens();
        all.filter_map(|token| Some((token, self.vault.peek(token, carried)?)))
            .collect()
    }

    fn collect_garbage(&self) -> Result<()> {
        self.with(|stack| stack.collect_garbage().map(|()| stack.restart_pace()))
    }

    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        // The search needs memory of its own, and may be what brings the VM back within its limit.
        (self.shared.limits).lifted(|| self.with(|stack| stack.reachable(suspects)))
    }

    fn saves(&self) -> &dyn crate::backend::Saves {
        self
    }

    fn close(&self) {
        // Finalizers call into Rust, which must not take that for the last call and close again.
        self.shared.running.set(self.shared.running.get() + 1);
        self.release_lua();
        drop(self.vault.take_all());
        self.shared.running.set(self.shared.running.get() - 1);
    }
}
