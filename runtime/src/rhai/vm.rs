//! One Rhai engine, with the state that lasts from run to run.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use rhai::{AST, Dynamic, Engine, Identifier, ImmutableString};

use super::class::Subclass;
use super::current::Entered;
use super::engine::{prepare, with_parser_room};
use super::input::Held;
use super::instance::Running;
use super::library::Library;
use super::load::Unit;
use super::member::{Name, Usage};
use super::module::Installation;
use super::node::Place;
use super::realm::{Realm, Realms, free_if_unreachable};
use super::rewrite::{Rewritten, rewrite};
use super::store::{Store, Stored, same};
use super::syntax::Templates;
use super::value::Kind;
use super::variables::Outline;
use super::{Outcome, RHAI};
use crate::api::{ModuleDef, SlotRef, SlotRole};
use crate::collect::Suspect;
use crate::load::{Role, Scripts};
use crate::script::{Argument, Backend, Callee, Shared, Sink, Source, Token};
use crate::{Error, ErrorKind, Language, Result, Tracer};

/// The methods that Rhai calls by itself, or that scripts also write as plain functions.
const IMPLIED: [(&str, usize); 11] = [
    ("to_string", 0),
    ("to_debug", 0),
    ("contains", 1),
    ("len", 0),
    ("is_empty", 0),
    ("clear", 0),
    ("keys", 0),
    ("values", 0),
    ("push", 1),
    ("remove", 1),
    ("insert", 2),
];

pub(super) struct Runtime {
    pub shared: Shared,
    itself: Weak<Self>,
    engine: RefCell<Engine>,
    templates: RefCell<Option<Templates>>,
    /// The file whose top-level statements are running.
    pub loading: RefCell<Option<Rc<Unit>>>,
    pub realms: RefCell<Realms>,
    /// Whether the engine is the host's, whose resolver then decides what may be imported.
    pub is_borrowed: Cell<bool>,
    pub library: RefCell<Library>,
    pub governing: super::limits::Governing,
    pub store: RefCell<Store>,
    pub running: RefCell<Vec<Running>>,
    #[cfg(feature = "rhai-tasks")]
    pub wake: super::task::Wake,
    /// The place that a message would come from now.
    pub here: RefCell<Option<(ImmutableString, rhai::Position)>>,
    pub failed_call: Cell<Option<super::wording::FailedCall>>,
    /// What scripts have added to native classes, by the address of the class.
    pub additions: RefCell<BTreeMap<usize, BTreeMap<Identifier, Stored>>>,
    /// A method can capture its own class, so `close` empties them all.
    pub subclasses: RefCell<Vec<Weak<Subclass>>>,
    /// The subclasses that a save can name, by the address of their native class.
    pub named: RefCell<BTreeMap<(usize, String), Rc<Subclass>>>,
}

impl Runtime {
    pub fn new(mut engine: Engine) -> Result<Rc<Self>> {
        prepare(&mut engine);
        let mut templates = Templates::new()?;
        let mut library = Library::new();
        library.add_relays(&mut templates, 0)?;
        for (name, arguments) in IMPLIED {
            library.add_usage(Usage(name.into(), Some(arguments)));
        }
        // Every Rhai value has a `tag` of its own, which would take the place of a field.
        library.add_usage(Usage("tag".into(), None));
        Ok(Rc::new_cyclic(|itself| Self {
            shared: Shared::new(Language::Rhai),
            itself: Weak::clone(itself),
            engine: RefCell::new(engine),
            templates: RefCell::new(Some(templates)),
            loading: RefCell::default(),
            realms: RefCell::default(),
            is_borrowed: Cell::new(true),
            library: RefCell::new(library),
            governing: Default::default(),
            store: RefCell::default(),
            running: RefCell::default(),
            #[cfg(feature = "rhai-tasks")]
            wake: Default::default(),
            here: RefCell::default(),
            failed_call: Cell::default(),
            additions: RefCell::default(),
            subclasses: RefCell::default(),
            named: RefCell::default(),
        }))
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
            Error::of(
                ErrorKind::Borrow,
                "no script can run inside `Vm::with_rhai`",
            )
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
        self.library.borrow_mut().outdate();
        Ok(engine)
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

    pub fn rewrite(&self, ast: &AST, place: &Place, outline: &Outline) -> Outcome<Rewritten> {
        let mut templates = self.templates.borrow_mut();
        let templates = templates.as_mut().ok_or("the VM has closed")?;
        with_parser_room(|| {
            rewrite(
                ast,
                place,
                outline,
                &mut self.library.borrow_mut(),
                templates,
            )
        })
    }
}

impl Backend for Runtime {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn coroutines(&self) -> &dyn crate::task::Coroutines {
        self
    }

    fn globals(&self) -> &dyn crate::api::Globals {
        self
    }

    fn console(&self) -> &dyn crate::report::Console {
        self
    }

    fn governor(&self) -> &dyn crate::limits::Governor {
        self
    }

    fn install(&self, table: &'static ModuleDef) -> Result<()> {
        let _entered = self.enter();
        let mut engine = self.engine_mut()?;
        let (
            module,
            Installation {
                paths,
                usages,
                deprecated,
            },
        ) = Installation::build(self, table)?;
        let (name, module) = (table.about.name.spelled(RHAI), rhai::Shared::new(module));
        engine.register_static_module(&name, rhai::Shared::clone(&module));
        let mut library = self.library.borrow_mut();
        library.installed.insert(name.into_owned(), module);
        library.paths.extend(paths);
        let fields = usages.iter().filter(|it| it.1.is_none());
        library.native_fields.extend(fields.map(|it| it.0.clone()));
        let methods = usages.iter().filter(|it| it.1.is_some());
        (library.native_methods).extend(methods.map(|it| it.0.clone()));
        library.deprecated.extend(deprecated);
        usages
            .into_iter()
            .for_each(|usage| library.add_usage(usage));
        Ok(())
    }

    fn run(&self, source: &Source<'_>) -> Result<()> {
        let _entered = self.enter();
        let code = Rc::new(self.parse(source.name, source.text, Role::Run)?);
        self.execute_for_host(&self.unit_for(&code), &code)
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
            return self.globals().set(name, value);
        };
        let mut owner = self.pinned(owner)?.lend()?;
        if let Some(kind) = Kind::of(&owner)? {
            return self.set_member(&kind, &Name::new(name), &value);
        }
        let old = owner
            .as_map_mut()
            .map(|mut map| map.insert(name.into(), value));
        old.map(drop).map_err(|_| self.no_members(&owner))
    }

    fn call(
        &self,
        callee: Callee<'_>,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<bool> {
        let _entered = self.enter();
        let args = || {
            args.iter()
                .map(|arg| self.make(|out| arg.emit(out)))
                .collect()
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

    fn surely_inherits(&self, half: Token, slot: SlotRef) -> bool {
        !self.overrides(half, slot)
    }

    fn read(&self, pinned: Token, result: &mut dyn Sink) -> Result<()> {
        let _entered = self.enter();
        result.accept(Held::new(&self.pinned(pinned)?.copy()?).input())
    }

    fn same(&self, a: Token, b: Token) -> bool {
        let value = |token| self.pinned(token)?.copy();
        a == b || matches!((value(a), value(b)), (Ok(a), Ok(b)) if same(&a, &b))
    }

    fn release(&self, token: Token) {
        let _entry = self.store.borrow_mut().remove(token);
    }

    // An object owns its script half here, so there is no wrapper to root.
    fn root(&self, _: Token) -> bool {
        true
    }

    fn unroot(&self, _: Token) {}

    fn trace(&self, token: Token, tracer: &mut Tracer) {
        self.store.borrow().trace(token, tracer);
    }

    fn collect_garbage(&self) -> Result<()> {
        self.script_realms().iter().for_each(free_if_unreachable);
        self.sweep_cells();
        Ok(())
    }

    // Whatever scripts hold is a count that nothing reported, so it is no suspect.
    fn reachable(&self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        Ok(vec![false; suspects.len()])
    }

    fn saves(&self) -> &dyn crate::save::Saves {
        self
    }

    fn close(&self) {
        self.all_realms().iter().for_each(Realm::clear);
        drop(self.library.replace(Library::new()));
        drop(self.additions.take());
        drop(self.named.take());
        for class in self.subclasses.take().iter().filter_map(Weak::upgrade) {
            drop(class.members.take());
        }
        let entries = self.store.borrow_mut().drain();
        drop(entries);
        self.clear_cells();
        drop(self.templates.take());
        // A hand-written function may have captured a handle, whose object holds this VM.
        drop(self.engine.replace(Engine::new_raw()));
    }
}
