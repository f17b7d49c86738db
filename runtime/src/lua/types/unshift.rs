//! Repairs a sequence after `table.insert` or `table.remove` has failed on it.
//!
//! Both move the other elements first, and end with the one assignment that a view may refuse: of
//! the new value, or of nil to the end of a fixed array. Their stack frame shows what they had
//! moved, so it can be undone afterwards. `sandbox.lua` does the same for its own versions of them.

use crate::lua::prelude::*;

/// More than either function has on its stack after any sensible call.
const MAX_VALUES: c_int = 8;

impl Stack<'_> {
    /// Call it from `__newindex`, once the assignment to `index` has failed.
    #[cold]
    pub fn undo_shift(self, view: &View, index: usize) -> Option<()> {
        let caller = self.top() + 1;
        let count = self.push_callers_frame()?;
        let (list, position) = (caller + 1, caller + 2);
        if count < 3 || !self.same(list, 1) {
            return None;
        }
        self.open_library(Library::Table).ok()?;
        let library = self.top();
        let is = |name| self.get_field(library, name).is_ok() && self.same(-1, caller);
        // While it is still moving elements, it has one of those above its arguments.
        if is("insert") && count == 3 {
            return view.remove(index + 1, None).ok();
        }
        let is_end = self.is_nil(3) && index + 1 == view.len().ok()?;
        if is("remove") && is_end && count > 3 {
            // Nil, which stands for the end, gives 0.
            let position = self.coerce_to_int(position);
            let first = usize::try_from(position).ok()?.checked_sub(1)?;
            // The removed element waits below the nil.
            view.set(index, self.input(caller + count - 1)).ok()?;
            let order: Vec<_> = (0..first).chain([index]).chain(first..index).collect();
            view.permute(&order).ok()?;
        }
        Some(())
    }

    /// Pushes the C function that called this one and all that it has on its stack, and counts those.
    pub fn push_callers_frame(self) -> Option<c_int> {
        self.reserve(MAX_VALUES as usize).ok()?;
        let is_native = self.push_function_at(1) && self.is_c_function(-1);
        is_native.then(|| (0..MAX_VALUES).find(|count| self.push_local(1, count + 1).is_none()))?
    }
}
