//! Enums with data, and unions, which become the same thing.

use std::collections::HashMap;

use yaga_idl::ast::{self, DeclKind, TypeKind};
use yaga_idl::{Diagnostic, Span};

use super::members::{Table, is_member};
use super::names::{Namespace, ScriptNames};
use super::structs::Stored;
use super::{Checker, Entry};
use crate::language::rust::Case;
use crate::language::{self, Position};
use crate::model::{DataEnum, Field, ItemId, Members, Type, Value, Variant};

/// The labels of a union so far, by their spelling, with their variant.
type Labels = HashMap<String, (usize, Span)>;

impl Checker<'_> {
    fn finish_data_enum(
        &mut self,
        id: ItemId,
        variants: Vec<Variant>,
        default: Option<usize>,
    ) -> DataEnum {
        let Entry { decl, scope, .. } = self.entries[id.0];
        DataEnum {
            variants,
            members: Members::default(),
            default: default.unwrap_or(0),
            untagged: self.flag(&decl.annotations, "untagged", scope),
            lacks_default: false,
            display: self.flag(&decl.annotations, "display", scope),
            rust_path: self.rust_path(&decl.annotations, scope),
        }
    }

    pub(super) fn data_enum(&mut self, id: ItemId) -> DataEnum {
        let (scope, body) = (self.entries[id.0].scope, self.entries[id.0].split_body().0);
        let (mut names, mut variants) = (Namespace::default(), Vec::new());
        for entry in body {
            let DeclKind::Enumerator(params, value) = &entry.kind else {
                continue;
            };
            self.expect_annotations(&entry.annotations, &["default_literal"]);
            if let Some(value) = value {
                self.error(
                    value.span,
                    "the variants of an enum with data have no numbers",
                );
            }
            let mut decl = self.describe_decl(entry, Position::Other, scope);
            self.claim(&mut names, &mut decl, &entry.name, Case::Camel);
            let mut field_names = Namespace::default();
            let fields = params
                .iter()
                .map(|it| self.variant_field(id, it, &mut field_names))
                .collect();
            variants.push(Variant { decl, fields });
        }
        let default = self.default_entry(&Vec::from_iter(body));
        let members = self.enum_members(id, &variants, names.scripts);
        DataEnum {
            members,
            ..self.finish_data_enum(id, variants, default)
        }
    }

    /// What follows the variants, whose `names` it must avoid, and those of their fields.
    fn enum_members(&mut self, id: ItemId, variants: &[Variant], names: ScriptNames) -> Members {
        let mut table = Table::new(id);
        table.scripts = names;
        for field in variants.iter().flat_map(|it| &it.fields) {
            let span = self.entries[id.0].member_spans[&field.decl.name.script];
            // Variants may share a field's name, with each other and with a variant.
            drop(table.scripts.claim(&field.decl.name, span));
        }
        self.fill(&mut table);
        if (table.members.methods.iter()).any(|it| it.decl.name.script == "kind") {
            let span = self.entries[id.0].member_spans["kind"];
            let error = Diagnostic::error(span, "`kind` already gives the name of the variant");
            self.report(error.help("give the method another name with `@name(\"...\")`"));
        }
        self.finish(table)
    }

    fn variant_field(&mut self, id: ItemId, param: &ast::Param, names: &mut Namespace) -> Field {
        let ast::Param {
            name,
            annotations,
            doc,
            ty,
            default,
            ..
        } = param;
        let scope = self.entries[id.0].scope;
        if param.direction != ast::Direction::In {
            self.error(name.span, "a variant's field cannot be `out` or `inout`");
        }
        self.expect_annotations(
            annotations,
            &["optional", "default", "external", "bits", "range"],
        );
        let mut decl = self.describe(name, doc, annotations, Position::VariantField, scope);
        self.claim(names, &mut decl, name, Case::Snake);
        self.entries[id.0]
            .member_spans
            .entry(decl.name.script.clone())
            .or_insert(name.span);
        let Stored { ty, default } = self.stored(ty, default.as_ref(), annotations, scope);
        Field {
            decl,
            ty,
            default,
            readonly: true,
            computed: None,
        }
    }

    pub(super) fn union(&mut self, id: ItemId) -> DataEnum {
        let Entry { decl, scope, .. } = self.entries[id.0];
        let switch = if let DeclKind::Type(it) = &decl.kind {
            it.switch.as_ref()
        } else {
            None
        };
        let discriminator = switch.and_then(|it| self.discriminator(id, it));
        let (mut names, mut field_names) = (Namespace::default(), Namespace::default());
        self.claim_nested(id, &mut names.scripts);
        let (mut members, mut variants, mut labels) = (Vec::new(), Vec::new(), Labels::new());
        let body = Vec::from_iter(self.entries[id.0].body().iter().filter(|it| is_member(it)));
        for &member in &body {
            let (name, annotations) = (&member.name, &member.annotations);
            let field = match &member.kind {
                DeclKind::Field(it) if !it.attribute && it.modifiers.is_empty() => it,
                _ => {
                    self.error(
                        name.span,
                        "a union holds only plain fields, each after its `case`",
                    );
                    continue;
                }
            };
            self.labels(
                id,
                member,
                field,
                discriminator.as_ref(),
                variants.len(),
                &mut labels,
            );
            self.expect_annotations(
                annotations,
                &[
                    "optional",
                    "default",
                    "external",
                    "default_literal",
                    "bits",
                    "range",
                ],
            );
            let mut decl = self.describe_decl(member, Position::Other, scope);
            self.claim(&mut names, &mut decl, name, Case::Camel);
            self.entries[id.0]
                .member_spans
                .insert(decl.name.script.clone(), name.span);
            let mut inner = decl.clone();
            inner.name = language::script_names(&decl.name.script, Position::VariantField);
            self.claim(&mut field_names, &mut inner, name, Case::Snake);
            // Fields of different variants never meet in Rust.
            inner.name.rust = Namespace::default()
                .rust
                .claim(&Case::Snake.apply(&name.text));
            let Stored { ty, default } =
                self.stored(&field.ty, field.default.as_ref(), annotations, scope);
            let fields = vec![Field {
                decl: inner,
                ty,
                default,
                readonly: true,
                computed: None,
            }];
            variants.push(Variant { decl, fields });
            members.push(member);
        }
        self.expect_entries(id, body.len());
        let selected = switch.zip(discriminator).and_then(|(switch, ty)| {
            let TypeKind::Annotated(annotations, _) = &*switch.kind else {
                return None;
            };
            let value = self.default_value(None, annotations, &ty, scope)?;
            Some(
                labels
                    .get(&self.label_text(&value))
                    .or(labels.get("default"))?
                    .0,
            )
        });
        let default = self.default_entry(&members).or(selected);
        self.finish_data_enum(id, variants, default)
    }

    fn discriminator(&mut self, id: ItemId, written: &ast::TypeExpr) -> Option<Type> {
        let ty = self
            .ty(written, self.entries[id.0].scope)?
            .unlimited()
            .clone();
        if self.is_discrete(&ty) {
            return Some(ty);
        }
        let message = format!("a union cannot switch on `{}`", self.model.spell_type(&ty));
        let help = "use an integer, bool, char, enum or bitmask";
        self.report(Diagnostic::error(written.span, message).help(help));
        None
    }

    fn label_text(&self, value: &Value) -> String {
        format!("case {}", self.model.spell_value(value))
    }

    fn labels(
        &mut self,
        id: ItemId,
        member: &ast::Decl,
        field: &ast::Field,
        discriminator: Option<&Type>,
        variant: usize,
        seen: &mut Labels,
    ) {
        let Entry { scope, damaged, .. } = self.entries[id.0];
        if field.labels.is_empty() && !damaged {
            let message = format!("`{}` needs a `case` or `default` label", member.name.text);
            self.error(member.name.span, message);
        }
        for (label, span) in field.labels.iter() {
            let text = match label {
                None => "default".to_owned(),
                Some(label) => match discriminator.and_then(|ty| self.value(label, ty, scope)) {
                    Some(value) => self.label_text(&value),
                    None => continue,
                },
            };
            if let Some((_, first)) = seen.insert(text.clone(), (variant, *span)) {
                let error = Diagnostic::error(*span, format!("`{text}` is used twice"));
                self.report(error.note(first, "first used here"));
            }
        }
    }
}
