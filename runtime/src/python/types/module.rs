//! Modules, and the items inside modules and types.

use super::member::CallKind;
use crate::binding::{Item, ModuleDef};
use crate::python::prelude::*;

/// Whether an item must warn when it is looked up. A function warns when it is called.
fn is_deferred(item: &Item) -> bool {
    item.about().deprecated.is_some() && !matches!(item, Item::Function(_))
}

impl Interp {
    /// Puts a module into `sys.modules`. `prefix` is its parent's name and a dot, or empty.
    pub(crate) fn install_module(&self, table: &'static ModuleDef, prefix: &str) -> Result<Obj> {
        let path = format!("{prefix}{}", table.about.name.spelled(PYTHON));
        let args = [self.text(&path)?, self.text(table.about.doc)?];
        let module = self.call_session("add_module", &args)?;
        if std::ptr::eq(table, &raw const crate::vm::YAGA) {
            crate::python::save::install(&module)?;
        }
        for item in table.items.iter().filter(|it| it.is_visible()) {
            let name = object::name(&item.about().name.spelled(PYTHON))?;
            if let Item::Module(nested) = item {
                let inner = self.install_module(nested, &format!("{path}."))?;
                if nested.about.deprecated.is_some() {
                    let warn = self.callable(CallKind::Item(item))?;
                    glue::KINDS.call_with("deprecate", (&inner, warn))?;
                }
                module.setattr(name.str()?, inner)?;
            } else if let Item::Variable(variable) = item {
                let get = self.callable(CallKind::Item(item))?;
                let set = self.callable(CallKind::Assign(variable))?;
                glue::KINDS.call_with("add_variable", (&module, name, get, set))?;
            } else if is_deferred(item) {
                let get = self.callable(CallKind::Item(item))?;
                glue::KINDS.call_with("defer", (&module, name, get))?;
            } else {
                object::set_attribute(&module, &name, &self.item(item)?)?;
            }
        }
        Ok(module)
    }

    pub(crate) fn add_nested(&self, ty: &Obj, items: &'static [Item]) -> Result<()> {
        for item in items.iter().filter(|it| it.is_visible()) {
            let value = if is_deferred(item) {
                glue::KINDS.call_with("Deferred", (self.callable(CallKind::Item(item))?,))?
            } else {
                self.item(item)?
            };
            define(ty, &item.about().name.spelled(PYTHON), &value)?;
        }
        Ok(())
    }

    pub(crate) fn item(&self, item: &'static Item) -> Result<Obj> {
        match *item {
            Item::Function(function) => self.callable(CallKind::Function(function)),
            Item::Constant(constant) => self.make(|out| constant.get(out)),
            Item::Variable(variable) => self.make(|out| variable.get(&self.state, out)),
            Item::Record(record) => self.record_type(record),
            Item::Enumeration(enumeration) => self.enumeration_type(enumeration),
            Item::Class(class) => self.class_type(class),
            Item::Alias(_, target) => self.item(target),
            Item::Module(module) => Err(Error::new(format_args!(
                "the module `{}` can only be inside a module",
                module.about.name.text
            ))),
        }
    }
}
