//! What this layer needs from those above it. `vm/hooks.rs` supplies it.

use std::any::{Any, TypeId};
use std::num::NonZeroU64;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Raw, WrapperAddress};

/// A backend's own name for a wrapper, a pinned value or a script half.
pub(crate) type Token = usize;

/// Tells VMs apart. An id is never used again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct VmId(NonZeroU64);

impl VmId {
    /// It is never 0.
    #[cfg(observable)]
    pub fn number(self) -> u64 {
        self.0.get()
    }

    pub fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NonZeroU64::MIN.saturating_add(NEXT.fetch_add(1, Ordering::Relaxed)))
    }
}

/// Refers to a VM in one word, without keeping it alive.
#[derive(Clone)]
pub(crate) struct VmRef(Rc<(VmId, Weak<Vm>)>);

impl VmRef {
    pub fn new(id: VmId, vm: Weak<Vm>) -> Self {
        Self(Rc::new((id, vm)))
    }

    #[inline(always)]
    pub fn id(&self) -> VmId {
        self.0.0
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Rc<Vm>> {
        self.0.1.upgrade()
    }
}

/// Stands for the higher layers. Calls through it are resolved at compile time, and cost nothing.
pub(crate) enum Upper {}

pub(super) type Vm = <Upper as Hooks>::Vm;
pub(super) type Class = <Upper as Hooks>::Class;

pub(crate) trait Hooks {
    type Vm: ?Sized;
    /// The description of an exported class.
    type Class: 'static;
    /// The live views into one object.
    type Views: Default;
    /// The views that last no longer than one wrapper. Dropping this must run no script.
    type WrapperViews: Default;

    fn language_name(vm: &Self::Vm) -> &'static str;
    /// How a subclass of `class` calls the native constructor in this VM's language.
    fn base_init(vm: &Self::Vm, class: &str) -> String;
    /// Keeps a wrapper alive until `unroot`. Returns `None` if it is already being collected.
    fn root(vm: &Self::Vm, wrapper: Token) -> Option<WrapperAddress>;
    fn unroot(vm: &Self::Vm, wrapper: Token);
    /// Lets go of script state that an object owned.
    fn release(vm: &Self::Vm, state: Token);
    fn is_held_by_script(vm: &Self::Vm, wrapper: Token) -> bool;
    /// Whether it is certain that the wrapper's memory has not been freed. It runs no script.
    fn is_in_memory(vm: &Self::Vm, wrapper: Token) -> bool;

    /// The classes and interfaces whose handles are `Handle<T>` for this `T`.
    fn classes(id: TypeId) -> impl Iterator<Item = &'static Self::Class>;
    fn class_name(class: &Self::Class) -> &'static str;
    /// The Rust type that its instances hold.
    fn stored_type(class: &Self::Class) -> TypeId;
    fn is_interface(class: &Self::Class) -> bool;
    fn derives_from(class: &'static Self::Class, base: &'static Self::Class) -> bool;
    /// The part of an instance's value that is its base of the Rust type `id`.
    fn base_part<'a>(class: &Self::Class, of: &'a dyn Any, id: TypeId) -> Option<&'a dyn Any>;
    fn base_mut<'a>(
        class: &Self::Class,
        of: &'a mut dyn Any,
        id: TypeId,
    ) -> Option<&'a mut dyn Any>;

    /// Runs before Rust gets to change an object whose views have asked to be told.
    fn before_change(object: &Raw);
    /// Runs before a value is dropped that views which do not keep it alive still lead into.
    fn before_drop(views: &Self::Views, class: &'static Self::Class, value: &dyn Any);
}
