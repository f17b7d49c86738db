//! Finds bindings by `TypeId`, among all that are linked into the program.
//!
//! The orphan rule keeps our traits off foreign types, so the public API asks only for
//! `T: 'static` and looks here.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::error::Error as StdError;
use std::sync::LazyLock;

use super::{About, Class, Item, ModuleDef, Record, RecordKind};
use crate::binding::{AsStd, BindingState, Codec, Export, Part, Site, as_std, builtin_codecs};
use crate::{Error, ErrorKind, Result};

/// What generated code submits to `inventory`.
pub enum Registration {
    /// A top-level module of an IDL, and the Rust module that includes it.
    Module(&'static ModuleDef, &'static str),
    /// An item under `#[script_export]`.
    Export(&'static Export),
    /// What an empty `mod` under `#[script_export]` says of the last of these modules.
    Described(Site, &'static [About]),
    /// What such a `mod` says of the top-level module of this name: its new name, and whether
    /// it is global.
    Placed(&'static str, Option<About>, bool),
    /// The members that one `#[script_export]` adds to a type.
    Part(&'static Part),
    /// The conversions of an exported type that no module lists.
    Codecs(&'static [Codec]),
    /// The enum for a `raises` clause with several exceptions, or an exported error enum.
    Errors(TypeId, fn(Box<dyn Any>) -> Option<Error>),
}

inventory::collect!(Registration);

impl Registration {
    pub const fn errors<T: Into<Error> + 'static>() -> Self {
        Self::Errors(TypeId::of::<T>(), |error| {
            error.downcast::<T>().ok().map(|it| (*it).into())
        })
    }
}

#[derive(Default)]
struct Registry {
    /// Each with its top-level module, or `None` when it is the type's own binding.
    codecs: HashMap<TypeId, Vec<(&'static Codec, Option<&'static ModuleDef>)>>,
    classes: HashMap<TypeId, Vec<&'static Class>>,
    exceptions: HashMap<TypeId, &'static Record>,
    /// The records and enumerations.
    values: HashMap<TypeId, Item>,
    /// How to see the error types of exported functions as `dyn Error`.
    errors: HashMap<TypeId, AsStd>,
}

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    builtin_codecs().for_each(|codecs| registry.add_codecs(codecs, None));
    registry.errors.extend(crate::binding::error_types());
    for registration in inventory::iter::<Registration> {
        match *registration {
            Registration::Module(module, _) => registry.add(&Item::Module(module), Some(module)),
            Registration::Export(export) => registry.add(&(export.item)(), None),
            Registration::Codecs(codecs) => registry.add_codecs(codecs, None),
            Registration::Part(_)
            | Registration::Described(..)
            | Registration::Placed(..)
            | Registration::Errors(..) => {}
        }
    }
    registry
});

impl Registry {
    fn add_codecs(&mut self, codecs: &'static [Codec], root: Option<&'static ModuleDef>) {
        for codec in codecs {
            self.codecs.entry(codec.id).or_default().push((codec, root));
        }
    }

    fn add(&mut self, item: &Item, root: Option<&'static ModuleDef>) {
        let (codecs, nested): (&[Codec], &[Item]) = match *item {
            Item::Module(module) => (module.codecs, module.items),
            Item::Enumeration(enumeration) => {
                self.values.entry(enumeration.id).or_insert(*item);
                (enumeration.codecs, &[])
            }
            Item::Record(record) => {
                if record.kind == RecordKind::Exception {
                    self.exceptions.insert(record.id, record);
                }
                self.values.entry(record.id).or_insert(*item);
                (record.codecs, record.nested.items())
            }
            Item::Class(class) => {
                self.classes.entry(class.id).or_default().push(class);
                (class.codecs().leak(), class.nested.items())
            }
            Item::Function(_) | Item::Constant(_) | Item::Variable(_) | Item::Alias(..) => return,
        };
        self.add_codecs(codecs, root);
        nested.iter().for_each(|item| self.add(item, root));
    }
}

/// The classes and interfaces whose handles are `Handle<T>` for this `T`.
pub(crate) fn classes(id: TypeId) -> impl Iterator<Item = &'static Class> {
    REGISTRY.classes.get(&id).into_iter().flatten().copied()
}

pub(crate) fn class(id: TypeId) -> Option<&'static Class> {
    classes(id).next()
}

/// The record or enumeration that binds a Rust type.
pub(crate) fn value_type(id: TypeId) -> Option<Item> {
    REGISTRY.values.get(&id).copied()
}

pub(crate) fn exception(id: TypeId) -> Option<&'static Record> {
    REGISTRY.exceptions.get(&id).copied()
}

/// How to convert a `T`. Of several bindings, the one installed in `vm` is preferred.
pub(crate) fn codec<T: 'static>(vm: Option<&BindingState>) -> Result<&'static Codec> {
    find_codec(TypeId::of::<T>(), std::any::type_name::<T>(), vm)
}

pub(crate) fn find_codec(
    id: TypeId,
    name: &str,
    vm: Option<&BindingState>,
) -> Result<&'static Codec> {
    let Some(found) = REGISTRY.codecs.get(&id) else {
        let fix = if class(id).is_some() {
            "a class crosses as a `Handle`"
        } else if name.starts_with('(') {
            "name it once in `yaga::convertible!`, or for several results use `Function::returning`"
        } else {
            "export it, or for a container name it once in `yaga::convertible!`"
        };
        let message = format_args!("`{name}` has no script binding: {fix}");
        return Err(Error::of(ErrorKind::Type, message));
    };
    let installed = |root: &ModuleDef| {
        let is_root = |it: &&'static ModuleDef| std::ptr::eq(it.original(), root);
        vm.is_some_and(|vm| vm.installed().iter().any(is_root))
    };
    let preferred = found.iter().find(|it| it.1.is_none_or(installed));
    Ok(preferred.unwrap_or(&found[0]).0)
}

/// What scripts get when Rust returns `error`, whose text is `message`.
pub(crate) fn raise(error: Box<dyn Any>, message: String) -> Error {
    let id = (*error).type_id();
    let standard = (as_std::<Error>(&*error))
        .or_else(|| as_std::<std::io::Error>(&*error))
        .or_else(|| Some(&**error.downcast_ref::<Box<dyn StdError>>()?))
        .or_else(|| Some(&**error.downcast_ref::<Box<dyn StdError + Send + Sync>>()?))
        .or_else(|| crate::binding::as_language_error(&*error))
        .or_else(|| REGISTRY.errors.get(&id)?(&*error));
    let plain = standard.map_or_else(|| Error::new(message), Error::from_std);
    let convert = || {
        inventory::iter::<Registration>
            .into_iter()
            .find_map(|it| match it {
                Registration::Errors(set, convert) if *set == id => Some(convert),
                _ => None,
            })
    };
    let declared = match REGISTRY.exceptions.get(&id) {
        Some(record) => Some(record.throw(error)),
        None => convert().and_then(|convert| convert(error)),
    };
    declared
        .map(|it| it.with_cause(plain.cause().cloned()))
        .unwrap_or(plain)
}
