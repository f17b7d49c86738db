//! Python's side of the debugger. `glue/debugger.py` does most of the work.

use std::sync::Arc;

use pyo3::types::{PyCFunction, PyDict, PyTuple};

use super::observe::{describe, outwards};
use super::prelude::*;
use crate::Object;
use crate::backend::Limiter;
use crate::backend::observe::{Debuggee, EVALUATED, EachVariable, FrameId, Scope, no_such_frame};
use crate::binding::{Convert, Sink};
use crate::handle::Token;

use crate::vm::debugger::{self, Agent};
use crate::vm::observe::lock;

fn with_agent<R: Default>(body: impl FnOnce(&Interp, &Agent) -> R) -> R {
    let vm = Interp::current();
    let result = vm.and_then(|vm| Some(body(&vm, vm.state.observed.agent.get()?)));
    result.unwrap_or_default()
}

/// Takes in the editor's changes, and returns whether any line is watched.
#[pyfunction]
fn attend() -> bool {
    debugger::attend();
    with_agent(|_, agent| agent.is_watching())
}

/// Whether any of these lines is watched. A step passes over libraries.
#[pyfunction]
fn watches(file: &[u8], defined: u32, first: u32, last: u32, is_library: bool) -> bool {
    with_agent(|vm, agent| match is_library {
        true => agent.has_breakpoint(&vm.state, file, first..=last),
        false => agent.watches(&vm.state, file, defined, first..=last),
    })
}

#[pyfunction]
fn at_line(file: &[u8], line: u32, frame: FrameId) {
    with_agent(|vm, _| debugger::at_line(&vm.state, file, line, frame));
}

/// What the host listens to reaches the debugger by that way.
#[pyfunction]
fn hear(stream: &str, text: &str) {
    with_agent(|vm, agent| (!vm.state.listener.is_set()).then(|| agent.hear(stream, text)));
}

#[pyfunction]
fn store_locals(_frame: &Bound<'_, PyAny>) {
    #[cfg(not(Py_3_13))]
    super::ffi::frames::store_locals(_frame);
}

fn name_of(scope: Scope) -> &'static str {
    match scope {
        Scope::Locals => "locals",
        Scope::Captured => "captured",
        Scope::Globals => "globals",
    }
}

impl Interp {
    fn tracer(&self) -> Result<Obj> {
        self.helper()?.tracer().ok_or_else(outlived)
    }

    fn frame(&self, id: FrameId) -> Result<Obj> {
        let unwound = self.observed.unwound.borrow().clone();
        let find = |live| {
            unwound
                .into_iter()
                .map(|it| it.0)
                .chain(outwards(live))
                .find(|it| it.as_ptr().addr() == id)
        };
        self.with_frame(find).ok_or_else(no_such_frame)
    }

    /// Tells the debugger of an exception that has reached Rust. Its traceback still has the frames.
    pub(super) fn report_error(&self, exception: &Obj) {
        if !self
            .state
            .observed
            .agent
            .get()
            .is_some_and(Agent::stops_on_errors)
        {
            return;
        }
        let first = exception.getattr("__traceback__").ok();
        let steps = std::iter::successors(first, |it| it.getattr("tb_next").ok());
        let frame = |it: Obj| {
            Some((
                it.getattr("tb_frame").ok()?,
                it.getattr("tb_lineno").ok()?.extract().unwrap_or(0),
            ))
        };
        let mut frames = Vec::from_iter(steps.map_while(frame));
        frames.reverse();
        if frames.iter().any(|it| describe(&it.0, None).is_some()) {
            let outer = self.observed.unwound.replace(frames);
            debugger::at_error(&self.state, || {
                let text = glue::HOST.get("describe").ok().and_then(|it| {
                    let parts = object::try_call(&it, &[exception.clone(), self.boolean(true)])?;
                    parts.get_item(0).ok()?.extract().ok()
                });
                text.unwrap_or_default()
            });
            drop(self.observed.unwound.replace(outer));
        }
    }
}

impl Debuggee for Interp {
    fn join(&self) -> Result<()> {
        self.with_gil(|| {
            let (py, helper) = (self.py, Arc::clone(self.helper()?));
            let host = PyModule::new(py, "host")?;
            for function in [
                wrap_pyfunction!(attend, py)?,
                wrap_pyfunction!(watches, py)?,
                wrap_pyfunction!(at_line, py)?,
                wrap_pyfunction!(hear, py)?,
                wrap_pyfunction!(store_locals, py)?,
            ] {
                host.add_function(function)?;
            }
            let set_trace = move |_args: &Bound<'_, PyTuple>, _: Option<&Bound<'_, PyDict>>| {
                let _thread = &helper.thread;
                #[cfg(not(Py_3_12))]
                _args
                    .iter()
                    .for_each(|callback| _thread.set_trace(&callback));
            };
            host.setattr(
                "set_trace",
                PyCFunction::new_closure(py, None, None, set_trace)?,
            )?;
            host.setattr("is_library", glue::HOST.get("is_library")?)?;
            host.setattr("evaluate", glue::CONSOLE.get("evaluate")?)?;
            let tracer = glue::DEBUGGER.call_with("join", (host, self.session()?))?;
            *lock(&self.helper()?.tracer) = Some(tracer.unbind());
            Ok(())
        })
    }

    fn rewatch(&self) -> Result<()> {
        let is_watching = self
            .state
            .observed
            .agent
            .get()
            .is_some_and(Agent::is_watching);
        self.with_gil(|| {
            object::call_member(&self.tracer()?, "watch", &[self.boolean(is_watching)]).map(drop)
        })
    }

    fn variables(&self, frame: FrameId, scope: Scope, each: EachVariable<'_>) -> Result<()> {
        self.with_gil(|| {
            let all = self
                .tracer()?
                .call_method1("variables", (self.frame(frame)?, name_of(scope)))?;
            for (name, value) in all.extract::<Vec<(String, Obj)>>()? {
                each(&name, Ok(self.input(&value)));
            }
            Ok(())
        })
    }

    fn evaluate(
        &self,
        frame: FrameId,
        scope: Scope,
        text: &str,
        result: &mut dyn Sink,
    ) -> Result<()> {
        self.with_gil(|| {
            let args = (self.frame(frame)?, name_of(scope), text, EVALUATED);
            result.accept(self.input(&self.tracer()?.call_method1("evaluate", args)?))
        })
    }

    fn forget_interrupt(&self) {
        self.call_ended();
    }

    fn attributes(&self, pinned: Token) -> Result<Object> {
        self.with_gil(|| {
            let attributes = glue::DEBUGGER.call("attributes", &[self.pinned(pinned)?])?;
            Convert::<Object>::read(self.input(&attributes))
        })
    }

    fn truth_of(&self, condition: &str) -> String {
        format!("not not ({condition}\n)")
    }
}
