//! From declarations to the checked model, one small pass after another.
//!
//! A pass goes on after an error. A helper that returns `None` has reported why, and a member
//! whose type is in error is kept with [`UNKNOWN`], so that one mistake gives one message.

mod annotations;
mod bases;
mod callables;
mod classes;
mod collect;
mod engines;
mod enums;
mod forms;
mod frozen;
mod graph;
mod layout;
mod limits;
mod lookup;
mod members;
mod names;
mod native;
mod overloads;
mod porting;
mod roles;
mod structs;
mod tuple_text;
mod types;
mod unions;
mod values;

use std::collections::{HashMap, HashSet};

use yaga_idl::{Diagnostic, Diagnostics, Parsed, Span, ast};

use crate::model::{Context, Int, ItemId, ItemKind, Model, Type};
use lookup::{Scope, ScopeId};

/// How many typedefs and constants may wait on later ones at once, nested types included.
const FORWARD_CHAIN: usize = 128;
/// How many bases may lie above a type, one behind another.
const INHERITANCE_DEPTH: usize = 64;
/// How many classes and interfaces may lie above a type in all.
const ANCESTORS: usize = 256;
/// The elements of an array, over all its dimensions. A larger one becomes a sequence.
const ARRAY_ELEMENTS: usize = 1 << 16;
/// The bytes that a value may hold in place.
const VALUE_BYTES: usize = 1 << 30;

/// Stands for a type that is in error. No valid input gives a width of zero.
const UNKNOWN: Type = Type::Bits {
    width: 0,
    storage: Int::U8,
};

/// What an item is, known before its definition has been checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sort {
    Const,
    Typedef,
    Struct,
    Bitset,
    Exception,
    Enum,
    Bitmask,
    DataEnum,
    Union,
    Class,
    Interface,
    Callback,
    Function,
    Variable,
}

impl Sort {
    fn describe(self) -> &'static str {
        match self {
            Self::Const => "a constant",
            Self::Typedef => "a typedef",
            Self::Struct => "a struct",
            Self::Bitset => "a bitset",
            Self::Exception => "an exception",
            Self::Enum => "an enum",
            Self::Bitmask => "a bitmask",
            Self::DataEnum => "an enum with data",
            Self::Union => "a union",
            Self::Class => "a class",
            Self::Interface => "an interface",
            Self::Callback => "a callback",
            Self::Function => "a function",
            Self::Variable => "an attribute",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Waiting,
    Active,
    Done,
    Failed,
}

/// What the checker knows of an item beyond the model.
struct Entry<'a> {
    decl: &'a ast::Decl,
    sort: Sort,
    /// The scope that its definition is read in: its own, if it has a body.
    scope: ScopeId,
    state: State,
    bases: Vec<ItemId>,
    /// Every base, direct or not, each after its own.
    ancestors: Vec<ItemId>,
    /// An error may have cost it members, so their absence is not reported.
    damaged: bool,
    /// Its name is taken, which has been reported.
    duplicate: bool,
    /// The numbers of an enum's or bitmask's entries so far; `None` for one in error.
    numbers: Vec<Option<i128>>,
    /// Where each member was declared, by script name.
    member_spans: HashMap<String, Span>,
    /// From its own `@context`, or the nearest one around it.
    contexts: Vec<Context>,
}

impl<'a> Entry<'a> {
    fn body(&self) -> &'a [ast::Decl] {
        match &self.decl.kind {
            ast::DeclKind::Type(it) => &it.body,
            _ => &[],
        }
    }

    /// An enum's or bitmask's entries, and what follows their `;`.
    fn split_body(&self) -> (&'a [ast::Decl], &'a [ast::Decl]) {
        let body = self.body();
        body.split_at(body.partition_point(|it| matches!(it.kind, ast::DeclKind::Enumerator(..))))
    }
}

struct Checker<'a> {
    parsed: &'a Parsed,
    diagnostics: Diagnostics,
    model: Model,
    /// One for each of the model's items, until error sets are added at the end.
    entries: Vec<Entry<'a>>,
    /// One for each of the model's modules.
    module_names: Vec<ast::Ident>,
    scopes: Vec<Scope<'a>>,
    /// The names that the input declares with `@annotation`.
    own_annotations: HashSet<&'a str>,
    error_sets: HashMap<Vec<ItemId>, ItemId>,
    /// The names of the entries of each enum whose methods are still to be checked.
    entry_names: HashMap<ItemId, names::ScriptNames>,
    /// Each frozen struct that is used as a key, and where.
    keys: Vec<(ItemId, Span)>,
    /// What each declaration with no meaning for scripts is, and where.
    unsupported: Vec<(&'a str, Span)>,
    /// Counts towards [`FORWARD_CHAIN`].
    depth: usize,
    chain_reported: bool,
}

/// Checks all that was parsed, adding to its diagnostics. There is a model only without errors.
pub(crate) fn check(parsed: &mut Parsed) -> Option<Model> {
    if parsed.unbalanced {
        return None;
    }
    let mut checker = Checker {
        diagnostics: std::mem::take(&mut parsed.diagnostics),
        parsed,
        model: Model::default(),
        entries: Vec::new(),
        module_names: Vec::new(),
        scopes: vec![Scope::default()],
        own_annotations: HashSet::new(),
        error_sets: HashMap::new(),
        entry_names: HashMap::new(),
        keys: Vec::new(),
        unsupported: Vec::new(),
        depth: 0,
        chain_reported: false,
    };
    let repeats = checker.collect();
    checker.describe_items();
    for id in checker.resolve_bases() {
        checker.define(id, checker.entries[id.0].decl.name.span);
        checker.add_enum_methods(id);
    }
    checker.compare_repeats(&repeats);
    checker.check_forms();
    checker.lay_out();
    checker.order_keys();
    checker.hide_fields();
    checker.check_plain_structs();
    checker.imply_defaults();
    checker.name_items();
    checker.make_scripts();
    let Checker {
        diagnostics, model, ..
    } = checker;
    parsed.diagnostics = diagnostics;
    (!parsed.diagnostics.has_errors()).then_some(model)
}

impl Checker<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic);
    }

    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    /// Reports an error from a helper that returns an `Option`.
    fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.error(span, message);
        None
    }

    fn sort(&self, id: ItemId) -> Sort {
        self.entries[id.0].sort
    }

    /// Checks an item's definition, unless that has been done. Since order is free, typedefs,
    /// constants and enums get here early, from the place `used_at` that needs them.
    fn define(&mut self, id: ItemId, used_at: Span) -> Option<()> {
        let decl = self.entries[id.0].decl;
        match self.entries[id.0].state {
            State::Waiting => {}
            State::Done => return Some(()),
            State::Failed => return None,
            State::Active => {
                let message = format!("`{}` is defined in terms of itself", decl.name.text);
                self.report(
                    Diagnostic::error(used_at, message).note(decl.name.span, "declared here"),
                );
                return None;
            }
        }
        if self.depth >= FORWARD_CHAIN {
            if !std::mem::replace(&mut self.chain_reported, true) {
                let message = format!(
                    "references to later declarations chain past the limit of {FORWARD_CHAIN}"
                );
                let help = format!("declare `{}` before its use", decl.name.text);
                self.report(Diagnostic::error(used_at, message).help(help));
            }
            return None;
        }
        self.entries[id.0].state = State::Active;
        self.depth += 1;
        let kind = self.definition(id);
        self.depth -= 1;
        self.entries[id.0].state = if kind.is_some() {
            State::Done
        } else {
            State::Failed
        };
        self.model[id].kind = kind?;
        Some(())
    }

    /// Runs a step that counts towards [`FORWARD_CHAIN`], which keeps the stack from overflowing.
    fn deeper<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// A chain of early definitions recurses through here, so this keeps a small stack frame.
    fn definition(&mut self, id: ItemId) -> Option<ItemKind> {
        let Entry {
            decl, scope, sort, ..
        } = self.entries[id.0];
        match (&decl.kind, sort) {
            (ast::DeclKind::Const(ty, value), _) => self.constant_item(id, ty, value),
            (ast::DeclKind::Typedef(ty), _) if !types::is_native(decl) => self
                .limited_type(ty, &decl.annotations, scope)
                .map(ItemKind::Typedef),
            (_, Sort::Enum) => Some(ItemKind::Enum(self.plain_enum(id))),
            (_, Sort::Bitmask) => Some(ItemKind::Bitmask(self.bitmask(id))),
            _ => Some(self.other_definition(id)),
        }
    }

    #[inline(never)]
    fn other_definition(&mut self, id: ItemId) -> ItemKind {
        match (&self.entries[id.0].decl.kind, self.sort(id)) {
            (ast::DeclKind::Typedef(_), _) => ItemKind::Typedef(self.native(id)),
            (ast::DeclKind::Operation(it), _) => self.operation_item(id, it),
            (ast::DeclKind::Field(it), _) => ItemKind::Variable(self.variable(id, it)),
            (_, Sort::DataEnum) => ItemKind::DataEnum(self.data_enum(id)),
            (_, Sort::Union) => ItemKind::DataEnum(self.union(id)),
            (_, Sort::Class) => ItemKind::Class(self.class(id)),
            (_, Sort::Interface) => ItemKind::Interface(self.interface(id)),
            (_, Sort::Exception) => ItemKind::Exception(self.structure(id)),
            _ => ItemKind::Struct(self.structure(id)),
        }
    }
}
