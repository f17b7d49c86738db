//! Runs every case in every enabled language. `README.md` says how cases are written.

#![deny(unsafe_code)]
#![allow(
    clippy::duplicate_mod,
    reason = "the cases are compiled once for each playground"
)]

mod cards_macros;
mod cases;
mod ecs_macros;
mod port_macros;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use yaga::Language;

use cases::Case;

#[global_allocator]
static ALLOCATOR: yaga::Metered = yaga::Metered(std::alloc::System);

/// What `std::thread::spawn` gives, and so what a host's worker thread has.
const STACK: usize = 2 << 20;

static MANY_TASKS: std::sync::Mutex<()> = std::sync::Mutex::new(());

thread_local! {
    /// The name of the case that is running.
    static CASE: RefCell<String> = RefCell::default();
}

/// A folder for files that is this build's alone, since another build may be running beside it.
fn scratch() -> std::io::Result<PathBuf> {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let build = program.file_stem().unwrap_or_default();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(build);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// One implementation of the playground's API, with the Rust cases compiled against it.
struct Api {
    /// What its tests have in their names, after the language.
    prefix: &'static str,
    /// The names of the Rust cases.
    driven: fn() -> Vec<String>,
    /// Runs the script and the Rust of one case.
    run: fn(Language, &str) -> yaga::Result<()>,
    live_count: fn() -> u32,
}

/// Declares `API` for the crate that is in scope as `playground`.
macro_rules! api {
    ($prefix:literal, $($(#[$condition:meta])? $group:literal: $module:ident),*) => {
        mod stage;
        $($(#[$condition])? mod $module;)*

        fn drivers() -> impl Iterator<Item = (String, stage::Driver)> {
            [$($(#[$condition])? ($group, $module::DRIVERS)),*].into_iter().flat_map(|(group, drivers)| {
                drivers.iter().map(move |(name, driver)| (format!("{group}::{name}"), *driver))
            })
        }

        pub static API: crate::Api = crate::Api {
            prefix: $prefix,
            driven: || drivers().map(|it| it.0).collect(),
            run: |language, name| {
                let stage = stage::Stage::new(language, name)?;
                drivers().find(|it| it.0 == name).map_or(Ok(()), |it| it.1(stage))
            },
            live_count: playground::game::Entity::live_count,
        };
    };
}

#[path = "."]
mod idl {
    use ::playground;
    use conformance::{cards as cards_api, ecs as ecs_api, port as port_api};

    mod dialect;
    mod files;

    api!("", "differential": differential, "ecs_host": ecs, "engine_host": engine, "extras_host": extras, "extras_shared": shared, "globals": globals, "handles": handles, "host": host, "loading": loading, "limits": limits, "limits::scale": sweep, "sandbox": sandbox, "model": model, "port_host": port, "owners": owners, "reload": reload, "reload_model": reload_model, "reload_state": reload_state, "reports": reports, "saves": saves, "saves::scale": saves_scale, "saves_state": saves_state, "scale": scale, "scripts": scripts, "seams": seams, "tasks": tasks, #[cfg(feature = "tools")] "tools": tools, "vm": vm);
}

#[path = "."]
mod macros {
    use crate::{cards_macros as cards_api, ecs_macros as ecs_api, port_macros as port_api};
    use playground_macros as playground;

    api!("macros::", "ecs_host": ecs, "engine_host": engine, "handles": handles, "host": host, "model": model, "port_host": port, "saves": saves, "scale": scale, "vm": vm);
}

fn main() -> ExitCode {
    run()
}

fn run() -> ExitCode {
    // A WASI program starts in the root folder.
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    let mut trials = vec![Trial::test("parity", || {
        Ok(cases::check_parity(&(idl::API.driven)())?)
    })];
    for language in Language::enabled() {
        for api in [&idl::API, &macros::API] {
            let scripted = cases::load(language).into_iter().map(|case| case.name);
            for name in scripted.chain((api.driven)()).collect::<BTreeSet<_>>() {
                // Tasks tell nothing new with another API.
                let is_repeat = !api.prefix.is_empty() && name.starts_with("tasks");
                if is_repeat || cases::is_excepted(language, &name) {
                    continue;
                }
                // `extras` is an IDL of its own, which has nothing to do with either playground.
                if api.prefix.is_empty() || !name.starts_with("extras") {
                    let title = api.title(language, &name);
                    let is_ignored = (cfg!(target_family = "wasm")
                        && cases::needs_more_than_wasm(&name))
                        || (name.ends_with("numpy")
                            && std::env::var_os("CONFORMANCE_NUMPY").is_none());
                    let trial = Trial::test(title, move || api.isolated(language, name));
                    trials.push(trial.with_ignored_flag(is_ignored));
                }
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The entry point when the suite is linked as a library, as `.ci/run python_3_15` does.
#[allow(unsafe_code)]
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn run_conformance_suite() -> i32 {
    (run() != ExitCode::SUCCESS).into()
}

impl Api {
    fn title(&self, language: Language, name: &str) -> String {
        format!("{}::{}{name}", cases::folder(language), self.prefix)
    }

    fn isolated(&'static self, language: Language, name: String) -> Result<(), Failed> {
        if cfg!(target_family = "wasm") {
            return self.check(language, &name);
        }
        let thread = std::thread::Builder::new()
            .name(name.clone())
            .stack_size(STACK);
        let outcome = thread.spawn(move || self.check(language, &name))?.join();
        outcome.unwrap_or_else(|panic| {
            Err(panic
                .downcast_ref::<String>()
                .map_or("it panicked", String::as_str)
                .into())
        })
    }

    fn check(&self, language: Language, name: &str) -> Result<(), Failed> {
        CASE.set(name.to_owned());
        if (name.contains("host::") || name.starts_with("tasks::"))
            && !(self.driven)().iter().any(|it| it == name)
        {
            return Err("no Rust function goes with this script".into());
        }
        if let Err(error) = (self.run)(language, name) {
            let case = Case::find(language, name);
            let place = case.map(|case| case.locate(&error)).unwrap_or_default();
            return Err(format!("{place}{error:#}").into());
        }
        match (self.live_count)() {
            0 => Ok(()),
            count => Err(format!("{count} entities outlived the VM").into()),
        }
    }
}
