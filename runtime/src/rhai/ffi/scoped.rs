//! Lends a closure to a syntax tree, which can hold only `'static` values.

use std::cell::Cell;
use std::ptr::NonNull;
use std::rc::Rc;

use rhai::EvalContext;

use crate::rhai::Outcome;

pub(crate) type Callback<'a> = dyn Fn(&mut EvalContext) -> Outcome + 'a;

#[derive(Default)]
struct Loan {
    callback: Cell<Option<NonNull<Callback<'static>>>>,
    /// How many calls of it are running.
    calls: Cell<usize>,
}

/// A closure that can be called for as long as it is lent.
#[derive(Clone)]
pub(crate) struct Scoped(Rc<Loan>);

impl Scoped {
    pub fn lend<R>(callback: &Callback<'_>, body: impl FnOnce(Self) -> R) -> R {
        struct End(Rc<Loan>);
        impl Drop for End {
            fn drop(&mut self) {
                self.0.callback.set(None);
                // This happens only if the host's code moved the expression into a task that is now
                // waiting.
                if self.0.calls.get() > 0 {
                    eprintln!("yaga: a part of a Rhai expression is running after the rest of it");
                    std::process::abort();
                }
            }
        }

        let end = End(Rc::default());
        // SAFETY: only the lifetime changes, and `End` clears the pointer before the real lifetime
        // ends.
        let callback =
            unsafe { std::mem::transmute::<&Callback<'_>, &Callback<'static>>(callback) };
        end.0.callback.set(Some(NonNull::from(callback)));
        body(Self(Rc::clone(&end.0)))
    }

    pub fn call(&self, context: &mut EvalContext) -> Outcome {
        struct CallGuard<'a>(&'a Cell<usize>);
        impl Drop for CallGuard<'_> {
            fn drop(&mut self) {
                self.0.set(self.0.get() - 1);
            }
        }

        let callback =
            (self.0.callback.get()).ok_or("the expression that this was in has ended")?;
        self.0.calls.set(self.0.calls.get() + 1);
        let _running = CallGuard(&self.0.calls);
        // SAFETY: the callback is still lent, and the loan cannot end while this call is counted.
        (unsafe { callback.as_ref() })(context)
    }
}
