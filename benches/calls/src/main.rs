//! Times calls through the generated bindings and through their peers, in one process.

mod case;
mod game;
#[cfg(feature = "lua")]
mod lua;
mod measure;
#[cfg(feature = "python")]
mod python;
mod report;
#[cfg(feature = "rhai")]
mod rhai;

use std::process::ExitCode;

use clap::Parser;

use case::{CASES, Result};
use measure::Row;

/// Prints the cost of each case, in nanoseconds, as Markdown. A filter is a list with commas.
#[derive(Parser)]
#[command(name = "benches/run", bin_name = "benches/run")]
struct Options {
    /// Only these languages
    #[arg(long, value_delimiter = ',', value_parser = ["lua", "python", "rhai"])]
    language: Vec<String>,
    /// Only these cases
    #[arg(long, value_delimiter = ',', value_parser = CASES)]
    case: Vec<String>,
    /// Only these bindings
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = ["yagagen", "mlua", "swig", "pyo3", "nanobind", "rhai", "c-api"])]
    binding: Vec<String>,
    /// Print a list of rows as JSON
    #[arg(long)]
    json: bool,
    /// Only check that every case works. The figures mean nothing
    #[arg(long)]
    brief: bool,
    /// How long to spend on each case
    #[arg(long, default_value_t = 1.0, value_parser = seconds)]
    seconds: f64,
    /// Run each case exactly so many times, for a profiler
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    repeats: Option<u32>,
}

fn seconds(text: &str) -> std::result::Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|it| (0.0..=3600.0).contains(it));
    seconds.ok_or("expected a number from 0 to 3600")
}

fn passes(filter: &[String], name: &str) -> bool {
    filter.is_empty() || filter.iter().any(|it| it == name)
}

impl Options {
    fn has_case(&self, name: &str) -> bool {
        passes(&self.case, name)
    }

    fn has_binding(&self, name: &str) -> bool {
        passes(&self.binding, name)
    }
}

type Measure = fn(&Options) -> Result<Vec<Row>>;

const LANGUAGES: &[(&str, Measure)] = &[
    #[cfg(feature = "lua")]
    ("Lua", lua::run),
    #[cfg(feature = "python")]
    ("Python", python::run),
    #[cfg(feature = "rhai")]
    ("Rhai", rhai::run),
];

fn run(options: &Options) -> Result<()> {
    let mut all = Vec::new();
    for (title, measure) in LANGUAGES {
        if passes(&options.language, &title.to_lowercase()) {
            let rows = measure(options)?;
            if !options.json && !rows.is_empty() {
                report::print_table(title, &rows);
            }
            all.extend(rows);
        }
    }
    if all.is_empty() {
        return Err("the filters leave nothing to measure".into());
    }
    if options.json {
        report::print_json(&all);
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
