//! Finds the records that hold no reference and cannot hold themselves.

use crate::model::{Field, ItemId, ItemKind, Model, Type};

/// For each item, whether it is such a record, an enum or a bitmask.
pub(super) fn find(model: &Model) -> Vec<bool> {
    let count = model.items.len();
    // An item is plain once all that it waits for is, which never happens in a cycle.
    let mut waiting = vec![0_usize; count];
    let mut holders = vec![Vec::new(); count];
    for (index, item) in model.items.iter().enumerate() {
        let fields: Vec<&Field> = match &item.kind {
            ItemKind::Struct(it) | ItemKind::Exception(it) => it.members.fields.iter().collect(),
            ItemKind::DataEnum(it) => it.variants.iter().flat_map(|it| &it.fields).collect(),
            ItemKind::Enum(_) | ItemKind::Bitmask(_) => continue,
            _ => {
                waiting[index] = 1;
                continue;
            }
        };
        let stored = fields.iter().filter(|it| it.computed.is_none());
        for ty in stored.flat_map(|it| it.ty.layers()) {
            match ty {
                Type::Named(ItemId(held)) => holders[*held].push(index),
                Type::Any | Type::Object | Type::Rust(_) => {}
                _ => continue,
            }
            waiting[index] += 1;
        }
    }
    let mut ready: Vec<_> = (0..count).filter(|&it| waiting[it] == 0).collect();
    while let Some(held) = ready.pop() {
        for &holder in &holders[held] {
            waiting[holder] -= 1;
            if waiting[holder] == 0 {
                ready.push(holder);
            }
        }
    }
    waiting.into_iter().map(|it| it == 0).collect()
}
