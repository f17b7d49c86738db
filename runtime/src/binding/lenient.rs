//! The conversions that hand-written bindings usually make, for a VM that asks for them.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use super::{BindingState, Hooks, In, LOCAL, Peek};
use crate::Value;
use crate::handle::Upper;

/// Which values a VM accepts from scripts. See [`VmBuilder::conversions`](crate::VmBuilder::conversions).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conversions {
    /// A value must be of its declared type.
    #[default]
    Strict,
    /// Also what hand-written bindings usually accept, such as a fraction for an integer.
    Lenient,
    /// The same, with one warning for each line of a script that needs it.
    Reported,
}

/// A file and a line, with what was accepted there.
type Report = (Option<String>, Option<u32>, &'static str);

#[derive(Default)]
pub(crate) struct Leniency {
    pub conversions: Cell<Conversions>,
    pub reported: RefCell<HashSet<Report>>,
}

impl BindingState {
    /// While several types are tried, each must fit strictly.
    pub fn is_lenient(&self) -> bool {
        self.leniency.conversions.get() != Conversions::Strict
            && !LOCAL.with(|it| it.is_trying.get())
            && self.check_thread().is_ok()
    }

    /// Whether `what` is accepted. It is reported, if the VM asks for that.
    pub fn tolerates(&self, what: &'static str) -> bool {
        let is_lenient = self.is_lenient();
        if is_lenient && self.leniency.conversions.get() == Conversions::Reported {
            Upper::report_leniency(self.id, what);
        }
        is_lenient
    }
}

/// The language of the running VM, if that is lenient.
fn lenient_vm() -> Option<(crate::handle::VmId, crate::Language, Conversions)> {
    let (running, mut found) = (super::innermost()?, None);
    Upper::each_open(Some(running), |vm| {
        if vm.is_lenient() {
            found = Some((vm.id, vm.language, vm.leniency.conversions.get()));
        }
    });
    found
}

impl In<'_> {
    /// Whether it comes from a script in a lenient VM.
    pub(crate) fn is_lenient(self) -> bool {
        self.language().is_some() && lenient_vm().is_some()
    }

    /// Whether its VM accepts `what`.
    #[cold]
    pub(crate) fn is_tolerated(self, what: &'static str) -> bool {
        // A missing argument is the host's nil.
        let Some((id, _, conversions)) =
            lenient_vm().filter(|_| self.language().is_some() || self.is_nil())
        else {
            return false;
        };
        if conversions == Conversions::Reported {
            Upper::report_leniency(id, what);
        }
        true
    }

    /// The number that a lenient VM takes a string, or a Python `bool`, for.
    #[cold]
    pub(super) fn loose_number(self) -> Option<Value> {
        let (number, what) = match self.peek().ok()? {
            Peek::Bool(it) if self.conventions().booleans_are_numbers => {
                (Value::Int(it.into()), "a bool for a number")
            }
            Peek::Text(text) => (parse(text.trim())?, "a string for a number"),
            _ => return None,
        };
        self.is_tolerated(what).then_some(number)
    }

    /// The text that a lenient VM takes a number for.
    #[cold]
    pub(super) fn loose_text(self) -> Option<String> {
        let text = match self.peek().ok()? {
            Peek::Int(it) => it.to_string(),
            Peek::Big(Some(it), _) => it.to_string(),
            Peek::Float(it) if self.conventions().has_loose_values => {
                format!("{:?}", format!("{it:.13e}").parse::<f64>().ok()?)
            }
            Peek::Float(it) => format!("{it:?}"),
            _ => return None,
        };
        self.is_tolerated("a number for a string").then_some(text)
    }

    /// The boolean that a lenient Lua takes any value for.
    #[cold]
    pub(super) fn loose_bool(self) -> Option<bool> {
        lenient_vm().filter(|it| it.1.conventions().has_loose_values)?;
        self.is_tolerated("another value for a boolean")
            .then(|| !self.is_nil())
    }
}

fn parse(text: &str) -> Option<Value> {
    let hexadecimal =
        || i64::from_str_radix(text.strip_prefix("0x").or(text.strip_prefix("0X"))?, 16).ok();
    let float = || text.parse().ok().filter(|it: &f64| it.is_finite());
    (text.parse().ok().or_else(hexadecimal).map(Value::Int))
        .or_else(|| text.parse().ok().map(Value::UInt))
        .or_else(|| float().map(Value::Float))
}
