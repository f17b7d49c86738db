//! Tracing: how the cycle collector finds the references that a Rust value holds.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use super::{Convert, Pinned};
use crate::handle::pointer::Pointer;
use crate::handle::{Keep, Raw};
use crate::{Handle, Object, Value};

/// Shows [`Vm::collect`](crate::Vm::collect) the handles, callbacks and script values that a
/// class keeps in fields that scripts do not see. Without it, a cycle through one is never freed.
///
/// Report only what the value itself owns, and nothing that it shares through an `Rc`. A mistake
/// is no undefined behaviour, but can get an object destroyed that is still in use.
///
/// ```
/// # struct Entity;
/// struct Squad {
///     members: Vec<yaga::Handle<Entity>>,
/// }
///
/// impl yaga::Trace for Squad {
///     fn trace(&self, tracer: &mut yaga::Tracer) {
///         self.members.trace(tracer);
///     }
/// }
/// ```
pub trait Trace {
    /// Calls `trace` on each field that holds references.
    fn trace(&self, tracer: &mut Tracer);
}

/// Something of the runtime's own that several holders share, such as a captured variable.
pub(crate) trait Container: 'static {
    /// Reports the references that it holds.
    fn trace(&self, tracer: &mut Tracer);

    /// Drops its references, to break a cycle. It is called only once nothing alive can reach the
    /// container.
    fn clear(&self) {}
}

/// The label of an object's reference to its script class. Reports leave it out, since it is not a
/// field.
pub(crate) const CLASS: &str = "(class)";

pub(crate) enum Referent {
    /// By its address.
    Object(usize),
    Pin(Rc<Pinned>),
    /// By one of the engine's own pointers.
    Shared(Keep),
    Container(Rc<dyn Container>),
}

/// One reference that a traced value holds.
pub(crate) struct Edge {
    pub target: Referent,
    /// The address at which the reference is stored, so that one that is reported twice counts
    /// once.
    pub holder: usize,
    pub label: &'static str,
}

/// Gathers what [`Trace::trace`] reports.
pub struct Tracer {
    /// `None` when only the depth is wanted.
    pub(crate) edges: Option<Vec<Edge>>,
    label: &'static str,
    depth: usize,
    deepest: usize,
}

impl fmt::Debug for Tracer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracer").finish_non_exhaustive()
    }
}

impl Tracer {
    pub(crate) fn new(edges: Option<Vec<Edge>>) -> Self {
        Self {
            edges,
            label: "",
            depth: 0,
            deepest: 0,
        }
    }

    /// How deeply the value that `trace` visits nests.
    pub(crate) fn depth_of(trace: impl FnOnce(&mut Self)) -> usize {
        let mut tracer = Self::new(None);
        trace(&mut tracer);
        tracer.deepest
    }

    pub(crate) fn nest(&mut self, trace: impl FnOnce(&mut Self)) {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        trace(self);
        self.depth -= 1;
    }

    /// Names the field that the next references are in.
    pub(crate) fn label(&mut self, label: &'static str) {
        self.label = label;
    }

    fn add<T>(&mut self, holder: &T, target: impl FnOnce() -> Referent) {
        if let Some(edges) = &mut self.edges {
            edges.push(Edge {
                target: target(),
                holder: std::ptr::from_ref(holder).addr(),
                label: self.label,
            });
        }
    }

    /// Reports a reference to an object. `object` must be the stored reference and not a clone.
    pub(crate) fn object(&mut self, object: &Raw) {
        self.add(object, || Referent::Object(object.address()));
    }

    /// Reports one of the engine's own pointers. If the pointer has no object yet it gets one,
    /// through which it is traced.
    pub(crate) fn pointer(&mut self, pointer: &impl Pointer) {
        self.add(pointer, || Referent::Shared(Raw::adopt(pointer).keep()));
    }

    /// Reports a reference to a container. `container` must be the stored reference and not a
    /// clone.
    pub(crate) fn container(&mut self, container: &Rc<impl Container>) {
        self.add(container, || Referent::Container(Rc::clone(container) as _));
    }

    pub(crate) fn pinned(&mut self, pinned: &Rc<Pinned>) {
        self.add(pinned, || Referent::Pin(Rc::clone(pinned)));
    }

    pub(crate) fn pin(&mut self, object: &Object) {
        if let Some(pinned) = &object.0 {
            self.pinned(pinned);
        }
    }
}

impl<T: ?Sized> Trace for Handle<T> {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.object(&self.raw);
    }
}

impl Trace for Object {
    fn trace(&self, tracer: &mut Tracer) {
        tracer.pin(self);
    }
}

impl Trace for Value {
    fn trace(&self, tracer: &mut Tracer) {
        Convert::<Self>::trace(self, tracer);
    }
}

impl<T: Trace + ?Sized> Trace for Box<T> {
    fn trace(&self, tracer: &mut Tracer) {
        T::trace(self, tracer);
    }
}

/// While it is borrowed exclusively, what it holds counts as alive.
impl<T: Trace + ?Sized> Trace for RefCell<T> {
    fn trace(&self, tracer: &mut Tracer) {
        if let Ok(value) = self.try_borrow() {
            T::trace(&value, tracer);
        }
    }
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty, $parts:ident;)*) => {$(
        impl<T: Trace, $($generics)*> Trace for $container {
            fn trace(&self, tracer: &mut Tracer) {
                self.$parts().for_each(|part| T::trace(part, tracer));
            }
        }
    )*};
}

containers! {
    [] Option<T>, iter;
    [] [T], iter;
    [const N: usize] [T; N], iter;
    [] Vec<T>, iter;
    [] VecDeque<T>, iter;
    [K] BTreeMap<K, T>, values;
    [K, S] HashMap<K, T, S>, values;
}

/// Lets generated code use a class's [`Trace`] only if it has one: method lookup tries
/// [`TraceOwn`] before [`TraceNone`].
pub struct Probe<T>(PhantomData<T>);

#[allow(missing_docs)]
impl<T> Probe<T> {
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

#[allow(missing_docs)]
pub trait TraceOwn {
    fn trace_private(&self, value: &dyn Any, tracer: &mut Tracer);
}

impl<T: Trace + 'static> TraceOwn for Probe<T> {
    fn trace_private(&self, value: &dyn Any, tracer: &mut Tracer) {
        if let Some(value) = value.downcast_ref() {
            T::trace(value, tracer);
        }
    }
}

#[allow(missing_docs)]
pub trait TraceNone {
    fn trace_private(&self, _value: &dyn Any, _tracer: &mut Tracer) {}
}

impl<T> TraceNone for &Probe<T> {}
