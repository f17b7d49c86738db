//! Objects whose value is behind one of the engine's own pointers.
//!
//! Such an object holds a count on the pointer, and its own borrow flag stays absent, so that
//! ordinary objects pay nothing: only a borrow that has already failed comes here.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::ptr::NonNull;
use std::rc::Rc;

use super::borrow::Claim;
use super::identity;
use super::pointer::{AnyPointer, Denied, Guard, Intent, PATIENCE, Pointer, kind};
use super::raw::{Keep, Raw, State, WeakRaw};
use crate::{Error, ErrorKind, Result};

pub(super) struct Share {
    pointer: AnyPointer,
    /// The address of its object.
    object: usize,
    /// The storage that holds our guard, and the value under it. The storage's flag counts our
    /// borrows, so that two reads lock a mutex once, and it dies with the last of them. The next
    /// guard gets its memory.
    session: Cell<Option<(WeakRaw, NonNull<dyn Any>)>>,
}

impl Share {
    fn session(&self) -> Option<(Keep, NonNull<dyn Any>)> {
        let (storage, value) = self.session.take()?;
        let keep = storage.keep();
        self.session.set(Some((storage, value)));
        Some((keep?, value))
    }

    fn open(&self, intent: Intent) -> Result<(Keep, NonNull<dyn Any>), Denied> {
        let guard = self.pointer.guard(intent)?;
        let value = guard.value;
        let last = self.session.take().and_then(|it| it.0.reuse());
        let storage = last.unwrap_or_else(|| Raw::allocate::<Guard>(false));
        storage.put(guard);
        self.session.set(Some((storage.downgrade(), value)));
        Ok((storage.into_keep(), value))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        identity::forget(self.pointer.address(), self.object);
    }
}

impl Raw {
    /// The one object for `pointer` on this thread, made now if need be.
    pub(crate) fn adopt<P: Pointer>(pointer: &P) -> Self {
        Self::adopt_any(pointer.clone().erase(), &Self::unbuilt::<P::Value>)
    }

    /// Like [`adopt`](Self::adopt), and also anchors the object, for a pointer that the engine
    /// keeps.
    pub(crate) fn anchored(pointer: AnyPointer, allocate: &dyn Fn() -> Self) -> Self {
        identity::sweep_when_due();
        let object = Self::adopt_any(pointer, allocate);
        object.anchor();
        object
    }

    /// `allocate` must make room for the pointer's type.
    fn adopt_any(pointer: AnyPointer, allocate: &dyn Fn() -> Self) -> Self {
        identity::find(pointer.address()).unwrap_or_else(|| {
            let object = allocate();
            object.attach(pointer);
            object
        })
    }

    /// Gives a blank instance the pointer that its native constructor made.
    pub(crate) fn build_shared(&self, pointer: AnyPointer, id: TypeId) -> Result<()> {
        self.check_blank(id)?;
        if identity::find(pointer.address()).is_some() {
            let name = self.class_name();
            return Err(Error::new(format_args!(
                "a constructor must make a new {name}, but scripts already have this one"
            )));
        }
        self.attach(pointer);
        self.anchor();
        Ok(())
    }

    /// The object must have no value, and room for the pointer's type.
    fn attach(&self, pointer: AnyPointer) {
        assert!(pointer.holds(self.header().meta.id));
        identity::remember(pointer.address(), self);
        let (object, session) = (self.address(), Cell::new(None));
        let share = Share {
            pointer,
            object,
            session,
        };
        self.header().ties.borrow_mut().extras().share = Some(Rc::new(share));
        self.header().state.set(State::Shared);
    }

    fn share(&self) -> Option<Rc<Share>> {
        let ties = (self.state() == State::Shared).then(|| self.header().ties.borrow())?;
        ties.extras.as_ref()?.share.clone()
    }

    /// The object's pointer. An ordinary object moves its value into a new one.
    pub(crate) fn pointer<P: Pointer>(&self) -> Result<P> {
        let pointer =
            self.any_pointer(TypeId::of::<P::Value>(), P::IS_EXCLUSIVE, Self::wrap::<P>)?;
        // SAFETY: `any_pointer` gives only a pointer of that type.
        Ok(unsafe { P::from_raw(pointer.into_raw()) })
    }

    /// Moves the value out, into a new pointer.
    pub(crate) fn wrap<P: Pointer>(&self) -> Result<AnyPointer> {
        match self.move_out() {
            Ok(value) => Ok(P::wrap(value).erase()),
            Err(error) => Err(error),
        }
    }

    /// The part of [`pointer`](Self::pointer) that is compiled only once.
    pub(crate) fn any_pointer(
        &self,
        id: TypeId,
        is_exclusive: bool,
        wrap: fn(&Self) -> Result<AnyPointer>,
    ) -> Result<AnyPointer> {
        let refuse = |why: &str| {
            let (name, wanted) = (self.class_name(), kind(is_exclusive));
            let message = format!("the engine needs this {name} in an `{wanted}`, but {why}");
            Err(Error::of(ErrorKind::Type, message))
        };
        if self.header().meta.id != id {
            return refuse("such a pointer cannot hold a derived class");
        }
        match self.state() {
            State::Lent => return refuse("it is only lent"),
            State::Shared => {}
            _ => self.attach(wrap(self)?),
        }
        let pointer = self.share().ok_or_else(|| self.refusal())?.pointer.clone();
        if !pointer.is(id, is_exclusive) {
            return refuse(&format!(
                "it is already in an `{}`",
                kind(pointer.is_exclusive())
            ));
        }
        self.anchor();
        Ok(pointer)
    }

    /// Fails if a running call has locked `pointer`, so that Rust would deadlock or panic even on a
    /// read.
    pub(crate) fn check_unlocked<P: Pointer>(pointer: &P) -> Result<()> {
        let Some(object) = identity::find(pointer.address()) else {
            return Ok(());
        };
        match object.share().and_then(|it| it.session()) {
            Some((storage, _)) if P::IS_EXCLUSIVE || storage.header().flag.share().is_none() => {
                Err(object.refusal())
            }
            _ => Ok(()),
        }
    }

    /// How many strong references to its pointer there are, other than the object's own.
    #[inline]
    pub(crate) fn foreign_count(&self) -> usize {
        self.share().map_or(0, |it| it.pointer.strong_count() - 1)
    }

    pub(super) fn has_weak_pointers(&self) -> bool {
        self.share().is_some_and(|it| it.pointer.weak_count() > 0)
    }

    pub(super) fn has_session(&self) -> bool {
        self.share().is_some_and(|it| it.session().is_some())
    }

    /// Lets go of the pointer. The caller holds a count on the object.
    pub(super) fn detach(&self) {
        let share = self.header().ties.borrow_mut().extras().share.take();
        identity::release(self);
        drop(share);
    }

    /// Claims the value behind the pointer, exclusively for a write. For any other kind of
    /// object it says why the ordinary claim failed.
    #[inline(never)]
    pub(super) fn claim_shared(
        &self,
        intent: Intent,
    ) -> Result<(NonNull<dyn Any>, Claim<'static>)> {
        let share = self.share().ok_or_else(|| self.refusal())?;
        let (storage, value) = match share.session() {
            Some(_) if intent == Intent::Write => return Err(self.refusal()),
            Some(session) => session,
            None => share.open(intent).map_err(|why| self.denied(&why))?,
        };
        // A method may upgrade a weak pointer to its own object, and give that to the engine.
        if intent != Intent::TryRead && self.has_script_half() && share.pointer.weak_count() > 0 {
            self.anchor();
        }
        let flag = &storage.header().flag;
        let claim = if intent == Intent::Write {
            flag.exclude()
        } else {
            flag.share()
        };
        let claim = claim.ok_or_else(|| self.refusal())?;
        // SAFETY: the flag is the storage's own.
        Ok((value, unsafe { claim.kept_by(storage.clone()) }))
    }

    fn denied(&self, why: &Denied) -> Error {
        let (name, seconds) = (self.class_name(), PATIENCE.as_secs());
        let (kind, what) = match why {
            Denied::Borrowed => (
                ErrorKind::Borrow,
                "is already borrowed by the engine".into(),
            ),
            Denied::Locked => (
                ErrorKind::Borrow,
                format!(
                    "stayed locked for {seconds} s: the engine holds its mutex around this \
                     call, or another thread does"
                ),
            ),
            Denied::Poisoned => (
                ErrorKind::Other,
                "is poisoned: a thread panicked while it held the mutex".into(),
            ),
        };
        Error::of(kind, format_args!("this {name} {what}"))
    }
}
