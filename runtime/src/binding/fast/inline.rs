//! Stores a small struct directly inside its script object, which then needs no allocation or
//! finalizer.

use std::alloc::Layout;
use std::any::Any;
use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::binding::Record;
use crate::handle::{Claim, Flag, Ref, RefMut};
use crate::{Error, ErrorKind, Result};

/// What precedes the value in the script object's memory.
#[repr(C, align(8))]
pub(super) struct Prefix {
    pub record: &'static Record,
    /// It is absent in [a view](super::inline_view).
    pub flag: Flag,
}

type Destination<'a> = &'a mut dyn FnMut() -> Option<NonNull<u8>>;

/// How to store one type inline.
#[derive(Clone, Copy)]
pub(crate) struct InlineOps {
    pub(super) size: usize,
    pub(crate) id: std::any::TypeId,
    write: unsafe fn(&dyn Any, NonNull<u8>),
    /// Clones the value first, and then asks where to write it.
    pub(super) write_later: unsafe fn(&dyn Any, Destination<'_>),
    erase: fn(NonNull<u8>) -> NonNull<dyn Any>,
}

impl InlineOps {
    /// `None` for a type that has a destructor or needs more alignment than interpreters give.
    pub const fn of<T: Clone + 'static>() -> Option<Self> {
        unsafe fn write<T: Clone + 'static>(value: &dyn Any, place: NonNull<u8>) {
            let value: &T = value
                .downcast_ref()
                .expect("a record is given its own type");
            // SAFETY: the caller provides aligned room for a `T`.
            unsafe { place.cast::<T>().write(value.clone()) };
        }
        unsafe fn write_later<T: Clone + 'static>(value: &dyn Any, place: Destination<'_>) {
            if let Some((copy, place)) = value
                .downcast_ref::<T>()
                .cloned()
                .and_then(|it| Some((it, place()?)))
            {
                // SAFETY: the caller provides aligned room for a `T`.
                unsafe { place.cast::<T>().write(copy) };
            }
        }
        if std::mem::needs_drop::<T>() || align_of::<T>() > align_of::<Prefix>() {
            return None;
        }
        Some(Self {
            size: size_of::<T>(),
            id: std::any::TypeId::of::<T>(),
            write: write::<T>,
            write_later: write_later::<T>,
            erase: |place| place.cast::<T>(),
        })
    }
}

/// A reference to an inline struct.
#[derive(Clone, Copy)]
pub(crate) struct Inline<'a>(NonNull<Prefix>, PhantomData<&'a Prefix>);

impl<'a> Inline<'a> {
    /// The memory that a value of `record` takes, if it can sit inline. The alignment is 8.
    #[inline]
    pub fn layout(record: &Record) -> Option<Layout> {
        let size = size_of::<Prefix>() + record.inline.as_ref()?.size;
        Layout::from_size_align(size, align_of::<Prefix>()).ok()
    }

    /// Stores a copy of `value`. The memory needs no cleaning up afterwards.
    ///
    /// # Safety
    /// `place` must be writable memory of `layout(record)`.
    #[inline]
    pub unsafe fn write(place: NonNull<u8>, record: &'static Record, value: &dyn Any) {
        let ops = record.inline.as_ref().expect("the caller got a layout");
        // SAFETY: the layout has room for the prefix, and for the value after it.
        unsafe {
            (ops.write)(value, place.add(size_of::<Prefix>()));
            place.cast().write(Prefix {
                record,
                flag: Flag::default(),
            });
        }
    }

    /// # Safety
    /// [`write`](Self::write) must have filled `place`, which must stay valid for `'a`.
    #[inline]
    pub unsafe fn at(place: NonNull<u8>) -> Self {
        Self(place.cast(), PhantomData)
    }

    #[inline]
    fn prefix(self) -> &'a Prefix {
        // SAFETY: promised by the caller of `at`.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn record(self) -> &'static Record {
        self.prefix().record
    }

    #[inline]
    fn ops(self) -> &'static InlineOps {
        self.record().inline.as_ref().expect("`write` checked it")
    }

    #[inline]
    pub(super) fn value(self) -> NonNull<u8> {
        // SAFETY: the value follows the prefix in the same allocation.
        unsafe { self.0.add(1).cast() }
    }

    /// Whether it is a view of a field, and has no value of its own.
    #[inline(always)]
    pub fn is_view(self) -> bool {
        self.prefix().flag.is_absent()
    }

    /// Makes a view an ordinary inline struct, and gives the place for its value.
    ///
    /// # Safety
    /// It must be on no list, and the value must be written before any other code runs.
    #[inline(always)]
    pub(super) unsafe fn become_local(self) -> NonNull<u8> {
        // SAFETY: the flag is a cell, and nothing borrows an absent one.
        unsafe { (&raw mut (*self.0.as_ptr()).flag).write(Flag::default()) };
        self.value()
    }

    /// The value's type, its flag and its place.
    #[inline(always)]
    pub(super) fn parts(self) -> Option<(&'static std::any::TypeId, &'a Flag, NonNull<u8>)> {
        let ops = self.record().inline.as_ref()?;
        Some((&ops.id, &self.prefix().flag, self.value()))
    }

    /// Borrows the value if it is free, whether it is here or in a field.
    #[inline(always)]
    pub(super) fn try_claim(self, is_exclusive: bool) -> Option<(NonNull<u8>, Claim<'a>)> {
        match self.prefix().flag.take(is_exclusive) {
            Some(claim) => Some((self.value(), claim)),
            None => self.claim_field(is_exclusive),
        }
    }

    pub fn lock(self) -> Result<Ref<'a, dyn Any>> {
        match self.try_claim(false) {
            // SAFETY: `erase` gives the value its own type, and the claim guards it.
            Some((value, claim)) => Ok(unsafe { Ref::new((self.ops().erase)(value), claim) }),
            None if self.is_view() => self.lock_field(),
            None => Err(self.busy()),
        }
    }

    fn lock_mut(self) -> Result<RefMut<'a, dyn Any>> {
        match self.try_claim(true) {
            // SAFETY: `erase` gives the value its own type, and the claim guards it.
            Some((value, claim)) => Ok(unsafe { RefMut::new((self.ops().erase)(value), claim) }),
            None if self.is_view() => self.lock_field_mut(),
            None => Err(self.busy()),
        }
    }

    /// Borrows the value, if it is a `T` and is free.
    #[inline(always)]
    pub fn try_borrow<T: 'static>(self) -> Option<Ref<'a, T>> {
        let (value, claim) = self.holds::<T>().then(|| self.try_claim(false))??;
        // SAFETY: the value is a `T`, and the claim guards it.
        Some(unsafe { Ref::new(value.cast(), claim) })
    }

    #[inline(always)]
    pub fn try_borrow_mut<T: 'static>(self) -> Option<RefMut<'a, T>> {
        let (value, claim) = self.holds::<T>().then(|| self.try_claim(true))??;
        // SAFETY: the value is a `T`, and the claim guards it.
        Some(unsafe { RefMut::new(value.cast(), claim) })
    }

    /// A copy of the value, if it is a `T` and is free.
    #[inline(always)]
    pub fn copy<T: Clone + 'static>(self) -> Option<T> {
        Some(T::clone(&*self.try_borrow()?))
    }

    pub fn borrow<T: 'static>(self) -> Result<Ref<'a, T>> {
        Ref::narrow(self.lock()?, <dyn Any>::downcast_ref).ok_or_else(|| self.unrelated())
    }

    pub fn borrow_mut<T: 'static>(self) -> Result<RefMut<'a, T>> {
        RefMut::narrow(self.lock_mut()?, <dyn Any>::downcast_mut).ok_or_else(|| self.unrelated())
    }

    /// Borrows a value of the type `id`, and gives its address.
    #[inline(always)]
    pub(super) fn claim(
        self,
        id: &std::any::TypeId,
        is_exclusive: bool,
    ) -> Result<(NonNull<()>, Claim<'a>)> {
        let is_that_type = self.record().inline.as_ref().is_some_and(|it| it.id == *id);
        match is_that_type.then(|| self.try_claim(is_exclusive)) {
            Some(Some((value, claim))) => Ok((value.cast(), claim)),
            _ => self.claim_slow(id, is_exclusive),
        }
    }

    #[inline(never)]
    fn claim_slow(
        self,
        id: &std::any::TypeId,
        is_exclusive: bool,
    ) -> Result<(NonNull<()>, Claim<'a>)> {
        let found = match is_exclusive {
            true => RefMut::erase(self.lock_mut()?, *id),
            false => Ref::erase(self.lock()?, *id),
        };
        found.ok_or_else(|| self.unrelated())
    }

    #[inline(always)]
    fn holds<T: 'static>(self) -> bool {
        let ops = self.record().inline.as_ref();
        ops.is_some_and(|it| it.id == std::any::TypeId::of::<T>())
    }

    #[cold]
    fn unrelated(self) -> Error {
        self.error(ErrorKind::Type, "does not have that member")
    }

    fn busy(self) -> Error {
        self.error(
            ErrorKind::Borrow,
            "is already borrowed by a call that is still running",
        )
    }

    #[cold]
    fn error(self, kind: ErrorKind, what: &str) -> Error {
        let message = format_args!("this {} {what}", self.record().about.name.text);
        Error::of(kind, message)
    }
}

#[cfg(feature = "rhai")]
pub(super) mod counted {
    use std::cell::UnsafeCell;
    use std::mem::MaybeUninit;
    use std::rc::Rc;

    use super::{Any, Inline, NonNull, Record};

    #[repr(C, align(8))]
    struct Word(UnsafeCell<MaybeUninit<[u8; 8]>>);

    /// An inline struct in an allocation of its own, for Rhai, whose values have no memory to store
    /// it in. Clones refer to the same struct.
    #[derive(Clone)]
    pub(crate) struct CountedInline(Rc<[Word]>);

    impl CountedInline {
        /// `None` if `record` cannot sit inline.
        #[inline]
        pub fn new(record: &'static Record, value: &dyn Any) -> Option<Self> {
            let words = 0..Inline::layout(record)?.size().div_ceil(size_of::<Word>());
            let blank = |_| Word(UnsafeCell::new(MaybeUninit::uninit()));
            let memory: Rc<[Word]> = words.map(blank).collect();
            // SAFETY: it has the layout's size and alignment, and all of it is in cells.
            unsafe { Inline::write(NonNull::from(&*memory).cast(), record, value) };
            Some(Self(memory))
        }

        pub fn address(&self) -> usize {
            Rc::as_ptr(&self.0).addr()
        }

        pub fn is(&self, other: &Self) -> bool {
            Rc::ptr_eq(&self.0, &other.0)
        }

        #[inline(always)]
        pub fn get(&self) -> Inline<'_> {
            // SAFETY: `new` filled it, and `self` keeps it.
            unsafe { Inline::at(NonNull::from(&*self.0).cast()) }
        }
    }
}
