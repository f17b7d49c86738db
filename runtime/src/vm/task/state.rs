//! One task, and the ways in which it wakes and ends.
//!
//! Dropping a script value can run a script, so none is dropped while a cell is borrowed.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU64, Ordering};

use super::clock::Time;
use super::owner::{InSaves, Timer};
use crate::backend::{Backend, Coroutine, Start, TaskValue};
use crate::handle::Raw;
use crate::sys::Origin;
use crate::{Error, Object, Result, Trace, Tracer};

/// Numbers the tasks of all VMs in the order in which they were made.
pub(super) type Id = u64;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(crate) fn next_id() -> Id {
    NEXT_ID.load(Ordering::Relaxed)
}

/// What a task was started with.
pub(super) struct TaskCall {
    pub start: Start,
    pub args: Vec<TaskValue>,
    pub owner: Option<Raw>,
    pub timer: Option<Timer>,
    /// Where a script started it by name.
    pub origin: Origin,
}

pub(crate) struct State {
    pub id: Id,
    pub(super) vm: Weak<dyn Backend>,
    /// Gone once it is done.
    pub(super) call: RefCell<Option<Rc<TaskCall>>>,
    pub(super) in_saves: Cell<InSaves>,
    /// Gone while it runs, and once it is done. A timer has none.
    pub(super) coroutine: Cell<Option<Box<dyn Coroutine>>>,
    pub(super) has_begun: Cell<bool>,
    pub(super) is_cancelled: Cell<bool>,
    pub(super) place: Cell<Place>,
    pub(super) wait_result: Cell<WaitResult>,
    pub(super) interrupts: RefCell<VecDeque<Error>>,
    pub(super) waiters: Rc<Waiters>,
    outcome: RefCell<Option<Ending>>,
}

/// Where a task is listed, besides among the unfinished ones.
#[derive(Default)]
pub(super) enum Place {
    #[default]
    Nowhere,
    Queued(Time),
    Among(Rc<Waiters>),
}

/// What the task's current wait will return.
#[derive(Default)]
pub(super) enum WaitResult {
    #[default]
    Nothing,
    FrameTime,
    Given(Result<TaskValue>),
}

struct Ending {
    /// The result, or what was raised. That is kept out of `error`, where it could not be traced.
    value: Object,
    error: Option<Error>,
}

/// The tasks that wait for one signal or task, and that task if it runs a future.
#[derive(Default)]
pub(super) struct Waiters(
    pub RefCell<BTreeMap<Id, Rc<State>>>,
    pub RefCell<Weak<State>>,
);

impl Waiters {
    /// Wakes them all with this result. Returns how many there were.
    pub fn wake(&self, wait_result: &Result<TaskValue>) -> usize {
        let all = self.0.take();
        for task in all.values() {
            task.wait_result.set(WaitResult::Given(wait_result.clone()));
            task.wake();
        }
        all.len()
    }
}

impl State {
    /// Makes a task that is not scheduled yet.
    pub fn new(vm: &Rc<dyn Backend>) -> Rc<Self> {
        Rc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            vm: Rc::downgrade(vm),
            call: RefCell::default(),
            in_saves: Cell::default(),
            coroutine: Cell::new(None),
            has_begun: Cell::new(false),
            is_cancelled: Cell::new(false),
            place: Cell::default(),
            wait_result: Cell::default(),
            interrupts: RefCell::default(),
            waiters: Rc::default(),
            outcome: RefCell::default(),
        })
    }

    pub(super) fn is_future(&self) -> bool {
        self.waiters.1.borrow().strong_count() > 0
    }

    pub fn is_done(&self) -> bool {
        self.outcome.borrow().is_some()
    }

    pub fn outcome(&self) -> Option<Result<Object>> {
        let outcome = self.outcome.borrow();
        let Ending { value, error } = outcome.as_ref()?;
        Some(match error.clone() {
            None => Ok(value.clone()),
            Some(error) if error.value().is_some() => Err(error.raised_as(value.clone())),
            Some(error) => Err(error),
        })
    }

    pub fn finish(&self, result: Result<Object>) {
        let wait_result = result.clone().and_then(TaskValue::new);
        self.outcome.replace(Some(match result {
            Ok(value) => Ending { value, error: None },
            Err(error) => match error.value().cloned() {
                Some(value) => Ending {
                    value,
                    error: Some(error.raised_as(Object::default())),
                },
                None => Ending {
                    value: Object::default(),
                    error: Some(error),
                },
            },
        }));
        self.waiters.wake(&wait_result);
        drop((
            self.interrupts.take(),
            self.wait_result.take(),
            self.call.take(),
        ));
    }

    fn wake(self: &Rc<Self>) {
        if let Some(vm) = self.vm.upgrade() {
            vm.state().tasks.wake(self);
        }
    }

    pub fn interrupt(self: &Rc<Self>, error: Error) -> bool {
        if self.is_done() || self.is_cancelled.get() {
            return false;
        }
        self.interrupts.borrow_mut().push_back(error);
        let coroutine = self.coroutine.take();
        let is_waiting = coroutine.is_some() || self.timer_call().is_some();
        self.coroutine.set(coroutine);
        if is_waiting {
            self.wake();
        }
        true
    }

    pub fn cancel(&self) -> bool {
        if self.is_done() || self.is_cancelled.replace(true) {
            return false;
        }
        let coroutine = self.coroutine.take();
        if let Some(vm) = self.vm.upgrade()
            && (coroutine.is_some() || self.timer_call().is_some())
        {
            vm.state().tasks.close(&vm, self, coroutine);
        }
        true
    }

    /// Ends it, and leaves its cleanup for the next frame. The engine may be in the middle of
    /// removing its owner, and have what the cleanup needs borrowed.
    pub(super) fn orphan(self: &Rc<Self>) {
        if let Some(vm) = self.vm.upgrade()
            && !self.is_done()
            && !self.is_cancelled.replace(true)
        {
            vm.state().tasks.close_later(&vm, self);
        }
    }

    pub(super) fn timer_call(&self) -> Option<Rc<TaskCall>> {
        self.call.borrow().clone().filter(|it| it.timer.is_some())
    }
}

impl Trace for State {
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(outcome) = &*self.outcome.borrow() {
            outcome.value.trace(tracer);
        }
    }
}
