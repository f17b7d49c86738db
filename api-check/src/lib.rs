//! Lists a crate's public API, one declaration on each line.
//!
//! It reads the source and asks no compiler, so the list is the same on every toolchain, and has
//! the items of every feature. What is `#[doc(hidden)]` is left out. Macros are not expanded: one
//! that writes public `impl`s is listed as their headers, with its arguments.

#![forbid(unsafe_code)]

mod listing;
mod names;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;

/// The API of the package in `folder`, whose files `read` gives.
///
/// # Panics
/// If a file is missing or is not Rust.
pub fn list(folder: &Path, read: &dyn Fn(&Path) -> Option<String>) -> String {
    let manifest = read(&folder.join("Cargo.toml")).expect("a package has a manifest");
    let modules = names::Modules::load(&folder.join("src"), read);
    features(&manifest) + &listing::print(&modules)
}

/// Each feature's name. What one switches on is private, but for the default.
fn features(manifest: &str) -> String {
    let lines = manifest.lines().skip_while(|it| *it != "[features]");
    let lines = lines.skip(1).take_while(|it| !it.starts_with('['));
    let features = lines.filter(|it| !it.starts_with(['#', ' ']));
    let features = features.filter_map(|line| match line.split_once(" = ")? {
        ("default", _) => Some(format!("feature {line}\n")),
        (name, _) => Some(format!("feature {name}\n")),
    });
    let mut features = Vec::from_iter(features);
    features.sort();
    features.concat()
}
