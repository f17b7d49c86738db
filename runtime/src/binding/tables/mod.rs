//! The static tables that describe an API. Generated code fills them in, and every language
//! reads the same ones.

/// Defines `const` builder methods. Each stores its argument, or the expression after `=`, in the
/// field that the argument is named after.
macro_rules! setters {
    ($($(#[$doc:meta])* fn $name:ident($field:ident: $ty:ty) $(= $value:expr)?;)*) => {$(
        $(#[$doc])*
        pub const fn $name(mut self, $field: $ty) -> Self {
            $(let $field = $value;)?
            self.$field = $field;
            self
        }
    )*};
}
pub(super) use setters;

mod about;
mod call;
mod class;
mod enumeration;
mod exact;
mod field;
mod function;
mod id;
mod lent;
mod module;
mod operator;
mod overload;
mod parts;
#[warn(missing_docs)]
mod placement;
mod plain;
mod record;
pub(crate) mod registry;
mod rest;
mod role;
mod slot;
mod untagged;
mod variable;
mod variant;

pub use about::{About, about};
pub use call::{Call, This};
pub(crate) use class::BasePart;
pub use class::{Ancestor, Class, ClassTag, Upcast};
pub use enumeration::{EnumTag, Enumeration, Enumerator};
pub(crate) use field::{Access, InContext, misapplied};
pub use field::{Computed, Field, Stored, VariantField};
pub use function::{Function, Param, param};
pub use id::Id;
pub(crate) use id::{Identity, Ids};
pub use lent::Lending;
pub use module::{Constant, Item, Module, ModuleDef, value_types};
pub use operator::{Op, Operator};
pub use parts::{Assembled, Initial, NoDefault, Parts};
pub(crate) use record::RecordKind;
pub use record::{Lacking, Record, RecordTag, Traits};
pub use role::Role;
pub use slot::{Dispatch, Receiver, Route, Slot, Target};
pub(crate) use slot::{Override, RootedHalf, SlotRef, SlotRole};
pub use untagged::Bare;
pub use variable::{ModuleTag, Variable};
pub(crate) use variable::{StandIn, VariableOwners};
pub(crate) use variant::{Finish, Make};
pub use variant::{Maker, Variant};
