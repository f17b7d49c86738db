//! What a language implements for the debugger and the profiler.

use std::sync::Arc;

use crate::Result;
use crate::binding::{In, Sink};

/// Tells a running call from the others of its VM. A later call may get the same number.
pub(crate) type FrameId = usize;

/// How many calls of one VM are looked at, from the innermost on.
pub(crate) const MAX_FRAMES: usize = 256;

/// A running call of a script's function.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct ScriptFrame {
    pub name: String,
    pub file: String,
    /// The line by which the language knows the function. It is 0 for a file's top level.
    pub defined: u32,
    pub line: u32,
}

pub(crate) const TOP_LEVEL: &str = "(top level)";
pub(crate) const ANONYMOUS: &str = "(anonymous)";

/// Calls from the innermost on. One that is not a script's own has only its id.
pub(crate) type Frames = Vec<(FrameId, Option<ScriptFrame>)>;

/// Makes a script that is running call `vm::observe::attend` soon. Any thread may call it.
pub(crate) type Waker = Arc<dyn Fn() + Send + Sync>;

/// A language's call stack. None of this runs a script.
pub(crate) trait CallStack {
    fn frames(&self) -> Frames;

    /// The id of the first of its [`frames`](Self::frames), or 0 if there is none.
    fn innermost_frame(&self) -> FrameId;

    fn waker(&self) -> Result<Waker>;

    /// Called as the profiler starts and stops.
    fn set_sampled(&self, _is_sampled: bool) {}

    /// The stacks that another thread has seen since the last time, each with its nanoseconds.
    fn take_samples(&self) -> Vec<(Vec<ScriptFrame>, u64)> {
        Vec::new()
    }
}

/// A group of the variables that a frame can see.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Locals,
    Captured,
    Globals,
}

/// Takes a variable's name, and its value or the reason why that cannot be read.
pub(crate) type EachVariable<'a> = &'a mut dyn FnMut(&str, Result<In<'_>>);

/// What errors call the text that an editor evaluates.
pub(crate) const EVALUATED: &str = "<debugger>";

/// A language's side of the debugger. It calls `vm::debugger::at_line` and `at_error`.
pub(crate) trait Debuggee {
    /// From now on, the VM's `Agent` hears what scripts print, which still goes where it did.
    fn join(&self) -> Result<()>;

    /// Called when the agent's answers about which code to watch may have changed.
    fn rewatch(&self) -> Result<()>;

    /// Runs `body`, which may use the two methods below on the frames that exist now.
    fn while_stopped(&self, body: &mut dyn FnMut()) -> Result<()> {
        body();
        Ok(())
    }

    /// Visits variables. Of those with one name, the last is the one that the frame sees.
    fn variables(&self, frame: FrameId, scope: Scope, each: EachVariable<'_>) -> Result<()>;

    /// Runs an expression or statements among a frame's variables, which it may assign to. With
    /// [`Scope::Globals`] it sees only those.
    fn evaluate(
        &self,
        frame: FrameId,
        scope: Scope,
        text: &str,
        result: &mut dyn Sink,
    ) -> Result<()>;

    /// Called when a limit has stopped the debugger's own work, so that the script does not notice.
    fn forget_interrupt(&self) {}

    /// A map of a pinned value's attributes, if it has those and is no list or map. Otherwise nil.
    fn attributes(&self, _pinned: crate::handle::Token) -> Result<crate::Object> {
        Ok(crate::Object::default())
    }

    /// An expression whose value is a boolean: whether `if` takes `condition` as true.
    fn truth_of(&self, condition: &str) -> String;
}

pub(crate) fn no_such_frame() -> crate::Error {
    crate::Error::new("that call has ended")
}
