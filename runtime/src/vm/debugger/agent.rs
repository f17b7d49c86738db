//! A VM's place in a debugger. Its language asks it which code to watch.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use super::Debugger;
use super::breakpoint::Breakpoint;
use super::paths::normalise;
use super::server::{Server, Target};
use super::settings::Settings;
use crate::backend::SourceText;
use crate::sys::allocator::unmetered;
use crate::vm::VmState;
use crate::vm::observe::Remote;
use crate::{Message, MessageKind};

type Breakpoints = Rc<[Arc<Breakpoint>]>;

pub(crate) struct Agent {
    /// It keeps the server open, until the VM closes.
    debugger: Cell<Option<Debugger>>,
    pub(super) server: Arc<Server>,
    pub(super) target: Arc<Target>,
    settings: RefCell<Arc<Settings>>,
    /// The lines of all breakpoints, in order. Most functions are ruled out by these alone.
    lines: RefCell<Vec<u32>>,
    /// By the name that the language has for their file.
    by_file: RefCell<BTreeMap<Box<[u8]>, Breakpoints>>,
    /// Whether it stops at its next line.
    pub(super) is_pausing: Cell<bool>,
    /// Whether any script of this thread is taking a step.
    pub(super) is_stepping: Cell<bool>,
}

/// The key of the file that a VM knows by `name`.
pub(super) fn key_of(vm: &VmState, name: &str) -> String {
    normalise(&vm.loader.search.identity(Path::new(name)).to_string_lossy())
}

impl Agent {
    pub(super) fn new(debugger: &Debugger, vm: &VmState, name: &str, remote: Arc<Remote>) -> Self {
        let server = Arc::clone(&debugger.0.server);
        let target = {
            let mut state = server.state();
            let (id, name) = (state.next_number(), name.to_owned());
            let target = Arc::new(Target {
                id,
                name,
                remote,
                must_pause: false.into(),
            });
            state.targets.insert(id, Arc::clone(&target));
            target
        };
        let agent = Self {
            debugger: Cell::new(Some(debugger.clone())),
            server,
            target,
            settings: RefCell::default(),
            lines: RefCell::default(),
            by_file: RefCell::default(),
            is_pausing: Cell::new(false),
            is_stepping: Cell::new(false),
        };
        agent.tell_thread("started");
        for file in vm.loader.files() {
            let name = file.path.display().to_string();
            if let Ok(source) = SourceText::new(&name, &file.bytes.borrow()) {
                agent.add_source(vm, &name, source.bytes());
            }
        }
        agent
    }

    fn tell_thread(&self, reason: &str) {
        let body = json!({ "reason": reason, "threadId": self.target.id });
        self.server.outbox().inspect(|it| it.event("thread", body));
    }

    /// Called as the VM closes.
    pub fn leave(&self) {
        let mut state = self.server.state();
        state.targets.remove(&self.target.id);
        state.sources.remove_user(self.target.id);
        drop(state);
        self.tell_thread("exited");
        drop(self.debugger.take());
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    /// Reads the editor's settings again, and returns whether it has asked for a pause.
    pub(super) fn refresh(&self) -> bool {
        let settings = self
            .server
            .state()
            .editor
            .as_ref()
            .map(|it| Arc::clone(&it.settings));
        let settings = settings.unwrap_or_default();
        let mut lines = Vec::from_iter(settings.breakpoints().map(|it| it.1.line));
        lines.sort_unstable();
        self.lines.replace(lines);
        self.by_file.take();
        let editor = settings.editor;
        if self.settings.replace(settings).editor != editor {
            self.is_pausing.set(false);
        }
        self.target.must_pause.swap(false, SeqCst) && editor != 0
    }

    /// Whether there is any line that the language must report.
    pub fn is_watching(&self) -> bool {
        self.is_pausing.get() || self.is_stepping.get() || !self.lines.borrow().is_empty()
    }

    pub fn is_stepping(&self) -> bool {
        self.is_stepping.get()
    }

    pub fn stops_on_errors(&self) -> bool {
        self.settings.borrow().stops_on_errors
    }

    /// Whether the language must report these lines of the function that is `defined` there.
    #[inline]
    pub fn watches(
        &self,
        vm: &VmState,
        file: &[u8],
        defined: u32,
        lines: RangeInclusive<u32>,
    ) -> bool {
        self.is_stepping_through(file, defined) || self.has_breakpoint(vm, file, lines)
    }

    #[inline]
    pub fn is_stepping_through(&self, file: &[u8], defined: u32) -> bool {
        self.is_pausing.get()
            || (self.is_stepping.get() && super::control::may_end_in(file, defined))
    }

    #[inline]
    pub fn has_breakpoint(&self, vm: &VmState, file: &[u8], lines: RangeInclusive<u32>) -> bool {
        let all = self.lines.borrow();
        let next = all.get(all.partition_point(|it| it < lines.start()));
        next.is_some_and(|it| it <= lines.end())
            && self
                .breakpoints_in(vm, file)
                .iter()
                .any(|it| lines.contains(&it.line))
    }

    pub(super) fn breakpoints_in(&self, vm: &VmState, file: &[u8]) -> Breakpoints {
        if let Some(known) = self.by_file.borrow().get(file) {
            return Rc::clone(known);
        }
        unmetered(|| {
            let (key, settings) = (key_of(vm, &String::from_utf8_lossy(file)), self.settings());
            let own = settings.breakpoints().filter(|it| it.0.contains(&key));
            let own: Breakpoints = own.map(|it| Arc::clone(it.1)).collect();
            self.by_file
                .borrow_mut()
                .insert(file.into(), Rc::clone(&own));
            own
        })
    }

    /// Shows text in the editor's console. The category is `stdout` or `stderr`.
    pub fn hear(&self, category: &str, text: &str) {
        unmetered(|| self.server.outbox().inspect(|it| it.output(category, text)));
    }

    fn add_source(&self, vm: &VmState, name: &str, text: &[u8]) {
        let (key, text) = (key_of(vm, name), String::from_utf8_lossy(text).into_owned());
        let mut state = self.server.state();
        if state.sources.insert(&key, text, self.target.id)
            && let Some(editor) = &state.editor
        {
            let source = editor.settings.source(&state.sources, &key);
            let outbox = editor.outbox.clone();
            drop(state);
            outbox.event("loadedSource", json!({ "reason": "new", "source": source }));
        }
    }
}

/// Keeps the text that a VM is about to compile, for an editor that does not have the file.
pub(crate) fn note_source(vm: &VmState, name: &str, text: &[u8]) {
    if let Some(agent) = vm.observed.agent.get() {
        unmetered(|| agent.add_source(vm, name, text));
    }
}

pub(crate) fn note_message(vm: &VmState, message: &Message) {
    if let Some(agent) = vm.observed.agent.get() {
        let category = if message.kind == MessageKind::Print {
            "stdout"
        } else {
            "stderr"
        };
        agent.hear(category, &format!("{message:#}\n"));
    }
}
