//! Casts and makes values of a type for which Bevy registers no functions, by looking at one value of it.

#![expect(unsafe_code, reason = "reflection has no way to do either")]

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::any::{Any, TypeId};
use std::ptr::{from_mut, from_ref};

use bevy_reflect::{Reflect, ReflectRef};

/// The parts of one of Rust's own tuples or arrays, which has nothing else in it.
pub(super) fn parts_in_place(value: &dyn Reflect) -> Option<Vec<&dyn Reflect>> {
    let parts = match value.reflect_ref() {
        ReflectRef::Tuple(it) if value.reflect_type_path().starts_with('(') => {
            Vec::from_iter(it.iter_fields())
        }
        ReflectRef::Array(it) if value.reflect_type_path().starts_with('[') => {
            Vec::from_iter(it.iter())
        }
        _ => return None,
    };
    parts.into_iter().map(|it| it.try_as_reflect()).collect()
}

#[derive(Clone, Copy)]
pub(super) struct Sample(pub &'static dyn Reflect);

impl Sample {
    fn is(self, id: TypeId) -> bool {
        <dyn Any>::type_id(self.0) == id
    }

    /// `data`, as a pointer to the sample's type. It does what the unstable `with_metadata_of` would.
    fn pointer(self, data: *mut u8) -> *mut dyn Reflect {
        let mut wide = from_ref(self.0).cast_mut();
        let (address, first) = (wide.cast::<u8>(), (&raw mut wide).cast::<*mut u8>());
        // SAFETY: a wide pointer has room for a thin one, and the assertion checks which half that is.
        unsafe {
            assert!(*first == address, "a wide pointer starts with its address");
            *first = data;
        }
        wide
    }

    pub fn cast(self, value: &dyn Any) -> Option<&dyn Reflect> {
        // SAFETY: it is `value`, as its own type.
        self.is(value.type_id())
            .then(|| unsafe { &*self.pointer(from_ref(value).cast_mut().cast()) })
    }

    pub fn cast_mut(self, value: &mut dyn Any) -> Option<&mut dyn Reflect> {
        // SAFETY: as above.
        self.is((*value).type_id())
            .then(|| unsafe { &mut *self.pointer(from_mut(value).cast()) })
    }

    pub fn cast_box(self, value: Box<dyn Any>) -> Option<Box<dyn Reflect>> {
        // SAFETY: as above.
        self.is((*value).type_id())
            .then(|| unsafe { Box::from_raw(self.pointer(Box::into_raw(value).cast())) })
    }

    /// A tuple or an array like this one, made of `parts`. It is `None` unless they are of the right types.
    pub fn with_parts(self, parts: Vec<Box<dyn Reflect>>) -> Option<Box<dyn Reflect>> {
        let (own, layout) = (parts_in_place(self.0)?, Layout::for_value(self.0));
        if own.len() != parts.len()
            || own
                .iter()
                .zip(&parts)
                .any(|(own, new)| !Self::same_type(*own, &**new))
        {
            return None;
        }
        let whole = match layout.size() {
            0 => std::ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not 0.
            _ => unsafe { alloc(layout) },
        };
        if whole.is_null() {
            handle_alloc_error(layout);
        }
        for (own, new) in own.into_iter().zip(parts) {
            let (offset, layout) = (
                from_ref(own).addr() - from_ref(self.0).addr(),
                Layout::for_value(own),
            );
            assert!(
                offset
                    .checked_add(layout.size())
                    .is_some_and(|end| end <= size_of_val(self.0)),
                "a part is inside its whole"
            );
            let new = Box::into_raw(new).cast::<u8>();
            if layout.size() > 0 {
                // SAFETY: the sample has a part of this type at this offset. The value is moved there, and its box
                // is freed without dropping it.
                unsafe {
                    std::ptr::copy_nonoverlapping(new, whole.add(offset), layout.size());
                    dealloc(new, layout);
                }
            }
        }
        // SAFETY: it has a box's layout, and every part has been written.
        Some(unsafe { Box::from_raw(self.pointer(whole)) })
    }

    fn same_type(a: &dyn Reflect, b: &dyn Reflect) -> bool {
        <dyn Any>::type_id(a) == <dyn Any>::type_id(b)
    }
}
