//! Telling our values from all others.

use std::ffi::{c_int, c_void};

use crate::lua::ffi::stack::Stack;
use crate::lua::vm::Interpreter;

/// What a value of ours is. Its metatable says so, in a way that scripts cannot read or forge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A userdata with a struct in it.
    Inline,
    /// A userdata with a token of the vault in it.
    Held,
    Enumerator,
    /// The table that stands for a type or a subclass.
    Type,
}

impl Kind {
    /// The position of the tag in a metatable.
    pub const POSITION: i64 = 1;

    #[inline(always)]
    pub fn of_tag(tag: *mut c_void, vm: &Interpreter) -> Option<Self> {
        match tag.addr().wrapping_sub(vm.gate.get().addr()) {
            0 => Some(Self::Inline),
            1 => Some(Self::Held),
            2 => Some(Self::Enumerator),
            3 => Some(Self::Type),
            _ => None,
        }
    }

    /// An address inside the gate, which nothing else in this Lua has reason to use.
    pub fn tag(self, vm: &Interpreter) -> *mut c_void {
        vm.gate
            .get()
            .wrapping_byte_add(self as usize)
            .cast_mut()
            .cast()
    }
}

impl Stack<'_> {
    /// `None` for a value that is not this VM's.
    #[inline(always)]
    pub fn kind(self, index: c_int) -> Option<Kind> {
        // A table's first position is always in its array once it has been there.
        if let Some(thread) = self.direct() {
            let value = thread.get(index)?;
            return self.vm.kind_under(match value.userdata() {
                Some(userdata) => userdata.metatable()?,
                None => value.table()?.metatable()?,
            });
        }
        if !self.push_metatable(index) {
            return None;
        }
        self.raw_get_at(-1, Kind::POSITION);
        let tag = self.userdata(-1);
        self.pop(2);
        Kind::of_tag(tag, self.vm)
    }
}
