//! Runs scripts against the playground's API and the conformance suite's, each in a fresh VM.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    match std::env::args_os().skip(1).try_for_each(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(file: OsString) -> yaga::Result<()> {
    let vm = yaga::Vm::for_path(&file)?;
    playground::install(&vm)?;
    vm.install(conformance::cards::module())?;
    vm.install(conformance::extras::module())?;
    vm.install(conformance::forms::module())?;
    vm.install(conformance::members::module())?;
    vm.install(conformance::audio::module())?;
    vm.install(conformance::port::module())?;
    vm.provide(yaga::Handle::new(conformance::port::Sea::default()));
    vm.run_file(&file)
}
