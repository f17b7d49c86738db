//! Starts many VMs with a large API, each for one small script, beside hand-written bindings.
//!
//! Each measurement has a process of its own, so that it reuses no memory that another has freed.

#[allow(clippy::unit_arg, reason = "a binding returns what its function does")]
mod api;

use std::any::Any;
use std::process::Command;
use std::time::Instant;

use yaga::{Language, Vm, mlua, rhai};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Makes a VM, runs its script and calls `update`. Gives what must be kept, and the call's result.
type Start = fn() -> Result<(Box<dyn Any>, f64)>;

const LUA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/door.lua");
const RHAI: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/door.rhai");

/// Each language's first case is the one that its others are compared with.
const CASES: [(&str, Start); 6] = [
    ("Lua, mlua by hand", lua_by_hand),
    ("Lua, vm.run", || run(Language::Lua, LUA)),
    ("Lua, vm.load", || load(Language::Lua, LUA)),
    ("Rhai, by hand", rhai_by_hand),
    ("Rhai, vm.run", || run(Language::Rhai, RHAI)),
    ("Rhai, vm.load", || load(Language::Rhai, RHAI)),
];

const DT: f64 = 3.0;
const EXPECTED: f64 = 12.0;

fn lua_by_hand() -> Result<(Box<dyn Any>, f64)> {
    let lua = api::lua_by_hand()?;
    lua.load(std::fs::read_to_string(LUA)?).exec()?;
    let result = lua.globals().get::<mlua::Function>("update")?.call(DT)?;
    Ok((Box::new(lua), result))
}

fn rhai_by_hand() -> Result<(Box<dyn Any>, f64)> {
    let engine = api::rhai_by_hand();
    let script = engine.compile(std::fs::read_to_string(RHAI)?)?;
    let result = engine.call_fn(&mut rhai::Scope::new(), &script, "update", (DT,))?;
    Ok((Box::new((engine, script)), result))
}

fn run(language: Language, file: &str) -> Result<(Box<dyn Any>, f64)> {
    let vm = Vm::new(language)?;
    vm.install(api::module())?;
    vm.run(&std::fs::read_to_string(file)?)?;
    let result = vm.function::<(f64,), f64>("update")?.call((DT,))?;
    Ok((Box::new(vm), result))
}

fn load(language: Language, file: &str) -> Result<(Box<dyn Any>, f64)> {
    let vm = Vm::new(language)?;
    vm.install(api::module())?;
    let script = vm.load(file)?;
    let update = script.function::<(f64,), f64>("update")?;
    let result = update.ok_or("the script has no `update`")?.call((DT,))?;
    Ok((Box::new((script, vm)), result))
}

/// The process's resident memory in KiB, apart from its code. Only Linux tells it this way.
fn resident() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|it| it.strip_prefix("RssAnon:"));
    let number = line.and_then(|it| it.split_whitespace().next()?.parse().ok());
    number.unwrap_or(f64::NAN)
}

/// Prints the microseconds and the KiB that each of `count` VMs takes.
fn measure(start: Start, count: u32) -> Result<()> {
    // The first one does what is done once for the process.
    let mut all = vec![start()?];
    let (memory, time) = (resident(), Instant::now());
    for _ in 0..count {
        all.push(start()?);
    }
    let (time, memory) = (time.elapsed().as_secs_f64() * 1e6, resident() - memory);
    assert!(all.iter().all(|it| it.1 == EXPECTED), "a wrong result");
    println!("{} {}", time / f64::from(count), memory / f64::from(count));
    Ok(())
}

fn measure_apart(case: usize, count: u32) -> Result<[f64; 2]> {
    let args = ["--case".to_owned(), case.to_string(), count.to_string()];
    let output = Command::new(std::env::current_exe()?).args(args).output()?;
    let text = String::from_utf8(output.stdout)?;
    match text.trim().split_once(' ') {
        Some((time, memory)) if output.status.success() => Ok([time.parse()?, memory.parse()?]),
        _ => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let (count, turns) = match &Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["--case", case, count] => return measure(CASES[case.parse::<usize>()?].1, count.parse()?),
        ["--brief"] => (3, 1),
        [] => (200, 21),
        _ => return Err("the only option is --brief".into()),
    };
    let mut samples = CASES.map(|_| Vec::new());
    for _ in 0..turns {
        for (case, samples) in samples.iter_mut().enumerate() {
            samples.push(measure_apart(case, count)?);
        }
    }
    println!(
        "{:20}{:>10}{:>8}{:>10}{:>8}",
        "For each VM", "µs", "ratio", "KiB", "ratio"
    );
    let mut peer = [f64::NAN; 2];
    for ((name, _), samples) in CASES.iter().zip(samples) {
        let [time, memory] = [0, 1].map(|at| median(samples.iter().map(|it| it[at]).collect()));
        if name.ends_with("by hand") {
            peer = [time, memory];
        }
        let ratios = [time / peer[0], memory / peer[1]];
        println!(
            "{name:20}{time:10.0}{:8.2}{memory:10.1}{:8.2}",
            ratios[0], ratios[1]
        );
    }
    Ok(())
}
