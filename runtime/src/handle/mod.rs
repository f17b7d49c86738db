//! Counted references to objects that both Rust and scripts can hold: counts, borrows and rooting.
//!
//! This layer knows neither the API's tables nor any VM. [`Hooks`] lists what it asks of them.

#![allow(unsafe_code)]

mod access;
mod borrow;
mod hooks;
pub(crate) mod identity;
mod link;
pub(crate) mod pointer;
pub(crate) mod pool;
mod raw;
mod shared;
mod ties;
mod typed;

pub(crate) use access::{BUFFERS, Lent};
pub(crate) use borrow::{Claim, Flag};
pub use borrow::{Ref, RefMut};
pub(crate) use hooks::{Hooks, Token, Upper, VmId, VmRef};
pub(crate) use link::{Dependent, Link, SlotMask};
#[cfg(feature = "mlua")]
pub(crate) use raw::ObjectAddress;
pub use raw::Raw;
pub(crate) use raw::{HEAP, Keep, Population, State, WeakRaw, note_change};
pub(crate) use ties::WrapperAddress;
pub use typed::{Handle, Weak};
