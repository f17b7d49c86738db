//! Views of sequences and maps, and iterators. `glue/views.py` builds the rest on these.

use std::ffi::c_int;
use std::ops::Range;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyList;
use pyo3::types::slice::{PySlice, PySliceIndices};

use super::builtin;
use super::builtin::Builtin;
use super::shared::{BASE, INTERNAL, kit};
use crate::binding::{Native, RecordKind, View};
use crate::python::error::{entry, entry_status};
use crate::python::ffi::layout::{Shell, outlived};
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj, none, py};
use crate::python::ffi::payload::Payload;
use crate::python::vm::Interp;
use crate::{Error, ErrorKind, Result};

static SEQUENCE: [Builtin; 4] = [
    Builtin {
        name: "append",
        arity: 2,
        run: |vm, args| vm.view(&args[0])?.push(vm.input(&args[1])).map(|()| none()),
    },
    Builtin {
        name: "insert",
        arity: 3,
        run: insert,
    },
    Builtin {
        name: "clear",
        arity: 1,
        run: clear,
    },
    Builtin {
        name: "_permute",
        arity: 2,
        run: |vm, args| {
            // Extracting a `Vec` would reserve whatever length the object claims.
            let order = args[1].cast::<PyList>().map_err(PyErr::from)?;
            let order: PyResult<Vec<_>> = order.iter().map(|it| it.extract()).collect();
            vm.view(&args[0])?.permute(&order?).map(|()| none())
        },
    },
];

static MAP: [Builtin; 2] = [
    Builtin {
        name: "_keys",
        arity: 1,
        run: |vm, args| vm.make(|out| vm.view(&args[0])?.keys(out)),
    },
    Builtin {
        name: "clear",
        arity: 1,
        run: clear,
    },
];

pub fn sequence_type(value: &Obj, views: &Obj, method: &Obj) -> Result<Obj> {
    let spec = Shell::spec("yaga.NativeSequence", 0, BASE | INTERNAL)
        .slot(ffi::Py_sq_length, len as _)
        .slot(ffi::Py_sq_item, item_at as _)
        .slot(ffi::Py_mp_subscript, get_items as _)
        .slot(ffi::Py_mp_ass_subscript, set_items as _)
        .slot(ffi::Py_tp_iter, ffi::PySeqIter_New as _);
    // SAFETY: each slot has the type that its name calls for.
    let base = unsafe { spec.build(Some(value)) }?;
    builtin::add(&base, method, &SEQUENCE)?;
    Ok(views.call_method1("sequence_view", (base,))?)
}

pub fn map_type(value: &Obj, views: &Obj, method: &Obj) -> Result<Obj> {
    let spec = Shell::spec("yaga.NativeMap", 0, BASE | INTERNAL)
        .slot(ffi::Py_mp_length, len as _)
        .slot(ffi::Py_sq_contains, has_key as _)
        .slot(ffi::Py_mp_subscript, get_entry as _)
        .slot(ffi::Py_mp_ass_subscript, set_entry as _);
    // SAFETY: each slot has the type that its name calls for.
    let base = unsafe { spec.build(Some(value)) }?;
    builtin::add(&base, method, &MAP)?;
    Ok(views.call_method1("map_view", (base,))?)
}

pub fn iterator_type(native: &Obj) -> Result<Obj> {
    /// Null without an exception ends the loop.
    extern "C" fn next(this: Lent<'_>) -> Option<Obj> {
        entry(|vm| {
            let node = Shell::of(&this)
                .and_then(|shell| shell.node(vm))
                .ok_or_else(outlived)?;
            let cursor = match &*node.payload.borrow() {
                Payload::Cursor(cursor) => cursor.clone(),
                _ => return Err(Error::of(ErrorKind::Type, "expected a native iterator")),
            };
            vm.make_some(|out| cursor.next(out))
        })?
    }
    extern "C" fn repr(_: Lent<'_>) -> Option<Obj> {
        entry(|_| object::text("<iterator>"))
    }
    let spec = Shell::spec("yaga.Iterator", 0, INTERNAL | ffi::Py_TPFLAGS_IMMUTABLETYPE)
        .slot(ffi::Py_tp_repr, repr as _)
        .slot(ffi::Py_tp_iter, ffi::PyObject_SelfIter as _)
        .slot(ffi::Py_tp_iternext, next as _);
    // SAFETY: the slots are a `reprfunc`, a `getiterfunc` and an `iternextfunc`.
    unsafe { spec.build(Some(native)) }
}

impl Interp {
    pub(crate) fn view_value(&self, view: View) -> Result<Obj> {
        // One place is one object for as long as a script holds it, so `is` works.
        if !view.is_unique()
            && let Some(carrier) = self.nodes.carrier(&view)
        {
            return Ok(carrier);
        }
        let ty = match view.record() {
            Some(record) if record.kind == RecordKind::Exception => {
                return self.exception_value(record, view);
            }
            Some(record) => self.record_type(record)?,
            None if view.is_map() => kit().map().clone(),
            None => kit().sequence().clone(),
        };
        let owner = view
            .owner()
            .and_then(|owner| Some(self.wrapper(&owner, owner.class()?)))
            .transpose()?;
        // SAFETY: none of those types has a `__dict__`.
        unsafe { Shell::holding(self, &ty, Payload::View(view), owner) }
    }

    fn view(&self, object: &Obj) -> Result<View> {
        match self.this(object)? {
            Native::View(view) if view.record().is_none() => Ok(view),
            _ => Err(self.input(object).mismatch("a view of a sequence or map")),
        }
    }
}

extern "C" fn len(this: Lent<'_>) -> isize {
    entry(|vm| vm.view(&this)?.len()).map_or(-1, usize::cast_signed)
}

fn clear(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    vm.view(&args[0])?.clear().map(|()| none())
}

/// An index as a number. One too large for that is past either end of any sequence.
fn number(vm: &Interp, index: &Obj) -> Result<isize> {
    // SAFETY: the object is alive, and -1 is an error only with an exception set.
    unsafe {
        if ffi::PyIndex_Check(index.as_ptr()) == 0 {
            return Err(vm.input(index).mismatch("an integer as the index"));
        }
        match ffi::PyNumber_AsSsize_t(index.as_ptr(), std::ptr::null_mut()) {
            -1 if !ffi::PyErr_Occurred().is_null() => Err(crate::python::error::fetch()),
            number => Ok(number),
        }
    }
}

/// A negative index counts from the end.
fn position(view: &View, index: isize) -> Result<usize> {
    usize::try_from(index).or_else(|_| {
        let len = view.len()?;
        len.checked_add_signed(index).ok_or_else(|| {
            Error::of(
                ErrorKind::Index,
                format_args!("index {index} is out of range for a length of {len}"),
            )
        })
    })
}

/// As with a list, an index past either end means that end.
fn insert(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    let (view, index) = (vm.view(&args[0])?, number(vm, &args[1])?);
    let len = view.len()?;
    let index =
        usize::try_from(index).map_or(len.saturating_add_signed(index), |index| index.min(len));
    view.insert(index, vm.input(&args[2])).map(|()| none())
}

enum Selection {
    One(usize),
    Run(Range<usize>),
    Stepped(Vec<usize>),
}

fn select(vm: &Interp, view: &View, index: &Obj) -> Result<Selection> {
    let Ok(slice) = index.cast::<PySlice>() else {
        return position(view, number(vm, index)?).map(Selection::One);
    };
    let PySliceIndices {
        start,
        step,
        slicelength,
        ..
    } = slice.indices(view.len()?.cast_signed())?;
    Ok(if step == 1 {
        Selection::Run(start.cast_unsigned()..start.cast_unsigned() + slicelength)
    } else {
        Selection::Stepped(
            (0..slicelength)
                .map(|at| (start + at.cast_signed() * step).cast_unsigned())
                .collect(),
        )
    })
}

/// Python has already added the length to a negative index.
extern "C" fn item_at(this: Lent<'_>, index: isize) -> Option<Obj> {
    entry(|vm| vm.make(|out| vm.view(&this)?.get(index.cast_unsigned(), out)))
}

extern "C" fn get_items(this: Lent<'_>, index: Lent<'_>) -> Option<Obj> {
    entry(|vm| {
        let view = vm.view(&this)?;
        let positions = match select(vm, &view, &index)? {
            Selection::One(position) => return vm.make(|out| view.get(position, out)),
            Selection::Run(range) => range.collect(),
            Selection::Stepped(positions) => positions,
        };
        let mut rest = positions.iter();
        vm.make(|out| {
            out.list(positions.len(), &mut |out| {
                rest.next().map_or(Ok(()), |&at| view.get(at, out))
            })
        })
    })
}

extern "C" fn set_items(this: Lent<'_>, index: Lent<'_>, value: Option<Lent<'_>>) -> c_int {
    entry_status(|vm| {
        let view = vm.view(&this)?;
        let Some(value) = value else {
            return match select(vm, &view, &index)? {
                Selection::One(position) => view.remove(position, None),
                Selection::Run(range) => view.remove_range(range),
                Selection::Stepped(mut positions) => {
                    positions.sort_unstable();
                    positions
                        .into_iter()
                        .rev()
                        .try_for_each(|position| view.remove(position, None))
                }
            };
        };
        // A slice takes any iterable. That may change the sequence, so it runs before `select`.
        let value = if index.is_instance_of::<PySlice>()
            && !value.is_instance_of::<pyo3::types::PyString>()
        {
            // SAFETY: it returns a new reference or fails.
            unsafe { object::owned(ffi::PySequence_Tuple(value.as_ptr())) }?
        } else {
            value.to_owned()
        };
        match select(vm, &view, &index)? {
            Selection::One(position) => view.set(position, vm.input(&value)),
            Selection::Run(range) => view.replace(range, vm.input(&value)),
            Selection::Stepped(positions) => {
                set_stepped(vm, &view, &positions, object::tuple_items(&value))
            }
        }
    })
}

fn set_stepped(vm: &Interp, view: &View, positions: &[usize], values: &[Obj]) -> Result<()> {
    let (wanted, got) = (positions.len(), values.len());
    if wanted != got {
        return Err(Error::of(
            ErrorKind::Value,
            format_args!("the slice has {wanted} elements, but got {got}"),
        ));
    }
    view.set_each(
        positions
            .iter()
            .copied()
            .zip(values.iter().map(|it| vm.input(it))),
    )
}

/// A key of the wrong type is simply not there, as in a dict.
fn found(result: Result<bool>) -> Result<bool> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::Type | ErrorKind::Range) => Ok(false),
        other => other,
    }
}

/// A `KeyError` whose argument is the key, as a dict's is.
fn missing(vm: &Interp, key: &Obj) -> Error {
    let class = py().get_type::<pyo3::exceptions::PyKeyError>();
    match object::call(class.as_any(), std::slice::from_ref(key)).and_then(|it| vm.pin(&it)) {
        Ok(exception) => Error::of(ErrorKind::Key, "the map has no such key").raised_as(exception),
        Err(error) => error,
    }
}

extern "C" fn has_key(this: Lent<'_>, key: Lent<'_>) -> c_int {
    entry(|vm| found(vm.view(&this)?.contains(vm.input(&key)))).map_or(-1, c_int::from)
}

extern "C" fn get_entry(this: Lent<'_>, key: Lent<'_>) -> Option<Obj> {
    entry(|vm| {
        let view = vm.view(&this)?;
        vm.make_some(|out| view.lookup(vm.input(&key), out))?
            .ok_or_else(|| missing(vm, &key))
    })
}

extern "C" fn set_entry(this: Lent<'_>, key: Lent<'_>, value: Option<Lent<'_>>) -> c_int {
    entry_status(|vm| {
        let view = vm.view(&this)?;
        match value {
            Some(value) => view.store(vm.input(&key), vm.input(&value)),
            None if view.delete(vm.input(&key), None)? => Ok(()),
            None => Err(missing(vm, &key)),
        }
    })
}
