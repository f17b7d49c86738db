//! The limits that keep time, memory and stack use bounded on any input.

/// The size of one file, in bytes.
pub const FILE_BYTES: usize = 8 << 20;
/// The characters in a name or a number.
pub const WORD_LENGTH: usize = 255;
/// How deep braces nest; and, within a declaration, parentheses, lists, types and array sizes.
pub const NESTING: usize = 32;
/// How deep `#include`s nest.
pub const INCLUDE_DEPTH: usize = 64;
/// The `#include`s followed for one entry file.
pub const INCLUDES: usize = 10_000;
/// The tokens read for one entry file, counting a file each time it is included.
pub const TOKENS: usize = 2_000_000;
/// How deep macros expand inside one another.
pub const MACRO_DEPTH: usize = 64;
/// The bytes of text that macros may handle for one entry file.
pub const MACRO_BYTES: usize = 4 << 20;
/// The tokens in one declaration, without its body. This also bounds chains of operators.
pub const DECLARATION_TOKENS: usize = 8192;
/// The errors that one run keeps, and the warnings too.
pub const DIAGNOSTICS: usize = 50;
