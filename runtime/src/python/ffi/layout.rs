//! The layout of every Python object that holds something native.
//!
//! Python may free an object on any thread, and long after its VM has closed. So the Rust value
//! is kept in a [`PayloadCell`], which the VM owns. Freeing the object on another thread only
//! unlinks the two, and the VM's thread drops the value later. Closing the VM empties them all.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_ulong, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use pyo3::ffi::{self, PyObject};

use super::payload::PayloadCell;
use super::{BASE, INTERNAL, Spec, checked_type, payload};
use crate::binding::{Inline, Native, Record, Whole};
use crate::handle::{Keep, Raw};
use crate::python::fast::{free_list, lazy, view};
use crate::python::prelude::*;
use crate::python::types::instance;

#[repr(C, align(8))]
pub struct NativeObject {
    pub(super) base: UnsafeCell<PyObject>,
    pub(super) cell: Cell<*const PayloadCell>,
    /// A wrapper's object, for fast access. The payload owns the count. Both go together.
    pub(super) instance: UnsafeCell<Option<ManuallyDrop<Raw>>>,
    /// A view's reference to the wrapper of the object that it is a part of.
    owner: Cell<*mut PyObject>,
    /// The stamp of the VM, if an inline struct follows in memory. Otherwise 0.
    pub(super) inline: Cell<u32>,
    /// That of its cell, which is then not read, or else the mark of a [lazy view](lazy).
    pub(in crate::python) token: Cell<u32>,
}

impl NativeObject {
    #[inline(always)]
    pub fn of(object: &Obj) -> Option<&Self> {
        // SAFETY: an object keeps its type alive, and is read only if it is a native object.
        unsafe { is_native_type(object.get_type_ptr()).then(|| &*object.as_ptr().cast()) }
    }

    /// Whether `ty` is a native type.
    pub fn is_type(ty: &Obj) -> bool {
        // SAFETY: it is a live type.
        checked_type(ty).is_ok_and(|ty| unsafe { is_native_type(ty) })
    }

    /// The struct that sits in `object`, if one of this VM's does.
    #[inline(always)]
    pub fn inline_struct<'a>(object: &'a Obj, vm: &Interp) -> Option<Inline<'a>> {
        // SAFETY: an object keeps its type alive, and a plain type's objects are native objects.
        unsafe {
            is_plain(object.get_type_ptr()).then(|| Self::inline_struct_unchecked(object, vm))?
        }
    }

    /// The same, for what is known to be a native object.
    ///
    /// # Safety
    /// `object` must be a native object.
    #[inline(always)]
    pub unsafe fn inline_struct_unchecked<'a>(object: &'a Obj, vm: &Interp) -> Option<Inline<'a>> {
        // SAFETY: with this stamp, `inline` wrote a value there, which lives as long as the object.
        unsafe {
            let stamp = (*object.as_ptr().cast::<Self>()).inline.get();
            let inline = (stamp == vm.stamp).then(|| Inline::at(Self::tail(object)));
            // A view leads into an object, which only the VM's thread may use.
            inline.filter(|it| !it.is_view() || vm.is_here())
        }
    }

    /// The object that it wraps, if it is a wrapper and `vm` is open.
    #[inline(always)]
    pub fn instance(&self, vm: &Interp) -> Option<Keep> {
        // SAFETY: an open VM is used only on its own thread.
        unsafe { self.instance_if(|| vm.is_here()) }
    }

    /// # Safety
    /// `is_open` may return true only on the open VM's thread.
    #[inline(always)]
    pub unsafe fn instance_if(&self, is_open: impl FnOnce() -> bool) -> Option<Keep> {
        // SAFETY: a VM clears this as it closes, so any that is left is the open VM's, and alive.
        let object = unsafe { &*self.instance.get() }.as_ref()?;
        is_open().then(|| object.keep())
    }

    /// # Safety
    /// This must be the open VM's thread, and the result may be used only until any other code runs.
    #[inline(always)]
    pub unsafe fn instance_uncounted(&self) -> Option<&Raw> {
        // SAFETY: as above.
        unsafe { &*self.instance.get() }.as_deref()
    }

    /// What `object` holds, if that is an inline struct, an instance or a view.
    #[inline(always)]
    pub fn native_fast<'a>(object: &'a Obj, vm: &Interp) -> Option<Native<'a>> {
        let native = Self::of(object)?;
        if let Some(object) = native.instance(vm) {
            return Some(Native::Instance(object));
        }
        // SAFETY: it is a native object.
        if let Some(inline) = unsafe { Self::inline_struct_unchecked(object, vm) } {
            return Some(Native::Inline(inline));
        }
        match &*native.cell(vm)?.try_payload()? {
            Payload::View(view) => Some(Native::View(view.clone())),
            _ => None,
        }
    }

    /// What it holds, if it is a wrapper or an ordinary view.
    #[inline(always)]
    pub fn whole(&self, vm: &Interp) -> Option<Whole> {
        if let Some(object) = self.instance(vm) {
            return Some(Whole::Object(object));
        }
        match &*self.present_cell(vm)?.try_payload()? {
            Payload::View(view) => Some(Whole::View(view.clone())),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn owner(&self) -> *mut PyObject {
        self.owner.get()
    }

    pub fn replace_owner(&self, owner: Option<Obj>) -> Option<Obj> {
        let owner = owner.map_or(ptr::null_mut(), Obj::into_ptr);
        // SAFETY: the field is null or holds a reference.
        unsafe { object::nullable(self.owner.replace(owner)) }
    }

    /// Makes an empty native object a lazy view.
    #[inline(always)]
    pub fn become_lazy(&self, token: u32, owner: &Self) {
        self.token.set(token);
        // SAFETY: the owner is alive.
        self.owner.set(unsafe { ffi::Py_NewRef(owner.base.get()) });
    }

    /// The cell that has its payload, if `vm` is open. A lazy view gets one now.
    #[inline]
    pub fn cell<'a>(&self, vm: &'a Interp) -> Option<&'a PayloadCell> {
        if self.is_lazy() {
            lazy::join_all(vm);
        }
        self.present_cell(vm)
    }

    #[inline(always)]
    fn present_cell<'a>(&self, vm: &'a Interp) -> Option<&'a PayloadCell> {
        // SAFETY: a VM clears this pointer as it closes, so any that is left is the open VM's.
        let cell = (vm.payloads.is_open.get()).then(|| unsafe { self.cell.get().as_ref() })?;
        cell.filter(|it| vm.is_here() || it.is_sendable())
    }

    /// The same, for an object that may not be native.
    pub fn cell_of<'a>(object: &Obj, vm: &'a Interp) -> Option<&'a PayloadCell> {
        Self::of(object)?.cell(vm)
    }

    /// What `object` holds, or `None` if it is no native value.
    #[inline]
    pub fn native<'a>(object: &'a Obj, vm: &Interp) -> Result<Option<Native<'a>>> {
        let Some(native) = Self::of(object) else {
            return Ok(None);
        };
        if let Some(found) = Self::native_fast(object, vm) {
            return Ok(Some(found));
        }
        match &*native.cell(vm).ok_or_else(outlived)?.payload() {
            Payload::Callable(callable) => Ok(Some(Native::Callable(callable.clone()))),
            _ => Ok(None),
        }
    }

    /// Where an inline struct starts.
    #[inline]
    pub fn tail(object: &Obj) -> NonNull<u8> {
        // SAFETY: an object is not at the very end of the address space.
        unsafe {
            NonNull::new_unchecked(object.as_ptr().wrapping_byte_add(size_of::<Self>()).cast())
        }
    }

    /// # Safety
    /// `ty` must be a native type whose objects have no `__dict__`.
    #[inline(always)]
    unsafe fn allocate(ty: &Obj) -> Result<Obj> {
        // SAFETY: the memory is that of a native object, which is complete before it is seen.
        unsafe {
            let (py, ty) = (ty.py(), ty.as_ptr().cast());
            let unused = is_plain(ty).then(|| free_list::take(py, (*ty).tp_basicsize));
            let object = object::owned(match unused.flatten() {
                Some(block) => free_list::revive(block, ty),
                None => ffi::PyObject_GC_New(ty),
            })?;
            let native = object.as_ptr().cast::<Self>();
            (&raw mut (*native).cell).write(Cell::new(ptr::null()));
            (&raw mut (*native).instance).write(UnsafeCell::new(None));
            (&raw mut (*native).owner).write(Cell::new(ptr::null_mut()));
            (&raw mut (*native).inline).write(Cell::new(0));
            (&raw mut (*native).token).write(Cell::new(0));
            Ok(object)
        }
    }

    /// A copy of an inline struct.
    ///
    /// # Safety
    /// `ty` must be the type that was made for `record`, which must be able to be stored inline.
    #[inline(always)]
    pub unsafe fn inline(
        vm: &Interp,
        ty: &Obj,
        record: &'static Record,
        value: &dyn Any,
    ) -> Result<Obj> {
        // SAFETY: that type's objects are followed by room for the record.
        unsafe {
            let object = Self::allocate(ty)?;
            Inline::write(Self::tail(&object), record, value);
            (*object.as_ptr().cast::<Self>()).inline.set(vm.stamp);
            Ok(object)
        }
    }

    /// Makes an empty object that is tracked an inline view, which keeps `owner` alive.
    ///
    /// # Safety
    /// It must have room for one, which the caller writes before any other code runs.
    #[inline(always)]
    pub unsafe fn become_inline_view(&self, stamp: u32, owner: &Self) {
        self.inline.set(stamp);
        // SAFETY: the owner is alive.
        self.owner.set(unsafe { ffi::Py_NewRef(owner.base.get()) });
    }

    /// An empty object of a [plain](is_plain) type, which the collector tracks. Allocating may run a collection.
    #[inline(always)]
    pub fn empty_tracked(ty: &Obj) -> Option<Obj> {
        free_list::take_tracked(ty.as_ptr()).or_else(|| Self::allocate_tracked(ty))
    }

    #[inline(never)]
    fn allocate_tracked(ty: &Obj) -> Option<Obj> {
        if let found @ Some(_) = free_list::make_way_for(ty) {
            return found;
        }
        // SAFETY: the type is checked, and the object is complete.
        unsafe {
            assert!(is_plain(checked_type(ty).ok()?));
            let object = Self::allocate(ty).ok()?;
            ffi::PyObject_GC_Track(object.as_ptr().cast());
            Some(object)
        }
    }

    /// An object that holds `payload`, and keeps `owner` alive.
    #[inline]
    pub fn holding(vm: &Interp, ty: &Obj, payload: Payload, owner: Option<Obj>) -> Result<Obj> {
        let raw = checked_type(ty)?;
        if !vm.is_here() && !payload.is_sendable() {
            return Err(outlived());
        }

        // SAFETY: the type is checked. The new object is complete, and not yet tracked.
        unsafe {
            let is_bare = || {
                (*raw).tp_basicsize.cast_unsigned() == size_of::<Self>()
                    && (*raw).tp_dictoffset == 0
            };
            assert!(is_plain(raw) || (is_native_type(raw) && is_bare()));
            let object = Self::allocate(ty)?;
            vm.check_open()?;
            let native = &*object.as_ptr().cast::<Self>();
            vm.payloads.attach(native, |_| payload);
            if let Some(owner) = owner {
                native.owner.set(owner.into_ptr());
                ffi::PyObject_GC_Track(object.as_ptr().cast());
            }
            Ok(object)
        }
    }

    /// Makes the collector track a native object. Otherwise it tracks only those with an owner.
    pub fn track(object: &Obj) {
        // SAFETY: a native object supports the collector, and is complete.
        unsafe {
            if Self::of(object).is_some_and(|it| it.inline.get() == 0)
                && !object::is_tracked(object)
            {
                ffi::PyObject_GC_Track(object.as_ptr().cast());
            }
        }
    }

    /// Makes a class that Python code has derived from a native type a [plain](is_plain) one. It must
    /// have added nothing to the layout, and have no objects yet.
    pub fn make_plain(ty: &Obj) -> Result<()> {
        const HAS_PREHEADER: c_ulong = 1 << 3 | 1 << 4;
        let ty = checked_type(ty)?;
        // SAFETY: it is a live type, whose objects are checked to be bare native ones.
        unsafe {
            assert!(is_native_type(ty) && (*ty).tp_basicsize.cast_unsigned() == size_of::<Self>());
            assert!((*ty).tp_dictoffset == 0 && (*ty).tp_weaklistoffset == 0);
            assert!((*ty).tp_flags & HAS_PREHEADER == 0);
            (*ty).tp_dealloc = Some(dealloc);
        }
        Ok(())
    }

    /// Starts a type with this layout, and `extra` bytes after each object.
    pub fn spec(name: &str, extra: usize, flags: c_ulong) -> Spec {
        assert!(flags & !(BASE | INTERNAL) == 0 && extra < 1 << 30);
        let size = size_of::<Self>() + extra.next_multiple_of(align_of::<Self>());
        // SAFETY: the size, the flags and the slots are those of this layout.
        unsafe {
            Spec::new(name, size, flags | ffi::Py_TPFLAGS_HAVE_GC)
                .raw_slot(ffi::Py_tp_dealloc, dealloc as _)
                .raw_slot(ffi::Py_tp_traverse, traverse as _)
        }
    }
}

/// Whether [`NativeObject::spec`] made this very type, so Python has added nothing to it.
///
/// # Safety
/// The type must be alive.
#[inline(always)]
pub unsafe fn is_plain(ty: *mut ffi::PyTypeObject) -> bool {
    // SAFETY: promised by the caller.
    unsafe { (*ty).tp_dealloc }.is_some_and(|it| ptr::fn_addr_eq(it, dealloc as ffi::destructor))
}

/// Whether it is such a type, or derives from one.
///
/// # Safety
/// The type must be alive.
#[inline(always)]
unsafe fn is_native_type(mut ty: *mut ffi::PyTypeObject) -> bool {
    // SAFETY: a type keeps its base alive. It can get `tp_new` only from the base of its layout.
    unsafe {
        if (*ty).tp_new.map(|it| it as *const ()) == Some(instance::new as _) {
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
    if super::interpreter::is_taken_elsewhere() {
        return crate::binding::wrong_thread();
    }
    let message = "this belongs to a Python Vm that has closed";
    Error::of(ErrorKind::Gone, message)
}

/// It is never inlined, so that it has one address, which identifies native types.
#[inline(never)]
unsafe extern "C" fn dealloc(object: *mut PyObject) {
    // SAFETY: CPython passes a native object that nothing refers to. An inline struct with no
    // owner is never tracked, and holds only its type.
    unsafe {
        let native = &*object.cast::<NativeObject>();
        match (native.inline.get(), native.owner.get().is_null()) {
            (0, _) if native.is_lazy() => lazy::dealloc(object),
            (0, _) => dealloc_holder(object),
            (_, true) => drop(free(object)),
            (_, false) => view::dealloc(object),
        }
    }
}

/// Frees an inline or a lazy view, and then lets go of its owner. With `may_keep`, it must still be tracked.
///
/// # Safety
/// The view must be dead, and on no list.
#[inline(always)]
pub unsafe fn free_view(object: *mut PyObject, may_keep: bool) {
    // SAFETY: promised by the caller. With these two fields cleared, it is an empty native object.
    unsafe {
        let native = &*object.cast::<NativeObject>();
        let _owner = object::nullable(native.owner.replace(ptr::null_mut()));
        native.inline.set(0);
        if !(may_keep && free_list::keep_tracked(object)) {
            ffi::PyObject_GC_UnTrack(object.cast());
            drop(free(object));
        }
    }
}

/// Frees a native object's memory, and gives its reference to its type.
///
/// # Safety
/// The native object must be dead and untracked.
#[inline(always)]
unsafe fn free(object: *mut PyObject) -> Obj {
    // SAFETY: its type is a heap type. A plain one puts only the collector's header before it.
    unsafe {
        let ty = ffi::Py_TYPE(object);
        if !(is_plain(ty) && free_list::keep(object, (*ty).tp_basicsize)) {
            (*ty).tp_free.unwrap_unchecked()(object.cast());
        }
        Obj::from_owned_ptr(Python::assume_attached(), ty.cast())
    }
}

/// # Safety
/// Nothing may refer to the native object.
#[inline(never)]
unsafe fn dealloc_holder(object: *mut PyObject) {
    // SAFETY: promised by the caller.
    unsafe {
        ffi::PyObject_GC_UnTrack(object.cast());
        free_holder(object);
    }
}

/// # Safety
/// Nothing may refer to the native object, and it must be untracked.
#[inline(never)]
pub(super) unsafe fn free_holder(object: *mut PyObject) {
    // SAFETY: promised by the caller. It touches only those fields of the cell that any thread may.
    let (token, _owner, ty) = unsafe {
        let native = &*object.cast::<NativeObject>();
        let cell = native.cell.get();
        let token = (!cell.is_null()).then(|| {
            (*cell).object.set(ptr::null_mut());
            native.token.get() as usize
        });
        let owner = object::nullable(native.owner.get());
        (token, owner, free(object))
    };
    if let Some(token) = token {
        // SAFETY: its object has just been freed.
        unsafe { payload::release(ty.py(), token) };
    }
}

/// There is no `tp_clear`: a cycle through a view also runs through a dict, which has one.
unsafe extern "C" fn traverse(
    object: *mut PyObject,
    visit: ffi::visitproc,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: CPython passes a live native object, which holds both references.
    unsafe {
        let owner = (*object.cast::<NativeObject>()).owner.get();
        let ty = ffi::Py_TYPE(object).cast();
        let held = [owner, ty].into_iter().filter(|it| !it.is_null());
        held.map(|it| visit(it, arg))
            .find(|&stop| stop != 0)
            .unwrap_or(0)
    }
}
