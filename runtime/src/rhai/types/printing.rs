//! How native values and our function pointers print.

use rhai::{Array, Dynamic, FnPtr, FuncRegistration, ImmutableString, Map, Module};

use super::member::{Name, register};
use crate::Result;
use crate::rhai::Outcome;
use crate::rhai::current::native;
use crate::rhai::eval::Closure;
use crate::rhai::value::Kind;
use crate::rhai::vm::Runtime;

pub(crate) fn register_all(module: &mut Module) {
    for name in ["print", "debug", "to_string", "to_debug"] {
        register(module, name, "to_string", 0, |vm, name, given| {
            let this = Kind::receiver(given[0])?;
            match vm.call_member(&this, name, &[])? {
                Some(text) => Ok(text),
                None => Ok(vm.display(&this)?.into()),
            }
        });
        // Rhai would show the name of the relay.
        FuncRegistration::new(name)
            .set_into_module(module, |it: FnPtr| format!("Fn({})", name_of(&it)));
    }
    for name in ["name", "get$name"] {
        FuncRegistration::new(name).set_into_module(module, |it: FnPtr| name_of(&it));
    }
    for name in ["is_anonymous", "get$is_anonymous"] {
        FuncRegistration::new(name).set_into_module(module, |it: FnPtr| {
            Closure::of(&it).map_or_else(|| it.is_anonymous(), |it| it.is_anonymous())
        });
    }
    FuncRegistration::new("to_json").set_into_module(module, |mut map: Map| {
        native(|vm| map.values_mut().try_for_each(|it| vm.prepare_for_json(it)))?;
        Outcome::Ok(rhai::format_map_as_json(&map))
    });
    register(module, "contains", "", 1, |vm, _, given| {
        let this = Kind::receiver(given[0])?;
        match (this, given[1].read_lock::<ImmutableString>()) {
            (Kind::Instance(object), Some(name)) => {
                let field = vm.script_field(&object, &Name::new(name.clone()));
                Ok(field.is_some().into())
            }
            (other, _) => Err(other.no_member("contains").into()),
        }
    });
}

fn name_of(function: &FnPtr) -> ImmutableString {
    Closure::of(function).map_or_else(|| function.fn_name().into(), |it| it.name())
}

impl Runtime {
    pub(crate) fn display(&self, this: &Kind) -> Result<String> {
        let half = match this {
            Kind::Instance(object) => self.half_of(object),
            _ => None,
        };
        let subclass = half.as_ref().and_then(|it| it.class.as_ref());
        match this.native() {
            Some(native) => native.display_as(subclass.map(|it| it.name.as_str())),
            None => Ok(format!("<{}>", this.type_name())),
        }
    }

    /// Turns views of sequences and maps into Rhai's own, and refuses any other native value.
    fn prepare_for_json(&self, value: &mut Dynamic) -> Outcome<()> {
        self.expand_view(value)?;
        if let Some(kind) = Kind::of(value)? {
            let ty = kind.type_name();
            return Err(format!("to_json: {ty} is a native value, which has no JSON").into());
        }
        if let Some(name) = value.read_lock::<FnPtr>().map(|it| name_of(&it)) {
            *value = name.into();
        }
        if let Some(mut items) = value.write_lock::<Array>() {
            return items
                .iter_mut()
                .try_for_each(|it| self.prepare_for_json(it));
        }
        let map = value.write_lock::<Map>();
        map.map_or(Ok(()), |mut it| {
            it.values_mut().try_for_each(|it| self.prepare_for_json(it))
        })
    }
}
