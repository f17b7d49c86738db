//! The tree of views: where each one's value is, and how it joins and leaves its parent.

use std::any::{Any, TypeId};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::View;
use super::children::{Children, Place};
use super::computed::{Cache, Unfetched};
use super::departed::Departed;
use super::elements::Index;
use super::marks::Mark;
use crate::binding::{
    Container, Field, In, MAX_VALUE_DEPTH, Native, Out, Peek, Shape, Type, too_deep,
};
use crate::handle::{Keep, Raw, Ref, Token, WeakRaw};
use crate::{Error, ErrorKind, Result, Tracer};

pub(crate) struct ViewNode {
    pub(super) ty: &'static dyn Type,
    /// The id of the Rust value's type. What an `any` holds can change under a view.
    pub(super) id: TypeId,
    pub(super) shape: Shape,
    pub(super) source: RefCell<Source>,
    pub(super) children: RefCell<Children>,
    /// For an element, its place in the sequence.
    pub(super) index: Index,
    /// For an element, how to tell that Rust has moved it.
    pub(super) mark: Cell<Mark>,
    /// For an element, the views of the copies that scripts have stored of it. See `moves`.
    pub(super) copies: RefCell<Vec<View>>,
    #[cfg(feature = "python")]
    pub(super) is_bound_to_thread: Cell<bool>,
    pub(super) departed: RefCell<Option<Box<Departed>>>,
    /// A sequence's length when a script last saw it, which the children's indexes assume.
    pub(super) len: Cell<usize>,
    /// Whether the script that last read an element counts from 1, as its errors should.
    pub(super) from_one: Cell<bool>,
    /// The script value that last carried it, for a language that checks this before using it.
    pub(super) carrier: Cell<Token>,
}

#[derive(Clone)]
pub(super) enum Source {
    Owned(Raw, Origin),
    Part(Parent, Step),
    /// It turned out to be the same element as this view, which now stands for both.
    Merged(View),
    /// It can no longer be used, for this reason.
    Stale(&'static str),
}

/// How a script came to own a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Made,
    /// It is a read-only copy.
    Snapshot,
    /// It was in a field, which has been overwritten.
    Field,
    /// It was in a sequence or map, and has been overwritten or removed.
    Element,
}

#[derive(Clone)]
pub(super) enum Parent {
    /// The script value that carries the view keeps the object alive.
    Object(WeakRaw),
    View(View),
}

#[derive(Clone)]
pub(super) enum Step {
    Field(&'static Field),
    Computed(Rc<Cache>),
    /// The index is in the node.
    Element,
    /// A map's key, and its text.
    Key(Rc<dyn Any>, Rc<str>),
}

impl Step {
    #[inline(always)]
    pub fn place(&self, index: usize) -> Place<'_> {
        match self {
            Self::Field(field) => Place::Field(field),
            Self::Computed(cache) => Place::Field(cache.field),
            Self::Element => Place::Index(index),
            Self::Key(_, text) => Place::Key(text),
        }
    }

    pub fn field(&self) -> Option<&'static Field> {
        match self {
            Self::Field(field) => Some(field),
            Self::Computed(cache) => Some(cache.field),
            Self::Element | Self::Key(..) => None,
        }
    }

    /// The Rust type that stores it, if it is a stored field.
    pub fn owner(&self) -> Option<TypeId> {
        self.field()?.owner
    }
}

pub(super) const VANISHED: &str =
    "this part is stale: the value that held it changed since it was read";

#[cold]
pub(super) fn stale(reason: &str) -> Error {
    Error::of(ErrorKind::Gone, reason)
}

#[cold]
pub(crate) fn gone_with_its_object() -> Error {
    stale("the object that this was a part of is gone")
}

impl Parent {
    pub fn object(object: &WeakRaw) -> Result<Keep> {
        object.keep().ok_or_else(gone_with_its_object)
    }

    pub fn native(&self) -> Result<Native<'static>> {
        Ok(match self {
            Self::Object(object) => Native::Instance(Self::object(object)?),
            Self::View(view) => Native::View(view.clone()),
        })
    }

    #[inline(always)]
    pub fn children<R>(&self, body: impl FnOnce(&mut Children) -> R) -> Option<R> {
        match self {
            Self::Object(object) => Some(object.keep()?.views(|it| body(&mut it.children))),
            Self::View(view) => Some(body(&mut view.resolved().0.children.borrow_mut())),
        }
    }

    pub fn first_index(&self) -> usize {
        usize::from(matches!(self, Self::View(view) if view.0.from_one.get()))
    }

    #[inline(always)]
    pub fn child(&self, place: Place<'_>) -> Option<View> {
        super::join_lazy_views();
        self.children(
            #[inline(always)]
            |children| children.get(place)?.upgrade().map(View),
        )?
    }

    /// Whether `value` is the view of `place` itself.
    pub fn is_child(&self, place: Place<'_>, value: In<'_>) -> Result<bool> {
        let Some(child) = self.child(place) else {
            return Ok(false);
        };
        Ok(
            matches!(value.peek()?, Peek::Native(Native::View(it)) if it.address() == child.address()),
        )
    }

    /// Itself, and then each value that it is a part of.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |it| match it {
            Self::View(view) => view.parent(),
            Self::Object(_) => None,
        })
    }

    /// How many [`ancestors`](Self::ancestors) there are.
    fn depth(&self) -> usize {
        let Self::View(view) = self else { return 1 };
        match &*view.0.source.borrow() {
            Source::Part(parent, _) => 1 + parent.depth(),
            Source::Merged(_) => Self::View(view.last_merged()).depth(),
            _ => 1,
        }
    }

    /// The view of the part at `step`, whose value is `slot` of type `ty`. `None` for a type
    /// without views, and for an empty optional.
    #[inline(always)]
    pub fn part(
        self,
        (step, index): (Step, usize),
        ty: &'static dyn Type,
        slot: &dyn Any,
    ) -> Result<Option<View>> {
        let Some(content) = ty.is_viewed().then(|| ty.content(slot)).flatten() else {
            return Ok(None);
        };
        let id = content.type_id();
        if let Self::View(whole) = &self
            && let Some(element) = whole.departed(step.place(index))
        {
            return Ok(Some(element));
        }
        if let Some(child) = self.child(step.place(index)) {
            if child.0.id == id {
                return Ok(Some(child));
            }
            child.go_stale();
        }
        // A level of a recursive type is usually two steps: a field, then an element.
        if self.depth() > 2 * MAX_VALUE_DEPTH {
            return Err(too_deep());
        }
        Ok(Some(self.new_child(
            (step, index),
            ty.content_type(slot),
            id,
        )))
    }

    /// A view of a place that has none.
    #[inline(always)]
    pub fn new_child(
        self,
        (step, index): (Step, usize),
        ty: &'static dyn Type,
        id: TypeId,
    ) -> View {
        let is_element = matches!(step, Step::Element);
        let child = View::new(ty, id, Source::Part(self, step));
        child.enlist(index);
        if is_element {
            child.watch(true);
        }
        child
    }

    /// Writes the view of the part at `at`, or else the plain value.
    #[inline(always)]
    pub fn emit_part(
        self,
        at: (Step, usize),
        ty: &'static dyn Type,
        slot: Ref<'_, dyn Any>,
        out: Out<'_>,
    ) -> Result<()> {
        let Some(child) = self.part(at, ty, &*slot)? else {
            return ty.emit_part(&*slot, out);
        };
        drop(slot);
        out.view(child)
    }
}

impl View {
    #[inline(always)]
    pub(super) fn new(ty: &'static dyn Type, id: TypeId, source: Source) -> Self {
        let shape = ty.shape();
        // This writes the node in its place, where `Rc::new` would copy it there.
        Self(Rc::new_cyclic(|_| ViewNode {
            ty,
            id,
            shape,
            source: RefCell::new(source),
            children: RefCell::default(),
            index: Index::default(),
            mark: Cell::default(),
            copies: RefCell::default(),
            #[cfg(feature = "python")]
            is_bound_to_thread: Cell::new(false),
            departed: RefCell::default(),
            len: Cell::new(0),
            from_one: Cell::new(false),
            carrier: Cell::new(0),
        }))
    }

    /// A copy, because a getter further up may run scripts that change this view's source.
    #[inline]
    pub(super) fn source(&self) -> Source {
        self.0.source.borrow().clone()
    }

    /// The view that stands for this one, which is nearly always itself.
    #[inline(always)]
    pub(super) fn current(&self) -> Self {
        self.resolved().into_owned()
    }

    /// The same, without a count of its own if it is this one.
    #[inline(always)]
    pub(super) fn resolved(&self) -> Cow<'_, Self> {
        match *self.0.source.borrow() {
            Source::Merged(_) => Cow::Owned(self.last_merged()),
            _ => Cow::Borrowed(self),
        }
    }

    #[cold]
    pub(super) fn last_merged(&self) -> Self {
        let mut view = self.clone();
        loop {
            let next = match &*view.0.source.borrow() {
                Source::Merged(next) => next.clone(),
                _ => break,
            };
            view = next;
        }
        view
    }

    pub(super) fn parent(&self) -> Option<Parent> {
        match &*self.current().0.source.borrow() {
            Source::Part(parent, _) => Some(parent.clone()),
            Source::Owned(..) | Source::Merged(_) | Source::Stale(_) => None,
        }
    }

    /// Becomes the view of a place that has none. It must have no parent.
    pub(super) fn join(&self, parent: &Parent, step: Step, index: usize) {
        let _old = self.0.source.replace(Source::Part(parent.clone(), step));
        self.enlist(index);
        self.watch_elements();
    }

    /// Puts it on the list of the parent in its source.
    #[inline(always)]
    fn enlist(&self, index: usize) {
        if let Source::Part(parent, step) = &*self.0.source.borrow() {
            parent.children(
                #[inline(always)]
                |children| children.insert(step.place(index), Rc::downgrade(&self.0)),
            );
        }
    }

    /// Leaves its parent, if it has one.
    pub(super) fn leave(&self, source: Source) {
        let old = self.0.source.replace(source);
        self.0.unlist(&old);
    }

    /// Leaves its parent, and has no value until it joins another.
    pub(super) fn go_stale(&self) {
        self.leave(Source::Stale(VANISHED));
    }

    /// Leaves its parent, and keeps `old`, which was its slot of type `ty`.
    pub(super) fn become_copy(&self, ty: &dyn Type, old: Box<dyn Any>, origin: Origin) {
        let content = ty.take_content(old);
        self.leave(match content.filter(|it| (**it).type_id() == self.0.id) {
            Some(value) => Source::Owned(Raw::storage(value), origin),
            None => Source::Stale(VANISHED),
        });
        self.watch_elements();
    }
}

impl ViewNode {
    /// Takes it off the list of the parent in `source`, if it is still there.
    #[inline(always)]
    fn unlist(&self, source: &Source) {
        if let Source::Part(parent, step) = source {
            let place = step.place(self.index.get());
            parent.children(
                #[inline(always)]
                |children| children.remove(place, self),
            );
        }
    }

    /// Moves the views that it holds to `all`.
    #[inline(never)]
    fn give_up(&self, all: &mut Vec<View>) {
        let source = self.source.replace(Source::Stale(VANISHED));
        self.unlist(&source);
        all.append(&mut self.copies.borrow_mut());
        if let Some(departed) = self.departed.take() {
            all.extend(departed.views().cloned());
        }
        if let Source::Merged(next) | Source::Part(Parent::View(next), _) = source
            && next.is_unique()
            && next.0.holds_views()
        {
            all.push(next);
        }
    }

    #[inline(always)]
    fn holds_views(&self) -> bool {
        !self.copies.borrow().is_empty()
            || self.departed.borrow().is_some()
            || matches!(*self.source.borrow(), Source::Merged(_))
    }
}

// Views can hold each other in a chain of any length, so this drops them in a loop.
impl Drop for ViewNode {
    fn drop(&mut self) {
        let ends_here = match &*self.source.borrow() {
            Source::Part(Parent::View(next), _) if next.is_unique() && next.0.holds_views() => {
                false
            }
            _ => !self.holds_views(),
        };
        if ends_here {
            return self.unlist(&self.source.borrow());
        }
        let mut pending = Vec::new();
        self.give_up(&mut pending);
        while let Some(view) = pending.pop() {
            if view.is_unique() {
                view.0.give_up(&mut pending);
            }
        }
    }
}

impl Container for ViewNode {
    fn trace(&self, tracer: &mut Tracer) {
        self.copies.borrow().iter().for_each(|it| it.trace(tracer));
        (self.departed.borrow().iter().flat_map(|it| it.views())).for_each(|it| it.trace(tracer));
        let storage = match &*self.source.borrow() {
            Source::Part(parent, step) => {
                if let Parent::View(parent) = parent {
                    parent.trace(tracer);
                }
                if let Step::Computed(cache) = step
                    && Rc::strong_count(cache) == 1
                    && let Ok(value) = cache.storage.borrow::<Box<dyn Any>>()
                    && !value.is::<Unfetched>()
                {
                    cache.field.ty.trace(&**value, tracer);
                }
                return;
            }
            Source::Merged(next) => return next.trace(tracer),
            Source::Owned(storage, _) => storage.keep(),
            Source::Stale(_) => return,
        };
        if let Ok(value) = storage.borrow::<Box<dyn Any>>() {
            self.ty.trace(&**value, tracer);
        }
    }

    fn clear(&self) {
        let _departed = self.departed.take();
        if matches!(*self.source.borrow(), Source::Owned(..)) {
            let _old = self.source.replace(Source::Stale(VANISHED));
        }
    }
}
