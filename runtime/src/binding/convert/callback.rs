//! Callbacks: a script function or a Rust closure behind one generated type.

use std::fmt;
use std::rc::Rc;

use super::{Convert, Emit, tag, type_of};
use crate::binding::{Argument, Callable, Function, Hooks, In, Native, Out, Peek, Sink, View};
use crate::handle::Upper;
use crate::{Object, Result, Trace, Tracer};

/// Stands for one callback type in generated code.
pub trait CallbackTag: 'static {
    type Rust: Clone + 'static;
    /// The `dyn Fn` that a Rust implementation is.
    type Closure: ?Sized + 'static;
    /// How scripts call one: a method whose receiver is the `Rust` value.
    const FUNCTION: fn() -> &'static Function;
    /// The module and the types around it, as scripts write them, joined by dots.
    const SCOPE: &'static str;

    fn wrap(callback: Callback<Self::Closure>) -> Self::Rust;
    fn inner(callback: &Self::Rust) -> &Callback<Self::Closure>;
}

/// What a generated callback type wraps.
pub struct Callback<F: ?Sized>(Body<F>);

enum Body<F: ?Sized> {
    Script(Object),
    Native(Rc<F>),
}

impl<F: ?Sized> Callback<F> {
    pub fn native(closure: Rc<F>) -> Self {
        Self(Body::Native(closure))
    }

    /// The Rust closure, if it is one.
    pub fn closure(&self) -> Option<&F> {
        match &self.0 {
            Body::Native(closure) => Some(closure),
            Body::Script(_) => None,
        }
    }

    /// Calls the script function, when there is no [`closure`](Self::closure).
    #[inline]
    pub fn script(
        &self,
        label: &str,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<()> {
        let function = self.function().unwrap_or(&Object(None));
        Upper::call(function, args, results).map_err(|error| error.in_member(label))
    }

    fn function(&self) -> Option<&Object> {
        match &self.0 {
            Body::Script(function) => Some(function),
            Body::Native(_) => None,
        }
    }
}

impl<F: ?Sized> Clone for Callback<F> {
    fn clone(&self) -> Self {
        Self(match &self.0 {
            Body::Script(function) => Body::Script(function.clone()),
            Body::Native(closure) => Body::Native(Rc::clone(closure)),
        })
    }
}

impl<F: ?Sized> PartialEq for Callback<F> {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Body::Script(a), Body::Script(b)) => a == b,
            (Body::Native(a), Body::Native(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl<F: ?Sized> fmt::Debug for Callback<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.function() {
            Some(function) => function.fmt(f),
            None => f.write_str("Closure"),
        }
    }
}

impl<F: ?Sized> Trace for Callback<F> {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(function) = self.function() {
            tracer.pin(function);
        }
    }
}

impl<E: CallbackTag<Rust = T>, T: Clone + 'static> Emit<tag::Callback<E>> for T {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        match E::inner(self).function().zip(out.vm()) {
            Some((function, vm)) if function.token_in(vm).is_some() => out.pinned(function),
            _ => {
                let value = View::copy_of(type_of::<tag::Callback<E>, T>(), self);
                out.callable(Callable {
                    function: E::FUNCTION(),
                    value,
                })
            }
        }
    }
}

impl<E: CallbackTag<Rust = T>, T: Clone + 'static> Convert<tag::Callback<E>> for T {
    const PLAIN: bool = false;

    fn name() -> String {
        E::FUNCTION().about.name.text.to_owned()
    }

    fn read(value: In<'_>) -> Result<Self> {
        match value.peek()? {
            Peek::Native(Native::Callable(it)) if std::ptr::eq(it.function, E::FUNCTION()) => {
                Ok(super::erased::cast::<T>(&*it.value.lock()?).clone())
            }
            _ if value.is_callable() => Ok(E::wrap(Callback(Body::Script(value.pin()?)))),
            _ => Err(value.mismatch(format_args!("a function ({})", E::FUNCTION().signature()))),
        }
    }

    fn same(&self, other: &Self) -> bool {
        E::inner(self) == E::inner(other)
    }

    fn trace(&self, tracer: &mut Tracer) {
        Trace::trace(E::inner(self), tracer);
    }
}
