//! Making Python values.

use std::any::Any;
use std::cell::Cell;

use super::fast::free_list;
use super::prelude::*;
use crate::Object;
use crate::backend::Write;
use crate::binding::{
    self, BindingState, Callable, Class, Cursor, Enumeration, Fill, Output, Record, View,
};
use crate::handle::Raw;

pub(crate) struct Out<'a> {
    pub(super) vm: &'a Interp,
    pub(super) place: &'a Cell<Option<Obj>>,
}

impl Interp {
    /// The value that `write` wrote, if it wrote one.
    #[inline(always)]
    pub(super) fn make_some<T>(
        &self,
        write: impl FnOnce(binding::Out<'_>) -> Result<T>,
    ) -> Result<Option<Obj>> {
        let place = Cell::new(None);
        write(binding::Out(Output::Python(Out {
            vm: self,
            place: &place,
        })))?;
        Ok(place.into_inner())
    }

    /// The value that `write` wrote.
    #[inline(always)]
    pub(super) fn make(&self, write: impl FnOnce(binding::Out<'_>) -> Result<()>) -> Result<Obj> {
        Ok(self.make_some(write)?.unwrap_or_else(|| self.none()))
    }
}

impl Out<'_> {
    #[inline(always)]
    fn put(&self, value: Result<Obj>) -> Result<()> {
        // A place starts empty, and is written once, so there is nothing to drop.
        std::mem::forget(self.place.replace(Some(value?)));
        Ok(())
    }

    /// Writes a copy of a struct that can be stored inline.
    #[inline(never)]
    pub(crate) fn inline_struct(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        self.put(self.vm.inline_value(record, value))
    }

    fn holder(self, ty: &Py<PyAny>, payload: Payload) -> Result<()> {
        let (vm, ty) = (self.vm, ty.bind(self.vm.py));
        self.put(NativeObject::holding(vm, ty, payload, None))
    }
}

impl<'a> Write<'a> for Out<'a> {
    #[inline]
    fn vm(&self) -> Option<&'a BindingState> {
        Some(&self.vm.state)
    }

    #[inline]
    fn nil(self) -> Result<()> {
        self.put(Ok(self.vm.none()))
    }

    #[inline]
    fn bool(self, value: bool) -> Result<()> {
        self.put(Ok(self.vm.boolean(value)))
    }

    #[inline]
    fn int(self, value: i64) -> Result<()> {
        self.put(object::int(self.vm.py, value))
    }

    fn big(self, value: u64) -> Result<()> {
        self.put(object::unsigned(self.vm.py, value))
    }

    #[inline]
    fn float(self, value: f64) -> Result<()> {
        self.put(free_list::float(self.vm.py, value).ok_or_else(super::error::fetch))
    }

    fn text(self, value: &str) -> Result<()> {
        self.put(self.vm.text_cache.get(self.vm.py, value))
    }

    fn bytes(self, value: &[u8]) -> Result<()> {
        self.put(object::bytes(self.vm.py, value))
    }

    fn list(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let vm = self.vm;
        self.put(object::array::<false>(vm.py, len, || vm.make(&mut *fill)))
    }

    fn numbers(self, all: &mut dyn ExactSizeIterator<Item = binding::Number>) -> Result<()> {
        self.put(object::numbers(self.vm.py, all))
    }

    fn map(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let dict = object::new_dict(self.vm.py)?;
        for _ in 0..len {
            let (key, value) = (self.vm.make(&mut *fill)?, self.vm.make(&mut *fill)?);
            object::set_entry(&dict, &key, &value)?;
        }
        if dict.len()? != len {
            return Err(crate::backend::merged_keys(crate::Language::Python));
        }
        self.put(Ok(dict))
    }

    fn tuple(self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.several(len, fill)
    }

    fn set(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let vm = self.vm;
        let set = object::to_set(&object::array::<true>(vm.py, len, || vm.make(&mut *fill))?)?;
        if set.len()? != len {
            return Err(crate::backend::merged_keys(crate::Language::Python));
        }
        self.put(Ok(set))
    }

    fn range(self, start: i64, end: i64) -> Result<()> {
        let py = self.vm.py;
        let ends = [object::int(py, start)?, object::int(py, end)?];
        self.put(object::call(
            py.get_type::<pyo3::types::PyRange>().as_any(),
            &ends,
        ))
    }

    fn several(self, len: usize, fill: Fill<'_>) -> Result<()> {
        let vm = self.vm;
        self.put(object::array::<true>(vm.py, len, || vm.make(&mut *fill)))
    }

    #[inline(always)]
    fn instance(self, object: &Raw, class: &'static Class) -> Result<()> {
        self.put(self.vm.wrapper(object, class))
    }

    fn enumerator(self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        self.put(self.vm.enumerator(enumeration, number))
    }

    #[inline(always)]
    fn inline(self, record: &'static Record, value: &dyn Any) -> Result<()> {
        self.put(self.vm.record_value(record, value))
    }

    fn view(self, view: View) -> Result<()> {
        self.put(self.vm.view_value(view))
    }

    fn iterator(self, cursor: Cursor) -> Result<()> {
        self.holder(&shared_types().iterator, Payload::Cursor(cursor))
    }

    fn callable(self, callable: Callable) -> Result<()> {
        self.holder(&shared_types().callback, Payload::Callable(callable))
    }

    fn pinned(self, object: &Object) -> Result<()> {
        let token = object.token_in(&self.vm.state);
        let token = token.ok_or_else(|| Error::new("this value belongs to another VM"))?;
        self.put(self.vm.pinned(token))
    }
}
