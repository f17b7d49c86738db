//! Finds which suspected cycles scripts can still reach, by asking Lua's collector.
//!
//! Rust's graph is copied into Lua: each suspect gets a table that refers to the tables of those that
//! it holds, and to its own Lua value. A wrapper refers back through a user value, which is faster
//! on long chains than the weak-keyed table that views use. Then Rust's roots are lifted (taken
//! away), and one collection frees the tables of the dead. A finalizer puts the roots back.

use super::prelude::*;
use super::types::instance::EDGES;
use crate::backend::{Hold, Suspect};

/// Where the table of lifted roots keeps the weak table of survivors. No token is zero.
const SURVIVORS: i64 = 0;

impl Stack<'_> {
    pub fn collect_garbage(self) -> Result<()> {
        if self.collector(Gc::Collect) < 0 {
            return Err(Error::new("cannot collect from inside a finalizer"));
        }
        Ok(())
    }

    pub fn reachable(self, suspects: &[Suspect]) -> Result<Vec<bool>> {
        // A finalizer that ran while the tables are built could change what they describe.
        let was_running = self.collector(Gc::IsRunning) > 0;
        self.collector(Gc::Stop);
        let reachable = self.search(suspects);
        // The sentinel has done this already, unless something failed.
        let restored = self.restore();
        if was_running {
            self.collector(Gc::Restart);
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
            self.raw_set_at(nodes, at)?;
            self.raw_set_at(survivors, at)?;
        }
        self.push_table()?;
        self.push_copy(survivors);
        self.raw_set_at(lifted, SURVIVORS)?;
        self.push_registry_table(Lifted);
        self.push_copy(lifted);
        self.push_bool(true);
        self.raw_set(-3)?;
        // The sentinel keeps `lifted` alive until its finalizer has put the roots back.
        self.push_sentinel(|stack| stack.restore().map(|()| 0))?;
        self.push_copy(lifted);
        self.set_user_value(-2, 1);
        self.push_weak_table("k")?;
        let (carriers, last) = (self.top(), self.top());
        for (suspect, at) in suspects.iter().zip(1..) {
            self.raw_get_at(nodes, at);
            for (&edge, at) in suspect.edges.iter().zip(2..) {
                self.raw_get_at(nodes, position(edge + 1));
                self.raw_set_at(last + 1, at)?;
            }
            self.lift(suspect.hold, last + 1, [lifted, carriers])?;
            self.set_top(last);
        }
        self.replace(nodes);
        self.set_top(nodes);
        self.vm().lifted.set(true);
        self.collect_garbage()?;
        let survived = |at| self.has_at(survivors, position(at));
        Ok((1..=suspects.len()).map(survived).collect())
    }

    /// Links a suspect's table and its value, and moves the value's root into `lifted`.
    fn lift(self, hold: Hold, node: c_int, [lifted, carriers]: [c_int; 2]) -> Result<()> {
        let (token, table) = match hold {
            Hold::Nothing => return Ok(()),
            Hold::Wrapper { token, .. } | Hold::Carrier(token) => (token, Wrappers),
            Hold::Pin(token) => (token, Roots),
        };
        if !self.fetch(table, token) {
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
        self.raw_set_at(node, 1)?;
        self.vm().clear_root(token);
        Ok(())
    }

    /// Puts the roots back for a finalizer that runs before the sentinel's. That happens when it
    /// was already waiting, as after a collection that Lua made for lack of memory.
    #[inline]
    pub fn restore_if_lifted(self) -> Result<()> {
        if self.vm().lifted.get() {
            let _restore = Restore(self, self.top());
            self.restore()?;
        }
        Ok(())
    }

    /// Undoes what [`lift`](Self::lift) did, if that has not been done.
    #[cold]
    fn restore(self) -> Result<()> {
        self.vm().lifted.set(false);
        self.push_registry_table(Lifted);
        let table = self.top();
        self.push_nil();
        if !self.next(table)? {
            return Ok(());
        }
        let (lifted, value) = (table + 1, table + 3);
        // Make the survivors strong. The edges are about to go, and another collection could then
        // remove the living from this table too.
        self.raw_get_at(lifted, SURVIVORS);
        self.push_nil();
        self.set_metatable(-2);
        // Only caching a wrapper can fail, and that must not keep the rest from their roots.
        let mut cached = Ok(());
        for token in self.vm().registry.tokens() {
            self.set_top(value - 1);
            if self.raw_get_at(lifted, position(token)) == api::LUA_TNIL {
                continue;
            }
            let id = self.state().id;
            let wrapper = (self.vm().registry).link(token, |link| {
                (link.is_home(), link.object().is_rooted_in(id))
            });
            if let Some((is_home, is_rooted)) = wrapper {
                self.push_nil();
                self.set_user_value(value, EDGES);
                if (is_home || is_rooted) && !self.is_cached(token) {
                    cached = cached.and(self.store(Wrappers, token, value));
                    self.set_top(value);
                }
            }
            if matches!(wrapper, None | Some((_, true))) {
                self.pop_into(Roots, token);
            }
        }
        self.set_top(lifted);
        self.push_nil();
        self.overwrite(table);
        cached
    }
}
