//! Where an embedded Python finds its standard library.

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use pyo3::ffi;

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

/// That of the libpython which is linked, such as `3.11.7`.
fn version() -> String {
    // SAFETY: it may be called before the interpreter starts, and gives a static string.
    let text = unsafe { CStr::from_ptr(ffi::Py_GetVersion()) }.to_string_lossy();
    text.split(' ').next().unwrap_or_default().to_owned()
}

fn has_library(home: &Path, version: &str) -> bool {
    let minor: Vec<_> = version.split('.').take(2).collect();
    home.join(format!("lib/python{}", minor.join("."))).is_dir()
}

pub fn find() -> Result<Places> {
    let (version, built_with) = (version(), Path::new(env!("YAGA_PYTHON_EXECUTABLE")));
    let beside = std::env::current_exe().map(|it| it.with_file_name("python"));
    if let Some(home) = beside.ok().filter(|it| has_library(it, &version)) {
        return Ok(Places {
            executable: Some(home.join("bin/python3")),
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
        let own = library.ancestors().find(|it| has_library(it, &version));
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

#[cfg(unix)]
fn linked_library() -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: zeroes are a valid record, and on success it holds the library's path.
    let path = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        // The string is in the library's own data, where a function may be reached by a stub.
        let is_found = libc::dladdr(ffi::Py_GetVersion().cast(), &raw mut found) != 0;
        (is_found && !found.dli_fname.is_null()).then(|| CStr::from_ptr(found.dli_fname))?
    };
    Path::new(std::ffi::OsStr::from_bytes(path.to_bytes()))
        .canonicalize()
        .ok()
}

#[cfg(not(unix))]
fn linked_library() -> Option<PathBuf> {
    None
}
