//! Hand-written additions to stubs: the text of `game.pyi.extra` goes into `game.pyi`.

mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Language;
use crate::builder::Error;
use crate::output::Output;

const SUFFIX: &str = ".extra";

/// Merges into `stubs` the additions that lie beside them in `dir`, and returns those files.
pub(crate) fn merge_additions(stubs: &mut Output, dir: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut merged = Vec::new();
    for (name, language) in find(stubs, dir) {
        let source = format!("{name}{SUFFIX}");
        let path = dir.join(&source);
        let failed = |why: String| {
            Error::new(&format!(
                "cannot add `{}` to the stubs: {why}",
                path.display()
            ))
        };
        let stub = stubs.files.iter_mut().find(|it| it.name == name);
        let stub = stub.ok_or_else(|| {
            failed(format!(
                "the API has no `{name}`; rename or remove the file"
            ))
        })?;
        let text = fs::read_to_string(&path).map_err(|why| failed(why.to_string()))?;
        let text = text.trim_start_matches('\u{feff}').replace('\r', "");
        let (text, origin) = (
            text.trim_end().to_owned() + "\n",
            format!("From `{source}`."),
        );
        stub.text = match language {
            Language::Python => python::merge(&stub.text, &text, &origin).map_err(failed)?,
            Language::Rhai => format!("{}\n// {origin}\n{text}", stub.text),
            Language::Lua => {
                // Nothing may follow the `return`.
                let end = stub.text.rfind("\nreturn ").unwrap_or(stub.text.len());
                let (body, last) = stub.text.split_at(end);
                format!("{body}\n-- {origin}\n\n{text}{last}")
            }
        };
        merged.push(path);
    }
    Ok(merged)
}

/// The name and language of each stub that has an addition. Other folders and languages than those
/// of `stubs` may belong to another command.
fn find(stubs: &Output, dir: &Path) -> Vec<(String, Language)> {
    let names = || stubs.files.iter().map(|it| it.name.as_str());
    let mut languages = Language::ALL.to_vec();
    languages.retain(|language| names().any(|it| it.ends_with(language.extension())));
    let folders = names().map(|it| &it[..it.rfind('/').map_or(0, |at| at + 1)]);
    let mut found = Vec::new();
    for folder in BTreeSet::from_iter(folders) {
        for entry in fs::read_dir(dir.join(folder))
            .into_iter()
            .flatten()
            .flatten()
        {
            let file = entry.file_name();
            // Editors keep locks and backups in hidden files.
            let file = file.to_str().filter(|it| !it.starts_with('.'));
            if let Some(name) = file.and_then(|it| it.strip_suffix(SUFFIX))
                && let Some(&language) = languages.iter().find(|it| name.ends_with(it.extension()))
            {
                found.push((format!("{folder}{name}"), language));
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found
}
