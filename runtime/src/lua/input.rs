//! Reading Lua values.

use std::ffi::c_int;

use super::ffi::registry::{Entry, position};
use super::ffi::stack::Stack;
use super::ffi::trampoline::Kind;
use super::ffi::version::ffi;
use super::table::not_a_sequence;
use crate::backend::{Arguments, Read};
use crate::binding::{Convert, Inline, Input, Native, Peek};
use crate::handle::Token;
use crate::{Error, ErrorKind, Language, Object, Result};

/// A value on the stack, at an absolute index.
#[derive(Clone, Copy)]
pub(crate) struct In<'a> {
    stack: Stack<'a>,
    index: c_int,
}

/// Values that are next to each other on the stack.
#[derive(Clone, Copy)]
pub(crate) struct Args<'a> {
    stack: Stack<'a>,
    first: c_int,
    count: c_int,
}

#[cold]
pub(super) fn finalized() -> Error {
    Error::of(
        ErrorKind::Gone,
        "this object was destroyed by the garbage collector, and only a finalizer kept it",
    )
}

impl<'a> Stack<'a> {
    /// The value at an absolute index, which must stay there while it is read.
    #[inline(always)]
    pub fn input(self, index: c_int) -> crate::binding::In<'a> {
        crate::binding::In(Input::Lua(In { stack: self, index }))
    }

    /// The values from `first` to the present top.
    #[inline(always)]
    pub fn args(self, first: c_int) -> crate::binding::Args<'a> {
        self.some_args(first, (self.top() - first + 1).max(0))
    }

    /// `count` values from `first`.
    #[inline(always)]
    pub fn some_args(self, first: c_int, count: c_int) -> crate::binding::Args<'a> {
        assert!(first > 0);
        crate::binding::Args::Lua(Args {
            stack: self,
            first,
            count,
        })
    }

    /// The native value at an absolute index, if it is one.
    #[inline(always)]
    pub fn native(self, index: c_int) -> Result<Option<Native<'a>>> {
        match self.kind(index) {
            Some(kind) => self.native_of(kind, index),
            None => Ok(None),
        }
    }

    /// The receiver of a metamethod. Its metatable is hidden, so it is of that metatable's kind.
    #[inline(always)]
    pub fn receiver(self, kind: Kind) -> Result<Native<'a>> {
        self.native_of(kind, 1)?.ok_or_else(finalized)
    }

    #[inline(always)]
    fn native_of(self, kind: Kind, index: c_int) -> Result<Option<Native<'a>>> {
        Ok(match kind {
            Kind::Inline => std::ptr::NonNull::new(self.userdata(index)).map(|place| {
                // SAFETY: `Out::inline` filled it before tagging it, and the stack holds it.
                Native::Inline(unsafe { Inline::at(place.cast()) })
            }),
            Kind::Held => return self.held(index),
            Kind::Enumerator => {
                let (enumeration, number) = self.enumerator(index);
                Some(Native::Enumerator(enumeration, number))
            }
            Kind::Type => None,
        })
    }

    #[inline(always)]
    fn held(self, index: c_int) -> Result<Option<Native<'a>>> {
        let token = self.token(index);
        let object = self.vm.vault.peek(token, |entry| match entry {
            Entry::Instance(link) => Some((link.object().keep(), link.is_home())),
            _ => None,
        });
        let Some((object, is_home)) = object else {
            return self.held_value(token);
        };
        if is_home && object.is_rooted() == Some(false) {
            self.rescue(index, token, &object)?;
        }
        Ok(Some(Native::Instance(object)))
    }

    #[inline(never)]
    fn held_value(self, token: Token) -> Result<Option<Native<'a>>> {
        self.vm.vault.peek(token, |entry| match entry {
            Entry::View(view) => Ok(Some(Native::View(view.clone()))),
            Entry::Callable(callable) => Ok(Some(Native::Callable(callable.clone()))),
            Entry::Instance(_) | Entry::Cursor(_) => Ok(None),
            Entry::Empty => Err(finalized()),
        })
    }
}

impl<'a> Read<'a> for In<'a> {
    const LANGUAGE: Option<Language> = Some(Language::Lua);

    #[inline]
    fn peek(self) -> Result<Peek<'a>> {
        let Self { stack, index } = self;
        Ok(match stack.type_at(index) {
            ffi::LUA_TNONE | ffi::LUA_TNIL => Peek::Nil,
            ffi::LUA_TBOOLEAN => Peek::Bool(stack.is_true(index)),
            ffi::LUA_TNUMBER => match stack.int(index) {
                Some(number) => Peek::Int(number),
                None => stack.number(index).map_or(Peek::Other, Peek::Float),
            },
            ffi::LUA_TSTRING => {
                let bytes = stack.bytes(index).unwrap_or_default();
                std::str::from_utf8(bytes).map_or(Peek::Garbled(bytes.into()), Peek::Text)
            }
            // A type looks empty, and must not pass for a struct with all its defaults.
            ffi::LUA_TTABLE if stack.kind(index).is_none() => Peek::Table,
            ffi::LUA_TUSERDATA => stack.native(index)?.map_or(Peek::Other, Peek::Native),
            _ => Peek::Other,
        })
    }

    #[inline(always)]
    fn int(self) -> Option<i64> {
        self.stack.int(self.index)
    }

    #[inline(always)]
    fn float(self) -> Option<f64> {
        self.stack.number(self.index)
    }

    #[inline(always)]
    fn bool(self) -> Option<bool> {
        self.stack.value(self.index)?.bool()
    }

    #[inline(always)]
    fn text(self) -> Option<&'a str> {
        self.stack.text(self.index)
    }

    #[inline(always)]
    fn inline(self) -> Option<Inline<'a>> {
        self.stack.vm.inline_in(self.stack.value(self.index)?)
    }

    fn items_fast<K, T: Convert<K>>(self, bound: usize) -> Option<Vec<T>> {
        self.stack.items_fast(self.index, bound)
    }

    #[inline]
    fn items(
        self,
        mut each: impl FnMut(usize, crate::binding::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { stack, index } = self;
        if stack.type_at(index) != ffi::LUA_TTABLE {
            return Err(stack.input(index).mismatch("a table"));
        }
        if stack.has_metatable(index) {
            return stack.items_as_read(index, &mut each);
        }
        stack.reserve(1)?;
        let (top, len) = (stack.top(), stack.raw_len(index));
        if stack.count_entries(index) != len {
            return Err(not_a_sequence());
        }
        (1..=len).try_for_each(|at| {
            let visited = match stack.raw_get_at(index, position(at)) {
                ffi::LUA_TNIL => Err(not_a_sequence()),
                _ => each(len, stack.input(top + 1)),
            };
            stack.set_top(top);
            visited
        })
    }

    fn entries(
        self,
        each: &mut dyn FnMut(crate::binding::In<'_>, crate::binding::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { stack, index } = self;
        if stack.type_at(index) != ffi::LUA_TTABLE {
            return Err(stack.input(index).mismatch("a table"));
        }
        match stack.has_metatable(index) {
            true => stack.entries_as_read(index, each),
            false => stack.raw_entries(index, each),
        }
    }

    fn fields(
        self,
        names: &mut dyn Iterator<Item = std::borrow::Cow<'_, str>>,
        each: &mut dyn FnMut(crate::binding::In<'_>, crate::binding::In<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { stack, index } = self;
        match stack.type_at(index) == ffi::LUA_TTABLE && stack.has_metatable(index) {
            true => stack.fields_as_read(index, names, each),
            false => self.entries(each),
        }
    }

    fn type_name(self) -> String {
        match self.stack.kind(self.index) {
            Some(Kind::Type) => format!("the type {}", self.stack.name_of_type(self.index)),
            _ if self.stack.is_nil(self.index) => "nil".to_owned(),
            _ => self.stack.type_name(self.index).to_owned(),
        }
    }

    fn is_callable(self) -> bool {
        match self.peek() {
            Ok(Peek::Native(native)) => matches!(native, Native::Callable(_)),
            _ => {
                self.stack.type_at(self.index) == ffi::LUA_TFUNCTION
                    || self.stack.has_metafield(self.index, "__call")
            }
        }
    }

    fn pin(self) -> Result<Object> {
        if self.stack.is_nil(self.index) {
            return Ok(Object::default());
        }
        let token = self.stack.new_token()?;
        self.stack.push_copy(self.index);
        self.stack.pop_into_root(token);
        Ok(Object::pinned(self.stack.vm.rc(), token))
    }
}

impl<'a> Arguments<'a> for Args<'a> {
    #[inline(always)]
    fn count(self) -> usize {
        self.count as u32 as usize
    }

    #[inline(always)]
    fn at(self, index: usize) -> Option<crate::binding::In<'a>> {
        if index >= self.count() {
            return None;
        }
        let index = self.first + index as c_int;
        // SAFETY: `some_args` checked `first`, and a stack is far too short for the sum to wrap.
        unsafe { std::hint::assert_unchecked(index > 0) };
        Some(self.stack.input(index))
    }
}
