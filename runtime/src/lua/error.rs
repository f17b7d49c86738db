//! Converts errors between Rust and Lua, and finds the script line that caused them.

use super::prelude::*;

/// How many frames are searched for a script's line.
const MAX_FRAMES: c_int = 32;

/// Where an error was raised.
#[derive(Clone, Default)]
pub(crate) struct ErrorSite {
    origin: Origin,
    /// The `file:line: ` that Lua would put in front of a message from there.
    prefix: String,
}

/// A script's error that one of our functions is raising again.
pub(crate) struct Rethrown {
    function: usize,
    origin: Origin,
}

impl Stack<'_> {
    fn function_at(self, level: c_int) -> Option<usize> {
        self.push_function_at(level)
            .then(|| (self.address(-1), self.pop(1)).0)
    }

    /// The running line and its traceback. It is for a hook, which has no frame of its own.
    pub fn running_at(self) -> Origin {
        Origin {
            traceback: self.traceback(0).ok(),
            ..self.sites(0).next().unwrap_or_default().origin
        }
    }

    /// The lines that scripts are at, from `level` of the call stack outwards.
    fn sites(self, level: c_int) -> impl Iterator<Item = ErrorSite> {
        let frames = (level..MAX_FRAMES).map_while(move |level| self.frame(level));
        frames.filter_map(|frame| {
            Some(ErrorSite {
                origin: origin_at(&frame.file, Some(frame.line.try_into().ok()?)),
                prefix: format!("{}:{}: ", frame.short_source, frame.line),
            })
        })
    }

    /// Each top-level statement of a file runs as a function. This renames those to "main chunk".
    pub fn name_statements(self, mut traceback: String) -> String {
        for (level, frame) in (0..MAX_FRAMES).map_while(|it| Some((it, self.frame(it)?))) {
            let first_local = self.push_local(level, 1).inspect(|_| self.pop(1));
            if first_local.as_deref() == Some(super::load::rewrite::STATEMENT) {
                let (file, line) = (frame.short_source, frame.line);
                let own = format!(":{line}: in function <{file}:{}>", frame.line_defined);
                if let Some(at) = traceback.rfind(&own) {
                    traceback.replace_range(at..at + own.len(), &format!(":{line}: in main chunk"));
                }
            }
        }
        traceback
    }

    /// The line of the script that called the running function.
    pub fn caller(self) -> Origin {
        self.sites(1).next().unwrap_or_default().origin
    }

    /// Pushes the message handler, which notes where an error arose and leaves its value alone.
    pub fn push_new_handler(self) -> Result<()> {
        self.push_function(0, |stack| {
            let message = stack.bytes(1).unwrap_or_default();
            let site = match stack.vm().rethrown.take() {
                Some(Rethrown { function, origin }) if stack.function_at(1) == Some(function) => {
                    let prefix = origin.line.and_then(|it| prefix_ending_at(&message, it));
                    let prefix = prefix.unwrap_or_default();
                    ErrorSite { origin, prefix }
                }
                _ => {
                    let is_blamed = |it: &ErrorSite| message.starts_with(it.prefix.as_bytes());
                    let blamed = stack.sites(1).find(is_blamed);
                    let mut site = blamed.or_else(|| stack.sites(1).next()).unwrap_or_default();
                    site.origin.traceback = stack.traceback(1).ok();
                    #[cfg(feature = "debugger")]
                    stack.on_error(&site.prefix);
                    site
                }
            };
            stack.vm().error_site.set(Some(site));
            stack.set_top(1);
            Ok(1)
        })
    }

    /// Starts a call: pushes the message handler, and returns its index for [`call`](Self::call).
    #[inline]
    pub fn push_handler(self) -> c_int {
        self.push_registry_table(Handler);
        self.top()
    }

    /// The error for the value on top, which a script raised.
    #[cold]
    pub fn script_error(self, status: c_int) -> Error {
        let ErrorSite { origin, prefix } = self.vm().error_site.take().unwrap_or_default();
        if status == api::LUA_ERRMEM {
            return error!(Memory, "not enough memory");
        }
        let index = self.top();
        let error = match (self.bytes(index), self.native(index)) {
            (Some(bytes), _) => {
                let text = bytes.strip_prefix(prefix.as_bytes()).unwrap_or(&bytes);
                let text = String::from_utf8_lossy(text);
                if REFUSED_YIELDS.contains(&&*text) {
                    let message =
                        format!("cannot yield inside a function that Rust called ({text})");
                    return Error::of(ErrorKind::Script, message).with_origin(origin);
                }
                Error::of(ErrorKind::Script, text)
            }
            (None, Ok(Some(native))) if let Some(error) = native.as_exception() => error,
            (None, Ok(Some(_))) => self.describe(index),
            (None, _) => match self.error_from_mlua(index) {
                Some(error) if error.file().is_some() || error.value().is_some() => return error,
                Some(error) => error,
                None => self.describe(index),
            },
        };
        match self.input(index).pin() {
            Ok(value) => error.with_origin(origin).raised_as(value),
            Err(_) => error.with_origin(origin),
        }
    }

    /// The error on top, which no message handler has seen.
    pub fn unhandled_error(self, status: c_int) -> Error {
        self.vm().error_site.take();
        match self.text(-1) {
            Some(text) if status != api::LUA_ERRMEM => super::report::located(&text),
            _ => self.script_error(status),
        }
    }

    fn describe(self, index: c_int) -> Error {
        if (self.type_at(index) <= api::LUA_TNUMBER || self.has_metafield(index, "__tostring"))
            && let Ok(text) = self.vm().in_script(|| self.stringify(index))
        {
            return Error::of(ErrorKind::Script, text);
        }
        let kind = self.type_name(index);
        error!(Script, "the script raised a {kind} value")
    }

    /// The error for the compiler's message on top.
    #[cold]
    pub fn syntax_error(self, status: c_int, file: &str) -> Error {
        let text = self.pop_lossy();
        if status == api::LUA_ERRMEM {
            return Error::of(ErrorKind::Memory, text);
        }
        // Lua shortens a long file name, so look for the first `:<number>: `.
        let located = text.match_indices(": ").find_map(|(at, _)| {
            let line = text[..at].rsplit_once(':')?.1.parse().ok()?;
            Some((Some(line), &text[at + 2..]))
        });
        let (line, message) = located.unwrap_or((None, &text));
        Error::of(ErrorKind::Syntax, message).with_origin(origin_at(file, line))
    }

    /// Leaves on top the value that the running function must raise for `error`.
    #[cold]
    #[inline(never)]
    pub fn prepare_to_raise(self, error: Error) {
        self.set_top(0);
        let raised = catch_panic(|| {
            let is_same = self.push_raised(&error)?;
            let origin = error.origin().clone();
            // Dropping the error can run scripts, which may raise errors of their own.
            drop(error);
            let is_rethrown = is_same && origin.file.is_some();
            let function = self.function_at(0).filter(|_| is_rethrown);
            Ok(function.map(|function| Rethrown { function, origin }))
        });
        self.vm().rethrown.set(raised.unwrap_or_else(|failure| {
            self.set_top(0);
            self.push_text_or_failure(&failure.message());
            None
        }));
    }

    /// Pushes the value for `error`, and returns whether it stands for one that a script raised.
    pub fn push_raised(self, error: &Error) -> Result<bool> {
        let value = error.value();
        if let Some(token) = value.and_then(|it| it.token_in(self.state())) {
            self.push_root(token);
            return Ok(true);
        }
        if value.is_some_and(Object::is_nil) {
            self.push_nil();
            return Ok(true);
        }
        if let Some(thrown) = error.thrown() {
            thrown.record.emit(&*thrown.value, self.out())?;
            return Ok(true);
        }
        let here = self.sites(1).next().unwrap_or_default().prefix;
        self.push_text_or_failure(&format!("{here}{}", error.with_causes()));
        Ok(false)
    }
}

pub(super) fn origin_at(file: &str, line: Option<u32>) -> Origin {
    Origin {
        file: Some(file.to_owned()),
        line,
        traceback: None,
    }
}

const REFUSED_YIELDS: [&str; 2] = [
    "attempt to yield across a C-call boundary",
    "attempt to yield from outside a coroutine",
];

/// The start of `message`, if that is a file and this line.
fn prefix_ending_at(message: &[u8], line: u32) -> Option<String> {
    let (message, end) = (String::from_utf8_lossy(message), format!(":{line}: "));
    let (file, _) = message.split_once(&end)?;
    (!file.contains(": ")).then(|| format!("{file}{end}"))
}
