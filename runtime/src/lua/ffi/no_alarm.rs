//! Stands in for `alarm` on a system without signals, where Lua's hook stays set.

use std::sync::Arc;

use crate::lua::prelude::*;
use crate::vm::StopSignal;

pub(super) fn before_new_coroutine() {}

pub(crate) enum Alarm {}

impl Alarm {
    pub fn start(_: &Arc<StopSignal>) -> Option<Self> {
        None
    }

    pub(super) fn works() -> bool {
        false
    }

    pub(super) fn enter(&self, _: &Interpreter) {}

    pub(super) fn leave(&self) {}
}
