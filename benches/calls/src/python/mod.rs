//! Python's bindings. They share the one interpreter, each with its own copy of the cases.

mod bare;
mod by_hand;

use std::ffi::CString;

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Options;
use crate::case::{Binding, OURS, Result, Run};
use crate::measure::{Row, measure};

pub fn run(options: &Options) -> Result<Vec<Row>> {
    let vm = yaga::Vm::python()?;
    vm.install(crate::game::module())?;
    vm.with_python(|main| {
        let py = main.py();
        let bindings = [
            binding(OURS, py.import("game")?),
            binding(
                "pyo3",
                pyo3::wrap_pymodule!(by_hand::game)(py).into_bound(py),
            ),
            #[cfg(feature = "nanobind")]
            binding("nanobind", nanobind(py)?),
            Binding {
                has: |case| case == "function",
                ..binding("c-api", bare::module(py)?)
            },
        ];
        Ok(measure("python", &bindings, options))
    })?
}

fn binding<'py>(name: &'static str, module: Bound<'py, PyModule>) -> Binding<'py> {
    Binding::new(name, move |case| match (name, case) {
        ("pyo3", "nested") => prepare(&module, "nested_by_copy"),
        _ => prepare(&module, case),
    })
}

/// Compiles the cases afresh, so that no binding finds code that CPython specialised for another.
fn prepare<'py>(game: &Bound<'py, PyModule>, case: &str) -> Result<Run<'py>> {
    let py = game.py();
    py.import("sys")?
        .getattr("modules")?
        .set_item("game", game)?;
    // An earlier case's crowd would slow this one's collections.
    py.import("gc")?.call_method0("collect")?;
    let globals = PyDict::new(py);
    let source = CString::new(include_str!("../../scripts/cases.py"))?;
    py.run(&source, Some(&globals), None)?;
    let run = globals.as_any().get_item(format!("case_{case}"))?.call0()?;
    Ok(Box::new(move |n| Ok(run.call1((n,))?.extract()?)))
}

#[cfg(feature = "nanobind")]
fn nanobind(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    let path = py.import("sys")?.getattr("path")?;
    path.call_method1("append", (env!("OUT_DIR"),))?;
    py.import("nanobind_game")
}
