//! What one run leaves for the next, apart from variables: functions, names and imports.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rhai::{Dynamic, GlobalRuntimeState, ImmutableString, Locked, Module, ScriptFuncDef, Shared};

use super::frame::Frame;
use super::member::Usage;
use super::module::Path;

/// What the functions of one file see. All runs together count as the first file.
#[derive(Default)]
pub(super) struct File {
    /// An imported file's functions, its private ones included.
    pub functions: Option<Shared<Module>>,
    pub imports: Vec<(ImmutableString, Shared<Module>)>,
    /// What `global::NAME` reads.
    pub constants: Shared<Locked<BTreeMap<ImmutableString, Dynamic>>>,
}

impl File {
    pub fn expose(&self, global: &mut GlobalRuntimeState) {
        global.lib.extend(self.functions.clone());
        global.extend(self.imports.iter().cloned());
        global.constants = Some(Shared::clone(&self.constants));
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
    /// Installed modules by name.
    pub installed: HashMap<String, Shared<Module>>,
    /// Imported files by path. One that is still being run has `None`.
    pub imported: HashMap<String, Option<Shared<Module>>>,
    /// Their qualified names.
    pub paths: HashMap<String, Path>,
    /// The names of their deprecated fields and methods.
    pub deprecated: BTreeSet<ImmutableString>,
    pub has_globals: bool,
    pub globals: super::globals::Values,
    /// Frames that are not in use.
    pub frames: Vec<Frame>,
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
