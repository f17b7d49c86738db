//! The listening socket, and the state that the server's threads share with the VMs' threads.

use std::collections::BTreeMap;
use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::json;

use super::paths::Sources;
use super::settings::Settings;
use super::wire::{Outbox, Request};
use crate::binding::attention::Flag;
use crate::vm::observe::{Remote, lock};

/// How often it looks for a new connection, and wakes the scripts that have not yet seen a change.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// With more connections than this that have not attached, the oldest is dropped.
const MAX_STRANGERS: usize = 16;

/// A VM that has joined.
pub(super) struct Target {
    /// What the protocol calls a thread's id.
    pub id: usize,
    pub name: String,
    pub remote: Arc<Remote>,
    pub must_pause: AtomicBool,
}

/// A thread that has stopped in a script. It goes on when this is dropped.
pub(super) struct Stopped {
    /// It is a part of the id of each of its frames and variables.
    pub number: usize,
    pub target: Arc<Target>,
    pub requests: Sender<Request>,
}

/// The editor that is attached.
pub(super) struct Editor {
    pub outbox: Outbox,
    pub writer: JoinHandle<()>,
    pub settings: Arc<Settings>,
    pub stopped: Vec<Stopped>,
}

#[derive(Default)]
pub(super) struct State {
    pub editor: Option<Editor>,
    /// How many editors have finished their configuration.
    pub configured: u64,
    pub is_configured: bool,
    pub targets: BTreeMap<usize, Arc<Target>>,
    pub sources: Sources,
    /// The connections that have not attached, from the oldest on.
    pub strangers: Vec<Weak<TcpStream>>,
    last_number: usize,
    is_closed: bool,
}

impl State {
    /// A new number for a target, an editor, a breakpoint or a stop.
    pub fn next_number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    /// Has every VM read the editor's settings again.
    pub fn announce(&self) {
        for target in self.targets.values() {
            target.remote.attention.raise(Flag::Editor);
            target.remote.wake();
        }
    }

    /// Forgets the editor, and so lets every stopped script go on.
    pub fn detach(&mut self) -> Option<Editor> {
        let mut editor = self.editor.take()?;
        self.is_configured = false;
        self.announce();
        editor.stopped.clear();
        Some(editor)
    }
}

pub(super) struct Server {
    pub token: Option<String>,
    state: Mutex<State>,
    pub was_configured: Condvar,
}

impl Server {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn outbox(&self) -> Option<Outbox> {
        Some(self.state().editor.as_ref()?.outbox.clone())
    }

    /// It also returns for an editor that has come and gone meanwhile.
    pub fn wait_for_editor(&self) {
        let state = self.state();
        let before = state.configured;
        let waited = (self.was_configured)
            .wait_while(state, |it| !it.is_configured && it.configured == before);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }

    fn accept_all(self: &Arc<Self>, listener: &TcpListener) {
        while !self.state().is_closed {
            match listener.accept() {
                Ok((stream, _)) => self.admit(Arc::new(stream)),
                Err(_) => std::thread::park_timeout(POLL_INTERVAL),
            }
            let state = self.state();
            let late = state
                .targets
                .values()
                .filter(|it| it.remote.attention.has(Flag::Editor));
            late.for_each(|it| it.remote.wake());
        }
    }

    fn admit(self: &Arc<Self>, stream: Arc<TcpStream>) {
        let (server, strangers) = (Arc::clone(self), &mut self.state().strangers);
        strangers.retain(|it| it.strong_count() > 0);
        if strangers.len() >= MAX_STRANGERS {
            hang_up(&strangers.remove(0));
        }
        strangers.push(Arc::downgrade(&stream));
        let builder = std::thread::Builder::new().name("yaga debugger".into());
        let _ = builder.spawn(move || super::connection::serve(&server, &stream));
    }
}

fn hang_up(stream: &Weak<TcpStream>) {
    let _ = stream.upgrade().map(|it| it.shutdown(Shutdown::Both));
}

/// Owns a server, and closes it when it is dropped.
pub(super) struct Listening {
    pub server: Arc<Server>,
    pub address: SocketAddr,
    thread: Option<JoinHandle<()>>,
}

impl Listening {
    pub fn start(listener: TcpListener, token: Option<String>) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        let server = Arc::new(Server {
            token,
            state: Mutex::default(),
            was_configured: Condvar::new(),
        });
        let (own, address) = (Arc::clone(&server), listener.local_addr()?);
        let builder = std::thread::Builder::new().name("yaga debugger".into());
        let thread = Some(builder.spawn(move || own.accept_all(&listener))?);
        Ok(Self {
            server,
            address,
            thread,
        })
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.server.state().is_closed = true;
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
        let mut state = self.server.state();
        state.strangers.iter().for_each(hang_up);
        let editor = state.detach();
        drop(state);
        if let Some(editor) = editor {
            editor.outbox.event("terminated", json!({}));
            editor.outbox.close();
            // The process may be about to end.
            let _ = editor.writer.join();
        }
    }
}
