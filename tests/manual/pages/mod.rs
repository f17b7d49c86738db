//! Reads the manual. `build.rs` compiles what it finds, and the test runs it.

mod markdown;
mod patch;
pub mod plan;

use std::fs;
use std::path::{Path, PathBuf};

pub use markdown::Markdown;
use plan::Plan;

/// The page on which every check has something to find.
pub const FAULTS: &str = "tests/manual/faults.md";

/// What is wrong, and at which line of a page.
pub type Problem = (usize, String);

pub struct Page {
    /// From the top of the checkout.
    pub path: String,
    pub markdown: Markdown,
    pub plan: Plan,
}

pub fn root() -> &'static Path {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.ancestors().nth(2).expect("the crate is in a workspace")
}

/// The folder of the files that a page needs and does not show.
pub fn fixtures(page: &str) -> PathBuf {
    let stem = Path::new(page).file_stem().unwrap_or_default();
    root().join("tests/manual/fixtures").join(stem)
}

/// The files under a folder, at any depth, each as its path from there. A missing folder has none.
pub fn files(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() {
            found.extend(files(&entry.path()).iter().map(|it| format!("{name}/{it}")));
        } else {
            found.push(name);
        }
    }
    found.sort();
    found
}

pub fn all() -> Vec<Page> {
    let docs = files(&root().join("docs")).into_iter();
    let docs = docs.filter(|it| it.ends_with(".md"));
    let paths = ["README.md", "CONTRIBUTING.md", FAULTS]
        .map(str::to_owned)
        .into_iter();
    let paths = paths.chain(docs.map(|it| format!("docs/{it}")));
    paths.map(read).collect()
}

fn read(path: String) -> Page {
    let text = fs::read_to_string(root().join(&path)).unwrap_or_else(|why| panic!("{path}: {why}"));
    let markdown = Markdown::parse(&text);
    Page {
        plan: Plan::new(&path, &markdown.blocks),
        markdown,
        path,
    }
}
