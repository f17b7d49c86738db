//! Everything that differs between Lua versions, and between mlua's `send` being on and off.

use std::ffi::c_int;
use std::marker::PhantomData;

use mlua::ffi;
// Cargo does not tell a crate which features its dependency has. Only the supported versions
// have this function, so the import's line is the error that the others get.
#[rustfmt::skip]
pub(super) use mlua::ffi::lua_newuserdatauv; // yaga supports only Lua 5.4 and 5.5: give mlua the feature `lua54` or `lua55`

/// Lua 5.5 moved the main thread in the registry.
const IS_5_5: bool = ffi::LUA_RIDX_MAINTHREAD == 3;

/// Whether an `mlua::Lua` can reach another thread.
pub(super) const SEND: bool = {
    struct Probe<T>(PhantomData<T>);
    // An inherent constant wins over a trait's where its bound holds, so one is always unused.
    #[allow(dead_code)]
    trait Otherwise {
        const SEND: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    #[allow(dead_code)]
    impl<T: Send> Probe<T> {
        const SEND: bool = true;
    }
    Probe::<mlua::Lua>::SEND
};

/// Makes the collector work as if `kibibytes` had just been allocated.
///
/// # Safety
/// `state` must be a thread that may run finalizers now.
pub(super) unsafe fn step_collector(state: *mut ffi::lua_State, kibibytes: u16) {
    // SAFETY: each version gets the type of argument that it reads.
    unsafe {
        if IS_5_5 {
            ffi::lua_gc(state, ffi::LUA_GCSTEP, usize::from(kibibytes) * 1024);
        } else {
            ffi::lua_gc(state, ffi::LUA_GCSTEP, c_int::from(kibibytes));
        }
    }
}
