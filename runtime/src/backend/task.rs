//! What a language implements for tasks: coroutines that the scheduler can resume and close.

use std::any::{Any, TypeId};
use std::rc::Rc;

use super::Callee;
use crate::binding::registry::find_codec;
use crate::binding::{Argument, Codec, Out};
use crate::handle::Token;
use crate::sys::Origin;
use crate::{Error, Object, Result};

/// A language's coroutines.
pub(crate) trait Coroutines {
    /// Makes a coroutine that will call `start` with `args`. It runs no script yet.
    fn create(&self, start: Start, args: Vec<TaskValue>) -> Result<Box<dyn Coroutine>>;

    /// The name of a pinned function, if the language knows one, and where it is defined.
    fn describe(&self, function: Token) -> Result<(Option<String>, Origin)>;

    /// Writes the result of a function that waits, or refuses if the script cannot stop here.
    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()>;
}

/// One task's call stack. Its methods are called from inside [`enter`](crate::vm::enter).
pub(crate) trait Coroutine {
    /// Runs until the next wait. `wake` is what the wait that suspended the task returns or raises.
    fn resume(&mut self, wake: Result<TaskValue>) -> Result<Step>;

    /// Ends it where it waits, running the script's cleanup.
    fn close(&mut self) -> Result<()>;

    /// The script's line at which it waits. It has none before it first runs.
    fn position(&self) -> Result<Origin>;
}

/// What a task calls.
#[derive(Clone)]
pub(crate) enum Start {
    /// A function, with the name by which it was found, if any.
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
pub(crate) struct TaskValue(Option<(&'static Codec, Rc<dyn Any>)>);

impl TaskValue {
    pub fn new<T: 'static>(value: T) -> Result<Self> {
        let codec = find_codec(TypeId::of::<T>(), std::any::type_name::<T>(), None)?;
        Ok(Self::encoded(codec, Rc::new(value)))
    }

    pub fn encoded(codec: &'static Codec, value: Rc<dyn Any>) -> Self {
        Self(Some((codec, value)))
    }
}

impl Argument for TaskValue {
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
pub(crate) fn unexpected_yield() -> Error {
    Error::new("a task can wait only through `yaga.sleep`, `yaga.next_frame` or `yaga.wait`")
}
