//! The names by which a save knows native types.

use std::collections::HashMap;

use std::sync::LazyLock;

use crate::binding::registry::Registration;
use crate::binding::{About, Field, Item, ModuleDef, Variable};
use crate::sys::suggestion;
use crate::vm::VmState;
use crate::{Error, ErrorKind, Result};

pub(super) fn full_name(scope: &str, about: &About) -> String {
    format!("{scope}.{}", about.name.text)
}

/// Visits each type in `item`, with its table's address, its scope and its name.
fn each_type(item: Item, visit: &mut dyn FnMut(Item, usize, &str, &About)) {
    fn address<T>(table: &T) -> usize {
        std::ptr::from_ref(table).addr()
    }
    let inside = match item {
        Item::Module(it) => it.items,
        Item::Record(it) => {
            visit(item, address(it), it.scope, &it.about);
            it.nested.items()
        }
        Item::Class(it) => {
            visit(item, address(it), it.scope, &it.about);
            it.nested.items()
        }
        Item::Enumeration(it) => return visit(item, address(it), it.scope, &it.about),
        _ => return,
    };
    inside.iter().for_each(|it| each_type(*it, visit));
}

/// Every type that is linked into the program. Two crates may use one name.
static TYPES: LazyLock<HashMap<String, Vec<(Item, usize)>>> = LazyLock::new(|| {
    let mut types = HashMap::<_, Vec<_>>::new();
    for registration in inventory::iter::<Registration> {
        let root = match *registration {
            Registration::Module(module, _) => Item::Module(module),
            Registration::Export(export) => (export.item)(),
            _ => continue,
        };
        each_type(root, &mut |item, address, scope, about| {
            let same_name = types.entry(full_name(scope, about)).or_default();
            same_name.push((item, address));
        });
    }
    types
});

fn is_installed(table: usize, modules: &[&'static ModuleDef]) -> bool {
    let mut found = false;
    for &module in modules {
        each_type(Item::Module(module), &mut |_, it, _, _| {
            found |= it == table
        });
    }
    found
}

/// The type of this name. With `installed_only`, it must be in one of `modules`.
pub(super) fn find(
    name: &str,
    modules: &[&'static ModuleDef],
    installed_only: bool,
) -> Result<Item> {
    let refuse = |message: String| Error::of(ErrorKind::Type, message);
    let mut described = modules.iter().flat_map(|it| it.described);
    if let Some(&found) = described.find(|it| match it {
        Item::Record(it) => full_name(it.scope, &it.about) == name,
        Item::Enumeration(it) => full_name(it.scope, &it.about) == name,
        _ => false,
    }) {
        return Ok(found);
    }
    let all = TYPES.get(name).ok_or_else(|| {
        let hint = suggestion(name, TYPES.keys());
        refuse(format!(
            "the save has a `{name}`, and no type has that name{hint}"
        ))
    })?;
    match all[..] {
        [(only, _)] if !installed_only => Ok(only),
        _ => (all
            .iter()
            .find(|it| is_installed(it.1, modules))
            .map(|it| it.0))
        .ok_or_else(|| {
            refuse(format!(
                "the save has a `{name}`, so it needs a VM in which that module is installed"
            ))
        }),
    }
}

/// Finds a variable of an installed module, and gives the module's name too.
fn find_variable(
    vm: &VmState,
    fits: &dyn Fn(&str, &Variable) -> bool,
) -> Option<(String, &'static Variable)> {
    let top = vm.installed().clone().into_iter();
    let mut pending: Vec<_> = top.map(|it| (it.about.name.text.to_owned(), it)).collect();
    while let Some((name, module)) = pending.pop() {
        for item in module.items {
            match *item {
                Item::Variable(variable) if fits(&name, variable) => return Some((name, variable)),
                Item::Module(inner) => pending.push((full_name(&name, &inner.about), inner)),
                _ => {}
            }
        }
    }
    None
}

/// The module whose variable this field stands for, if it stands for one.
pub(super) fn module_of_variable(field: &Field) -> Option<String> {
    let mut vms = crate::vm::open_vms().into_iter();
    vms.find_map(|vm| Some(find_variable(vm.state(), &|_, it| std::ptr::eq(&it.field, field))?.0))
}

pub(super) fn variable(vm: &VmState, module: &str, name: &str) -> Result<&'static Variable> {
    let found = find_variable(vm, &|scope, it| {
        scope == module && it.field.about.name.text == name
    });
    let message = || {
        format!(
            "the save has a view of `{module}.{name}`, and no installed module has that variable"
        )
    };
    found
        .map(|it| it.1)
        .ok_or_else(|| Error::of(ErrorKind::Type, message()))
}
