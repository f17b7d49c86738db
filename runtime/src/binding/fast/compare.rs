//! The fast path to compare two objects of one class, as sorting does many times for each.

use std::any::TypeId;
use std::ptr::NonNull;

use crate::Result;
use crate::binding::{BindingState, Op};
use crate::handle::Raw;
use crate::sys::catch_panic;

/// A `fn(&T, &T) -> bool`, without its `T`.
#[derive(Clone, Copy)]
pub(crate) struct Comparison {
    id: &'static TypeId,
    run: unsafe fn(NonNull<()>, NonNull<()>) -> bool,
}

impl Comparison {
    pub const fn new<T: 'static>(run: fn(&T, &T) -> bool) -> Self {
        Self {
            id: const { &TypeId::of::<T>() },
            // SAFETY: a reference to a sized type is passed as a `NonNull` is.
            run: unsafe {
                std::mem::transmute::<fn(&T, &T) -> bool, unsafe fn(NonNull<()>, NonNull<()>) -> bool>(
                    run,
                )
            },
        }
    }
}

impl Raw {
    /// Applies the class's only overload of `op`. Returns `None` to fall back to its thunk.
    #[inline(always)]
    #[cfg_attr(not(observable), allow(unused_variables))]
    pub(crate) fn compare_fast(
        &self,
        op: Op,
        other: &Self,
        vm: &BindingState,
    ) -> Option<Result<bool>> {
        let class = self.known_class().filter(|it| other.is_exactly(it))?;
        let operator = class.only_overload(op)?;
        let (comparison, function) = (operator.comparison.as_ref()?, &operator.function);
        if function.about.deprecated.is_some() {
            return None;
        }
        let (left, _reading_left) = self.claim(comparison.id, false)?;
        let (right, _reading_right) = other.claim(comparison.id, false)?;
        // The answer is kept out of the `Result`, which would go through memory.
        let mut answer = false;
        let outcome = catch_panic(
            #[inline(always)]
            || {
                #[cfg(observable)]
                let _running = crate::binding::attention::NativeCall::start(Some(vm), function);
                // SAFETY: both values are of the function's type, and are claimed for reading.
                answer = unsafe { (comparison.run)(left, right) };
                Ok(())
            },
        );
        crate::handle::note_change();
        Some(
            outcome
                .map(|()| answer)
                .map_err(|error| function.named(error)),
        )
    }
}
