//! A server of the Debug Adapter Protocol.
//!
//! The server's own threads talk to the editor (`server`, `connection`, `wire`) and keep what it has
//! set (`settings`, `breakpoint`, `paths`). They never touch a VM. Each VM has an `agent`, which tells
//! its language what to watch. When a script reaches such a line, `control` decides whether to stop, and
//! the script's own thread then answers the editor (`stop`, `values`).

mod agent;
mod breakpoint;
mod connection;
mod control;
mod paths;
mod server;
mod settings;
mod stop;
mod values;
mod wire;

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;

pub(crate) use agent::{Agent, note_message, note_source};
pub(crate) use control::{after_outermost_call, at_error, at_line, attend, before_statement};
use server::Listening;

use super::{enter, observe};
use crate::binding::attention::Flag;
use crate::{Error, ErrorKind, Result, Vm};

const SHORTEST_TOKEN: usize = 16;

/// A server through which an editor debugs scripts, with the Debug Adapter Protocol.
///
/// Clones are the same server, and can go to other threads. It listens until the last of them, and
/// the last VM that has joined, is dropped.
///
/// ```
/// for language in yaga::Language::enabled() {
///     let vm = yaga::Vm::new(language)?;
///     // A game names a port, such as 4711. With 0 the system picks one.
///     yaga::Debugger::listen(0)?.join(&vm, "game")?;
/// }
/// # Ok::<(), yaga::Error>(())
/// ```
#[derive(Clone)]
pub struct Debugger(Arc<Listening>);

impl Debugger {
    /// Listens on a port of 127.0.0.1. Any program on this machine can then run code in the game.
    ///
    /// # Errors
    /// If the port is in use.
    pub fn listen(port: u16) -> Result<Self> {
        Self::start((Ipv4Addr::LOCALHOST, port), None)
    }

    /// Listens on any address, and lets in only an editor that gives `token`. Nothing is encrypted.
    ///
    /// # Errors
    /// If the token has fewer than 16 characters, or the address cannot be used.
    pub fn listen_on(address: impl ToSocketAddrs, token: &str) -> Result<Self> {
        if token.chars().count() < SHORTEST_TOKEN {
            let message = format!(
                "whoever guesses the debugger's token can run code: give it at least {SHORTEST_TOKEN} random characters"
            );
            return Err(Error::of(ErrorKind::Value, message));
        }
        Self::start(address, Some(token.to_owned()))
    }

    fn start(address: impl ToSocketAddrs, token: Option<String>) -> Result<Self> {
        let listening = TcpListener::bind(address).and_then(|it| Listening::start(it, token));
        let explain = |why| {
            Error::of(
                ErrorKind::Io,
                format_args!("the debugger cannot listen: {why}"),
            )
        };
        Ok(Self(Arc::new(listening.map_err(explain)?)))
    }

    /// Where it listens.
    #[must_use]
    pub fn address(&self) -> SocketAddr {
        self.0.address
    }

    /// Lets editors debug `vm`, which they show as a thread of this name. It takes effect from the
    /// next call into a script.
    ///
    /// # Errors
    /// If it has joined a debugger already, or belongs to an extension module or a Lua C module. With a
    /// Lua VM on Unix, if the program has its own use for `SIGURG`.
    pub fn join(&self, vm: &Vm, name: &str) -> Result<()> {
        let (vm, state) = (vm.backend(), vm.backend().state());
        if state.observed.agent.get().is_some() {
            return Err(Error::new("this VM has joined a debugger already"));
        }
        if state.guest.get().is_some() {
            return Err(Error::new(
                "a module's scripts run in another program: use that language's own debugger",
            ));
        }
        let remote = observe::begin()?;
        enter(vm, || vm.debuggee().join()).inspect_err(|_| observe::end())?;
        state
            .observed
            .agent
            .get_or_init(|| Agent::new(self, state, name, remote));
        state.attention.raise(Flag::Editor);
        Ok(())
    }

    /// Blocks until an editor has attached and has set its breakpoints.
    pub fn wait_for_editor(&self) {
        self.0.server.wait_for_editor();
    }
}

impl fmt::Debug for Debugger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Debugger").field(&self.address()).finish()
    }
}
