//! The special methods that stand for methods with roles. `glue/roles.py` makes them.

use super::builtin;
use crate::binding::{Function, Role};
use crate::python::prelude::*;

/// Gives `ty` the special methods for the roles of its own `methods`.
pub fn add(
    ty: &Obj,
    methods: &'static [Function],
    is_virtual: impl Fn(&str) -> bool,
) -> Result<()> {
    for method in methods {
        let Some(role) = method.role.filter(|it| *it != Role::Clone) else {
            continue;
        };
        let name = method.about.name;
        let args = (
            ty,
            format!("{role:?}"),
            name.spelled(PYTHON),
            is_virtual(name.text),
        );
        glue::ROLES.call_with("add", args)?;
    }
    Ok(())
}

/// Lets `copy` copy the instances of a class.
pub fn add_clone(ty: &Obj) -> Result<()> {
    builtin::add(ty, &builtin::COPYING)
}
