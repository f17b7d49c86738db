//! `yagagen diff`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{Format, Idl, STDIN, WRONG_CALL, define, output, print};
use crate::diff::{self, Change, Verdict};
use crate::model::{Model, ModuleId};

const BREAKS: u8 = 1;

pub(super) const ABOUT: &str =
    "List the changes between two APIs, each breaking or compatible for scripts.

A change is compatible when every script that worked still does, and does the same: an addition, \
an optional parameter, a wider argument, a narrower result, documentation. Changes that only Rust \
can see are not listed.

Example: git show v1.0:game.idl | yagagen diff - game.idl";

const EXIT_STATUS: &str = "Exit status: 0 when no change breaks scripts, 1 when one does, \
    2 for a wrong call or invalid IDL.";

#[derive(Args)]
#[command(after_help = EXIT_STATUS)]
pub(super) struct Diff {
    /// The IDL that scripts were written for; `-` is standard input
    old: PathBuf,
    /// The IDL that they will meet; `-` is standard input
    new: PathBuf,
    /// Search this directory for the #include files of both; may be repeated
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro in both, as 1 if there is no VALUE; may be repeated
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = define)]
    defines: Vec<(String, String)>,
    /// How to print changes and diagnostics
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t = Format::Human)]
    message_format: Format,
}

impl Diff {
    pub fn run(self) -> Result<(), u8> {
        if [&self.old, &self.new].iter().all(|it| *it == STDIN) {
            print("error: only one of OLD and NEW can be standard input\n");
            return Err(WRONG_CALL);
        }
        let load = |file: &PathBuf| {
            let idl = Idl {
                files: vec![file.clone()],
                include_dirs: self.include_dirs.clone(),
                defines: self.defines.clone(),
                message_format: self.message_format,
            };
            idl.load().ok()
        };
        let (mut old, mut new) = load(&self.old).zip(load(&self.new)).ok_or(WRONG_CALL)?;
        // Two versions of one file cannot share its name, which names what is outside any module.
        if let Some((was, is)) = loose(&old).zip(loose(&new)) {
            match self.new.as_os_str() == STDIN {
                true => new[is].decl.name = old[was].decl.name.clone(),
                false => old[was].decl.name = new[is].decl.name.clone(),
            }
        }
        let changes = diff::compare(&old, &new);
        let breaks = changes.iter().any(|it| it.verdict == Verdict::Breaking);
        output(&match self.message_format {
            Format::Human => changes
                .iter()
                .map(|it| format!("{it}\n"))
                .collect::<String>(),
            Format::Json => changes.iter().map(to_json).collect(),
        })?;
        if breaks { Err(BREAKS) } else { Ok(()) }
    }
}

fn loose(model: &Model) -> Option<ModuleId> {
    model.roots.iter().copied().find(|&it| model[it].is_implied)
}

fn to_json(change: &Change) -> String {
    let breaking = change.verdict == Verdict::Breaking;
    let object = json!({ "breaking": breaking, "path": change.path, "message": change.message });
    format!("{object}\n")
}
