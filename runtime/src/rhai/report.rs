//! Sends `print` and `debug` to the host, with the file and line that they came from.

use super::current::current;
use super::vm::Runtime;
use crate::backend::Console;
use crate::sys::Origin;
use crate::{Message, MessageKind, Result};

impl Console for Runtime {
    fn capture(&self) -> Result<()> {
        let mut engine = self.engine_mut()?;
        engine.on_print(|text| say(MessageKind::Print, text));
        engine.on_debug(|text, _, _| say(MessageKind::Debug, text));
        Ok(())
    }

    fn caller(&self) -> Origin {
        origin_of(self.location.borrow().as_ref())
    }
}

pub(super) fn origin_of(location: Option<&(rhai::ImmutableString, rhai::Position)>) -> Origin {
    location.map(|it| origin(&it.0, it.1)).unwrap_or_default()
}

pub(super) fn origin(file: &str, position: rhai::Position) -> Origin {
    Origin {
        file: Some(file.to_owned()),
        line: position.line().and_then(|it| it.try_into().ok()),
        traceback: None,
    }
}

fn say(kind: MessageKind, text: &str) {
    if let Ok(vm) = current() {
        vm.state.report(&Message::new(kind, text, vm.caller()));
    }
}
