//! Putting a sequence right after `table.insert` or `table.remove` has failed on it.
//!
//! Both move the other elements first, and end with the one assignment that a view may refuse: of
//! the new value, or of nil to the end of a fixed array. Their frame says what they had moved, so
//! nothing need be noted beforehand. `sandbox.lua` does the same for its own versions of them.

use std::ffi::c_int;

use crate::binding::View;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::version::ffi;

/// More than either function has on its stack after any sensible call.
const MOST_VALUES: c_int = 8;

impl Stack<'_> {
    /// Call it from `__newindex`, once the assignment to `index` has failed.
    #[cold]
    pub fn unshift(self, view: &View, index: usize) -> Option<()> {
        let caller = self.top() + 1;
        let count = self.push_callers_frame()?;
        let (list, position) = (caller + 1, caller + 2);
        if count < 3 || !self.same(list, 1) {
            return None;
        }
        self.open_library(ffi::luaopen_table).ok()?;
        let library = self.top();
        let is = |name| self.get_field(library, name).is_ok() && self.same(-1, caller);
        // While it is still moving elements, it has one of those above its arguments.
        if is("insert") && count == 3 {
            return view.remove(index + 1, None).ok();
        }
        let is_end = self.is_nil(3) && index + 1 == view.len().ok()?;
        if is("remove") && is_end && count > 3 {
            // SAFETY: it never raises. For nil, which stands for the end, it gives 0.
            let position = unsafe { ffi::lua_tointeger(self.state, position) };
            let first = usize::try_from(position).ok()?.checked_sub(1)?;
            // The removed element waits below the nil.
            view.set(index, self.input(caller + count - 1)).ok()?;
            let order: Vec<_> = (0..first).chain([index]).chain(first..index).collect();
            view.permute(&order).ok()?;
        }
        Some(())
    }

    /// Pushes the C function that called this one and all that it has on its stack, and counts those.
    fn push_callers_frame(self) -> Option<c_int> {
        self.reserve(MOST_VALUES as usize).ok()?;
        // SAFETY: there is room, zeros are a valid record, and none of these allocates or raises.
        unsafe {
            let mut frame: ffi::lua_Debug = std::mem::zeroed();
            let is_native = ffi::lua_getstack(self.state, 1, &raw mut frame) != 0
                && ffi::lua_getinfo(self.state, c"f".as_ptr(), &raw mut frame) != 0
                && ffi::lua_iscfunction(self.state, -1) != 0;
            let is_last = |&count: &c_int| {
                ffi::lua_getlocal(self.state, &raw const frame, count + 1).is_null()
            };
            is_native.then(|| (0..MOST_VALUES).find(is_last))?
        }
    }
}
