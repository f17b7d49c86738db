//! What classes had for their virtual methods, remembered on the terms of CPython's own specialiser.
//!
//! A class gets a new version whenever it or a base changes. Its instances share one table of
//! attribute names, which only grows. While both stand still, no instance that uses the table can
//! have a method of its own.

use std::cell::Cell;
use std::ffi::c_uint;
use std::ptr;

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;

use crate::binding::Class;
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj, py};
use crate::python::ffi::spec::as_type;

/// The layouts below are those of CPython 3.11 to 3.13. The others look each method up anew.
const KNOWN: bool = cfg!(all(Py_3_11, not(Py_3_14), target_pointer_width = "64"));
const MANAGED_DICT: std::ffi::c_ulong = 1 << 4;
const ENTRIES: usize = 256;
/// In place of a number of names: some instance has had a method of its own.
const SHADOWED: isize = -1;

/// As in `pycore_dict.h`. The index follows, and then a name and a value for each entry.
#[repr(C)]
struct Keys {
    count: isize,
    log2_size: u8,
    log2_index_bytes: u8,
    kind: u8,
    version: u32,
    usable: isize,
    len: isize,
}

pub enum Method {
    Native,
    /// A function that takes the object as its first argument.
    Override(Obj),
}

#[derive(Clone, Copy)]
struct Entry {
    /// The class's. No class has version 0, which marks one that has none.
    version: c_uint,
    slot: usize,
    /// How many names the instances shared.
    names: isize,
    /// The class holds it for as long as it has that version. Null for the native method.
    function: *mut PyObject,
}

pub struct Memo {
    methods: [Cell<Entry>; ENTRIES],
    /// The versions of some subclasses that have one native base and no interface, and that base.
    bases: [Cell<Option<(c_uint, &'static Class)>>; 32],
}

impl Default for Memo {
    fn default() -> Self {
        let empty = Entry {
            version: 0,
            slot: usize::MAX,
            names: SHADOWED,
            function: ptr::null_mut(),
        };
        Self {
            methods: std::array::from_fn(|_| Cell::new(empty)),
            bases: Default::default(),
        }
    }
}

/// # Safety
/// It must be a live heap type.
#[inline(always)]
unsafe fn shared_keys(ty: *mut PyTypeObject) -> *const Keys {
    // SAFETY: promised by the caller.
    unsafe { (*ty.cast::<ffi::PyHeapTypeObject>()).ht_cached_keys.cast() }
}

/// The version of the type `ty`, if it has one that can be relied on.
#[inline(always)]
fn version_of(ty: &Obj) -> Option<c_uint> {
    // SAFETY: every caller passes a type.
    let (version, flags) = unsafe { ((*as_type(ty)).tp_version_tag, (*as_type(ty)).tp_flags) };
    let is_valid = cfg!(Py_3_13) || flags & ffi::Py_TPFLAGS_VALID_VERSION_TAG != 0;
    (KNOWN && is_valid && version != 0).then_some(version)
}

impl Memo {
    /// What [`note_base`](Self::note_base) was told, if the subclass `ty` has not changed since.
    #[inline(always)]
    pub fn base(&self, ty: &Obj) -> Option<&'static Class> {
        let version = version_of(ty)?;
        let (noted, class) = self.bases[version as usize % self.bases.len()].get()?;
        (noted == version).then_some(class)
    }

    pub fn note_base(&self, ty: &Obj, class: &'static Class) {
        if let Some(version) = version_of(ty) {
            self.bases[version as usize % self.bases.len()].set(Some((version, class)));
        }
    }

    #[inline(always)]
    fn place(&self, version: c_uint, slot: usize) -> &Cell<Entry> {
        &self.methods[(version as usize ^ slot.wrapping_mul(17)) % ENTRIES]
    }

    /// What `wrapper` has for the slot with this id, if that is known. It runs no script.
    #[inline(always)]
    pub fn recall(&self, wrapper: &Obj, slot: usize) -> Option<Method> {
        if !KNOWN {
            return None;
        }
        let ty = object::type_of(wrapper);
        // SAFETY: an entry with this version was made for this class as it is now, so it has
        // shared keys, and its instances a managed dict, which is three words before them.
        unsafe {
            let version = (*ty).tp_version_tag;
            let entry = self.place(version, slot).get();
            if entry.version != version || entry.slot != slot {
                return None;
            }
            let keys = shared_keys(ty);
            let dict = *wrapper.as_ptr().cast::<*mut ffi::PyDictObject>().sub(3);
            // In 3.12 an odd address is that of bare values, whose names are the shared ones.
            let shares =
                dict.is_null() || dict.addr() & 1 == 1 || (*dict).ma_keys.addr() == keys.addr();
            (shares && (*keys).len == entry.names).then(|| {
                Obj::from_borrowed_ptr_or_opt(py(), entry.function)
                    .map_or(Method::Native, Method::Override)
            })
        }
    }

    /// Notes that a plain lookup of `name` on `wrapper` has just found the function `found`.
    #[inline(never)]
    pub fn note(&self, wrapper: &Obj, name: &Obj, slot: usize, found: &Obj, is_native: bool) {
        if !KNOWN {
            return;
        }
        let class = wrapper.get_type().into_any();
        let ty = as_type(&class);
        // SAFETY: the class is alive, and only a heap type has a managed dict. The names in
        // shared keys are plain strings, so comparing them runs no script.
        unsafe {
            let is_managed = (*ty).tp_flags & MANAGED_DICT != 0 && !shared_keys(ty).is_null();
            let Some(version) = version_of(&class).filter(|_| is_managed) else {
                return;
            };
            let (keys, place) = (shared_keys(ty), self.place(version, slot));
            let old = place.get();
            if (old.version, old.slot) == (version, slot)
                && [SHADOWED, (*keys).len].contains(&old.names)
            {
                return;
            }
            // A lookup can run a script, which may change the class.
            let stands = object::class_member(wrapper, name).is_some_and(|it| it.is(found))
                && object::type_of(wrapper) == ty
                && (*ty).tp_version_tag == version
                && object::has_plain_lookup(wrapper);
            if !stands {
                return;
            }
            let first = keys
                .add(1)
                .byte_add(1 << (*keys).log2_index_bytes)
                .cast::<[*mut PyObject; 2]>();
            let is_shadowed = (0..(*keys).len).any(|at| {
                Lent::from_ptr_or_opt(py(), (*first.offset(at))[0])
                    .is_some_and(|it| ffi::PyUnicode_Compare(it.as_ptr(), name.as_ptr()) == 0)
            });
            place.set(Entry {
                version,
                slot,
                names: if is_shadowed { SHADOWED } else { (*keys).len },
                function: if is_native {
                    ptr::null_mut()
                } else {
                    found.as_ptr()
                },
            });
        }
    }
}
