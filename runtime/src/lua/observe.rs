//! Lua's call stack, for the debugger and the profiler.

use super::load::rewrite::STATEMENT;
use super::prelude::*;
use crate::backend::observe::{
    ANONYMOUS, CallStack, FrameId, Frames, MAX_FRAMES, ScriptFrame, TOP_LEVEL, Waker,
};

impl Level<'_> {
    /// Each top-level statement of a file runs as a function.
    pub fn is_statement(&self) -> bool {
        self.first_parameter().as_deref() == Some(STATEMENT)
    }

    fn frame(&mut self, vm: &Interpreter) -> Option<ScriptFrame> {
        let Running {
            file, first_line, ..
        } = self.function()?;
        let file = String::from_utf8_lossy(file).into_owned();
        let defined = if self.is_statement() { 0 } else { first_line };
        let name = match defined {
            0 => Some(TOP_LEVEL.to_owned()),
            _ => (vm.state().loader.function_at(&file, defined))
                .or_else(|| self.called_as().filter(|it| it != "?"))
                .or_else(|| self.global_name()),
        };
        let name = name.unwrap_or_else(|| ANONYMOUS.to_owned());
        Some(ScriptFrame {
            name,
            file,
            defined,
            line: self.line(),
        })
    }
}

impl CallStack for Interpreter {
    fn frames(&self) -> Frames {
        self.with_threads(|threads| {
            let all = threads.iter().flat_map(|thread| {
                (0..).map_while(|level| thread.at_level(level, |it| (it.id(), it.frame(self))))
            });
            all.take(MAX_FRAMES).collect()
        })
    }

    fn innermost_frame(&self) -> FrameId {
        self.innermost_call().unwrap_or(0)
    }

    fn waker(&self) -> Result<Waker> {
        waker()
    }
}
