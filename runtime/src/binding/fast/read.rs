//! The fast path for reading numbers, booleans and small structs.

use crate::binding::In;

/// Reads a script value without running a script or making an error. Each method returns `None` to
/// fall back to [`Convert::read`](crate::binding::Convert::read), which reports any error.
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
