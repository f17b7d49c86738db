//! The commands that a page may run. Each is this binary again, so each has a process of its own.

use std::env;
use std::process::ExitCode;

use crate::programs;

/// For `sh`, which finds this binary in `$MANUAL_EXE`.
pub const FUNCTIONS: &str = r#"
yagagen() { MANUAL_TOOL=yagagen "$MANUAL_EXE" "$@"; }
playground() { MANUAL_TOOL=playground "$MANUAL_EXE" "$@"; }
cargo() {
    tool="cargo $1"
    shift
    while [ "$1" = -q ] || [ "$1" = -- ]; do shift; done
    MANUAL_TOOL=$tool "$MANUAL_EXE" "$@"
}
"#;

pub fn run_if_asked() -> Option<ExitCode> {
    Some(match env::var("MANUAL_TOOL").ok()?.as_str() {
        "yagagen" => yagagen::__private::main(),
        "playground" => playground().map_or_else(fail, |()| ExitCode::SUCCESS),
        "cargo run" => cargo(false),
        "cargo test" => cargo(true),
        other => fail(format_args!("the manual's test cannot run `{other}`")),
    })
}

fn fail(why: impl std::fmt::Display) -> ExitCode {
    eprintln!("{why}");
    ExitCode::FAILURE
}

fn cargo(test: bool) -> ExitCode {
    let name = env::var("MANUAL_PROGRAM").unwrap_or_default();
    match programs::ALL.iter().find(|it| it.0 == name) {
        Some((_, program)) => program(test),
        None => fail("the page has changed since the test was built"),
    }
}

/// Runs a script, and its tasks to their end.
fn playground() -> yaga::Result<()> {
    let file = env::args().nth(1).unwrap_or_default();
    let vm = yaga::Vm::for_path(&file)?;
    playground::install(&vm)?;
    vm.run_file(&file)?;
    while vm.tasks().scheduled > 0 {
        vm.advance(1.0 / 60.0)?;
    }
    match vm.tasks() {
        tasks if tasks.failed > 0 || tasks.left > 0 => {
            Err(yaga::Error::new("a task did not finish"))
        }
        _ => Ok(()),
    }
}
