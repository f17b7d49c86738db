//! Plain enums and bitmasks as `enum.Enum` and `enum.Flag` classes.

use pyo3::ffi;
use pyo3::prelude::*;

use super::builtin;
use super::builtin::Builtin;
use super::shared::kit;
use crate::Result;
use crate::binding::{Enumeration, Native};
use crate::python::PYTHON;
use crate::python::ffi::object::{Obj, py};
use crate::python::ffi::{object, spec};
use crate::python::vm::{Interp, Table};

/// Gives the two bases in `glue/kinds.py` their native methods.
pub fn prepare(kinds: &Obj, method: &Obj) -> Result<()> {
    static WARNING: [Builtin; 1] = [Builtin {
        name: "__used__",
        arity: 1,
        run: note_use,
    }];
    for base in ["Enum", "Flags"] {
        let base = kinds.getattr(base)?;
        builtin::add(&base, method, &builtin::PRINTING)?;
        builtin::add(&base, method, &WARNING)?;
    }
    Ok(())
}

fn note_use(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    if let Native::Enumerator(enumeration, number) = vm.this(&args[0])? {
        enumeration
            .values
            .iter()
            .filter(|it| it.1 == number)
            .for_each(|it| vm.shared.note_use(&it.0));
    }
    Ok(object::none())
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
        let members =
            values.map(|it| (it.0.name.spelled(PYTHON), python_number(enumeration, it.1)));
        let args = (
            enumeration.about.name.spelled(PYTHON),
            members.collect::<Vec<_>>(),
            enumeration.is_flags,
            python_number(enumeration, enumeration.default),
            enumeration
                .values
                .iter()
                .any(|it| it.0.deprecated.is_some()),
        );
        let ty = kit().kinds().call_method1("enumeration", args)?;
        let ty = spec::derived(ty, py().get_type::<PyAny>().as_any())?;
        spec::describe(&ty, &enumeration.about, enumeration.scope)?;
        self.add_type(Table::Enumeration(enumeration), &ty)
            .map(|()| ty)
    }

    pub(crate) fn enumerator(&self, enumeration: &'static Enumeration, number: i64) -> Result<Obj> {
        let (table, key) = (
            object::address(enumeration),
            usize::try_from(number.cast_unsigned()).ok(),
        );
        let known = key.and_then(|key| {
            self.held
                .borrow()
                .enumerators
                .get(&table)?
                .get(&key)
                .cloned()
        });
        if let Some(value) = known {
            return Ok(value);
        }
        let value = self
            .enumeration_type(enumeration)?
            .call1((python_number(enumeration, number),))?;
        self.check_open()?;
        if let Some(key) = key {
            self.held
                .borrow_mut()
                .enumerators
                .entry(table)
                .or_default()
                .entry(key)
                .or_insert_with(|| value.clone());
        }
        Ok(value)
    }

    pub(crate) fn read_enumerator(&self, value: &Obj) -> Result<Option<Native<'static>>> {
        let Some(Table::Enumeration(enumeration)) = self.table_of(object::type_of(value)) else {
            return Ok(None);
        };
        let number = object::entry_of(&object::own_fields(value)?, pyo3::intern!(py(), "_value_"));
        Ok(number
            .filter(|it| it.is_instance_of::<pyo3::types::PyInt>())
            .map(|number| {
                // SAFETY: this cannot fail for an `int`.
                let bits = unsafe { ffi::PyLong_AsUnsignedLongLongMask(number.as_ptr()) };
                Native::Enumerator(enumeration, bits.cast_signed())
            }))
    }
}
