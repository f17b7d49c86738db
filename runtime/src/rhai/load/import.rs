//! Resolves `import`: to an installed module, a script file, or a module from the host's resolver.

use std::path::Path;
use std::rc::Rc;

use rhai::{EvalAltResult, LexError, ParseErrorType, Position, Scope, Shared};

use super::Code;
use crate::backend::Role;
use crate::rhai::engine::with_parser_room;
use crate::rhai::eval::Frame;
use crate::rhai::library::Module;
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, load};
use crate::vm::{File, run_module};
use crate::{Error, ErrorKind, Language};

impl Frame<'_> {
    pub(crate) fn find_module(&self, name: &str, position: Position) -> Outcome<Module> {
        let count = &self.vm.limits.modules;
        if count.replace(count.get() + 1) >= self.engine.max_modules() {
            return Err(EvalAltResult::ErrorTooManyModules(position).into());
        }
        // A nested module is `"outer/inner"`, as a file in a folder would be.
        let path = name.replace('/', "::");
        if !name.contains(':') && self.vm.library.borrow().namespaces.contains(&path) {
            return Ok(Module::Installed(path.into()));
        }
        self.import_file(name, position)
    }

    /// Asks our loader, and then the engine's resolver. With the host's own engine, our loader is
    /// skipped until the host sets a search path or a file source.
    fn import_file(&self, name: &str, position: Position) -> Outcome<Module> {
        let (vm, mut tried) = (self.vm, Vec::new());
        let search = &vm.state.loader.search;
        if search.is_configured() || !vm.is_host_engine {
            let importer = (self.source != "<string>").then(|| Path::new(self.source.as_str()));
            let asked = (search.module_folders(importer), name.to_owned());
            // Every instance of a `Script` repeats the import, so the result of the search is
            // cached.
            if let Some(key) = vm.library.borrow().found.get(&asked)
                && let Some(module) = vm.imported(key, name)?
            {
                return Ok(module);
            }
            match search.find_module(Language::Rhai, name, &asked.0)? {
                Ok(file) => {
                    let key = search.identity(&file.path).display().to_string();
                    vm.library.borrow_mut().found.insert(asked, key.clone());
                    let path = file.name();
                    return (vm.once(key, name, || vm.run_found(file))).map_err(|error| {
                        EvalAltResult::ErrorInModule(path, error, position).into()
                    });
                }
                Err(places) => tried = places,
            }
        }
        self.ask_resolver(name, position)
            .map_err(|error| match *error {
                EvalAltResult::ErrorModuleNotFound(missing, _)
                    if missing == name && !tried.is_empty() =>
                {
                    let why = format!("{name} ({})", tried.join(", "));
                    EvalAltResult::ErrorModuleNotFound(why, position).into()
                }
                other => other.into(),
            })
    }

    fn ask_resolver(&self, name: &str, position: Position) -> Outcome<Module> {
        let (vm, engine, importer) = (self.vm, self.engine, Path::new(self.source.as_str()));
        let resolver = engine.module_resolver();
        let folder = importer.parent().unwrap_or(Path::new(""));
        let path = folder.join(name).with_extension("rhai");
        let Some(ast) =
            with_parser_room(|| resolver.resolve_ast(engine, folder.to_str(), name, position))?
        else {
            let state = &mut self.rhai_state()?;
            state.always_search_scope = false;
            let mut module =
                resolver.resolve_raw(engine, state, &mut Scope::new(), name, position)?;
            if !module.is_indexed() {
                Shared::make_mut(&mut module).build_index();
            }
            vm.has_host_modules.set(true);
            return Ok(Module::Host(module));
        };
        let search = &vm.state.loader.search;
        let key = search.identity(&path).display().to_string();
        let path = path.display().to_string();
        let in_module = |error| EvalAltResult::ErrorInModule(path.clone(), error, position).into();
        let ast = ast.map_err(|error| match *error {
            EvalAltResult::ErrorInModule(_, inner, _) => in_module(inner),
            _ => error,
        })?;
        vm.once(key, name, || {
            let code = Rc::new(vm.code(&ast, &path, Role::Module)?);
            let scope = vm.scope_for(&code);
            vm.run_whole(&scope, &code)
                .map(|()| Module::File(Rc::clone(&scope.globals)))
        })
        .map_err(in_module)
    }
}

impl Runtime {
    fn imported(&self, key: &str, name: &str) -> Outcome<Option<Module>> {
        match self.library.borrow().imported.get(key) {
            Some(None) => {
                Err(format!("`{name}` imports itself, directly or through other files").into())
            }
            module => Ok(module.cloned().flatten()),
        }
    }

    fn once(
        &self,
        key: String,
        name: &str,
        run: impl FnOnce() -> Outcome<Module>,
    ) -> Outcome<Module> {
        if let Some(module) = self.imported(&key, name)? {
            return Ok(module);
        }
        self.library.borrow_mut().imported.insert(key.clone(), None);
        let module = run();
        let imported = &mut self.library.borrow_mut().imported;
        match &module {
            Ok(module) => imported.insert(key, Some(module.clone())),
            Err(_) => imported.remove(&key),
        };
        module
    }

    fn run_found(&self, file: File) -> Outcome<Module> {
        // Keep Rhai's own error, since converting it would lose whether `try` may catch it.
        let mut failure = None;
        let new_scope = |code| Ok(self.keep(self.scope_for(&*self.kept(code)?)));
        let mut statement = |scope, code, index| {
            let ran = self.execute(&self.kept(scope)?, &*self.kept::<Code>(code)?, Some(index));
            ran.map_err(|error| {
                failure = Some(error);
                Error::new("the module failed")
            })
        };
        let scope = run_module(&(self.strong() as _), file, new_scope, Some(&mut statement));
        match (failure, scope) {
            (Some(error), _) => Err(error),
            (None, Err(error)) if error.kind() == ErrorKind::Syntax => {
                let why = ParseErrorType::BadInput(LexError::Runtime(error.message()));
                let line = error.line().and_then(|it| u16::try_from(it).ok());
                let position = line.map_or(Position::NONE, |line| Position::new(line, 0));
                Err(EvalAltResult::ErrorParsing(why, position).into())
            }
            (None, Err(error)) => Err(error.into()),
            (None, Ok(scope)) => Ok(Module::File(Rc::clone(
                &self.kept::<load::Scope>(scope.token)?.globals,
            ))),
        }
    }
}
