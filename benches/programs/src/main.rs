//! Times whole scripts on the generated bindings and on hand-written ones, in one process.

mod game;
mod lua;
mod python;
mod report;
mod rhai;
mod rules;
#[cfg(feature = "tools")]
mod tools;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Parser;
use yaga::{Language, Vm};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Runs a script's `turn`, which gives a number that depends on all its work.
type Turn = Box<dyn Fn() -> Result<f64>>;

/// The first [`IN_MEAN`] make the geometric mean. The last two use no API.
const PROGRAMS: [&str; 10] = [
    "flock",
    "particles",
    "scan",
    "ranking",
    "crafting",
    "spawning",
    "paths",
    "events",
    "plain",
    "limited",
];
const IN_MEAN: usize = 8;

/// Prints the median turn of each program, as Markdown. A filter is a list with commas.
#[derive(Parser)]
#[command(name = "benches/run programs", bin_name = "benches/run programs")]
struct Options {
    /// Only these languages
    #[arg(long, value_delimiter = ',', value_parser = ["lua", "python", "rhai"])]
    language: Vec<String>,
    /// Only these programs
    #[arg(long, value_delimiter = ',', value_parser = PROGRAMS)]
    program: Vec<String>,
    /// How many turns each side takes
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u32).range(1..))]
    turns: u32,
    /// Also draw the ratios in this SVG file
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Only check that both sides agree. The figures mean nothing
    #[arg(long)]
    brief: bool,
    /// Time our side under the debugger and the profiler, in place of the peers
    #[cfg(feature = "tools")]
    #[arg(long)]
    tools: bool,
    /// Time Python under debugpy, which must be on its path
    #[cfg(feature = "tools")]
    #[arg(long)]
    debugpy: bool,
}

struct Row {
    language: Language,
    program: &'static str,
    ours: Duration,
    peer: Duration,
}

fn start(language: Language) -> Result<Vm> {
    let vm = Vm::new(language)?;
    vm.install(game::module())?;
    vm.install(yaga::module!("rules"))?;
    Ok(vm)
}

fn read_script(language: Language, program: &str) -> Result<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts");
    let file = folder
        .join(language.to_string().to_lowercase())
        .join(program);
    Ok(std::fs::read_to_string(
        file.with_extension(language.extension()),
    )?)
}

/// Rhai has no classes of its own, so each side adds its way to make a subclass.
fn our_text(language: Language, script: &str) -> String {
    match language {
        Language::Rhai => [script, rhai::OUR_SUBCLASSES].concat(),
        _ => script.to_owned(),
    }
}

fn ours(language: Language, script: &str, has_limit: bool) -> Result<Turn> {
    let vm = start(language)?;
    vm.set_time_limit(has_limit.then_some(Duration::from_secs(3600)))?;
    vm.run(&our_text(language, script))?;
    let turn = vm.function::<(), f64>("turn")?;
    Ok(Box::new(move || {
        let _open = &vm;
        Ok(turn.call(())?)
    }))
}

/// Gives each side's median turn. The sides alternate, and must give the same results.
fn race(sides: &[Turn], turns: u32) -> Result<Vec<Duration>> {
    let mut times = vec![Vec::new(); sides.len()];
    for _ in 0..turns {
        let mut results = Vec::new();
        for (side, times) in sides.iter().zip(&mut times) {
            let start = Instant::now();
            results.push(side()?);
            times.push(start.elapsed());
        }
        if results.iter().any(|&it| it != results[0] || it == 0.0) {
            return Err(format!("the results are {results:?}").into());
        }
    }
    times.iter_mut().for_each(|it| it.sort());
    Ok(times.iter().map(|it| it[it.len() / 2]).collect())
}

fn measure(language: Language, program: &'static str, turns: u32) -> Result<Row> {
    let script = read_script(language, &program.replace("limited", "plain"))?;
    let own = |has_limit| ours(language, &script, has_limit);
    // The peer of `limited` is our own VM with no limit.
    let times = if program == "limited" && language == Language::Python {
        // Only one Python VM can be alive at a time.
        let alone = |has_limit| race(&[own(has_limit)?], turns);
        [alone(true)?, alone(false)?].concat()
    } else if program == "limited" {
        race(&[own(true)?, own(false)?], turns)?
    } else {
        let by_hand = match language {
            Language::Lua => lua::by_hand,
            Language::Python => python::by_hand,
            _ => rhai::by_hand,
        };
        race(&[own(false)?, by_hand(&script)?], turns)?
    };
    let (ours, peer) = (times[0], times[1]);
    Ok(Row {
        language,
        program,
        ours,
        peer,
    })
}

fn main() -> Result<()> {
    let options = Options::parse();
    let passes = |filter: &[String], name: &str| {
        filter.is_empty() || filter.iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    let turns = if options.brief { 1 } else { options.turns };
    let languages =
        Vec::from_iter(Language::enabled().filter(|it| passes(&options.language, &it.to_string())));
    let programs = Vec::from_iter(
        PROGRAMS
            .into_iter()
            .filter(|it| passes(&options.program, it)),
    );
    #[cfg(feature = "tools")]
    if options.tools || options.debugpy {
        let programs = Vec::from_iter(
            programs
                .into_iter()
                .filter(|it| PROGRAMS[..IN_MEAN].contains(it)),
        );
        return match options.debugpy {
            true => tools::compare_debugpy(&programs, turns),
            false => tools::compare(&languages, &programs, turns),
        };
    }
    let mut rows = Vec::new();
    for language in languages {
        for &program in &programs {
            let row = measure(language, program, turns);
            rows.push(row.map_err(|error| format!("{language}, {program}: {error}"))?);
        }
    }
    print!("{}", report::table(&rows));
    if let Some(path) = options.chart {
        std::fs::write(path, report::chart(&rows))?;
    }
    Ok(())
}
