//! The one error type that crosses the boundary in both directions.

use std::any::Any;
use std::fmt::{self, Display};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::thread::ThreadBound;

/// The result of anything that may run a script or convert a script value.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in broad terms. Python raises a different class for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value of the wrong type, or the wrong number of arguments.
    Type,
    /// A number outside its type's range.
    Range,
    /// A value of the right type that is still unusable, such as a string past its bound.
    Value,
    /// A position outside a sequence.
    Index,
    /// A key that a map lacks.
    Key,
    /// A member or global that does not exist, or cannot be written.
    Member,
    /// An object, view or VM that is gone.
    Gone,
    /// An object that is already borrowed.
    Borrow,
    /// An exception declared in the API. [`Error::exception`] gives its value.
    Exception,
    /// A script that does not compile.
    Syntax,
    /// An error that a script raised.
    Script,
    /// Calls nested too deeply, or a value with too much nested in it.
    Recursion,
    /// The interpreter ran out of memory.
    Memory,
    /// A call that ran past its time limit, or that an [`Interrupter`](crate::Interrupter) stopped.
    Interrupted,
    /// A Rust panic.
    Panic,
    /// A failure of a file, a socket or the like: a [`std::io::Error`].
    Io,
    /// Anything else, such as an error returned by the engine's own code.
    Other,
}

/// An error from a script, from a conversion, or from the engine on its way to a script.
///
/// An error that a script raised keeps its script value, and is that same value again when it
/// returns to its VM. The error may travel to any thread; the value is reachable only on its own.
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    /// The function or field that failed.
    member: String,
    /// The argument and the place inside it.
    place: String,
    message: String,
    origin: Origin,
    value: Attachment,
    exception: Attachment,
    /// For [`ErrorKind::Io`], which failure, and the system's number for it.
    io: Option<(io::ErrorKind, Option<i32>)>,
    cause: Option<Error>,
}

/// A value of a higher layer's type, which is reachable only on its own thread.
type Attachment = Option<Arc<ThreadBound<Box<dyn Any>>>>;

/// Where in a script an error arose.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub traceback: Option<String>,
}

impl Error {
    /// An error with this message.
    pub fn new(message: impl Display) -> Self {
        Self::of(ErrorKind::Other, message)
    }

    /// What went wrong, in broad terms.
    #[must_use]
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The script file in which the error arose.
    #[must_use]
    pub fn file(&self) -> Option<&str> {
        self.0.origin.file.as_deref()
    }

    /// The line in [`file`](Self::file), counted from 1.
    #[must_use]
    pub fn line(&self) -> Option<u32> {
        self.0.origin.line
    }

    /// The script's call stack, as its language prints it.
    #[must_use]
    pub fn traceback(&self) -> Option<&str> {
        self.0.origin.traceback.as_deref()
    }

    /// An error of this kind, which chooses the class that Python raises.
    ///
    /// ```
    /// let error = yaga::Error::of(yaga::ErrorKind::Key, "no such slot");
    /// assert_eq!((error.kind(), &*error.message()), (yaga::ErrorKind::Key, "no such slot"));
    /// ```
    #[cold]
    pub fn of(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Inner {
            kind,
            member: String::new(),
            place: String::new(),
            message: message.to_string(),
            origin: Origin::default(),
            value: None,
            exception: None,
            io: None,
            cause: None,
        }))
    }

    /// Makes this the declared exception `thrown`.
    pub(crate) fn throwing(mut self, thrown: impl Any) -> Self {
        self.0.kind = ErrorKind::Exception;
        self.0.exception = Some(Arc::new(ThreadBound::new(Box::new(thrown))));
        self
    }

    /// Attaches the script value that was raised.
    pub(crate) fn raised_as(mut self, value: impl Any) -> Self {
        self.0.value = Some(Arc::new(ThreadBound::new(Box::new(value))));
        self
    }

    pub(crate) fn with_origin(mut self, origin: Origin) -> Self {
        self.0.origin = origin;
        self
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// What was given to [`raised_as`](Self::raised_as) or [`throwing`](Self::throwing), by its type.
    pub(crate) fn attached<T: Any>(&self) -> Option<&T> {
        let all = [&self.0.value, &self.0.exception].into_iter().flatten();
        all.filter_map(|it| it.get())
            .find_map(|it| it.downcast_ref())
    }

    pub(crate) fn io(&self) -> Option<(io::ErrorKind, Option<i32>)> {
        self.0.io
    }

    pub(crate) fn of_io(error: &io::Error) -> Self {
        let mut made = Self::of(ErrorKind::Io, error);
        made.0.io = Some((error.kind(), error.raw_os_error()));
        made
    }

    pub(crate) fn cause(&self) -> Option<&Self> {
        self.0.cause.as_ref()
    }

    pub(crate) fn with_cause(mut self, cause: Option<Self>) -> Self {
        self.0.cause = cause.or(self.0.cause);
        self
    }

    /// Its text and that of each cause, for a language whose errors are strings.
    pub(crate) fn with_causes(&self) -> String {
        let mut text = self.to_string();
        for cause in std::iter::successors(self.cause(), |it| it.cause()).map(Self::to_string) {
            // Many errors repeat their source's text.
            if !text.contains(&cause) {
                text.extend([": ", &cause]);
            }
        }
        text
    }

    /// The text without the script's file and line, its traceback or its causes.
    #[must_use]
    pub fn message(&self) -> String {
        let parts = [&self.0.member, &self.0.place, &self.0.message];
        let parts = parts.iter().filter(|part| !part.is_empty());
        parts
            .map(|part| part.as_str())
            .collect::<Vec<_>>()
            .join(": ")
    }

    /// Says which instance of a script it arose in.
    pub(crate) fn noted(mut self, instance: &str) -> Self {
        self.0.message = format!("{} (in {instance})", self.0.message);
        self
    }

    /// Whether it is about some part of a value.
    pub(crate) fn has_place(&self) -> bool {
        !self.0.place.is_empty()
    }

    /// Whether it says only that a whole value is of another type.
    pub(crate) fn is_plain_mismatch(&self) -> bool {
        let message = &self.0.message;
        !self.has_place() && message.starts_with("expected ") && !message.contains("; ")
    }

    /// Whether the text is final: it names its member, or a script or the API worded it.
    fn is_settled(&self) -> bool {
        let inner = &self.0;
        !inner.member.is_empty()
            || inner.value.is_some()
            || inner.exception.is_some()
            || matches!(inner.kind, ErrorKind::Script | ErrorKind::Syntax)
    }

    /// Names the function or field that failed, unless an inner one is named already.
    #[cold]
    pub(crate) fn in_member(mut self, member: impl Display) -> Self {
        if !self.is_settled() {
            self.0.member = member.to_string();
        }
        self
    }

    /// Makes the place, behind the name of the type that it is in, the member that failed.
    #[cold]
    pub(crate) fn in_place_of(mut self, owner: &str) -> Self {
        if !self.is_settled() {
            self = self.at(owner);
            self.0.member = std::mem::take(&mut self.0.place);
        }
        self
    }

    /// Puts an argument's or field's name in front of the place.
    #[cold]
    pub(crate) fn at_name(self, name: impl Display) -> Self {
        self.at(&name.to_string())
    }

    /// Puts an index or key in front of the place.
    #[cold]
    pub(crate) fn at_key(self, key: impl Display) -> Self {
        self.at(&format!("[{key}]"))
    }

    fn at(mut self, step: &str) -> Self {
        // The path into a value that is nested too deeply would be as long as the limit.
        if !self.is_settled() && self.0.kind != ErrorKind::Recursion {
            let rest = &self.0.place;
            let dot = if rest.is_empty() || rest.starts_with('[') {
                ""
            } else {
                "."
            };
            self.0.place = format!("{step}{dot}{rest}");
        }
        self
    }
}

/// The file, line and message. The alternate form, `{:#}`, adds the traceback.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.file(), self.line()) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message())?;
        match self.traceback() {
            Some(traceback) if f.alternate() => write!(f, "\n{}", traceback.trim_end()),
            _ => Ok(()),
        }
    }
}

/// The same as `{:#}`, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause()?)
    }
}

/// Runs `body`, turning a panic into an error.
#[inline(always)]
pub(crate) fn catch_panic<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(panicked(&*payload)))
}

#[cold]
fn panicked(payload: &(dyn Any + Send)) -> Error {
    // A closure that stands for a script's function unwinds with that function's error.
    if let Some(error) = payload.downcast_ref::<Error>() {
        return error.clone();
    }
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
    let text = text.unwrap_or("no message");
    Error::of(ErrorKind::Panic, format_args!("Rust panicked: {text}"))
}

/// "; did you mean `width`?" when one of `known` is a typo away from `name`, else nothing.
pub(crate) fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const LONGEST_NAME: usize = 100;
    if name.len() > LONGEST_NAME {
        return String::new();
    }
    let name = name.to_lowercase();
    known
        .into_iter()
        .map(|it| (strsim::osa_distance(&name, &it.as_ref().to_lowercase()), it))
        .filter(|(distance, _)| *distance <= name.len().div_ceil(4) && *distance < name.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, it)| format!("; did you mean `{}`?", it.as_ref()))
        .unwrap_or_default()
}

/// "a, b or c".
pub(crate) fn listed(choices: impl Iterator<Item = String>) -> String {
    let mut choices: Vec<_> = choices.collect();
    match choices.pop() {
        Some(last) if !choices.is_empty() => format!("{} or {last}", choices.join(", ")),
        last => last.unwrap_or_default(),
    }
}
