//! The IDL's `object`: any script value, by reference.

use std::fmt;
use std::rc::Rc;

use crate::api::registry::codec;
use crate::collect::Population;
use crate::convert::{Emit, Form};
use crate::script::{Argument, Backend, Callee, In, Out, Shared, Sink, Token, Write};
use crate::vm::{self, Function, enter};
use crate::{Arguments, Error, ErrorKind, Result, Tracer};

/// A value that a VM keeps alive for Rust.
pub(crate) struct Pinned {
    pub vm: Rc<dyn Backend>,
    pub token: Token,
    _counted: Population,
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.vm.release(self.token);
    }
}

/// A reference to any script value: a table, an instance, a function.
///
/// It keeps the value alive, and is the same value again when it returns to its VM. The default
/// one is nil. Once the VM is gone, using it is an error.
#[derive(Clone, Default)]
pub struct Object(pub(crate) Option<Rc<Pinned>>);

impl Object {
    pub(crate) fn pinned(vm: Rc<dyn Backend>, token: Token) -> Self {
        Self(Some(Rc::new(Pinned {
            vm,
            token,
            _counted: Population::one(),
        })))
    }

    /// Its token, if it belongs to `vm`.
    pub(crate) fn token_in(&self, vm: &Shared) -> Option<Token> {
        self.0
            .as_ref()
            .filter(|it| it.vm.shared().id == vm.id)
            .map(|it| it.token)
    }

    /// Whether both are clones of one reference.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// A count of its own, since a script may overwrite the field that this one is in.
    pub(crate) fn require(&self) -> Result<Rc<Pinned>> {
        self.0
            .clone()
            .ok_or_else(|| Error::of(ErrorKind::Type, "the object is nil"))
    }

    /// Whether it is `nil`, `None` or `()`.
    #[must_use]
    pub fn is_nil(&self) -> bool {
        self.0.is_none()
    }

    /// Converts the value to `T`.
    ///
    /// # Errors
    /// If it does not fit, or its VM is gone.
    pub fn to<T: 'static>(&self) -> Result<T> {
        let Some(it) = &self.0 else {
            return crate::Value::Nil.to();
        };
        vm::receive(codec::<T>(Some(it.vm.shared()))?, |sink| {
            enter(&it.vm, || it.vm.read(it.token, sink))
        })
    }

    /// Reads a field or attribute. A missing one counts as nil.
    ///
    /// # Errors
    /// If the script fails, or the member does not fit `T`.
    pub fn get<T: 'static>(&self, name: &str) -> Result<T> {
        let it = self.require()?;
        vm::get(&it.vm, Some(it.token), name)
    }

    /// Writes a field or attribute.
    ///
    /// # Errors
    /// If the script refuses, or `T` has no script binding.
    pub fn set<T: 'static>(&self, name: &str, value: T) -> Result<()> {
        let it = self.require()?;
        vm::set(&it.vm, Some(it.token), name, &value)
    }

    /// Calls the value with a tuple of arguments.
    ///
    /// # Errors
    /// If the script fails, or its result does not fit `R`.
    pub fn call<A: Arguments, R: 'static>(&self, args: A) -> Result<R> {
        Function::<A, R>::new(self.require()?, "")?.call(args)
    }

    /// Calls one of its methods with a tuple of arguments.
    ///
    /// # Errors
    /// If there is no such method, the script fails, or its result does not fit `R`.
    pub fn call_method<A: Arguments, R: 'static>(&self, name: &str, args: A) -> Result<R> {
        let it = self.require()?;
        let callee = Callee::Method(it.token, name);
        Function::<A, R>::new(it, name)?.call_as(callee, args)
    }

    pub(crate) fn is_callable(&self) -> bool {
        struct Callable(bool);
        impl Sink for Callable {
            fn accept(&mut self, value: In<'_>) -> Result<()> {
                self.0 = value.is_callable();
                Ok(())
            }
        }
        let (Some(it), mut answer) = (&self.0, Callable(false)) else {
            return false;
        };
        enter(&it.vm, || it.vm.read(it.token, &mut answer)).is_ok() && answer.0
    }

    /// Calls the value with arguments and results that are already typed.
    pub(crate) fn call_with(
        &self,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<()> {
        let it = self.require()?;
        enter(&it.vm, || {
            it.vm.call(Callee::Pinned(it.token), args, results)
        })
        .map(drop)
    }
}

/// Whether both refer to the same script value.
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(a), Some(b)) => {
                let vm = a.vm.shared();
                Rc::ptr_eq(a, b)
                    || (vm.id == b.vm.shared().id
                        && vm.open.get()
                        && Backend::same(&*a.vm, a.token, b.token))
            }
            (a, b) => a.is_none() && b.is_none(),
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(it) => write!(f, "Object({})", it.vm.shared().language),
            None => f.write_str("Object(nil)"),
        }
    }
}

impl Emit<Self> for Object {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        let Some(it) = &self.0 else { return out.nil() };
        let home = it.vm.shared();
        match out.vm() {
            Some(_) if !home.open.get() => {
                Err(Error::of(ErrorKind::Gone, "the object's VM has closed"))
            }
            Some(vm) if vm.id != home.id => Err(Error::of(
                ErrorKind::Type,
                format_args!(
                    "the object belongs to another VM ({}); `any` would copy it",
                    home.language
                ),
            )),
            _ => out.pinned(self),
        }
    }
}

impl Form<Self> for Object {
    const PLAIN: bool = false;

    fn name() -> String {
        "object".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        if value.is_nil() {
            Ok(Self(None))
        } else {
            value.pin()
        }
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.pin(self);
    }
}
