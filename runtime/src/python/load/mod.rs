//! Script files. `glue/scopes.py` does the work.

#[cfg(feature = "reload")]
pub(super) mod reload;

use std::path::PathBuf;

use pyo3::types::PyBytes;

use crate::backend::{Content, Event, Role, Scripts, SourceText};
use crate::binding::{Argument, Sink};
use crate::handle::Token;
use crate::python::prelude::*;
use crate::sys::catch_panic;
use crate::vm::{File, run_module};
use crate::{Language, Object};

fn outliner() -> Result<Obj> {
    glue::OUTLINE.call("Outliner", &[])
}

/// Makes `import` ask the loader, after built-in modules and before `sys.path`.
pub(super) fn add_importer(session: &Obj) -> Result<()> {
    // These load first, so that their own imports cannot find a script's file of the same name.
    glue::RELOAD.load().and(glue::OUTLINE.load())?;
    let (find, run) = (wrap_pyfunction!(find, py())?, wrap_pyfunction!(run, py())?);
    let importer = glue::SCOPES.call_with("Importer", (session, find, run))?;
    Ok(session.setattr("importer", importer)?)
}

/// Gives a module's path and content, or else the folders of that name separated by NULs.
#[pyfunction]
fn find(name: &str, within: Option<Vec<PathBuf>>) -> PyResult<Option<(String, Option<Vec<u8>>)>> {
    let Some(vm) = Interp::current() else {
        return Ok(None);
    };
    let search = &vm.state.loader.search;
    let folders = within.unwrap_or_else(|| search.module_folders(None));
    if let Ok(file) = search.find_module(Language::Python, name, &folders)? {
        return Ok(Some((file.name(), Some(file.bytes))));
    }
    let may_be_folder = search.is_on_disk() && !name.is_empty() && !name.contains(['/', '\\', ':']);
    let places = folders.iter().map(|it| it.join(name));
    let places = places.filter(|it| may_be_folder && it.is_dir());
    let places: Vec<_> = places.map(|it| it.display().to_string()).collect();
    Ok((!places.is_empty()).then(|| (places.join("\0"), None)))
}

#[pyfunction]
fn run(path: PathBuf, bytes: &[u8], scope: Py<PyAny>) -> PyResult<()> {
    let vm = Interp::current().ok_or_else(super::ffi::layout::outlived)?;
    let (scope, bytes) = (vm.pin(&scope.into_bound(py()))?, bytes.to_vec());
    run_module(&vm.backend()?, File { path, bytes }, |_| Ok(scope), None)?;
    Ok(())
}

/// Python decodes bytes itself, by their `# coding:` line.
fn source_object(source: &SourceText) -> Result<Obj> {
    match source {
        SourceText::Decoded(text) => object::text(py(), text),
        SourceText::Unmarked(bytes) => Ok(PyBytes::new(py(), bytes).into_any()),
    }
}

impl Interp {
    /// Runs `body` with the GIL, and turns a panic into an error.
    pub(super) fn with_gil<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.hold(|| catch_panic(body))
    }

    /// Calls a method of a pinned helper.
    pub(super) fn call_pinned(&self, helper: Token, method: &str, args: &[Obj]) -> Result<Obj> {
        object::call_member(&self.pinned(helper)?, method, args)
    }

    fn namespace(&self, scope: Token) -> Result<Obj> {
        object::member(&self.pinned(scope)?, "namespace")
    }
}

impl Scripts for Interp {
    fn compile(
        &self,
        name: &str,
        content: Content<'_>,
        role: Role,
        _: bool,
    ) -> Result<(Object, Vec<Event>)> {
        self.with_gil(|| {
            let has_result = matches!(role, Role::Script | Role::Parameters);
            let code = match content {
                Content::Source(source) => {
                    let args = (source_object(source)?, name, has_result, outliner()?);
                    glue::SCOPES.call_with("compile_text", args)?
                }
                Content::Bytecode(bytes) => {
                    glue::SCOPES.call_with("load_bytecode", (PyBytes::new(py(), bytes), name))?
                }
            };
            Ok((self.pin(&code)?, code.getattr("events")?.extract()?))
        })
    }

    fn bytecode_version(&self) -> Result<String> {
        self.with_gil(|| Ok(glue::SCOPES.call("version", &[])?.extract()?))
    }

    fn precompile(&self, name: &str, source: &SourceText) -> Result<Vec<u8>> {
        self.with_gil(|| {
            let args = (source_object(source)?, name, outliner()?);
            Ok(glue::SCOPES.call_with("precompile", args)?.extract()?)
        })
    }

    fn new_scope(&self, code: Token, role: Role) -> Result<Object> {
        self.with_gil(|| {
            let is_on_disk = self.state.loader.search.is_on_disk();
            let args = (self.pinned(code)?, role != Role::Run, is_on_disk);
            let session = self.session()?;
            // An extension module leaves `import` alone, and seldom runs a file.
            if self.state.guest.get().is_some() && !session.hasattr("importer")? {
                add_importer(&session)?;
                session.getattr("importer")?.call_method0("withdraw")?;
            }
            let importer = object::member(&session, "importer")?;
            self.pin(&importer.call_method1("new_scope", args)?)
        })
    }

    fn begin_run(&self, scope: Token, code: Token, reload: Option<Token>) -> Result<()> {
        self.with_gil(|| {
            let args = [self.pinned(code)?, self.boolean(reload.is_some())];
            self.call_pinned(scope, "begin", &args).map(drop)
        })
    }

    fn run_statement(&self, scope: Token, _: Token, index: usize) -> Result<bool> {
        self.with_gil(|| {
            let index = self.make(|out| out.int(index as i64))?;
            self.call_pinned(scope, "run", &[index]).map(|_| false)
        })
    }

    fn end_run(&self, _: Token) -> Result<()> {
        self.state.report_near_misses();
        Ok(())
    }

    fn variable(&self, scope: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        self.hold(|| {
            let value = object::entry_of(&self.namespace(scope)?, &self.text(name)?);
            value.map_or(Ok(false), |value| {
                result.accept(self.input(&value)).map(|()| true)
            })
        })
    }

    fn function_names(&self, scope: Token) -> Result<Vec<String>> {
        self.with_gil(|| {
            Ok(glue::CONSOLE
                .call("function_names", &[self.namespace(scope)?])?
                .extract()?)
        })
    }

    fn set_variable(&self, scope: Token, name: &str, value: &dyn Argument) -> Result<()> {
        self.hold(|| {
            let value = self.make(|out| value.emit(out))?;
            let args = [self.text(name)?, value];
            object::call_member(&self.namespace(scope)?, "__setitem__", &args).map(drop)
        })
    }

    fn result(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        self.hold(|| {
            if self.variable(scope, "__result__", result)? {
                return Ok(());
            }
            result.accept(self.input(&self.none()))
        })
    }

    fn parameters(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        self.hold(|| result.accept(self.input(&self.call_pinned(scope, "parameters", &[])?)))
    }
}
