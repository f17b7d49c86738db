//! The IDL type of a Rust type, for signatures that have no IDL.
//!
//! The compiler resolves it, so aliases and re-exports work. The parameter `M` is always inferred.
//! It keeps the implementations apart, and lets a crate bind a type of another.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::argument::Pass;
use super::mapped::PathText;
use super::result::{Borrowed, Itself};
use super::{CallbackTag, Convert, Returned, ScriptFunction, ScriptValue, tag};
use crate::binding::{ClassTag, EnumTag, RecordTag, ValueKind};
use crate::{Handle, Object, Value};

/// Maps a Rust type to its IDL type.
#[diagnostic::on_unimplemented(
    message = "scripts cannot hold `{Self}`",
    label = "this type has no script form",
    note = "export it with `#[script_export]`, or implement `yaga::ScriptValue` for it"
)]
pub trait IdlTypeOf<M> {
    /// Its tag.
    type Kind;
    /// The owned Rust type that holds such a value, as `String` does for `&str`.
    type Owned;
    /// The tag of a `Vec` or slice of it.
    type List;
    /// Its tag as the whole result of a function.
    type Results;
}

/// Gives an exported type its tag. `E` is a type of the crate that exports it.
pub trait Binding<E> {
    type Kind: Declared;
}

/// The tag of an exported type.
pub trait Declared {
    type Owned;
}

impl<E: RecordTag> Declared for tag::Record<E> {
    type Owned = E::Rust;
}

impl<E: EnumTag> Declared for tag::Enum<E> {
    type Owned = E::Rust;
}

impl<E: CallbackTag> Declared for tag::Callback<E> {
    type Owned = E::Rust;
}

impl<E: ClassTag> Declared for tag::Class<E> {
    type Owned = Handle<E::Rust>;
}

pub struct BuiltIn;
pub struct Inside<M>(PhantomData<M>);
pub struct ByBinding<E>(PhantomData<E>);
pub struct ByMapping<M>(PhantomData<M>);

macro_rules! idl_types {
    ($([$($generics:tt)*] $marker:ty: $rust:ty => $kind:ty, $owned:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> IdlTypeOf<$marker> for $rust {
            type Kind = $kind;
            type Owned = $owned;
            type List = tag::Sequence<$kind>;
            type Results = $kind;
        }
    )*};
    ($($rust:ty),*) => {
        idl_types!($([] BuiltIn: $rust => $rust, $rust;)*);
    };
}

idl_types!(
    (),
    bool,
    char,
    i8,
    i16,
    i32,
    i64,
    u16,
    u32,
    u64,
    f32,
    f64,
    Value,
    Object,
    ScriptFunction
);

idl_types! {
    // Lua and Rhai would read -1 as the largest `uint64_t`.
    [] BuiltIn: usize => i64, usize;
    [] BuiltIn: str => tag::Text, String;
    [] BuiltIn: String => tag::Text, String;
    [] BuiltIn: Cow<'_, str> => tag::Text, String;
    [] BuiltIn: Rc<str> => tag::Text, Self;
    [] BuiltIn: Arc<str> => tag::Text, Self;
    [] BuiltIn: PathText => tag::Path, Self;
    [] BuiltIn: Path => tag::Mapped<tag::Path>, PathBuf;
    [] BuiltIn: NonZero<usize> => i64, Self;
    [M, T: IdlTypeOf<M>] Inside<M>: Range<T> => tag::Range<T::Kind>, Range<T::Owned>;
    [M, T: IdlTypeOf<M>] Inside<M>: BTreeSet<T> => tag::Set<T::Kind>, BTreeSet<T::Owned>;
    [M, T: IdlTypeOf<M>, S] Inside<M>: HashSet<T, S> => tag::Set<T::Kind>, HashSet<T::Owned, S>;
    [E, T: Binding<E> + ?Sized] ByBinding<E>: T => T::Kind, <T::Kind as Declared>::Owned;
    [M, T: ScriptValue<Repr: IdlTypeOf<M>>]
        ByMapping<M>: T => tag::Mapped<<T::Repr as IdlTypeOf<M>>::Kind>, T;
    [M, T: IdlTypeOf<M> + ?Sized] Inside<M>: &T => T::Kind, T::Owned;
    [M, T: IdlTypeOf<M> + ?Sized] Inside<M>: &mut T => T::Kind, T::Owned;
    [M, T: IdlTypeOf<M> + ?Sized] Inside<M>: Handle<T> => T::Kind, T::Owned;
    [M, T: IdlTypeOf<M>] Inside<M>: Option<T> => tag::Optional<T::Kind>, Option<T::Owned>;
    [M, T: IdlTypeOf<M>] Inside<M>: Box<T> => tag::Boxed<T::Kind>, Box<T::Owned>;
    [M, T: IdlTypeOf<M>] Inside<M>: [T] => T::List, Vec<T::Owned>;
    [M, T: IdlTypeOf<M>] Inside<M>: Vec<T> => T::List, Vec<T::Owned>;
    [M, T: IdlTypeOf<M>] Inside<M>: VecDeque<T> => tag::Sequence<T::Kind>, VecDeque<T::Owned>;
    [M, T: IdlTypeOf<M>, const N: usize] Inside<M>: [T; N] => tag::Array<T::Kind, N>, [T::Owned; N];
    [M, T: IdlTypeOf<M>] Inside<M>: Box<dyn Iterator<Item = T>> => tag::Iterator<T::Kind>, Self;
    [M, N, K: IdlTypeOf<M>, V: IdlTypeOf<N>] Inside<(M, N)>:
        BTreeMap<K, V> => tag::Map<K::Kind, V::Kind>, BTreeMap<K::Owned, V::Owned>;
    [M, N, K: IdlTypeOf<M>, V: IdlTypeOf<N>, S] Inside<(M, N)>:
        HashMap<K, V, S> => tag::Map<K::Kind, V::Kind>, HashMap<K::Owned, V::Owned, S>;
}

macro_rules! non_zero {
    ($($int:ty),*) => { idl_types!($([] BuiltIn: NonZero<$int> => $int, Self;)*); };
}

non_zero!(i8, i16, i32, i64, u8, u16, u32, u64);

#[diagnostic::do_not_recommend]
impl IdlTypeOf<BuiltIn> for u8 {
    type Kind = Self;
    type Owned = Self;
    type List = tag::Bytes;
    type Results = Self;
}

#[diagnostic::do_not_recommend]
impl<M, T: IdlTypeOf<M>, E> IdlTypeOf<Inside<M>> for Result<T, E> {
    type Kind = T::Kind;
    type Owned = T::Owned;
    type List = tag::Sequence<T::Kind>;
    type Results = T::Results;
}

/// Names the `Kind` or `Owned` type of `$ty` in one position of a signature, such as `AsParameter`.
///
/// The trait is first checked in a constant of its own. If that fails, rustc treats the type as an
/// error that it has already reported, so a misuse gives one message and not one for each line of
/// generated code.
#[doc(hidden)]
#[macro_export]
macro_rules! __resolve {
    ($place:ident::$name:ident, $ty:ty) => {
        <$ty as $crate::__private::$place<_, { <$ty as $crate::__private::$place<_>>::FITS }>>::$name
    };
}

pub trait MutableReference {}

impl<T: ?Sized> MutableReference for &mut T {}

/// The ways of being [`Returned`] that leave the value with its owner.
pub trait NotMoved {}

impl NotMoved for Itself {}
impl NotMoved for Borrowed {}

/// Defines a version of [`IdlTypeOf`] for each position in a signature, each with its own error
/// message.
macro_rules! places {
    ($(#[$advice:meta] $name:ident<$($extra:ident)?> = $kind:ident where [$($bounds:tt)*];)*) => {$(
        #[$advice]
        pub trait $name<M, const FITS: bool = true> {
            const FITS: bool = true;
            type Kind;
            type Owned;
        }

        #[diagnostic::do_not_recommend]
        impl<M, $($extra,)? T: IdlTypeOf<M>> $name<(M, $($extra)?)> for T where $($bounds)* {
            type Kind = T::$kind;
            type Owned = <T as IdlTypeOf<M>>::Owned;
        }
    )*};
}

places! {
    #[diagnostic::on_unimplemented(
        message = "scripts cannot pass `{Self}`",
        label = "no script value converts to this",
        note = "export it with `#[script_export]`, or implement `yaga::ScriptValue` for it",
        note = "take a class as `&T`, `&mut T` or `Handle<T>`, or hide the method with `#[script(skip)]`",
        note = "for the engine's own state, mark a `&T` parameter `#[script(context)]`",
        note = "in place of `rhai::Dynamic`, `mlua::Table` or the like, take `yaga::Value` or `yaga::Object`"
    )]
    AsParameter<H> = Kind where [T: Pass<'static, <T as IdlTypeOf<M>>::Kind, H>];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` would change a copy of the script's value",
        label = "only an exported class can be taken by `&mut`",
        note = "return the new value, or mark the parameter `#[script(inout)]`",
        note = "for the engine's own state, mark the parameter `#[script(context)]`"
    )]
    AsMutable<H> = Kind where [T: Pass<'static, <T as IdlTypeOf<M>>::Kind, H> + MutableReference];

    #[diagnostic::on_unimplemented(
        message = "scripts cannot hold `{Self}`",
        label = "this type has no script form",
        note = "export it with `#[script_export]`, or implement `yaga::ScriptValue` for it",
        note = "hold a class as a `Handle<T>`, or hide the member with `#[script(skip)]`",
        note = "in place of `rhai::Dynamic`, `mlua::Table` or the like, hold `yaga::Value` or `yaga::Object`"
    )]
    AsStored<> = Kind where [T: Convert<<T as IdlTypeOf<M>>::Kind>];

    #[diagnostic::on_unimplemented(
        message = "scripts cannot receive `{Self}`",
        label = "this converts to no script value",
        note = "export it with `#[script_export]`, or implement `yaga::ScriptValue` for it",
        note = "return a class as a new value or a `Handle<T>`; an error needs `Display`",
        note = "in place of `rhai::Dynamic`, `mlua::Table` or the like, return `yaga::Value` or `yaga::Object`"
    )]
    AsResult<N> = Results where [T: Returned<<T as IdlTypeOf<M>>::Results, N>];

    #[diagnostic::on_unimplemented(
        message = "Rust cannot pass `{Self}` to a script",
        label = "a script's function may receive this",
        note = "export it with `#[script_export]`, or implement `yaga::ScriptValue` for it",
        note = "a script may keep what it is given, so pass a class as `&Handle<T>`"
    )]
    AsSent<N> = Kind where [T: Returned<<T as IdlTypeOf<M>>::Kind, N>, N: NotMoved];

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be the base of a value",
        label = "this is not a struct that is exported as a value",
        note = "give it `#[script_export(value)]`, or remove `base`"
    )]
    AsBase<> = Kind where [<T as IdlTypeOf<M>>::Kind: ValueKind<Rust = T>];
}
