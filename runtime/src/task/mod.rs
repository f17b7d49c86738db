//! Tasks: script functions that wait in game time.
//!
//! The order of events is decided here, for every language. A language supplies only a
//! [`Coroutine`], and a way to suspend it once a script has asked to wait.

mod clock;
mod handles;
mod list;
mod owner;
mod scheduler;
mod script;
mod state;
mod stored;

use std::any::{Any, TypeId};
use std::rc::Rc;

pub use handles::{Signal, Task};
pub use list::{TaskCounts, TaskInfo, TaskOwner};
pub(crate) use owner::{ScriptOwner, end_tasks_of, is_task_or_owner, tasks_of};
pub(crate) use scheduler::Scheduler;
pub(crate) use script::{
    AFTER, EVERY, NEXT_FRAME, SCRIPT, SCRIPT_OWNER, SIGNAL, SLEEP, START, START_FOR, TASK, WAIT,
    is_wait, notes_caller,
};
pub(crate) use state::{State, next_id};
pub(crate) use stored::StoredTask;

use crate::api::registry::find_codec;
use crate::convert::Codec;
use crate::error::Origin;
use crate::script::{Argument, Callee, Out, Token, Write};
use crate::{Error, Object, Result};

/// A language's coroutines.
pub(crate) trait Coroutines {
    /// Makes one that will make this call. It runs no script yet.
    fn create(&self, start: Start, args: Vec<Parcel>) -> Result<Box<dyn Coroutine>>;

    /// The name of a pinned function, if the language knows one, and where it is defined.
    fn describe(&self, function: Token) -> Result<(Option<String>, Origin)>;

    /// Writes the result of a function that waits, or refuses if the script cannot stop here.
    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()>;
}

/// One task's call stack. Its methods are called from inside [`enter`](crate::vm::enter).
pub(crate) trait Coroutine {
    /// Runs until the next wait. The last wait returns or raises `wake`.
    fn resume(&mut self, wake: Result<Parcel>) -> Result<Step>;

    /// Ends it where it waits, running the script's cleanup.
    fn close(&mut self) -> Result<()>;

    /// The script's line at which it waits. It has none before it first runs.
    fn position(&self) -> Result<Origin>;
}

/// What a task calls.
#[derive(Clone)]
pub(crate) enum Start {
    /// With the name by which it was found, if any.
    Function(Object, Option<Rc<str>>),
    Method(Object, String),
}

impl Start {
    pub fn callee(&self) -> Result<Callee<'_>> {
        Ok(match self {
            Self::Function(function, _) => Callee::Pinned(function.require()?.token),
            Self::Method(owner, name) => Callee::Method(owner.require()?.token, name),
        })
    }
}

pub(crate) enum Step {
    Waiting,
    Returned(Object),
}

/// A value that is kept for a task: an argument, or the result of a wait. The default is nil.
#[derive(Clone, Default)]
pub(crate) struct Parcel(Option<(&'static Codec, Rc<dyn Any>)>);

impl Parcel {
    pub fn new<T: 'static>(value: T) -> Result<Self> {
        let codec = find_codec(TypeId::of::<T>(), std::any::type_name::<T>(), None)?;
        Ok(Self::encoded(codec, Rc::new(value)))
    }

    pub fn encoded(codec: &'static Codec, value: Rc<dyn Any>) -> Self {
        Self(Some((codec, value)))
    }
}

impl Argument for Parcel {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        match &self.0 {
            Some((codec, value)) => codec.encode(&**value).emit(out),
            None => out.nil(),
        }
    }
}

pub(crate) fn under_native_call() -> Error {
    Error::new("a task cannot wait inside a function that native code called")
}

/// For a coroutine that has stopped without asking to wait.
pub(crate) fn stray_yield() -> Error {
    Error::new("a task can wait only through `yaga.sleep`, `yaga.next_frame` or `yaga.wait`")
}
