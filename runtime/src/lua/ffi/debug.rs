//! Lua's debug interface: call frames, upvalues and warnings.

use std::ffi::{CStr, c_char, c_void};

use super::trampoline::VmGuard;
use crate::lua::error::origin_at;
use crate::lua::prelude::*;

/// One level of the call stack.
pub(crate) struct CallFrame {
    /// The file's full name, if the chunk is one. Otherwise the same as `short_source`.
    pub file: String,
    /// The chunk's name as Lua shows it in messages.
    pub short_source: String,
    /// Negative for a C function.
    pub line: c_int,
    pub line_defined: c_int,
}

/// How a Lua function was declared.
pub(crate) struct Declaration {
    pub origin: Origin,
    /// How many named parameters it has.
    pub params: usize,
    /// Whether it has `...` too.
    pub is_variadic: bool,
}

impl Stack<'_> {
    /// Level 0 is the running function. `options` must be `Sl`, `f` or empty.
    fn debug_info(self, level: c_int, options: &CStr) -> Option<api::lua_Debug> {
        self.check_stack(0, (options == c"f").into());
        // SAFETY: zeroes are valid for every field. These options allocate nothing, and only `f` pushes.
        unsafe {
            let mut info = std::mem::zeroed();
            let found = api::lua_getstack(self.raw, level, &raw mut info) != 0
                && api::lua_getinfo(self.raw, options.as_ptr(), &raw mut info) != 0;
            found.then_some(info)
        }
    }

    pub fn frame(self, level: c_int) -> Option<CallFrame> {
        let info = self.debug_info(level, c"Sl")?;
        // SAFETY: `S` gave both a C string, and the function that owns one is still running.
        let [source, short] = [info.source, info.short_src.as_ptr()]
            .map(|it| unsafe { CStr::from_ptr(it) }.to_string_lossy());
        Some(CallFrame {
            file: source.strip_prefix('@').unwrap_or(&short).to_owned(),
            short_source: short.into_owned(),
            line: info.currentline,
            line_defined: info.linedefined,
        })
    }

    /// Describes the value at `index`, if it is a Lua function.
    pub fn declaration(self, index: c_int) -> Option<Declaration> {
        if !self.is_lua_function(index) {
            return None;
        }
        self.push_copy(index);
        // SAFETY: zeroes are valid for every field. `>` pops the function, and the other options
        // allocate nothing. `S` gives two C strings, and the function that owns one is still at `index`.
        let (info, [source, short]) = unsafe {
            let mut info: api::lua_Debug = std::mem::zeroed();
            api::lua_getinfo(self.raw, c">Su".as_ptr(), &raw mut info);
            let texts = [info.source, info.short_src.as_ptr()]
                .map(|it| CStr::from_ptr(it).to_string_lossy().into_owned());
            (info, texts)
        };
        let file = source.strip_prefix('@').unwrap_or(&short);
        Some(Declaration {
            origin: origin_at(file, info.linedefined.try_into().ok()),
            params: info.nparams.into(),
            is_variadic: info.isvararg != 0,
        })
    }

    /// Pushes the function at a level of the call stack, or nothing if there is none.
    pub fn push_function_at(self, level: c_int) -> bool {
        self.debug_info(level, c"f").is_some()
    }

    /// Pushes a local of the function at `level` and returns its name, or pushes nothing.
    pub fn push_local(self, level: c_int, number: c_int) -> Option<String> {
        let info = self.debug_info(level, c"")?;
        self.check_stack(0, 1);
        // SAFETY: the frame is running, there is room, and a name is a C string.
        unsafe {
            let name = api::lua_getlocal(self.raw, &raw const info, number);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }

    /// Pushes the first upvalue of the function on top, or nothing if it has none.
    pub fn push_first_upvalue(self) -> bool {
        self.check_stack(1, 1);
        // SAFETY: the value and the room have been checked, and it never raises.
        !unsafe { api::lua_getupvalue(self.raw, -1, 1) }.is_null()
    }

    /// Pops a table, and makes it the globals of the chunk below it.
    pub fn set_environment(self) {
        assert!(self.is_lua_function(-2), "expected a Lua function");
        // SAFETY: a Lua function's upvalue may hold any value, and it never raises.
        unsafe { api::lua_setupvalue(self.raw, -2, 1) };
    }

    /// Sends Lua's warnings to the VM's `add_warning`.
    pub fn capture_warnings(self) {
        let guard = self.vm().lua.guard.get().cast_mut().cast();
        // SAFETY: it never raises, and the guard lasts as long as the Lua.
        unsafe { api::lua_setwarnf(self.raw, Some(on_warning), guard) };
    }
}

unsafe extern "C-unwind" fn on_warning(guard: *mut c_void, piece: *const c_char, goes_on: c_int) {
    // SAFETY: `capture_warnings` passed the guard, and Lua passes a C string.
    let (guard, piece) = unsafe { (&*guard.cast::<VmGuard>(), CStr::from_ptr(piece)) };
    if let Ok(vm) = guard.vm() {
        vm.add_warning(&piece.to_string_lossy(), goes_on != 0);
    }
}
