//! What collection and sleeping tasks cost a frame. docs/memory.md describes it.

#![forbid(unsafe_code)]

use std::time::{Duration, Instant};

use clap::Parser;
use yaga::{GcStep, Language, Result, Vm};

const BUDGET: Duration = Duration::from_millis(1);

#[derive(Parser)]
struct Options {
    /// Runs a few small frames, to check that the program works.
    #[arg(long)]
    brief: bool,
}

/// The time that something took in each frame.
#[derive(Default)]
struct Times(Vec<Duration>);

impl Times {
    fn measure<T>(&mut self, body: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = body();
        self.0.push(start.elapsed());
        result
    }

    fn percentile(&mut self, percent: usize) -> Duration {
        self.0.sort_unstable();
        self.0[(self.0.len() - 1) * percent / 100]
    }

    /// The 99th percentile and the worst, in milliseconds.
    fn tail(&mut self) -> String {
        let [high, worst] = [99, 100].map(|it| self.percentile(it).as_secs_f64() * 1e3);
        format!("{high:.2} | {worst:.2}")
    }
}

fn collection(
    language: Language,
    native: bool,
    paced: bool,
    [objects, frames]: [u32; 2],
) -> Result<()> {
    let vm = Vm::new(language)?;
    playground::install(&vm)?;
    // Python's memory is known only inside an arena.
    vm.set_memory_limit(1 << 30)?;
    vm.run(match language {
        Language::Lua => include_str!("../scripts/garbage.lua"),
        _ => include_str!("../scripts/garbage.py"),
    })?;
    vm.function::<_, ()>("populate")?.call((objects, native))?;
    vm.set_auto_gc(!paced)?;
    vm.collect()?;

    let frame = vm.function::<(), ()>("frame")?;
    let (mut whole, mut steps) = (Times::default(), Times::default());
    let (mut behind, mut peaks) = (0, [0; 2]);
    for number in 0..frames {
        whole.measure(|| -> Result<()> {
            frame.call(())?;
            if paced && steps.measure(|| vm.gc_step(BUDGET))? == GcStep::Behind {
                behind += 1;
            }
            Ok(())
        })?;
        let peak = &mut peaks[usize::from(number >= frames / 2)];
        *peak = vm.memory().map_or(0, |it| it.used).max(*peak);
    }
    let [early, late] = peaks.map(|it| it as f64 / f64::from(1 << 20));
    let objects = if native { "native" } else { "script" };
    let (collector, steps) = if paced {
        ("`gc_step`", format!("{} | {behind}", steps.tail()))
    } else {
        ("default", "| |".to_owned())
    };
    let whole = whole.tail();
    println!(
        "| {language} | {objects} | {collector} | {steps} | {whole} | {early:.1}, {late:.1} |"
    );
    Ok(())
}

/// The median nanoseconds for a frame in which none of `count` tasks wakes.
fn idle_frame(language: Language, count: u32, frames: u32) -> Result<f64> {
    const BATCH: u32 = 100;
    let vm = Vm::new(language)?;
    vm.run(match language {
        Language::Lua => "function nap() require('yaga').sleep(1e6) end",
        Language::Python => "import yaga\nasync def nap(): await yaga.sleep(1e6)",
        _ => "fn nap() { yaga::sleep(1e6) }",
    })?;
    let nap = vm.function::<(), ()>("nap")?;
    (0..count).try_for_each(|_| nap.start(()).map(drop))?;
    vm.advance(1.0 / 60.0)?;
    let mut times = Times::default();
    for _ in 0..frames {
        times.measure(|| (0..BATCH).try_for_each(|_| vm.advance(1.0 / 60.0)))?;
    }
    assert_eq!(vm.tasks().left, count as usize, "every task still sleeps");
    Ok(times.percentile(50).as_secs_f64() * 1e9 / f64::from(BATCH))
}

fn main() -> Result<()> {
    let brief = Options::parse().brief;
    let size = if brief {
        [1000, 100]
    } else {
        [100_000, 10_000]
    };
    println!(
        "| | Objects | Collector | Step p99 | Worst step | Behind | Frame p99 | Worst frame | Peak MiB in each half |"
    );
    println!("|---|---|---|--:|--:|--:|--:|--:|--:|");
    for language in [Language::Lua, Language::Python] {
        for native in [false, true] {
            collection(language, native, true, size)?;
            collection(language, native, false, size)?;
        }
    }
    let tasks = size[0] / 10;
    println!("\n| `advance`, in ns | No tasks | {tasks} sleeping tasks |\n|---|--:|--:|");
    for language in Language::enabled() {
        let (none, many) = (
            idle_frame(language, 0, size[1])?,
            idle_frame(language, tasks, size[1])?,
        );
        println!("| {language} | {none:.0} | {many:.0} |");
    }
    Ok(())
}
