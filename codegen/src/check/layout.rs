//! How values nest: where they need a box, what their defaults are, and what they can derive.

use std::collections::{HashMap, HashSet, VecDeque};

use yaga_idl::Diagnostic;
use yaga_idl::ast::DeclKind;

use super::forms::is_reference;
use super::graph::components;
use super::structs::boxed;
use super::types::optional;
use super::{Checker, Sort, VALUE_BYTES};
use crate::model::{Field, ItemId, ItemKind, Type};

/// The stored fields of each variant. A struct has one variant, and other items have none.
fn variants(kind: &ItemKind) -> Vec<Vec<&Field>> {
    match kind {
        ItemKind::Struct(it) | ItemKind::Exception(it) => {
            vec![
                it.members
                    .fields
                    .iter()
                    .filter(|it| it.computed.is_none())
                    .collect(),
            ]
        }
        ItemKind::DataEnum(it) => it
            .variants
            .iter()
            .map(|it| it.fields.iter().collect())
            .collect(),
        _ => Vec::new(),
    }
}

/// Replaces the type of each stored field.
fn rewrite(kind: &mut ItemKind, mut change: impl FnMut(Type) -> Type) {
    let fields: Vec<&mut Field> = match kind {
        ItemKind::Struct(it) | ItemKind::Exception(it) => it.members.fields.iter_mut().collect(),
        ItemKind::DataEnum(it) => it
            .variants
            .iter_mut()
            .flat_map(|it| &mut it.fields)
            .collect(),
        _ => Vec::new(),
    };
    for field in fields.into_iter().filter(|it| it.computed.is_none()) {
        field.ty = change(std::mem::replace(&mut field.ty, Type::Any));
    }
}

fn is_generated(kind: &ItemKind) -> bool {
    match kind {
        ItemKind::Struct(it) | ItemKind::Exception(it) => it.rust_path.is_none(),
        ItemKind::Enum(it) => it.rust_path.is_none(),
        ItemKind::DataEnum(it) => it.rust_path.is_none(),
        kind => matches!(kind, ItemKind::Bitmask(_)),
    }
}

/// The items inside a type, looking only through the layers that `through` accepts.
fn reach(ty: &Type, through: fn(&Type) -> bool) -> Vec<usize> {
    let named = ty.walk(through).filter_map(|it| match it {
        Type::Named(id) => Some(id.0),
        _ => None,
    });
    named.collect()
}

/// The items that a field holds in place.
fn embedded(ty: &Type) -> Vec<usize> {
    reach(ty, |it| {
        matches!(it, Type::Array { .. } | Type::Tuple(_) | Type::Optional(_))
    })
}

/// The items whose defaults are part of a field's default.
fn needed(ty: &Type) -> Vec<usize> {
    reach(ty, |it| {
        matches!(it, Type::Array { .. } | Type::Tuple(_) | Type::Boxed(_))
    })
}

fn unboxed(ty: Type) -> Type {
    match ty {
        Type::Boxed(inner) => *inner,
        Type::Optional(inner) => optional(unboxed(*inner)),
        ty => ty,
    }
}

/// Makes references and ids optional, since they have no other default.
fn nullable(ty: Type, lacks_default: &[bool]) -> Type {
    match ty {
        Type::Named(id) if !lacks_default[id.0] => ty,
        Type::Named(_) | Type::Object => optional(ty),
        Type::Array { element, len } => Type::Array {
            element: Box::new(nullable(*element, lacks_default)),
            len,
        },
        Type::Boxed(inner) => boxed(nullable(*inner, lacks_default)),
        Type::Tuple(parts) => Type::Tuple(
            parts
                .into_iter()
                .map(|it| nullable(it, lacks_default))
                .collect(),
        ),
        ty => ty,
    }
}

impl Checker<'_> {
    pub(super) fn lay_out(&mut self) {
        let mut lacks_default = Vec::from_iter((0..self.entries.len()).map(ItemId).map(|id| {
            matches!(
                self.sort(id),
                Sort::Class | Sort::Interface | Sort::Callback
            ) || self.is_opaque(id)
                || matches!(&self.entries[id.0].decl.kind, DeclKind::Type(it) if it.nullable)
        }));
        self.add_bare_references(&mut lacks_default);
        while self.add_required_references(&mut lacks_default) {
            self.add_bare_references(&mut lacks_default);
        }
        for item in &mut self.model.items {
            if let ItemKind::Struct(it) = &mut item.kind
                && it.lacks_default
            {
                for field in it
                    .members
                    .fields
                    .iter_mut()
                    .filter(|it| it.computed.is_none() && it.default.is_some())
                {
                    field.ty = nullable(field.ty.clone(), &lacks_default);
                }
                continue;
            }
            if matches!(&item.kind, ItemKind::Struct(it) if it.opaque) {
                // It has no default, so its fields need none.
                continue;
            }
            let is_untagged = matches!(&item.kind, ItemKind::DataEnum(it) if it.untagged);
            if is_generated(&item.kind) {
                rewrite(&mut item.kind, |ty| {
                    if is_untagged && is_reference(&ty, &lacks_default) {
                        ty
                    } else {
                        nullable(ty, &lacks_default)
                    }
                });
            } else {
                rewrite(&mut item.kind, unboxed);
            }
        }
        self.box_cycles();
        let needs = self.edges(needed);
        let mut finite = vec![false; needs.len()];
        for group in components(&needs).groups {
            self.choose_defaults(&group, &needs, &lacks_default, &mut finite);
        }
        self.derive_hash();
        self.derive_copy();
    }

    /// Scripts must give the fields of a `@required_fields` struct, so those need no default, and stay as they
    /// are written. Marks each such struct that then has no default itself, and returns whether it found any.
    fn add_required_references(&mut self, lacks_default: &mut [bool]) -> bool {
        let mut has_found = false;
        for id in components(&self.edges(needed)).groups.concat() {
            if let ItemKind::Struct(it) = &mut self.model.items[id].kind
                && it.required
                && it.rust_path.is_none()
                && !it.lacks_default
            {
                let mut fields = it
                    .members
                    .fields
                    .iter()
                    .filter(|it| it.computed.is_none() && it.default.is_none());
                it.lacks_default = fields.any(|it| nullable(it.ty.clone(), lacks_default) != it.ty);
                lacks_default[id] |= it.lacks_default;
                has_found |= it.lacks_default;
            }
        }
        has_found
    }

    fn edges(&self, target: fn(&Type) -> Vec<usize>) -> Vec<Vec<usize>> {
        let targets = |kind| {
            variants(kind)
                .concat()
                .iter()
                .flat_map(|it| target(&it.ty))
                .collect()
        };
        self.model
            .items
            .iter()
            .map(|item| targets(&item.kind))
            .collect()
    }

    /// Boxes each optional or variant through which a type holds itself.
    fn box_cycles(&mut self) {
        let group_of = components(&self.edges(embedded)).group_of;
        for (id, item) in self
            .model
            .items
            .iter_mut()
            .enumerate()
            .filter(|it| is_generated(&it.1.kind))
        {
            let is_variant = matches!(item.kind, ItemKind::DataEnum(_));
            rewrite(&mut item.kind, |ty| {
                let cycles =
                    |items: Vec<usize>| items.iter().any(|&it| group_of[it] == group_of[id]);
                if cycles(embedded(&ty)) && (is_variant || !cycles(needed(&ty))) {
                    boxed(ty)
                } else {
                    ty
                }
            });
        }
    }

    /// Finds a finite default for each of a group of types that need one another's.
    fn choose_defaults(
        &mut self,
        group: &[usize],
        needs: &[Vec<usize>],
        lacks_default: &[bool],
        finite: &mut [bool],
    ) {
        let mut users: HashMap<usize, Vec<usize>> = HashMap::new();
        for &id in group {
            needs[id]
                .iter()
                .for_each(|it| users.entry(*it).or_default().push(id));
        }
        self.settle(group, &users, lacks_default, finite);
        if group.iter().all(|it| finite[*it]) {
            return;
        }
        // An `@external` field is a pointer to other tools, so an endless one starts out null.
        for &id in group {
            let endless = |ty: &Type| {
                matches!(ty, Type::Boxed(_)) && needed(ty).iter().any(|&it| !finite[it])
            };
            if !matches!(self.model.items[id].kind, ItemKind::DataEnum(_)) {
                rewrite(&mut self.model.items[id].kind, |ty| {
                    if endless(&ty) { optional(ty) } else { ty }
                });
            }
        }
        self.settle(group, &users, lacks_default, finite);
        if let Some(&start) = group.iter().find(|it| !finite[**it]) {
            self.report_cycle(start, finite);
            group.iter().for_each(|it| finite[*it] = true);
        }
    }

    fn settle(
        &mut self,
        group: &[usize],
        users: &HashMap<usize, Vec<usize>>,
        lacks_default: &[bool],
        finite: &mut [bool],
    ) {
        let mut queue = VecDeque::from_iter(group.iter().copied());
        while let Some(id) = queue.pop_front() {
            if finite[id] {
                continue;
            }
            let kind = &mut self.model.items[id].kind;
            let is_untagged = matches!(kind, ItemKind::DataEnum(it) if it.untagged);
            let is_bare = |it: &&Field| is_untagged && is_reference(&it.ty, lacks_default);
            let ends = |fields: &Vec<&Field>| {
                !fields.iter().any(is_bare)
                    && fields
                        .iter()
                        .flat_map(|it| needed(&it.ty))
                        .all(|it| finite[it])
            };
            let ending = Vec::from_iter(variants(kind).iter().map(ends));
            let first = ending.iter().position(|it| *it);
            if let (ItemKind::DataEnum(it), Some(first)) = (kind, first)
                && !ending[it.default]
            {
                it.default = first;
            }
            if first.is_some() || ending.is_empty() || (is_untagged && lacks_default[id]) {
                finite[id] = true;
                queue.extend(users.get(&id).into_iter().flatten());
            }
        }
    }

    fn report_cycle(&mut self, start: usize, finite: &[bool]) {
        let (mut steps, mut seen, mut id) = (Vec::new(), HashSet::new(), start);
        while seen.insert(id) {
            let fields = variants(&self.model.items[id].kind).concat();
            let step = |field: &&Field| {
                Some((
                    needed(&field.ty).into_iter().find(|it| !finite[*it])?,
                    field.decl.name.script.clone(),
                ))
            };
            let Some((next, field)) = fields.iter().find_map(step) else {
                return;
            };
            steps.push((id, next, self.entries[id].member_spans[&field]));
            id = next;
        }
        // The walk may have led into the cycle from outside it.
        let cycle = &steps[steps.iter().position(|it| it.0 == id).unwrap_or(0)..];
        let spell = |id| self.model.spell_item(ItemId(id));
        let mut error = Diagnostic::error(cycle[0].2, format!("`{}` contains itself", spell(id)));
        for &(holder, held, span) in cycle[1..].iter().take(4) {
            error = error.note(
                span,
                format!("`{}` contains `{}` here", spell(holder), spell(held)),
            );
        }
        self.report(
            error.help("hold it in an `optional` or a `sequence`, so that a value can end"),
        );
    }

    fn derive_hash(&mut self) {
        for group in components(&self.edges(|ty| reach(ty, |_| true))).groups {
            // Types in a cycle can all derive it unless one of them holds something that cannot.
            for &id in &group {
                let item = &mut self.model.items[id];
                item.derives.hash = is_generated(&item.kind) && !item.declares_equality(ItemId(id));
            }
            let items = &self.model.items;
            let hashes = |ty: &Type| match ty {
                Type::Named(id) => items[id.0].derives.hash,
                ty => !matches!(
                    ty,
                    Type::F32
                        | Type::F64
                        | Type::Map { .. }
                        | Type::Any
                        | Type::Object
                        | Type::Rust(_)
                ),
            };
            let hash = group.iter().map(|id| &items[*id]).all(|item| {
                item.derives.hash
                    && variants(&item.kind)
                        .concat()
                        .iter()
                        .all(|it| it.ty.layers().all(hashes))
            });
            group
                .iter()
                .for_each(|id| self.model.items[*id].derives.hash = hash);
        }
    }

    /// Also refuses a type too large for rustc, which a few nested arrays can declare.
    fn derive_copy(&mut self) {
        let mut sizes = vec![8; self.model.items.len()];
        for id in components(&self.edges(embedded)).groups.concat() {
            let items = &self.model.items;
            let copies = |ty: &Type| match ty {
                Type::Named(id) => items[id.0].derives.copy,
                Type::Bool
                | Type::Int(_)
                | Type::F32
                | Type::F64
                | Type::Char
                | Type::Bits { .. } => true,
                ty => matches!(
                    ty,
                    Type::Array { .. } | Type::Optional(_) | Type::Tuple(_) | Type::Limited { .. }
                ),
            };
            let variants = variants(&items[id].kind);
            let copy = is_generated(&items[id].kind)
                && variants
                    .concat()
                    .iter()
                    .all(|it| it.ty.layers().all(copies));
            let total = |fields: &Vec<&Field>| {
                fields
                    .iter()
                    .map(|it| size(&it.ty, &sizes))
                    .fold(0, usize::saturating_add)
            };
            let bytes = variants.iter().map(total).max().unwrap_or(8);
            if bytes > VALUE_BYTES {
                let name = &self.entries[id].decl.name;
                let message = format!(
                    "`{}` is larger than the limit of {} GiB",
                    name.text,
                    VALUE_BYTES >> 30
                );
                self.report(
                    Diagnostic::error(name.span, message)
                        .help("use a `sequence` in place of an array"),
                );
            } else {
                sizes[id] = bytes;
            }
            self.model.items[id].derives.copy = copy;
        }
    }
}

/// Roughly the bytes that a type takes in place.
fn size(ty: &Type, items: &[usize]) -> usize {
    match ty {
        Type::Bool => 1,
        Type::Int(int) => int.bits() as usize / 8,
        Type::F32 | Type::Char => 4,
        Type::F64 | Type::Bits { .. } | Type::Boxed(_) => 8,
        Type::Array { element, len } => size(element, items).saturating_mul(*len),
        Type::Optional(inner) => size(inner, items).saturating_add(1),
        Type::Tuple(parts) => parts
            .iter()
            .map(|it| size(it, items))
            .fold(0, usize::saturating_add),
        Type::Limited { number, .. } => size(number, items),
        Type::Named(id) => items[id.0],
        _ => 24,
    }
}
