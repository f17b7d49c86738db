//! Kinds of script: the variables that scripts read, and the hooks that they define.

use std::collections::BTreeMap;

use super::Comparison;
use super::calls::Use;
use super::types::Flow;
use crate::model::Members;

impl Comparison<'_> {
    pub(super) fn script_kind(&mut self, path: &str, old: &Members, new: &Members) {
        let mut variables =
            BTreeMap::from_iter(new.fields.iter().map(|it| (&it.decl.name.script, it)));
        for was in &old.fields {
            let path = format!("{path}.{}", was.decl.name.script);
            let Some(is) = variables.remove(&was.decl.name.script) else {
                self.note(true, &path, "variable removed");
                continue;
            };
            self.described(&path, &was.decl, &is.decl);
            self.retyped(&path, "type", (&was.ty, &is.ty), &[Flow::FromRust]);
        }
        for name in variables.keys() {
            self.note(false, &format!("{path}.{name}"), "variable added");
        }

        let mut hooks =
            BTreeMap::from_iter(new.methods.iter().map(|it| (&it.decl.name.script, it)));
        for was in &old.methods {
            let path = format!("{path}.{}", was.decl.name.script);
            let Some(is) = hooks.remove(&was.decl.name.script) else {
                self.note(true, &path, "hook removed, so it never runs");
                continue;
            };
            self.described(&path, &was.decl, &is.decl);
            self.ability(
                &path,
                "optional",
                was.callable.is_optional,
                is.callable.is_optional,
                true,
            );
            self.call(&path, &was.callable, &is.callable, Use::Implemented);
        }
        for (name, is) in hooks {
            let message = match is.callable.is_optional {
                true => "optional hook added",
                false => "required hook added, which existing scripts lack",
            };
            self.note(!is.callable.is_optional, &format!("{path}.{name}"), message);
        }
    }
}
