//! Diagnostics as text.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use yaga_idl::{Diagnostic, Parsed, Severity, Sources, Span, limits};

/// A line longer than this is generated text, and showing it helps nobody.
const LONGEST_LINE: usize = 2000;

/// The diagnostics of one run, with the text that they point into.
#[derive(Debug)]
pub(crate) struct Report {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    truncated: bool,
}

impl Report {
    pub fn new(parsed: Parsed) -> Self {
        let truncated = parsed.diagnostics.is_truncated();
        Self {
            sources: parsed.sources,
            diagnostics: parsed.diagnostics.into_sorted(),
            truncated,
        }
    }

    /// Every diagnostic as rustc would show it.
    pub fn render(&self, color: bool) -> String {
        let mut text: String = self
            .diagnostics
            .iter()
            .map(|it| self.render_one(it, color) + "\n\n")
            .collect();
        if self.truncated {
            let limit = limits::DIAGNOSTICS;
            text += &format!(
                "note: there are more; a run shows at most {limit} errors and {limit} warnings\n"
            );
        }
        text
    }

    pub fn render_one(&self, diagnostic: &Diagnostic, color: bool) -> String {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&diagnostic.message));
        let primary = diagnostic.span.map(|span| (span, None));
        let notes = diagnostic
            .notes
            .iter()
            .map(|(span, text)| (*span, Some(text.as_str())));
        for (span, label) in primary.into_iter().chain(notes) {
            let (file, range) = (&self.sources[span.file()], span.range());
            let (path, line, column) = self.position(span);
            let shown = file.line_range(range.start);
            if shown.len() > LONGEST_LINE {
                group = group.element(Origin::path(path).line(line).char_column(column));
                continue;
            }
            let kind = if label.is_some() {
                AnnotationKind::Context
            } else {
                AnnotationKind::Primary
            };
            let marked = range.start - shown.start..range.end.min(shown.end) - shown.start;
            let snippet = Snippet::source(&file.text()[shown])
                .path(path)
                .line_start(line);
            group = group.element(snippet.annotation(kind.span(marked).label(label)));
        }
        if let Some(help) = &diagnostic.help {
            group = group.element(Level::HELP.message(help));
        }
        let renderer = if color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[group])
    }

    /// A diagnostic on one line: `game.idl:3:5: message; help`.
    pub fn summary(&self, diagnostic: &Diagnostic) -> String {
        let place = diagnostic.span.map(|it| self.position(it));
        let place = place.map(|(path, line, column)| format!("{path}:{line}:{column}: "));
        let help = diagnostic.help.as_ref().map(|it| format!("; {it}"));
        let line = format!(
            "{}{}{}",
            place.unwrap_or_default(),
            diagnostic.message,
            help.unwrap_or_default()
        );
        line.replace(char::is_control, " ")
    }

    /// The file, line and column where a span starts.
    pub fn position(&self, span: Span) -> (String, usize, usize) {
        let (file, start) = (&self.sources[span.file()], span.range().start);
        (
            file.path().display().to_string(),
            file.line(start),
            file.column(start),
        )
    }
}
