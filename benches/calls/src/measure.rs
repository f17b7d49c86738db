//! Timing. Every binding takes a turn in each round, and its fastest turn counts.

use std::time::{Duration, Instant};

use crate::Options;
use crate::case::{Binding, CASES, Result, Run, is_driven_natively};

/// Short enough to fit between two interruptions, and long enough for several collector cycles.
const TURN: Duration = Duration::from_millis(3);
/// Some cases count in an `f32`, which is exact only so far.
const MOST_REPEATS: u32 = 1 << 20;
/// A crowd is a large heap, so the collector needs several frames for one cycle.
const FEWEST_FRAMES: u32 = 4;

pub struct Row {
    pub language: &'static str,
    pub case: &'static str,
    pub binding: &'static str,
    pub ns: f64,
}

struct Timer<'a> {
    label: String,
    run: Run<'a>,
    repeats: u32,
    best_ns: f64,
}

impl<'a> Timer<'a> {
    fn new(language: &str, binding: &Binding<'a>, case: &str, options: &Options) -> Result<Self> {
        let label = format!("{language}, {case}, {}", binding.name);
        let mut timer = Self {
            run: (binding.prepare)(case).map_err(|error| format!("{label}: {error}"))?,
            label,
            repeats: if case == "frame" { FEWEST_FRAMES } else { 1 },
            best_ns: f64::INFINITY,
        };
        match options.repeats.or(options.brief.then_some(2)) {
            Some(repeats) => timer.repeats = repeats,
            None => timer.calibrate()?,
        }
        Ok(timer)
    }

    fn calibrate(&mut self) -> Result<()> {
        // The better of two turns, since one may be the first or may be interrupted.
        while self.turn()?.min(self.turn()?) < TURN && self.repeats < MOST_REPEATS {
            self.repeats *= 2;
        }
        // Turns that were too short to include the collector's work do not count.
        self.best_ns = f64::INFINITY;
        Ok(())
    }

    fn turn(&mut self) -> Result<Duration> {
        let start = Instant::now();
        let result = (self.run)(self.repeats);
        let (time, expected) = (start.elapsed(), f64::from(self.repeats));
        let got = result.map_err(|error| format!("{}: {error}", self.label))?;
        if (got / expected - 1.0).abs() < 1e-3 {
            self.best_ns = self.best_ns.min(time.as_secs_f64() * 1e9 / expected);
            Ok(time)
        } else {
            Err(format!("{}: expected {expected}, got {got}", self.label).into())
        }
    }
}

pub fn measure(language: &'static str, all: &[Binding<'_>], options: &Options) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for case in CASES.into_iter().filter(|it| options.has_case(it)) {
        let mut entrants = Vec::new();
        for binding in all {
            if options.has_binding(binding.name) && (binding.has)(case) {
                let timer = |case| Timer::new(language, binding, case, options);
                let empty = (!is_driven_natively(case)).then(|| timer("empty"));
                entrants.push((binding.name, timer(case)?, empty.transpose()?));
            }
        }
        let budget = Instant::now() + Duration::from_secs_f64(options.seconds);
        for round in 1.. {
            for (_, work, empty) in &mut entrants {
                work.turn()?;
                empty.as_mut().map(Timer::turn).transpose()?;
            }
            if options.brief || options.repeats.is_some() || (round >= 5 && Instant::now() > budget)
            {
                break;
            }
        }
        rows.extend(entrants.iter().map(|(binding, work, empty)| Row {
            language,
            case,
            binding,
            ns: work.best_ns - empty.as_ref().map_or(0.0, |it| it.best_ns),
        }));
    }
    Ok(rows)
}
