//! What names mean in a VM, apart from variables: each file's functions and imports, and the
//! installed modules.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::{Rc, Weak};

use rhai::{Engine, GlobalRuntimeState, ImmutableString, Shared};

use super::Outcome;
use super::eval::Function;
use super::global_scope::GlobalScope;
use super::load::Code;
use super::types::member::MemberUse;
use super::types::module::Path;
use super::vm::Runtime;
use crate::backend::Role;

/// The module that an `import` resolves to.
#[derive(Clone)]
pub(super) enum Module {
    File(Rc<GlobalScope>),
    /// An installed module, by its path.
    Installed(ImmutableString),
    /// One that the host has made with Rhai's own API.
    Host(Shared<rhai::Module>),
}

impl Module {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(a), Self::File(b)) => Rc::ptr_eq(a, b),
            (Self::Installed(a), Self::Installed(b)) => a == b,
            (Self::Host(a), Self::Host(b)) => Shared::ptr_eq(a, b),
            _ => false,
        }
    }
}

pub(super) type Functions = BTreeMap<ImmutableString, Vec<Rc<Function>>>;

/// The functions, imports and variable names of one script file. It survives reloads.
///
/// All the code that the host runs in the main scope shares one `File`.
pub(super) struct File {
    pub name: ImmutableString,
    pub role: Role,
    /// A number for each name that has been used as a top-level variable.
    numbers: RefCell<BTreeMap<ImmutableString, usize>>,
    functions: RefCell<Functions>,
    pub imports: RefCell<Vec<(ImmutableString, Module)>>,
    /// The numbers of its exported variables, by alias.
    exports: RefCell<BTreeMap<ImmutableString, usize>>,
    /// The version of the file that `functions` came from.
    pub active: RefCell<Weak<Code>>,
    /// A stub for each of its functions, through which Rhai can call them.
    stubs: RefCell<Option<Shared<rhai::Module>>>,
    /// A cache for [`Runtime::rhai_state`], and the generation that it is valid for.
    state: RefCell<Option<(u64, Rc<GlobalRuntimeState>)>>,
}

impl File {
    pub fn new(name: &str, role: Role) -> Rc<Self> {
        Rc::new(Self {
            name: name.into(),
            role,
            numbers: RefCell::default(),
            functions: RefCell::default(),
            imports: RefCell::default(),
            exports: RefCell::default(),
            active: RefCell::default(),
            stubs: RefCell::default(),
            state: RefCell::default(),
        })
    }

    pub fn number(&self, name: &ImmutableString) -> usize {
        let mut numbers = self.numbers.borrow_mut();
        let next = numbers.len();
        *numbers.entry(name.clone()).or_insert(next)
    }

    pub fn known_number(&self, name: &str) -> Option<usize> {
        self.numbers.borrow().get(name).copied()
    }

    pub fn names(&self) -> BTreeMap<ImmutableString, usize> {
        self.numbers.borrow().clone()
    }

    pub fn export(&self, alias: ImmutableString, number: usize) {
        self.exports.borrow_mut().insert(alias, number);
    }

    pub fn exported(&self, alias: &str) -> Option<usize> {
        self.exports.borrow().get(alias).copied()
    }

    /// Records a top-level `import`. Returns `false` if the alias already meant this module.
    pub fn import(&self, alias: &ImmutableString, module: Module) -> bool {
        let mut imports = self.imports.borrow_mut();
        let is_new = !imports.iter().any(|it| it.0 == alias && it.1.is(&module));
        if is_new {
            imports.retain(|it| it.0 != alias || alias.is_empty());
            imports.push((alias.clone(), module));
        }
        is_new
    }

    pub fn function(
        &self,
        name: &str,
        count: usize,
        this_type: Option<&str>,
    ) -> Option<Rc<Function>> {
        let functions = self.functions.borrow();
        let mut all = functions.get(name)?.iter();
        (all.find(|it| it.params.len() == count && it.this_type.as_deref() == this_type)).cloned()
    }

    /// How many parameters each function of this name has, leaving out those for one type.
    pub fn parameter_counts(&self, name: &str) -> Vec<usize> {
        let functions = self.functions.borrow();
        let all = functions.get(name).into_iter().flatten();
        all.filter(|it| it.this_type.is_none())
            .map(|it| it.params.len())
            .collect()
    }

    pub fn has_function(&self, name: &str) -> bool {
        !self.parameter_counts(name).is_empty()
    }

    /// Whether it has a function of this name that is for one type of `this`.
    pub fn has_typed(&self, name: &str) -> bool {
        let functions = self.functions.borrow();
        let mut all = functions.get(name).into_iter().flatten();
        all.any(|it| it.this_type.is_some())
    }

    pub fn functions(&self) -> Functions {
        self.functions.borrow().clone()
    }

    /// Edits the file's functions. The caller must also call [`Runtime::invalidate_caches`].
    pub fn change_functions(&self, change: impl FnOnce(&mut Functions)) {
        self.stubs.take();
        change(&mut self.functions.borrow_mut());
    }

    /// Drops everything that could refer back to this file, to break cycles.
    pub fn clear(&self) {
        let code = (self.functions.take(), self.imports.take());
        drop((code, self.state.take()));
    }
}

/// The files that a VM has imported, and the names in its installed modules.
#[derive(Default)]
pub(super) struct Library {
    /// The global scope of each file. For a file that is loaded as a `Script` it has no variables,
    /// since each instance has its own scope.
    files: HashMap<(String, Role), Rc<GlobalScope>>,
    /// Imported files by path. One that is still being run has `None`.
    pub imported: HashMap<String, Option<Module>>,
    /// For each list of folders and module name that has been searched, the key in `imported`.
    pub found: HashMap<(Vec<PathBuf>, String), String>,
    /// The qualified names in installed modules.
    pub paths: HashMap<String, Rc<Path>>,
    /// The paths of those modules, and of the ones nested in them.
    pub namespaces: HashSet<String>,
    /// The first part of each qualified name.
    pub prefixes: HashSet<String>,
    /// The items of modules that are installed as globals, by name.
    pub global_names: HashMap<ImmutableString, Rc<Path>>,
    /// The names of the API's methods, with repeats.
    pub method_names: Vec<&'static str>,
    /// The names of the API's fields and methods.
    pub member_uses: BTreeSet<MemberUse>,
    /// A Rhai function for each of `member_uses`, for scripts that the host runs with Rhai's own
    /// evaluator.
    pub members: Option<Shared<rhai::Module>>,
}

impl Library {
    pub fn global_scopes(&self) -> impl Iterator<Item = &Rc<GlobalScope>> {
        self.files.values()
    }
}

/// The index of [`Library::members`] among the modules that Rhai searches. The relays come first.
const MEMBERS: usize = 1;

impl Runtime {
    /// The global scope for a file in this role, which is made on first use.
    pub(super) fn globals_for(&self, name: &str, role: Role) -> Rc<GlobalScope> {
        if role == Role::Run {
            return Rc::clone(&self.main);
        }
        let mut library = self.library.borrow_mut();
        let entry = library.files.entry((name.to_owned(), role));
        Rc::clone(entry.or_insert_with(|| GlobalScope::new(File::new(name, role))))
    }

    /// Makes every call site look its name up again.
    pub(super) fn invalidate_caches(&self) {
        self.generation.set(self.generation.get() + 1);
    }

    /// The state that Rhai needs to call a function of the engine from code in `globals`.
    pub(super) fn rhai_state(
        &self,
        engine: &Engine,
        globals: &GlobalScope,
    ) -> Outcome<Rc<GlobalRuntimeState>> {
        if let Some((generation, state)) = &*globals.file.state.borrow()
            && *generation == self.generation.get()
        {
            return Ok(Rc::clone(state));
        }
        let mut state = engine.new_global_runtime_state();
        let relays = Shared::clone(&self.relays.borrow().module);
        state.lib.extend([relays, self.members()]);
        for file in [&self.main.file, &globals.file] {
            if file.stubs.borrow().is_none() {
                let functions = file.functions();
                let all = functions.values().flatten();
                let stubs = self.stubs.borrow_mut().module(all)?;
                file.stubs.replace(Some(stubs.into()));
            }
            state.lib.extend(file.stubs.borrow().clone());
        }
        if Rc::ptr_eq(&self.main.file, &globals.file) {
            state.lib.pop();
        } else {
            state.source = Some(globals.file.name.clone());
        }
        let state = Rc::new(state);
        let cached = (self.generation.get(), Rc::clone(&state));
        globals.file.state.replace(Some(cached));
        Ok(state)
    }

    fn members(&self) -> Shared<rhai::Module> {
        if !self.state.has_foreign_bindings.get() {
            return Shared::default();
        }
        let Library {
            members,
            member_uses,
            ..
        } = &mut *self.library.borrow_mut();
        Shared::clone(members.get_or_insert_with(|| {
            let mut module = rhai::Module::new();
            member_uses.iter().for_each(|it| it.register(&mut module));
            module.into()
        }))
    }

    /// Keeps Rhai from finding the function that stands for the API's members of this name.
    pub(super) fn hide_member(&self, state: &mut GlobalRuntimeState, name: &ImmutableString) {
        let library = self.library.borrow();
        let first = library
            .member_uses
            .range(MemberUse(name.clone(), Some(0))..)
            .next();
        if first.is_some_and(|it| it.0 == name) {
            state.lib[MEMBERS] = Shared::default();
        }
    }
}
