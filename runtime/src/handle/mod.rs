//! Counted references to objects that both sides can hold. Apart from the languages' C API
//! layers, all of the runtime's unsafe code is in this folder.

#![allow(unsafe_code)]

mod access;
mod borrow;
#[allow(missing_docs)]
mod direct;
#[cfg(feature = "rhai-tasks")]
pub(crate) mod fiber;
pub(crate) mod identity;
mod inline;
pub(crate) mod kept;
mod link;
pub(crate) mod meter;
pub(crate) mod pointer;
mod raw;
mod scalar;
mod shared;
pub(crate) mod thread;
mod typed;

pub use borrow::{Ref, RefMut};
pub use direct::{Const, Mut};
#[cfg(feature = "rhai")]
pub(crate) use inline::counted::CountedInline;
pub(crate) use inline::{Inline, InlineOps};
pub(crate) use link::Dependent;
#[cfg(any(feature = "mlua", feature = "python"))]
pub(crate) use link::Link;
pub use raw::Raw;
pub(crate) use raw::{Keep, State, WeakRaw};
pub(crate) use scalar::{AnyKind, Guarded, Kinds, Number, Scalar, Specialised};
pub use typed::{Handle, Weak};
