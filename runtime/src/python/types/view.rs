//! Views of sequences and maps, and iterators. `glue/views.py` builds the rest on these.

use std::ffi::c_int;
use std::ops::Range;

use pyo3::exceptions::PyIndexError;
use pyo3::types::{PyList, PySlice};

use super::builtin::{self, Builtin};
use crate::binding::{Native, RecordKind, Shape, View};
use crate::python::error::raise;
use crate::python::ffi::{BASE, INTERNAL, spec, version};
use crate::python::prelude::*;

static SEQUENCE: [Builtin; 4] = [
    Builtin::new("append", 2, append),
    Builtin::new("insert", 3, insert),
    Builtin::new("clear", 1, clear),
    Builtin::new("_permute", 2, permute),
];

static MAP: [Builtin; 2] = [
    Builtin::new("_keys", 1, keys),
    Builtin::new("clear", 1, clear),
];

/// The type of views of sequences, and that of views of numbers.
pub fn sequence_types(value: &Obj) -> Result<[Obj; 2]> {
    extern "C" fn iterate(this: ObjRef<'_>) -> Option<Obj> {
        object::iterate_by_index(&this).map_err(raise).ok()
    }
    let base = NativeObject::spec("yaga.NativeSequence", 0, BASE | INTERNAL)
        .sq_length(len)
        .sq_item(item_at)
        .mp_subscript(get_items)
        .mp_ass_subscript(set_items)
        .tp_iter(iterate)
        .build(Some(value))?;
    builtin::add(&base, &SEQUENCE)?;
    let buffer = NativeObject::spec("yaga.NativeBuffer", 0, BASE | INTERNAL)
        .with_buffer()
        .build(Some(&base))?;
    let sequence = glue::VIEWS.call_with("sequence_view", (base,))?;
    let numbers = glue::VIEWS.call_with("combine", ("BufferView", buffer, &sequence))?;
    for ty in [&sequence, &numbers] {
        spec::set_item_slot(ty, item_at)?;
        NativeObject::make_plain(ty)?;
    }
    Ok([sequence, numbers])
}

pub fn set_type(value: &Obj) -> Result<Obj> {
    static SET: [Builtin; 2] = [
        Builtin::new("add", 2, add),
        Builtin::new("discard", 2, discard),
    ];

    fn add(vm: &Interp, args: &[Obj]) -> Result<Obj> {
        let (view, flag) = (vm.view(&args[0])?, vm.boolean(true));
        view.store(vm.input(&args[1]), vm.input(&flag))
            .map(|()| vm.none())
    }

    fn discard(vm: &Interp, args: &[Obj]) -> Result<Obj> {
        found(vm.view(&args[0])?.delete(vm.input(&args[1]), None)).map(|_| vm.none())
    }

    let base = NativeObject::spec("yaga.NativeSet", 0, BASE | INTERNAL)
        .mp_length(len)
        .sq_contains(has_key)
        .build(Some(value))?;
    builtin::add(&base, &MAP)?;
    builtin::add(&base, &SET)?;
    let ty = glue::VIEWS.call_with("set_view", (base,))?;
    NativeObject::make_plain(&ty).map(|()| ty)
}

pub fn map_type(value: &Obj) -> Result<Obj> {
    let base = NativeObject::spec("yaga.NativeMap", 0, BASE | INTERNAL)
        .mp_length(len)
        .sq_contains(has_key)
        .mp_subscript(get_entry)
        .mp_ass_subscript(set_entry)
        .build(Some(value))?;
    builtin::add(&base, &MAP)?;
    let ty = glue::VIEWS.call_with("map_view", (base,))?;
    NativeObject::make_plain(&ty).map(|()| ty)
}

pub fn iterator_type(native: &Obj) -> Result<Obj> {
    /// Null without an exception ends the loop.
    extern "C" fn next(this: ObjRef<'_>) -> Option<Obj> {
        trampoline(|vm| {
            let cell = NativeObject::cell_of(&this, vm).ok_or_else(outlived)?;
            let cursor = match &*cell.payload() {
                Payload::Cursor(cursor) => cursor.clone(),
                _ => return Err(Error::of(ErrorKind::Type, "expected a native iterator")),
            };
            vm.make_some(|out| cursor.next(out))
        })?
    }
    extern "C" fn repr(_: ObjRef<'_>) -> Option<Obj> {
        trampoline(|vm| vm.text("<iterator>"))
    }
    extern "C" fn itself(this: ObjRef<'_>) -> Option<Obj> {
        Some(this.to_owned())
    }
    let spec = NativeObject::spec("yaga.Iterator", 0, INTERNAL).tp_repr(repr);
    let ty = spec.tp_iter(itself).tp_iternext(next).build(Some(native))?;
    spec::freeze(&ty).map(|()| ty)
}

impl Interp {
    pub(crate) fn view_value(&self, view: View) -> Result<Obj> {
        // While a script holds a view, the same field gives the same object, so `is` works.
        if !view.is_unique()
            && let Some(carrier) = self.payloads.carrier(self.py, &view)
        {
            return Ok(carrier);
        }
        let ty = match view.record() {
            Some(record) if record.kind == RecordKind::Exception => {
                return self.exception_value(record, view);
            }
            Some(record) => self.record_type(record)?,
            None => self.container_type(&view.shape()),
        };
        let owner = view
            .owner()
            .and_then(|owner| Some(self.wrapper(&owner, owner.class()?)))
            .transpose()?;
        NativeObject::holding(self, &ty, Payload::View(view), owner)
    }

    #[inline(always)]
    fn container_type(&self, shape: &Shape) -> Obj {
        let types = shared_types();
        let ty = match (shape.map, shape.sequence) {
            (Some(ops), _) if ops.is_set() => &types.set,
            (Some(_), _) => &types.map,
            (_, Some(ops)) if ops.number_kind().is_some() => &types.numbers,
            _ => &types.sequence,
        };
        ty.bind(self.py).clone()
    }

    /// The type of the views of a struct, a sequence or a map, if this VM has made it.
    #[inline(always)]
    pub(crate) fn known_view_type(&self, shape: &Shape) -> Option<Obj> {
        match shape.record {
            Some(record) => self.known_type(record),
            None => Some(self.container_type(shape)),
        }
    }

    #[inline(always)]
    pub(crate) fn view(&self, object: &Obj) -> Result<View> {
        match NativeObject::native_fast(object, self) {
            Some(Native::View(view)) if view.record().is_none() => Ok(view),
            _ => self.view_slow(object),
        }
    }

    #[cold]
    fn view_slow(&self, object: &Obj) -> Result<View> {
        match self.this(object)? {
            Native::View(view) if view.record().is_none() => Ok(view),
            _ => Err(self.input(object).mismatch("a view of a sequence or map")),
        }
    }
}

extern "C" fn len(this: ObjRef<'_>) -> isize {
    trampoline(|vm| {
        NativeObject::of(&this)
            .and_then(|it| it.length(vm))
            .map_or_else(|| vm.view(&this)?.len(), Ok)
    })
    .map_or(-1, usize::cast_signed)
}

fn append(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    vm.view(&args[0])?.push(vm.input(&args[1]))?;
    Ok(vm.none())
}

fn permute(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    // Extracting a `Vec` would reserve whatever length the object claims.
    let order = args[1].cast::<PyList>().map_err(PyErr::from)?;
    let order: PyResult<Vec<_>> = order.iter().map(|it| it.extract()).collect();
    vm.view(&args[0])?.permute(&order?).map(|()| vm.none())
}

fn keys(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    vm.make(|out| vm.view(&args[0])?.keys(out))
}

fn clear(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    vm.view(&args[0])?.clear().map(|()| vm.none())
}

/// An index as a number. A huge one is clamped, which still leaves it out of range.
fn number(vm: &Interp, index: &Obj) -> Result<isize> {
    object::as_index(index).ok_or_else(|| vm.input(index).mismatch("an integer as the index"))?
}

/// A negative index counts from the end.
fn position(view: &View, index: isize) -> Result<usize> {
    usize::try_from(index).or_else(|_| {
        let len = view.len()?;
        len.checked_add_signed(index).ok_or_else(|| {
            let message = format!("index {index} is out of range for a length of {len}");
            Error::of(ErrorKind::Index, message)
        })
    })
}

/// As with a list, an index past either end means that end.
fn insert(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    let (view, index) = (vm.view(&args[0])?, number(vm, &args[1])?);
    let len = view.len()?;
    let index =
        usize::try_from(index).map_or(len.saturating_add_signed(index), |index| index.min(len));
    view.insert(index, vm.input(&args[2])).map(|()| vm.none())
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
    let range = slice.indices(view.len()?.cast_signed())?;
    let position = |at: usize| (range.start + at.cast_signed() * range.step).cast_unsigned();
    Ok(match range.step {
        1 => Selection::Run(position(0)..position(range.slicelength)),
        _ => Selection::Stepped((0..range.slicelength).map(position).collect()),
    })
}

/// `None` past the end.
#[inline(never)]
fn element(vm: &Interp, sequence: &Obj, index: usize) -> Result<Option<Obj>> {
    NativeObject::of(sequence)
        .and_then(|it| it.element(vm, index))
        .unwrap_or_else(|| {
            std::hint::cold_path();
            vm.make_some(|out| vm.view(sequence)?.try_get(index, out))
        })
}

/// Python has already added the length to a negative index.
extern "C" fn item_at(this: ObjRef<'_>, index: isize) -> Option<Obj> {
    let found = trampoline(|vm| element(vm, &this, index.cast_unsigned()))?;
    // Every loop ends with this error, so it is made cheaply.
    if found.is_none() {
        PyIndexError::new_err("the index is out of range").restore(this.py());
    }
    found
}

extern "C" fn get_items(this: ObjRef<'_>, index: ObjRef<'_>) -> Option<Obj> {
    trampoline(|vm| {
        if let Some(Ok(position)) = version::small_int(&index).map(usize::try_from)
            && let Some(found) = element(vm, &this, position)?
        {
            return Ok(found);
        }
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

extern "C" fn set_items(this: ObjRef<'_>, index: ObjRef<'_>, value: Option<ObjRef<'_>>) -> c_int {
    trampoline_status(|vm| {
        let view = vm.view(&this)?;
        let Some(value) = value else {
            return match select(vm, &view, &index)? {
                Selection::One(position) => view.remove(position, None),
                Selection::Run(range) => view.remove_range(range),
                Selection::Stepped(mut positions) => {
                    positions.sort_unstable();
                    (positions.iter().rev()).try_for_each(|&at| view.remove(at, None))
                }
            };
        };
        // A slice takes any iterable. That may change the sequence, so it runs before `select`.
        let value = if index.is_instance_of::<PySlice>()
            && !value.is_instance_of::<pyo3::types::PyString>()
        {
            object::to_tuple(&value)?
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
        let message = format!("the slice has {wanted} elements, but got {got}");
        return Err(Error::of(ErrorKind::Value, message));
    }
    let values = values.iter().map(|it| vm.input(it));
    view.set_each(positions.iter().copied().zip(values))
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

extern "C" fn has_key(this: ObjRef<'_>, key: ObjRef<'_>) -> c_int {
    trampoline(|vm| found(vm.view(&this)?.contains(vm.input(&key)))).map_or(-1, c_int::from)
}

extern "C" fn get_entry(this: ObjRef<'_>, key: ObjRef<'_>) -> Option<Obj> {
    trampoline(|vm| {
        let slow = || vm.make_some(|out| vm.view(&this)?.lookup(vm.input(&key), out));
        let found = NativeObject::of(&this)
            .and_then(|it| it.entry(vm, &key))
            .unwrap_or_else(slow)?;
        found.ok_or_else(|| missing(vm, &key))
    })
}

extern "C" fn set_entry(this: ObjRef<'_>, key: ObjRef<'_>, value: Option<ObjRef<'_>>) -> c_int {
    trampoline_status(|vm| {
        let view = vm.view(&this)?;
        match value {
            Some(value) => view.store(vm.input(&key), vm.input(&value)),
            None if view.delete(vm.input(&key), None)? => Ok(()),
            None => Err(missing(vm, &key)),
        }
    })
}
