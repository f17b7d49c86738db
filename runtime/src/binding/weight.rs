//! An estimate of the Rust memory that scripts have caused, which Lua's collector cannot see.

use std::any::Any;

use super::{Field, Type};
use crate::handle::Keep;

/// How far [`weight`] looks into a value.
const MAX_DEPTH: usize = 6;
/// What an entry of a map is taken to cost.
const ENTRY: usize = 64;

/// About how many bytes a value owns outside itself. One element stands for all of a sequence.
pub(crate) fn weight(ty: &'static dyn Type, value: &dyn Any) -> usize {
    weigh(ty, value, MAX_DEPTH)
}

/// Like [`weight`], for an object. Only the fields that scripts see are counted.
pub(crate) fn weight_of_object(object: &Keep) -> usize {
    let (Some(class), Ok(value)) = (object.class(), object.try_lock()) else {
        return 0;
    };
    let weigh_field = |field: &Field| {
        let owner = field.owner.and_then(|it| class.base_part(&*value, it));
        let owner = owner.unwrap_or(&*value);
        weigh_fields(std::slice::from_ref(field), owner, MAX_DEPTH)
    };
    let fields = class.lineage().iter().flat_map(|it| it.fields);
    fields
        .map(weigh_field)
        .fold(size_of_val(&*value), usize::saturating_add)
}

fn weigh_fields(fields: &[Field], owner: &dyn Any, depth: usize) -> usize {
    let part = |it: &Field| Some(weigh(it.ty, it.access.part(owner)?, depth));
    fields
        .iter()
        .filter_map(part)
        .fold(0, usize::saturating_add)
}

fn weigh(ty: &'static dyn Type, slot: &dyn Any, depth: usize) -> usize {
    let (Some(value), Some(depth)) = (ty.content(slot), depth.checked_sub(1)) else {
        return 0;
    };
    let shape = ty.content_type(slot).shape();
    if let Some(text) = value.downcast_ref::<String>() {
        text.len()
    } else if let Some(bytes) = value.downcast_ref::<Vec<u8>>() {
        bytes.len()
    } else if let Some(ops) = shape.sequence {
        let each = |it| weigh(ops.element(), it, depth).saturating_add(size_of_val(it));
        ops.len(value)
            .saturating_mul(ops.get(value, 0).map_or(0, each))
    } else if let Some(ops) = shape.map {
        ops.len(value).saturating_mul(ENTRY)
    } else {
        let variant = shape.record.and_then(|it| it.variant_of(value).ok());
        variant.map_or(0, |it| weigh_fields(it.fields, value, depth))
    }
}
