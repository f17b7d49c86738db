//! One connection: letting an editor in, and the requests that need no stopped script.

use std::io::{self, BufReader};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};
use socket2::{SockRef, TcpKeepalive};

use super::paths::Mapping;
use super::server::{Editor, Server, State};
use super::settings::Settings;
use super::stop::stop_of;
use super::wire::{MAX_GREETING, MAX_MESSAGE, Outbox, Request};
use crate::{Error, Result};

/// After this much silence the system checks that the editor's machine is still there.
const KEEPALIVE: Duration = Duration::from_secs(5);

const ERRORS: &str = "uncaught";

struct Connection<'a> {
    server: &'a Server,
    stream: &'a Arc<TcpStream>,
    outbox: Outbox,
    /// It goes to the [`Editor`] once this is the one that is attached.
    writer: Option<JoinHandle<()>>,
    first_line: u32,
    is_initialized: bool,
    must_end: bool,
}

/// Answers requests until the editor leaves, or sends anything else.
pub(super) fn serve(server: &Server, stream: &Arc<TcpStream>) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    let keepalive = TcpKeepalive::new()
        .with_time(KEEPALIVE)
        .with_interval(KEEPALIVE);
    let _ = SockRef::from(&**stream).set_tcp_keepalive(&keepalive);
    let (outbox, writer) = Outbox::open(stream.try_clone()?)?;
    let mut connection = Connection {
        server,
        stream,
        outbox,
        writer: Some(writer),
        first_line: 1,
        is_initialized: false,
        must_end: false,
    };
    let mut input = BufReader::new(&**stream);
    while !connection.must_end {
        let limit = if connection.is_attached() {
            MAX_MESSAGE
        } else {
            MAX_GREETING
        };
        connection.handle(Request::read(&mut input, limit)?);
    }
    Ok(())
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.leave();
        self.outbox.close();
    }
}

/// Takes the same time wherever the two differ.
fn is_same_token(given: &str, token: &str) -> bool {
    let pairs = given.bytes().zip(token.bytes());
    let difference = pairs.fold(0, |all, (a, b)| std::hint::black_box(all | (a ^ b)));
    difference == 0 && given.len() == token.len()
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsEvaluateForHovers": true,
        "supportsSetVariable": true,
        "supportsSetExpression": true,
        "supportsLoadedSourcesRequest": true,
        "exceptionBreakpointFilters": [{
            "filter": ERRORS,
            "label": "Uncaught errors",
            "description": "Errors that no script catches before they reach Rust",
            "default": true,
        }],
    })
}

impl Connection<'_> {
    fn is_attached(&self) -> bool {
        self.writer.is_none()
    }

    fn handle(&mut self, request: Request) {
        let was_attached = self.is_attached();
        let body = match &*request.command {
            "initialize" => self.initialize(&request),
            "attach" | "launch" => self.attach(&request),
            "disconnect" => Ok(json!({})),
            _ if !was_attached => Err(Error::new("attach first")),
            "stackTrace" | "scopes" | "variables" | "evaluate" | "setVariable"
            | "setExpression" | "continue" | "next" | "stepIn" | "stepOut" => {
                return self.forward(request);
            }
            _ => answer(&mut self.server.state(), &request),
        };
        let is_refused = body.is_err() && !self.is_attached();
        self.outbox.respond(&request, body);
        if !was_attached && self.is_attached() {
            self.outbox.event("initialized", json!({}));
        }
        // These follow the response, since a script may stop at once.
        match &*request.command {
            "configurationDone" if was_attached => {
                let mut state = self.server.state();
                (state.is_configured, state.configured) = (true, state.configured + 1);
                self.server.was_configured.notify_all();
            }
            "pause" if was_attached => {
                let state = self.server.state();
                let target = request
                    .number("threadId")
                    .and_then(|it| state.targets.get(&it));
                target.inspect(|it| it.must_pause.store(true, SeqCst));
                state.announce();
            }
            command => self.must_end = is_refused || command == "disconnect",
        }
    }

    fn initialize(&mut self, request: &Request) -> Result<Value> {
        if std::mem::replace(&mut self.is_initialized, true) {
            return Err(Error::new("it is initialized already"));
        }
        if request.arguments["pathFormat"] == "uri" {
            return Err(Error::new("the debugger takes paths, not URIs"));
        }
        self.first_line = (request.arguments["linesStartAt1"] != false).into();
        if self.server.token.is_none() {
            self.enter()?;
        }
        Ok(capabilities())
    }

    fn attach(&mut self, request: &Request) -> Result<Value> {
        let given = request.text("token").unwrap_or_default();
        if self
            .server
            .token
            .as_ref()
            .is_some_and(|it| !is_same_token(given, it))
        {
            return Err(Error::new(
                "the `token` of the attach configuration is missing or wrong",
            ));
        }
        let mappings = Mapping::parse_all(&request.arguments["pathMappings"])?;
        self.enter()?;
        change(&mut self.server.state(), |settings, _| {
            settings.set_mappings(mappings);
            Ok(json!({}))
        })
    }

    /// Makes this the editor that is attached.
    fn enter(&mut self) -> Result<()> {
        let mut state = self.server.state();
        if !self.is_attached() && state.editor.is_some() {
            return Err(Error::new("another editor is attached"));
        }
        if let Some(writer) = self.writer.take() {
            state
                .strangers
                .retain(|it| it.as_ptr() != Arc::as_ptr(self.stream));
            let is_local = self
                .stream
                .peer_addr()
                .is_ok_and(|it| it.ip().to_canonical().is_loopback());
            let settings = Settings::new(state.next_number(), self.first_line, is_local);
            state.editor = Some(Editor {
                outbox: self.outbox.clone(),
                writer,
                settings: Arc::new(settings),
                stopped: Vec::new(),
            });
            state.announce();
        }
        Ok(())
    }

    fn leave(&self) {
        if self.is_attached() {
            self.server.state().detach();
        }
    }

    /// Passes a request to the stopped thread that it is about.
    fn forward(&self, request: Request) {
        let mut state = self.server.state();
        let target = request
            .number("threadId")
            .and_then(|it| state.targets.get(&it).cloned());
        let handle = request
            .number("frameId")
            .or(request.number("variablesReference"));
        let Some(Editor { stopped, .. }) = &mut state.editor else {
            return;
        };
        let found = stopped.iter().position(|it| match (&target, handle) {
            (_, Some(handle)) => it.number == stop_of(handle),
            (Some(target), _) => Arc::ptr_eq(&it.target.remote, &target.remote),
            _ => request.command == "evaluate",
        });
        let Some(at) = found else {
            drop(state);
            let error = Error::new("no script is stopped there: pause one first");
            return self.outbox.respond(&request, Err(error));
        };
        let resumes = matches!(
            &*request.command,
            "continue" | "next" | "stepIn" | "stepOut"
        );
        let _ = stopped[at].requests.send(request);
        if resumes {
            stopped.remove(at);
        }
    }
}

fn detached() -> Error {
    Error::new("the game is ending")
}

/// Changes a copy of the editor's settings, and gives that to the VMs.
fn change(
    state: &mut State,
    edit: impl FnOnce(&mut Settings, &mut State) -> Result<Value>,
) -> Result<Value> {
    let mut settings = Settings::clone(&state.editor.as_ref().ok_or_else(detached)?.settings);
    let body = edit(&mut settings, state)?;
    state.editor.as_mut().ok_or_else(detached)?.settings = Arc::new(settings);
    state.announce();
    Ok(body)
}

fn answer(state: &mut State, request: &Request) -> Result<Value> {
    let settings = Arc::clone(&state.editor.as_ref().ok_or_else(detached)?.settings);
    match &*request.command {
        "configurationDone" => Ok(json!({})),
        "pause" => match request
            .number("threadId")
            .filter(|it| state.targets.contains_key(it))
        {
            Some(_) => Ok(json!({})),
            None => Err(Error::new("there is no such VM")),
        },
        "threads" => {
            let threads = state
                .targets
                .values()
                .map(|it| json!({ "id": it.id, "name": it.name }));
            Ok(json!({ "threads": Vec::from_iter(threads) }))
        }
        "setBreakpoints" => change(state, |settings, state| {
            settings.set_breakpoints(state, &request.arguments)
        }),
        "setExceptionBreakpoints" => change(state, |settings, _| {
            let mut filters = request.arguments["filters"]
                .as_array()
                .into_iter()
                .flatten();
            settings.stops_on_errors = filters.any(|it| it == ERRORS);
            Ok(json!({}))
        }),
        "loadedSources" => {
            let all = state
                .sources
                .keys()
                .map(|it| settings.source(&state.sources, it));
            Ok(json!({ "sources": Vec::from_iter(all) }))
        }
        "source" => {
            let mut source = request.arguments["source"]
                .as_object()
                .cloned()
                .unwrap_or_default();
            source
                .entry("sourceReference")
                .or_insert(request.arguments["sourceReference"].clone());
            let keys = settings.keys_of(&state.sources, &source.into())?;
            let text = keys.iter().find_map(|it| state.sources.text(it));
            Ok(
                json!({ "content": text.ok_or_else(|| Error::new("no VM has compiled that source"))? }),
            )
        }
        other => Err(Error::new(format_args!(
            "the debugger has no request `{other}`"
        ))),
    }
}
