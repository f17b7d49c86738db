//! Functions that share a name, and the optionals that a call may leave out.

use std::collections::{HashMap, HashSet};

use yaga_idl::overload::{Form, are_ambiguous};
use yaga_idl::{Diagnostic, Span};

use super::members::Table;
use super::{Checker, UNKNOWN};
use crate::model::{
    Callable, Direction, ItemId, ItemKind, Method, Model, Param, Receiver, Type, Value,
};

/// Each overload is compared with every other.
const MOST_OVERLOADS: usize = 64;

fn may_be_left_out(param: &Param) -> bool {
    param.default.is_some() || param.rest || matches!(param.ty, Type::Optional(_))
}

fn form(model: &Model, callable: &Callable) -> Form {
    let passed = Vec::from_iter(
        callable
            .params
            .iter()
            .filter(|it| it.direction != Direction::Out && !it.rest),
    );
    Form {
        types: passed.iter().map(|it| model.spell_type(&it.ty)).collect(),
        required: passed
            .iter()
            .rposition(|it| !may_be_left_out(it))
            .map_or(0, |it| it + 1),
        has_rest: callable.params.iter().any(|it| it.rest),
    }
}

impl Checker<'_> {
    /// Marks two callables as overloads, and reports the second if a call could mean either.
    /// Returns whether they can be told apart.
    pub(super) fn overload(
        &mut self,
        [first, second]: [&mut Callable; 2],
        spans: [Span; 2],
    ) -> bool {
        (first.is_overload, second.is_overload) = (true, true);
        let is_known = first
            .params
            .iter()
            .chain(&second.params)
            .all(|it| it.ty != UNKNOWN);
        if is_known && are_ambiguous(&form(&self.model, first), &form(&self.model, second)) {
            let message = format!(
                "a call could mean either `{}` or `{}`",
                first.signature, second.signature
            );
            let error = Diagnostic::error(spans[1], message).note(spans[0], "first declared here");
            self.report(error.help("overloads must differ in their number of arguments, or in a type that scripts can tell apart"));
            return false;
        }
        true
    }

    /// Whether a name that has `count` overloads can have another. It reports the first that cannot.
    pub(super) fn has_room(&mut self, count: usize, span: Span) -> bool {
        if count == MOST_OVERLOADS {
            self.error(
                span,
                format!("a name can have at most {MOST_OVERLOADS} overloads"),
            );
        }
        count < MOST_OVERLOADS
    }

    /// Whether `method` has the name of an earlier one.
    pub(super) fn overload_method(
        &mut self,
        method: &mut Method,
        span: Span,
        table: &mut Table,
    ) -> bool {
        let earlier = table
            .namesakes
            .get(&method.decl.name.script)
            .map_or(&[][..], Vec::as_slice);
        for &(index, first) in if self.has_room(earlier.len(), span) {
            earlier
        } else {
            &[]
        } {
            let other = &mut table.members.methods[index];
            let why = if other.slot.or(method.slot).is_some() {
                "a script implements it with one function"
            } else if (other.receiver == Receiver::Static) != (method.receiver == Receiver::Static)
            {
                "only one of them is static"
            } else if self.overload([&mut other.callable, &mut method.callable], [first, span]) {
                continue;
            } else {
                break;
            };
            let message = format!(
                "`{}` is declared twice, and cannot have overloads, since {why}",
                method.decl.name.script
            );
            self.report(Diagnostic::error(span, message).note(first, "first declared here"));
            break;
        }
        !earlier.is_empty()
    }

    /// The functions among a module's `items` that have the name of an earlier one.
    pub(super) fn overload_functions(&mut self, items: &[ItemId]) -> HashSet<ItemId> {
        let (mut groups, mut later) = (HashMap::<_, Vec<ItemId>>::new(), HashSet::new());
        for &id in items {
            if !matches!(self.model[id].kind, ItemKind::Function(_)) {
                continue;
            }
            let (group, span) = (
                groups
                    .entry(self.model[id].decl.name.script.clone())
                    .or_default(),
                self.entries[id.0].decl.name.span,
            );
            for &first in if self.has_room(group.len(), span) {
                &group[..]
            } else {
                &[]
            } {
                let mut pair = [first, id].map(|it| {
                    std::mem::replace(&mut self.model[it].kind, ItemKind::Typedef(UNKNOWN))
                });
                let mut is_distinct = true;
                if let [ItemKind::Function(a), ItemKind::Function(b)] = &mut pair {
                    is_distinct = self.overload(
                        [&mut a.callable, &mut b.callable],
                        [self.entries[first.0].decl.name.span, span],
                    );
                }
                [self.model[first].kind, self.model[id].kind] = pair;
                if !is_distinct {
                    break;
                }
            }
            later.extend((!group.is_empty()).then_some(id));
            group.push(id);
        }
        later
    }

    /// Gives `null` as its default to each optional that a call may end before.
    pub(super) fn imply_defaults(&mut self) {
        for item in &mut self.model.items {
            let (callables, members) = match &mut item.kind {
                ItemKind::Function(it) => (vec![&mut it.callable], None),
                ItemKind::Class(it) => (
                    it.constructors
                        .iter_mut()
                        .map(|it| &mut it.callable)
                        .collect(),
                    Some(&mut it.members),
                ),
                ItemKind::Struct(it) | ItemKind::Exception(it) => {
                    (Vec::new(), Some(&mut it.members))
                }
                ItemKind::Enum(it) => (Vec::new(), Some(&mut it.members)),
                ItemKind::DataEnum(it) => (Vec::new(), Some(&mut it.members)),
                ItemKind::Interface(it) => (Vec::new(), Some(&mut it.members)),
                _ => continue,
            };
            let methods = members
                .into_iter()
                .flat_map(|it| &mut it.methods)
                .map(|it| &mut it.callable);
            for callable in callables.into_iter().chain(methods) {
                let passed = callable
                    .params
                    .iter_mut()
                    .rev()
                    .filter(|it| it.direction != Direction::Out);
                for param in passed
                    .take_while(|it| may_be_left_out(it))
                    .filter(|it| it.default.is_none() && !it.rest)
                {
                    (param.default, param.is_default_implied) = (Some(Value::Null), true);
                }
            }
        }
    }
}
