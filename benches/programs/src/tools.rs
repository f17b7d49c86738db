//! What the debugger and the profiler cost on each program, and whether the profiler is right.

mod editor;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use yaga::{Debugger, Language, Profiler, Vm};

use crate::{Result, our_text, read_script, start};
use editor::Editor;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Nothing,
    Listening,
    Attached,
    Breakpoints,
    Profiler,
}

const TOOLS: [(Tool, &str); 5] = [
    (Tool::Nothing, ""),
    (Tool::Listening, "Listening"),
    (Tool::Attached, "Attached"),
    (Tool::Breakpoints, "Ten breakpoints"),
    (Tool::Profiler, "Profiler at 1 kHz"),
];

/// Each VM takes this many turns, and then the next tool has a new one.
const TURNS_PER_VM: u32 = 3;

/// A program as files, with ten lines that never run. Five end its own file, and five are in another
/// file, on lines that the program has too.
struct Files {
    own: PathBuf,
    breakpoints: [(PathBuf, Vec<usize>); 2],
}

impl Files {
    fn write(language: Language, program: &str, folder: &Path) -> Result<Self> {
        let (start, line, end) = match language {
            Language::Lua => ("function never()\n", "  print(1)\n", "end\n"),
            Language::Python => ("def never():\n", "    print(1)\n", ""),
            _ => ("fn never() {\n", "    print(1);\n", "}\n"),
        };
        let script = our_text(language, &read_script(language, program)?);
        let count = script.lines().count();
        let [own, other] =
            [program, "other"].map(|it| folder.join(it).with_extension(language.extension()));
        std::fs::write(&own, [&script, start, &line.repeat(7), end].concat())?;
        std::fs::write(&other, [start, &line.repeat(count), end].concat())?;
        let spread = (1..=5).map(|it| 1 + it * count / 6).collect();
        let breakpoints = [
            (own.clone(), (count + 3..count + 8).collect()),
            (other, spread),
        ];
        Ok(Self { own, breakpoints })
    }
}

fn with_folder<T>(body: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let folder = std::env::temp_dir().join(format!("bench-tools-{}", std::process::id()));
    std::fs::create_dir_all(&folder)?;
    let result = body(&folder);
    std::fs::remove_dir_all(folder)?;
    result
}

/// Times some turns, and gives the last one's result too.
fn take_turns(vm: &Vm, files: &Files, turns: u32) -> Result<(Vec<Duration>, f64)> {
    // Attaching makes the thread sleep, after which it may run on another core. So every tool sleeps.
    std::thread::sleep(Duration::from_millis(20));
    vm.run_file(&files.own)?;
    let (turn, mut times, mut result) = (vm.function::<(), f64>("turn")?, Vec::new(), 0.0);
    for _ in 0..turns {
        let start = Instant::now();
        result = turn.call(())?;
        times.push(start.elapsed());
    }
    Ok((times, result))
}

fn take_turns_under(
    tool: Tool,
    language: Language,
    files: &Files,
    turns: u32,
) -> Result<(Vec<Duration>, f64)> {
    let (vm, mut editor) = (start(language)?, None);
    let _profiler = (tool == Tool::Profiler).then(Profiler::start).transpose()?;
    if matches!(tool, Tool::Listening | Tool::Attached | Tool::Breakpoints) {
        let debugger = Debugger::listen(0)?;
        debugger.join(&vm, "benchmark")?;
        if tool != Tool::Listening {
            let editor = editor.insert(Editor::attach(debugger.address().port())?);
            editor.configure(if tool == Tool::Breakpoints {
                &files.breakpoints
            } else {
                &[]
            })?;
        }
    }
    take_turns(&vm, files, turns)
}

fn median<T: Copy + PartialOrd>(mut all: Vec<T>) -> T {
    all.sort_by(|a, b| a.partial_cmp(b).expect("no time is NaN"));
    all[all.len() / 2]
}

/// The geometric mean of some costs, and the highest.
fn summary(costs: &[f64]) -> String {
    let mean = (costs.iter().map(|it| it.ln()).sum::<f64>() / costs.len() as f64).exp();
    format!(
        "{mean:.2} ({:.2})",
        costs.iter().copied().fold(0.0, f64::max)
    )
}

/// Each tool's time over that with no tool. Each round gives one ratio, and the median counts.
fn costs(language: Language, files: &Files, turns: u32) -> Result<Vec<f64>> {
    let (mut ratios, mut results) = (vec![Vec::new(); TOOLS.len()], Vec::new());
    for _ in 0..turns.div_ceil(TURNS_PER_VM) {
        let mut plain = None;
        for ((tool, _), ratios) in TOOLS.iter().zip(&mut ratios) {
            let (times, result) =
                take_turns_under(*tool, language, files, TURNS_PER_VM.min(turns))?;
            let time = median(times);
            ratios.push(time.div_duration_f64(*plain.get_or_insert(time)));
            results.push(result);
        }
    }
    if results.iter().any(|&it| it != results[0]) {
        return Err(format!("the results are {results:?}").into());
    }
    Ok(ratios.into_iter().map(median).collect())
}

/// The profiler's ratio between two functions, one of which runs a loop three times as long. Rust
/// calls them in turn for `duration`.
fn split(language: Language, steps: u32, duration: Duration) -> Result<f64> {
    let vm = Vm::new(language)?;
    for (name, steps) in [("heavy", 3 * steps), ("light", steps)] {
        vm.run(&match language {
            Language::Lua => format!("function {name}() local n = 0 for i = 1, {steps} do n = n ~ 1 end end"),
            Language::Python => format!("from itertools import repeat\ndef {name}():\n n = 0\n for i in repeat(0, {steps}): n = n ^ 1"),
            _ => format!("fn {name}() {{ let n = 0; for i in 0..{steps} {{ n = n ^ 1; }} }}"),
        })?;
    }
    vm.run(match language {
        Language::Lua => "function both() heavy() light() end",
        Language::Python => "def both(): heavy(); light()",
        _ => "fn both() { heavy(); light(); }",
    })?;
    let (both, profiler, start) = (
        vm.function::<(), ()>("both")?,
        Profiler::start()?,
        Instant::now(),
    );
    while start.elapsed() < duration {
        both.call(())?;
    }
    let functions = profiler.stop().functions();
    let own = |name| {
        functions
            .iter()
            .find(|it| it.name == name)
            .map_or(0.0, |it| it.own.as_secs_f64())
    };
    Ok(own("heavy") / own("light"))
}

pub fn compare(languages: &[Language], programs: &[&str], turns: u32) -> Result<()> {
    let mut rows = Vec::from_iter(TOOLS[1..].iter().map(|it| format!("| {} |", it.1)));
    let splits = [("long", 100_000), ("short", 1000)];
    rows.extend(splits.map(|it| format!("| A 3 to 1 split, in {} calls |", it.0)));
    let (mut head, mut rule) = (
        "| Cost: the mean (the highest) |".to_owned(),
        "|---|".to_owned(),
    );
    for &language in languages {
        let of_program = |program: &&str| {
            with_folder(|it| costs(language, &Files::write(language, program, it)?, turns))
        };
        let all = programs
            .iter()
            .map(of_program)
            .collect::<Result<Vec<_>>>()?;
        let mut cells = Vec::from_iter(
            (1..TOOLS.len()).map(|tool| summary(&Vec::from_iter(all.iter().map(|it| it[tool])))),
        );
        for (_, steps) in splits {
            cells.push(format!(
                "{:.2}",
                split(language, steps, Duration::from_millis(200) * turns)?
            ));
        }
        (head, rule) = (format!("{head} {language} |"), rule + "--:|");
        rows.iter_mut()
            .zip(cells)
            .for_each(|(row, cell)| row.push_str(&format!(" {cell} |")));
    }
    println!("{head}\n{rule}\n{}", rows.join("\n"));
    Ok(())
}

/// debugpy cannot leave a process, so the turns without it all come first.
pub fn compare_debugpy(programs: &[&str], turns: u32) -> Result<()> {
    with_folder(|folder| {
        let all = programs
            .iter()
            .map(|it| Files::write(Language::Python, it, folder));
        let all = all.collect::<Result<Vec<_>>>()?;
        // It ends with the VM that has started it.
        let vm = start(Language::Python)?;
        let time = |files| Ok(median(take_turns(&vm, files, turns)?.0));
        let plain = all.iter().map(time).collect::<Result<Vec<_>>>()?;
        let port = vm.eval("import debugpy\ndebugpy.listen(('127.0.0.1', 0))[1]")?;
        let mut editor = vm.allow_threads(|| Editor::attach(port))?;
        vm.allow_threads(|| editor.configure(&[]))?;
        for (title, has_breakpoints) in [("Attached", false), ("Ten breakpoints", true)] {
            let mut costs = Vec::new();
            for (files, plain) in all.iter().zip(&plain) {
                let breakpoints = if has_breakpoints {
                    &files.breakpoints[..]
                } else {
                    &[]
                };
                vm.allow_threads(|| editor.set_breakpoints(breakpoints))?;
                costs.push(time(files)?.div_duration_f64(*plain));
            }
            println!("| debugpy: {title} | {} |", summary(&costs));
        }
        Ok(())
    })
}
