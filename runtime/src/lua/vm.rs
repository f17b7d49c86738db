//! The interpreter, and the calls that Rust makes into it.

use std::collections::HashMap;
use std::ffi::CString;
use std::ops::RangeInclusive;
use std::rc::Weak;

use super::error::{ErrorSite, Rethrown};
use super::fast::lookup::LookupCache;
use super::prelude::*;
use crate::Vm;
use crate::backend::{Callee, Source, Suspect};
use crate::binding::{ModuleDef, Override, RootedHalf, SlotRef, SlotRole};
use crate::handle::WrapperAddress;
use crate::vm::{VmState, enter_fast};

pub(crate) struct Interpreter {
    state: VmState,
    this: Weak<Self>,
    pub lua: Attachment,
    pub registry: Registry,
    pub limits: super::limits::LimitState,
    /// Whether a search for cycles has taken the roots away.
    pub lifted: Cell<bool>,
    /// Whether any subclass has had an `__index` or a `__newindex`.
    pub has_fallbacks: Cell<bool>,
    /// Whether any subclass has had a `__gc`.
    pub has_finalizers: Cell<bool>,
    /// The instances whose `__newindex` is running.
    pub assigning: RefCell<Vec<Token>>,
    /// The classes that have been set up.
    pub classes: RefCell<Vec<&'static Class>>,
    /// The types that have been set up, by [`Type::key`].
    pub types: RefCell<HashMap<usize, Type>>,
    pub lookups: LookupCache,
    /// The address of our function in `package.searchers`.
    pub searcher: Cell<usize>,
    pub error_site: Cell<Option<ErrorSite>>,
    pub rethrown: Cell<Option<Rethrown>>,
    /// The pieces so far of one of Lua's warnings.
    pub warning: Cell<String>,
    /// A C module's `Vm`, which is kept until the Lua closes.
    pub guest_vm: Cell<Option<Rc<Vm>>>,
}

impl Interpreter {
    /// `guest` is the name of the API, if this is the VM of a C module.
    pub fn new(lua: Attachment, guest: Option<String>) -> Result<Rc<Self>> {
        let vm = Rc::new_cyclic(|this| Self {
            state: VmState::new(Language::Lua, this),
            this: this.clone(),
            lua,
            registry: Registry::default(),
            limits: Default::default(),
            lifted: Cell::new(false),
            has_fallbacks: Cell::new(false),
            has_finalizers: Cell::new(false),
            assigning: RefCell::default(),
            classes: RefCell::default(),
            types: RefCell::default(),
            lookups: LookupCache::default(),
            searcher: Cell::new(0),
            error_site: Cell::new(None),
            rethrown: Cell::new(None),
            warning: Cell::default(),
            guest_vm: Cell::new(None),
        });
        vm.attach(|stack| {
            stack.scoped(|_| stack.keep_resume_errors())?;
            let Some(name) = guest else {
                #[cfg(observable)]
                stack.scoped(|_| stack.follow_coroutines())?;
                return stack.add_searcher();
            };
            vm.state.has_foreign_bindings.set(true);
            let _ = vm.state.guest.set(name);
            Ok(())
        })?;
        vm.with(|stack| stack.watch_collections())?;
        Ok(vm)
    }

    pub fn rc(&self) -> Rc<Self> {
        self.this.upgrade().expect("the VM is still alive")
    }
}

/// Defines the getters of the traits that `Interpreter` implements itself.
macro_rules! parts {
    ($($name:ident: $part:ident),*) => {
        $(fn $name(&self) -> &dyn crate::backend::$part { self })*
    };
}

impl Backend for Interpreter {
    parts!(coroutines: Coroutines, globals: Globals, console: Console, limiter: Limiter);
    #[cfg(feature = "reload")]
    parts!(reloads: Reloads);
    parts!(scripts: Scripts, saves: Saves);

    #[cfg(observable)]
    fn call_stack(&self) -> &dyn crate::backend::observe::CallStack {
        self
    }

    #[cfg(feature = "debugger")]
    fn debuggee(&self) -> &dyn crate::backend::observe::Debuggee {
        self
    }

    #[inline]
    fn state(&self) -> &VmState {
        &self.state
    }

    fn install(&self, module: &'static ModuleDef) -> Result<()> {
        self.with(|stack| stack.install(module))
    }

    fn run(&self, source: &Source<'_>, result: Option<&mut dyn Sink>) -> Result<()> {
        let name = CString::new(format!("@{}", source.name)).map_err(Error::new)?;
        let text = super::load::without_shebang(source.text.as_bytes());
        self.with(|stack| {
            let handler = stack.push_handler();
            let push = |text: &[u8]| stack.push_chunk(&name, source.name, text);
            if result.is_none() || push(&[b"return ", text].concat()).is_err() {
                push(text)?;
            }
            stack.call(handler, result.is_some().into())?;
            result.map_or(Ok(()), |it| it.accept(stack.input(handler + 1)))
        })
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
        self.with(|stack| {
            let handler = stack.push_handler();
            match callee {
                Callee::Pinned(function) => _ = stack.push_root(function),
                Callee::Override(half, slot) if slot.slot.role != SlotRole::Method => {
                    return stack.access_attribute(half, slot, args, results);
                }
                Callee::Override(half, slot) => {
                    if !stack.push_override(half, slot)? {
                        return Ok(false);
                    }
                }
                Callee::Method(owner, name) => stack.push_method_of(owner, name, "value")?,
            }
            stack.call_with(handler, args, results).map(|()| true)
        })
    }

    fn call_fast(
        self: Rc<Self>,
        function: Token,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Option<Result<()>> {
        enter_fast(
            &self,
            #[inline(always)]
            || {
                self.with(
                    #[inline(always)]
                    |stack| {
                        let handler = stack.push_handler();
                        stack.push_root(function);
                        stack.call_with(handler, args, results)
                    },
                )
            },
        )
    }

    fn run_override(
        self: Rc<Self>,
        half: RootedHalf<'_>,
        slot: usize,
        call: &mut Override<'_, '_>,
    ) -> Result<bool> {
        self.run_override_fast(half.token(), slot, call)
    }

    fn overrides(&self, half: Token, slot: SlotRef) -> bool {
        // When in doubt, a later call should fail rather than skip an override.
        self.with(|stack| stack.overrides(half, slot))
            .unwrap_or(true)
    }

    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()> {
        self.with(|stack| result.accept(stack.input(stack.push_root(pinned))))
    }

    fn arity(&self, pinned: Token) -> Result<Option<RangeInclusive<usize>>> {
        let declaration = self.with(|stack| Ok(stack.declaration(stack.push_root(pinned))))?;
        Ok(declaration.map(|it| {
            it.params..=if it.is_variadic {
                usize::MAX
            } else {
                it.params
            }
        }))
    }

    fn same(&self, a: Token, b: Token) -> bool {
        let compared = self.with(|stack| Ok(stack.same(stack.push_root(a), stack.push_root(b))));
        compared.unwrap_or(a == b)
    }

    fn release(&self, token: Token) {
        if self.clear_root(token) {
            self.registry.remove(token);
        }
    }

    // A search for cycles lifts the roots, so a wrapper is always found by its token.
    fn root(&self, wrapper: Token) -> Option<WrapperAddress> {
        self.set_root(wrapper).then(WrapperAddress::dangling)
    }

    fn unroot(&self, wrapper: Token) {
        self.limits.pressure.has_unrooted.set(true);
        self.clear_root(wrapper);
    }

    fn is_in_memory(&self, wrapper: Token) -> bool {
        self.can_reach(wrapper)
    }

    fn carriers(&self) -> Vec<(Token, View)> {
        let carried = |entry: &Entry| match entry {
            Entry::View(view) => Some(view.clone()),
            Entry::Callable(callable) => Some(callable.value.clone()),
            _ => None,
        };
        let all = self.registry.tokens();
        all.filter_map(|token| Some((token, self.registry.peek(token, carried)?)))
            .collect()
    }

    fn collect_garbage(&self) -> Result<()> {
        self.with(|stack| stack.collect_garbage().map(|()| stack.restart_pace()))?;
        self.trim_memory();
        Ok(())
    }

    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        // The search needs memory of its own, and may be what brings the VM back within its limit.
        (self.state.limits).lifted(|| self.with(|stack| stack.reachable(suspects)))
    }

    fn close(&self) {
        // Count this as a running call, or the VM would close again when a finalizer's call ends.
        self.state.running.set(self.state.running.get() + 1);
        self.release_lua();
        drop(self.registry.take_all());
        self.state.running.set(self.state.running.get() - 1);
    }
}
