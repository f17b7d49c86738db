//! The layout of every Python object that holds something native.
//!
//! Python may free an object on any thread, and long after its VM has closed. So the native
//! part is in a [`Node`], which the VM owns. Freeing an object elsewhere only parts the two, and
//! the VM's thread drops the payload later. Closing the VM leaves every object empty.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_ulong, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use pyo3::ffi::{self, PyObject};

use super::object::{Obj, py};
use super::payload::{Node, Payload};
use super::spec::{Spec, as_type};
use super::{object, payload as node};
use crate::binding::{Inline, Native, Record};
use crate::handle::{Keep, Raw};
use crate::python::fast::free_list as spare;
use crate::python::types::instance;
use crate::python::vm::Interp;
use crate::{Error, ErrorKind, Result};

#[repr(C, align(8))]
pub struct Shell {
    base: PyObject,
    pub(crate) node: Cell<*const Node>,
    /// A wrapper's object. The node's payload has the count, so this goes when the node does.
    pub(crate) instance: UnsafeCell<Option<ManuallyDrop<Raw>>>,
    /// A view's reference to the wrapper of the object that it is a part of.
    owner: Cell<*mut PyObject>,
    /// The stamp of the VM whose flat struct follows in memory, or 0 for none.
    inline: Cell<u64>,
}

impl Shell {
    #[inline(always)]
    pub fn of(object: &Obj) -> Option<&Self> {
        // SAFETY: an object keeps its type alive, and is read only if it is a shell.
        unsafe { has_shells(object::type_of(object)).then(|| &*object.as_ptr().cast()) }
    }

    /// Whether `ty` is a type of shells.
    pub fn is_type(ty: &Obj) -> bool {
        // SAFETY: it is alive, and is read only if it is a type.
        unsafe { ffi::PyType_Check(ty.as_ptr()) != 0 && has_shells(as_type(ty)) }
    }

    /// The struct that sits in `object`, if one of this VM's does.
    #[inline(always)]
    pub fn flat<'a>(object: &'a Obj, vm: &Interp) -> Option<Inline<'a>> {
        // SAFETY: an object keeps its type alive, and a plain type's objects are shells.
        unsafe { is_plain(object::type_of(object)).then(|| Self::own_struct(object, vm))? }
    }

    /// The same, for what is known to be a shell.
    ///
    /// # Safety
    /// `object` must be a shell.
    #[inline(always)]
    pub unsafe fn own_struct<'a>(object: &'a Obj, vm: &Interp) -> Option<Inline<'a>> {
        // SAFETY: with this stamp, `inline` wrote a value there, which lives as long as the object.
        unsafe {
            let stamp = (*object.as_ptr().cast::<Self>()).inline.get();
            (stamp == vm.stamp).then(|| Inline::at(Self::tail(object)))
        }
    }

    /// The object that it wraps, if it is a wrapper.
    #[inline(always)]
    pub fn instance(&self, _vm: &Interp) -> Option<Keep> {
        // SAFETY: a VM clears this as it closes, so any that is left is this VM's, and alive.
        Some(unsafe { &*self.instance.get() }.as_ref()?.keep())
    }

    /// What `object` holds, if that is a flat struct, an instance or a view.
    #[inline(always)]
    pub fn common<'a>(object: &'a Obj, vm: &Interp) -> Option<Native<'a>> {
        let shell = Self::of(object)?;
        let Some(node) = shell.node(vm) else {
            // SAFETY: it is a shell.
            return unsafe { Self::own_struct(object, vm) }.map(Native::Inline);
        };
        if let Some(object) = shell.instance(vm) {
            return Some(Native::Instance(object));
        }
        match &*node.payload.try_borrow().ok()? {
            Payload::View(view) => Some(Native::View(view.clone())),
            _ => None,
        }
    }

    /// Its node, which the open VM owns.
    #[inline]
    pub fn node<'a>(&self, _vm: &'a Interp) -> Option<&'a Node> {
        // SAFETY: a VM clears this pointer as it closes, so any that is left is this VM's.
        unsafe { self.node.get().as_ref() }
    }

    /// What `object` holds, or `None` if it is no native value.
    #[inline]
    pub fn native<'a>(object: &'a Obj, vm: &Interp) -> Result<Option<Native<'a>>> {
        let Some(shell) = Self::of(object) else {
            return Ok(None);
        };
        if let Some(found) = Self::common(object, vm) {
            return Ok(Some(found));
        }
        Ok(
            match &*shell.node(vm).ok_or_else(outlived)?.payload.borrow() {
                Payload::Callable(callable) => Some(Native::Callable(callable.clone())),
                _ => None,
            },
        )
    }

    #[inline]
    fn tail(object: &Obj) -> NonNull<u8> {
        // SAFETY: the object is a shell, so this is at most one past its end.
        unsafe { NonNull::new_unchecked(object.as_ptr().cast::<Self>().add(1).cast()) }
    }

    /// # Safety
    /// `ty` must be a type of shells that have no `__dict__`.
    #[inline(always)]
    unsafe fn allocate(ty: &Obj) -> Result<Obj> {
        // SAFETY: the memory is that of a shell, which is complete before anything can see it.
        unsafe {
            let ty = as_type(ty);
            let spare = is_plain(ty).then(|| spare::take((*ty).tp_basicsize));
            let object = object::owned(match spare.flatten() {
                Some(block) => ffi::PyObject_Init(block.as_ptr(), ty),
                None => ffi::PyObject_GC_New(ty),
            })?;
            let shell = object.as_ptr().cast::<Self>();
            (&raw mut (*shell).node).write(Cell::new(ptr::null()));
            (&raw mut (*shell).instance).write(UnsafeCell::new(None));
            (&raw mut (*shell).owner).write(Cell::new(ptr::null_mut()));
            (&raw mut (*shell).inline).write(Cell::new(0));
            Ok(object)
        }
    }

    /// A copy of a flat struct.
    ///
    /// # Safety
    /// `ty` must be the type that was made for `record`, which must be able to sit inline.
    #[inline(always)]
    pub unsafe fn inline(
        vm: &Interp,
        ty: &Obj,
        record: &'static Record,
        value: &dyn Any,
    ) -> Result<Obj> {
        // SAFETY: that type's shells are followed by room for the record.
        unsafe {
            let object = Self::allocate(ty)?;
            Inline::write(Self::tail(&object), record, value);
            (*object.as_ptr().cast::<Self>()).inline.set(vm.stamp);
            Ok(object)
        }
    }

    /// An object that holds `payload`, and keeps `owner` alive.
    ///
    /// # Safety
    /// `ty` must be a type of shells that have no `__dict__`.
    #[inline]
    pub unsafe fn holding(
        vm: &Interp,
        ty: &Obj,
        payload: Payload,
        owner: Option<Obj>,
    ) -> Result<Obj> {
        // SAFETY: promised by the caller. The new object is complete, and not yet tracked.
        unsafe {
            let object = Self::allocate(ty)?;
            vm.check_open()?;
            let shell = &*object.as_ptr().cast::<Self>();
            vm.nodes.attach(&object, shell, |_| payload);
            if let Some(owner) = owner {
                shell.owner.set(owner.into_ptr());
                ffi::PyObject_GC_Track(object.as_ptr().cast());
            }
            Ok(object)
        }
    }

    /// Shows a shell to the collector, which otherwise sees only those that have an owner.
    pub fn track(object: &Obj) {
        // SAFETY: a shell supports the collector, and is complete.
        unsafe {
            if Self::of(object).is_some_and(|it| it.inline.get() == 0)
                && ffi::PyObject_GC_IsTracked(object.as_ptr()) == 0
            {
                ffi::PyObject_GC_Track(object.as_ptr().cast());
            }
        }
    }

    /// The start of a type of shells, with `extra` bytes after each.
    pub fn spec(name: &str, extra: usize, flags: c_ulong) -> Spec {
        let size = size_of::<Self>() + extra.next_multiple_of(align_of::<Self>());
        Spec::new(name, size, flags | ffi::Py_TPFLAGS_HAVE_GC)
            .slot(ffi::Py_tp_dealloc, dealloc as _)
            .slot(ffi::Py_tp_traverse, traverse as _)
    }
}

/// Whether it is a type of shells that [`Shell::spec`] began, to which Python has added nothing.
///
/// # Safety
/// The type must be alive.
#[inline(always)]
unsafe fn is_plain(ty: *mut ffi::PyTypeObject) -> bool {
    // SAFETY: promised by the caller.
    unsafe { (*ty).tp_dealloc }.is_some_and(|it| ptr::fn_addr_eq(it, dealloc as ffi::destructor))
}

/// Whether it is such a type, or below one.
///
/// # Safety
/// The type must be alive.
#[inline(always)]
unsafe fn has_shells(mut ty: *mut ffi::PyTypeObject) -> bool {
    // SAFETY: a type keeps its base alive. It can get `tp_new` only from the base of its layout.
    unsafe {
        if (*ty)
            .tp_new
            .is_some_and(|it| it as *const () == instance::new as *const ())
        {
            return true;
        }
        while !is_plain(ty) {
            ty = (*ty).tp_base;
            if ty.is_null() {
                return false;
            }
        }
    }
    true
}

#[cold]
pub fn outlived() -> Error {
    Error::of(
        ErrorKind::Gone,
        "this belongs to a Python Vm that has closed",
    )
}

/// It is never inlined, so that it has one address, by which shells are known.
#[inline(never)]
unsafe extern "C" fn dealloc(object: *mut PyObject) {
    // SAFETY: CPython passes a shell that nothing refers to. A flat struct is never tracked, and
    // holds only its type.
    unsafe {
        if (*object.cast::<Shell>()).inline.get() == 0 {
            dealloc_holder(object);
        } else {
            drop(free(object));
        }
    }
}

/// Frees a shell's memory, and gives its reference to its type.
///
/// # Safety
/// The shell must be dead and untracked.
#[inline(always)]
unsafe fn free(object: *mut PyObject) -> Obj {
    // SAFETY: its type is a heap type. A plain one puts only the collector's header before it.
    unsafe {
        let ty = ffi::Py_TYPE(object);
        if !(is_plain(ty) && spare::keep(object, (*ty).tp_basicsize)) {
            (*ty).tp_free.unwrap_unchecked()(object.cast());
        }
        Obj::from_owned_ptr(py(), ty.cast())
    }
}

/// # Safety
/// Nothing may refer to the shell.
#[inline(never)]
unsafe fn dealloc_holder(object: *mut PyObject) {
    // SAFETY: promised by the caller. Of the node, only the field that the GIL guards is touched.
    let (token, _owner, _ty) = unsafe {
        ffi::PyObject_GC_UnTrack(object.cast());
        let shell = &*object.cast::<Shell>();
        let node = shell.node.get();
        let token = (!node.is_null()).then(|| {
            (*node).object.set(ptr::null_mut());
            node.expose_provenance()
        });
        let owner = Obj::from_owned_ptr_or_opt(py(), shell.owner.get());
        (token, owner, free(object))
    };
    if let Some(token) = token {
        node::release(token);
    }
}

/// There is no `tp_clear`: a cycle through a view also runs through a dict, which has one.
unsafe extern "C" fn traverse(
    object: *mut PyObject,
    visit: ffi::visitproc,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: CPython passes a live shell, which holds both references.
    unsafe {
        let owner = (*object.cast::<Shell>()).owner.get();
        match if owner.is_null() {
            0
        } else {
            visit(owner, arg)
        } {
            0 => visit(ffi::Py_TYPE(object).cast(), arg),
            stop => stop,
        }
    }
}
