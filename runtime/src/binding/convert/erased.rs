//! Conversions for code that knows a type only at run time, such as a view.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::ops::Range;

use super::{Convert, Fingerprint};
use crate::binding::{Enumeration, In, NumberKind, Numbers, Out, Record};
use crate::{Result, Tracer};

/// What a view of a type can do.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub(crate) record: Option<&'static Record>,
    pub(crate) enumeration: Option<&'static Enumeration>,
    pub(crate) sequence: Option<&'static dyn SequenceOps>,
    pub(crate) map: Option<&'static dyn MapOps>,
}

impl Shape {
    pub(crate) const OTHER: Self = Self {
        record: None,
        enumeration: None,
        sequence: None,
        map: None,
    };
}

/// A [`Convert`] as a trait object. Every `dyn Any` must be of the Rust type that it converts.
pub trait Type: Sync {
    fn name(&self) -> String;
    fn shape(&self) -> Shape;
    fn is_viewed(&self) -> bool;
    /// The Rust type that it converts, unless that is known only from a value.
    fn rust_type(&self) -> Option<TypeId> {
        None
    }
    fn is_exactly(&self, value: In<'_>) -> bool;
    fn read(&self, value: In<'_>) -> Result<Box<dyn Any>>;
    fn read_into(&self, value: In<'_>, place: &mut dyn Any) -> Result<()>;
    fn emit(&self, value: &dyn Any, out: Out<'_>) -> Result<()>;
    fn emit_part(&self, value: &dyn Any, out: Out<'_>) -> Result<()>;
    fn copy(&self, value: &dyn Any) -> Box<dyn Any>;
    fn swap(&self, a: &mut dyn Any, b: &mut dyn Any);
    fn same(&self, a: &dyn Any, b: &dyn Any) -> bool;
    fn trace(&self, value: &dyn Any, tracer: &mut Tracer);
    fn content<'a>(&self, value: &'a dyn Any) -> Option<&'a dyn Any>;
    fn content_mut<'a>(&self, value: &'a mut dyn Any) -> Option<&'a mut dyn Any>;
    fn take_content(&self, value: Box<dyn Any>) -> Option<Box<dyn Any>>;
    fn content_type(&self, value: &dyn Any) -> &'static dyn Type;
    fn fingerprint(&self, value: &dyn Any, print: &mut Fingerprint);
}

/// The operations of a sequence or array. Indexes must be in range.
pub(crate) trait SequenceOps: Sync {
    fn element(&self) -> &'static dyn Type;
    /// The greatest length, or 0 for none. `None` for an array, whose length is fixed.
    fn bound(&self) -> Option<usize>;
    fn len(&self, sequence: &dyn Any) -> usize;
    fn get<'a>(&self, sequence: &'a dyn Any, index: usize) -> Option<&'a dyn Any>;
    fn get_mut<'a>(&self, sequence: &'a mut dyn Any, index: usize) -> Option<&'a mut dyn Any>;
    fn swap(&self, sequence: &mut dyn Any, a: usize, b: usize);
    /// The kind of its elements, if they are plain numbers.
    fn number_kind(&self) -> Option<NumberKind> {
        None
    }
    /// Where those numbers are, if they are all in one place.
    fn numbers(&self, _sequence: &dyn Any) -> Option<Numbers> {
        None
    }
    /// Replaces `range` by `new`, and returns what was there. An array's must be equally long.
    fn splice(
        &self,
        sequence: &mut dyn Any,
        range: Range<usize>,
        new: Vec<Box<dyn Any>>,
    ) -> Vec<Box<dyn Any>>;
}

/// The operations of a map. A set is a map whose values are all `true`.
pub(crate) trait MapOps: Sync {
    fn is_set(&self) -> bool {
        false
    }

    fn key(&self) -> &'static dyn Type;
    fn read_key(&self, key: In<'_>) -> Result<Box<dyn Any>>;
    fn value(&self) -> &'static dyn Type;
    /// The greatest length, or 0 for none.
    fn bound(&self) -> usize;
    fn len(&self, map: &dyn Any) -> usize;
    fn keys(&self, map: &dyn Any) -> Vec<Box<dyn Any>>;
    fn get<'a>(&self, map: &'a dyn Any, key: &dyn Any) -> Option<&'a dyn Any>;
    fn get_mut<'a>(&self, map: &'a mut dyn Any, key: &dyn Any) -> Option<&'a mut dyn Any>;
    /// Inserts `value`, or with `None` removes the entry. Returns what was there.
    fn put(
        &self,
        map: &mut dyn Any,
        key: &dyn Any,
        value: Option<Box<dyn Any>>,
    ) -> Option<Box<dyn Any>>;
}

const MISMATCH: &str = "a type's operations are given values of that type";

pub(crate) fn cast<T: 'static>(value: &dyn Any) -> &T {
    value.downcast_ref().expect(MISMATCH)
}

pub(crate) fn cast_mut<T: 'static>(value: &mut dyn Any) -> &mut T {
    value.downcast_mut().expect(MISMATCH)
}

pub(crate) fn unbox<T: 'static>(value: Box<dyn Any>) -> T {
    *value.downcast().expect(MISMATCH)
}

/// Carries the operations of the Rust type `T` as the IDL type `K`.
pub(crate) struct Erased<K, T>(pub PhantomData<fn() -> (K, T)>);

pub(crate) const fn type_of<K: 'static, T: Convert<K>>() -> &'static dyn Type {
    &Erased::<K, T>(PhantomData)
}

impl<K: 'static, T: Convert<K>> Type for Erased<K, T> {
    fn name(&self) -> String {
        T::name()
    }

    fn shape(&self) -> Shape {
        T::shape()
    }

    fn is_viewed(&self) -> bool {
        T::VIEWED
    }

    fn rust_type(&self) -> Option<TypeId> {
        Some(TypeId::of::<T>())
    }

    fn is_exactly(&self, value: In<'_>) -> bool {
        T::is_exactly(value)
    }

    fn read(&self, value: In<'_>) -> Result<Box<dyn Any>> {
        Ok(Box::new(T::read(value)?))
    }

    fn read_into(&self, value: In<'_>, place: &mut dyn Any) -> Result<()> {
        *cast_mut(place) = T::read(value)?;
        Ok(())
    }

    fn emit(&self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        cast::<T>(value).emit(out)
    }

    fn emit_part(&self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        cast::<T>(value).emit_part(out)
    }

    fn copy(&self, value: &dyn Any) -> Box<dyn Any> {
        Box::new(cast::<T>(value).clone())
    }

    fn swap(&self, a: &mut dyn Any, b: &mut dyn Any) {
        std::mem::swap::<T>(cast_mut(a), cast_mut(b));
    }

    fn same(&self, a: &dyn Any, b: &dyn Any) -> bool {
        a.downcast_ref::<T>()
            .zip(b.downcast_ref())
            .is_some_and(|(a, b)| a.same(b))
    }

    fn trace(&self, value: &dyn Any, tracer: &mut Tracer) {
        if !T::PLAIN {
            cast::<T>(value).trace(tracer);
        }
    }

    fn content<'a>(&self, value: &'a dyn Any) -> Option<&'a dyn Any> {
        cast::<T>(value).content()
    }

    fn content_mut<'a>(&self, value: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        cast_mut::<T>(value).content_mut()
    }

    fn take_content(&self, value: Box<dyn Any>) -> Option<Box<dyn Any>> {
        unbox::<T>(value).into_content()
    }

    fn content_type(&self, value: &dyn Any) -> &'static dyn Type {
        let content = cast::<T>(value).content_type();
        content.unwrap_or_else(type_of::<K, T>)
    }

    fn fingerprint(&self, value: &dyn Any, print: &mut Fingerprint) {
        cast::<T>(value).fingerprint(print);
    }
}
