//! A thread's stack, and the running function's upvalues.

use std::ffi::c_int;
use std::marker::PhantomData;

use super::value::BARE_MEMORY;
use super::{KNOWN, RawState, Value, api};

/// The start of `lua_State`.
#[repr(C)]
struct ThreadData {
    header: [usize; 2],
    top: *mut Value,
    global: usize,
    frame: *const Frame,
}

/// The start of `CallInfo`.
#[repr(C)]
struct Frame {
    function: *mut Value,
    limit: *mut Value,
}

/// `CClosure`, up to its upvalues.
#[repr(C)]
struct Closure {
    next: usize,
    marks: [u8; 2],
    upvalues: u8,
    rest: [usize; 2],
}

/// A thread's stack, seen from its innermost function.
#[derive(Clone, Copy)]
pub(crate) struct Thread<'a>(*mut ThreadData, PhantomData<&'a ()>);

impl Thread<'_> {
    /// # Safety
    /// `state` must be alive, and under mlua's lock, while the result is used.
    #[inline(always)]
    pub unsafe fn of(state: RawState) -> Option<Self> {
        KNOWN.then_some(Self(state.cast(), PhantomData))
    }

    /// The running function's slot, and the first free one.
    #[inline(always)]
    fn ends(self) -> (*mut Value, *mut Value) {
        // SAFETY: a thread always has a frame.
        unsafe { ((*(*self.0).frame).function, (*self.0).top) }
    }

    #[inline(always)]
    pub fn height(self) -> c_int {
        let (function, top) = self.ends();
        ((top.addr() - function.addr()) / size_of::<Value>()) as c_int - 1
    }

    #[cfg(feature = "debugger")]
    #[inline(always)]
    pub fn runs_lua_function(self) -> bool {
        // SAFETY: every frame's first slot holds a value, of which only the tag is used.
        unsafe { self.ends().0.read() }.is_lua_function()
    }

    /// How many values may be pushed.
    #[inline(always)]
    pub fn room(self) -> isize {
        // SAFETY: a thread always has a frame, and both point into its stack.
        unsafe { (*(*self.0).frame).limit.offset_from((*self.0).top) }
    }

    #[inline(always)]
    fn slot(self, index: c_int) -> Option<*mut Value> {
        let (function, top) = self.ends();
        if index > 0 {
            Some(function.wrapping_add(index as usize)).filter(|&it| it < top)
        } else {
            let is_valid = index < 0 && index >= -self.height();
            is_valid.then(|| top.wrapping_offset(index as isize))
        }
    }

    /// `None` for an index that has no value, and for Lua's registry.
    ///
    /// # Safety
    /// The result, and whatever is read from it, may be used only while Lua keeps it alive.
    #[inline(always)]
    pub unsafe fn get(self, index: c_int) -> Option<Value> {
        // SAFETY: `slot` checks the index, and an upvalue is checked against the closure's count.
        unsafe {
            if index >= api::LUA_REGISTRYINDEX {
                return Some(self.slot(index)?.read());
            }
            let closure = self.ends().0.read().c_closure()?.cast::<Closure>();
            let number = (api::LUA_REGISTRYINDEX - index) as usize;
            (number <= (*closure).upvalues.into())
                .then(|| closure.add(1).cast::<Value>().add(number - 1).read())
        }
    }

    /// An argument of the running function, counted from 1.
    ///
    /// # Safety
    /// It must have that many. The rest is as for [`get`](Self::get).
    #[inline(always)]
    pub unsafe fn argument(self, number: usize) -> Value {
        debug_assert!(number <= self.height() as usize);
        // SAFETY: promised by the caller.
        unsafe { self.ends().0.add(number).read() }
    }

    /// An upvalue of the running function, counted from 1.
    ///
    /// # Safety
    /// It must be a C closure that has that many. The rest is as for [`get`](Self::get).
    #[inline(always)]
    pub unsafe fn upvalue(self, number: usize) -> Value {
        // SAFETY: promised by the caller.
        unsafe {
            let closure = self.ends().0.read().payload.assume_init().cast::<Closure>();
            closure.add(1).cast::<Value>().add(number - 1).read()
        }
    }

    /// The memory of the running function's first upvalue.
    ///
    /// # Safety
    /// That must be a userdata with no user values, and the function a C closure.
    #[inline(always)]
    pub unsafe fn first_upvalue(self) -> *mut u8 {
        // SAFETY: promised by the caller.
        unsafe { self.upvalue(1).payload.assume_init().add(BARE_MEMORY) }
    }

    /// Overwrites a value on the stack. It does nothing for a pseudo-index.
    ///
    /// # Safety
    /// `value` must be alive in this Lua.
    #[inline(always)]
    pub unsafe fn set(self, index: c_int, value: Value) -> Option<()> {
        let slot = self.slot(index);
        // SAFETY: it is a slot in use.
        slot.map(|slot| unsafe { Self::write(slot, value) })
    }

    /// Lua keeps a field of its own in a slot's padding, so that is left alone.
    ///
    /// # Safety
    /// `slot` must be in the stack.
    #[inline(always)]
    unsafe fn write(slot: *mut Value, value: Value) {
        // SAFETY: the caller passes a slot of the stack.
        unsafe { ((*slot).payload, (*slot).tag) = (value.payload, value.tag) };
    }

    /// # Safety
    /// There must be room, and `value` must be alive in this Lua.
    #[inline(always)]
    pub unsafe fn push(self, value: Value) {
        debug_assert!(self.room() > 0);
        // SAFETY: the caller has room.
        unsafe {
            let top = (*self.0).top;
            Self::write(top, value);
            (*self.0).top = top.add(1);
        }
    }

    /// # Safety
    /// There must be `count` values, none of them marked as to be closed.
    #[inline(always)]
    pub unsafe fn pop(self, count: c_int) {
        debug_assert!((0..=self.height()).contains(&count));
        // SAFETY: the caller has that many.
        unsafe { (*self.0).top = (*self.0).top.sub(count as usize) };
    }
}
