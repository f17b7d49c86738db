//! Each layer of `src` uses only those below it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// From the bottom up. Folders in one row may not use each other.
const LAYERS: [&[&str]; 7] = [
    &["sys"],
    &["handle"],
    &["binding"],
    &["backend"],
    &["vm"],
    &["lua", "python", "rhai"],
    &["builder", "glam"],
];

/// It passes reads and writes to each language, so it names them and their traits.
const EXCEPTION: &str = "binding/dispatch.rs";

/// Each file's path below `src`, and its code as words and punctuation, without comments.
type Files = BTreeMap<String, Vec<String>>;

fn tokens(text: &str) -> Vec<String> {
    let code = text.lines().map(|it| it.split("//").next().unwrap());
    let is_word = |it: &u8| it.is_ascii_alphanumeric() || *it == b'_';
    code.flat_map(|it| it.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)))
        .map(|it| String::from_utf8_lossy(it).into_owned())
        .filter(|it| !it.trim().is_empty())
        .collect()
}

fn read(folder: &Path, prefix: &str, files: &mut Files) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            read(&entry.path(), &format!("{name}/"), files);
        } else if name.ends_with(".rs") {
            files.insert(name, tokens(&fs::read_to_string(entry.path()).unwrap()));
        }
    }
}

fn source() -> Files {
    let mut files = Files::new();
    read(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        "",
        &mut files,
    );
    files
}

fn folder_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap()
}

fn rank(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|it| it.contains(&folder))
}

/// The first name of each path that follows `crate::`, or enough `super::`s to reach the root.
fn roots<'a>(path: &str, code: &'a [String]) -> Vec<&'a str> {
    let depth = path.split('/').count() - usize::from(path.ends_with("mod.rs"));
    let starts = [tokens("crate::"), tokens(&"super::".repeat(depth))];
    let mut found = Vec::new();
    for at in 0..code.len() {
        let Some(rest) = starts
            .iter()
            .find_map(|it| code[at..].strip_prefix(&it[..]))
        else {
            continue;
        };
        let mut nesting = 0;
        for (index, token) in rest.iter().enumerate() {
            if index == 0 || (nesting == 1 && ["{", ","].contains(&&*rest[index - 1])) {
                found.push(token.as_str());
            }
            nesting += i32::from(token == "{") - i32::from(token == "}");
            if nesting == 0 {
                break;
            }
        }
    }
    found
}

/// The folder behind each name at the crate's root.
fn folders(lib: &[String]) -> BTreeMap<&str, &str> {
    let mut all: BTreeMap<_, _> = LAYERS.concat().into_iter().map(|it| (it, it)).collect();
    for statement in lib.split(|it| it == ";") {
        let path = statement.splitn(2, |it| it == "use").nth(1).unwrap_or(&[]);
        if let Some(folder) = path.first().filter(|it| rank(it).is_some()) {
            let names = path.iter().filter(|it| it.starts_with(char::is_alphabetic));
            all.extend(names.map(|it| (it.as_str(), folder.as_str())));
        }
    }
    all
}

fn upward_imports(files: &Files) -> BTreeSet<String> {
    let (folders, mut faults) = (folders(&files["lib.rs"]), BTreeSet::new());
    for (path, code) in files
        .iter()
        .filter(|it| !["lib.rs", EXCEPTION].contains(&&**it.0))
    {
        let own = folder_of(path);
        let limit = rank(own).unwrap_or_else(|| panic!("{path} is in no layer"));
        for name in roots(path, code) {
            if folders
                .get(name)
                .is_some_and(|&it| it != own && rank(it) >= Some(limit))
            {
                faults.insert(format!("{path} uses {name}"));
            }
        }
    }
    faults
}

#[test]
fn imports_go_one_way() {
    assert_eq!(upward_imports(&source()), BTreeSet::new());
}

#[test]
fn an_upward_import_is_found() {
    for (path, text, name) in [
        ("handle/x.rs", "use crate::binding::{Class};", "binding"),
        ("handle/x.rs", "use crate::{Error, Vm};", "Vm"),
        ("lua/x.rs", "fn f() { super::super::rhai::start() }", "rhai"),
    ] {
        let mut files = source();
        files.insert(path.to_owned(), tokens(text));
        assert!(upward_imports(&files).contains(&format!("{path} uses {name}")));
    }
}

#[test]
fn the_core_asks_conventions_and_names_no_language() {
    let allowed = [
        "binding/conventions.rs",
        "binding/dispatch.rs",
        "vm/save/format.rs",
    ];
    for (path, code) in source() {
        let is_core = rank(folder_of(&path)).is_some_and(|it| Some(it) < rank("lua"));
        let names_one = ["Lua", "Python", "Rhai"]
            .map(|it| tokens(&format!("Language::{it}")))
            .iter()
            .any(|name| code.windows(name.len()).any(|it| it == name));
        assert_eq!(is_core && names_one, allowed.contains(&&*path), "{path}");
    }
}

#[test]
fn the_languages_have_the_same_layout() {
    let files = source();
    let shared = "vm call input output error interop globals report save task ffi/mod fast/mod \
        limits/mod load/mod load/reload types/class types/enumeration types/instance types/member \
        types/module types/record types/view";
    for language in LAYERS[5] {
        for name in shared.split(' ') {
            assert!(
                files.contains_key(&format!("{language}/{name}.rs")),
                "{language}/{name}"
            );
        }
    }
}
