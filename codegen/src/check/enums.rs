//! Enums without data, and bitmasks.

use std::collections::HashMap;

use yaga_idl::Diagnostic;
use yaga_idl::ast::{self, DeclKind, Expr};

use super::members::Table;
use super::names::Namespace;
use super::{Checker, Entry};
use crate::language::Position;
use crate::language::rust::Case;
use crate::model::{Bitmask, Enum, EnumValue, Flag, Int, ItemId, ItemKind, Members};

/// The narrowest unsigned type with this many bits.
pub(super) fn unsigned(bits: u32) -> Int {
    [Int::U8, Int::U16, Int::U32]
        .into_iter()
        .find(|it| it.bits() >= bits)
        .unwrap_or(Int::U64)
}

impl<'a> Checker<'a> {
    pub(super) fn expect_entries(&mut self, id: ItemId, count: usize) {
        let Entry {
            decl,
            sort,
            damaged,
            ..
        } = self.entries[id.0];
        if count == 0 && !damaged {
            let message = format!(
                "`{}` is empty, but {} needs at least one entry",
                decl.name.text,
                sort.describe()
            );
            self.error(decl.name.span, message);
        }
    }

    /// The entry marked `@default_literal`, or else the first.
    pub(super) fn default_entry(&mut self, entries: &[&ast::Decl]) -> Option<usize> {
        let mark = |it: &ast::Decl| {
            Some(
                self.annotation(&it.annotations, "default_literal")?
                    .name
                    .span,
            )
        };
        let marked: Vec<_> = entries
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, mark(it)?)))
            .collect();
        if let [(_, first), (_, second), ..] = marked[..] {
            let error = Diagnostic::error(second, "only one entry can be the default");
            self.report(error.note(first, "the first is here"));
        }
        marked.first().map(|it| it.0)
    }

    /// What follows an entry's `=`, or its `@value`.
    fn written_value(&mut self, entry: &'a ast::Decl) -> Option<&'a Expr> {
        let annotated = self.argument(&entry.annotations, "value");
        match &entry.kind {
            DeclKind::Enumerator(_, Some(assigned)) => {
                if annotated.is_some() {
                    self.error(assigned.span, "this entry already has a `@value`");
                }
                Some(assigned)
            }
            _ => annotated,
        }
    }

    fn bit_bound(&mut self, id: ItemId) -> Option<u32> {
        let Entry { decl, scope, .. } = self.entries[id.0];
        let bound = self.argument(&decl.annotations, "bit_bound")?;
        self.integer(bound, "`@bit_bound`", 1..=64, scope)?
            .try_into()
            .ok()
    }

    /// Records an entry's number, which no earlier entry may have.
    fn number(
        &mut self,
        id: ItemId,
        entry: &'a ast::Decl,
        number: Option<i128>,
        seen: &mut HashMap<i128, &'a ast::Ident>,
    ) {
        self.entries[id.0].numbers.push(number);
        let Some(number) = number else { return };
        if let Some(first) = seen.insert(number, &entry.name) {
            let message = format!(
                "`{}` and `{}` both have the value {number}",
                entry.name.text, first.text
            );
            self.report(
                Diagnostic::error(entry.name.span, message).note(first.span, "first used here"),
            );
        }
    }

    pub(super) fn plain_enum(&mut self, id: ItemId) -> Enum {
        let Entry { decl, scope, .. } = self.entries[id.0];
        let body = self.entries[id.0].split_body().0;
        // Tools differ on whether the bound is of a signed number, so either reading passes.
        let bits = self.bit_bound(id).unwrap_or(64);
        let allowed = -(1_i128 << (bits - 1))..=((1 << bits) - 1).min(i64::MAX.into());
        let (mut names, mut seen) = (Namespace::default(), HashMap::new());
        let strings = self.flag(&decl.annotations, "strings", scope);
        let position = if strings {
            Position::Quoted
        } else {
            Position::EnumValue
        };
        let (mut values, mut next) = (Vec::new(), Some(0));
        for entry in body {
            self.expect_annotations(&entry.annotations, &["value", "default_literal"]);
            let number = match (self.written_value(entry), next) {
                (Some(written), _) => self.integer(written, "this value", allowed.clone(), scope),
                (None, Some(next)) if !allowed.contains(&next) => self.fail(
                    entry.name.span,
                    format!(
                        "`{}` would be {next}, which is out of range",
                        entry.name.text
                    ),
                ),
                (None, next) => next,
            };
            self.number(id, entry, number, &mut seen);
            next = number.map(|it| it + 1);
            let mut decl = self.describe_decl(entry, position, scope);
            self.claim(&mut names, &mut decl, &entry.name, Case::Camel);
            values.push(EnumValue {
                decl,
                value: number.and_then(|it| it.try_into().ok()).unwrap_or(0),
            });
        }
        self.expect_entries(id, values.len());
        self.entry_names.insert(id, names.scripts);
        Enum {
            members: Members::default(),
            values,
            default: self.default_entry(&Vec::from_iter(body)).unwrap_or(0),
            strings,
            display: self.flag(&decl.annotations, "display", scope),
            rust_path: self.rust_path(&decl.annotations, scope),
        }
    }

    /// Completes `id` if it is an enum without data. This is no part of its definition, since a
    /// method's default may be a constant that needs the enum's values.
    pub(super) fn add_enum_methods(&mut self, id: ItemId) {
        let Some(names) = self.entry_names.remove(&id) else {
            return;
        };
        let mut table = Table::new(id);
        table.scripts = names;
        let is_method = |it: &ast::Decl| matches!(&it.kind, DeclKind::Operation(it) if it.kind == ast::OperationKind::Function);
        // Any other member has been reported.
        if self.entries[id.0].split_body().1.iter().all(is_method) {
            self.fill(&mut table);
        }
        for name in ["name", "value"] {
            if let Some(&span) = self.entries[id.0].member_spans.get(name) {
                let error =
                    Diagnostic::error(span, format!("every enum value has a `{name}` already"));
                self.report(error.help("give the method another name with `@name(\"...\")`"));
            }
        }
        let members = self.finish(table);
        if let ItemKind::Enum(it) = &mut self.model[id].kind {
            it.members = members;
        }
    }

    pub(super) fn bitmask(&mut self, id: ItemId) -> Bitmask {
        let scope = self.entries[id.0].scope;
        let bound = self.bit_bound(id);
        let bits = bound.unwrap_or(64);
        let (mut names, mut seen) = (Namespace::default(), HashMap::new());
        let (mut flags, mut next) = (Vec::new(), Some(0));
        for entry in self.entries[id.0].split_body().0 {
            self.expect_annotations(&entry.annotations, &["position", "value"]);
            let position = self.position(id, entry, next, bits);
            self.number(id, entry, position.map(|it| 1 << it), &mut seen);
            next = position.map(|it| it + 1);
            let mut decl = self.describe_decl(entry, Position::Flag, scope);
            self.claim(&mut names, &mut decl, &entry.name, Case::Shouty);
            flags.push(Flag {
                decl,
                position: position.unwrap_or(0),
            });
        }
        self.expect_entries(id, flags.len());
        // OMG's default is 32 bits; a mask that needs more gets them.
        let needed = flags.iter().map(|it| it.position + 1).fold(32, u32::max);
        Bitmask {
            storage: unsigned(bound.unwrap_or(needed)),
            flags,
        }
    }

    fn position(
        &mut self,
        id: ItemId,
        entry: &'a ast::Decl,
        next: Option<u32>,
        bits: u32,
    ) -> Option<u32> {
        let (scope, name) = (self.entries[id.0].scope, &entry.name);
        if matches!(&entry.kind, DeclKind::Enumerator(fields, _) if !fields.is_empty()) {
            return self.fail(name.span, "a bitmask's flag cannot have data");
        }
        match (
            self.argument(&entry.annotations, "position"),
            self.written_value(entry),
        ) {
            (Some(_), Some(value)) => self.fail(value.span, "this flag already has a `@position`"),
            (Some(position), None) => self
                .integer(position, "a flag's position", 0..=(bits - 1).into(), scope)?
                .try_into()
                .ok(),
            (None, Some(written)) => {
                match self.integer(written, "a flag", 1..=1 << (bits - 1), scope)? {
                    value if value.count_ones() == 1 => Some(value.trailing_zeros()),
                    value => self.fail(
                        written.span,
                        format!("a flag is a single bit, and {value} is not"),
                    ),
                }
            }
            (None, None) if next? >= bits => self.fail(
                name.span,
                format!("`{}` does not fit in a bitmask of width {bits}", name.text),
            ),
            (None, None) => next,
        }
    }
}
