//! Rust's casing and keywords.

use std::collections::HashMap;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

/// The keywords of every edition that `r#` makes usable.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

#[cfg(feature = "cli")]
pub(crate) fn is_keyword(name: &str) -> bool {
    KEYWORDS.contains(&name) || matches!(name, "self" | "Self" | "super" | "crate")
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Case {
    Snake,
    Camel,
    Shouty,
}

impl Case {
    pub fn apply(self, name: &str) -> String {
        match self {
            Self::Snake if is_snake(name) => name.to_owned(),
            Self::Snake => name.to_snake_case(),
            Self::Camel => name.to_upper_camel_case(),
            Self::Shouty => name.to_shouty_snake_case(),
        }
    }
}

/// Whether `name` is in snake case already, which is far quicker to tell than to make so.
fn is_snake(name: &str) -> bool {
    let mut rest = name.as_bytes();
    while let [b'a'..=b'z' | b'0'..=b'9', after @ ..]
    | [b'_', b'a'..=b'z' | b'0'..=b'9', after @ ..] = rest
    {
        rest = after;
    }
    rest.is_empty() && !name.starts_with('_')
}

/// Hands out the distinct identifiers of one Rust namespace.
///
/// A clash is settled by a suffix, never by another casing: a lower-case constant would turn a
/// parameter of the same name into a pattern.
#[derive(Debug, Default)]
pub(crate) struct Identifiers {
    /// Each taken name, and how many others have asked for it since.
    taken: HashMap<String, usize>,
}

impl Identifiers {
    /// Keeps an identifier from being handed out.
    pub fn reserve(&mut self, identifier: &str) {
        self.taken
            .entry(identifier.trim_start_matches("r#").to_owned())
            .or_default();
    }

    /// `wanted`, or else the first free one of `wanted_`, `wanted_2` and so on.
    pub fn claim(&mut self, wanted: &str) -> String {
        if matches!(wanted, "self" | "Self" | "super" | "crate") {
            self.reserve(wanted);
        }
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let clashes = self.taken.entry(wanted.to_owned()).or_default();
            *clashes += 1;
            name = if *clashes == 1 {
                format!("{wanted}_")
            } else {
                format!("{wanted}_{clashes}")
            };
        }
        self.reserve(&name);
        if KEYWORDS.contains(&name.as_str()) {
            format!("r#{name}")
        } else {
            name
        }
    }
}
