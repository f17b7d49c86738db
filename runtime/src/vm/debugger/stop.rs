//! A thread that has stopped in a script, and answers the editor until it may go on.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;

use serde_json::{Value, json};

use super::Agent;
use super::agent::key_of;
use super::server::Stopped;
use super::values::{Contents, Place, Variable, assign, evaluate};
use super::wire::Request;
use crate::backend::observe::Scope;
use crate::sys::catch_panic;
use crate::vm::TaskCounts;
use crate::vm::observe::Call;
use crate::{Error, Result};

/// The id of a frame or a variable has its stop's number above these bits. It must fit in 31.
const INDEX_BITS: u32 = 20;
const MAX_STOP_NUMBER: usize = (1 << (31 - INDEX_BITS)) - 1;

/// How many of a value's parts an editor gets if it does not ask for a page of them.
const MAX_PARTS: usize = 1000;

pub(super) fn stop_of(id: usize) -> usize {
    id >> INDEX_BITS
}

pub(super) enum Reason {
    Breakpoints(Vec<usize>),
    Step,
    Pause,
    Error(String),
}

pub(super) enum Resume {
    Continue,
    In,
    Over,
    Out,
}

struct Stop<'a> {
    agent: &'a Agent,
    number: usize,
    calls: &'a [Call],
    /// What each `variablesReference` stands for.
    references: Vec<Rc<Contents>>,
}

/// Tells the editor of the stop, and returns when that resumes or leaves.
pub(super) fn serve(agent: &Agent, calls: &[Call], reason: &Reason) -> Resume {
    let (sender, requests) = channel();
    let mut state = agent.server.state();
    let number = state.next_number() % MAX_STOP_NUMBER + 1;
    let is_same = |it: &&mut super::server::Editor| it.settings.editor == agent.settings().editor;
    let Some(editor) = state.editor.as_mut().filter(is_same) else {
        return Resume::Continue;
    };
    let (outbox, target) = (editor.outbox.clone(), Arc::clone(&agent.target));
    editor.stopped.push(Stopped {
        number,
        target,
        requests: sender,
    });
    drop(state);

    let mut event = match reason {
        Reason::Breakpoints(ids) => json!({ "reason": "breakpoint", "hitBreakpointIds": ids }),
        Reason::Step => json!({ "reason": "step" }),
        Reason::Pause => json!({ "reason": "pause" }),
        Reason::Error(text) => json!({ "reason": "exception", "text": text }),
    };
    event["threadId"] = json!(agent.target.id);
    outbox.event("stopped", event);

    let mut stop = Stop {
        agent,
        number,
        calls,
        references: Vec::new(),
    };
    loop {
        // The profiler leaves out the time in which the thread waits.
        agent.target.remote.attention.innermost.store(0, Relaxed);
        let Ok(request) = requests.recv() else {
            return Resume::Continue;
        };
        let resume = match &*request.command {
            "continue" => Resume::Continue,
            "stepIn" => Resume::In,
            "next" => Resume::Over,
            "stepOut" => Resume::Out,
            _ => {
                outbox.respond(&request, catch_panic(|| stop.answer(&request)));
                continue;
            }
        };
        outbox.respond(&request, Ok(json!({ "allThreadsContinued": false })));
        return resume;
    }
}

impl Stop<'_> {
    fn id(&self, index: usize) -> usize {
        self.number << INDEX_BITS | index
    }

    fn index(request: &Request, name: &str) -> Option<usize> {
        Some(request.number(name)? & ((1 << INDEX_BITS) - 1))
    }

    /// Gives a `variablesReference`. It is 0, which means none, once they are used up.
    fn refer(&mut self, contents: Contents) -> usize {
        if self.references.len() >> INDEX_BITS > 0 {
            return 0;
        }
        self.references.push(Rc::new(contents));
        self.id(self.references.len() - 1)
    }

    fn contents(&self, request: &Request) -> Result<Rc<Contents>> {
        let found =
            Self::index(request, "variablesReference").and_then(|it| self.references.get(it));
        found
            .cloned()
            .ok_or_else(|| Error::new("there is no such variable"))
    }

    /// The frame that a request names, or else the globals of the innermost one.
    fn place(&self, request: &Request) -> Result<Place> {
        let index = Self::index(request, "frameId");
        let scope = index.map_or(Scope::Globals, |_| Scope::Locals);
        let call = self
            .calls
            .iter()
            .skip(index.unwrap_or(0))
            .find(|it| matches!(it, Call::Script { .. }));
        let Some(Call::Script { vm, id, .. }) = call else {
            return Err(Error::new("there is no such frame"));
        };
        match vm.state().observed.agent.get() {
            Some(it) if Arc::ptr_eq(&it.server, &self.agent.server) => Ok(Place {
                vm: Rc::clone(vm),
                frame: *id,
                scope,
            }),
            _ => Err(Error::new("this frame's VM has not joined the debugger")),
        }
    }

    fn answer(&mut self, request: &Request) -> Result<Value> {
        match &*request.command {
            "stackTrace" => Ok(self.stack_trace(request)),
            "scopes" => self.scopes(request),
            "variables" => self.variables(request),
            "evaluate" => {
                let (place, text) = (self.place(request)?, request.text("expression")?.trim());
                let variable = evaluate(&place, text, |it| Ok(Variable::result(&place, text, it)))?;
                Ok(self.describe(variable, "result"))
            }
            "setExpression" => {
                let variable = assign(
                    &self.place(request)?,
                    request.text("expression")?,
                    request.text("value")?,
                )?;
                Ok(self.describe(variable, "value"))
            }
            _ => {
                let (contents, name) = (self.contents(request)?, request.text("name")?);
                let path = contents.path_of(name)?;
                let variable = assign(contents.place(), &path, request.text("value")?)?;
                Ok(self.describe(variable, "value"))
            }
        }
    }

    fn stack_trace(&self, request: &Request) -> Value {
        // Another VM of this thread has no stack apart from this one.
        let is_own = request.number("threadId") == Some(self.agent.target.id);
        let calls = if is_own { self.calls } else { &[] };
        let state = self.agent.server.state();
        let settings = state
            .editor
            .as_ref()
            .map(|it| Arc::clone(&it.settings))
            .unwrap_or_default();
        let frame = |(index, call): (usize, &Call)| match call {
            Call::Native(name) => json!({
                "id": self.id(index), "name": name, "line": 0, "column": 0, "presentationHint": "subtle",
            }),
            Call::Script { vm, frame, .. } => json!({
                "id": self.id(index),
                "name": frame.name,
                "source": settings.source(&state.sources, &key_of(vm.state(), &frame.file)),
                "line": settings.line_for_editor(frame.line),
                "column": 1,
            }),
        };
        let wanted = calls
            .iter()
            .enumerate()
            .skip(request.number("startFrame").unwrap_or(0));
        let wanted = wanted.take(
            request
                .number("levels")
                .filter(|&it| it > 0)
                .unwrap_or(usize::MAX),
        );
        json!({ "stackFrames": Vec::from_iter(wanted.map(frame)), "totalFrames": calls.len() })
    }

    fn scopes(&mut self, request: &Request) -> Result<Value> {
        let call = Self::index(request, "frameId").and_then(|it| self.calls.get(it));
        if let Some(Call::Native(_)) = call {
            return Ok(json!({ "scopes": [] }));
        }
        let (place, mut scopes) = (self.place(request)?, Vec::new());
        for (name, scope) in [
            ("Locals", Scope::Locals),
            ("Captured", Scope::Captured),
            ("Globals", Scope::Globals),
        ] {
            let contents = Contents::Scope(Place {
                scope,
                ..place.clone()
            });
            if scope != Scope::Captured || contents.parts(0..0)?.1 > 0 {
                scopes.push((name, contents));
            }
        }
        if TaskCounts::of(place.vm.state()).left > 0 {
            scopes.push(("Tasks", Contents::Tasks(place)));
        }
        let scope = |(name, contents)| json!({ "name": name, "variablesReference": self.refer(contents), "expensive": false });
        Ok(json!({ "scopes": Vec::from_iter(scopes.into_iter().map(scope)) }))
    }

    fn variables(&mut self, request: &Request) -> Result<Value> {
        let contents = self.contents(request)?;
        let unwanted = if contents.is_list() {
            "named"
        } else {
            "indexed"
        };
        if request.arguments["filter"] == unwanted {
            return Ok(json!({ "variables": [] }));
        }
        let (start, count) = (
            request.number("start").unwrap_or(0),
            request.number("count").filter(|&it| it > 0),
        );
        let end = start.saturating_add(count.unwrap_or(MAX_PARTS));
        let (parts, total) = contents.parts(start..end)?;
        let mut variables = Vec::new();
        for part in parts {
            let (name, path) = (part.name.clone(), part.path.clone());
            let mut variable = self.describe(part, "value");
            variable["name"] = json!(name);
            if let Some(path) = path {
                variable["evaluateName"] = json!(path);
            }
            variables.push(variable);
        }
        if count.is_none() && total > end {
            variables.push(json!({ "name": "...", "value": format!("{} more", total - end), "variablesReference": 0 }));
        }
        Ok(json!({ "variables": variables }))
    }

    /// The members that the protocol has for any value. Its text goes under `text_key`.
    fn describe(&mut self, variable: Variable, text_key: &str) -> Value {
        let mut body = json!({ text_key: variable.text, "variablesReference": 0 });
        if let Some(name) = variable.type_name {
            body["type"] = json!(name);
        }
        if let Some((contents, count)) = variable.contents {
            if contents.is_list() {
                body["indexedVariables"] = json!(count);
            }
            body["variablesReference"] = json!(self.refer(contents));
        }
        body
    }
}
