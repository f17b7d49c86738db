//! Script files: finding them, and running them.
//!
//! A language compiles a file to *code*, and runs that statement by statement in a *scope*, which
//! holds the top-level variables. A file that is run or imported has one scope, and a file that is
//! loaded has one for each [`Script`].

#[allow(missing_docs)]
mod hooked;
pub(super) mod outline;
mod parameters;
mod precompiled;
mod program;
mod script;
mod search;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

pub use hooked::{Hook, Hooked};
pub use parameters::Parameters;
pub(crate) use program::Program;
pub use script::Script;
pub(crate) use script::{Loaded, blame};
pub(crate) use search::{File, Search, unreadable};

use super::{Instance, enter};
use crate::backend::{Backend, Content, Role, SourceText};
use crate::binding::Pinned;
use crate::handle::Token;
use crate::{Object, Result, Vm};

/// The file, and the instance of it, whose top-level code is doing something.
#[derive(Clone)]
pub(crate) struct Author {
    /// The name by which the file would be imported.
    pub module: Rc<str>,
    pub script: Option<Weak<Loaded>>,
}

impl Author {
    /// Runs top-level code of this author's.
    pub fn run<T>(&self, vm: &Rc<dyn Backend>, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let running = &vm.state().loader.author;
        let outer = running.replace(Some(self.clone()));
        let result = vm
            .state()
            .loader
            .on_behalf_of(self.script.clone(), || crate::sys::catch_panic(body));
        running.replace(outer);
        result
    }
}

/// A script file that has been run in one role, and that a reload checks for changes.
pub(crate) struct Tracked {
    pub path: PathBuf,
    pub role: Role,
    module: Rc<str>,
    /// When its first run ended, which for a module is after those that it imports.
    pub order: usize,
    pub bytes: RefCell<Vec<u8>>,
    pub program: RefCell<Rc<Program>>,
    /// What the file held when it last failed to reload, or the reason why it could not be read.
    pub refused: RefCell<Option<Result<Vec<u8>, String>>>,
    pub instances: RefCell<Vec<Rc<Instance>>>,
    /// For a parameter file, the types that it has been read as.
    readers: RefCell<Vec<Rc<dyn parameters::ParameterReader>>>,
    /// The scope that no `Script` owns.
    _scope: Option<Rc<Pinned>>,
}

impl Tracked {
    fn add(&self, instance: Rc<Instance>) {
        let mut instances = self.instances.borrow_mut();
        if instances.len() == instances.capacity() {
            instances.retain(|it| it.is_alive());
            let room = instances.len();
            instances.reserve(room);
        }
        instances.push(instance);
    }
}

#[derive(Default)]
pub(crate) struct Loader {
    pub search: Search,
    #[cfg(feature = "reload")]
    pub owners: super::Owners,
    pub reloading: Cell<bool>,
    /// The innermost file whose top-level code is running.
    pub author: RefCell<Option<Author>>,
    /// See [`VmBuilder::scripts_own_tasks`](crate::VmBuilder::scripts_own_tasks).
    pub scripts_own_tasks: Cell<bool>,
    /// With that setting, the `Script` whose top level, function or task is running.
    acting: RefCell<Option<Weak<Loaded>>>,
    tracked: RefCell<HashMap<(PathBuf, Role), Rc<Tracked>>>,
    /// By the path that `Vm::load` was given, so that one more instance costs no search.
    loaded: RefCell<HashMap<PathBuf, Rc<Tracked>>>,
    runs: Cell<usize>,
    allows_precompiled: Cell<bool>,
}

impl Loader {
    /// Drops all code and scopes as the VM closes, since they hold the VM.
    pub fn clear(&self) {
        drop((self.tracked.take(), self.loaded.take()));
        self.search.clear();
    }

    pub fn files(&self) -> Vec<Rc<Tracked>> {
        self.tracked.borrow().values().cloned().collect()
    }

    pub fn running_script(&self) -> Option<Rc<Loaded>> {
        self.author.borrow().as_ref()?.script.as_ref()?.upgrade()
    }

    /// The `Script` that owns the tasks that are started now, unless they are given another owner.
    pub fn acting_script(&self) -> Option<Rc<Loaded>> {
        self.acting.borrow().as_ref()?.upgrade()
    }

    pub fn on_behalf_of<T>(&self, script: Option<Weak<Loaded>>, body: impl FnOnce() -> T) -> T {
        if !self.scripts_own_tasks.get() {
            return body();
        }
        let outer = self.acting.replace(script);
        let result = body();
        self.acting.replace(outer);
        result
    }

    /// The name of the function that starts on a line of a file.
    pub fn function_at(&self, file: &str, line: u32) -> Option<String> {
        let tracked = self.tracked.borrow();
        let file = tracked.values().find(|it| it.path.as_os_str() == file)?;
        file.program.borrow().function_at(line)
    }

    /// Whether a file has been loaded as a [`Script`].
    #[cfg(feature = "profiler")]
    pub fn is_script(&self, file: &str) -> bool {
        let is_it = |it: &Rc<Tracked>| it.role == Role::Script && it.path.as_os_str() == file;
        self.tracked.borrow().values().any(is_it)
    }

    fn author_for(&self, path: &Path) -> Author {
        let module = self.search.module_name(path).into();
        Author {
            module,
            script: None,
        }
    }

    fn find(&self, path: &Path, role: Role) -> Option<Rc<Tracked>> {
        let key = (self.search.identity(path), role);
        self.tracked.borrow().get(&key).cloned()
    }

    fn track(
        &self,
        file: File,
        role: Role,
        program: Rc<Program>,
        scope: Option<Rc<Pinned>>,
    ) -> Rc<Tracked> {
        let key = (self.search.identity(&file.path), role);
        let tracked = Rc::new(Tracked {
            module: self.search.module_name(&file.path).into(),
            path: file.path,
            role,
            order: self.runs.replace(self.runs.get() + 1),
            bytes: file.bytes.into(),
            program: program.into(),
            refused: RefCell::default(),
            instances: RefCell::default(),
            readers: RefCell::default(),
            _scope: scope,
        });
        let _earlier = self.tracked.borrow_mut().insert(key, Rc::clone(&tracked));
        tracked
    }
}

pub(crate) fn compile(
    vm: &Rc<dyn Backend>,
    file: &File,
    role: Role,
    is_reload: bool,
) -> Result<Rc<Program>> {
    let name = file.name();
    let compile = |content: Content<'_>| vm.scripts().compile(&name, content, role, is_reload);
    enter(vm, || {
        let (code, outline) = match precompiled::open(&**vm, file)? {
            Some(bytes) => compile(Content::Bytecode(bytes))?,
            None => {
                let source = SourceText::new(&name, &file.bytes)?;
                #[cfg(feature = "debugger")]
                super::debugger::note_source(vm.state(), &name, source.bytes());
                compile(Content::Source(&source))?
            }
        };
        Ok(Program::new(code, outline))
    })
}

/// Runs one statement in a scope, and says whether that ended the file.
pub(crate) type RunStatement<'a> = &'a mut dyn FnMut(Token, Token, usize) -> Result<bool>;

/// Runs a file's statements for the first time.
fn run(
    vm: &Rc<dyn Backend>,
    (scope, author): (&Rc<Pinned>, Author),
    program: &Rc<Program>,
    statement: Option<RunStatement<'_>>,
) -> (Rc<Instance>, Result<()>) {
    let (instance, scripts) = (Instance::new(scope, author, program), vm.scripts());
    let mut usual = |scope, code, index| scripts.run_statement(scope, code, index);
    let statement: &mut dyn FnMut(_, _, _) -> _ = match statement {
        Some(own) => own,
        None => &mut usual,
    };
    let result = enter(vm, || {
        let code = program.code.require()?.token;
        scripts.begin_run(scope.token, code, None)?;
        let ran = instance.run(vm, scope.token, &mut |index| {
            #[cfg(feature = "debugger")]
            super::debugger::before_statement();
            statement(scope.token, code, index)
        });
        ran.and(scripts.end_run(scope.token))
    });
    (instance, result)
}

fn new_scope(vm: &Rc<dyn Backend>, program: &Program, role: Role) -> Result<Rc<Pinned>> {
    let code = program.code.require()?.token;
    enter(vm, || vm.scripts().new_scope(code, role))?.require()
}

/// Runs a parameter file in a new scope.
fn run_parameters(vm: &Rc<dyn Backend>, program: &Rc<Program>, path: &Path) -> Result<Rc<Pinned>> {
    let scope = new_scope(vm, program, Role::Parameters)?;
    let author = vm.state().loader.author_for(path);
    let (_, result) = run(vm, (&scope, author), program, None);
    result.map(|()| scope)
}

/// Compiles and runs a module, and returns its scope, which `new_scope` makes for the code.
pub(crate) fn run_module(
    vm: &Rc<dyn Backend>,
    file: File,
    new_scope: impl FnOnce(Token) -> Result<Object>,
    statement: Option<RunStatement<'_>>,
) -> Result<Rc<Pinned>> {
    let program = compile(vm, &file, Role::Module, false)?;
    let scope = new_scope(program.code.require()?.token)?.require()?;
    let loader = &vm.state().loader;
    let author = loader.author_for(&file.path);
    let (instance, result) = run(vm, (&scope, author), &program, statement);
    result?;
    (loader.track(file, Role::Module, program, Some(Rc::clone(&scope)))).add(instance);
    Ok(scope)
}

pub(crate) fn run_file(vm: &Rc<dyn Backend>, path: &Path) -> Result<()> {
    let loader = &vm.state().loader;
    let file = loader.search.find(path)?;
    let program = compile(vm, &file, Role::Run, false)?;
    loader.search.look_beside(&file.path);
    let scope = new_scope(vm, &program, Role::Run)?;
    let (instance, result) = run(vm, (&scope, loader.author_for(&file.path)), &program, None);
    // A file that failed half way has left code behind, which its next version should replace.
    (loader.track(file, Role::Run, program, Some(scope))).add(instance);
    result
}

impl Vm {
    fn loader(&self) -> &Loader {
        &self.backend().state().loader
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
