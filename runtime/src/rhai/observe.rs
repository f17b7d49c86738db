//! Rhai's side of the debugger and the profiler. `eval/probe.rs` has what runs with each statement.

use std::sync::Arc;

use super::eval::Frame;
use super::ffi::frames::find_frame;
use super::vm::Runtime;
use crate::Result;
use crate::backend::observe::{
    ANONYMOUS, CallStack, FrameId, Frames, MAX_FRAMES, ScriptFrame, TOP_LEVEL, Waker,
};

impl Runtime {
    fn find_own_frame<R>(&self, mut visit: impl FnMut(&Frame<'_>) -> Option<R>) -> Option<R> {
        find_frame(|it| std::ptr::eq(it.vm, self).then(|| visit(it))?)
    }

    fn describe_frame(&self, frame: &Frame<'_>) -> Option<ScriptFrame> {
        let (defined, file) = (frame.defined(), frame.source.to_string());
        let name = match frame.function?.name.as_str() {
            "" => TOP_LEVEL.to_owned(),
            name if rhai::is_valid_identifier(name) => name.to_owned(),
            _ => (self.state.loader.function_at(&file, defined))
                .unwrap_or_else(|| ANONYMOUS.to_owned()),
        };
        let line = frame.probe.at.get().line().map_or(defined, |it| it as u32);
        Some(ScriptFrame {
            name,
            file,
            defined,
            line,
        })
    }
}

impl CallStack for Runtime {
    fn frames(&self) -> Frames {
        let mut frames = Vec::new();
        self.find_own_frame(|it| {
            frames.push((it.id(), self.describe_frame(it)));
            (frames.len() == MAX_FRAMES).then_some(())
        });
        frames
    }

    fn innermost_frame(&self) -> FrameId {
        self.find_own_frame(|it| Some(it.id())).unwrap_or(0)
    }

    // Each statement looks at the flags.
    fn waker(&self) -> Result<Waker> {
        Ok(Arc::new(|| {}))
    }
}

#[cfg(feature = "debugger")]
mod debugger {
    use super::super::input::Held;
    use super::{Frame, FrameId, Result, Runtime};
    use crate::backend::observe::{Debuggee, EVALUATED, EachVariable, Scope, no_such_frame};
    use crate::binding::Sink;

    impl Runtime {
        fn with_frame<R>(&self, id: FrameId, body: impl Fn(&Frame<'_>) -> R) -> Result<R> {
            let result = self.find_own_frame(|it| (it.id() == id).then(|| body(it)));
            result.ok_or_else(no_such_frame)
        }
    }

    impl Debuggee for Runtime {
        fn join(&self) -> Result<()> {
            self.overhear_print();
            Ok(())
        }

        fn rewatch(&self) -> Result<()> {
            let agent = self.state.observed.agent.get();
            self.is_watched
                .set(agent.is_some_and(|it| it.is_watching()));
            Ok(())
        }

        fn variables(&self, frame: FrameId, scope: Scope, each: EachVariable<'_>) -> Result<()> {
            let _entered = self.enter();
            for (name, value) in self.with_frame(frame, |it| it.copy_variables(scope))? {
                match value {
                    Ok(value) => each(&name, Ok(Held::new(&value).input())),
                    Err(_) => each(&name, Err(super::super::global_scope::locked(&name))),
                }
            }
            Ok(())
        }

        fn evaluate(
            &self,
            frame: FrameId,
            scope: Scope,
            text: &str,
            result: &mut dyn Sink,
        ) -> Result<()> {
            let _entered = self.enter();
            let operations = self.limits.operations.get();
            let value = self.with_frame(frame, |it| it.evaluate_text(scope, text))?;
            self.limits.operations.set(operations);
            let value = value.map_err(|error| self.catch(&error, Some(EVALUATED)))?;
            result.accept(Held::new(&value.flatten()).input())
        }

        fn truth_of(&self, condition: &str) -> String {
            condition.to_owned()
        }
    }
}
