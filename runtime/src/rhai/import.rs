//! `import`, of installed modules and of files.

use std::path::Path;
use std::rc::Rc;

use rhai::module_resolvers::StaticModuleResolver;
use rhai::{
    EvalAltResult, EvalContext, ImmutableString, LexError, Module, ParseErrorType, Position, Scope,
    Shared,
};

use super::Outcome;
use super::engine::with_parser_room;
use super::load::{Code, Unit};
use super::node::Place;
use super::vm::Runtime;
use crate::load::{File, Role, run_module};
use crate::{Error, ErrorKind, Language};

impl Runtime {
    /// Finds the module `name`, and leaves it where the `import` statement will look first.
    pub(super) fn import(
        &self,
        context: &mut EvalContext,
        name: &str,
        from: &Place,
        alias: Option<&ImmutableString>,
        position: Position,
    ) -> Outcome<()> {
        let installed = self.installed_module(name);
        let mut module = match installed {
            Some(module) => module,
            None => self.import_file(context, name, from, position)?,
        };
        if !module.is_indexed() {
            Shared::make_mut(&mut module).build_index();
        }
        if let Some(alias) = alias.filter(|it| !it.is_empty()) {
            let mut library = self.library.borrow_mut();
            let imports = &mut library.files[from.file].imports;
            // Each instance of a `Script` imports the same again.
            if !imports
                .iter()
                .any(|it| it.0 == alias && Shared::ptr_eq(&it.1, &module))
            {
                imports.retain(|it| it.0 != alias);
                imports.push((alias.clone(), Shared::clone(&module)));
                library.outdate();
            }
        }
        let mut resolver = StaticModuleResolver::new();
        resolver.insert(name, Module::clone(&module));
        context.global_runtime_state_mut().embedded_module_resolver = Some(resolver.into());
        Ok(())
    }

    /// A nested module is `"outer/inner"`, as a file in a folder would be.
    fn installed_module(&self, name: &str) -> Option<Shared<Module>> {
        let (library, mut parts) = (self.library.borrow(), name.split('/'));
        let top = library.installed.get(parts.next()?)?;
        let nested = parts.try_fold(&**top, |outer, part| outer.get_sub_module(part))?;
        Some(match std::ptr::eq(nested, &**top) {
            true => Shared::clone(top),
            false => nested.clone().into(),
        })
    }

    /// Asks the loader, and then the engine's resolver. A host's own engine goes without the
    /// loader until the host says where scripts are.
    fn import_file(
        &self,
        context: &mut EvalContext,
        name: &str,
        from: &Place,
        position: Position,
    ) -> Outcome<Shared<Module>> {
        let (search, mut tried) = (&self.shared.loader.search, Vec::new());
        if search.is_configured() || !self.is_borrowed.get() {
            let importer = (from.name != "<string>").then(|| Path::new(from.name.as_str()));
            let asked = (search.module_folders(importer), name.to_owned());
            // Each instance of a `Script` asks again, and must not cost a search.
            if let Some(key) = self.library.borrow().found.get(&asked)
                && let Some(module) = self.imported(key, name)?
            {
                return Ok(module);
            }
            match search.find_module(Language::Rhai, name, &asked.0)? {
                Ok(file) => {
                    let key = search.identity(&file.path).display().to_string();
                    self.library.borrow_mut().found.insert(asked, key.clone());
                    let path = file.name();
                    return self
                        .once(key, name, || self.run_found(context, file))
                        .map_err(|error| {
                            EvalAltResult::ErrorInModule(path, error, position).into()
                        });
                }
                Err(places) => tried = places,
            }
        }
        self.resolve(context, name, from, position)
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

    fn imported(&self, key: &str, name: &str) -> Outcome<Option<Shared<Module>>> {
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
    ) -> Outcome<Shared<Module>> {
        if let Some(module) = self.imported(&key, name)? {
            return Ok(module);
        }
        self.library.borrow_mut().imported.insert(key.clone(), None);
        let module = run().map(Shared::new);
        let imported = &mut self.library.borrow_mut().imported;
        match &module {
            Ok(module) => imported.insert(key, Some(Shared::clone(module))),
            Err(_) => imported.remove(&key),
        };
        module
    }

    fn run_found(&self, context: &mut EvalContext, file: File) -> Outcome<Module> {
        // Rhai's own error is kept aside, since only that can say that it must not be caught.
        let mut outcome = None;
        let tracked = run_module(&(self.strong() as _), file, |code| {
            let code = self.kept::<Code>(code)?;
            let unit = self.unit_for(&code);
            match outcome.insert(self.run_module(context, &unit, &code)) {
                Ok(_) => Ok(self.keep(unit)),
                Err(_) => Err(Error::new("the module failed")),
            }
        });
        match (outcome, tracked) {
            (Some(outcome), _) => outcome,
            (None, Err(error)) if error.kind() == ErrorKind::Syntax => {
                let why = ParseErrorType::BadInput(LexError::Runtime(error.message()));
                let line = error.line().and_then(|it| u16::try_from(it).ok());
                let position = line.map_or(Position::NONE, |line| Position::new(line, 0));
                Err(EvalAltResult::ErrorParsing(why, position).into())
            }
            (None, other) => Ok(other.map(|_| Module::new())?),
        }
    }

    fn run_module(
        &self,
        context: &mut EvalContext,
        unit: &Rc<Unit>,
        code: &Rc<Code>,
    ) -> Outcome<Module> {
        self.execute(unit, code, Some(context.global_runtime_state_mut()))?;
        unit.survey(code);
        Ok(unit.exports(code))
    }

    fn resolve(
        &self,
        context: &mut EvalContext,
        name: &str,
        from: &Place,
        position: Position,
    ) -> Outcome<Shared<Module>> {
        let (engine, importer) = (context.engine(), Path::new(from.name.as_str()));
        let (resolver, folder) = (
            engine.module_resolver(),
            importer.parent().unwrap_or(Path::new("")),
        );
        let path = folder.join(name).with_extension("rhai");
        let Some(ast) =
            with_parser_room(|| resolver.resolve_ast(engine, folder.to_str(), name, position))
        else {
            let global = context.global_runtime_state_mut();
            return resolver.resolve_raw(engine, global, &mut Scope::new(), name, position);
        };
        let key = self
            .shared
            .loader
            .search
            .identity(&path)
            .display()
            .to_string();
        let path = path.display().to_string();
        let in_module = |error| EvalAltResult::ErrorInModule(path.clone(), error, position).into();
        let ast = ast.map_err(|error| match *error {
            EvalAltResult::ErrorInModule(_, inner, _) => in_module(inner),
            _ => error,
        })?;
        self.once(key, name, || {
            let code = Rc::new(self.code(&ast, &path, Role::Module)?);
            self.run_module(context, &self.unit_for(&code), &code)
        })
        .map_err(in_module)
    }
}
