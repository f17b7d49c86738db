//! What an editor has set. Each change makes a new copy, which the VMs then share.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::breakpoint::{Breakpoint, line_with_code};
use super::paths::{Mapping, Sources, keys};
use super::server::State;
use crate::backend::SourceText;
use crate::{Error, Language, Result};

/// The breakpoints of one file.
#[derive(Clone)]
struct File {
    /// The editor's path, unless it has the text from us.
    path: Option<String>,
    keys: Vec<String>,
    breakpoints: Vec<Arc<Breakpoint>>,
}

/// The default is for no editor.
#[derive(Clone, Default)]
pub(super) struct Settings {
    /// Tells this editor from earlier ones.
    pub editor: usize,
    /// The number that the editor gives a file's first line.
    first_line: u32,
    /// Whether it is on this machine, and so can open the game's files.
    is_local: bool,
    pub stops_on_errors: bool,
    mappings: Vec<Mapping>,
    files: Vec<File>,
}

impl Settings {
    pub fn new(editor: usize, first_line: u32, is_local: bool) -> Self {
        Self {
            editor,
            first_line,
            is_local,
            ..Self::default()
        }
    }

    pub fn line_for_editor(&self, line: u32) -> u32 {
        (line + self.first_line).saturating_sub(1)
    }

    pub fn set_mappings(&mut self, mappings: Vec<Mapping>) {
        self.mappings = mappings;
        for mut file in std::mem::take(&mut self.files) {
            file.keys = file
                .path
                .as_ref()
                .map_or(file.keys, |it| self.keys_of_path(it));
            self.files.push(file);
        }
    }

    fn keys_of_path(&self, path: &str) -> Vec<String> {
        let mapped = self.mappings.iter().filter_map(|it| it.to_game(path));
        mapped.flatten().chain(keys(path)).collect()
    }

    /// The keys that one of the protocol's `Source`s may stand for.
    pub fn keys_of(&self, sources: &Sources, source: &Value) -> Result<Vec<String>> {
        let served = source["sourceReference"]
            .as_u64()
            .and_then(|it| sources.key(it));
        match (served, source["path"].as_str()) {
            (Some(key), _) => Ok(vec![key.to_owned()]),
            (None, Some(path)) => Ok(self.keys_of_path(path)),
            (None, None) => Err(Error::new("no VM has compiled that source")),
        }
    }

    /// The protocol's `Source` for a key.
    pub fn source(&self, sources: &Sources, key: &str) -> Value {
        let name = key.rsplit('/').next();
        let mut files = self
            .files
            .iter()
            .filter(|it| it.keys.iter().any(|it| it == key));
        let on_disk = || {
            let is_file = self.is_local && Path::new(key).is_absolute() && Path::new(key).is_file();
            is_file.then(|| key.replace('/', std::path::MAIN_SEPARATOR_STR))
        };
        let path = (files.find_map(|it| it.path.clone()))
            .or_else(|| self.mappings.iter().find_map(|it| it.to_editor(key)))
            .or_else(on_disk);
        match (path, sources.number(key)) {
            (Some(path), _) => json!({ "name": name, "path": path }),
            (None, Some(number)) => json!({ "name": name, "path": key, "sourceReference": number }),
            (None, None) => json!({ "name": name, "presentationHint": "deemphasize" }),
        }
    }

    pub fn breakpoints(&self) -> impl Iterator<Item = (&[String], &Arc<Breakpoint>)> {
        let all = self.files.iter();
        all.flat_map(|file| file.breakpoints.iter().map(|it| (&*file.keys, it)))
    }

    /// Answers `setBreakpoints`. A breakpoint that is as it was keeps its id and its count of hits.
    pub fn set_breakpoints(&mut self, state: &mut State, arguments: &Value) -> Result<Value> {
        let source = &arguments["source"];
        let keys = self.keys_of(&state.sources, source)?;
        let is_served = source["sourceReference"].as_u64().is_some_and(|it| it > 0);
        let path = source["path"]
            .as_str()
            .filter(|_| !is_served)
            .map(str::to_owned);
        let language = keys.iter().find_map(|it| Language::of_path(Path::new(it)));
        // The file may have been saved since the VM read it.
        let on_disk = keys
            .iter()
            .filter(|_| language.is_some())
            .find_map(|it| read(it));
        let text = on_disk.or_else(|| {
            keys.iter()
                .find_map(|it| state.sources.text(it))
                .map(str::to_owned)
        });
        let old = self
            .files
            .iter()
            .position(|it| it.path == path && it.keys == keys);
        let old = old
            .map(|at| self.files.remove(at).breakpoints)
            .unwrap_or_default();

        let (mut breakpoints, mut answers) = (Vec::new(), Vec::new());
        for wanted in arguments["breakpoints"].as_array().into_iter().flatten() {
            let line = wanted["line"]
                .as_u64()
                .and_then(|it| u32::try_from(it).ok());
            let line = line.and_then(|it| it.checked_add(1 - self.first_line));
            let line = line.and_then(|it| line_with_code(text.as_deref(), language, it));
            let line = line.ok_or_else(|| Error::new("there is no code on or after this line"));
            answers.push(match line.and_then(|it| Breakpoint::new(state.next_number(), it, wanted)) {
                Ok(new) => {
                    let same = old.iter().find(|it| it.is_like(&new));
                    let it = same.cloned().unwrap_or_else(|| Arc::new(new));
                    breakpoints.push(Arc::clone(&it));
                    json!({ "id": it.id, "verified": true, "line": self.line_for_editor(it.line) })
                }
                Err(why) => json!({ "verified": false, "message": why.message() }),
            });
        }
        self.files.push(File {
            path,
            keys,
            breakpoints,
        });
        Ok(json!({ "breakpoints": answers }))
    }
}

fn read(path: &str) -> Option<String> {
    let bytes = Path::new(path)
        .is_file()
        .then(|| std::fs::read(path).ok())??;
    Some(String::from_utf8_lossy(SourceText::new(path, &bytes).ok()?.bytes()).into_owned())
}
