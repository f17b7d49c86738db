//! Names and types in a `.pyi` file, where the API's own names can hide any other.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::editor::outline::{self, PYTHON, distinct, free_name};
use crate::model::{ItemId, ItemKind, Model, ModuleId, Type, Value};

/// Where a type stands, which decides the Python types that it has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// All that converts to it.
    Accepted,
    /// A copy, as a function returns.
    Plain,
    View,
    ReadOnlyView,
}

/// An untagged enum is written out where it is used. Inside this many others, it is `Any`.
const DEEPEST_UNION: usize = 2;

/// What one file can name, and what it must import for that.
pub(super) struct Names<'a> {
    model: &'a Model,
    module: ModuleId,
    /// The name of each struct's `TypedDict`.
    pub dicts: &'a HashMap<ItemId, String>,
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
    unions: usize,
}

impl<'a> Names<'a> {
    pub fn new(
        model: &'a Model,
        module: ModuleId,
        dicts: &'a HashMap<ItemId, String>,
        roots: &'a HashSet<&'a str>,
    ) -> Self {
        let mut globals = declared(model, module);
        let items = model[module].items.iter();
        globals.extend(items.filter_map(|it| dicts.get(it)).cloned());
        Self {
            model,
            module,
            dicts,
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
        let name = self.dicts.get(&id)?.clone();
        Some(self.within(self.model[id].module, name))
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

    pub fn ty(&mut self, ty: &Type, form: Form) -> String {
        self.union([(ty, form)])
    }

    pub fn union<'t>(&mut self, types: impl IntoIterator<Item = (&'t Type, Form)>) -> String {
        let (mut all, mut literals) = (Vec::new(), Vec::new());
        for (ty, form) in types {
            self.add(ty, form, &mut all, &mut literals);
        }
        if !literals.is_empty() {
            let literals = distinct(literals).join(", ");
            all.insert(0, format!("{}[{literals}]", self.typing("Literal")));
        }
        // To a type checker, `float` includes `int`.
        if all.iter().any(|it| it == "float") {
            all.retain(|it| it != "int");
        }
        all.sort_by_key(|it| it == "None");
        distinct(all).join(" | ")
    }

    fn add(&mut self, ty: &Type, form: Form, all: &mut Vec<String>, literals: &mut Vec<String>) {
        let model = self.model;
        let text = match ty {
            Type::Bool => self.builtin("bool"),
            Type::Int(_) | Type::Bits { .. } => self.builtin("int"),
            Type::F32 | Type::F64 => self.builtin("float"),
            Type::Char | Type::String { .. } => self.builtin("str"),
            Type::Bytes { .. } if form == Form::Accepted => {
                all.extend([self.builtin("bytes"), self.builtin("bytearray")]);
                format!("{}[{}]", self.yaga("Items"), self.builtin("int"))
            }
            Type::Bytes { .. } => self.builtin("bytes"),
            Type::Sequence { element, .. } | Type::Array { element, .. } => {
                self.sequence(element, form)
            }
            Type::Map { key, value, .. } => self.map(key, value, form),
            Type::Optional(inner) => {
                self.add(inner, form, all, literals);
                "None".into()
            }
            Type::Boxed(inner) => return self.add(inner, form, all, literals),
            Type::Iterator(inner) => {
                let iterator = self.library("collections.abc", "Iterator");
                format!("{iterator}[{}]", self.ty(inner, Form::Plain))
            }
            Type::Any | Type::Object | Type::Rust(_) => self.typing("Any"),
            Type::Named(id) => match &model[*id].kind {
                kind @ ItemKind::Enum(it) if it.strings => {
                    let values = outline::values(kind).into_iter();
                    return literals.extend(values.map(|it| string(&it.0.name.script)));
                }
                ItemKind::DataEnum(it) if it.untagged && self.unions < DEEPEST_UNION => {
                    let form = if form == Form::Accepted {
                        form
                    } else {
                        Form::Plain
                    };
                    self.unions += 1;
                    for field in it.variants.iter().flat_map(|it| &it.fields) {
                        self.add(&field.ty, form, all, literals);
                    }
                    self.unions -= 1;
                    return;
                }
                ItemKind::DataEnum(it) if it.untagged => self.typing("Any"),
                _ => {
                    all.push(self.item(*id));
                    return all.extend((form == Form::Accepted).then(|| self.dict(*id)).flatten());
                }
            },
        };
        all.push(text);
    }

    fn sequence(&mut self, element: &Type, form: Form) -> String {
        let each = self.ty(element, form);
        match form {
            Form::Accepted => format!("{}[{each}]", self.yaga("Items")),
            Form::Plain => format!("{}[{each}]", self.builtin("list")),
            Form::ReadOnlyView => format!("{}[{each}]", self.yaga("ReadOnlySequenceView")),
            Form::View => {
                let accepted = self.ty(element, Form::Accepted);
                format!("{}[{each}, {accepted}]", self.yaga("SequenceView"))
            }
        }
    }

    fn map(&mut self, key: &Type, value: &Type, form: Form) -> String {
        let pair = format!("{}, {}", self.ty(key, Form::Plain), self.ty(value, form));
        match form {
            Form::Accepted => format!("{}[{pair}]", self.library("collections.abc", "Mapping")),
            Form::Plain => format!("{}[{pair}]", self.builtin("dict")),
            Form::ReadOnlyView => format!("{}[{pair}]", self.yaga("ReadOnlyMapView")),
            Form::View => {
                let accepted = self.ty(value, Form::Accepted);
                format!("{}[{pair}, {accepted}]", self.yaga("MapView"))
            }
        }
    }
}

/// The names that a module's own declarations take.
pub(super) fn declared(model: &Model, module: ModuleId) -> HashSet<String> {
    let items = model.contents(module).into_iter().map(|it| &model[it].decl);
    let modules = model[module].children.iter().map(|&it| &model[it].decl);
    let decls = items.chain(modules);
    decls.map(|it| it.name.python.clone()).collect()
}

pub(super) fn escape(it: char) -> String {
    match u32::from(it) {
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

pub(in crate::editor) fn string(text: &str) -> String {
    outline::quoted(text, escape)
}

/// A value that is simple enough for a stub to show.
pub(super) fn literal(model: &Model, value: &Value) -> Option<String> {
    Some(match value {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Int(it) => it.to_string(),
        Value::Float(it) => format!("{it:?}"),
        Value::Char(it) => string(&it.to_string()),
        Value::String(it) => string(it),
        Value::Null => "None".into(),
        Value::Enum { item, index } => match &model[*item].kind {
            ItemKind::Enum(it) if it.strings => string(&it.values[*index].decl.name.script),
            _ => return None,
        },
        _ => return None,
    })
}
