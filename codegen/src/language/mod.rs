//! What each target language allows in a name.
//!
//! The lists of reserved words are a promise to script authors: changing one renames their API.

pub(crate) mod lua;
pub(crate) mod python;
pub(crate) mod rhai;
pub(crate) mod rust;

use crate::model::Name;

/// Where a name is used, which decides what it can clash with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    TopLevelModule,
    /// Anything in a class or an interface.
    ClassMember,
    /// A field of an enum with data or a union.
    VariantField,
    EnumValue,
    /// A value of a `@strings` enum, which scripts write in quotes.
    Quoted,
    Flag,
    Other,
}

/// A name in each script language, with a trailing underscore where it is reserved.
pub(crate) fn script_names(script: &str, position: Position) -> Name {
    let ours = matches!(
        (position, script),
        (Position::TopLevelModule, "yaga")
            | (Position::VariantField, "kind")
            | (Position::Flag, "contains")
    );
    let spell = |reserved: fn(&str, Position) -> bool| {
        if position != Position::Quoted && (ours || reserved(script, position)) {
            format!("{script}_")
        } else {
            script.to_owned()
        }
    };
    Name {
        script: script.to_owned(),
        lua: spell(lua::is_reserved),
        python: spell(python::is_reserved),
        rhai: spell(rhai::is_reserved),
        rust: String::new(),
    }
}

/// Why no escape can make `name` usable everywhere, if that is so.
pub(crate) fn objection(name: &str) -> Option<&'static str> {
    if !name
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    {
        Some("a name is made of ASCII letters, digits and `_`")
    } else if !name
        .trim_start_matches('_')
        .starts_with(|it: char| it.is_ascii_alphabetic())
    {
        Some("a name starts with a letter, after any underscores")
    } else if name.starts_with("__") {
        Some("Lua and Python keep names that start with `__` for themselves")
    } else {
        None
    }
}

/// The same, for a name in `position`.
pub(crate) fn objection_at(name: &str, position: Position) -> Option<&'static str> {
    if position != Position::Quoted {
        return objection(name);
    }
    let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"_-+./: ".contains(&it);
    (name.is_empty() || !name.bytes().all(is_plain))
        .then_some("a string value is made of ASCII letters, digits, spaces and `_-+./:`")
}
