//! The checked model: all that a backend reads.
//!
//! It is plain data, in two arenas. A model exists only for input without errors, so every id is
//! valid, every value fits its type, and no two names collide in Rust or in any script language.
//! Every list is in declaration order.

mod callable;
mod export;
mod item;
mod name;
mod spelling;
mod types;

use std::ops::{Index, IndexMut};

pub(crate) use callable::*;
pub(crate) use export::*;
pub(crate) use item::*;
pub(crate) use name::*;
pub(crate) use types::*;

/// A whole script API.
#[derive(Debug, Default)]
pub(crate) struct Model {
    /// Every module, parents before their children.
    pub modules: Vec<Module>,
    /// Every item, owners before what is declared inside them. A base may follow its heir.
    pub items: Vec<Item>,
    /// The top-level modules. Their Rust names are distinct, as those of sibling `mod`s must be.
    pub roots: Vec<ModuleId>,
}

/// An index into [`Model::modules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ModuleId(pub usize);

/// An index into [`Model::items`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ItemId(pub usize);

/// A module, with all its reopenings merged. It may be empty.
///
/// In a top-level module the Rust name `module` is kept free for the generated function.
#[derive(Debug)]
pub(crate) struct Module {
    pub decl: Decl,
    /// `@global`: scripts also find its contents among their globals. Only on a top-level one.
    pub is_global: bool,
    /// Whether it is only named after a file, for declarations outside any module.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub is_implied: bool,
    pub parent: Option<ModuleId>,
    pub children: Vec<ModuleId>,
    /// All that Rust finds in this module. That includes items with an [`Item::owner`], which
    /// scripts reach through the owner, and error sets, which scripts never see.
    pub items: Vec<ItemId>,
}

impl Model {
    /// The modules from the top-level one down to `module` itself.
    pub fn module_path(&self, module: ModuleId) -> Vec<ModuleId> {
        let mut path: Vec<_> = std::iter::successors(Some(module), |&m| self[m].parent).collect();
        path.reverse();
        path
    }
}

impl Index<ModuleId> for Model {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.modules[id.0]
    }
}

impl IndexMut<ModuleId> for Model {
    fn index_mut(&mut self, id: ModuleId) -> &mut Module {
        &mut self.modules[id.0]
    }
}

impl Index<ItemId> for Model {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.items[id.0]
    }
}

impl IndexMut<ItemId> for Model {
    fn index_mut(&mut self, id: ItemId) -> &mut Item {
        &mut self.items[id.0]
    }
}
