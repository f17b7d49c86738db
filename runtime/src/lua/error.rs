//! Errors on their way into Lua and out of it.

use std::ffi::{CStr, c_int, c_void};

use super::ffi::registry::Shelf;
use super::ffi::stack::Stack;
use super::ffi::version::ffi;
use crate::backend::Backend;
use crate::sys::{Origin, catch_panic};
use crate::{Error, ErrorKind, Result};

/// How many frames are searched for a script's line.
const NEAREST_FRAMES: c_int = 32;

/// Where an error was raised.
#[derive(Clone, Default)]
pub(super) struct Caught {
    origin: Origin,
    /// The `file:line: ` that Lua would put in front of a message from there.
    prefix: String,
}

/// A script's error that one of our functions is raising again.
pub(super) struct Relayed {
    function: *const c_void,
    origin: Origin,
}

impl Stack<'_> {
    /// Describes a level of the call stack. With `f` among `options` it pushes the function.
    fn frame(self, level: c_int, options: &CStr) -> Option<ffi::lua_Debug> {
        // SAFETY: zeroes are valid for every field, and the options used here allocate nothing.
        unsafe {
            let mut frame = std::mem::zeroed();
            let found = ffi::lua_getstack(self.state, level, &raw mut frame) != 0
                && ffi::lua_getinfo(self.state, options.as_ptr(), &raw mut frame) != 0;
            found.then_some(frame)
        }
    }

    fn function_at(self, level: c_int) -> Option<*const c_void> {
        self.frame(level, c"f")?;
        let function = self.identity(-1);
        self.pop(1);
        Some(function)
    }

    /// The lines that scripts are at, from the innermost.
    fn places(self) -> impl Iterator<Item = Caught> {
        self.places_from(1)
    }

    /// Where the script is, for a hook.
    pub fn running_at(self) -> Origin {
        Origin {
            traceback: self.traceback_from(0).ok(),
            ..self.places_from(0).next().unwrap_or_default().origin
        }
    }

    fn places_from(self, level: c_int) -> impl Iterator<Item = Caught> {
        (level..NEAREST_FRAMES)
            .map_while(move |level| self.frame(level, c"Sl"))
            .filter_map(|frame| {
                let line = u32::try_from(frame.currentline).ok()?;
                // SAFETY: `S` gave both a C string, and the function that owns one is still running.
                let [source, short] = [frame.source, frame.short_src.as_ptr()]
                    .map(|it| unsafe { CStr::from_ptr(it) });
                let (source, short) = (source.to_string_lossy(), short.to_string_lossy());
                let file = source.strip_prefix('@').unwrap_or(&short).to_owned();
                let origin = Origin {
                    file: Some(file),
                    line: Some(line),
                    traceback: None,
                };
                Some(Caught {
                    origin,
                    prefix: format!("{short}:{line}: "),
                })
            })
    }

    /// Calls the functions that stand for a file's top-level statements what Lua would call them.
    pub fn name_statements(self, mut traceback: String) -> String {
        for frame in (0..NEAREST_FRAMES).map_while(|level| self.frame(level, c"Sl")) {
            // SAFETY: the frame is running, and asking for a local that is there pushes its value.
            let first = unsafe { ffi::lua_getlocal(self.state, &raw const frame, 1) };
            if first.is_null() {
                continue;
            }
            self.pop(1);
            // SAFETY: both are C strings of a function that is still running.
            let [first, file] =
                [first, frame.short_src.as_ptr()].map(|it| unsafe { CStr::from_ptr(it) });
            if first.to_bytes() == super::load::rewrite::STATEMENT.as_bytes() {
                let (file, line) = (file.to_string_lossy(), frame.currentline);
                let own = format!(":{line}: in function <{file}:{}>", frame.linedefined);
                if let Some(at) = traceback.rfind(&own) {
                    traceback.replace_range(at..at + own.len(), &format!(":{line}: in main chunk"));
                }
            }
        }
        traceback
    }

    /// The line of the script that called the running function.
    pub fn caller(self) -> Origin {
        self.places().next().unwrap_or_default().origin
    }

    /// Pushes the message handler, which notes where an error arose and leaves its value alone.
    pub fn push_new_handler(self) -> Result<()> {
        self.push_function(0, |stack| {
            let message = stack.bytes(1).unwrap_or_default();
            let blamed = stack
                .places()
                .find(|it| message.starts_with(it.prefix.as_bytes()));
            let caught = match stack.vm.relayed.take() {
                Some(relayed) if stack.function_at(1) == Some(relayed.function) => {
                    let prefix = relayed
                        .origin
                        .line
                        .and_then(|line| prefix_ending_at(message, line));
                    Caught {
                        origin: relayed.origin,
                        prefix: prefix.unwrap_or_default(),
                    }
                }
                _ => {
                    let mut caught = blamed.or_else(|| stack.places().next()).unwrap_or_default();
                    caught.origin.traceback = stack.traceback().ok();
                    caught
                }
            };
            stack.vm.caught.set(Some(caught));
            stack.set_top(1);
            Ok(1)
        })
    }

    /// Starts a call: pushes the message handler, and gives its index for [`call`](Self::call).
    #[inline]
    pub fn push_handler(self) -> c_int {
        self.push_shelf(Shelf::Handler);
        self.top()
    }

    /// Calls the function just above `handler` with everything above that.
    #[inline(always)]
    pub fn call(self, handler: c_int, results: c_int) -> Result<()> {
        self.call_counted(handler, self.top() - handler - 1, results)
    }

    /// The same, for a caller that knows how many arguments are above the function.
    #[inline(always)]
    pub fn call_counted(self, handler: c_int, args: c_int, results: c_int) -> Result<()> {
        debug_assert_eq!(args, self.top() - handler - 1);
        let status = self.vm.in_script(
            #[inline(always)]
            // SAFETY: the call is protected, and the caller reserved room for the results.
            move || unsafe { ffi::lua_pcall(self.state, args, results, handler) },
        );
        match status {
            ffi::LUA_OK => Ok(()),
            status => Err(self.script_error(status)),
        }
    }

    /// The error for the value on top, which a script raised.
    #[cold]
    pub fn script_error(self, status: c_int) -> Error {
        let caught = self.vm.caught.take();
        if status == ffi::LUA_ERRMEM {
            return Error::of(ErrorKind::Memory, "not enough memory");
        }
        let (Caught { origin, prefix }, index) = (caught.unwrap_or_default(), self.top());
        let error = match (self.bytes(index), self.native(index)) {
            (Some(bytes), _) => {
                let text =
                    String::from_utf8_lossy(bytes.strip_prefix(prefix.as_bytes()).unwrap_or(bytes));
                if is_refused_yield(&text) {
                    let message =
                        format!("cannot yield inside a function that Rust called ({text})");
                    return Error::of(ErrorKind::Script, message).with_origin(origin);
                }
                Error::of(ErrorKind::Script, text)
            }
            (None, Ok(Some(native))) => native
                .as_exception()
                .unwrap_or_else(|| self.describe(index)),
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

    fn describe(self, index: c_int) -> Error {
        let readable =
            self.type_at(index) <= ffi::LUA_TNUMBER || self.has_metafield(index, "__tostring");
        let text = readable
            .then(|| self.vm.in_script(|| self.stringify(index)).ok())
            .flatten();
        let text =
            text.unwrap_or_else(|| format!("the script raised a {} value", self.type_name(index)));
        Error::of(ErrorKind::Script, text)
    }

    /// The error for the compiler's message on top.
    #[cold]
    pub fn syntax_error(self, status: c_int, file: &str) -> Error {
        let text = String::from_utf8_lossy(self.bytes(-1).unwrap_or_default());
        if status == ffi::LUA_ERRMEM {
            return Error::of(ErrorKind::Memory, text);
        }
        // Lua shortens a long file name, so the line is found by its form.
        let located = text.match_indices(": ").find_map(|(at, _)| {
            let line = text[..at].rsplit_once(':')?.1.parse().ok()?;
            Some((Some(line), &text[at + 2..]))
        });
        let (line, message) = located.unwrap_or((None, &text));
        Error::of(ErrorKind::Syntax, message).with_origin(Origin {
            file: Some(file.to_owned()),
            line,
            traceback: None,
        })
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
            let function = self
                .function_at(0)
                .filter(|_| is_same && origin.file.is_some());
            Ok(function.map(|function| Relayed { function, origin }))
        });
        self.vm.relayed.set(raised.unwrap_or_else(|failure| {
            self.set_top(0);
            self.push_text_or_failure(&failure.message());
            None
        }));
    }

    /// Pushes the value for `error`, and says whether it stands for one that a script raised.
    pub fn push_raised(self, error: &Error) -> Result<bool> {
        if let Some(token) = error
            .value()
            .and_then(|value| value.token_in(self.vm.state()))
        {
            self.fetch(Shelf::Roots, token);
            return Ok(true);
        }
        if error.value().is_some_and(crate::Object::is_nil) {
            self.push_nil();
            return Ok(true);
        }
        if let Some(thrown) = error.thrown() {
            return thrown
                .record
                .emit(&*thrown.value, self.out())
                .map(|()| true);
        }
        let here = self.places().next().unwrap_or_default().prefix;
        self.push_text_or_failure(&format!("{here}{error}"));
        Ok(false)
    }
}

fn is_refused_yield(text: &str) -> bool {
    matches!(
        text,
        "attempt to yield across a C-call boundary" | "attempt to yield from outside a coroutine"
    )
}

/// The start of `message`, if that is a file and this line.
fn prefix_ending_at(message: &[u8], line: u32) -> Option<String> {
    let (message, end) = (String::from_utf8_lossy(message), format!(":{line}: "));
    let file = message
        .split_once(&end)
        .map(|it| it.0)
        .filter(|file| !file.contains(": "))?;
    Some(format!("{file}{end}"))
}
