//! Which task runs when.
//!
//! Whatever wakes a task queues it just after the present. So it runs in the next frame, and a
//! frame ends however its tasks wake each other.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::clock::{self, Time};
use super::state::{Gift, Id, Place, State, Waiters};
use super::{Coroutine, Parcel, Step, TaskCounts, stray_yield, under_native_call};
use crate::error::contain;
use crate::script::{Backend, Out};
use crate::vm::enter;
use crate::{Error, ErrorKind, Object, Result};

/// What a task waits for.
pub(super) enum Wait {
    Time(f64),
    Frame,
    Signal(Rc<Waiters>),
    Task(Rc<State>),
}

/// The task whose code is running.
struct Turn {
    task: Id,
    /// How many calls from Rust were running then. Any more are under a native call.
    depth: u32,
    is_closing: bool,
    wait: Option<Wait>,
}

#[derive(Default)]
pub(crate) struct Scheduler {
    now: Cell<Time>,
    unfinished: RefCell<BTreeMap<Id, Rc<State>>>,
    queue: RefCell<BTreeMap<(Time, Id), Rc<State>>>,
    turn: RefCell<Option<Turn>>,
    failed: Cell<u64>,
    is_advancing: Cell<bool>,
    is_shut: Cell<bool>,
}

impl Scheduler {
    pub(super) fn counts(&self) -> TaskCounts {
        TaskCounts {
            left: self.unfinished.borrow().len(),
            scheduled: self.queue.borrow().len(),
            failed: self.failed.get(),
        }
    }

    pub(super) fn start(
        &self,
        vm: &Rc<dyn Backend>,
        function: Object,
        args: Vec<Parcel>,
    ) -> Result<Rc<State>> {
        if self.is_shut.get() {
            return Err(Error::of(ErrorKind::Gone, "its VM has closed"));
        }
        let task = State::new(vm, vm.coroutines().create(function, args)?);
        self.unfinished.borrow_mut().insert(task.id, task.clone());
        self.wake(&task);
        Ok(task)
    }

    /// Notes what the running task is about to wait for. Its language then suspends it.
    pub(super) fn request(&self, vm: &dyn Backend, wait: Wait, out: Out<'_>) -> Result<()> {
        let earlier = match &mut *self.turn.borrow_mut() {
            None => Err(Error::new(
                "only a task can wait: start one with `yaga.start`",
            )),
            Some(turn) if turn.is_closing => Err(Error::new("a cancelled task cannot wait")),
            Some(turn) if turn.depth != vm.shared().running.get() => Err(under_native_call()),
            Some(turn) if matches!(&wait, Wait::Task(it) if it.id == turn.task) => {
                Err(Error::new("a task cannot wait for itself"))
            }
            Some(turn) => Ok(turn.wait.take()),
        }?;
        if earlier.is_some() {
            return Err(not_awaited());
        }
        vm.coroutines().prepare_to_wait(out)?;
        if let Some(turn) = &mut *self.turn.borrow_mut() {
            turn.wait = Some(wait);
        }
        Ok(())
    }

    pub(super) fn advance(&self, vm: &Rc<dyn Backend>, seconds: f64) -> Result<()> {
        let now = clock::after(self.now.get(), clock::check(seconds)?);
        let now = now.ok_or_else(|| Error::of(ErrorKind::Range, "the time is too long"))?;
        if self.is_advancing.replace(true) {
            return Err(Error::new("the VM is already advancing its tasks"));
        }
        self.now.set(now);
        let result = contain(|| {
            // Otherwise a mod could multiply its time limit by starting tasks.
            let deadline = vm.shared().limits.sandbox_deadline();
            while let Some(task) = self.first_due() {
                self.run(vm, &task, seconds)?;
                if deadline.is_some_and(|it| std::time::Instant::now() >= it) {
                    break;
                }
            }
            Ok(())
        });
        self.is_advancing.set(false);
        result
    }

    fn first_due(&self) -> Option<Rc<State>> {
        let queue = self.queue.borrow();
        let ((due, _), task) = queue.first_key_value()?;
        (*due <= self.now.get()).then(|| task.clone())
    }

    /// Fails, and leaves the task in the queue, only if the VM cannot be entered.
    fn run(&self, vm: &Rc<dyn Backend>, task: &Rc<State>, seconds: f64) -> Result<()> {
        let (mut coroutine, mut wait) = (None, None);
        let step = enter(vm, || {
            // Entering can run finalizers, which may have cancelled it.
            let Some(coroutine) = task.coroutine.take().map(|it| coroutine.insert(it)) else {
                return Ok(Step::Waiting);
            };
            self.unlist(task);
            let interrupt = (task.has_begun.replace(true))
                .then(|| task.interrupts.borrow_mut().pop_front())
                .flatten();
            let wake = match (interrupt, task.gift.take()) {
                (Some(error), _) => Err(error),
                (None, Gift::Nothing) => Ok(Parcel::default()),
                (None, Gift::FrameTime) => Parcel::new(seconds),
                (None, Gift::Given(gift)) => gift,
            };
            let step;
            (step, wait) = self.take_turn(vm, task, false, || coroutine.resume(wake));
            step
        });
        let Some(coroutine) = coroutine else {
            return step.map(drop);
        };
        let result = match (step, wait) {
            (Ok(Step::Waiting), wait) => {
                if task.is_cancelled.get() {
                    self.close(vm, task, coroutine);
                } else {
                    task.coroutine.set(Some(coroutine));
                    self.park(task, wait);
                }
                return Ok(());
            }
            (Ok(Step::Returned(_)), Some(_)) => Err(not_awaited()),
            (Ok(Step::Returned(value)), None) => Ok(value),
            (Err(error), _) => Err(error),
        };
        let failure = result.as_ref().err().cloned();
        self.finish(vm, task, result, failure);
        Ok(())
    }

    fn take_turn<T>(
        &self,
        vm: &Rc<dyn Backend>,
        task: &State,
        is_closing: bool,
        body: impl FnOnce() -> Result<T>,
    ) -> (Result<T>, Option<Wait>) {
        let outer = self.turn.replace(Some(Turn {
            task: task.id,
            depth: vm.shared().running.get(),
            is_closing,
            wait: None,
        }));
        let result = contain(body);
        (result, self.turn.replace(outer).and_then(|it| it.wait))
    }

    fn park(&self, task: &Rc<State>, wait: Option<Wait>) {
        let waiters = match wait {
            _ if !task.interrupts.borrow().is_empty() => return self.wake(task),
            None => return self.give(task, Gift::Given(Err(stray_yield()))),
            Some(Wait::Frame) => return self.give(task, Gift::FrameTime),
            Some(Wait::Time(seconds)) => {
                if let Some(due) = clock::deadline(self.now.get(), seconds) {
                    self.enqueue(task, due);
                }
                return;
            }
            Some(Wait::Signal(waiters)) => waiters,
            Some(Wait::Task(other)) => match other.outcome() {
                Some(it) => return self.give(task, Gift::Given(it.and_then(Parcel::new))),
                None => other.waiters.clone(),
            },
        };
        waiters.0.borrow_mut().insert(task.id, task.clone());
        task.place.set(Place::Among(waiters));
    }

    fn give(&self, task: &Rc<State>, gift: Gift) {
        task.gift.set(gift);
        self.wake(task);
    }

    /// Queues a task for the next frame, unless it is due before that.
    pub(super) fn wake(&self, task: &Rc<State>) {
        let next = self.now.get() + 1;
        let due = self.unlist(task).map_or(next, |due| due.min(next));
        self.enqueue(task, due);
    }

    fn enqueue(&self, task: &Rc<State>, due: Time) {
        self.queue.borrow_mut().insert((due, task.id), task.clone());
        task.place.set(Place::Queued(due));
    }

    /// Gives the time that it was queued for, if it was.
    fn unlist(&self, task: &State) -> Option<Time> {
        match task.place.take() {
            Place::Nowhere => {}
            Place::Among(waiters) => drop(waiters.0.borrow_mut().remove(&task.id)),
            Place::Queued(due) => {
                self.queue.borrow_mut().remove(&(due, task.id));
                return Some(due);
            }
        }
        None
    }

    pub(super) fn close(&self, vm: &Rc<dyn Backend>, task: &State, mut it: Box<dyn Coroutine>) {
        self.unlist(task);
        let closed = enter(vm, || self.take_turn(vm, task, true, || it.close()).0);
        let cancelled = Error::new("the task was cancelled");
        self.finish(vm, task, Err(cancelled), closed.err());
    }

    fn finish(
        &self,
        vm: &Rc<dyn Backend>,
        task: &State,
        result: Result<Object>,
        failure: Option<Error>,
    ) {
        let _listed = self.unfinished.borrow_mut().remove(&task.id);
        task.finish(result);
        if let Some(error) = failure {
            self.failed.set(self.failed.get() + 1);
            vm.shared().report_error(error);
        }
    }

    /// Cancels every task, as the VM closes.
    pub fn shut(&self) {
        self.is_shut.set(true);
        for task in self.unfinished.take().values() {
            task.cancel();
        }
    }
}

fn not_awaited() -> Error {
    Error::new("the task went past a wait without stopping: put `await` or `yield` before it")
}
