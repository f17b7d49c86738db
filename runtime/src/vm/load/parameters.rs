//! Parameter files: scripts that are read into a struct.

use std::any::Any;
use std::cell::RefCell;
use std::fmt;
use std::path::Path;
use std::rc::{Rc, Weak};

use super::{Tracked, blame, compile, run_parameters};
use crate::backend::{Backend, Role};
use crate::binding::receive;
use crate::binding::registry::codec;
use crate::handle::Token;
use crate::vm::{Program, enter};
use crate::{Result, Value, Vm};

/// The values of a parameter file, which follow each reload. From
/// [`Vm::watch_parameters`].
pub struct Parameters<T>(Rc<RefCell<Rc<T>>>);

impl<T> Parameters<T> {
    /// The values as of the last reload that succeeded.
    #[must_use]
    pub fn get(&self) -> Rc<T> {
        self.0.borrow().clone()
    }
}

impl<T> Clone for Parameters<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T: fmt::Debug> fmt::Debug for Parameters<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Parameters").field(&self.get()).finish()
    }
}

/// A type that a file has been read as.
pub(super) trait ParameterReader: Any {
    /// Reads a run of the file. The returned closure publishes the new values, and says whether
    /// they differ.
    fn prepare(
        self: Rc<Self>,
        vm: &Rc<dyn Backend>,
        scope: Token,
    ) -> Result<Box<dyn FnOnce() -> bool>>;
}

struct ReaderOf<T> {
    last: RefCell<Value>,
    watched: RefCell<Weak<RefCell<Rc<T>>>>,
}

fn read<T: 'static>(vm: &Rc<dyn Backend>, scope: Token) -> Result<T> {
    receive(codec::<T>(Some(vm.state()))?, |sink| {
        enter(vm, || vm.scripts().parameters(scope, sink))
    })
}

impl<T: 'static> ParameterReader for ReaderOf<T> {
    fn prepare(
        self: Rc<Self>,
        vm: &Rc<dyn Backend>,
        scope: Token,
    ) -> Result<Box<dyn FnOnce() -> bool>> {
        let (values, seen) = (read::<T>(vm, scope)?, Value::new(read::<T>(vm, scope)?)?);
        Ok(Box::new(move || {
            let watched = self.watched.borrow().upgrade();
            drop(watched.map(|it| it.replace(Rc::new(values))));
            self.last.replace(seen.clone()) != seen
        }))
    }
}

impl Tracked {
    /// Gives the result to every type that the file has been read as, or to none. Returns whether
    /// any value has changed.
    fn give_to_readers(&self, vm: &Rc<dyn Backend>, scope: Token) -> Result<bool> {
        let readers = self.readers.borrow().clone().into_iter();
        let updates = readers
            .map(|it| it.prepare(vm, scope))
            .collect::<Result<Vec<_>>>()?;
        Ok(updates
            .into_iter()
            .fold(false, |any, update| any | update()))
    }

    /// Runs a version of a parameter file. Returns whether any value has changed.
    pub(crate) fn read_again(&self, vm: &Rc<dyn Backend>, program: &Rc<Program>) -> Result<bool> {
        let scope = run_parameters(vm, program, &self.path)?;
        let has_changed = self.give_to_readers(vm, scope.token)?;
        self.program.replace(Rc::clone(program));
        Ok(has_changed)
    }
}

impl Vm {
    /// Runs a parameter file apart from the VM's globals, and reads it as a `T`, such as an
    /// exported struct. Each call reads the file anew.
    ///
    /// The fields are the file's top-level variables, without functions, imports and names that
    /// start with `_`. A file that has a [result](crate::Script::result) gives that instead.
    ///
    /// From then on, a reload checks the file's edits, and lists it if they fit.
    ///
    /// # Errors
    /// As [`load`](Self::load), and if a name is no field or a value does not fit. The error names
    /// the file and the field.
    pub fn read_parameters<T: 'static>(&self, path: impl AsRef<Path>) -> Result<T> {
        Ok(self.track_parameters(path.as_ref())?.0)
    }

    /// Reads a parameter file as [`read_parameters`](Self::read_parameters) does, and again at each
    /// reload in which it, or a module that it uses, has changed.
    ///
    /// ```
    /// # #[cfg(feature = "mlua")] {
    /// use std::{cell::Cell, rc::Rc};
    ///
    /// let (vm, text) = (yaga::Vm::lua()?, Rc::new(Cell::new("return 3")));
    /// let file = Rc::clone(&text);
    /// vm.set_file_source(move |_| Ok(file.get().into()));
    /// let lives = vm.watch_parameters::<u32>("lives.lua")?;
    /// text.set("return 5");
    /// vm.reload()?;
    /// assert_eq!(*lives.get(), 5);
    /// # }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`read_parameters`](Self::read_parameters).
    pub fn watch_parameters<T: 'static>(&self, path: impl AsRef<Path>) -> Result<Parameters<T>> {
        let (values, reader) = self.track_parameters::<T>(path.as_ref())?;
        let watched = reader.watched.borrow().upgrade();
        let watched = watched.unwrap_or_else(|| Rc::new(RefCell::new(Rc::new(values))));
        reader.watched.replace(Rc::downgrade(&watched));
        Ok(Parameters(watched))
    }

    fn track_parameters<T: 'static>(&self, path: &Path) -> Result<(T, Rc<ReaderOf<T>>)> {
        let (vm, loader) = (self.backend(), self.loader());
        codec::<T>(Some(vm.state()))?;
        let file = loader.search.find(path)?;
        let program = compile(vm, &file, Role::Parameters, false)?;
        let path = file.path.clone();
        loader.search.look_beside(&path);
        let scope = run_parameters(vm, &program, &path)?;
        let values = read::<T>(vm, scope.token).map_err(|error| blame(error, &path))?;

        let earlier = loader.find(&path, Role::Parameters);
        let mut readers = earlier.map(|it| it.readers.take()).unwrap_or_default();
        let own = (readers.iter()).find_map(|it| (Rc::clone(it) as Rc<dyn Any>).downcast().ok());
        let own = own.unwrap_or_else(|| {
            let (last, watched) = Default::default();
            let own = Rc::new(ReaderOf::<T> { last, watched });
            readers.push(own.clone());
            own
        });
        let tracked = loader.track(file, Role::Parameters, program, None);
        tracked.readers.replace(readers);
        // Another type that no longer fits keeps its values, and a later reload reports it.
        let _ = tracked.give_to_readers(vm, scope.token);
        Ok((values, own))
    }
}
