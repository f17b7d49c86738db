//! The script cases again: with too little memory, and in a sandbox.

use yaga::{ErrorKind, Language, Result};

use super::limits::still_works;
use super::playground::game::Entity;
use super::sandbox::sandbox;
use super::stage::{Stage, drivers};
use crate::cases::{self, Case};

drivers!(cases_fail_cleanly_without_memory, cases_pass_in_a_sandbox);

/// The groups whose scripts need no Rust of their own.
const GROUPS: [&str; 5] = [
    "lifetimes::",
    "reentry::",
    "subclasses::",
    "values::",
    "views::",
];

/// How many limits each case gets. Zero, the default, is a quick sample of the cases.
fn sizes() -> usize {
    std::env::var("CONFORMANCE_SWEEP").map_or(0, |it| it.parse().expect("a number"))
}

fn sample(vm: Stage) -> (Language, Vec<Case>) {
    let mut cases = cases::load(vm.language());
    cases.retain(|case| GROUPS.iter().any(|it| case.name.starts_with(it)));
    cases.retain(|case| !case.name.contains("panic"));
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    let stride = if sizes() == 0 { vm.pick(1, 8, 8) } else { 1 };
    (vm.language(), cases.into_iter().step_by(stride).collect())
}

fn cases_fail_cleanly_without_memory(vm: Stage) -> Result<()> {
    let ((language, cases), sizes) = (sample(vm), sizes().max(2));
    let (mut passed, mut failed) = (0, 0);
    for (number, case) in cases.iter().enumerate() {
        // Runs the case with this much room, and gives how much it used.
        let mut run = |room: usize| -> Result<usize> {
            let vm = Stage::new(language, "")?;
            vm.set_memory_limit(64 << 20)?;
            vm.collect()?;
            let memory = || vm.memory().expect("memory is counted");
            let before = memory().used;
            vm.set_memory_limit(before + room)?;
            match vm.run(&case.source) {
                Ok(()) => passed += 1,
                Err(error) => {
                    let is_panic =
                        error.kind() == ErrorKind::Panic || error.to_string().contains("panicked");
                    assert!(!is_panic, "{} with {room} bytes: {error}", case.name);
                    failed += 1;
                }
            }
            let needed = memory().peak - before;
            vm.set_memory_limit(64 << 20)?;
            still_works(&vm)?;
            drop(vm);
            assert_eq!(Entity::live_count(), 0, "{} with {room} bytes", case.name);
            Ok(needed + before / 4)
        };
        let most = run(32 << 20)?.min(1 << 20) * 4 / 3;
        for size in 0..sizes {
            // Each case starts at another point, and small sizes lie closer together.
            let share = (size as f64 + (number as f64 * 0.618).fract()) / sizes as f64;
            run((most as f64 * share * share) as usize)?;
        }
    }
    println!("{language}: {passed} runs passed, and {failed} failed cleanly");
    assert!(passed > 0 && failed > 0);
    Ok(())
}

fn cases_pass_in_a_sandbox(vm: Stage) -> Result<()> {
    let (language, cases) = sample(vm);
    let forbidden = ["__gc", "collectgarbage(\"", "eval(", "io."];
    for case in cases {
        if !forbidden.iter().any(|it| case.source.contains(it)) {
            let outcome = sandbox(language, &case.name).map(drop);
            assert!(outcome.is_ok(), "{}: {outcome:?}", case.name);
        }
    }
    Ok(())
}
