//! Asking Lua's collector which suspects scripts can reach.
//!
//! Each suspect gets a table that refers to those of the suspects that it holds, and to its own
//! wrapper or pinned value. A wrapper leads to its table through a user value, which unlike an
//! ephemeron costs linear time on a long chain. A view's userdata has none to spare. With Rust's roots lifted, one collection clears
//! the tables of the dead. A guard, whose finalizer is the first to be due, puts the roots back.

use std::ffi::c_int;

use super::ffi::registry::{Shelf, position};
use super::ffi::stack::Stack;
use super::ffi::version::ffi;
use super::types::instance::EDGES;
use crate::backend::{Backend, Hold, Suspect};
use crate::{Error, Result};

/// Where the table of lifted roots keeps the weak table of survivors. No token is zero.
const SURVIVORS: i64 = 0;

impl Stack<'_> {
    pub fn collect_garbage(self) -> Result<()> {
        if self.collector(ffi::LUA_GCCOLLECT) < 0 {
            return Err(Error::new("cannot collect from inside a finalizer"));
        }
        Ok(())
    }

    pub fn reachable(self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        // A finalizer that ran while the tables are built could change what they describe.
        let was_running = self.collector(ffi::LUA_GCISRUNNING) > 0;
        self.collector(ffi::LUA_GCSTOP);
        let reachable = self.search(suspects);
        // The guard has done this already, unless something failed.
        let restored = self.restore();
        if was_running {
            self.collector(ffi::LUA_GCRESTART);
        }
        restored.and(reachable)
    }

    fn search(self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        self.push_weak_table("v")?;
        let survivors = self.top();
        let (nodes, lifted) = (survivors + 1, survivors + 2);
        self.push_sized_table(suspects.len(), 0)?;
        for (suspect, at) in suspects.iter().zip(1..) {
            self.push_sized_table(suspect.edges.len() + 1, 0)?;
            self.push_copy(-1);
            self.overwrite_at(nodes, at);
            self.raw_set_at(survivors, at)?;
        }
        self.push_table()?;
        self.push_copy(survivors);
        self.raw_set_at(lifted, SURVIVORS)?;
        self.push_shelf(Shelf::Lifted);
        self.push_copy(lifted);
        self.push_bool(true);
        self.raw_set(-3)?;
        self.push_guard(lifted)?;
        self.push_weak_table("k")?;
        let (carriers, last) = (self.top(), self.top());
        for (suspect, at) in suspects.iter().zip(1..) {
            self.raw_get_at(nodes, at);
            for (&edge, at) in suspect.edges.iter().zip(2..) {
                self.raw_get_at(nodes, position(edge + 1));
                self.overwrite_at(last + 1, at);
            }
            self.lift(suspect.hold, last + 1, [lifted, carriers])?;
            self.set_top(last);
        }
        self.replace(nodes);
        self.set_top(nodes);
        self.vm.lifted.set(true);
        self.collect_garbage()?;
        let survived = |at| {
            let alive = self.raw_get_at(survivors, position(at)) != ffi::LUA_TNIL;
            self.pop(1);
            alive
        };
        Ok((1..=suspects.len()).map(survived).collect())
    }

    /// Pushes the object whose finalizer keeps `lifted` from being freed, and restores it.
    fn push_guard(self, lifted: c_int) -> Result<()> {
        self.push_plain((), 1)?;
        self.push_copy(lifted);
        self.set_user_value(-2, 1);
        self.push_table()?;
        self.push_finalizer(|stack| stack.restore().map(|()| 0))?;
        self.set_field(-2, "__gc")?;
        self.set_metatable(-2);
        Ok(())
    }

    /// Ties a suspect's table to its value, and moves the value's root into `lifted`.
    fn lift(self, hold: Hold, node: c_int, [lifted, carriers]: [c_int; 2]) -> Result<()> {
        let (token, shelf) = match hold {
            Hold::Nothing => return Ok(()),
            Hold::Wrapper { token, .. } | Hold::Carrier(token) => (token, Shelf::Wrappers),
            Hold::Pin(token) => (token, Shelf::Roots),
        };
        if !self.fetch(shelf, token) {
            return Ok(());
        }
        if let Hold::Carrier(_) = hold {
            self.push_copy(node);
            return self.raw_set(carriers);
        }
        self.push_copy(-1);
        self.raw_set_at(lifted, position(token))?;
        if let Hold::Wrapper { .. } = hold {
            self.push_copy(node);
            self.set_user_value(-2, EDGES);
        }
        self.overwrite_at(node, 1);
        self.vm.clear_root(token);
        Ok(())
    }

    /// Puts the roots back for a finalizer that runs before the guard's. That happens when it
    /// was already waiting, as after a collection that Lua made for lack of memory.
    #[inline]
    pub fn restore_if_lifted(self) -> Result<()> {
        if self.vm.lifted.get() {
            let top = self.top();
            self.restore()?;
            self.set_top(top);
        }
        Ok(())
    }

    /// Undoes what [`lift`](Self::lift) did, if that has not been done.
    #[cold]
    fn restore(self) -> Result<()> {
        self.vm.lifted.set(false);
        self.push_shelf(Shelf::Lifted);
        let shelf = self.top();
        self.push_nil();
        if !self.next(shelf)? {
            return Ok(());
        }
        let (lifted, value) = (shelf + 1, shelf + 3);
        // The answer is final. Without the edges, a collection that a later finalizer causes by
        // running out of memory would clear the tables of the living too.
        self.raw_get_at(lifted, SURVIVORS);
        self.push_nil();
        self.set_metatable(-2);
        // Only caching a wrapper can fail, and that must not keep the rest from their roots.
        let mut cached = Ok(());
        for token in self.vm.vault.tokens() {
            self.set_top(value - 1);
            if self.raw_get_at(lifted, position(token)) == ffi::LUA_TNIL {
                continue;
            }
            let id = self.vm.state().id;
            let wrapper = (self.vm.vault).link(token, |link| {
                (link.is_home(), link.object().is_rooted_in(id))
            });
            if let Some((is_home, is_rooted)) = wrapper {
                self.push_nil();
                self.set_user_value(value, EDGES);
                if (is_home || is_rooted) && !self.vm.is_cached(token) {
                    cached = cached.and(self.store(Shelf::Wrappers, token, value));
                    self.set_top(value);
                }
            }
            if matches!(wrapper, None | Some((_, true))) {
                self.pop_into_root(token);
            }
        }
        self.set_top(lifted);
        self.push_nil();
        self.overwrite(shelf);
        cached
    }
}
