//! Modules whose types are described at run time, as by a reflection library.
//!
//! Say what fields a type has with a [`ModuleBuilder`], and how to reach them with an [`Accessor`]. The
//! values stay your own Rust values, which the runtime sees as `dyn Any`. Scripts cannot tell such a type
//! from an exported one. `docs/dynamic.md`, in yagagen's repository, has a whole program.

mod accessors;
mod builder;
mod containers;
mod described;
mod fields;
mod place;
mod types;

pub use accessors::{Accessor, ListAccessor, MapAccessor};
pub use builder::ModuleBuilder;
pub use place::{Place, detach_views};
pub use types::Type;

/// Tables last as long as the program.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}
