//! Which files are mods'.

use std::cell::RefCell;
use std::sync::Arc;

use yaga::{Module, Result};

use crate::asset::file_name;
use crate::mods::Mod;
use crate::{Permissions, error};

pub(crate) struct Sandboxes {
    /// The folders that hold mods, from the deepest.
    pub folders: Vec<(String, Permissions)>,
    mods: RefCell<Vec<Arc<Mod>>>,
}

/// The rest of `file`, if it is in `folder`. Some file systems ignore case, so this does too.
fn inside<'a>(folder: &str, file: &'a str) -> Option<&'a str> {
    let (start, rest) = file.split_at_checked(folder.len())?;
    let rest = if folder.ends_with('/') {
        rest
    } else {
        rest.strip_prefix('/')?
    };
    (start.to_lowercase() == folder.to_lowercase()).then_some(rest)
}

impl Sandboxes {
    pub fn new(given: Vec<(String, Permissions)>, problems: &mut Vec<String>) -> Self {
        let mut folders = Vec::new();
        for (folder, permissions) in given {
            match file_name(&folder).filter(|it| !it.is_empty()) {
                Some(name) => folders.push((name, permissions)),
                None => problems.push(format!(
                    "mods must be in a folder inside an asset source, which `{folder}` is not"
                )),
            }
        }
        folders.sort_by_key(|it| std::cmp::Reverse(it.0.len()));
        Self {
            folders,
            mods: RefCell::default(),
        }
    }

    pub fn mods(&self) -> Vec<Arc<Mod>> {
        self.mods.borrow().clone()
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.folders.iter().flat_map(|it| &it.1.modules)
    }

    /// The mod that a file belongs to, or `None` if it is the game's.
    pub fn owner_of(&self, file: &str) -> Result<Option<Arc<Mod>>> {
        let Some((rest, permissions)) = self
            .folders
            .iter()
            .find_map(|it| Some((inside(&it.0, file)?, &it.1)))
        else {
            return Ok(None);
        };
        let (name, _) = rest.split_once('/').ok_or_else(|| {
            error!(
                Value,
                "{file} is among the mods, but not in the folder of one"
            )
        })?;
        let folder = &file[..file.len() - rest.len() + name.len()];
        let mut mods = self.mods.borrow_mut();
        if !mods.iter().any(|it| it.folder == folder) {
            mods.push(Mod::new(folder.to_owned(), permissions.clone()));
        }
        Ok(mods.iter().find(|it| it.folder == folder).cloned())
    }

    /// The mod in this folder.
    pub fn named(&self, folder: &str) -> Option<Arc<Mod>> {
        self.owner_of(&format!("{folder}/main"))
            .ok()
            .flatten()
            .filter(|it| it.folder == folder)
    }
}
