//! Where script files come from.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use crate::sys::catch_panic;
use crate::{Error, Language, Result};

type Source = Rc<dyn Fn(&str) -> io::Result<Vec<u8>>>;

pub(crate) struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl File {
    /// What errors call it.
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }
}

#[derive(Default)]
pub(crate) struct Search {
    source: RefCell<Option<Source>>,
    folders: RefCell<Vec<PathBuf>>,
    /// The folders of the files that the host ran or loaded, from the latest.
    beside: RefCell<Vec<PathBuf>>,
}

impl Search {
    pub(super) fn set_folders(&self, folders: Vec<PathBuf>) {
        self.folders.replace(folders);
    }

    pub(super) fn set_source(&self, source: Source) {
        drop(self.source.replace(Some(source)));
        self.beside.take();
    }

    pub(super) fn clear(&self) {
        drop(self.source.take());
    }

    pub fn is_on_disk(&self) -> bool {
        self.source.borrow().is_none()
    }

    /// Whether the host has said where scripts are.
    pub fn is_configured(&self) -> bool {
        !self.is_on_disk() || !self.folders.borrow().is_empty()
    }

    pub(super) fn look_beside(&self, file: &Path) {
        let (folder, mut beside) = (folder_of(file), self.beside.borrow_mut());
        beside.retain(|it| it != folder);
        beside.insert(0, folder.to_owned());
    }

    /// The same for every spelling of one path.
    pub fn identity(&self, path: &Path) -> PathBuf {
        let real = self.is_on_disk().then(|| path.canonicalize().ok());
        real.flatten().unwrap_or_else(|| portable(path).into())
    }

    /// The name by which a file would be imported, with dots. It is the same on every machine.
    pub(super) fn module_name(&self, file: &Path) -> String {
        let (folders, beside) = (self.folders.borrow(), self.beside.borrow());
        let searched = folders.iter().find_map(|it| file.strip_prefix(it).ok());
        let nearby = || {
            beside
                .iter()
                .rev()
                .find_map(|it| file.strip_prefix(it).ok())
        };
        let relative = searched
            .or(file.is_relative().then_some(file))
            .or_else(nearby);
        let name = portable(
            &relative
                .or(file.file_name().map(Path::new))
                .unwrap_or(file)
                .with_extension(""),
        );
        name.trim_end_matches("/init")
            .trim_end_matches("/__init__")
            .replace('/', ".")
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: &Path) -> Result<Option<File>> {
        let source = self.source.borrow().clone();
        let bytes = match source {
            Some(source) => catch_panic(|| Ok(source(&portable(path))))?,
            // Reading the console would wait for ever.
            None if cfg!(windows) && is_windows_device(path) => return Ok(None),
            // Windows reports a folder as a file that may not be read.
            None if path.is_dir() => return Ok(None),
            None => std::fs::read(path),
        };
        let path = path.to_owned();
        match bytes {
            Ok(bytes) => Ok(Some(File { path, bytes })),
            Err(error) => match error.kind() {
                ErrorKind::NotFound
                | ErrorKind::NotADirectory
                | ErrorKind::IsADirectory
                | ErrorKind::InvalidFilename => Ok(None),
                _ => Err(unreadable(&path, error)),
            },
        }
    }

    /// Finds a file that the host named.
    pub(super) fn find(&self, path: &Path) -> Result<File> {
        let mut folders = self.folders.borrow().clone();
        folders.retain(|_| path.is_relative());
        let places = folders.iter().map(|folder| folder.join(path));
        for place in places.chain([path.to_owned()]) {
            if let Some(file) = self.read(&place)? {
                return Ok(file);
            }
        }
        let searched = folders
            .iter()
            .map(|it| format!(", nor in {}", it.display()));
        let searched: String = searched.collect();
        Err(unreadable(path, format!("there is no such file{searched}")))
    }

    /// The folders that modules are in. `importer` is the file that asks, in a language whose
    /// names are relative to it.
    pub fn module_folders(&self, importer: Option<&Path>) -> Vec<PathBuf> {
        let (folders, beside) = (self.folders.borrow(), self.beside.borrow());
        // A folder of the search path keeps its place, so that an earlier one can override it.
        let own = importer.map(folder_of);
        let own = own.filter(|own| !folders.iter().any(|it| it == own));
        let top = (!self.is_on_disk() && folders.is_empty()).then_some(Path::new(""));
        let rest = folders.iter().chain(&*beside).map(PathBuf::as_path);
        let mut all = Vec::new();
        for folder in own.into_iter().chain(rest).chain(top) {
            if !all.iter().any(|it| it == folder) {
                all.push(folder.to_owned());
            }
        }
        all
    }

    /// Finds a module that a script named, or says in a line each where it is not.
    pub fn find_module(
        &self,
        language: Language,
        name: &str,
        folders: &[PathBuf],
    ) -> Result<Result<File, Vec<String>>> {
        let Some(stem) = module_stem(language, name) else {
            let why = "a module's name must stay inside the search path";
            return Ok(Err(vec![why.to_owned()]));
        };
        let mut tried = Vec::new();
        for folder in folders {
            for ending in language.conventions().module_endings {
                let path = folder.join(format!("{stem}{ending}"));
                match self.read(&path)? {
                    Some(file) => return Ok(Ok(file)),
                    None => tried.push(format!("no file '{}'", path.display())),
                }
            }
        }
        Ok(Err(tried))
    }
}

pub(crate) fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format_args!("cannot read {}: {cause}", path.display()))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// A module's path below a folder, without its ending. `None` if it could lead anywhere else, on
/// any system.
fn module_stem(language: Language, name: &str) -> Option<String> {
    let name = name.strip_prefix("./").unwrap_or(name);
    let stem = match language.conventions().has_dotted_modules {
        true => name.replace('.', "/"),
        false => {
            let extension = format!(".{}", language.extension());
            name.strip_suffix(&extension).unwrap_or(name).to_owned()
        }
    };
    // Windows ignores the dots and spaces at the end of a name.
    let is_plain = |part: &str| {
        !part.trim_end_matches(['.', ' ']).is_empty() && !part.contains(['\\', ':', '\0'])
    };
    stem.split('/').all(is_plain).then_some(stem)
}

/// Whether Windows takes a file of this name for a device, as it does `con.lua` in any folder.
fn is_windows_device(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let stem = stem.trim_end_matches(' ').to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&&*stem)
        || port.is_some_and(|it| it.chars().count() == 1 && "123456789¹²³".contains(it))
}

/// A path as an archive spells it: with `/`, and with no `.` or needless `..`.
fn portable(path: &Path) -> String {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let path: PathBuf = parts.into_iter().collect();
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
