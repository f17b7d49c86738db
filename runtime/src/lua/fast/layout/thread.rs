//! A thread's stack, and the running function's upvalues.

use std::ffi::c_int;

use super::value::BARE_MEMORY;
use super::{KNOWN, State, Value, ffi};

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
pub(crate) struct Thread(*mut ThreadData);

impl Thread {
    /// # Safety
    /// The result may be used only where the C API could be, and by its rules.
    #[inline(always)]
    pub unsafe fn of(state: State) -> Option<Self> {
        KNOWN.then_some(Self(state.cast()))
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
            (index > ffi::LUA_REGISTRYINDEX).then(|| top.wrapping_offset(index as isize))
        }
    }

    /// `None` above the top, and for the registry.
    #[inline(always)]
    pub fn get(self, index: c_int) -> Option<Value> {
        // SAFETY: the index is acceptable, and an upvalue is checked against the closure's count.
        unsafe {
            if index >= ffi::LUA_REGISTRYINDEX {
                return Some(self.slot(index)?.read());
            }
            let closure = self.ends().0.read().c_closure()?.cast::<Closure>();
            let number = (ffi::LUA_REGISTRYINDEX - index) as usize;
            (number <= (*closure).upvalues.into())
                .then(|| closure.add(1).cast::<Value>().add(number - 1).read())
        }
    }

    /// The memory of the running function's first upvalue.
    ///
    /// # Safety
    /// That must be a userdata with no user values, and the function a C closure.
    #[inline(always)]
    pub unsafe fn first_upvalue(self) -> *mut u8 {
        // SAFETY: promised by the caller.
        unsafe {
            let closure = self.ends().0.read().payload.assume_init().cast::<Closure>();
            let upvalue = closure.add(1).cast::<Value>().read();
            upvalue.payload.assume_init().add(BARE_MEMORY)
        }
    }

    /// Overwrites a value on the stack. It does nothing for a pseudo-index.
    #[inline(always)]
    pub fn set(self, index: c_int, value: Value) -> Option<()> {
        // SAFETY: it is a slot in use.
        self.slot(index)
            .map(|slot| unsafe { Self::write(slot, value) })
    }

    /// Lua keeps a field of its own in a slot's padding, so that is left alone.
    #[inline(always)]
    unsafe fn write(slot: *mut Value, value: Value) {
        // SAFETY: the caller passes a slot of the stack.
        unsafe { ((*slot).payload, (*slot).tag) = (value.payload, value.tag) };
    }

    #[inline(always)]
    pub fn push(self, value: Value) {
        debug_assert!(self.room() > 0);
        // SAFETY: the caller has room.
        unsafe {
            let top = (*self.0).top;
            Self::write(top, value);
            (*self.0).top = top.add(1);
        }
    }

    /// None of the values may be marked as to be closed.
    #[inline(always)]
    pub fn pop(self, count: c_int) {
        debug_assert!((0..=self.height()).contains(&count));
        // SAFETY: the caller has that many.
        unsafe { (*self.0).top = (*self.0).top.sub(count as usize) };
    }
}
