//! Decides how each block of a page is checked. `README.md` gives the rules.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::markdown::Block;
use super::{Problem, patch};

/// The line of a fixture that a block takes the place of.
const HOLE: &str = "The block goes here.";
const MAIN: &str = "src/main.rs";

/// Rust that is compiled into the test, as one module.
#[allow(dead_code, reason = "only `build.rs` reads it")]
pub struct Program {
    /// Its page and line, as an identifier.
    pub name: String,
    pub rust: String,
    /// The last IDL before it on the page.
    pub idl: Option<String>,
}

/// A line for the shell.
pub struct Run {
    pub command: String,
    /// What `cargo` runs.
    pub program: Option<String>,
    /// What it must print. With none, it must succeed.
    pub shown: Option<String>,
}

pub enum Action {
    Write {
        path: String,
        text: String,
        /// It is a script that only a later program can check.
        must_be_run: bool,
    },
    /// A command has written this file.
    Expect {
        path: String,
        text: String,
    },
    Enter(String),
    Run(Run),
}

#[derive(Default)]
pub struct Plan {
    /// Each with its line.
    pub actions: Vec<(usize, Action)>,
    pub programs: Vec<Program>,
    pub problems: Vec<Problem>,
}

#[derive(Default)]
struct Planner {
    plan: Plan,
    page: String,
    fixtures: PathBuf,
    line: usize,
    /// What the page has given a file name so far.
    files: BTreeMap<String, String>,
    idl: Option<String>,
    /// The last script in each language.
    scripts: BTreeMap<&'static str, String>,
    /// The program that was last made of `MAIN`, while the Rust and the IDL are unchanged.
    built: Option<String>,
    /// The Rust files that no command has built since they changed, each with that line.
    unbuilt: BTreeMap<String, usize>,
}

impl Plan {
    pub fn new(page: &str, blocks: &[Block]) -> Self {
        let mut planner = Planner {
            page: page
                .to_lowercase()
                .replace(|it: char| !it.is_alphanumeric(), "_"),
            fixtures: super::fixtures(page),
            ..Planner::default()
        };
        for block in blocks {
            planner.line = block.line;
            if let Err(problem) = planner.add(block) {
                planner.plan.problems.push((block.line, problem));
            }
        }
        let unbuilt = planner.unbuilt.into_values().map(never_built);
        planner.plan.problems.extend(unbuilt);
        planner.plan
    }
}

fn extension(kind: &str) -> Option<&'static str> {
    match kind {
        "lua" => Some("lua"),
        "python" => Some("py"),
        "rhai" => Some("rhai"),
        _ => None,
    }
}

impl Planner {
    fn add(&mut self, block: &Block) -> Result<(), String> {
        let Block { kind, text, .. } = block;
        let (note, path) = block.note.split_once(": ").unwrap_or((&block.note, ""));
        match (kind.as_str(), note) {
            (_, "excerpt") => excerpt(path, text),
            ("diff", "file") => {
                let old = self.files.get(path);
                let old = old.ok_or_else(|| format!("the page has not shown `{path}`"))?;
                self.file(path, patch::apply(old, text)?)
            }
            (_, "file") => self.file(path, text.clone()),
            (_, "written") => {
                let (path, text) = (path.to_owned(), text.clone());
                self.remember(&path, text.clone());
                self.push(Action::Expect { path, text });
                Ok(())
            }
            (_, "inside") => self.code(kind, self.inside(path, text)?),
            (_, "continues") => {
                let earlier = extension(kind).and_then(|it| self.scripts.get(it));
                let earlier = earlier.ok_or("there is no script for it to continue")?;
                self.code(kind, format!("{earlier}{text}"))
            }
            ("text", "output") => match self.plan.actions.last_mut() {
                Some((
                    _,
                    Action::Run(Run {
                        shown: it @ None, ..
                    }),
                )) => {
                    *it = Some(text.clone());
                    Ok(())
                }
                _ => Err("nothing before it runs".into()),
            },
            ("text" | "toml" | "json", "") => Ok(()),
            ("sh", "") => {
                self.usage(text);
                Ok(())
            }
            ("console", "") => self.transcript(text),
            (_, "") => self.code(kind, text.clone()),
            _ => Err(format!("`{}` is no note for this block", block.note)),
        }
    }

    fn push(&mut self, action: Action) {
        self.plan.actions.push((self.line, action));
    }

    fn write(&mut self, path: &str, text: String, must_be_run: bool) {
        let path = path.to_owned();
        self.push(Action::Write {
            path,
            text,
            must_be_run,
        });
    }

    fn run(&mut self, command: String, program: Option<String>, shown: Option<String>) {
        self.push(Action::Run(Run {
            command,
            program,
            shown,
        }));
    }

    /// A block that is whole by itself.
    fn code(&mut self, kind: &str, text: String) -> Result<(), String> {
        if kind == "idl" {
            return self.file("example.idl", text);
        }
        if kind == "rust" {
            let program = self.program(text);
            self.run("cargo test && cargo run".into(), Some(program), None);
            return Ok(());
        }
        let unknown = || format!("no test checks a block of kind `{kind}`");
        let extension = extension(kind).ok_or_else(unknown)?;
        let path = format!("example.{extension}");
        self.scripts.insert(extension, text.clone());
        self.write(&path, text, false);
        self.run(format!("playground {path}"), None, None);
        Ok(())
    }

    fn file(&mut self, path: &str, text: String) -> Result<(), String> {
        match path.rsplit('.').next() {
            Some("idl") => {
                self.write(path, text.clone(), false);
                // Nothing shown, so a warning fails too.
                self.run(format!("yagagen check {path}"), None, Some(String::new()));
            }
            Some("lua" | "py" | "rhai") => self.write(path, text.clone(), true),
            Some("rs") => {
                let earlier = self.unbuilt.insert(path.to_owned(), self.line);
                self.plan.problems.extend(earlier.map(never_built));
            }
            _ => return Err(format!("no test checks a file such as `{path}`")),
        }
        self.remember(path, text);
        Ok(())
    }

    fn remember(&mut self, path: &str, text: String) {
        if path.ends_with(".idl") {
            self.idl = Some(text.clone());
        }
        if path.ends_with(".idl") || path.ends_with(".rs") {
            self.built = None;
        }
        self.files.insert(path.to_owned(), text);
    }

    fn program(&mut self, rust: String) -> String {
        let name = format!("{}_{}", self.page, self.line);
        let idl = self
            .idl
            .clone()
            .filter(|_| rust.contains("include_bindings!"));
        self.plan.programs.push(Program {
            name: name.clone(),
            rust,
            idl,
        });
        name
    }

    fn inside(&self, fixture: &str, text: &str) -> Result<String, String> {
        let around = fs::read_to_string(self.fixtures.join(fixture));
        let around = around.map_err(|why| format!("cannot read the fixture `{fixture}`: {why}"))?;
        let hole = around.lines().find(|it| it.ends_with(HOLE));
        let hole = hole.ok_or_else(|| format!("`{fixture}` has no comment `{HOLE}`"))?;
        Ok(around.replacen(hole, text, 1))
    }

    /// clap reads all that stands before `--help`, so this finds an unknown command or option.
    fn usage(&mut self, text: &str) {
        let lines = text.lines().filter_map(|it| it.split('#').next());
        for command in lines.flat_map(|it| it.split(['|', '&', ';', '>'])) {
            if command.trim().starts_with("yagagen ") {
                self.run(format!("{} --help", command.trim()), None, None);
            }
        }
    }

    fn transcript(&mut self, text: &str) -> Result<(), String> {
        let text = text.strip_prefix("$ ").ok_or("it must start with `$ `")?;
        for entry in text.split("\n$ ") {
            let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
            self.line += 1;
            if let Some(folder) = command.strip_prefix("cd ") {
                self.push(Action::Enter(folder.to_owned()));
                continue;
            }
            let program = command.contains("cargo ").then(|| self.build());
            let shown = (!shown.is_empty()).then(|| shown.to_owned());
            self.run(command.to_owned(), program.transpose()?, shown);
            self.line += entry.lines().count() - 1;
        }
        Ok(())
    }

    /// Makes one program of `MAIN` and those of its modules that the page has shown.
    fn build(&mut self) -> Result<String, String> {
        if let Some(name) = &self.built {
            return Ok(name.clone());
        }
        let main = self.files.get(MAIN);
        let main = main.ok_or_else(|| format!("the page has not shown `{MAIN}`"))?;
        self.unbuilt.remove(MAIN);
        let mut rust = String::new();
        for line in main.lines() {
            let Some(name) = line
                .strip_prefix("mod ")
                .and_then(|it| it.strip_suffix(';'))
            else {
                rust += &format!("{line}\n");
                continue;
            };
            let path = format!("src/{name}.rs");
            self.unbuilt.remove(&path);
            let body = self.files.get(&path).map_or("", String::as_str);
            rust += &format!("mod {name} {{\n{body}}}\n");
        }
        let name = self.program(rust);
        Ok(self.built.insert(name).clone())
    }
}

fn never_built(line: usize) -> Problem {
    (line, "no `$ cargo` command builds this".into())
}

fn excerpt(path: &str, text: &str) -> Result<(), String> {
    if !path.split('/').any(|it| it == "examples") {
        return Err("an excerpt must come from `examples`, which other tests build".into());
    }
    let file = fs::read_to_string(super::root().join(path));
    let file = file.map_err(|why| format!("cannot read `{path}`: {why}"))?;
    match patch::is_excerpt(&file, text) {
        true => Ok(()),
        false => Err(format!("`{path}` does not have these lines")),
    }
}
