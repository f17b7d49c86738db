//! Finds which suspects (objects that may be in a cycle through Rust) scripts can still reach.
//!
//! It uses trial deletion, as CPython's own collector does. It takes the reference count of every
//! object that the suspects lead to, and subtracts the references from among those objects and
//! from our own roots. An object with a reference left over is held from outside, so all that it
//! leads to is alive. No Python code runs meanwhile.

use std::ops::Range;

use super::ffi::ByAddress;
use super::prelude::*;
use crate::backend::{Hold, Suspect};

struct Visited {
    object: Obj,
    /// How many of its references come from `Heap` itself, its objects, or our roots.
    inside: isize,
    /// The objects that it refers to, in `Heap::edges`.
    edges: Range<usize>,
}

#[derive(Default)]
struct Heap {
    seen: Vec<Visited>,
    indexes: ByAddress<usize>,
    edges: Vec<usize>,
}

impl Heap {
    /// Adds the object if it is new, counts `inside` references to it, and returns its index.
    fn add(&mut self, object: Obj, inside: isize) -> usize {
        let address = object.as_ptr().addr();
        let index = *self.indexes.entry(address).or_insert_with(|| {
            self.seen.push(Visited {
                object,
                inside: 1,
                edges: 0..0,
            });
            self.seen.len() - 1
        });
        self.seen[index].inside += inside;
        index
    }

    fn explore(&mut self) {
        let (mut next, mut referents) = (0, Vec::new());
        while let Some(seen) = self.seen.get(next) {
            let first = self.edges.len();
            object::push_referents(&seen.object, &mut referents);
            for it in referents.drain(..) {
                // An object that the collector does not track refers to none that it does.
                if object::is_tracked(&it) || self.indexes.contains_key(&it.as_ptr().addr()) {
                    let index = self.add(it, 1);
                    self.edges.push(index);
                }
            }
            self.seen[next].edges = first..self.edges.len();
            next += 1;
        }
    }
}

#[derive(Clone, Copy)]
enum Alive {
    Object(usize),
    Suspect(usize),
}

pub fn reachable(vm: &Interp, suspects: &[Suspect]) -> Vec<bool> {
    let mut heap = Heap::default();
    // For each suspect the object that it keeps alive, and for each wrapper its suspect.
    let (mut keeps, mut wraps) = (vec![None; suspects.len()], ByAddress::default());
    for (at, suspect) in suspects.iter().enumerate() {
        let (object, own_references) = match suspect.hold {
            Hold::Nothing => continue,
            Hold::Carrier(token) => (vm.object(token), 0),
            Hold::Wrapper { token, is_rooted } => (vm.object(token), is_rooted.into()),
            Hold::Pin(token) => (vm.pinned(token).ok(), 1),
        };
        let Some(object) = object else { continue };
        let index = heap.add(object, own_references);
        if !matches!(suspect.hold, Hold::Carrier(_)) {
            keeps[at] = Some(index);
        }
        if !matches!(suspect.hold, Hold::Pin(_)) {
            wraps.insert(index, at);
        }
    }
    heap.explore();
    vm.state.pace.examined.set(heap.seen.len());

    let is_held = |it: &Visited| object::count(&it.object) > it.inside;
    let held = (0..heap.seen.len()).filter(|&index| is_held(&heap.seen[index]));
    let mut waiting: Vec<_> = held.map(Alive::Object).collect();
    let (mut objects, mut alive) = (vec![false; heap.seen.len()], vec![false; suspects.len()]);
    while let Some(next) = waiting.pop() {
        match next {
            Alive::Object(index) if !std::mem::replace(&mut objects[index], true) => {
                let edges = &heap.edges[heap.seen[index].edges.clone()];
                waiting.extend(edges.iter().copied().map(Alive::Object));
                waiting.extend(wraps.get(&index).copied().map(Alive::Suspect));
            }
            Alive::Suspect(at) if !std::mem::replace(&mut alive[at], true) => {
                waiting.extend(suspects[at].edges.iter().copied().map(Alive::Suspect));
                waiting.extend(keeps[at].map(Alive::Object));
            }
            _ => {}
        }
    }
    alive
}
