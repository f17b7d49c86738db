//! Gives each variable of a module its setter, which another attribute exported.

use super::leak;
use crate::binding::Item;

/// `items` are those of the module `path`, each with where it comes from.
pub(super) fn pair(path: &str, items: &mut Vec<(Item, String)>, flaws: &mut Vec<String>) {
    let is_setter = |it: &mut (Item, String)| matches!(it.0, Item::Variable(it) if it.is_setter);
    let setters: Vec<_> = items.extract_if(.., is_setter).collect();
    for (item, from) in setters {
        let (Item::Variable(setter), name) = (item, item.about().name.text) else {
            continue;
        };
        let getter = items.iter_mut().find_map(|it| match &mut it.0 {
            Item::Variable(it) if it.field.about.name.text == name => Some(it),
            _ => None,
        });
        let given = setter.field.ty.name();
        flaws.push(match getter {
            None => format!(
                "`{path}.{name}` has a setter, at {from}, and no getter: put \
                 `#[script_export(getter)]` on `fn {name}`"
            ),
            Some(it) if !it.field.readonly => {
                format!("`{path}.{name}` has a second setter, at {from}: remove one")
            }
            Some(it) if it.field.ty.name() != given => format!(
                "`{path}.{name}` is of type {}, and its setter at {from} takes {given}",
                it.field.ty.name()
            ),
            Some(it) => {
                *it = leak(it.with_setter(setter));
                continue;
            }
        });
    }
    for (item, _) in &*items {
        if let Item::Variable(it) = item
            && !it.field.readonly
        {
            let name = it.field.about.name.text;
            let setter = format!("set_{name}");
            let taken = items.iter().find(|it| it.0.about().name.text == setter);
            flaws.extend(taken.map(|(_, from)| {
                format!("Rhai sets `{path}.{name}` with `{setter}`, which {from} exports too: rename one")
            }));
        }
    }
}
