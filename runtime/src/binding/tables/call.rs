//! What a thunk, the generated code for one function, sees of a call: its arguments and its
//! receiver.

use std::any::TypeId;

use super::{ClassTag, EnumTag, Function, Route};
use crate::binding::{
    Args, BindingState, Context, Held, Load, Made, Native, Out, Reentrant, Returned, Subject,
};
use crate::handle::{Handle, Keep, Ref, RefMut};
use crate::{Error, ErrorKind, Result};

/// One call from a script.
pub struct Call<'a> {
    pub(super) function: &'static Function,
    pub(super) this: Option<&'a Native<'a>>,
    pub(super) args: Args<'a>,
    pub(super) vm: Option<&'a BindingState>,
}

impl<'a> Call<'a> {
    /// Converts an argument of IDL type `K`, into the holder that the Rust function needs.
    #[inline]
    pub fn arg<K, H: Load<'a, K>>(&self, index: usize) -> Result<Held<K, H>> {
        H::argument(self, index).map(Held::new)
    }

    /// Like [`arg`](Self::arg), but inlined. It is for operators and for functions of only numbers,
    /// where a call for each argument would be much of the cost.
    #[inline(always)]
    pub fn arg_inline<K, H: Load<'a, K>>(&self, index: usize) -> Result<Held<K, H>> {
        H::argument_inline(self, index).map(Held::new)
    }

    /// The fast path to an argument from Lua or Python.
    #[inline(always)]
    #[allow(
        clippy::redundant_closure,
        reason = "a bare function would not be inlined"
    )]
    pub(crate) fn load_fast<K, H: Load<'a, K>>(&self, index: usize) -> Option<H> {
        self.args.read_inline(
            index,
            #[inline(always)]
            |it| H::read_fast(it),
        )
    }

    #[inline(never)]
    pub(crate) fn load<K, H: Load<'a, K>>(&self, index: usize) -> Result<H> {
        self.load_fast(index)
            .map_or_else(|| self.load_slow(index), Ok)
    }

    #[inline(never)]
    fn load_slow<K, H: Load<'a, K>>(&self, index: usize) -> Result<H> {
        let given = self.args.at(index);
        if let Some(holder) = given.and_then(H::read_fast) {
            return Ok(holder);
        }
        let param = &self.function.params[index];
        let load = |it: crate::binding::In<'a>| match it.is_omitted() && param.default.is_some() {
            // A lenient VM must not take it for `false`.
            true => crate::binding::trying(|| H::load(it)),
            false => H::load(it),
        };
        let error = match given.map(load) {
            Some(Ok(holder)) => return Ok(holder),
            Some(Err(error)) => Some(error),
            None => None,
        };
        match param.default {
            Some(default) if given.is_none_or(|it| it.is_omitted()) => H::load_default(&default()),
            None if given.is_none() && param.ty.is_some_and(|it| it.is_optional) => {
                H::load_default(&crate::Value::Nil)
            }
            _ => Err(self.rejected(index, error)),
        }
    }

    #[cold]
    pub(super) fn rejected(&self, index: usize, error: Option<Error>) -> Error {
        let name = self.function.params[index]
            .about
            .name
            .spelled(self.vm.map(|vm| vm.language));
        match error {
            Some(error) => error.at_name(name),
            None => self.function.misuse(&format!("`{name}` is missing")),
        }
    }

    pub(crate) fn label(&self) -> &'static str {
        self.function.label()
    }

    /// An argument as the script gave it.
    pub(crate) fn given(&self, index: usize) -> Option<crate::binding::In<'a>> {
        self.args.at(index)
    }

    /// The receiver of a method.
    #[inline]
    pub fn this(&self) -> This<'a> {
        This {
            native: self.this,
            vm: self.vm,
        }
    }

    /// Runs the user's function while other threads may use the interpreter.
    pub fn without_gil<R: Send>(&self, function: impl FnOnce() -> R + Send) -> R {
        let (mut function, mut result) = (Some(function), None);
        crate::binding::without_lock(self.vm.map(|it| it.language), &mut || {
            result = function.take().map(|it| it())
        });
        result.expect("it has run once")
    }

    /// Runs a class's constructor, and puts its value into the blank receiver.
    pub fn construct<E: ClassTag<Rust: Sized>>(
        &self,
        out: Out<'_>,
        new: impl FnOnce() -> Result<Made<E::Rust>>,
    ) -> Result<()> {
        let object = self.this().object()?;
        object.check_blank(TypeId::of::<E::Rust>())?;
        match new()? {
            Made::Value(value) => object.build(value)?,
            Made::Shared(pointer) => object.build_shared(pointer, TypeId::of::<E::Rust>())?,
        }
        out.nothing()
    }
}

impl Out<'_> {
    /// Writes what a Rust function returned for the IDL type `K`.
    #[inline]
    pub fn result<K, M>(self, value: impl Returned<K, M>) -> Result<()> {
        value.deliver(self)
    }

    /// Like [`result`](Self::result), but inlined.
    #[inline(always)]
    pub fn result_inline<K, M>(self, value: impl Returned<K, M>) -> Result<()> {
        value.deliver_inline(self)
    }
}

/// The receiver of a method or of a computed field.
#[derive(Clone, Copy)]
pub struct This<'a> {
    pub(crate) native: Option<&'a Native<'a>>,
    pub(crate) vm: Option<&'a BindingState>,
}

impl<'a> This<'a> {
    #[inline]
    pub(crate) fn native(self) -> Result<&'a Native<'a>> {
        self.native.ok_or_else(no_object)
    }

    #[inline]
    fn object(self) -> Result<&'a Keep> {
        match self.native {
            Some(Native::Instance(object)) => Ok(object),
            _ => Err(no_object()),
        }
    }

    /// Borrows the receiver for a `const` method.
    #[inline(never)]
    pub fn shared<T: 'static>(self) -> Result<Held<Subject, Ref<'a, T>>> {
        self.native()?.borrow().map(Held::new)
    }

    /// The same, inlined, for an operator.
    #[inline(always)]
    pub fn shared_inline<T: 'static>(self) -> Result<Held<Subject, Ref<'a, T>>> {
        self.native()?.borrow().map(Held::new)
    }

    /// Borrows the receiver exclusively, for a method that is not `const`.
    #[inline(never)]
    pub fn exclusive<T: 'static>(self) -> Result<Held<Subject, RefMut<'a, T>>> {
        self.native()?.borrow_mut().map(Held::new)
    }

    /// Its handle, for a `@reentrant` method.
    pub fn handle<T: 'static>(self) -> Result<Held<Subject, Reentrant<T>>> {
        let object = self.object()?;
        object.check_usable()?;
        let handle = Handle::from_raw(crate::handle::Raw::clone(object));
        Ok(Held::new(Reentrant::new(handle)))
    }

    /// The caller's context of type `T`.
    pub fn context<T: 'static>(self) -> Result<Context<T>> {
        self.vm.map_or(Ok(()), BindingState::check_thread)?;
        Context::find(self.vm, None)
    }

    /// Writes the receiver itself, as the result of a method that `is_same` says has returned it.
    pub fn give_back(self, is_same: bool, out: Out<'_>) -> Result<()> {
        match self.native()? {
            Native::Instance(object) if is_same && let Some(class) = object.class() => {
                out.instance(object, class)
            }
            Native::View(view) if is_same => out.view(view.clone()),
            _ => Err(Error::new(
                "it returned a `&mut` to something other than its receiver, which a script cannot hold",
            )),
        }
    }

    /// The value of an enum, which has no place to borrow from.
    pub fn enumerator<E: EnumTag>(self) -> Result<E::Rust> {
        match *self.native()? {
            Native::Enumerator(_, number) => E::value(number).ok_or_else(no_object),
            _ => Err(no_object()),
        }
    }

    /// The receiver of a virtual member that a script reached through the class `E`.
    pub fn route<E: ClassTag>(self) -> Result<Route<'a>> {
        Ok(Route::from_script(self.object()?, self.vm, E::CLASS()))
    }
}

#[cold]
fn no_object() -> Error {
    let message = "it must be called on an object of its own type";
    Error::of(ErrorKind::Type, message)
}
