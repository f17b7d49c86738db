//! The scheduler, which decides when each task runs.
//!
//! A task that is woken is queued just after the current time. So it runs in the next frame, and a
//! frame always ends, even if tasks keep waking each other.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::clock::Time;
use super::future::Woken;
use super::owner::{InSaves, Timer};
use super::state::{Id, Place, State, TaskCall, WaitResult, Waiters};
use super::{TaskCounts, clock};
use crate::backend::{
    Backend, Coroutine, Start, Step, TaskValue, under_native_call, unexpected_yield,
};
use crate::binding::Out;
use crate::sys::catch_panic;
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
struct ActiveTask {
    task: Id,
    /// How many calls from Rust were running when it resumed. With more than that, it cannot wait.
    depth: u32,
    is_closing: bool,
    wait: Option<Wait>,
}

#[derive(Default)]
pub(crate) struct Scheduler {
    now: Cell<Time>,
    unfinished: RefCell<BTreeMap<Id, Rc<State>>>,
    queue: RefCell<BTreeMap<(Time, Id), Rc<State>>>,
    turn: RefCell<Option<ActiveTask>>,
    /// The tasks that have ended with their owners, and whose cleanup has not run.
    orphans: RefCell<Vec<Orphan>>,
    woken: std::cell::OnceCell<Arc<Woken>>,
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
            vm: None,
        }
    }

    /// The task that is running, and how many of the VM's calls from Rust were running as it resumed.
    #[cfg(observable)]
    pub fn running(&self) -> Option<(Id, u32)> {
        self.turn.borrow().as_ref().map(|it| (it.task, it.depth))
    }

    #[cfg(feature = "debugger")]
    pub fn is_unfinished(&self, task: Id) -> bool {
        self.unfinished.borrow().contains_key(&task)
    }

    pub(super) fn now(&self) -> Time {
        self.now.get()
    }

    pub(super) fn unfinished(&self) -> Vec<Rc<State>> {
        self.unfinished.borrow().values().cloned().collect()
    }

    pub(super) fn start(&self, vm: &Rc<dyn Backend>, call: TaskCall) -> Result<Rc<State>> {
        let task = State::new(vm);
        self.schedule(vm, &task, call).map(|()| task)
    }

    pub(super) fn schedule(
        &self,
        vm: &Rc<dyn Backend>,
        task: &Rc<State>,
        mut call: TaskCall,
    ) -> Result<()> {
        if self.is_shut.get() {
            return Err(Error::of(ErrorKind::Gone, "its VM has closed"));
        }
        // An object may start its tasks before its native constructor has run.
        call.owner
            .iter()
            .filter(|it| it.is_gone())
            .try_for_each(|it| it.check_usable())?;
        if let Some(timer) = &call.timer {
            self.set_timer(task, timer);
        } else {
            // Only a task that may start again needs its arguments later.
            let args = match call.start {
                Start::Method(..) => call.args.clone(),
                Start::Function(..) => std::mem::take(&mut call.args),
            };
            task.coroutine
                .set(Some(vm.coroutines().create(call.start.clone(), args)?));
            self.wake(task);
        }
        call.owner
            .iter()
            .for_each(|it| it.add_dependent(Rc::downgrade(task) as _));
        task.call.replace(Some(Rc::new(call)));
        self.unfinished.borrow_mut().insert(task.id, task.clone());
        Ok(())
    }

    pub(super) fn woken(&self) -> Arc<Woken> {
        Arc::clone(self.woken.get_or_init(Arc::default))
    }

    pub(super) fn schedule_future(
        &self,
        task: &Rc<State>,
        call: TaskCall,
        future: Box<dyn Coroutine>,
    ) -> Result<()> {
        if self.is_shut.get() {
            return Err(Error::of(ErrorKind::Gone, "its VM has closed"));
        }
        task.waiters.1.replace(Rc::downgrade(task));
        task.coroutine.set(Some(future));
        task.call.replace(Some(Rc::new(call)));
        self.unfinished.borrow_mut().insert(task.id, task.clone());
        self.wake(task);
        Ok(())
    }

    fn set_timer(&self, task: &Rc<State>, timer: &Timer) {
        if let Some(due) = timer.due.get() {
            self.enqueue(task, due.max(self.now.get() + 1));
        }
    }

    /// Calls a timer's method. Fails, and leaves the timer queued, only if the VM cannot be
    /// entered.
    fn fire_timer(
        &self,
        vm: &Rc<dyn Backend>,
        task: &Rc<State>,
        call: &TaskCall,
        timer: &Timer,
    ) -> Result<()> {
        let mut has_fired = false;
        let result = enter(vm, || {
            has_fired = true;
            if self.unlist(task).is_none() {
                return Ok(());
            }
            // The method may save its owner, and must find the timer as it will be afterwards.
            let next = |from| clock::deadline(from, timer.period?);
            let due = timer.due.get().and_then(next);
            let due = due.filter(|&it| it > self.now.get());
            timer.due.set(due.or_else(|| next(self.now.get())));
            if timer.period.is_none() {
                task.in_saves.set(InSaves::Left);
            }
            let interrupt = task.interrupts.borrow_mut().pop_front();
            interrupt.map_or_else(
                || catch_panic(|| super::owner::call(&**vm, &call.start, &call.args)),
                Err,
            )
        });
        match result {
            Err(error) if !has_fired => return Err(error),
            Err(error) => {
                let error = match error.file() {
                    Some(_) => error,
                    None => error.with_origin(call.origin.clone()),
                };
                self.finish(vm, task, Err(error.clone()), Some(error));
            }
            Ok(()) if task.is_done() => {}
            Ok(()) if timer.period.is_none() => self.finish(vm, task, Ok(Object::default()), None),
            Ok(()) if task.interrupts.borrow().is_empty() => self.set_timer(task, timer),
            Ok(()) => self.wake(task),
        }
        Ok(())
    }

    /// Cancels the tasks with these ids. It spares those of the `spared` owners.
    pub fn cancel_among(&self, ids: &[std::ops::Range<Id>], spared: &[crate::handle::Keep]) {
        let among = |ids: &std::ops::Range<Id>| -> Vec<_> {
            (self.unfinished.borrow().range(ids.clone()))
                .map(|it| it.1.clone())
                .collect()
        };
        for task in ids.iter().flat_map(among) {
            let address = |it: &Rc<TaskCall>| Some(it.owner.as_ref()?.address());
            let owner = task.call.borrow().as_ref().and_then(address);
            if !spared.iter().any(|it| Some(it.address()) == owner) {
                task.cancel();
            }
        }
    }

    /// Notes what the running task is about to wait for. Its language then suspends it.
    pub(super) fn request(&self, vm: &dyn Backend, wait: Wait, out: Out<'_>) -> Result<()> {
        let earlier = match &mut *self.turn.borrow_mut() {
            None => Err(Error::new(
                "only a task can wait: start one with `yaga.start`",
            )),
            Some(turn) if turn.is_closing => Err(Error::new("a cancelled task cannot wait")),
            Some(turn) if turn.depth != vm.state().running.get() => Err(under_native_call()),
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
        for id in self.woken.get().map(|it| it.take()).unwrap_or_default() {
            self.unfinished
                .borrow()
                .get(&id)
                .inspect(|it| self.wake(it));
        }
        self.now.set(now);
        let result = catch_panic(|| {
            // Otherwise a mod could multiply its time limit by starting tasks.
            let is_late = vm.state().limits.sandbox_deadline();
            self.close_orphans(vm);
            while let Some(task) = self.first_due() {
                let loader = &vm.state().loader;
                let script = loader
                    .scripts_own_tasks
                    .get()
                    .then(|| task.owning_script())
                    .flatten();
                loader.on_behalf_of(script, || match task.timer_call() {
                    Some(ref call) if let Some(timer) = &call.timer => {
                        self.fire_timer(vm, &task, call, timer)
                    }
                    _ => self.run(vm, &task, seconds),
                })?;
                if is_late() {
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
            let wake = match (interrupt, task.wait_result.take()) {
                (Some(error), _) => Err(error),
                (None, WaitResult::Nothing) => Ok(TaskValue::default()),
                (None, WaitResult::FrameTime) => TaskValue::new(seconds),
                (None, WaitResult::Given(wait_result)) => wait_result,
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
                    self.close(vm, task, Some(coroutine));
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
        // A future's error is its caller's to handle, as that of any native function is.
        let is_handed_on = task.is_future() && !task.waiters.0.borrow().is_empty();
        let failure = result.as_ref().err().filter(|_| !is_handed_on).cloned();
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
        let outer = self.turn.replace(Some(ActiveTask {
            task: task.id,
            depth: vm.state().running.get(),
            is_closing,
            wait: None,
        }));
        let result = catch_panic(body);
        (result, self.turn.replace(outer).and_then(|it| it.wait))
    }

    fn park(&self, task: &Rc<State>, wait: Option<Wait>) {
        let waiters = match wait {
            _ if !task.interrupts.borrow().is_empty() => return self.wake(task),
            None if task.is_future() => return,
            None => return self.give(task, WaitResult::Given(Err(unexpected_yield()))),
            Some(Wait::Frame) => return self.give(task, WaitResult::FrameTime),
            Some(Wait::Time(seconds)) => {
                if let Some(due) = clock::deadline(self.now.get(), seconds) {
                    self.enqueue(task, due);
                }
                return;
            }
            Some(Wait::Signal(waiters)) => waiters,
            Some(Wait::Task(other)) => match other.outcome() {
                Some(it) => return self.give(task, WaitResult::Given(it.and_then(TaskValue::new))),
                None => other.waiters.clone(),
            },
        };
        waiters.0.borrow_mut().insert(task.id, task.clone());
        task.place.set(Place::Among(waiters));
    }

    fn give(&self, task: &Rc<State>, wait_result: WaitResult) {
        task.wait_result.set(wait_result);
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

    /// Unlists a task that is ending. Returns the future that only it waited for, which must end too.
    fn stop_waiting(&self, task: &State) -> Option<Rc<State>> {
        let place = task.place.take();
        let awaited = match &place {
            Place::Among(it) => Some(Rc::clone(it)),
            _ => None,
        };
        task.place.set(place);
        self.unlist(task);
        awaited
            .filter(|it| it.0.borrow().is_empty())?
            .1
            .borrow()
            .upgrade()
    }

    fn clean_up(
        &self,
        vm: &Rc<dyn Backend>,
        task: &State,
        mut it: Box<dyn Coroutine>,
    ) -> Option<Error> {
        enter(vm, || self.take_turn(vm, task, true, || it.close()).0).err()
    }

    pub(super) fn close(&self, vm: &Rc<dyn Backend>, task: &State, it: Option<Box<dyn Coroutine>>) {
        self.stop_waiting(task).inspect(|it| _ = it.cancel());
        let failure = it.and_then(|it| self.clean_up(vm, task, it));
        self.finish(vm, task, Err(Error::new("the task was cancelled")), failure);
    }

    /// A task that is running ends at its next wait instead.
    pub(super) fn close_later(&self, vm: &Rc<dyn Backend>, task: &Rc<State>) {
        let coroutine = task.coroutine.take();
        if coroutine.is_some() || task.timer_call().is_some() {
            self.stop_waiting(task).inspect(|it| it.orphan());
            self.orphans
                .borrow_mut()
                .extend(coroutine.map(|it| (Rc::clone(task), it)));
            let error = Error::new("the task ended with its owner");
            self.finish(vm, task, Err(error), None);
        }
    }

    fn close_orphans(&self, vm: &Rc<dyn Backend>) {
        for (task, coroutine) in self.orphans.take() {
            let failure = self.clean_up(vm, &task, coroutine);
            self.report(vm, failure);
        }
    }

    fn finish(
        &self,
        vm: &Rc<dyn Backend>,
        task: &State,
        result: Result<Object>,
        failure: Option<Error>,
    ) {
        let _listed = self.unfinished.borrow_mut().remove(&task.id);
        if !task.is_done() {
            task.finish(result);
        }
        self.report(vm, failure);
    }

    fn report(&self, vm: &Rc<dyn Backend>, failure: Option<Error>) {
        if let Some(error) = failure {
            self.failed.set(self.failed.get() + 1);
            vm.state().report_error(error);
        }
    }

    /// Cancels every task, as the VM closes.
    pub fn shut(&self, vm: &Rc<dyn Backend>) {
        self.is_shut.set(true);
        for task in self.unfinished.take().values() {
            task.cancel();
        }
        self.close_orphans(vm);
    }
}

fn not_awaited() -> Error {
    Error::new("the task went past a wait without stopping: put `await` or `yield` before it")
}

type Orphan = (Rc<State>, Box<dyn Coroutine>);
