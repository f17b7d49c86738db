//! Reads yagagen's IDL: OMG IDL 4.2's data types and interfaces, with classes, callbacks,
//! operators and functions added.
//!
//! This crate is a part of `yagagen` and `yaga-runtime`, which name its exact version. It has no
//! public API: anything in it may change in any release.
//!
//! Bytes are decoded, split into tokens, preprocessed and parsed. Every span in the resulting
//! AST points into a file as it was written, through any macros. Reading does not stop at a
//! mistake: the result holds all that could be read, and a diagnostic for the rest.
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
#![warn(missing_docs)]

#[doc(hidden)]
pub mod outline;
pub mod overload;
#[doc(hidden)]
pub mod script_names;

#[cfg(feature = "parser")]
#[doc(hidden)]
pub mod ast;
#[cfg(feature = "parser")]
#[doc(hidden)]
pub mod constant;
#[cfg(feature = "parser")]
mod corba;
#[cfg(feature = "parser")]
mod diagnostic;
#[cfg(feature = "parser")]
mod entry;
#[cfg(feature = "parser")]
mod lexer;
#[cfg(feature = "parser")]
#[doc(hidden)]
pub mod limits;
#[cfg(feature = "parser")]
mod literal;
#[cfg(feature = "parser")]
mod parser;
#[cfg(feature = "parser")]
mod preprocess;
#[cfg(feature = "parser")]
mod source;
#[cfg(feature = "parser")]
mod valuetype;

#[cfg(feature = "parser")]
#[doc(hidden)]
pub use diagnostic::{Diagnostic, Diagnostics, Severity, closest};
#[cfg(feature = "parser")]
#[doc(hidden)]
pub use entry::{Options, Parsed, Unit, parse};
#[cfg(feature = "parser")]
#[doc(hidden)]
pub use source::{FileId, Input, SourceFile, Sources, Span};
