//! One thing that a script printed, or that went wrong with no caller to tell.

use std::fmt;

use crate::Error;
use crate::sys::Origin;

/// Where a [`Message`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MessageKind {
    /// `print`, or Python's `sys.stdout`.
    Print,
    /// Rhai's `debug`, or Python's `sys.stderr`.
    Debug,
    /// The use of a deprecated name, Lua's `warn`, or Python's `warnings`.
    Warning,
    /// An error that has no caller, as in a finalizer, a task or a reload.
    Error,
}

/// What the callback of [`Vm::on_report`](crate::Vm::on_report) gets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    /// Where it comes from.
    pub kind: MessageKind,
    /// The text, without the file, the line or a final line end.
    pub text: String,
    /// The script file that caused it.
    pub file: Option<String>,
    /// The line in that file, counted from 1.
    pub line: Option<u32>,
    /// For [`MessageKind::Error`], the error, with its traceback and its script value.
    pub error: Option<Error>,
    /// The [`id`](crate::Script::id) of the `Script` that was running, in a VM whose
    /// [scripts own their tasks](crate::VmBuilder::scripts_own_tasks).
    pub script: Option<u64>,
}

impl Message {
    pub(crate) fn new(kind: MessageKind, text: impl Into<String>, origin: Origin) -> Self {
        Self {
            kind,
            text: text.into(),
            file: origin.file,
            line: origin.line,
            error: None,
            script: None,
        }
    }

    pub(crate) fn of_error(error: Error) -> Self {
        let message = Self::new(MessageKind::Error, error.message(), error.origin().clone());
        Self {
            error: Some(error),
            ..message
        }
    }
}

/// A line for a console: printed text as it is, and otherwise `warning: orc.lua:3: text`. The
/// alternate form, `{:#}`, adds an error's traceback.
impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            MessageKind::Print | MessageKind::Debug => return f.write_str(&self.text),
            MessageKind::Warning => "warning: ",
            MessageKind::Error => "error: ",
        })?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.text)?;
        match self.error.as_ref().and_then(Error::traceback) {
            Some(traceback) if f.alternate() => write!(f, "\n{}", traceback.trim_end()),
            _ => Ok(()),
        }
    }
}
