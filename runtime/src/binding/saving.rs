//! What the tables say about the state that scripts do not see. Only saves use it.

use std::any::Any;

use crate::Result;
use crate::handle::Raw;

/// A type-erased [`Save`](crate::Save). The last parameter of `save` and `load` is a `SaveFields`.
pub struct Saving {
    pub(crate) save: fn(&dyn Any, &mut dyn Any) -> Result<()>,
    pub(crate) load: fn(&dyn Any) -> Result<Box<dyn Any>>,
    /// Moves a value that `load` made into the base-class part of another.
    pub(crate) replace: fn(&mut dyn Any, Box<dyn Any>),
    /// Moves a value that `load` made into a blank object.
    pub(crate) build: fn(&Raw, Box<dyn Any>) -> Result<()>,
}

pub(crate) type Equal = fn(&dyn Any, &dyn Any) -> bool;

/// What is known of a struct that may have fields that scripts do not see.
pub struct Hidden {
    pub saving: Option<Saving>,
    pub equal: Option<Equal>,
    /// Whether it surely has such fields.
    pub is_certain: bool,
}
