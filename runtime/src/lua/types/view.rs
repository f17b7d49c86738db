//! Views of sequences and maps.

use super::member::wrong_receiver;
use super::metatable::Builtin;
use crate::binding::Convert;
use crate::lua::prelude::*;
use crate::sys::suggestion;

type Method = fn(Stack<'_>, &View) -> Result<()>;

/// Each method's name, and the least and most arguments that it takes besides the sequence.
static METHODS: [(&str, [c_int; 2], Method); 4] = [
    ("push", [1, 1], |stack, view| view.push(stack.input(2))),
    ("insert", [1, 2], |stack, view| match stack.top() {
        2 => view.push(stack.input(2)),
        _ => view.insert(stack.index_within(view.len()?, 1)?, stack.input(3)),
    }),
    ("remove", [0, 1], |stack, view| {
        match (stack.is_nil(2), view.len()?) {
            (true, 0) => stack.out().nil(),
            (true, len) => view.remove(len - 1, Some(stack.out())),
            (false, len) => view.remove(stack.index_within(len, 0)?, Some(stack.out())),
        }
    }),
    ("clear", [0, 0], |_, view| view.clear()),
];

/// The index from 0 of a position from 1, if it is at most `last`.
fn index_of(position: i64, last: usize) -> Option<usize> {
    let index = usize::try_from(position).ok()?.checked_sub(1)?;
    (index < last).then_some(index)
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
        view.try_get(
            index_of(position, usize::MAX).unwrap_or(usize::MAX),
            self.out(),
        )
    }

    fn define_container(self, meta: c_int) -> Result<()> {
        self.define_operators(meta, &[])?;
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
                    let wanted = match least == most {
                        true => most.to_string(),
                        false => format!("{least} or {most}"),
                    };
                    let message = format!("{name}: got {given} arguments, and it takes {wanted}");
                    return Err(Error::of(ErrorKind::Type, message));
                }
                body(stack, &view).map_err(|error| error.in_member(name))?;
                Ok((name == "remove").into())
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
            Ok(2 * c_int::from(stack.push_element(&stack.view(1)?, next)?))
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
        if self.type_at(2) != api::LUA_TSTRING {
            return Ok(self.push_element(&self.view(1)?, self.position()?)?.into());
        }
        self.push_copy(2);
        if self.raw_get(upvalue(1)) != api::LUA_TNIL {
            return Ok(1);
        }
        // A list of `any` came from a table, so an unknown key reads as nil.
        if self.view(1)?.is_list_of_any() {
            return Ok(0);
        }
        let name = self.text(2).unwrap_or_default();
        let hint = suggestion(&name, METHODS.iter().map(|it| it.0));
        Err(error!(Member, "a sequence has no member `{name}`{hint}"))
    }

    /// Assignment as on a table, which is all that the `table` library needs.
    fn write_sequence(self) -> Result<()> {
        let view = self.view(1)?;
        let len = view.len()?;
        // An `any` stores an empty table as a list. It becomes a map if its first key is not 1.
        if len == 0 && view.is_list_of_any() && self.int(2) != Some(1) && !self.is_nil(3) {
            self.push_builtin(Builtin::Map)?;
            if let Some(map) = view.replace_by_map(self.state())? {
                let token = self.token(1);
                map.carrier().set(token);
                self.set_metatable(1);
                self.vm().registry.swap(token, Entry::View(map.clone()));
                return map.store(self.input(2), self.input(3));
            }
            self.pop(1);
        }
        if !self.is_nil(3) {
            let index = self.index_within(len, 1)?;
            if index == len {
                return view.push(self.input(3));
            }
            return self.set_element(&view, index);
        }
        let sequence = view.ty().shape().sequence;
        let shrinks = sequence.is_some_and(|it| it.bound().is_some());
        match index_of(self.position()?, len) {
            Some(index) if index + 1 == len && shrinks => view.remove(index, None),
            Some(index) => self.set_element(&view, index),
            // It is nil already.
            None => Ok(()),
        }
    }

    fn set_element(self, view: &View, index: usize) -> Result<()> {
        view.set(index, self.input(3))
            .inspect_err(|_| _ = self.undo_shift(view, index))
    }

    pub fn define_map(self, meta: c_int) -> Result<()> {
        self.define_container(meta)?;
        self.define(meta, "__index", |stack| {
            Ok(stack.view(1)?.lookup(stack.input(2), stack.out())?.into())
        })?;
        self.define(meta, "__newindex", |stack| {
            match stack.is_nil(3) {
                true => _ = stack.view(1)?.delete(stack.input(2), None)?,
                false => stack.view(1)?.store(stack.input(2), stack.input(3))?,
            }
            Ok(0)
        })?;
        // It goes through the keys that were there at the start, so the map may change meanwhile.
        self.define(meta, "__pairs", |stack| {
            stack.set_top(1);
            stack.view(1)?.keys(stack.out())?;
            stack.push_int(0);
            stack.push_function(3, |stack| stack.next_entry())?;
            Ok(1)
        })
    }

    fn next_entry(self) -> Result<c_int> {
        let (view, keys, cursor) = (self.view(upvalue(1))?, upvalue(2), upvalue(3));
        loop {
            self.set_top(0);
            let position = self.int(cursor).unwrap_or_default() + 1;
            if self.raw_get_at(keys, position) == api::LUA_TNIL {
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
