//! Reloads one file, which is called its *turn*. Either all its instances are updated, or none is.

use std::collections::{HashMap, HashSet};
use std::rc::{Rc, Weak};

use super::calls::called_name;
use super::heap::Heap;
use super::log::{Changes, Log};
use super::pairing;
use super::rerun::{Rerun, Turn};
use super::run::Instance;
use crate::Result;
use crate::backend::{Backend, Patched, Role, Tag};
use crate::binding::Pinned;
use crate::sys::catch_panic;
use crate::vm::Program;
use crate::vm::outline::label;
use crate::vm::{Tracked, enter};

const UNPATCHED: &str =
    "the closures that exist keep their old code, since the new code needs more than they hold";
const RUNNING: &str = "a call that is running or waiting keeps the old code until it returns";
const UNSURE: &str =
    "a reload cannot tell which function this has become, so whatever holds it keeps the old code";

/// What a turn has done.
pub(super) struct Report {
    pub has_acted: bool,
    pub unapplied: Vec<(u32, String, &'static str)>,
}

/// Runs the reload's own work without limits. Stopping it half way would leave old and new code
/// mixed.
fn unlimited<T>(vm: &Rc<dyn Backend>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let limits = &vm.state().limits;
    limits.untimed(|| enter(vm, || limits.lifted(|| catch_panic(body))))
}

/// Brings a file up to date with `new`, which may be the version that it has, and with `changes`.
pub(super) fn take(
    vm: &Rc<dyn Backend>,
    file: &Tracked,
    new: &Rc<Program>,
    (changes, since): (&mut Changes, usize),
) -> Result<Report> {
    let (old, language) = (file.program.borrow().clone(), vm.reloads());
    let instances = file.instances.borrow().clone().into_iter();
    let instances: Vec<_> = instances
        .filter_map(|it| Some((Weak::upgrade(&it.scope)?, it)))
        .collect();
    let (functions, unsure) = pairing::functions(&old.outline, &new.outline);
    let pairs = (functions.new_of.iter().enumerate()).filter_map(|(old, new)| Some((old, (*new)?)));
    let pairs: Vec<_> = pairs.collect();
    let is_edited =
        |&(a, b): &(usize, usize)| old.outline.functions[a].shape != new.outline.functions[b].shape;
    let added = (0..functions.old_of.len()).filter(|&it| functions.old_of[it].is_none());

    let (old_code, new_code) = (old.code.require()?.token, new.code.require()?.token);
    let reload = unlimited(vm, || language.begin_reload(old_code, new_code))?.require()?;
    let census = || {
        unlimited(vm, || {
            Ok(language.addresses(reload.token)?.into_iter().collect())
        })
    };
    changes.turn += 1;
    let edited = pairs.iter().filter(|it| is_edited(it)).map(|it| it.1);
    let mut turn = Turn {
        heap: Heap(vm),
        old: &old,
        new,
        steps: pairing::steps((&old.outline, &old.plan), (&new.outline, &new.plan)),
        edited: edited.chain(added).collect(),
        defined_elsewhere: defined_elsewhere(vm, file),
        since,
        changes,
        log: Log::default(),
        census: &census,
        existing: Default::default(),
        old_tasks: Vec::new(),
        new_tasks: Vec::new(),
        has_acted: false,
    };
    // A step may load one more instance, which must not start on the old code.
    file.program.replace(Rc::clone(new));
    vm.state().subclasses.begin_reload();
    let (mut patched, mut records) = (Patched::default(), Vec::new());
    let ran = (|| {
        if !Rc::ptr_eq(&old, new) {
            let scopes: Vec<_> = instances.iter().map(|it| it.0.token).collect();
            patched = unlimited(vm, || language.patch(reload.token, &scopes, &pairs))?;
            relocate(vm, &patched.moved, &patched.recoded);
        }
        // Each instance is a call of its own, so that the time limit for one call need not cover
        // them all.
        for (scope, instance) in &instances {
            records.push(enter(vm, || {
                catch_panic(|| rerun(&mut turn, &reload, scope, instance))
            })?);
        }
        Ok(())
    })();
    (vm.state().subclasses).end_reload(|it| ran.is_ok() && !turn.log.twins.contains_key(&it));
    let mut kept_objects = Vec::new();
    let ended = unlimited(vm, || {
        if ran.is_err() {
            // Undo as much as possible, even if some steps fail.
            (turn.log.undo.drain(..).rev()).for_each(|it| drop(it.apply(turn.heap)));
        }
        let twins = turn.log.twins.drain();
        let twins: Vec<_> = twins.map(|(_, it)| (it.0, it.1.value)).collect();
        for twin in twins.iter().filter_map(|it| turn.heap.instance(&it.0)) {
            crate::vm::end_tasks_of(&twin);
        }
        kept_objects.extend(twins.iter().filter_map(|it| turn.heap.instance(&it.1)));
        language.end_reload(reload.token, &twins, ran.is_ok())
    });
    if let Err(error) = ran.and(ended) {
        file.program.replace(Rc::clone(&old));
        relocate(vm, &reversed(&patched.moved), &reversed(&patched.recoded));
        turn.changes.forget_turn();
        vm.state().tasks.cancel_among(&turn.new_tasks, &[]);
        return Err(error);
    }

    (vm.state().tasks).cancel_among(&turn.old_tasks, &kept_objects);
    for ((_, instance), records) in instances.iter().zip(records) {
        let count = records.len();
        instance.program.replace(Rc::clone(new));
        instance.records.replace(records);
        (0..count).for_each(|step| vm.state().loader.owners.add(instance, step));
    }
    if let Some((scope, _)) = instances.first() {
        unlimited(vm, || note_changed_functions(&mut turn, scope))?;
    }
    let edited_among = |olds: &[usize]| -> Vec<_> {
        let both = olds
            .iter()
            .filter_map(|&it| Some((it, functions.new_of[it]?)));
        both.filter(is_edited)
            .map(|it| &new.outline.functions[it.1])
            .collect()
    };
    let unsure = Vec::from_iter(unsure.iter().map(|&it| &old.outline.functions[it]));
    let kept = [
        (edited_among(&patched.unpatched), UNPATCHED),
        (edited_among(&patched.running), RUNNING),
        (unsure, UNSURE),
    ];
    for (functions, reason) in kept {
        let entries = functions
            .into_iter()
            .map(|it| (it.line, label(&it.name), reason));
        turn.log.unapplied.extend(entries);
    }
    Ok(Report {
        has_acted: turn.has_acted,
        unapplied: turn.log.unapplied,
    })
}

fn rerun(
    turn: &mut Turn<'_>,
    reload: &Pinned,
    scope: &Rc<Pinned>,
    instance: &Instance,
) -> Result<Vec<super::run::StepRecord>> {
    let (vm, code) = (turn.heap.0, turn.new.code.require()?);
    let records = instance.records.borrow().clone();
    let mut is_prepared = false;
    let mut statement = |index| {
        if !std::mem::replace(&mut is_prepared, true) {
            vm.scripts()
                .begin_run(scope.token, code.token, Some(reload.token))?;
        }
        instance.author.run(vm, || {
            vm.scripts().run_statement(scope.token, code.token, index)
        })
    };
    let rerun = Rerun {
        turn,
        scope,
        records: &records,
        statement: &mut statement,
        last_writes: Default::default(),
    };
    let records = rerun.run();
    let ended = is_prepared.then(|| vm.scripts().end_run(scope.token));
    records.and_then(|it| ended.unwrap_or(Ok(())).map(|()| it))
}

fn reversed<T: Copy>(pairs: &[(T, T)]) -> Vec<(T, T)> {
    pairs.iter().map(|it| (it.1, it.0)).collect()
}

/// Tells the notes of every file about functions that have a new address or new code.
fn relocate(vm: &Rc<dyn Backend>, moved: &[(usize, usize)], recoded: &[(u64, u64)]) {
    let moved: HashMap<_, _> = moved.iter().copied().collect();
    let recoded: HashMap<_, _> = recoded.iter().copied().collect();
    for file in vm.state().loader.files() {
        for instance in &*file.instances.borrow() {
            for record in &mut *instance.records.borrow_mut() {
                Rc::make_mut(&mut record.notes).relocate(&|it| moved.get(&it).copied(), &|it| {
                    recoded.get(&it).copied()
                });
            }
        }
    }
}

fn defined_elsewhere(vm: &Rc<dyn Backend>, file: &Tracked) -> HashSet<Vec<String>> {
    let mut others = vm.state().loader.files();
    others
        .retain(|it| it.role == Role::Run && file.role == Role::Run && !std::ptr::eq(&**it, file));
    let places = others
        .iter()
        .flat_map(|it| it.program.borrow().plan.assigned.clone());
    places.filter(|it| !it[0].contains('#')).collect()
}

/// Notes the functions that are edited, or read what has changed, or call such a function.
fn note_changed_functions(turn: &mut Turn<'_>, scope: &Pinned) -> Result<()> {
    let (mut callers, mut pending) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for (index, function) in turn.new.outline.functions.iter().enumerate() {
        let (name, mut has_changed) = (called_name(&function.name), turn.edited.contains(&index));
        for (tag, place) in &function.uses {
            match tag {
                Tag::Read if !has_changed => has_changed = turn.has_changed(scope, place)?,
                Tag::Call => {
                    let callee = called_name(place).to_owned();
                    has_changed |= turn.calls_changed_code([&callee].into_iter());
                    callers.entry(callee).or_default().push(name);
                }
                _ => {}
            }
        }
        pending.extend(has_changed.then_some(name));
    }
    while let Some(name) = pending.pop() {
        turn.changes
            .functions
            .insert(name.to_owned(), turn.changes.turn);
        pending.extend(callers.remove(name).into_iter().flatten());
    }
    Ok(())
}
