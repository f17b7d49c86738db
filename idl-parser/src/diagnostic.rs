//! Errors and warnings, as data.

use crate::{Span, limits};

/// Whether a diagnostic makes the input invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// One mistake.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// Where it is; `None` when an entry file could not be read.
    pub span: Option<Span>,
    /// Other places that explain it.
    pub notes: Vec<(Span, String)>,
    /// The fix.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error at `span`.
    pub fn error(span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        let (span, message) = (span.into(), message.into());
        Self {
            severity: Severity::Error,
            message,
            span,
            notes: Vec::new(),
            help: None,
        }
    }

    /// A warning at `span`.
    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(span, message)
        }
    }

    /// Points at another place too.
    #[must_use]
    pub fn note(mut self, span: Span, text: impl Into<String>) -> Self {
        self.notes.push((span, text.into()));
        self
    }

    /// Says how to fix it.
    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help = Some(text.into());
        self
    }

    /// Offers a word as the fix, if there is one.
    #[must_use]
    pub fn suggest(self, word: Option<&str>) -> Self {
        match word {
            Some(word) => self.help(format!("did you mean `{word}`?")),
            None => self,
        }
    }
}

/// Collects diagnostics, each once, up to [`limits::DIAGNOSTICS`] of each severity.
#[derive(Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    errors: usize,
    truncated: bool,
}

impl Diagnostics {
    /// Adds one, unless the same was said of the same place, as happens with macros.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let same = |it: &Diagnostic| it.span == diagnostic.span && it.message == diagnostic.message;
        if self.list.iter().any(same) {
            return;
        }
        let is_error = diagnostic.severity == Severity::Error;
        let kept = if is_error {
            self.errors
        } else {
            self.list.len() - self.errors
        };
        if kept == limits::DIAGNOSTICS {
            self.truncated = true;
        } else {
            self.errors += usize::from(is_error);
            self.list.push(diagnostic);
        }
    }

    /// Whether there are neither errors nor warnings.
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Whether the input is invalid.
    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether errors are being dropped, so that looking for more is wasted work.
    pub fn is_full(&self) -> bool {
        self.truncated && self.errors == limits::DIAGNOSTICS
    }

    /// Whether any were dropped for being too many.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// Those that were kept, by file and position.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.list.sort_by_key(|it| it.span);
        self.list
    }
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = word.to_lowercase();
    let allowed = match word.len() {
        0..=2 => 0,
        3..=5 => 1,
        _ => 2,
    };
    candidates
        .into_iter()
        .filter(|it| *it != word && it.len().abs_diff(word.len()) <= allowed)
        .map(|it| (strsim::osa_distance(&lower, &it.to_lowercase()), it))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, it)| it)
}
