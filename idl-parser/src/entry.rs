//! Reading a set of entry files.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::{Diagnostics, FileId, Input, Sources, ast, parser, preprocess};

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
    let (mut seen, mut corba_names) = (HashSet::new(), Vec::new());
    for entry in entries {
        if let Some(output) = preprocess::run(entry, options, &mut parsed) {
            corba_names.extend(crate::corba::names_in(&output.tokens));
            let decls = parser::run(&output, &mut seen, &mut parsed);
            parsed.units.push(Unit {
                file: output.file,
                decls,
            });
        }
    }
    crate::corba::supply(corba_names, &mut parsed);
    crate::valuetype::lower(&mut parsed.units);
    parsed
}
