//! Whether a call's arguments have exactly a function's parameter types.

use super::{Function, Param};
use crate::ErrorKind;
use crate::binding::{Args, In, trying};

impl Param {
    /// No value is exact for a parameter that takes any, or that gathers the remaining arguments.
    #[cfg_attr(not(feature = "rhai"), allow(dead_code))]
    pub(crate) fn is_exact_for(&self, value: In<'_>) -> bool {
        // A value of the right type may still be out of range.
        let is_other_type = |check: fn(In<'_>) -> crate::Result<()>| {
            trying(|| check(value)).is_err_and(|it| it.kind() == ErrorKind::Type)
        };
        !self.is_rest
            && self
                .ty
                .is_some_and(|it| (it.is_exactly)(value) && !is_other_type(it.check))
    }
}

#[cfg_attr(not(feature = "rhai"), allow(dead_code))]
impl Function {
    /// Whether it takes these arguments with no conversion from one type to another.
    pub(crate) fn is_exact_for(&self, args: Args<'_>) -> bool {
        if !self.overloads.is_empty() {
            return self.overloads.iter().any(|it| it.is_exact_for(args));
        }
        let mut given = self.params.iter().take(args.count()).enumerate();
        (self.required.into()..=self.params.len()).contains(&args.count())
            && given.all(|(index, param)| args.at(index).is_some_and(|it| param.is_exact_for(it)))
    }
}
