//! `yagagen new`.

mod folder;
mod name;
mod project;
mod source;

use std::path::{Path, PathBuf};

use clap::Args;

use super::stubs::Choice;
use super::{WRONG_CALL, output, print};
use crate::Language;
use folder::Folder;
use project::Project;
use source::Source;

pub(super) const ABOUT: &str = "Write a small project that runs.

It has a Rust class, a subclass of it in each script language, stubs and settings for editors, \
and tests that keep the API reviewed and the stubs current. With neither --git nor --path, it \
depends on the crates where this command was installed from.";

const EXIT_STATUS: &str = "Exit status: 0 on success, 2 for a wrong call, such as a DIR that is \
    not empty or cannot be written.";

#[derive(Args)]
#[command(after_help = EXIT_STATUS)]
pub(super) struct New {
    /// The directory of the project; it must be new or empty
    #[arg(value_name = "DIR")]
    dir: PathBuf,
    /// Depend on yagagen's crates in this git repository
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Depend on yagagen's crates in this checkout, or in this directory of unpacked packages
    #[arg(long, value_name = "CHECKOUT")]
    path: Option<PathBuf>,
    /// Use only this script language; may be repeated, or a list such as lua,rhai
    #[arg(
        long = "language",
        short,
        value_enum,
        value_name = "LANGUAGE",
        value_delimiter = ','
    )]
    languages: Vec<Choice>,
    /// Export the API with #[script_export], in place of an IDL
    #[arg(long)]
    attributes: bool,
    /// The package's name; by default it is made from DIR
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
}

/// Why nothing was written.
struct Refusal {
    message: String,
    help: String,
}

impl Refusal {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
        }
    }
}

impl New {
    pub fn run(self) -> Result<(), u8> {
        match self.create() {
            Ok(project) => output(&self.closing(&project)),
            Err(Refusal { message, help }) => {
                print(&format!("error: {message}\nhelp: {help}\n"));
                Err(WRONG_CALL)
            }
        }
    }

    fn create(&self) -> Result<Project, Refusal> {
        let folder = Folder::vacant(&self.dir)?;
        let name = name::choose(self.name.as_deref(), folder.path())?;
        let source = match (&self.git, &self.path) {
            (Some(url), _) => Source::git(url)?,
            (_, Some(path)) => Source::path(path, folder.path())?,
            (None, None) => Source::installed()?,
        };
        let chosen = Vec::from_iter(self.languages.iter().map(|it| it.language()));
        let project = Project {
            name,
            source,
            languages: Language::chosen(&chosen),
            attributes: self.attributes,
            is_nested: folder.is_below_a_manifest(),
        };
        folder.fill(&project.files())?;
        Ok(project)
    }

    fn closing(&self, project: &Project) -> String {
        let (name, source) = (&project.name, &project.source);
        let mut text = format!("Created `{name}`, which takes yagagen from {source}.\n");
        if project.is_nested {
            text += "It is inside another cargo project, so it has a `[workspace]` of its own.\n";
        }
        if project.languages.contains(&Language::Python) {
            text += "Python needs CPython with its shared library (on Debian, `python3-dev`).\n";
        }
        text += "\n";
        if self.dir != Path::new(".") {
            text += &format!("    cd {}\n", shell_word(&self.dir));
        }
        text + "    cargo run\n    cargo test\n"
    }
}

/// A directory as one argument of `cd`.
fn shell_word(dir: &Path) -> String {
    let mut text = dir.display().to_string();
    if text.starts_with('-') {
        text.insert_str(0, "./");
    }
    let is_plain = |it: char| it.is_alphanumeric() || "_-./:".contains(it);
    if text.chars().all(is_plain) {
        text
    } else if cfg!(windows) {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
