//! [`Profile`]: samples, and the ways to sum them up.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use crate::vm::observe::Call;

/// How many entries of each kind the summary shows.
const MAX_SHOWN: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Function,
    Native,
    Script,
    Task,
}

/// Something that time is given to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spender {
    pub kind: Kind,
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// The samples that a [`Profiler`](crate::Profiler) has taken. Printing it gives a short summary.
///
/// Each list of entries starts with the one that has the most time of its own.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The time of each stack, which starts with its outermost call. A task or a `Script` comes
    /// just before the first of its functions.
    pub(super) stacks: BTreeMap<Vec<Spender>, Duration>,
}

/// The time of one function, [`Script`](crate::Script) or task in a [`Profile`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileEntry {
    /// The function's name. A task has that of its function, and a `Script` that of its file.
    pub name: String,
    /// The script file that it is in.
    pub file: Option<String>,
    /// The line on which the function starts.
    pub line: Option<u32>,
    /// Its time without that of the functions that it called. For a `Script` or a task, only other
    /// `Script`s or tasks are left out.
    pub own: Duration,
    /// Its time with them.
    pub total: Duration,
}

impl Profile {
    /// Adds a sample, whose calls start with the innermost.
    pub(super) fn add(&mut self, calls: &[Call], time: Duration) {
        let (mut stack, mut script) = (Vec::new(), None);
        for call in calls.iter().rev() {
            let (vm, frame, is_task) = match call {
                Call::Script {
                    vm, frame, is_task, ..
                } => (vm, frame, *is_task),
                Call::Native(name) => {
                    let (kind, name) = (Kind::Native, (*name).to_owned());
                    stack.push(Spender {
                        kind,
                        name,
                        file: None,
                        line: None,
                    });
                    continue;
                }
            };
            let function = Spender {
                kind: Kind::Function,
                name: frame.name.clone(),
                file: Some(frame.file.clone()),
                line: Some(frame.defined).filter(|&it| it > 0),
            };
            if script != Some(&frame.file) && vm.state().loader.is_script(&frame.file) {
                script = Some(&frame.file);
                let (kind, name) = (Kind::Script, frame.file.clone());
                stack.push(Spender {
                    kind,
                    name,
                    line: None,
                    ..function.clone()
                });
            }
            stack.extend(is_task.then(|| Spender {
                kind: Kind::Task,
                ..function.clone()
            }));
            stack.push(function);
        }
        *self.stacks.entry(stack).or_default() += time;
    }

    /// Adds the samples of another profile, such as that of another thread.
    pub fn merge(&mut self, other: &Self) {
        for (stack, time) in &other.stacks {
            *self.stacks.entry(stack.clone()).or_default() += *time;
        }
    }

    /// The time that was spent in scripts, and in the native functions that they called.
    #[must_use]
    pub fn total(&self) -> Duration {
        self.stacks.values().sum()
    }

    /// The time of each script function.
    #[must_use]
    pub fn functions(&self) -> Vec<ProfileEntry> {
        self.entries(Kind::Function, &[Kind::Function, Kind::Native])
    }

    /// The time of each native function.
    #[must_use]
    pub fn natives(&self) -> Vec<ProfileEntry> {
        self.entries(Kind::Native, &[Kind::Function, Kind::Native])
    }

    /// The time of each file that is loaded as a [`Script`](crate::Script), for all its instances.
    #[must_use]
    pub fn scripts(&self) -> Vec<ProfileEntry> {
        self.entries(Kind::Script, &[Kind::Script])
    }

    /// The time of tasks, by the function that each was started with.
    #[must_use]
    pub fn tasks(&self) -> Vec<ProfileEntry> {
        self.entries(Kind::Task, &[Kind::Task])
    }

    /// A sample is the own time of the innermost spender that is of one of the `rivals` kinds.
    fn entries(&self, kind: Kind, rivals: &[Kind]) -> Vec<ProfileEntry> {
        let mut times = BTreeMap::<&Spender, (Duration, Duration)>::new();
        for (stack, &time) in &self.stacks {
            let innermost = stack.iter().rfind(|it| rivals.contains(&it.kind));
            for spender in BTreeSet::from_iter(stack.iter().filter(|it| it.kind == kind)) {
                let (own, total) = times.entry(spender).or_default();
                *total += time;
                if innermost == Some(spender) {
                    *own += time;
                }
            }
        }
        let entry = |(it, (own, total)): (&Spender, _)| {
            let Spender {
                name, file, line, ..
            } = it.clone();
            ProfileEntry {
                name,
                file,
                line,
                own,
                total,
            }
        };
        let mut entries: Vec<_> = times.into_iter().map(entry).collect();
        entries.sort_by_key(|it| std::cmp::Reverse((it.own, it.total)));
        entries
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ms = |time: Duration| time.as_secs_f64() * 1000.0;
        write!(f, "{:.1} ms in scripts", ms(self.total()))?;
        let groups = [
            ("function", self.functions()),
            ("native function", self.natives()),
            ("Script", self.scripts()),
            ("task", self.tasks()),
        ];
        for (title, entries) in groups.iter().filter(|it| !it.1.is_empty()) {
            write!(f, "\n{:>9} {:>9}  {title}", "own ms", "total ms")?;
            for entry in entries.iter().take(MAX_SHOWN) {
                write!(
                    f,
                    "\n{:9.1} {:9.1}  {}",
                    ms(entry.own),
                    ms(entry.total),
                    entry.name
                )?;
                match (&entry.file, entry.line) {
                    (Some(file), Some(line)) => write!(f, " at {file}:{line}")?,
                    (Some(file), None) if *file != entry.name => write!(f, " of {file}")?,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
