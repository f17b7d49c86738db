//! Making Python values.

use std::any::Any;

use pyo3::ffi::{self, PyObject};

use super::kit::kit;
use super::object::{self, Obj, owned};
use super::shell::{Payload, Shell};
use super::spare;
use super::vm::Interp;
use crate::api::{Class, Enumeration, Record};
use crate::handle::Raw;
use crate::script::{self, Callable, Cursor, Fill, Output, Shared, Write};
use crate::view::View;
use crate::{Error, Object, Result};

pub(crate) struct Out<'a> {
    vm: &'a Interp,
    place: &'a mut Option<Obj>,
}

impl Interp {
    /// The value that `write` wrote, if it wrote one.
    #[inline(always)]
    pub(super) fn make_some<T>(
        &self,
        write: impl FnOnce(script::Out<'_>) -> Result<T>,
    ) -> Result<Option<Obj>> {
        let mut place = None;
        write(script::Out(Output::Python(Out {
            vm: self,
            place: &mut place,
        })))?;
        Ok(place)
    }

    /// The value that `write` wrote.
    #[inline(always)]
    pub(super) fn make(&self, write: impl FnOnce(script::Out<'_>) -> Result<()>) -> Result<Obj> {
        Ok(self.make_some(write)?.unwrap_or_else(object::none))
    }
}

type New = unsafe extern "C" fn(isize) -> *mut PyObject;
type SetItem = unsafe fn(*mut PyObject, isize, *mut PyObject);

impl Out<'_> {
    #[inline(always)]
    fn put(self, value: Result<Obj>) -> Result<()> {
        // A place is new, and is written once, so there is nothing to drop.
        std::mem::forget(self.place.replace(value?));
        Ok(())
    }

    /// # Safety
    /// The two functions must be those of a list, or those of a tuple that is not empty.
    #[inline]
    unsafe fn array(self, len: usize, fill: Fill<'_>, new: New, set: SetItem) -> Result<()> {
        let len = isize::try_from(len).map_err(Error::new)?;
        // SAFETY: each item is set once. The collector, through which a finalizer could find
        // the unfinished object, does not know of it meanwhile. Freeing it early is allowed.
        unsafe {
            let array = owned(new(len))?;
            ffi::PyObject_GC_UnTrack(array.as_ptr().cast());
            for index in 0..len {
                set(array.as_ptr(), index, self.vm.make(&mut *fill)?.into_ptr());
            }
            ffi::PyObject_GC_Track(array.as_ptr().cast());
            self.put(Ok(array))
        }
    }

    fn shell(self, ty: &Obj, payload: Payload) -> Result<()> {
        // SAFETY: this file passes only the kit's types of iterators and callbacks.
        let object = unsafe { Shell::holding(self.vm, ty, payload, None) };
        self.put(object)
    }
}

impl<'a> Write<'a> for Out<'a> {
    #[inline]
    fn vm(&self) -> Option<&'a Shared> {
        Some(&self.vm.shared)
    }

    #[inline]
    fn nil(self) -> Result<()> {
        self.put(Ok(object::none()))
    }

    #[inline]
    fn bool(self, value: bool) -> Result<()> {
        self.put(Ok(object::boolean(value)))
    }

    #[inline]
    fn int(self, value: i64) -> Result<()> {
        // SAFETY: it returns a new reference or fails.
        self.put(unsafe { owned(ffi::PyLong_FromLongLong(value)) })
    }

    fn big(self, value: u64) -> Result<()> {
        // SAFETY: it returns a new reference or fails.
        self.put(unsafe { owned(ffi::PyLong_FromUnsignedLongLong(value)) })
    }

    #[inline]
    fn float(self, value: f64) -> Result<()> {
        // SAFETY: it returns a new reference or fails.
        self.put(unsafe { owned(spare::float(value)) })
    }

    fn text(self, value: &str) -> Result<()> {
        self.put(object::text(value))
    }

    fn bytes(self, value: &[u8]) -> Result<()> {
        let (first, len) = (value.as_ptr().cast(), value.len().cast_signed());
        // SAFETY: it copies that many bytes, and returns a new reference or fails.
        self.put(unsafe { owned(ffi::PyBytes_FromStringAndSize(first, len)) })
    }

    fn list(self, len: usize, fill: Fill<'_>) -> Result<()> {
        // SAFETY: both are a list's.
        unsafe { self.array(len, fill, ffi::PyList_New, ffi::PyList_SET_ITEM) }
    }

    fn map(self, len: usize, fill: Fill<'_>) -> Result<()> {
        // SAFETY: it returns a new reference or fails.
        let dict = unsafe { owned(ffi::PyDict_New()) }?;
        for _ in 0..len {
            let (key, value) = (self.vm.make(&mut *fill)?, self.vm.make(&mut *fill)?);
            // SAFETY: all three are alive.
            object::check(unsafe {
                ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr())
            })?;
        }
        self.put(Ok(dict))
    }

    fn several(self, len: usize, fill: Fill<'_>) -> Result<()> {
        if len == 0 {
            return self.put(Ok(kit().no_arguments().clone()));
        }
        // SAFETY: both are a tuple's, and it is not the shared empty one.
        unsafe { self.array(len, fill, ffi::PyTuple_New, ffi::PyTuple_SET_ITEM) }
    }

    #[inline]
    fn instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        let wrapper = self.vm.wrapper(object, class);
        self.put(wrapper)
    }

    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        let value = self.vm.enumerator(enumeration, number);
        self.put(value)
    }

    #[inline(always)]
    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        let object = self.vm.record_value(record, value);
        self.put(object)
    }

    fn view(self, view: View) -> Result<()> {
        let object = self.vm.view_value(view);
        self.put(object)
    }

    fn iterator(self, cursor: Cursor) -> Result<()> {
        self.shell(kit().iterator(), Payload::Cursor(cursor))
    }

    fn callable(self, callable: Callable) -> Result<()> {
        self.shell(kit().callback(), Payload::Callable(callable))
    }

    fn pinned(self, object: &Object) -> Result<()> {
        let token = object.token_in(&self.vm.shared);
        let value = self
            .vm
            .pinned(token.ok_or_else(|| Error::new("this value belongs to another VM"))?);
        self.put(value)
    }
}
