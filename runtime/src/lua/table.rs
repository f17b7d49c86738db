//! Reading a table as a script would, through its metamethods.

use std::borrow::Cow;
use std::ffi::c_int;

use super::ffi::registry::position;
use super::ffi::stack::Stack;
use super::ffi::version::ffi;
use crate::backend::Backend;
use crate::binding::In;
use crate::{Error, ErrorKind, Result};

/// How many `__index` tables are followed. A longer chain is taken for a loop.
const LONGEST_CHAIN: usize = 200;

type EachEntry<'e> = &'e mut dyn FnMut(In<'_>, In<'_>) -> Result<()>;

#[cold]
pub(super) fn not_a_sequence() -> Error {
    let message = "expected a sequence, got a table with holes or other keys";
    Error::of(ErrorKind::Type, message)
}

#[cold]
fn unlistable(metamethod: &str) -> Error {
    let message =
        format!("this table's contents come from `__index`, so it needs a `{metamethod}`");
    Error::of(ErrorKind::Type, message)
}

impl Stack<'_> {
    #[inline]
    pub fn has_metatable(self, index: c_int) -> bool {
        let found = self.push_metatable(index);
        self.pop(found.into());
        found
    }

    /// Pushes a field of the value's metatable, or nil, and gives its type.
    pub fn push_metafield(self, index: c_int, name: &str) -> Result<c_int> {
        if !self.push_metatable(index) {
            self.push_nil();
            return Ok(ffi::LUA_TNIL);
        }
        let found = self.get_field(-1, name)?;
        self.replace(-2);
        Ok(found)
    }

    /// Pushes the results of calling the value at `function` with those at `args`.
    pub fn call_at(self, function: c_int, args: &[c_int], results: c_int) -> Result<()> {
        let handler = self.push_handler();
        self.push_copy(function);
        args.iter().for_each(|&it| self.push_copy(it));
        self.call(handler, results)?;
        self.remove(handler);
        Ok(())
    }

    /// Replaces the key on top by `table[key]`.
    pub fn index(self, table: c_int) -> Result<()> {
        let key = self.top();
        self.push_accessor();
        self.call_at(key + 1, &[table, key], 1)?;
        self.keep_above(key - 1);
        Ok(())
    }

    /// Runs `body` with room on the stack, and removes what it leaves there.
    fn out_of_line<T>(self, body: impl FnOnce(c_int) -> Result<T>) -> Result<T> {
        self.reserve(8)?;
        let top = self.top();
        let result = body(top);
        self.set_top(top);
        result
    }

    pub fn raw_entries(self, table: c_int, each: EachEntry<'_>) -> Result<()> {
        self.out_of_line(|top| {
            self.push_nil();
            while self.next(table)? {
                each(self.input(top + 1), self.input(top + 2))?;
                self.set_top(top + 1);
            }
            Ok(())
        })
    }

    /// What `#` gives. For an empty table that inherits its elements, it is what `ipairs` finds.
    fn length_as_read(self, table: c_int) -> Result<usize> {
        self.out_of_line(|top| {
            self.push_copy(table);
            for _ in 0..LONGEST_CHAIN {
                if self.push_metafield(top + 1, "__len")? != ffi::LUA_TNIL {
                    self.call_at(top + 2, &[top + 1], 1)?;
                    let len = self.int(-1).and_then(|it| usize::try_from(it).ok());
                    return len
                        .ok_or_else(|| self.input(top + 3).mismatch("a length from `__len`"));
                }
                let len = self.raw_len(top + 1);
                if self.count_entries(top + 1) != len {
                    return Err(not_a_sequence());
                }
                let parent = self.push_metafield(top + 1, "__index")?;
                self.push_int(1);
                if len > 0 || self.index(table).map(|()| self.is_nil(-1))? {
                    return Ok(len);
                }
                if parent != ffi::LUA_TTABLE {
                    break;
                }
                self.pop(1);
                self.keep_above(top);
            }
            Err(unlistable("__len"))
        })
    }

    #[cold]
    pub fn items_as_read(
        self,
        table: c_int,
        each: &mut dyn FnMut(usize, In<'_>) -> Result<()>,
    ) -> Result<()> {
        let len = self.length_as_read(table)?;
        (1..=len).try_for_each(|at| {
            self.vm.state().limits.signal.check()?;
            self.out_of_line(|top| {
                self.push_int(position(at));
                self.index(table)?;
                match self.is_nil(top + 1) {
                    true => Err(not_a_sequence()),
                    false => each(len, self.input(top + 1)),
                }
            })
        })
    }

    /// Visits what `pairs` would.
    fn listed_entries(self, table: c_int, each: EachEntry<'_>) -> Result<()> {
        self.out_of_line(|top| {
            if self.push_metafield(table, "__pairs")? == ffi::LUA_TNIL {
                return self.raw_entries(table, each);
            }
            self.call_at(top + 1, &[table], 3)?;
            let (next, state, key) = (top + 2, top + 3, top + 4);
            loop {
                self.vm.state().limits.signal.check()?;
                self.call_at(next, &[state, key], 2)?;
                if self.is_nil(key + 1) {
                    return Ok(());
                }
                each(self.input(key + 1), self.input(key + 2))?;
                self.pop(1);
                self.replace(key);
            }
        })
    }

    /// The same, and with no `__pairs` the data that the table inherits, without its class's
    /// functions and metamethods.
    #[cold]
    pub fn entries_as_read(self, table: c_int, each: EachEntry<'_>) -> Result<()> {
        self.listed_entries(table, each)?;
        if !self.has_metafield(table, "__index") || self.has_metafield(table, "__pairs") {
            return Ok(());
        }
        self.out_of_line(|top| {
            self.push_table()?;
            self.push_copy(table);
            let (seen, link, key, value) = (top + 1, top + 2, top + 3, top + 4);
            let mut is_empty = true;
            for depth in 0..LONGEST_CHAIN {
                self.push_nil();
                while self.next(link)? {
                    self.push_copy(key);
                    let is_new = self.raw_get(seen) == ffi::LUA_TNIL;
                    let is_code = self.type_at(value) == ffi::LUA_TFUNCTION
                        || self.bytes(key).is_some_and(|it| it.starts_with(b"__"));
                    if depth > 0 && is_new && !is_code {
                        each(self.input(key), self.input(value))?;
                    }
                    is_empty = false;
                    self.push_copy(key);
                    self.push_bool(true);
                    self.raw_set(seen)?;
                    self.set_top(key);
                }
                match self.push_metafield(link, "__index")? {
                    ffi::LUA_TTABLE if self.kind(-1).is_none() => self.replace(link),
                    // One that has entries of its own uses the function for a default.
                    parent if parent == ffi::LUA_TNIL || !is_empty => return Ok(()),
                    _ => break,
                }
            }
            Err(unlistable("__pairs"))
        })
    }

    /// Visits what `pairs` would, and then each of `names` that only `__index` has.
    #[cold]
    pub fn fields_as_read(
        self,
        table: c_int,
        names: &mut dyn Iterator<Item = Cow<'_, str>>,
        each: EachEntry<'_>,
    ) -> Result<()> {
        self.listed_entries(table, each)?;
        for name in names {
            self.out_of_line(|top| {
                if self.get_field(table, &name)? != ffi::LUA_TNIL {
                    return Ok(());
                }
                self.push_text(&name)?;
                self.push_copy(top + 2);
                self.index(table)?;
                match self.is_nil(top + 3) {
                    true => Ok(()),
                    false => each(self.input(top + 2), self.input(top + 3)),
                }
            })?;
        }
        Ok(())
    }
}
