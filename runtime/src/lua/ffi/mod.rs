//! Checked wrappers of Lua's C API.
//!
//! Lua raises errors by `longjmp`, which must never cross a Rust frame that owns something.
//! [`stack`] has the calls that cannot raise, [`protect`] runs the others under `lua_pcall`, and a
//! [`trampoline`] raises a native function's error only after its Rust body has returned.
//!
//! Indexes, stack space and types are checked, and a failed check panics. Memory safety also rests
//! on these rules, which are *not* checked, because that would slow every call or cannot be done.
//! Each names the code outside `ffi/` and `fast/` that must keep it, which an audit must read too.
//!
//! 1. A value stays in its stack slot while it is in use: while a string or a struct is borrowed
//!    from it, while a list is being filled, and while it is a thunk's argument or result. An
//!    `Argument` that succeeds has pushed exactly one value. See `input.rs`, `output.rs`, and each
//!    caller of `input`, `args`, `some_args`, `native`, `receiver` and `push_thunk`.
//! 2. A metatable's tag is neither changed nor copied. Its `__index` and `__newindex` from
//!    `fast/access.rs` run only as its metamethods, and nothing writes to their upvalue. See
//!    `types/`, and the callers of `push_metatable` elsewhere, which must not give ours to a script.
//! 3. A lookup in a wrapper's `MEMBERS` follows only a short chain of `__index` tables, so it
//!    cannot raise. See `types/class.rs` and `types/instance.rs`.
//! 4. In Lua's own registry, only the globals and our string keys are written. See the uses of
//!    `LUA_REGISTRYINDEX`, in `globals.rs` and `load/helpers.rs`.
//! 5. Bytecode comes from Lua's own compiler, since Lua does not verify it. `load/mod.rs` gives
//!    `push_bytecode` only files that the host has vouched for with `Vm::allow_precompiled`.
//! 6. `release_lua` runs only when no [`Stack`] and no result of `lua_of` is in use. Its caller is
//!    `close` in `vm.rs`, which the core puts off until the last call has ended.
//!
//! Lua code can break these rules with the `debug` library or a `load` that takes bytecode. The
//! files in `glue/` have both, from `load/helpers.rs`, and `glue/start.lua` keeps bytecode from
//! scripts. A host that gives scripts either, or sets our user values through mlua, is trusted.

#[cfg_attr(any(not(unix), target_family = "wasm"), path = "no_alarm.rs")]
mod alarm;
mod allocator;
pub(super) mod api;
mod attachment;
mod coroutine;
mod debug;
mod entry;
#[cfg(observable)]
mod frames;

mod hook;
mod input;
mod output;
mod protect;
mod registry;
#[cfg(observable)]
mod resume;
mod stack;
mod trampoline;
mod userdata;
mod version;
#[cfg(observable)]
mod wake;

pub(super) use alarm::Alarm;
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
pub(crate) use userdata::{EntryData, write_empty_wrapper};
pub(super) use version::{IS_5_5, SEND, VERSION_NAME, api as plain_api};
#[cfg(observable)]
pub(super) use {
    frames::{Level, Running},
    wake::waker,
};
