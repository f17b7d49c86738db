//! One Rhai engine, with the state that lasts from run to run.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::{Rc, Weak};

use rhai::{Dynamic, Engine, Identifier, ImmutableString};

use super::RHAI;
use super::current::Entered;
use super::engine::prepare;
use super::eval::{Closure, Relays, Stubs, Values};
use super::global_scope::{Candidates, GlobalScope, SharedVariable};
use super::input::Held;
use super::library::{File, Library};
use super::load::Scope;
use super::registry::{Registry, Stored, same};
use super::types::instance::Running;
use super::types::member::Name;
use super::types::module::Installation;
use super::value::Kind;
use crate::backend::{Backend, Callee, Role, Scripts, Source, Suspect};
use crate::binding::{Argument, Container, ModuleDef, Sink, SlotRef, SlotRole};
use crate::handle::{Token, WrapperAddress};
use crate::vm::VmState;
use crate::{Error, ErrorKind, Language, Result, Tracer};

/// The Rhai implementation of [`Backend`]: an engine, and all that its scripts have defined.
pub(super) struct Runtime {
    pub state: VmState,
    itself: Weak<Self>,
    engine: RefCell<Engine>,
    /// Whether the engine is the host's, whose resolver then decides what may be imported.
    pub is_host_engine: bool,
    pub limits: super::limits::LimitState,

    /// The VM's main scope: the top-level variables and functions of all the code that the host has
    /// run.
    pub main: Rc<GlobalScope>,
    pub library: RefCell<Library>,
    /// Goes up whenever a name may have changed its meaning. Call sites cache their lookups against
    /// it.
    pub generation: Cell<u64>,
    pub relays: RefCell<Relays>,
    pub stubs: RefCell<Stubs>,
    /// The aliases of modules that have been imported inside a block.
    pub block_aliases: RefCell<BTreeSet<ImmutableString>>,
    pub has_block_imports: Cell<bool>,
    /// Whether a script has imported a module that the host made with Rhai's own API.
    pub has_host_modules: Cell<bool>,
    /// Whether a native call may warn: some installed name is deprecated, or conversions are reported.
    pub may_warn: Cell<bool>,

    pub registry: RefCell<Registry>,
    pub candidates: Candidates,
    /// What scripts have added to native classes, by the address of the class.
    pub additions: RefCell<BTreeMap<usize, BTreeMap<Identifier, Stored>>>,
    /// During a reload, the scope in which a statement is running again, and whether the statement
    /// is the last that declares its variable.
    pub rerunning: RefCell<Option<(Rc<Scope>, bool)>>,
    pub running: RefCell<Vec<Running>>,
    /// The global scope of the code that is calling a function of the engine. Stubs run in it.
    pub calling: RefCell<Option<Rc<GlobalScope>>>,
    /// See [`Runtime::lend`].
    pub lent: Cell<Option<Rc<SharedVariable>>>,
    #[cfg(feature = "rhai-tasks")]
    pub wake: super::task::Wake,
    /// The file and line to report if a message is printed now.
    pub location: RefCell<Option<(ImmutableString, rhai::Position)>>,
    /// The calls that have led to `yaga::traceback`, while that runs.
    pub traceback: Cell<String>,
    /// Whether the debugger wants to hear of any line.
    #[cfg(feature = "debugger")]
    pub is_watched: Cell<bool>,
}

impl Runtime {
    pub fn new(mut engine: Engine, is_host_engine: bool) -> Rc<Self> {
        prepare(&mut engine);
        let vm = Rc::new_cyclic(|itself| Self {
            state: VmState::new(Language::Rhai, itself),
            itself: Weak::clone(itself),
            engine: RefCell::new(engine),
            is_host_engine,
            limits: Default::default(),
            main: GlobalScope::new(File::new("", Role::Run)),
            library: RefCell::default(),
            generation: Cell::new(1),
            relays: RefCell::default(),
            stubs: RefCell::new(Stubs::new()),
            block_aliases: RefCell::default(),
            has_block_imports: Cell::new(false),
            has_host_modules: Cell::new(false),
            may_warn: Cell::new(false),
            registry: RefCell::default(),
            candidates: Candidates::default(),
            additions: RefCell::default(),
            rerunning: RefCell::default(),
            running: RefCell::default(),
            calling: RefCell::default(),
            lent: Cell::default(),
            #[cfg(feature = "rhai-tasks")]
            wake: Default::default(),
            location: RefCell::default(),
            traceback: Cell::default(),
            #[cfg(feature = "debugger")]
            is_watched: Cell::new(false),
        });
        vm.state.has_foreign_bindings.set(is_host_engine);
        vm.read_limits(&vm.engine.borrow());
        vm
    }

    pub fn strong(&self) -> Rc<Self> {
        self.itself
            .upgrade()
            .expect("a runtime is only ever reached through its `Rc`")
    }

    pub fn enter(&self) -> Entered {
        Entered::new(self.strong())
    }

    pub fn engine(&self) -> Result<Ref<'_, Engine>> {
        let busy = |_| {
            let message = "no script can run inside `Vm::with_rhai`";
            Error::of(ErrorKind::Borrow, message)
        };
        self.engine.try_borrow().map_err(busy)
    }

    pub fn engine_mut(&self) -> Result<RefMut<'_, Engine>> {
        let busy = |_| {
            Error::of(
                ErrorKind::Borrow,
                "a Rhai engine cannot change while it runs a script, or a task of it waits",
            )
        };
        let engine = self.engine.try_borrow_mut().map_err(busy)?;
        self.invalidate_caches();
        Ok(engine)
    }

    /// Gives Rhai itself an installed module, for scripts that the host runs with Rhai's own
    /// evaluator, and for Rhai's strict variables mode.
    fn tell_engine(&self, engine: &mut Engine, installation: &mut Installation) {
        let Some(module) = installation.module.take() else {
            return;
        };
        let name = module.id().unwrap_or_default().to_owned();
        engine.register_static_module(name, module.into());
        let mut library = self.library.borrow_mut();
        library
            .member_uses
            .extend(installation.member_uses.drain(..));
        library.members = None;
    }

    /// Prepares the engine for the host's use. Until then, Rhai itself knows nothing of the API.
    pub fn open_to_host(&self, engine: &mut Engine) -> Result<()> {
        if !self.state.has_foreign_bindings.get() {
            let installed = self.state.installed().clone();
            for table in installed {
                self.tell_engine(engine, &mut Installation::build(self, table, true)?);
            }
            self.state.has_foreign_bindings.set(true);
        }
        Ok(())
    }

    /// What `type_of` gives.
    pub fn type_of(&self, value: &Dynamic) -> String {
        match (Kind::of(value), self.engine()) {
            (Ok(Some(Kind::Instance(object))), _) => {
                let class = self.half_of(&object).and_then(|half| half.class.clone());
                class.map_or_else(|| object.class_name().to_owned(), |it| it.name.to_string())
            }
            (Ok(Some(kind)), _) => kind.type_name(),
            (_, Ok(engine)) => engine.map_type_name(value.type_name()).to_owned(),
            _ => value.type_name().to_owned(),
        }
    }
}

impl Backend for Runtime {
    fn state(&self) -> &VmState {
        &self.state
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

    #[cfg(observable)]
    fn call_stack(&self) -> &dyn crate::backend::observe::CallStack {
        self
    }

    #[cfg(feature = "debugger")]
    fn debuggee(&self) -> &dyn crate::backend::observe::Debuggee {
        self
    }

    fn limiter(&self) -> &dyn crate::backend::Limiter {
        self
    }

    fn install(&self, table: &'static ModuleDef) -> Result<()> {
        let _entered = self.enter();
        let mut engine = self.engine_mut()?;
        let mut all = Installation::build(self, table, self.state.has_foreign_bindings.get())?;
        self.tell_engine(&mut engine, &mut all);
        let name = table.about.name.spelled(RHAI);
        let mut library = self.library.borrow_mut();
        library.prefixes.insert(name.into_owned());
        library.namespaces.extend(all.namespaces);
        library.paths.extend(all.paths);
        library.method_names.extend(all.method_names);
        let is_reported = self.state.leniency.conversions.get() == crate::Conversions::Reported;
        self.may_warn
            .update(|it| it || all.has_deprecated || is_reported);
        Ok(())
    }

    fn run(&self, source: &Source<'_>, result: Option<&mut dyn Sink>) -> Result<()> {
        let _entered = self.enter();
        let code = Rc::new(self.parse(source.name, source.text, Role::Run)?);
        self.reset_counts();
        self.activate(&code);
        let outcome = self.evaluate(&self.scope_for(&code), &code, None);
        let (value, _) = outcome.map_err(|error| self.catch(&error, Some(&code.name)))?;
        result.map_or(Ok(()), |it| it.accept(Held::new(&value.flatten()).input()))
    }

    #[cfg(feature = "reload")]
    fn reloads(&self) -> &dyn crate::backend::Reloads {
        self
    }

    fn scripts(&self) -> &dyn Scripts {
        self
    }

    fn get(&self, owner: Option<Token>, name: &str, result: &mut dyn Sink) -> Result<bool> {
        let _entered = self.enter();
        let value = owner.map_or_else(
            || self.global(name),
            |owner| self.member_of_pinned(owner, name),
        )?;
        value.map_or(Ok(false), |value| {
            result.accept(Held::new(&value).input()).map(|()| true)
        })
    }

    fn set(&self, owner: Option<Token>, name: &str, value: &dyn Argument) -> Result<()> {
        let _entered = self.enter();
        let value = self.make(|out| value.emit(out))?;
        let Some(owner) = owner else {
            return self.main.set(name, value);
        };
        let old = self.with_pinned(owner, |owner| {
            if let Some(kind) = Kind::of(owner)? {
                return self
                    .set_member(&kind, &Name::new(name), &value)
                    .map(|()| None);
            }
            let old = owner
                .as_map_mut()
                .map(|mut map| map.insert(name.into(), value));
            old.map_err(|_| self.no_members(owner))
        });
        old.map(drop)
    }

    fn call(
        &self,
        callee: Callee<'_>,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool> {
        let _entered = self.enter();
        self.reset_counts();
        let args = || -> Result<_> {
            let mut values = Values::new();
            for arg in args {
                values.push(self.make(|out| arg.emit(out))?);
            }
            Ok(values)
        };
        let outcome = match callee {
            Callee::Pinned(token) => match self.pinned(token)? {
                Stored::Function(function) => self.invoke(&function, None, args()?, || None),
                other => return Err(Held::new(&other.copy()?).input().mismatch("a function")),
            },
            Callee::Method(owner, name) => self.call_method(owner, name, args()?)?,
            Callee::Override(half, slot) => match self.call_override(half, slot, args)? {
                Some(outcome) => outcome,
                None => return Ok(false),
            },
        };
        let value = outcome.map_err(|error| self.catch(&error, None))?.flatten();
        <dyn Sink>::unpack(Held::new(&value).input(), results).map(|()| true)
    }

    fn overrides(&self, half: Token, slot: SlotRef) -> bool {
        let name = slot.slot.about.name.spelled(RHAI);
        self.half(half).is_some_and(|half| match slot.slot.role {
            SlotRole::Method => Self::find_method(&half, &name).is_some(),
            SlotRole::Getter => half.find(&name).is_some(),
            SlotRole::Setter => half.implements_interface(),
        })
    }

    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()> {
        let _entered = self.enter();
        result.accept(Held::new(&self.pinned(pinned)?.copy()?).input())
    }

    fn arity(&self, pinned: Token) -> Result<Option<RangeInclusive<usize>>> {
        let Stored::Function(pointer) = self.pinned(pinned)? else {
            return Ok(None);
        };
        let all = Closure::of(&pointer)
            .into_iter()
            .flat_map(|it| it.parameter_counts());
        // The first curried argument is the closure itself.
        let counts: Vec<_> = all
            .filter_map(|it| (it + 1).checked_sub(pointer.curry().len()))
            .collect();
        let ends = counts.iter().min().zip(counts.iter().max());
        Ok(ends
            .map(|(&least, &most)| least..=most)
            .filter(|it| it.clone().count() == counts.len()))
    }

    fn same(&self, a: Token, b: Token) -> bool {
        let value = |token| self.pinned(token)?.copy();
        a == b || matches!((value(a), value(b)), (Ok(a), Ok(b)) if same(&a, &b))
    }

    fn release(&self, token: Token) {
        let _entry = self.registry.borrow_mut().remove(token);
    }

    // An object owns its script half here, so there is no wrapper to root.
    fn root(&self, _: Token) -> Option<WrapperAddress> {
        None
    }

    fn unroot(&self, _: Token) {}

    fn trace(&self, token: Token, tracer: &mut Tracer) {
        self.registry.borrow().trace(token, tracer);
    }

    fn containers(&self) -> Vec<Rc<dyn Container>> {
        self.candidates.all()
    }

    fn collect_garbage(&self) -> Result<()> {
        Ok(())
    }

    // Anything that scripts can reach has a reference that was not traced, so it is never a
    // suspect.
    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        Ok(vec![false; suspects.len()])
    }

    fn saves(&self) -> &dyn crate::backend::Saves {
        self
    }

    fn close(&self) {
        let library = self.library.take();
        for globals in library.global_scopes().chain([&self.main]) {
            globals.clear();
            globals.file.clear();
        }
        drop((library, self.additions.take()));
        self.candidates.all().iter().for_each(|it| it.clear());
        let entries = self.registry.borrow_mut().drain();
        drop(entries);
        // A hand-written function may have captured a handle, whose object holds this VM.
        drop(self.engine.replace(Engine::new_raw()));
    }
}
