//! The memory that a large save needs.

use yaga::{Language, Object, Result, Vm};

use super::dialect::translate;
use super::sandbox::sandbox;
use super::stage::{Stage, drivers};

drivers![a_sandbox_loads_what_it_saved, memory_beside_the_live_data];

fn populate(vm: &Stage, count: u32) -> Result<()> {
    let text = format!("let all = [| |]\nfor {count}: PUSH(all, Orc.create(i))");
    vm.run(&translate(vm.language(), &text))
}

fn a_sandbox_loads_what_it_saved(vm: Stage) -> Result<()> {
    let (Some(old), Some(new)) = (sandbox(vm.language(), "")?, sandbox(vm.language(), "")?) else {
        return Ok(());
    };
    populate(&old, 20_000)?;
    old.run(&translate(vm.language(), "let bytes = yaga::save(all)"))?;
    new.set("bytes", old.get::<yaga::Value>("bytes")?)?;
    new.run(&translate(
        vm.language(),
        "let all = yaga::load(bytes)\nlet last = all[19999].rage",
    ))?;
    assert_eq!(
        new.get::<i32>("last")?,
        20_000 - i32::from(vm.language() == Language::Lua)
    );
    Ok(())
}

/// Runs a line, and gives how far the VM's peak has come above the memory that it began with.
fn growth(vm: &Stage, line: &str) -> Result<usize> {
    vm.collect()?;
    let before = vm.memory().unwrap().used;
    vm.run(&translate(vm.language(), line))?;
    Ok(vm.memory().unwrap().peak - before)
}

fn memory_beside_the_live_data(vm: Stage) -> Result<()> {
    let language = vm.language();
    drop(vm);
    let start = || Stage::on(Vm::builder(language).memory_limit(1 << 30).start()?, "");
    let (vm, count) = (
        start()?,
        std::env::var("CONFORMANCE_OBJECTS").map_or(20_000, |it| it.parse().unwrap()),
    );
    let empty = vm.memory().unwrap().used;
    populate(&vm, count)?;
    vm.collect()?;
    let live = vm.memory().unwrap().used - empty;
    let saving = growth(&vm, "let bytes = yaga::save(all)")?;
    let bytes = yaga::save(&vm.get::<Object>("all")?)?;
    drop(vm);

    let vm = start()?;
    let size = bytes.len();
    vm.set("bytes", yaga::Value::Bytes(bytes))?;
    let loading = growth(&vm, "let all = yaga::load(bytes)")?.saturating_sub(live);
    println!("live {live}, save {size}; beside it, saving {saving} and loading {loading}");
    assert!(saving <= 2 * live && loading <= 2 * live);
    Ok(())
}
