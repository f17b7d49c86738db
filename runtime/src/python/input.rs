//! Reading Python values.

use std::borrow::Cow;
use std::ptr;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyType};
use smallvec::SmallVec;

use super::fast::read as glance;
use super::fast::read::Seen;
use super::ffi::layout::Shell;
use super::ffi::object;
use super::ffi::object::{Obj, py};
use super::ffi::spec::as_type;
use super::types::shared::kit;
use super::vm::Interp;
use crate::backend::{Arguments, Read};
use crate::binding::{Convert, FastRead, Inline, Input, Native, Peek};
use crate::{Error, ErrorKind, Language, Object, Result};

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

pub type Keywords<'a> = SmallVec<[(&'a str, crate::binding::In<'a>); 4]>;

impl Interp {
    #[inline]
    pub(super) fn input<'a>(&'a self, object: &'a Obj) -> crate::binding::In<'a> {
        crate::binding::In(Input::Python(In { vm: self, object }))
    }

    #[inline]
    pub(super) fn args<'a>(&'a self, objects: &'a [Obj]) -> crate::binding::Args<'a> {
        crate::binding::Args::Python(Args { vm: self, objects })
    }

    /// Pairs the names of a call's keywords with their values.
    pub(super) fn keywords<'a>(
        &'a self,
        names: &'a [Obj],
        values: &'a [Obj],
    ) -> Result<Keywords<'a>> {
        let pairs = names.iter().zip(values).map(|(name, value)| {
            let invalid = || Error::of(ErrorKind::Type, "a keyword must be a valid string");
            Ok((
                object::as_text(name).ok_or_else(invalid)?,
                self.input(value),
            ))
        });
        pairs.collect()
    }

    /// The native value that `object` is, if any.
    #[inline]
    pub(super) fn native<'a>(&self, object: &'a Obj) -> Result<Option<Native<'a>>> {
        match Shell::native(object, self)? {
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
        let this = match Shell::common(object, self) {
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
        // SAFETY: both types are alive.
        if unsafe { ffi::PyType_IsSubtype(object::type_of(object), as_type(kit().exception())) }
            == 0
        {
            return self.read_enumerator(object);
        }
        let Some(holder) = object::entry_of(&object::own_fields(object)?, kit().value_key()) else {
            return Ok(None);
        };
        Ok(match Shell::native(&holder, self)? {
            Some(Native::View(view)) => Some(Native::View(view)),
            _ => None,
        })
    }
}

/// Drops it, without a call for the commonest kinds.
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
    Error::of(
        ErrorKind::Value,
        format_args!("the {what} changed size while it was being read"),
    )
}

impl<'a> In<'a> {
    fn integer(self) -> Peek<'a> {
        let (object, mut overflow) = (self.object.as_ptr(), 0);
        // SAFETY: it is an `int`, so none of these runs a script. Their errors are cleared.
        unsafe {
            let number = ffi::PyLong_AsLongLongAndOverflow(object, &raw mut overflow);
            if overflow == 0 {
                return Peek::Int(number);
            }
            let succeeded = || {
                let fine = ffi::PyErr_Occurred().is_null();
                ffi::PyErr_Clear();
                fine
            };
            let exact = Some(ffi::PyLong_AsUnsignedLongLong(object)).filter(|_| succeeded());
            let nearest = Some(ffi::PyLong_AsDouble(object)).filter(|_| succeeded());
            Peek::Big(
                exact,
                nearest.unwrap_or(f64::INFINITY * f64::from(overflow)),
            )
        }
    }

    /// Everything whose type has no flag of its own.
    #[inline]
    fn unflagged(self) -> Result<Peek<'a>> {
        let object = self.object;
        Ok(if object.is_none() {
            Peek::Nil
        } else if let Some(number) = self.float() {
            Peek::Float(number)
        } else if let Some(native) = self.vm.native(object)? {
            Peek::Native(native)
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
        const LIST: std::ffi::c_ulong =
            ffi::Py_TPFLAGS_LIST_SUBCLASS | ffi::Py_TPFLAGS_TUPLE_SUBCLASS;
        let object = self.object;
        // SAFETY: an object keeps its type alive.
        let flags = unsafe { (*object::type_of(object)).tp_flags };
        Ok(if flags & ffi::Py_TPFLAGS_LONG_SUBCLASS != 0 {
            match object.cast_exact::<pyo3::types::PyBool>() {
                Ok(flag) => Peek::Bool(flag.is_true()),
                Err(_) => self.integer(),
            }
        } else if flags & ffi::Py_TPFLAGS_UNICODE_SUBCLASS != 0 {
            // Only Lua's garbled strings are good for anything, as bytes.
            object::as_text(object).map_or(Peek::Garbled(Cow::Borrowed(&[])), Peek::Text)
        } else if flags & LIST != 0 {
            Peek::List
        } else if flags & ffi::Py_TPFLAGS_DICT_SUBCLASS != 0 {
            Peek::Map
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            Peek::Bytes(bytes.as_bytes().into())
        } else {
            return self.unflagged();
        })
    }

    #[inline(always)]
    fn int(self) -> Option<i64> {
        Seen::new(self.object, self.vm).as_int()
    }

    #[inline(always)]
    fn float(self) -> Option<f64> {
        Seen::new(self.object, self.vm).as_float()
    }

    #[inline(always)]
    fn bool(self) -> Option<bool> {
        Seen::new(self.object, self.vm).as_bool()
    }

    #[inline(always)]
    fn text(self) -> Option<&'a str> {
        object::as_text(self.object)
    }

    #[inline(always)]
    fn inline(self) -> Option<Inline<'a>> {
        Shell::flat(self.object, self.vm)
    }

    fn items_fast<K, T: Convert<K>>(self, bound: usize) -> Option<Vec<T>> {
        glance::items(self.object, self.vm, bound)
    }

    #[inline]
    fn items(
        self,
        mut each: impl FnMut(usize, crate::binding::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let list = self.object.as_ptr();
        // SAFETY: the object is alive.
        if unsafe { ffi::PyList_Check(list) } == 0 {
            let items = object::tuple_items(self.object);
            return items
                .iter()
                .try_for_each(|item| each(items.len(), self.vm.input(item)));
        }
        // SAFETY: it is a list.
        let size = || unsafe { ffi::PyList_GET_SIZE(list) };
        let len = size();
        for index in 0..len {
            // SAFETY: the list still has `len` items. The new count outlasts any change to it.
            let item = unsafe { Obj::from_borrowed_ptr(py(), ffi::PyList_GET_ITEM(list, index)) };
            each(len.cast_unsigned(), self.vm.input(&item))?;
            drop(item);
            if size() != len {
                return Err(changed("list"));
            }
        }
        Ok(())
    }

    fn entries(
        self,
        each: &mut dyn FnMut(crate::binding::In<'_>, crate::binding::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let dict = self.object.cast::<pyo3::types::PyDict>();
        let dict = dict.map_err(|_| self.vm.input(self.object).mismatch("a dict"))?;
        let (len, mut position) = (dict.len(), 0);
        let (mut key, mut value) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: it checks the position against the dict as it is now.
        while unsafe {
            ffi::PyDict_Next(
                dict.as_ptr(),
                &raw mut position,
                &raw mut key,
                &raw mut value,
            )
        } != 0
        {
            // SAFETY: both are in the dict. The new counts outlast any change to it.
            let [key, value] = [key, value].map(|it| unsafe { Obj::from_borrowed_ptr(py(), it) });
            each(self.vm.input(&key), self.vm.input(&value))?;
            if dict.len() != len {
                return Err(changed("dict"));
            }
        }
        Ok(())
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
        self.object
            .get_type()
            .name()
            .map_or_else(|_| "object".to_owned(), |name| name.to_string())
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
    fn at(self, index: usize) -> Option<crate::binding::In<'a>> {
        Some(self.vm.input(self.objects.get(index)?))
    }
}
