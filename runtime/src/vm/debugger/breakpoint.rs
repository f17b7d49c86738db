//! One breakpoint: its line, and whether reaching that stops the script.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;

use crate::binding::Conventions;
use crate::{Error, Language, Result};

const COMPARISONS: [&str; 7] = ["==", ">=", "<=", ">", "<", "%", ""];

pub(super) struct Breakpoint {
    pub id: usize,
    pub line: u32,
    pub condition: Option<String>,
    /// One of [`COMPARISONS`], and the number that the count of hits is compared with.
    hit_condition: Option<(&'static str, u64)>,
    /// If it has one, it prints that and does not stop.
    pub message: Option<String>,
    /// How often it has been reached with its condition true, in all VMs.
    hits: AtomicU64,
}

impl Breakpoint {
    /// `wanted` is the protocol's `SourceBreakpoint`.
    pub fn new(id: usize, line: u32, wanted: &Value) -> Result<Self> {
        let text = |name: &str| wanted[name].as_str().filter(|it| !it.trim().is_empty());
        let parse = |text: &str| {
            let number = |sign| Some((sign, text.trim().strip_prefix(sign)?.trim().parse().ok()?));
            let found = COMPARISONS
                .into_iter()
                .find_map(number)
                .filter(|&it| it != ("%", 0));
            found.ok_or_else(|| {
                Error::new("a hit count is a number, alone or after ==, >=, <=, >, < or %")
            })
        };
        Ok(Self {
            id,
            line,
            condition: text("condition").map(str::to_owned),
            hit_condition: text("hitCondition").map(parse).transpose()?,
            message: text("logMessage").map(str::to_owned),
            hits: AtomicU64::new(0),
        })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (
            self.line,
            &self.condition,
            self.hit_condition,
            &self.message,
        ) == (
            other.line,
            &other.condition,
            other.hit_condition,
            &other.message,
        )
    }

    /// Counts a hit, and returns whether the hit condition holds.
    pub fn count_hit(&self) -> bool {
        let hits = self.hits.fetch_add(1, Relaxed) + 1;
        self.hit_condition.is_none_or(|(sign, number)| match sign {
            ">=" => hits >= number,
            "<=" => hits <= number,
            ">" => hits > number,
            "<" => hits < number,
            "%" => hits.is_multiple_of(number),
            _ => hits == number,
        })
    }
}

/// Replaces each `{expression}` in a log message by its value. Braces inside one must be paired.
pub(super) fn interpolate(message: &str, mut value_of: impl FnMut(&str) -> String) -> String {
    let (mut text, mut start, mut depth) = (String::new(), 0, 0_usize);
    for (at, brace) in message.match_indices(['{', '}']) {
        match (brace, depth) {
            ("{", 0) => {
                text += &message[start..at];
                start = at;
            }
            ("}", 1) => {
                text += &value_of(message[start + 1..at].trim());
                start = at + 1;
            }
            _ => {}
        }
        depth = if brace == "{" {
            depth + 1
        } else {
            depth.saturating_sub(1)
        };
    }
    text + &message[start..]
}

/// The first line from `line` on that is not blank, a comment or the start of a declaration. With no
/// text to look at, it is `line`.
pub(super) fn line_with_code(
    text: Option<&str>,
    language: Option<Language>,
    line: u32,
) -> Option<u32> {
    let Some(text) = text else { return Some(line) };
    let Conventions {
        comment,
        declarations,
        ..
    } = Conventions::of(language);
    let has_code = |text: &str| {
        let is_declaration =
            text.ends_with('{') && declarations.iter().any(|it| text.starts_with(it));
        !(text.is_empty() || text.starts_with(comment) || is_declaration)
    };
    let mut lines = (1..).zip(text.lines());
    lines
        .find(|it| it.0 >= line && has_code(it.1.trim()))
        .map(|it| it.0)
}
