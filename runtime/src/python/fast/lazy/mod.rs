//! Python's [lazy views](crate::binding::LazyStep): making one, finding its value, and joining it.
//!
//! A lazy view is an object of the type that its ordinary view would have. It has no cell. Its token
//! marks its row in a small table, and its owner is the Python object of the value that it is a part
//! of. [`access`] has the few uses that keep it lazy. Any other asks for its cell, which joins it.

pub mod access;

use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use pyo3::ffi::{self, PyObject};

use super::free_list;
use crate::binding::{Field, HAS_OTHER_THREADS, LazyStep, Native, note_lazy_view};
use crate::python::ffi::layout;
use crate::python::prelude::*;

/// The bit of a token that makes the rest of it the number of a row.
const MARK: u32 = 1 << 31;
const ROWS: usize = u16::BITS as usize;

#[derive(Clone, Copy)]
struct Row {
    object: *mut PyObject,
    /// The wrapper or the ordinary view where its steps start. The chain of owners keeps it alive.
    base: *mut PyObject,
    /// The address of the object or the view that `base` stands for.
    address: usize,
    /// The field of the first step, if the base is a wrapper.
    first: Option<&'static Field>,
    /// The row of the lazy view that it is a part of.
    parent: Option<u8>,
    step: LazyStep,
}

struct Table {
    rows: [Cell<Option<Row>>; ROWS],
    /// A bit for each row that is in use. It may be read without the GIL.
    used: AtomicU16,
}

// SAFETY: only the holder of the GIL uses the rows.
unsafe impl Sync for Table {}

static TABLE: Table = Table {
    rows: [const { Cell::new(None) }; ROWS],
    used: AtomicU16::new(0),
};

impl Table {
    #[inline(always)]
    fn row(&self, at: u8) -> Option<Row> {
        self.rows[usize::from(at) % ROWS].get()
    }

    /// The rows that are in use now.
    #[inline(always)]
    fn numbers(&self) -> impl Iterator<Item = u8> {
        let first = Some(self.used.load(Relaxed)).filter(|&it| it != 0);
        std::iter::successors(first, |it| Some(it & (it - 1)).filter(|&it| it != 0))
            .map(|it| it.trailing_zeros() as u8)
    }

    #[inline(always)]
    fn find(&self, address: usize, parent: Option<u8>, step: LazyStep) -> Option<*mut PyObject> {
        let mut rows = self.numbers().filter_map(|at| self.row(at));
        let is_it = |it: &Row| it.parent == parent && it.address == address && it.step.is(step);
        Some(rows.find(is_it)?.object)
    }

    /// Makes a lazy view an empty native object, which still has its owner.
    #[inline(always)]
    fn remove(&self, view: &NativeObject) {
        let at = view.token.replace(0) as usize % ROWS;
        self.used
            .store(self.used.load(Relaxed) & !(1 << at), Relaxed);
    }
}

impl NativeObject {
    /// Its row, if it is a lazy view.
    #[inline(always)]
    fn lazy_row(&self) -> Option<u8> {
        (self.token.get() & MARK != 0).then(|| self.token.get() as u8)
    }

    #[inline(always)]
    pub fn is_lazy(&self) -> bool {
        self.lazy_row().is_some()
    }
}

impl Row {
    /// The row of `object`, and its number, if that is a lazy view that this thread may use.
    #[inline(always)]
    fn of(object: &Obj, vm: &Interp) -> Option<(Self, u8)> {
        let at = NativeObject::of(object)?.lazy_row()?;
        Some((TABLE.row(at).filter(|_| vm.is_here())?, at))
    }

    /// The row must be in use, and no other code may have run since it was read.
    #[inline(always)]
    fn base(&self, vm: &Interp) -> Option<Native<'static>> {
        // SAFETY: a row's base is a live native object.
        unsafe { &*self.base.cast::<NativeObject>() }.object_or_view(vm)
    }

    /// Its getter, if it shows the result of one.
    #[inline(always)]
    fn getter(&self) -> Option<&'static Field> {
        self.first.filter(|it| it.owner.is_none())
    }

    /// Runs `body` on its value. `None` falls back to an ordinary view. The rule is that of `base`.
    #[inline(always)]
    fn read<R>(&self, vm: &Interp, body: impl FnOnce(&dyn Any) -> Option<R>) -> Option<R> {
        let whole = match self.base(vm)? {
            Native::Instance(object) => object.lock_fast(self.first?.owner.as_ref())?,
            Native::View(view) => view.lock_stored()?,
            _ => return None,
        };
        body(self.find(&*whole)?)
    }

    #[inline(always)]
    fn edit<R>(&self, vm: &Interp, body: impl FnOnce(&mut dyn Any) -> Option<R>) -> Option<R> {
        let mut whole = match self.base(vm)? {
            Native::Instance(object) => object.edit_fast(self.first?.owner.as_ref())?,
            Native::View(view) => view.edit_stored()?,
            _ => return None,
        };
        body(self.find_mut(&mut *whole)?)
    }

    fn find<'a>(&self, base: &'a dyn Any) -> Option<&'a dyn Any> {
        self.step.find(match self.parent {
            Some(at) => TABLE.row(at)?.find(base)?,
            None => base,
        })
    }

    fn find_mut<'a>(&self, base: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        self.step.find_mut(match self.parent {
            Some(at) => TABLE.row(at)?.find_mut(base)?,
            None => base,
        })
    }
}

/// The lazy view of a part of `whole`, made now if need be. `ty` must be the type that its ordinary
/// view would have. `None` falls back to an ordinary view.
#[inline(always)]
fn part(vm: &Interp, whole: &Obj, step: LazyStep, ty: &Obj) -> Option<Obj> {
    // Allocating may run any code, so it comes first.
    let view = NativeObject::empty_tracked(ty)?;
    let made = place(vm, whole, step, &view);
    if made.as_ref().is_none_or(|it| !it.is(&view)) {
        free_list::give_back(view, vm.payloads.is_calm());
    }
    made
}

/// Makes the empty object `view` the lazy view of the part, unless that has one. It runs no other code.
#[inline(always)]
fn place(vm: &Interp, whole: &Obj, step: LazyStep, view: &Obj) -> Option<Obj> {
    let native = NativeObject::of(whole).filter(|_| vm.is_here() && vm.payloads.is_open.get())?;
    let (object, parent) = (view.as_ptr(), native.lazy_row());
    let row = match parent {
        Some(at) => Row {
            object,
            parent,
            step,
            ..TABLE.row(at)?
        },
        None => {
            let base = native.object_or_view(vm).filter(|it| step.is_free_in(it))?;
            let (address, first) = match (&base, step) {
                (Native::Instance(it), LazyStep::Field(field)) => (it.address(), Some(field)),
                // Another thread that changed the base would not join its lazy views.
                (Native::View(it), _) if !HAS_OTHER_THREADS.load(Relaxed) => (it.address(), None),
                _ => return None,
            };
            Row {
                object,
                base: whole.as_ptr(),
                address,
                first,
                parent,
                step,
            }
        }
    };
    if let Some(found) = TABLE.find(row.address, parent, step) {
        // SAFETY: a view leaves the table before it is freed.
        return Some(unsafe { Obj::from_borrowed_ptr(vm.py, found) });
    }
    if let LazyStep::Element { .. } = step {
        LazyStep::watch(&row.base(vm)?);
    }
    let used = TABLE.used.load(Relaxed);
    let at = used.trailing_ones();
    TABLE.rows.get(at as usize)?.set(Some(row));
    TABLE.used.store(used | 1 << at, Relaxed);
    // SAFETY: it is an empty native object that the collector tracks.
    unsafe { &*object.cast::<NativeObject>() }.become_lazy(MARK | at, whole.clone());
    note_lazy_view(join_from_rust);
    Some(view.clone())
}

fn join_from_rust() {
    if TABLE.used.load(Relaxed) != 0
        && let Some(vm) = Interp::current()
    {
        vm.gil(|| join_all(&vm));
    }
}

/// Makes an ordinary view of each lazy one that this thread may use. It runs no script.
#[cold]
#[inline(never)]
pub fn join_all(vm: &Interp) {
    // Joining one looks for others, which must not start this again.
    crate::binding::forget_lazy_views();
    TABLE.numbers().for_each(|at| join(vm, at));
}

fn join(vm: &Interp, at: u8) {
    let is_used = TABLE.used.load(Relaxed) >> at & 1 == 1;
    let Some(row) = TABLE.row(at).filter(|it| is_used && it.base(vm).is_some()) else {
        return;
    };
    row.parent.inspect(|&it| join(vm, it));
    // SAFETY: a view leaves the table before it is freed, and its owner is a native object.
    let (view, whole) = unsafe {
        let view = &*row.object.cast::<NativeObject>();
        (view, &*view.owner().cast::<NativeObject>())
    };
    TABLE.remove(view);
    let Some(whole_native) = whole.object_or_view(vm) else {
        return;
    };
    if let Some(joined) = row.step.join(&whole_native) {
        vm.payloads.attach(view, |_| Payload::View(joined));
        // An ordinary view holds only the wrapper, so that it does not keep a value that it has left.
        if let Native::View(_) = whole_native {
            // SAFETY: an owner is null or alive. The new view holds that of `whole` in Rust, so
            // dropping `whole` drops no value.
            drop(view.replace_owner(unsafe { object::nullable(ffi::Py_XNewRef(whole.owner())) }));
        }
    }
}

/// # Safety
/// The object must be a dead lazy view.
#[inline(always)]
pub unsafe fn dealloc(object: *mut PyObject) {
    // SAFETY: promised by the caller. The VM is not used once any other code has run.
    unsafe {
        TABLE.remove(&*object.cast());
        let may_keep = Interp::current_uncounted().is_some_and(|it| it.payloads.is_calm());
        layout::free_view(object, may_keep);
    }
}
