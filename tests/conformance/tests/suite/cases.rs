//! Finds the script cases, and checks that every language has each.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use yaga::{Error, Language};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const LANGUAGES: [Language; 3] = [Language::Lua, Language::Python, Language::Rhai];

pub struct Case {
    /// `group::name`.
    pub name: String,
    /// The group's file, with the other cases' lines left blank.
    pub source: String,
    file: PathBuf,
}

impl Case {
    pub fn find(language: Language, name: &str) -> Option<Self> {
        let file = path(language, name.split("::").next()?);
        let cases = file.exists().then(|| split(&file))?;
        cases.into_iter().find(|case| case.name == name)
    }

    /// The file, and the line of it that `error` arose in, if it did.
    pub fn locate(&self, error: &Error) -> String {
        let file = self.file.display();
        match error.line().filter(|_| error.file() == Some("<string>")) {
            Some(line) => {
                let text = self.source.lines().nth(line.saturating_sub(1) as usize);
                format!("{file}:{line}: {}\n", text.unwrap_or_default())
            }
            None => format!("{file}\n"),
        }
    }
}

pub fn folder(language: Language) -> String {
    language.to_string().to_lowercase()
}

pub fn path(language: Language, group: &str) -> PathBuf {
    Path::new(ROOT)
        .join(folder(language))
        .join(group)
        .with_extension(language.extension())
}

pub fn load(language: Language) -> Vec<Case> {
    let files = fs::read_dir(Path::new(ROOT).join(folder(language))).unwrap();
    let files = files.map(|entry| entry.unwrap().path());
    let scripts = files.filter(|file| {
        file.extension()
            .is_some_and(|it| it == language.extension())
    });
    scripts.flat_map(|file| split(&file)).collect()
}

/// What comes before the first case is part of every case.
fn split(file: &Path) -> Vec<Case> {
    let group = file.file_stem().unwrap().to_string_lossy();
    let (mut header, mut cases) = (String::new(), Vec::<Case>::new());
    for line in fs::read_to_string(file).unwrap().lines() {
        if let Some(name) = line
            .trim_start_matches(['-', '#', '/'])
            .strip_prefix(" case: ")
        {
            cases.push(Case {
                name: format!("{group}::{name}"),
                source: header.clone(),
                file: file.to_owned(),
            });
        }
        match cases.last_mut() {
            Some(case) => case.source.extend([line, "\n"]),
            None => header.push_str(line),
        }
        header.push('\n');
    }
    cases
}

/// Whether `exceptions.txt` says that the language lacks this case.
pub fn is_excepted(language: Language, name: &str) -> bool {
    include_str!("../../exceptions.txt").lines().any(|line| {
        let mut words = line.split_whitespace();
        words
            .next()
            .is_some_and(|it| it.split(',').any(|it| it == folder(language)))
            && words.next() == Some(name)
    })
}

/// Whether `not-in-wasm.txt` lists this case, or its group.
pub fn needs_more_than_wasm(name: &str) -> bool {
    let mut listed = include_str!("../../not-in-wasm.txt").lines();
    listed.any(|it| it == name || name.split("::").next() == Some(it))
}

/// Covers all three languages, whichever are enabled.
pub fn check_parity(driven: &[String]) -> Result<(), String> {
    let mut faults = Vec::new();
    let mut present = BTreeSet::new();
    for language in LANGUAGES {
        for case in load(language) {
            if !present.insert((folder(language), case.name.clone())) {
                faults.push(format!("{language} has {} twice", case.name));
            }
        }
    }
    let wanted = present
        .iter()
        .flat_map(|(_, name)| LANGUAGES.map(|it| (folder(it), name.clone())));
    let mut missing: BTreeSet<_> = wanted.filter(|it| !present.contains(it)).collect();

    let exceptions = fs::read_to_string(Path::new(ROOT).join("exceptions.txt")).unwrap();
    for line in exceptions
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let [languages, name, _reason, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            faults.push(format!(
                "exceptions.txt needs languages, a case and a reason: {line}"
            ));
            continue;
        };
        for language in languages.split(',') {
            if !LANGUAGES.into_iter().any(|it| folder(it) == language) {
                faults.push(format!(
                    "exceptions.txt has no language `{language}`: {line}"
                ));
            }
            let is_rust_only =
                driven.iter().any(|it| it == name) && !present.iter().any(|it| it.1 == name);
            if !missing.remove(&(language.to_owned(), name.to_owned())) && !is_rust_only {
                faults.push(format!(
                    "exceptions.txt has a stale entry: {language} {name}"
                ));
            }
        }
    }
    let lacking = |(language, name)| {
        format!("{language} lacks {name}: add it, or give the reason in exceptions.txt")
    };
    faults.extend(missing.into_iter().map(lacking));
    if faults.is_empty() {
        Ok(())
    } else {
        Err(faults.join("\n"))
    }
}
