//! The Rust side of `extras.idl`, which documents what each item does.

#![forbid(unsafe_code)]

pub mod audio;
pub mod card_rules;
pub mod cards;
mod cash;
pub mod ecs;
pub mod extras;
pub mod forms;
pub mod kit;
pub mod members;
pub mod port;
pub mod sea;

pub use cash::Cash;
