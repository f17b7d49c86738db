//! The canonical IDL: all that scripts can see of a model, and nothing else.
//!
//! This decides what is said. `yaga_idl::outline`, which the runtime shares, decides how.

mod members;
#[cfg(all(test, feature = "cli"))]
mod tests;
mod types;

use std::collections::HashMap;

use yaga_idl::outline::{Kind, Node};

use crate::model::{Decl, Export, ItemId, ItemKind, Model, ModuleId, Role, Tokens, Type, Value};

/// The canonical IDL of a model that came from an IDL.
#[cfg(feature = "cli")]
pub(crate) fn text(model: &Model) -> String {
    let mut roots = model.roots.clone();
    roots.sort_by_key(|&it| &model[it].decl.name.script);
    let mut outliner = Outliner::new(model, None);
    outliner.is_final = true;
    let print = |root| yaga_idl::outline::print(&outliner.module(root));
    roots.into_iter().map(print).collect()
}

/// What only rustc or the running program knows.
pub(crate) enum Hole {
    Type(Type),
    Value(Value),
    /// The type that an `impl` block is for.
    Owner,
    /// An exported type, as a base or under a second name.
    Exported(Tokens),
    /// The type that `within` names.
    Outer(Tokens),
    /// The exception, if any, that this `Result` holds.
    Failure(Tokens),
    /// This exception.
    Exception(Tokens),
    /// The values or flags of the exported enum.
    Entries,
    /// The note that the exported struct's fields are required, if it has no `Default`.
    Required,
}

/// Turns a model into trees.
pub(crate) struct Outliner<'m> {
    model: &'m Model,
    export: Option<&'m Export>,
    /// Whether the tree is printed as it is, so that nothing will fill its holes.
    is_final: bool,
    pub holes: Vec<Hole>,
    /// Each hole costs rustc a search, so equal ones are one.
    known: HashMap<String, usize>,
    /// A callback for each parameter that is a Rust closure, to be declared beside its function.
    closures: Vec<Node>,
}

fn declared(kind: Kind, decl: &Decl) -> Node {
    let deprecated = decl.deprecated.as_deref();
    Node::declaration(kind, &decl.name.script, &decl.doc, deprecated)
}

impl<'m> Outliner<'m> {
    pub fn new(model: &'m Model, export: Option<&'m Export>) -> Self {
        Self {
            model,
            export,
            is_final: false,
            holes: Vec::new(),
            known: HashMap::new(),
            closures: Vec::new(),
        }
    }

    fn hole(&mut self, key: String, hole: Hole) -> Node {
        let index = self.known.entry(key).or_insert_with(|| {
            self.holes.push(hole);
            self.holes.len() - 1
        });
        Node::new(Kind::Hole, index)
    }

    pub fn module(&mut self, id: ModuleId) -> Node {
        let model = self.model;
        let module = &model[id];
        let items = module.items.iter().filter(|&&it| model[it].owner.is_none());
        declared(Kind::Module, &module.decl)
            .with_if(module.is_global, Kind::Note, "global")
            .with(items.filter_map(|&it| self.item(it)))
            .with(module.children.iter().map(|&it| self.module(it)))
    }

    /// What one `#[script_export]` adds, inside the modules or the type that it adds it to.
    pub fn exported(&mut self) -> Option<Node> {
        let (export, id) = (self.export?, ItemId(0));
        let within = |outer| Node::new(Kind::Within, "").with([outer]);
        let mut modules = export.modules.iter().rev();
        let mut node = match &export.role {
            Role::Mapped(_) => return None,
            Role::Module => declared(Kind::Module, modules.next()?),
            Role::Setter => {
                let variable = &self.model[id].decl.name.script;
                Node::new(Kind::Setter, variable)
            }
            Role::Implements(path) => {
                let interface = self.interface_at(path);
                return Some(within(self.hole("Self".into(), Hole::Owner)).with([interface]));
            }
            Role::Members { .. } => {
                let mut members = self.item(id)?.children;
                members.append(&mut self.closures);
                members.extend(export.display.then(|| Node::new(Kind::Note, "display")));
                return Some(within(self.hole("Self".into(), Hole::Owner)).with(members));
            }
            Role::Heir { base, .. } => {
                let base = self.written(base.clone()).inside(Kind::Base);
                self.item(id)?.with([base])
            }
            _ => self.item(id)?,
        };
        node = node.with_if(export.display, Kind::Note, "display");
        if let Some(outer) = &export.within {
            let outer = self.hole("within".into(), Hole::Outer(outer.clone()));
            return Some(within(outer).with([node]));
        }
        let around =
            |nodes, decl: &Decl| vec![Node::new(Kind::Module, &decl.name.script).with(nodes)];
        self.closures.push(node);
        modules
            .fold(std::mem::take(&mut self.closures), around)
            .pop()
    }

    fn item(&mut self, id: ItemId) -> Option<Node> {
        let model = self.model;
        let start = |kind| declared(kind, &model[id].decl);
        let node = match &model[id].kind {
            ItemKind::Const { ty, value } => self.typed(start(Kind::Const), ty, Some(value)),
            ItemKind::Typedef(Type::Rust(it)) if self.export.is_some() => {
                start(Kind::Typedef).with([self.written(it.tokens.clone()).inside(Kind::Type)])
            }
            ItemKind::Typedef(ty @ Type::Named(it)) if model.is_named_type(*it) => {
                self.typed(start(Kind::Typedef), ty, None)
            }
            ItemKind::Typedef(_) | ItemKind::ErrorSet(_) => return None,
            ItemKind::Variable(it) => self.field(it, true),
            ItemKind::Function(it) => self.callable(start(Kind::Function), &it.callable),
            ItemKind::Callback(it) => self.callable(start(Kind::Callback), it),
            ItemKind::Exception(it) => start(Kind::Exception)
                .with(
                    it.built_in_base
                        .map(|it| Node::new(Kind::BuiltIn, it).inside(Kind::Base)),
                )
                .with(self.members(id, &it.members)),
            ItemKind::Struct(it) => start(Kind::Struct)
                .with_if(it.display, Kind::Note, "display")
                .with_if(it.opaque, Kind::Note, "opaque")
                .with_if(it.frozen, Kind::Note, "frozen")
                .with_if(it.plain, Kind::Note, "plain")
                .with_if(it.required, Kind::Note, "required_fields")
                .with(
                    (!it.opaque && self.export.is_some_and(Export::can_assemble))
                        .then(|| self.hole("required".into(), Hole::Required)),
                )
                .with(it.base.map(|it| self.named(it).inside(Kind::Base)))
                .with(self.members(id, &it.members)),
            ItemKind::Class(it) => {
                start(Kind::Class)
                    .with_if(it.display, Kind::Note, "display")
                    .with_if(it.save, Kind::Note, "save")
                    .with(it.base.map(|it| self.named(it).inside(Kind::Base)))
                    .with(self.interfaces(&it.interfaces))
                    .with(it.constructors.iter().map(|it| {
                        self.callable(declared(Kind::Constructor, &it.decl), &it.callable)
                    }))
                    .with(self.members(id, &it.members))
            }
            ItemKind::Interface(it) => start(Kind::Interface)
                .with(self.interfaces(self.export.map_or(&it.bases, |_| &it.ancestors)))
                .with(self.members(id, &it.members)),
            ItemKind::Script(it) => start(Kind::Interface)
                .with([Node::new(Kind::Note, "script")])
                .with(self.members(id, it)),
            ItemKind::Enum(it) => {
                let entries = it.values.iter().enumerate().map(|(index, value)| {
                    let number = Node::new(Kind::Literal, value.value).inside(Kind::Value);
                    entry(&value.decl, index, it.default).with((!it.strings).then_some(number))
                });
                let node = start(Kind::Enum)
                    .with_if(it.display && !it.strings, Kind::Note, "display")
                    .with_if(it.strings, Kind::Note, "strings")
                    .with(self.members(id, &it.members));
                match self.export {
                    Some(_) if !it.strings => node.with([self.hole("enum".into(), Hole::Entries)]),
                    _ => node.with(entries),
                }
            }
            ItemKind::Bitmask(_) if self.export.is_some() => {
                start(Kind::Bitmask).with([self.hole("enum".into(), Hole::Entries)])
            }
            ItemKind::Bitmask(it) => start(Kind::Bitmask).with(it.flags.iter().map(|flag| {
                let bit = Node::new(Kind::Literal, 1_u64 << flag.position);
                declared(Kind::Entry, &flag.decl).with([bit.inside(Kind::Value)])
            })),
            ItemKind::DataEnum(it) => start(Kind::Enum)
                .with_if(it.display && !it.untagged, Kind::Note, "display")
                .with_if(it.untagged, Kind::Note, "untagged")
                .with(it.variants.iter().enumerate().map(|(index, variant)| {
                    let fields = variant.fields.iter().map(|it| self.field(it, false));
                    entry(&variant.decl, index, it.default).with(fields)
                }))
                .with(self.members(id, &it.members)),
        };
        Some(node.with(model[id].nested.iter().filter_map(|&it| self.item(it))))
    }
}

fn entry(decl: &Decl, index: usize, default: usize) -> Node {
    let is_marked = index == default && index > 0;
    declared(Kind::Entry, decl).with_if(is_marked, Kind::Note, "default_literal")
}

impl Model {
    /// Whether scripts find this type under its name.
    pub fn is_named_type(&self, id: ItemId) -> bool {
        match &self[id].kind {
            ItemKind::Enum(it) => !it.strings,
            ItemKind::DataEnum(it) => !it.untagged,
            kind => kind.members().is_some() || matches!(kind, ItemKind::Bitmask(_)),
        }
    }

    /// The modules and types around an item, then its name, as scripts write them.
    pub fn dotted(&self, id: ItemId) -> String {
        let modules = self.module_path(self[id].module).into_iter();
        let modules = Vec::from_iter(modules.map(|it| &*self[it].decl.name.script));
        let name = self.spell_item(id).replace("::", ".");
        format!("{}.{name}", modules.join("."))
    }
}
