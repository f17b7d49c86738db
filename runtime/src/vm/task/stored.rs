//! Tasks, as a save sees them.

use std::cell::Cell;
use std::rc::Rc;

use super::clock::Time;
use super::owner::{InSaves, Timer};
use super::state::{State, TaskCall};
use crate::backend::{Backend, Start, TaskValue};
use crate::handle::Raw;
use crate::{Error, ErrorKind, Object, Result};

/// A timer, or a task that starts again after a load.
pub(crate) struct StoredTask {
    pub vm: Rc<dyn Backend>,
    pub owner: Raw,
    /// The owner, as a value of that VM.
    pub receiver: Object,
    pub method: String,
    pub args: Vec<TaskValue>,
    /// For a timer, the attoseconds that are left, if it is ever due, and the seconds of its period.
    pub timer: Option<(Option<Time>, Option<f64>)>,
}

impl State {
    /// `None` for one that is done, or that saves leave out.
    pub fn store(&self) -> Result<Option<StoredTask>> {
        let (call, vm) = (self.call.borrow().clone(), self.vm.upgrade());
        let is_over = self.is_cancelled.get() || self.in_saves.get() == InSaves::Left;
        let Some((call, vm)) = call.zip(vm).filter(|_| !is_over) else {
            return Ok(None);
        };
        let (InSaves::Kept, Some(owner), Start::Method(receiver, method)) =
            (self.in_saves.get(), &call.owner, &call.start)
        else {
            let (name, origin) = self.describe();
            let place = origin.file.zip(origin.line);
            let place = place.map(|(file, line)| format!(" ({file}:{line})"));
            let message = format!(
                "the task `{}`{} would be lost, since a running function cannot be saved: use a timer \
                 (`yaga.after`, `yaga.every`), start it by its method's name and call its \
                 `restart_after_load`, or call its `leave_unsaved`",
                name,
                place.unwrap_or_default(),
            );
            return Err(Error::of(ErrorKind::Type, message));
        };
        let now = vm.state().tasks.now();
        let timer = call.timer.as_ref();
        let timer = timer.map(|it| (it.due.get().map(|due| due.saturating_sub(now)), it.period));
        Ok(Some(StoredTask {
            vm,
            owner: owner.clone(),
            receiver: receiver.clone(),
            method: method.clone(),
            args: call.args.clone(),
            timer,
        }))
    }

    /// Starts a task that [`State::new`] has made for a load. With `None` it is one that has ended.
    pub fn revive(self: &Rc<Self>, stored: Option<StoredTask>) -> Result<()> {
        let Some(StoredTask {
            vm,
            owner,
            receiver,
            method,
            args,
            timer,
        }) = stored
        else {
            self.finish(Err(Error::new(
                "the task was not running when it was loaded",
            )));
            return Ok(());
        };
        let (tasks, now) = (&vm.state().tasks, vm.state().tasks.now());
        let timer = timer.map(|(left, period)| Timer {
            due: Cell::new(left.and_then(|it| now.checked_add(it))),
            period,
        });
        let call = TaskCall {
            start: Start::Method(receiver, method),
            args,
            owner: Some(owner),
            timer,
            origin: Default::default(),
        };
        self.in_saves.set(InSaves::Kept);
        tasks.schedule(&vm, self, call)
    }
}
