//! The command line, which both playgrounds have.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use yaga::{Error, Result, Vm};

/// Gives a VM the API.
type Install = fn(&Vm) -> Result<()>;

pub fn main(api: fn() -> String, install: Install) -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let outcome = match args.as_slice() {
        [flag] if flag == "--api" => match io::stdout().write_all(api().as_bytes()) {
            // A reader that has gone, such as `head`, is no failure.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        },
        [file] => start(file, install).and_then(|vm| run(&vm, file)),
        #[cfg(feature = "tools")]
        [flag, port, file] if flag == "--debug" => debug(port, file, install),
        #[cfg(feature = "tools")]
        [flag, out, file] if flag == "--profile" => profile(Path::new(out), file, install),
        _ => {
            let name = env!("CARGO_PKG_NAME");
            eprintln!(
                "usage: {name} [--debug PORT | --profile OUT] FILE, a .lua, .py or .rhai script; or --api"
            );
            return ExitCode::from(2);
        }
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    // The alternate form adds the script's traceback.
    eprintln!("{error:#}");
    ExitCode::FAILURE
}

fn start(file: &OsString, install: Install) -> Result<Vm> {
    let vm = Vm::for_path(file)?;
    install(&vm).map(|()| vm)
}

#[cfg(feature = "tools")]
fn debug(port: &OsString, file: &OsString, install: Install) -> Result<()> {
    let number = port.to_str().and_then(|it| it.parse().ok());
    let number = number
        .ok_or_else(|| Error::new(format_args!("expected a port, got `{}`", port.display())))?;
    let (vm, debugger) = (start(file, install)?, yaga::Debugger::listen(number)?);
    debugger.join(&vm, &vm.language().to_string())?;
    eprintln!("waiting for an editor on {}", debugger.address());
    debugger.wait_for_editor();
    run(&vm, file)
}

/// A script that fails still has its profile written.
#[cfg(feature = "tools")]
fn profile(out: &Path, file: &OsString, install: Install) -> Result<()> {
    let (vm, profiler) = (start(file, install)?, yaga::Profiler::start()?);
    let (outcome, profile) = (run(&vm, file), profiler.stop());
    eprintln!("{profile}");
    let written = std::fs::write(out, profile.to_speedscope());
    outcome.and(
        written.map_err(|why| Error::new(format_args!("cannot write {}: {why}", out.display()))),
    )
}

fn run(vm: &Vm, file: &OsString) -> Result<()> {
    vm.run_file(Path::new(file))?;
    while vm.tasks().scheduled > 0 {
        vm.advance(1.0 / 60.0)?;
    }
    // Each task's own error has gone to stderr.
    let problem = match vm.tasks() {
        tasks if tasks.failed > 0 => format!("tasks that failed: {}", tasks.failed),
        tasks if tasks.left > 0 => format!("tasks that nothing is left to wake: {}", tasks.left),
        _ => return Ok(()),
    };
    Err(Error::new(problem))
}
