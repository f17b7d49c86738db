//! Lets hand-written Rhai bindings share an engine, and values, with generated ones.

use std::any::Any;

use rhai::{Dynamic, Engine};

use super::current::current;
use super::input::Held;
use super::vm::Runtime;
use crate::binding::{Argument, Sink, registry};
use crate::{Error, ErrorKind, Result, Vm};

impl Vm {
    /// A VM around your own engine, which keeps its functions, its callbacks and its module
    /// resolver. Only those depth limits that are still Rhai's defaults are raised.
    ///
    /// # Errors
    /// If the `yaga` module cannot be installed.
    pub fn from_rhai(engine: Engine) -> Result<Self> {
        Self::from_backend(Runtime::new(engine, true))
    }

    /// Lends the engine, to register functions or change settings. Run scripts through the `Vm`.
    ///
    /// ```
    /// let vm = yaga::Vm::rhai()?;
    /// vm.with_rhai(|engine| {
    ///     engine.register_fn("double", |n: i64| n * 2);
    /// })?;
    /// vm.run("let answer = double(21);")?;
    /// assert_eq!(vm.get::<i32>("answer")?, 42);
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the VM runs another language, or is running a script.
    pub fn with_rhai<R>(&self, body: impl FnOnce(&mut Engine) -> R) -> Result<R> {
        let backend: &dyn Any = &**self.backend();
        let vm = backend.downcast_ref::<Runtime>().ok_or_else(|| {
            let message = format_args!("this VM runs {}, not Rhai", self.language());
            Error::of(ErrorKind::Type, message)
        })?;
        let _entered = vm.enter();
        let mut engine = vm.engine_mut()?;
        vm.open_to_host(&mut engine)?;
        let result = body(&mut engine);
        super::engine::stop_optimizing(&mut engine);
        vm.read_limits(&engine);
        Ok(result)
    }
}

/// Reads a handle, an exported value or any other type that [`Vm::get`] can, for a hand-written
/// function that a [`Vm`] is running.
///
/// # Errors
/// If the value is not a `T`, or no Rhai VM is running on this thread.
pub fn from_dynamic<T: 'static>(value: &Dynamic) -> Result<T> {
    let mut place: Option<T> = None;
    let codec = registry::codec::<T>(Some(&current()?.state))?;
    codec.decode(&mut place).accept(Held::new(value).input())?;
    place.ok_or_else(|| Error::new("the conversion gave no value"))
}

/// The inverse of [`from_dynamic`].
///
/// # Errors
/// If `T` has no script binding, or no Rhai VM is running on this thread.
pub fn to_dynamic<T: 'static>(value: T) -> Result<Dynamic> {
    let vm = current()?;
    let codec = registry::codec::<T>(Some(&vm.state))?;
    vm.make(|out| codec.encode(&value).emit(out))
}
