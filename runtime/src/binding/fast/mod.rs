//! The unsafe part of this layer: what makes calls fast to run and generated code fast to compile.

#![allow(unsafe_code)]

mod compare;
mod direct;
mod inline;
mod inline_view;
pub(crate) mod kept;
mod lent;
mod loan;
mod memory;
mod read;
mod scalar;
mod swap;
mod texts;
mod view_list;

pub(crate) use compare::Comparison;
pub use direct::{Const, Mut};
#[cfg(feature = "rhai")]
pub(crate) use inline::counted::CountedInline;
pub(crate) use inline::{Inline, InlineOps};
pub(crate) use inline_view::{InlineField, RawAccess};
pub use lent::Loans;
pub(crate) use lent::{Lend, LendMut, Loaned};
pub(crate) use loan::Loan;
#[cfg(feature = "python")]
pub(crate) use memory::Claim;
pub use memory::NumberKind;
pub(crate) use memory::{Memory, Numbers};
pub use read::FastRead;
pub(crate) use scalar::{AnyKind, Guarded, Kinds, Number, Scalar, Specialised};
pub(crate) use swap::swap_any;
pub(crate) use texts::Texts;
pub(crate) use view_list::InlineViews;
