//! The arguments of a call from Python, in either of CPython's conventions.

use pyo3::ffi::{self, PyObject};

use crate::binding::{Function, Native, Record, Variant};
use crate::python::prelude::*;

/// The arguments of one call. `names` and `values` are those of its keywords.
pub struct CallArgs<'a> {
    pub positional: &'a [Obj],
    pub names: &'a [Obj],
    pub values: &'a [Obj],
}

impl<'a> CallArgs<'a> {
    /// # Safety
    /// The arguments must be those of a vectorcall that lasts for `'a`.
    #[inline(always)]
    pub unsafe fn vector(args: *const *mut PyObject, count: usize, names: Option<&'a Obj>) -> Self {
        let names = names.map_or(&[][..], object::tuple_items);
        // SAFETY: the keywords' values follow the positional arguments.
        let (positional, values) = unsafe {
            let count = ffi::PyVectorcall_NARGS(count).cast_unsigned();
            object::slice(args, count + names.len()).split_at(count)
        };
        Self {
            positional,
            names,
            values,
        }
    }

    /// Runs `body` on the arguments of `tp_call` or `tp_new`.
    pub fn classic<T>(
        args: &Obj,
        keywords: Option<&Obj>,
        body: impl FnOnce(CallArgs<'_>) -> T,
    ) -> T {
        let keywords = keywords.and_then(|it| it.cast::<pyo3::types::PyDict>().ok());
        let (names, values): (Vec<_>, Vec<_>) = keywords.into_iter().flatten().unzip();
        body(CallArgs {
            positional: object::tuple_items(args),
            names: &names,
            values: &values,
        })
    }

    /// With `this`, the first positional argument is the receiver.
    #[inline]
    pub fn call(
        &self,
        vm: &Interp,
        function: &'static Function,
        this: Option<&Native<'_>>,
    ) -> Result<Obj> {
        let args = vm.args(&self.positional[usize::from(this.is_some())..]);
        function.check_positional(args.count())?;
        if self.names.is_empty() {
            return vm.make(|out| function.call(this, args, out));
        }
        let keywords = vm.keywords(self.names, self.values)?;
        vm.make(|out| function.call_with(this, args, &keywords, out))
    }

    #[inline(always)]
    pub fn construct(
        &self,
        vm: &Interp,
        record: &'static Record,
        variant: &'static Variant,
    ) -> Result<Obj> {
        if !self.names.is_empty() {
            return self.construct_with_keywords(vm, record, variant);
        }
        vm.make(
            #[inline(always)]
            |out| record.construct(variant, vm.args(self.positional), &[], out),
        )
    }

    #[inline(never)]
    fn construct_with_keywords(
        &self,
        vm: &Interp,
        record: &'static Record,
        variant: &'static Variant,
    ) -> Result<Obj> {
        let keywords = vm.keywords(self.names, self.values)?;
        vm.make(|out| record.construct(variant, vm.args(self.positional), &keywords, out))
    }
}
