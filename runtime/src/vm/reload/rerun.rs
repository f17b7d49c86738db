//! Brings one instance of a file up to date, by running again the steps that are out of date.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::heap::{Heap, Held, Seen, Trail};
use super::log::{Changes, Log, Undo};
use super::merge::{CHANGED, Merge, OBJECT, Outcome, Version, is_code};
use super::notes::{Note, NotedValue, Notes};
use super::pairing::Pairing;
use super::plan::{Step, prefixes};
use super::run::StepRecord;
use crate::Result;
use crate::backend::{Place, Sort};
use crate::binding::Pinned;
use crate::handle::Raw;
use crate::vm::Program;
use crate::vm::outline::label;

const REPEATED: &str = "this ran again, and what it did the first time was not undone";
const WITHDRAWN: &str = "this was edited or removed, and what it had done was not undone";
const NOT_REPEATED: &str =
    "what this reads has changed, but it did not run again, since it made objects or tasks";
const OLD_CALL: &str = "this called a function that has changed, and did not run again";
const OLD_CALLBACK: &str =
    "this passed on a function that has changed, and keeps the value that it got then";
const OUT_OF_ORDER: &str =
    "this ran after a later statement that changes the same data, which a fresh run would not";
const INNER: &str = "its assignment was removed, and it keeps its value";

/// What all the instances of one file have in common during its turn.
pub(super) struct Turn<'a> {
    pub heap: Heap<'a>,
    pub old: &'a Program,
    pub new: &'a Program,
    pub steps: Pairing,
    /// The new functions whose code differs from that of their previous version.
    pub edited: HashSet<usize>,
    /// The places that other files define in the same globals.
    pub defined_elsewhere: HashSet<Place>,
    /// The last turn that the file has seen.
    pub since: usize,
    pub changes: &'a mut Changes,
    pub log: Log,
    /// Gives the address of every container that there was before the turn ran any step.
    pub census: &'a dyn Fn() -> Result<HashSet<usize>>,
    pub existing: OnceCell<HashSet<usize>>,
    /// The tasks of the steps that were replaced, and of those that ran.
    pub old_tasks: Vec<Range<u64>>,
    pub new_tasks: Vec<Range<u64>>,
    /// Whether any step has changed anything.
    pub has_acted: bool,
}

/// Why a step is out of date.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// It is new or edited, or never ran to its end.
    Text,
    /// It reads a value that has changed.
    Input,
    /// It calls a function that has changed.
    Code,
    /// It passes such a function to another. If that kept it, a second run would register it twice.
    Callback,
}

pub(super) struct Rerun<'t, 'a> {
    pub turn: &'t mut Turn<'a>,
    pub scope: &'t Rc<Pinned>,
    /// One for each old step.
    pub records: &'t [StepRecord],
    /// Runs one statement, and says whether that ended the file.
    pub statement: &'t mut dyn FnMut(usize) -> Result<bool>,
    /// The last statement that writes to each entry or container. The text alone does not show this
    /// when one container has two names.
    pub last_writes: OnceCell<HashMap<Written, usize>>,
}

/// A container's address and a key's hash. With no key, it stands for the whole container.
type Written = (usize, Option<u64>);

impl Turn<'_> {
    fn is_news(&self, turn: Option<&usize>) -> bool {
        turn.is_some_and(|&it| it > self.since)
    }

    fn was_replaced(&self, slots: &[(usize, u64)]) -> bool {
        (slots.iter()).any(|it| self.is_news(self.changes.slots.get(it)))
    }

    /// Whether the reload has changed the value of a place.
    pub fn has_changed(&self, scope: &Pinned, place: &Place) -> Result<bool> {
        if self.changes.slots.is_empty() && self.changes.containers.is_empty() {
            return Ok(false);
        }
        let trail = self.heap.trail(scope.token, place, false)?;
        let last = trail.values.last().and_then(Held::shape);
        // What it does not have itself, it may inherit.
        let mut containers = last
            .into_iter()
            .flat_map(|it| it.identity().into_iter().chain([it.base]));
        Ok(self.was_replaced(&trail.slots)
            || containers.any(|it| self.is_news(self.changes.containers.get(&it))))
    }

    pub fn calls_changed_code<'n>(&self, mut names: impl Iterator<Item = &'n String>) -> bool {
        names.any(|it| self.is_news(self.changes.functions.get(it)))
    }

    fn list(&mut self, program: &Program, step: &Step, reason: &'static str) {
        let line = program.outline.statements[step.statements[0]].line;
        (self.log.unapplied).push((line, step.name(&program.outline), reason));
    }
}

impl Rerun<'_, '_> {
    /// Returns a record for each new step.
    pub fn run(mut self) -> Result<Vec<StepRecord>> {
        let (old, new) = (self.turn.old, self.turn.new);
        self.remove_places()?;
        let (mut records, mut has_ended) = (Vec::<StepRecord>::new(), false);
        let mut is_carried_over = vec![false; old.plan.steps.len()];
        for (index, step) in new.plan.steps.iter().enumerate() {
            let same = self.turn.steps.old_of[index];
            let earlier = same.or_else(|| Some(old.plan.places.get(step.places.first()?)?.0));
            has_ended |= records.last().is_some_and(|it| it.has_returned);
            let cause = if has_ended {
                None
            } else {
                self.cause(step, same)?
            };
            let refusal = cause
                .zip(earlier)
                .and_then(|it| self.refusal(step, it.0, it.1));
            if let Some(reason) = refusal {
                self.turn.list(new, step, reason);
            }
            records.push(match (cause.filter(|_| refusal.is_none()), earlier) {
                (None, Some(earlier)) if same.is_some() || refusal.is_some() => {
                    is_carried_over[earlier] = true;
                    self.records[earlier].clone()
                }
                (None, _) => StepRecord::default(),
                (Some(_), _) => self.step(step)?,
            });
        }
        for (index, (step, record)) in old.plan.steps.iter().zip(self.records).enumerate() {
            if is_carried_over[index] || !record.has_begun {
                continue;
            }
            self.turn.old_tasks.extend(record.tasks.iter().cloned());
            let only_started_tasks = !record.tasks.is_empty() && record.given_away == 0;
            match self.turn.steps.new_of[index] {
                _ if only_started_tasks || !(step.has_effects || record.given_away > 0) => {}
                Some(same) => self.turn.list(new, &new.plan.steps[same], REPEATED),
                None => self.turn.list(old, step, WITHDRAWN),
            }
        }
        Ok(records)
    }

    fn cause(&self, step: &Step, same: Option<usize>) -> Result<Option<Cause>> {
        let turn = &*self.turn;
        let is_done = |&it: &usize| {
            let (record, places) = (&self.records[it], &turn.old.plan.steps[it].places);
            (record.has_finished || record.has_returned)
                && (step.places.is_empty() || *places == step.places)
        };
        if same.filter(is_done).is_none() {
            return Ok(Some(Cause::Text));
        }
        for place in step.reads.iter().chain(&step.imports_all) {
            if turn.has_changed(self.scope, place)? {
                return Ok(Some(Cause::Input));
            }
        }
        for place in &step.places {
            if self.is_in_new_container(place)? {
                return Ok(Some(Cause::Input));
            }
        }
        let is_edited = step.functions.iter().any(|it| turn.edited.contains(it));
        if is_edited || turn.calls_changed_code(step.outside_calls.iter()) {
            return Ok(Some(Cause::Code));
        }
        let is_data = |&it: &usize| {
            let (record, is_plain) = (&self.records[it], |it: &NotedValue| {
                matches!(it.shape.sort, Sort::Table | Sort::Copied | Sort::Struct)
            });
            !step.places.is_empty() && record.notes.nodes.iter().all(is_plain)
        };
        let is_edited = step.passed.iter().any(|it| turn.edited.contains(it));
        Ok(same
            .filter(|it| is_edited && is_data(it))
            .map(|_| Cause::Callback))
    }

    /// Whether the reload has replaced a container on the way to the place.
    fn is_in_new_container(&self, place: &[String]) -> Result<bool> {
        if place.len() == 1 || self.turn.changes.slots.is_empty() {
            return Ok(false);
        }
        let trail = (self.turn.heap).trail(self.scope.token, &place[..place.len() - 1], false)?;
        // A container that is passed by value counts as replaced whenever it changes.
        let is_shared = trail.values.last().and_then(Held::address).is_some();
        Ok(is_shared && self.turn.was_replaced(&trail.slots))
    }

    /// The reason not to run a step that is out of date, if there is one.
    fn refusal(&self, step: &Step, cause: Cause, earlier: usize) -> Option<&'static str> {
        let (Turn { old, new, .. }, record) = (&*self.turn, &self.records[earlier]);
        let before = &old.plan.steps[earlier];
        let holds_object = matches!(record.notes.places[..], [Some(Note::Made(it))]
            if record.notes.nodes[it].shape.sort == Sort::Instance);
        let is_made_alike = before.places == step.places
            && step.callee(&new.outline).is_some()
            && step.callee(&new.outline) == before.callee(&old.outline);
        let has_made = record.given_away > 0 || !record.tasks.is_empty();
        match cause {
            _ if holds_object && is_made_alike && record.tasks.is_empty() => Some(OBJECT),
            Cause::Text => None,
            Cause::Callback => Some(OLD_CALLBACK),
            Cause::Input => has_made.then_some(NOT_REPEATED),
            Cause::Code => (has_made || step.is_only_effect).then_some(OLD_CALL),
        }
    }

    /// The old notes that cover a place, and its own note in them.
    fn base(&self, place: &[String], from: usize) -> Option<(&Rc<Notes>, Option<Note>)> {
        let places = &self.turn.old.plan.places;
        let outer = prefixes(place)
            .skip(from)
            .find(|it| places.contains_key(*it))?;
        let (step, index) = places[outer];
        let notes = &self.records[step].notes;
        let note = notes.inside(*notes.places.get(index)?, &place[outer.len()..])?;
        Some((notes, note))
    }

    fn note_change(&mut self, trail: &Trail, is_replaced: bool, is_data: bool) {
        self.turn.has_acted |= is_replaced || is_data;
        let changes = &mut *self.turn.changes;
        let slot = trail.slots.last().filter(|_| is_replaced);
        changes.slots.extend(slot.map(|it| (*it, changes.turn)));
        let outer = &trail.values[..trail.values.len() - usize::from(trail.is_complete)];
        let outer = outer.iter().filter_map(Held::address);
        for address in outer.chain([trail.slots[0].0]).filter(|_| is_data) {
            changes.containers.insert(address, changes.turn);
        }
    }

    /// Removes the variables that the file no longer defines, unless the game has changed them.
    fn remove_places(&mut self) -> Result<()> {
        let (Turn { heap, old, new, .. }, scope) = (&*self.turn, self.scope.token);
        let (heap, old, new) = (*heap, *old, *new);
        for (place, &(step, _)) in old.plan.places.iter().rev() {
            let is_defined =
                new.plan.assigned.contains(place) || self.turn.defined_elsewhere.contains(place);
            let Some((notes, note)) = self.base(place, 0).filter(|_| !is_defined) else {
                continue;
            };
            let Some(live) = heap.read(scope, place)? else {
                continue;
            };
            let line = old.outline.statements[old.plan.steps[step].statements[0]].line;
            let had_value = place.len() > 1
                && !is_code(&live)
                && !matches!(self.base(place, 1), Some((_, None)));
            if had_value || !notes.describes(heap, note, Some(&live))? {
                let reason = if had_value { INNER } else { CHANGED };
                self.turn.log.unapplied.push((line, label(place), reason));
                continue;
            }
            self.note_change(&heap.trail(scope, place, false)?, true, !is_code(&live));
            let undo = Undo::Place(Rc::clone(self.scope), place.clone(), Some(live.value));
            self.turn.log.undo.push(undo);
            heap.write(scope, place, None)?;
        }
        Ok(())
    }

    /// Runs a step, and merges what it makes into the live values.
    fn step(&mut self, step: &Step) -> Result<StepRecord> {
        let (heap, scope) = (self.turn.heap, self.scope.token);
        if !step.places.is_empty() && self.turn.existing.get().is_none() {
            let _ = self.turn.existing.set((self.turn.census)()?);
        }
        self.turn.has_acted |= step.has_effects;
        let (mut record, mut live) = (StepRecord::default(), Vec::new());
        for place in &step.places {
            let value = heap.read(scope, place)?;
            let earlier = value.as_ref().map(|it| it.value.clone());
            (self.turn.log.undo).push(Undo::Place(Rc::clone(self.scope), place.clone(), earlier));
            if step.is_conditional {
                let noted = self.turn.old.plan.places.get(place).map(|&(step, index)| {
                    let was_absent = self.records[step].was_absent.get(index);
                    was_absent.copied().unwrap_or(place.len() == 1)
                });
                record.was_absent.push(noted.unwrap_or(value.is_none()));
                if record.was_absent.last() == Some(&true) {
                    heap.write(scope, place, None)?;
                }
            }
            live.push(value);
        }
        let first_object = Raw::next_serial();
        let mut ran = Ok(());
        for &statement in &step.statements {
            if ran.is_ok() && !record.has_returned {
                ran = record.run(&heap.0.state().loader.owners, || {
                    (self.statement)(statement)
                });
            }
        }
        self.turn.new_tasks.extend(record.tasks.iter().cloned());
        ran?;
        record.has_finished = true;
        let limits = &heap.0.state().limits;
        limits.untimed(|| limits.lifted(|| self.settle(step, &mut record, &live, first_object)))?;
        Ok(record)
    }

    fn settle(
        &mut self,
        step: &Step,
        record: &mut StepRecord,
        live: &[Option<Held>],
        first_object: u64,
    ) -> Result<()> {
        let (heap, scope) = (self.turn.heap, self.scope.token);
        let existing = self.turn.existing.get();
        let is_old = |it: &Held| {
            existing
                .zip(it.address())
                .is_some_and(|it| it.0.contains(&it.1))
        };
        let values = record.take_notes((heap, scope), (step, first_object), &is_old)?;
        let hashes = record.notes.hashes();
        let mut base_hashes = HashMap::new();
        for (index, place) in step.places.iter().enumerate() {
            let (live, new) = (live[index].as_ref(), values[index].as_ref());
            let base = self.base(place, 0).map(|it| (Rc::clone(it.0), it.1));
            // Without notes, the file's new value wins, except over a variable that the game has
            // made.
            let is_unnoted = base.as_ref().is_none_or(|it| it.1.is_none());
            let overrules =
                (base.is_none() && place.len() > 1) || (is_unnoted && new.is_some_and(is_code));
            let (outcome, has_changed_inside) = if overrules || self.is_in_new_container(place)? {
                (Outcome::Set(new.cloned()), false)
            } else {
                let (notes, note) = base.unwrap_or_default();
                let noted = base_hashes
                    .entry(Rc::as_ptr(&notes))
                    .or_insert_with(|| notes.hashes());
                let mut merge = Merge {
                    heap,
                    defined_apart: self.defined_apart(place, &notes, note),
                    base: Version::new(&notes, noted),
                    new: Version::new(&record.notes, &hashes),
                    line: self.turn.new.outline.statements[step.statements[0]].line,
                    log: &mut self.turn.log,
                    changes: self.turn.changes,
                };
                let new = record.notes.places[index].zip(new);
                merge.place(&label(place), note, live, new)?
            };
            let (value, is_replaced) = match &outcome {
                Outcome::Keep => (live, false),
                Outcome::Set(value) => (value.as_ref(), true),
            };
            let is_there =
                is_replaced && value.zip(new).is_some_and(|it| it.0.value.is(&it.1.value));
            if !is_there {
                heap.write(scope, place, value.map(|it| &it.value))?;
            }
            let is_data =
                has_changed_inside || (is_replaced && !value.or(live).is_some_and(is_code));
            let trail = heap.trail(scope, place, false)?;
            // A value that is read as a copy has no address by which to know that it has changed.
            let address = trail.values.last().and_then(Held::address);
            let is_copy = address.is_none() || address != live.and_then(Held::address);
            let looks_replaced = is_replaced || (has_changed_inside && is_copy);
            self.note_change(&trail, looks_replaced, is_data);
            // The game has changed it, even if to what the file now says.
            if let (Some((_, Some(note @ Note::Value(_)))), Some(Seen::Value(now)), false) =
                (self.base(place, 0), live.map(|it| it.seen), is_replaced)
                && record.notes.places[index] == Some(Note::Value(now))
            {
                Rc::make_mut(&mut record.notes).places[index] = Some(note);
            }
        }
        let kept = |address| self.turn.log.twins.get(&address)?.1.address();
        Rc::make_mut(&mut record.notes).relocate(&kept, &|_| None);
        if let Some(existing) = self.turn.existing.get_mut() {
            existing.extend(record.notes.nodes.iter().map(|it| it.shape.address));
        }
        if self.is_out_of_order(step, record)? {
            self.turn.list(self.turn.new, step, OUT_OF_ORDER);
        }
        self.follow_imports(step)
    }

    /// Whether the step has read or overwritten what a later statement did in an earlier run.
    fn is_out_of_order(&self, step: &Step, record: &StepRecord) -> Result<bool> {
        let (heap, scope) = (self.turn.heap, self.scope.token);
        let last_writes = self.last_writes.get_or_init(|| {
            let steps = (self.turn.new.plan.steps.iter()).zip(&self.turn.steps.old_of);
            let mut all = HashMap::new();
            for (step, _) in steps.filter(|it| it.1.is_some()) {
                let written = self.writes(step).flat_map(|it| [it, (it.0, None)]);
                all.extend(written.map(|it| (it, step.last_statement())));
            }
            all
        });
        let last = step.last_statement();
        let is_later = |key| last_writes.get(&key).is_some_and(|it| *it > last);
        let notes = &record.notes;
        let is_stored = |address| {
            let mut all = (notes.places.iter().flatten().copied())
                .chain(notes.nodes.iter().flat_map(NotedValue::parts));
            all.any(|it| it == Note::Reference(address))
        };
        for place in step.reads.iter().filter(|_| !last_writes.is_empty()) {
            let trail = heap.trail(scope, place, false)?;
            let whole = trail.values.last().filter(|it| {
                it.shape().is_some_and(|it| it.sort != Sort::Instance) && !is_code(it)
            });
            let whole = whole
                .and_then(Held::address)
                .filter(|&it| is_later((it, None)) && !is_stored(it));
            if whole.is_some() || trail.slots.iter().any(|it| is_later((it.0, Some(it.1)))) {
                return Ok(true);
            }
        }
        Ok(self.writes(step).any(is_later))
    }

    /// The slots inside containers that a step writes data to.
    fn writes(&self, step: &Step) -> impl Iterator<Item = Written> {
        let inner = step.places.iter().filter(|it| it.len() > 1);
        let inner = inner.map(|it| (it, false));
        let all = inner.chain(step.other_writes.iter().map(|it| (&it.0, it.1)));
        all.filter_map(|(place, is_inside)| {
            let trail = self.turn.heap.trail(self.scope.token, place, false).ok()?;
            let is_data = |it: &&Held| trail.is_complete && !is_code(it);
            let last = trail.values.last().filter(is_data)?;
            let slot = (trail.slots.get(place.len() - 1)).map(|it| (it.0, Some(it.1)));
            let whole = last.address().filter(|_| is_inside).map(|it| (it, None));
            whole.or(slot)
        })
    }

    /// The entries inside a place that have steps of their own, and whether those always assign them.
    fn defined_apart(
        &self,
        place: &Place,
        notes: &Notes,
        note: Option<Note>,
    ) -> HashMap<(usize, u64), bool> {
        let plan = &self.turn.new.plan;
        let inner = plan.places.range(place.clone()..).skip(1);
        let slot = |(inner, &(step, _)): (&Place, &(usize, usize))| {
            let (last, keys) = inner[place.len()..].split_last()?;
            let Note::Made(node) = notes.inside(note, keys)?? else {
                return None;
            };
            let key = super::heap::hash_of_name(last);
            Some(((node, key), !plan.steps[step].is_conditional))
        };
        inner
            .take_while(|it| it.0.starts_with(place))
            .filter_map(slot)
            .collect()
    }

    /// After `from module import *`, what has changed in the module has changed here.
    fn follow_imports(&mut self, step: &Step) -> Result<()> {
        for module in &step.imports_all {
            let (heap, scope, changes) =
                (self.turn.heap, self.scope.token, &mut *self.turn.changes);
            let from = heap.read(scope, module)?.and_then(|it| it.address());
            let any_place = [crate::backend::RESULT.to_owned()];
            let own = heap.trail(scope, &any_place, false)?.slots[0].0;
            let keys = changes.slots.keys().filter(|it| Some(it.0) == from);
            let slots: Vec<_> = keys.map(|it| ((own, it.1), changes.turn)).collect();
            changes.slots.extend(slots);
            changes.containers.insert(own, changes.turn);
        }
        Ok(())
    }
}
