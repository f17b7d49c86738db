//! The script value or declared exception that an [`Error`] carries.

use std::any::Any;

use super::{Object, Record};
use crate::Error;

/// The value of a declared exception.
pub(crate) struct Thrown {
    pub record: &'static Record,
    pub value: Box<dyn Any>,
}

impl Error {
    /// The value that the script raised. `None` on any thread but the script's.
    #[must_use]
    pub fn value(&self) -> Option<&Object> {
        self.attached()
    }

    /// The declared exception, if it is an `E`. `None` on any thread but the one that raised it.
    #[must_use]
    pub fn exception<E: 'static>(&self) -> Option<&E> {
        self.thrown()?.value.downcast_ref()
    }

    pub(crate) fn thrown(&self) -> Option<&Thrown> {
        self.attached()
    }
}
