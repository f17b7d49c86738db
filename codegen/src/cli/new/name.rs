//! The name of the new package.

use std::path::Path;

use super::Refusal;
use super::source::CRATES;
use crate::language::rust;

/// The name that was `given`, or else one made from the last part of `dir`.
pub(super) fn choose(given: Option<&str>, dir: &Path) -> Result<String, Refusal> {
    let name = given.map_or_else(|| derive(dir), str::to_owned);
    match objection(&name) {
        None => Ok(name),
        Some(why) => Err(Refusal::new(
            format!("the package cannot be named `{name}`: {why}"),
            "pass another name, such as `--name my-game`",
        )),
    }
}

/// `Orc's Keep` gives `orcs-keep`. Letters outside ASCII stay, for `objection` to explain.
fn derive(dir: &Path) -> String {
    let last = dir.file_name().unwrap_or_default().to_string_lossy();
    let last = last.to_ascii_lowercase().replace('\'', "");
    let words = last.split(|it: char| it.is_ascii() && !it.is_ascii_alphanumeric() && it != '_');
    Vec::from_iter(words.filter(|it| !it.is_empty())).join("-")
}

fn objection(name: &str) -> Option<&'static str> {
    // As crates.io and some file systems compare names.
    let folded = name.to_ascii_lowercase().replace('_', "-");
    let is_device = match folded.as_bytes() {
        [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9'] => true,
        other => matches!(other, b"con" | b"prn" | b"aux" | b"nul"),
    };
    let is_allowed = |it: u8| it.is_ascii_alphanumeric() || it == b'-' || it == b'_';
    Some(match folded.as_str() {
        _ if !name.bytes().all(is_allowed) => {
            "a name is made of ASCII letters, digits, `-` and `_`"
        }
        _ if !name.starts_with(|it: char| it.is_ascii_alphabetic()) => {
            "a name starts with a letter"
        }
        _ if rust::is_keyword(name) => "that is a keyword of Rust",
        "std" | "core" | "alloc" | "proc-macro" | "test" => "Rust has a library of that name",
        "build" | "deps" | "examples" | "incremental" => "cargo has a directory of that name",
        it if matches!(it, "yaga" | "insta") || CRATES.iter().any(|(name, _)| *name == it) => {
            "one of its dependencies has that name"
        }
        _ if is_device => "Windows keeps that name for a device",
        _ => return None,
    })
}
