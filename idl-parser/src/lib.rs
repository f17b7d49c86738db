//! Reads yagagen's IDL: OMG IDL 4.2's data types and interfaces, with classes, callbacks,
//! operators and functions added.
//!
//! Bytes are decoded, split into tokens, preprocessed and parsed. Every span in the resulting
//! [`ast`] points into a file as it was written, through any macros. Reading does not stop at a
//! mistake: the result holds all that could be read, and a [`Diagnostic`] for the rest.
//!
//! ```
//! use yaga_idl::{Input, Options};
//!
//! let input = Input::memory("shapes.idl", "struct Point { long x, y; };");
//! let parsed = yaga_idl::parse(&[input], &Options::default());
//! assert!(parsed.diagnostics.is_empty());
//! assert_eq!(parsed.units[0].decls[0].name.text, "Point");
//! ```

#![forbid(unsafe_code)]

pub mod ast;
pub mod constant;
mod decode;
mod diagnostic;
mod lexer;
pub mod limits;
mod literal;
mod parser;
mod preprocess;
mod source;

use std::collections::HashSet;
use std::path::PathBuf;

pub use diagnostic::{Diagnostic, Diagnostics, Severity, closest};
pub use source::{FileId, Input, SourceFile, Sources, Span};

/// The preprocessor's settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where `#include` looks, in order.
    pub include_dirs: Vec<PathBuf>,
    /// Macros defined before each entry file, as a name and its replacement text.
    pub defines: Vec<(String, String)>,
}

/// All that was read from a set of entry files.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Parsed {
    /// The text of every file, for showing spans.
    pub sources: Sources,
    /// One for each entry file that could be opened.
    pub units: Vec<Unit>,
    /// The errors and warnings so far.
    pub diagnostics: Diagnostics,
    /// The words in text that was skipped after an error. Any of them may have been declared
    /// there, so a checker should not report them as unknown.
    pub skipped_names: HashSet<String>,
    /// Whether an error, such as a missing include, hid an unknown amount of text.
    pub incomplete: bool,
    /// Whether a `}` is missing. Declarations are then in the wrong scopes, and not worth checking.
    pub unbalanced: bool,
}

/// An entry file with all that it includes.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unit {
    /// The entry file.
    pub file: FileId,
    /// Its declarations. One that is included twice, here or by an earlier unit, appears once.
    pub decls: Vec<ast::Decl>,
}

/// Reads the entry files. Each starts with only the macros in `options`.
pub fn parse(entries: &[Input], options: &Options) -> Parsed {
    let mut parsed = Parsed::default();
    let mut seen = HashSet::new();
    for entry in entries {
        if let Some(output) = preprocess::run(entry, options, &mut parsed) {
            let decls = parser::run(&output, &mut seen, &mut parsed);
            parsed.units.push(Unit {
                file: output.file,
                decls,
            });
        }
    }
    parsed
}
