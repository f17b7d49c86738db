//! The calls of the C API that cannot raise an error.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;

use super::inlined as ffi;
use crate::lua::vm::Interpreter;
use crate::{Error, ErrorKind, Result};

/// The slots that any function here may use without asking. Lua gives a C function as many.
const HEADROOM: c_int = ffi::LUA_MINSTACK;

/// The stack of a Lua thread that is not suspended, on the VM's own thread and under mlua's lock.
///
/// Its methods are not marked unsafe, but this folder keeps Lua's rules for them: indexes are
/// acceptable, raw accesses are to tables, and whatever recurses or pushes a number of values
/// that a script chose calls [`reserve`](Self::reserve) first.
#[derive(Clone, Copy)]
pub(crate) struct Stack<'a> {
    pub vm: &'a Interpreter,
    pub state: *mut ffi::lua_State,
}

macro_rules! direct {
    ($($(#[$doc:meta])* fn $name:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)? = $api:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(self, $($arg: $ty),*) $(-> $result)? {
            // SAFETY: the type's rules hold, and this call never raises.
            unsafe { ffi::$api(self.state, $($arg),*) }
        }
    )*};
}

impl<'a> Stack<'a> {
    direct! {
        fn top() -> c_int = lua_gettop;
        fn set_top(top: c_int) = lua_settop;
        fn pop(count: c_int) = lua_pop;
        fn absolute(index: c_int) -> c_int = lua_absindex;
        /// Moves the top value down to `index`.
        fn insert(index: c_int) = lua_insert;
        fn remove(index: c_int) = lua_remove;
        /// Pops the top value into `index`.
        fn replace(index: c_int) = lua_replace;
        fn type_at(index: c_int) -> c_int = lua_type;
        fn raw_len(index: c_int) -> usize = lua_rawlen;
        fn userdata(index: c_int) -> *mut c_void = lua_touserdata;
        fn identity(index: c_int) -> *const c_void = lua_topointer;
        fn push_nil() = lua_pushnil;
        fn push_int(value: i64) = lua_pushinteger;
        fn push_float(value: f64) = lua_pushnumber;
        fn push_pointer(value: *mut c_void) = lua_pushlightuserdata;
        fn push_copy(index: c_int) = lua_pushvalue;
        /// Replaces the key on top by its value, and gives that value's type.
        fn raw_get(table: c_int) -> c_int = lua_rawget;
        fn raw_get_at(table: c_int, position: i64) -> c_int = lua_rawgeti;
        /// Pops a key and a value into a table that already has that key.
        fn overwrite(table: c_int) = lua_rawset;
        /// Pops a value into a position that the table already has room for.
        fn overwrite_at(table: c_int, position: i64) = lua_rawseti;
        fn push_user_value(userdata: c_int, which: c_int) -> c_int = lua_getiuservalue;
    }

    /// Like `raw_get`, through a chain of `__index` tables that scripts cannot alter.
    #[inline]
    pub fn inherited(self, table: c_int) -> c_int {
        let quickly = || {
            let found = self
                .vm
                .inherited_from(self.value(table)?, self.value(-1)?.name()?)?;
            self.direct()?.set(-1, found).map(|()| found.kind())
        };
        // SAFETY: such a chain runs no code, and is too short to be taken for a loop.
        quickly().unwrap_or_else(|| unsafe { ffi::lua_gettable(self.state, table) })
    }

    /// Makes room for `count` values, and the usual headroom above them.
    #[inline]
    pub fn reserve(self, count: usize) -> Result<()> {
        let count = c_int::try_from(count)
            .ok()
            .and_then(|it| it.checked_add(HEADROOM));
        // SAFETY: it reports a failure instead of raising it.
        if count.is_some_and(|count| unsafe { ffi::lua_checkstack(self.state, count) } != 0) {
            return Ok(());
        }
        Err(Error::of(ErrorKind::Memory, "Lua's stack cannot grow"))
    }

    /// Leaves the top value as the only one above `base`.
    #[inline]
    pub fn keep_above(self, base: c_int) {
        // SAFETY: the caller has pushed at least one value above `base`.
        unsafe { ffi::lua_copy(self.state, -1, base + 1) };
        self.set_top(base + 1);
    }

    #[inline]
    pub fn push_bool(self, value: bool) {
        // SAFETY: it never raises.
        unsafe { ffi::lua_pushboolean(self.state, value.into()) };
    }

    pub fn push_globals(self) {
        self.raw_get_at(ffi::LUA_REGISTRYINDEX, ffi::LUA_RIDX_GLOBALS);
    }

    /// Whether the value is nil or absent.
    #[inline]
    pub fn is_nil(self, index: c_int) -> bool {
        self.type_at(index) <= ffi::LUA_TNIL
    }

    pub fn is_true(self, index: c_int) -> bool {
        // SAFETY: it never raises.
        unsafe { ffi::lua_toboolean(self.state, index) != 0 }
    }

    #[inline]
    pub fn is_lua_function(self, index: c_int) -> bool {
        // SAFETY: it never raises.
        self.type_at(index) == ffi::LUA_TFUNCTION
            && unsafe { ffi::lua_iscfunction(self.state, index) } == 0
    }

    pub fn same(self, a: c_int, b: c_int) -> bool {
        // SAFETY: it never raises.
        unsafe { ffi::lua_rawequal(self.state, a, b) != 0 }
    }

    #[inline(always)]
    pub fn int(self, index: c_int) -> Option<i64> {
        if let Some(thread) = self.direct() {
            return thread.get(index)?.int();
        }
        // SAFETY: neither raises.
        unsafe {
            (ffi::lua_isinteger(self.state, index) != 0)
                .then(|| ffi::lua_tointeger(self.state, index))
        }
    }

    /// Any number, but not a string that spells one.
    #[inline(always)]
    pub fn number(self, index: c_int) -> Option<f64> {
        if let Some(thread) = self.direct() {
            return thread.get(index)?.number();
        }
        // SAFETY: it never raises.
        (self.type_at(index) == ffi::LUA_TNUMBER)
            .then(|| unsafe { ffi::lua_tonumber(self.state, index) })
    }

    /// A string's contents, which last only while the string stays on the stack.
    #[inline]
    pub fn bytes(self, index: c_int) -> Option<&'a [u8]> {
        if let Some(name) = self.value(index).and_then(|it| it.name()) {
            return Some(name.bytes());
        }
        let mut len = 0;
        // SAFETY: a string needs no conversion, so nothing is allocated, and Lua never moves one.
        (self.type_at(index) == ffi::LUA_TSTRING).then(|| unsafe {
            let start = ffi::lua_tolstring(self.state, index, &raw mut len);
            std::slice::from_raw_parts(start.cast(), len)
        })
    }

    /// The same, for a string that is UTF-8.
    #[inline]
    pub fn text(self, index: c_int) -> Option<&'a str> {
        let bytes = self.bytes(index)?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8.
            return Some(unsafe { std::str::from_utf8_unchecked(bytes) });
        }
        std::str::from_utf8(bytes).ok()
    }

    /// What Lua's `type` gives.
    pub fn type_name(self, index: c_int) -> &'static str {
        // SAFETY: the names are static C strings.
        unsafe { CStr::from_ptr(ffi::luaL_typename(self.state, index)) }
            .to_str()
            .unwrap_or("value")
    }

    /// Pushes the metatable, or nothing if there is none.
    #[inline]
    pub fn push_metatable(self, index: c_int) -> bool {
        // SAFETY: it never raises.
        unsafe { ffi::lua_getmetatable(self.state, index) != 0 }
    }

    /// Pops a table, and makes it the value's metatable.
    #[inline]
    pub fn set_metatable(self, index: c_int) {
        // SAFETY: it never raises.
        unsafe { ffi::lua_setmetatable(self.state, index) };
    }

    /// Pops a value into a user value.
    #[inline]
    pub fn set_user_value(self, userdata: c_int, which: c_int) {
        // SAFETY: it never raises.
        unsafe { ffi::lua_setiuservalue(self.state, userdata, which) };
    }

    /// Copies out what [`push_plain`](Self::push_plain) stored.
    ///
    /// # Safety
    /// The value must be a userdata that was made from a `T`.
    #[inline(always)]
    pub unsafe fn plain<T: Copy>(self, index: c_int) -> T {
        // SAFETY: promised by the caller.
        unsafe { self.userdata(index).cast::<T>().read() }
    }

    pub fn push_static<T>(self, value: &'static T) {
        self.push_pointer(NonNull::from(value).as_ptr().cast());
    }

    /// The number of a table's entries.
    pub fn count_entries(self, table: c_int) -> usize {
        let (table, mut count) = (self.absolute(table), 0);
        self.push_nil();
        // SAFETY: `lua_next` raises only for a key that has left the table, and nothing runs
        // between these calls that could remove one.
        while unsafe { ffi::lua_next(self.state, table) } != 0 {
            self.pop(1);
            count += 1;
        }
        count
    }

    /// Gives the collector an order that takes no argument. Its finalizers' errors are only
    /// warnings. Inside a finalizer it does nothing, and the answer is negative.
    pub fn collector(self, order: c_int) -> c_int {
        // SAFETY: it never raises.
        unsafe { ffi::lua_gc(self.state, order) }
    }
}
