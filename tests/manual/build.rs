//! Turns each Rust program of the manual into a module of the test.

#![forbid(unsafe_code)]

#[allow(dead_code, reason = "the test uses the rest")]
mod pages;

use std::error::Error;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pages::plan::Program;

fn main() -> Result<(), Box<dyn Error>> {
    for path in [
        "../../README.md",
        "../../CONTRIBUTING.md",
        "../../docs",
        "faults.md",
        "fixtures",
    ] {
        println!("cargo:rerun-if-changed={path}");
    }
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let (mut modules, mut table) = (String::new(), String::new());
    for program in pages::all().iter().flat_map(|it| &it.plan.programs) {
        let name = &program.name;
        if let Some(idl) = &program.idl {
            generate(idl, &out.join(name))?;
        }
        let path = out.join(format!("{name}.rs"));
        fs::write(&path, module(program))?;
        writeln!(modules, "#[path = {path:?}] mod {name};")?;
        writeln!(table, "({name:?}, {name}::cargo),")?;
    }
    let list = format!("{modules}pub const ALL: &[(&str, Cargo)] = &[\n{table}];\n");
    Ok(fs::write(out.join("programs.rs"), list)?)
}

fn generate(idl: &str, folder: &Path) -> Result<(), Box<dyn Error>> {
    let path = folder.with_extension("idl");
    fs::write(&path, idl)?;
    // Cargo is told to watch this file, and would take a new one for a change.
    let file = File::options().write(true).open(&path)?;
    file.set_modified(SystemTime::UNIX_EPOCH)?;
    yagagen::Builder::new().file(path).out_dir(folder).build();
    Ok(())
}

/// The program as it is on the page, but for what would clash with the others in one binary.
fn module(Program { name, rust, .. }: &Program) -> String {
    let after_tests = rust.split("#[test]\nfn ").skip(1);
    let tests = after_tests.filter_map(|it| Some(format!("{}();", it.split_once('(')?.0)));
    let tests: String = tests.collect();
    let main = if rust.contains("fn main(") {
        "main"
    } else {
        "(|| ())"
    };

    // `#[script_export]` gathers by name over the whole binary, so each program has its own names.
    let rust = edit_strings(rust, "module = ", |module| match module.split_once('.') {
        Some((top, rest)) => format!("module = \"{top}_{name}.{rest}\""),
        None => format!("module = \"{module}_{name}\""),
    });
    let rust = edit_strings(&rust, "module!(", |module| {
        format!("module!(\"{module}_{name}\").named(\"{module}\"")
    });
    let rust = edit_strings(&rust, "include_bindings!(", |module| {
        format!("include_bindings!(\"{name}/{module}\"")
    });
    let rust = rust
        .replace("#[test]\nfn ", "fn ")
        .replace("#[global_allocator]", "")
        .replace("cfg(feature = \"debugger\")", "cfg(false)")
        .replace("env!(\"CARGO_MANIFEST_DIR\")", "\".\"");
    format!(
        "{rust}
#[allow(clippy::all, clippy::pedantic)]
pub fn cargo(test: bool) -> std::process::ExitCode {{
    if test {{
        {tests}
        return std::process::ExitCode::SUCCESS;
    }}
    std::process::Termination::report({main}())
}}
"
    )
}

/// Replaces each `before"text"` with what `edit` makes of the text.
fn edit_strings(source: &str, before: &str, edit: impl Fn(&str) -> String) -> String {
    let opening = format!("{before}\"");
    let mut parts = source.split(&opening);
    let mut edited = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (text, rest) = part.split_once('"').unwrap_or((part, ""));
        edited += &edit(text);
        edited += rest;
    }
    edited
}
