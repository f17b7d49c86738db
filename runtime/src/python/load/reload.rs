//! Python's part in a reload. `glue/reload.py` does the work.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyModule, PyTuple};

use super::reloading;
use crate::backend::{EachPart, Found, Patched, Reloads, Shape, Sort};
use crate::binding::Argument;
use crate::handle::Token;
use crate::python::ffi::object;
use crate::python::ffi::object::{Obj, py};
use crate::python::vm::Interp;
use crate::{Object, Result};

/// As the glue numbers them.
const SORTS: [Sort; 7] = [
    Sort::Table,
    Sort::Copied,
    Sort::Class,
    Sort::Function,
    Sort::Constant,
    Sort::Opaque,
    Sort::Foreign,
];

fn glue(function: &str, args: &[Obj]) -> Result<Obj> {
    object::call(&object::member(reloading()?, function)?, args)
}

/// Python code cannot give a function other cells. The caller gives it code that fits them next.
#[pyfunction]
fn set_closure(
    function: &Bound<'_, pyo3::types::PyFunction>,
    cells: &Bound<'_, PyTuple>,
) -> PyResult<()> {
    let none = object::none();
    let cells = if cells.is_empty() {
        none.as_ptr()
    } else {
        cells.as_ptr()
    };
    // SAFETY: both are alive, and of the types that it takes.
    Ok(object::check(unsafe {
        pyo3::ffi::PyFunction_SetClosure(function.as_ptr(), cells)
    })?)
}

impl Interp {
    fn value_of(&self, value: &Object) -> Result<Obj> {
        (value.0.as_ref()).map_or_else(|| Ok(object::none()), |it| self.pinned(it.token))
    }

    /// Pins the item of a tuple that has one or none.
    fn pin_found(&self, found: &Obj) -> Result<Option<Object>> {
        let value = object::tuple_items(found).first();
        (value.map(|it| {
            if it.is_none() {
                Ok(Object::default())
            } else {
                self.pin(it)
            }
        }))
        .transpose()
    }

    /// `first`, and then the value if there is one.
    fn with_value(&self, mut first: Vec<Obj>, value: Option<&Object>) -> Result<Vec<Obj>> {
        first.extend(value.map(|it| self.value_of(it)).transpose()?);
        Ok(first)
    }
}

impl Reloads for Interp {
    fn find(&self, scope: Token, place: &[String], _: bool) -> Result<Found> {
        self.attached(|| {
            let found = self.tell(scope, "find", &[object::text(&place[0])?])?;
            let (scope, is_inherited, value): (usize, bool, Obj) = found.extract()?;
            Ok(Found {
                is_inherited,
                scope,
                name: None,
                depth: 1,
                value: self.pin_found(&value)?,
            })
        })
    }

    fn set_top_level(&self, scope: Token, name: &str, value: Option<&Object>) -> Result<()> {
        self.attached(|| {
            let args = self.with_value(vec![object::text(name)?], value)?;
            self.tell(scope, "assign", &args).map(drop)
        })
    }

    fn shape(&self, value: Token) -> Result<Shape> {
        self.attached(|| {
            let mut value = self.pinned(value)?;
            let is_plain =
                value.is_exact_instance_of::<PyList>() || value.is_exact_instance_of::<PyDict>();
            let (sort, tag, base) = if is_plain || self.native(&value).is_ok_and(|it| it.is_some())
            {
                (0, 0, object::type_of(&value).addr())
            } else {
                glue("shape", std::slice::from_ref(&value))?.extract::<(usize, i64, usize)>()?
            };
            // A module is known by its variables, as its own file knows it.
            if let Ok(module) = value.cast::<PyModule>() {
                value = module.dict().into_any();
            }
            Ok(Shape {
                sort: SORTS[sort],
                address: value.as_ptr().addr(),
                tag: tag.cast_unsigned(),
                base,
            })
        })
    }

    fn parts(&self, container: Token, visit: EachPart<'_>) -> Result<()> {
        self.attached(|| {
            let container = self.pinned(container)?;
            if container.is_exact_instance_of::<PyList>() {
                return self.input(&container).items(|_, item| visit(None, item));
            }
            if container.is_exact_instance_of::<PyDict>() {
                return (self.input(&container)).entries(&mut |key, value| visit(Some(key), value));
            }
            let (items, entries): (Vec<Obj>, Vec<(Obj, Obj)>) =
                glue("parts", &[container])?.extract()?;
            items
                .iter()
                .try_for_each(|it| visit(None, self.input(it)))?;
            (entries.iter()).try_for_each(|it| visit(Some(self.input(&it.0)), self.input(&it.1)))
        })
    }

    fn entry(&self, container: Token, key: &str) -> Result<Option<Object>> {
        self.attached(|| {
            self.pin_found(&glue(
                "entry",
                &[self.pinned(container)?, object::text(key)?],
            )?)
        })
    }

    fn set_entry(
        &self,
        container: Token,
        key: &dyn Argument,
        value: Option<&Object>,
    ) -> Result<()> {
        self.attached(|| {
            let first = vec![self.pinned(container)?, self.make(|out| key.emit(out))?];
            glue("set_entry", &self.with_value(first, value)?).map(drop)
        })
    }

    fn with_items(&self, container: Token, items: &[Object]) -> Result<Object> {
        self.attached(|| {
            let items = items
                .iter()
                .map(|it| self.value_of(it))
                .collect::<Result<Vec<_>>>()?;
            let items = PyList::new(py(), items)?.into_any();
            self.pin(&glue("with_items", &[self.pinned(container)?, items])?)
        })
    }

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object> {
        self.attached(|| {
            let set_closure = wrap_pyfunction!(set_closure, py())?.into_any();
            self.pin(&glue(
                "Reload",
                &[self.pinned(old)?, self.pinned(new)?, set_closure],
            )?)
        })
    }

    fn addresses(&self, reload: Token) -> Result<Vec<usize>> {
        self.attached(|| Ok(self.tell(reload, "addresses", &[])?.extract()?))
    }

    fn patch(&self, reload: Token, _: &[Token], pairs: &[(usize, usize)]) -> Result<Patched> {
        self.attached(|| {
            let pairs = PyList::new(py(), pairs)?.into_any();
            let (recoded, unpatched, running) = self.tell(reload, "patch", &[pairs])?.extract()?;
            Ok(Patched {
                moved: Vec::new(),
                recoded,
                unpatched,
                running,
            })
        })
    }

    fn end_reload(&self, reload: Token, twins: &[(Object, Object)], succeeded: bool) -> Result<()> {
        self.attached(|| {
            let values = twins
                .iter()
                .flat_map(|it| [&it.0, &it.1])
                .map(|it| self.value_of(it));
            let args = [Ok(object::boolean(succeeded))].into_iter().chain(values);
            self.tell(reload, "end", &args.collect::<Result<Vec<_>>>()?)
                .map(drop)
        })
    }
}
