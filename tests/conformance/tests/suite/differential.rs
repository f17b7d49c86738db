//! Random programs in each language's own idioms, run twice and compared.
//!
//! The files in `idioms/` are grammars. `[name]` starts a rule with one alternative on each line,
//! and `<name>` uses one. A program logs its state after each step.

use std::collections::{BTreeMap, HashMap};

use yaga::{Error, Result};

use super::stage::{Stage, drivers};

drivers![bound_and_plain_objects, rhai_without_the_api];

const STEPS: usize = 12;
const MOST_FAILURES: usize = 6;
/// From this depth on, a rule takes only alternatives that do not use it again.
const DEEPEST: usize = 5;

struct Grammar {
    rules: HashMap<&'static str, Vec<&'static str>>,
    random: u64,
}

impl Grammar {
    fn new(text: &'static str) -> Self {
        let (mut rules, mut name) = (HashMap::<_, Vec<_>>::new(), "");
        for line in text.lines() {
            let heading = line.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            match heading.filter(|it| it.bytes().all(|it| it.is_ascii_lowercase())) {
                Some(heading) => name = heading,
                None => rules.entry(name).or_default().push(line),
            }
        }
        Self { rules, random: 0 }
    }

    fn expand(&mut self, name: &str, depth: usize) -> String {
        let mut choices = self.rules[name].clone();
        choices.retain(|it| depth < DEEPEST || !it.contains(&format!("<{name}>")));
        self.random = (self.random.wrapping_mul(6_364_136_223_846_793_005))
            .wrapping_add(1_442_695_040_888_963_407);
        let mut parts = choices[(self.random >> 33) as usize % choices.len()].split('<');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part
                .split_once('>')
                .filter(|it| self.rules.contains_key(it.0))
            {
                Some((rule, rest)) => text += &(self.expand(rule, depth + 1) + rest),
                None => text += &format!("<{part}"),
            }
        }
        text
    }

    fn steps(&mut self, seed: u64) -> Vec<String> {
        self.random = seed;
        (0..STEPS).map(|_| self.expand("step", 0)).collect()
    }

    fn program(&self, api: &str, steps: &[String]) -> String {
        let api = self.rules.get(api).map_or("", |it| it[0]);
        let program = self.rules["program"].join("\n");
        program
            .replace("<api>", api)
            .replace("<steps>", &steps.join("\n"))
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("CONFORMANCE_PROGRAMS").map_or(40, |it| it.parse().unwrap())
}

/// The entries of each step. The first is `|`, or else a mark and an error.
fn by_step(log: &[String]) -> Vec<&[String]> {
    log.chunk_by(|_, next| !next.starts_with(['|', '!', '?']))
        .collect()
}

enum Verdict {
    Same,
    /// One side refused a step with this error, so the rest cannot be compared.
    Refused(String),
    Different(String),
}

fn compare(steps: usize, ours: &[String], theirs: &[String]) -> Verdict {
    let error = |log: &[String]| log[0].strip_prefix(['!', '?']).map(str::to_owned);
    let (ours, theirs) = (by_step(ours), by_step(theirs));
    assert!(ours.len() >= steps && theirs.len() >= steps);
    for (ours, theirs) in ours.into_iter().zip(theirs) {
        match (error(ours), error(theirs)) {
            (Some(why), None) => return Verdict::Refused(why),
            (None, Some(why)) => {
                return Verdict::Refused(format!("only the original fails: {why}"));
            }
            _ if ours[1..] == theirs[1..] => {}
            (Some(why), Some(_)) => return Verdict::Refused(format!("both fail: {why}")),
            _ => {
                return Verdict::Different(format!(
                    "got  {}\nwant {}",
                    ours.join(" "),
                    theirs.join(" ")
                ));
            }
        }
    }
    Verdict::Same
}

/// Runs every seed. A refusal must contain one of `excuses`.
fn check(
    text: &'static str,
    excuses: &[&str],
    run: impl Fn(&str, bool) -> Result<Vec<String>>,
) -> Result<()> {
    let (mut grammar, mut refusals) = (Grammar::new(text), BTreeMap::<_, u32>::new());
    let judge = |grammar: &Grammar, steps: &[String]| {
        let logs =
            [("bound", true), ("plain", false)].map(|it| run(&grammar.program(it.0, steps), it.1));
        match logs {
            [Ok(ours), Ok(theirs)] => match compare(steps.len(), &ours, &theirs) {
                Verdict::Same => Ok(None),
                Verdict::Refused(why) => excuses
                    .iter()
                    .find(|it| why.contains(**it))
                    .map(Some)
                    .ok_or(why),
                Verdict::Different(how) => Err(how),
            },
            [Err(error), _] | [_, Err(error)] => Err(format!("{error:#}")),
        }
    };
    let mut failures = Vec::new();
    for seed in seeds() {
        let mut steps = grammar.steps(seed);
        match judge(&grammar, &steps) {
            Ok(excuse) => excuse
                .into_iter()
                .for_each(|it| *refusals.entry(it).or_default() += 1),
            Err(mut how) => {
                // Each step that the failure does not need is left out of the report.
                for at in (0..steps.len()).rev() {
                    let fewer = [&steps[..at], &steps[at + 1..]].concat();
                    if let Err(still) = judge(&grammar, &fewer) {
                        (steps, how) = (fewer, still);
                    }
                }
                failures.push(format!("seed {seed}:\n{}\n{how}", steps.join("\n")));
            }
        }
        if failures.len() == MOST_FAILURES {
            break;
        }
    }
    if seeds().end > 1000 {
        eprintln!(
            "of {} programs, these ended early: {refusals:#?}",
            seeds().end
        );
    }
    failures
        .is_empty()
        .then_some(())
        .ok_or_else(|| Error::new(failures.join("\n\n")))
}

/// Runs a program as a file, so that its variables and functions are its own.
fn log_of(vm: &Stage, program: &str) -> Result<Vec<String>> {
    let (start, end) = vm.pick(
        ("local log = {}", "return log"),
        ("log = []", "log"),
        ("let log = [];", "log"),
    );
    let text = format!("{start}\n{program}\n{end}");
    vm.set_file_source(move |_| Ok(text.clone().into()));
    vm.read_parameters("program")
}

fn bound_and_plain_objects(vm: Stage) -> Result<()> {
    let (text, excuses) = vm.pick::<(_, &[_])>(
        (include_str!("../../idioms/lua.txt"), &[]),
        (include_str!("../../idioms/python.txt"), &[]),
        // A failed `+=` leaves `()` under a new key of Rhai's own map.
        (include_str!("../../idioms/rhai.txt"), &["+ ((), i64)"]),
    );
    check(text, excuses, |program, _| log_of(&vm, program))
}

#[cfg(feature = "rhai")]
fn rhai_without_the_api(vm: Stage) -> Result<()> {
    let mut engine = yaga::rhai::Engine::new();
    engine.set_max_expr_depths(0, 0);
    // Its optimizer changes results, as by dropping a call that would fail.
    engine.set_optimization_level(yaga::rhai::OptimizationLevel::None);
    let excuses = [];
    check(
        include_str!("../../idioms/rhai_without_api.txt"),
        &excuses,
        |program, is_ours| {
            if is_ours {
                return log_of(&vm, program);
            }
            let log: yaga::rhai::Array = engine.eval(&format!("let log = [];\n{program}\nlog"))?;
            Ok(log.iter().map(ToString::to_string).collect())
        },
    )
}

#[cfg(not(feature = "rhai"))]
fn rhai_without_the_api(_: Stage) -> Result<()> {
    Err(Error::new("only Rhai runs this"))
}
