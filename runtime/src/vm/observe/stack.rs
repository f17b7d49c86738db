//! One stack for a thread: the calls of all its VMs, and the native calls between them.

use std::collections::VecDeque;
use std::rc::Rc;

use super::{entered, running_vms};
use crate::backend::Backend;
use crate::backend::observe::{FrameId, ScriptFrame};
use crate::binding::attention::running_native;

#[derive(Clone)]
pub(crate) enum Call {
    /// It has the function's qualified name.
    Native(&'static str),
    Script {
        vm: Rc<dyn Backend>,
        id: FrameId,
        frame: ScriptFrame,
        /// Whether this is the function that a task was started with.
        is_task: bool,
    },
}

/// This thread's calls, from the innermost on.
///
/// `earlier` is the innermost VM's stack as it was a moment ago, during the same call from Rust.
pub(crate) fn calls(mut earlier: Option<Vec<ScriptFrame>>) -> Vec<Call> {
    let walk = |vm: Rc<dyn Backend>| (vm.state().id, VecDeque::from(vm.call_stack().frames()));
    let mut stacks: Vec<_> = running_vms().into_iter().map(walk).collect();
    let mut calls = Vec::from_iter(running_native().map(|it| Call::Native(it.label())));
    for entered in entered().into_iter().rev() {
        let state = entered.vm.state();
        let Some((_, left)) = stacks.iter_mut().find(|it| it.0 == state.id) else {
            continue;
        };
        let count = left.iter().position(|it| it.0 == entered.outer_frame);
        let own = left.drain(..count.unwrap_or(left.len()));
        let mut own: Vec<_> = own.filter_map(|(id, frame)| Some((id, frame?))).collect();
        if let Some(mut earlier) = earlier.take() {
            let outer = left.iter().filter(|it| it.1.is_some()).count();
            earlier.truncate(earlier.len().saturating_sub(outer));
            own = earlier.into_iter().map(|frame| (0, frame)).collect();
        }
        let runs_task = state
            .tasks
            .running()
            .is_some_and(|it| it.1 == entered.depth);
        let count = own.len();
        calls.extend(
            own.into_iter()
                .zip(1..)
                .map(|((id, frame), number)| Call::Script {
                    vm: Rc::clone(&entered.vm),
                    id,
                    frame,
                    is_task: runs_task && number == count,
                }),
        );
        calls.extend(entered.caller.map(|it| Call::Native(it.label())));
    }
    calls
}
