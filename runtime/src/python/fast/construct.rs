//! The fast path to call a class. It does what `type.__call__` does, with no tuple of arguments.

use std::cell::Cell;
use std::ffi::c_uint;
use std::ptr;

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::types::PyType;
use smallvec::SmallVec;

use crate::binding::{Class, Function};
use crate::handle::State;
use crate::python::error::ready_trampoline;
use crate::python::ffi::vectorcall::{Argv, Names};
use crate::python::ffi::{NativeFunction, checked_type, class, version};
use crate::python::prelude::*;
use crate::python::types::instance;
use crate::python::types::member::CallKind;
use crate::python::vm::Table;

/// How one class makes its objects, once it has made one by the slow path.
#[derive(Clone, Copy)]
enum Recipe {
    /// The class is native, and this is its constructor.
    Native(&'static Class, &'static Function),
    /// It is a script's, with one native base and no interface. The class holds this `__init__` for
    /// as long as it keeps its version.
    Scripted(&'static Class, *mut PyObject),
}

/// Recipes by the version of their class, which CPython renews whenever the class or a base changes.
#[derive(Default)]
pub struct Recipes([Cell<Option<(c_uint, Recipe)>>; 32]);

impl Recipes {
    #[inline(always)]
    fn place(&self, version: c_uint) -> &Cell<Option<(c_uint, Recipe)>> {
        &self.0[version as usize % self.0.len()]
    }

    #[inline(always)]
    fn get(&self, ty: &Bound<'_, PyType>) -> Option<Recipe> {
        let version = version::of_type(ty)?;
        let (noted, recipe) = self.place(version).get()?;
        (noted == version).then_some(recipe)
    }
}

/// Lets the classes of this metaclass have the fast path.
pub fn allow(metaclass: &Obj) -> Result<()> {
    let metaclass = checked_type(metaclass)?;
    // SAFETY: its instances are types, which have this field. While that is null, `tp_call` runs.
    unsafe {
        assert!(ffi::PyType_IsSubtype(metaclass, &raw mut ffi::PyType_Type) != 0);
        let offset = std::mem::offset_of!(PyTypeObject, tp_vectorcall);
        (*metaclass).tp_vectorcall_offset = offset.cast_signed();
        (*metaclass).tp_flags |= ffi::Py_TPFLAGS_HAVE_VECTORCALL;
    }
    Ok(())
}

/// Whether no script has changed how the classes of its metaclass are called.
#[inline(always)]
fn has_plain_call(ty: &Bound<'_, PyType>) -> bool {
    // SAFETY: an object keeps its type alive.
    unsafe { (*ty.get_type_ptr()).tp_call }.map(|it| it as *const ()) == Some(class::construct as _)
}

fn find_recipe(vm: &Interp, ty: &Bound<'static, PyType>) -> Option<Recipe> {
    let (raw, names) = (ty.as_type_ptr(), shared_types());
    // SAFETY: the type and the name are alive. The lookup gives a borrowed reference or null.
    let member = |name: &Py<PyAny>| unsafe {
        object::nullable(ffi::Py_XNewRef(version::_PyType_Lookup(raw, name.as_ptr())))
    };
    // SAFETY: the type is alive.
    let (new, flags) = unsafe { ((*raw).tp_new?, (*raw).tp_flags) };
    let is_abstract = flags & ffi::Py_TPFLAGS_IS_ABSTRACT != 0;
    if new as *const () != instance::new as _ || is_abstract || !has_plain_call(ty) {
        return None;
    }
    let init = member(&names.init_key)?;
    let constructor = NativeFunction::of(&init).and_then(|it| match it.kind_in(vm) {
        Ok(CallKind::Constructor(function, class)) => Some((function, class)),
        _ => None,
    });
    if let Some(Table::Class(own)) = vm.table_of(raw) {
        let (function, class) = constructor?;
        let is_plain = ptr::eq(own, class)
            && member(&names.mixin_key).is_none()
            && !function.params.iter().any(|it| it.is_keyword);
        return is_plain.then_some(Recipe::Native(class, function));
    }
    let is_plain = constructor.is_some() || init.is_instance_of::<pyo3::types::PyFunction>();
    match *vm.native_bases(ty) {
        [class] if is_plain && !class.is_interface() => {
            Some(Recipe::Scripted(class, init.as_ptr()))
        }
        _ => None,
    }
}

/// Gives a class the fast path, if that suits it as it is now. It has just made an object, and has
/// had this `version` since before that.
pub fn offer(ty: &Bound<'static, PyType>, version: c_uint) {
    if let Some(vm) = Interp::current()
        && let Some(recipe) = find_recipe(&vm, ty)
        && version::of_type(ty) == Some(version)
    {
        vm.recipes.place(version).set(Some((version, recipe)));
        // SAFETY: it is a live type, whose metaclass has been given to `allow`.
        unsafe {
            (*ty.as_type_ptr()).tp_vectorcall = Some(std::mem::transmute::<
                *const (),
                ffi::vectorcallfunc,
            >(construct as _))
        };
    }
}

/// # Safety
/// The arguments must be those of a vectorcall of a class that [`offer`] has accepted.
unsafe extern "C" fn construct(
    ty: ObjRef<'_>,
    args: Argv,
    count: usize,
    names: Names<'_>,
) -> Option<Obj> {
    // SAFETY: promised by the caller.
    let (class, given) = unsafe {
        (
            ty.cast_unchecked::<PyType>(),
            CallArgs::vector(args, count, names.as_deref()),
        )
    };
    ready_trampoline(
        #[inline(always)]
        |vm| {
            Some(
                match vm.recipes.get(&class).filter(|_| has_plain_call(&class))? {
                    Recipe::Native(class, constructor) if names.is_none() => {
                        make_native(vm, &ty, class, constructor, given.positional).map(Some)
                    }
                    Recipe::Native(..) => return None,
                    Recipe::Scripted(class, init) => {
                        // SAFETY: the class still has it, and the keywords' values follow the arguments.
                        let (init, all) = unsafe {
                            let len = given.positional.len() + given.values.len();
                            (
                                Obj::from_borrowed_ptr(vm.py, init),
                                object::slice(args, len),
                            )
                        };
                        make_scripted(vm, &ty, class, &init, all, names)
                    }
                },
            )
        },
        // SAFETY: the arguments are passed on as they came. With no vectorcall, that runs `tp_call`.
        move || unsafe {
            (*class.as_type_ptr()).tp_vectorcall = None;
            let names = names.map_or(ptr::null_mut(), |it| it.as_ptr());
            Some(object::nullable(ffi::PyObject_Vectorcall(
                ty.as_ptr(),
                args,
                count,
                names,
            )))
        },
    )?
}

#[inline(always)]
fn make_native(
    vm: &Interp,
    ty: &Obj,
    class: &'static Class,
    constructor: &'static Function,
    args: &[Obj],
) -> Result<Obj> {
    let (wrapper, object) = vm.new_native(ty, class)?;
    object.as_native(
        #[inline(always)]
        |this| vm.call_thunk_here(constructor, Some(this), args),
    )?;
    Ok(wrapper)
}

/// `all` has the values of the keywords at its end. `Ok(None)` means that `init` has raised.
#[inline(always)]
fn make_scripted(
    vm: &Interp,
    ty: &Obj,
    class: &'static Class,
    init: &Obj,
    all: &[Obj],
    names: Names<'_>,
) -> Result<Option<Obj>> {
    let (wrapper, object) = (class::allocate(ty)?, class.blank().into_keep());
    vm.link_home(&wrapper, &object)?;
    let mut with_self = SmallVec::<[_; 8]>::new();
    with_self.push(wrapper.as_ptr());
    all.iter().for_each(|it| with_self.push(it.as_ptr()));
    let count = with_self.len()
        - names
            .as_deref()
            .map_or(0, |it| object::tuple_items(it).len());
    let names = names.map_or(ptr::null_mut(), |it| it.as_ptr());
    // SAFETY: these are the arguments of a vectorcall, with one more in front.
    let result = unsafe {
        object::nullable(ffi::PyObject_Vectorcall(
            init.as_ptr(),
            with_self.as_ptr(),
            count,
            names,
        ))
    };
    match result {
        None => Ok(None),
        Some(result) if !result.is_none() => Err(refuse_result(&result)),
        _ if object.state() == State::Unbuilt => Ok(instance::check_constructed(wrapper)),
        _ => Ok(Some(wrapper)),
    }
}

#[cold]
fn refuse_result(result: &Obj) -> Error {
    let got = instance::class_name(result);
    let message = format!("__init__() should return None, not '{got}'");
    Error::of(ErrorKind::Type, message)
}
