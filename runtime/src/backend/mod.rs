//! Every trait that a language implements, with the types that their methods pass.
//!
//! [`Backend`] is the interpreter, and leads to the traits for loading, reloading, saves, tasks and
//! limits. [`Read`], [`Write`] and [`Arguments`] are for single values.

mod host;
mod interpreter;
mod limits;
mod load;
#[cfg(observable)]
pub(crate) mod observe;
mod outline;
mod reload;
mod save;
pub(crate) mod source;
mod task;
mod value;

pub(crate) use interpreter::*;
pub use limits::*;
pub(crate) use load::*;
pub(crate) use outline::*;
pub(crate) use reload::*;
pub(crate) use save::*;
pub(crate) use source::SourceText;
pub(crate) use task::*;
pub(crate) use value::*;
