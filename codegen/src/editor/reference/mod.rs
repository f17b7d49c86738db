//! The script authors' reference, as a book for mdBook: a page for each module and each type.

mod markdown;
mod page;
mod signature;

use std::collections::{HashMap, HashSet};

use minijinja::{Value, context};

use self::page::Page;
use super::outline::{WRITTEN, free_name};
use super::{Template, fixed, python};
use crate::backend::File;
use crate::model::{ItemId, ItemKind, Model, ModuleId};
use crate::output::Output;

pub(crate) fn reference(model: &Model, title: &str) -> Output {
    let mut book = Book::new(model);
    let template = Template::new(include_str!("../templates/page.jinja"));
    let (mut files, mut chapters) = (Vec::new(), Vec::new());
    for module in model.sorted_modules() {
        for id in types(model, module) {
            for parent in model.parents(id) {
                book.heirs.entry(parent).or_default().push(id);
            }
        }
    }
    for module in model.sorted_modules() {
        let depth = model.module_path(module).len() - 1;
        let mut add = |name: &str, depth: usize, path: &str, page: Value| {
            files.push(template.render(format!("src/{path}"), page));
            let (name, indent) = (markdown::text(name), "  ".repeat(depth));
            chapters.push(context! { name, indent, path });
        };
        let path = &book.modules[&module];
        add(
            &model[module].decl.name.script,
            depth,
            path,
            Page::new(&book, path).module(module),
        );
        for id in types(model, module) {
            let (name, path) = (model.local_names(id, WRITTEN).join("."), &book.types[&id]);
            add(&name, depth + 1, path, Page::new(&book, path).ty(id));
        }
    }
    let mut roots = model.roots.clone();
    roots.sort_by_key(|&it| &model[it].decl.name.script);
    let roots = roots
        .into_iter()
        .map(|it| Page::new(&book, "index.md").module_row(it));
    let values = context! {
        title => markdown::text(&title.replace(char::is_control, " ")),
        quoted_title => python::string(title),
        roots => Value::from_iter(roots),
        chapters,
    };
    let render = |name, source| -> File { Template::new(source).render(name, values.clone()) };
    files.extend([
        render("book.toml", include_str!("../templates/book.jinja")),
        render("src/SUMMARY.md", include_str!("../templates/summary.jinja")),
        render("src/index.md", include_str!("../templates/index.jinja")),
        fixed("reference.css", include_str!("../templates/style.jinja")),
        fixed("src/yaga/index.md", include_str!("../builtin/page.jinja")),
    ]);
    Output::bannered(files, vec![".md", ".toml"])
}

/// Where each page is, below `src`.
struct Book<'a> {
    model: &'a Model,
    modules: HashMap<ModuleId, String>,
    types: HashMap<ItemId, String>,
    heirs: HashMap<ItemId, Vec<ItemId>>,
}

impl<'a> Book<'a> {
    /// No two paths differ only in case, which some file systems ignore.
    fn new(model: &'a Model) -> Self {
        let (mut modules, mut pages) = (HashMap::new(), HashMap::new());
        let mut taken = HashSet::from(["yaga".to_owned()]);
        let mut folders: HashMap<ModuleId, String> = HashMap::new();
        for module in model.sorted_modules() {
            let mut claim = |wanted: String| {
                let path = free_name(&wanted, |it| taken.contains(&it.to_lowercase()));
                taken.insert(path.to_lowercase());
                path
            };
            let parent = model[module].parent.map(|it| format!("{}/", folders[&it]));
            let folder = claim(parent.unwrap_or_default() + &model[module].decl.name.script);
            for id in types(model, module) {
                // The prefix keeps a type named `index` or `README` from being the folder's page.
                let name = model.local_names(id, WRITTEN).join(".");
                pages.insert(id, claim(format!("{folder}/type.{name}")) + ".md");
            }
            modules.insert(module, format!("{folder}/index.md"));
            folders.insert(module, folder);
        }
        Self {
            model,
            modules,
            types: pages,
            heirs: HashMap::new(),
        }
    }
}

/// What a type is called, if it is one that has a page.
fn kind_of(kind: &ItemKind) -> Option<&'static str> {
    Some(match kind {
        ItemKind::Struct(it) if it.opaque => "Id",
        ItemKind::Struct(it) if it.plain => "Plain struct",
        ItemKind::Struct(_) => "Struct",
        ItemKind::Script(_) => "Kind of script",
        ItemKind::Exception(_) => "Exception",
        ItemKind::Enum(it) if it.strings => "String enum",
        ItemKind::DataEnum(it) if it.untagged => "Choice of types",
        ItemKind::Enum(_) | ItemKind::DataEnum(_) => "Enum",
        ItemKind::Bitmask(_) => "Flags",
        ItemKind::Class(_) => "Class",
        ItemKind::Interface(_) => "Interface",
        ItemKind::Callback(_) => "Callback",
        _ => return None,
    })
}

/// A module's types, those inside others included.
fn types(model: &Model, module: ModuleId) -> Vec<ItemId> {
    let mut all = model[module].items.clone();
    all.retain(|&it| kind_of(&model[it].kind).is_some());
    all.sort_by_cached_key(|&it| model.local_names(it, WRITTEN));
    all
}
