//! Python's part in saved games, and the native steps of `pickle` and `copy`.

use pyo3::types::PyType;

use super::prelude::*;
use super::types::builtin::{self, Builtin};
use super::types::shared::SharedTypes;
use crate::backend::{Saves, Target, merged_keys};
use crate::binding::{Argument, Class, Convert, Emit, In, Native, Out, Peek, Sink, tag};
use crate::handle::{Raw, Token};
use crate::vm::shallow;
use crate::{Object, Value};

/// What pickles look for in the `yaga` module.
const PICKLED: [&str; 4] = ["_blank", "_fill", "_value", "_exception"];

static STEPS: [Builtin; 5] = [
    Builtin::new("take", 1, take),
    Builtin::new("make", 3, make),
    Builtin::new("blank", 1, blank),
    Builtin::new("maker", 1, maker),
    Builtin::new("fields", 1, |_, args| object::own_fields(&args[0])),
];

/// Gives the base types the methods that `pickle` and `copy` look for.
pub fn prepare(types: &SharedTypes) -> Result<()> {
    builtin::add(&glue::SAVES.get("Native")?, &STEPS)?;
    let defined = wrap_pyfunction!(defined, py())?;
    glue::KINDS.load()?.setattr("defined", defined)?;
    let (enums, flags) = (glue::KINDS.get("Enum")?, glue::KINDS.get("Flags")?);
    let [object, value, exception] =
        [&types.object, &types.value, &types.exception].map(|it| it.bind(py()));
    let methods = [
        (object, "__reduce__", "reduce_instance"),
        (object, "__copy__", "copy_instance"),
        (object, "__deepcopy__", "copy_instance"),
        (value, "__reduce__", "reduce_value"),
        (value, "__deepcopy__", "deepcopy_value"),
        (exception, "__reduce__", "reduce_exception"),
        (exception, "__copy__", "copy_exception"),
        (exception, "__deepcopy__", "copy_exception"),
        (&enums, "__reduce_ex__", "reduce_value"),
        (&flags, "__reduce_ex__", "reduce_value"),
    ];
    (methods.into_iter())
        .try_for_each(|(ty, name, function)| define(ty, name, &glue::SAVES.get(function)?))
}

/// Tells saves about a class that a script has just defined.
#[pyfunction]
fn defined(ty: &Bound<'_, PyType>, name: &str, module: Option<&str>) -> PyResult<()> {
    let Some(vm) = Interp::current() else {
        return Ok(());
    };
    let (ty, bases) = (ty.as_unbound().bind(vm.py), vm.native_bases(ty));
    let Some(class) = bases.iter().find(|it| !it.is_interface()).or(bases.first()) else {
        return Ok(());
    };
    // The reference is weak, so that Python can still free a class that nothing uses.
    let weak = pyo3::types::PyWeakrefReference::new(ty)?.into_any();
    let pin = || Ok((vm.pin(&weak)?, ty.as_ptr().addr()));
    Ok(vm.state.define_subclass(class, (name, module), pin)?)
}

/// Adds to the `yaga` module what pickles look for there.
pub fn install(module: &Obj) -> Result<()> {
    PICKLED.into_iter().try_for_each(|name| {
        let function = glue::SAVES.get(name)?;
        object::set_attribute(module, &object::name(name)?, &function)
    })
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
    let (blank, backend) = (
        blank.transpose()?,
        vm.is_here().then(|| vm.backend()).transpose()?,
    );
    vm.make(|out| shallow::make(backend, &bytes, references, blank.as_ref(), out))
}

/// What a pickle stores to remake an object: a script's class, or a native class's saved name.
fn maker(vm: &Interp, args: &[Obj]) -> Result<Obj> {
    match instance_of(vm, &args[0])?.class() {
        Some(class) if vm.table_of(args[0].get_type_ptr()).is_some() => {
            vm.text(&class.saved_name())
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
        let class = ty.cast::<PyType>();
        let is_ours =
            class.is_ok_and(|it| it.mro().iter().any(|base| base.is(&shared_types().object)));
        if !is_ours {
            return Err(self.input(ty).mismatch("a subclass of a native class"));
        }
        self.new_scripted(ty, false)
    }
}

impl Saves for Interp {
    fn identity(&self, pinned: Token) -> Result<usize> {
        self.hold(|| Ok(self.pinned(pinned)?.as_ptr().addr()))
    }

    fn find_script_half(&self, object: &Raw) -> Result<()> {
        let Some(wrapper) = object.wrapper(self.state.id) else {
            return Ok(());
        };
        self.hold(|| {
            let wrapper = self.object(wrapper);
            wrapper.map_or(Ok(()), |it| super::types::untracked::adopt_any(self, &it))
        })
    }

    fn describe(&self, half: Token, sink: &mut dyn Sink) -> Result<Option<usize>> {
        self.hold(|| {
            let wrapper = self.object(half).ok_or_else(outlived)?;
            sink.accept(
                self.input(&glue::SAVES.call("script_fields", std::slice::from_ref(&wrapper))?),
            )?;
            let class = wrapper.get_type_ptr();
            Ok(self.table_of(class).is_none().then_some(class.addr()))
        })
    }

    fn revive(&self, class: &'static Class, subclass: Option<Token>) -> Result<Raw> {
        self.hold(|| {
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
        })
    }

    fn make_pinned(&self, value: &dyn Argument) -> Result<Object> {
        self.hold(|| self.pin(&self.make(|out| value.emit(out))?))
    }

    fn put(&self, target: Target<'_>, value: &dyn Argument) -> Result<()> {
        self.hold(|| {
            let make = |value: &dyn Argument| self.make(|out| value.emit(out));
            let method = |token, name| object::member(&self.pinned(token)?, name);
            match target {
                Target::Field(half, key) => {
                    let wrapper = self.object(half).ok_or_else(outlived)?;
                    glue::SAVES.call("set_field", &[wrapper, make(key)?, make(value)?])
                }
                Target::Entry(dict, key) => {
                    let key = make(key)?;
                    if self.pinned(dict)?.contains(&key)? {
                        return Err(merged_keys(crate::Language::Python));
                    }
                    object::call(&method(dict, "__setitem__")?, &[key, make(value)?])
                }
                Target::Element(list, _) => {
                    let is_set = self.pinned(list)?.is_instance_of::<pyo3::types::PySet>();
                    object::call(
                        &method(list, if is_set { "add" } else { "append" })?,
                        &[make(value)?],
                    )
                }
            }
            .map(drop)
        })
    }
}
