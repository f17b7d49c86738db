//! Fields of classes, structs and variants.

use std::any::{Any, TypeId};
use std::marker::PhantomData;

use super::{About, BasePart, This};
use crate::binding::{
    Convert, In, InlineField, Native, Out, Peek, RawAccess, Type, View, Wanted, has_lazy_views,
    join_lazy_views, type_of,
};
use crate::handle::{Ref, RefMut};
use crate::sys::catch_panic;
use crate::{Error, ErrorKind, Result, Tracer};

/// A field of IDL type `K`, stored as an `F` in a `T`.
pub struct Stored<T, K, F>(fn(&T) -> &F, fn(&mut T) -> &mut F, PhantomData<fn() -> K>);

impl<T, K, F> Stored<T, K, F> {
    pub const fn new(get: fn(&T) -> &F, get_mut: fn(&mut T) -> &mut F) -> Self {
        Self(get, get_mut, PhantomData)
    }
}

/// A field of one variant of the enum `T`.
pub struct VariantField<T, K, F>(
    fn(&T) -> Option<&F>,
    fn(&mut T) -> Option<&mut F>,
    PhantomData<fn() -> K>,
);

impl<T, K, F> VariantField<T, K, F> {
    pub const fn new(get: fn(&T) -> Option<&F>, get_mut: fn(&mut T) -> Option<&mut F>) -> Self {
        Self(get, get_mut, PhantomData)
    }
}

type Setter<F> = fn(This<'_>, F) -> Result<()>;

/// A field of IDL type `K` that a getter and perhaps a setter stand for.
pub struct Computed<K, F>(
    fn(This<'_>) -> Result<F>,
    Option<Setter<F>>,
    PhantomData<fn() -> K>,
);

impl<K, F> Computed<K, F> {
    pub const fn new(get: fn(This<'_>) -> Result<F>, set: Option<Setter<F>>) -> Self {
        Self(get, set, PhantomData)
    }

    fn assign_value(&self, this: This<'_>, value: F) -> Result<()> {
        let result = self.1.ok_or_else(misapplied)?(this, value);
        crate::binding::drop_results();
        result?;
        this.native.map_or(Ok(()), Native::commit)
    }
}

/// Reaches a field without knowing its types.
pub(crate) trait Access: Sync {
    /// Writes a copy of the value.
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()>;

    /// Converts `value`, then stores it.
    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()>;

    /// The same as `set`, and gives the old value to any inline views of `field`, which is this one.
    fn replace(&self, this: This<'_>, value: In<'_>, _field: &Field) -> Result<()> {
        self.set(this, value)
    }

    /// The accessors, if this is a stored field whose views may be inline.
    fn raw(&self) -> Option<RawAccess> {
        None
    }

    /// A fast path that sets a stored field of a value under construction. Returns `false` to fall
    /// back.
    fn assign(&self, _owner: &mut dyn Any, _value: In<'_>) -> bool {
        false
    }

    /// The fast path to this field, if it is a stored number or boolean.
    #[cfg(any(feature = "python", feature = "rhai"))]
    fn scalar(&self) -> Option<crate::binding::Scalar> {
        None
    }

    /// The stored field inside its owner.
    fn part<'a>(&self, _owner: &'a dyn Any) -> Option<&'a dyn Any> {
        None
    }

    fn part_mut<'a>(&self, _owner: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        None
    }

    /// Runs a computed field's getter.
    fn fetch(&self, _this: This<'_>) -> Result<Box<dyn Any>> {
        Err(misapplied())
    }

    /// The same as `fetch`, for a result that is only read.
    #[cfg(feature = "python")]
    fn with_result(&self, this: This<'_>, body: &mut dyn FnMut(&dyn Any)) -> Result<()> {
        self.fetch(this).map(|it| body(&*it))
    }

    /// Whether a computed field's getter lends its value.
    fn lends(&self) -> bool {
        false
    }

    fn lend(
        &self,
        _owner: Native<'static>,
        _is_exclusive: bool,
    ) -> Result<crate::binding::fast::Loaned<'static>> {
        Err(misapplied())
    }

    /// Set for a field whose value is in a context, which lends it with no getter to run.
    fn in_context(&self) -> Option<&dyn InContext> {
        None
    }

    /// Runs a computed field's setter.
    fn store(&self, _this: This<'_>, _value: Box<dyn Any>) -> Result<()> {
        Err(misapplied())
    }
}

/// Borrows a field's value, and with it the whole context that it is in.
pub(crate) trait InContext {
    fn lock(&self, owner: &Native<'_>) -> Result<Ref<'static, dyn Any>>;
    fn edit(&self, owner: &Native<'_>) -> Result<RefMut<'static, dyn Any>>;
}

#[cold]
pub(crate) fn misapplied() -> Error {
    Error::of(ErrorKind::Type, "the field does not belong to this value")
}

#[inline(never)]
fn read_slow<K, F: Convert<K>>(value: In<'_>) -> Result<F> {
    F::read(value)
}

impl<T: 'static, K: 'static, F: Convert<K>> Access for Stored<T, K, F> {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        self.0(&*this.native.ok_or_else(misapplied)?.borrow()?).emit_part(out)
    }

    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()> {
        let value = F::read_fast(value).map_or_else(|| read_slow(value), Ok)?;
        let this = this.native.ok_or_else(misapplied)?;
        // Dropping the old value can run a script, so the borrow ends first.
        let _old = std::mem::replace(self.1(&mut *this.borrow_mut()?), value);
        this.commit()
    }

    fn replace(&self, this: This<'_>, value: In<'_>, field: &Field) -> Result<()> {
        let (true, Some(Native::Instance(object))) = (F::VIEWED && F::HAS_FAST_PATH, this.native)
        else {
            return self.set(this, value);
        };
        let value = F::read_fast(value).map_or_else(|| read_slow(value), Ok)?;
        let old = std::mem::replace(self.1(&mut *object.borrow_mut()?), value);
        object.detach_inline_views(field, &old);
        Ok(())
    }

    fn raw(&self) -> Option<RawAccess> {
        (F::VIEWED && F::HAS_FAST_PATH).then(|| RawAccess::new(self.0, self.1))
    }

    fn assign(&self, owner: &mut dyn Any, value: In<'_>) -> bool {
        let mut assign = || {
            let value = F::read_fast(value)?;
            *self.1(owner.downcast_mut()?) = value;
            Some(())
        };
        assign().is_some()
    }

    #[cfg(any(feature = "python", feature = "rhai"))]
    fn scalar(&self) -> Option<crate::binding::Scalar> {
        crate::binding::Scalar::new::<T, K, F>(self.0, self.1)
    }

    fn part<'a>(&self, owner: &'a dyn Any) -> Option<&'a dyn Any> {
        Some(self.0(owner.downcast_ref()?))
    }

    fn part_mut<'a>(&self, owner: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        Some(self.1(owner.downcast_mut()?))
    }
}

impl<T: 'static, K: 'static, F: Convert<K>> Access for VariantField<T, K, F> {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        self.0(&*this.native.ok_or_else(misapplied)?.borrow()?)
            .ok_or_else(misapplied)?
            .emit_part(out)
    }

    fn set(&self, _: This<'_>, _: In<'_>) -> Result<()> {
        Err(misapplied())
    }

    fn part<'a>(&self, owner: &'a dyn Any) -> Option<&'a dyn Any> {
        Some(self.0(owner.downcast_ref()?)?)
    }

    fn part_mut<'a>(&self, owner: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        Some(self.1(owner.downcast_mut()?)?)
    }
}

impl<K: 'static, F: Convert<K>> Access for Computed<K, F> {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        self.0(this)?.emit_part(out)
    }

    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()> {
        self.assign_value(this, F::read(value)?)
    }

    fn fetch(&self, this: This<'_>) -> Result<Box<dyn Any>> {
        Ok(Box::new(self.0(this)?))
    }

    #[cfg(feature = "python")]
    fn with_result(&self, this: This<'_>, body: &mut dyn FnMut(&dyn Any)) -> Result<()> {
        self.0(this).map(|it| body(&it))
    }

    fn store(&self, this: This<'_>, value: Box<dyn Any>) -> Result<()> {
        let value = value.downcast().map_err(|_| misapplied())?;
        self.assign_value(this, *value)
    }
}

/// A stored field of the base that a struct holds.
struct Inherited(&'static dyn BasePart, &'static Field);

impl Access for Inherited {
    fn get(&self, this: This<'_>, out: Out<'_>) -> Result<()> {
        let owner = this.native.ok_or_else(misapplied)?.lock()?;
        self.1
            .ty
            .emit_part(self.part(&*owner).ok_or_else(misapplied)?, out)
    }

    fn set(&self, this: This<'_>, value: In<'_>) -> Result<()> {
        let ty = self.1.ty;
        let mut value = ty.read(value)?;
        let this = this.native.ok_or_else(misapplied)?;
        // Dropping the old value can run a script, so the borrow ends first.
        let mut base = self.0.lock(this)?.ok_or_else(misapplied)?;
        let place = self.1.access.part_mut(&mut *base).ok_or_else(misapplied)?;
        ty.swap(place, &mut *value);
        drop(base);
        this.commit()
    }

    fn part<'a>(&self, owner: &'a dyn Any) -> Option<&'a dyn Any> {
        self.1.access.part(self.0.get(owner)?)
    }

    fn part_mut<'a>(&self, owner: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        self.1.access.part_mut(self.0.get_mut(owner)?)
    }
}

#[derive(Clone, Copy)]
pub struct Field {
    pub(crate) about: About,
    pub(crate) ty: &'static dyn Type,
    pub(crate) access: &'static dyn Access,
    /// The Rust type that stores it. `None` for a computed field.
    pub(crate) owner: Option<TypeId>,
    pub(crate) readonly: bool,
    /// Whether reading it gives a view.
    pub(crate) viewed: bool,
    /// Whether it declares a default, so that a list of its struct's fields may end before it.
    pub(crate) has_default: bool,
    /// Whether reading it gives the script a copy of its own.
    is_copied: bool,
}

impl Field {
    pub(super) const fn new<K: 'static, F: Convert<K>>(
        about: About,
        access: &'static dyn Access,
        owner: Option<TypeId>,
        readonly: bool,
    ) -> Self {
        Self {
            about,
            ty: type_of::<K, F>(),
            access,
            owner,
            readonly,
            viewed: F::VIEWED,
            has_default: false,
            is_copied: false,
        }
    }

    /// A field whose type is known only at run time. `owner` is `None` unless the field is stored.
    pub(crate) fn described(
        about: About,
        ty: &'static dyn Type,
        access: &'static dyn Access,
        owner: Option<TypeId>,
    ) -> Self {
        Self {
            about,
            ty,
            access,
            owner,
            readonly: false,
            viewed: ty.is_viewed(),
            has_default: false,
            is_copied: false,
        }
    }

    pub const fn stored<T: 'static, K: 'static, F: Convert<K>>(
        about: About,
        access: &'static Stored<T, K, F>,
    ) -> Self {
        Self::new::<K, F>(about, access, Some(TypeId::of::<T>()), false)
    }

    pub const fn variant<T: 'static, K: 'static, F: Convert<K>>(
        about: About,
        access: &'static VariantField<T, K, F>,
    ) -> Self {
        Self::new::<K, F>(about, access, Some(TypeId::of::<T>()), true)
    }

    pub const fn computed<K: 'static, F: Convert<K>>(
        about: About,
        access: &'static Computed<K, F>,
    ) -> Self {
        Self::new::<K, F>(about, access, None, access.1.is_none())
    }

    /// Makes this stored field of a base into a field of the struct `derived`.
    pub(crate) fn inherited(&'static self, derived: TypeId, base: &'static dyn BasePart) -> Self {
        Self {
            access: Box::leak(Box::new(Inherited(base, self))),
            owner: Some(derived),
            ..*self
        }
    }

    pub const fn defaulted(mut self) -> Self {
        self.has_default = true;
        self
    }

    pub const fn copied(mut self) -> Self {
        (self.is_copied, self.viewed) = (true, false);
        self
    }

    pub const fn readonly(mut self) -> Self {
        self.readonly = true;
        self
    }

    /// Reads the field of `this`: a view of a struct, sequence or map, and a copy of the rest.
    #[inline(always)]
    pub(crate) fn get(&'static self, this: &Native<'_>, out: Out<'_>) -> Result<()> {
        let vm = out.vm();
        if let Some(vm) = vm {
            vm.note_use(&self.about)?;
        }
        catch_panic(
            #[inline(always)]
            || {
                let this = This {
                    native: Some(this),
                    vm,
                };
                if self.viewed || self.is_copied {
                    self.get_slow(this, out)
                } else {
                    self.access.get(this, out)
                }
            },
        )
        .map_err(|error| self.named(this, error))
    }

    #[inline(never)]
    fn get_slow(&'static self, this: This<'_>, out: Out<'_>) -> Result<()> {
        match self.viewed {
            true => View::read_field(this.native()?, self, out),
            false => self.ty.emit(&*self.access.fetch(this)?, out),
        }
    }

    /// Writes the field of `this`. On failure nothing has changed.
    #[inline(always)]
    pub(crate) fn set(
        &'static self,
        this: &Native<'_>,
        value: In<'_>,
        vm: &crate::binding::BindingState,
    ) -> Result<()> {
        vm.note_use(&self.about)?;
        catch_panic(
            #[inline(always)]
            || {
                if self.viewed || self.readonly {
                    self.set_slow(this, value)
                } else {
                    let (native, vm) = (Some(this), Some(vm));
                    self.access.set(This { native, vm }, value)
                }
            },
        )
        .map_err(|error| self.named(this, error))
    }

    #[inline(never)]
    fn set_slow(&'static self, this: &Native<'_>, value: In<'_>) -> Result<()> {
        let inline = value.inline();
        if let (Some(inline), Native::Instance(object)) = (inline, this) {
            if has_lazy_views() {
                self.join_lazy_views();
            }
            if inline.is_view_of(object, self) {
                return Ok(());
            } else if !self.readonly && !View::exists_for(object, self) {
                let (native, vm) = (Some(this), None);
                return self.access.replace(This { native, vm }, value, self);
            }
        }
        self.set_general(this, value, inline.is_some())
    }

    /// Joins them, unless this field of an object has inline views in their place.
    #[cold]
    #[inline(never)]
    fn join_lazy_views(&'static self) {
        if InlineField::of(self).is_none() {
            join_lazy_views();
        }
    }

    #[inline(never)]
    fn set_general(&'static self, this: &Native<'_>, value: In<'_>, is_inline: bool) -> Result<()> {
        if self.viewed
            && !is_inline
            && let Peek::Native(Native::View(view)) = value.peek()?
            && view.is_field(this, self)
        {
            Ok(())
        } else if self.readonly {
            Err(Error::of(ErrorKind::Member, "it is read-only"))
        } else if !is_inline && matches!(value.peek()?, Peek::Other) {
            // Views in an iterable follow their values as those in a list do.
            let is_list =
                self.viewed && self.ty.shape().sequence.is_some() && value.memory().is_none();
            let listed = is_list
                .then(|| value.coerced(Wanted::List, |it| View::write_field(this, self, it)));
            listed
                .flatten()
                .unwrap_or_else(|| View::write_field(this, self, value))
        } else {
            View::write_field(this, self, value)
        }
    }

    #[cold]
    fn named(&self, this: &Native<'_>, error: Error) -> Error {
        self.named_in(&this.type_name(), error)
    }

    #[cold]
    pub(crate) fn named_in(&self, owner: &str, error: Error) -> Error {
        error.at_name(self.about.name.text).in_place_of(owner)
    }

    /// Reports the references in a stored field of `owner` to the cycle collector.
    pub(crate) fn trace(&self, owner: &dyn Any, tracer: &mut Tracer) {
        if let Some(value) = self.access.part(owner) {
            self.ty.trace(value, tracer);
        }
    }
}
