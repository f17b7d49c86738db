//! The `yagagen` command.

mod api;
mod destination;
mod diff;
mod docs;
mod new;
mod stubs;

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand, ValueEnum};
use serde_json::{Value, json};
use yaga_idl::{Diagnostic, Input, Severity, Span, limits};

use crate::model::Model;
use crate::output::Output;
use crate::report::Report;
use crate::{Builder, backend};

const STDIN: &str = "-";
const INVALID: u8 = 1;
const WRONG_CALL: u8 = 2;
const EXIT_STATUS: &str = "Exit status: 0 when the IDL is valid, 1 when it is not, \
    2 for a wrong call, such as a FILE that does not exist.";

/// Generates Lua, Python and Rhai bindings for Rust from an IDL
#[derive(Parser)]
#[command(name = "yagagen", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Report every mistake in IDL files, on stderr
    #[command(after_help = EXIT_STATUS)]
    Check(Idl),
    /// Write the Rust that build.rs would
    #[command(after_help = destination::EXIT_STATUS)]
    Generate {
        #[command(flatten)]
        idl: Idl,
        #[command(flatten)]
        to: destination::Destination,
    },
    /// Print the canonical IDL: all that scripts can see, and nothing else
    #[command(long_about = api::ABOUT)]
    Api(api::Api),
    /// List the changes between two APIs, each breaking or compatible for scripts
    #[command(long_about = diff::ABOUT)]
    Diff(diff::Diff),
    /// Write .pyi, LuaLS ---@meta and .d.rhai files, for editors and type checkers
    #[command(after_help = destination::EXIT_STATUS)]
    Stubs(stubs::Stubs),
    /// Write the script authors' reference, as a book that `mdbook build DIR` renders
    #[command(after_help = destination::EXIT_STATUS)]
    Docs(docs::Docs),
    /// Write a small project that runs
    #[command(long_about = new::ABOUT)]
    New(new::New),
}

#[derive(Args)]
struct Idl {
    /// The IDL files, which together form one API; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Search this directory for #include files; may be repeated
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro, as 1 if there is no VALUE; may be repeated
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = define)]
    defines: Vec<(String, String)>,
    /// How to print diagnostics
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t = Format::Human)]
    message_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// With the source line, as rustc does
    Human,
    /// One JSON object per line, for editors
    Json,
}

fn define(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    if !name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_') {
        return Err("a macro's name starts with a letter or `_`");
    }
    Ok((name.to_owned(), value.to_owned()))
}

/// Runs the command line.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Check(idl) => idl.load().map(drop),
        Command::Api(it) => it.run(),
        Command::Diff(it) => it.run(),
        Command::Generate { idl, to } => idl
            .load()
            .and_then(|model| to.deliver(&Output::rust(backend::generate(&model)))),
        Command::Stubs(it) => it.run(),
        Command::Docs(it) => it.run(),
        Command::New(it) => it.run(),
    };
    outcome.map_or_else(ExitCode::from, |()| ExitCode::SUCCESS)
}

impl Idl {
    /// Prints the diagnostics. The error is the exit status.
    fn load(self) -> Result<Model, u8> {
        let mut builder = Builder::new();
        for file in &self.files {
            builder = builder.input(input(file)?);
        }
        builder = self.include_dirs.iter().fold(builder, Builder::include_dir);
        builder = self
            .defines
            .into_iter()
            .fold(builder, |it, (name, value)| it.define(name, value));
        let (model, report) = builder.load();
        let color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        print(&match self.message_format {
            Format::Human => report.render(color),
            Format::Json => report
                .diagnostics
                .iter()
                .map(|it| to_json(&report, it).to_string() + "\n")
                .collect(),
        });
        let all_files = (self.files.iter()).all(|it| it == STDIN || (it.exists() && !it.is_dir()));
        model.ok_or(if all_files { INVALID } else { WRONG_CALL })
    }
}

fn input(file: &Path) -> Result<Input, u8> {
    if file != STDIN {
        return Ok(Input::file(file));
    }
    // One byte past the limit is enough for the parser to refuse it.
    let (mut bytes, most) = (Vec::new(), limits::FILE_BYTES as u64 + 1);
    match io::stdin().take(most).read_to_end(&mut bytes) {
        Ok(_) => Ok(Input::memory("stdin", bytes)),
        Err(why) => {
            print(&format!("error: cannot read standard input: {why}\n"));
            Err(WRONG_CALL)
        }
    }
}

/// Writes a command's result to stdout.
fn output(text: &str) -> Result<(), u8> {
    let mut stdout = io::stdout();
    match stdout.write_all(text.as_bytes()).and(stdout.flush()) {
        Err(why) if why.kind() != io::ErrorKind::BrokenPipe => {
            print(&format!("error: cannot write the output: {why}\n"));
            Err(WRONG_CALL)
        }
        _ => Ok(()),
    }
}

fn print(text: &str) {
    // A reader that has gone, such as `head`, changes nothing about the outcome.
    let _ = io::stderr().write_all(text.as_bytes());
}

fn to_json(report: &Report, diagnostic: &Diagnostic) -> Value {
    let located = |span: Option<Span>, message: &str| {
        let Some(span) = span else {
            return json!({ "message": message });
        };
        let (file, line, column) = report.position(span);
        let (source, end) = (&report.sources[span.file()], span.range().end);
        json!({
            "message": message, "file": file, "line": line, "column": column,
            "end_line": source.line(end), "end_column": source.column(end),
        })
    };
    let mut object = located(diagnostic.span, &diagnostic.message);
    object["severity"] = match diagnostic.severity {
        Severity::Error => "error".into(),
        Severity::Warning => "warning".into(),
    };
    object["help"] = diagnostic.help.clone().into();
    object["notes"] = diagnostic
        .notes
        .iter()
        .map(|(span, text)| located(Some(*span), text))
        .collect();
    object["rendered"] = report.render_one(diagnostic, false).into();
    object
}
