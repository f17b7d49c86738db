//! `sys.stdout`, `sys.stderr`, `warnings`, and the errors of finalizers.

use super::error::from_exception;
use super::prelude::*;
use crate::backend::Console;
use crate::sys::Origin;
use crate::{Message, MessageKind};

impl Console for Interp {
    fn capture(&self) -> Result<()> {
        self.with_gil(|| {
            let py = py();
            let (say, fail) = (wrap_pyfunction!(say, py)?, wrap_pyfunction!(fail, py)?);
            let caller = glue::HOST.get("caller")?;
            glue::REPORT.call_with("capture", (self.session()?, say, fail, caller))?;
            Ok(())
        })
    }

    fn caller(&self) -> Origin {
        let place = self.with_gil(|| Ok(glue::HOST.call("caller", &[])?.extract()?));
        place.map(origin).unwrap_or_default()
    }
}

pub(super) fn origin((file, line): (Option<String>, Option<u32>)) -> Origin {
    Origin {
        file,
        line,
        traceback: None,
    }
}

/// Returns `false` where there is no callback to call, as on another thread.
fn deliver(message: impl FnOnce() -> Message) -> bool {
    let vm = Interp::current().filter(|vm| vm.state.listener.is_set());
    vm.map(|vm| vm.state.report(&message())).is_some()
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
    let exception = exception.into_bound(py());
    deliver(|| Message::of_error(from_exception(&exception)))
}
