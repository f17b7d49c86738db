//! Makes native values from a save: instances, structs, enums, views and tasks.

use std::any::Any;
use std::rc::Rc;

use super::document::{At, Fields, Item, SavedInstance};
use super::format::damaged;
use super::read::{ItemArgument, Reader, needs_vm};
use super::write::look_at;
use super::{SaveFields, document, names};
use crate::backend::{Backend, Target, TaskValue};
use crate::binding::{
    self, Class, Field, In, Native, Out, Peek, Record, RecordKind, Saving, View, send,
};
use crate::handle::Raw;
use crate::sys::suggestion;
use crate::vm::{StoredTask, Task, enter, task};
use crate::{Error, ErrorKind, Handle, Object, Result, Value};

#[cold]
pub(super) fn changed(name: &str, sort: &str) -> Error {
    let message = format!("the save has `{name}` as {sort}, which it no longer is");
    Error::of(ErrorKind::Type, message)
}

#[cold]
fn lacks<'a>(ty: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let message = format!("{ty} has no value `{name}`{}", suggestion(name, known));
    Error::of(ErrorKind::Value, message)
}

/// An exported field that could not be set yet. One that keeps an object in the engine's own
/// pointer has to wait until that object has its value.
pub(super) struct Waiting {
    object: Raw,
    field: &'static Field,
    item: At,
}

/// Loads a save. `root` makes the result from its root item, once every object has its fields.
pub(super) fn whole<T>(reader: &Rc<Reader>, root: impl FnOnce(At) -> Result<T>) -> Result<T> {
    let (document, mut tasks) = (&reader.document, Vec::new());
    for (node, &at) in document.nodes.iter().enumerate() {
        let object = match document.item(at)? {
            Item::Instance(instance) => Some(reader.revive(&instance)?),
            Item::Task(task) => (tasks.push((task, node)), None).1,
            _ => None,
        };
        reader.objects.borrow_mut().push(object);
    }
    tasks.sort_by_key(|it| it.0.as_ref().map(|it| it.order));
    let tasks = tasks.into_iter().map(|(task, node)| {
        let vm = reader.home_of_task(task.as_ref())?;
        let state = task::State::new(&vm);
        let handle = Handle::new(Task(Rc::clone(&state))).raw;
        reader.objects.borrow_mut()[node] = Some(handle);
        Ok((state, task, vm))
    });
    let tasks = tasks.collect::<Result<Vec<_>>>()?;

    let (order, mut waiting) = (held_first(reader)?, Vec::new());
    let instance = |&node: &usize| match (
        document.item(document.nodes[node]),
        reader.objects.borrow()[node].clone(),
    ) {
        (Ok(Item::Instance(instance)), Some(object)) => Some((object, instance)),
        _ => None,
    };
    for (object, instance) in order.iter().filter_map(instance) {
        reader.fill_native_half(&object, &instance, &mut waiting)?;
    }
    reader.finish(waiting)?;
    for (object, instance) in order.iter().filter_map(instance) {
        reader.fill_script_half(&object, &instance)?;
    }
    let tasks = tasks
        .into_iter()
        .map(|(state, task, vm)| Ok((state, task.map(|it| reader.task(&it, vm)).transpose()?)));
    let (tasks, root) = (tasks.collect::<Result<Vec<_>>>()?, root(document.root)?);
    // Maps come last, since a key's hash may depend on its fields.
    reader.fill_containers()?;
    tasks
        .into_iter()
        .try_for_each(|(state, stored)| state.revive(stored))?;
    Ok(root)
}

/// Orders the nodes so that each comes after those that its native fields hold, as far as cycles
/// allow.
fn held_first(reader: &Reader) -> Result<Vec<usize>> {
    let document = &reader.document;
    let (mut order, mut seen, mut pending) =
        (Vec::new(), vec![false; document.nodes.len()], Vec::new());
    for first in 0..seen.len() {
        pending.push((first, false));
        while let Some((node, is_done)) = pending.pop() {
            if is_done {
                order.push(node);
            } else if seen
                .get_mut(node)
                .is_some_and(|it| !std::mem::replace(it, true))
            {
                pending.push((node, true));
                let (at, mut visit) = (document.nodes[node], |held| pending.push((held, false)));
                match document.item(at)? {
                    Item::Instance(it) => it
                        .fields
                        .iter()
                        .try_for_each(|it| document.nodes_in(it.1, &mut visit))?,
                    _ => document.nodes_in(at, &mut visit)?,
                }
            }
        }
    }
    Ok(order)
}

impl Reader {
    pub fn class(&self, name: &Rc<str>) -> Result<&'static Class> {
        match self.find(name, self.for_script)? {
            binding::Item::Class(class) => Ok(class),
            _ => Err(changed(name, "a class")),
        }
    }

    /// A blank object of the instance's class and subclass.
    fn revive(&self, instance: &SavedInstance) -> Result<Raw> {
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
            let Some(subclass) = subclass else {
                return enter(vm, || vm.saves().revive(class, None));
            };
            let address = std::ptr::from_ref(class).addr();
            let key = (vm.state().id, address, Rc::clone(subclass));
            let known = self.subclasses.borrow().get(&key).cloned();
            let found = known.map_or_else(|| vm.state().subclasses.find(class, subclass), Ok)?;
            self.subclasses.borrow_mut().insert(key, found.clone());
            let Some(found) = found else { continue };
            let object = enter(vm, || {
                vm.saves().revive(class, Some(found.require()?.token))
            })?;
            if let Some((_, token)) = object.home() {
                let defines = |slot| vm.overrides(token, slot);
                class.check_abstract(&subclass.name, vm.state().language, defines)?;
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

    /// The script fields of a saved instance. A field has its name set if the class has since
    /// gained a native field of that name.
    fn script_fields(
        self: &Rc<Self>,
        class: &'static Class,
        instance: &SavedInstance,
    ) -> Result<Vec<ScriptField>> {
        let half = instance.half.as_ref();
        let entries = half
            .map(|it| self.document.entries(it.fields))
            .transpose()?;
        let field = |entry: Result<(At, At)>| {
            let (key, value) = entry?;
            let name = match self.document.item(key)? {
                Item::Shareable(inner) | Item::Shared(inner) => self.document.item(inner)?,
                item => item,
            };
            let fields = class.lineage().iter().flat_map(|it| it.fields);
            let stored = fields.filter(|it| it.owner.is_some());
            let taken = stored
                .map(|it| it.about.name.text)
                .find(|it| matches!(name, Item::Text(name) if name == *it));
            Ok((taken.map(Into::into), key, value))
        };
        entries.into_iter().flatten().map(field).collect()
    }

    /// Gives a blank object its value.
    pub fn fill_native_half(
        self: &Rc<Self>,
        object: &Raw,
        instance: &SavedInstance,
        waiting: &mut Vec<Waiting>,
    ) -> Result<()> {
        let class = object
            .class()
            .ok_or_else(|| changed(&instance.class, "a class"))?;
        if class.is_interface() {
            return Ok(());
        }
        let script_fields = self.script_fields(class, instance)?.into_iter();
        let moved = script_fields.filter_map(|it| Some((it.0?, it.2)));
        let items: Fields = instance.fields.iter().cloned().chain(moved).collect();
        let fields = SaveFields::reading(self, &items);
        for field in
            build(object, class, &fields).map_err(|error| error.at_name(class.about.name.text))?
        {
            let item = items.iter().find(|it| *it.0 == *field.about.name.text);
            waiting.extend(item.map(|it| Waiting {
                object: object.clone(),
                field,
                item: it.1,
            }));
        }
        fields.note_unused(class.about.name.text);
        Ok(())
    }

    fn fill_script_half(self: &Rc<Self>, object: &Raw, instance: &SavedInstance) -> Result<()> {
        let Some(((vm, half), class)) = object.home().zip(object.class()) else {
            return Ok(());
        };
        let fields = self.script_fields(class, instance)?.into_iter();
        let mut fields = fields.filter(|it| it.0.is_none());
        enter(&vm, || {
            fields.try_for_each(|(_, key, value)| {
                let target = Target::Field(half, &ItemArgument(self, key));
                let put = vm.saves().put(target, &ItemArgument(self, value));
                put.map_err(|error| self.at_key(error, key).at_name(class.about.name.text))
            })
        })
    }

    /// Sets the fields that had to wait. One that fails again does so for good.
    pub fn finish(self: &Rc<Self>, waiting: Vec<Waiting>) -> Result<()> {
        for it in waiting {
            let set = || -> Result<()> {
                let ty = it.field.ty;
                let mut value = ty.read(In::host(&self.value(it.item)?))?;
                let mut owner = it.object.keep().lock_mut(it.field.owner)?;
                if let Some(place) = it.field.access.part_mut(&mut *owner) {
                    ty.swap(place, &mut *value);
                }
                Ok(())
            };
            let name = it.field.about.name.text;
            set().map_err(|error| error.at_name(name).at_name(it.object.class_name()))?;
        }
        Ok(())
    }

    pub fn emit_enum(&self, ty: &Rc<str>, names: &[Rc<str>], out: Out<'_>) -> Result<()> {
        let enumeration = match self.find(ty, false)? {
            binding::Item::Enumeration(it) if it.is_flags || names.len() == 1 => it,
            _ => return Err(changed(ty, "an enum or flags")),
        };
        let known = || enumeration.values.iter().map(|it| it.0.name.text);
        let number = names.iter().try_fold(0, |all, name| {
            let mut values = enumeration.values.iter();
            let found = values.find(|it| *it.0.name.text == **name);
            (found.map(|it| all | it.1)).ok_or_else(|| lacks(ty, name, known()))
        })?;
        out.enumerator(enumeration, number)
    }

    pub fn record(
        self: &Rc<Self>,
        saved: &document::Record,
    ) -> Result<(&'static Record, Box<dyn Any>)> {
        let record = match self.find(&saved.ty, false)? {
            binding::Item::Record(it)
                if saved.variant.is_some() == (it.kind == RecordKind::Enum) =>
            {
                it
            }
            _ => return Err(changed(&saved.ty, "a struct or an enum with data")),
        };
        let known = || record.variants.iter().map(|it| it.about.name.text);
        let variant = match &saved.variant {
            None => record.default_variant(),
            Some(name) => (record
                .variants
                .iter()
                .find(|it| *it.about.name.text == **name))
            .ok_or_else(|| lacks(&saved.ty, name, known()))?,
        };
        let only = variant.fields.first().filter(|_| record.is_untagged);
        if let Some(name) = only.map(|field| field.about.name.text)
            && let Some(only) = saved.fields.iter().find(|it| *it.0 == *name)
            && let Some(value) = variant.maker.around(In::host(&self.value(only.1)?))
        {
            return Ok((record, value?));
        }
        let (fields, mut value) = (SaveFields::reading(self, &saved.fields), None);
        let fill = |value: &mut dyn Any| {
            variant
                .fields
                .iter()
                .try_for_each(|field| fields.assign(field, value))
        };
        match record.saving() {
            Some(saving) => fill(&mut **value.insert(fields.load(&saving)?))?,
            None => variant.make(fill, &mut |it| {
                value = Some(record.ty().copy(it));
                Ok(())
            })?,
        }
        let value = value.ok_or_else(|| changed(&saved.ty, "a struct"))?;
        fields.note_unused(record.about.name.text);
        Ok((record, value))
    }

    /// A view, and what keeps the value that it starts from alive.
    pub fn view(
        self: &Rc<Self>,
        vm: Option<&Rc<dyn Backend>>,
        root: At,
        steps: At,
    ) -> Result<(View, Object)> {
        let Item::List(len, first) = self.document.item(steps)? else {
            return Err(damaged("a view has no steps"));
        };
        let steps = self.document.each(len, first).map(|it| self.value(it?));
        let steps = steps.collect::<Result<Vec<_>>>()?;
        let (mut owner, mut kept) = (None, Object::default());
        let mut take = |value: In<'_>| {
            owner = match value.peek()? {
                Peek::Native(Native::Instance(object)) => Some(Native::Instance(object)),
                Peek::Native(Native::View(view)) => Some(Native::View(view)),
                _ => return Err(damaged("a view starts from nothing that has parts")),
            };
            Ok(())
        };
        let any_vm = vm.or(self.vms.first());
        match (self.document.item(root)?, any_vm, steps.first()) {
            (Item::Text(module), vm, Some(Value::String(name))) => {
                let vm = vm.ok_or_else(needs_vm)?.state();
                let variable = names::variable(vm, module, name)?;
                let view = View::follow(variable.owner(vm), Some(&variable.field), &steps)?;
                return Ok((view, kept));
            }
            _ if let Some(vm) = vm => {
                kept = self.pin(vm, root)?;
                look_at(&kept, take)?;
            }
            _ => take(In::host(&self.value(root)?))?,
        }
        let view = View::follow(owner.ok_or_else(needs_vm)?, None, &steps)?;
        Ok((view, kept))
    }

    fn owner_of(self: &Rc<Self>, task: &document::SavedTask<'_>) -> Result<Raw> {
        let node = match self.document.item(task.owner)? {
            Item::Node(node) => self.objects.borrow().get(node).cloned().flatten(),
            _ => None,
        };
        node.ok_or_else(|| damaged("a task has no owner"))
    }

    /// The VM of the task's owner, if that has a script half, and else one of the task's language.
    fn home_of_task(
        self: &Rc<Self>,
        task: Option<&document::SavedTask<'_>>,
    ) -> Result<Rc<dyn Backend>> {
        let owner = task.map(|it| self.owner_of(it)).transpose()?;
        let home = owner.and_then(|it| it.home());
        let any = || self.prefer(task.map(|it| it.language)).next().cloned();
        home.map(|it| it.0).or_else(any).ok_or_else(needs_vm)
    }

    fn task(
        self: &Rc<Self>,
        task: &document::SavedTask<'_>,
        vm: Rc<dyn Backend>,
    ) -> Result<StoredTask> {
        let is_valid = task
            .timer
            .is_none_or(|it| it.1.is_none_or(|period| period >= 0.0));
        let (Item::List(len, first), true) = (self.document.item(task.args)?, is_valid) else {
            return Err(damaged("it holds a malformed task"));
        };
        let items = self.document.each(len, first);
        let args = items.map(|at| TaskValue::new(self.pin(&vm, at?)?));
        let (args, owner) = (args.collect::<Result<_>>()?, self.owner_of(task)?);
        Ok(StoredTask {
            receiver: enter(&vm, || {
                let owner = self.value(task.owner)?;
                vm.saves().make_pinned(&send::<Value, _>(Some(&owner)))
            })?,
            vm,
            owner,
            method: task.method.to_owned(),
            args,
            timer: task.timer,
        })
    }
}

/// Builds an object's value. Each class in its lineage loads its own part, and a base's part
/// replaces the one that the derived class made. Returns the fields that could not be set yet.
fn build(object: &Raw, class: &'static Class, fields: &SaveFields) -> Result<Vec<&'static Field>> {
    let mut failed = Vec::new();
    let mut whole = None::<(Box<dyn Any>, &Saving)>;
    for (layer, saving) in class.layers()? {
        let mut part = fields.load(saving)?;
        failed.extend((layer.fields.iter()).filter(|it| fields.assign(it, &mut *part).is_err()));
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

/// Its name if it is a string, its key and its value.
type ScriptField = (Option<Rc<str>>, At, At);
