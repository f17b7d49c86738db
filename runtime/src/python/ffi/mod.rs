//! Safe wrappers of the C API, and the memory layout of native objects.
//!
//! Memory safety also rests on these rules, which are *not* checked. Each names the code outside
//! `ffi/` and `fast/` that must keep it, which an audit must read too.
//!
//! 1. An [`Obj`] and a `Python<'static>`, such as `Interp::py`, are used and dropped only while
//!    this thread holds the GIL. Their lifetime does not say so, because a VM stores them. Every
//!    file of `python/` must keep this where it is entered. A slot has the GIL from CPython. A
//!    method of a `backend` trait takes it with `Interp::hold`, `gil` or `with_gil`, or tests
//!    `is_ready`, and returns no `Obj`. `interop.rs` has it from PyO3, and the watchdog in
//!    `limits/mod.rs` takes it itself. `close` in `vm.rs` must drop every stored `Obj` before its
//!    lease ends, and the core puts it off until the last call has ended.
//! 2. A function that [`object::set_closure`] has changed does not run until it has matching code.
//!    See `Reload.give` in `glue/reload.py`.
//! 3. Bytecode comes from Python's own compiler, since Python does not verify it. `load/mod.rs`
//!    loads only files that the host has vouched for with `Vm::allow_precompiled`.
//!
//! 4. Another thread may use the VM while it holds the GIL, but only for plain data: see
//!    [`thread::Entered`]. The VM's own thread must touch nothing that they share without the GIL,
//!    which is why `Vm::allow_threads` takes only a closure that is `Send`.
//!
//! A script is trusted not to use `ctypes`, to make code objects by hand, or to write to a buffer
//! while Rust has a reference to it.

pub(super) mod arena;
pub(super) mod arguments;
pub(super) mod buffer;
pub(super) mod class;
pub(super) mod descriptor;
pub(super) mod exception;
#[cfg(observable)]
pub(super) mod frames;
pub(super) mod function;
pub(super) mod interpreter;
pub(super) mod layout;
pub(super) mod object;
pub(super) mod payload;
pub(super) mod protocol;
pub(super) mod shutdown;
pub(super) mod spec;
pub(super) mod thread;
pub(super) mod value_type;
pub(super) mod vectorcall;
pub(super) mod version;
pub(super) mod wrapper;

pub(super) use arguments::CallArgs;
pub(super) use function::NativeFunction;
pub(super) use layout::{NativeObject, outlived};
pub(super) use object::{ByAddress, Obj, ObjRef, py};
pub(super) use payload::Payload;
pub(super) use spec::{BASE, INTERNAL, Spec, checked_type, define};
pub(super) use thread::LOCALS;
