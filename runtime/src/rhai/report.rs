//! Sends `print` and `debug` to the host, with the file and line that they came from, and
//! describes values and calls.

use super::current::current;
use super::value::Kind;
use super::vm::Runtime;
use crate::backend::{Appearance, Console};
use crate::handle::Token;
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

    fn traceback(&self) -> Result<String> {
        Ok(format!("stack traceback:\n{}", self.traceback.take()))
    }

    fn keywords(&self) -> [&'static str; 3] {
        ["()", "false", "true"]
    }

    fn appearance(&self, pinned: Token) -> Result<Appearance> {
        let (value, mut appearance) = (self.pinned(pinned)?.copy()?, Appearance::default());
        match Kind::of(&value)? {
            Some(kind) => appearance.label = self.display(&kind)?,
            None if value.is_array() || value.is_map() => appearance.contents = self.pin(&value),
            None if value.is_fnptr() => appearance.label = "<function>".to_owned(),
            None => appearance.label = format!("<{}>", self.type_of(&value)),
        }
        Ok(appearance)
    }

    fn subclass_name(&self, half: Token) -> Result<Option<String>> {
        Ok(self
            .half(half)
            .and_then(|it| Some(it.class.as_ref()?.name.to_string())))
    }
}

#[cfg(feature = "debugger")]
impl Runtime {
    /// Lets a debugger hear `print`, unless the host may have its own handler or a script is running.
    pub(super) fn overhear_print(&self) {
        if !self.state.has_foreign_bindings.get()
            && let Ok(mut engine) = self.engine_mut()
        {
            engine.on_print(|text| say(MessageKind::Print, text));
        }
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
