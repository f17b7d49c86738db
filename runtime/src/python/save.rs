//! Python's part in saved games, and the native steps of `pickle` and `copy`.

use pyo3::prelude::*;

use super::ffi::layout::outlived;
use super::ffi::object;
use super::ffi::object::Obj;
use super::ffi::spec::define;
use super::types::builtin;
use super::types::builtin::Builtin;
use super::types::shared::{Kit, kit};
use super::vm::Interp;
use crate::backend::{Saves, Target, merged_keys};
use crate::binding::{Argument, Class, Convert, Emit, In, Native, Out, Peek, Sink, tag};
use crate::handle::{Raw, Token};
use crate::vm::shallow;
use crate::{Error, ErrorKind, Object, Result, Value};

/// What pickles look for in the `yaga` module.
const PICKLED: [&str; 4] = ["_blank", "_fill", "_value", "_exception"];

static STEPS: [Builtin; 5] = [
    Builtin {
        name: "take",
        arity: 1,
        run: take,
    },
    Builtin {
        name: "make",
        arity: 3,
        run: make,
    },
    Builtin {
        name: "blank",
        arity: 1,
        run: blank,
    },
    Builtin {
        name: "maker",
        arity: 1,
        run: maker,
    },
    Builtin {
        name: "fields",
        arity: 1,
        run: |_, args| object::own_fields(&args[0]),
    },
];

/// Gives the base types the methods that `pickle` and `copy` look for.
pub fn prepare(kit: &Kit) -> Result<()> {
    builtin::add(&kit.saves().getattr("Native")?, kit.method(), &STEPS)?;
    kit.kinds()
        .setattr("defined", wrap_pyfunction!(defined, object::py())?)?;
    let (enums, flags) = (kit.kinds().getattr("Enum")?, kit.kinds().getattr("Flags")?);
    let methods = [
        (kit.object(), "__reduce__", "reduce_instance"),
        (kit.object(), "__copy__", "copy_instance"),
        (kit.object(), "__deepcopy__", "copy_instance"),
        (kit.value(), "__reduce__", "reduce_value"),
        (kit.value(), "__deepcopy__", "deepcopy_value"),
        (kit.exception(), "__reduce__", "reduce_exception"),
        (kit.exception(), "__copy__", "copy_exception"),
        (kit.exception(), "__deepcopy__", "copy_exception"),
        (&enums, "__reduce_ex__", "reduce_value"),
        (&flags, "__reduce_ex__", "reduce_value"),
    ];
    (methods.into_iter())
        .try_for_each(|(ty, name, function)| define(ty, name, &kit.saves().getattr(function)?))
}

/// Tells saves about a class that a script has just defined.
#[pyfunction]
fn defined(ty: Py<PyAny>, name: &str, module: Option<&str>) -> PyResult<()> {
    let (ty, vm) = (ty.into_bound(object::py()), Interp::current());
    let bases = vm
        .as_ref()
        .map(|vm| vm.native_bases(&ty))
        .unwrap_or_default();
    let Some((vm, class)) = vm.zip(bases.iter().find(|it| !it.is_interface()).or(bases.first()))
    else {
        return Ok(());
    };
    // Python frees a class that nothing uses, and saves leave it so.
    let weak = pyo3::types::PyWeakrefReference::new(&ty)?.into_any();
    let pin = || Ok((vm.pin(&weak)?, ty.as_ptr().addr()));
    Ok(vm.shared.define_subclass(class, (name, module), pin)?)
}

/// Adds to the `yaga` module what pickles look for there.
pub fn install(module: &Obj) -> Result<()> {
    PICKLED.into_iter().try_for_each(|name| {
        let function = object::member(kit().saves(), name)?;
        object::set_attribute(module, &object::text(name)?, &function)
    })
}

fn glue(function: &str, args: &[Obj]) -> Result<Obj> {
    object::call(&object::member(kit().saves(), function)?, args)
}

fn instance_of(vm: &Interp, wrapper: &Obj) -> Result<Raw> {
    match vm.this(wrapper)? {
        Native::Instance(object) => Ok(Raw::clone(&object)),
        _ => Err(vm.input(wrapper).mismatch("an instance of a class")),
    }
}

fn take(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    let this = vm.this(&args[0])?;
    match &this {
        Native::Instance(object) if !vm.is_home(&args[0]) => object.check_no_script_half()?,
        Native::Callable(_) => {
            let message = format!("cannot save a callback ({})", this.type_name());
            return Err(Error::of(ErrorKind::Type, message));
        }
        _ => {}
    }
    let (bytes, references) = shallow::take(&this)?;
    let (mut first, mut rest) = (true, references.iter());
    let mut reference = |out: Out<'_>| {
        let value = rest.next().unwrap_or(&Value::Nil);
        match In::host(value).peek()? {
            // This gives the script's own function, where it is one.
            Peek::Native(Native::Callable(it)) => it.value.ty().emit(&*it.value.lock()?, out),
            _ => Emit::<Value>::emit(value, out),
        }
    };
    vm.make(|out| {
        out.several(2, &mut |out| match std::mem::take(&mut first) {
            true => out.bytes(&bytes),
            false => out.list(references.len(), &mut reference),
        })
    })
}

fn make(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    let bytes: Vec<u8> = Convert::<tag::Bytes>::read(vm.input(&args[0]))?;
    let references: Vec<Object> = Convert::<tag::Sequence<Object>>::read(vm.input(&args[1]))?;
    let blank = (!args[2].is_none()).then(|| instance_of(vm, &args[2]));
    let (blank, backend) = (blank.transpose()?, vm.backend()?);
    vm.make(|out| shallow::make(backend, &bytes, references, blank.as_ref(), out))
}

/// A script's class, or a native one's name, which holds wherever its module is installed.
fn maker(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    match instance_of(vm, &args[0])?.class() {
        Some(class) if vm.table_of(object::type_of(&args[0])).is_some() => {
            object::text(&class.saved_name())
        }
        _ => Ok(args[0].get_type().into_any()),
    }
}

fn blank(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    match object::as_text(&args[0]) {
        Some(name) => vm.make(|out| shallow::blank(vm.backend()?, name, out)),
        None => vm.blank_of_subclass(&args[0]),
    }
}

impl Interp {
    fn blank_of_subclass(&self, ty: &Obj) -> Result<Obj> {
        let class = ty.cast::<pyo3::types::PyType>();
        let is_ours = class.is_ok_and(|it| it.mro().iter().any(|base| base.is(kit().object())));
        if !is_ours {
            return Err(self.input(ty).mismatch("a subclass of a native class"));
        }
        self.new_scripted(ty, false)
    }
}

impl Saves for Interp {
    fn identity(&self, pinned: Token) -> Result<usize> {
        let _gil = self.hold()?;
        Ok(self.pinned(pinned)?.as_ptr().addr())
    }

    fn find_script_half(&self, object: &Raw) -> Result<()> {
        let Some(wrapper) = object.wrapper(self.shared.id) else {
            return Ok(());
        };
        let _gil = self.hold()?;
        let wrapper = self.nodes.get(wrapper).object();
        wrapper.map_or(Ok(()), |it| super::types::untracked::adopt_any(self, &it))
    }

    fn describe(&self, half: Token, sink: &mut dyn Sink) -> Result<Option<usize>> {
        let _gil = self.hold()?;
        let wrapper = self.nodes.get(half).object().ok_or_else(outlived)?;
        sink.accept(self.input(&glue("script_fields", std::slice::from_ref(&wrapper))?))?;
        let class = object::type_of(&wrapper);
        Ok(self.table_of(class).is_none().then_some(class.addr()))
    }

    fn revive(&self, class: &'static Class, subclass: Option<Token>) -> Result<Raw> {
        let _gil = self.hold()?;
        let Some(subclass) = subclass else {
            let object = class.blank();
            let wrapper = self.wrapper(&object, class)?;
            return self.make_home(&wrapper).map(|()| object);
        };
        let subclass = object::call(&self.pinned(subclass)?, &[])?;
        if subclass.is_none() {
            let name = class.about.name.text;
            let message = format!("the save has a subclass of {name} that Python has freed");
            return Err(Error::of(ErrorKind::Type, message));
        }
        instance_of(self, &self.blank_of_subclass(&subclass)?)
    }

    fn make_pinned(&self, value: &dyn Argument) -> Result<Object> {
        let _gil = self.hold()?;
        self.pin(&self.make(|out| value.emit(out))?)
    }

    fn put(&self, target: Target<'_>, value: &dyn Argument) -> Result<()> {
        let _gil = self.hold()?;
        let make = |value: &dyn Argument| self.make(|out| value.emit(out));
        let method = |token, name| object::member(&self.pinned(token)?, name);
        match target {
            Target::Field(half, key) => {
                let wrapper = self.nodes.get(half).object().ok_or_else(outlived)?;
                glue("set_field", &[wrapper, make(key)?, make(value)?])
            }
            Target::Entry(dict, key) => {
                let key = make(key)?;
                if self.pinned(dict)?.contains(&key)? {
                    return Err(merged_keys(crate::Language::Python));
                }
                object::call(&method(dict, "__setitem__")?, &[key, make(value)?])
            }
            Target::Element(list, _) => object::call(&method(list, "append")?, &[make(value)?]),
        }
        .map(drop)
    }
}
