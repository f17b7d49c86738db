//! Script files. `units.lua` and `reload.lua` hold what is easier said in Lua.

use std::ffi::{CStr, CString, c_int, c_void};

use super::protect::{State, protected};
use super::stack::Stack;
use super::vault::Shelf;
use super::version::{NAME, ffi};
use super::vm::Interpreter;
use crate::load::{Content, Role, Scripts};
use crate::script::{Argument, Sink, Token};
use crate::vm::SourceText;
use crate::{Error, ErrorKind, Object, Result};

/// Gives each call of one chunk globals of its own. It adds no line.
const PROLOGUE: &str = "local _ENV = _ENV; ";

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

    fn pin_top(self) -> Result<Object> {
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

    fn pop_bytecode(self, strips: bool) -> Result<Vec<u8>> {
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

    fn push_file(self, name: &str, content: Content<'_>) -> Result<()> {
        let chunk = CString::new(format!("@{name}")).map_err(Error::new)?;
        match content {
            Content::Source(source) => {
                let text = [PROLOGUE.as_bytes(), without_shebang(source.bytes())].concat();
                self.push_chunk(&chunk, name, &text, false)
            }
            Content::Bytecode(bytes) => self.push_chunk(&chunk, name, bytes, true),
        }
    }

    pub fn new_unit(self, role: Role, module: Option<(&str, &str)>) -> Result<Object> {
        self.help("new_unit", || {
            self.push_globals();
            self.push_bool(matches!(role, Role::Script | Role::Parameters));
            self.push_bool(role == Role::Script);
            module.map_or(Ok(()), |(name, path)| {
                self.push_text(name).and_then(|()| self.push_text(path))
            })
        })?;
        self.pin_top()
    }

    /// Calls the chunk of the run on top, which a helper has begun.
    fn finish_run(self) -> Result<()> {
        let run = self.top();
        let call = || {
            let handler = self.push_handler();
            self.get_field(run, "chunk")?;
            self.get_field(run, "unit")?;
            if self.get_field(-1, "name")? == ffi::LUA_TNIL {
                self.pop(2);
            } else {
                self.get_field(-2, "path")?;
                self.remove(-3);
            }
            self.call(handler, 1)
        };
        let ran = call();
        if ran.is_err() {
            self.push_nil();
        }
        let result = self.top();
        let ended = self.help("end_run", || {
            self.push_copy(run);
            self.push_copy(result);
            Ok(())
        });
        ran.and(ended)
    }

    /// Pushes one of a unit's tables, and gives its index.
    fn push_part(self, unit: Token, part: &str) -> Result<c_int> {
        self.fetch(Shelf::Roots, unit);
        self.get_field(-1, part)?;
        Ok(self.top())
    }
}

impl Scripts for Interpreter {
    fn compile(&self, name: &str, content: Content<'_>, _: Role) -> Result<Object> {
        self.with(|stack| {
            stack
                .push_file(name, content)
                .and_then(|()| stack.pin_top())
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
            stack.push_file(name, Content::Source(source))?;
            // Names and lines stay, for errors and reloads.
            stack.pop_bytecode(false)
        })
    }

    fn new_unit(&self, _: Token, role: Role) -> Result<Object> {
        self.with(|stack| stack.new_unit(role, None))
    }

    fn run_unit(&self, unit: Token, code: Token) -> Result<()> {
        self.with(|stack| {
            stack.help("begin_run", || {
                stack.push_root(unit).and(stack.push_root(code))
            })?;
            stack.finish_run()
        })
    }

    fn variable(&self, unit: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        self.with(|stack| {
            if stack.get_field(stack.push_part(unit, "env")?, name)? == ffi::LUA_TNIL {
                return Ok(false);
            }
            result.accept(stack.input(stack.top())).map(|()| true)
        })
    }

    fn set_variable(&self, unit: Token, name: &str, value: &dyn Argument) -> Result<()> {
        self.with(|stack| {
            let env = stack.push_part(unit, "env")?;
            value.emit(stack.out())?;
            stack.set_field(env, name)
        })
    }

    fn result(&self, unit: Token, result: &mut dyn Sink) -> Result<()> {
        self.with(|stack| {
            stack.raw_get_at(stack.push_part(unit, "box")?, 1);
            result.accept(stack.input(stack.top()))
        })
    }

    fn parameters(&self, unit: Token, result: &mut dyn Sink) -> Result<()> {
        self.with(|stack| {
            stack.help("parameters", || stack.push_root(unit))?;
            result.accept(stack.input(stack.top()))
        })
    }

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object> {
        self.with(|stack| {
            stack.help("begin_reload", || {
                stack.push_root(old).and(stack.push_root(new))
            })?;
            stack.pin_top()
        })
    }

    fn rerun(&self, reload: Token, unit: Token) -> Result<()> {
        self.with(|stack| {
            stack.help("begin_rerun", || {
                stack.push_root(reload).and(stack.push_root(unit))
            })?;
            stack.finish_run()
        })
    }

    fn end_reload(&self, reload: Token, succeeded: bool) -> Result<()> {
        self.with(|stack| {
            stack.help("end_reload", || {
                stack.push_root(reload)?;
                stack.push_bool(succeeded);
                Ok(())
            })
        })
    }
}
