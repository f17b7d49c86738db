//! Runs one script against the playground's API: `cargo run -p playground-macros -- FILE`.
//! With `--api` in place of the file, it prints that API as canonical IDL.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let [file] = args.as_slice() else {
        eprintln!("usage: playground-macros FILE, a .lua, .py or .rhai script; or --api");
        return ExitCode::from(2);
    };
    if file == "--api" {
        // A reader that has gone, such as `head`, is no failure.
        return match io::stdout().write_all(playground_macros::api().as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                eprintln!("{error}");
                ExitCode::FAILURE
            }
            _ => ExitCode::SUCCESS,
        };
    }
    match run(Path::new(file)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // The alternate form adds the script's traceback.
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(file: &Path) -> yaga::Result<()> {
    let vm = yaga::Vm::for_path(file)?;
    playground_macros::install(&vm)?;
    vm.run_file(file)?;
    while vm.tasks().scheduled > 0 {
        vm.advance(1.0 / 60.0)?;
    }
    // Each task's own error has gone to stderr.
    let problem = match vm.tasks() {
        tasks if tasks.failed > 0 => format!("tasks that failed: {}", tasks.failed),
        tasks if tasks.left > 0 => format!("tasks that nothing is left to wake: {}", tasks.left),
        _ => return Ok(()),
    };
    Err(yaga::Error::new(problem))
}
