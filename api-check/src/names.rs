//! A crate's modules, and what a path in one of them leads to.

use std::collections::BTreeMap;
use std::path::Path;

use syn::{Attribute, Item, UseTree, Visibility};

use crate::text::{gates, is_hidden};

/// The names that lead to a module or an item, from the crate's root.
pub type Place = Vec<String>;

/// One name that a `use` brings in. That of a glob is `*`.
pub struct Import {
    pub name: String,
    pub path: Vec<String>,
    pub is_public: bool,
    pub gates: String,
}

pub struct Module {
    pub items: Vec<Item>,
    pub imports: Vec<Import>,
    /// The `cfg`s on it and on the modules around it.
    pub gates: String,
}

#[derive(Debug, PartialEq)]
pub enum Found {
    Local(Place),
    /// Another crate's, or a name such as `Vec` or `T`.
    Foreign(Vec<String>),
}

pub struct Modules(pub BTreeMap<Place, Module>);

/// An item's name, visibility and attributes, if it has a name.
pub fn declared(item: &Item) -> Option<(String, &Visibility, &[Attribute])> {
    let (name, visibility, attributes) = match item {
        Item::Const(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs),
        Item::Mod(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Static(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Struct(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Type(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Union(it) => (&it.ident, &it.vis, &it.attrs),
        _ => return None,
    };
    Some((name.to_string(), visibility, attributes))
}

pub fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !is_hidden(attributes)
}

pub fn inside(place: &[String], name: &str) -> Place {
    [place, &[name.to_owned()]].concat()
}

fn flatten(tree: &UseTree, path: &[String], each: &mut dyn FnMut(String, Vec<String>)) {
    let whole = |last: &syn::Ident| match last == "self" {
        true => path.to_vec(),
        false => inside(path, &last.to_string()),
    };
    match tree {
        UseTree::Path(it) => flatten(&it.tree, &inside(path, &it.ident.to_string()), each),
        UseTree::Group(it) => it.items.iter().for_each(|it| flatten(it, path, each)),
        UseTree::Glob(_) => each("*".into(), path.to_vec()),
        UseTree::Rename(it) => each(it.rename.to_string(), whole(&it.ident)),
        UseTree::Name(it) => {
            let path = whole(&it.ident);
            each(path[path.len() - 1].clone(), path);
        }
    }
}

impl Modules {
    pub fn load(source: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Self {
        let parse = |files: &[std::path::PathBuf]| {
            let text = files.iter().find_map(|it| read(it));
            let text = text.unwrap_or_else(|| panic!("none of {files:?} exists"));
            let file = syn::parse_file(&text);
            file.unwrap_or_else(|why| panic!("{files:?}: {why}")).items
        };
        let mut all = BTreeMap::new();
        let mut pending = vec![(Place::new(), parse(&[source.join("lib.rs")]), String::new())];
        while let Some((place, items, outer)) = pending.pop() {
            let mut imports = Vec::new();
            for item in &items {
                match item {
                    Item::Mod(it) if !gates(&it.attrs).contains("cfg(test)") => {
                        let place = inside(&place, &it.ident.to_string());
                        let path = source.join(place.join("/"));
                        let items = match &it.content {
                            Some((_, items)) => items.clone(),
                            None => parse(&[path.with_extension("rs"), path.join("mod.rs")]),
                        };
                        pending.push((place, items, outer.clone() + &gates(&it.attrs)));
                    }
                    Item::Use(it) => {
                        let root = Vec::from_iter(it.leading_colon.map(|_| "::".to_owned()));
                        flatten(&it.tree, &root, &mut |name, path| {
                            imports.push(Import {
                                name,
                                path,
                                is_public: is_public(&it.vis, &it.attrs),
                                gates: gates(&it.attrs),
                            });
                        });
                    }
                    _ => {}
                }
            }
            let module = Module {
                items,
                imports,
                gates: outer,
            };
            all.insert(place, module);
        }
        Self(all)
    }

    /// What `path` means in the module `from`. With `values`, its last name may be a function's
    /// or a constant's, which comes before a module of that name.
    pub fn resolve(&self, from: &[String], path: &[String], values: bool) -> Found {
        self.follow(from, path, values, &mut Vec::new())
    }

    fn follow(
        &self,
        from: &[String],
        path: &[String],
        values: bool,
        open: &mut Vec<Place>,
    ) -> Found {
        let mut place = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let rest = &path[index + 1..];
            match name.as_str() {
                "::" => return Found::Foreign(rest.to_vec()),
                "crate" => place.clear(),
                "self" => {}
                "super" => drop(place.pop()),
                _ => match self.find(&place, name, values && rest.is_empty(), open) {
                    Some(Found::Local(found)) => place = found,
                    Some(Found::Foreign(found)) => return Found::Foreign([&found, rest].concat()),
                    None if index == 0 => return Found::Foreign(path.to_vec()),
                    None => place.push(name.clone()),
                },
            }
        }
        Found::Local(place)
    }

    /// `open` has the names that are being looked for, since imports can form a ring.
    fn find(
        &self,
        at: &[String],
        name: &str,
        values: bool,
        open: &mut Vec<Place>,
    ) -> Option<Found> {
        let (module, place) = (self.0.get(at)?, inside(at, name));
        let is_value = |it: &Item| matches!(it, Item::Fn(_) | Item::Const(_) | Item::Static(_));
        let mut items = module.items.iter().filter(|it| values || !is_value(it));
        if items.any(|it| declared(it).is_some_and(|it| it.0 == name)) {
            return Some(Found::Local(place));
        }
        if open.contains(&place) {
            return None;
        }
        open.push(place);
        let found = match module.imports.iter().find(|it| it.name == name) {
            Some(import) => Some(self.follow(at, &import.path, values, open)),
            None => (module.imports.iter().filter(|it| it.name == "*")).find_map(|glob| match self
                .follow(at, &glob.path, false, open)
            {
                Found::Local(other) => self.find(&other, name, values, open),
                Found::Foreign(_) => None,
            }),
        };
        open.pop();
        found
    }
}
