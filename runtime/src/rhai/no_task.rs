//! Replaces `task.rs` when the `rhai-tasks` feature is off. Every use of a task is an error.

use super::Outcome;
use super::vm::Runtime;
use crate::backend::{Coroutine, Coroutines, Start, TaskValue};
use crate::binding::Out;
use crate::handle::Token;
use crate::sys::Origin;
use crate::{Error, Result};

fn refusal() -> Error {
    Error::new("tasks in Rhai need yaga-runtime's `rhai-tasks` feature")
}

impl Coroutines for Runtime {
    fn create(&self, _: Start, _: Vec<TaskValue>) -> Result<Box<dyn Coroutine>> {
        Err(refusal())
    }

    fn describe(&self, _: Token) -> Result<(Option<String>, Origin)> {
        Err(refusal())
    }

    fn prepare_to_wait(&self, _: Out<'_>) -> Result<()> {
        Err(refusal())
    }
}

pub(super) fn suspend(_: &Runtime) -> Outcome {
    Err(refusal().into())
}
