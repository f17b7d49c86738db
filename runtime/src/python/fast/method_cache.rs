//! A cache of which function each class has for a virtual method. It relies on the same facts as
//! CPython's specialising interpreter.
//!
//! A class gets a new version whenever it or a base changes. Its instances share one table of
//! attribute names, which only grows. While neither changes, no instance that uses the table can
//! have gained a method of its own.

use std::cell::Cell;
use std::ffi::c_uint;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::types::PyType;

use crate::python::ffi::version;
use crate::python::prelude::*;

/// The layouts below are those of CPython 3.11 to 3.13. The others look each method up anew.
pub const KNOWN: bool = cfg!(all(Py_3_11, not(Py_3_14), target_pointer_width = "64"));
/// Whether [`check_layout`] has passed. Until then nothing is cached.
static IS_ENABLED: AtomicBool = AtomicBool::new(false);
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

pub struct MethodCache {
    methods: [Cell<Entry>; ENTRIES],
}

impl Default for MethodCache {
    fn default() -> Self {
        // No version and slot hash to the place where they start out, so nothing matches these.
        let empty = |at| Entry {
            version: 0,
            slot: at + 1,
            names: SHADOWED,
            function: ptr::null_mut(),
        };
        Self {
            methods: std::array::from_fn(|at| Cell::new(empty(at))),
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

/// The names in shared keys.
///
/// # Safety
/// The keys must be alive, and must not change while the iterator is used.
unsafe fn names_in(keys: *const Keys) -> impl Iterator<Item = *mut PyObject> {
    // SAFETY: promised by the caller.
    unsafe {
        let first = keys.add(1).byte_add(1 << (*keys).log2_index_bytes);
        (0..(*keys).len).map(move |at| (*first.cast::<[*mut PyObject; 2]>().offset(at))[0])
    }
}

/// The object's `__dict__`, or null or an odd address if it has only values for the shared keys.
///
/// # Safety
/// The object's type must have a managed dict.
#[inline(always)]
unsafe fn managed_dict(object: &Obj) -> *mut ffi::PyDictObject {
    // SAFETY: the pointer is three words before the object.
    unsafe { *object.as_ptr().cast::<*mut ffi::PyDictObject>().sub(3) }
}

/// Turns the cache on if a sample object has the private layouts above, and says whether it did.
pub fn check_layout(py: Python<'static>) -> Result<bool> {
    const SPLIT_KIND: u8 = 2;
    let args = ("Sample", (), pyo3::types::PyDict::new(py));
    let sample = py.get_type::<PyType>().call1(args)?.call0()?;
    let (class, names) = (sample.get_type(), [object::name("a")?, object::name("b")?]);
    for name in &names {
        object::set_attribute(&sample, name, name)?;
    }
    let ty = class.as_type_ptr();
    // SAFETY: it is a heap type. Each read is made only if those before it were as expected.
    let is_known = unsafe {
        let keys = shared_keys(ty);
        KNOWN
            && (*ty).tp_flags & MANAGED_DICT != 0
            && !keys.is_null()
            && ((*keys).kind, (*keys).len) == (SPLIT_KIND, 2)
            && (1..30).contains(&(*keys).usable)
            && (*keys).log2_index_bytes == (*keys).log2_size
            && (*keys).log2_size < 8
            && names_in(keys).eq(names.iter().map(Obj::as_ptr))
            && (managed_dict(&sample).is_null() || managed_dict(&sample).addr() & 1 == 1)
            && object::own_fields(&sample)?.as_ptr() == managed_dict(&sample).cast()
            && (*managed_dict(&sample)).ma_keys.addr() == keys.addr()
    };
    IS_ENABLED.store(is_known, Ordering::Relaxed);
    Ok(is_known)
}

/// Comes before a wrapper's first script field.
///
/// A class starts with room for 30 names in each instance, and CPython takes one spare place away
/// for each instance that it makes. It does not see those of `ffi/wrapper.rs`, so this does the same.
pub fn shrink_spare_names(wrapper: &Obj) {
    let ty = wrapper.get_type_ptr();
    // SAFETY: the layout has been checked, and only a heap type has a managed dict. The room that
    // instances have for values stays at least the number of names and spare places.
    unsafe {
        if IS_ENABLED.load(Ordering::Relaxed)
            && (*ty).tp_flags & MANAGED_DICT != 0
            && managed_dict(wrapper).is_null()
            && let Some(keys) = shared_keys(ty).cast_mut().as_mut()
            && keys.usable > 1
        {
            keys.usable -= 1;
        }
    }
}

impl MethodCache {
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
        let ty = wrapper.get_type_ptr();
        // SAFETY: an entry with this version was made for this class as it is now, so it has
        // shared keys, and its instances a managed dict.
        unsafe {
            let version = (*ty).tp_version_tag;
            let entry = self.place(version, slot).get();
            if entry.version != version || entry.slot != slot {
                return None;
            }
            let keys = shared_keys(ty);
            let dict = managed_dict(wrapper);
            let shares =
                dict.is_null() || dict.addr() & 1 == 1 || (*dict).ma_keys.addr() == keys.addr();
            (shares && (*keys).len == entry.names).then(|| {
                Obj::from_borrowed_ptr_or_opt(wrapper.py(), entry.function)
                    .map_or(Method::Native, Method::Override)
            })
        }
    }

    /// Notes that a plain lookup of `name` on `wrapper` has just found the function `found`.
    #[inline(never)]
    pub fn note(&self, wrapper: &Obj, name: &Obj, slot: usize, found: &Obj, is_native: bool) {
        if !IS_ENABLED.load(Ordering::Relaxed) {
            return;
        }
        let class = wrapper.get_type();
        let ty = class.as_type_ptr();
        // SAFETY: the class is alive, and only a heap type has a managed dict. The names in
        // shared keys are plain strings, so comparing them runs no script.
        unsafe {
            let is_managed = (*ty).tp_flags & MANAGED_DICT != 0 && !shared_keys(ty).is_null();
            let Some(version) = version::of_type(&class).filter(|_| is_managed) else {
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
            let is_unchanged = object::class_member(wrapper, name).is_some_and(|it| it.is(found))
                && wrapper.get_type_ptr() == ty
                && (*ty).tp_version_tag == version
                && object::has_plain_lookup(wrapper);
            if !is_unchanged {
                return;
            }
            let is_name =
                |it: *mut PyObject| !it.is_null() && ffi::PyUnicode_Compare(it, name.as_ptr()) == 0;
            let is_shadowed = names_in(keys).any(is_name);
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
