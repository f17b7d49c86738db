//! `sys.stdout`, `sys.stderr`, `warnings`, and the errors of finalizers.

use pyo3::prelude::*;

use super::error::from_exception;
use super::ffi::object;
use super::types::shared as kit;
use super::vm::Interp;
use crate::backend::Console;
use crate::sys::{Origin, catch_panic};
use crate::{Message, MessageKind, Result};

impl Console for Interp {
    fn capture(&self) -> Result<()> {
        let _gil = self.hold()?;
        catch_panic(|| {
            let glue = kit::load("<yaga report>", include_str!("glue/report.py"))?;
            let py = object::py();
            let (say, fail) = (wrap_pyfunction!(say, py)?, wrap_pyfunction!(fail, py)?);
            let caller = kit::kit().host().getattr("caller")?;
            glue.call_method1("capture", (self.session()?, say, fail, caller))?;
            Ok(())
        })
    }

    fn caller(&self) -> Origin {
        let find = || {
            let _gil = self.hold()?;
            Ok(kit::kit().host().call_method0("caller")?.extract()?)
        };
        catch_panic(find).map(origin).unwrap_or_default()
    }
}

fn origin((file, line): (Option<String>, Option<u32>)) -> Origin {
    Origin {
        file,
        line,
        traceback: None,
    }
}

/// Gives `false` where there is no callback to call, as on another thread.
fn deliver(message: impl FnOnce() -> Message) -> bool {
    let vm = Interp::current().filter(|vm| vm.shared.listener.is_set());
    vm.map(|vm| vm.shared.report(&message())).is_some()
}

#[pyfunction]
fn say(kind: &str, text: String, place: (Option<String>, Option<u32>)) -> bool {
    let kind = match kind {
        "stdout" => MessageKind::Print,
        "stderr" => MessageKind::Debug,
        _ => MessageKind::Warning,
    };
    deliver(|| Message::new(kind, text, origin(place)))
}

#[pyfunction]
fn fail(exception: Py<PyAny>) -> bool {
    let exception = exception.into_bound(object::py());
    deliver(|| Message::of_error(from_exception(&exception)))
}
