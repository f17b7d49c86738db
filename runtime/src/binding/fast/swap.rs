//! Swaps two values whose type is known only at run time.

use std::any::Any;

/// # Panics
/// If their types differ.
pub(crate) fn swap_any(a: &mut dyn Any, b: &mut dyn Any) {
    assert!(
        (*a).type_id() == (*b).type_id(),
        "only values of one type can be swapped"
    );
    let size = size_of_val(a);
    let (a, b) = (std::ptr::from_mut(a), std::ptr::from_mut(b));
    // SAFETY: both are exclusive references to one type, so this is what `mem::swap` does.
    unsafe { std::ptr::swap_nonoverlapping(a.cast::<std::mem::MaybeUninit<u8>>(), b.cast(), size) };
}
