//! Fields that are a plain number or boolean, reached without a conversion's machinery.
//!
//! `None` and `false` are never a verdict here. They leave the access to the field's table, which
//! also words the error.

use std::any::TypeId;
use std::ptr::NonNull;

use super::borrow::Flag;
use super::{Inline, Raw};
use crate::convert::{Form, Glance};

/// A scalar on its way to a script.
pub(crate) enum Number {
    Bool(bool),
    Int(i64),
    Float(f64),
}

/// A value of a known type, and the flag that guards it.
#[derive(Clone, Copy)]
pub(crate) struct Guarded<'a> {
    id: &'a TypeId,
    flag: &'a Flag,
    /// Valid whenever the flag grants a claim.
    value: NonNull<u8>,
}

impl Raw {
    #[inline(always)]
    pub(crate) fn guarded(&self) -> Guarded<'_> {
        let header = self.header();
        Guarded {
            id: &header.meta.id,
            flag: &header.flag,
            value: header.value.get().cast(),
        }
    }
}

impl<'a> Inline<'a> {
    #[inline(always)]
    pub(crate) fn guarded(self) -> Option<Guarded<'a>> {
        let (id, flag, value) = self.parts()?;
        Some(Guarded { id, flag, value })
    }
}

/// A field's accessor, with its two references erased.
type Reach = unsafe fn(NonNull<u8>) -> NonNull<u8>;

/// One such field.
#[derive(Clone, Copy)]
pub(crate) struct Scalar {
    owner: TypeId,
    kind: Kind,
    get: Reach,
    get_mut: Reach,
}

macro_rules! kinds {
    ($($kind:ident($ty:ty) => $number:ident,)*) => {
        #[derive(Clone, Copy)]
        enum Kind {
            $($kind,)*
        }

        impl Kind {
            #[inline(always)]
            fn of(id: TypeId) -> Option<Self> {
                $(if id == TypeId::of::<$ty>() {
                    return Some(Self::$kind);
                })*
                None
            }

            /// # Safety
            /// `place` must hold a value of this kind.
            #[inline(always)]
            unsafe fn read(self, place: NonNull<u8>) -> Number {
                match self {
                    // SAFETY: promised by the caller.
                    $(Self::$kind => Number::$number(unsafe { place.cast::<$ty>().read() }.into()),)*
                }
            }

            /// Converts `value`, and stores it if there is a place.
            ///
            /// # Safety
            /// `place` must be writable, and hold a value of this kind.
            #[inline(always)]
            unsafe fn write(self, place: Option<NonNull<u8>>, value: impl Glance) -> Option<()> {
                match self {
                    $(Self::$kind => {
                        let value = <$ty as Form<$ty>>::quick(value)?;
                        // SAFETY: promised by the caller.
                        place.inspect(|it| unsafe { it.cast::<$ty>().write(value) });
                    })*
                }
                Some(())
            }
        }
    };
}

kinds! {
    F32(f32) => Float,
    F64(f64) => Float,
    Bool(bool) => Bool,
    I8(i8) => Int,
    I16(i16) => Int,
    I32(i32) => Int,
    I64(i64) => Int,
    U8(u8) => Int,
    U16(u16) => Int,
    U32(u32) => Int,
}

impl Scalar {
    /// Whether a `T` is one, so that reading it runs none of the user's code.
    #[inline(always)]
    pub fn is<T: 'static>() -> bool {
        Kind::of(TypeId::of::<T>()).is_some()
    }

    /// The field of a `T` that these reach, if its IDL type `K` is its Rust type and a scalar.
    #[inline(always)]
    pub fn new<T: 'static, K: 'static, F: 'static>(
        get: fn(&T) -> &F,
        get_mut: fn(&mut T) -> &mut F,
    ) -> Option<Self> {
        let kind =
            Kind::of(TypeId::of::<F>()).filter(|_| TypeId::of::<K>() == TypeId::of::<F>())?;
        // SAFETY: a thin reference is passed as a `NonNull` is, and callers pass only a `T`.
        let (get, get_mut) = unsafe {
            (
                std::mem::transmute::<fn(&T) -> &F, Reach>(get),
                std::mem::transmute::<fn(&mut T) -> &mut F, Reach>(get_mut),
            )
        };
        Some(Self {
            owner: TypeId::of::<T>(),
            kind,
            get,
            get_mut,
        })
    }

    #[inline(always)]
    pub fn read(&self, owner: Guarded<'_>) -> Option<Number> {
        let _claim = (*owner.id == self.owner).then(|| owner.flag.share())??;
        // SAFETY: the value has the accessor's type, and the claim guards it.
        Some(unsafe { self.kind.read((self.get)(owner.value)) })
    }

    /// Whether [`write`](Self::write) would take `value`.
    #[inline(always)]
    pub fn accepts(&self, value: impl Glance) -> bool {
        // SAFETY: there is no place.
        unsafe { self.kind.write(None, value) }.is_some()
    }

    #[inline(always)]
    pub fn write(&self, owner: Guarded<'_>, value: impl Glance) -> Option<()> {
        let _claim = (*owner.id == self.owner).then(|| owner.flag.exclude())??;
        // SAFETY: the value has the accessor's type, and the claim guards it.
        unsafe { self.kind.write(Some((self.get_mut)(owner.value)), value) }
    }
}
