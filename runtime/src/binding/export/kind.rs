//! Traits through which an exported `impl` block learns about its type, whose declaration the macro
//! cannot see.

use crate::Result;
use crate::binding::{
    Call, Class, ClassTag, EnumTag, Item, Made, Out, Record, RecordTag, This, tag,
};

/// A type under `#[script_export]`, to which `impl` blocks can add members.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not exported, so scripts cannot reach this `impl`",
    label = "this type has no `#[script_export]`",
    note = "put `#[script_export]` on the type too"
)]
pub trait Bound {
    /// Itself, or the type that its `remote` names.
    type Rust: 'static;
    type Kind: Owner<Rust = Self::Rust> + 'static;
}

/// A class that is `B`, or has it among its base classes.
pub trait Derives<B: ?Sized> {}

/// The tag of a class or an interface.
#[diagnostic::on_unimplemented(
    message = "this type is exported as a value, but a class is needed",
    note = "only a class can be a base, have virtual methods or implement an interface"
)]
pub trait ClassKind {
    fn class() -> &'static Class;
}

impl<E: ClassTag> ClassKind for tag::Class<E> {
    fn class() -> &'static Class {
        E::CLASS()
    }
}

/// The tag of a struct, an exception or an enum with data.
pub trait ValueKind {
    type Rust;

    fn record() -> &'static Record;

    fn preset(value: &mut Self::Rust);
}

impl<E: RecordTag> ValueKind for tag::Record<E> {
    type Rust = E::Rust;

    fn record() -> &'static Record {
        E::RECORD()
    }

    fn preset(value: &mut E::Rust) {
        E::preset(value);
    }
}

/// The tag of a type that has a table.
#[diagnostic::on_unimplemented(
    message = "only an exported struct, class or enum has a name in scripts",
    note = "other aliases work in signatures without `#[script_export]`"
)]
pub trait Owner {
    type Rust;

    fn item() -> Item;

    /// Runs `new`: a class's constructor, and a static method of anything else.
    fn make(
        call: &Call<'_>,
        out: Out<'_>,
        new: impl FnOnce() -> Result<Made<Self::Rust>>,
    ) -> Result<()>;

    fn display(this: This<'_>, show: fn(&Self::Rust) -> String) -> Result<String>
    where
        Self::Rust: 'static,
    {
        Ok(show(this.shared::<Self::Rust>()?.pass()?))
    }
}

impl<E: ClassTag<Rust: Sized>> Owner for tag::Class<E> {
    type Rust = E::Rust;

    fn item() -> Item {
        Item::Class(E::CLASS())
    }

    fn make(
        call: &Call<'_>,
        out: Out<'_>,
        new: impl FnOnce() -> Result<Made<E::Rust>>,
    ) -> Result<()> {
        call.construct::<E>(out, new)
    }
}

impl<E: RecordTag> Owner for tag::Record<E> {
    type Rust = E::Rust;

    fn item() -> Item {
        Item::Record(E::RECORD())
    }

    fn make(_: &Call<'_>, out: Out<'_>, new: impl FnOnce() -> Result<Made<E::Rust>>) -> Result<()> {
        out.result::<Self, _>(by_value(new()?)?)
    }
}

impl<E: EnumTag> Owner for tag::Enum<E> {
    type Rust = E::Rust;

    fn item() -> Item {
        Item::Enumeration(E::ENUMERATION())
    }

    fn make(_: &Call<'_>, out: Out<'_>, new: impl FnOnce() -> Result<Made<E::Rust>>) -> Result<()> {
        out.result::<Self, _>(by_value(new()?)?)
    }

    fn display(this: This<'_>, show: fn(&E::Rust) -> String) -> Result<String> {
        Ok(show(&this.enumerator::<E>()?))
    }
}

fn by_value<T>(made: Made<T>) -> Result<T> {
    match made {
        Made::Value(value) => Ok(value),
        Made::Shared(_) => Err(crate::Error::new(
            "only a class can be made in a shared pointer",
        )),
    }
}
