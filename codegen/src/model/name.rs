//! What every named thing carries.

/// The name, documentation and origin of a module, item, member or parameter.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decl {
    pub name: Name,
    /// The doc comment without its markers, lines joined by `\n`; empty when there is none.
    /// Arbitrary text, except that it has no other control or text-direction characters.
    pub doc: String,
    /// The advice of `@deprecated`, which is empty when the annotation gave none.
    pub deprecated: Option<String>,
    pub location: Location,
}

/// One name, as each language spells it. All are ASCII identifiers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Name {
    /// As written, after `@name` and without OMG's escaping underscore.
    pub script: String,
    pub lua: String,
    pub python: String,
    pub rhai: String,
    /// The Rust identifier, with `r#` where it needs one. It follows the declared name, not
    /// `@name`. Where two names become one in Rust's casing, one of them ends in `_`, `_2`, ...
    pub rust: String,
}

/// Where something was declared.
#[derive(Clone, Debug, Default)]
pub(crate) struct Location {
    /// The file's name without directories, so that output does not depend on the checkout.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
}
