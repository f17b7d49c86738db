//! `print`, `warn`, and the errors of finalizers.

use std::ffi::{CStr, c_char, c_int, c_void};

use super::ffi::stack::Stack;
use super::ffi::trampoline::Gate;
use super::ffi::version::ffi;
use super::vm::Interpreter;
use crate::backend::{Backend, Console};
use crate::sys::{Origin, catch_panic};
use crate::{Error, ErrorKind, Message, MessageKind, Result};

impl Console for Interpreter {
    fn capture(&self) -> Result<()> {
        self.with(|stack| {
            if stack.is_standard("print")? {
                stack.push_function(0, print)?;
                stack.lend_global("print")?;
            }
            if stack.is_standard("warn")? {
                stack.push_function(0, warn)?;
                stack.lend_global("warn")?;
            }
            let gate = self.gate.get().cast_mut().cast();
            // SAFETY: it never raises, and the gate lasts as long as the Lua.
            unsafe { ffi::lua_setwarnf(stack.state, Some(hear), gate) };
            Ok(())
        })
    }

    fn caller(&self) -> Origin {
        self.with(|stack| Ok(stack.caller())).unwrap_or_default()
    }
}

impl Stack<'_> {
    /// Whether a global is a function of Lua's library, which unlike the host's has no upvalues.
    fn is_standard(self, name: &str) -> Result<bool> {
        let top = self.top();
        self.push_globals();
        self.get_field(-1, name)?;
        // SAFETY: neither raises.
        let is_standard = unsafe {
            ffi::lua_iscfunction(self.state, -1) != 0
                && ffi::lua_getupvalue(self.state, -1, 1).is_null()
        };
        self.set_top(top);
        Ok(is_standard)
    }

    fn say(self, kind: MessageKind, separator: &str) -> Result<c_int> {
        let text = |index| self.vm.in_script(|| self.stringify(index));
        let parts = (1..=self.top()).map(text).collect::<Result<Vec<_>>>()?;
        let message = Message::new(kind, parts.join(separator), self.caller());
        self.vm.state().report(&message);
        Ok(0)
    }
}

fn print(stack: Stack<'_>) -> Result<c_int> {
    stack.say(MessageKind::Print, "\t")
}

fn warn(stack: Stack<'_>) -> Result<c_int> {
    if stack.top() == 1 && stack.bytes(1).is_some_and(is_control) {
        return Ok(0);
    }
    stack.say(MessageKind::Warning, "")
}

/// Lua's own warnings start switched off, by messages such as `@on`. A callback gets them all.
fn is_control(text: &[u8]) -> bool {
    text.starts_with(b"@")
}

/// Lua's warning function, which gets a finalizer's error in pieces.
unsafe extern "C-unwind" fn hear(gate: *mut c_void, piece: *const c_char, goes_on: c_int) {
    // SAFETY: `capture` passed the gate, and Lua passes a C string.
    let (gate, piece) = unsafe { (&*gate.cast::<Gate>(), CStr::from_ptr(piece)) };
    let Ok(vm) = gate.vm() else { return };
    let text = vm.warning.take() + &*piece.to_string_lossy();
    if goes_on != 0 {
        vm.warning.set(text);
    } else if !is_control(text.as_bytes()) {
        let _ = catch_panic(|| {
            vm.rc().state().report(&warning(&text));
            Ok(())
        });
    }
}

/// Takes `error in __gc (file:line: text)` apart.
fn warning(text: &str) -> Message {
    let inner = || Some(text.strip_prefix("error in __gc")?.split_once('(')?.1);
    let Some(text) = inner().and_then(|it| it.strip_suffix(')')) else {
        return Message::new(MessageKind::Warning, text, Origin::default());
    };
    Message::of_error(located(text))
}

/// The error whose text may start with `file:line: `.
pub(super) fn located(text: &str) -> Error {
    let located = text.split_once(": ").and_then(|(place, text)| {
        let (file, line) = place.rsplit_once(':')?;
        let origin = Origin {
            file: Some(file.to_owned()),
            line: Some(line.parse().ok()?),
            traceback: None,
        };
        Some((origin, text))
    });
    let (origin, text) = located.unwrap_or((Origin::default(), text));
    Error::of(ErrorKind::Script, text).with_origin(origin)
}
