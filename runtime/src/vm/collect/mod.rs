//! Freeing cycles that run through both Rust and scripts.
//!
//! An object is a *suspect* if all references to it come from traced fields or from its wrapper,
//! and Rust cannot reach it from any object that is held from outside. The VM then says which
//! suspects its scripts can still reach. The rest are destroyed, which breaks their cycles.

mod graph;
mod pace;
mod report;

use std::collections::HashMap;
use std::rc::Rc;

use graph::{Graph, Subject};
pub(crate) use pace::{Pace, when_due};
pub use report::{Collected, Tally};
use report::{Holder, Tallies};

use super::life::LOCAL;
use super::{enter, open_vms};
use crate::backend::Backend;
use crate::handle::{Raw, identity, pool};
use crate::sys::{catch_panic, thread};
use crate::{Error, Result};

/// Runs `collection`, unless one is running already.
fn exclusively<T>(collection: impl FnOnce() -> Result<T>) -> Result<T> {
    if LOCAL.with(|it| it.is_collecting.replace(true)) {
        return Err(Error::new("a collection is already running"));
    }
    let result = catch_panic(collection);
    LOCAL.with(|it| it.is_collecting.set(false));
    result
}

pub(crate) fn collect(vm: &Rc<dyn Backend>) -> Result<Collected> {
    let report = exclusively(|| enter(vm, || run(vm)));
    vm.state().pace.restart(false);
    pool::trim();
    report
}

/// Frees the cycles that the scripts of `vm`, which is running, cannot reach.
pub(crate) fn free_cycles(vm: &dyn Backend) {
    // No script asked for it, so none is told of a failure.
    let broken = exclusively(|| {
        crate::binding::drop_results();
        identity::sweep();
        break_cycles(vm)
    });
    vm.state().pace.restart(broken.is_ok_and(|it| it.0 == 0));
}

fn run(vm: &Rc<dyn Backend>) -> Result<Collected> {
    let before: Vec<_> = Raw::all()
        .into_iter()
        .filter_map(|object| {
            let class = object.keep().filter(|it| !it.is_gone())?.class()?;
            Some((object, class.about.name.text))
        })
        .collect();
    collect_garbage()?;
    let (_, holders) = break_cycles(&**vm)?;
    collect_garbage()?;

    let (mut freed, mut alive) = (Tallies::default(), Tallies::default());
    for (object, class) in before {
        let is_alive = object.keep().is_some_and(|it| !it.is_gone());
        let tallies = if is_alive { &mut alive } else { &mut freed };
        let holders = holders.get(&object.address());
        tallies.add(class, holders.map_or(&[], Vec::as_slice));
    }
    Ok(Collected {
        freed: freed.finish(),
        alive: alive.finish(),
    })
}

/// Runs the collector of each of this thread's VMs, since a dead wrapper in any of them keeps
/// its object alive.
fn collect_garbage() -> Result<()> {
    crate::binding::drop_results();
    identity::sweep();
    for vm in open_vms() {
        enter(&vm, || vm.collect_garbage())?;
    }
    thread::drain();
    Ok(())
}

/// Frees the cycles that only the scripts of `vm`, which has just closed, could reach.
pub(crate) fn sweep(vm: &dyn Backend) {
    // Dropping a VM has no caller to report a panic in a `Trace` or a `Drop` to.
    let _ = catch_panic(|| break_cycles(vm));
}

/// Destroys the objects that only dead ones hold. Returns how many things were dead, and what held
/// each object, by address.
fn break_cycles(vm: &dyn Backend) -> Result<(usize, HashMap<usize, Vec<Holder>>)> {
    let graph = Graph::trace(vm);
    let (indexes, suspects) = graph.suspects(vm.state().id);
    let reachable = if !vm.state().open.get() {
        vec![false; suspects.len()]
    } else if suspects.iter().all(|it| it.edges.is_empty()) {
        // Nothing in Rust holds any of them, so the language's own collector is enough.
        vec![true; suspects.len()]
    } else {
        vm.reachable(&suspects)?
    };
    let dead = reachable.iter().filter(|it| !**it).count();
    let verdicts = indexes.into_iter().zip(reachable);
    for (index, _) in verdicts.filter(|(_, reachable)| !reachable) {
        match &graph.nodes[index].subject {
            // It fails only if a finalizer has revived the object and is using it.
            Subject::Object(object) if object.destroy().is_ok() && object.is_rooted().is_none() => {
                object.lose_half(Some(Box::default()));
            }
            Subject::Container(container) => container.clear(),
            Subject::Object(_) | Subject::Pin(_) | Subject::Carrier(_) => {}
        }
    }
    let nodes = graph.nodes.into_iter();
    let objects = nodes.filter_map(|node| match node.subject {
        Subject::Object(object) if !node.holders.is_empty() => {
            Some((object.address(), node.holders))
        }
        _ => None,
    });
    Ok((dead, objects.collect()))
}
