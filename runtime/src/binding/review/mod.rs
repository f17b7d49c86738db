//! Prints a module's API as canonical IDL, for `Module::api`.
//!
//! The generator stores an outline of each IDL module and of each exported item. Here their holes
//! are filled and they are joined into one tree, which prints as it does for `yagagen api`.

#[allow(missing_docs)]
mod failure;
#[allow(missing_docs)]
mod hole;
#[allow(missing_docs)]
mod spelled;

use std::any::TypeId;
use std::collections::{HashMap, HashSet};

use yaga_idl::outline::{self, Kind, Node};

pub use failure::{AsStd, Fails, FailsWithError, FailsWithWrapper, Failure, Infallible};
pub(crate) use failure::{as_std, error_types};
pub use hole::Hole;
pub use spelled::Spelled;
use spelled::Spelling;
pub(crate) use spelled::named;

use super::{ModuleDef, Site};
use crate::Module;

/// What scripts can see of an IDL's top-level module, or of what one attribute exports.
pub struct Outline {
    tree: &'static str,
    holes: &'static [Hole],
    site: Option<Site>,
    /// An error type, and the exception that stands for it.
    error: Option<(TypeId, &'static Spelling)>,
}

inventory::collect!(Outline);

#[allow(missing_docs)]
impl Outline {
    pub const fn new(tree: &'static str, holes: &'static [Hole]) -> Self {
        Self {
            tree,
            holes,
            site: None,
            error: None,
        }
    }

    pub const fn at(mut self, site: Site) -> Self {
        self.site = Some(site);
        self
    }

    pub const fn error<E: 'static, K: Spelled>(mut self) -> Self {
        self.error = Some((TypeId::of::<E>(), K::TYPE));
        self
    }

    /// That of a module or type that is described at run time.
    pub(crate) fn of(tree: &Node) -> &'static Self {
        Box::leak(Box::new(Self::new(tree.encode().leak(), &[])))
    }

    fn decoded(&self) -> Node {
        Node::decode(self.tree).expect("the generator and the runtime share one `yaga-idl`")
    }

    fn filled(&self, node: Node) -> Vec<Node> {
        if let (Kind::Hole, Ok(index)) = (node.kind, node.text.parse::<usize>()) {
            return self.holes[index].nodes();
        }
        let children = node.children.into_iter().flat_map(|it| self.filled(it));
        vec![Node::new(node.kind, node.text).with(children)]
    }
}

#[allow(missing_docs)]
impl ModuleDef {
    pub const fn outlines(mut self, outlines: &'static [&'static Outline]) -> Self {
        self.outlines = outlines;
        self
    }
}

/// The outlines of all that attributes export to the module `name`, in the order of the source.
fn exported(name: &str) -> Vec<(&'static Outline, Node)> {
    let is_inside = |outline: &Outline, tree: &Node| match tree.kind {
        Kind::Within => (outline.filled(tree.children[0].clone()).iter())
            .any(|it| it.text.split('.').next() == Some(name)),
        _ => tree.text == name,
    };
    let all = inventory::iter::<Outline>.into_iter();
    let mut all = Vec::from_iter(all.map(|it| (it, it.decoded())));
    all.retain(|(outline, tree)| is_inside(outline, tree));
    all.sort_by_key(|it| (it.0.site, it.0.tree));
    all
}

/// What each module and type holds, by its dotted path.
#[derive(Default)]
struct Pieces(HashMap<String, Vec<Node>>);

impl Pieces {
    /// Adds a module's contents, and leaves only its name for its parent, once.
    fn add_module(&mut self, path: String, module: Node) {
        let mut contents = Vec::new();
        for child in module.children {
            if child.kind != Kind::Module {
                contents.push(child);
                continue;
            }
            let inner = format!("{path}.{}", child.text);
            let is_new = !self.0.contains_key(&inner);
            contents.extend(is_new.then(|| Node::new(Kind::Module, &child.text)));
            self.add_module(inner, child);
        }
        self.0.entry(path).or_default().extend(contents);
    }

    fn add(&mut self, mut tree: Node) {
        if tree.kind == Kind::Module {
            return self.add_module(tree.text.clone(), tree);
        }
        let owner = tree.children.remove(0).text;
        self.0.entry(owner).or_default().extend(tree.children);
    }

    fn join(&mut self, path: &str, node: &mut Node) {
        node.children
            .extend(self.0.remove(path).unwrap_or_default());
        let setters = node.children.extract_if(.., |it| it.kind == Kind::Setter);
        let writable = HashSet::<_>::from_iter(setters.map(|it| it.text));
        let children = node.children.iter_mut();
        for variable in children.filter(|it| writable.contains(&it.text)) {
            variable
                .children
                .retain(|it| (it.kind, &*it.text) != (Kind::Word, "readonly"));
        }
        for child in node.children.iter_mut().filter(|it| it.kind.is_scope()) {
            self.join(&format!("{path}.{}", child.text), child);
        }
    }
}

/// Makes each path start with the name that its top-level module has now.
fn rename(node: &mut Node, modules: &[&Module]) {
    let is_start = |it: &&&Module| node.text.split('.').next() == Some(it.declared_name());
    if node.kind == Kind::Named
        && let Some(module) = modules.iter().find(is_start)
    {
        node.text
            .replace_range(..module.declared_name().len(), module.name());
    }
    node.children.iter_mut().for_each(|it| rename(it, modules));
}

/// The canonical IDL of several modules, as `yagagen api` prints it: in the order of their names,
/// and with each other's types under the names that [`Module::named`] gave.
///
/// ```
/// #[yaga::script_export(module = "shapes", value)]
/// #[derive(Clone, Default)]
/// pub struct Dot;
///
/// #[yaga::script_export(module = "pen")]
/// pub fn draw(_dot: Dot) {}
///
/// let api = yaga::api([yaga::module!("shapes").named("s"), yaga::module!("pen")]);
/// assert!(api.starts_with("module pen {\n    void draw(s::Dot"));
/// ```
pub fn api(modules: impl IntoIterator<Item = Module>) -> String {
    let mut modules = Vec::from_iter(modules);
    modules.sort_by(|a, b| a.name().cmp(b.name()));
    modules.iter().map(|it| it.api_among(&modules)).collect()
}

impl Module {
    /// The canonical IDL of what this module gives scripts, as `yagagen api` prints it.
    ///
    /// It is the text to keep in a snapshot test, and valid input for every `yagagen` command.
    /// When a module uses another's types, give both to [`api`](fn@super::api).
    ///
    /// ```
    /// #[yaga::script_export(module = "chance")]
    /// pub fn roll(#[script(default = 6)] sides: u8) -> u8 {
    ///     sides
    /// }
    ///
    /// let api = yaga::module!("chance").api();
    /// assert_eq!(api, "module chance {\n    uint8_t roll(uint8_t sides = 6);\n};\n");
    /// ```
    #[must_use]
    pub fn api(&self) -> String {
        self.api_among(&[])
    }

    fn declared_name(&self) -> &'static str {
        self.0.original().about.name.text
    }

    fn api_among(&self, others: &[Self]) -> String {
        let name = self.declared_name();
        let mut all = Vec::from_iter(self.0.outlines.iter().map(|&it| (it, it.decoded())));
        if self.0.is_gathered {
            all.extend(exported(name));
        }
        let mut pieces = Pieces::default();
        for tree in all.into_iter().flat_map(|(it, tree)| it.filled(tree)) {
            pieces.add(tree);
        }
        let mut root = Node::new(Kind::Module, name);
        pieces.join(name, &mut root);
        let global = Node::new(Kind::Note, "global");
        if self.0.is_global && !root.children.contains(&global) {
            root.children.push(global);
        }
        root.text = self.name().to_owned();
        rename(&mut root, &Vec::from_iter([self].into_iter().chain(others)));
        outline::print(&root)
    }
}
