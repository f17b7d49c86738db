//! The names of script files, in the game and in the editor.
//!
//! A *key* names a file in the game, the same however its path was spelled. It is the real path of a
//! file on disk, and otherwise the name that errors give. It has `/` on every system.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::{Error, Result};

/// Spells a path of any system as a key. Editors disagree on the case of a drive's letter.
pub(super) fn normalise(path: &str) -> String {
    let mut path = path.trim_start_matches(r"\\?\").replace('\\', "/");
    if path.as_bytes().get(1) == Some(&b':') {
        path[..1].make_ascii_lowercase();
    }
    path
}

/// The keys that a path in the game may stand for.
pub(super) fn keys(path: &str) -> Vec<String> {
    let real = Path::new(path).canonicalize().ok();
    let real = real.map(|it| normalise(&it.to_string_lossy()));
    real.into_iter().chain([normalise(path)]).collect()
}

/// The rest of a path that is inside a folder. Every relative path is inside the empty one.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        let is_absolute = path.starts_with('/') || path.as_bytes().get(1) == Some(&b':');
        return (!is_absolute && !path.starts_with('<')).then_some(path);
    }
    path.strip_prefix(folder.trim_end_matches('/'))?
        .strip_prefix('/')
}

/// One folder, as the editor and the game name it.
#[derive(Clone)]
pub(super) struct Mapping {
    /// As the editor has spelled it.
    local: String,
    remote: Vec<String>,
}

impl Mapping {
    pub fn parse_all(all: &Value) -> Result<Vec<Self>> {
        let parse = |it: &Value| {
            let (local, remote) = (it["localRoot"].as_str()?, it["remoteRoot"].as_str()?);
            let mut remote = keys(remote);
            remote
                .iter_mut()
                .filter(|it| *it == ".")
                .for_each(String::clear);
            Some(Self {
                local: local.to_owned(),
                remote,
            })
        };
        let parsed = match all {
            Value::Null => Some(Vec::new()),
            _ => all.as_array().and_then(|it| it.iter().map(parse).collect()),
        };
        parsed.ok_or_else(|| {
            Error::new("`pathMappings` must be a list, each with a `localRoot` and a `remoteRoot`")
        })
    }

    pub fn to_game(&self, path: &str) -> Option<Vec<String>> {
        let path = normalise(path);
        let rest = below(&path, &normalise(&self.local))?;
        let join = |root: &String| match &**root {
            "" => keys(rest),
            root => keys(&format!("{}/{rest}", root.trim_end_matches('/'))),
        };
        Some(self.remote.iter().flat_map(join).collect())
    }

    pub fn to_editor(&self, key: &str) -> Option<String> {
        let rest = self.remote.iter().find_map(|it| below(key, it))?;
        let separator = if self.local.contains('\\') { "\\" } else { "/" };
        let root = self.local.trim_end_matches(separator);
        Some(format!("{root}{separator}{}", rest.replace('/', separator)))
    }
}

struct Source {
    /// What the protocol calls its `sourceReference`.
    number: usize,
    text: String,
    /// The targets that have compiled it.
    users: Vec<usize>,
}

/// The text of what the VMs have compiled, by key.
#[derive(Default)]
pub(super) struct Sources {
    all: BTreeMap<String, Source>,
    last_number: usize,
}

impl Sources {
    /// Returns whether the key is new.
    pub fn insert(&mut self, key: &str, text: String, user: usize) -> bool {
        let before = self.all.len();
        let source = self.all.entry(key.to_owned()).or_insert_with(|| {
            self.last_number += 1;
            let (text, users) = Default::default();
            Source {
                number: self.last_number,
                text,
                users,
            }
        });
        source.text = text;
        if !source.users.contains(&user) {
            source.users.push(user);
        }
        self.all.len() > before
    }

    pub fn remove_user(&mut self, user: usize) {
        self.all.retain(|_, source| {
            source.users.retain(|&it| it != user);
            !source.users.is_empty()
        });
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.all.keys().map(String::as_str)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        Some(&self.all.get(key)?.text)
    }

    pub fn number(&self, key: &str) -> Option<usize> {
        Some(self.all.get(key)?.number)
    }

    pub fn key(&self, number: u64) -> Option<&str> {
        let found = self.all.iter().find(|it| it.1.number as u64 == number);
        found.map(|it| it.0.as_str())
    }
}
