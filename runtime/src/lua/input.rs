//! Reading Lua values.

use super::prelude::*;
use super::table::{EachEntry, Keys, not_a_sequence};
use crate::backend::Read;
use crate::binding::{Convert, In, Inline, Peek, Role};

#[cold]
pub(super) fn finalized() -> Error {
    let text = "this object was destroyed by the garbage collector, and only a finalizer kept it";
    Error::of(ErrorKind::Gone, text)
}

impl<'a> Stack<'a> {
    /// The first argument of a metamethod of a native value.
    #[inline(always)]
    pub fn receiver(self) -> Result<Native<'a>> {
        self.native(1)?.ok_or_else(finalized)
    }

    pub fn pin_top(self) -> Result<Object> {
        self.input(self.top()).pin()
    }

    #[inline(always)]
    pub fn native_in_entry(self, index: c_int, token: Token) -> Result<Option<Native<'a>>> {
        let object = self.vm().registry.peek(token, |entry| match entry {
            Entry::Instance(link) => Some((link.object().keep(), link.is_home())),
            _ => None,
        });
        let Some((object, is_home)) = object else {
            return self.view_or_callback(token);
        };
        if is_home && object.is_rooted() == Some(false) {
            self.rescue(index, token, &object)?;
        }
        Ok(Some(Native::Instance(object)))
    }

    #[inline(never)]
    fn view_or_callback(self, token: Token) -> Result<Option<Native<'a>>> {
        self.vm().registry.peek(token, |entry| match entry {
            Entry::View(view) => Ok(Some(Native::View(view.clone()))),
            Entry::Callable(callable) => Ok(Some(Native::Callable(callable.clone()))),
            Entry::Instance(_) | Entry::Cursor(_) => Ok(None),
            Entry::Empty => Err(finalized()),
        })
    }
}

impl<'a> Read<'a> for LuaIn<'a> {
    const LANGUAGE: Option<Language> = Some(Language::Lua);

    #[inline]
    fn peek(self) -> Result<Peek<'a>> {
        let Self { stack, index } = self;
        Ok(match stack.type_at(index) {
            api::LUA_TNONE | api::LUA_TNIL => Peek::Nil,
            api::LUA_TBOOLEAN => Peek::Bool(stack.is_true(index)),
            api::LUA_TNUMBER => match stack.int(index) {
                Some(number) => Peek::Int(number),
                None => stack.number(index).map_or(Peek::Other, Peek::Float),
            },
            api::LUA_TSTRING => {
                let bytes = self.borrow_bytes().unwrap_or_default();
                std::str::from_utf8(bytes).map_or(Peek::Garbled(bytes.into()), Peek::Text)
            }
            // A type's table is empty, and must not be read as a struct with default fields.
            api::LUA_TTABLE if stack.kind(index).is_none() => Peek::Table,
            api::LUA_TUSERDATA => stack.native(index)?.map_or(Peek::Other, Peek::native),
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
        self.stack.bool_fast(self.index)
    }

    #[inline(always)]
    fn text(self) -> Option<&'a str> {
        self.borrow_text()
    }

    #[inline(always)]
    fn inline(self) -> Option<Inline<'a>> {
        self.borrow_inline()
    }

    #[inline(always)]
    fn instance(self) -> Option<crate::handle::Keep> {
        self.stack.instance(self.index)
    }

    fn items_fast<K, T: Convert<K>>(self, bound: usize) -> Option<Vec<T>> {
        self.stack.items_fast(self.index, bound)
    }

    #[inline]
    fn items(self, each: &mut dyn FnMut(usize, In<'_>) -> Result<()>) -> Result<()> {
        let Self { stack, index } = self;
        if !stack.is_table(index) {
            return Err(stack.input(index).mismatch("a table"));
        }
        if stack.has_metatable(index) {
            return stack.items_via_meta(index, each);
        }
        stack.reserve(1)?;
        let (top, len) = (stack.top(), stack.raw_len(index));
        if stack.count_entries(index) != len {
            return Err(not_a_sequence());
        }
        (1..=len).try_for_each(|at| {
            let visited = match stack.raw_get_at(index, position(at)) {
                api::LUA_TNIL => Err(not_a_sequence()),
                _ => each(len, stack.input(top + 1)),
            };
            stack.set_top(top);
            visited
        })
    }

    fn entries(self, each: EachEntry<'_>) -> Result<()> {
        let Self { stack, index } = self;
        if !stack.is_table(index) {
            return Err(stack.input(index).mismatch("a table"));
        }
        match stack.has_metatable(index) {
            true => stack.entries_via_meta(index, each),
            false => stack.raw_entries(index, each),
        }
    }

    fn fields(self, names: Keys, each: EachEntry<'_>) -> Result<()> {
        let Self { stack, index } = self;
        match stack.is_table(index) && stack.has_metatable(index) {
            true => stack.fields_via_meta(index, names, each),
            false => self.entries(each),
        }
    }

    fn is_list(self) -> bool {
        let Self { stack, index } = self;
        stack.is_table(index) && (stack.raw_len(index) > 0 || stack.has_metafield(index, "__len"))
    }

    fn check_mutable(self) -> Result<()> {
        match self.stack.is_table(self.index) {
            true => Ok(()),
            false => Err(error!(Type, "it cannot be changed")),
        }
    }

    fn set_item(self, index: usize, value: &dyn Argument) -> Result<()> {
        let (stack, top) = (self.stack, self.stack.top());
        let _restore = Restore(stack, top);
        stack.reserve(3)?;
        value.emit(stack.out())?;
        if !stack.has_metatable(self.index) {
            return stack.raw_set_at(self.index, position(index + 1));
        }
        stack.push_int(position(index + 1));
        stack.push_accessor();
        stack.call_at(top + 3, &[self.index, top + 2, top + 1], 0)
    }

    fn type_name(self) -> String {
        match self.stack.kind(self.index) {
            Some(Kind::Type) => format!("the type {}", self.stack.name_of_type(self.index)),
            _ if self.stack.is_nil(self.index) => "nil".to_owned(),
            _ => self.stack.type_name(self.index).to_owned(),
        }
    }

    fn is_callable(self) -> bool {
        let Self { stack, index } = self;
        match self.peek() {
            Ok(Peek::Native(native)) => {
                matches!(native, Native::Callable(_)) || native.role(Role::Call).is_some()
            }
            _ => stack.type_at(index) == api::LUA_TFUNCTION || stack.has_metafield(index, "__call"),
        }
    }

    fn pin(self) -> Result<Object> {
        if self.stack.is_nil(self.index) {
            return Ok(Object::default());
        }
        let token = self.stack.new_token()?;
        self.stack.push_copy(self.index);
        self.stack.pop_into(Roots, token);
        Ok(Object::pinned(self.stack.vm().rc(), token))
    }
}
