//! Where an embedded Python finds its standard library.

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use pyo3::ffi;

/// The folder `python` beside the executable, if the game ships this version's library there.
pub fn shipped() -> Option<PathBuf> {
    // SAFETY: it may be called before the interpreter starts, and gives a static string.
    let version = unsafe { CStr::from_ptr(ffi::Py_GetVersion()) }.to_string_lossy();
    let mut numbers = version.split('.');
    let (major, minor) = (numbers.next()?, numbers.next()?);
    let home = std::env::current_exe().ok()?.with_file_name("python");
    let library = home.join(format!("lib/python{major}.{minor}"));
    library.is_dir().then_some(home)
}

/// What CPython takes for its own executable. Otherwise it looks beside the first `python3` on
/// PATH, which may be another version.
pub fn executable(shipped: Option<&Path>) -> Option<PathBuf> {
    let built_with = Path::new(env!("YAGA_PYTHON_EXECUTABLE"));
    match shipped {
        Some(home) => Some(home.join("bin/python3")),
        None => built_with.exists().then(|| built_with.to_owned()),
    }
}
