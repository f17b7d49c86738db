//! Which suspects scripts can reach, found by trial deletion, as in CPython's own collector.
//!
//! Every object that the suspects' wrappers and pins lead to is counted, less the references
//! from among those objects and less our own roots. What has a reference left over is held from
//! outside, and all that it leads to is alive. No Python code runs meanwhile.

use std::ffi::{c_int, c_void};
use std::ops::Range;

use pyo3::ffi::{self, PyObject};

use super::ffi::object::ByAddress;
use super::vm::Interp;
use crate::backend::{Hold, Suspect};

struct Seen {
    object: *mut PyObject,
    /// The references to it that nothing here explains.
    outside: isize,
    /// The objects that it refers to, in `Heap::edges`.
    edges: Range<usize>,
}

#[derive(Default)]
struct Heap {
    seen: Vec<Seen>,
    indexes: ByAddress<usize>,
    edges: Vec<usize>,
}

impl Heap {
    /// # Safety
    /// `object` must stay alive for as long as the heap is used.
    unsafe fn add(&mut self, object: *mut PyObject) -> usize {
        *self.indexes.entry(object.addr()).or_insert_with(|| {
            // SAFETY: promised by the caller.
            self.seen.push(Seen {
                object,
                outside: unsafe { ffi::Py_REFCNT(object) },
                edges: 0..0,
            });
            self.seen.len() - 1
        })
    }

    fn explore(&mut self) {
        unsafe extern "C" fn visit(object: *mut PyObject, heap: *mut c_void) -> c_int {
            // SAFETY: `explore` passes the heap, and the object is held by one that is in it.
            unsafe {
                // An object that the collector does not track refers to none that it does.
                let heap = &mut *heap.cast::<Heap>();
                if !object.is_null()
                    && (ffi::PyObject_GC_IsTracked(object) != 0
                        || heap.indexes.contains_key(&object.addr()))
                {
                    let index = heap.add(object);
                    heap.seen[index].outside -= 1;
                    heap.edges.push(index);
                }
            }
            0
        }
        let mut next = 0;
        while let Some(&Seen { object, .. }) = self.seen.get(next) {
            let first = self.edges.len();
            // SAFETY: the object is alive, and a tracked one may be traversed at any time.
            unsafe {
                if ffi::PyObject_GC_IsTracked(object) != 0
                    && let Some(traverse) = (*ffi::Py_TYPE(object)).tp_traverse
                {
                    traverse(object, visit, std::ptr::from_mut(self).cast());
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
            Hold::Carrier(token) => (vm.nodes.get(token).object(), 0),
            Hold::Wrapper { token, is_rooted } => (vm.nodes.get(token).object(), is_rooted.into()),
            Hold::Pin(token) => (vm.pinned(token).ok(), 1),
        };
        let Some(object) = object.map(|it| it.as_ptr()) else {
            continue;
        };
        // SAFETY: it had a reference before ours, and nothing runs that could drop that.
        let index = unsafe { heap.add(object) };
        heap.seen[index].outside -= own_references;
        if !matches!(suspect.hold, Hold::Carrier(_)) {
            keeps[at] = Some(index);
        }
        if !matches!(suspect.hold, Hold::Pin(_)) {
            wraps.insert(index, at);
        }
    }
    heap.explore();
    vm.shared.pace.examined.set(heap.seen.len());

    let held = heap
        .seen
        .iter()
        .enumerate()
        .filter(|(_, seen)| seen.outside > 0);
    let mut waiting: Vec<_> = held.map(|(index, _)| Alive::Object(index)).collect();
    let (mut objects, mut alive) = (vec![false; heap.seen.len()], vec![false; suspects.len()]);
    while let Some(next) = waiting.pop() {
        match next {
            Alive::Object(index) if !std::mem::replace(&mut objects[index], true) => {
                waiting.extend(
                    heap.edges[heap.seen[index].edges.clone()]
                        .iter()
                        .copied()
                        .map(Alive::Object),
                );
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
