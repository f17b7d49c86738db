//! The short way to read the commonest values.

use crate::binding::In;

/// A look at a script value that runs no script and cannot fail. `None` is never a verdict: it
/// only leaves the value to [`Convert::read`](crate::binding::Convert::read), which also words the error.
pub trait FastRead: Copy {
    fn as_bool(self) -> Option<bool> {
        None
    }

    fn as_int(self) -> Option<i64>;

    fn as_float(self) -> Option<f64>;

    /// A copy of an inline struct whose Rust type is `T`.
    fn as_struct<T: Clone + 'static>(self) -> Option<T> {
        None
    }
}

impl FastRead for In<'_> {
    #[inline(always)]
    fn as_bool(self) -> Option<bool> {
        self.bool()
    }

    #[inline(always)]
    fn as_int(self) -> Option<i64> {
        self.int()
    }

    #[inline(always)]
    fn as_float(self) -> Option<f64> {
        self.float()
    }

    #[inline(always)]
    fn as_struct<T: Clone + 'static>(self) -> Option<T> {
        self.inline()?.copy()
    }
}
