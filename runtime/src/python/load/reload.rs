//! Python's part in a reload. `glue/reload.py` does the work.

use pyo3::types::{PyDict, PyList, PyModule};

use crate::Object;
use crate::backend::{EachPart, Found, Patched, Reloads, Shape, Sort};
use crate::binding::Argument;
use crate::handle::Token;
use crate::python::prelude::*;

/// In the order of the constants in `glue/reload.py`.
const SORTS: [Sort; 7] = [
    Sort::Table,
    Sort::Copied,
    Sort::Class,
    Sort::Function,
    Sort::Constant,
    Sort::Opaque,
    Sort::Foreign,
];

impl Interp {
    fn value_of(&self, value: &Object) -> Result<Obj> {
        (value.0.as_ref()).map_or_else(|| Ok(self.none()), |it| self.pinned(it.token))
    }

    /// Pins the item of a tuple that has one or none.
    fn pin_found(&self, found: &Obj) -> Result<Option<Object>> {
        match object::tuple_items(found).first() {
            Some(it) if it.is_none() => Ok(Some(Object::default())),
            value => value.map(|it| self.pin(it)).transpose(),
        }
    }

    /// `first`, and then the value if there is one.
    fn with_value(&self, mut first: Vec<Obj>, value: Option<&Object>) -> Result<Vec<Obj>> {
        first.extend(value.map(|it| self.value_of(it)).transpose()?);
        Ok(first)
    }
}

impl Reloads for Interp {
    fn find(&self, scope: Token, place: &[String], _: bool) -> Result<Found> {
        self.with_gil(|| {
            let found = self.call_pinned(scope, "find", &[self.text(&place[0])?])?;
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
        self.with_gil(|| {
            let args = self.with_value(vec![self.text(name)?], value)?;
            self.call_pinned(scope, "assign", &args).map(drop)
        })
    }

    fn shape(&self, value: Token) -> Result<Shape> {
        self.with_gil(|| {
            let mut value = self.pinned(value)?;
            let is_plain =
                value.is_exact_instance_of::<PyList>() || value.is_exact_instance_of::<PyDict>();
            let (sort, tag, base) = if is_plain || self.native(&value).is_ok_and(|it| it.is_some())
            {
                (0, 0, value.get_type_ptr().addr())
            } else {
                glue::RELOAD
                    .call("shape", std::slice::from_ref(&value))?
                    .extract::<(usize, i64, usize)>()?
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
        self.with_gil(|| {
            let container = self.pinned(container)?;
            if container.is_exact_instance_of::<PyList>() {
                return self.input(&container).items(|_, item| visit(None, item));
            }
            if container.is_exact_instance_of::<PyDict>() {
                return (self.input(&container)).entries(&mut |key, value| visit(Some(key), value));
            }
            let (items, entries): (Vec<Obj>, Vec<(Obj, Obj)>) =
                glue::RELOAD.call("parts", &[container])?.extract()?;
            items
                .iter()
                .try_for_each(|it| visit(None, self.input(it)))?;
            (entries.iter()).try_for_each(|it| visit(Some(self.input(&it.0)), self.input(&it.1)))
        })
    }

    fn entry(&self, container: Token, key: &str) -> Result<Option<Object>> {
        self.with_gil(|| {
            let args = [self.pinned(container)?, self.text(key)?];
            self.pin_found(&glue::RELOAD.call("entry", &args)?)
        })
    }

    fn set_entry(
        &self,
        container: Token,
        key: &dyn Argument,
        value: Option<&Object>,
    ) -> Result<()> {
        self.with_gil(|| {
            let first = vec![self.pinned(container)?, self.make(|out| key.emit(out))?];
            glue::RELOAD
                .call("set_entry", &self.with_value(first, value)?)
                .map(drop)
        })
    }

    fn with_items(&self, container: Token, items: &[Object]) -> Result<Object> {
        self.with_gil(|| {
            let items: Result<Vec<_>> = items.iter().map(|it| self.value_of(it)).collect();
            let items = PyList::new(py(), items?)?.into_any();
            self.pin(&glue::RELOAD.call("with_items", &[self.pinned(container)?, items])?)
        })
    }

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object> {
        self.with_gil(|| {
            let set_closure = wrap_pyfunction!(object::set_closure, py())?.into_any();
            let args = [self.pinned(old)?, self.pinned(new)?, set_closure];
            self.pin(&glue::RELOAD.call("Reload", &args)?)
        })
    }

    fn addresses(&self, reload: Token) -> Result<Vec<usize>> {
        self.with_gil(|| Ok(self.call_pinned(reload, "addresses", &[])?.extract()?))
    }

    fn patch(&self, reload: Token, _: &[Token], pairs: &[(usize, usize)]) -> Result<Patched> {
        self.with_gil(|| {
            let pairs = PyList::new(py(), pairs)?.into_any();
            let (recoded, unpatched, running) =
                self.call_pinned(reload, "patch", &[pairs])?.extract()?;
            Ok(Patched {
                moved: Vec::new(),
                recoded,
                unpatched,
                running,
            })
        })
    }

    fn end_reload(&self, reload: Token, twins: &[(Object, Object)], succeeded: bool) -> Result<()> {
        self.with_gil(|| {
            let values = twins.iter().flat_map(|it| [&it.0, &it.1]);
            let values = values.map(|it| self.value_of(it));
            let args = [Ok(self.boolean(succeeded))].into_iter().chain(values);
            self.call_pinned(reload, "end", &args.collect::<Result<Vec<_>>>()?)
                .map(drop)
        })
    }
}
