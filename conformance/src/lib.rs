//! The Rust side of `extras.idl`, which documents what each item does.

#![forbid(unsafe_code)]

mod cash;
pub mod extras;
pub mod forms;

pub use cash::Cash;
