//! What the host can do with an [`Object`].

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::{Arguments, Function, enter};
use crate::backend::Callee;
use crate::binding::registry::codec;
use crate::binding::{Argument, In, Sink, receive};
use crate::{Object, Result};

impl Object {
    /// Converts the value to `T`.
    ///
    /// # Errors
    /// If it does not fit, or its VM is gone.
    pub fn to<T: 'static>(&self) -> Result<T> {
        let Some(it) = &self.0 else {
            return crate::Value::Nil.to();
        };
        receive(codec::<T>(Some(it.vm.state()))?, |sink| {
            enter(&it.vm, || it.vm.read(it.token, sink))
        })
    }

    /// Reads a field or attribute. A missing one counts as nil.
    ///
    /// # Errors
    /// If the script fails, or the member does not fit `T`.
    pub fn get<T: 'static>(&self, name: &str) -> Result<T> {
        let it = self.require()?;
        super::get(&it.vm, Some(it.token), name)
    }

    /// Writes a field or attribute.
    ///
    /// # Errors
    /// If the script refuses, or `T` has no script binding.
    pub fn set<T: 'static>(&self, name: &str, value: T) -> Result<()> {
        let it = self.require()?;
        super::set(&it.vm, Some(it.token), name, &value)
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

    /// Readable text for the value, as a script gets from `yaga.inspect`.
    ///
    /// # Errors
    /// If its VM is gone, or reaches a limit.
    pub fn inspect(&self) -> Result<String> {
        let Some(it) = &self.0 else {
            return Ok("nil".to_owned());
        };
        let mut text = String::new();
        let mut show = |value: In<'_>| super::inspect::inspect(&*it.vm, value).map(|it| text = it);
        enter(&it.vm, || it.vm.read(it.token, &mut show))?;
        Ok(text)
    }

    /// How many positional arguments a script's function declares. It is `None` for any other
    /// value, and for Rhai's overloads if there is a gap between their numbers.
    pub(crate) fn arity(&self) -> Result<Option<RangeInclusive<usize>>> {
        (self.0.as_ref()).map_or(Ok(None), |it| enter(&it.vm, || it.vm.arity(it.token)))
    }

    pub(crate) fn is_callable(&self) -> bool {
        let Some(it) = &self.0 else { return false };
        let mut is_callable = false;
        let mut check = |value: In<'_>| {
            is_callable = value.is_callable();
            Ok(())
        };
        enter(&it.vm, || it.vm.read(it.token, &mut check)).is_ok() && is_callable
    }

    /// Calls the value with arguments and results that are already typed.
    #[inline]
    pub(crate) fn call_with(
        &self,
        args: &[&dyn Argument],
        results: &mut [&mut dyn Sink],
    ) -> Result<()> {
        // It holds the function itself before any script runs, so it needs no count from here.
        let fast = self
            .0
            .as_ref()
            .and_then(|it| Rc::clone(&it.vm).call_fast(it.token, args, results));
        fast.unwrap_or_else(|| self.call_slow(args, results))
    }

    #[inline(never)]
    fn call_slow(&self, args: &[&dyn Argument], results: &mut [&mut dyn Sink]) -> Result<()> {
        let it = self.require()?;
        enter(&it.vm, || {
            it.vm.call(Callee::Pinned(it.token), args, results)
        })
        .map(drop)
    }
}
