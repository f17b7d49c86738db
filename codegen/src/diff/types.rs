//! Whether a new type serves where an old one did.

use super::{Comparison, Named, is_unnamed, noun};
use crate::model::{ItemId, ItemKind, Model, Type, Value};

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
fn seen(ty: &Type) -> &Type {
    match ty {
        Type::Boxed(inner) => seen(inner),
        Type::Rust(_) => &Type::Any,
        _ => ty,
    }
}

fn range(ty: &Type) -> Option<(i128, i128)> {
    let (bits, is_signed) = match ty {
        Type::Int(it) => (it.bits(), it.is_signed()),
        Type::Bits { width, storage } => (*width, storage.is_signed()),
        _ => return None,
    };
    Some(match is_signed {
        true => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        false => (0, (1 << bits) - 1),
    })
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
fn is_data(model: &Model, ty: &Type) -> bool {
    match seen(ty) {
        Type::Object | Type::Iterator(_) => false,
        Type::Named(id) => !matches!(model[*id].kind, ItemKind::Callback(_)),
        Type::Sequence { element: inner, .. }
        | Type::Array { element: inner, .. }
        | Type::Map { value: inner, .. }
        | Type::Optional(inner) => is_data(model, inner),
        _ => true,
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
            (Optional(a), Optional(b)) | (Iterator(a), Iterator(b)) => self.is_same(a, b),
            (
                Sequence {
                    element: a,
                    bound: m,
                },
                Sequence {
                    element: b,
                    bound: n,
                },
            ) => m == n && self.is_same(a, b),
            (Array { element: a, len: m }, Array { element: b, len: n }) => {
                m == n && self.is_same(a, b)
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
            ) => m == n && self.is_same(j, k) && self.is_same(a, b),
            (a, b) => a == b,
        }
    }

    pub(super) fn same_value(&self, old: (&Type, &Value), new: (&Type, &Value)) -> bool {
        if let (Value::Native { remark: was, .. }, Value::Native { remark: is, .. }) =
            (old.1, new.1)
        {
            // Attributes show a value, and an IDL file only where it is from.
            let is_value = |it: &str| !it.is_empty() && !it.starts_with("from ");
            return was == is || is_value(was) != is_value(is);
        }
        let is_single = |ty: &Type| self.old.spell_type(ty).contains("float");
        let is_single = is_single(old.0) || self.new.spell_type(new.0).contains("float");
        plain(self.old, old.1, is_single) == plain(self.new, new.1, is_single)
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
        if let (Some(a), Some(b)) = (range(from), range(to)) {
            return b.0 <= a.0 && a.1 <= b.1;
        }
        match (from, to) {
            (Optional(a), Optional(b)) | (Iterator(a), Iterator(b)) => self.fits(a, b, flow),
            (Any, Optional(b)) => matches!(**b, Any | Object),
            (_, Optional(b)) => self.fits(from, b, flow),
            (_, Any) => is_data(source, from),
            (_, Object) => !matches!(from, Optional(_) | Any),
            _ if choices(source, from).or(choices(sink, to)).is_some() => {
                self.chosen(from, to, flow)
            }
            (Named(a), Named(b)) => self.derives(*a, *b, flow),
            // An integer converts to a float on its way in, but scripts tell the two apart.
            (Int(_) | Bits { .. }, F32 | F64) => flow == Flow::ToRust,
            (F32, F64) | (Char, String { .. }) => true,
            (String { bound: a }, String { bound: b })
            | (Bytes { bound: a }, Bytes { bound: b }) => within(*a, *b),
            (Named(id), String { bound }) => matches!(&source[*id].kind, ItemKind::Enum(it)
                if it.strings && it.values.iter().all(|it| within(Some(it.decl.name.script.len()), *bound))),
            (
                Sequence {
                    element: a,
                    bound: m,
                },
                Sequence {
                    element: b,
                    bound: n,
                },
            ) => self.fits(a, b, flow) && within(*m, *n),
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
            _ => from == to,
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
            // The base refuses a table with an heir's fields, and the heir gets only stored fields.
            ItemKind::Struct(it) => {
                let members = &it.members;
                flow == Flow::FromRust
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
        Type::Sequence { element: inner, .. }
        | Type::Array { element: inner, .. }
        | Type::Map { value: inner, .. }
        | Type::Optional(inner)
        | Type::Iterator(inner) => {
            let outer = model.spell_type(ty);
            outer.replacen(&model.spell_type(inner), &in_full(model, inner), 1)
        }
        _ => model.spell_type(ty),
    }
}

/// A value for a message.
pub(super) fn shown(model: &Model, value: &Value) -> String {
    match value {
        Value::Native { remark, .. } if !remark.is_empty() => format!("native ({remark})"),
        _ => model.spell_value(value),
    }
}

/// A text that is equal for values that scripts cannot tell apart.
fn plain(model: &Model, value: &Value, is_single: bool) -> String {
    match value {
        Value::Float(it) if is_single => (*it as f32).to_string(),
        Value::Float(it) => it.to_string(),
        Value::Char(it) => format!("{:?}", it.to_string()),
        Value::Enum { .. } => format!("{:?}", model.spell_value(value)),
        Value::Flags { bits, .. } => bits.to_string(),
        Value::List(all) => {
            let all = Vec::from_iter(all.iter().map(|it| plain(model, it, is_single)));
            format!("{{{}}}", all.join(", "))
        }
        _ => model.spell_value(value),
    }
}

/// What a stored field of this type starts as, where the IDL can write that.
pub(super) fn zero(model: &Model, ty: &Type) -> Option<Value> {
    Some(match seen(ty) {
        Type::Bool => Value::Bool(false),
        Type::Int(_) | Type::Bits { .. } => Value::Int(0),
        Type::F32 | Type::F64 => Value::Float(0.0),
        Type::Char => Value::Char('\0'),
        Type::String { .. } => Value::String(String::new()),
        Type::Bytes { .. } | Type::Sequence { .. } => Value::List(Vec::new()),
        Type::Array { element, len } => Value::List(vec![zero(model, element)?; *len]),
        Type::Optional(_) => Value::Null,
        &Type::Named(item) => match &model[item].kind {
            ItemKind::Enum(it) => Value::Enum {
                item,
                index: it.default,
            },
            ItemKind::Bitmask(_) => Value::Flags { item, bits: 0 },
            _ => return None,
        },
        _ => return None,
    })
}
