//! Script files. `scopes.lua` holds what is easier said in Lua.

pub(super) mod helpers;
pub(super) mod import;
pub(super) mod outline;
pub(super) mod reload;
pub(super) mod rewrite;
pub(super) mod tokens;

use std::ffi::{CStr, CString, c_int, c_void};

use super::ffi::protect::{State, protected};
use super::ffi::registry::{Shelf, position};
use super::ffi::stack::Stack;
use super::ffi::version::{NAME, ffi};
use super::load::outline::{Outline, outline};
use super::load::rewrite::Rewriter;
use super::vm::Interpreter;
use crate::backend::{Content, Event, Role, Scripts, SourceText};
use crate::binding::{Argument, Sink};
use crate::handle::Token;
use crate::sys::Origin;
use crate::{Error, ErrorKind, Object, Result};

static FELL_THROUGH: u8 = 0;

/// A compiled file, as a precompiled one stores it: its outline, the line on which each function
/// ends, and the bytecode of its chunks. The first chunk has the statements.
type Stored = (Vec<Event>, Vec<u64>, Vec<minicbor::bytes::ByteVec>);

/// The line's end stays, so that lines keep their numbers.
pub(super) fn without_shebang(text: &[u8]) -> &[u8] {
    let line = text.split(|&it| it == b'\n').next();
    &text[line
        .filter(|it| it.starts_with(b"#"))
        .map_or(0, <[u8]>::len)..]
}

impl Stack<'_> {
    pub fn push_root(self, token: Token) -> Result<()> {
        self.fetch(Shelf::Roots, token);
        Ok(())
    }

    pub fn pin_top(self) -> Result<Object> {
        self.input(self.top()).pin()
    }

    /// Compiles text, or with `is_binary` loads bytecode that can be trusted.
    pub fn push_chunk(self, chunk: &CStr, file: &str, code: &[u8], is_binary: bool) -> Result<()> {
        let (start, mode) = (code.as_ptr().cast(), if is_binary { c"b" } else { c"t" });
        // SAFETY: loading protects itself.
        match unsafe {
            ffi::luaL_loadbufferx(self.state, start, code.len(), chunk.as_ptr(), mode.as_ptr())
        } {
            ffi::LUA_OK => Ok(()),
            status => Err(self.syntax_error(status, file)),
        }
    }

    /// Pushes a chunk of the runtime's own. It has no line numbers, so errors blame its caller.
    pub fn push_own_chunk(self, source: &str) -> Result<()> {
        self.push_chunk(c"=[yaga]", "[yaga]", source.as_bytes(), false)?;
        let code = self.pop_bytecode(true)?;
        self.push_chunk(c"=[yaga]", "[yaga]", &code, true)
    }

    pub fn pop_bytecode(self, strips: bool) -> Result<Vec<u8>> {
        unsafe extern "C-unwind" fn write(
            _: State,
            start: *const c_void,
            len: usize,
            bytes: *mut c_void,
        ) -> c_int {
            if len > 0 {
                // SAFETY: Lua passes `len` bytes, and the vector that it was given below.
                unsafe {
                    let piece = std::slice::from_raw_parts(start.cast::<u8>(), len);
                    (*bytes.cast::<Vec<u8>>()).extend_from_slice(piece);
                }
            }
            0
        }

        let mut bytes = Vec::new();
        let target = (&raw mut bytes).cast();
        // SAFETY: the closure owns nothing.
        let status = unsafe {
            protected(self.state, 1, 0, |state| {
                _ = ffi::lua_dump(state, write, target, strips.into());
            })
        };
        match status {
            ffi::LUA_OK => Ok(bytes),
            _ => Err(Error::of(ErrorKind::Memory, "not enough memory")),
        }
    }

    /// Pushes a list of a file's chunks, and returns its outline.
    fn push_chunks(self, name: &str, text: &[u8], with_makers: bool) -> Result<Outline> {
        let (chunk, text) = (
            CString::new(format!("@{name}")).map_err(Error::new)?,
            without_shebang(text),
        );
        // Syntax errors must be about the text as it was written.
        self.push_chunk(&chunk, name, text, false)?;
        self.pop(1);
        if let Some(line) = super::load::rewrite::line_of_reserved_name(text) {
            let origin = Origin {
                file: Some(name.to_owned()),
                line: line.try_into().ok(),
                traceback: None,
            };
            return Err(Error::of(
                ErrorKind::Syntax,
                "names that start with `__yaga_` are reserved",
            )
            .with_origin(origin));
        }
        let top = self.top();
        let attempt = |joined_from| {
            self.set_top(top);
            let outline = outline(text, joined_from);
            let rewriter = Rewriter::new(text, &outline);
            let makers = if with_makers {
                rewriter.makers()
            } else {
                Vec::new()
            };
            self.push_table()?;
            for (text, at) in [rewriter.statements()].into_iter().chain(makers).zip(1..) {
                self.push_chunk(&chunk, name, &text, false)?;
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
                (
                    outline.events,
                    outline
                        .functions
                        .iter()
                        .map(|it| it.lines.1 as u64)
                        .collect(),
                )
            }
            Content::Bytecode(bytes) => {
                let (events, last_lines, chunks): Stored =
                    minicbor::decode(bytes).map_err(Error::new)?;
                self.push_table()?;
                for (chunk, at) in chunks.iter().zip(1..) {
                    self.push_chunk(c"=?", name, chunk, true)?;
                    self.raw_set_at(-2, at)?;
                }
                (events, last_lines)
            }
        };
        let chunks = self.top();
        self.help("new_code", || {
            self.push_copy(chunks);
            self.push_table()?;
            // A line on which several functions end has `false`.
            for (&line, index) in last_lines.iter().zip(0..) {
                let is_first = self.raw_get_at(-1, line.cast_signed()) == ffi::LUA_TNIL;
                self.pop(1);
                if is_first {
                    self.push_int(index)
                } else {
                    self.push_bool(false)
                }
                self.raw_set_at(-2, line.cast_signed())?;
            }
            Ok(())
        })?;
        Ok(events)
    }

    pub fn new_scope(self, role: Role, module: Option<(&str, &str)>) -> Result<Object> {
        self.help("new_scope", || {
            self.push_globals();
            self.push_bool(matches!(role, Role::Script | Role::Parameters));
            self.push_bool(role == Role::Script);
            module.map_or(Ok(()), |(name, path)| {
                self.push_text(name).and_then(|()| self.push_text(path))
            })
        })?;
        self.pin_top()
    }

    /// Pushes one of a scope's tables, and gives its index.
    fn push_part(self, scope: Token, part: &str) -> Result<c_int> {
        self.fetch(Shelf::Roots, scope);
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
        let order = if cfg!(target_endian = "big") {
            ", big-endian"
        } else {
            ""
        };
        Ok(format!("{NAME}{order}"))
    }

    fn precompile(&self, name: &str, source: &SourceText) -> Result<Vec<u8>> {
        self.with(|stack| {
            let outline = stack.push_chunks(name, source.bytes(), true)?;
            let chunks = (1..=stack.raw_len(-1)).map(|at| {
                stack.raw_get_at(-1, position(at));
                // Names and lines stay, for errors and reloads.
                stack.pop_bytecode(false).map(Into::into)
            });
            let last_lines = outline
                .functions
                .iter()
                .map(|it| it.lines.1 as u64)
                .collect();
            let stored: Stored = (outline.events, last_lines, chunks.collect::<Result<_>>()?);
            minicbor::to_vec(stored).map_err(Error::new)
        })
    }

    fn new_scope(&self, _: Token, role: Role) -> Result<Object> {
        self.with(|stack| stack.new_scope(role, None))
    }

    fn begin_run(&self, scope: Token, code: Token, _: Option<Token>) -> Result<()> {
        self.with(|stack| {
            stack.help("begin_run", || {
                stack.push_root(scope).and(stack.push_root(code))
            })
        })
    }

    fn run_statement(&self, scope: Token, _: Token, index: usize) -> Result<bool> {
        self.with(|stack| {
            let file = stack.push_part(scope, "file")?;
            let (scope, handler) = (file - 1, stack.push_handler());
            stack.raw_get_at(file, position(index + 1));
            // The statement returns this unless it has a `return` of its own.
            stack.push_static(&FELL_THROUGH);
            if stack.get_field(scope, "name")? == ffi::LUA_TNIL {
                stack.pop(1);
            } else {
                stack.get_field(scope, "path")?;
            }
            stack.call(handler, 1)?;
            let has_returned = stack.userdata(-1).addr() != (&raw const FELL_THROUGH).addr();
            has_returned
                .then(|| stack.set_field(scope, "result"))
                .transpose()?;
            Ok(has_returned)
        })
    }

    fn end_run(&self, scope: Token) -> Result<()> {
        self.with(|stack| stack.help("end_run", || stack.push_root(scope)))
    }

    fn variable(&self, scope: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        self.with(|stack| {
            if stack.get_field(stack.push_part(scope, "env")?, name)? == ffi::LUA_TNIL {
                return Ok(false);
            }
            result.accept(stack.input(stack.top())).map(|()| true)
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
        self.with(|stack| {
            stack.push_part(scope, "result")?;
            result.accept(stack.input(stack.top()))
        })
    }

    fn parameters(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        self.with(|stack| {
            stack.help("parameters", || stack.push_root(scope))?;
            result.accept(stack.input(stack.top()))
        })
    }
}
