//! Compiling and running script files. Part of this is written in Lua, in `glue/scopes.lua`.

pub(super) mod helpers;
pub(super) mod import;
pub(super) mod outline;
#[cfg(feature = "reload")]
pub(super) mod reload;
pub(super) mod rewrite;
pub(super) mod tokens;

use std::ffi::CString;

use super::load::outline::{Outline, outline};
use super::load::rewrite::Rewriter;
use crate::backend::{Content, Event, Role, Scripts, SourceText};
use crate::lua::prelude::*;

static FELL_THROUGH: u8 = 0;

/// A compiled file, as a precompiled one stores it: its outline, the line on which each function
/// ends, and the bytecode of its chunks. The first chunk has the statements.
type Stored = (Vec<Event>, Vec<u64>, Vec<minicbor::bytes::ByteVec>);

/// Skips a first line that starts with `#`, but not its line break, so line numbers stay right.
pub(super) fn without_shebang(text: &[u8]) -> &[u8] {
    let line = text.split(|&it| it == b'\n').next();
    let shebang = line.filter(|it| it.starts_with(b"#"));
    &text[shebang.map_or(0, <[u8]>::len)..]
}

impl Stack<'_> {
    /// Starts a call of a chunk of the runtime's own, and returns the message handler's index. The
    /// chunk has no line numbers, so errors blame its caller.
    pub fn start_glue(self, source: &'static str) -> Result<c_int> {
        let handler = self.push_handler();
        self.push_glue(source, true)?;
        Ok(handler)
    }

    /// Pushes a list of a file's chunks, and returns its outline.
    fn push_chunks(self, name: &str, text: &[u8], with_makers: bool) -> Result<Outline> {
        let chunk = CString::new(format!("@{name}")).map_err(Error::new)?;
        let text = without_shebang(text);
        // Syntax errors must be about the text as it was written.
        self.push_chunk(&chunk, name, text)?;
        self.pop(1);
        if let Some(line) = super::load::rewrite::line_of_reserved_name(text) {
            let error = error!(Syntax, "names that start with `__yaga_` are reserved");
            return Err(error.with_origin(super::error::origin_at(name, line.try_into().ok())));
        }
        let top = self.top();
        let attempt = |joined_from| {
            self.set_top(top);
            let outline = outline(text, joined_from);
            let rewriter = Rewriter::new(text, &outline);
            let makers = with_makers.then(|| rewriter.makers()).into_iter().flatten();
            self.push_table()?;
            for (text, at) in [rewriter.statements()].into_iter().chain(makers).zip(1..) {
                self.push_chunk(&chunk, name, &text)?;
                self.raw_set_at(top + 1, at)?;
            }
            Ok(outline)
        };
        // A file at Lua's limit of 200 locals has no room for ours, unless it is one statement.
        attempt(usize::MAX).or_else(|_| attempt(0))
    }

    fn push_code(self, name: &str, content: Content<'_>, is_reload: bool) -> Result<Vec<Event>> {
        let (events, last_lines) = match content {
            Content::Source(source) => {
                let outline = self.push_chunks(name, source.bytes(), is_reload)?;
                let last_lines = outline.last_lines();
                (outline.events, last_lines)
            }
            Content::Bytecode(bytes) => {
                let (events, last_lines, chunks): Stored =
                    minicbor::decode(bytes).map_err(Error::new)?;
                self.push_table()?;
                for (chunk, at) in chunks.iter().zip(1..) {
                    self.push_bytecode(name, chunk)?;
                    self.raw_set_at(-2, at)?;
                }
                (events, last_lines)
            }
        };
        let chunks = self.top();
        self.call_helper("new_code", || {
            self.push_copy(chunks);
            self.push_table()?;
            // A line on which several functions end has `false`.
            for (&line, index) in last_lines.iter().zip(0..) {
                match self.has_at(-1, line.cast_signed()) {
                    true => self.push_bool(false),
                    false => self.push_int(index),
                }
                self.raw_set_at(-2, line.cast_signed())?;
            }
            Ok(())
        })?;
        Ok(events)
    }

    pub fn new_scope(self, role: Role, module: Option<(&str, &str)>) -> Result<Object> {
        self.call_helper("new_scope", || {
            self.push_globals();
            self.push_bool(matches!(role, Role::Script | Role::Parameters));
            self.push_bool(role == Role::Script);
            module.map_or(Ok(()), |(name, path)| {
                self.push_text(name).and_then(|()| self.push_text(path))
            })
        })?;
        self.pin_top()
    }

    /// Pushes one of a scope's tables, and returns its index.
    fn push_part(self, scope: Token, part: &str) -> Result<c_int> {
        self.push_root(scope);
        self.get_field(-1, part)?;
        Ok(self.top())
    }
}

impl Scripts for Interpreter {
    fn compile(
        &self,
        name: &str,
        content: Content<'_>,
        _: Role,
        is_reload: bool,
    ) -> Result<(Object, Vec<Event>)> {
        self.with(|stack| {
            let events = stack.push_code(name, content, is_reload)?;
            Ok((stack.pin_top()?, events))
        })
    }

    fn bytecode_version(&self) -> Result<String> {
        let order = cfg!(target_endian = "big").then_some(", big-endian");
        Ok(format!("{VERSION_NAME}{}", order.unwrap_or_default()))
    }

    fn precompile(&self, name: &str, source: &SourceText) -> Result<Vec<u8>> {
        self.with(|stack| {
            let outline = stack.push_chunks(name, source.bytes(), true)?;
            let chunks = (1..=stack.raw_len(-1)).map(|at| {
                stack.raw_get_at(-1, position(at));
                // Names and lines stay, for errors and reloads.
                stack.pop_bytecode(false).map(Into::into)
            });
            let last_lines = outline.last_lines();
            let stored: Stored = (outline.events, last_lines, chunks.collect::<Result<_>>()?);
            minicbor::to_vec(stored).map_err(Error::new)
        })
    }

    fn new_scope(&self, _: Token, role: Role) -> Result<Object> {
        self.with(|stack| stack.new_scope(role, None))
    }

    fn begin_run(&self, scope: Token, code: Token, _: Option<Token>) -> Result<()> {
        self.with(|stack| stack.call_helper_on("begin_run", &[scope, code]))
    }

    fn run_statement(&self, scope: Token, _: Token, index: usize) -> Result<bool> {
        self.with(|stack| {
            let file = stack.push_part(scope, "file")?;
            let (scope, handler) = (file - 1, stack.push_handler());
            stack.raw_get_at(file, position(index + 1));
            // The statement returns this unless it has a `return` of its own.
            stack.push_static(&FELL_THROUGH);
            if stack.get_field(scope, "name")? == api::LUA_TNIL {
                stack.pop(1);
            } else {
                stack.get_field(scope, "path")?;
            }
            stack.call(handler, 1)?;
            let has_returned = stack.userdata(-1).addr() != (&raw const FELL_THROUGH).addr();
            if has_returned {
                stack.set_field(scope, "result")?;
            }
            Ok(has_returned)
        })
    }

    fn end_run(&self, scope: Token) -> Result<()> {
        self.state().report_near_misses();
        self.with(|stack| stack.call_helper_on("end_run", &[scope]))
    }

    fn variable(&self, scope: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        self.with(|stack| {
            if stack.get_field(stack.push_part(scope, "env")?, name)? == api::LUA_TNIL {
                return Ok(false);
            }
            result.accept(stack.input(stack.top())).map(|()| true)
        })
    }

    // Each pin makes the collector work, which with thousands of scripts would cost more than their calls.
    fn call_variable(
        &self,
        scope: Token,
        name: &str,
        args: &[&dyn Argument],
    ) -> Result<Option<bool>> {
        self.with(|stack| {
            let env = stack.push_part(scope, "env")?;
            let handler = stack.push_handler();
            match stack.get_field(env, name)? {
                api::LUA_TNIL => Ok(Some(false)),
                api::LUA_TFUNCTION => stack.call_with(handler, args, &mut []).map(|()| Some(true)),
                _ => Ok(None),
            }
        })
    }

    fn function_names(&self, scope: Token) -> Result<Vec<String>> {
        self.with(|stack| {
            let file_of = |index| stack.declaration(index).map(|it| it.origin.file);
            stack.call_helper_on("chunk_of", &[scope])?;
            let (own, mut names) = (file_of(-1), Vec::new());
            stack.each_key(stack.push_part(scope, "env")?, |key| {
                names.extend(stack.text(key).filter(|_| file_of(key + 1) == own));
                Ok(())
            })?;
            Ok(names)
        })
    }

    fn set_variable(&self, scope: Token, name: &str, value: &dyn Argument) -> Result<()> {
        self.with(|stack| {
            let env = stack.push_part(scope, "env")?;
            value.emit(stack.out())?;
            stack.set_field(env, name)
        })
    }

    fn result(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        self.with(|stack| result.accept(stack.input(stack.push_part(scope, "result")?)))
    }

    fn parameters(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        self.with(|stack| {
            stack.call_helper_on("parameters", &[scope])?;
            result.accept(stack.input(stack.top()))
        })
    }
}
