//! The wrappers of class instances, and scripts' subclasses.

use std::ffi::c_int;
use std::ptr;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use smallvec::SmallVec;

use super::builtin::Builtin;
use super::member::Role;
use super::shared::kit;
use super::{field, member as function};
use crate::binding::{Class, Native};
use crate::handle::{Link, Raw, State};
use crate::python::error::{entry, entry_status};
use crate::python::ffi::layout::{Shell, outlived};
use crate::python::ffi::object;
use crate::python::ffi::object::{Lent, Obj, py};
use crate::python::ffi::payload::Payload;
use crate::python::ffi::spec::as_type;
use crate::python::vm::{Interp, Table};
use crate::{Error, ErrorKind, Language, Result};

pub static BUILTINS: [Builtin; 3] = [
    Builtin {
        name: "__setattr__",
        arity: 3,
        run: |vm, args| {
            vm.assign(&args[0], &args[1], Some(&args[2]))
                .map(|()| object::none())
        },
    },
    Builtin {
        name: "__delattr__",
        arity: 2,
        run: |vm, args| vm.assign(&args[0], &args[1], None).map(|()| object::none()),
    },
    // A script can write to `vars(e)` unseen, so asking for it counts as giving it state.
    Builtin {
        name: "__fields__",
        arity: 1,
        run: |vm, args| {
            let fields = object::own_fields(&args[0])?;
            if vm.make_home(&args[0]).is_ok() {
                return Ok(fields);
            }
            // SAFETY: it returns a new reference or fails.
            unsafe { object::owned(ffi::PyDictProxy_New(fields.as_ptr())) }
        },
    },
];

/// An empty wrapper. `object`'s own `tp_new` prepares the fast form of instance attributes.
#[inline]
fn allocate(ty: &Obj) -> Result<Obj> {
    // SAFETY: `object` has this slot, which zeroes the shell, and returns a new reference or fails.
    unsafe {
        let new = ffi::PyBaseObject_Type.tp_new.unwrap_unchecked();
        object::owned(new(
            as_type(ty),
            kit().no_arguments().as_ptr(),
            ptr::null_mut(),
        ))
    }
}

pub fn class_name(wrapper: &Obj) -> String {
    wrapper
        .get_type()
        .name()
        .map(|name| name.to_string())
        .unwrap_or_default()
}

impl Interp {
    /// The object's one wrapper.
    #[inline]
    pub(crate) fn wrapper(&self, object: &Raw, class: &'static Class) -> Result<Obj> {
        let existing = || self.nodes.get(object.wrapper(self.shared.id)?).object();
        if let Some(wrapper) = existing() {
            return Ok(wrapper);
        }
        let wrapper = allocate(&self.class_type(class)?)?;
        // Allocating can run finalizers, and one of them may have asked for it too.
        existing().map_or_else(|| self.link(&wrapper, object.clone()).map(|()| wrapper), Ok)
    }

    fn link(&self, wrapper: &Obj, object: Raw) -> Result<()> {
        self.check_open()?;
        let shell = Shell::of(wrapper).ok_or_else(outlived)?;
        let vm = self.backend()?;
        (self.nodes).attach(wrapper, shell, |token| {
            Payload::Instance(Link::new(&object, vm, token))
        });
        object.settle_roots();
        Ok(())
    }

    pub(crate) fn is_home(&self, wrapper: &Obj) -> bool {
        let node = Shell::of(wrapper).and_then(|shell| shell.node(self));
        node.is_some_and(
            |node| matches!(&*node.payload.borrow(), Payload::Instance(link) if link.is_home()),
        )
    }

    pub(crate) fn make_home(&self, wrapper: &Obj) -> Result<()> {
        self.check_open()?;
        let Some(shell) = Shell::of(wrapper) else {
            return Err(self.input(wrapper).mismatch("a native object"));
        };
        match &mut *shell.node(self).ok_or_else(outlived)?.payload.borrow_mut() {
            Payload::Instance(link) if link.is_home() => Ok(()),
            Payload::Instance(link) => link.make_home(self.backend()?),
            _ => Err(Error::of(
                ErrorKind::Type,
                "only the instance of a class takes script fields",
            )),
        }
    }

    /// Sets or deletes an attribute. Anything but a native field is script state.
    #[inline]
    fn assign(&self, wrapper: &Obj, name: &Obj, value: Option<&Obj>) -> Result<()> {
        if !name.is_instance_of::<pyo3::types::PyString>() {
            return Err(self.input(name).mismatch("the name of an attribute"));
        }
        if let Some(member) = object::class_member(wrapper, name)
            .as_ref()
            .and_then(field::of)
        {
            return member.write(self, wrapper, value);
        }
        self.make_home(wrapper)
            .map_err(|error| error.at_name(name).in_place_of(&class_name(wrapper)))?;
        let value = value.map_or(ptr::null_mut(), Obj::as_ptr);
        // SAFETY: the objects are alive, and a null value deletes.
        object::check(unsafe {
            ffi::PyObject_GenericSetAttr(wrapper.as_ptr(), name.as_ptr(), value)
        })
    }

    fn new_native(&self, ty: &Obj, class: &'static Class) -> Result<Obj> {
        class.require_constructor()?;
        let wrapper = allocate(ty)?;
        self.link(&wrapper, class.blank()).map(|()| wrapper)
    }

    pub(crate) fn new_scripted(&self, ty: &Obj, has_arguments: bool) -> Result<Obj> {
        let wrapper = allocate(ty)?;
        if let Some(class) = self
            .memo
            .base(ty)
            .filter(|_| !has_arguments || has_init(ty))
        {
            return self.finish_scripted(wrapper, class.blank());
        }
        let bases = self.native_bases(ty);
        let Some(&class) = bases.iter().find(|it| !it.is_interface()).or(bases.first()) else {
            return Err(Error::of(
                ErrorKind::Type,
                "it derives from no native class of this Vm",
            )
            .in_member(class_name(&wrapper)));
        };
        let added: SmallVec<[_; 4]> = bases
            .iter()
            .copied()
            .filter(|it| !ptr::eq(*it, class))
            .collect();
        if let Some(other) = added.iter().find(|it| !it.is_interface()) {
            let (name, first, second) = (
                class_name(&wrapper),
                class.about.name.text,
                other.about.name.text,
            );
            let message = format!(
                "{name} cannot derive from both {first} and {second}: it can have only one native class"
            );
            return Err(Error::of(ErrorKind::Type, message));
        }
        if !class.is_interface() {
            class.require_constructor()?;
        }
        for interface in bases.iter().filter(|it| it.is_interface()) {
            interface.check_abstract(&class_name(&wrapper), Language::Python, |slot| {
                self.has_override(&wrapper, slot)
            })?;
        }
        if has_arguments && !has_init(ty) {
            return Err(Error::of(
                ErrorKind::Type,
                format_args!("{}() takes no arguments", class_name(&wrapper)),
            ));
        }
        if added.is_empty() && !class.is_interface() {
            self.memo.note_base(ty, class);
        }
        let object = class.blank();
        if !added.is_empty() {
            object.add_interfaces(&added);
        }
        self.finish_scripted(wrapper, object)
    }

    fn finish_scripted(&self, wrapper: Obj, object: Raw) -> Result<Obj> {
        self.link(&wrapper, object)?;
        self.make_home(&wrapper)?;
        use_plain_attributes(&wrapper);
        Ok(wrapper)
    }

    /// The native classes and interfaces above `ty`, less those that another of them derives from.
    pub(crate) fn native_bases(&self, ty: &Obj) -> SmallVec<[&'static Class; 4]> {
        // SAFETY: a type that is being called has its order of bases.
        let order = unsafe { Obj::from_borrowed_ptr(py(), (*as_type(ty)).tp_mro) };
        let mut bases = SmallVec::<[&'static Class; 4]>::new();
        for base in object::tuple_items(&order) {
            if let Some(Table::Class(class)) = self.table_of(as_type(base))
                && !bases.iter().any(|it| it.derives_from(class))
            {
                bases.push(class);
            }
        }
        bases
    }
}

fn has_init(ty: &Obj) -> bool {
    // SAFETY: both types are alive.
    unsafe {
        (*as_type(ty)).tp_init.map(|it| it as usize)
            != ffi::PyBaseObject_Type.tp_init.map(|it| it as usize)
    }
}

/// A subclass's instances are homes from the start, so nothing needs to watch their attributes,
/// and CPython optimises only assignments that nothing watches.
fn use_plain_attributes(wrapper: &Obj) {
    let class = wrapper.get_type();
    let ty = class.as_type_ptr();
    let plain: ffi::setattrofunc = ffi::PyObject_GenericSetAttr;
    let inherits = |name| {
        let member = object::class_member(wrapper, &object::name(name));
        matches!(
            member.as_ref().and_then(function::method_role),
            Some(Role::Builtin(_))
        )
    };
    // SAFETY: the types are alive, and each slot is replaced by one that does the same. If a
    // script defines either method later, Python resets the slot.
    unsafe {
        let has = |ty: *mut ffi::PyTypeObject, slot: ffi::setattrofunc| {
            (*ty)
                .tp_setattro
                .is_some_and(|it| ptr::fn_addr_eq(it, slot))
        };
        if has(ty, plain) {
            return;
        }
        if inherits("__setattr__") && inherits("__delattr__") {
            (*ty).tp_setattro = Some(plain);
            return ffi::PyType_Modified(ty);
        }
        // The script's own `__setattr__` may call `object.__setattr__`, which CPython refuses
        // below a type that has a slot in C. So its native bases give up their shortcut.
        let mut base = (*ty).tp_base;
        while !base.is_null() {
            if has(base, set_attribute) {
                (*base).tp_setattro = (*as_type(kit().object())).tp_setattro;
            }
            base = (*base).tp_base;
        }
    }
}

/// The `tp_new` of classes. It is never inlined, so that they can be known by its address.
#[inline(never)]
pub extern "C" fn new(ty: Lent<'_>, args: Lent<'_>, keywords: Option<Lent<'_>>) -> Option<Obj> {
    entry(|vm| match vm.table_of(as_type(&ty)) {
        Some(Table::Class(class)) => vm.new_native(&ty, class),
        _ => {
            let has_keywords = keywords.is_some_and(|it| it.len().is_ok_and(|len| len > 0));
            vm.new_scripted(&ty, has_keywords || !object::tuple_items(&args).is_empty())
        }
    })
}

/// The `tp_call` of their metaclass, which catches an `__init__` that skipped the native one.
pub unsafe extern "C" fn construct(
    ty: *mut PyObject,
    args: *mut PyObject,
    keywords: *mut PyObject,
) -> Option<Obj> {
    // SAFETY: `type` has this slot, which takes what this one was given.
    let made = unsafe {
        let call = ffi::PyType_Type.tp_call.unwrap_unchecked();
        Obj::from_owned_ptr_or_opt(py(), call(ty, args, keywords))
    }?;
    entry(|vm| match Shell::native(&made, vm)? {
        Some(Native::Instance(object)) if object.state() == State::Unbuilt => object
            .check_usable()
            .map_err(|error| error.in_member(class_name(&made))),
        _ => Ok(()),
    })?;
    Some(made)
}

/// The `tp_setattro` of native classes.
pub unsafe extern "C" fn set_attribute(
    this: *mut PyObject,
    name: *mut PyObject,
    value: *mut PyObject,
) -> c_int {
    // SAFETY: CPython passes live objects, and null for the value when deleting.
    let (this, name, value) = unsafe {
        (
            Lent::from_ptr(py(), this),
            Lent::from_ptr(py(), name),
            Lent::from_ptr_or_opt(py(), value),
        )
    };
    match field::named(&this, &name) {
        Some(member) => member.store(this, value),
        None => set_other(this, name, value),
    }
}

#[inline(never)]
fn set_other(this: Lent<'_>, name: Lent<'_>, value: Option<Lent<'_>>) -> c_int {
    entry_status(|vm| vm.assign(&this, &name, value.as_deref()))
}
