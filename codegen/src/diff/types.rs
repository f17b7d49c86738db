//! Whether a new type serves where an old one did.

use std::iter::repeat;
use std::mem::discriminant;

use super::{Comparison, Named, is_unnamed, noun, numbers};
use crate::model::{Field, ItemId, ItemKind, Model, Type};

/// How many `@untagged` enums may be open at once. Past it, a change counts as breaking.
const DEEPEST: usize = 64;

/// The way that a value goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Flow {
    /// Scripts give it, so every old value must still be accepted.
    ToRust,
    /// Scripts receive it, so every new value must have been possible before.
    FromRust,
}

/// `ty` without what scripts cannot see.
pub(super) fn seen(ty: &Type) -> &Type {
    match ty {
        Type::Boxed(inner) => seen(inner),
        Type::Rust(_) => &Type::Any,
        _ => ty,
    }
}

/// The most elements that a container of varying length may have.
fn bound(ty: &Type) -> Option<usize> {
    match *ty {
        Type::Sequence { bound, .. }
        | Type::Set { bound, .. }
        | Type::Buffer { bound, .. }
        | Type::Map { bound, .. } => bound,
        _ => None,
    }
}

fn within(length: Option<usize>, bound: Option<usize>) -> bool {
    bound.is_none_or(|bound| length.is_some_and(|it| it <= bound))
}

/// The types that an `@untagged` enum may be.
fn choices<'m>(model: &'m Model, ty: &Type) -> Option<Vec<&'m Type>> {
    let Type::Named(id) = *ty else { return None };
    let ItemKind::DataEnum(it) = &model[id].kind else {
        return None;
    };
    let fields = it.variants.iter().flat_map(|it| &it.fields);
    it.untagged.then(|| fields.map(|it| &it.ty).collect())
}

/// Whether every value of `ty` is an `any`, which holds no function.
fn is_data(model: &Model, ty: &Type, flow: Flow) -> bool {
    ty.layers().all(|part| match part {
        Type::Object | Type::Iterator(_) => false,
        // Some language has a type of its own for each of these, which an `any` does not keep.
        Type::Set { .. } | Type::Buffer { .. } | Type::Range(_) => false,
        Type::Tuple(_) => flow == Flow::ToRust,
        Type::Path => flow == Flow::FromRust,
        Type::Named(id) => !matches!(model[*id].kind, ItemKind::Callback(_)),
        _ => true,
    })
}

/// The fields that a struct is built from and unpacks into, in order.
pub(super) fn stored_fields(model: &Model, id: ItemId) -> Option<Vec<&Field>> {
    match &model[id].kind {
        ItemKind::Struct(it) if !it.opaque => {
            let fields = it.members.fields.iter();
            Some(fields.filter(|it| it.computed.is_none()).collect())
        }
        _ => None,
    }
}

/// The types that `id` derives from, nearest last.
pub(super) fn ancestors(model: &Model, id: ItemId) -> Vec<ItemId> {
    let base = |id: &ItemId| match &model[*id].kind {
        ItemKind::Struct(it) => it.base,
        _ => None,
    };
    match &model[id].kind {
        ItemKind::Class(it) => it.ancestors.clone(),
        ItemKind::Interface(it) => it.ancestors.clone(),
        _ => std::iter::successors(base(&id), base).collect(),
    }
}

impl<'m> Comparison<'m> {
    /// Reports a change to the type of `what`, whose values go in each of `flows`.
    pub(super) fn retyped(
        &mut self,
        path: &str,
        what: &str,
        types: (&Type, &Type),
        flows: &[Flow],
    ) {
        let (old, new) = types;
        let unfit = Vec::from_iter(flows.iter().filter(|&&it| !self.serves(old, new, it)));
        let why = match unfit.first() {
            None if self.is_same(old, new) => return,
            None => "",
            Some(Flow::ToRust) => ", which refuses values that scripts could give",
            Some(Flow::FromRust) => ", so scripts may receive values that they could not before",
        };
        let (mut was, mut is) = (self.old.spell_type(old), self.new.spell_type(new));
        if was == is {
            (was, is) = (in_full(self.old, old), in_full(self.new, new));
        }
        let message = format!("{what} changed from `{was}` to `{is}`{why}");
        self.note(!unfit.is_empty(), path, message);
    }

    pub(super) fn is_same(&self, old: &Type, new: &Type) -> bool {
        use Type::*;
        match (seen(old), seen(new)) {
            (Named(a), Named(b)) => self.counterparts.get(a) == Some(b),
            (Array { len: m, .. }, Array { len: n, .. }) if m != n => false,
            (a @ Limited { .. }, b) => a == b,
            (a, b) if a.parts().is_empty() => a == b,
            (a, b) => {
                let (was, is) = (a.parts(), b.parts());
                discriminant(a) == discriminant(b)
                    && (bound(a), was.len()) == (bound(b), is.len())
                    && was.iter().zip(is).all(|(a, b)| self.is_same(a, b))
            }
        }
    }

    pub(super) fn serves(&mut self, old: &Type, new: &Type, flow: Flow) -> bool {
        match flow {
            Flow::ToRust => self.fits(old, new, flow),
            Flow::FromRust => self.fits(new, old, flow),
        }
    }

    pub(super) fn flows_as(&mut self, pair: (ItemId, ItemId), flow: Flow) {
        let flows = self.flows.entry(pair).or_default();
        if !flows.contains(&flow) {
            flows.push(flow);
            self.pending.push((pair.0, pair.1, flow));
        }
    }

    /// The models of the type that values come from, and of the type that must hold them.
    fn sides(&self, flow: Flow) -> (&'m Model, &'m Model) {
        match flow {
            Flow::ToRust => (self.old, self.new),
            Flow::FromRust => (self.new, self.old),
        }
    }

    /// Whether every value of `from` is one of `to`.
    fn fits(&mut self, from: &Type, to: &Type, flow: Flow) -> bool {
        use Type::*;
        let (from, to, (source, sink)) = (seen(from), seen(to), self.sides(flow));
        if let (&Named(a), &Named(b)) = (from, to)
            && noun(source, super::Named::Item(a)) == noun(sink, super::Named::Item(b))
            && is_unnamed(source, a)
        {
            // Their differences are reported once, at the declaration.
            self.flows_as(if flow == Flow::ToRust { (a, b) } else { (b, a) }, flow);
            return true;
        }
        if let Some(fits) = numbers::fits(from, to, flow) {
            return fits;
        }
        let is_given = flow == Flow::ToRust;
        match (from, to) {
            (Optional(a), Optional(b)) | (Iterator(a), Iterator(b)) => self.fits(a, b, flow),
            (Any, Optional(b)) => matches!(**b, Any | Object),
            (_, Optional(b)) => self.fits(from, b, flow),
            (_, Any) => is_data(source, from, flow),
            (_, Object) => !matches!(from, Optional(_) | Any),
            _ if choices(source, from).or(choices(sink, to)).is_some() => {
                self.chosen(from, to, flow)
            }
            (Named(a), Named(b)) => self.derives(*a, *b, flow),
            (Path, Path) | (Char, String { .. }) => true,
            // A path is a string, except that Python may also give a path object.
            (_, Path) => self.fits(from, &String { bound: None }, flow),
            (Path, String { bound }) => !is_given && bound.is_none(),
            (String { bound: a }, String { bound: b })
            | (Bytes { bound: a }, Bytes { bound: b }) => within(*a, *b),
            (Named(id), String { bound }) => matches!(&source[*id].kind, ItemKind::Enum(it)
                if it.strings && it.values.iter().all(|it| within(Some(it.decl.name.script.len()), *bound))),
            (Sequence { element: a, .. }, Sequence { element: b, .. })
            | (Set { element: a, .. }, Set { element: b, .. }) => {
                self.fits(a, b, flow) && within(bound(from), bound(to))
            }
            // Scripts share a buffer's memory, so they rely on the exact type of its numbers.
            (Buffer { element: a, .. }, Buffer { element: b, .. }) => {
                a == b && within(bound(from), bound(to))
            }
            (Range(a), Range(b)) => self.fits(a, b, flow),
            (Tuple(a), Tuple(b)) => a.len() == b.len() && self.each_fits(a.iter().zip(b), flow),
            (Array { element: a, len }, Sequence { element: b, bound }) => {
                self.fits(a, b, flow) && within(Some(*len), *bound)
            }
            (Array { element: a, len: m }, Array { element: b, len: n }) => {
                self.fits(a, b, flow) && m == n
            }
            (
                Map {
                    key: j,
                    value: a,
                    bound: m,
                },
                Map {
                    key: k,
                    value: b,
                    bound: n,
                },
            ) => self.fits(j, k, flow) & self.fits(a, b, flow) && within(*m, *n),
            _ => from == to || (is_given && self.list_fits(from, to)),
        }
    }

    fn each_fits<'t>(
        &mut self,
        mut pairs: impl Iterator<Item = (&'t Type, &'t Type)>,
        flow: Flow,
    ) -> bool {
        pairs.all(|(from, to)| self.fits(from, to, flow))
    }

    /// Whether each list that scripts gave for `from` is also a way to write a `to`.
    fn list_fits(&mut self, from: &Type, to: &Type) -> bool {
        use Type::*;
        let flow = Flow::ToRust;
        match (from, to) {
            (
                Sequence {
                    element: a,
                    bound: m,
                },
                Set {
                    element: b,
                    bound: n,
                },
            ) => within(*m, *n) && self.fits(a, b, flow),
            (Sequence { element, bound: m }, Bytes { bound: n }) => {
                within(*m, *n) && self.fits(element, &Int(crate::model::Int::U8), flow)
            }
            (Array { element, len }, Tuple(parts)) => {
                *len == parts.len() && self.each_fits(repeat(&**element).zip(parts), flow)
            }
            (Tuple(parts), _) => {
                let (count, parts) = (parts.len(), parts.iter());
                let (element, has_room) = match to {
                    Sequence { element, bound } => (element, within(Some(count), *bound)),
                    Array { element, len } => (element, count == *len),
                    Range(number) => (number, count == 2),
                    &Named(id) => {
                        return stored_fields(self.new, id).is_some_and(|fields| {
                            let rest = fields.get(count..);
                            rest.is_some_and(|it| it.iter().all(|it| it.default.is_some()))
                                && self.each_fits(parts.zip(fields.iter().map(|it| &it.ty)), flow)
                        });
                    }
                    _ => return false,
                };
                has_room && self.each_fits(parts.zip(repeat(&**element)), flow)
            }
            _ => false,
        }
    }

    /// The same, when either is `@untagged`.
    fn chosen(&mut self, from: &Type, to: &Type, flow: Flow) -> bool {
        let ((source, sink), key) = (self.sides(flow), (from.clone(), to.clone(), flow));
        if let Some(&known) = self.assumed.get(&key) {
            return known;
        }
        if self.depth == DEEPEST {
            return false;
        }
        self.assumed.insert(key.clone(), true);
        self.depth += 1;
        let fits = match choices(source, from) {
            Some(all) => all.into_iter().all(|it| self.fits(it, to, flow)),
            None => (choices(sink, to).into_iter().flatten()).any(|it| self.fits(from, it, flow)),
        };
        self.depth -= 1;
        self.assumed.insert(key, fits);
        fits
    }

    /// Whether `from` is `to`, or can stand for it.
    fn derives(&self, from: ItemId, to: ItemId, flow: Flow) -> bool {
        let now = |id| self.counterparts.get(&id).copied();
        let (heir, base) = match flow {
            Flow::ToRust => (now(from), Some(to)),
            Flow::FromRust => (Some(from), now(to)),
        };
        let Some((heir, base)) = heir.zip(base) else {
            return false;
        };
        let is_substitute = match &self.new[base].kind {
            // The base refuses a table with an heir's fields. The heir gets only stored fields,
            // and unpacks into more values if it adds any.
            ItemKind::Struct(it) => {
                let members = &it.members;
                let count = |id| stored_fields(self.new, id).map(|it| it.len());
                flow == Flow::FromRust
                    && it.plain == matches!(&self.new[heir].kind, ItemKind::Struct(it) if it.plain)
                    && count(heir) == count(base)
                    && members.methods.len() + members.operators.len() == 0
                    && members.fields.iter().all(|it| it.computed.is_none())
            }
            _ => true,
        };
        heir == base || (is_substitute && ancestors(self.new, heir).contains(&base))
    }
}

/// A spelling that tells apart two types of one name.
fn in_full(model: &Model, ty: &Type) -> String {
    match seen(ty) {
        Type::Named(id) => format!("{} {}", noun(model, Named::Item(*id)), model.dotted(*id)),
        ty => {
            let (spelled, mut full) = (model.spell_type(ty), String::new());
            let mut rest = &*spelled;
            for part in ty.parts() {
                if let Some((before, after)) = rest.split_once(&model.spell_type(part)) {
                    full.extend([before, &in_full(model, part)]);
                    rest = after;
                }
            }
            full + rest
        }
    }
}
