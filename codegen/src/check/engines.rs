//! What fits an API to an engine as it is: contexts, ids and module variables.

use yaga_idl::ast::{self, Annotation, DeclKind, Expr, ExprKind, Modifier, Term};
use yaga_idl::constant::Constant;
use yaga_idl::{Diagnostic, Span};

use super::members::has;
use super::{Checker, Entry, Sort};
use crate::language::rust::Case;
use crate::model::{Accessors, Context, Field, ItemId, ItemKind, Struct, Tokens};

impl Checker<'_> {
    /// The contexts of a declaration: those of its own `@context`s, and else those around it.
    pub(super) fn contexts(&mut self, all: &[Annotation], around: &[Context]) -> Vec<Context> {
        if self.annotation(all, "context").is_none() {
            return around.to_vec();
        }
        let mut contexts: Vec<Context> = Vec::new();
        let own = all.iter().filter(|it| it.name.text == "context");
        for (key, argument) in own.flat_map(|it| &it.args) {
            let Some(ty) = self.context_type(key.is_some(), argument) else {
                continue;
            };
            if contexts.iter().any(|it| it.ty == ty) {
                self.error(argument.span, "this context is listed twice");
                continue;
            }
            let position = contexts.len();
            contexts.push(Context { ty, position });
        }
        contexts
    }

    /// The contexts of a member of `owner`.
    pub(super) fn member_contexts(&mut self, all: &[Annotation], owner: ItemId) -> Vec<Context> {
        self.contexts(all, &self.entries[owner.0].contexts.clone())
    }

    fn context_type(&mut self, has_key: bool, argument: &Expr) -> Option<Tokens> {
        let text = match &argument.kind {
            ExprKind::Postfix(terms) if !has_key => match &terms[..] {
                [(Term::Name(path), _)] => Some(path.to_string()),
                [(Term::Literal(Constant::String(text)), _)] => Some(text.clone()),
                _ => None,
            },
            _ => None,
        };
        let path = text.and_then(|it| super::annotations::parse_path(&it));
        if path.is_none() {
            let help = "write `@context(Scene)`, `@context(hecs::World)` or \
                `@context(\"Assets<Mesh>\")`";
            self.report(Diagnostic::error(argument.span, "this is not a Rust type").help(help));
        }
        path.map(Tokens::of)
    }

    pub(super) fn is_opaque(&self, id: ItemId) -> bool {
        let annotations = &self.entries[id.0].decl.annotations;
        self.sort(id) == Sort::Struct && self.annotation(annotations, "opaque").is_some()
    }

    /// Applies `@opaque` to a struct that has been checked as any other.
    pub(super) fn make_opaque(&mut self, id: ItemId, it: &mut Struct) {
        let decl = self.entries[id.0].decl;
        if it.base.is_some_and(|base| self.is_opaque(base)) {
            self.error(decl.name.span, "a struct cannot extend an `@opaque` one");
        }
        it.opaque = self.is_opaque(id);
        if !it.opaque {
            return;
        }
        if let Some(annotation) = self.annotation(&decl.annotations, "opaque")
            && !annotation.args.is_empty()
        {
            self.error(annotation.name.span, "`@opaque` takes no value");
        }
        if it.base.is_some_and(|base| !self.is_opaque(base)) {
            self.error(decl.name.span, "an `@opaque` struct cannot have a base");
        }
        let stores = it.members.fields.iter().any(|it| it.computed.is_none());
        if !stores && it.rust_path.is_none() {
            // With nothing to store, all its values would be equal. So it is the user's own type.
            it.rust_path = Some(format!("self::{}", Case::Camel.apply(&self.flat_name(id))));
        }
        for member in self.entries[id.0].body() {
            if let DeclKind::Field(ast::Field {
                default: Some(default),
                ..
            }) = &member.kind
            {
                let message = "only Rust makes an `@opaque` struct, so this default has no effect";
                self.report(Diagnostic::warning(default.span, message));
            }
            if matches!(&member.kind, DeclKind::Operation(_)) && member.name.text == "==" {
                let message = "an `@opaque` struct is equal by value, and cannot declare `==`";
                self.error(member.name.span, message);
            }
        }
    }

    /// Takes the stored fields of each id out of scripts' sight, once values are laid out.
    pub(super) fn hide_fields(&mut self) {
        for id in (0..self.entries.len()).map(ItemId) {
            let item = &mut self.model[id];
            let ItemKind::Struct(it @ Struct { opaque: true, .. }) = &mut item.kind else {
                continue;
            };
            let fields = std::mem::take(&mut it.members.fields).into_iter();
            (it.hidden, it.members.fields) = fields.partition(|it| it.computed.is_none());
            if it.rust_path.is_none() && !item.derives.hash {
                self.unhashable(self.entries[id.0].decl.name.span);
            }
        }
    }

    fn unhashable(&mut self, span: Span) {
        let message = "an `@opaque` struct must hash, and a field of this one does not";
        let help = "store no float, map, `any`, reference or `@rust` type in it, or bind a type of \
            your own with `@rust`";
        self.report(Diagnostic::error(span, message).help(help));
    }

    /// An `attribute` of a module. Its setter is named with the module's other items.
    pub(super) fn variable(&mut self, id: ItemId, written: &ast::Field) -> Field {
        let Entry { decl, scope, .. } = self.entries[id.0];
        self.expect_modifiers(&written.modifiers, &[Modifier::Readonly], "an attribute");
        if let Some((_, label)) = written.labels.first() {
            self.error(*label, "only a union has case labels");
        }
        if written.default.is_some() {
            let message = "an attribute gets its value from Rust, so it cannot have a default";
            self.error(decl.name.span, message);
        }
        let readonly = has(&written.modifiers, Modifier::Readonly);
        if let Some(path) = written.set_raises.first().filter(|_| readonly) {
            let message = "a `readonly` attribute has no setter to raise this";
            self.error(path.span, message);
        }
        let access = self.lending(&decl.annotations, &decl.name, id);
        Field {
            decl: self.model[id].decl.clone(),
            ty: self.member_type(&written.ty, &decl.annotations, scope),
            default: None,
            readonly,
            computed: Some(Accessors {
                get_raises: self.raises(id, &written.get_raises),
                set_raises: self.raises(id, &written.set_raises),
                slot: None,
                contexts: self.entries[id.0].contexts.clone(),
                setter_contexts: self.entries[id.0].contexts.clone(),
                setter_is_const: false,
                ..access
            }),
        }
    }
}
