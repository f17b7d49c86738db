//! Numbers that are shared in place between Rust and a script's buffer, such as a numpy array.
//!
//! Rust's own uses of such memory are checked against each other. A Python script can still write
//! to its array while Rust reads it, from a callback or from another thread, and is trusted not to.

use std::any::{Any, TypeId};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::{Error, ErrorKind, Result, Value};

macro_rules! kinds {
    ($($kind:ident = $rust:ty),*) => {
        /// One of the types of number that a buffer can hold.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum NumberKind { $($kind),* }

        impl NumberKind {
            fn is<T: 'static>(self) -> bool {
                TypeId::of::<T>() == match self { $(Self::$kind => TypeId::of::<$rust>()),* }
            }

            pub(crate) fn size(self) -> usize {
                match self { $(Self::$kind => size_of::<$rust>()),* }
            }

            /// # Safety
            /// `at` must point to a number of this kind.
            unsafe fn read(self, at: *const u8) -> Value {
                // SAFETY: promised by the caller.
                unsafe { match self { $(Self::$kind => at.cast::<$rust>().read_unaligned().into()),* } }
            }
        }
    };
}

kinds!(
    I8 = i8,
    I16 = i16,
    I32 = i32,
    I64 = i64,
    U8 = u8,
    U16 = u16,
    U32 = u32,
    U64 = u64,
    F32 = f32,
    F64 = f64
);

impl NumberKind {
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

/// Where some numbers are. It does not keep them there.
#[derive(Clone, Copy)]
pub(crate) struct Numbers {
    pub start: *mut u8,
    pub len: usize,
    pub kind: NumberKind,
}

impl Numbers {
    /// Returns `None` unless `T` is the number `kind`.
    pub fn at<T: 'static>(start: *const T, len: usize, kind: Option<NumberKind>) -> Option<Self> {
        let (start, kind) = (start.cast_mut().cast(), kind.filter(|it| it.is::<T>())?);
        Some(Self { start, len, kind })
    }

    fn bytes(self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.len * self.kind.size()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Shared,
    Exclusive,
    /// It is Rust's own memory, which a script has as a buffer. Rust may have references to it.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    Exported,
}

/// The memory that is in use, on all threads.
static CLAIMS: Mutex<Vec<(Range<usize>, Use)>> = Mutex::new(Vec::new());

fn claims() -> std::sync::MutexGuard<'static, Vec<(Range<usize>, Use)>> {
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One entry of [`CLAIMS`].
pub(crate) struct Claim(Range<usize>, Use);

impl Claim {
    /// Returns `None` for an exclusive use of exported memory, which must work on a copy.
    fn new(bytes: Range<usize>, wanted: Use) -> Result<Option<Self>> {
        let mut all = claims();
        let has = |other| {
            (all.iter()).any(|it| it.1 == other && it.0.start < bytes.end && bytes.start < it.0.end)
        };
        if has(Use::Exclusive) || (wanted == Use::Exclusive && has(Use::Shared)) {
            let message = "this buffer overlaps one that is in use, and Rust changes one of them: pass a copy";
            return Err(Error::of(ErrorKind::Borrow, message));
        }
        if wanted == Use::Exclusive && has(Use::Exported) {
            return Ok(None);
        }
        all.push((bytes.clone(), wanted));
        Ok(Some(Self(bytes, wanted)))
    }

    #[cfg(feature = "python")]
    pub fn exported(numbers: Numbers) -> Self {
        claims().push((numbers.bytes(), Use::Exported));
        Self(numbers.bytes(), Use::Exported)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut all = claims();
        if let Some(at) = all.iter().rposition(|it| it.0 == self.0 && it.1 == self.1) {
            all.swap_remove(at);
        }
    }
}

/// The numbers of a script's buffer, which stay where they are for as long as this lives.
pub(crate) struct Memory {
    numbers: Numbers,
    is_writable: bool,
    claim: Option<Claim>,
    _owner: Box<dyn Any>,
}

impl Memory {
    /// # Safety
    /// `numbers` must stay valid, and writable if `is_writable`, until `owner` is dropped.
    #[cfg(feature = "python")]
    pub unsafe fn new(numbers: Numbers, is_writable: bool, owner: Box<dyn Any>) -> Self {
        Self {
            numbers,
            is_writable,
            claim: None,
            _owner: owner,
        }
    }

    pub fn len(&self) -> usize {
        self.numbers.len
    }

    pub fn kind(&self) -> NumberKind {
        self.numbers.kind
    }

    /// Fails if Rust is changing it. Reading it needs this first.
    pub fn share(&mut self) -> Result<()> {
        self.claim = Claim::new(self.numbers.bytes(), Use::Shared)?;
        Ok(())
    }

    /// Returns whether Rust can change it in place, as numbers of type `T`.
    pub fn exclude<T: 'static>(&mut self) -> Result<bool> {
        if self.is_writable && self.start::<T>().is_some() {
            self.claim = Claim::new(self.numbers.bytes(), Use::Exclusive)?;
        }
        Ok(self.claim.is_some())
    }

    fn start<T: 'static>(&self) -> Option<*mut T> {
        let start = match self.len() {
            0 => std::ptr::dangling_mut(),
            _ => self.numbers.start.cast::<T>(),
        };
        (self.kind().is::<T>() && start.is_aligned()).then_some(start)
    }

    /// Returns `None` unless it is claimed, and holds aligned numbers of type `T`.
    pub fn as_slice<T: 'static>(&self) -> Option<&[T]> {
        self.claim.as_ref()?;
        // SAFETY: any bits are a valid number, and the claim keeps out other `&mut` references.
        Some(unsafe { std::slice::from_raw_parts(self.start()?, self.len()) })
    }

    pub fn as_mut_slice<T: 'static>(&mut self) -> Option<&mut [T]> {
        self.claim.as_ref().filter(|it| it.1 == Use::Exclusive)?;
        // SAFETY: as above. Only writable memory gets this claim, which keeps out all references.
        Some(unsafe { std::slice::from_raw_parts_mut(self.start()?, self.len()) })
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        let Numbers { start, len, kind } = self.numbers;
        // SAFETY: each is within the buffer, which the iterator borrows.
        (0..len).map(move |at| unsafe { kind.read(start.add(at * kind.size())) })
    }
}
