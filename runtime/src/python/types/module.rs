//! Modules, and the items that hang off modules and types.

use pyo3::prelude::*;

use super::member::Role;
use super::shared::kit;
use crate::binding::{Item, ModuleDef};
use crate::python::PYTHON;
use crate::python::ffi::object;
use crate::python::ffi::object::Obj;
use crate::python::ffi::spec::define;
use crate::python::vm::Interp;
use crate::{Error, Result};

/// Whether an item must warn when it is looked up. A function warns when it is called.
fn is_deferred(item: &Item) -> bool {
    item.about().deprecated.is_some() && !matches!(item, Item::Function(_))
}

impl Interp {
    /// Puts a module into `sys.modules`. `prefix` is its parent's name and a dot, or empty.
    pub(crate) fn install_module(&self, table: &'static ModuleDef, prefix: &str) -> Result<Obj> {
        let path = format!("{prefix}{}", table.about.name.spelled(PYTHON));
        let module = self.ask(
            "add_module",
            &[object::text(&path)?, object::text(table.about.doc)?],
        )?;
        if std::ptr::eq(table, &raw const crate::vm::YAGA) {
            crate::python::save::install(&module)?;
        }
        for item in table.items.iter().filter(|it| it.is_visible()) {
            let name = object::name(&item.about().name.spelled(PYTHON));
            if let Item::Module(nested) = item {
                let inner = self.install_module(nested, &format!("{path}."))?;
                if nested.about.deprecated.is_some() {
                    let warn = self.callable(Role::Item(item))?;
                    kit().kinds().call_method1("deprecate", (&inner, warn))?;
                }
                module.setattr(name.str()?, inner)?;
            } else if let Item::Variable(variable) = item {
                let get = self.callable(Role::Item(item))?;
                let set = self.callable(Role::Assign(variable))?;
                kit()
                    .kinds()
                    .call_method1("add_variable", (&module, name, get, set))?;
            } else if is_deferred(item) {
                kit()
                    .kinds()
                    .call_method1("defer", (&module, name, self.callable(Role::Item(item))?))?;
            } else {
                object::set_attribute(&module, &name, &self.item(item)?)?;
            }
        }
        Ok(module)
    }

    pub(crate) fn add_nested(&self, ty: &Obj, items: &'static [Item]) -> Result<()> {
        for item in items.iter().filter(|it| it.is_visible()) {
            let value = if is_deferred(item) {
                kit()
                    .kinds()
                    .call_method1("Deferred", (self.callable(Role::Item(item))?,))?
            } else {
                self.item(item)?
            };
            define(ty, &item.about().name.spelled(PYTHON), &value)?;
        }
        Ok(())
    }

    pub(crate) fn item(&self, item: &'static Item) -> Result<Obj> {
        match *item {
            Item::Function(function) => self.callable(Role::Function(function)),
            Item::Constant(constant) => self.make(|out| constant.get(out)),
            Item::Variable(variable) => self.make(|out| variable.get(&self.shared, out)),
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
