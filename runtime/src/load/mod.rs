//! Script files: finding them, running them, and running them again.
//!
//! A language compiles a file to *code*. One run of that code, with the variables that it left, is
//! a *unit*: a file that is run or imported has one, and a file that is loaded has one for each
//! [`Script`].

mod precompiled;
mod reload;
mod script;
mod search;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

pub use reload::Reloaded;
pub use script::Script;
pub(crate) use search::{File, Search};

use crate::object::Pinned;
use crate::script::{Argument, Backend, Sink, Token};
use crate::vm::{SourceText, enter};
use crate::{Object, Result, Vm};

/// How many values a list or map may hold, at any depth, for a reload to tell that it is untouched.
pub(crate) const LARGEST_SETTING: usize = 1000;

/// What a file is used as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// It runs in the VM's globals.
    Run,
    Module,
    Script,
    /// A `Script` that is read once and dropped.
    Parameters,
}

/// What a file holds.
#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    Source(&'a SourceText),
    /// What [`Scripts::precompile`] gave, in the same version of the language.
    Bytecode(&'a [u8]),
}

/// A language's part in loading. Code, units and reloads are pinned values of its own design.
pub(crate) trait Scripts {
    fn compile(&self, name: &str, content: Content<'_>, role: Role) -> Result<Object>;

    /// Names the interpreters that can run each other's bytecode.
    fn bytecode_version(&self) -> Result<String>;

    fn precompile(&self, name: &str, source: &SourceText) -> Result<Vec<u8>>;

    /// A unit that has not run yet. Modules make their own.
    fn new_unit(&self, code: Token, role: Role) -> Result<Object>;

    fn run_unit(&self, unit: Token, code: Token) -> Result<()>;

    /// Reads one of the unit's own variables or functions. Returns `false` if there is none.
    fn variable(&self, unit: Token, name: &str, result: &mut dyn Sink) -> Result<bool>;

    fn set_variable(&self, unit: Token, name: &str, value: &dyn Argument) -> Result<()>;

    fn result(&self, unit: Token, result: &mut dyn Sink) -> Result<()>;

    /// Reads the unit's result or, if that is nil, a map of the data in its public variables.
    fn parameters(&self, unit: Token, result: &mut dyn Sink) -> Result<()>;

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object>;

    fn rerun(&self, reload: Token, unit: Token) -> Result<()>;

    /// Joins what the reruns made to what was there before, or else takes it back.
    fn end_reload(&self, reload: Token, succeeded: bool) -> Result<()>;
}

/// A file, in one role, that a reload looks at.
struct Tracked {
    path: PathBuf,
    role: Role,
    /// When its first run ended, which for a module is after those that it imports.
    order: usize,
    bytes: RefCell<Vec<u8>>,
    code: RefCell<Object>,
    /// What the file held when it last failed to reload, or the reason why it could not be read.
    refused: RefCell<Option<Result<Vec<u8>, String>>>,
    units: RefCell<Vec<Weak<Pinned>>>,
    /// The unit that no `Script` owns.
    _only: Object,
}

impl Tracked {
    fn add(&self, unit: &Rc<Pinned>) {
        let mut units = self.units.borrow_mut();
        if units.len() == units.capacity() {
            units.retain(|it| it.strong_count() > 0);
            let room = units.len();
            units.reserve(room);
        }
        units.push(Rc::downgrade(unit));
    }
}

#[derive(Default)]
pub(crate) struct Loader {
    pub search: Search,
    tracked: RefCell<HashMap<(PathBuf, Role), Rc<Tracked>>>,
    /// By the path that `Vm::load` was given, so that one more instance costs no search.
    loaded: RefCell<HashMap<PathBuf, Rc<Tracked>>>,
    runs: Cell<usize>,
    allows_precompiled: Cell<bool>,
    reloading: Cell<bool>,
}

impl Loader {
    /// Code and units hold their VM.
    pub fn clear(&self) {
        drop((self.tracked.take(), self.loaded.take()));
        self.search.clear();
    }

    fn track(&self, file: File, role: Role, code: Object, only: Object) -> Rc<Tracked> {
        let key = (self.search.identity(&file.path), role);
        let tracked = Rc::new(Tracked {
            path: file.path,
            role,
            order: self.runs.replace(self.runs.get() + 1),
            bytes: file.bytes.into(),
            code: code.into(),
            refused: RefCell::default(),
            units: RefCell::new(only.0.iter().map(Rc::downgrade).collect()),
            _only: only,
        });
        let _earlier = self.tracked.borrow_mut().insert(key, Rc::clone(&tracked));
        tracked
    }
}

fn compile(vm: &Rc<dyn Backend>, file: &File, role: Role) -> Result<Object> {
    let name = file.name();
    enter(vm, || match precompiled::open(&**vm, file)? {
        Some(bytes) => vm.scripts().compile(&name, Content::Bytecode(bytes), role),
        None => {
            let source = SourceText::new(&name, &file.bytes)?;
            vm.scripts().compile(&name, Content::Source(&source), role)
        }
    })
}

/// Compiles a module. `run` runs its code, and gives the unit.
pub(crate) fn run_module(
    vm: &Rc<dyn Backend>,
    file: File,
    run: impl FnOnce(Token) -> Result<Object>,
) -> Result<Object> {
    let code = compile(vm, &file, Role::Module)?;
    let unit = enter(vm, || run(code.require()?.token))?;
    let loader = &vm.shared().loader;
    loader.track(file, Role::Module, code, unit.clone());
    Ok(unit)
}

pub(crate) fn run_file(vm: &Rc<dyn Backend>, path: &Path) -> Result<()> {
    let loader = &vm.shared().loader;
    let file = loader.search.find(path)?;
    let code = compile(vm, &file, Role::Run)?;
    loader.search.look_beside(&file.path);
    let token = code.require()?.token;
    let unit = enter(vm, || vm.scripts().new_unit(token, Role::Run))?;
    let result = enter(vm, || vm.scripts().run_unit(unit.require()?.token, token));
    // A file that failed half way has left code behind, which its next version should replace.
    loader.track(file, Role::Run, code, unit);
    result
}

impl Vm {
    fn loader(&self) -> &Loader {
        &self.backend().shared().loader
    }

    /// Sets the folders in which `require`, `import`, and a relative path given to
    /// [`run_file`](Self::run_file) or [`load`](Self::load) are looked for, in order.
    ///
    /// After them, modules are found beside the files that were run or loaded. A module's name
    /// cannot lead out of these folders.
    pub fn set_search_path(&self, folders: impl IntoIterator<Item = impl Into<PathBuf>>) {
        let folders = folders.into_iter().map(Into::into).collect();
        self.loader().search.set_folders(folders);
        drop(self.loader().loaded.take());
    }

    /// Reads every script file through `read`, and none from the disk.
    ///
    /// It gets a path with `/` between its parts, such as `ai/patrol.lua`, and answers
    /// [`NotFound`](std::io::ErrorKind::NotFound) for a file that it does not have.
    ///
    /// ```
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     let declare = if language == yaga::Language::Rhai { "let " } else { "" };
    ///     vm.set_file_source(move |path| match path {
    ///         "level" => Ok(format!("{declare}doors = 3;").into_bytes()),
    ///         _ => Err(std::io::ErrorKind::NotFound.into()),
    ///     });
    ///     vm.run_file("level")?;
    ///     assert_eq!(vm.get::<u32>("doors")?, 3);
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    pub fn set_file_source(&self, read: impl Fn(&str) -> std::io::Result<Vec<u8>> + 'static) {
        self.loader().search.set_source(Rc::new(read));
        drop(self.loader().loaded.take());
    }
}
