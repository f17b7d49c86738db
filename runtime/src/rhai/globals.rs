//! Installs a module's items as globals. A script's own variables and functions shadow them.

use std::rc::Rc;

use super::RHAI;
use super::vm::Runtime;
use crate::Result;
use crate::backend::{Globals, TAKEN};
use crate::binding::{Item, ModuleDef};

/// The functions that we register in place of Rhai's own. Rhai lists them as if the host had added
/// them.
const OURS: [&str; 12] = [
    "blob",
    "contains",
    "debug",
    "is_anonymous",
    "name",
    "pad",
    "print",
    "replace",
    "sleep",
    "to_debug",
    "to_json",
    "to_string",
];

impl Globals for Runtime {
    fn objection(&self, name: &str, _: &Item) -> Result<Option<&'static str>> {
        let is_named = |it: rhai::FuncInfo<'_>| {
            (it.namespace.is_empty() && it.metadata.name == name).then_some(())
        };
        // Shadowing one of Rhai's own functions is allowed, since it can still be called as a
        // method: `x.log()`.
        let is_hosts = !OURS.contains(&name)
            && !(self.engine()?.collect_fn_metadata(None, is_named, false)).is_empty();
        Ok((is_hosts || self.global(name)?.is_some()).then_some(TAKEN))
    }

    fn expose(&self, table: &'static ModuleDef) -> Result<()> {
        self.invalidate_caches();
        let library = &mut *self.library.borrow_mut();
        let prefix = format!("{}::", table.about.name.spelled(RHAI));
        let inside = library.paths.iter().filter_map(|(name, path)| {
            Some((name.strip_prefix(&prefix)?.to_owned(), Rc::clone(path)))
        });
        for (name, path) in inside.collect::<Vec<_>>() {
            match name.split_once("::") {
                Some((outer, _)) => {
                    library.prefixes.insert(outer.to_owned());
                    library.paths.insert(name, path);
                }
                None => drop(library.global_names.insert(name.into(), path)),
            }
        }
        Ok(())
    }
}
