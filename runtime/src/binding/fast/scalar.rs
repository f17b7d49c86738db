//! The fast path for fields that are a plain number or boolean.
//!
//! A function here returns `None` or `false` to fall back to the slow path through the field's
//! table, which reports any error.

use std::any::{Any, TypeId};
use std::ptr::NonNull;

use crate::binding::{Convert, FastRead, Inline, Whole};
use crate::handle::{Flag, Raw};
use crate::sys::catch_panic;

/// A scalar on its way to a script.
pub enum Number {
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
    is_object: bool,
}

impl Raw {
    #[inline(always)]
    pub(crate) fn guarded(&self) -> Guarded<'_> {
        let (id, flag, value) = self.parts();
        Guarded {
            id,
            flag,
            value,
            is_object: true,
        }
    }
}

impl<'a> Inline<'a> {
    /// Runs `body` on the value. For a view, its object is borrowed meanwhile as `is_exclusive` says.
    #[inline(always)]
    pub(crate) fn with_guarded<T>(
        self,
        is_exclusive: bool,
        body: impl FnOnce(Guarded<'_>) -> Option<T>,
    ) -> Option<T> {
        let (id, flag, value) = self.parts()?;
        let (free, is_object) = (Flag::default(), false);
        let field = match self.is_view() {
            true => Some(self.claim_field(is_exclusive)?),
            false => None,
        };
        let (flag, value) = field.as_ref().map_or((flag, value), |it| (&free, it.0));
        body(Guarded {
            id,
            flag,
            value,
            is_object,
        })
    }
}

/// A field's accessor, with its two references erased.
pub(super) type Accessor = unsafe fn(NonNull<u8>) -> NonNull<u8>;

/// A field that is a plain number or boolean.
#[derive(Clone, Copy)]
pub(crate) struct Scalar {
    owner: TypeId,
    kind: Kind,
    get: Accessor,
    get_mut: Accessor,
}

/// The kinds of scalar that some code is compiled for. With only one, it needs no jump table.
pub(crate) trait Kinds {
    fn admit(kind: Kind) -> Option<Kind>;
}

pub(crate) struct AnyKind;

impl Kinds for AnyKind {
    #[inline(always)]
    fn admit(kind: Kind) -> Option<Kind> {
        Some(kind)
    }
}

/// A function that has a copy for each kind.
pub(crate) trait Specialised {
    type Function;

    fn for_kinds<K: Kinds>() -> Self::Function;
}

macro_rules! kinds {
    ($($kind:ident($ty:ty) => $number:ident,)*) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Kind {
            $($kind,)*
        }

        $(impl Kinds for $ty {
            #[inline(always)]
            fn admit(kind: Kind) -> Option<Kind> {
                (kind == Kind::$kind).then_some(Kind::$kind)
            }
        })*

        impl Kind {
            fn specialise<S: Specialised>(self) -> S::Function {
                match self {
                    $(Self::$kind => S::for_kinds::<$ty>(),)*
                }
            }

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
            unsafe fn write(self, place: Option<NonNull<u8>>, value: impl FastRead) -> Option<()> {
                match self {
                    $(Self::$kind => {
                        let value = <$ty as Convert<$ty>>::read_fast(value)?;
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
    /// Whether `T` is a scalar, so that reading one runs none of the user's code.
    #[inline(always)]
    pub fn is<T: 'static>() -> bool {
        Kind::of(TypeId::of::<T>()).is_some()
    }

    /// Describes the field that these accessors reach. `None` unless it is a scalar whose IDL type
    /// `K` is its Rust type `F`.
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
                std::mem::transmute::<fn(&T) -> &F, Accessor>(get),
                std::mem::transmute::<fn(&mut T) -> &mut F, Accessor>(get_mut),
            )
        };
        Some(Self {
            owner: TypeId::of::<T>(),
            kind,
            get,
            get_mut,
        })
    }

    /// The copy of `S` for the kind of this field.
    pub fn specialise<S: Specialised>(&self) -> S::Function {
        self.kind.specialise::<S>()
    }

    #[inline(always)]
    pub fn is_of<K: Kinds>(&self) -> bool {
        K::admit(self.kind).is_some()
    }

    #[inline(always)]
    pub fn read<K: Kinds>(&self, owner: Guarded<'_>) -> Option<Number> {
        let kind = K::admit(self.kind)?;
        let _claim = (*owner.id == self.owner).then(|| owner.flag.share())??;
        // SAFETY: the value has the accessor's type, the claim guards it, and the kind is its own.
        Some(unsafe { kind.read((self.get)(owner.value)) })
    }

    /// Like [`read`](Self::read), for a value that is already borrowed.
    #[inline(always)]
    pub fn read_in(&self, owner: &dyn Any) -> Option<Number> {
        // SAFETY: the value has the accessor's type, and the kind is the field's own.
        (owner.type_id() == self.owner)
            .then(|| unsafe { self.kind.read((self.get)(NonNull::from(owner).cast())) })
    }

    #[inline(always)]
    pub fn write_in(&self, owner: &mut dyn Any, value: impl FastRead) -> Option<()> {
        let owner = (<dyn Any>::type_id(owner) == self.owner).then(|| NonNull::from(owner))?;
        // SAFETY: as in `read_in`, and the borrow is exclusive.
        unsafe { self.kind.write(Some((self.get_mut)(owner.cast())), value) }
    }

    /// Like [`read`](Self::read), for a field of an object's base or of an ordinary view.
    #[inline(always)]
    pub fn read_inside(&self, whole: Whole) -> Option<Number> {
        let read = move || {
            self.read_in(&*match whole {
                Whole::Object(object) => object.lock_fast(Some(&self.owner))?,
                Whole::View(view) => view.lock_stored()?,
            })
        };
        // Only a user's `Deref` or `Hash` can panic here, and the slow path reports that.
        catch_panic(|| Ok(read())).ok()?
    }

    /// The same for [`write`](Self::write).
    #[inline(always)]
    pub fn write_inside(&self, whole: Whole, value: impl FastRead) -> Option<()> {
        let write = move || {
            let mut owner = match whole {
                Whole::Object(object) => object.edit_fast(Some(&self.owner))?,
                Whole::View(view) => view.edit_stored()?,
            };
            self.write_in(&mut *owner, value)
        };
        catch_panic(|| Ok(write())).ok()?
    }

    /// Whether [`write`](Self::write) would take `value`.
    #[inline(always)]
    pub fn accepts<K: Kinds>(&self, value: impl FastRead) -> bool {
        // SAFETY: there is no place.
        K::admit(self.kind).is_some_and(|kind| unsafe { kind.write(None, value) }.is_some())
    }

    #[inline(always)]
    pub fn write<K: Kinds>(&self, owner: Guarded<'_>, value: impl FastRead) -> Option<()> {
        let kind = K::admit(self.kind)?;
        let _claim = (*owner.id == self.owner).then(|| owner.flag.exclude())??;
        if owner.is_object {
            crate::handle::note_change();
        }
        // SAFETY: as in `read`.
        unsafe { kind.write(Some((self.get_mut)(owner.value)), value) }
    }
}
