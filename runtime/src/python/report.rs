//! `sys.stdout`, `sys.stderr`, `warnings`, the errors of finalizers, and how values are shown.

use super::error::from_exception;
use super::prelude::*;
use super::types::instance::class_name;
use crate::backend::{Appearance, Console};
use crate::binding::Convert;
use crate::handle::Token;
use crate::sys::Origin;
use crate::{Message, MessageKind, Object};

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

    fn traceback(&self) -> Result<String> {
        self.with_gil(|| Ok(glue::CONSOLE.call("calls", &[])?.extract()?))
    }

    fn keywords(&self) -> [&'static str; 3] {
        ["None", "False", "True"]
    }

    fn appearance(&self, pinned: Token) -> Result<Appearance> {
        self.with_gil(|| {
            let value = self.pinned(pinned)?;
            let address = Some(value.as_ptr().addr());
            let found = glue::CONSOLE.call("appearance", &[value])?;
            let contents = found.get_item(1)?;
            Ok(Appearance {
                label: found.get_item(0)?.extract()?,
                contents: Convert::<Object>::read(self.input(&contents))?,
                address,
            })
        })
    }

    fn subclass_name(&self, half: Token) -> Result<Option<String>> {
        self.hold(|| Ok(self.object(half).map(|it| class_name(&it))))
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
