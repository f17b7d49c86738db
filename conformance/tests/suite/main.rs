//! Runs every case in every enabled language. `README.md` says how cases are written.

#![forbid(unsafe_code)]

mod cases;
mod extras;
mod handles;
mod host;
mod model;
mod scale;
mod stage;
mod vm;

use std::collections::BTreeSet;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use playground::game::Entity;
use yaga::Language;

use cases::Case;
use stage::{Driver, Stage};

/// What `std::thread::spawn` gives, and so what a host's worker thread has.
const STACK: usize = 2 << 20;

const DRIVERS: &[(&str, &[(&str, Driver)])] = &[
    ("extras_host", extras::DRIVERS),
    ("handles", handles::DRIVERS),
    ("host", host::DRIVERS),
    ("model", model::DRIVERS),
    ("scale", scale::DRIVERS),
    ("vm", vm::DRIVERS),
];

fn main() -> ExitCode {
    let mut trials = vec![Trial::test("parity", || Ok(cases::check_parity()?))];
    for language in Language::enabled() {
        let scripted = cases::load(language).into_iter().map(|case| case.name);
        let driven = drivers().map(|(name, _)| name);
        for name in scripted.chain(driven).collect::<BTreeSet<_>>() {
            let title = format!("{}::{name}", cases::folder(language));
            trials.push(Trial::test(title, move || isolated(language, name)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn drivers() -> impl Iterator<Item = (String, Driver)> {
    DRIVERS.iter().flat_map(|(group, drivers)| {
        drivers
            .iter()
            .map(move |(name, driver)| (format!("{group}::{name}"), *driver))
    })
}

fn isolated(language: Language, name: String) -> Result<(), Failed> {
    let thread = std::thread::Builder::new()
        .name(name.clone())
        .stack_size(STACK);
    let outcome = thread.spawn(move || run(language, &name))?.join();
    outcome.unwrap_or_else(|panic| {
        Err(panic
            .downcast_ref::<String>()
            .map_or("it panicked", String::as_str)
            .into())
    })
}

fn run(language: Language, name: &str) -> Result<(), Failed> {
    let case = Case::find(language, name);
    let driver = drivers().find(|it| it.0 == name).map(|it| it.1);
    if driver.is_none() && name.contains("host::") {
        return Err("no Rust function goes with this script".into());
    }
    let outcome =
        Stage::new(language, name).and_then(|stage| driver.map_or(Ok(()), |driver| driver(stage)));
    if let Err(error) = outcome {
        let place = case.map(|case| case.locate(&error)).unwrap_or_default();
        return Err(format!("{place}{error:#}").into());
    }
    match Entity::live_count() {
        0 => Ok(()),
        count => Err(format!("{count} entities outlived the VM").into()),
    }
}
