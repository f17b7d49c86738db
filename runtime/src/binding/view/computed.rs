//! Views of computed fields.
//!
//! Such a view shows the getter's latest result, and sends each change to the setter. A getter
//! that returns a container copies all of it, so `e.inventory.items[i]` in a loop would be
//! quadratic. The result is therefore reused until Rust code has had a chance to change it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::View;
use super::node::{Parent, VANISHED, stale};
use super::walk::{Reading, stored, stored_mut};
use crate::binding::fast::Loaned;
use crate::binding::{BindingState, Field, In, LOCAL, Local, This};
use crate::handle::{BUFFERS, HEAP, Keep, Raw, Ref, RefMut, State, WeakRaw, note_change};
use crate::{Result, Value};

/// How many times one result may be reused, so that a loop which waits for another thread does end.
const MAX_REUSES: u32 = 1 << 16;
/// How many views are kept for the next expression, after scripts have dropped them.
const RECENT_VIEWS: usize = 8;

/// Whether a thread other than a VM's own has used plain data.
pub(crate) static HAS_OTHER_THREADS: AtomicBool = AtomicBool::new(false);

/// What a thread keeps in order to reuse getters' results.
pub(crate) struct GetterResults {
    /// The highest number so far of a period in which no object changed.
    last_period: Cell<u64>,
    /// It is empty whenever no script is running, so it needs no destructor.
    recent: ManuallyDrop<RefCell<Vec<View>>>,
    has_recent: Cell<bool>,
}

impl GetterResults {
    pub const fn new() -> Self {
        Self {
            last_period: Cell::new(0),
            recent: ManuallyDrop::new(RefCell::new(Vec::new())),
            has_recent: Cell::new(false),
        }
    }
}

/// Ends the reuse of every getter's result, and drops those that only the runtime still holds.
#[inline(always)]
pub(crate) fn drop_results() {
    #[cold]
    #[inline(never)]
    fn drop_recent() {
        let recent = LOCAL.with(|it| {
            it.results.has_recent.set(false);
            it.results.recent.take()
        });
        // No call is to blame for a panic in a destructor, and the panic hook has printed it.
        let _ = crate::sys::catch_panic(|| {
            drop(recent);
            Ok(())
        });
    }
    note_change();
    if LOCAL.with(|it| it.results.has_recent.get()) {
        drop_recent();
    }
}

/// Stands for a value that a getter lends, which Rust can change without our knowledge.
pub(super) struct Elsewhere;

/// Stands for a getter's first result, where its type has no empty value.
pub(super) struct Unfetched;

/// The latest result of one getter, on which changes are made.
pub(super) struct Cache {
    pub field: &'static Field,
    /// Holds the result. If the getter lends, it holds only the views.
    pub storage: Raw,
    /// The loan that readers have now, which they share.
    loan: RefCell<Option<WeakRaw>>,
    /// Whether the result may be large, and depends only on what we can see change.
    is_reusable: bool,
    is_in_object: bool,
    /// The unchanged period in which it was fetched, and how often it has been reused.
    fetched: Cell<(u64, u32)>,
}

/// Runs a getter, and gives the number of the unchanged period that its result belongs to.
#[inline(always)]
fn in_period<T>(getter: impl FnOnce() -> Result<T>) -> Result<(T, u64)> {
    let before = HEAP.with(|it| it.unchanged_period.get());
    let value = getter()?;
    let now = LOCAL.with(|Local { results, .. }| match before {
        0 => results.last_period.replace(results.last_period.get() + 1) + 1,
        _ => before,
    });
    // A getter changes nothing, even if it borrows a context exclusively.
    HEAP.with(|it| it.unchanged_period.set(now));
    Ok((value, now))
}

fn fetch(field: &Field, parent: &Parent, vm: Option<&BindingState>) -> Result<(Box<dyn Any>, u64)> {
    let native = Some(&parent.native()?);
    in_period(|| field.access.fetch(This { native, vm }))
}

impl Field {
    /// Runs its getter, and lends the result to `body`.
    #[cfg(feature = "python")]
    #[inline]
    pub(crate) fn with_result(&self, this: This<'_>, body: &mut dyn FnMut(&dyn Any)) -> Result<()> {
        in_period(|| self.access.with_result(this, body)).map(drop)
    }
}

impl Cache {
    pub fn new(
        field: &'static Field,
        parent: &Parent,
        vm: Option<&BindingState>,
    ) -> Result<Rc<Self>> {
        if field.access.lends() {
            return Ok(Self::blank(field));
        }
        let (value, period) = fetch(field, parent, vm)?;
        let ty = field.ty;
        let record = ty.content_type(&*value).shape().record;
        let is_small = record.is_some_and(|it| it.inline.is_some());
        // The engine and hand-written bindings can change a shared object without our knowledge.
        let owner = match parent {
            Parent::Object(object) => object.keep(),
            Parent::View(view) => view.owner(),
        };
        let is_watched = match &owner {
            Some(object) => object.state() != State::Shared,
            None => vm.is_some_and(|vm| !vm.has_foreign_bindings.get()),
        };
        Ok(Rc::new(Self {
            field,
            storage: Raw::storage(value),
            loan: RefCell::default(),
            is_reusable: is_watched && !is_small,
            is_in_object: owner.is_some(),
            fetched: Cell::new((period, 0)),
        }))
    }

    /// An empty value of the field's type.
    pub fn blank_value(field: &Field) -> Result<Box<dyn Any>> {
        field.ty.read(In::host(&Value::List(Vec::new())))
    }

    /// Makes a cache that runs the getter at each use, and not before the first.
    pub fn blank(field: &'static Field) -> Rc<Self> {
        Self::unreused(
            field,
            match field.access.lends() {
                true => Raw::unlisted(Elsewhere),
                false => {
                    Raw::storage(Self::blank_value(field).unwrap_or_else(|_| Box::new(Unfetched)))
                }
            },
        )
    }

    /// The same for a getter that does not lend. Making it runs none of the user's code.
    pub fn unfetched(field: &'static Field) -> Rc<Self> {
        Self::unreused(field, Raw::storage(Box::new(Unfetched)))
    }

    fn unreused(field: &'static Field, storage: Raw) -> Rc<Self> {
        Rc::new(Self {
            field,
            storage,
            loan: RefCell::default(),
            is_reusable: false,
            is_in_object: false,
            fetched: Cell::default(),
        })
    }

    /// A write through a buffer is never seen, and nor is one that another thread makes to plain data.
    fn may_reuse(&self) -> bool {
        self.is_reusable
            && BUFFERS.load(Ordering::Relaxed) == 0
            && (self.is_in_object || !HAS_OTHER_THREADS.load(Ordering::Relaxed))
    }

    /// Borrows the field's value.
    pub fn lock(&self, parent: &Parent, how: Reading) -> Result<Ref<'static, dyn Any>> {
        if let Some(place) = self.field.access.in_context() {
            return place.lock(&parent.native()?);
        }
        let value = if self.field.access.lends() {
            let current = self.loan.borrow().as_ref().and_then(WeakRaw::keep);
            let loan = current.map_or_else(|| self.new_loan(parent, false), Ok)?;
            Ref::narrow(loan.lock(None)?, |it| {
                Some(it.downcast_ref::<Loaned<'_>>()?.get())
            })
        } else {
            if how == Reading::Checked {
                self.refresh(parent)?;
            }
            Ref::narrow(self.storage.keep().lock(None)?, |it| {
                stored(it).filter(|it| !it.is::<Unfetched>())
            })
        };
        value.ok_or_else(|| stale(VANISHED))
    }

    /// Borrows it exclusively. Follow that with [`store`](Self::store).
    pub fn edit(&self, parent: &Parent) -> Result<RefMut<'static, dyn Any>> {
        if let Some(place) = self.field.access.in_context() {
            return place.edit(&parent.native()?);
        }
        let value = if self.field.access.lends() {
            RefMut::narrow(self.new_loan(parent, true)?.edit(None)?, |it| {
                it.downcast_mut::<Loaned<'_>>()?.get_mut()
            })
        } else {
            self.refresh(parent)?;
            RefMut::narrow(self.storage.keep().edit(None)?, stored_mut)
        };
        value.ok_or_else(|| stale(VANISHED))
    }

    /// The loan ends when the last borrow of the result does.
    fn new_loan(&self, parent: &Parent, is_exclusive: bool) -> Result<Keep> {
        let loan = Raw::unlisted(self.field.access.lend(parent.native()?, is_exclusive)?);
        self.loan.replace(Some(loan.downgrade()));
        Ok(loan.keep())
    }

    /// Brings the value up to date, unless it is in use.
    fn refresh(&self, parent: &Parent) -> Result<()> {
        let (period, reuses) = self.fetched.get();
        if self.may_reuse()
            && reuses < MAX_REUSES
            && period == HEAP.with(|it| it.unchanged_period.get())
        {
            self.fetched.set((period, reuses + 1));
            return Ok(());
        }
        if !self.storage.is_borrowed() {
            let (value, period) = fetch(self.field, parent, None)?;
            let _old = std::mem::replace(&mut *self.storage.borrow_mut::<Box<dyn Any>>()?, value);
            HEAP.with(|it| it.unchanged_period.set(period));
            self.fetched.set((period, 0));
        }
        Ok(())
    }

    /// Gives the setter the changed value.
    pub fn store(&self, parent: &Parent) -> Result<()> {
        if self.field.access.lends() {
            note_change();
            self.storage.mark_elements_if_shared();
            return parent.native()?.commit();
        }
        let value = self
            .field
            .ty
            .copy(&**self.storage.borrow::<Box<dyn Any>>()?);
        let native = Some(&parent.native()?);
        self.field.access.store(This { native, vm: None }, value)
    }

    /// Keeps `view`, which is of this field, so that the next expression finds its value.
    pub fn keep_for_reuse(&self, view: &View) {
        if !self.may_reuse() {
            return;
        }
        let _oldest = LOCAL.with(|Local { results, .. }| {
            let mut recent = results.recent.borrow_mut();
            if !recent.iter().any(|it| Rc::ptr_eq(&it.0, &view.0)) {
                recent.push(view.clone());
            }
            results.has_recent.set(true);
            (recent.len() > RECENT_VIEWS).then(|| recent.remove(0))
        });
    }
}
