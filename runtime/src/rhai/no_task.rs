//! What stands in for `task` without the `rhai-tasks` feature.

use rhai::{EvalContext, Position};

use super::Outcome;
use super::vm::Runtime;
use crate::script::Out;
use crate::task::{Coroutine, Coroutines, Parcel};
use crate::{Error, Object, Result};

fn refusal() -> Error {
    Error::new("tasks in Rhai need yaga-runtime's `rhai-tasks` feature")
}

impl Coroutines for Runtime {
    fn create(&self, _: Object, _: Vec<Parcel>) -> Result<Box<dyn Coroutine>> {
        Err(refusal())
    }

    fn prepare_to_wait(&self, _: Out<'_>) -> Result<()> {
        Err(refusal())
    }
}

pub(super) fn suspend(_: &Runtime) -> Outcome {
    Err(refusal().into())
}

#[inline]
pub(super) fn first_level(_: bool) -> usize {
    0
}

#[inline]
pub(super) fn bar_waits_under_native(_: &EvalContext) -> Option<()> {
    None
}

pub(super) fn wait(
    context: &mut EvalContext,
    _: Position,
    call: impl FnOnce(&mut EvalContext) -> Outcome,
) -> Outcome {
    call(context)
}
