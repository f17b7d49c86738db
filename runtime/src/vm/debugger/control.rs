//! Decides where a thread's scripts stop: at breakpoints, after steps, and at errors.
//!
//! A step over or out is a temporary breakpoint on the calls that are running. So the functions that
//! they call meanwhile run at full speed.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Agent;
use super::breakpoint::{Breakpoint, interpolate};
use super::stop::{Reason, Resume, serve};
use super::values::{Place, evaluate};
use crate::backend::Backend;
use crate::backend::observe::{FrameId, Scope, ScriptFrame};
use crate::binding::attention::{Attention, Flag};
use crate::binding::{In, Peek};
use crate::handle::VmId;
use crate::sys::allocator::unmetered;
use crate::sys::catch_panic;
use crate::vm::inspect::{failure, inspect};
use crate::vm::observe::{Call, calls, running_vms};
use crate::vm::{VmState, open_vms};
use crate::{Error, Result};

struct Step {
    /// The editor that asked for it.
    editor: usize,
    is_pause: bool,
    /// It ends at the next line of one of these calls, or with `None` at any line.
    frames: Option<Vec<(VmId, FrameId, ScriptFrame)>>,
    /// The task that it started in. That may wait for many frames, and the step with it.
    task: Option<(VmId, u64)>,
}

#[derive(Default)]
struct Control {
    is_halted: Cell<bool>,
    step: RefCell<Option<Step>>,
    /// The error that it has stopped at last, which may pass through more scripts on its way out.
    last_error: RefCell<Option<String>>,
}

thread_local!(static CONTROL: Control = Control::default());

fn with<R: Default>(body: impl FnOnce(&Control) -> R) -> R {
    CONTROL.try_with(body).unwrap_or_default()
}

fn agent_of(vm: &dyn Backend) -> Option<&Agent> {
    vm.state().observed.agent.get()
}

/// Whether the step that is under way may end in this function.
pub(super) fn may_end_in(file: &[u8], defined: u32) -> bool {
    let is_it = |it: &(_, _, ScriptFrame)| it.2.defined == defined && it.2.file.as_bytes() == file;
    let may_end = |step: &Step| step.frames.as_ref().is_none_or(|it| it.iter().any(is_it));
    with(|it| it.step.borrow().as_ref().is_some_and(may_end))
}

/// Takes in what the editor has changed.
pub(crate) fn attend() {
    if !with(|it| it.is_halted.get()) && Attention::of_this_thread().take(Flag::Editor) {
        unmetered(refresh);
    }
}

fn refresh() {
    let vms = open_vms();
    let joined = || vms.iter().filter_map(|vm| Some((vm, agent_of(&**vm)?)));
    let mut step = with(|it| it.step.take());
    for (vm, agent) in joined() {
        match (agent.refresh(), vm.state().running.get() > 0) {
            (true, true) => {
                let editor = agent.settings().editor;
                step = Some(Step {
                    editor,
                    is_pause: true,
                    frames: None,
                    task: None,
                });
            }
            (true, false) => agent.is_pausing.set(true),
            (false, _) => {}
        }
    }
    let mut step = step.filter(|step| joined().any(|it| it.1.settings().editor == step.editor));
    if let Some(step) = step.as_mut().filter(|_| running_vms().is_empty()) {
        let has_task = |(id, task)| {
            (vms.iter().map(|it| it.state())).any(|it| it.id == id && it.tasks.is_unfinished(task))
        };
        if !step.task.is_some_and(has_task) {
            step.frames = None;
        }
    }
    let is_stepping = step.is_some();
    with(|it| it.step.replace(step));
    for (vm, agent) in joined() {
        agent.is_stepping.set(is_stepping);
        if let Err(error) = vm.debuggee().rewatch() {
            agent.hear(
                "stderr",
                &format!("the debugger cannot watch this VM: {error}\n"),
            );
        }
    }
}

/// The calls that a step waits for may have ended, which the next call from Rust then checks.
pub(crate) fn after_outermost_call() {
    with(|it| {
        it.last_error.take();
        if it
            .step
            .borrow()
            .as_ref()
            .is_some_and(|it| it.frames.is_some())
        {
            Attention::of_this_thread().raise(Flag::Editor);
        }
    });
}

/// Each top-level statement of a file is a call of its own. This makes a step go on to the next.
pub(crate) fn before_statement() {
    let waited_for = |it: &Control| it.step.borrow().as_ref()?.frames.as_ref().map(Vec::len);
    if with(|it| waited_for(it).filter(|_| !it.is_halted.get()))
        .is_some_and(|it| script_frames(&calls(None)).len() < it)
    {
        with(|it| it.step.borrow_mut().as_mut().map(|it| it.frames = None));
        unmetered(refresh);
    }
}

fn script_frames(calls: &[Call]) -> Vec<(VmId, FrameId, ScriptFrame)> {
    let of_script = |call: &Call| match call {
        Call::Script { vm, id, frame, .. } => Some((vm.state().id, *id, frame.clone())),
        Call::Native(_) => None,
    };
    calls.iter().filter_map(of_script).collect()
}

/// A language calls this before a line that it watches, in the frame with this id.
pub(crate) fn at_line(state: &VmState, file: &[u8], line: u32, frame: FrameId) {
    let Some(agent) = state
        .observed
        .agent
        .get()
        .filter(|_| !with(|it| it.is_halted.get()))
    else {
        return;
    };
    let ends_here = |step: &&Step| {
        (step.frames.as_ref())
            .is_none_or(|it| it.iter().any(|it| (it.0, it.1) == (state.id, frame)))
    };
    let is_pause = with(|it| {
        it.step
            .borrow()
            .as_ref()
            .filter(ends_here)
            .map(|it| it.is_pause)
    });
    let is_pause = agent.is_pausing.get().then_some(true).or(is_pause);
    if is_pause.is_none() && !agent.has_breakpoint(state, file, line..=line) {
        return;
    }
    halt(state, agent, &mut |vm| {
        let place = Place {
            vm: Rc::clone(vm),
            frame,
            scope: Scope::Locals,
        };
        let all = agent.breakpoints_in(state, file);
        let hit = all
            .iter()
            .filter(|it| it.line == line && must_stop(agent, &place, it));
        match (Vec::from_iter(hit.map(|it| it.id)), is_pause) {
            (ids, _) if !ids.is_empty() => Some(Reason::Breakpoints(ids)),
            (_, Some(true)) => Some(Reason::Pause),
            (_, Some(false)) => Some(Reason::Step),
            (_, None) => None,
        }
    });
}

/// A language calls this for an error that is on its way to Rust, while its frames can be read.
pub(crate) fn at_error(state: &VmState, message: impl FnOnce() -> String) {
    let Some(agent) = state.observed.agent.get().filter(|it| it.stops_on_errors()) else {
        return;
    };
    if with(|it| it.is_halted.get()) || state.limits.signal.stop().is_some() {
        return;
    }
    let message = message();
    let is_same = |last: &String| *last == message || (!last.is_empty() && message.contains(last));
    if !with(|it| it.last_error.borrow().as_ref().is_some_and(is_same)) {
        with(|it| it.last_error.replace(Some(message.clone())));
        halt(state, agent, &mut |_| Some(Reason::Error(message.clone())));
    }
}

/// A condition that fails stops the script too, so that its author sees that.
fn must_stop(agent: &Agent, place: &Place, breakpoint: &Arc<Breakpoint>) -> bool {
    let holds = |condition: &String| {
        evaluate(
            place,
            &place.vm.debuggee().truth_of(condition),
            |value| match value.peek()? {
                Peek::Bool(holds) => Ok(holds),
                _ => Err(value.mismatch("a boolean")),
            },
        )
    };
    match breakpoint.condition.as_ref().map_or(Ok(true), holds) {
        Ok(true) if breakpoint.count_hit() => {}
        Ok(_) => return false,
        Err(_) if place.vm.state().limits.signal.stop().is_some() => return false,
        Err(error) => {
            agent.hear(
                "stderr",
                &format!("the breakpoint's condition failed: {}\n", error.message()),
            );
            return true;
        }
    }
    let Some(message) = &breakpoint.message else {
        return true;
    };
    let show = |value: In<'_>| match value.peek()? {
        Peek::Text(text) => Ok(text.to_owned()),
        _ => inspect(&*place.vm, value),
    };
    let text = interpolate(message, |it| {
        evaluate(place, it, show).unwrap_or_else(|it| failure(&it))
    });
    agent.hear("console", &(text + "\n"));
    false
}

/// Holds this thread's scripts still. If `decide` then gives a reason, the editor takes over.
fn halt(
    state: &VmState,
    agent: &Agent,
    decide: &mut dyn FnMut(&Rc<dyn Backend>) -> Option<Reason>,
) {
    let vms = running_vms();
    // Otherwise the host has started the script past the `Vm`, as with mlua.
    let Some(vm) = vms.first().filter(|it| it.state().id == state.id) else {
        return;
    };
    let (attention, mut has_stopped) = (&state.attention, false);
    with(|it| it.is_halted.set(true));
    let outcome = unmetered(|| {
        catch_panic(|| {
            let calls = calls(None);
            if script_frames(&calls).is_empty() {
                return Ok(());
            }
            hold_still(&vms, &mut || {
                let Some(reason) = decide(vm) else { return };
                agent.is_pausing.set(false);
                let step = step_for(serve(agent, &calls, &reason), agent, &calls, state);
                with(|it| it.step.replace(step));
                has_stopped = true;
            })
        })
    });
    with(|it| it.is_halted.set(false));
    attention.innermost.store(state.id.number(), Relaxed);
    if let Err(error) = outcome {
        agent.hear(
            "stderr",
            &format!("the debugger cannot stop here: {error}\n"),
        );
    }
    if has_stopped {
        attention.take_time();
        attention.take(Flag::Editor);
        unmetered(refresh);
    }
}

/// Runs `body` with the clock of each VM stopped, and its frames ready to be read.
fn hold_still(vms: &[Rc<dyn Backend>], body: &mut dyn FnMut()) -> Result<()> {
    let Some((vm, rest)) = vms.split_first() else {
        body();
        return Ok(());
    };
    let (mut outer, mut inner) = (Ok(()), Ok::<(), Error>(()));
    vm.state().limits.signal.paused(|| {
        outer = catch_panic(|| {
            vm.debuggee()
                .while_stopped(&mut || inner = hold_still(rest, body))
        });
    });
    outer.and(inner)
}

fn step_for(resume: Resume, agent: &Agent, calls: &[Call], state: &VmState) -> Option<Step> {
    let frames = match resume {
        Resume::Continue => return None,
        Resume::In => None,
        Resume::Over => Some(script_frames(calls)),
        Resume::Out => Some(script_frames(calls.get(1..).unwrap_or_default())),
    };
    Some(Step {
        editor: agent.settings().editor,
        is_pause: false,
        frames,
        task: state.tasks.running().map(|it| (state.id, it.0)),
    })
}
