//! Putting a value into an object, borrowing it, and taking it out.

use std::any::{Any, TypeId};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::borrow::{Claim, Flag, Ref, RefMut};
use super::hooks::{Class, Hooks, Upper};
use super::pointer::Intent;
use super::raw::{Keep, Raw, State};
use super::{HEAP, note_change};
use crate::{Error, ErrorKind, Result};

impl Raw {
    pub(crate) fn new<T: 'static>(value: T, class: Option<&'static Class>) -> Self {
        let raw = Self::allocate::<T>(true);
        raw.header().class.set(class);
        raw.put(value);
        raw
    }

    /// Storage for a value that a script owns, which is no object to the collector.
    pub(crate) fn storage(value: Box<dyn Any>) -> Self {
        Self::unlisted(value)
    }

    /// It is in no thread's list or slab, so a view that Python passes between threads may hold it.
    pub(crate) fn unlisted<T: 'static>(value: T) -> Self {
        let raw = Self::allocate::<T>(false);
        raw.put(value);
        raw
    }

    /// Room for a `T`, as yet without one.
    #[inline(never)]
    pub(crate) fn unbuilt<T: 'static>() -> Self {
        Self::allocate::<T>(true)
    }

    /// An instance of `class` for a script to initialise.
    pub(crate) fn blank<T: 'static>(class: &'static Class) -> Self {
        let raw = Self::allocate::<T>(true);
        raw.header().class.set(Some(class));
        if Upper::is_interface(class) {
            raw.header().state.set(State::Scripted);
        }
        raw
    }

    #[inline]
    pub(super) fn put<T: 'static>(&self, value: T) {
        let header = self.header();
        assert!(self.holds::<T>() && header.state.get() == State::Unbuilt);
        // SAFETY: the room was allocated for a `T`, and is empty.
        unsafe { header.value.get().cast::<T>().write(value) };
        header.state.set(State::Owned);
        header.flag.set_present(true);
    }

    /// Gives a blank instance the value that its native constructor made.
    pub(crate) fn build<T: 'static>(&self, value: T) -> Result<()> {
        self.check_blank(TypeId::of::<T>())?;
        self.put(value);
        Ok(())
    }

    /// Fails unless this is a blank instance that waits for a value of type `id`.
    #[inline]
    pub(crate) fn check_blank(&self, id: TypeId) -> Result<()> {
        match (self.header().meta.id == id, self.state()) {
            (true, State::Unbuilt) => Ok(()),
            (is_that_type, _) => Err(self.not_blank(is_that_type)),
        }
    }

    #[cold]
    fn not_blank(&self, is_right_type: bool) -> Error {
        let name = self.class_name();
        if is_right_type {
            let why = "is already initialised: call the base's init only once";
            return Error::new(format_args!("this {name} {why}"));
        }
        let message = format!("this object derives from {name}, so call {name}'s init");
        Error::of(ErrorKind::Type, message)
    }

    /// Exposes `value` as an object until `body` returns.
    pub(super) fn lend<T: 'static, R>(value: &mut T, body: impl FnOnce(Self) -> R) -> R {
        Self::lend_in(None, Lent::Exclusive(value), body)
    }

    /// Like [`lend`](Self::lend), but reuses the object of an earlier loan if nothing else refers
    /// to it.
    pub(crate) fn lend_in<T: 'static, R>(
        reusable: Option<Self>,
        value: Lent<'_, T>,
        body: impl FnOnce(Self) -> R,
    ) -> R {
        struct Loan(Raw);
        impl Drop for Loan {
            fn drop(&mut self) {
                if self.0.header().flag.is_borrowed() {
                    eprintln!(
                        "yaga: a lent {} is still borrowed as its loan ends",
                        self.0.class_name()
                    );
                    std::process::abort();
                }
                if self.0.state() == State::Lent {
                    self.0.vacate(State::Returned);
                    self.0.end_dependents();
                }
            }
        }
        let reusable = reusable.filter(|it| it.holds::<T>() && it.is_gone() && it.is_only_count());
        let loan = Loan(reusable.unwrap_or_else(|| Self::allocate::<T>(true)));
        let header = loan.0.header();
        let (value, is_shared) = match value {
            Lent::Exclusive(it) => (NonNull::from(it), false),
            Lent::Shared(it) => (NonNull::from(it), true),
        };
        header.value.set(value.cast());
        header.state.set(State::Lent);
        header.flag.set_present(true);
        // This claim refuses every exclusive borrow, and ends before the loan does.
        let _reading = is_shared.then(|| header.flag.share());
        body(loan.0.clone())
    }

    fn vacate(&self, state: State) -> State {
        note_change();
        self.header().flag.set_present(false);
        self.header().state.replace(state)
    }

    /// Drops the value now. A lent or shared value is only withdrawn.
    pub(crate) fn destroy(&self) -> Result<()> {
        if self.is_borrowed() {
            return Err(self.refusal());
        }
        if self.is_gone() {
            return Ok(());
        }
        // The value's own drop may release every other count on it.
        let keep = self.keep();
        match keep.vacate(State::Destroyed) {
            // SAFETY: it owned a value that nothing borrows, and now counts as empty.
            State::Owned => unsafe { keep.header().any().drop_in_place() },
            State::Shared => keep.detach(),
            _ => {}
        }
        keep.end_dependents();
        Ok(())
    }

    pub(super) fn take<T: 'static>(&self) -> Result<T> {
        self.move_out().inspect(|_| self.end_dependents())
    }

    /// Like [`take`](Self::take), but leaves its tasks running, for a caller that gives the object
    /// another value.
    pub(super) fn move_out<T: 'static>(&self) -> Result<T> {
        self.give_up(TypeId::of::<T>())?;
        // SAFETY: it owned a `T` that nothing borrows, and now counts as empty.
        Ok(unsafe { self.header().value.get().cast::<T>().read() })
    }

    /// Marks the object as empty, if its value is of the type `id` and not borrowed. The caller
    /// then moves the value out.
    fn give_up(&self, id: TypeId) -> Result<()> {
        self.before_change();
        if self.state() == State::Shared {
            let name = self.class_name();
            let message = format_args!("cannot take a {name} out of a shared pointer");
            return Err(Error::new(message));
        }
        if self.is_borrowed() || !matches!(self.state(), State::Owned | State::Lent) {
            return Err(self.refusal());
        }
        let name = self.class_name();
        if self.state() == State::Lent {
            let message = format_args!("cannot take a {name} that is only lent");
            return Err(Error::new(message));
        }
        if self.header().meta.id != id {
            let message = format!("cannot take only the base of a {name}: downcast it first");
            return Err(Error::of(ErrorKind::Type, message));
        }
        self.vacate(State::Destroyed);
        Ok(())
    }

    #[inline]
    pub(crate) fn state(&self) -> State {
        self.header().state.get()
    }

    #[inline]
    pub(crate) fn is_gone(&self) -> bool {
        matches!(self.state(), State::Destroyed | State::Returned)
    }

    pub(crate) fn is_borrowed_exclusively(&self) -> bool {
        self.header().flag.is_exclusive()
    }

    /// Tells the views that Rust code is about to be able to change the value.
    #[inline(always)]
    pub(crate) fn before_change(&self) {
        note_change();
        if self.is_watched() {
            Upper::before_change(self);
        }
    }

    pub(crate) fn is_borrowed(&self) -> bool {
        self.header().flag.is_borrowed() || (self.state() == State::Shared && self.has_session())
    }

    /// Fails if the object is gone or not yet initialised.
    #[inline]
    pub(crate) fn check_usable(&self) -> Result<()> {
        match self.state() {
            State::Owned | State::Lent | State::Shared | State::Scripted => Ok(()),
            State::Unbuilt if HEAP.with(|it| it.is_loading.get()) => Ok(()),
            State::Unbuilt | State::Destroyed | State::Returned => Err(self.refusal()),
        }
    }

    #[inline]
    pub(crate) fn holds<T: ?Sized + 'static>(&self) -> bool {
        self.header().meta.id == TypeId::of::<T>()
    }

    /// The most derived native class, if the value's type is exported.
    #[inline]
    pub(crate) fn class(&self) -> Option<&'static Class> {
        let header = self.header();
        if header.class.get().is_none() {
            header.class.set(Upper::classes(header.meta.id).next());
        }
        header.class.get()
    }

    /// The same, if that has been looked up. A wrapped object's has.
    #[inline(always)]
    pub(crate) fn known_class(&self) -> Option<&'static Class> {
        self.header().class.get()
    }

    /// Like [`class`](Self::class), for a caller that knows one of its classes. That decides which
    /// class is meant when two modules export one Rust type.
    #[inline]
    pub(crate) fn class_or(&self, known: &'static Class) -> &'static Class {
        let header = self.header();
        if header.class.get().is_none() && header.meta.id == Upper::stored_type(known) {
            header.class.set(Some(known));
        }
        self.class().unwrap_or(known)
    }

    pub(crate) fn class_name(&self) -> &'static str {
        self.class()
            .map_or_else(self.header().meta.name, Upper::class_name)
    }

    /// The value's type, the flag that guards it, and its address, which is valid under a claim.
    #[inline(always)]
    pub(crate) fn parts(&self) -> (&TypeId, &Flag, NonNull<u8>) {
        let header = self.header();
        (&header.meta.id, &header.flag, header.value.get())
    }

    /// Claims the value, if it is exactly of the type `id` and is free.
    #[inline(always)]
    pub(crate) fn claim(
        &self,
        id: &TypeId,
        is_exclusive: bool,
    ) -> Option<(NonNull<()>, Claim<'_>)> {
        let header = self.header();
        let claim = (header.meta.id == *id).then(|| header.flag.take(is_exclusive))??;
        Some((header.value.get().cast(), claim))
    }

    /// The same, with a claim that keeps the object alive.
    #[inline(always)]
    pub(crate) fn claim_kept(
        &self,
        id: &TypeId,
        is_exclusive: bool,
    ) -> Option<(NonNull<()>, Claim<'static>)> {
        let (value, claim) = self.claim(id, is_exclusive)?;
        // SAFETY: the claim is on this object's flag.
        Some((value, unsafe { claim.kept_by(self.keep()) }))
    }

    /// Borrows the value, if it is exactly a `T` and is free.
    #[inline(always)]
    pub(crate) fn try_borrow<T: 'static>(&self) -> Option<Ref<'_, T>> {
        let header = self.header();
        let claim = self.holds::<T>().then(|| header.flag.share())??;
        // SAFETY: a claim is granted only while there is a value, and it is a `T`.
        Some(unsafe { Ref::new(header.value.get().cast(), claim) })
    }

    /// Like [`try_borrow`](Self::try_borrow), but exclusive.
    #[inline(always)]
    pub(crate) fn try_borrow_mut<T: 'static>(&self) -> Option<RefMut<'_, T>> {
        self.before_change();
        let header = self.header();
        let claim = self.holds::<T>().then(|| header.flag.exclude())??;
        // SAFETY: a claim is granted only while there is a value, and it is a `T`.
        Some(unsafe { RefMut::new(header.value.get().cast(), claim) })
    }

    /// Borrows the value, or its base of type `T`.
    #[inline]
    pub(crate) fn borrow<T: 'static>(&self) -> Result<Ref<'_, T>> {
        self.try_borrow().map_or_else(|| self.borrow_base(), Ok)
    }

    #[inline(never)]
    fn borrow_base<T: 'static>(&self) -> Result<Ref<'_, T>> {
        let base = self.keep().lock(Some(TypeId::of::<T>()))?;
        Ref::narrow(base, <dyn Any>::downcast_ref).ok_or_else(|| self.unrelated())
    }

    /// Borrows the value exclusively, or its base of type `T`.
    #[inline]
    pub(crate) fn borrow_mut<T: 'static>(&self) -> Result<RefMut<'_, T>> {
        self.try_borrow_mut()
            .map_or_else(|| self.borrow_base_mut(), Ok)
    }

    #[inline(never)]
    fn borrow_base_mut<T: 'static>(&self) -> Result<RefMut<'_, T>> {
        let base = self.keep().lock_mut(Some(TypeId::of::<T>()))?;
        RefMut::narrow(base, <dyn Any>::downcast_mut).ok_or_else(|| self.unrelated())
    }

    /// Why the value cannot be borrowed.
    #[cold]
    pub(super) fn refusal(&self) -> Error {
        let name = if self.holds::<Box<dyn Any>>() {
            "value"
        } else {
            self.class_name()
        };
        match self.state() {
            State::Owned | State::Lent | State::Shared => Error::of(
                ErrorKind::Borrow,
                format_args!(
                    "this {name} is already borrowed by a call that is still running{}",
                    match BUFFERS.load(Ordering::Relaxed) {
                        0 => "",
                        _ =>
                            ", or by a buffer of its numbers, such as a numpy array, that is still alive",
                    }
                ),
            ),
            State::Unbuilt => {
                let how = self.home().map_or_else(
                    || "the base's init".to_owned(),
                    |(vm, _)| Upper::base_init(&*vm, name),
                );
                Error::new(format_args!(
                    "this {name} is not initialised: call {how} first"
                ))
            }
            State::Scripted => Error::new(format_args!(
                "this {name} is implemented in script and has no Rust value"
            )),
            State::Destroyed => {
                Error::of(ErrorKind::Gone, format_args!("this {name} was destroyed"))
            }
            State::Returned => Error::of(
                ErrorKind::Gone,
                format_args!("this {name} was only lent, and the loan has ended"),
            ),
        }
    }

    #[cold]
    pub(crate) fn unrelated(&self) -> Error {
        let name = self.class_name();
        let message = format_args!("the member does not belong to {name}");
        Error::of(ErrorKind::Type, message)
    }
}

/// An object's class, and the Rust type of one of its bases.
type Base<'a> = Option<(&'static Class, &'a TypeId)>;

impl Keep {
    /// Borrows the whole value, or its base of type `base`, with a guard that holds the object.
    pub(crate) fn lock(&self, base: Option<TypeId>) -> Result<Ref<'static, dyn Any>> {
        let (value, claim) = match self.header().flag.share() {
            // SAFETY: the claim is on this object's flag.
            Some(claim) => (self.header().any(), unsafe { claim.kept_by(self.clone()) }),
            None => {
                std::hint::cold_path();
                self.claim_shared(Intent::Read)?
            }
        };
        // SAFETY: a claim is granted only while there is a value.
        let whole = unsafe { Ref::new(value, claim) };
        match base {
            Some(id) if id != self.header().meta.id => {
                Ref::narrow(whole, |it| Upper::base_part(self.class()?, it, id))
                    .ok_or_else(|| self.unrelated())
            }
            _ => Ok(whole),
        }
    }

    /// The fast path of [`lock`](Self::lock), for a value that is in the object and is free.
    #[inline(always)]
    pub(crate) fn lock_fast(self, base: Option<&TypeId>) -> Option<Ref<'static, dyn Any>> {
        let (value, claim, base) = self.claim_whole(base, false)?;
        // SAFETY: a claim is granted only while there is a value.
        let whole = unsafe { Ref::new(value, claim) };
        match base {
            Some((class, &id)) => Ref::narrow(whole, |it| Upper::base_part(class, it, id)),
            None => Some(whole),
        }
    }

    /// The same for [`edit`](Self::edit).
    #[inline(always)]
    pub(crate) fn edit_fast(self, base: Option<&TypeId>) -> Option<RefMut<'static, dyn Any>> {
        note_change();
        let (value, claim, base) = self.claim_whole(base, true)?;
        // SAFETY: a claim is granted only while there is a value.
        let whole = unsafe { RefMut::new(value, claim) };
        match base {
            Some((class, &id)) => RefMut::narrow(whole, |it| Upper::base_mut(class, it, id)),
            None => Some(whole),
        }
    }

    /// Also gives what is needed to find `base`, unless that is the value's own type.
    #[inline(always)]
    fn claim_whole(
        self,
        base: Option<&TypeId>,
        is_exclusive: bool,
    ) -> Option<(NonNull<dyn Any>, Claim<'static>, Base<'_>)> {
        let base = match base.filter(|it| **it != self.header().meta.id) {
            Some(id) => Some((self.class()?, id)),
            None => None,
        };
        let (value, flag) = (self.header().any(), &raw const self.header().flag);
        // SAFETY: the flag is this object's, which the claim then holds.
        let claim = unsafe { (*flag).take(is_exclusive)?.kept_by(self) };
        Some((value, claim, base))
    }

    /// Borrows the whole value, unless that would mean waiting for a mutex.
    pub(crate) fn try_lock(&self) -> Result<Ref<'static, dyn Any>> {
        if self.state() != State::Shared {
            return self.lock(None);
        }
        let (value, claim) = self.claim_shared(Intent::TryRead)?;
        // SAFETY: a claim is granted only while there is a value.
        Ok(unsafe { Ref::new(value, claim) })
    }

    /// Like [`lock`](Self::lock), but exclusive.
    pub(crate) fn lock_mut(&self, base: Option<TypeId>) -> Result<RefMut<'static, dyn Any>> {
        self.before_change();
        self.edit(base)
    }

    /// Like [`lock_mut`](Self::lock_mut), for a change that the views already know about.
    pub(crate) fn edit(&self, base: Option<TypeId>) -> Result<RefMut<'static, dyn Any>> {
        note_change();
        let (value, claim) = match self.header().flag.exclude() {
            // SAFETY: the claim is on this object's flag.
            Some(claim) => (self.header().any(), unsafe { claim.kept_by(self.clone()) }),
            None => {
                std::hint::cold_path();
                self.claim_shared(Intent::Write)?
            }
        };
        // SAFETY: a claim is granted only while there is a value.
        let whole = unsafe { RefMut::new(value, claim) };
        match base {
            Some(id) if id != self.header().meta.id => {
                RefMut::narrow(whole, |it| Upper::base_mut(self.class()?, it, id))
                    .ok_or_else(|| self.unrelated())
            }
            _ => Ok(whole),
        }
    }
}

/// How many of scripts' buffers hold a borrow, and can write to what they have borrowed.
pub(crate) static BUFFERS: AtomicUsize = AtomicUsize::new(0);

/// A value that the host lends.
pub(crate) enum Lent<'a, T> {
    Exclusive(&'a mut T),
    Shared(&'a T),
}
