//! Converts between [`Error`] and Rhai's errors, keeping the thrown value and the traceback.

use rhai::{Dynamic, EvalAltResult, Map, Position};

use super::current::current;
use super::value::{Kind, NativeValue, TYPE_NAME};
use super::vm::Runtime;
use crate::binding::View;
use crate::sys::Origin;
use crate::{Error, ErrorKind};

/// An error that passes through Rust is wrapped in a fake call frame, whose name is this prefix and
/// the traceback so far. Rhai's `catch` ignores call frames, so scripts see only the value.
const THROUGH_RUST: &str = "native code, after\n";

/// How many lines a traceback keeps, from the innermost call on.
pub(super) const MAX_TRACEBACK: usize = 40;

impl Runtime {
    /// The Rhai error that raises `error` in a script.
    fn raise(&self, error: &Error) -> EvalAltResult {
        let own = error.value().and_then(|it| it.token_in(&self.state));
        let own = own.and_then(|token| self.pinned(token).ok()?.copy().ok());
        let thrown = || {
            let thrown = error.thrown()?;
            Some(Kind::view(View::copy_of(thrown.record.ty(), &*thrown.value)).wrap())
        };
        let value = own
            .or_else(thrown)
            .unwrap_or_else(|| error.with_causes().into());
        let Origin {
            file: Some(file),
            line,
            traceback,
        } = error.origin().clone()
        else {
            return EvalAltResult::ErrorRuntime(value, Position::NONE);
        };
        let line = line
            .and_then(|it| u16::try_from(it).ok())
            .filter(|&it| it > 0);
        let position = line.map_or(Position::NONE, |line| Position::new(line, 0));
        let name = format!("{THROUGH_RUST}{}", traceback.unwrap_or_default());
        let inner = EvalAltResult::ErrorRuntime(value, position);
        EvalAltResult::ErrorInFunctionCall(name, file, inner.into(), Position::NONE)
    }

    /// Converts an error that left a script. `file` is the file of the outermost code.
    #[cold]
    pub(super) fn catch(&self, error: &EvalAltResult, file: Option<&str>) -> Error {
        let origin = origin(error, file);
        let (error, value) = match error.unwrap_inner() {
            EvalAltResult::ErrorParsing(why, _) => {
                return Error::of(ErrorKind::Syntax, why).with_origin(origin);
            }
            EvalAltResult::ErrorDataTooLarge(what, _) => {
                let message = format!("{what} too large");
                return Error::of(ErrorKind::Memory, message).with_origin(origin);
            }
            EvalAltResult::ErrorRuntime(value, _) => (self.thrown(value), value.clone()),
            other => {
                let message = message_of(other);
                let caught = as_caught(&message, &origin);
                (Error::of(ErrorKind::Script, message), caught)
            }
        };
        error.with_origin(origin).raised_as(self.pin(&value))
    }

    fn thrown(&self, value: &Dynamic) -> Error {
        let kind = Kind::of(value).ok().flatten();
        let native = kind.as_ref().and_then(Kind::native);
        if let Some(exception) = native.as_ref().and_then(|it| it.as_exception()) {
            return exception;
        }
        let message = || Some(value.as_map_ref().ok()?.get("message")?.to_string());
        let text = native.and_then(|it| it.display().ok()).or_else(message);
        Error::of(ErrorKind::Script, text.unwrap_or_else(|| value.to_string()))
    }
}

/// The text of one of Rhai's own errors, without its position.
fn message_of(error: &EvalAltResult) -> String {
    let (text, place) = (error.to_string(), format!(" ({})", error.position()));
    // Some of Rhai's messages show the Rust type's name in place of the registered one.
    (text.strip_suffix(&place).unwrap_or(&text))
        .replace(std::any::type_name::<NativeValue>(), TYPE_NAME)
}

/// Describes one of Rhai's own errors as the map that a script's `catch` receives.
fn as_caught(message: &str, origin: &Origin) -> Dynamic {
    let mut map = Map::new();
    map.insert("message".into(), message.into());
    let (file, line) = (origin.file.as_deref(), origin.line.map(i64::from));
    map.extend(file.map(|file| ("source".into(), file.into())));
    map.extend(line.map(|line| ("line".into(), line.into())));
    map.into()
}

/// One call in a traceback. `function` is empty for a file's top level.
pub(super) fn traceback_line(file: &str, line: usize, function: &str) -> String {
    match function {
        "" => format!("  {file}:{line}"),
        name if name.starts_with("anon$") => format!("  {file}:{line}: in a closure"),
        name => format!("  {file}:{line}: in {name}"),
    }
}

fn origin<'a>(mut error: &'a EvalAltResult, mut file: Option<&'a str>) -> Origin {
    let mut origin = Origin::default();
    let (mut lines, mut function, mut earlier) = (Vec::new(), "", None);
    loop {
        if let (Some(file), Some(line)) = (file, error.position().line()) {
            origin.file = Some(file.to_owned());
            origin.line = u32::try_from(line).ok();
            lines.extend(
                earlier
                    .is_none()
                    .then(|| traceback_line(file, line, function)),
            );
        }
        (function, file, error) = match error {
            // The call that Rhai made to reach one of our functions.
            EvalAltResult::ErrorInFunctionCall(name, _, inner, _)
                if name.starts_with(super::eval::RELAY) =>
            {
                (function, file, inner)
            }
            EvalAltResult::ErrorInFunctionCall(name, source, inner, _) => {
                earlier = earlier.or(name.strip_prefix(THROUGH_RUST));
                let is_known = !source.is_empty() && name != "eval";
                (name.as_str(), is_known.then_some(source.as_str()), inner)
            }
            EvalAltResult::ErrorInModule(source, inner, _) => ("", Some(source.as_str()), inner),
            _ => break,
        };
    }
    let inner = earlier.unwrap_or("stack traceback:").lines();
    let mut all = inner.chain(lines.iter().rev().map(String::as_str));
    let kept = all.by_ref().take(MAX_TRACEBACK);
    let mut text: String = kept.flat_map(|line| [line, "\n"]).collect();
    text.extend(all.next().map(|_| "  ...\n"));
    origin.traceback = origin.file.is_some().then_some(text);
    origin
}

/// Lets a hand-written function use `?`. If a script threw the error, its value is thrown again.
impl From<Error> for Box<EvalAltResult> {
    #[cold]
    fn from(error: Error) -> Self {
        match current() {
            Ok(vm) => vm.raise(&error).into(),
            Err(_) => error.to_string().into(),
        }
    }
}

/// Inside a call from a [`Vm`](crate::Vm), the error keeps the value that was raised.
impl From<Box<EvalAltResult>> for Error {
    #[cold]
    fn from(error: Box<EvalAltResult>) -> Self {
        copy_error(&error)
    }
}

pub(crate) fn copy_error(error: &EvalAltResult) -> Error {
    match current() {
        Ok(vm) => vm.catch(error, None),
        Err(_) => Error::of(ErrorKind::Script, error),
    }
}
