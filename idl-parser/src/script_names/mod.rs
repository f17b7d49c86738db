//! What each script language allows in a name. The generator asks for the names in an API, and the
//! runtime for those of types that are described at run time.
//!
//! The lists of reserved words are a promise to script authors: changing one renames their API.

mod lua;
mod python;
mod rhai;

/// Where a name is used, which decides what it can clash with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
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

/// Whether `name` needs a trailing underscore in Lua, in Python and in Rhai.
pub fn reserved(name: &str, position: Position) -> [bool; 3] {
    let ours = matches!(
        (position, name),
        (Position::TopLevelModule, "yaga")
            | (Position::VariantField, "kind")
            | (Position::Flag, "contains")
    );
    [lua::is_reserved, python::is_reserved, rhai::is_reserved]
        .map(|is_reserved| position != Position::Quoted && (ours || is_reserved(name, position)))
}

/// Why no escape can make `name` usable everywhere, if that is so.
pub fn objection(name: &str) -> Option<&'static str> {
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
pub fn objection_at(name: &str, position: Position) -> Option<&'static str> {
    if position != Position::Quoted {
        return objection(name);
    }
    let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"_-+./: ".contains(&it);
    (name.is_empty() || !name.bytes().all(is_plain))
        .then_some("a string value is made of ASCII letters, digits, spaces and `_-+./:`")
}
