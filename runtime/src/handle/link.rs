//! What ties an object to its wrappers and to its script half.
//!
//! An object has at most one wrapper in each VM, which is rooted while Rust holds the object. So a
//! script's weak table keeps its entry for as long as the object lasts.
//!
//! The first VM to give an object script state (a subclass or a script field) is its home. In a
//! language with a collector the state hangs off that wrapper, which other wrappers root too.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use super::hooks::{Class, Hooks, Upper, Vm};
use super::raw::{Keep, Raw, State};
use super::ties::{Extras, Tie, Ties, WrapperAddress, narrow};
use super::{Token, VmId, VmRef};
use crate::{Error, ErrorKind, Result};

/// Something that ends when an object is destroyed, such as its task.
pub(crate) trait Dependent: std::any::Any {
    fn owner_is_gone(self: Rc<Self>);
}

/// Where an object's script half is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Half {
    None,
    /// It hangs off the wrapper that is the first tie.
    Wrapper,
    /// It is the first tie's state, which the object owns since the language has no collector.
    Owned,
    /// Its VM has closed, or has collected it.
    Lost,
}

/// A set of slots that may have more in it than was put in. A slot is known by its index in its class.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SlotMask(u8);

impl SlotMask {
    pub const ALL: Self = Self(!0);

    #[inline(always)]
    pub fn with(self, index: usize) -> Self {
        Self(self.0 | 1 << (index % 8))
    }

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub fn has(self, index: usize) -> bool {
        self.0 >> (index % 8) & 1 == 1
    }
}

impl Raw {
    #[inline(always)]
    fn ties(&self) -> &RefCell<Ties> {
        &self.header().ties
    }

    /// Runs `body` on the ties without marking them as borrowed. It must run no other code.
    #[inline(always)]
    fn peek<R>(&self, body: impl FnOnce(&Ties) -> Option<R>) -> Option<R> {
        debug_assert!(self.ties().try_borrow().is_ok());
        // SAFETY: no caller changes the ties meanwhile, and nothing that has borrowed the
        // ties mutably looks at an object. The cell's own flag would be one more cache line to read.
        body(unsafe { &*self.ties().as_ptr() })
    }

    #[inline(always)]
    pub(super) fn has_wrapper(&self) -> bool {
        self.peek(|ties| Some(ties.has_wrapper())) == Some(true)
    }

    /// The object's wrapper in this VM.
    #[inline]
    pub(crate) fn wrapper(&self, vm: VmId) -> Option<Token> {
        self.peek(|ties| Some(ties.wrapper(vm)?.token()))
    }

    /// Where its wrapper in this VM is, if that is rooted.
    #[inline(always)]
    pub(crate) fn rooted_wrapper(&self, vm: VmId) -> Option<WrapperAddress> {
        self.peek(|ties| ties.wrapper(vm)?.root)
    }

    /// Runs `body` on the token and the views of its wrapper in this VM. It must run no other code.
    #[inline(always)]
    pub(crate) fn with_wrapper_views<R>(
        &self,
        vm: VmId,
        body: impl FnOnce(Token, &<Upper as Hooks>::WrapperViews) -> R,
    ) -> Option<R> {
        self.peek(|ties| ties.wrapper(vm).map(|it| body(it.token(), &it.views)))
    }

    /// Gives `visit` the views of each wrapper in turn, and a way to ask [`Hooks::is_in_memory`],
    /// until it returns something. It must run no other code.
    #[inline(always)]
    pub(crate) fn find_in_wrapper_views<R>(
        &self,
        mut visit: impl FnMut(&<Upper as Hooks>::WrapperViews, &dyn Fn() -> bool) -> Option<R>,
    ) -> Option<R> {
        let is_in_memory =
            |it: &Tie| (it.vm.get()).is_some_and(|vm| Upper::is_in_memory(&*vm, it.token()));
        let ties = self.ties().borrow();
        let (mut tie, mut others) = (ties.first.as_ref()?, ties.others().iter());
        loop {
            if let Some(found) = visit(&tie.views, &|| is_in_memory(tie)) {
                return Some(found);
            }
            tie = others.next()?;
        }
    }

    /// Whether its wrapper in this VM is rooted.
    pub(crate) fn is_rooted_in(&self, vm: VmId) -> bool {
        self.rooted_wrapper(vm).is_some()
    }

    /// Whether a script is known to hold one of its wrappers.
    pub(super) fn is_wrapper_held(&self) -> bool {
        let ties = self.ties().borrow();
        let mut wrappers = ties.iter().filter(|it| !it.is_state);
        wrappers
            .any(|it| (it.vm.get()).is_some_and(|vm| Upper::is_held_by_script(&*vm, it.token())))
    }

    #[inline(always)]
    fn half(&self) -> Half {
        self.header().half.get()
    }

    /// Whether the object has, or had, a script half.
    #[inline]
    pub(crate) fn has_script_half(&self) -> bool {
        self.half() != Half::None
    }

    /// The VM that holds the script half, and the half's wrapper or state there.
    #[inline]
    pub(crate) fn home(&self) -> Option<(Rc<Vm>, Token)> {
        let has_home = matches!(self.half(), Half::Wrapper | Half::Owned);
        self.peek(|ties| {
            let home = ties.first.as_ref().filter(|_| has_home)?;
            Some((home.vm.get()?, home.token()))
        })
    }

    /// The home VM and the script half's wrapper, if that is rooted.
    #[inline(always)]
    pub(crate) fn rooted_home(&self) -> Option<(Rc<Vm>, Token, WrapperAddress)> {
        self.peek(|ties| {
            let home = (ties.first.as_ref()).filter(|_| self.half() == Half::Wrapper)?;
            let root = home.root?;
            Some((home.vm.get()?, home.token(), root))
        })
    }

    /// Whether this wrapper carries the script half.
    #[inline(always)]
    pub(crate) fn is_home_wrapper(&self, vm: VmId, token: Token) -> bool {
        let is_first = |ties: &Ties| {
            Some(ties.first.as_ref()?).map(|it| it.vm.id() == vm && it.token() == token)
        };
        self.half() == Half::Wrapper && self.peek(is_first) == Some(true)
    }

    /// Whether the script half's wrapper is rooted. `None` when it has no such wrapper.
    #[inline]
    pub(crate) fn is_rooted(&self) -> Option<bool> {
        if self.half() != Half::Wrapper {
            return None;
        }
        self.peek(|ties| Some(ties.first.as_ref()?.root.is_some()))
    }

    /// The slots that a script may have overridden. It has certainly not overridden any other.
    #[inline(always)]
    pub(crate) fn overridable(&self) -> SlotMask {
        self.header().overridable.get()
    }

    /// A new script half starts with all slots. A language that narrows them must see every change.
    #[inline]
    pub(crate) fn set_overridable(&self, slots: SlotMask) {
        self.header().overridable.set(slots);
    }

    /// Whether a VM that has since closed overrode this slot.
    pub(crate) fn lost_override(&self, slot: usize) -> bool {
        let ties = self.ties().borrow();
        let slots = ties
            .extras
            .as_ref()
            .and_then(|it| it.lost_overrides.as_ref());
        self.half() == Half::Lost && slots.is_none_or(|slots| slots.contains(&slot))
    }

    /// Whether the wrapper at this position among `ties` should be rooted.
    #[inline(always)]
    fn needs_root(&self, ties: &Ties, at: usize) -> bool {
        self.handle_count() > 0 || (at == 0 && self.half() == Half::Wrapper && ties.has_several())
    }

    /// Roots the wrappers that need it, and unroots the rest, which may run scripts. A language
    /// calls this after it has rescued a wrapper for which [`Hooks::root`] had failed.
    #[inline(never)]
    pub(crate) fn settle_roots(&self) {
        let mut at = 0;
        loop {
            let mut ties = self.ties().borrow_mut();
            let needs_root = self.needs_root(&ties, at);
            let has_several = ties.has_several();
            let Some(tie) = ties.get_mut(at) else {
                return;
            };
            if tie.is_state || needs_root == tie.root.is_some() {
                at += 1;
            } else if needs_root {
                tie.root = tie.vm.get().and_then(|vm| Upper::root(&*vm, tie.token()));
                at += 1;
            } else {
                drop(ties);
                self.unroot(at);
                at = 0;
            }
            // A script that has changed the ties or the counts meanwhile has settled them too.
            if !has_several {
                return;
            }
        }
    }

    #[inline]
    fn unroot(&self, at: usize) {
        let rooted = self.ties().borrow_mut().get_mut(at).and_then(|tie| {
            tie.root.take()?;
            Some((tie.vm.get()?, tie.token()))
        });
        if let Some((vm, token)) = rooted {
            Upper::unroot(&*vm, token);
        }
    }

    /// Unroots its wrapper in a VM that is closing, and whose [`Hooks::root`] now fails.
    pub(crate) fn unroot_in(&self, vm: VmId) {
        let at = self.ties().borrow().position_of_wrapper(vm);
        at.into_iter().for_each(|at| self.unroot(at));
    }

    #[inline]
    fn set_half(&self, half: Half) {
        self.header().half.set(half);
        self.set_overridable(match half {
            Half::None => SlotMask::default(),
            _ => SlotMask::ALL,
        });
        if self.state() == State::Shared {
            self.anchor();
        }
    }

    /// Fails if the object already has a script half.
    #[inline]
    pub(crate) fn check_no_script_half(&self) -> Result<()> {
        match self.has_script_half() {
            true => Err(self.lives_elsewhere()),
            false => Ok(()),
        }
    }

    #[cold]
    fn lives_elsewhere(&self) -> Error {
        let place = self
            .home()
            .map_or("a VM that has closed".to_owned(), |(vm, _)| {
                format!("another VM ({})", Upper::language_name(&*vm))
            });
        let message = format!("this {}'s script fields live in {place}", self.class_name());
        Error::of(ErrorKind::Member, message)
    }

    /// Makes `state` the script half, in a language that has no collector. The object passes
    /// it to [`Hooks::release`] when it dies. On failure the caller still owns it.
    #[inline]
    pub(crate) fn own_state(&self, vm: &VmRef, state: Token) -> Result<()> {
        self.check_no_script_half()?;
        let mut ties = self.ties().borrow_mut();
        let at = ties.push(Tie::new(vm, state, true));
        ties.move_to_front(at);
        drop(ties);
        self.set_half(Half::Owned);
        Ok(())
    }

    /// What [`own_state`](Self::own_state) was given, if that was in this VM.
    #[inline]
    pub(crate) fn owned_state(&self, vm: VmId) -> Option<Token> {
        self.peek(|ties| {
            let state = ties.first.as_ref();
            Some(state.filter(|it| it.is_state && it.vm.id() == vm)?.token())
        })
    }

    /// Separates the object from its script half, and remembers which slots the half had
    /// `overridden`.
    pub(crate) fn lose_half(&self, overridden: Option<Box<[usize]>>) {
        let keep = self.keep();
        let mut ties = keep.ties().borrow_mut();
        let state = (keep.half() == Half::Owned).then(|| ties.remove(0));
        let half = match overridden {
            Some(slots) if slots.is_empty() => Half::None,
            slots => {
                ties.extras().lost_overrides = slots;
                Half::Lost
            }
        };
        drop(ties);
        keep.set_half(half);
        drop(state);
        keep.settle_roots();
    }

    /// Forgets its wrapper at this position, and with that any script half that the wrapper had.
    fn forget_wrapper(&self, at: usize) {
        self.ties().borrow_mut().remove(at);
        if at == 0 && self.half() == Half::Wrapper {
            self.set_half(Half::Lost);
        }
    }

    /// The counts held by Rust, and by Rhai values.
    #[inline]
    pub(crate) fn handle_count(&self) -> usize {
        self.header().handles.get() as usize
    }

    /// The counts held by running calls and by wrappers.
    #[inline]
    pub(crate) fn keep_count(&self) -> usize {
        self.header().keeps.get() as usize
    }

    /// Runs `body` on the live views into the object. It must not drop one.
    pub(crate) fn views<R>(&self, body: impl FnOnce(&mut <Upper as Hooks>::Views) -> R) -> R {
        body(&mut self.ties().borrow_mut().extras().views)
    }

    /// Whether `test` holds for the live views, if there have ever been any. It must run no other code.
    #[inline(always)]
    pub(crate) fn has_views(&self, test: impl FnOnce(&<Upper as Hooks>::Views) -> bool) -> bool {
        self.peek(|ties| Some(test(&ties.extras.as_ref()?.views))) == Some(true)
    }

    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.header().watched.get()
    }

    /// Says whether [`Hooks::before_change`] is due before an exclusive borrow.
    pub(crate) fn set_watched(&self, is_watched: bool) {
        self.header().watched.set(is_watched);
    }

    /// Notes that a view which does not keep the object alive now leads into it.
    pub(crate) fn note_guest_view(&self) {
        self.header().has_guest_views.set(true);
    }

    pub(crate) fn add_dependent(&self, dependent: Weak<dyn Dependent>) {
        let mut ties = self.ties().borrow_mut();
        let all = &mut ties.extras().dependents;
        if all.len() == all.capacity() {
            all.retain(|it| it.strong_count() > 0);
            all.reserve(all.len());
        }
        all.push(dependent);
    }

    pub(crate) fn dependents(&self) -> Vec<Rc<dyn Dependent>> {
        let ties = self.ties().borrow();
        let all = ties.extras.iter().flat_map(|it| &it.dependents);
        all.filter_map(Weak::upgrade).collect()
    }

    /// Tells them that the object is gone.
    pub(super) fn end_dependents(&self) {
        let all = self.dependents().into_iter();
        all.for_each(Dependent::owner_is_gone);
    }

    /// Records interfaces that a script class implements beside its native base.
    pub(crate) fn add_interfaces(&self, interfaces: &[&'static Class]) {
        self.ties().borrow_mut().extras().interfaces = interfaces.into();
    }

    pub(crate) fn added_interfaces(&self) -> Box<[&'static Class]> {
        let ties = self.ties().borrow();
        let extras = ties.extras.as_ref();
        extras.map(|it| it.interfaces.clone()).unwrap_or_default()
    }

    /// Whether the object is a `class`, or derives from it or implements it.
    #[inline]
    pub(crate) fn is_a(&self, class: &'static Class) -> bool {
        self.is_exactly(class) || self.descends_from(class)
    }

    /// Whether `class` is known to be its most derived native class.
    #[inline(always)]
    pub(crate) fn is_exactly(&self, class: &'static Class) -> bool {
        self.header()
            .class
            .get()
            .is_some_and(|own| std::ptr::eq(own, class))
    }

    #[inline(never)]
    fn descends_from(&self, class: &'static Class) -> bool {
        let derives = |own| Upper::derives_from(own, class);
        let has_added = |it: &Extras| it.interfaces.iter().copied().any(derives);
        self.class().is_some_and(derives)
            || (self.ties().borrow().extras.as_deref()).is_some_and(has_added)
    }
}

/// A wrapper's count on its object. While it exists, [`Raw::wrapper`] finds the wrapper.
pub(crate) struct Link {
    object: Keep,
    vm: VmId,
    token: u32,
    is_home: bool,
}

impl Link {
    /// Registers `token` as the object's wrapper in `vm`, in place of any earlier one.
    ///
    /// If the object has handles or other wrappers, [`Raw::settle_roots`] must follow, once
    /// [`Hooks::root`] can find the wrapper.
    #[inline(always)]
    pub fn new(object: &Raw, vm: &VmRef, token: Token) -> Self {
        let keep = object.keep();
        if object.wrapper(vm.id()).is_some() {
            std::hint::cold_path();
            let at = object.ties().borrow().position_of_wrapper(vm.id());
            at.into_iter().for_each(|at| object.forget_wrapper(at));
        }
        object.ties().borrow_mut().push(Tie::new(vm, token, false));
        Self {
            object: keep,
            vm: vm.id(),
            token: narrow(token),
            is_home: false,
        }
    }

    /// Like [`new`](Self::new), for the first wrapper of an object that a script has just allocated.
    /// That needs no root.
    #[inline(always)]
    pub fn first(object: &Raw, vm: &VmRef, token: Token) -> Self {
        Self::tie_first(object, vm, token, false)
    }

    #[inline(always)]
    fn tie_first(object: &Raw, vm: &VmRef, token: Token, is_home: bool) -> Self {
        let mut ties = object.ties().borrow_mut();
        assert!(object.handle_count() == 0 && ties.first.is_none());
        ties.first = Some(Tie::new(vm, token, false));
        drop(ties);
        if is_home {
            object.set_half(Half::Wrapper);
        }
        Self {
            object: object.keep(),
            vm: vm.id(),
            token: narrow(token),
            is_home,
        }
    }

    /// The same for a wrapper that carries the script half.
    #[inline(always)]
    pub fn new_home(object: &Raw, vm: &VmRef, token: Token) -> Self {
        Self::tie_first(object, vm, token, true)
    }

    #[inline]
    pub fn object(&self) -> &Raw {
        &self.object
    }

    #[inline]
    pub fn is_home(&self) -> bool {
        self.is_home
    }

    /// Its position among the object's ties, if it is still the object's wrapper.
    #[inline]
    fn position(&self) -> Option<usize> {
        let is_own = |it: &Tie| it.is_wrapper_in(self.vm) && it.token() == self.token as Token;
        self.object.ties().borrow().iter().position(is_own)
    }

    /// Whether this is still the object's wrapper, and is or should be rooted.
    #[inline]
    pub fn needs_root(&self) -> bool {
        let (object, at) = (&self.object, self.position());
        at.is_some_and(|at| object.needs_root(&object.ties().borrow(), at))
    }

    /// Makes this wrapper the carrier of the script half. Call it before giving the wrapper any
    /// state. It may call [`Hooks::root`], and runs no script.
    pub fn make_home(&mut self) -> Result<()> {
        if !self.is_home {
            self.object.check_no_script_half()?;
            let replaced = || Error::of(ErrorKind::Gone, "this value has been finalized");
            let at = self.position().ok_or_else(replaced)?;
            self.is_home = true;
            self.object.ties().borrow_mut().move_to_front(at);
            self.object.set_half(Half::Wrapper);
            self.object.settle_roots();
        }
        Ok(())
    }

    /// Unties a wrapper whose object lives on.
    #[inline(never)]
    fn untie(&self) {
        let object = &self.object;
        if let Some(at) = self.position() {
            object.forget_wrapper(at);
        }
        let mut ties = object.ties().borrow_mut();
        let wanted_anchor = |it: &mut Extras| std::mem::take(&mut it.wants_anchor);
        let loses_anchor =
            !ties.has_wrapper() && ties.extras.as_deref_mut().is_some_and(wanted_anchor);
        drop(ties);
        if loses_anchor {
            object.anchor();
        }
        object.settle_roots();
    }
}

impl Drop for Link {
    #[inline(always)]
    fn drop(&mut self) {
        // If the object dies with this count, nothing needs settling. The wrapper's views end now.
        if (self.object.handle_count(), self.object.keep_count()) != (0, 1) {
            return self.untie();
        }
        let mut ties = self.object.ties().borrow_mut();
        if ties.first.as_ref().is_some_and(|it| !it.is_state) {
            ties.first = None;
        }
        ties.extras.iter_mut().for_each(|it| it.others.clear());
    }
}
