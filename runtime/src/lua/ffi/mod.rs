//! Checked wrappers of Lua's C API.
//!
//! Lua raises errors by `longjmp`, which must never cross a Rust frame that owns something.
//! [`stack`] has the calls that cannot raise, [`protect`] runs the others under `lua_pcall`, and a
//! [`trampoline`] raises a native function's error only after its Rust body has returned.
//!
//! Indexes, stack space and types are checked, and a failed check panics. Memory safety also rests
//! on three rules that are *not* checked, because that would slow every call or cannot be done:
//!
//! 1. A value stays in its stack slot while it is in use: while a string or a struct is borrowed
//!    from it, while a list is being filled, and while it is a thunk's argument or result.
//! 2. Nothing changes the tag in a metatable or removes what [`registry`] keeps for good, and a
//!    table of fields holds no light userdata except those from `list_field`.
//! 3. Bytecode comes from Lua's own compiler. Lua does not verify it.

mod allocator;
pub(super) mod api;
mod attachment;
mod coroutine;
mod debug;
mod entry;
mod input;
mod output;
mod protect;
mod registry;
mod stack;
mod trampoline;
mod userdata;
mod version;

pub(super) use attachment::Attachment;
pub(super) use coroutine::Resumed;
pub(super) use entry::HostLua;
pub(crate) use input::{LuaArgs, LuaIn};
pub(crate) use output::LuaOut;
pub(super) use protect::Library;
pub(super) use registry::RegistryTable::{self, *};
pub(super) use registry::{Entry, NO_TOKEN, Registry, position};
pub(super) use stack::{Gc, RawState, Restore, Stack};
pub(super) use trampoline::{Lookup, upvalue};
pub(super) use userdata::Kind;
pub(super) use version::{IS_5_5, SEND, VERSION_NAME, api as plain_api};
