//! The first pass: gives every module and item an id and a place in a scope.

use std::collections::HashMap;

use yaga_idl::Diagnostic;
use yaga_idl::ast::{self, DeclKind, Keyword, OperationKind};

use super::lookup::{GLOBAL, Scope, ScopeId, Symbol};
use super::{Checker, Entry, Sort, State, UNKNOWN};
use crate::language::Position;
use crate::model::{Context, Decl, Derives, Item, ItemId, ItemKind, Module, ModuleId};

/// A typedef that another file has already declared. ROS 2 writes the same one into every file
/// that needs it.
pub(super) struct Repeat<'a> {
    decl: &'a ast::Decl,
    first: ItemId,
}

#[derive(Default)]
struct Collection<'a> {
    /// The name of the module for what the present entry file declares outside any.
    loose: Option<ast::Ident>,
    roots: HashMap<String, ModuleId>,
    forwards: Vec<(&'a ast::Decl, Keyword, ScopeId, Option<ast::Ident>)>,
    modules: Vec<(&'a ast::Decl, ModuleId)>,
    repeats: Vec<Repeat<'a>>,
    /// Those of the nearest `@context` around the present declaration.
    contexts: Vec<Context>,
}

impl<'a> Checker<'a> {
    pub(super) fn collect(&mut self) -> Vec<Repeat<'a>> {
        let mut state = Collection::default();
        for unit in &self.parsed.units {
            let stem = self.parsed.sources[unit.file]
                .path()
                .file_stem()
                .unwrap_or_default();
            let first = unit
                .decls
                .iter()
                .find(|it| !matches!(it.kind, DeclKind::Module(_)));
            state.loose = first.map(|first| {
                let mut name = first.name.clone();
                name.text = module_name(&stem.to_string_lossy());
                name
            });
            self.collect_all(&unit.decls, GLOBAL, &mut state);
        }
        for (decl, keyword, scope, loose) in std::mem::take(&mut state.forwards) {
            state.loose = loose;
            self.forward(decl, keyword, scope, &mut state);
        }
        self.describe_modules(&state.modules);
        state.repeats
    }

    fn collect_all(&mut self, decls: &'a [ast::Decl], scope: ScopeId, state: &mut Collection<'a>) {
        let in_type = self.scopes[scope.0].owner.is_some();
        for decl in decls {
            let sort = match &decl.kind {
                DeclKind::Const(..) => Sort::Const,
                DeclKind::Typedef(_) => Sort::Typedef,
                DeclKind::Type(it) => sort_of(it.keyword, &it.body),
                DeclKind::Operation(it) if it.kind == OperationKind::Callback => Sort::Callback,
                DeclKind::Operation(it) if it.kind == OperationKind::Function && !in_type => {
                    Sort::Function
                }
                DeclKind::Field(it) if it.attribute && !in_type => Sort::Variable,
                _ => {
                    self.collect_other(decl, scope, state);
                    continue;
                }
            };
            self.item(decl, sort, scope, state);
        }
    }

    fn collect_other(&mut self, decl: &'a ast::Decl, scope: ScopeId, state: &mut Collection<'a>) {
        let (name, span) = (decl.name.text.as_str(), decl.name.span);
        let in_type = self.scopes[scope.0].owner.is_some();
        match &decl.kind {
            DeclKind::Module(_) if in_type => self.error(span, "a module cannot be inside a type"),
            DeclKind::Module(body) => self.module(decl, body, scope, state),
            DeclKind::Forward(it) => state.forwards.push((decl, *it, scope, state.loose.clone())),
            DeclKind::Annotation => drop(self.own_annotations.insert(name)),
            DeclKind::Refused => {
                self.scopes[scope.0]
                    .names
                    .entry(name)
                    .or_insert((Symbol::Refused, span));
            }
            DeclKind::Unsupported(what) => {
                let names = &mut self.scopes[scope.0].names;
                names
                    .entry(name)
                    .or_insert((Symbol::Unsupported(self.unsupported.len()), span));
                self.unsupported.push((what, span));
            }
            // Members are checked with their type.
            _ if in_type => {}
            DeclKind::Operation(it) if it.kind == OperationKind::Operator => {
                self.error(span, "an operator must be inside a struct or a class");
            }
            DeclKind::Operation(_) => {
                let error = Diagnostic::error(span, format!("`{name}` has no result type"));
                self.report(error.help("write `void` if it returns nothing"));
            }
            _ => {
                let error =
                    Diagnostic::error(span, format!("the field `{name}` is outside any type"));
                self.report(
                    error.help("a module holds types, functions, `attribute`s and `const` values"),
                );
                self.scopes[scope.0]
                    .names
                    .entry(name)
                    .or_insert((Symbol::Refused, span));
            }
        }
    }

    /// Enters a name in a scope; false when it is taken.
    fn declare(&mut self, name: &'a ast::Ident, symbol: Symbol, scope: ScopeId) -> bool {
        let names = &mut self.scopes[scope.0].names;
        if let Some(&(_, first)) = names.get(name.text.as_str()) {
            let error = Diagnostic::error(name.span, format!("`{}` is declared twice", name.text));
            self.report(error.note(first, "first declared here"));
            return false;
        }
        names.insert(&name.text, (symbol, name.span));
        true
    }

    fn new_scope(&mut self, parent: ScopeId, module: ModuleId, owner: Option<ItemId>) -> ScopeId {
        self.scopes.push(Scope {
            parent: Some(parent),
            module: Some(module),
            owner,
            ..Scope::default()
        });
        ScopeId(self.scopes.len() - 1)
    }

    fn new_module(&mut self, name: &ast::Ident, parent: Option<ModuleId>) -> ModuleId {
        let id = ModuleId(self.model.modules.len());
        let (children, items) = (Vec::new(), Vec::new());
        self.model.modules.push(Module {
            decl: Decl::default(),
            is_global: false,
            is_implied: true,
            parent,
            children,
            items,
        });
        self.module_names.push(name.clone());
        match parent {
            Some(parent) => self.model[parent].children.push(id),
            None => self.model.roots.push(id),
        }
        id
    }

    fn root(&mut self, name: &ast::Ident, state: &mut Collection) -> ModuleId {
        *state
            .roots
            .entry(name.text.clone())
            .or_insert_with(|| self.new_module(name, None))
    }

    fn module(
        &mut self,
        decl: &'a ast::Decl,
        body: &'a [ast::Decl],
        scope: ScopeId,
        state: &mut Collection<'a>,
    ) {
        let inner = match self.scopes[scope.0].names.get(decl.name.text.as_str()) {
            Some(&(Symbol::Module(inner), _)) => inner,
            _ => {
                let id = match self.scopes[scope.0].module {
                    Some(parent) => self.new_module(&decl.name, Some(parent)),
                    None => self.root(&decl.name, state),
                };
                let inner = self.new_scope(scope, id, None);
                self.declare(&decl.name, Symbol::Module(inner), scope);
                inner
            }
        };
        state
            .modules
            .extend(self.scopes[inner.0].module.map(|id| (decl, id)));
        let contexts = self.contexts(&decl.annotations, &state.contexts);
        let around = std::mem::replace(&mut state.contexts, contexts);
        self.collect_all(body, inner, state);
        state.contexts = around;
    }

    /// Names and documents each module, from all its openings.
    fn describe_modules(&mut self, openings: &[(&'a ast::Decl, ModuleId)]) {
        let position = |module: &Module| match module.parent {
            Some(_) => Position::Other,
            None => Position::TopLevelModule,
        };
        for id in (0..self.module_names.len()).map(ModuleId) {
            let name = self.module_names[id.0].clone();
            self.model[id].decl = self.describe(&name, "", &[], position(&self.model[id]), GLOBAL);
        }
        for &(decl, id) in openings {
            self.model[id].is_implied = false;
            self.expect_annotations(&decl.annotations, &["global", "context"]);
            if self.flag(&decl.annotations, "global", GLOBAL) {
                self.model[id].is_global = true;
                if self.model[id].parent.is_some() {
                    self.error(decl.name.span, "only a top-level module can be `@global`");
                }
            }
            let new = self.describe_decl(decl, position(&self.model[id]), GLOBAL);
            let merged = &mut self.model[id].decl;
            if new.name.script != decl.name.text {
                merged.name = new.name;
            }
            if merged.doc.is_empty() {
                merged.doc = new.doc;
            }
            merged.deprecated = merged.deprecated.take().or(new.deprecated);
        }
    }

    fn item(
        &mut self,
        decl: &'a ast::Decl,
        sort: Sort,
        outer: ScopeId,
        state: &mut Collection<'a>,
    ) {
        if let Some(&(Symbol::Item(first), span)) = self.scopes[outer.0].names.get(&*decl.name.text)
            && (sort, self.sort(first)) == (Sort::Typedef, Sort::Typedef)
            && span.file() != decl.name.span.file()
        {
            return state.repeats.push(Repeat { decl, first });
        }
        let id = ItemId(self.entries.len());
        let Scope { module, owner, .. } = self.scopes[outer.0];
        let loose = state.loose.clone();
        let module =
            module.unwrap_or_else(|| self.root(loose.as_ref().unwrap_or(&decl.name), state));
        let earlier = self.scopes[outer.0].names.get(&*decl.name.text);
        let is_overload = sort == Sort::Function
            && matches!(earlier, Some(&(Symbol::Item(it), _)) if self.sort(it) == sort);
        let duplicate = !is_overload && !self.declare(&decl.name, Symbol::Item(id), outer);
        let has_body = matches!(decl.kind, DeclKind::Type(_) | DeclKind::Forward(_));
        let scope = if has_body {
            self.new_scope(outer, module, Some(id))
        } else {
            outer
        };
        // An interface's contexts change its trait, so it has only those that are written on it.
        let around = if sort == Sort::Interface {
            &[]
        } else {
            &state.contexts[..]
        };
        let contexts = self.contexts(&decl.annotations, around);
        self.entries.push(Entry {
            decl,
            sort,
            scope,
            state: State::Waiting,
            bases: Vec::new(),
            ancestors: Vec::new(),
            damaged: matches!(&decl.kind, DeclKind::Type(it) if it.damaged),
            duplicate,
            numbers: Vec::new(),
            member_spans: HashMap::new(),
            contexts: contexts.clone(),
        });
        self.model.items.push(Item {
            decl: Decl::default(),
            module,
            owner,
            nested: Vec::new(),
            derives: Derives::default(),
            kind: ItemKind::Typedef(UNKNOWN),
        });
        self.model[module].items.push(id);
        if let Some(owner) = owner.filter(|_| !duplicate) {
            self.model[owner].nested.push(id);
        }
        let (entries, members) = self.entries[id.0].split_body();
        for (index, entry) in entries.iter().enumerate() {
            let (name, symbol) = (entry.name.text.as_str(), Symbol::Enumerator(id, index));
            // A repeated entry is reported with the enum's other names.
            if !self.scopes[scope.0].names.contains_key(name) {
                self.declare(&entry.name, symbol, scope);
                if !duplicate {
                    self.scopes[outer.0]
                        .enumerators
                        .entry(name)
                        .or_default()
                        .push((id, index));
                }
            }
        }
        let is_method = |it: &&ast::Decl| matches!(&it.kind, DeclKind::Operation(it) if it.kind == OperationKind::Function);
        let refused = match sort {
            Sort::Bitmask => members
                .first()
                .map(|it| (it, "a bitmask has only its entries")),
            Sort::Enum => (members.iter().find(|it| !is_method(it)))
                .map(|it| (it, "an enum without data has only its entries and methods")),
            _ => None,
        };
        if let Some((member, message)) = refused {
            return self
                .report(Diagnostic::error(member.name.span, message).help("declare this outside"));
        }
        let around = std::mem::replace(&mut state.contexts, contexts);
        self.collect_all(members, scope, state);
        state.contexts = around;
    }

    fn forward(
        &mut self,
        decl: &'a ast::Decl,
        keyword: Keyword,
        scope: ScopeId,
        state: &mut Collection<'a>,
    ) {
        let (name, sort) = (&decl.name, sort_of(keyword, &[]));
        match self.scopes[scope.0].names.get(name.text.as_str()).copied() {
            Some((Symbol::Refused | Symbol::Undefined(_), _)) => {}
            Some((Symbol::Item(id), _))
                if self.sort(id) == sort
                    || (self.sort(id), sort) == (Sort::DataEnum, Sort::Enum) => {}
            Some((other, span)) => {
                let (here, there) = (sort.describe(), self.describe_symbol(other));
                let message = format!("`{}` is declared as {here}, but it is {there}", name.text);
                self.report(Diagnostic::error(name.span, message).note(span, "defined here"));
            }
            None if sort == Sort::Interface => {
                let message = format!("the interface `{}` is never defined", name.text);
                if !self.parsed.incomplete && !self.parsed.skipped_names.contains(&name.text) {
                    self.report(
                        Diagnostic::warning(name.span, message).help("it is bound with no members"),
                    );
                }
                self.item(decl, sort, scope, state);
            }
            None => drop(self.declare(name, Symbol::Undefined(name.span), scope)),
        }
    }

    pub(super) fn compare_repeats(&mut self, repeats: &[Repeat]) {
        for &Repeat { decl, first } in repeats {
            let Entry {
                decl: original,
                scope,
                ..
            } = self.entries[first.0];
            if let DeclKind::Typedef(ty) = &decl.kind
                && let Some(ty) = self.limited_type(ty, &decl.annotations, scope)
                && matches!(&self.model[first].kind, ItemKind::Typedef(it) if ![&ty, &UNKNOWN].contains(&it))
            {
                let message = format!("`{}` is declared twice, as different types", decl.name.text);
                let error = Diagnostic::error(decl.name.span, message);
                self.report(error.note(original.name.span, "first declared here"));
            }
        }
    }
}

fn sort_of(keyword: Keyword, body: &[ast::Decl]) -> Sort {
    let has_data =
        |it: &ast::Decl| matches!(&it.kind, DeclKind::Enumerator(fields, _) if !fields.is_empty());
    match keyword {
        Keyword::Struct | Keyword::ValueType => Sort::Struct,
        Keyword::Exception => Sort::Exception,
        Keyword::Union => Sort::Union,
        Keyword::Enum if body.iter().any(has_data) => Sort::DataEnum,
        Keyword::Enum => Sort::Enum,
        Keyword::Bitmask => Sort::Bitmask,
        Keyword::Bitset => Sort::Bitset,
        Keyword::Interface => Sort::Interface,
        Keyword::Class => Sort::Class,
    }
}

/// A file's stem as an identifier.
fn module_name(stem: &str) -> String {
    let name = stem.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    match name.trim_start_matches('_') {
        "" => "idl".into(),
        name if name.starts_with(|it: char| it.is_ascii_digit()) => format!("idl_{name}"),
        name => name.into(),
    }
}
