//! Runs a file for the first time, and records what each step did for a later reload to compare
//! with.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::{Rc, Weak};

use super::heap::{Heap, Held};
use super::notes::Notes;
use super::plan::Step;
use crate::Result;
use crate::backend::{Backend, Sort};
use crate::binding::Pinned;
use crate::handle::{Raw, Token};
use crate::vm::{Author, Program};

/// What one step did when it last ran.
#[derive(Clone, Default)]
pub(super) struct StepRecord {
    pub has_begun: bool,
    pub has_finished: bool,
    /// Whether it ended the file with `return`.
    pub has_returned: bool,
    /// How many objects it made that Rust holds, apart from those in its notes.
    pub given_away: usize,
    /// The ids of the tasks that it started.
    pub tasks: Vec<Range<u64>>,
    /// For a conditional step, which of its places had no value before it.
    pub was_absent: Vec<bool>,
    pub notes: Rc<Notes>,
}

impl StepRecord {
    /// Runs one of the step's statements. What the files that it imports make is not its own.
    pub fn run(&mut self, owners: &Owners, statement: impl FnOnce() -> Result<bool>) -> Result<()> {
        let (first_object, first_task) = (Raw::next_serial(), crate::vm::next_id());
        let mut outer = owners.made_inside.replace(Some(Made::default()));
        self.has_begun = true;
        let returned = statement();
        let held = Raw::count_held_since(first_object, |it| !crate::vm::is_task_or_owner(it));
        let tasks = first_task..crate::vm::next_id();
        if let Some(outer) = &mut outer {
            outer.held += held;
            (outer.tasks).extend((!tasks.is_empty()).then(|| tasks.clone()));
        }
        let inner = owners.made_inside.replace(outer).unwrap_or_default();
        self.given_away += held.saturating_sub(inner.held);
        let starts = [tasks.start]
            .into_iter()
            .chain(inner.tasks.iter().map(|it| it.end));
        let ends = inner.tasks.iter().map(|it| it.start).chain([tasks.end]);
        let gaps = starts.zip(ends).map(|it| it.0..it.1);
        self.tasks.extend(gaps.filter(|it| !it.is_empty()));
        returned.map(|it| self.has_returned = it)
    }

    /// Takes notes of the step's places. Also returns their values.
    ///
    /// `first_object` is the serial number that the next object had when the step began.
    pub fn take_notes(
        &mut self,
        (heap, scope): (Heap<'_>, Token),
        (step, first_object): (&Step, u64),
        is_old: &dyn Fn(&Held) -> bool,
    ) -> Result<Vec<Option<Held>>> {
        let values = step.places.iter().map(|it| heap.read(scope, it));
        let values = values.collect::<Result<Vec<_>>>()?;
        let mut were_read = None::<HashSet<usize>>;
        let notes = Notes::take(heap, &values, &mut |held| {
            let were_read = were_read.get_or_insert_with(|| {
                let trails = step.reads.iter().map(|it| heap.trail(scope, it, false));
                (trails.filter_map(|it| it.ok()?.values.last()?.address())).collect()
            });
            let is_instance = held.shape().is_some_and(|it| it.sort == Sort::Instance);
            let object = is_instance.then(|| heap.instance(&held.value)).flatten();
            let is_own = held.address().is_some_and(|it| !were_read.contains(&it))
                && object
                    .as_ref()
                    .map_or_else(|| !is_old(held), |it| it.serial() >= first_object);
            if is_own && object.is_some_and(|it| it.handle_count() > 0) {
                self.given_away = self.given_away.saturating_sub(1);
            }
            is_own
        })?;
        self.notes = Rc::new(notes);
        Ok(values)
    }
}

/// A file's top-level variables, and how they came about. A file that is run or imported has one
/// instance, and one that is loaded has one for each `Script`.
pub(crate) struct Instance {
    pub(super) scope: Weak<Pinned>,
    pub(super) author: Author,
    pub(super) program: RefCell<Rc<Program>>,
    /// One for each step.
    pub(super) records: RefCell<Vec<StepRecord>>,
}

impl Instance {
    pub fn new(scope: &Rc<Pinned>, author: Author, program: &Rc<Program>) -> Rc<Self> {
        Rc::new(Self {
            scope: Rc::downgrade(scope),
            author,
            program: Rc::clone(program).into(),
            records: vec![StepRecord::default(); program.plan.steps.len()].into(),
        })
    }

    pub fn is_alive(&self) -> bool {
        self.scope.strong_count() > 0
    }

    /// Runs the file. `statement` runs one statement, and says whether that ended the file.
    pub fn run(
        self: &Rc<Self>,
        vm: &Rc<dyn Backend>,
        scope: Token,
        statement: &mut dyn FnMut(usize) -> Result<bool>,
    ) -> Result<()> {
        let (heap, program) = (Heap(vm), self.program.borrow().clone());
        let (plan, owners) = (&program.plan, &vm.state().loader.owners);
        // The steps that have begun and not finished, each with its first object's serial number.
        let mut open = HashMap::<usize, (StepRecord, u64)>::new();
        let close = |index: usize, (mut record, first_object): (StepRecord, u64)| {
            let (step, is_old) = (&plan.steps[index], |it: &Held| owners.has(heap, it));
            // Without notes, a reload keeps the live values and lists the edits.
            let _ = record.take_notes((heap, scope), (step, first_object), &is_old);
            self.records.borrow_mut()[index] = record;
            owners.add(self, index);
        };
        let mut outcome = Ok(());
        for (number, &index) in plan.step_of_statement.iter().enumerate() {
            let step = &plan.steps[index];
            let (mut record, first_object) = open.remove(&index).unwrap_or_else(|| {
                let places = step.places.iter().filter(|_| step.is_conditional);
                let is_absent = |it: &Vec<_>| {
                    heap.trail(scope, it, false)
                        .is_ok_and(|it| !it.has_own_value())
                };
                let record = StepRecord {
                    was_absent: places.map(is_absent).collect(),
                    ..StepRecord::default()
                };
                (record, Raw::next_serial())
            });
            outcome = record.run(owners, || self.author.run(vm, || statement(number)));
            let stops = outcome.is_err() || record.has_returned;
            record.has_finished = outcome.is_ok() && step.statements.last() == Some(&number);
            match record.has_finished {
                true => close(index, (record, first_object)),
                false => drop(open.insert(index, (record, first_object))),
            }
            if stops {
                break;
            }
        }
        open.into_iter().for_each(|(index, it)| close(index, it));
        outcome
    }
}

/// The objects that some statements have made and Rust holds, and the ids of their tasks.
#[derive(Default)]
struct Made {
    held: usize,
    tasks: Vec<Range<u64>>,
}

/// Records which step made each container, so that a step which only refers to one does not claim
/// it.
#[derive(Default)]
pub(crate) struct Owners {
    /// By address, which may have been used again since.
    known: RefCell<HashMap<usize, Maker>>,
    /// How many were left by the last sweep.
    swept: Cell<usize>,
    /// While a statement runs, what other files have made inside it.
    made_inside: RefCell<Option<Made>>,
}

impl Owners {
    pub(super) fn add(&self, instance: &Rc<Instance>, step: usize) {
        let mut known = self.known.borrow_mut();
        if known.len() > 2 * self.swept.get() + 64 {
            known.retain(|_, it| it.0.upgrade().is_some_and(|it| it.is_alive()));
            self.swept.set(known.len());
        }
        let records = instance.records.borrow();
        for (index, node) in records[step].notes.nodes.iter().enumerate() {
            if matches!(node.shape.sort, Sort::Table | Sort::Class | Sort::Struct) {
                known.insert(node.shape.address, (Rc::downgrade(instance), step, index));
            }
        }
    }

    /// Whether a step made this value, and it is still where that step put it.
    fn has(&self, heap: Heap<'_>, value: &Held) -> bool {
        let check = || {
            let (instance, step, node) = self.known.borrow().get(&value.address()?)?.clone();
            let instance = instance.upgrade()?;
            let (scope, program) = (instance.scope.upgrade()?, instance.program.borrow().clone());
            let notes = Rc::clone(&instance.records.borrow().get(step)?.notes);
            let mut path = vec![notes.nodes.get(node)?];
            let place = loop {
                match path.last()?.found_in {
                    Ok(outer) => path.push(&notes.nodes[outer]),
                    Err(place) => break &program.plan.steps[step].places[place],
                }
            };
            let mut live = heap.read(scope.token, place).ok()??;
            for inner in path.iter().rev().skip(1) {
                let level = heap.level(&live.value).ok()?;
                let mut parts =
                    (level.items.into_iter()).chain(level.entries.into_values().map(|it| it.1));
                live = parts.find(|it| it.address() == Some(inner.shape.address))?;
            }
            Some(live.address() == value.address())
        };
        check() == Some(true)
    }
}

/// The instance of a file that made a container, the step, and the node in its notes.
type Maker = (Weak<Instance>, usize, usize);
