//! Installs a module's items as globals. A script's own variables and functions shadow them.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::OnceLock;

use rhai::{Engine, FnNamespace};

use super::RHAI;
use super::vm::Runtime;
use crate::Result;
use crate::backend::{Globals, TAKEN};
use crate::binding::{Item, ModuleDef};
use crate::sys::allocator::unmetered;

/// Whether Rhai's standard library has a function of this name, or we add one.
fn is_standard(name: &str) -> bool {
    static NAMES: OnceLock<HashSet<String>> = OnceLock::new();
    let list = || {
        let mut engine = Engine::new();
        super::engine::prepare(&mut engine);
        let name = |it: rhai::FuncInfo<'_>| Some(it.metadata.name.to_string());
        HashSet::from_iter(engine.collect_fn_metadata(None, name, true))
    };
    NAMES.get_or_init(|| unmetered(list)).contains(name)
}

impl Runtime {
    /// Whether the host has registered a function of this name.
    fn has_host_function(&self, engine: &Engine, name: &str) -> bool {
        let is_named = |it: rhai::FuncInfo<'_>| {
            let is_global = it.namespace.is_empty() || it.metadata.namespace == FnNamespace::Global;
            (is_global && it.metadata.name == name).then_some(())
        };
        self.state.has_foreign_bindings.get()
            && !engine.collect_fn_metadata(None, is_named, false).is_empty()
    }

    /// Whether the engine or a native type may have a function of this name.
    pub(super) fn may_have_function(&self, engine: &Engine, name: &str) -> bool {
        is_standard(name)
            || self.library.borrow().method_names.contains(&name)
            || self.has_host_function(engine, name)
    }
}

impl Globals for Runtime {
    fn objection(&self, name: &str, item: &Item) -> Result<Option<&'static str>> {
        // Functions of one name are told apart by their arguments.
        let is_hosts = !matches!(item, Item::Function(_))
            && self.has_host_function(&*self.engine()?, name)
            && !is_standard(name);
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
