//! Modules and what they hold.

use std::fmt;

use super::{About, Class, Enumeration, Function, Record, Variable};
use crate::binding::{Codec, Emit, In, Native, Out, Outline, Peek, View};
use crate::{Result, Value};

/// A script API, ready for [`Vm::install`](crate::Vm::install). The generated `module()`
/// function returns it.
#[derive(Clone)]
#[warn(missing_docs)]
pub struct Module(pub(crate) &'static ModuleDef);

#[warn(missing_docs)]
impl Module {
    /// The name that scripts import.
    #[must_use]
    pub fn name(&self) -> &str {
        self.0.about.name.text
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.name()).finish()
    }
}

/// The table of one module.
pub struct ModuleDef {
    pub(crate) about: About,
    pub(crate) items: &'static [Item],
    /// Its compound types that have names, for lookups by `TypeId`.
    pub(crate) codecs: &'static [Codec],
    /// What is wrong with a module that `#[script_export]` filled. Installing it then fails.
    pub(crate) flaws: &'static [String],
    /// Whether scripts also find its items among their globals.
    pub(crate) is_global: bool,
    /// The table that it only renames, or makes global.
    pub(crate) copy_of: Option<&'static ModuleDef>,
    /// Those of the IDL modules in it.
    pub(crate) outlines: &'static [&'static Outline],
    /// Whether it also holds what attributes export to its name.
    pub(crate) is_gathered: bool,
    /// Those of its items that were described at run time, and so are in no registry.
    pub(crate) described: &'static [Item],
}

impl ModuleDef {
    pub const fn new(about: About, items: &'static [Item]) -> Self {
        Self {
            about,
            items,
            codecs: &[],
            flaws: &[],
            is_global: false,
            copy_of: None,
            outlines: &[],
            is_gathered: false,
            described: &[],
        }
    }

    pub const fn codecs(mut self, codecs: &'static [Codec]) -> Self {
        self.codecs = codecs;
        self
    }

    pub const fn global(mut self) -> Self {
        self.is_global = true;
        self
    }

    pub const fn module(&'static self) -> Module {
        Module(self)
    }
}

/// Something that scripts find in a module, or declared inside a type.
#[derive(Clone, Copy)]
pub enum Item {
    Module(&'static ModuleDef),
    Function(&'static Function),
    Constant(&'static Constant),
    Variable(&'static Variable),
    Record(&'static Record),
    Enumeration(&'static Enumeration),
    Class(&'static Class),
    /// A typedef of a record, enumeration or class.
    Alias(&'static About, &'static Item),
}

impl Item {
    /// Whether scripts find it. Of a `@strings` or `@untagged` enum they see only the values.
    pub(crate) fn is_visible(&self) -> bool {
        match *self {
            Self::Record(it) => !it.is_untagged,
            Self::Enumeration(it) => !it.is_strings,
            Self::Alias(_, item) => item.is_visible(),
            _ => true,
        }
    }

    pub(crate) fn about(&self) -> &'static About {
        match *self {
            Self::Module(it) => &it.about,
            Self::Function(it) => &it.about,
            Self::Constant(it) => &it.about,
            Self::Variable(it) => &it.field.about,
            Self::Record(it) => &it.about,
            Self::Enumeration(it) => &it.about,
            Self::Class(it) => &it.about,
            Self::Alias(about, _) => about,
        }
    }
}

pub struct Constant {
    pub(crate) about: About,
    value: fn(Out<'_>) -> Result<()>,
}

impl Constant {
    pub const fn new(about: About, value: fn(Out<'_>) -> Result<()>) -> Self {
        Self { about, value }
    }

    /// Writes the value. A language defers this until first use when the constant is deprecated.
    pub(crate) fn get(&'static self, out: Out<'_>) -> Result<()> {
        if let Some(vm) = out.vm() {
            vm.note_use(&self.about)?;
        }
        self.get_without_warning(out)
    }

    pub(crate) fn get_without_warning(&self, out: Out<'_>) -> Result<()> {
        if !out.conventions().shares_constants {
            return (self.value)(out);
        }
        let value = Out::capture_exact(self.value)?;
        match In::host(&value).peek()? {
            Peek::Native(Native::View(view)) if view.ty().is_viewed() => {
                out.view(View::snapshot(view.ty(), &*view.lock()?))
            }
            _ => Emit::<Value>::emit(&value, out),
        }
    }
}

/// The path of each struct, exception and enum that scripts can make with no arguments, as scripts in
/// `language` spell it.
#[must_use]
pub fn value_types(module: &Module, language: crate::Language) -> Vec<Vec<String>> {
    let (root, mut found) = (Item::Module(module.0), Vec::new());
    let mut pending = vec![(Vec::new(), &root)];
    while let Some((mut path, item)) = pending.pop() {
        path.push(item.about().name.spelled(Some(language)).into_owned());
        let inside = match item {
            Item::Module(it) => it.items,
            Item::Record(it) => it.nested.items(),
            Item::Class(it) => it.nested.items(),
            _ => &[],
        };
        let visible = inside.iter().filter(|it| it.is_visible());
        pending.extend(visible.map(|it| (path.clone(), it)));
        if matches!(item, Item::Record(it) | Item::Alias(_, Item::Record(it)) if it.is_opaque() || it.default_variant().maker.needs_parts())
        {
            continue;
        }
        if let Item::Record(_)
        | Item::Enumeration(_)
        | Item::Alias(_, Item::Record(_) | Item::Enumeration(_)) = item
        {
            found.push(path);
        }
    }
    found
}
