//! Virtual members, called slots, and the choice between a script's override and native code.

use std::any::Any;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{About, Class, ClassTag, Op, Operator};
use crate::binding::InlineField;
use crate::binding::{Argument, BindingState, Context, Held, Hooks, Reentrant, Sink, Subject};
use crate::handle::{
    Handle, Raw, Ref, RefMut, SlotMask, State, Token, Upper, VmId, WrapperAddress,
};
use crate::{Error, ErrorKind, Language, Result};

/// A function pointer, whose type the generated caller knows.
type NativeFn = &'static (dyn Any + Sync);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum SlotRole {
    Method,
    Getter,
    Setter,
}

/// One class's or interface's implementation of a virtual member.
#[derive(Clone, Copy)]
pub struct Slot {
    pub(crate) about: About,
    pub(crate) role: SlotRole,
    native: NativeFn,
}

impl Slot {
    pub(crate) fn has_signature_of(&self, other: &Self) -> bool {
        let type_of = |native: &dyn Any| native.type_id();
        type_of(self.native) == type_of(other.native)
    }

    pub const fn method(about: About, native: NativeFn) -> Self {
        Self {
            about,
            role: SlotRole::Method,
            native,
        }
    }

    pub const fn getter(about: About, native: NativeFn) -> Self {
        Self {
            about,
            role: SlotRole::Getter,
            native,
        }
    }

    pub const fn setter(about: About, native: NativeFn) -> Self {
        Self {
            about,
            role: SlotRole::Setter,
            native,
        }
    }
}

/// A slot together with the class that lists it.
#[derive(Clone, Copy)]
pub(crate) struct SlotRef {
    pub class: &'static Class,
    pub slot: &'static Slot,
    /// Small, and distinct across the process, so that a backend can cache by it.
    pub id: usize,
}

/// What is worked out once for a class from its own table and those above it.
pub(crate) struct Linked {
    pub lineage: Vec<&'static Class>,
    /// Its fields and its bases' that can have inline views.
    pub inline_fields: Vec<InlineField>,
    /// By operator, its overload if it has exactly one.
    pub only_overloads: [Option<&'static Operator>; Op::ALL.len()],
    /// The virtual getters and setters of the lineage.
    pub accessors: SlotMask,
    first_id: usize,
    /// For each class of the lineage, this class's implementation of each of its slots.
    natives: Vec<Vec<NativeFn>>,
}

fn slots_where(lineage: &[&'static Class], test: impl Fn(&Slot) -> bool) -> SlotMask {
    let all = lineage.iter().flat_map(|it| it.slots.iter().enumerate());
    (all.filter(|it| test(it.1))).fold(SlotMask::default(), |mask, it| mask.with(it.0))
}

impl Class {
    /// Its own and its bases' slots that have this name in `language`.
    #[cfg(feature = "rhai")]
    pub(crate) fn slots_named(&'static self, name: &str, language: Language) -> SlotMask {
        slots_where(self.lineage(), |it| it.about.name.is(name, Some(language)))
    }

    /// Its own and its bases' virtual getters and setters.
    #[cfg(feature = "rhai")]
    #[inline]
    pub(crate) fn accessor_slots(&'static self) -> SlotMask {
        self.linked().accessors
    }

    #[inline]
    pub(super) fn linked(&'static self) -> &'static Linked {
        self.linked.get_or_init(|| self.link())
    }

    #[inline]
    pub(crate) fn inline_fields(&'static self) -> &'static [InlineField] {
        &self.linked().inline_fields
    }

    fn link(&'static self) -> Linked {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let mut lineage: Vec<_> = std::iter::successors(Some(self), |it| it.base_class()).collect();
        let mut next = 0;
        while let Some(&class) = lineage.get(next) {
            for &interface in class.interfaces {
                if !lineage.iter().any(|&it| std::ptr::eq(it, interface)) {
                    lineage.push(interface);
                }
            }
            next += 1;
        }
        let key = |slot: &Slot| (slot.about.name.text, slot.role);
        let from_the_top = lineage.iter().rev().flat_map(|class| class.slots);
        let nearest: HashMap<_, _> = from_the_top.map(|slot| (key(slot), slot.native)).collect();
        let natives = lineage
            .iter()
            .map(|class| class.slots.iter().map(|slot| nearest[&key(slot)]).collect())
            .collect();
        let fields = lineage.iter().flat_map(|it| it.fields);
        Linked {
            inline_fields: fields.filter_map(InlineField::of).collect(),
            only_overloads: Op::ALL.map(|op| op.only_in(op.table_in(&lineage))),
            accessors: slots_where(&lineage, |it| it.role != SlotRole::Method),
            lineage,
            first_id: NEXT_ID.fetch_add(self.slots.len(), Ordering::Relaxed),
            natives,
        }
    }

    #[inline]
    fn slot(&'static self, index: usize) -> SlotRef {
        SlotRef {
            class: self,
            slot: &self.slots[index],
            id: self.linked().first_id + index,
        }
    }

    /// Every slot that it and the classes above it list. An overridden one comes once for each.
    pub(crate) fn all_slots(&'static self) -> impl Iterator<Item = SlotRef> {
        self.lineage()
            .iter()
            .flat_map(|class| (0..class.slots.len()).map(|index| class.slot(index)))
    }

    /// Fails if the script class `name`, which implements this, lacks one of its methods.
    pub(crate) fn check_abstract(
        &'static self,
        name: &str,
        language: Language,
        mut defines: impl FnMut(SlotRef) -> bool,
    ) -> Result<()> {
        if !self.is_interface() {
            return Ok(());
        }
        let missing: Vec<_> = self
            .all_slots()
            .filter(|it| it.slot.role == SlotRole::Method && !defines(*it))
            .map(|it| format!("`{}`", it.slot.about.name.spelled(Some(language))))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (interface, missing) = (self.about.name.text, missing.join(", "));
        let message = format!("{name} implements {interface}, so it must define {missing}");
        Err(Error::of(ErrorKind::Type, message))
    }
}

/// An object on which a virtual member is called, and who is calling.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    object: &'a Raw,
    /// The script's VM, and the class through which it reached the native member.
    from: Option<(Option<VmId>, &'static Class)>,
}

impl<'a> Route<'a> {
    pub(super) fn from_script(
        object: &'a Raw,
        vm: Option<&BindingState>,
        through: &'static Class,
    ) -> Self {
        Self {
            object,
            from: Some((vm.map(|vm| vm.id), through)),
        }
    }
}

/// What the generated traits of virtual methods are implemented for.
pub trait Receiver {
    fn route(&self) -> Route<'_>;
}

impl<T: ?Sized> Receiver for Handle<T> {
    #[inline]
    fn route(&self) -> Route<'_> {
        Route {
            object: &self.raw,
            from: None,
        }
    }
}

/// One call of a virtual member.
pub struct Dispatch<'a> {
    /// Borrowed and not copied, since copying what the caller has only just written stalls the
    /// processor.
    route: &'a Route<'a>,
    /// The class that first declared the member.
    class: &'static Class,
    index: usize,
}

impl<'a> Dispatch<'a> {
    /// Starts a call of the slot that `E` lists at `index`.
    #[inline]
    pub fn new<E: ClassTag>(route: &'a Route<'a>, index: usize) -> Self {
        Self {
            route,
            class: E::CLASS(),
            index,
        }
    }

    /// Runs the script's override, if there is one, and says whether there was.
    #[inline]
    pub fn script(&self, args: &[&dyn Argument], results: &mut [&mut dyn Sink]) -> Result<bool> {
        if !self.route.object.overridable().has(self.index) {
            return Ok(false);
        }
        let mut call = Override {
            dispatch: self,
            args,
            results,
        };
        match self.route.from {
            None => call.run(self.route.object, self.class, self.index),
            Some(_) => call.run_slow(),
        }
    }

    /// The native implementation to run when there is no override, and its receiver.
    #[inline]
    pub fn native<F: Copy + 'static>(&self) -> Result<(F, Target<'a>)> {
        let object = self.route.object;
        let is_declarer = object.state() == State::Owned
            && self.route.from.is_none()
            && object.is_exactly(self.class);
        let native = match is_declarer {
            true => self.class.slots[self.index].native as &dyn Any,
            false => self.find_native()?,
        };
        match native.downcast_ref() {
            Some(native) => Ok((*native, Target(self.route.object))),
            None => Err(self.named(Error::new("a native override has another signature"))),
        }
    }

    fn find_native(&self) -> Result<&'static dyn Any> {
        let object = self.route.object;
        object.check_usable().map_err(|error| self.named(error))?;
        let class = match self.route.from {
            Some((_, through)) if !through.is_interface() => through,
            _ => object.class_or(self.class),
        };
        let linked = class.linked();
        let mut lineage = linked.lineage.iter();
        match lineage.position(|&it| std::ptr::eq(it, self.class)) {
            Some(position) if object.state() != State::Scripted => {
                Ok(linked.natives[position][self.index])
            }
            _ => Err(self.named(Error::of(
                ErrorKind::Member,
                "it is abstract, and the script's class does not provide it here",
            ))),
        }
    }

    fn label(&self) -> String {
        let member = self.class.slots[self.index].about.name.text;
        format!("{}.{member}", self.class.about.name.text)
    }

    /// Names the member in an error from its native implementation.
    #[cold]
    pub fn named(&self, error: Error) -> Error {
        error.in_member(self.label())
    }
}

/// The wrapper that carries an object's script half. It is given only to the home VM, and is alive
/// until any script runs.
#[derive(Clone, Copy)]
pub(crate) struct RootedHalf<'a>(Token, WrapperAddress, PhantomData<&'a Raw>);

impl RootedHalf<'_> {
    #[inline(always)]
    pub fn token(self) -> Token {
        self.0
    }

    #[inline(always)]
    pub fn address(self) -> WrapperAddress {
        self.1
    }
}

/// One call of a virtual member, on an object that has or had a script half.
pub(crate) struct Override<'a, 'r> {
    dispatch: &'a Dispatch<'a>,
    pub args: &'a [&'a dyn Argument],
    pub results: &'a mut [&'r mut dyn Sink],
}

impl Override<'_, '_> {
    /// The fast path for a call from Rust. The arguments are also reachable through `self`, but
    /// passing them saves a chain of dependent loads.
    #[inline(never)]
    fn run(&mut self, object: &Raw, class: &'static Class, index: usize) -> Result<bool> {
        if !object.is_gone()
            && let Some(linked) = class.linked.get()
            && let Some((vm, token, wrapper)) = object.rooted_home()
        {
            let half = RootedHalf(token, wrapper, PhantomData);
            return Upper::run_override(vm, half, linked.first_id + index, self);
        }
        self.run_slow()
    }

    /// The slow path, for every case that [`Hooks::run_override`] does not handle.
    #[inline(never)]
    pub fn run_slow(&mut self) -> Result<bool> {
        let Route { object, from } = *self.dispatch.route;
        if object.is_gone() {
            return Ok(false);
        }
        let slot = self.dispatch.class.slot(self.dispatch.index);
        let Some((vm, half)) = object.home() else {
            return self.without_home(slot);
        };
        let _rooted = match from {
            // A script that reaches the native member in the override's own VM is making a base call.
            Some((caller, _)) if caller == Some(Upper::bindings(&vm).id) => return Ok(false),
            // A caller in Rust has a handle, which roots the script half. A script may have none.
            Some(_) => Some(object.clone()),
            None => None,
        };
        Upper::call_override(&vm, half, slot, self).map_err(|error| self.failed(error))
    }

    #[cold]
    #[inline(never)]
    fn without_home(&self, slot: SlotRef) -> Result<bool> {
        if !self.dispatch.route.object.lost_override(slot.id) {
            return Ok(false);
        }
        let message = "its override was in a VM that has closed";
        Err(self.dispatch.named(Error::of(ErrorKind::Gone, message)))
    }

    /// Names the member in an error from its override.
    #[cold]
    #[inline(never)]
    pub fn failed(&self, error: Error) -> Error {
        error.in_member(format_args!("the override of {}", self.dispatch.label()))
    }
}

/// The receiver of a native implementation of a virtual member.
#[derive(Clone, Copy)]
pub struct Target<'a>(&'a Raw);

impl<'a> Target<'a> {
    #[inline]
    pub fn shared<T: 'static>(self) -> Result<Held<Subject, Ref<'a, T>>> {
        self.0.borrow().map(Held::new)
    }

    #[inline]
    pub fn exclusive<T: 'static>(self) -> Result<Held<Subject, RefMut<'a, T>>> {
        self.0.borrow_mut().map(Held::new)
    }

    pub fn handle<T: 'static>(self) -> Result<Held<Subject, Reentrant<T>>> {
        Ok(Held::new(Reentrant::new(Handle::from_raw(self.0.clone()))))
    }

    pub fn context<T: 'static>(self) -> Result<Context<T>> {
        Context::find(None, Some(self.0))
    }

    pub fn implementation<I: ?Sized + 'static>(self) -> Result<Ref<'a, I>> {
        self.0.implementation()
    }

    pub fn implementation_mut<I: ?Sized + 'static>(self) -> Result<RefMut<'a, I>> {
        self.0.implementation_mut()
    }
}
