//! Plain enums and bitmasks as `enum.Enum` and `enum.Flag` classes.

use super::builtin::{self, Builtin};
use crate::binding::{Enumeration, Native};
use crate::python::ffi::spec;
use crate::python::prelude::*;
use crate::python::vm::{Held, Table};

/// Gives the two bases in `glue/kinds.py` their native methods.
pub fn prepare() -> Result<()> {
    static WARNING: [Builtin; 1] = [Builtin::new("__used__", 1, note_use)];
    for base in ["Enum", "Flags"] {
        let base = glue::KINDS.get(base)?;
        builtin::add(&base, &builtin::PRINTING)?;
        builtin::add(&base, &WARNING)?;
    }
    Ok(())
}

fn note_use(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    if let Native::Enumerator(enumeration, number) = vm.this(&args[0])? {
        let values = enumeration.values.iter().filter(|it| it.1 == number);
        { values }.try_for_each(|it| vm.state.note_use(&it.0))?;
    }
    Ok(vm.none())
}

/// A set of flags is never negative in Python, even with its highest bit set.
fn python_number(enumeration: &Enumeration, number: i64) -> i128 {
    if enumeration.is_flags {
        number.cast_unsigned().into()
    } else {
        number.into()
    }
}

impl Interp {
    pub(crate) fn enumeration_type(&self, enumeration: &'static Enumeration) -> Result<Obj> {
        if let Some(ty) = self.known_type(enumeration) {
            return Ok(ty);
        }
        let values = enumeration.values.iter();
        let warns = values.clone().any(|it| it.0.deprecated.is_some());
        let members =
            values.map(|it| (it.0.name.spelled(PYTHON), python_number(enumeration, it.1)));
        let args = (
            enumeration.about.name.spelled(PYTHON),
            members.collect::<Vec<_>>(),
            enumeration.is_flags,
            python_number(enumeration, enumeration.default),
            warns,
        );
        let ty = glue::KINDS.call_with("enumeration", args)?;
        let ty = spec::derived(ty, py().get_type::<PyAny>().as_any())?;
        spec::compare_by_identity(&ty)?;
        spec::describe(&ty, &enumeration.about, enumeration.scope)?;
        self.add_type(Table::Enumeration(enumeration), &ty)?;
        self.add_functions(&ty, enumeration.methods, None)
            .map(|()| ty)
    }

    pub(crate) fn enumerator(&self, enumeration: &'static Enumeration, number: i64) -> Result<Obj> {
        let table = object::address(enumeration);
        let key = usize::try_from(number.cast_unsigned()).ok();
        let known = |held: &Held| held.enumerators.get(&table)?.get(&key?).cloned();
        if let Some(value) = known(&self.held.borrow()) {
            return Ok(value);
        }
        let value = self
            .enumeration_type(enumeration)?
            .call1((python_number(enumeration, number),))?;
        self.check_open()?;
        if let Some(key) = key {
            let mut held = self.held.borrow_mut();
            let values = held.enumerators.entry(table).or_default();
            values.entry(key).or_insert_with(|| value.clone());
        }
        Ok(value)
    }

    pub(crate) fn read_enumerator(&self, value: &Obj) -> Result<Option<Native<'static>>> {
        let Some(Table::Enumeration(enumeration)) = self.table_of(value.get_type_ptr()) else {
            return Ok(None);
        };
        let key = pyo3::intern!(self.py, "_value_");
        let number = object::entry_of(&object::own_fields(value)?, key);
        let bits = number.as_ref().and_then(object::low_bits);
        let number = bits.map(u64::cast_signed);
        if let Some(number) = number.filter(|_| self.check_open().is_ok()) {
            self.enum_cache.note(value, enumeration, number);
        }
        Ok(number.map(|it| Native::Enumerator(enumeration, it)))
    }
}
