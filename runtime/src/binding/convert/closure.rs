//! A script's function as an argument for a Rust closure, such as `impl Fn(i32) -> bool`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Convert, Emit};
use crate::binding::{Argument, Hooks, In, Out, Sink};
use crate::handle::Upper;
use crate::{Error, Object, Result};

/// Anything that a script can call. It is its own tag.
#[derive(Clone)]
pub struct ScriptFunction(Object);

impl Emit<Self> for ScriptFunction {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        Emit::<Object>::emit(&self.0, out)
    }
}

impl Convert<Self> for ScriptFunction {
    const PLAIN: bool = false;

    fn name() -> String {
        "function".into()
    }

    fn read(value: In<'_>) -> Result<Self> {
        match value.is_callable() {
            true => value.pin().map(Self),
            false => Err(value.mismatch("a function")),
        }
    }

    fn same(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// What a closure captures.
pub struct Captured {
    function: Object,
    /// Whether the call that it was passed to is still running, and so can fail in its place.
    is_in_call: Cell<bool>,
    error: RefCell<Option<Error>>,
}

impl Captured {
    pub fn call(&self, args: &[&dyn Argument], results: &mut [&mut dyn Sink]) -> Result<()> {
        Upper::call(&self.function, args, results)
    }

    /// The body of a closure that returns a `Result`.
    pub fn run_fallible<T, E: From<Error>>(
        &self,
        body: impl FnOnce() -> Result<T>,
    ) -> Result<T, E> {
        Ok(body()?)
    }

    /// The body of a closure that has no way to return an error.
    pub fn run<T: Fallback>(&self, body: impl FnOnce() -> Result<T>) -> T {
        body().unwrap_or_else(|error| {
            self.fail(error);
            T::fallback()
        })
    }

    #[cold]
    fn fail(&self, error: Error) {
        if !self.is_in_call.get() {
            return Upper::report(&self.function, error);
        }
        // Going on with a made-up result could be wrong, or never end.
        if cfg!(panic = "unwind") && !std::thread::panicking() {
            std::panic::resume_unwind(Box::new(error));
        }
        self.error.borrow_mut().get_or_insert(error);
    }
}

/// What a closure returns when the script's function has failed.
#[diagnostic::on_unimplemented(
    message = "a script's function may fail, and then this closure would have no `{Self}` to return",
    note = "make it return `yaga::Result<{Self}>`, or give the type `Default`"
)]
pub trait Fallback {
    fn fallback() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> Fallback for T {
    fn fallback() -> Self {
        Self::default()
    }
}

/// Holds such an argument for the length of the call.
pub struct ClosureArgument(Option<Rc<Captured>>);

impl ClosureArgument {
    pub fn new(function: impl Into<Option<ScriptFunction>>) -> Self {
        Self(function.into().map(|it| Self::capture(it.0)))
    }

    fn capture(function: Object) -> Rc<Captured> {
        Rc::new(Captured {
            function,
            is_in_call: Cell::new(true),
            error: RefCell::default(),
        })
    }

    pub fn optional(&self) -> Option<Rc<Captured>> {
        self.0.clone()
    }

    pub fn required(&self) -> Rc<Captured> {
        self.optional()
            .unwrap_or_else(|| Self::capture(Object::default()))
    }

    /// Fails with the first error that could not end the call at once.
    pub fn finish(self) -> Result<()> {
        self.0
            .as_ref()
            .and_then(|it| it.error.take())
            .map_or(Ok(()), Err)
    }
}

impl Drop for ClosureArgument {
    fn drop(&mut self) {
        self.0.iter().for_each(|it| it.is_in_call.set(false));
    }
}
