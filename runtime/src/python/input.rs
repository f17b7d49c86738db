//! Reading Python values.

use std::any::Any;
use std::borrow::Cow;

use pyo3::types::{PyBool, PyByteArray, PyBytes, PyDict, PyInt, PyList, PyString, PyTuple, PyType};
use smallvec::SmallVec;

use super::fast::read::{self, FastValue};
use super::ffi::{buffer, protocol, spec};
use super::prelude::*;
use crate::backend::{Arguments, Read};
use crate::binding::{self, Convert, FastRead, Inline, Input, Native, Peek, Record};
use crate::{Language, Object};

#[derive(Clone, Copy)]
pub(crate) struct In<'a> {
    vm: &'a Interp,
    object: &'a Obj,
}

#[derive(Clone, Copy)]
pub(crate) struct Args<'a> {
    vm: &'a Interp,
    objects: &'a [Obj],
}

pub type Keywords<'a> = SmallVec<[(&'a str, binding::In<'a>); 4]>;

impl Interp {
    #[inline]
    pub(super) fn input<'a>(&'a self, object: &'a Obj) -> binding::In<'a> {
        binding::In(Input::Python(In { vm: self, object }))
    }

    #[inline]
    pub(super) fn args<'a>(&'a self, objects: &'a [Obj]) -> binding::Args<'a> {
        binding::Args::Python(Args { vm: self, objects })
    }

    /// Pairs the names of a call's keywords with their values.
    #[inline(always)]
    pub(super) fn keywords<'a>(
        &'a self,
        names: &'a [Obj],
        values: &'a [Obj],
    ) -> Result<Keywords<'a>> {
        let mut pairs = Keywords::new();
        for (name, value) in names.iter().zip(values) {
            let invalid = || Error::of(ErrorKind::Type, "a keyword must be a valid string");
            let name = object::as_text(name).ok_or_else(invalid)?;
            pairs.push((name, self.input(value)));
        }
        Ok(pairs)
    }

    /// The native value that `object` is, if any.
    #[inline]
    pub(super) fn native<'a>(&self, object: &'a Obj) -> Result<Option<Native<'a>>> {
        match NativeObject::native(object, self)? {
            None if let found @ Some(_) = self.enum_cache.get(object) => Ok(found),
            None => self.native_in_python_class(object),
            found => Ok(found),
        }
    }

    /// The same, for the receiver of a slot or member.
    #[inline(never)]
    pub(super) fn this<'a>(&self, object: &'a Obj) -> Result<Native<'a>> {
        self.native(object)?
            .ok_or_else(|| self.input(object).mismatch("an initialised native value"))
    }

    /// Runs `body` on the receiver of a slot or member. It is [`this`](Self::this) for hot paths.
    #[inline(always)]
    pub(super) fn with_this<T>(
        &self,
        object: &Obj,
        body: impl FnOnce(&Native<'_>) -> Result<T>,
    ) -> Result<T> {
        let this = match NativeObject::native_fast(object, self) {
            Some(this) => this,
            None => self.this(object)?,
        };
        let result = body(&this);
        release(this);
        result
    }

    /// Enum values and exceptions are instances of ordinary Python classes.
    #[inline(never)]
    fn native_in_python_class(&self, object: &Obj) -> Result<Option<Native<'static>>> {
        if !spec::is_instance(object, shared_types().exception.bind(self.py)) {
            return self.read_enumerator(object);
        }
        let key = shared_types().value_key.bind(self.py);
        let Some(holder) = object::entry_of(&object::own_fields(object)?, key) else {
            return Ok(None);
        };
        Ok(match NativeObject::native(&holder, self)? {
            Some(Native::View(view)) => Some(Native::View(view)),
            _ => None,
        })
    }
}

/// The same as `drop`, but inlined for the commonest variants.
#[inline(always)]
pub fn release(native: Native<'_>) {
    match native {
        Native::Instance(object) => drop(object),
        Native::Inline(_) => std::mem::forget(native),
        _ => drop(native),
    }
}

#[cold]
fn changed(what: &str) -> Error {
    let message = format!("the {what} changed size while it was being read");
    Error::of(ErrorKind::Value, message)
}

impl<'a> In<'a> {
    /// The rest of `peek`, for the types that CPython cannot tell by a flag.
    #[inline]
    fn peek_other(self) -> Result<Peek<'a>> {
        let object = self.object;
        Ok(if object.is_none() {
            Peek::Nil
        } else if let Some(number) = self.float() {
            Peek::Float(number)
        } else if let Some(native) = self.vm.native(object)? {
            Peek::native(native)
        } else if let Ok(number) = object.cast::<pyo3::types::PyFloat>() {
            Peek::Float(number.value())
        } else if let Ok(bytes) = object.cast::<PyByteArray>() {
            Peek::Bytes(bytes.to_vec().into())
        } else {
            Peek::Other
        })
    }
}

impl<'a> Read<'a> for In<'a> {
    const LANGUAGE: Option<Language> = Some(Language::Python);

    #[inline]
    fn peek(self) -> Result<Peek<'a>> {
        let object = self.object;
        Ok(if object.is_instance_of::<PyInt>() {
            match object.cast_exact::<PyBool>() {
                Ok(flag) => Peek::Bool(flag.is_true()),
                Err(_) => object::integer(object),
            }
        } else if object.is_instance_of::<PyString>() {
            // A string with lone surrogates has no bytes that Rust could use.
            object::as_text(object).map_or(Peek::Garbled(Cow::Borrowed(&[])), Peek::Text)
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
            Peek::List
        } else if object.is_instance_of::<PyDict>() {
            Peek::Map
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            Peek::Bytes(bytes.as_bytes().into())
        } else {
            return self.peek_other();
        })
    }

    #[inline(always)]
    fn int(self) -> Option<i64> {
        FastValue::new(self.object, self.vm).as_int()
    }

    #[inline(always)]
    fn float(self) -> Option<f64> {
        FastValue::new(self.object, self.vm).as_float()
    }

    #[inline(always)]
    fn bool(self) -> Option<bool> {
        FastValue::new(self.object, self.vm).as_bool()
    }

    #[inline(always)]
    fn text(self) -> Option<&'a str> {
        object::as_text(self.object)
    }

    #[inline(always)]
    fn inline(self) -> Option<Inline<'a>> {
        NativeObject::inline_struct(self.object, self.vm)
    }

    #[inline(always)]
    fn instance(self) -> Option<crate::handle::Keep> {
        NativeObject::of(self.object)?.instance(self.vm)
    }

    #[inline]
    fn lend_lazy(
        self,
        record: &Record,
        body: &dyn Fn(&dyn Any) -> Result<()>,
    ) -> Option<Result<()>> {
        NativeObject::of(self.object)?.with_lazy_struct(
            self.vm,
            |it| it.id == record.id,
            |_, it| body(it),
        )
    }

    fn items_fast<K, T: Convert<K>>(self, bound: usize) -> Option<Vec<T>> {
        read::items(self.object, self.vm, bound)
    }

    fn items(self, each: &mut dyn FnMut(usize, binding::In<'_>) -> Result<()>) -> Result<()> {
        let Ok(list) = self.object.cast::<PyList>() else {
            let items = object::tuple_items(self.object);
            return (items.iter()).try_for_each(|item| each(items.len(), self.vm.input(item)));
        };
        let len = list.len();
        for item in list {
            each(len, self.vm.input(&item))?;
            drop(item);
            if list.len() != len {
                return Err(changed("list"));
            }
        }
        Ok(())
    }

    fn entries(
        self,
        each: &mut dyn FnMut(binding::In<'_>, binding::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let dict = self.object.cast::<PyDict>();
        let dict = dict.map_err(|_| self.vm.input(self.object).mismatch("a dict"))?;
        let len = dict.len();
        for [key, value] in object::entries(dict) {
            each(self.vm.input(&key), self.vm.input(&value))?;
            if dict.len() != len {
                return Err(changed("dict"));
            }
        }
        Ok(())
    }

    fn coerce(
        self,
        wanted: binding::Wanted,
        read: &mut dyn FnMut(binding::In<'_>) -> Result<()>,
    ) -> Result<bool> {
        match super::coerce::coerce(self.object, wanted)? {
            Some(value) => read(self.vm.input(&value)).map(|()| true),
            None => Ok(false),
        }
    }

    fn is_read_once(self) -> bool {
        protocol::has(self.object, protocol::Protocol::Iterator)
    }

    fn memory(self) -> Option<binding::Memory> {
        // Both have faster ways to be read.
        let is_known =
            self.object.is_instance_of::<PyBytes>() || NativeObject::of(self.object).is_some();
        (!is_known).then(|| buffer::memory(self.object))?
    }

    fn check_mutable(self) -> Result<()> {
        let can_assign = object::class_member(self.object, &object::name("__setitem__")?).is_some();
        match can_assign
            && !buffer::is_read_only(self.object)
            && !self.object.is_instance_of::<PyDict>()
        {
            true => Ok(()),
            false => Err(Error::new("it cannot be changed")),
        }
    }

    fn set_item(self, index: usize, value: &dyn binding::Argument) -> Result<()> {
        // numpy's arrays may have several dimensions.
        let flat = object::attribute(self.object, pyo3::intern!(self.vm.py, "flat"))?;
        Ok(flat
            .as_ref()
            .unwrap_or(self.object)
            .set_item(index, self.vm.make(|out| value.emit(out))?)?)
    }

    fn type_name(self) -> String {
        if self.object.is_none() {
            return "None".to_owned();
        }
        if let Ok(class) = self.object.cast::<PyType>()
            && let Ok(name) = class.name()
        {
            return format!("the type {name}");
        }
        let class = self.object.get_type();
        let name = class
            .name()
            .map_or_else(|_| "object".to_owned(), |name| name.to_string());
        match class.module().map(|it| it.to_string()) {
            // A file that is run or loaded has no module of its own.
            Ok(module) if module != "builtins" && !module.starts_with("__") => {
                format!("{module}.{name}")
            }
            _ => name,
        }
    }

    fn is_callable(self) -> bool {
        self.object.is_callable()
    }

    fn pin(self) -> Result<Object> {
        self.vm.pin(self.object)
    }
}

impl<'a> Arguments<'a> for Args<'a> {
    #[inline]
    fn count(self) -> usize {
        self.objects.len()
    }

    #[inline]
    fn at(self, index: usize) -> Option<binding::In<'a>> {
        Some(self.vm.input(self.objects.get(index)?))
    }
}
