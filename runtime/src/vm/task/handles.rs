//! Tasks and signals, as the host sees them.

use std::fmt;
use std::rc::Rc;

use super::owner::InSaves;
use super::state::{State, TaskCall, Waiters};
use crate::backend::{Start, TaskValue};
use crate::handle::Raw;
use crate::{Arguments, Error, Function, Handle, Object, Result, Vm};

/// A script function that can wait in game time, from [`Function::start`] or a script's
/// `yaga.start`. It is used through its `Handle`, and runs on when that is dropped.
pub struct Task(pub(crate) Rc<State>);

/// Something that tasks can wait for, and that scripts and Rust can fire. It is used through
/// its `Handle`.
///
/// ```
/// let opened = yaga::Handle::new(yaga::Signal::new());
/// for language in yaga::Language::enabled() {
///     let vm = yaga::Vm::new(language)?;
///     vm.set("opened", opened.clone())?;
///     assert_eq!(opened.fire("north door")?, 0);
/// }
/// # Ok::<(), yaga::Error>(())
/// ```
#[derive(Default)]
pub struct Signal(pub(super) Rc<Waiters>);

impl Vm {
    /// Moves game time on by `seconds`, and runs each task that is then due, once.
    ///
    /// A task's error goes to [`on_report`](Self::on_report), and stops no other task.
    ///
    /// ```
    /// # #[cfg(feature = "mlua")] {
    /// let vm = yaga::Vm::lua()?;
    /// vm.run("function fuse(seconds) require('yaga').sleep(seconds); return 'boom' end")?;
    /// let task = vm.function::<(f64,), ()>("fuse")?.start((0.5,))?;
    /// while vm.tasks().scheduled > 0 {
    ///     vm.advance(1.0 / 60.0)?;
    /// }
    /// assert_eq!(task.result::<String>()?.as_deref(), Some("boom"));
    /// # }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `seconds` is negative or not finite, or a task is what made this call.
    pub fn advance(&self, seconds: f64) -> Result<()> {
        let vm = self.backend();
        let result = vm.state().tasks.advance(vm, seconds);
        result.map_err(|error| error.in_member("advance"))
    }
}

impl<A: Arguments, R: 'static> Function<A, R> {
    /// Makes it a task, which first runs at the next [`Vm::advance`].
    ///
    /// # Errors
    /// If its VM is gone, or runs Rhai without the `rhai-tasks` feature.
    pub fn start(&self, args: A) -> Result<Handle<Task>> {
        self.start_with(None, args)
    }

    /// Makes it a task of an object. It ends when that is [destroyed](Handle::destroy), and keeps
    /// it alive until then.
    ///
    /// # Errors
    /// As [`start`](Self::start), and if the owner is gone.
    pub fn start_for<T: ?Sized>(&self, owner: &Handle<T>, args: A) -> Result<Handle<Task>> {
        self.start_with(Some(owner.raw.clone()), args)
    }

    pub(crate) fn start_with(&self, owner: Option<Raw>, args: A) -> Result<Handle<Task>> {
        let (function, name, args) = self.deferred(args);
        let vm = function.vm.clone();
        let call = TaskCall {
            start: Start::Function(
                Object(Some(function)),
                Some(name).filter(|it| !it.is_empty()),
            ),
            args,
            owner,
            timer: None,
            origin: Default::default(),
        };
        Ok(Handle::new(Task(vm.state().tasks.start(&vm, call)?)))
    }
}

impl Handle<Task> {
    fn state(&self) -> Result<Rc<State>> {
        Ok(self.borrow()?.0.clone())
    }

    /// Whether it has returned, failed or been cancelled.
    ///
    /// # Errors
    /// Like the other methods, if the handle was destroyed.
    pub fn is_done(&self) -> Result<bool> {
        Ok(self.state()?.is_done())
    }

    /// What it returned, or `None` until it is done.
    ///
    /// # Errors
    /// Its own, if it failed. Also if it was cancelled, or its result does not fit `R`.
    pub fn result<R: 'static>(&self) -> Result<Option<R>> {
        self.state()?.outcome().map(|it| it?.to()).transpose()
    }

    /// Raises `error` where it waits, at the next [`Vm::advance`]. A task that is not waiting
    /// gets the error at its next wait. Gives `false` if it is done or cancelled.
    pub fn interrupt(&self, error: impl Into<Error>) -> Result<bool> {
        Ok(self.state()?.interrupt(error.into()))
    }

    /// Ends it now, and runs its cleanup. A task that is running ends at its next wait. Gives
    /// `false` if it is done or cancelled.
    pub fn cancel(&self) -> Result<bool> {
        Ok(self.state()?.cancel())
    }

    /// Lets its owner be saved without it.
    pub fn leave_unsaved(&self) -> Result<()> {
        self.state().map(|it| it.in_saves.set(InSaves::Left))
    }
}

impl Signal {
    /// One that no task waits for yet.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }
}

/// A signal remembers nothing, and the tasks that wait for it are not saved with it.
#[diagnostic::do_not_recommend]
impl crate::Save for Signal {
    fn save(&self, _: &mut crate::SaveFields) -> Result<()> {
        Ok(())
    }

    fn load(_: &crate::SaveFields) -> Result<Self> {
        Ok(Self::new())
    }
}

impl Handle<Signal> {
    /// Wakes the tasks that wait for it now, and gives their number. They get `value` at the
    /// next [`Vm::advance`].
    ///
    /// # Errors
    /// If `T` has no script binding, or the handle was destroyed.
    pub fn fire<T: 'static>(&self, value: T) -> Result<usize> {
        let waiters = self.borrow()?.0.clone();
        Ok(waiters.wake(&Ok(TaskValue::new(value)?)))
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_done = self.0.is_done();
        f.debug_struct("Task").field("is_done", &is_done).finish()
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let waiting = self.0.0.borrow().len();
        f.debug_struct("Signal").field("waiting", &waiting).finish()
    }
}
