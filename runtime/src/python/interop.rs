//! Living beside hand-written PyO3 code.

use std::any::Any;
use std::convert::identity;

use super::error::{from_exception, to_exception};
use super::ffi::layout::outlived;
use super::prelude::*;
use crate::binding::registry::codec;
use crate::binding::{Argument, receive};
use crate::sys::catch_panic;
use crate::vm::enter;
use crate::{Handle, Interop, Object, Value, Vm};

impl Vm {
    /// Runs PyO3 code, which is given the `__main__` module that scripts run in.
    ///
    /// ```
    /// use yaga::pyo3::prelude::*;
    /// use yaga::{Interop, Vm};
    ///
    /// #[pyfunction]
    /// #[pyo3(crate = "yaga::pyo3")]
    /// fn double(number: Interop<i32>) -> i32 {
    ///     number.0 * 2
    /// }
    ///
    /// let vm = Vm::python()?;
    /// vm.with_python(|main| main.add_function(wrap_pyfunction!(double, main)?))?;
    /// vm.run("answer = double(21)")?;
    /// assert_eq!(vm.get::<i32>("answer")?, 42);
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// What `body` returns, or an error if this is not a Python VM.
    pub fn with_python<R>(
        &self,
        body: impl for<'py> FnOnce(&Bound<'py, PyModule>) -> PyResult<R>,
    ) -> Result<R> {
        let Some(vm) = (&**self.backend() as &dyn Any).downcast_ref::<Interp>() else {
            let message = format!("this is a {} Vm, not a Python one", self.language());
            return Err(Error::of(ErrorKind::Type, message));
        };
        vm.state.has_foreign_bindings.set(true);
        enter(self.backend(), || {
            Python::attach(|py| {
                let main = vm.main()?.unbind().into_bound(py);
                Ok(body(main.cast().map_err(PyErr::from)?)?)
            })
        })
    }

    /// Runs `body` with the GIL released, so that Python's other threads can run meanwhile.
    ///
    /// Between calls a Python VM's thread otherwise keeps the GIL. In any other language this
    /// just runs `body`.
    pub fn allow_threads<R: Send>(&self, body: impl FnOnce() -> R + Send) -> R {
        if self.language() == crate::Language::Python {
            without_gil(body)
        } else {
            body()
        }
    }
}

fn read<T: 'static>(object: Borrowed<'_, '_, PyAny>) -> Result<T> {
    let vm = Interp::current().ok_or_else(outlived)?;
    let object = object.as_unbound().bind(vm.py);
    catch_panic(|| {
        receive(codec::<T>(Some(&vm.state))?, |sink| {
            sink.accept(vm.input(object))
        })
    })
}

fn write<'py, T: 'static>(value: &T, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
    let vm = Interp::current().ok_or_else(outlived)?;
    let value = codec::<T>(Some(&vm.state))?.encode(value);
    Ok(catch_panic(|| vm.make(|out| value.emit(out)))?
        .unbind()
        .into_bound(py))
}

/// `$inner` reaches the value that has a codec, and `$wrap` is its inverse.
macro_rules! conversions {
    ([$($generics:tt)*] $ty:ty, $wrap:expr, |$this:ident| $inner:expr) => {
        impl<$($generics)*> FromPyObject<'_, '_> for $ty {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                Ok($wrap(read(object)?))
            }
        }

        impl<'py, $($generics)*> IntoPyObject<'py> for &$ty {
            type Target = PyAny;
            type Output = Bound<'py, PyAny>;
            type Error = PyErr;

            fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
                let $this = self;
                Ok(write($inner, py)?)
            }
        }

        impl<'py, $($generics)*> IntoPyObject<'py> for $ty {
            type Target = PyAny;
            type Output = Bound<'py, PyAny>;
            type Error = PyErr;

            fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
                (&self).into_pyobject(py)
            }
        }
    };
}

conversions!([T: ?Sized + 'static] Handle<T>, identity::<Self>, |this| this);
conversions!([T: 'static] Interop<T>, Interop, |this| &this.0);
conversions!([] Value, identity::<Self>, |this| this);
conversions!([] Object, identity::<Self>, |this| this);

/// An error that a Python script raised is that same exception again.
impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let exception = Python::try_attach(|_| to_exception(&error).map(Self::from_value).ok());
        exception
            .flatten()
            .unwrap_or_else(|| pyo3::exceptions::PyRuntimeError::new_err(error.to_string()))
    }
}

/// The error keeps the exception as its [`value`](Error::value).
impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        // Attached, PyO3 drops the `PyErr`'s references at once.
        let error = Python::try_attach(|_| from_exception(error.into_value(py()).bind(py())));
        error.unwrap_or_else(|| Self::new("a Python error arose while Python was not running"))
    }
}

pub(crate) fn without_gil<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    Python::attach(|py| py.detach(body))
}
