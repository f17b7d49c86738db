//! The calls of the C API that cannot raise an error, with their arguments checked.

use std::ffi::{CStr, c_void};

use crate::lua::fast::layout::Thread;
use crate::lua::prelude::*;
use crate::vm::VmState;

pub(crate) type RawState = *mut api::lua_State;

/// The free slots that [`Stack::reserve`] adds to each request. Lua gives a C function as many.
const HEADROOM: usize = api::LUA_MINSTACK as usize;

/// The stack of a Lua thread. Indexes work as in the C API.
///
/// A method panics if given an invalid index or a value of the wrong type. The stack grows as
/// needed, but a push panics if that fails. So code that recurses, or pushes as many values as a
/// script chooses, calls [`reserve`](Self::reserve) first, which returns an error instead.
#[derive(Clone, Copy)]
pub(crate) struct Stack<'a> {
    vm: &'a Interpreter,
    pub(super) raw: RawState,
}

/// Sets a stack's top when it is dropped.
pub(crate) struct Restore<'a>(pub Stack<'a>, pub c_int);

impl Drop for Restore<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.set_top(self.1);
    }
}

/// The options of `lua_gc` that take no argument.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(crate) enum Gc {
    Stop = api::LUA_GCSTOP,
    Restart = api::LUA_GCRESTART,
    Collect = api::LUA_GCCOLLECT,
    Count = api::LUA_GCCOUNT,
    CountBytes = api::LUA_GCCOUNTB,
    IsRunning = api::LUA_GCISRUNNING,
}

/// Wraps functions of the C API. Each entry lists the check for each argument after `as`, and in
/// brackets how many values the function needs on the stack and how many free slots.
macro_rules! checked {
    ($(
        $(#[$doc:meta])*
        $vis:vis fn $name:ident($($arg:ident: $ty:ty $(as $check:ident)?),*) $(-> $result:ty)?
            = $api:ident[$values:literal, $free:literal];
    )*) => {$(
        $(#[$doc])*
        #[inline]
        $vis fn $name(self, $($arg: $ty),*) $(-> $result)? {
            self.check_stack($values, $free);
            $($(self.$check($arg);)?)*
            // SAFETY: the function's requirements have been checked, and it never raises.
            unsafe { api::$api(self.raw, $($arg.into()),*) }
        }
    )*};
}

impl<'a> Stack<'a> {
    /// # Safety
    /// `raw` must be a thread of `vm`'s Lua that stays alive for `'a`, under mlua's lock. Functions
    /// may be called on it only if it is the running one.
    #[inline(always)]
    pub unsafe fn new(vm: &'a Interpreter, raw: RawState) -> Self {
        Self { vm, raw }
    }

    #[inline(always)]
    pub fn vm(self) -> &'a Interpreter {
        self.vm
    }

    #[inline(always)]
    pub fn raw(self) -> RawState {
        self.raw
    }

    #[inline(always)]
    pub fn state(self) -> &'a VmState {
        self.vm.state()
    }

    /// Direct access to this stack's memory, if its layout is known.
    #[inline(always)]
    pub fn direct(self) -> Option<Thread<'a>> {
        // SAFETY: promised by the caller of `new`.
        unsafe { Thread::of(self.raw) }
    }

    /// Checks that there are `values` values on the stack, and makes `free` slots above them.
    #[inline(always)]
    pub(super) fn check_stack(self, values: c_int, free: c_int) {
        let has_values = values == 0 || (0..=self.top()).contains(&values);
        assert!(has_values, "too few values on Lua's stack");
        if free > 0 && self.direct().is_none_or(|it| it.room() < free as isize) {
            self.grow(free);
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(self, free: c_int) {
        // SAFETY: it reports a failure instead of raising it.
        let has_grown = unsafe { api::lua_checkstack(self.raw, free) } != 0;
        assert!(has_grown, "Lua's stack cannot grow");
    }

    /// Checks that `index` is that of a value on the stack.
    #[inline(always)]
    pub(super) fn check_slot(self, index: c_int) {
        let is_valid = index != 0 && index.unsigned_abs() <= self.top() as u32;
        assert!(is_valid, "invalid Lua stack index");
    }

    /// Also accepts a pseudo-index, and an index above the top, which reads as no value.
    #[inline(always)]
    pub(super) fn check_index(self, index: c_int) {
        if index > 0 {
            self.check_stack(0, index - self.top());
        } else if !(api::lua_upvalueindex(256)..=api::LUA_REGISTRYINDEX).contains(&index) {
            self.check_slot(index);
        }
    }

    /// Accepts a value on the stack, or an [`upvalue`](super::upvalue) that exists.
    #[inline(always)]
    fn check_writable(self, index: c_int) {
        if index > super::upvalue(1) || self.type_at(index) == api::LUA_TNONE {
            self.check_slot(index);
        }
    }

    #[inline(always)]
    pub(super) fn check_table(self, index: c_int) {
        assert!(self.is_table(index), "expected a Lua table");
    }

    #[inline(always)]
    fn check_userdata(self, index: c_int) {
        let is_userdata = self.type_at(index) == api::LUA_TUSERDATA;
        assert!(is_userdata, "expected a Lua userdata");
    }

    #[inline(always)]
    fn check_count(self, count: c_int) {
        self.check_stack(count, 0);
    }

    #[inline(always)]
    fn check_top(self, top: c_int) {
        assert!(top >= 0, "invalid Lua stack index");
        self.check_stack(0, top - self.top());
    }

    checked! {
        pub fn set_top(top: c_int as check_top) = lua_settop[0, 0];
        pub fn pop(count: c_int as check_count) = lua_pop[0, 0];
        pub fn absolute(index: c_int as check_index) -> c_int = lua_absindex[0, 0];
        /// Moves the top value down to `index`.
        pub fn insert(index: c_int as check_slot) = lua_insert[0, 0];
        pub fn remove(index: c_int as check_slot) = lua_remove[0, 0];
        /// Pops the top value into `index`.
        pub fn replace(index: c_int as check_writable) = lua_replace[1, 0];
        fn copy(from: c_int as check_slot, to: c_int as check_slot) = lua_copy[0, 0];
        pub fn type_at(index: c_int as check_index) -> c_int = lua_type[0, 0];
        pub fn raw_len(index: c_int as check_index) -> usize = lua_rawlen[0, 0];
        pub fn userdata(index: c_int as check_index) -> *mut c_void = lua_touserdata[0, 0];
        /// Converts a value as Lua's libraries do. The result is 0 if that fails.
        pub fn coerce_to_int(index: c_int as check_index) -> i64 = lua_tointeger[0, 0];
        pub fn push_nil() = lua_pushnil[0, 1];
        pub fn push_bool(value: bool) = lua_pushboolean[0, 1];
        pub fn push_int(value: i64) = lua_pushinteger[0, 1];
        pub fn push_float(value: f64) = lua_pushnumber[0, 1];
        pub(super) fn push_pointer(value: *mut c_void) = lua_pushlightuserdata[0, 1];
        pub fn push_copy(index: c_int as check_index) = lua_pushvalue[0, 1];
        /// Replaces the key on top by its value, and returns that value's type.
        pub fn raw_get(table: c_int as check_table) -> c_int = lua_rawget[1, 0];
        fn raw_get_any_at(table: c_int as check_table, position: i64) -> c_int = lua_rawgeti[0, 1];
        pub fn push_user_value(of: c_int as check_userdata, which: c_int) -> c_int = lua_getiuservalue[0, 1];
        /// Pops a value into a user value.
        pub fn set_user_value(of: c_int as check_userdata, which: c_int) -> c_int = lua_setiuservalue[1, 0];
        fn to_pointer(index: c_int as check_index) -> *const c_void = lua_topointer[0, 0];
        fn to_boolean(index: c_int as check_index) -> c_int = lua_toboolean[0, 0];
        fn c_function(index: c_int as check_index) -> c_int = lua_iscfunction[0, 0];
        fn raw_equal(a: c_int as check_index, b: c_int as check_index) -> c_int = lua_rawequal[0, 0];
        fn get_metatable(index: c_int as check_index) -> c_int = lua_getmetatable[0, 1];
    }

    /// Pushes what a table has at a position, and returns its type.
    #[inline]
    pub fn raw_get_at(self, table: c_int, position: i64) -> c_int {
        // SAFETY: the table is on the stack, and there is room for the value.
        let push = || unsafe {
            let thread = self.direct().filter(|it| it.room() > 0)?;
            let found = thread.get(table)?.table()?.at(position)?;
            thread.push(found);
            Some(found.kind())
        };
        push().unwrap_or_else(|| crate::sys::out_of_line(|| self.raw_get_any_at(table, position)))
    }

    #[inline(always)]
    pub fn top(self) -> c_int {
        // SAFETY: it has no requirements.
        unsafe { api::lua_gettop(self.raw) }
    }

    /// Makes room for `count` values, and the usual headroom above them.
    #[inline]
    pub fn reserve(self, count: usize) -> Result<()> {
        let count = c_int::try_from(count.saturating_add(HEADROOM));
        // SAFETY: it reports a failure instead of raising it.
        if count.is_ok_and(|count| unsafe { api::lua_checkstack(self.raw, count) } != 0) {
            return Ok(());
        }
        Err(error!(Memory, "Lua's stack cannot grow"))
    }

    /// Leaves the top value as the only one above `base`.
    #[inline]
    pub fn keep_above(self, base: c_int) {
        self.copy(-1, base + 1);
        self.set_top(base + 1);
    }

    /// If the table has the key below the top value, pops both into it and returns true. This
    /// allocates nothing. Otherwise it leaves them on the stack.
    #[inline]
    pub fn overwrite(self, table: c_int) -> bool {
        let table = self.absolute(table);
        self.push_copy(-2);
        let has_key = self.raw_get(table) != api::LUA_TNIL;
        self.pop(1);
        if has_key {
            // SAFETY: it is a table that has this key, so nothing is allocated or raised.
            unsafe { api::lua_rawset(self.raw, table) };
        }
        has_key
    }

    /// The same, for the top value and an integer key.
    #[inline]
    pub fn overwrite_at(self, table: c_int, position: i64) -> bool {
        self.check_stack(1, 0);
        // SAFETY: the table is on the stack, and the value found is not used.
        let found = unsafe { self.value(table) }.and_then(|it| it.table()?.at(position));
        // In Lua 5.4 a direct read can miss the end of an array, so the C API has the last word.
        let has_key = found.is_some() || self.has_at(table, position);
        if has_key {
            // SAFETY: it is a table that has room for this key, so nothing is allocated or raised.
            unsafe { api::lua_rawseti(self.raw, table, position) };
        }
        has_key
    }

    /// Whether a table has a value at `position`.
    #[inline]
    pub fn has_at(self, table: c_int, position: i64) -> bool {
        (self.raw_get_at(table, position), self.pop(1)).0 != api::LUA_TNIL
    }

    #[inline(always)]
    pub fn is_table(self, index: c_int) -> bool {
        self.type_at(index) == api::LUA_TTABLE
    }

    pub fn is_true(self, index: c_int) -> bool {
        self.to_boolean(index) != 0
    }

    pub fn is_c_function(self, index: c_int) -> bool {
        self.c_function(index) != 0
    }

    #[inline]
    pub fn is_lua_function(self, index: c_int) -> bool {
        self.type_at(index) == api::LUA_TFUNCTION && !self.is_c_function(index)
    }

    pub fn same(self, a: c_int, b: c_int) -> bool {
        self.raw_equal(a, b) != 0
    }

    /// A number that identifies a table, function, thread or userdata.
    pub fn address(self, index: c_int) -> usize {
        self.to_pointer(index).addr()
    }

    #[inline(always)]
    pub fn int(self, index: c_int) -> Option<i64> {
        if self.direct().is_some() {
            // SAFETY: the value is used at once.
            return unsafe { self.value(index) }?.int();
        }
        self.check_index(index);
        // SAFETY: the index has been checked.
        (unsafe { api::lua_isinteger(self.raw, index) } != 0).then(|| self.coerce_to_int(index))
    }

    /// Any number, but not a string that spells one.
    #[inline(always)]
    pub fn number(self, index: c_int) -> Option<f64> {
        if self.direct().is_some() {
            // SAFETY: the value is used at once.
            return unsafe { self.value(index) }?.number();
        }
        // SAFETY: `type_at` checks the index.
        (self.type_at(index) == api::LUA_TNUMBER)
            .then(|| unsafe { api::lua_tonumber(self.raw, index) })
    }

    /// Pushes the metatable, or nothing if there is none.
    #[inline]
    pub fn push_metatable(self, index: c_int) -> bool {
        self.get_metatable(index) != 0
    }

    /// Pushes the address of `value` as a light userdata.
    pub fn push_static<T>(self, value: &'static T) {
        self.push_pointer(std::ptr::from_ref(value).cast_mut().cast());
    }

    pub fn push_globals(self) {
        self.raw_get_at(api::LUA_REGISTRYINDEX, api::LUA_RIDX_GLOBALS);
    }

    /// Whether the value is nil or absent.
    #[inline]
    pub fn is_nil(self, index: c_int) -> bool {
        self.type_at(index) <= api::LUA_TNIL
    }

    /// The name of the value's Lua type.
    pub fn type_name(self, index: c_int) -> &'static str {
        // SAFETY: the names are static C strings.
        let name = unsafe { CStr::from_ptr(api::lua_typename(self.raw, self.type_at(index))) };
        name.to_str().unwrap_or("value")
    }

    /// The number of a table's entries.
    pub fn count_entries(self, table: c_int) -> usize {
        let (table, mut count) = (self.absolute(table), 0);
        self.check_table(table);
        self.check_stack(0, 2);
        self.push_nil();
        // SAFETY: `lua_next` raises only for a key that has left the table, and nothing runs
        // between these calls that could remove one.
        while unsafe { api::lua_next(self.raw, table) } != 0 {
            self.pop(1);
            count += 1;
        }
        count
    }

    /// Calls `lua_gc`. Inside a finalizer that does nothing, and the result is negative.
    pub fn collector(self, option: Gc) -> c_int {
        // SAFETY: the option takes no argument, and errors in finalizers are only warnings.
        unsafe { api::lua_gc(self.raw, option as c_int) }
    }

    /// Takes the collector's smallest steps while `go_on` agrees. Returns whether a cycle ended.
    pub fn collect_while(self, go_on: impl FnMut() -> bool) -> bool {
        // SAFETY: this is the running thread.
        let steps = || unsafe { super::version::step_collector_while(self.raw, go_on) };
        self.vm.in_script(steps)
    }
}
