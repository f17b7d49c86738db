//! A struct that a function returns, on its way into a userdata.
//!
//! Allocating can raise, and `lua_pcall` costs more than the rest of the call. So a small result
//! waits here until every Rust frame that owns something has returned.

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::inlined as ffi;
use super::protect::State;
use crate::binding::{Inline, Record};

/// Enough for a 4 by 4 matrix of `f32`, behind its prefix.
type Room = MaybeUninit<[u64; 10]>;

pub(crate) struct Deferred {
    /// Zero while it is empty.
    size: Cell<usize>,
    room: UnsafeCell<Room>,
}

impl Deferred {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            size: Cell::new(0),
            room: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// Keeps a copy of `value` if it fits. Its metatable must then be the function's one result.
    #[inline(always)]
    pub fn keep(&self, record: &'static Record, value: &dyn Any) -> bool {
        let Some(layout) = Inline::layout(record).filter(|it| it.size() <= size_of::<Room>())
        else {
            return false;
        };
        // SAFETY: the room is large enough, and aligned to 8.
        unsafe { Inline::write(NonNull::from(&self.room).cast(), record, value) };
        self.size.set(layout.size());
        true
    }

    /// Finishes a function that has pushed `results` values, and counts them anew.
    ///
    /// # Safety
    /// It may raise, and needs two free slots.
    #[inline(always)]
    pub unsafe fn deliver(&self, state: State, results: c_int) -> c_int {
        let size = self.size.get();
        if size == 0 {
            return results;
        }
        // SAFETY: promised by the caller. An inline value may move, and needs no dropping.
        unsafe {
            let place = ffi::lua_newuserdatauv(state, size, 0).cast::<u8>();
            place.copy_from_nonoverlapping(self.room.get().cast(), size);
            ffi::lua_pushvalue(state, -2);
            ffi::lua_setmetatable(state, -2);
        }
        1
    }
}
