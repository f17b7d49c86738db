//! Stack slots as arguments, and strings borrowed from them.

use crate::backend::Arguments;
use crate::binding::{Args, In, Inline, Input};
use crate::lua::prelude::*;

/// A value on the stack, at an absolute index.
#[derive(Clone, Copy)]
pub(crate) struct LuaIn<'a> {
    pub(in crate::lua) stack: Stack<'a>,
    pub(in crate::lua) index: c_int,
}

/// Values that are next to each other on the stack.
#[derive(Clone, Copy)]
pub(crate) struct LuaArgs<'a> {
    stack: Stack<'a>,
    first: c_int,
    count: c_int,
}

impl<'a> Stack<'a> {
    /// The value at an absolute index, which must stay there while it is read.
    #[inline(always)]
    pub fn input(self, index: c_int) -> In<'a> {
        In(Input::Lua(LuaIn { stack: self, index }))
    }

    /// The values from `first` to the present top.
    #[inline(always)]
    pub fn args(self, first: c_int) -> Args<'a> {
        self.some_args(first, (self.top() - first + 1).max(0))
    }

    /// `count` values from `first`.
    #[inline(always)]
    pub fn some_args(self, first: c_int, count: c_int) -> Args<'a> {
        assert!(first > 0 && (0..=c_int::MAX - first).contains(&count));
        Args::Lua(LuaArgs {
            stack: self,
            first,
            count,
        })
    }

    /// # Safety
    /// The string must stay on the stack while the result is used.
    #[inline(always)]
    unsafe fn borrow_bytes(self, index: c_int) -> Option<&'a [u8]> {
        // SAFETY: promised by the caller. A string needs no conversion, so nothing is allocated.
        unsafe {
            if let Some(name) = self.value(index).and_then(|it| it.name()) {
                return Some(name.bytes());
            }
            (self.type_at(index) == api::LUA_TSTRING).then(|| {
                let mut len = 0;
                let start = api::lua_tolstring(self.raw, index, &raw mut len);
                std::slice::from_raw_parts(start.cast(), len)
            })
        }
    }

    /// Lends the strings at `indexes` to `body`, which being `Send` has no `Stack` to pop them with.
    #[inline]
    pub fn with_bytes<const N: usize, R>(
        self,
        indexes: [c_int; N],
        body: impl FnOnce([Option<&[u8]>; N]) -> R + Send,
    ) -> R {
        // SAFETY: the strings stay on the stack until `body` returns.
        body(indexes.map(|index| unsafe { self.borrow_bytes(index) }))
    }

    /// Pushes part of the string at `index`.
    pub fn push_substring(self, index: c_int, range: std::ops::Range<usize>) -> Result<()> {
        // SAFETY: pushing leaves the string on the stack.
        self.push_bytes(&unsafe { self.borrow_bytes(index) }.unwrap_or_default()[range])
    }

    /// A copy of a string.
    pub fn bytes(self, index: c_int) -> Option<Vec<u8>> {
        self.with_bytes([index], |[bytes]| bytes.map(<[u8]>::to_vec))
    }

    /// A copy of a string that is UTF-8.
    pub fn text(self, index: c_int) -> Option<String> {
        String::from_utf8(self.bytes(index)?).ok()
    }

    /// Whether the value is exactly this string.
    pub fn is_text(self, index: c_int, text: &str) -> bool {
        self.with_bytes([index], |[bytes]| bytes == Some(text.as_bytes()))
    }
}

/// These borrow from the value without copying it, under rule 1 in this folder's docs.
impl<'a> LuaIn<'a> {
    #[inline(always)]
    pub fn borrow_bytes(self) -> Option<&'a [u8]> {
        // SAFETY: the value stays in its slot.
        unsafe { self.stack.borrow_bytes(self.index) }
    }

    #[inline(always)]
    pub fn borrow_text(self) -> Option<&'a str> {
        match self.borrow_bytes()? {
            // SAFETY: ASCII is UTF-8.
            bytes if bytes.is_ascii() => Some(unsafe { std::str::from_utf8_unchecked(bytes) }),
            bytes => std::str::from_utf8(bytes).ok(),
        }
    }

    /// A fast path, so `None` does not mean that the value is no inline struct.
    #[inline(always)]
    pub fn borrow_inline(self) -> Option<Inline<'a>> {
        // SAFETY: the value stays in its slot.
        unsafe { self.stack.vm().inline_in(self.stack.value(self.index)?) }
    }
}

impl<'a> Arguments<'a> for LuaArgs<'a> {
    #[inline(always)]
    fn count(self) -> usize {
        self.count as u32 as usize
    }

    #[inline(always)]
    fn at(self, index: usize) -> Option<In<'a>> {
        if index >= self.count() {
            return None;
        }
        let index = self.first + index as c_int;
        // SAFETY: `some_args` checked that `first` is positive and that the sum cannot wrap.
        unsafe { std::hint::assert_unchecked(index > 0) };
        Some(self.stack.input(index))
    }
}
