//! Which files a reload runs again, and in what order. Each language joins old and new itself.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::{Rc, Weak};

use super::script::blame;
use super::search::unreadable;
use super::{File, Role, Tracked, compile};
use crate::error::contain;
use crate::script::Backend;
use crate::vm::enter;
use crate::{Error, Result, Vm};

/// What [`Vm::reload`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reloaded {
    /// The files whose new code is now running.
    pub files: Vec<PathBuf>,
    /// Why other changed files still run their old code. Each was also reported.
    pub errors: Vec<Error>,
}

struct Reloading<'a>(&'a Cell<bool>);

impl Drop for Reloading<'_> {
    fn drop(&mut self) {
        self.0.set(false);
    }
}

impl Vm {
    /// Runs again each file that was run, loaded or imported, if its content has changed.
    ///
    /// Objects keep their state and get the new methods, variables that the game has changed keep
    /// their values, and function handles follow. A file that fails keeps its old code, and its
    /// error goes to the result and to [`on_report`](Self::on_report). It is tried again when any
    /// file changes. The exact rules are in `docs/loading.md`, in yagagen's repository.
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
        let (vm, loader) = (self.backend(), self.loader());
        if loader.reloading.replace(true) {
            return Err(Error::new("cannot reload during a reload"));
        }
        let _reloading = Reloading(&loader.reloading);
        let (mut waiting, mut done) = (self.changed_files(), Reloaded::default());
        while !waiting.is_empty() {
            let (mut failed, mut worth_retrying) = (Vec::new(), 0);
            for (tracked, file) in waiting {
                match file
                    .as_ref()
                    .map_err(Error::clone)
                    .and_then(|it| replace(vm, &tracked, it))
                {
                    Ok(()) => {
                        // An earlier file may have failed for want of this one's new version.
                        worth_retrying = failed.len();
                        if !done.files.contains(&tracked.path) {
                            done.files.push(tracked.path.clone());
                        }
                    }
                    Err(error) => failed.push((tracked, file, error)),
                }
            }
            for (tracked, file, error) in failed.split_off(worth_retrying) {
                tracked.refused.replace(Some(outline(&file)));
                done.errors.push(error);
            }
            waiting = failed.into_iter().map(|it| (it.0, it.1)).collect();
        }
        for error in &done.errors {
            vm.shared().report_error(error.clone());
        }
        Ok(done)
    }

    /// Modules come first, since the other files use them. Empty if all have been tried before.
    fn changed_files(&self) -> Vec<(Rc<Tracked>, Result<File>)> {
        let loader = self.loader();
        let mut all: Vec<_> = loader.tracked.borrow().values().cloned().collect();
        all.sort_by_key(|it| (it.role != Role::Module, it.order));
        let (mut changed, mut is_news) = (Vec::new(), false);
        for tracked in all {
            let missing = || unreadable(&tracked.path, "there is no such file");
            let file = loader.search.read(&tracked.path);
            let file = file.and_then(|file| file.ok_or_else(missing));
            if matches!(&file, Ok(file) if file.bytes == *tracked.bytes.borrow()) {
                tracked.refused.take();
            } else {
                is_news |= *tracked.refused.borrow() != Some(outline(&file));
                changed.push((tracked, file));
            }
        }
        changed.retain(|_| is_news);
        changed
    }
}

fn outline(file: &Result<File>) -> Result<Vec<u8>, String> {
    let bytes = file.as_ref().map(|it| it.bytes.clone());
    bytes.map_err(Error::to_string)
}

/// Our own steps must not be stopped half way, which would leave old and new code mixed.
fn unlimited<T>(vm: &Rc<dyn Backend>, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let limits = &vm.shared().limits;
    limits.untimed(|| enter(vm, || limits.lifted(|| contain(body))))
}

/// Gives every unit of a file the new code, or none of them.
fn replace(vm: &Rc<dyn Backend>, tracked: &Tracked, file: &File) -> Result<()> {
    let (scripts, code) = (vm.scripts(), compile(vm, file, tracked.role)?);
    let (old, new) = (tracked.code.borrow().require()?, code.require()?);
    let units = tracked.units.borrow().clone();
    let reload = unlimited(vm, || scripts.begin_reload(old.token, new.token))?.require()?;
    // A rerun may load one more instance, which must not start on the old code.
    let earlier = tracked.code.replace(code);
    // Each is a call of its own, so that a budget for one call need not cover a thousand doors.
    let ran = units
        .iter()
        .filter_map(Weak::upgrade)
        .try_for_each(|unit| enter(vm, || scripts.rerun(reload.token, unit.token)));
    let ended = unlimited(vm, || scripts.end_reload(reload.token, ran.is_ok()));
    if let Err(error) = ran.and(ended) {
        tracked.code.replace(earlier);
        return Err(blame(error, &tracked.path));
    }
    tracked.bytes.replace(file.bytes.clone());
    tracked.refused.take();
    Ok(())
}
