//! Carries out a page's plan, in a folder of its own.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::pages::plan::{Action, Run};
use crate::pages::{self, Page, Problem};
use crate::tools;

/// Ends a block that loops for ever, by the seconds of processor time that it has used.
const LIMIT: &str = "ulimit -t 60";

#[derive(PartialEq)]
struct Outcome {
    succeeded: bool,
    /// Both streams, as a terminal would show them.
    printed: String,
}

#[derive(Default)]
struct Shell {
    folder: PathBuf,
    /// The script files that no program has run yet, each with its line.
    unread: BTreeMap<PathBuf, usize>,
    problems: Vec<Problem>,
}

pub fn check(page: &Page) -> io::Result<Vec<Problem>> {
    let folder = tempfile::tempdir()?;
    let fixtures = pages::fixtures(&page.path);
    for file in pages::files(&fixtures) {
        write(
            &folder.path().join(&file),
            &fs::read_to_string(fixtures.join(&file))?,
        )?;
    }
    let mut shell = Shell {
        folder: folder.path().to_owned(),
        ..Shell::default()
    };
    for (line, action) in &page.plan.actions {
        if let Err(why) = shell.act(*line, action) {
            shell.problems.push((*line, why.to_string()));
        }
    }
    shell
        .problems
        .extend(shell.unread.into_values().map(never_run));
    Ok(shell.problems)
}

fn never_run(line: usize) -> Problem {
    (line, "no program runs this script".into())
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}

impl Shell {
    fn act(&mut self, line: usize, action: &Action) -> io::Result<()> {
        match action {
            Action::Enter(folder) => self.folder.push(folder),
            Action::Write {
                path,
                text,
                must_be_run,
            } => {
                let path = self.folder.join(path);
                write(&path, text)?;
                if *must_be_run {
                    self.problems
                        .extend(self.unread.insert(path, line).map(never_run));
                }
            }
            Action::Expect { path, text } => {
                let found = fs::read_to_string(self.folder.join(path))?;
                if found != *text {
                    self.problems
                        .push((line, format!("`{path}` has other text:\n{found}")));
                }
            }
            Action::Run(run) => {
                let spoiled = self.run_spoiled(run)?;
                let outcome = self.run(run)?;
                self.unread
                    .retain(|path, _| spoiled.get(path).is_none_or(|it| *it == outcome));
                self.problems
                    .extend(judge(run, &outcome).map(|it| (line, it)));
            }
        }
        Ok(())
    }

    /// What a program does when each unread script has a syntax error. If that is what it does
    /// anyway, it does not run the script.
    fn run_spoiled(&self, run: &Run) -> io::Result<BTreeMap<PathBuf, Outcome>> {
        let mut outcomes = BTreeMap::new();
        for path in self.unread.keys().filter(|_| run.program.is_some()) {
            let text = fs::read(path)?;
            fs::write(path, ")")?;
            outcomes.insert(path.clone(), self.run(run)?);
            fs::write(path, text)?;
        }
        Ok(outcomes)
    }

    fn run(&self, run: &Run) -> io::Result<Outcome> {
        let script = format!("exec 2>&1\n{LIMIT}\n{}\n{}", tools::FUNCTIONS, run.command);
        let program = run.program.as_deref().unwrap_or_default();
        let output = Command::new("sh")
            .args(["-c", &script])
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .env("MANUAL_EXE", env::current_exe()?)
            .env("MANUAL_PROGRAM", program)
            .env("OUT_DIR", self.folder.join("out"))
            .env("RUST_BACKTRACE", "0")
            // A page has no accepted snapshots, and must not leave new ones.
            .env("INSTA_WORKSPACE_ROOT", &self.folder)
            .envs([
                ("INSTA_FORCE_PASS", "1"),
                ("INSTA_UPDATE", "no"),
                ("INSTA_OUTPUT", "none"),
            ])
            .output()?;
        let mut printed = String::from_utf8_lossy(&output.stdout).into_owned();
        if !program.is_empty() {
            // `build.rs` added this to the names of the program's modules.
            printed = printed.replace(&format!("_{program}"), "");
        }
        Ok(Outcome {
            succeeded: output.status.success(),
            printed,
        })
    }
}

fn judge(
    Run { command, shown, .. }: &Run,
    Outcome { succeeded, printed }: &Outcome,
) -> Option<String> {
    match shown {
        Some(shown) if shown.trim_end() != printed.trim_end() => Some(format!(
            "`{command}` prints what the page does not show:\n{printed}"
        )),
        // A page may show an error, but then it shows something.
        Some(shown) if !shown.is_empty() => None,
        _ => (!succeeded).then(|| format!("`{command}` fails:\n{printed}")),
    }
}
