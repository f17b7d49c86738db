//! The large cases that need the host. The others are scripts alone, in `scale.*`.

use std::process::Command;
use std::{env, fs};

use super::playground::game::Entity;
use yaga::Result;

use super::stage::{Stage, drivers};

drivers![ten_thousand_tasks, memory_stays_flat];

/// Set in the process that runs this case alone.
const ALONE: &str = "CONFORMANCE_ALONE";
const BATCH: u32 = 500;
/// Less than a leak of 32 bytes an object would add, at the default count.
const ALLOWED_KIB: u64 = 1536;

fn ten_thousand_tasks(vm: Stage) -> Result<()> {
    // A process has room for only so many Rhai tasks, and this case runs for each playground.
    let _alone = crate::MANY_TASKS.lock();
    vm.run(vm.pick(
        "function nap(seconds) yaga.sleep(seconds); e.hp = e.hp + 1 end",
        "async def nap(seconds): await yaga.sleep(seconds); e.hp += 1",
        "let nap = |seconds| { yaga::sleep(seconds); e.hp += 1; };",
    ))?;
    let nap = vm.function::<(i32,), ()>("nap")?;
    for index in 0..10_000 {
        nap.start((100 + index % 2,))?;
    }
    for _ in 0..6000 {
        vm.advance(1.0 / 60.0)?;
    }
    assert_eq!((vm.tasks().left, vm.entity()?.borrow()?.hp), (10_000, 10));
    vm.advance(1.0 / 60.0)?;
    assert_eq!((vm.tasks().left, vm.entity()?.borrow()?.hp), (5000, 5010));
    drop(vm);
    Ok(())
}

fn memory_stays_flat(vm: Stage) -> Result<()> {
    if env::var_os(ALONE).is_none() {
        // Other cases would disturb this process's memory.
        let name = super::API.title(vm.language(), "scale::memory_stays_flat");
        drop(vm);
        let child = Command::new(env::current_exe()?)
            .args(["--exact", &name])
            .env(ALONE, "1")
            .output()?;
        let output = String::from_utf8_lossy(&child.stdout);
        assert!(
            child.status.success() && output.contains("1 passed"),
            "{}: {output}",
            child.status
        );
        return Ok(());
    }
    let count = env::var("CONFORMANCE_OBJECTS").map_or(60_000, |it| it.parse().unwrap());
    let churn = vm.function::<(u32,), ()>("churn")?;
    // Nothing collects but the language's own collector, as in a game's loop.
    let make = |count: u32| (0..count / BATCH).try_for_each(|_| churn.call((BATCH,)));

    make(20_000)?;
    let before = resident_kib();
    make(count)?;
    let (after, live) = (resident_kib(), Entity::live_count());
    assert!(
        live < 20 * BATCH,
        "{live} of {count} objects are still alive"
    );
    if let Some((before, after)) = before.zip(after) {
        assert!(
            after < before + ALLOWED_KIB,
            "memory grew from {before} to {after} KiB"
        );
    }
    vm.collect()?;
    assert_eq!(Entity::live_count(), 1);
    Ok(())
}

/// The most that has been resident so far. Only Linux tells.
fn resident_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.split_whitespace().next()?.parse().ok()
}
