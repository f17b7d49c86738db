//! Views of computed fields.
//!
//! Such a view shows the getter's latest result, and sends each change to the setter. A getter
//! that returns a container copies all of it, so `e.inventory.items[i]` in a loop would be
//! quadratic. The result is therefore reused until Rust code has had a chance to change it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::View;
use super::node::Parent;
use crate::api::{Field, This};
use crate::handle::{Raw, State};
use crate::script::{In, Shared};
use crate::{Result, Value};

/// How often one result is reused, so that a loop which waits for another thread does end.
const MOST_REUSES: u32 = 1 << 16;
/// How many views are kept for the next expression, after scripts have dropped them.
const RECENT_VIEWS: usize = 8;

/// A stretch of time in which no Rust code that could change a getter's result has run.
struct Quiet {
    /// Its number, or 0 if no result has been fetched since Rust code last ran.
    current: Cell<u64>,
    last: Cell<u64>,
    /// It is empty whenever no script is running, so it needs no destructor.
    recent: ManuallyDrop<RefCell<Vec<View>>>,
    has_recent: Cell<bool>,
}

thread_local! {
    static QUIET: Quiet = const {
        Quiet {
            current: Cell::new(0),
            last: Cell::new(0),
            recent: ManuallyDrop::new(RefCell::new(Vec::new())),
            has_recent: Cell::new(false),
        }
    };
}

/// Ends the reuse of every getter's result on this thread. It runs no other code.
#[inline(always)]
pub(crate) fn outdate_results() {
    QUIET.with(|quiet| quiet.current.set(0));
}

/// The same, and drops the results that only the runtime still holds.
#[inline(always)]
pub(crate) fn drop_results() {
    #[cold]
    #[inline(never)]
    fn drop_recent() {
        let _recent = QUIET.with(|quiet| {
            quiet.has_recent.set(false);
            quiet.recent.take()
        });
    }
    if QUIET.with(|quiet| {
        quiet.current.set(0);
        quiet.has_recent.get()
    }) {
        drop_recent();
    }
}

/// The latest result of one getter, on which changes are made.
pub(super) struct Cache {
    pub field: &'static Field,
    pub storage: Raw,
    /// Whether the result may be large, and depends only on what we can see change.
    is_reusable: bool,
    /// The quiet stretch in which it was fetched, and how often it has been reused.
    fetched: Cell<(u64, u32)>,
}

/// Runs the getter, and gives the number of the quiet stretch that its result belongs to.
fn fetch(field: &Field, parent: &Parent, vm: Option<&Shared>) -> Result<(Box<dyn Any>, u64)> {
    let native = Some(&parent.native()?);
    let before = QUIET.with(|quiet| quiet.current.get());
    let value = field.access.fetch(This { native, vm })?;
    QUIET.with(|quiet| {
        // A getter changes nothing, even if it borrows a context exclusively.
        if before == 0 {
            quiet.last.set(quiet.last.get() + 1);
        }
        let now = if before == 0 {
            quiet.last.get()
        } else {
            before
        };
        quiet.current.set(now);
        Ok((value, now))
    })
}

impl Cache {
    pub fn new(field: &'static Field, parent: &Parent, vm: Option<&Shared>) -> Result<Rc<Self>> {
        let (value, stretch) = fetch(field, parent, vm)?;
        let ty = (field.ty)();
        let record = ty.content_type(&*value).shape().record;
        let is_small = record.is_some_and(|it| it.inline.is_some());
        // The engine, and hand-written bindings, can change these without passing through us.
        let is_watched = match parent.ancestors().last() {
            Some(Parent::Object(it)) => it.keep().is_some_and(|it| it.state() != State::Shared),
            _ => vm.is_some_and(|vm| !vm.has_foreign_bindings.get()),
        };
        Ok(Rc::new(Self {
            field,
            storage: Raw::storage(value),
            is_reusable: is_watched && !is_small,
            fetched: Cell::new((stretch, 0)),
        }))
    }

    /// An empty value of the field's type.
    pub fn blank_value(field: &Field) -> Result<Box<dyn Any>> {
        (field.ty)().read(In::host(&Value::List(Vec::new())))
    }

    /// One that runs the getter at each use, and not before the first.
    pub fn blank(field: &'static Field) -> Result<Rc<Self>> {
        Ok(Rc::new(Self {
            field,
            storage: Raw::storage(Self::blank_value(field)?),
            is_reusable: false,
            fetched: Cell::default(),
        }))
    }

    /// Brings the value up to date, unless it is in use.
    pub fn refresh(&self, parent: &Parent) -> Result<()> {
        let (stretch, reuses) = self.fetched.get();
        if self.is_reusable && reuses < MOST_REUSES && stretch == QUIET.with(|it| it.current.get())
        {
            self.fetched.set((stretch, reuses + 1));
            return Ok(());
        }
        if !self.storage.is_borrowed() {
            let (value, stretch) = fetch(self.field, parent, None)?;
            let _old = std::mem::replace(&mut *self.storage.borrow_mut::<Box<dyn Any>>()?, value);
            QUIET.with(|quiet| quiet.current.set(stretch));
            self.fetched.set((stretch, 0));
        }
        Ok(())
    }

    /// Gives the setter the changed value.
    pub fn store(&self, parent: &Parent) -> Result<()> {
        let value = (self.field.ty)().copy(&**self.storage.borrow::<Box<dyn Any>>()?);
        let native = Some(&parent.native()?);
        self.field.access.store(This { native, vm: None }, value)
    }

    /// Keeps `view`, which is of this field, so that the next expression finds its value.
    pub fn keep_for_reuse(&self, view: &View) {
        if !self.is_reusable {
            return;
        }
        let _oldest = QUIET.with(|quiet| {
            let mut recent = quiet.recent.borrow_mut();
            if !recent.iter().any(|it| Rc::ptr_eq(&it.0, &view.0)) {
                recent.push(view.clone());
            }
            quiet.has_recent.set(true);
            (recent.len() > RECENT_VIEWS).then(|| recent.remove(0))
        });
    }
}
