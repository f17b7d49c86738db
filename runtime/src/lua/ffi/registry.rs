//! The values that Rust keeps alive in Lua, and those that Lua keeps alive in Rust.
//!
//! A token is the index of an [`Entry`] on the Rust side, and a key in each [`RegistryTable`] on the
//! Lua side. A userdata holds only its token, so closing the VM can drop every Rust value at once,
//! even if the Lua lives on. The tables are not in Lua's own registry, but on the stack of a private
//! thread. That always has room, so rooting and releasing allocate nothing and cannot fail.

use crate::binding::{Callable, Cursor};
use crate::handle::{Keep, Link};
use crate::lua::prelude::*;
use crate::sys::vacancies::Vacancies;

/// The token in a userdata that has been finalized.
pub(crate) const NO_TOKEN: Token = 0;

/// What is on the private thread, by stack index.
#[derive(Clone, Copy)]
pub(crate) enum RegistryTable {
    /// Token to wrapper, or to the userdata of a view, weakly.
    Wrappers = 1,
    /// Token to pinned value or rooted wrapper. It has `false` for every other token.
    Roots,
    /// A type's address to the metatable of its values.
    Types,
    /// The names of slots, and `init`. It is sealed.
    Names,
    /// A record's address to the metatable of its inline values. It is sealed.
    Inlines,
    /// Weak keys: the roots that a cycle search has lifted.
    Lifted,
    /// Not a table: the message handler of calls from Rust.
    Handler,
}

impl RegistryTable {
    /// A sealed table keeps each value for good, because `fast/lookup.rs` caches pointers to them.
    /// Only [`Stack::store`] writes to one.
    fn is_sealed(self) -> bool {
        matches!(self, Names | Inlines)
    }
}

pub(crate) enum Entry {
    /// The token is free, is that of a pinned value, or is about to get an entry.
    Empty,
    Instance(Link),
    View(View),
    Callable(Callable),
    Cursor(Cursor),
}

#[derive(Default)]
pub(crate) struct Registry {
    /// Indexed by the token minus one.
    entries: RefCell<Vec<Entry>>,
    free: RefCell<Vacancies>,
}

impl Registry {
    /// Looks at an entry. `body` must not run a script, nor drop a handle.
    #[inline(always)]
    pub fn peek<R>(&self, token: Token, body: impl FnOnce(&Entry) -> R) -> R {
        let entries = self.entries.borrow();
        body(entries.get(token.wrapping_sub(1)).unwrap_or(&Entry::Empty))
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

    /// Gives a new token its entry.
    #[inline(always)]
    pub fn fill(&self, token: Token, entry: Entry) {
        let old = self.swap(token, entry);
        debug_assert!(matches!(old, Entry::Empty));
        std::mem::forget(old);
    }

    /// Frees a token, and returns what it held.
    #[inline]
    pub fn remove(&self, token: Token) -> Entry {
        self.free.borrow_mut().insert(token);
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

/// A token or an index as a Lua integer.
#[inline]
pub(crate) fn position(token: Token) -> i64 {
    token as i64
}

impl Interpreter {
    /// Roots a wrapper. Returns false if the collector has already taken it out of the cache.
    pub fn set_root(&self, wrapper: Token) -> bool {
        let root = |tables: Stack<'_>| {
            let is_rooted = tables.raw_get_at(Wrappers as c_int, position(wrapper))
                != api::LUA_TNIL
                && tables.overwrite_at(Roots as c_int, position(wrapper));
            tables.set_top(Handler as c_int);
            is_rooted
        };
        self.with_tables(root) == Some(true)
    }

    /// Returns false if the VM has closed.
    pub fn clear_root(&self, token: Token) -> bool {
        let clear = |tables: Stack<'_>| {
            tables.push_bool(false);
            tables.pop_into(Roots, token);
        };
        self.with_tables(clear).is_some()
    }

    /// Whether a wrapper is in the cache, or is the receiver of the running native function. A
    /// finalizer may be using one that the collector has taken out of the cache.
    #[inline]
    pub fn can_reach(&self, wrapper: Token) -> bool {
        let caller = self.lua.current.get();
        // SAFETY: that thread is running a native function.
        let is_receiver =
            || !caller.is_null() && unsafe { Stack::new(self, caller) }.token(1) == wrapper;
        self.with_tables(|tables| is_receiver() || tables.is_cached(wrapper)) == Some(true)
    }

    fn with_tables<R>(&self, body: impl FnOnce(Stack<'_>) -> R) -> Option<R> {
        // SAFETY: the Lua is open and locked, and no caller calls a function on the thread.
        self.locked(|| body(unsafe { Stack::new(self, self.lua.tables) }))
    }
}

impl Stack<'_> {
    /// The private thread's stack.
    ///
    /// # Safety
    /// No Lua code may run on it, and what it holds must stay there.
    #[inline(always)]
    pub unsafe fn tables(self) -> Self {
        // SAFETY: the guard keeps the thread alive.
        unsafe { Self::new(self.vm(), self.vm().lua.tables) }
    }

    /// Moves the top `count` values to another thread of the same Lua.
    #[inline]
    pub(super) fn move_to(self, to: Self, count: c_int) {
        assert!(std::ptr::eq(self.vm(), to.vm()));
        self.check_stack(count, 0);
        to.check_stack(0, count);
        // SAFETY: the values and the room have been checked.
        unsafe { api::lua_xmove(self.raw, to.raw, count) };
    }

    /// Fills the private thread's stack, in the order of [`RegistryTable`].
    pub(super) fn create_registry_tables(self) -> Result<()> {
        for weak in [Some("v"), None, None, None, None, Some("k")] {
            weak.map_or_else(|| self.push_table(), |mode| self.push_weak_table(mode))?;
        }
        self.push_new_handler()?;
        // SAFETY: this only adds values.
        self.move_to(unsafe { self.tables() }, Handler as c_int);
        self.fill_lookup_cache();
        Ok(())
    }

    #[inline]
    pub fn push_registry_table(self, table: RegistryTable) {
        assert!(!table.is_sealed());
        self.push_from_private_stack(table);
    }

    #[inline]
    fn push_from_private_stack(self, table: RegistryTable) {
        self.check_stack(0, 1);
        // SAFETY: there is room, and the private stack ends as it began.
        unsafe {
            let tables = self.tables();
            if let Some(value) = tables.value(table as c_int) {
                return self.push_value(value);
            }
            tables.push_copy(table as c_int);
            tables.move_to(self, 1);
        }
    }

    /// Pushes what a table has for `key`, and returns whether that is anything but nil.
    #[inline]
    pub fn fetch(self, table: RegistryTable, key: usize) -> bool {
        self.check_stack(0, 1);
        // SAFETY: there is room, and the private stack ends as it began.
        unsafe {
            if let Some(value) = self.registry_value(table, key) {
                self.push_value(value);
                return !value.is_nil();
            }
            let found = self.tables().raw_get_at(table as c_int, position(key)) != api::LUA_TNIL;
            self.tables().move_to(self, 1);
            found
        }
    }

    /// Pushes a pinned value, and returns its index.
    #[inline]
    pub fn push_root(self, token: Token) -> c_int {
        self.fetch(Roots, token);
        self.top()
    }

    /// Whether [`Wrappers`] has a value for the token.
    #[inline]
    pub fn is_cached(self, wrapper: Token) -> bool {
        // SAFETY: the value is used at once.
        if let Some(value) = unsafe { self.registry_value(Wrappers, wrapper) } {
            return !value.is_nil();
        }
        (self.fetch(Wrappers, wrapper), self.pop(1)).0
    }

    #[inline]
    pub fn uncache(self, wrapper: Token) {
        if self.is_cached(wrapper) {
            self.push_nil();
            self.pop_into(Wrappers, wrapper);
        }
    }

    /// Puts a copy of a value into a table. A sealed one keeps the value that it already has.
    #[inline(always)]
    pub fn store(self, table: RegistryTable, key: usize, index: c_int) -> Result<()> {
        // SAFETY: the value is used at once.
        if !table.is_sealed() && unsafe { self.registry_value(table, key) }.is_some() {
            self.push_copy(index);
            // SAFETY: the private stack ends as it began. The table has room for the key, so
            // nothing is allocated or raised.
            unsafe {
                self.move_to(self.tables(), 1);
                api::lua_rawseti(self.tables().raw, table as c_int, position(key));
            }
            return Ok(());
        }
        self.store_slow(table, key, index)
    }

    fn store_slow(self, table: RegistryTable, key: usize, index: c_int) -> Result<()> {
        let index = self.absolute(index);
        assert!(!matches!(table, Inlines) || self.tag(index) == Some(Kind::Inline));
        self.push_from_private_stack(table);
        self.push_copy(index);
        match table.is_sealed() {
            true => self.set_once_at(-2, position(key))?,
            false => self.raw_set_at(-2, position(key))?,
        }
        self.pop(1);
        Ok(())
    }

    /// Pops a value into a key that the table already has.
    #[inline]
    pub fn pop_into(self, table: RegistryTable, token: Token) {
        assert!(!table.is_sealed());
        // SAFETY: the private stack ends as it began.
        let tables = unsafe { self.tables() };
        self.move_to(tables, 1);
        let is_known = tables.overwrite_at(table as c_int, position(token));
        assert!(is_known, "unknown token");
    }

    /// A token with an empty entry.
    #[inline]
    pub fn new_token(self) -> Result<Token> {
        let registry = &self.vm().registry;
        self.charge_for_entry()?;
        let unused = registry.free.borrow_mut().take();
        unused.map_or_else(|| self.add_token(), Ok)
    }

    #[cold]
    #[inline(never)]
    fn add_token(self) -> Result<Token> {
        let registry = &self.vm().registry;
        registry.entries.borrow_mut().push(Entry::Empty);
        let token = *registry.tokens().end();
        // If this fails the token has no root, so it must never reach the free list.
        self.push_bool(false);
        self.store(Roots, token, -1)?;
        self.pop(1);
        Ok(token)
    }

    /// Like `push_entry`, for a view or a callback, whose userdata can be found again by its token.
    pub fn push_findable_entry(
        self,
        user_values: u8,
        entry: impl FnOnce(Token) -> Entry,
    ) -> Result<()> {
        let token = self.push_entry(user_values, entry)?;
        self.store(Wrappers, token, -1)
    }

    /// Pushes the userdata that already holds `view`, or nothing if none is known.
    pub fn push_carrier(self, view: &View) -> bool {
        let token = view.carrier().get();
        let holds =
            |entry: &Entry| matches!(entry, Entry::View(it) if it.address() == view.address());
        if !self.vm().registry.peek(token, holds) {
            return false;
        }
        let found = self.fetch(Wrappers, token);
        self.pop((!found).into());
        found
    }
}
