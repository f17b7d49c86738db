//! The unsafe part of this layer: what makes calls fast to run and generated code fast to compile.

#![allow(unsafe_code)]

mod direct;
mod inline;
mod inline_view;
pub(crate) mod kept;
mod loan;
mod read;
mod scalar;
mod view_list;

pub use direct::{Const, Mut};
#[cfg(feature = "rhai")]
pub(crate) use inline::counted::CountedInline;
pub(crate) use inline::{Inline, InlineOps};
pub(crate) use inline_view::{InlineField, RawAccess};
pub(crate) use loan::Loan;
pub use read::FastRead;
pub(crate) use scalar::{AnyKind, Guarded, Kinds, Number, Scalar, Specialised};
pub(crate) use view_list::InlineViews;
