//! The names and the syntax that stand for methods with roles.

use rhai::Dynamic;

use super::member::Name;
use crate::binding::Role;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, RHAI, RawArgs};

impl Runtime {
    /// Calls the method that has `role`, or its override. `None` if there is no such method.
    pub(crate) fn call_role(
        &self,
        this: &Kind,
        role: Role,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        match this.native().and_then(|it| it.role(role)) {
            Some(method) => {
                self.call_own(this, &Name::new(&*method.about.name.spelled(RHAI)), args)
            }
            None => Ok(None),
        }
    }

    /// Calls a method by the name that Rhai's own arrays have for its role.
    pub(crate) fn call_by_usual_name(
        &self,
        this: &Kind,
        name: &str,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        match (name, args) {
            ("len", []) => self.call_role(this, Role::Length, args),
            ("is_empty", []) => Ok(self
                .call_role(this, Role::Length, args)?
                .map(|it| (it.as_int() == Ok(0)).into())),
            ("contains", [_]) => self.call_role(this, Role::Contains, args),
            _ => Ok(None),
        }
    }
}
