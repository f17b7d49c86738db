//! Turns the checked model into Rust source.

use crate::model::Model;

/// One generated file.
pub(crate) struct File {
    pub name: String,
    pub text: String,
}

pub(crate) fn generate(_model: &Model) -> Vec<File> {
    Vec::new()
}
