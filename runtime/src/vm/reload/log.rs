//! Records what a reload has changed, so that dependent statements run again and a failure can be
//! undone.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::heap::{Heap, as_argument};
use crate::backend::Place;
use crate::binding::{Field, Pinned};
use crate::{Object, Result, Value};

/// What has changed during one reload, in any file. A step that reads it must run again.
///
/// A *turn* is the reloading of one file. Each entry has the number of the turn that changed it,
/// and a file's turn looks only at the turns since its last one.
#[derive(Default)]
pub(super) struct Changes {
    pub turn: usize,
    /// The variables and entries that have another value, by their container and their key's hash.
    pub slots: HashMap<(usize, u64), usize>,
    /// The containers in which some data has changed, at any depth.
    pub containers: HashMap<usize, usize>,
    /// The names of the functions that may now give another result.
    pub functions: HashMap<String, usize>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty() && self.containers.is_empty() && self.functions.is_empty()
    }

    pub fn forget_turn(&mut self) {
        self.slots.retain(|_, turn| *turn != self.turn);
        self.containers.retain(|_, turn| *turn != self.turn);
        self.functions.retain(|_, turn| *turn != self.turn);
    }
}

/// How to take back one write.
pub(super) enum Undo {
    Place(Rc<Pinned>, Place, Option<Object>),
    Entry(Object, Object, Option<Object>),
    Items(Object, Vec<Object>),
    Field(Object, &'static Field, Value),
}

impl Undo {
    pub fn apply(self, heap: Heap<'_>) -> Result<()> {
        match self {
            Self::Place(scope, place, value) => heap.write(scope.token, &place, value.as_ref()),
            Self::Entry(container, key, value) => {
                let token = container.require()?.token;
                (heap.language()).set_entry(token, &as_argument(&key), value.as_ref())
            }
            Self::Items(list, items) => {
                (heap.language().with_items(list.require()?.token, &items)).map(drop)
            }
            Self::Field(owner, field, value) => heap.set_field(&owner, field, &value),
        }
    }
}

/// What the turn of one file has done.
#[derive(Default)]
pub(super) struct Log {
    pub undo: Vec<Undo>,
    /// Each value that a step made again, by its address, and the live value that stays in its place.
    pub twins: HashMap<usize, (Object, super::heap::Held)>,
    /// The addresses of those live values.
    pub kept: HashSet<usize>,
    /// The edits that did not apply: a line, a name and a reason.
    pub unapplied: Vec<(u32, String, &'static str)>,
}
