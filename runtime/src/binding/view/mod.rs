//! Live views of structs, sequences and maps.
//!
//! A view is a path from an owner, walked afresh on each use, so it never dangles. There is one
//! view for each place, and a parent knows its children. That lets an operation that overwrites
//! or moves a slot turn the slot's view into a copy, or move it along. A struct that a script
//! owns is a view with no parent.

mod any;
mod children;
mod computed;
mod departed;
mod elements;
#[cfg(feature = "python")]
mod export;
mod field;
mod lazy;
mod map;
mod marks;
mod moves;
mod node;
mod path;
mod sequence;
mod stored;
#[cfg(feature = "python")]
mod threads;
mod walk;

#[cfg(feature = "python")]
pub(crate) use computed::HAS_OTHER_THREADS;

use std::any::Any;
use std::cell::Cell;
use std::rc::{Rc, Weak};

pub(crate) use computed::{GetterResults, drop_results};
#[cfg(feature = "python")]
pub(crate) use export::ExportedNumbers;
#[cfg(feature = "python")]
pub(crate) use lazy::{LazyStep, can_be_lazy, forget_lazy_views, note_lazy_view};
pub(crate) use lazy::{has_lazy_views, join_lazy_views};
pub(crate) use marks::Views;
pub(crate) use moves::orphan;
pub(crate) use node::gone_with_its_object;
use node::{Origin, Parent, Source, Step, ViewNode};
pub(crate) use path::{PathRoot, PathStep};
pub(crate) use stored::Whole;

use super::{Out, Record, Type};
use crate::handle::{Keep, Raw, Token};
use crate::{Error, ErrorKind, Result, Tracer, Value};

/// A struct, sequence or map that a script holds. Clones are the same view.
#[derive(Clone)]
pub(crate) struct View(Rc<ViewNode>);

/// Remembers a view without holding it.
pub(crate) struct WeakView(Weak<ViewNode>);

impl WeakView {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub fn upgrade(&self) -> Option<View> {
        self.0.upgrade().map(View)
    }
}

impl View {
    pub fn downgrade(&self) -> WeakView {
        WeakView(Rc::downgrade(&self.0))
    }

    fn holding(ty: &'static dyn Type, value: Box<dyn Any>, origin: Origin) -> Self {
        let id = (*value).type_id();
        Self::new(ty, id, Source::Owned(Raw::storage(value), origin))
    }

    /// A value that the script owns.
    pub fn owned(ty: &'static dyn Type, value: Box<dyn Any>) -> Self {
        Self::holding(ty, value, Origin::Made)
    }

    pub fn copy_of(ty: &'static dyn Type, value: &dyn Any) -> Self {
        Self::owned(ty, ty.copy(value))
    }

    /// A read-only copy.
    pub fn snapshot(ty: &'static dyn Type, value: &dyn Any) -> Self {
        Self::holding(ty, ty.copy(value), Origin::Snapshot)
    }

    pub fn ty(&self) -> &'static dyn Type {
        self.0.ty
    }

    pub fn record(&self) -> Option<&'static Record> {
        self.0.shape.record
    }

    #[cfg(feature = "python")]
    #[inline(always)]
    pub fn shape(&self) -> super::Shape {
        self.0.shape
    }

    pub fn is_sequence(&self) -> bool {
        self.0.shape.sequence.is_some()
    }

    pub fn is_map(&self) -> bool {
        self.0.shape.map.is_some()
    }

    /// Whether it is a set, which is also a map whose values are all `true`.
    pub fn is_set(&self) -> bool {
        self.0.shape.map.is_some_and(|it| it.is_set())
    }

    /// The kind of its elements, if it is a sequence of plain numbers.
    pub fn number_kind(&self) -> Option<super::NumberKind> {
        self.0.shape.sequence?.number_kind()
    }

    /// Identifies the view. Two reads of one place give the same one while either is held.
    #[inline]
    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.resolved().0).addr()
    }

    /// Whether its value is a part of nothing else.
    pub fn is_owned(&self) -> bool {
        !matches!(*self.resolved().0.source.borrow(), Source::Part(..))
    }

    /// Whether it is a read-only copy.
    pub fn is_snapshot(&self) -> bool {
        matches!(self.current().source(), Source::Owned(_, Origin::Snapshot))
    }

    /// Whether nothing else holds this view, not even a view of one of its parts.
    pub fn is_unique(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }

    /// Where a language may note the script value that it made for this view. Any VM can
    /// overwrite it, so it is only a hint.
    pub fn carrier(&self) -> &Cell<Token> {
        &self.0.carrier
    }

    /// The object that this is a part of, at any depth.
    pub fn owner(&self) -> Option<Keep> {
        match &*self.0.source.borrow() {
            Source::Part(Parent::Object(object), _) => object.keep(),
            Source::Part(Parent::View(parent), _) => parent.owner(),
            Source::Merged(_) => self.last_merged().owner(),
            _ => None,
        }
    }

    /// Reports this view, which must be the stored one and not a clone.
    pub fn trace(&self, tracer: &mut Tracer) {
        tracer.container(&self.0);
    }

    pub fn into_container(self) -> Rc<dyn super::Container> {
        self.0
    }

    pub fn to_value(&self) -> Result<Value> {
        Out::capture(|out| self.ty().emit(&*self.lock()?, out))
    }

    /// The same for a sequence or a set, where a buffer of bytes is a list too.
    pub fn to_list(&self) -> Result<Value> {
        Ok(match self.to_value()? {
            Value::Bytes(bytes) => Value::List(bytes.into_iter().map(Value::from).collect()),
            list => list,
        })
    }

    /// The length of a sequence or map.
    pub fn len(&self) -> Result<usize> {
        match self.0.shape.map {
            Some(ops) => Ok(ops.len(&*self.lock()?)),
            None => Ok(self.sequence()?.len(&*self.lock()?)),
        }
    }

    /// Empties a sequence or map.
    pub fn clear(&self) -> Result<()> {
        if self.is_map() {
            self.clear_map()
        } else {
            self.remove_range(0..self.len()?)
        }
    }

    #[cold]
    fn is_not(&self, what: &str) -> Error {
        let message = format_args!("expected a {what}, got {}", self.ty().name());
        Error::of(ErrorKind::Type, message)
    }

    /// Names this view's place in an error about it: `Entity.bag[0].tags`.
    #[cold]
    fn locate(&self, error: Error) -> Error {
        let this = self.current();
        let Source::Part(parent, step) = this.source() else {
            return error.in_place_of(&self.ty().name());
        };
        let error = match step {
            Step::Field(field) => error.at_name(field.about.name.text),
            Step::Computed(cache) => error.at_name(cache.field.about.name.text),
            Step::Element => error.at_key(this.0.index.get() + parent.first_index()),
            Step::Key(_, text) => error.at_key(text),
        };
        match parent {
            Parent::View(view) => view.locate(error),
            Parent::Object(object) => {
                error.in_place_of(object.keep().map_or("", |it| it.class_name()))
            }
        }
    }
}
