//! Views of sequences and maps.

use std::ffi::c_int;

use super::member::wrong_receiver;
use super::metatable::Builtin;
use crate::backend::Backend;
use crate::binding::{Convert, Native, View};
use crate::lua::ffi::registry::Entry;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::{Kind, upvalue};
use crate::lua::ffi::version::ffi;
use crate::sys::suggestion;
use crate::{Error, ErrorKind, Result};

/// A method's name, how many arguments it takes besides the sequence, and its body.
type Method = (
    &'static str,
    [c_int; 2],
    fn(Stack<'_>, &View) -> Result<c_int>,
);

static METHODS: [Method; 4] = [
    ("push", [1, 1], |stack, view| {
        view.push(stack.input(2)).map(|()| 0)
    }),
    ("insert", [1, 2], |stack, view| match stack.top() {
        2 => view.push(stack.input(2)).map(|()| 0),
        _ => view
            .insert(stack.index_within(view.len()?, 1)?, stack.input(3))
            .map(|()| 0),
    }),
    ("remove", [0, 1], |stack, view| {
        match (stack.is_nil(2), view.len()?) {
            (true, 0) => stack.push_nil(),
            (true, len) => view.remove(len - 1, Some(stack.out()))?,
            (false, len) => view.remove(stack.index_within(len, 0)?, Some(stack.out()))?,
        }
        Ok(1)
    }),
    ("clear", [0, 0], |_, view| view.clear().map(|()| 0)),
];

/// The index from 0 of a position from 1, if it is at most `last`.
fn index_of(position: i64, last: usize) -> Option<usize> {
    usize::try_from(position)
        .ok()?
        .checked_sub(1)
        .filter(|&index| index < last)
}

impl Stack<'_> {
    fn view(self, index: c_int) -> Result<View> {
        match self.native(index)? {
            Some(Native::View(view)) => Ok(view),
            _ => Err(self.input(index).mismatch("a view")),
        }
    }

    /// The second argument as a position from 1.
    fn position(self) -> Result<i64> {
        <i64 as Convert<i64>>::read(self.input(2)).map_err(|error| error.at_name("index"))
    }

    /// The second argument as an index from 0. It may be `beyond` past the last element.
    fn index_within(self, len: usize, beyond: usize) -> Result<usize> {
        let position = self.position()?;
        index_of(position, len + beyond).ok_or_else(|| {
            let message = format!(
                "index {position} is out of range: the length is {len}, and the first index is 1"
            );
            Error::of(ErrorKind::Index, message)
        })
    }

    /// Pushes the element at a position from 1, or nothing if there is none.
    fn push_element(self, view: &View, position: i64) -> Result<bool> {
        let index = index_of(position, view.len()?);
        index.map_or(Ok(false), |index| {
            view.get(index, self.out()).map(|()| true)
        })
    }

    fn define_container(self, meta: c_int) -> Result<()> {
        self.define_operators(meta, Kind::Held, &[])?;
        self.define(meta, "__len", |stack| {
            stack.push_int(stack.view(1)?.len()? as i64);
            Ok(1)
        })
    }

    pub fn define_sequence(self, meta: c_int) -> Result<()> {
        self.define_container(meta)?;
        self.push_table()?;
        for &(name, [least, most], body) in &METHODS {
            self.define(-1, name, move |stack| {
                let view = match stack.native(1)? {
                    Some(Native::View(view)) if view.is_sequence() => view,
                    _ => return Err(wrong_receiver(stack, "sequence", name)),
                };
                let given = stack.top() - 1;
                if !(least..=most).contains(&given) {
                    let wanted = if least == most {
                        most.to_string()
                    } else {
                        format!("{least} or {most}")
                    };
                    let message = format!("{name}: got {given} arguments, and it takes {wanted}");
                    return Err(Error::of(ErrorKind::Type, message));
                }
                body(stack, &view).map_err(|error| error.in_member(name))
            })?;
        }
        self.push_function(1, |stack| stack.read_sequence())?;
        self.set_field(meta, "__index")?;
        self.define(meta, "__newindex", |stack| {
            stack.write_sequence().map(|()| 0)
        })?;
        self.push_function(0, |stack| {
            let next = stack.position()?.saturating_add(1);
            stack.push_int(next);
            Ok(if stack.push_element(&stack.view(1)?, next)? {
                2
            } else {
                0
            })
        })?;
        self.push_function(1, |stack| {
            stack.push_copy(upvalue(1));
            stack.push_copy(1);
            stack.push_int(0);
            Ok(3)
        })?;
        self.set_field(meta, "__pairs")
    }

    fn read_sequence(self) -> Result<c_int> {
        if self.type_at(2) != ffi::LUA_TSTRING {
            return self
                .push_element(&self.view(1)?, self.position()?)
                .map(c_int::from);
        }
        self.push_copy(2);
        if self.raw_get(upvalue(1)) != ffi::LUA_TNIL {
            return Ok(1);
        }
        // What was given as a table reads as one.
        if self.view(1)?.is_list_of_any() {
            return Ok(0);
        }
        let name = self.text(2).unwrap_or_default();
        let hint = suggestion(name, METHODS.iter().map(|it| it.0));
        Err(Error::of(
            ErrorKind::Member,
            format_args!("a sequence has no member `{name}`{hint}"),
        ))
    }

    /// Assignment as on a table, which is all that the `table` library needs.
    fn write_sequence(self) -> Result<()> {
        let view = self.view(1)?;
        let len = view.len()?;
        // An `any` takes an empty table for a list, until it gets a key that shows otherwise.
        if len == 0
            && view.is_list_of_any()
            && self.int(2) != Some(1)
            && !self.is_nil(3)
            && let Some(map) = view.replace_by_map(self.vm.state())?
        {
            let token = self.token(1);
            map.carrier().set(token);
            self.push_builtin(Builtin::Map);
            self.set_metatable(1);
            self.vm.vault.swap(token, Entry::View(map.clone()));
            return map.store(self.input(2), self.input(3));
        }
        if !self.is_nil(3) {
            let index = self.index_within(len, 1)?;
            return if index == len {
                view.push(self.input(3))
            } else {
                self.set_element(&view, index)
            };
        }
        let shrinks = view
            .ty()
            .shape()
            .sequence
            .is_some_and(|it| it.bound().is_some());
        match index_of(self.position()?, len) {
            Some(index) if index + 1 == len && shrinks => view.remove(index, None),
            Some(index) => self.set_element(&view, index),
            // It is nil already.
            None => Ok(()),
        }
    }

    fn set_element(self, view: &View, index: usize) -> Result<()> {
        view.set(index, self.input(3))
            .inspect_err(|_| _ = self.unshift(view, index))
    }

    pub fn define_map(self, meta: c_int) -> Result<()> {
        self.define_container(meta)?;
        self.define(meta, "__index", |stack| {
            stack
                .view(1)?
                .lookup(stack.input(2), stack.out())
                .map(c_int::from)
        })?;
        self.define(meta, "__newindex", |stack| {
            if stack.is_nil(3) {
                stack.view(1)?.delete(stack.input(2), None)?;
            } else {
                stack.view(1)?.store(stack.input(2), stack.input(3))?;
            }
            Ok(0)
        })?;
        // It goes through the keys that were there at the start, so the map may change meanwhile.
        self.define(meta, "__pairs", |stack| {
            stack.set_top(1);
            stack.view(1)?.keys(stack.out())?;
            stack.push_int(0);
            stack
                .push_function(3, |stack| stack.next_entry())
                .map(|()| 1)
        })
    }

    fn next_entry(self) -> Result<c_int> {
        let (view, keys, cursor) = (self.view(upvalue(1))?, upvalue(2), upvalue(3));
        loop {
            self.set_top(0);
            let position = self.int(cursor).unwrap_or_default() + 1;
            if self.raw_get_at(keys, position) == ffi::LUA_TNIL {
                return Ok(1);
            }
            self.push_int(position);
            self.replace(cursor);
            if view.lookup(self.input(1), self.out())? {
                return Ok(2);
            }
        }
    }
}
