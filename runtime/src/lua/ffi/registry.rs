//! What Rust keeps in Lua, and what Lua keeps in Rust.
//!
//! A token names an entry on the Rust side and a position in the tables on the Lua side. A
//! userdata holds only its token, so closing the VM can drop every Rust value at once, even if
//! the Lua lives on. The tables sit on a private thread's stack, which always has room, so that
//! rooting and releasing need no allocation and cannot fail.

use std::cell::RefCell;
use std::ffi::c_int;

use super::inlined as ffi;
use super::stack::Stack;
use crate::Result;
use crate::binding::{Callable, Cursor, View};
use crate::handle::{Keep, Link, Token};
use crate::lua::vm::Interpreter;

/// The token in a userdata that has been finalized.
pub(crate) const NO_TOKEN: Token = 0;

/// The positions on the private stack.
#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    /// Token to wrapper, or to the userdata of a view, weakly.
    Wrappers = 1,
    /// Token to pinned value or rooted wrapper. It has `false` for every other token.
    Roots,
    /// A type's address to the metatable of its values.
    Types,
    /// A slot's id to its name.
    Names,
    /// Weak keys: the roots that a cycle search has lifted.
    Lifted,
    /// The message handler of calls from Rust.
    Handler,
}

pub(crate) enum Entry {
    /// Free, pinned, or on its way to being something else.
    Empty,
    Instance(Link),
    View(View),
    Callable(Callable),
    Cursor(Cursor),
}

#[derive(Default)]
pub(crate) struct Vault {
    /// The entry of a token is at one less.
    entries: RefCell<Vec<Entry>>,
    free: RefCell<Vec<Token>>,
}

impl Vault {
    /// Looks at an entry. `body` must not run a script, nor drop a count.
    #[inline(always)]
    pub fn peek<R>(&self, token: Token, body: impl FnOnce(&Entry) -> R) -> R {
        body(
            self.entries
                .borrow()
                .get(token.wrapping_sub(1))
                .unwrap_or(&Entry::Empty),
        )
    }

    /// The object of a wrapper's token.
    #[inline(always)]
    pub fn object(&self, token: Token) -> Option<Keep> {
        // SAFETY: nothing else runs while the reference exists.
        let entries = unsafe { self.entries.try_borrow_unguarded() }.ok()?;
        match entries.get(token.wrapping_sub(1))? {
            Entry::Instance(link) => Some(link.object().keep()),
            _ => None,
        }
    }

    /// Runs `body` on the token's link, if it has one. The rules are those of `peek`.
    pub fn link<R>(&self, token: Token, body: impl FnOnce(&mut Link) -> R) -> Option<R> {
        match self.entries.borrow_mut().get_mut(token.wrapping_sub(1)) {
            Some(Entry::Instance(link)) => Some(body(link)),
            _ => None,
        }
    }

    #[inline]
    pub fn swap(&self, token: Token, entry: Entry) -> Entry {
        std::mem::replace(&mut self.entries.borrow_mut()[token - 1], entry)
    }

    /// Frees a token, and gives what it held.
    #[inline]
    pub fn remove(&self, token: Token) -> Entry {
        self.free.borrow_mut().push(token);
        self.swap(token, Entry::Empty)
    }

    /// Every token that has been given out.
    pub fn tokens(&self) -> std::ops::RangeInclusive<Token> {
        1..=self.entries.borrow().len()
    }

    /// How many tokens are in use.
    pub fn len(&self) -> usize {
        self.entries.borrow().len() - self.free.borrow().len()
    }

    pub fn take_all(&self) -> Vec<Entry> {
        self.free.take();
        self.entries.take()
    }
}

/// A token as a key.
#[inline]
pub(crate) fn position(token: Token) -> i64 {
    token as i64
}

impl Interpreter {
    /// The private stack. Only calls that run no Lua code may be made on it.
    #[inline]
    pub(crate) fn shelves(&self) -> Stack<'_> {
        Stack {
            vm: self,
            state: self.private.get(),
        }
    }

    #[inline]
    pub(crate) fn is_cached(&self, wrapper: Token) -> bool {
        if let Some(value) = self.on_shelf(Shelf::Wrappers, wrapper) {
            return !value.is_nil();
        }
        let shelves = self.shelves();
        let cached =
            shelves.raw_get_at(Shelf::Wrappers as c_int, position(wrapper)) != ffi::LUA_TNIL;
        shelves.pop(1);
        cached
    }

    pub(crate) fn uncache(&self, wrapper: Token) {
        if self.is_cached(wrapper) {
            self.shelves().push_nil();
            self.shelves()
                .overwrite_at(Shelf::Wrappers as c_int, position(wrapper));
        }
    }

    /// Roots a wrapper, unless the collector has taken it out of the cache.
    pub(crate) fn set_root(&self, wrapper: Token) -> bool {
        let shelves = self.shelves();
        if shelves.raw_get_at(Shelf::Wrappers as c_int, position(wrapper)) == ffi::LUA_TNIL {
            shelves.pop(1);
            return false;
        }
        shelves.overwrite_at(Shelf::Roots as c_int, position(wrapper));
        true
    }

    pub(crate) fn clear_root(&self, token: Token) {
        self.shelves().push_bool(false);
        self.shelves()
            .overwrite_at(Shelf::Roots as c_int, position(token));
    }
}

impl Stack<'_> {
    #[inline]
    fn move_top(self, to: Self) {
        // SAFETY: both threads belong to one Lua and have headroom.
        unsafe { ffi::lua_xmove(self.state, to.state, 1) };
    }

    /// Pops a value onto the next shelf.
    pub fn stock_shelf(self) {
        self.move_top(self.vm.shelves());
    }

    #[inline]
    pub fn push_shelf(self, shelf: Shelf) {
        if let Some(value) = self.vm.shelves().value(shelf as c_int) {
            return self.push_value(value);
        }
        self.vm.shelves().push_copy(shelf as c_int);
        self.vm.shelves().move_top(self);
    }

    /// Pushes what a shelf has for `key`, and says whether that is anything but nil.
    #[inline]
    pub fn fetch(self, shelf: Shelf, key: usize) -> bool {
        if let Some(value) = self.vm.on_shelf(shelf, key) {
            self.push_value(value);
            return !value.is_nil();
        }
        let found = self.vm.shelves().raw_get_at(shelf as c_int, position(key)) != ffi::LUA_TNIL;
        self.vm.shelves().move_top(self);
        found
    }

    /// Puts a copy of a value on a shelf.
    pub fn store(self, shelf: Shelf, key: usize, index: c_int) -> Result<()> {
        let index = self.absolute(index);
        self.push_shelf(shelf);
        self.push_copy(index);
        self.raw_set_at(-2, position(key))?;
        self.pop(1);
        Ok(())
    }

    /// Pops a value into a token's root.
    pub fn pop_into_root(self, token: Token) {
        self.move_top(self.vm.shelves());
        self.vm
            .shelves()
            .overwrite_at(Shelf::Roots as c_int, position(token));
    }

    /// A token with an empty entry.
    pub fn new_token(self) -> Result<Token> {
        let vault = &self.vm.vault;
        self.pay_for_entry()?;
        if let Some(token) = vault.free.borrow_mut().pop() {
            return Ok(token);
        }
        vault.entries.borrow_mut().push(Entry::Empty);
        let token = *vault.tokens().end();
        // If this fails the token has no root, so it must never reach the free list.
        self.push_bool(false);
        self.store(Shelf::Roots, token, -1)?;
        self.pop(1);
        Ok(token)
    }

    /// Replaces the metatable on top by a userdata that has it and holds a new entry.
    pub fn push_held(
        self,
        user_values: c_int,
        entry: impl FnOnce(Token) -> Entry,
    ) -> Result<Token> {
        self.push_plain(NO_TOKEN, user_values)?;
        let token = self.new_token()?;
        self.vm.vault.swap(token, entry(token));
        self.set_token(-1, token);
        self.insert(-2);
        self.set_metatable(-2);
        Ok(token)
    }

    /// The same for a view or a callback, whose userdata can be found again by its token.
    pub fn push_carrying(
        self,
        user_values: c_int,
        entry: impl FnOnce(Token) -> Entry,
    ) -> Result<()> {
        let token = self.push_held(user_values, entry)?;
        self.store(Shelf::Wrappers, token, -1)
    }

    /// Pushes the userdata that already holds `view`, or nothing if none is known.
    pub fn push_carrier(self, view: &View) -> bool {
        let token = view.carrier().get();
        let holds =
            |entry: &Entry| matches!(entry, Entry::View(it) if it.address() == view.address());
        if !self.vm.vault.peek(token, holds) {
            return false;
        }
        let found = self.fetch(Shelf::Wrappers, token);
        self.pop((!found).into());
        found
    }

    /// The token in a userdata of [`Kind::Held`](super::trampoline::Kind::Held).
    #[inline(always)]
    pub fn token(self, held: c_int) -> Token {
        // SAFETY: `push_held` made it.
        unsafe { self.plain(held) }
    }

    #[inline]
    pub fn set_token(self, held: c_int, token: Token) {
        // SAFETY: `push_held` made it.
        unsafe { self.userdata(held).cast::<Token>().write(token) };
    }
}
