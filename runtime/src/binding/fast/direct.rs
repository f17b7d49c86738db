//! Shared thunks: all methods with the same signature use one, whatever their class.
//!
//! Converting arguments and cleaning up after them is most of a method's code, and an API has far
//! fewer signatures than methods. So a method's own code is only a jump, with its function pointer
//! and the id of its class. This keeps compile time low.

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::Result;
use crate::binding::{Call, Load, Native, Out, Pass, Returned, This};
use crate::handle::{Claim, Keep, Ref, RefMut};

/// The receiver of a `const` method of `T`.
pub struct Const<T>(PhantomData<T>);

/// The receiver of a method of `T` that is not `const`.
pub struct Mut<T>(PhantomData<T>);

/// What a Rust function may take for the receiver `A`, which is borrowed for `'h`.
///
/// # Safety
/// Given the address of a value of the type `ID`, which is borrowed as `BorrowMode` says,
/// `ErasedSelf::at` must make a value that has the ABI of `Self` and is valid as a `Self`.
#[diagnostic::on_unimplemented(
    message = "the Rust function takes `{Self}`, which does not match the IDL declaration",
    label = "declared at the IDL line in this comment",
    note = "`&mut self` is only for methods that are not `const`, and `self` only for those that are",
    note = "`this: &Handle<Self>` is for methods that are `@reentrant`"
)]
pub unsafe trait TakesSelf<'h, A> {
    type ErasedSelf: ErasedSelf;
    type BorrowMode: BorrowMode;
    const ID: &'static TypeId;
}

// SAFETY: a reference to a sized type has the ABI of an `Address`, and the borrow allows reads.
unsafe impl<'h, T: 'static> TakesSelf<'h, Const<T>> for &'h T {
    type ErasedSelf = Address;
    type BorrowMode = Const<()>;
    const ID: &'static TypeId = &TypeId::of::<T>();
}

// SAFETY: as above.
unsafe impl<'h, T: 'static> TakesSelf<'h, Mut<T>> for &'h T {
    type ErasedSelf = Address;
    type BorrowMode = Mut<()>;
    const ID: &'static TypeId = &TypeId::of::<T>();
}

// SAFETY: as above, and the borrow is exclusive.
unsafe impl<'h, T: 'static> TakesSelf<'h, Mut<T>> for &'h mut T {
    type ErasedSelf = Address;
    type BorrowMode = Mut<()>;
    const ID: &'static TypeId = &TypeId::of::<T>();
}

// SAFETY: a `ClonedSelf<T>` is a transparent wrapper of a `T`.
unsafe impl<T: Clone + 'static> TakesSelf<'_, Const<T>> for T {
    type ErasedSelf = ClonedSelf<T>;
    type BorrowMode = Const<()>;
    const ID: &'static TypeId = &TypeId::of::<T>();
}

/// A receiver as the shared thunk passes it.
pub trait ErasedSelf {
    /// # Safety
    /// `value` must be borrowed, and of the type that this stands for.
    unsafe fn at(value: NonNull<()>) -> Self;
}

#[repr(transparent)]
pub struct Address(NonNull<()>);

impl ErasedSelf for Address {
    #[inline(always)]
    unsafe fn at(value: NonNull<()>) -> Self {
        Self(value)
    }
}

#[repr(transparent)]
pub struct ClonedSelf<T>(T);

impl<T: Clone> ErasedSelf for ClonedSelf<T> {
    #[inline]
    unsafe fn at(value: NonNull<()>) -> Self {
        // SAFETY: the caller passes a borrowed `T`.
        Self(unsafe { value.cast::<T>().as_ref() }.clone())
    }
}

/// How a receiver is borrowed.
pub trait BorrowMode {
    const IS_EXCLUSIVE: bool;
}

impl BorrowMode for Const<()> {
    const IS_EXCLUSIVE: bool = false;
}

impl BorrowMode for Mut<()> {
    const IS_EXCLUSIVE: bool = true;
}

type Claimed<'a> = (NonNull<()>, Claim<'a>);

/// Borrows the receiver, or its base of type `id`.
#[inline(always)]
fn borrow<'a>(this: This<'a>, id: &TypeId, is_exclusive: bool) -> Result<Claimed<'a>> {
    let fast = match this.native {
        Some(Native::Instance(object)) => {
            if is_exclusive {
                object.before_change();
            }
            object.claim(id, is_exclusive)
        }
        _ => None,
    };
    match fast {
        Some(borrowed) => Ok(borrowed),
        None => borrow_other(this.native, id, is_exclusive),
    }
}

#[inline(never)]
fn borrow_other<'a>(
    native: Option<&'a Native<'a>>,
    id: &TypeId,
    is_exclusive: bool,
) -> Result<Claimed<'a>> {
    let native = This { native, vm: None }.native()?;
    match native {
        Native::Inline(inline) => inline.claim(id, is_exclusive),
        _ => borrow_slow(native, *id, is_exclusive),
    }
}

#[inline(never)]
fn borrow_slow<'a>(native: &'a Native<'a>, id: TypeId, is_exclusive: bool) -> Result<Claimed<'a>> {
    let found = match (native, is_exclusive) {
        (Native::Instance(object), true) => RefMut::erase(object.lock_mut(Some(id))?, id),
        (Native::Instance(object), false) => Ref::erase(object.lock(Some(id))?, id),
        (Native::View(view), true) => RefMut::erase(view.lock_mut()?, id),
        (_, true) => None,
        (_, false) => Ref::erase(native.lock()?, id),
    };
    found.ok_or_else(|| native.unrelated())
}

/// A call to a method with the receiver `A`, the tuple of IDL types `K`, and a result of type `R`.
///
/// A holder outlives the borrow of the receiver, so one from another crate could keep the receiver.
/// That is why `Load` and `Pass` are private, which the test `misuse/private_traits.rs` checks.
pub struct Direct<'h, 'a, 'o, A, K, R>(&'h Call<'a>, Out<'o>, PhantomData<fn(A, K, R)>);

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn direct<'h, 'o, A, K, R>(&'h self, out: Out<'o>) -> Direct<'h, 'a, 'o, A, K, R> {
        Direct(self, out, PhantomData)
    }
}

macro_rules! shapes {
    ($($thunk:ident: $argument:ident $deliver:ident ($($index:literal $held:ident $K:ident $H:ident $P:ident),*);)*) => {$(
        impl<'h, 'a, A, $($K,)* R> Direct<'h, 'a, '_, A, ($($K,)*), R> {
            /// Converts the arguments, calls `method`, and writes what it returns.
            #[inline(always)]
            pub fn to<S, $($H, $P,)* T, M>(self, method: fn(S $(, $P)*) -> T) -> Result<()>
            where
                S: TakesSelf<'h, A>,
                $($H: Load<'a, $K> + 'h, $P: Pass<'h, $K, $H>,)*
                T: Returned<R, M>,
            {
                // SAFETY: `TakesSelf` promises that the two receivers have one ABI, and that the
                // access and the id fit.
                unsafe {
                    let method = std::mem::transmute::<fn(S $(, $P)*) -> T, fn(S::ErasedSelf $(, $P)*) -> T>(method);
                    $thunk::<S::ErasedSelf, S::BorrowMode, $($K, $H, $P,)* R, T, M>(self.0, self.1, method, S::ID)
                }
            }
        }

        /// # Safety
        /// `method` must accept what `S` makes of a value of the type `id`, borrowed as `A` says.
        #[inline(never)]
        unsafe fn $thunk<'h, 'a, S: ErasedSelf, A: BorrowMode, $($K, $H, $P,)* R, T: Returned<R, M>, M>(
            call: &'h Call<'a>,
            out: Out<'_>,
            method: fn(S $(, $P)*) -> T,
            id: &TypeId,
        ) -> Result<()>
        where
            $($H: Load<'a, $K> + 'h, $P: Pass<'h, $K, $H>,)*
        {
            $(let mut $held = <$H as Load<'a, $K>>::$argument(call, $index)?;)*
            let (value, _claim) = borrow(call.this(), id, A::IS_EXCLUSIVE)?;
            // SAFETY: the value is of the type `id`, and is claimed. It and the holders are lent
            // for `'h`, which outlasts them, but nothing is left to keep such a reference in: a
            // thunk's `Call` lives for less than `'static`, a function pointer captures nothing,
            // the arguments and the result are used up here, and every holder is one of ours.
            let result = unsafe { method(S::at(value) $(, $P::pass(NonNull::from(&mut $held).as_mut())?)*) };
            result.$deliver(out)
        }
    )*};
}

// Methods with few parameters have few signatures, so their thunks can afford to convert inline.
// The generator writes a full thunk for a method with more parameters than these.
shapes! {
    thunk0: argument_inline deliver_inline ();
    thunk1: argument_inline deliver_inline (0 a0 K0 H0 P0);
    thunk2: argument deliver (0 a0 K0 H0 P0, 1 a1 K1 H1 P1);
    thunk3: argument deliver (0 a0 K0 H0 P0, 1 a1 K1 H1 P1, 2 a2 K2 H2 P2);
    thunk4: argument deliver (0 a0 K0 H0 P0, 1 a1 K1 H1 P1, 2 a2 K2 H2 P2, 3 a3 K3 H3 P3);
    thunk5: argument deliver (0 a0 K0 H0 P0, 1 a1 K1 H1 P1, 2 a2 K2 H2 P2, 3 a3 K3 H3 P3, 4 a4 K4 H4 P4);
    thunk6: argument deliver (0 a0 K0 H0 P0, 1 a1 K1 H1 P1, 2 a2 K2 H2 P2, 3 a3 K3 H3 P3, 4 a4 K4 H4 P4, 5 a5 K5 H5 P5);
}

impl Keep {
    /// Runs `body` on the object as a `Native`, which is cheaper than making one and dropping it.
    #[inline(always)]
    pub(crate) fn as_native<R>(&self, body: impl FnOnce(&Native<'_>) -> R) -> R {
        // SAFETY: the copy is never dropped, and does not outlive the count that it copies.
        body(&ManuallyDrop::new(Native::Instance(unsafe {
            std::ptr::read(self)
        })))
    }
}
