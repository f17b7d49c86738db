//! Script files. `glue/units.py` and `glue/reload.py` do the work.

use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::kit;
use super::object::{self, Obj, py};
use super::vm::Interp;
use crate::error::contain;
use crate::load::{Content, File, LARGEST_SETTING, Role, Scripts, run_module};
use crate::script::{Argument, Sink, Token};
use crate::vm::SourceText;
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

fn units() -> Result<&'static Obj> {
    static MODULE: OnceLock<Py<PyAny>> = OnceLock::new();
    glue(&MODULE, "<yaga units>", include_str!("glue/units.py"))
}

fn reloading() -> Result<&'static Obj> {
    static MODULE: OnceLock<Py<PyAny>> = OnceLock::new();
    glue(&MODULE, "<yaga reload>", include_str!("glue/reload.py"))
}

/// Makes `import` ask the loader, after built-in modules and before `sys.path`.
pub(super) fn add_importer(session: &Obj) -> Result<()> {
    // This is now because its own imports must not find a script's file of the same name.
    reloading()?;
    let (find, run) = (wrap_pyfunction!(find, py())?, wrap_pyfunction!(run, py())?);
    let importer = units()?.call_method1("Importer", (session, find, run, LARGEST_SETTING))?;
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
fn run(path: PathBuf, bytes: &[u8], unit: Py<PyAny>) -> PyResult<()> {
    let vm = Interp::current().ok_or_else(super::error::no_vm)?;
    let (unit, bytes) = (vm.pin(&unit.into_bound(py()))?, bytes.to_vec());
    run_module(&vm.backend()?, File { path, bytes }, |code| {
        vm.run_unit(unit.require()?.token, code).map(|()| unit)
    })?;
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
    fn attached<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let _gil = self.hold()?;
        contain(body)
    }

    /// Calls a method of a pinned helper.
    fn tell(&self, helper: Token, method: &str, args: &[Obj]) -> Result<Obj> {
        object::call(&object::member(&self.pinned(helper)?, method)?, args)
    }

    fn namespace(&self, unit: Token) -> Result<Obj> {
        object::member(&self.pinned(unit)?, "namespace")
    }
}

impl Scripts for Interp {
    fn compile(&self, name: &str, content: Content<'_>, role: Role) -> Result<Object> {
        self.attached(|| {
            let has_result = matches!(role, Role::Script | Role::Parameters);
            self.pin(&match content {
                Content::Source(source) => units()?
                    .call_method1("compile_text", (source_object(source)?, name, has_result))?,
                Content::Bytecode(bytes) => {
                    units()?.call_method1("load_bytecode", (PyBytes::new(py(), bytes), name))?
                }
            })
        })
    }

    fn bytecode_version(&self) -> Result<String> {
        self.attached(|| Ok(units()?.call_method0("version")?.extract()?))
    }

    fn precompile(&self, name: &str, source: &SourceText) -> Result<Vec<u8>> {
        self.attached(|| {
            Ok(units()?
                .call_method1("precompile", (source_object(source)?, name))?
                .extract()?)
        })
    }

    fn new_unit(&self, code: Token, role: Role) -> Result<Object> {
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
            self.pin(&importer.call_method1("new_unit", args)?)
        })
    }

    fn run_unit(&self, unit: Token, code: Token) -> Result<()> {
        self.attached(|| self.tell(unit, "run", &[self.pinned(code)?]).map(drop))
    }

    fn variable(&self, unit: Token, name: &str, result: &mut dyn Sink) -> Result<bool> {
        let _gil = self.hold()?;
        let value = object::entry_of(&self.namespace(unit)?, &object::text(name)?);
        value.map_or(Ok(false), |value| {
            result.accept(self.input(&value)).map(|()| true)
        })
    }

    fn set_variable(&self, unit: Token, name: &str, value: &dyn Argument) -> Result<()> {
        let _gil = self.hold()?;
        let value = self.make(|out| value.emit(out))?;
        let set = object::member(&self.namespace(unit)?, "__setitem__")?;
        object::call(&set, &[object::text(name)?, value]).map(drop)
    }

    fn result(&self, unit: Token, result: &mut dyn Sink) -> Result<()> {
        let _gil = self.hold()?;
        if self.variable(unit, "__result__", result)? {
            return Ok(());
        }
        result.accept(self.input(&object::none()))
    }

    fn parameters(&self, unit: Token, result: &mut dyn Sink) -> Result<()> {
        let _gil = self.hold()?;
        result.accept(self.input(&self.tell(unit, "parameters", &[])?))
    }

    fn begin_reload(&self, _: Token, new: Token) -> Result<Object> {
        self.attached(|| {
            self.pin(&reloading()?.call_method1("Reload", (self.pinned(new)?, units()?))?)
        })
    }

    fn rerun(&self, reload: Token, unit: Token) -> Result<()> {
        self.attached(|| self.tell(reload, "rerun", &[self.pinned(unit)?]).map(drop))
    }

    fn end_reload(&self, reload: Token, succeeded: bool) -> Result<()> {
        self.attached(|| {
            self.tell(reload, "end", &[object::boolean(succeeded)])
                .map(drop)
        })
    }
}
