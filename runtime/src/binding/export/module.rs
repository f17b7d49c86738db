//! Builds a module's table from the items that `#[script_export]` has submitted under its name.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::{Names, Site, leak};
use crate::binding::registry::Registration;
use crate::binding::{About, Function, Item, Module, ModuleDef, about};
use crate::sys::suggestion;

/// One item of a module.
pub struct Export {
    pub site: Site,
    /// The modules around it, from the top-level one.
    pub modules: &'static [About],
    pub item: fn() -> Item,
    pub flaws: fn() -> Vec<String>,
}

fn exports() -> impl Iterator<Item = &'static Export> {
    let all = inventory::iter::<Registration>.into_iter();
    all.filter_map(|it| match *it {
        Registration::Export(export) => Some(export),
        _ => None,
    })
}

/// The described modules under `name`, each as its path from there.
fn descriptions(name: &str) -> Vec<&'static [About]> {
    let all = inventory::iter::<Registration>.into_iter();
    let own = all.filter_map(|it| match *it {
        Registration::Described(site, path) if path[0].name.text == name => Some((site, path)),
        _ => None,
    });
    let mut own: Vec<_> = own.collect();
    own.sort_by_key(|it| it.0);
    own.into_iter().map(|it| it.1).collect()
}

fn crate_of(module_path: &str) -> &str {
    module_path.split("::").next().unwrap_or_default()
}

/// A module whose items are still being collected.
struct Draft {
    about: About,
    /// Each with where it comes from.
    items: Vec<(Item, String)>,
    children: Vec<Draft>,
}

impl Draft {
    fn new(about: About) -> Self {
        Self {
            about,
            items: Vec::new(),
            children: Vec::new(),
        }
    }

    fn child(&mut self, about: &About) -> &mut Self {
        let mut known = self.children.iter();
        let at = known.position(|it| it.about.name.text == about.name.text);
        let at = at.unwrap_or_else(|| {
            self.children.push(Self::new(About { doc: "", ..*about }));
            self.children.len() - 1
        });
        &mut self.children[at]
    }

    /// Several crates may fill one module, so their doc comments become paragraphs.
    fn describe(&mut self, about: &About) {
        self.about.doc = format!("{}\n\n{}", self.about.doc, about.doc).leak().trim();
        self.about.deprecated = self.about.deprecated.or(about.deprecated);
    }

    fn add_idl(&mut self, module: &ModuleDef) {
        self.about = module.about;
        for &item in module.items {
            match item {
                Item::Module(child) => self.child(&child.about).add_idl(child),
                _ => self.items.push((item, "the IDL".into())),
            }
        }
    }

    fn finish(mut self, path: &str, flaws: &mut Vec<String>) -> ModuleDef {
        for child in self.children {
            let path = format!("{path}.{}", child.about.name.text);
            let child = Item::Module(leak(child.finish(&path, flaws)));
            self.items.push((child, "a module".into()));
        }
        super::variable::pair(path, &mut self.items, flaws);
        join_overloads(&mut self.items, flaws);
        let mut names = Names::default();
        for (item, from) in &self.items {
            flaws.extend(names.claim(path, item.about(), from).err());
        }
        let items: Vec<_> = self.items.into_iter().map(|it| it.0).collect();
        ModuleDef::new(self.about, items.leak())
    }
}

/// Makes one function of those that share a name.
fn join_overloads(items: &mut Vec<(Item, String)>, flaws: &mut Vec<String>) {
    let mut first = BTreeMap::new();
    for (item, from) in std::mem::take(items) {
        let Item::Function(function) = item else {
            items.push((item, from));
            continue;
        };
        let at = *first.entry(function.about.name.text).or_insert(items.len());
        match items.get_mut(at) {
            Some((Item::Function(earlier), _)) => {
                *earlier = leak(Function::join_overloads(&[**earlier, *function])[0])
            }
            _ => items.push((item, from)),
        }
    }
    for (item, _) in items {
        if let Item::Function(it) = item {
            flaws.extend(it.overload_flaws());
        }
    }
}

/// What `yaga::module!` gives. `caller` is the Rust module in which that is written.
pub fn module(name: &'static str, caller: &'static str) -> Module {
    /// The modules built so far, by name and by the IDL modules inside, so that installing one
    /// again does nothing.
    static BUILT: Mutex<BTreeMap<(&str, Vec<&str>), &ModuleDef>> = Mutex::new(BTreeMap::new());

    let own = exports().filter(|it| it.modules[0].name.text == name);
    let mut own: Vec<_> = own.collect();
    own.sort_by_key(|it| it.site);
    // An unrelated crate may have an IDL module of the same name.
    let takes_part = |site: &str| {
        let mut sites = own.iter().map(|it| it.site.module).chain([caller]);
        sites.any(|it| crate_of(it) == crate_of(site))
    };
    let mut idl = BTreeMap::new();
    for registration in inventory::iter::<Registration> {
        if let Registration::Module(module, site) = *registration
            && module.about.name.text == name
            && takes_part(site)
        {
            idl.insert(site, module);
        }
    }
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let entry = built.entry((name, idl.keys().copied().collect()));
    let idl: Vec<_> = idl.into_values().collect();
    entry.or_insert_with(|| build(name, &own, &idl)).module()
}

fn build(name: &'static str, own: &[&Export], idl: &[&'static ModuleDef]) -> &'static ModuleDef {
    let descriptions = descriptions(name);
    if let ([], [], [only]) = (own, &descriptions[..], idl) {
        return only;
    }
    let mut root = Draft::new(own.first().map_or(about(name), |it| it.modules[0]));
    idl.iter().for_each(|module| root.add_idl(module));
    let mut flaws = Vec::new();
    for export in own {
        let home = export.modules[1..].iter().fold(&mut root, Draft::child);
        home.items.push(((export.item)(), export.site.to_string()));
        flaws.extend((export.flaws)());
    }
    for path in descriptions {
        let home = path[1..].iter().fold(&mut root, Draft::child);
        home.describe(&path[path.len() - 1]);
    }
    if own.is_empty() && idl.is_empty() {
        flaws.push(empty(name));
    }
    let mut module = root.finish(name, &mut flaws);
    let (about, is_global) = placement(module.about, &mut flaws);
    module.flaws = flaws.leak();
    module.outlines = Vec::from_iter(idl.iter().flat_map(|it| it.outlines).copied()).leak();
    module.is_gathered = true;
    module.is_global = idl.iter().any(|it| it.is_global);
    leak(module).placed(about, is_global || idl.iter().any(|it| it.is_global))
}

/// Applies the options on empty `mod`s to the module `own`. Returns its final name, and whether it
/// is global.
fn placement(own: About, flaws: &mut Vec<String>) -> (About, bool) {
    let (mut names, mut is_global) = (BTreeMap::new(), false);
    for registration in inventory::iter::<Registration> {
        if let Registration::Placed(module, renamed, global) = *registration
            && module == own.name.text
        {
            names.extend(renamed.map(|it| (it.name.text, it.name)));
            is_global |= global;
        }
    }
    if names.len() > 1 {
        let names = Vec::from_iter(names.keys().copied()).join("` and `");
        flaws.push(format!("it is renamed to both `{names}`"));
    }
    let name = names.into_values().next().unwrap_or(own.name);
    (About { name, ..own }, is_global)
}

fn empty(name: &str) -> String {
    if let Some((top, _)) = name.split_once('.') {
        return format!("it is nested: install `{top}`, which holds it");
    }
    let hint = suggestion(name, exports().map(|it| it.modules[0].name.text));
    format!(
        "nothing is exported to it: items need `#[script_export(module = \"{name}\")]`, and a \
         crate that nothing else uses needs `use that_crate as _;` to be linked{hint}"
    )
}
