//! The directory of a new project, which gets all of its files or none.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use super::Refusal;
use crate::backend::File;

const ANOTHER: &str = "name a new or empty directory";

/// A directory that is missing or empty.
pub(super) struct Folder(PathBuf);

impl Folder {
    pub fn vacant(dir: &Path) -> Result<Self, Refusal> {
        let shown = dir.display();
        let unusable = |why| Refusal::new(format!("cannot use `{shown}`: {why}"), ANOTHER);
        let path = resolve(dir).map_err(unusable)?;
        let entries = match fs::read_dir(&path) {
            Ok(entries) => entries,
            Err(why) if why.kind() == ErrorKind::NotFound => return Ok(Self(path)),
            Err(why) => return Err(unusable(why)),
        };
        for entry in entries {
            let name = entry.map_err(unusable)?.file_name();
            // People make the repository first, and macOS leaves its file in any folder it shows.
            if name != ".git" && name != ".DS_Store" {
                let message = format!("`{shown}` is not empty: it has `{}`", name.display());
                return Err(Refusal::new(message, ANOTHER));
            }
        }
        Ok(Self(path))
    }

    /// It is absolute, and has no links or `..`.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Cargo looks upwards for a workspace, and refuses a package that the one it finds does not list.
    pub fn is_below_a_manifest(&self) -> bool {
        self.0.ancestors().any(|it| it.join("Cargo.toml").is_file())
    }

    pub fn fill(&self, files: &[File]) -> Result<(), Refusal> {
        let mut made = Vec::new();
        for file in files {
            let path = self.0.join(&file.name);
            if let Err(why) = create(&path, &file.text, &mut made) {
                for path in made.iter().rev() {
                    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
                }
                let message = format!("cannot write `{}`: {why}", path.display());
                return Err(Refusal::new(
                    message,
                    "name a directory that can be written",
                ));
            }
        }
        Ok(())
    }
}

/// Never replaces a file. Adds each file and directory that it makes to `made`.
fn create(path: &Path, text: &str, made: &mut Vec<PathBuf>) -> io::Result<()> {
    let missing = Vec::from_iter(path.ancestors().skip(1).take_while(|it| !it.is_dir()));
    for dir in missing.into_iter().rev() {
        fs::create_dir(dir)?;
        made.push(dir.to_owned());
    }
    let mut file = fs::File::create_new(path)?;
    made.push(path.to_owned());
    file.write_all(text.as_bytes())
}

/// As `fs::canonicalize`, for a path whose end need not exist.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(part);
        if resolved.is_symlink() {
            resolved = fs::canonicalize(&resolved)?;
        }
    }
    Ok(resolved)
}
