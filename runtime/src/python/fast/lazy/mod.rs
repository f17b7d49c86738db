//! Python's [lazy views](crate::binding::LazyStep): making one, finding its value, and joining it.
//!
//! A lazy view is an object of the type that its ordinary view would have. It has no cell. Its token
//! marks its row in a small table, and its owner is the Python object of the value that it is a part
//! of. [`access`] has the few uses that keep it lazy. Any other asks for its cell, which joins it.

mod access;

use std::any::Any;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use pyo3::ffi::{self, PyObject};

use super::free_list;
use crate::binding::{Field, LazyStep, Whole, note_lazy_view};
use crate::python::ffi::layout;
use crate::python::prelude::*;

/// The bit of a token that makes the rest of it the number of a row.
const MARK: u32 = 1 << 31;
const ROWS: usize = u16::BITS as usize;

struct Row {
    object: Cell<*mut PyObject>,
    start: Cell<Start>,
    /// The row of the lazy view that it is a part of.
    parent: Cell<Option<&'static Row>>,
    step: Cell<Option<LazyStep>>,
}

/// Where the steps of a lazy view start.
#[derive(Clone, Copy)]
struct Start {
    /// A wrapper or an ordinary view, which the chain of owners keeps alive.
    base: *const NativeObject,
    /// The address of the object or the view that `base` stands for.
    address: usize,
    /// The field of the first step, if it has one.
    field: Option<&'static Field>,
}

struct Table {
    rows: [Row; ROWS],
    /// A bit for each row that is in use. It may be read without the GIL.
    used: AtomicU16,
}

// SAFETY: only the holder of the GIL uses the rows.
unsafe impl Sync for Table {}

static TABLE: Table = Table {
    rows: [const {
        Row {
            object: Cell::new(ptr::null_mut()),
            start: Cell::new(Start {
                base: ptr::null(),
                address: 0,
                field: None,
            }),
            parent: Cell::new(None),
            step: Cell::new(None),
        }
    }; ROWS],
    used: AtomicU16::new(0),
};

impl Table {
    /// The lazy view of one part of the lazy view `parent`, or else of the base at `address`.
    #[inline(always)]
    fn find(&self, address: usize, parent: Option<&Row>, step: LazyStep) -> Option<*mut PyObject> {
        let (mut rest, parent) = (self.used.load(Relaxed), parent.map(ptr::from_ref));
        while rest != 0 {
            let row = &self.rows[rest.trailing_zeros() as usize % ROWS];
            if row.parent.get().map(ptr::from_ref) == parent
                && row.start.get().address == address
                && row.step.get().is_some_and(|it| it.is(step))
            {
                return Some(row.object.get());
            }
            rest &= rest - 1;
        }
        None
    }

    /// Makes a lazy view an empty native object, which still has its owner.
    #[inline(always)]
    fn remove(&self, view: &NativeObject) {
        let at = view.token.replace(0) as usize % ROWS;
        (self.used).store(self.used.load(Relaxed) & !(1 << at), Relaxed);
    }
}

impl NativeObject {
    #[inline(always)]
    pub fn is_lazy(&self) -> bool {
        self.token.get() & MARK != 0
    }

    /// Its row, if it is a lazy view. That is its own only until any other code runs.
    #[inline(always)]
    fn row(&self) -> Option<&'static Row> {
        (self.is_lazy()).then(|| &TABLE.rows[self.token.get() as usize % ROWS])
    }

    /// The object or the ordinary view that it is, or where its steps start if it is lazy.
    #[inline(always)]
    fn base(&self, vm: &Interp) -> Option<Whole> {
        // SAFETY: the base of a row in use is a live native object.
        let base = self
            .row()
            .map_or(self, |it| unsafe { &*it.start.get().base });
        base.whole(vm)
    }

    /// Runs `body` on the value of a wrapper or of a view of any kind. For a wrapper, that is the
    /// part of its object that has `field`. `None` falls back to the slow path.
    #[inline(always)]
    fn read<R>(
        &self,
        vm: &Interp,
        field: Option<&Field>,
        body: impl FnOnce(&dyn Any) -> Option<R>,
    ) -> Option<R> {
        let row = self.row();
        let first = row.map_or(field, |it| it.start.get().field);
        let base = self.base(vm)?.lock(first)?;
        body(row.map_or(Some(&*base), |it| it.find(&*base))?)
    }

    /// The same for a change to a lazy view.
    #[inline(always)]
    fn edit<R>(&self, vm: &Interp, body: impl FnOnce(&mut dyn Any) -> Option<R>) -> Option<R> {
        let (row, first) = self.row().map(|it| (it, it.start.get().field))?;
        body(row.find_mut(&mut *self.base(vm)?.edit(first)?)?)
    }
}

impl Row {
    fn find<'a>(&self, base: &'a dyn Any) -> Option<&'a dyn Any> {
        let whole = self.parent.get().map_or(Some(base), |it| it.find(base))?;
        self.step.get()?.find(whole)
    }

    fn find_mut<'a>(&self, base: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        let whole = match self.parent.get() {
            Some(parent) => parent.find_mut(base)?,
            None => base,
        };
        self.step.get()?.find_mut(whole)
    }
}

/// The lazy view of a part of `whole`, made now if need be. `ty` must be the type that its ordinary
/// view would have. `None` falls back to an ordinary view.
#[inline(always)]
fn part(vm: &Interp, whole: &NativeObject, step: LazyStep, ty: &Obj) -> Option<Obj> {
    // Allocating may run any code, so it comes first.
    let view = NativeObject::empty_tracked(ty)?;
    match place(vm, whole, step, &view) {
        Some(found) if found == view.as_ptr() => Some(view),
        found => {
            // SAFETY: a view leaves the table before it is freed.
            let found = found.map(|it| unsafe { Obj::from_borrowed_ptr(vm.py, it) });
            free_list::give_back(view, vm.payloads.is_calm());
            found
        }
    }
}

/// Gives the lazy view of the part. If it has none, the empty object `view` becomes that. It runs no other code.
#[inline(always)]
fn place(vm: &Interp, whole: &NativeObject, step: LazyStep, view: &Obj) -> Option<*mut PyObject> {
    if !vm.is_here() || !vm.payloads.is_open.get() {
        return None;
    }
    let parent = whole.row();
    let start = match parent {
        Some(parent) => parent.start.get(),
        None => {
            let base = whole.whole(vm)?;
            // Another thread that changed a view would not join its lazy parts.
            let may_be_shared = matches!(base, Whole::View(_)) && vm.has_had_visit.get();
            if may_be_shared || !step.is_free_in(&base) {
                return None;
            }
            Start {
                base: whole,
                address: base.address(),
                field: step.field(),
            }
        }
    };
    if let Some(found) = TABLE.find(start.address, parent, step) {
        // SAFETY: a view leaves the table before it is freed, which CPython may put off.
        return (unsafe { ffi::Py_REFCNT(found) } > 0).then_some(found);
    }
    if step.field().is_none() {
        whole.base(vm)?.watch_elements();
    }
    let used = TABLE.used.load(Relaxed);
    let at = used.trailing_ones();
    let row = TABLE.rows.get(at as usize)?;
    row.object.set(view.as_ptr());
    row.start.set(start);
    row.parent.set(parent);
    row.step.set(Some(step));
    TABLE.used.store(used | 1 << at, Relaxed);
    // SAFETY: it is an empty native object that the collector tracks.
    unsafe { &*view.as_ptr().cast::<NativeObject>() }.become_lazy(MARK | at, whole);
    note_lazy_view(join_from_rust);
    Some(view.as_ptr())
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
    // The steps of a view that is joined later may start from an owner that an earlier one gives up.
    let mut old_owners = Vec::new();
    for (at, row) in TABLE.rows.iter().enumerate() {
        match TABLE.used.load(Relaxed) >> at {
            0 => return,
            // SAFETY: a view leaves the table before it is freed.
            rest if rest & 1 == 1 => {
                join(vm, unsafe { &*row.object.get().cast() }, &mut old_owners)
            }
            _ => {}
        }
    }
}

fn join(vm: &Interp, view: &NativeObject, old_owners: &mut Vec<Obj>) {
    let Some(step) = view.row().and_then(|it| view.base(vm).and(it.step.get())) else {
        return;
    };
    // SAFETY: a lazy view's owner is a live native object.
    let owner = unsafe { &*view.owner().cast::<NativeObject>() };
    join(vm, owner, old_owners);
    TABLE.remove(view);
    let Some(whole) = owner.whole(vm) else { return };
    let is_in_view = matches!(whole, Whole::View(_));
    if let Some(joined) = step.join(whole) {
        vm.payloads.attach(view, |_| Payload::View(joined));
        // An ordinary view holds only the wrapper, so that it does not keep a value that it has left.
        if is_in_view {
            // SAFETY: an owner is null or alive.
            let wrapper = unsafe { object::nullable(ffi::Py_XNewRef(owner.owner())) };
            // The new view holds the owner's in Rust, so dropping the owner drops no value.
            old_owners.extend(view.replace_owner(wrapper));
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
