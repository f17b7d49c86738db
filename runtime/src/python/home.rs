//! Where an embedded Python finds its standard library.

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use pyo3::ffi;

use crate::{Error, Result};

fn version() -> std::borrow::Cow<'static, str> {
    // SAFETY: it may be called before the interpreter starts, and gives a static string.
    unsafe { CStr::from_ptr(ffi::Py_GetVersion()) }.to_string_lossy()
}

/// The folder `python` beside the executable, if the game ships this version's library there.
pub fn shipped() -> Option<PathBuf> {
    let version = version();
    let mut numbers = version.split('.');
    let (major, minor) = (numbers.next()?, numbers.next()?);
    let home = std::env::current_exe().ok()?.with_file_name("python");
    let library = home.join(format!("lib/python{major}.{minor}"));
    library.is_dir().then_some(home)
}

/// What CPython takes for its own executable. Otherwise it looks beside the first `python3` on
/// PATH, which may be another version.
pub fn executable(shipped: Option<&Path>) -> Result<Option<PathBuf>> {
    let built_with = Path::new(env!("YAGA_PYTHON_EXECUTABLE"));
    match shipped {
        Some(home) => Ok(Some(home.join("bin/python3"))),
        None if built_with.exists() => check_library(built_with).map(|()| Some(built_with.into())),
        None => Ok(None),
    }
}

/// Fails if the system has linked another build of libpython than the one of `executable`.
fn check_library(executable: &Path) -> Result<()> {
    let version = version();
    let loaded = version.split(' ').next().unwrap_or_default();
    if loaded == env!("YAGA_PYTHON_VERSION") {
        return Ok(());
    }
    // Both may have been upgraded since the build.
    let ask = [
        "-I",
        "-S",
        "-c",
        "import sys; print(sys.version.split()[0], end='')",
    ];
    let own = std::process::Command::new(executable)
        .args(ask)
        .output()?
        .stdout;
    let own = String::from_utf8_lossy(&own);
    if own == loaded {
        return Ok(());
    }
    Err(Error::new(format_args!(
        "cannot start Python: the system has linked libpython {loaded}, but the standard library is \
         that of {own} ({}). Put that Python's `lib` folder in `LD_LIBRARY_PATH`, or give the \
         program the `build.rs` that \"Embedded Python\" in docs/shipping.md shows",
        executable.display()
    )))
}
