//! Turning values into the items of a save.

use std::any::Any;
use std::collections::HashMap;

use super::form::{self, Document, Fields, Half, Instance, Item};
use super::names::full_name;
use super::{SaveFields, encoding};
use crate::api::{Class, Enumeration, Record, RecordKind};
use crate::convert::{Form, nested};
use crate::handle::{Raw, State};
use crate::script::{In, Native, Out, Peek, Sink, VmId, Write};
use crate::vm::enter;
use crate::{Error, ErrorKind, Language, Object, Result, Value};

/// How many nodes an error's place goes back through.
const LONGEST_PLACE: usize = 8;

/// A node that has its number, and waits to be looked into.
#[derive(Clone)]
enum Pending {
    Instance(Raw),
    Container(Object),
}

#[derive(Default)]
pub(super) struct Taker {
    /// Each with the node in which it was first seen. They keep their addresses in use.
    pending: Vec<(Pending, Option<usize>)>,
    numbers: HashMap<(Option<VmId>, usize), usize>,
    current: Option<usize>,
    /// In a shallow save, the references that are left to the caller.
    pub outside: Option<Vec<Value>>,
}

/// The save of a value and all that it leads to.
pub(super) fn copy(value: &Value) -> Result<Vec<u8>> {
    whole(0, |taker| taker.item(In::host(value)))
}

/// The same for a script's value.
pub(super) fn pinned(object: &Object) -> Result<Vec<u8>> {
    let Some(pinned) = &object.0 else {
        return copy(&Value::Nil);
    };
    let first = usize::from(pinned.vm.shared().language == Language::Lua);
    whole(first, |taker| taker.object(object))
}

/// Errors count a list's elements from `first`.
fn whole(first: usize, root: impl FnOnce(&mut Taker) -> Result<Item>) -> Result<Vec<u8>> {
    let (mut taker, mut nodes) = (Taker::default(), Vec::<Item>::new());
    let root = root(&mut taker)?;
    while let Some((next, _)) = taker.pending.get(nodes.len()).cloned() {
        taker.current = Some(nodes.len());
        match taker.node(&next) {
            Ok(node) => nodes.push(node),
            Err(error) => return Err(taker.locate(error, &root, &nodes, first)),
        }
    }
    encoding::encode(&Document { root, nodes })
}

#[cold]
fn refusal(message: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::Type, message)
}

/// A sink that keeps what a closure makes of a value.
struct With<F, T>(F, Option<T>);

impl<F: FnMut(In<'_>) -> Result<T>, T> Sink for With<F, T> {
    fn accept(&mut self, value: In<'_>) -> Result<()> {
        self.0(value).map(|made| self.1 = Some(made))
    }
}

fn look_at(object: &Object, look: impl FnMut(In<'_>) -> Result<Item>) -> Result<Item> {
    let (pinned, mut sink) = (object.require()?, With(look, None));
    enter(&pinned.vm, || pinned.vm.read(pinned.token, &mut sink))?;
    Ok(sink.1.unwrap_or(Item::Scalar(Value::Nil)))
}

impl Taker {
    /// Puts the way from the root to the node that failed in front of the error's place.
    #[cold]
    fn locate(&self, mut error: Error, root: &Item, nodes: &[Item], first: usize) -> Error {
        let mut node = nodes.len();
        for _ in 0..LONGEST_PLACE {
            let parent = self.pending[node].1;
            let path = parent.map_or(root, |it| &nodes[it]).path_to(node);
            error = (path.iter().flatten()).fold(error, |error, step| step.mark(error, first));
            match parent {
                Some(parent) => node = parent,
                None => return error,
            }
        }
        error.at_key("...")
    }

    fn refer(&mut self, key: (Option<VmId>, usize), node: impl FnOnce() -> Pending) -> Item {
        Item::Ref(*self.numbers.entry(key).or_insert_with(|| {
            self.pending.push((node(), self.current));
            self.pending.len() - 1
        }))
    }

    /// Leaves a reference to the caller, if this is a shallow save.
    fn leave(&mut self, write: impl FnOnce(Out<'_>) -> Result<()>) -> Result<Option<Item>> {
        let Some(outside) = &mut self.outside else {
            return Ok(None);
        };
        outside.push(Out::capture(write)?);
        Ok(Some(Item::Ref(outside.len() - 1)))
    }

    fn item(&mut self, value: In<'_>) -> Result<Item> {
        crate::limits::ensure_room(0)?;
        let (peek, language) = (value.peek()?, value.language());
        let unfit = || {
            refusal(format_args!(
                "cannot save a value of type {}",
                value.type_name()
            ))
        };
        // An `IntEnum` or a `defaultdict` would come back as something else.
        let builtin = match (language, &peek) {
            (_, Peek::Nil | Peek::Bool(_) | Peek::Native(_) | Peek::Other) => None,
            (Some(Language::Python), _) => Some(value.type_name()),
            _ => None,
        };
        match (builtin.as_deref(), peek) {
            (Some("tuple"), _) => nested(|| self.items(value)).map(Item::Tuple),
            (Some(name), _)
                if !matches!(name, "int" | "float" | "str" | "bytes" | "list" | "dict") =>
            {
                Err(unfit())
            }
            (_, Peek::Native(native)) => self.native(&native),
            (_, Peek::Other) if language.is_none() => self.object(&value.pin()?),
            (_, Peek::Other) => Err(unfit()),
            (_, Peek::List | Peek::Map | Peek::Table) => match language {
                Some(language) if language.shares_containers() => {
                    let object = value.pin()?;
                    let pinned = object.require()?;
                    let address = pinned.vm.saves().identity(pinned.token)?;
                    let key = (Some(pinned.vm.shared().id), address);
                    Ok(self.refer(key, || Pending::Container(object)))
                }
                _ => nested(|| self.container(value)),
            },
            _ => <Value as Form<Value>>::read(value).map(Item::Scalar),
        }
    }

    fn object(&mut self, object: &Object) -> Result<Item> {
        let language = object.require()?.vm.shared().language;
        let item = match self.leave(|out| out.pinned(object))? {
            Some(left) => left,
            None => look_at(object, |value| self.item(value))?,
        };
        Ok(Item::Object(language, Box::new(item)))
    }

    fn container(&mut self, value: In<'_>) -> Result<Item> {
        match value.peek()? {
            Peek::List => self.items(value).map(Item::List),
            Peek::Table if value.items(|_, _| Ok(())).is_ok() => self.items(value).map(Item::List),
            _ => self.entries(value).map(Item::Map),
        }
    }

    fn items(&mut self, list: In<'_>) -> Result<Vec<Item>> {
        let (mut items, first) = (Vec::new(), list.first_index());
        list.items(|_, item| {
            let item = self.item(item);
            items.push(item.map_err(|error| error.at_key(items.len() + first))?);
            Ok(())
        })?;
        Ok(items)
    }

    fn entries(&mut self, map: In<'_>) -> Result<Vec<(Item, Item)>> {
        let mut entries = Vec::new();
        map.entries(&mut |key, value| {
            let key = self.item(key).map_err(|error| error.at_key("a key"))?;
            let value = self
                .item(value)
                .map_err(|error| key.step().mark(error, 0))?;
            entries.push((key, value));
            Ok(())
        })?;
        Ok(entries)
    }

    pub fn native(&mut self, native: &Native<'_>) -> Result<Item> {
        match (native, native.record()) {
            (Native::Instance(object), _) => {
                let class = class_of(object)?;
                let left = self.leave(|out| out.instance(object, class))?;
                let node = || Pending::Instance(Raw::clone(object));
                Ok(left.unwrap_or_else(|| self.refer((None, object.address()), node)))
            }
            (Native::Enumerator(enumeration, number), _) => enumerator(enumeration, *number),
            (Native::Callable(callable), _) => {
                let unfit = || {
                    refusal(format_args!(
                        "cannot save a callback ({})",
                        native.type_name()
                    ))
                };
                self.leave(|out| out.callable(callable.clone()))?
                    .ok_or_else(unfit)
            }
            (_, Some(record)) => {
                let (variant, fields) = record_fields(record, &*native.lock()?)?;
                Ok(Item::Record(Box::new(form::Record {
                    ty: full_name(record.scope, &record.about),
                    variant: variant.map(Into::into),
                    fields: nested(|| self.fields(fields))?,
                })))
            }
            (_, None) => self.item(In::host(&super::private::capture(|out| native.copy(out))?)),
        }
    }

    fn fields(&mut self, fields: SaveFields) -> Result<Fields> {
        let items = fields.0.into_iter().map(|entry| {
            let item = self.item(In::host(&entry.value?));
            Ok((
                entry.name.clone(),
                item.map_err(|error| error.at_name(entry.name))?,
            ))
        });
        items.collect()
    }

    fn node(&mut self, node: &Pending) -> Result<Item> {
        let object = match node {
            Pending::Container(object) => return look_at(object, |value| self.container(value)),
            Pending::Instance(object) => object,
        };
        let mut instance = self.native_half(object)?;
        if let Some((vm, half)) = object.home() {
            let mut fields = With(|map: In<'_>| self.entries(map), None);
            instance.half = Some(Half {
                subclass: enter(&vm, || vm.saves().describe(object, half, &mut fields))?,
                language: vm.shared().language,
                fields: fields.1.unwrap_or_default(),
            });
        }
        Ok(Item::Instance(Box::new(instance)))
    }

    pub fn native_half(&mut self, object: &Raw) -> Result<Instance> {
        let (class, mut fields) = (class_of(object)?, SaveFields(Vec::new()));
        let name = class.about.name.text;
        object.check_usable()?;
        if object.is_homed() && object.home().is_none() {
            let message = format!("cannot save this {name}: its script half's VM has closed");
            return Err(Error::of(ErrorKind::Gone, message));
        }
        if class.is_interface() && object.state() != State::Scripted {
            let message =
                format!("cannot save a Rust implementation of {name}: make it a `@save` class");
            return Err(refusal(message));
        }
        if !class.is_interface() {
            class.layers()?;
            class_fields(class, &*object.keep().lock(None)?, &mut fields)?;
        }
        Ok(Instance {
            class: class.saved_name(),
            fields: self.fields(fields)?,
            half: None,
        })
    }
}

fn class_of(object: &Raw) -> Result<&'static Class> {
    let unfit = || {
        refusal(format_args!(
            "cannot save {}: it is not exported",
            object.class_name()
        ))
    };
    object.class().ok_or_else(unfit)
}

fn class_fields(class: &'static Class, whole: &dyn Any, fields: &mut SaveFields) -> Result<()> {
    for (layer, saving) in class.layers()? {
        let part = class.base_part(whole, layer.stored).unwrap_or(whole);
        fields.add_exported(layer.fields, part)?;
        (saving.save)(part, fields)?;
    }
    Ok(())
}

/// The name of a value's variant, if its type has several, and its fields.
fn record_fields(record: &Record, value: &dyn Any) -> Result<(Option<&'static str>, SaveFields)> {
    let (variant, mut fields) = (record.variant_of(value)?, SaveFields(Vec::new()));
    fields.add_exported(variant.fields, value)?;
    match record.saving() {
        Some(saving) => (saving.save)(value, &mut fields)?,
        None => record.check_whole(value)?,
    }
    let name = (record.kind == RecordKind::Enum).then_some(variant.about.name.text);
    Ok((name, fields))
}

fn enumerator(enumeration: &Enumeration, number: i64) -> Result<Item> {
    let (mut names, mut rest) = (Vec::new(), number);
    for value in enumeration.values {
        let is_part = match enumeration.is_flags {
            true => value.1 & number == value.1 && value.1 & rest != 0,
            false => value.1 == number && names.is_empty(),
        };
        if is_part {
            names.push(value.0.name.text.into());
            rest &= !value.1;
        }
    }
    let ty = full_name(enumeration.scope, &enumeration.about);
    match rest {
        0 => Ok(Item::Enum(ty, names)),
        _ => Err(refusal(format_args!(
            "cannot save the bits {rest:#x} of {ty}, which have no name"
        ))),
    }
}

impl Class {
    pub(crate) fn saved_name(&self) -> form::Name {
        full_name(self.scope, &self.about)
    }

    /// Whether a script's subclass of it can be in a save.
    pub(crate) fn is_saved(&self) -> bool {
        self.saving.is_some() || self.is_interface()
    }

    /// Itself and its base classes, each with its `Save`.
    pub(super) fn layers(&'static self) -> Result<Vec<(&'static Self, &'static super::Saving)>> {
        let layers = std::iter::successors(Some(self), |it| it.base_class()).map(|layer| {
            let (name, culprit) = (self.about.name.text, layer.about.name.text);
            let saving = layer
                .saving
                .ok_or_else(|| match std::ptr::eq(layer, self) {
                    true => refusal(format_args!("{name} is not a `@save` class")),
                    false => refusal(format_args!(
                        "{name}'s base {culprit} is not a `@save` class"
                    )),
                })?;
            Ok((layer, saving))
        });
        layers.collect()
    }
}
