//! Names in a `.pyi` file, where the API's own names can hide any other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::editor::outline::{PYTHON, free_name};
use crate::model::{ItemId, Model, ModuleId};

/// The names of the types that stand for a struct.
pub(super) struct StandIns {
    /// Its `TypedDict`: `Vec2Dict`.
    pub dict: String,
    /// The alias for all that converts to it: `_Vec2Like`. It is private, since stubtest would
    /// look for a public alias in the running module.
    pub any: String,
    /// For a plain struct, the `TypedDict` that scripts get, with every field: `OptionsData`.
    pub data: Option<String>,
}

/// What one file can name, and what it must import for that.
pub(super) struct Names<'a> {
    pub model: &'a Model,
    module: ModuleId,
    pub stand_ins: &'a HashMap<ItemId, StandIns>,
    /// The structs whose [`StandIns::any`] this file has named.
    pub used: HashSet<ItemId>,
    roots: &'a HashSet<&'a str>,
    /// The top package, if that has a `yaga` of its own.
    pub package: Option<String>,
    globals: HashSet<String>,
    /// The members of the class that is being written.
    pub members: HashSet<String>,
    imports: BTreeSet<String>,
    from_imports: BTreeMap<&'static str, BTreeSet<&'static str>>,
    /// Private names for what is hidden, by what they stand for.
    private: HashMap<String, String>,
    pub aliases: BTreeMap<String, String>,
    /// How many untagged enums are around the type that is being written.
    pub unions: usize,
}

impl<'a> Names<'a> {
    pub fn new(
        model: &'a Model,
        module: ModuleId,
        stand_ins: &'a HashMap<ItemId, StandIns>,
        roots: &'a HashSet<&'a str>,
    ) -> Self {
        let mut globals = declared(model, module);
        let items = model[module].items.iter();
        let own = items.filter_map(|it| stand_ins.get(it));
        globals.extend(
            own.flat_map(|it| [&it.dict, &it.any].into_iter().chain(&it.data))
                .cloned(),
        );
        Self {
            model,
            module,
            stand_ins,
            used: HashSet::new(),
            roots,
            package: None,
            globals,
            members: HashSet::new(),
            imports: BTreeSet::new(),
            from_imports: BTreeMap::new(),
            private: HashMap::new(),
            aliases: BTreeMap::new(),
            unions: 0,
        }
    }

    pub fn imports(&self) -> Vec<String> {
        let from = self.from_imports.iter().map(|(module, names)| {
            let names: Vec<_> = names.iter().copied().collect();
            format!("from {module} import {}", names.join(", "))
        });
        let plain = self.imports.iter().map(|it| format!("import {it}"));
        from.chain(plain).collect()
    }

    fn is_hidden(&self, name: &str) -> bool {
        self.globals.contains(name) || self.members.contains(name)
    }

    /// A new name for the file's top level.
    pub fn claim(&mut self, wanted: &str) -> String {
        let name = free_name(wanted, |it| self.is_hidden(it) || self.roots.contains(it));
        self.globals.insert(name.clone());
        name
    }

    fn private(&mut self, key: String, path: &str) -> String {
        let known = self.private.get(&key);
        if let Some(name) = known.filter(|it| !self.members.contains(*it)) {
            return name.clone();
        }
        let wanted = format!("_{}", path.trim_start_matches('_').replace('.', "_"));
        let name = free_name(&wanted, |it| self.is_hidden(it));
        self.globals.insert(name.clone());
        self.private.insert(key, name.clone());
        name
    }

    fn import(&mut self, path: &str, is_hidden: bool) -> String {
        if !is_hidden {
            self.imports.insert(path.to_owned());
            return path.to_owned();
        }
        let name = self.private(format!("import {path}"), path);
        self.imports.insert(format!("{path} as {name}"));
        name
    }

    /// A name of Python's library.
    pub fn library(&mut self, module: &'static str, name: &'static str) -> String {
        if self.is_hidden(name) || self.roots.contains(name) {
            return format!("{}.{name}", self.import(module, true));
        }
        if module != "builtins" {
            self.from_imports.entry(module).or_default().insert(name);
        }
        name.to_owned()
    }

    pub fn builtin(&mut self, name: &'static str) -> String {
        self.library("builtins", name)
    }

    pub fn typing(&mut self, name: &'static str) -> String {
        self.library("typing", name)
    }

    pub fn yaga(&mut self, name: &str) -> String {
        let Some(package) = self.package.clone() else {
            return self.qualified("yaga", name);
        };
        let module = self.import(&format!("{package}.yaga"), self.is_hidden(&package));
        format!("{module}.{name}")
    }

    pub fn qualified(&mut self, module: &str, name: &str) -> String {
        format!("{}.{name}", self.import(module, self.is_hidden(module)))
    }

    pub fn item(&mut self, id: ItemId) -> String {
        let path = self.model.local_names(id, PYTHON).join(".");
        self.within(self.model[id].module, path)
    }

    pub fn dict(&mut self, id: ItemId) -> Option<String> {
        let name = self.stand_ins.get(&id)?.dict.clone();
        Some(self.within(self.model[id].module, name))
    }

    /// The type of the values that scripts get.
    pub fn data(&mut self, id: ItemId) -> String {
        match self.stand_ins.get(&id).and_then(|it| it.data.clone()) {
            Some(name) => self.within(self.model[id].module, name),
            None => self.item(id),
        }
    }

    /// All that converts to a type.
    pub fn accepted(&mut self, id: ItemId) -> String {
        let Some(names) = self.stand_ins.get(&id) else {
            return self.item(id);
        };
        self.used.insert(id);
        self.within(self.model[id].module, names.any.clone())
    }

    fn within(&mut self, module: ModuleId, path: String) -> String {
        if module != self.module {
            let names = self.model.module_names(module, PYTHON);
            let module = self.import(&names.join("."), self.is_hidden(names[0]));
            return format!("{module}.{path}");
        }
        let first = path.split('.').next().unwrap_or_default();
        if !self.members.contains(first) {
            return path;
        }
        let name = self.private(path.clone(), &format!("Type.{path}"));
        self.aliases.insert(name.clone(), path);
        name
    }
}

/// The names that a module's own declarations take.
pub(super) fn declared(model: &Model, module: ModuleId) -> HashSet<String> {
    let items = model.contents(module).into_iter().map(|it| &model[it].decl);
    let modules = model[module].children.iter().map(|&it| &model[it].decl);
    let decls = items.chain(modules);
    decls.map(|it| it.name.python.clone()).collect()
}
