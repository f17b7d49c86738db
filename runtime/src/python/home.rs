//! Where an embedded Python finds its standard library.

use std::path::{Path, PathBuf};

use super::ffi::interpreter::{linked_library, version};
use crate::{Error, Result};

/// What CPython is told at its start. It works out for itself what is `None`.
#[derive(Default)]
pub struct Places {
    /// What it takes for its own executable. Otherwise it looks beside the first `python3` on
    /// PATH, which may be another version.
    pub executable: Option<PathBuf>,
    /// The folder that has the standard library.
    pub home: Option<PathBuf>,
    /// Whether that is the game's own copy.
    pub is_shipped: bool,
}

/// Whether `home` has the standard library of Python 3.`minor`, in this system's layout.
fn has_library(home: &Path, minor: &str) -> bool {
    if !cfg!(windows) {
        return home.join(format!("lib/python3.{minor}")).is_dir();
    }
    // CPython looks for the archive only beside its DLL.
    let has = |extension| home.join(format!("python3{minor}.{extension}")).is_file();
    home.join("Lib/encodings").is_dir() || (has("zip") && has("dll"))
}

/// The copy of Python that is shipped with the program, if there is one.
fn shipped(minor: &str) -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    let folder = program.parent()?;
    let mut homes = vec![folder.join("python")];
    if cfg!(windows) {
        homes.push(folder.to_owned());
    } else if cfg!(target_os = "macos") {
        // An app's program is in `Contents/MacOS`.
        let contents = folder.parent().unwrap_or(folder);
        let framework = format!("Python.framework/Versions/3.{minor}");
        homes.push(folder.join(&framework));
        homes.push(contents.join("Frameworks").join(framework));
        homes.push(contents.join("Resources/python"));
    }
    homes.into_iter().find(|it| has_library(it, minor))
}

pub fn find() -> Result<Places> {
    let (version, built_with) = (version(), Path::new(env!("YAGA_PYTHON_EXECUTABLE")));
    let minor = version.split('.').nth(1).unwrap_or_default();
    if let Some(home) = shipped(minor) {
        let name = if cfg!(windows) {
            "python.exe"
        } else {
            "bin/python3"
        };
        return Ok(Places {
            executable: Some(home.join(name)),
            home: Some(home),
            is_shipped: true,
        });
    }
    if !built_with.exists() {
        return Ok(Places::default());
    }
    // With no rpath the system links its own libpython, which needs its own standard library.
    let (built, mut home) = (env!("YAGA_PYTHON_VERSION"), None);
    if version != built
        && let Some(library) = linked_library()
    {
        let own = library.ancestors().find(|it| has_library(it, minor));
        home = Some(own.map(Path::to_owned).ok_or_else(|| {
            Error::new(format_args!(
                "cannot start Python: the program was built for {built}, but the system has linked \
                 {} ({version}), which has no standard library. Put the right libpython's folder \
                 in `LD_LIBRARY_PATH`, or add the `build.rs` that docs/shipping.md shows",
                library.display()
            ))
        })?);
    }
    Ok(Places {
        executable: Some(built_with.into()),
        home,
        is_shipped: false,
    })
}
