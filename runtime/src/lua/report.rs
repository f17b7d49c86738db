//! `print`, `warn`, the errors of finalizers, and how values are shown.

use super::error::origin_at;
use super::prelude::*;
use crate::backend::{Appearance, Console};
use crate::{Message, MessageKind};

impl Console for Interpreter {
    fn capture(&self) -> Result<()> {
        self.with(|stack| {
            for (name, body) in [("print", print as fn(Stack<'_>) -> _), ("warn", warn)] {
                if stack.scoped(|_| stack.is_standard(name))? {
                    stack.push_function(0, body)?;
                    stack.replace_global(name)?;
                }
            }
            stack.capture_warnings();
            Ok(())
        })
    }

    fn caller(&self) -> Origin {
        self.with(|stack| Ok(stack.caller())).unwrap_or_default()
    }

    fn traceback(&self) -> Result<String> {
        self.with(|stack| stack.traceback(1))
    }

    fn keywords(&self) -> [&'static str; 3] {
        ["nil", "false", "true"]
    }

    fn appearance(&self, pinned: Token) -> Result<Appearance> {
        self.with(|stack| {
            let (value, mut appearance) = (stack.push_root(pinned), Appearance::default());
            if stack.kind(value).is_some() {
                appearance.label = stack.stringify(value)?;
            } else if !stack.is_table(value) {
                appearance.label = format!("<{}>", stack.type_name(value));
            } else {
                // Only its own entries are shown, since a metatable may be hiding the others.
                if stack.has_metatable(value) {
                    stack.push_table()?;
                    stack.each_key(value, |_| stack.set_under_key(value + 1))?;
                }
                appearance.contents = stack.pin_top()?;
                appearance.address = Some(stack.address(value));
            }
            Ok(appearance)
        })
    }

    fn subclass_name(&self, half: Token) -> Result<Option<String>> {
        self.with(|stack| {
            stack.push_meta(stack.push_script_half(half)?, Meta::Parent);
            Ok(stack.is_subclass(-1).then(|| stack.name_of_type(-1)))
        })
    }
}

impl Stack<'_> {
    /// Whether a global is a function of Lua's library, which unlike the host's has no upvalues.
    fn is_standard(self, name: &str) -> Result<bool> {
        self.push_globals();
        self.get_field(-1, name)?;
        Ok(self.is_c_function(-1) && !self.push_first_upvalue())
    }

    /// Lets a debugger hear `print`. Until the host listens, Lua's own still writes the text.
    #[cfg(feature = "debugger")]
    pub fn overhear_print(self) -> Result<()> {
        if !self.is_standard("print")? {
            return Ok(());
        }
        self.push_function(1, |stack| {
            let agent = stack.state().observed.agent.get();
            let Some(agent) = agent.filter(|_| !stack.state().listener.is_set()) else {
                return print(stack);
            };
            let (count, mut parts) = (stack.top(), Vec::new());
            for index in 1..=count {
                let text = stack.vm().in_script(|| stack.stringify(index))?;
                // So that `__tostring` runs once.
                if stack.bytes(index).is_none() {
                    stack.push_text(&text)?;
                    stack.replace(index);
                }
                parts.push(text);
            }
            agent.hear("stdout", &(parts.join("\t") + "\n"));
            stack.reserve(parts.len())?;
            stack
                .call_at(upvalue(1), &Vec::from_iter(1..=count), 0)
                .map(|()| 0)
        })?;
        self.replace_global("print")
    }

    fn report_arguments(self, kind: MessageKind, separator: &str) -> Result<c_int> {
        let text = |index| self.vm().in_script(|| self.stringify(index));
        let parts = (1..=self.top()).map(text).collect::<Result<Vec<_>>>()?;
        let message = Message::new(kind, parts.join(separator), self.caller());
        self.state().report(&message);
        Ok(0)
    }
}

fn print(stack: Stack<'_>) -> Result<c_int> {
    stack.report_arguments(MessageKind::Print, "\t")
}

fn warn(stack: Stack<'_>) -> Result<c_int> {
    if stack.top() == 1 && stack.bytes(1).is_some_and(|it| is_control(&it)) {
        return Ok(0);
    }
    stack.report_arguments(MessageKind::Warning, "")
}

/// Messages such as `@on` switch Lua's own warnings on and off. We ignore them and report all.
fn is_control(text: &[u8]) -> bool {
    text.starts_with(b"@")
}

impl Interpreter {
    /// Collects the pieces of one of Lua's warnings, such as a finalizer's error, and reports it.
    pub(super) fn add_warning(&self, piece: &str, goes_on: bool) {
        let text = self.warning.take() + piece;
        if goes_on {
            self.warning.set(text);
        } else if !is_control(text.as_bytes()) {
            let _ = catch_panic(|| {
                self.rc().state().report(&warning(&text));
                Ok(())
            });
        }
    }
}

/// Parses `error in __gc (file:line: text)`. Any other text is a plain warning.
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
        Some((origin_at(file, Some(line.parse().ok()?)), text))
    });
    let (origin, text) = located.unwrap_or((Origin::default(), text));
    Error::of(ErrorKind::Script, text).with_origin(origin)
}
