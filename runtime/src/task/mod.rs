//! Tasks: script functions that wait in game time.
//!
//! The order of events is decided here, for every language. A language supplies only a
//! [`Coroutine`], and a way to suspend it once a script has asked to wait.

mod clock;
mod handles;
mod scheduler;
mod script;
mod state;

use std::any::{Any, TypeId};
use std::rc::Rc;

pub use handles::{Signal, Task, TaskCounts};
pub(crate) use scheduler::Scheduler;
pub(crate) use script::{NEXT_FRAME, SIGNAL, SLEEP, START, TASK, WAIT, is_wait};

use crate::api::registry::find_codec;
use crate::convert::Codec;
use crate::script::{Argument, Out, Write};
use crate::{Error, Object, Result};

/// A language's coroutines.
pub(crate) trait Coroutines {
    /// Makes one that will call `function`. It runs no script yet.
    fn create(&self, function: Object, args: Vec<Parcel>) -> Result<Box<dyn Coroutine>>;

    /// Writes the result of a function that waits, or refuses if the script cannot stop here.
    fn prepare_to_wait(&self, out: Out<'_>) -> Result<()>;
}

/// One task's call stack. Both methods are called from inside [`enter`](crate::vm::enter).
pub(crate) trait Coroutine {
    /// Runs until the next wait. The last wait returns or raises `wake`.
    fn resume(&mut self, wake: Result<Parcel>) -> Result<Step>;

    /// Ends it where it waits, running the script's cleanup.
    fn close(&mut self) -> Result<()>;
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
