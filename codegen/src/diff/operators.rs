//! Operators, whose overloads are matched by their operands.

use std::collections::HashMap;

use super::Comparison;
use super::members::lineage;
use super::types::Flow;
use crate::model::{ItemId, Model, Operator, OperatorForm, Type};

/// In the order in which they are tried.
fn operators(model: &Model, id: ItemId) -> Vec<(ItemId, &Operator)> {
    let of = |owner: ItemId| {
        let members = model[owner].kind.members().into_iter();
        members.flat_map(move |it| it.operators.iter().map(move |it| (owner, it)))
    };
    lineage(model, id).into_iter().rev().flat_map(of).collect()
}

fn signature(operator: &Operator) -> String {
    match operator.form {
        OperatorForm::Reflected => format!("`@reflected {}`", operator.callable.signature),
        _ => format!("`{}`", operator.callable.signature),
    }
}

impl Comparison<'_> {
    pub(super) fn operators(
        &mut self,
        path: &str,
        (a, b): (ItemId, ItemId),
        kept: &HashMap<ItemId, ItemId>,
    ) {
        let after = operators(self.new, b);
        let mut is_matched = vec![false; after.len()];
        for (_, was) in operators(self.old, a)
            .into_iter()
            .filter(|it| !kept.contains_key(&it.0))
        {
            let path = format!("{path}.{}", was.decl.name.script);
            let operands = |is: &Operator| {
                let params = was.callable.params.iter().zip(&is.callable.params);
                ((is.kind, is.form) == (was.kind, was.form))
                    .then(|| Vec::from_iter(params.map(|(a, b)| (a.ty.clone(), b.ty.clone()))))
            };
            let candidates = Vec::from_iter(after.iter().map(|it| operands(it.1)));
            let is_same = |it: &Vec<_>| it.iter().all(|(a, b)| self.is_same(a, b));
            let same = candidates
                .iter()
                .position(|it| it.as_ref().is_some_and(is_same));
            let found = same.or_else(|| {
                let mut serves =
                    |it: &Vec<_>| it.iter().all(|(a, b)| self.serves(a, b, Flow::ToRust));
                candidates
                    .iter()
                    .position(|it| it.as_ref().is_some_and(&mut serves))
            });
            let Some(at) = found else {
                self.note(true, &path, format!("{} removed", signature(was)));
                continue;
            };
            let is = after[at].1;
            is_matched[at] = true;
            self.described(&path, &was.decl, &is.decl);
            for (a, b) in candidates[at].iter().flatten() {
                self.retyped(&path, "operand", (a, b), &[Flow::ToRust]);
            }
            if let Some(results) = was
                .callable
                .result
                .as_ref()
                .zip(is.callable.result.as_ref())
            {
                self.retyped(&path, "result", results, &[Flow::FromRust]);
            }
        }
        for ((owner, is), is_matched) in after.into_iter().zip(is_matched) {
            if !is_matched && kept.values().all(|it| *it != owner) {
                let path = format!("{path}.{}", is.decl.name.script);
                let breaks = self.replaces_a_copy(a, is);
                let why = if breaks {
                    ", so the assignment now changes its value in place"
                } else {
                    ""
                };
                self.note(breaks, &path, format!("{} added{why}", signature(is)));
            }
        }
    }

    /// Whether `added` takes over some `a += b` that ran as `a = a + b` on the old type `id`.
    fn replaces_a_copy(&mut self, id: ItemId, added: &Operator) -> bool {
        let is_plain = |it: &Operator| (it.kind, it.form) == (added.kind, OperatorForm::Plain);
        added.form == OperatorForm::Assigning
            && operators(self.old, id).into_iter().any(|(_, was)| {
                let mut operands = was.callable.params.iter().zip(&added.callable.params);
                is_plain(was) && operands.any(|(a, b)| self.overlap(&a.ty, &b.ty))
            })
    }

    /// Whether scripts have some value that both an old and a new type accept.
    fn overlap(&mut self, old: &Type, new: &Type) -> bool {
        (old.unlimited().is_number() && new.unlimited().is_number())
            || self.serves(old, new, Flow::ToRust)
            || self.serves(old, new, Flow::FromRust)
    }
}
