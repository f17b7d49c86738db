//! Generated bindings that must compile without a warning. The tests then run them.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, clippy::pedantic)]

/// One IDL file.
pub struct Case {
    /// Its path.
    pub file: &'static str,
    /// Its modules, or the diagnostics that refused it.
    pub modules: Result<fn() -> Vec<yaga::Module>, &'static str>,
}

/// The files in `awkward/`.
pub mod awkward {
    include!(concat!(env!("OUT_DIR"), "/awkward.rs"));
}

/// The entries of the corpus that `YAGA_CORPUS` named, if it was set.
pub mod corpus {
    include!(concat!(env!("OUT_DIR"), "/corpus.rs"));
}

pub mod forms;
