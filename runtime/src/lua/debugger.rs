//! Lua's side of the debugger. Part of it is written in Lua, in `glue/debugger.lua`.
//!
//! A line hook makes a script several times slower, so a thread has one only while it runs a function
//! that is watched. It learns of those from a call hook. While one is further down its stack, it also
//! has a return hook, to learn when that goes on.

use std::ffi::CString;

use super::load::rewrite::SETTER;
use super::prelude::*;
use crate::backend::observe::{
    Debuggee, EVALUATED, EachVariable, FrameId, MAX_FRAMES, Scope, no_such_frame,
};
use crate::vm::debugger::{Agent, at_line};

const CALLS: c_int = api::LUA_MASKCALL;
const RETURNS: c_int = CALLS | api::LUA_MASKRET;
const LINES: c_int = RETURNS | api::LUA_MASKLINE;

impl<'a> Stack<'a> {
    fn watcher(self) -> Option<&'a Agent> {
        self.state()
            .observed
            .agent
            .get()
            .filter(|it| it.is_watching())
    }

    /// Whether the call at a level is watched. `None` if there is none.
    #[inline]
    fn is_watched(self, agent: &Agent, level: c_int) -> Option<bool> {
        self.at_level(level, |call| {
            let is_statement = agent.is_stepping() && call.is_statement();
            call.function().is_some_and(
                |Running {
                     file,
                     first_line,
                     last_line,
                 }| {
                    let last_line = if first_line == 0 { u32::MAX } else { last_line };
                    let defined = if is_statement { 0 } else { first_line };
                    agent.watches(self.state(), file, defined, first_line..=last_line)
                },
            )
        })
    }

    /// Sets the events that this thread needs once it runs the call at `level`.
    pub(super) fn retrace(self, level: c_int) {
        let Some(agent) = self.watcher() else {
            return self.trace(0);
        };
        let levels = (level..).map_while(|it| self.is_watched(agent, it));
        // A very deep stack is taken to have one.
        self.trace(
            match levels
                .enumerate()
                .position(|(count, it)| it || count == MAX_FRAMES)
            {
                Some(0) => LINES,
                Some(_) => RETURNS,
                None => CALLS,
            },
        );
    }

    pub(super) fn on_event(self, event: c_int) {
        let Some(agent) = self.watcher() else {
            return self.trace(0);
        };
        match event {
            api::LUA_HOOKLINE => self.on_line(),
            api::LUA_HOOKRET => match self.is_watched(agent, 1) {
                Some(true) => self.trace(LINES),
                Some(false) if self.traced() != LINES => {}
                _ => self.retrace(1),
            },
            _ if self.is_watched(agent, 0) == Some(true) => self.trace(LINES),
            _ if self.traced() == LINES => self.trace(RETURNS),
            _ => {}
        }
    }

    fn on_line(self) {
        self.at_level(0, |call| {
            let (line, id) = (call.line(), call.id());
            if call.first_parameter().as_deref() != Some(SETTER)
                && let Some(function) = call.function()
            {
                at_line(self.state(), function.file, line, id);
            }
        });
    }

    /// Called by the message handler. `prefix` is the file and line in front of the message.
    pub(super) fn on_error(self, prefix: &str) {
        crate::vm::debugger::at_error(self.state(), || match (self.text(1), self.native(1)) {
            (Some(text), _) => text.strip_prefix(prefix).unwrap_or(&text).to_owned(),
            (_, Ok(Some(native))) if let Some(error) = native.as_exception() => error.message(),
            _ => format!("the script raised a {} value", self.type_name(1)),
        });
    }

    /// Pushes the result of a helper that takes a thread, a level and a scope.
    fn call_helper_in(self, name: &str, frame: FrameId, scope: Scope) -> Result<c_int> {
        self.call_helper(name, || {
            let pushed = self.vm().with_threads(|threads| {
                let level_in = |thread: &Stack<'_>| {
                    (0..)
                        .map_while(|it| thread.at_level(it, |it| it.id()))
                        .position(|it| it == frame)
                };
                let (thread, level) = threads.iter().find_map(|it| Some((it, level_in(it)?)))?;
                Some(
                    self.push_other(*thread)
                        .map(|()| self.push_int(level as i64)),
                )
            });
            pushed.ok_or_else(no_such_frame)??;
            self.push_text(match scope {
                Scope::Locals => "locals",
                Scope::Captured => "captured",
                Scope::Globals => "globals",
            })
        })?;
        Ok(self.top())
    }
}

impl Debuggee for Interpreter {
    fn join(&self) -> Result<()> {
        self.with(|stack| stack.overhear_print())
    }

    fn rewatch(&self) -> Result<()> {
        self.with_threads(|threads| threads.iter().for_each(|it| it.retrace(0)));
        Ok(())
    }

    fn while_stopped(&self, body: &mut dyn FnMut()) -> Result<()> {
        self.with(|stack| stack.on_new_thread(body))
    }

    fn variables(&self, frame: FrameId, scope: Scope, each: EachVariable<'_>) -> Result<()> {
        self.with(|stack| {
            let list = stack.call_helper_in("debugger_variables", frame, scope)?;
            (1..=stack.raw_len(list)).try_for_each(|at| {
                stack.scoped(|_| {
                    stack.raw_get_at(list, position(at));
                    let variable = stack.top();
                    stack.get_field(variable, "name")?;
                    stack.get_field(variable, "value")?;
                    each(
                        &stack.text(variable + 1).unwrap_or_default(),
                        Ok(stack.input(variable + 2)),
                    );
                    Ok(())
                })
            })
        })
    }

    fn evaluate(
        &self,
        frame: FrameId,
        scope: Scope,
        text: &str,
        result: &mut dyn Sink,
    ) -> Result<()> {
        let name = CString::new(format!("@{EVALUATED}")).map_err(Error::new)?;
        self.with(|stack| {
            let loan = stack.call_helper_in("debugger_lend", frame, scope)?;
            let handler = stack.push_handler();
            let push = |text: &str| stack.push_chunk(&name, EVALUATED, text.as_bytes());
            push(&format!("return {text}")).or_else(|_| push(text))?;
            stack.get_field(loan, "env")?;
            stack.set_environment();
            let outcome = stack.call(handler, 1);
            stack.call_helper_at("debugger_take_back", &[loan])?;
            outcome.and_then(|()| result.accept(stack.input(handler + 1)))
        })
    }

    fn truth_of(&self, condition: &str) -> String {
        format!("not not ({condition}\n)")
    }
}
