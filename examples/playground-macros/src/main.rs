//! Runs one script against the playground's API: `cargo run -p playground-macros -- FILE`.

#![forbid(unsafe_code)]

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let [file] = args.as_slice() else {
        eprintln!("usage: playground-macros FILE, a .lua, .py or .rhai script");
        return ExitCode::from(2);
    };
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
    vm.run_file(file)
}
