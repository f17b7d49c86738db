//! The fast path to call a class. It does what `type.__call__` does, with no tuple of arguments.

use std::ptr;

use pyo3::ffi::{self, PyObject, PyTypeObject};
use smallvec::SmallVec;

use crate::python::ffi::{NativeFunction, checked_type, class, version};
use crate::python::prelude::*;
use crate::python::types::instance;
use crate::python::types::member::CallKind;

/// Lets the classes of this metaclass have the fast path.
pub fn allow(metaclass: &Obj) -> Result<()> {
    let metaclass = checked_type(metaclass)?;
    // SAFETY: its instances are types, which have this field. While that is null, `tp_call` runs.
    unsafe {
        assert!(ffi::PyType_IsSubtype(metaclass, &raw mut ffi::PyType_Type) != 0);
        let offset = std::mem::offset_of!(PyTypeObject, tp_vectorcall);
        (*metaclass).tp_vectorcall_offset = offset.cast_signed();
        (*metaclass).tp_flags |= ffi::Py_TPFLAGS_HAVE_VECTORCALL;
    }
    Ok(())
}

/// Gives a class the fast path, if that suits it as it is now.
///
/// # Safety
/// It must be a live type.
pub unsafe fn offer(ty: *mut PyTypeObject) {
    // SAFETY: promised by the caller.
    unsafe { (*ty).tp_vectorcall = plain_init(ty).map(|_| construct as _) };
}

/// The class's `__init__`, if that is an ordinary function and no script has changed how the class
/// is called or allocates.
///
/// # Safety
/// It must be a live type.
#[inline(always)]
unsafe fn plain_init(ty: *mut PyTypeObject) -> Option<Obj> {
    let name = shared_types().init_key.as_ptr();
    // SAFETY: promised by the caller. The lookup gives a borrowed reference or null.
    unsafe {
        let init = object::nullable(ffi::Py_XNewRef(version::_PyType_Lookup(ty, name)))?;
        let is_native = |it: &NativeFunction| matches!(it.kind, CallKind::Constructor(..));
        let is_plain = (*ty).tp_new? as *const () == instance::new as _
            && (*ffi::Py_TYPE(ty.cast())).tp_call? as *const () == class::construct as _
            && (ffi::PyFunction_Check(init.as_ptr()) != 0
                || NativeFunction::of(&init).is_some_and(is_native));
        is_plain.then_some(init)
    }
}

unsafe extern "C" fn construct(
    ty: *mut PyObject,
    args: *const *mut PyObject,
    count: usize,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: CPython passes a live class and the arguments of a vectorcall.
    unsafe {
        let Some(init) = plain_init(ty.cast()) else {
            (*ty.cast::<PyTypeObject>()).tp_vectorcall = None;
            return ffi::PyObject_Vectorcall(ty, args, count, names);
        };
        let py = init.py();
        let keywords = ObjRef::from_ptr_or_opt(py, names);
        let given = CallArgs::vector(args, count, keywords.as_deref());
        let make = || {
            let all = object::slice(args, given.positional.len() + given.values.len());
            let made = instance::new_blank(&ObjRef::from_ptr(py, ty), !all.is_empty())?;
            let mut with_self = SmallVec::<[_; 8]>::new();
            with_self.push(made.as_ptr());
            all.iter().for_each(|it| with_self.push(it.as_ptr()));
            let (first, count) = (with_self.as_ptr(), given.positional.len() + 1);
            let result = ffi::PyObject_Vectorcall(init.as_ptr(), first, count, names);
            match object::nullable(result)? {
                result if result.is_none() => instance::check_constructed(made),
                result => refuse_result(&result),
            }
        };
        make().map_or(ptr::null_mut(), Obj::into_ptr)
    }
}

#[cold]
fn refuse_result(result: &Obj) -> Option<Obj> {
    let got = instance::class_name(result);
    let message = format!("__init__() should return None, not '{got}'");
    trampoline(|_| Err(Error::of(ErrorKind::Type, message)))
}
