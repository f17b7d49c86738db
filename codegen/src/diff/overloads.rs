//! Functions, methods and constructors that share a name, which are matched by their parameters.

use std::collections::HashMap;

use super::Comparison;
use super::calls::{Use, passed};
use super::types::Flow;
use crate::model::{Callable, Decl, ItemKind, Model, ModuleId, Param, Type};

pub(super) type Overload<'m> = (&'m Decl, &'m Callable);

/// A model's functions, by their module and name.
pub(super) type Functions<'m> = HashMap<(ModuleId, &'m str), Vec<Overload<'m>>>;

pub(super) fn functions(model: &Model) -> Functions<'_> {
    let mut all = Functions::new();
    for item in &model.items {
        if let ItemKind::Function(it) = &item.kind {
            let namesakes = all
                .entry((item.module, &item.decl.name.script))
                .or_default();
            namesakes.push((&item.decl, &it.callable));
        }
    }
    all
}

/// How many arguments a call must give.
fn required(params: &[&Param]) -> usize {
    params
        .iter()
        .filter(|it| it.default.is_none() && !it.rest)
        .count()
}

/// The type of the argument at this position, if a call can have one there.
fn argument<'m>(params: &[&'m Param], at: usize) -> Option<&'m Type> {
    let param = params.get(at).or(params.last().filter(|it| it.rest))?;
    match &param.ty {
        Type::Sequence { element, .. } if param.rest => Some(element),
        ty => Some(ty),
    }
}

impl Comparison<'_> {
    /// Compares what scripts only call.
    pub(super) fn overloads(
        &mut self,
        path: &str,
        noun: &str,
        old: &[Overload<'_>],
        new: &[Overload<'_>],
    ) {
        let [was, is] = [old, new].map(|all| Vec::from_iter(all.iter().map(|it| it.1)));
        for (a, b) in self.match_overloads(path, noun, &was, &is) {
            self.described(path, old[a].0, new[b].0);
            self.call(path, old[a].1, new[b].1, Use::Called);
        }
    }

    /// Pairs each old overload with the new one that takes its calls, and reports those left over.
    pub(super) fn match_overloads(
        &mut self,
        path: &str,
        noun: &str,
        old: &[&Callable],
        new: &[&Callable],
    ) -> Vec<(usize, usize)> {
        match (old.len(), new.len()) {
            (0, 0) => {}
            (1, 1) => return vec![(0, 0)],
            (0, _) => self.note(false, path, format!("{noun} added")),
            (_, 0) => self.note(true, path, format!("{noun} removed")),
            _ => return self.match_several(path, old, new),
        }
        Vec::new()
    }

    fn match_several(
        &mut self,
        path: &str,
        old: &[&Callable],
        new: &[&Callable],
    ) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        for (index, was) in old.iter().enumerate() {
            let before = passed(was);
            let same = new.iter().position(|is| {
                let after = passed(is);
                before.len() == after.len()
                    && before
                        .iter()
                        .zip(after)
                        .all(|(a, b)| a.rest == b.rest && self.is_same(&a.ty, &b.ty))
            });
            let found = same.or_else(|| {
                new.iter().position(|is| {
                    let after = passed(is);
                    (required(&after)..=after.len()).contains(&before.len())
                        && before.iter().zip(after).all(|(a, b)| {
                            self.is_same(&a.ty, &b.ty) || self.serves(&a.ty, &b.ty, Flow::ToRust)
                        })
                })
            });
            match found {
                Some(at) => pairs.push((index, at)),
                None => self.note(true, path, format!("overload `{}` removed", was.signature)),
            }
        }
        for (index, is) in new.iter().enumerate() {
            if pairs.iter().all(|it| it.1 != index) {
                let loser = old.iter().find(|was| self.takes_over(was, is));
                let why =
                    loser.map(|it| format!(", which takes some calls from `{}`", it.signature));
                let message = format!(
                    "overload `{}` added{}",
                    is.signature,
                    why.unwrap_or_default()
                );
                self.note(loser.is_some(), path, message);
            }
        }
        pairs
    }

    /// Whether some call that `old` took fits `added` better, as an exact type or a subclass does.
    fn takes_over(&mut self, old: &Callable, added: &Callable) -> bool {
        let (before, after) = (passed(old), passed(added));
        // At a tie, an overload without `@rest` wins.
        let mut is_better = !after.iter().any(|it| it.rest);
        for at in 0..required(&before).max(required(&after)) {
            let Some((was, is)) = argument(&before, at).zip(argument(&after, at)) else {
                return false;
            };
            if self.is_same(was, is) {
                continue;
            }
            let is_exact = matches!(
                (present(was), present(is)),
                (Type::F32 | Type::F64, Type::Int(_))
            );
            if !is_exact && !self.serves(present(was), present(is), Flow::FromRust) {
                return false;
            }
            is_better = true;
        }
        is_better
    }
}

/// The type of an argument that is not null, without its limits.
fn present(ty: &Type) -> &Type {
    match ty {
        Type::Optional(inner) => present(inner),
        _ => ty.unlimited(),
    }
}
