//! What ties an object to its wrappers and to its script half.
//!
//! An object has at most one wrapper in each VM, which is rooted while Rust holds the object. So a
//! script's weak table keeps its entry for as long as the object lasts.
//!
//! The first VM to give an object script state (a subclass or a script field) is its home. In a
//! language with a collector the state hangs off that wrapper, which other wrappers root too.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use smallvec::SmallVec;

use super::hooks::{Class, Hooks, Upper, Vm};
use super::raw::{Keep, Raw, State};
use super::shared::Share;
use super::{Token, VmId};
use crate::{Error, ErrorKind, Result};

/// A call of an override reads only `half`, which is last so that it is near the header's flags.
#[derive(Default)]
#[repr(C)]
pub(super) struct Links {
    wrappers: SmallVec<[Wrapper; 1]>,
    pub extras: Option<Box<Extras>>,
    half: Half,
}

/// What most objects never need.
#[derive(Default)]
pub(super) struct Extras {
    pub views: <Upper as Hooks>::Views,
    /// Interfaces that a script class adds to its native base.
    interfaces: Box<[&'static Class]>,
    pub share: Option<Rc<Share>>,
    /// Whether the engine's own pointers should root its wrappers, even with no script state.
    pub wants_anchor: bool,
    dependents: Vec<Weak<dyn Dependent>>,
}

/// Something that ends when an object is destroyed, such as its task.
pub(crate) trait Dependent: std::any::Any {
    fn owner_is_gone(self: Rc<Self>);
}

struct Wrapper {
    id: VmId,
    vm: Rc<Vm>,
    token: Token,
    is_rooted: bool,
    views: <Upper as Hooks>::WrapperViews,
}

impl Links {
    pub fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    pub fn has_no_wrapper(&self) -> bool {
        self.wrappers.is_empty()
    }

    fn is_home(&self, wrapper: &Wrapper) -> bool {
        matches!(&self.half, Half::Wrapper { vm, .. } if Rc::ptr_eq(vm, &wrapper.vm))
    }

    fn needs_root(&self, wrapper: &Wrapper, handles: usize) -> bool {
        handles > 0 || (self.wrappers.len() > 1 && self.is_home(wrapper))
    }
}

#[derive(Default)]
enum Half {
    #[default]
    None,
    /// The state hangs off the wrapper `token`.
    Wrapper { vm: Rc<Vm>, token: Token },
    /// The object owns the state, since its language has no collector.
    Owned(OwnedState),
    /// The VM has closed. These slots were overridden; `None` when that is not known.
    Lost(Option<Box<[usize]>>),
}

struct OwnedState {
    id: VmId,
    vm: Rc<Vm>,
    token: Token,
}

impl Drop for OwnedState {
    fn drop(&mut self) {
        Upper::release(&*self.vm, self.token);
    }
}

impl Raw {
    fn links(&self) -> &RefCell<Links> {
        &self.header().links
    }

    /// The object's wrapper in this VM.
    #[inline]
    pub(crate) fn wrapper(&self, vm: VmId) -> Option<Token> {
        let links = self.links().borrow();
        Some(links.wrappers.iter().find(|it| it.id == vm)?.token)
    }

    /// Runs `body` on the views of its wrapper in this VM. It must run no other code.
    #[inline(always)]
    pub(crate) fn with_wrapper_views<R>(
        &self,
        vm: VmId,
        body: impl FnOnce(&<Upper as Hooks>::WrapperViews) -> R,
    ) -> Option<R> {
        let links = self.links().borrow();
        Some(body(&links.wrappers.iter().find(|it| it.id == vm)?.views))
    }

    /// Gives `visit` the views of each wrapper in turn, and a way to ask [`Hooks::is_in_memory`],
    /// until it returns something. It must run no other code.
    #[inline(always)]
    pub(crate) fn find_in_wrapper_views<R>(
        &self,
        mut visit: impl FnMut(&<Upper as Hooks>::WrapperViews, &dyn Fn() -> bool) -> Option<R>,
    ) -> Option<R> {
        let links = self.links().borrow();
        let mut wrappers = links.wrappers.iter();
        wrappers.find_map(|it| visit(&it.views, &|| Upper::is_in_memory(&*it.vm, it.token)))
    }

    /// Whether its wrapper in this VM is rooted.
    pub(crate) fn is_rooted_in(&self, vm: VmId) -> bool {
        let links = self.links().borrow();
        links.wrappers.iter().any(|it| it.id == vm && it.is_rooted)
    }

    /// Whether a script is known to hold one of its wrappers.
    pub(super) fn is_wrapper_held(&self) -> bool {
        let links = self.links().borrow();
        let mut wrappers = links.wrappers.iter();
        wrappers.any(|it| Upper::is_held_by_script(&*it.vm, it.token))
    }

    /// Whether the object has, or had, a script half.
    #[inline]
    pub(crate) fn has_script_half(&self) -> bool {
        self.header().has_script_half.get()
    }

    /// The VM that holds the script half, and the half's wrapper or state there.
    #[inline]
    pub(crate) fn home(&self) -> Option<(Rc<Vm>, Token)> {
        match &self.links().borrow().half {
            Half::Wrapper { vm, token, .. } => Some((Rc::clone(vm), *token)),
            // Out of line, since a match of four cases would become a slower jump table.
            other => crate::sys::out_of_line(move || match other {
                Half::Owned(OwnedState { vm, token, .. }) => Some((Rc::clone(vm), *token)),
                _ => None,
            }),
        }
    }

    /// Like [`home`](Self::home), but only if the script half is stored on a wrapper.
    #[inline(always)]
    pub(crate) fn home_wrapper(&self) -> Option<(Rc<Vm>, Token)> {
        // SAFETY: nothing else runs while the reference exists.
        match &unsafe { self.links().try_borrow_unguarded() }.ok()?.half {
            Half::Wrapper { vm, token } => Some((Rc::clone(vm), *token)),
            _ => None,
        }
    }

    /// Whether the script half's wrapper is rooted. `None` when it has no such wrapper.
    #[inline]
    pub(crate) fn is_rooted(&self) -> Option<bool> {
        self.header().rooted.get()
    }

    /// Whether the last call of this slot, or of one that shares its bit, found no override.
    #[inline]
    pub(crate) fn seemed_to_inherit(&self, slot: usize) -> bool {
        self.header().inherited.get() >> (slot % 16) & 1 == 1
    }

    #[inline]
    pub(crate) fn note_inherited(&self, slot: usize, inherited: bool) {
        let (bits, at) = (&self.header().inherited, slot % 16);
        bits.set(bits.get() & !(1 << at) | u16::from(inherited) << at);
    }

    /// Whether a VM that has since closed overrode this slot.
    pub(crate) fn lost_override(&self, slot: usize) -> bool {
        match &self.links().borrow().half {
            Half::Lost(slots) => slots.as_ref().is_none_or(|slots| slots.contains(&slot)),
            _ => false,
        }
    }

    /// Roots the wrappers that need it, and unroots the rest, which may run scripts. A language
    /// calls this after it has rescued a wrapper for which [`Hooks::root`] had failed.
    #[inline(never)]
    pub(crate) fn settle_roots(&self) {
        let mut at = 0;
        loop {
            let links = self.links().borrow();
            let Some(wrapper) = links.wrappers.get(at) else {
                return;
            };
            let needs_root = links.needs_root(wrapper, self.handle_count());
            if needs_root == wrapper.is_rooted {
                at += 1;
            } else if needs_root {
                let is_rooted = Upper::root(&*wrapper.vm, wrapper.token);
                drop(links);
                self.set_rooted(at, is_rooted);
                at += 1;
            } else {
                drop(links);
                self.unroot(at);
                at = 0;
            }
        }
    }

    fn unroot(&self, at: usize) {
        self.set_rooted(at, false);
        let links = self.links().borrow();
        let (vm, token) = (Rc::clone(&links.wrappers[at].vm), links.wrappers[at].token);
        drop(links);
        Upper::unroot(&*vm, token);
    }

    /// Unroots its wrapper in a VM that is closing, and whose [`Hooks::root`] now fails.
    pub(crate) fn unroot_in(&self, vm: VmId) {
        let is_due = |it: &Wrapper| it.id == vm && it.is_rooted;
        let at = self.links().borrow().wrappers.iter().position(is_due);
        at.into_iter().for_each(|at| self.unroot(at));
    }

    fn set_rooted(&self, at: usize, is_rooted: bool) {
        let mut links = self.links().borrow_mut();
        links.wrappers[at].is_rooted = is_rooted;
        if links.is_home(&links.wrappers[at]) {
            self.header().rooted.set(Some(is_rooted));
        }
    }

    fn set_half(&self, half: Half) -> Half {
        self.header()
            .has_script_half
            .set(!matches!(half, Half::None));
        self.header().rooted.set(match &half {
            Half::Wrapper { vm, .. } => Some(self.is_rooted_in(Upper::vm_id(&**vm))),
            _ => None,
        });
        let old = std::mem::replace(&mut self.links().borrow_mut().half, half);
        if self.state() == State::Shared {
            self.anchor();
        }
        old
    }

    /// Fails if the object already has a script half.
    pub(crate) fn check_no_script_half(&self) -> Result<()> {
        if !self.has_script_half() {
            return Ok(());
        }
        let place = self
            .home()
            .map_or("a VM that has closed".to_owned(), |(vm, _)| {
                format!("another VM ({})", Upper::language_name(&*vm))
            });
        let message = format!("this {}'s script fields live in {place}", self.class_name());
        Err(Error::of(ErrorKind::Member, message))
    }

    /// Makes `state` the script half, in a language that has no collector. The object passes
    /// it to [`Hooks::release`] when it dies. On failure the caller still owns it.
    pub(crate) fn own_state(&self, vm: Rc<Vm>, state: Token) -> Result<()> {
        self.check_no_script_half()?;
        let (id, token) = (Upper::vm_id(&*vm), state);
        self.set_half(Half::Owned(OwnedState { id, vm, token }));
        Ok(())
    }

    /// What [`own_state`](Self::own_state) was given, if that was in this VM.
    #[inline]
    pub(crate) fn owned_state(&self, vm: VmId) -> Option<Token> {
        match &self.links().borrow().half {
            Half::Owned(state) if state.id == vm => Some(state.token),
            _ => None,
        }
    }

    /// Separates the object from its script half, and remembers which slots the half had
    /// `overridden`.
    pub(crate) fn lose_half(&self, overridden: Option<Box<[usize]>>) {
        let keep = self.keep();
        let lost = match overridden {
            Some(slots) if slots.is_empty() => Half::None,
            slots => Half::Lost(slots),
        };
        drop(keep.set_half(lost));
        keep.settle_roots();
    }

    /// The counts held by Rust, and by Rhai values.
    pub(crate) fn handle_count(&self) -> usize {
        self.header().handles.get()
    }

    /// The counts held by running calls and by wrappers.
    pub(crate) fn keep_count(&self) -> usize {
        self.header().keeps.get()
    }

    /// Runs `body` on the live views into the object. It must not drop one.
    pub(crate) fn views<R>(&self, body: impl FnOnce(&mut <Upper as Hooks>::Views) -> R) -> R {
        body(&mut self.links().borrow_mut().extras().views)
    }

    /// Whether `test` holds for the live views, if there have ever been any.
    #[inline(always)]
    pub(crate) fn has_views(&self, test: impl FnOnce(&<Upper as Hooks>::Views) -> bool) -> bool {
        let links = self.links().borrow();
        links.extras.as_ref().is_some_and(|it| test(&it.views))
    }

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
        let mut links = self.links().borrow_mut();
        let all = &mut links.extras().dependents;
        if all.len() == all.capacity() {
            all.retain(|it| it.strong_count() > 0);
            all.reserve(all.len());
        }
        all.push(dependent);
    }

    pub(crate) fn dependents(&self) -> Vec<Rc<dyn Dependent>> {
        let links = self.links().borrow();
        let all = links.extras.iter().flat_map(|it| &it.dependents);
        all.filter_map(Weak::upgrade).collect()
    }

    /// Tells them that the object is gone.
    pub(super) fn end_dependents(&self) {
        let all = self.dependents().into_iter();
        all.for_each(Dependent::owner_is_gone);
    }

    /// Records interfaces that a script class implements beside its native base.
    pub(crate) fn add_interfaces(&self, interfaces: &[&'static Class]) {
        self.links().borrow_mut().extras().interfaces = interfaces.into();
    }

    pub(crate) fn added_interfaces(&self) -> Box<[&'static Class]> {
        let links = self.links().borrow();
        let extras = links.extras.as_ref();
        extras.map(|it| it.interfaces.clone()).unwrap_or_default()
    }

    /// Whether the object is a `class`, or derives from it or implements it.
    #[inline]
    pub(crate) fn is_a(&self, class: &'static Class) -> bool {
        let own = self.header().class.get();
        own.is_some_and(|own| std::ptr::eq(own, class)) || self.descends_from(class)
    }

    #[inline(never)]
    fn descends_from(&self, class: &'static Class) -> bool {
        let derives = |own| Upper::derives_from(own, class);
        let has_added = |it: &Extras| it.interfaces.iter().copied().any(derives);
        self.class().is_some_and(derives)
            || (self.links().borrow().extras.as_deref()).is_some_and(has_added)
    }
}

/// A wrapper's count on its object. While it exists, [`Raw::wrapper`] finds the wrapper.
pub(crate) struct Link {
    object: Keep,
    vm: VmId,
    token: Token,
    is_home: bool,
}

impl Link {
    /// Registers `token` as the object's wrapper in `vm`, in place of any earlier one.
    ///
    /// [`Raw::settle_roots`] must follow, once [`Hooks::root`] can find the wrapper.
    #[inline(always)]
    pub fn new(object: &Raw, vm: Rc<Vm>, token: Token) -> Self {
        let (id, mut links) = (Upper::vm_id(&*vm), object.links().borrow_mut());
        if !links.has_no_wrapper() {
            links.wrappers.retain(|it| it.id != id);
        }
        links.wrappers.push(Wrapper {
            id,
            vm,
            token,
            is_rooted: false,
            views: Default::default(),
        });
        Self {
            object: object.keep(),
            vm: id,
            token,
            is_home: false,
        }
    }

    /// Like [`new`](Self::new), for the first wrapper of an object that a script's subclass has
    /// just allocated. The wrapper carries the script half, and needs no root.
    #[inline(always)]
    pub fn new_home(object: &Raw, vm: Rc<Vm>, token: Token) -> Self {
        let header = object.header();
        assert!(object.handle_count() == 0 && !header.has_script_half.replace(true));
        header.rooted.set(Some(false));
        let mut link = Self::new(object, Rc::clone(&vm), token);
        object.links().borrow_mut().half = Half::Wrapper { vm, token };
        link.is_home = true;
        link
    }

    #[inline]
    pub fn object(&self) -> &Raw {
        &self.object
    }

    #[inline]
    pub fn is_home(&self) -> bool {
        self.is_home
    }

    /// Whether this is still the object's wrapper, and is or should be rooted.
    pub fn needs_root(&self) -> bool {
        let links = self.object.links().borrow();
        let own = (links.wrappers.iter()).find(|it| (it.id, it.token) == (self.vm, self.token));
        own.is_some_and(|it| links.needs_root(it, self.object.handle_count()))
    }

    /// Makes this wrapper the carrier of the script half. Call it before giving the wrapper any
    /// state. It may call [`Hooks::root`], and runs no script.
    pub fn make_home(&mut self, vm: Rc<Vm>) -> Result<()> {
        if !self.is_home {
            self.object.check_no_script_half()?;
            self.is_home = true;
            let token = self.token;
            self.object.set_half(Half::Wrapper { vm, token });
            self.object.settle_roots();
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let (object, own) = (&self.object, (self.vm, self.token));
        let mut links = object.links().borrow_mut();
        if (object.handle_count(), object.keep_count()) == (0, 1) {
            // The object dies with this count, so nothing needs settling.
            return links.wrappers.clear();
        }
        links.wrappers.retain(|it| (it.id, it.token) != own);
        let wanted_anchor = |it: &mut Extras| std::mem::take(&mut it.wants_anchor);
        let loses_anchor =
            links.has_no_wrapper() && links.extras.as_deref_mut().is_some_and(wanted_anchor);
        drop(links);
        if loses_anchor {
            object.anchor();
        }
        // After its VM has closed, the object may have found another home.
        let home = || object.home().map(|(vm, token)| (Upper::vm_id(&*vm), token));
        if self.is_home && home() == Some(own) {
            object.set_half(Half::Lost(None));
        }
        object.settle_roots();
    }
}
