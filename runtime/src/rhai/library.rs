//! What one run leaves for the next, apart from variables: functions, names and imports.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Weak;

use rhai::{Caches, GlobalRuntimeState, ImmutableString, Locked, Module, ScriptFuncDef, Shared};
use smallvec::SmallVec;

use super::Outcome;
use super::bound::{Bodies, Relays};
use super::frame::Frame;
use super::load::Code;
use super::member::Usage;
use super::module::Path;
use super::realm::{Cells, Realm};
use super::variables::Names;
use crate::load::Role;

/// What the functions of one file see. All runs together count as the first file.
#[derive(Default)]
pub(super) struct File {
    /// An imported file's functions, its private ones included.
    pub functions: Option<Shared<Module>>,
    pub imports: Vec<(ImmutableString, Shared<Module>)>,
    /// The variables of all runs, or of an imported file. Each `Script` has its own.
    pub realm: Realm,
    /// The code that `functions` came from.
    pub active: Weak<Code>,
    /// A `Script`'s functions and closures.
    pub bodies: Bodies,
    /// The lookups of calls into a `Script` that have ended, with the library's edition then.
    pub caches: Vec<(u64, Caches)>,
}

impl File {
    pub fn expose(&self, global: &mut GlobalRuntimeState) {
        global.lib.extend(self.functions.clone());
        global.extend(self.imports.iter().cloned());
        global.constants = Some(Shared::clone(&self.realm.0));
    }
}

/// What [`Library::visit`] has set aside.
pub(super) struct Outer {
    libraries: SmallVec<[Shared<Module>; 4]>,
    imports: usize,
    constants: Option<Shared<Locked<Cells>>>,
}

impl Outer {
    pub fn restore(self, global: &mut GlobalRuntimeState) {
        global.lib.clear();
        global.lib.extend(self.libraries);
        global.truncate_imports(self.imports);
        global.constants = self.constants;
    }
}

#[derive(Default)]
pub(super) struct Library {
    /// The functions of every run, and the closures of every imported file.
    functions: Shared<Module>,
    /// The function for each of `usages`.
    members: Shared<Module>,
    usages: BTreeSet<Usage>,
    members_without: HashMap<ImmutableString, Shared<Module>>,
    pub files: Vec<File>,
    /// Their indexes, which stay the same from one version of a file to the next.
    indexes: HashMap<(String, Role), usize>,
    pub relays: Relays,
    /// The variables that the closures of any run have captured.
    pub captured: Names,
    /// Installed modules by name.
    pub installed: HashMap<String, Shared<Module>>,
    /// Imported files by path. One that is still being run has `None`.
    pub imported: HashMap<String, Option<Shared<Module>>>,
    /// The key in `imported` of each name that was found among these folders.
    pub found: HashMap<(Vec<PathBuf>, String), String>,
    /// The qualified names in installed modules.
    pub paths: HashMap<String, Path>,
    /// The names of their deprecated fields and methods.
    pub deprecated: BTreeSet<ImmutableString>,
    pub has_globals: bool,
    pub globals: super::globals::Values,
    /// The names of their fields.
    pub native_fields: BTreeSet<ImmutableString>,
    pub native_methods: BTreeSet<ImmutableString>,
    pub sandboxed: bool,
    /// Frames that are not in use.
    #[expect(clippy::vec_box, reason = "a frame is large, and each call moves one")]
    pub frames: Vec<Box<Frame>>,
    /// Counts the changes that make a frame out of date.
    pub edition: u64,
}

impl Library {
    pub fn new() -> Self {
        Self {
            files: vec![File::default()],
            ..Self::default()
        }
    }

    pub fn main(&self) -> &File {
        &self.files[0]
    }

    /// The first two entries of every `GlobalRuntimeState::lib`.
    pub fn modules(&self) -> [Shared<Module>; 2] {
        [Shared::clone(&self.functions), Shared::clone(&self.members)]
    }

    pub fn file_for(&mut self, name: &str, role: Role) -> usize {
        if role == Role::Run {
            return 0;
        }
        *self
            .indexes
            .entry((name.to_owned(), role))
            .or_insert_with(|| {
                self.files.push(File::default());
                self.files.len() - 1
            })
    }

    /// Makes `global` see the functions, imports and variables of a file, and of no other but the
    /// first. A `Script` brings its `realm`.
    pub fn visit(
        &self,
        global: &mut GlobalRuntimeState,
        file: usize,
        realm: Option<&Realm>,
    ) -> Outcome<Outer> {
        let own = self
            .files
            .get(file)
            .ok_or("this function belongs to another VM")?;
        let outer = Outer {
            libraries: global.lib.drain(..).collect(),
            imports: global.num_imports(),
            constants: global.constants.take(),
        };
        global.lib.extend(self.modules());
        own.expose(global);
        if let Some(realm) = realm {
            global.constants = Some(Shared::clone(&realm.0));
        }
        Ok(outer)
    }

    /// Puts the new version of an imported file wherever the old one was imported.
    pub fn replace_module(&mut self, new: &Shared<Module>) {
        self.outdate();
        let aliased = self.files.iter_mut().flat_map(|it| &mut it.imports);
        let all = aliased
            .map(|it| &mut it.1)
            .chain(self.imported.values_mut().flatten());
        for module in all.filter(|it| it.id() == new.id()) {
            *module = Shared::clone(new);
        }
    }

    pub fn functions(&self) -> Vec<Shared<ScriptFuncDef>> {
        let functions = rhai::AST::new_from_module(Shared::clone(&self.functions));
        functions.iter_fn_def().cloned().collect()
    }

    pub fn set_functions(&mut self, functions: impl Iterator<Item = Shared<ScriptFuncDef>>) {
        self.outdate();
        self.functions = Shared::default();
        functions.for_each(|it| self.add_function(it));
    }

    pub fn outdate(&mut self) {
        self.edition += 1;
        self.frames.clear();
    }

    pub fn add_function(&mut self, function: Shared<ScriptFuncDef>) {
        self.outdate();
        Shared::make_mut(&mut self.functions).set_script_fn(function);
    }

    pub fn has_usage(&self, usage: &Usage) -> bool {
        self.usages.contains(usage)
    }

    pub fn add_usage(&mut self, usage: Usage) {
        if !self.usages.contains(&usage) {
            self.outdate();
            self.members_without.clear();
            usage.register(Shared::make_mut(&mut self.members));
            self.usages.insert(usage);
        }
    }

    /// The members' module as it would be if no script had called a method `name`.
    pub fn members_without(&mut self, name: &ImmutableString) -> Shared<Module> {
        let module = self.members_without.entry(name.clone()).or_insert_with(|| {
            let mut module = Module::new();
            let others = self
                .usages
                .iter()
                .filter(|it| it.0 != name || it.1.is_none());
            others.for_each(|usage| usage.register(&mut module));
            module.into()
        });
        Shared::clone(module)
    }

    pub fn has_function(&self, name: &str) -> bool {
        let functions = rhai::AST::new_from_module(Shared::clone(&self.functions));
        functions.iter_fn_def().any(|it| it.name == name)
    }
}
