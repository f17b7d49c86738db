//! The evaluator for Rhai scripts. Rhai itself parses them, and supplies their values and every
//! registered function.
//!
//! We do not use Rhai's own evaluator, because it changes a part of a native value by copying the
//! part out and writing it back. It also locks a captured variable for a whole call, and does not
//! say what holds one. That loses writes, rejects valid calls and leaks cycles, and no hook in Rhai
//! can change it.
//!
//! So `lower` turns Rhai's syntax tree into the one in `tree`, and the rest of this folder runs
//! that. Work that concerns only Rhai's own values goes back to Rhai, through `builtin` and
//! `hand_off`.

mod assign;
mod builtin;
mod call;
mod chain;
mod closure;
mod control;
mod custom;
mod expression;
mod frame;
mod global;
mod hand_off;
pub(super) mod lower;
mod native_chain;
pub(super) mod operator;
#[cfg(observable)]
mod probe;
mod property;
mod qualified;
#[cfg(feature = "debugger")]
mod stopped;
mod switch;
pub(super) mod tree;

pub(super) use builtin::Builtin;
pub(super) use closure::{Closure, RELAY, Relays};
#[cfg(feature = "rhai-tasks")]
pub(super) use frame::CALL_STACK;
pub(super) use frame::{Calls, Frame, Values};
pub(super) use hand_off::{Stubs, register_hook};
pub(super) use lower::{Program, lower};
pub(super) use tree::Function;
