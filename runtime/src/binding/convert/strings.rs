//! Enums whose values are strings to scripts.

use crate::binding::{Enumeration, In, Out, Peek};
use crate::sys::{listed, suggestion};
use crate::{Error, ErrorKind, Result};

/// An error names the type in place of more values than this.
const MAX_LISTED: usize = 12;
/// How many characters of a wrong string an error repeats.
const MAX_SHOWN: usize = 60;

impl Enumeration {
    /// Makes its values cross as their names.
    pub const fn strings(mut self) -> Self {
        self.is_strings = true;
        self
    }

    pub(super) fn emit_string(&self, number: i64, out: Out<'_>) -> Result<()> {
        let value = self.values.iter().find(|it| it.1 == number);
        out.text(value.map_or("", |it| it.0.name.text))
    }

    pub(super) fn read_string(&self, value: In<'_>) -> Result<i64> {
        let Peek::Text(text) = value.peek()? else {
            return Err(value.mismatch(self.expected()));
        };
        let found = self.values.iter().find(|it| it.0.name.text == text);
        found.map(|it| it.1).ok_or_else(|| self.unknown(text))
    }

    #[cold]
    fn expected(&self) -> String {
        let name = self.about.name.text;
        if self.values.len() > MAX_LISTED {
            return format!("{name} (a string such as {:?})", self.values[0].0.name.text);
        }
        let quoted = self.values.iter().map(|it| format!("{:?}", it.0.name.text));
        format!("{name} ({})", listed(quoted))
    }

    #[cold]
    fn unknown(&self, text: &str) -> Error {
        let names = self.values.iter().map(|it| it.0.name.text);
        let hint = suggestion(text, names).replace('`', "\"");
        let shown: String = text.chars().take(MAX_SHOWN).collect();
        let cut = if shown.len() < text.len() { "..." } else { "" };
        let message = format!("expected {}, got {shown:?}{cut}{hint}", self.expected());
        Error::of(ErrorKind::Value, message)
    }
}
