//! Making native values from a save: instances, structs and enums.

use std::any::Any;

use super::form::{self, Instance, Item, Name};
use super::private::Entry;
use super::restore::{Part, Restorer, needs_vm};
use super::{SaveFields, Saving, Target};
use crate::api::{self, Class, Field, RecordKind};
use crate::error::suggestion;
use crate::handle::Raw;
use crate::script::{In, Out, Write};
use crate::vm::enter;
use crate::{Error, ErrorKind, Result, Value};

#[cold]
fn changed(name: &str, sort: &str) -> Error {
    let message = format!("the save has `{name}` as {sort}, which it no longer is");
    Error::of(ErrorKind::Type, message)
}

#[cold]
fn lacks<'a>(ty: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let message = format!("{ty} has no value `{name}`{}", suggestion(name, known));
    Error::of(ErrorKind::Value, message)
}

/// Runs a type's `Save::load`, and notes which fields that reads.
fn load(saving: &Saving, fields: &SaveFields) -> Result<Box<dyn Any>> {
    fields.0.iter().for_each(|it| it.claimed.set(false));
    (saving.load)(fields)
}

/// Sets an exported field, if the save has it and `Save::load` did not read it.
fn assign(field: &Field, fields: &SaveFields, owner: &mut dyn Any) -> Result<()> {
    let name = field.about.name.text;
    let entry = fields.find(name).filter(|it| !it.claimed.get());
    let (Some(entry), Some(place)) = (entry, field.access.part_mut(owner)) else {
        return Ok(());
    };
    let assigned = entry
        .take()
        .and_then(|it| (field.ty)().read_into(In::host(it), place));
    assigned.map_err(|error| error.at_name(name))
}

/// An exported field that could not be set yet. One that keeps an object in the engine's own
/// pointer has to wait until that object has its value.
pub(super) struct Waiting<'i> {
    object: Raw,
    field: &'static Field,
    item: &'i Item,
}

/// The name of a script field that the class has since taken for a stored field of its own.
fn now_native<'a>(class: &'static Class, key: &'a Item) -> Option<&'a str> {
    let Item::Scalar(Value::String(name)) = key else {
        return None;
    };
    let mut fields = class.lineage().iter().flat_map(|it| it.fields);
    let is_taken = fields.any(|it| it.owner.is_some() && it.about.name.text == name);
    is_taken.then_some(name)
}

impl Restorer<'_> {
    pub fn class(&self, name: &str) -> Result<&'static Class> {
        match self.find(name, self.for_script)? {
            api::Item::Class(class) => Ok(class),
            _ => Err(changed(name, "a class")),
        }
    }

    /// A blank object of the instance's class and subclass.
    pub fn revive(&self, instance: &Instance) -> Result<Raw> {
        let class = self.class(&instance.class)?;
        let subclass = instance.half.as_ref().and_then(|it| it.subclass.as_ref());
        if !class.is_interface() {
            class.layers()?;
        } else if subclass.is_none() {
            return Err(changed(&instance.class, "a class"));
        }
        let Some(half) = &instance.half else {
            return Ok(class.blank());
        };
        for vm in self.prefer(Some(half.language)) {
            let Some(object) = enter(vm, || vm.saves().revive(class, subclass))? else {
                continue;
            };
            if let (Some(subclass), Some((_, token))) = (subclass, object.home()) {
                let defines = |slot| vm.overrides(token, slot);
                class.check_abstract(&subclass.name, vm.shared().language, defines)?;
            }
            return Ok(object);
        }
        Err(match subclass.filter(|_| !self.vms.is_empty()) {
            None => needs_vm(),
            Some(subclass) => Error::of(
                ErrorKind::Type,
                format_args!(
                    "the save has an instance of `{}`, and no script has defined a subclass of {} by that name",
                    subclass.name, class.about.name.text
                ),
            ),
        })
    }

    /// Gives a blank object its value and its script fields.
    pub fn fill<'i>(
        &self,
        object: &Raw,
        instance: &'i Instance,
        waiting: &mut Vec<Waiting<'i>>,
    ) -> Result<()> {
        let class = object
            .class()
            .ok_or_else(|| changed(&instance.class, "a class"))?;
        let script_fields = instance.half.iter().flat_map(|it| &it.fields);
        let named = |error: Error| error.at_name(class.about.name.text);
        if !class.is_interface() {
            let own = instance.fields.iter().map(|(name, item)| (&**name, item));
            let moved = script_fields.clone();
            let moved = moved.filter_map(|(key, item)| Some((now_native(class, key)?, item)));
            let items = own.chain(moved);
            let fields = self.fields(items.clone());
            for field in build(object, class, &fields).map_err(named)? {
                let item = items.clone().find(|it| it.0 == field.about.name.text);
                let object = object.clone();
                waiting.extend(item.map(|(_, item)| Waiting {
                    object,
                    field,
                    item,
                }));
            }
            self.note_dropped(class.about.name.text, &fields);
        }
        let Some((vm, half)) = object.home() else {
            return Ok(());
        };
        let mut script_fields = script_fields.filter(|it| now_native(class, &it.0).is_none());
        enter(&vm, || {
            script_fields.try_for_each(|(key, value)| {
                let put =
                    (vm.saves()).put(Target::Field(half, &Part(self, key)), &Part(self, value));
                put.map_err(|error| named(key.step().mark(error, 0)))
            })
        })
    }

    /// Sets the fields that had to wait. One that fails again does so for good.
    pub fn finish(&self, waiting: Vec<Waiting<'_>>) -> Result<()> {
        waiting.into_iter().try_for_each(
            |Waiting {
                 object,
                 field,
                 item,
             }| {
                let set = || {
                    let (ty, value) = ((field.ty)(), Out::capture(|out| self.emit(item, out))?);
                    let mut value = ty.read(In::host(&value))?;
                    let mut owner = object.keep().lock_mut(field.owner)?;
                    if let Some(place) = field.access.part_mut(&mut *owner) {
                        ty.swap(place, &mut *value);
                    }
                    Ok(())
                };
                set().map_err(|error: Error| {
                    error
                        .at_name(field.about.name.text)
                        .at_name(object.class_name())
                })
            },
        )
    }

    fn fields<'i>(&self, items: impl Iterator<Item = (&'i str, &'i Item)>) -> SaveFields {
        let entries = items.map(|(name, item)| {
            let value = Out::capture(|out| self.emit(item, out));
            Entry::new(name.to_owned().into(), value)
        });
        SaveFields(entries.collect())
    }

    fn note_dropped(&self, ty: &str, fields: &SaveFields) {
        let unused = fields.0.iter().filter(|it| !it.used.get());
        (self.dropped.borrow_mut()).extend(unused.map(|it| format!("{ty}.{}", it.name)));
    }

    pub fn emit_enum(&self, ty: &str, names: &[Name], out: Out<'_>) -> Result<()> {
        let enumeration = match self.find(ty, false)? {
            api::Item::Enumeration(it) if it.is_flags || names.len() == 1 => it,
            _ => return Err(changed(ty, "an enum or flags")),
        };
        let known = || enumeration.values.iter().map(|it| it.0.name.text);
        let number = names.iter().try_fold(0, |all, name| {
            let found = enumeration.values.iter().find(|it| it.0.name.text == name);
            found
                .map(|it| all | it.1)
                .ok_or_else(|| lacks(ty, name, known()))
        })?;
        out.enumerator(enumeration, number)
    }

    pub fn emit_record(&self, saved: &form::Record, out: Out<'_>) -> Result<()> {
        let record = match self.find(&saved.ty, false)? {
            api::Item::Record(it) if saved.variant.is_some() == (it.kind == RecordKind::Enum) => it,
            _ => return Err(changed(&saved.ty, "a struct or an enum with data")),
        };
        let known = || record.variants.iter().map(|it| it.about.name.text);
        let variant = match &saved.variant {
            None => record.default_variant(),
            Some(name) => (record.variants.iter().find(|it| it.about.name.text == name))
                .ok_or_else(|| lacks(&saved.ty, name, known()))?,
        };
        let fields = self.fields(saved.fields.iter().map(|(name, item)| (&**name, item)));
        let only = variant
            .fields
            .first()
            .and_then(|it| fields.find(it.about.name.text));
        if let Some(only) = only.filter(|_| record.is_untagged)
            && let Some(value) = variant.maker.around(In::host(only.take()?))
        {
            return record.emit(&*value?, out);
        }
        let mut out = Some(out);
        let mut finish = |value: &mut dyn Any| {
            (variant.fields.iter()).try_for_each(|field| assign(field, &fields, value))?;
            out.take().map_or(Ok(()), |out| record.emit(value, out))
        };
        match record.saving() {
            Some(saving) => finish(&mut *load(&saving, &fields)?),
            None => variant.maker.with_default(&mut finish),
        }?;
        self.note_dropped(record.about.name.text, &fields);
        Ok(())
    }
}

/// Each class makes its own part, and a base's takes the place of what its heir made for it.
/// Gives the fields that could not be set.
fn build(object: &Raw, class: &'static Class, fields: &SaveFields) -> Result<Vec<&'static Field>> {
    let mut failed = Vec::new();
    let mut whole = None::<(Box<dyn Any>, &Saving)>;
    for (layer, saving) in class.layers()? {
        let mut part = load(saving, fields)?;
        failed.extend((layer.fields.iter()).filter(|it| assign(it, fields, &mut *part).is_err()));
        match &mut whole {
            None => whole = Some((part, saving)),
            Some((whole, _)) => {
                if let Some(place) = class.base_part_mut(&mut **whole, layer.stored) {
                    (saving.replace)(place, part);
                }
            }
        }
    }
    whole.map_or(Ok(()), |(whole, saving)| (saving.build)(object, whole))?;
    Ok(failed)
}
