//! The calls of the C API that can raise an error, each under `lua_pcall`.
//!
//! Lua raises by `longjmp`, which would skip Rust's destructors. Here it crosses only closures
//! that own nothing. Any of these calls may run finalizers, and so any script code.

use std::ffi::c_int;
use std::ptr::NonNull;

use super::stack::Stack;
use super::{inlined as ffi, version};
use crate::{Error, ErrorKind, Result};

pub(crate) type State = *mut ffi::lua_State;

/// Runs `body` as a C function on the top `args` values, and gives Lua's status. It leaves
/// `results` values in their place, or one error.
///
/// # Safety
/// The stack needs two free slots. `body` must not panic, nor own anything that needs dropping
/// while it calls Lua.
#[inline]
pub(crate) unsafe fn protected<F>(state: State, args: c_int, results: c_int, body: F) -> c_int
where
    F: Fn(State) + Copy,
{
    unsafe extern "C-unwind" fn run<F: Fn(State) + Copy>(state: State) -> c_int {
        // SAFETY: the last argument points at the closure in the frame below, which is waiting.
        unsafe {
            let (body, results) = ffi::lua_touserdata(state, -1).cast::<(F, c_int)>().read();
            ffi::lua_pop(state, 1);
            body(state);
            results
        }
    }
    let mut call = (body, results);
    // SAFETY: pushing a C function without upvalues allocates nothing.
    unsafe {
        ffi::lua_pushcfunction(state, run::<F>);
        if args > 0 {
            ffi::lua_insert(state, -args - 1);
        }
        ffi::lua_pushlightuserdata(state, (&raw mut call).cast());
        ffi::lua_pcall(state, args + 1, results, 0)
    }
}

/// Runs C API calls, written on the name `$state`, under `lua_pcall`.
macro_rules! protect {
    ($stack:expr, $args:expr => $results:expr, |$state:ident| $body:expr) => {{
        // SAFETY: the stack has headroom, and every body in this file only passes plain values
        // to the C API, on the arguments that it asked for.
        let status = unsafe { protected($stack.state, $args, $results, |$state| _ = $body) };
        if status == ffi::LUA_OK {
            Ok(())
        } else {
            Err($stack.pop_failure(status))
        }
    }};
}

impl Stack<'_> {
    /// The error of a call that ran no script.
    #[cold]
    fn pop_failure(self, status: c_int) -> Error {
        let kind = if status == ffi::LUA_ERRMEM {
            ErrorKind::Memory
        } else {
            ErrorKind::Other
        };
        let error = Error::of(kind, self.text(-1).unwrap_or("Lua was interrupted"));
        self.pop(1);
        error
    }

    #[inline]
    pub fn push_bytes(self, bytes: &[u8]) -> Result<()> {
        protect!(self, 0 => 1, |state| ffi::lua_pushlstring(state, bytes.as_ptr().cast(), bytes.len()))
    }

    #[inline]
    pub fn push_text(self, text: &str) -> Result<()> {
        self.push_bytes(text.as_bytes())
    }

    /// Pushes `text`, or else Lua's own message for why it could not.
    pub fn push_text_or_failure(self, text: &str) {
        let (start, len) = (text.as_ptr().cast(), text.len());
        // SAFETY: the stack has headroom, and the closure owns nothing.
        unsafe {
            protected(self.state, 0, 1, |state| {
                _ = ffi::lua_pushlstring(state, start, len)
            })
        };
    }

    pub fn push_table(self) -> Result<()> {
        self.push_sized_table(0, 0)
    }

    /// Pushes a table in which `overwrite_at` may fill the first `elements` positions.
    pub fn push_sized_table(self, elements: usize, entries: usize) -> Result<()> {
        let (Ok(elements), Ok(entries)) = (c_int::try_from(elements), c_int::try_from(entries))
        else {
            return Err(Error::of(
                ErrorKind::Memory,
                "there are too many elements for a Lua table",
            ));
        };
        protect!(self, 0 => 1, |state| ffi::lua_createtable(state, elements, entries))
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

    /// Pushes a userdata, and gives its uninitialised memory, which is aligned to 8.
    #[inline]
    pub fn push_userdata(self, size: usize, user_values: c_int) -> Result<NonNull<u8>> {
        protect!(self, 0 => 1, |state| ffi::lua_newuserdatauv(state, size, user_values))?;
        Ok(NonNull::new(self.userdata(-1).cast()).expect("a full userdata has an address"))
    }

    /// Pushes a userdata that holds `value`.
    #[inline]
    pub fn push_plain<T: Copy + 'static>(self, value: T, user_values: c_int) -> Result<()> {
        const { assert!(align_of::<T>() <= 8) };
        let place = self.push_userdata(size_of::<T>(), user_values)?;
        // SAFETY: the memory is large and aligned enough.
        unsafe { place.cast().write(value) };
        Ok(())
    }

    /// Replaces the top `upvalues` values by a C function that has them.
    pub fn push_closure(self, function: ffi::lua_CFunction, upvalues: c_int) -> Result<()> {
        protect!(self, upvalues => 1, |state| ffi::lua_pushcclosure(state, function, upvalues))
    }

    /// Pops a key and a value into a table, without metamethods.
    pub fn raw_set(self, table: c_int) -> Result<()> {
        self.push_copy(table);
        protect!(self, 3 => 0, |state| {
            ffi::lua_insert(state, 1);
            ffi::lua_rawset(state, 1);
        })
    }

    /// Pops a value into a position of a table.
    #[inline]
    pub fn raw_set_at(self, table: c_int, position: i64) -> Result<()> {
        if self
            .value(table)
            .and_then(|it| it.table()?.at(position))
            .is_some()
        {
            self.overwrite_at(table, position);
            return Ok(());
        }
        self.push_copy(table);
        protect!(self, 2 => 0, |state| {
            ffi::lua_pushvalue(state, 1);
            ffi::lua_rawseti(state, 2, position);
        })
    }

    /// Pops a value into a field of a table, without metamethods.
    pub fn set_field(self, table: c_int, name: &str) -> Result<()> {
        self.push_copy(table);
        protect!(self, 2 => 0, |state| {
            ffi::lua_pushlstring(state, name.as_ptr().cast(), name.len());
            ffi::lua_pushvalue(state, 1);
            ffi::lua_rawset(state, 2);
        })
    }

    /// Pushes a field of a table, without metamethods, and gives its type.
    pub fn get_field(self, table: c_int, name: &str) -> Result<c_int> {
        let table = self.absolute(table);
        self.push_text(name)?;
        Ok(self.raw_get(table))
    }

    /// Replaces the key on top by the table's next key and value, or at the end by nothing.
    pub fn next(self, table: c_int) -> Result<bool> {
        self.push_copy(table);
        protect!(self, 2 => 2, |state| {
            ffi::lua_pushvalue(state, 1);
            if ffi::lua_next(state, 2) == 0 {
                ffi::lua_settop(state, 4);
            }
        })?;
        let more = !self.is_nil(-2);
        if !more {
            self.pop(2);
        }
        Ok(more)
    }

    /// What `tostring` gives.
    pub fn stringify(self, index: c_int) -> Result<String> {
        self.push_copy(index);
        protect!(self, 1 => 1, |state| ffi::luaL_tolstring(state, 1, std::ptr::null_mut()))?;
        Ok(self.pop_lossy())
    }

    /// The call stack from the caller of the running C function outwards.
    pub fn traceback(self) -> Result<String> {
        self.traceback_from(1)
    }

    pub fn traceback_from(self, level: c_int) -> Result<String> {
        protect!(self, 0 => 1, |state| ffi::luaL_traceback(state, state, std::ptr::null(), level + 1))?;
        Ok(self.name_statements(self.pop_lossy()))
    }

    fn pop_lossy(self) -> String {
        let text = String::from_utf8_lossy(self.bytes(-1).unwrap_or_default()).into_owned();
        self.pop(1);
        text
    }

    /// Whether the value's metatable has this field.
    pub fn has_metafield(self, index: c_int, name: &str) -> bool {
        let top = self.top();
        let found = self.push_metatable(index)
            && self.get_field(-1, name).is_ok_and(|it| it != ffi::LUA_TNIL);
        self.set_top(top);
        found
    }

    /// Pushes the table that `require` knows as `package.loaded`.
    pub fn push_loaded(self) -> Result<()> {
        protect!(self, 0 => 1, |state| ffi::luaL_getsubtable(state, ffi::LUA_REGISTRYINDEX, ffi::LUA_LOADED_TABLE))
    }

    /// Makes the collector work as if `kibibytes` had been allocated, unless it is stopped.
    pub fn charge_collector(self, kibibytes: u16) -> Result<()> {
        if self.collector(ffi::LUA_GCISRUNNING) <= 0 {
            return Ok(());
        }
        protect!(self, 0 => 0, |state| version::step_collector(state, kibibytes))
    }

    /// Pushes a C function that does `owner[key]` with two arguments, and assigns a third.
    pub fn push_accessor(self) {
        unsafe extern "C-unwind" fn access(state: State) -> c_int {
            // SAFETY: this frame owns nothing, so Lua may raise through it.
            unsafe {
                if ffi::lua_gettop(state) == 2 {
                    ffi::lua_gettable(state, 1);
                } else {
                    ffi::lua_settable(state, 1);
                }
            }
            1
        }
        // SAFETY: pushing a C function without upvalues allocates nothing.
        unsafe { ffi::lua_pushcfunction(self.state, access) };
    }
}
