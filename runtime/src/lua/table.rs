//! Reading a table as a script would, through its metamethods.

use std::borrow::Cow;

use super::prelude::*;
use crate::binding::In;

/// How many `__index` tables are followed. A longer chain is taken for a loop.
const MAX_CHAIN: usize = 200;

type EachItem<'e> = &'e mut dyn FnMut(usize, In<'_>) -> Result<()>;
pub(super) type Keys<'n, 't> = &'n mut dyn Iterator<Item = Cow<'t, str>>;
pub(super) type EachEntry<'e> = &'e mut dyn FnMut(In<'_>, In<'_>) -> Result<()>;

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

    /// Sets a field, without metamethods, to the value at `index`.
    pub fn copy_to_field(self, table: c_int, name: &str, index: c_int) -> Result<()> {
        let table = self.absolute(table);
        self.push_copy(index);
        self.set_field(table, name)
    }

    pub fn clear_field(self, table: c_int, name: &str) -> Result<()> {
        let table = self.absolute(table);
        self.push_nil();
        self.set_field(table, name)
    }

    /// Pushes a field of the value's metatable, or nil, and returns its type.
    pub fn push_metafield(self, index: c_int, name: &str) -> Result<c_int> {
        if !self.push_metatable(index) {
            self.push_nil();
            return Ok(api::LUA_TNIL);
        }
        let found = self.get_field(-1, name)?;
        self.replace(-2);
        Ok(found)
    }

    /// Whether the value's metatable has this field.
    pub fn has_metafield(self, index: c_int, name: &str) -> bool {
        let _restore = Restore(self, self.top());
        matches!(self.push_metafield(index, name), Ok(kind) if kind != api::LUA_TNIL)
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
    pub fn scoped<T>(self, body: impl FnOnce(c_int) -> Result<T>) -> Result<T> {
        self.reserve(8)?;
        let restore = Restore(self, self.top());
        body(restore.1)
    }

    /// Calls `each` with the index of each key of a table. The key's value is just above, on top.
    pub fn each_key(self, table: c_int, mut each: impl FnMut(c_int) -> Result<()>) -> Result<()> {
        self.scoped(|top| {
            self.push_nil();
            while self.next(table)? {
                each(top + 1)?;
                self.set_top(top + 1);
            }
            Ok(())
        })
    }

    pub fn raw_entries(self, table: c_int, each: EachEntry<'_>) -> Result<()> {
        self.each_key(table, |key| each(self.input(key), self.input(key + 1)))
    }

    /// Pops a value into `table`, under the key below it, which stays.
    pub fn set_under_key(self, table: c_int) -> Result<()> {
        self.push_copy(-2);
        self.insert(-2);
        self.raw_set(table)
    }

    /// What `#` returns. For an empty table that inherits its elements, it is what `ipairs` finds.
    fn length_via_meta(self, table: c_int) -> Result<usize> {
        self.scoped(|top| {
            self.push_copy(table);
            for _ in 0..MAX_CHAIN {
                if self.push_metafield(top + 1, "__len")? != api::LUA_TNIL {
                    self.call_at(top + 2, &[top + 1], 1)?;
                    let len = self.int(-1).and_then(|it| usize::try_from(it).ok());
                    let wrong = || self.input(top + 3).mismatch("a length from `__len`");
                    return len.ok_or_else(wrong);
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
                if parent != api::LUA_TTABLE {
                    break;
                }
                self.pop(1);
                self.keep_above(top);
            }
            Err(unlistable("__len"))
        })
    }

    #[cold]
    pub fn items_via_meta(self, table: c_int, each: EachItem<'_>) -> Result<()> {
        let len = self.length_via_meta(table)?;
        (1..=len).try_for_each(|at| {
            self.state().limits.signal.check()?;
            self.scoped(|top| {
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
        self.scoped(|top| {
            if self.push_metafield(table, "__pairs")? == api::LUA_TNIL {
                return self.raw_entries(table, each);
            }
            self.call_at(top + 1, &[table], 3)?;
            let (next, state, key) = (top + 2, top + 3, top + 4);
            loop {
                self.state().limits.signal.check()?;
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

    /// Visits what `pairs` would. Without `__pairs`, it also visits the entries that the table
    /// inherits through `__index`, except functions and metamethods.
    #[cold]
    pub fn entries_via_meta(self, table: c_int, each: EachEntry<'_>) -> Result<()> {
        self.listed_entries(table, each)?;
        if !self.has_metafield(table, "__index") || self.has_metafield(table, "__pairs") {
            return Ok(());
        }
        self.scoped(|top| {
            self.push_table()?;
            self.push_copy(table);
            let (seen, link, mut is_empty) = (top + 1, top + 2, true);
            for depth in 0..MAX_CHAIN {
                self.each_key(link, |key| {
                    self.push_copy(key);
                    let is_new = self.raw_get(seen) == api::LUA_TNIL;
                    let is_code = self.type_at(key + 1) == api::LUA_TFUNCTION
                        || self.bytes(key).is_some_and(|it| it.starts_with(b"__"));
                    if depth > 0 && is_new && !is_code {
                        each(self.input(key), self.input(key + 1))?;
                    }
                    is_empty = false;
                    self.set_top(key);
                    self.push_bool(true);
                    self.set_under_key(seen)
                })?;
                match self.push_metafield(link, "__index")? {
                    api::LUA_TTABLE if self.kind(-1).is_none() => self.replace(link),
                    // If the table has entries, its `__index` function only supplies defaults.
                    parent if parent == api::LUA_TNIL || !is_empty => return Ok(()),
                    _ => break,
                }
            }
            Err(unlistable("__pairs"))
        })
    }

    /// Visits what `pairs` would, and then each of `names` that only `__index` has.
    #[cold]
    pub fn fields_via_meta(self, table: c_int, names: Keys, each: EachEntry) -> Result<()> {
        self.listed_entries(table, each)?;
        for name in names {
            self.scoped(|top| {
                if self.get_field(table, &name)? != api::LUA_TNIL {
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
