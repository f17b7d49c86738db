//! Stubs from the text of an API, for a project's own tests.

use std::path::{Path, PathBuf};

use yaga_idl::{Input, Options};

use super::{Language, merge_additions, stubs};
use crate::builder::{Error, load};

/// Brings the stubs in `dir` up to date with the IDL text `api`, as `yagagen stubs` does, and
/// returns the files that it wrote or removed. No `languages` means all of them.
///
/// The text of a file such as `game.lua.extra` in `dir` is added to the stub `game.lua`.
///
/// Usually `api` is `module.api()`, which has what attributes export too. A test that asserts an
/// empty result refreshes the stubs on your machine, and fails in CI if they were not committed.
///
/// ```
/// # let temporary = tempfile::tempdir().unwrap();
/// # let dir = temporary.path();
/// let api = "module game { void heal(int32_t amount); };";
/// let changed = yagagen::write_stubs(api, dir, &[yagagen::Language::Lua])?;
/// assert!(changed.contains(&dir.join("game.lua")));
/// assert!(yagagen::write_stubs(api, dir, &[yagagen::Language::Lua])?.is_empty());
/// # Ok::<(), yagagen::Error>(())
/// ```
///
/// # Errors
///
/// When `api` is not valid IDL, a file cannot be written, one that is not a stub is in the way,
/// or an `.extra` file does not fit the stubs.
pub fn write_stubs(
    api: &str,
    dir: impl AsRef<Path>,
    languages: &[Language],
) -> Result<Vec<PathBuf>, Error> {
    let dir = dir.as_ref();
    let (model, report) = load(&[Input::memory("api.idl", api)], &Options::default());
    let model = model.ok_or_else(|| {
        let diagnostics = report.render(false);
        Error::new(&format!(
            "the API is not valid IDL:\n{}",
            diagnostics.trim_end()
        ))
    })?;
    let mut output = stubs(&model, languages);
    merge_additions(&mut output, dir)?;
    let drift = output.drift(dir)?;
    output.write(dir)?;
    Ok(drift.iter().map(|(name, _)| dir.join(name)).collect())
}
