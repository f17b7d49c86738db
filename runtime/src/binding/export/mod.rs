//! Puts together what `#[script_export]` scatters over files and crates.
//!
//! Each use of the attribute submits an [`Export`] or a [`Part`]. On first use, a type's parts
//! merge into an ordinary table and a module's exports into an ordinary module, so the languages
//! cannot tell them from those of an IDL.

mod class;
mod kind;
mod module;
mod nested;
mod part;
mod value;
mod variable;

pub use kind::{Bound, ClassKind, Derives, Owner, ValueKind};
pub use module::{Export, module};
pub(crate) use nested::Nested;
pub use nested::{Inner, Outer, Path};
pub use part::{Merged, Part};

use std::collections::HashMap;

use super::About;
use crate::Language;

/// Where an attribute is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// As `module_path!` gives it.
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
}

impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The names that scripts find in one module or type, each with where it comes from.
#[derive(Default)]
struct Names(HashMap<(u8, String), String>);

impl Names {
    /// Fails with the text of the flaw if some language already has this spelling.
    fn claim(&mut self, owner: &str, about: &About, from: &str) -> Result<(), String> {
        for language in Language::ALL {
            let name = about.name.spelled(Some(language));
            let key = (language as u8, name.to_string());
            if let Some(first) = self.0.insert(key, from.to_owned()) {
                return Err(format!(
                    "`{owner}.{name}` is exported twice, by {first} and by {from}: rename or skip one"
                ));
            }
        }
        Ok(())
    }
}

/// Tables last as long as the program, and each is built once.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
