//! What each statement does for the debugger and the profiler.

use std::cell::Cell;

use rhai::Position;

use super::frame::{Frame, Run};
use super::tree::Node;
use crate::backend::observe::FrameId;
#[cfg(feature = "debugger")]
use {
    super::frame::Exit,
    super::tree::NodeKind,
    crate::rhai::ffi::frames::find_frame,
    crate::vm::debugger::{at_error, at_line},
};

/// A frame's part of the state.
#[derive(Default)]
pub(crate) struct Probe {
    /// Where the statement that it began last is.
    pub at: Cell<Position>,
    /// Whether it is running an `eval`, whose lines are not its file's.
    is_muted: Cell<bool>,
    /// How many of its parameters are captured variables.
    pub captures: Cell<usize>,
    /// How many `try` blocks it is in.
    pub attempts: Cell<u32>,
    /// Whether the debugger has heard of the error that is leaving it.
    is_failing: Cell<bool>,
}

impl Probe {
    pub fn muted<R>(&self, body: impl FnOnce() -> R) -> R {
        let (was_muted, at) = (self.is_muted.replace(true), self.at.get());
        let result = body();
        self.is_muted.set(was_muted);
        self.at.set(at);
        result
    }
}

impl Frame<'_> {
    pub(crate) fn id(&self) -> FrameId {
        std::ptr::from_ref(self).addr()
    }

    /// The line on which its function's body starts, or 0 for a file's top level.
    pub(crate) fn defined(&self) -> u32 {
        self.function.and_then(|it| it.position.line()).unwrap_or(0) as u32
    }

    #[inline(always)]
    pub(super) fn probed(&self, statement: &Node) -> Run {
        let _before = self.probe.at.replace(statement.position);
        #[cfg(feature = "debugger")]
        if self.vm.is_watched.get() && !matches!(statement.kind, NodeKind::Block(_)) {
            self.report_line(_before);
        }
        let result = self.evaluate(statement);
        // After the statement, so that a sample goes to the code that has taken the time.
        if self.vm.state.attention.is_wanted() {
            crate::vm::observe::attend();
        }
        #[cfg(feature = "debugger")]
        if let Err(Exit::Error(error)) = &result {
            self.report_error(error);
        }
        result
    }

    /// A loop with no statements must still be able to pause.
    #[cold]
    pub(super) fn probe_empty_turn(&self, position: Position) {
        let kind = super::tree::NodeKind::Constant(rhai::Dynamic::UNIT);
        let _ = self.probed(&Node { kind, position });
    }

    /// A statement that follows another on the same line does not start a line, unless a loop has
    /// gone back to it.
    #[cfg(feature = "debugger")]
    #[inline(never)]
    fn report_line(&self, before: Position) {
        let (state, at, file) = (&self.vm.state, self.probe.at.get(), self.source.as_bytes());
        let (Some(agent), Some(line)) = (state.observed.agent.get(), at.line()) else {
            return;
        };
        if agent.watches(state, file, self.defined(), line as u32..=line as u32)
            && (before.line() != Some(line) || at.position() <= before.position())
            && !self.probe.is_muted.get()
        {
            at_line(state, file, line as u32, self.id());
        }
    }

    /// Tells the debugger of an error, once, if no `try` lies between here and Rust.
    #[cfg(feature = "debugger")]
    #[cold]
    fn report_error(&self, error: &rhai::EvalAltResult) {
        let is_wanted = self
            .vm
            .state
            .observed
            .agent
            .get()
            .is_some_and(|it| it.stops_on_errors());
        if !is_wanted
            || !error.is_catchable()
            || self.probe.is_failing.get()
            || self.probe.is_muted.get()
        {
            return;
        }
        let outer = crate::vm::observe::outer_frame(&self.vm.state);
        let any_inside = |test: &dyn Fn(&Frame<'_>) -> bool| {
            let is_own = |it: &Frame<'_>| std::ptr::eq(it.vm, self.vm) && it.id() != outer;
            find_frame(|it| {
                if is_own(it) {
                    test(it).then_some(true)
                } else {
                    Some(false)
                }
            }) == Some(true)
        };
        if !any_inside(&|it| it.probe.attempts.get() > 0) {
            any_inside(&|it| it.probe.is_failing.replace(true));
            at_error(&self.vm.state, || self.vm.catch(error, None).message());
        }
    }
}
