//! The calls of the C API that can raise an error, each under `lua_pcall`.
//!
//! Lua raises by `longjmp`, which would skip Rust's destructors. Here it crosses only closures
//! that own nothing. Any of these calls may run finalizers, and so any script code.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::slice::from_raw_parts;
use std::sync::{Mutex, PoisonError};

use super::userdata::write_empty_wrapper;
use crate::lua::prelude::*;
use crate::sys::allocator::unmetered;

/// The parts of Lua's standard library that the runtime's own Lua code uses.
#[derive(Clone, Copy)]
pub(crate) enum Library {
    Base,
    Debug,
    Table,
}

/// Runs `body` as a C function on the top `args` values, and returns Lua's status. It leaves
/// `results` values in their place, or one error.
///
/// # Safety
/// The stack needs two free slots. `body` must not panic, nor own anything that needs dropping
/// while it calls Lua.
#[inline]
unsafe fn protected<F>(state: RawState, args: c_int, results: c_int, body: F) -> c_int
where
    F: Fn(RawState) + Copy,
{
    unsafe extern "C-unwind" fn run<F: Fn(RawState) + Copy>(state: RawState) -> c_int {
        // SAFETY: the last argument points at the closure in the frame below, which is waiting.
        unsafe {
            let (body, results) = api::lua_touserdata(state, -1).cast::<(F, c_int)>().read();
            api::lua_pop(state, 1);
            body(state);
            results
        }
    }
    let mut call = (body, results);
    // SAFETY: pushing a C function without upvalues allocates nothing.
    unsafe {
        api::lua_pushcfunction(state, run::<F>);
        if args > 0 {
            api::lua_insert(state, -args - 1);
        }
        api::lua_pushlightuserdata(state, (&raw mut call).cast());
        api::lua_pcall(state, args + 1, results, 0)
    }
}

/// Runs C API calls under `lua_pcall`. They take `$args` values and leave `$results`, at most two.
macro_rules! protect {
    ($stack:expr, $args:expr => $results:expr, |$state:ident| $body:expr) => {{
        $stack.check_stack($args, 2);
        // SAFETY: the stack has been checked. Each body in this file owns nothing, and its
        // function has checked the types of the arguments.
        let status = unsafe { protected($stack.raw, $args, $results, |$state| _ = $body) };
        match status {
            api::LUA_OK => Ok(()),
            _ => Err($stack.pop_failure(status)),
        }
    }};
}

impl Stack<'_> {
    /// The error of a call that ran no script.
    #[cold]
    fn pop_failure(self, status: c_int) -> Error {
        let message = self.pop_lossy();
        match status {
            api::LUA_ERRMEM => error!(Memory, "{message}"),
            _ if message.is_empty() => Error::new("Lua was interrupted"),
            _ => Error::new(message),
        }
    }

    #[inline]
    pub fn push_bytes(self, bytes: &[u8]) -> Result<()> {
        protect!(self, 0 => 1, |state| api::lua_pushlstring(state, bytes.as_ptr().cast(), bytes.len()))
    }

    #[inline]
    pub fn push_text(self, text: &str) -> Result<()> {
        self.push_bytes(text.as_bytes())
    }

    /// Pushes `text`, or else Lua's own message for why it could not.
    pub fn push_text_or_failure(self, text: &str) {
        let (start, len) = (text.as_ptr().cast(), text.len());
        self.check_stack(0, 2);
        // SAFETY: `text` outlives the call.
        let push = |state| _ = unsafe { api::lua_pushlstring(state, start, len) };
        // SAFETY: there is room, and the closure owns nothing.
        unsafe { protected(self.raw, 0, 1, push) };
    }

    pub fn push_table(self) -> Result<()> {
        self.push_sized_table(0, 0)
    }

    /// Pushes a table with room for this many array elements and other entries.
    pub fn push_sized_table(self, elements: usize, entries: usize) -> Result<()> {
        let too_many = |_| error!(Memory, "there are too many elements for a Lua table");
        let elements = c_int::try_from(elements).map_err(too_many)?;
        let entries = c_int::try_from(entries).map_err(too_many)?;
        protect!(self, 0 => 1, |state| api::lua_createtable(state, elements, entries))
    }

    /// Pushes a table whose keys (`"k"`) or values (`"v"`) are weak.
    pub fn push_weak_table(self, mode: &str) -> Result<()> {
        self.push_table()?;
        self.push_table()?;
        self.push_text(mode)?;
        self.set_field(-2, "__mode")?;
        self.set_metatable(-2);
        Ok(())
    }

    /// Pushes a userdata with `size` bytes of uninitialised memory.
    #[inline]
    pub(super) fn push_raw_userdata(self, size: usize, user_values: u8) -> Result<()> {
        protect!(self, 0 => 1, |state| api::lua_newuserdatauv(state, size, user_values.into()))
    }

    /// Replaces a metatable and a table by an [empty wrapper](write_empty_wrapper) with no script fields.
    #[inline]
    pub fn push_empty_wrapper(self, user_values: u8) -> Result<()> {
        assert!(self.tag(-2) == Some(Kind::Entry) && self.is_table(-1));
        protect!(self, 2 => 1, |state| write_empty_wrapper(state, user_values, None))
    }

    /// Replaces the top `upvalues` values by a C function that has them.
    ///
    /// # Safety
    /// `code` must be sound with these upvalues, for any arguments.
    pub(super) unsafe fn push_closure(self, code: api::lua_CFunction, upvalues: u8) -> Result<()> {
        let upvalues = c_int::from(upvalues);
        protect!(self, upvalues => 1, |state| api::lua_pushcclosure(state, code, upvalues))
    }

    fn push_checked_table(self, table: c_int) {
        self.check_table(table);
        self.push_copy(table);
    }

    /// Pops a key and a value into a table, without metamethods.
    pub fn raw_set(self, table: c_int) -> Result<()> {
        self.push_checked_table(table);
        protect!(self, 3 => 0, |state| {
            api::lua_insert(state, 1);
            api::lua_rawset(state, 1);
        })
    }

    /// Pops a value into a position of a table.
    #[inline]
    pub fn raw_set_at(self, table: c_int, position: i64) -> Result<()> {
        if self.overwrite_at(table, position) {
            return Ok(());
        }
        self.push_checked_table(table);
        protect!(self, 2 => 0, |state| {
            api::lua_pushvalue(state, 1);
            api::lua_rawseti(state, 2, position);
        })
    }

    /// Pops a value into a position, unless that has one. No finalizer can fill it meanwhile.
    pub(super) fn set_once_at(self, table: c_int, position: i64) -> Result<()> {
        self.push_checked_table(table);
        protect!(self, 2 => 0, |state| if api::lua_rawgeti(state, 2, position) == api::LUA_TNIL {
            api::lua_pushvalue(state, 1);
            api::lua_rawseti(state, 2, position);
        })
    }

    /// Pops a value into a field of a table, without metamethods.
    pub fn set_field(self, table: c_int, name: &str) -> Result<()> {
        self.push_checked_table(table);
        protect!(self, 2 => 0, |state| {
            api::lua_pushlstring(state, name.as_ptr().cast(), name.len());
            api::lua_pushvalue(state, 1);
            api::lua_rawset(state, 2);
        })
    }

    /// Copies every entry of one table into another, without metamethods.
    pub fn copy_entries(self, from: c_int, to: c_int) -> Result<()> {
        let to = self.absolute(to);
        self.push_checked_table(from);
        self.push_checked_table(to);
        protect!(self, 2 => 0, |state| {
            api::lua_pushnil(state);
            while api::lua_next(state, 1) != 0 {
                api::lua_pushvalue(state, 3);
                api::lua_insert(state, 4);
                api::lua_rawset(state, 2);
            }
        })
    }

    /// Gives a metatable its name: at `position`, as `__name`, and as what `getmetatable` returns.
    pub fn name_metatable(self, table: c_int, position: i64, name: &str) -> Result<()> {
        self.push_checked_table(table);
        protect!(self, 1 => 0, |state| {
            api::lua_pushlstring(state, name.as_ptr().cast(), name.len());
            for key in [c"__name", c"__metatable"] {
                api::lua_pushstring(state, key.as_ptr());
                api::lua_pushvalue(state, 2);
                api::lua_rawset(state, 1);
            }
            api::lua_rawseti(state, 1, position);
        })
    }

    /// Pushes a field of a table, without metamethods, and returns its type.
    pub fn get_field(self, table: c_int, name: &str) -> Result<c_int> {
        let table = self.absolute(table);
        self.push_text(name)?;
        Ok(self.raw_get(table))
    }

    /// Replaces the key on top by the table's next key and value, or at the end by nothing.
    pub fn next(self, table: c_int) -> Result<bool> {
        self.push_checked_table(table);
        protect!(self, 2 => 2, |state| {
            api::lua_pushvalue(state, 1);
            if api::lua_next(state, 2) == 0 {
                api::lua_settop(state, 4);
            }
        })?;
        let more = !self.is_nil(-2);
        if !more {
            self.pop(2);
        }
        Ok(more)
    }

    /// What `tostring` returns.
    pub fn stringify(self, index: c_int) -> Result<String> {
        self.push_copy(index);
        protect!(self, 1 => 1, |state| api::luaL_tolstring(state, 1, std::ptr::null_mut()))?;
        Ok(self.pop_lossy())
    }

    /// The call stack from `level` outwards. Level 0 is the running function.
    pub fn traceback(self, level: c_int) -> Result<String> {
        protect!(self, 0 => 1, |state| api::luaL_traceback(state, state, std::ptr::null(), level + 1))?;
        Ok(self.name_statements(self.pop_lossy()))
    }

    /// Pops a string, replacing any invalid UTF-8 in it.
    pub fn pop_lossy(self) -> String {
        let text = String::from_utf8_lossy(&self.bytes(-1).unwrap_or_default()).into_owned();
        self.pop(1);
        text
    }

    /// Pushes the table that `require` knows as `package.loaded`.
    pub fn push_loaded(self) -> Result<()> {
        protect!(self, 0 => 1, |state| api::luaL_getsubtable(state, api::LUA_REGISTRYINDEX, api::LUA_LOADED_TABLE))
    }

    /// Makes the collector work as if `kibibytes` had been allocated, unless it is stopped.
    pub fn charge_collector(self, kibibytes: u16) -> Result<()> {
        if self.collector(Gc::IsRunning) <= 0 {
            return Ok(());
        }
        protect!(self, 0 => 0, |state| super::version::step_collector(state, kibibytes))
    }

    /// Pushes a C function that does `owner[key]` with two arguments, and assigns a third.
    pub fn push_accessor(self) {
        unsafe extern "C-unwind" fn access(state: RawState) -> c_int {
            // SAFETY: this frame owns nothing, so Lua may raise through it.
            unsafe {
                if api::lua_gettop(state) == 2 {
                    api::lua_gettable(state, 1);
                } else {
                    api::lua_settop(state, 3);
                    api::lua_settable(state, 1);
                }
            }
            1
        }
        self.check_stack(0, 1);
        // SAFETY: pushing a C function without upvalues allocates nothing.
        unsafe { api::lua_pushcfunction(self.raw, access) };
    }

    /// Like `raw_get`, but follows the chain of `__index` tables that links a subclass to its parents.
    #[inline]
    pub fn inherited(self, table: c_int) -> Result<c_int> {
        if let Some(found) = self.inherited_fast(table) {
            return Ok(found);
        }
        self.push_copy(table);
        protect!(self, 2 => 1, |state| {
            api::lua_insert(state, 1);
            api::lua_gettable(state, 1);
        })?;
        Ok(self.type_at(-1))
    }

    pub fn push_thread(self) -> Result<()> {
        protect!(self, 0 => 1, |state| api::lua_newthread(state))
    }

    /// Pushes a fresh copy of one of Lua's libraries.
    pub fn open_library(self, library: Library) -> Result<()> {
        let open = match library {
            Library::Base => api::luaopen_base,
            Library::Debug => api::luaopen_debug,
            Library::Table => api::luaopen_table,
        };
        protect!(self, 0 => 1, |state| {
            api::lua_pushcfunction(state, open);
            api::lua_call(state, 0, 1);
        })
    }

    /// Compiles text. `file` is the name for a syntax error.
    pub fn push_chunk(self, chunk: &CStr, file: &str, text: &[u8]) -> Result<()> {
        self.load(chunk, file, text, c"t")
    }

    /// Pushes a chunk of the runtime's own, which is compiled once for all VMs. With `strips` it has
    /// no debug information.
    pub fn push_glue(self, text: &'static str, strips: bool) -> Result<()> {
        type Compiled = BTreeMap<(usize, bool), &'static [u8]>;
        static COMPILED: Mutex<Compiled> = Mutex::new(BTreeMap::new());
        let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (text.as_ptr().addr(), strips);
        let known = compiled().get(&key).copied();
        let code = match known {
            Some(code) => code,
            None => {
                self.push_chunk(c"=[yaga]", "[yaga]", text.as_bytes())?;
                let code = self.pop_bytecode(strips)?;
                unmetered(|| *compiled().entry(key).or_insert_with(|| code.clone().leak()))
            }
        };
        self.load(c"=[yaga]", "[yaga]", code, c"b")
    }

    /// Loads a chunk of a precompiled file, under rule 5 in this folder's docs.
    pub fn push_bytecode(self, file: &str, code: &[u8]) -> Result<()> {
        self.load(c"=?", file, code, c"b")
    }

    fn load(self, chunk: &CStr, file: &str, code: &[u8], mode: &CStr) -> Result<()> {
        let start = code.as_ptr().cast();
        self.check_stack(0, 1);
        // SAFETY: loading never raises. For bytecode, see rule 5 in this folder's docs.
        match unsafe {
            api::luaL_loadbufferx(self.raw, start, code.len(), chunk.as_ptr(), mode.as_ptr())
        } {
            api::LUA_OK => Ok(()),
            status => Err(self.syntax_error(status, file)),
        }
    }

    /// Pops a Lua function, and returns its bytecode. With `strips` that has no debug information.
    pub fn pop_bytecode(self, strips: bool) -> Result<Vec<u8>> {
        assert!(self.is_lua_function(-1), "expected a Lua function");
        let mut bytes = Vec::<u8>::new();
        let target = (&raw mut bytes).cast();
        protect!(self, 1 => 0, |state| api::lua_dump(state, append, target, strips.into()))?;
        Ok(bytes)
    }

    /// Calls the function just above the message handler at `handler`, with everything above that.
    #[inline(always)]
    pub fn call(self, handler: c_int, results: c_int) -> Result<()> {
        assert!(handler > 0 && handler < self.top() && results >= 0);
        self.check_stack(0, results);
        // SAFETY: the handler, the function and the room have been checked.
        unsafe { self.call_unchecked(handler, self.top() - handler - 1, results) }
    }

    /// # Safety
    /// The function and `args` values must be above `handler`, and there must be room for `results`.
    #[inline(always)]
    pub unsafe fn call_unchecked(self, handler: c_int, args: c_int, results: c_int) -> Result<()> {
        debug_assert_eq!(args, self.top() - handler - 1);
        #[cfg(observable)]
        let _wakeable = super::wake::Wakeable::new(self.raw);
        let status = self.vm().in_script(
            #[inline(always)]
            // SAFETY: promised by the caller, and the call is protected.
            move || unsafe { api::lua_pcall(self.raw, args, results, handler) },
        );
        match status {
            api::LUA_OK => Ok(()),
            status => Err(self.script_error(status)),
        }
    }
}

/// The writer for `lua_dump`.
unsafe extern "C-unwind" fn append(
    _: RawState,
    start: *const c_void,
    len: usize,
    bytes: *mut c_void,
) -> c_int {
    if len > 0 {
        // SAFETY: Lua passes `len` bytes, and the vector from `pop_bytecode`.
        unsafe { (*bytes.cast::<Vec<u8>>()).extend(from_raw_parts(start.cast::<u8>(), len)) };
    }
    0
}
