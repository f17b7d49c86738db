//! Script files. `glue/scopes.py` does the work.

pub(super) mod reload;

use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::ffi::object;
use super::ffi::object::{Obj, py};
use super::types::shared as kit;
use super::vm::Interp;
use crate::backend::{Content, Event, Role, Scripts, SourceText};
use crate::binding::{Argument, Sink};
use crate::handle::Token;
use crate::sys::catch_panic;
use crate::vm::{File, run_module};
use crate::{Language, Object, Result};

/// A helper module, which is compiled once for the process.
fn glue(cell: &'static OnceLock<Py<PyAny>>, name: &str, source: &str) -> Result<&'static Obj> {
    let module = match cell.get() {
        Some(module) => module,
        None => {
            let module = kit::load(name, source)?.unbind();
            cell.get_or_init(|| module)
        }
    };
    Ok(module.bind(py()))
}

fn scopes() -> Result<&'static Obj> {
    static MODULE: OnceLock<Py<PyAny>> = OnceLock::new();
    glue(&MODULE, "<yaga scopes>", include_str!("../glue/scopes.py"))
}

fn outliner() -> Result<Obj> {
    static MODULE: OnceLock<Py<PyAny>> = OnceLock::new();
    let module = glue(
        &MODULE,
        "<yaga outline>",
        include_str!("../glue/outline.py"),
    )?;
    Ok(module.call_method0("Outliner")?)
}

pub(super) fn reloading() -> Result<&'static Obj> {
    static MODULE: OnceLock<Py<PyAny>> = OnceLock::new();
    glue(&MODULE, "<yaga reload>", include_str!("../glue/reload.py"))
}

/// Makes `import` ask the loader, after built-in modules and before `sys.path`.
pub(super) fn add_importer(session: &Obj) -> Result<()> {
    // This is now because its own imports must not find a script's file of the same name.
    reloading().and(outliner())?;
    let (find, run) = (wrap_pyfunction!(find, py())?, wrap_pyfunction!(run, py())?);
    let importer = scopes()?.call_method1("Importer", (session, find, run))?;
    Ok(session.setattr("importer", importer)?)
}

/// Gives a module's path and content, or else the folders of that name with a zero between them.
#[pyfunction]
fn find(name: &str, within: Option<Vec<PathBuf>>) -> PyResult<Option<(String, Option<Vec<u8>>)>> {
    let Some(vm) = Interp::current() else {
        return Ok(None);
    };
    let search = &vm.shared.loader.search;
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
    let vm = Interp::current().ok_or_else(super::error::no_vm)?;
    let (scope, bytes) = (vm.pin(&scope.into_bound(py()))?, bytes.to_vec());
    run_module(&vm.backend()?, File { path, bytes }, |_| Ok(scope), None)?;
    Ok(())
}

/// Python decodes bytes itself, by their `# coding:` line.
fn source_object(source: &SourceText) -> Result<Obj> {
    match source {
        SourceText::Decoded(text) => object::text(text),
        SourceText::Unmarked(bytes) => Ok(PyBytes::new(py(), bytes).into_any()),
    }
}

impl Interp {
    pub(super) fn attached<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let _gil = self.hold()?;
        catch_panic(body)
    }

    /// Calls a method of a pinned helper.
    pub(super) fn tell(&self, helper: Token, method: &str, args: &[Obj]) -> Result<Obj> {
        object::call(&object::member(&self.pinned(helper)?, method)?, args)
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
        self.attached(|| {
            let has_result = matches!(role, Role::Script | Role::Parameters);
            let code = match content {
                Content::Source(source) => scopes()?.call_method1(
                    "compile_text",
                    (source_object(source)?, name, has_result, outliner()?),
                )?,
                Content::Bytecode(bytes) => {
                    scopes()?.call_method1("load_bytecode", (PyBytes::new(py(), bytes), name))?
                }
            };
            Ok((self.pin(&code)?, code.getattr("events")?.extract()?))
        })
    }

    fn bytecode_version(&self) -> Result<String> {
        self.attached(|| Ok(scopes()?.call_method0("version")?.extract()?))
    }

    fn precompile(&self, name: &str, source: &SourceText) -> Result<Vec<u8>> {
        self.attached(|| {
            Ok(scopes()?
                .call_method1("precompile", (source_object(source)?, name, outliner()?))?
                .extract()?)
        })
    }

    fn new_scope(&self, code: Token, role: Role) -> Result<Object> {
        self.attached(|| {
            let is_on_disk = self.shared.loader.search.is_on_disk();
            let args = (self.pinned(code)?, role != Role::Run, is_on_disk);
            let session = self.session()?;
            // An extension module leaves `import` alone, and seldom runs a file.
            if self.shared.guest.get().is_some() && !session.hasattr("importer")? {
                add_importer(&session)?;
                session.getattr("importer")?.call_method0("withdraw")?;
            }
            let importer = object::member(&session, "importer")?;
            self.pin(&importer.call_method1("new_scope", args)?)
        })
    }

    fn begin_run(&self, scope: Token, code: Token, reload: Option<Token>) -> Result<()> {
        self.attached(|| {
            let args = [self.pinned(code)?, object::boolean(reload.is_some())];
            self.tell(scope, "begin", &args).map(drop)
        })
    }

    fn run_statement(&self, scope: Token, _: Token, index: usize) -> Result<bool> {
        self.attached(|| {
            let index = self.make(|out| out.int(index as i64))?;
            self.tell(scope, "run", &[index]).map(|_| false)
        })
    }

    fn end_run(&self, _: Token) -> Result<()> {
        Ok(())
    }

    fn variable(&self, scope: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        let _gil = self.hold()?;
        let value = object::entry_of(&self.namespace(scope)?, &object::text(name)?);
        value.map_or(Ok(false), |value| {
            result.accept(self.input(&value)).map(|()| true)
        })
    }

    fn set_variable(&self, scope: Token, name: &str, value: &dyn Argument) -> Result<()> {
        let _gil = self.hold()?;
        let value = self.make(|out| value.emit(out))?;
        let set = object::member(&self.namespace(scope)?, "__setitem__")?;
        object::call(&set, &[object::text(name)?, value]).map(drop)
    }

    fn result(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        let _gil = self.hold()?;
        if self.variable(scope, "__result__", result)? {
            return Ok(());
        }
        result.accept(self.input(&object::none()))
    }

    fn parameters(&self, scope: Token, result: &mut dyn Sink) -> Result<()> {
        let _gil = self.hold()?;
        result.accept(self.input(&self.tell(scope, "parameters", &[])?))
    }
}
