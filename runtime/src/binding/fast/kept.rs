//! Type-erased access to the Rust types that hold objects: a `Handle`, an `Rc<RefCell<T>>` or an
//! `Arc<Mutex<T>>`, each alone, in an `Option` or in a `Vec`.
//!
//! The host may ask for any of these nine by `TypeId`, so every class needs code for all of them.
//! To keep builds small, a class gets only a few functions that copy pointer-sized words, with
//! nothing to check, drop or unwind.

use std::any::{Any, TypeId};
use std::mem::{ManuallyDrop, MaybeUninit, transmute_copy};
use std::ptr::NonNull;

use crate::Result;
use crate::binding::Class;
use crate::handle::pointer::{AnyPointer, Pointer};
use crate::handle::{Handle, Raw, identity};

/// The bits of a handle or a pointer.
type Word = MaybeUninit<*const ()>;

/// How many objects a Rust type holds.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    One,
    Optional,
    List,
}

/// One reference to an object, about to become a handle or a pointer.
pub(crate) enum Kept {
    Handle(Raw),
    Pointer(AnyPointer),
}

/// The operations on one type `P`, which is a handle or a pointer.
#[derive(Clone, Copy)]
pub(crate) struct Keeping {
    /// For each `Count`, its type and an `Option` of that.
    ids: [[TypeId; 2]; 3],
    put: unsafe fn(NonNull<()>, Count, *mut Word, usize, usize),
    view: unsafe fn(NonNull<()>, Count) -> (*const Word, usize),
    pointing: Option<Pointing>,
}

#[derive(Clone, Copy)]
struct Pointing {
    value: TypeId,
    is_exclusive: bool,
    wrap: fn(&Raw) -> Result<AnyPointer>,
    erase: unsafe fn(Word) -> AnyPointer,
    restore: unsafe fn(*const ()) -> Word,
}

/// # Safety
/// `place` must be an `Option` of the type for `count`. It takes over the `len` values at `words`,
/// which for a list are the parts of a `Vec`. For `One` there must be one.
unsafe fn put<P>(place: NonNull<()>, count: Count, words: *mut Word, len: usize, room: usize) {
    let first = words.cast::<P>();
    // SAFETY: promised by the caller, and a `P` has the size and alignment of a word.
    unsafe {
        match count {
            Count::One => place.cast().write(Some(first.read())),
            Count::Optional if len == 0 => place.cast().write(Some(None::<P>)),
            Count::Optional => place.cast().write(Some(Some(first.read()))),
            Count::List => (place.cast()).write(Some(Vec::from_raw_parts(first, len, room))),
        }
    }
}

/// # Safety
/// `value` must be of the type for `count`.
unsafe fn view<P>(value: NonNull<()>, count: Count) -> (*const Word, usize) {
    // SAFETY: promised by the caller.
    let all: &[P] = unsafe {
        match count {
            Count::One => std::slice::from_ref(value.cast().as_ref()),
            Count::Optional => value.cast::<Option<P>>().as_ref().as_slice(),
            Count::List => value.cast::<Vec<P>>().as_ref(),
        }
    };
    (all.as_ptr().cast(), all.len())
}

/// # Safety
/// `word` must be a `P`, whose count this takes over.
unsafe fn erase<P: Pointer>(word: Word) -> AnyPointer {
    // SAFETY: promised by the caller.
    unsafe { transmute_copy::<Word, P>(&word) }.erase()
}

/// # Safety
/// As for [`Pointer::from_raw`].
unsafe fn restore<P: Pointer>(raw: *const ()) -> Word {
    // SAFETY: promised by the caller, and any bits are a word.
    unsafe { transmute_copy(&ManuallyDrop::new(P::from_raw(raw))) }
}

impl Keeping {
    const fn new<P: 'static>(pointing: Option<Pointing>) -> Self {
        const fn ids<T: 'static>() -> [TypeId; 2] {
            [TypeId::of::<T>(), TypeId::of::<Option<T>>()]
        }
        assert!(size_of::<P>() == size_of::<Word>() && align_of::<P>() == align_of::<Word>());
        Self {
            ids: [ids::<P>(), ids::<Option<P>>(), ids::<Vec<P>>()],
            put: put::<P>,
            view: view::<P>,
            pointing,
        }
    }

    pub const fn handle<T: ?Sized + 'static>() -> Self {
        Self::new::<Handle<T>>(None)
    }

    pub const fn pointer<P: Pointer>() -> Self {
        Self::new::<P>(Some(Pointing {
            value: TypeId::of::<P::Value>(),
            is_exclusive: P::IS_EXCLUSIVE,
            wrap: Raw::wrap::<P>,
            erase: erase::<P>,
            restore: restore::<P>,
        }))
    }

    pub fn id(&self, count: Count) -> TypeId {
        self.ids[count as usize][0]
    }

    /// Makes a reference of this kind to `object`. If a pointer is needed and the object has none,
    /// its value moves into a new one.
    pub fn keep(&self, object: &Raw) -> Result<Kept> {
        let Some(it) = &self.pointing else {
            return Ok(Kept::Handle(object.clone()));
        };
        identity::sweep_when_due();
        let pointer = object.any_pointer(it.value, it.is_exclusive, it.wrap);
        pointer.map(Kept::Pointer)
    }

    fn word(&self, kept: Kept) -> Word {
        match (kept, &self.pointing) {
            // SAFETY: any bits are a word, and a handle is its `Raw`.
            (Kept::Handle(raw), None) => unsafe { std::mem::transmute::<Raw, Word>(raw) },
            // SAFETY: the pointer is of this type.
            (Kept::Pointer(pointer), Some(it)) if pointer.is(it.value, it.is_exclusive) => unsafe {
                (it.restore)(pointer.into_raw())
            },
            _ => unreachable!("`keep` gives a count of its own kind"),
        }
    }

    fn place(&self, count: Count, place: &mut dyn Any) -> NonNull<()> {
        assert_eq!(<dyn Any>::type_id(place), self.ids[count as usize][1]);
        NonNull::from(place).cast()
    }

    /// Fills the empty `Option` of a `P`, or of an `Option<P>`.
    pub fn put_one(&self, count: Count, place: &mut dyn Any, kept: Option<Kept>) {
        let len = usize::from(kept.is_some());
        assert!(matches!(
            (count, len),
            (Count::One, 1) | (Count::Optional, _)
        ));
        let place = self.place(count, place);
        let mut word = kept.map_or(Word::uninit(), |it| self.word(it));
        // SAFETY: the types and the length are checked.
        unsafe { (self.put)(place, count, &raw mut word, len, 0) }
    }

    /// Fills the empty `Option` of a `Vec<P>`.
    pub fn put_list(&self, place: &mut dyn Any, list: Vec<Kept>) {
        let place = self.place(Count::List, place);
        let words: Vec<_> = list.into_iter().map(|it| self.word(it)).collect();
        let mut words = ManuallyDrop::new(words);
        let (len, room) = (words.len(), words.capacity());
        // SAFETY: the types are checked, and the `Vec` is given up.
        unsafe { (self.put)(place, Count::List, words.as_mut_ptr(), len, room) }
    }

    /// The handles or pointers in `value`.
    pub fn objects<'v>(
        &'v self,
        count: Count,
        value: &'v dyn Any,
    ) -> impl ExactSizeIterator<Item = PointerRef<'v>> {
        assert_eq!(value.type_id(), self.id(count));
        // SAFETY: the type is checked, and the words are borrowed from `value`.
        let words = unsafe {
            let (first, len) = (self.view)(NonNull::from(value).cast(), count);
            std::slice::from_raw_parts(first, len)
        };
        words.iter().map(|word| PointerRef(self, word))
    }
}

/// A `&P`.
pub(crate) struct PointerRef<'v>(&'v Keeping, &'v Word);

impl PointerRef<'_> {
    /// Gives `body` the object, which is a `class`.
    pub fn with<R>(self, class: &'static Class, body: impl FnOnce(&Raw) -> R) -> R {
        let Some(it) = &self.0.pointing else {
            // SAFETY: the word is a handle, which is its `Raw`.
            return body(unsafe { &*self.1.as_ptr().cast::<Raw>() });
        };
        // SAFETY: the word is such a pointer, and its count is never given back.
        let pointer = ManuallyDrop::new(unsafe { (it.erase)(*self.1) });
        body(&Raw::anchored(AnyPointer::clone(&pointer), &|| {
            class.blank()
        }))
    }
}
