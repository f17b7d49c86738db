//! Making Python values.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::rc::Rc;

use pyo3::ffi::{self, PyObject};

use super::fast::free_list as spare;
use super::ffi::layout::Shell;
use super::ffi::object;
use super::ffi::object::{Obj, owned};
use super::ffi::payload::Payload;
use super::types::shared::kit;
use super::vm::Interp;
use crate::backend::Write;
use crate::binding::BindingState;
use crate::binding::{
    Callable, Class, Cursor, Enumeration, Fill, Function, Native, Output, Record, View,
};
use crate::handle::Raw;
use crate::{Error, Object, Result};

pub(crate) struct Out<'a> {
    vm: &'a Interp,
    place: &'a Cell<Option<Obj>>,
}

/// A VM's standing place for the results of thunks.
///
/// A thunk starts by copying its `Out` in wide pieces. The processor stalls on that if they were
/// just stored as narrow ones, for a quarter of a whole call. So the `Out` is made once, and copied.
pub struct Results {
    place: Cell<Option<Obj>>,
    out: UnsafeCell<MaybeUninit<crate::binding::Out<'static>>>,
}

impl Results {
    /// # Safety
    /// [`Interp::prepare_results`] must follow, before its VM calls any thunk.
    pub unsafe fn new() -> Self {
        Self {
            place: Cell::new(None),
            out: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }
}

impl Interp {
    pub(super) fn prepare_results(self: &Rc<Self>) {
        let out = crate::binding::Out(Output::Python(Out {
            vm: self,
            place: &self.results.place,
        }));
        // SAFETY: nothing is reading it. The VM stays where it is, and each copy is used only
        // while the VM is borrowed.
        unsafe {
            self.results
                .out
                .get()
                .cast::<crate::binding::Out<'_>>()
                .write(out)
        };
    }

    /// Calls a function with positional arguments, and gives its result.
    #[inline(always)]
    pub(super) fn call_thunk(
        &self,
        function: &'static Function,
        this: Option<&Native<'_>>,
        args: &[Obj],
    ) -> Result<Obj> {
        self.gather(
            #[inline(always)]
            || {
                function.call_in(Some(&self.shared), this, self.args(args), || {
                    self.standing_out()
                })
            },
        )
    }

    /// The same as [`make`](Self::make), for a `write` that only passes its `Out` on.
    #[inline(always)]
    pub(super) fn make_fast(
        &self,
        write: impl FnOnce(crate::binding::Out<'_>) -> Result<()>,
    ) -> Result<Obj> {
        self.gather(
            #[inline(always)]
            || write(self.standing_out()),
        )
    }

    #[inline(always)]
    fn standing_out(&self) -> crate::binding::Out<'_> {
        // SAFETY: `prepare_results` wrote it, and it holds only shared references.
        unsafe {
            self.results
                .out
                .get()
                .cast::<crate::binding::Out<'_>>()
                .read()
        }
    }

    /// Gives what `write` wrote to the [standing place](Self::standing_out).
    #[inline(always)]
    fn gather(&self, write: impl FnOnce() -> Result<()>) -> Result<Obj> {
        let place = &self.results.place;
        // SAFETY: a `Cell` lends no reference to its value.
        let outer = if unsafe { &*place.as_ptr() }.is_some() {
            // A destructor can make a call after an outer one has written its result.
            object::rarely();
            ManuallyDrop::new(place.take())
        } else {
            ManuallyDrop::new(None)
        };
        let outcome = write();
        let result = place.replace(ManuallyDrop::into_inner(outer));
        outcome.map(|()| result.unwrap_or_else(object::none))
    }

    /// The value that `write` wrote, if it wrote one.
    #[inline(always)]
    pub(super) fn make_some<T>(
        &self,
        write: impl FnOnce(crate::binding::Out<'_>) -> Result<T>,
    ) -> Result<Option<Obj>> {
        let place = Cell::new(None);
        write(crate::binding::Out(Output::Python(Out {
            vm: self,
            place: &place,
        })))?;
        Ok(place.into_inner())
    }

    /// The value that `write` wrote.
    #[inline(always)]
    pub(super) fn make(
        &self,
        write: impl FnOnce(crate::binding::Out<'_>) -> Result<()>,
    ) -> Result<Obj> {
        Ok(self.make_some(write)?.unwrap_or_else(object::none))
    }
}

type New = unsafe extern "C" fn(isize) -> *mut PyObject;
type SetItem = unsafe fn(*mut PyObject, isize, *mut PyObject);

impl Out<'_> {
    #[inline(always)]
    fn put(self, value: Result<Obj>) -> Result<()> {
        // A place starts empty, and is written once, so there is nothing to drop.
        std::mem::forget(self.place.replace(Some(value?)));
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
    fn vm(&self) -> Option<&'a BindingState> {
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
        // SAFETY: it is a live dict.
        if unsafe { ffi::PyDict_Size(dict.as_ptr()) }.cast_unsigned() != len {
            return Err(crate::backend::merged_keys(crate::Language::Python));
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
