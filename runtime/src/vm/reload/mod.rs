//! Hot reload.
//!
//! A reload does not run a file again. It compares the file's two versions, and then:
//!
//! 1. gives every function that exists its new code, wherever it is held;
//! 2. runs only the top-level statements that are new or edited, or read something that has changed;
//! 3. merges the values that those make into the live ones, which keep their identity.
//!
//! `calls` and `plan` work out from a file's outline which statements belong together.
//! `run` notes what they made when they first ran, and `rerun` and `merge` use those notes. A
//! language supplies the outline, runs single statements, and implements
//! [`Reloads`](crate::backend::Reloads).

mod calls;
mod heap;
mod log;
mod merge;
mod notes;
mod pairing;
mod plan;
mod rerun;
mod run;
mod turn;

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

pub(crate) use plan::Plan;
pub(crate) use run::{Instance, Owners};

use super::{File, Program, Tracked, blame, compile, unreadable};
use crate::backend::{Backend, Role};
use crate::{Error, Result, Vm};

/// What [`Vm::reload`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reloaded {
    /// The files whose new code is now running, and those that have followed a change in another.
    pub files: Vec<PathBuf>,
    /// Why other changed files still run their old code. Each was also reported.
    pub errors: Vec<Error>,
    /// Where the game now differs from a fresh run of the new files, because of an edit. Each was
    /// also reported, as a warning.
    pub unapplied: Vec<Unapplied>,
}

/// An edit that a reload could not apply, or not in full.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Unapplied {
    /// The file that was edited, or that uses what was edited.
    pub file: PathBuf,
    /// The line at which the statement or function starts. For a removed one, it is the old line.
    pub line: u32,
    /// The variable, entry or function, such as `config.speed`, or what the statement calls.
    pub name: String,
    /// Why, as a sentence for the script's author.
    pub reason: String,
}

impl fmt::Display for Unapplied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, line) = (self.file.display(), self.line);
        write!(f, "{file}:{line}: `{}`: {}", self.name, self.reason)
    }
}

struct Reloading<'a>(&'a Cell<bool>);

impl Drop for Reloading<'_> {
    fn drop(&mut self) {
        self.0.set(false);
    }
}

/// A tracked file during one reload.
struct Candidate {
    file: Rc<Tracked>,
    /// What it now holds, if that has changed and has not been applied.
    edit: Option<Result<File>>,
    error: Option<Error>,
    /// Its last turn.
    since: usize,
}

impl Vm {
    /// Applies the edits to each file that was run, loaded, imported or read for parameters.
    ///
    /// Functions and methods get their new code wherever they are held. Only the top-level
    /// statements that were edited run again, with those that read what has changed, in any file.
    /// What the game has changed is kept, and an edit that cannot apply is listed in
    /// [`Reloaded::unapplied`].
    ///
    /// A file that fails keeps its old code, and its error goes to the result and to
    /// [`on_report`](Self::on_report). It is tried again when any file changes. The exact rules are
    /// in `docs/reload.md`, in yagagen's repository.
    ///
    /// ```no_run
    /// let vm = yaga::Vm::for_path("main.lua")?;
    /// vm.run_file("main.lua")?;
    /// for file in vm.reload()?.files {
    ///     println!("reloaded {}", file.display());
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is called during a reload.
    pub fn reload(&self) -> Result<Reloaded> {
        let (vm, loader) = (self.backend(), &self.backend().state().loader);
        if loader.reloading.replace(true) {
            return Err(Error::new("cannot reload during a reload"));
        }
        let _reloading = Reloading(&loader.reloading);
        let (mut all, mut done) = (candidates(vm), Reloaded::default());
        let (mut changes, mut first) = (log::Changes::default(), Some(0));
        while let Some(from) = first.take() {
            let mut first_failed = None;
            for (index, candidate) in all.iter_mut().enumerate().skip(from) {
                let was_edited = candidate.edit.is_some();
                candidate.update(vm, &mut changes, &mut done);
                match candidate.edit {
                    Some(_) => first_failed = first_failed.or(Some(index)),
                    // An earlier file may have failed for want of this one's new version.
                    None if was_edited => first = first_failed,
                    None => {}
                }
            }
        }
        for candidate in all {
            (candidate.file.refused).replace(candidate.edit.as_ref().map(summary));
            done.errors.extend(candidate.error);
        }
        let mut seen = HashSet::new();
        done.unapplied.retain(|it| seen.insert(it.clone()));
        (done.errors.iter()).for_each(|it| vm.state().report_error(it.clone()));
        for it in &done.unapplied {
            let text = format!("`{}`: {}", it.name, it.reason);
            (vm.state()).report_warning_at(text, it.file.display().to_string(), it.line);
        }
        Ok(done)
    }
}

/// Every file, modules first since the others use them. Empty if all edits have been tried before.
fn candidates(vm: &Rc<dyn Backend>) -> Vec<Candidate> {
    let (loader, mut is_news) = (&vm.state().loader, false);
    let mut files = loader.files();
    let rank = |role| (role != Role::Module, role == Role::Parameters);
    files.sort_by_key(|it| (rank(it.role), it.order));
    let candidate = |file: Rc<Tracked>| {
        let missing = || unreadable(&file.path, "there is no such file");
        let read = (loader.search.read(&file.path)).and_then(|it| it.ok_or_else(missing));
        let is_same = matches!(&read, Ok(it) if it.bytes == *file.bytes.borrow());
        let edit = (!is_same).then_some(read);
        is_news |= edit.is_some() && *file.refused.borrow() != edit.as_ref().map(summary);
        if is_same {
            file.refused.take();
        }
        Candidate {
            file,
            edit,
            error: None,
            since: 0,
        }
    };
    let mut all: Vec<_> = files.into_iter().map(candidate).collect();
    all.retain(|_| is_news);
    all
}

fn summary(file: &Result<File>) -> Result<Vec<u8>, String> {
    let bytes = file.as_ref().map(|it| it.bytes.clone());
    bytes.map_err(Error::to_string)
}

impl Candidate {
    fn update(&mut self, vm: &Rc<dyn Backend>, changes: &mut log::Changes, done: &mut Reloaded) {
        if let Some(edit) = self.edit.take() {
            let edited = edit.as_ref().map_err(Error::clone);
            let program = edited.and_then(|it| compile(vm, it, self.file.role, true));
            let applied = program.and_then(|it| self.take_turn(vm, &it, changes, done));
            match (applied, edit) {
                (Ok(()), Ok(edit)) => {
                    (self.error, *self.file.bytes.borrow_mut()) = (None, edit.bytes);
                    return;
                }
                (failed, edit) => (self.error, self.edit) = (failed.err(), Some(edit)),
            }
        }
        if !changes.is_empty() && changes.turn > self.since {
            let program = self.file.program.borrow().clone();
            let followed = self.take_turn(vm, &program, changes, done);
            self.error = self.error.take().or(followed.err());
        }
    }

    fn take_turn(
        &mut self,
        vm: &Rc<dyn Backend>,
        program: &Rc<Program>,
        changes: &mut log::Changes,
        done: &mut Reloaded,
    ) -> Result<()> {
        let file = &*self.file;
        let is_edited = !Rc::ptr_eq(program, &file.program.borrow());
        let report = match file.role {
            Role::Parameters => file.read_again(vm, program).map(|has_acted| turn::Report {
                has_acted,
                unapplied: Vec::new(),
            }),
            _ => turn::take(vm, file, program, (changes, self.since)),
        };
        let report = report.map_err(|error| blame(error, &file.path))?;
        self.since = changes.turn;
        if (is_edited || report.has_acted) && !done.files.contains(&file.path) {
            done.files.push(file.path.clone());
        }
        for (line, name, reason) in report.unapplied {
            done.unapplied.push(Unapplied {
                file: file.path.clone(),
                line,
                name,
                reason: reason.to_owned(),
            });
        }
        Ok(())
    }
}
