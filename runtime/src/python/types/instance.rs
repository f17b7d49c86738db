//! The wrappers of class instances, and scripts' subclasses.

use std::ffi::c_int;
use std::ptr;

use pyo3::types::PyType;
use smallvec::SmallVec;

use super::builtin::Builtin;
use crate::Language;

use crate::binding::Class;
use crate::handle::{Keep, Link, Raw, State, Token, VmRef};
use crate::python::ffi::{class, descriptor, wrapper};
use crate::python::prelude::*;
use crate::python::vm::Table;

pub static BUILTINS: [Builtin; 4] = [
    Builtin::new("__patched__", 1, patched),
    Builtin::new("__setattr__", 3, assign),
    Builtin::new("__delattr__", 2, assign),
    Builtin::new("__fields__", 1, fields),
];

fn assign(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    vm.assign(&args[0], &args[1], args.get(2))?;
    Ok(vm.none())
}

/// The getter of `__dict__`. Writes to that cannot be seen, so reading it makes a script half.
fn fields(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    let fields = object::own_fields(&args[0])?;
    match vm.make_home(&args[0]) {
        Ok(()) => Ok(fields),
        Err(_) => object::read_only(&fields),
    }
}

/// A script has replaced a virtual method of this native class. Rust asks only a script half for
/// overrides, so each instance that Python has, now or later, becomes one.
fn patched(vm: &Interp, _class: &[Obj]) -> Result<Obj> {
    vm.state.check_thread()?;
    vm.has_patches.set(true);
    let wrappers = vm.payloads.cells().filter_map(|it| it.object(vm.py));
    wrappers.for_each(|it| vm.follow_patches(&it));
    Ok(vm.none())
}

pub fn class_name(wrapper: &Obj) -> String {
    let name = wrapper.get_type().name();
    name.map(|it| it.to_string()).unwrap_or_default()
}

impl Interp {
    /// The object's wrapper, which is made if it has none.
    #[inline(always)]
    pub(crate) fn wrapper(&self, object: &Raw, class: &'static Class) -> Result<Obj> {
        if !self.is_here() {
            return Err(outlived());
        }
        match object::rooted_wrapper(self, object) {
            Some(wrapper) => Ok(wrapper),
            None => self.unrooted_wrapper(object, class),
        }
    }

    #[inline(always)]
    fn existing_wrapper(&self, object: &Raw) -> Option<Obj> {
        self.object(object.wrapper(self.state.id)?)
    }

    #[inline(never)]
    fn unrooted_wrapper(&self, object: &Raw, class: &'static Class) -> Result<Obj> {
        (self.existing_wrapper(object)).map_or_else(|| self.new_wrapper(object, class), Ok)
    }

    #[inline(never)]
    fn new_wrapper(&self, object: &Raw, class: &'static Class) -> Result<Obj> {
        let wrapper = wrapper::allocate(&self.class_type(class)?)?;
        // Allocating can run finalizers, and one of them may have asked for it too.
        if let Some(wrapper) = self.existing_wrapper(object) {
            return Ok(wrapper);
        }
        let object = object.keep();
        self.link::<false>(&wrapper, &object)?;
        object.settle_roots();
        Ok(wrapper)
    }

    /// It takes no handle, so that a new object's wrapper is never rooted.
    #[inline(always)]
    fn link<const IS_FIRST: bool>(&self, wrapper: &Obj, object: &Keep) -> Result<()> {
        self.link_with(
            wrapper,
            #[inline(always)]
            |vm, token| match IS_FIRST {
                true => Link::first(object, vm, token),
                false => Link::new(object, vm, token),
            },
        )?;
        if self.has_patches.get() {
            self.follow_patches(wrapper);
        }
        Ok(())
    }

    #[cold]
    fn follow_patches(&self, wrapper: &Obj) {
        if object::class_member(wrapper, pyo3::intern!(self.py, "__is_patched__")).is_some() {
            // An object whose script half is in another VM has that VM's overrides.
            let _ = self.make_home(wrapper);
        }
    }

    #[inline(always)]
    fn link_with(&self, wrapper: &Obj, link: impl FnOnce(&VmRef, Token) -> Link) -> Result<()> {
        self.check_open()?;
        let native = NativeObject::of(wrapper).filter(|_| self.is_here());
        let (native, vm) = (native.ok_or_else(outlived)?, &self.state.reference);
        self.payloads.attach(
            native,
            #[inline(always)]
            |token| Payload::Instance(link(vm, token)),
        );
        Ok(())
    }

    /// Whether `wrapper` is its object's script half.
    pub(crate) fn is_home(&self, wrapper: &Obj) -> bool {
        NativeObject::cell_of(wrapper, self)
            .is_some_and(|it| matches!(&*it.payload(), Payload::Instance(link) if link.is_home()))
    }

    pub(crate) fn make_home(&self, wrapper: &Obj) -> Result<()> {
        self.check_open()?;
        let Some(native) = NativeObject::of(wrapper) else {
            return Err(self.input(wrapper).mismatch("a native object"));
        };
        native.cell(self).ok_or_else(outlived)?.make_home()?;
        NativeObject::track(wrapper);
        Ok(())
    }

    /// Sets or deletes an attribute. Anything but a native field is script state.
    #[inline]
    fn assign(&self, wrapper: &Obj, name: &Obj, value: Option<&Obj>) -> Result<()> {
        if !name.is_instance_of::<pyo3::types::PyString>() {
            return Err(self.input(name).mismatch("the name of an attribute"));
        }
        let member = object::class_member(wrapper, name);
        if let Some(member) = member.as_ref().and_then(descriptor::of) {
            return member.write(self, wrapper, value);
        }
        self.make_home(wrapper)
            .map_err(|error| error.at_name(name).in_place_of(&class_name(wrapper)))?;
        crate::python::fast::method_cache::shrink_spare_names(wrapper);
        class::set_script_field(wrapper, name, value)
    }

    /// A wrapper of the native class `ty`, and its object, which has no value yet.
    #[inline(always)]
    pub(crate) fn new_native(&self, ty: &Obj, class: &'static Class) -> Result<(Obj, Keep)> {
        let (wrapper, object) = (wrapper::allocate(ty)?, class.blank().into_keep());
        self.link::<true>(&wrapper, &object)
            .map(|()| (wrapper, object))
    }

    pub(crate) fn new_scripted(&self, ty: &Obj, has_arguments: bool) -> Result<Obj> {
        let wrapper = class::allocate(ty)?;
        let ty = ty.cast::<PyType>().map_err(PyErr::from)?;
        let refuses_arguments = has_arguments && !class::has_init(ty);
        let bases = self.native_bases(ty);
        let Some(&class) = bases.iter().find(|it| !it.is_interface()).or(bases.first()) else {
            let message = "it derives from no native class of this Vm";
            return Err(Error::of(ErrorKind::Type, message).in_member(class_name(&wrapper)));
        };
        let mut added = bases.clone();
        added.retain(|it| !ptr::eq(*it, class));
        if let Some(other) = added.iter().find(|it| !it.is_interface()) {
            let name = class_name(&wrapper);
            let (first, second) = (class.about.name.text, other.about.name.text);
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
        if refuses_arguments {
            let message = format!("{}() takes no arguments", class_name(&wrapper));
            return Err(Error::of(ErrorKind::Type, message));
        }
        let object = class.blank().into_keep();
        if !added.is_empty() {
            object.add_interfaces(&added);
        }
        self.link_home(&wrapper, &object)?;
        class::use_plain_attributes(&wrapper).map(|()| wrapper)
    }

    /// Makes a new wrapper the script half of a new object.
    #[inline(always)]
    pub(crate) fn link_home(&self, wrapper: &Obj, object: &Keep) -> Result<()> {
        self.link_with(
            wrapper,
            #[inline(always)]
            |vm, token| Link::new_home(object, vm, token),
        )
    }

    /// The native classes and interfaces that `ty` derives from, without their own bases.
    pub(crate) fn native_bases(&self, ty: &Bound<'_, PyType>) -> SmallVec<[&'static Class; 4]> {
        let mut bases = SmallVec::<[&'static Class; 4]>::new();
        for base in ty.mro().as_slice() {
            if let Some(Table::Class(class)) = self.table_of(base.as_ptr().cast())
                && !bases.iter().any(|it| it.derives_from(class))
            {
                bases.push(class);
            }
        }
        bases
    }
}

/// The `tp_new` of classes. It is never inlined, so that they can be known by its address.
#[inline(never)]
pub extern "C" fn new(
    ty: ObjRef<'_>,
    args: ObjRef<'_>,
    keywords: Option<ObjRef<'_>>,
) -> Option<Obj> {
    let has_keywords = keywords.is_some_and(|it| it.len().is_ok_and(|len| len > 0));
    let has_arguments = has_keywords || !object::tuple_items(&args).is_empty();
    trampoline(|vm| match vm.table_of(ty.as_ptr().cast()) {
        Some(Table::Class(class)) => {
            class.require_constructor()?;
            Ok(vm.new_native(&ty, class)?.0)
        }
        _ => vm.new_scripted(&ty, has_arguments),
    })
}

/// Fails for a new object whose `__init__` skipped the native one.
pub fn check_constructed(made: Obj) -> Option<Obj> {
    trampoline(
        |vm| match NativeObject::of(&made).and_then(|it| it.instance(vm)) {
            Some(object) if object.state() == State::Unbuilt => object
                .check_usable()
                .map_err(|error| error.in_member(class_name(&made))),
            _ => Ok(()),
        },
    )?;
    Some(made)
}

/// The `tp_setattro` of native classes.
pub extern "C" fn set_attribute(
    this: ObjRef<'_>,
    name: ObjRef<'_>,
    value: Option<ObjRef<'_>>,
) -> c_int {
    match descriptor::named(&this, &name) {
        Some(member) => member.store(this, value),
        None => set_other(this, name, value),
    }
}

#[inline(never)]
fn set_other(this: ObjRef<'_>, name: ObjRef<'_>, value: Option<ObjRef<'_>>) -> c_int {
    trampoline_status(|vm| vm.assign(&this, &name, value.as_deref()))
}
