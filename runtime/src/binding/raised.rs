//! The script value or declared exception that an [`Error`] carries.

use std::any::Any;
use std::error::Error as StdError;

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

    /// The same error, with `source` as what led to it. Python sees that as its `__cause__`, and Lua
    /// and Rhai at the end of its text.
    #[must_use]
    pub fn caused_by(self, source: impl Into<Box<dyn StdError>>) -> Self {
        self.with_cause(Some(Self::from_std(&*source.into())))
    }

    /// Keeps all that scripts can use of `error` and of its sources.
    pub(crate) fn from_std(error: &(dyn StdError + 'static)) -> Self {
        const MAX_CAUSES: usize = 32;
        let chain =
            Vec::from_iter(std::iter::successors(Some(error), |&it| it.source()).take(MAX_CAUSES));
        let made = chain.into_iter().rev().fold(None, |cause, link| {
            // These have their own causes already.
            let known = link
                .downcast_ref::<Self>()
                .cloned()
                .or_else(|| super::from_language(link));
            let plain = || {
                link.downcast_ref()
                    .map_or_else(|| Self::new(link), Self::of_io)
            };
            Some(known.unwrap_or_else(|| plain().with_cause(cause)))
        });
        made.unwrap_or_else(|| Self::new(error))
    }

    pub(crate) fn thrown(&self) -> Option<&Thrown> {
        self.attached()
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::from_std(&error)
    }
}
