//! Native values in Rhai's own messages. Rhai knows them all as one type, and would name that.

use rhai::EvalAltResult;

use super::Given;
use super::current::current;
use super::value::{Ours, TYPE_NAME};
use super::vm::Runtime;

/// The latest failed call that had native arguments. Rhai's error holds only text.
pub(super) struct FailedCall {
    function: String,
    native_types: Vec<String>,
}

pub(super) fn note_failed_call(function: &str, given: &Given<'_>) {
    // Names with a `$` are Rhai's own, and it tries some of them in scripts that succeed.
    if function.contains('$') || !given.iter().any(|it| Ours::is_in(it)) {
        return;
    }
    if let Ok(vm) = current() {
        let natives = given.iter().filter(|it| Ours::is_in(it));
        vm.failed_call.set(Some(FailedCall {
            function: function.to_owned(),
            native_types: natives.map(|it| vm.type_of(it)).collect(),
        }));
    }
}

impl FailedCall {
    /// `signature` with the real types, if it is this call's.
    fn spell(&self, signature: &str) -> Option<String> {
        let list = signature.strip_prefix(&self.function)?;
        let list = list.strip_prefix(" (")?.strip_suffix(')')?;
        let mut natives = self.native_types.iter();
        let types = list.split(", ").map(|ty| match ty {
            TYPE_NAME => natives.next().map(String::as_str),
            other => Some(other),
        });
        let types = types.collect::<Option<Vec<_>>>()?.join(", ");
        (natives.len() == 0).then(|| format!("{} ({types})", self.function))
    }
}

impl Runtime {
    /// The text of one of Rhai's own errors, without its place.
    pub(super) fn message_of(&self, error: &EvalAltResult) -> String {
        let text = error.to_string();
        let place = format!(" ({})", error.position());
        let text = text.strip_suffix(&place).unwrap_or(&text);
        if let EvalAltResult::ErrorFunctionNotFound(signature, _) = error
            && let Some(spelled) = self.failed_call.take().and_then(|it| it.spell(signature))
        {
            return text.replace(signature, &spelled);
        }
        // In places, Rhai does not look up the name that a type is registered under.
        text.replace(std::any::type_name::<Ours>(), TYPE_NAME)
    }
}
