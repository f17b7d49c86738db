//! Writes values straight into the bytes of a save.

use std::any::Any;
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::encoder::{Layout, Output};
use super::format::{MAX_ITEM_DEPTH, NODE, ROOM, SHAREABLE, SHARED, name_of, too_deep};
use super::{SaveFields, names};
use crate::binding::{
    Argument, Class, Convert, Enumeration, Fill, In, Native, Out, PathRoot, PathStep, Peek, Record,
    RecordKind, Stream, View, Wanted,
};
use crate::handle::{Raw, State, VmId};
use crate::sys::stack;
use crate::vm::{Task, enter, task};
use crate::{Error, ErrorKind, Object, Result, Value};

/// How many nodes an error's place goes back through.
const MAX_PLACE_STEPS: usize = 8;
/// A shorter string takes no more room than a mention of it.
const MIN_SHARED_LEN: usize = 16;

/// A node that has been given its number, and is written later.
#[derive(Clone)]
enum Pending {
    Instance(Raw),
    Container(Object),
    Task(Rc<task::State>),
}

pub(super) struct Writer {
    pub output: Output,
    /// Each with the node in which it was first seen. They keep their addresses in use.
    nodes: RefCell<Vec<(Pending, Option<u32>)>>,
    /// The views into objects. How to write one depends on whether its object is in the save.
    views: RefCell<Vec<(View, Option<u32>)>>,
    /// By address: the number of each node and view, and of each value that can be mentioned again.
    numbers: RefCell<HashMap<usize, u32>>,
    shareables: RefCell<HashMap<usize, u32>>,
    current: Cell<Option<u32>>,
    depth: Cell<usize>,
    /// The index of a list's first element, for errors.
    first: usize,
    /// While an error's place is looked for: the address that it was found at, and the error.
    sought: RefCell<Option<(usize, Error)>>,
    /// An error that `Save::save` has ignored, and that has left a value half written.
    pub failure: RefCell<Option<Error>>,
    /// In a shallow save, the references that are left to the caller.
    pub outside: Option<RefCell<Vec<Value>>>,
    /// The VM that was running when the save began.
    pub vm: Option<VmId>,
}

#[cold]
fn refusal(message: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::Type, message)
}

pub(super) fn look_at(object: &Object, mut look: impl FnMut(In<'_>) -> Result<()>) -> Result<()> {
    let pinned = object.require()?;
    enter(&pinned.vm, || pinned.vm.read(pinned.token, &mut look))
}

/// Puts a map's key in front of an error's place.
#[cold]
pub(super) fn at_entry(error: Error, key: In<'_>) -> Error {
    let is_word =
        |text: &str| !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_');
    match (key.peek(), <Value as Convert<Value>>::read(key)) {
        (Ok(Peek::Text(name)), _) if is_word(name) => error.at_name(name),
        (Ok(Peek::Native(_) | Peek::List | Peek::Map | Peek::Table), _) | (_, Err(_)) => {
            error.at_key("...")
        }
        (_, Ok(key)) => error.at_key(key),
    }
}

/// The save of what `root` writes, and of all that it leads to.
pub(super) fn whole(first: usize, root: &dyn Fn(&Rc<Writer>) -> Result<()>) -> Result<Vec<u8>> {
    let writer = Rc::new(Writer::new(first, false));
    crate::binding::with_save_limits(|| {
        root(&writer)?;
        let (mut nodes, mut views) = (0, 0);
        loop {
            let node = writer.nodes.borrow().get(nodes).cloned();
            let view = writer.views.borrow().get(views).cloned();
            let (written, address, parent) = match (node, view) {
                (Some((node, parent)), _) => {
                    writer.current.set(Some(nodes as u32));
                    nodes += 1;
                    (writer.node(&node), node.address(), parent)
                }
                (None, Some((view, parent))) => {
                    writer.current.set(parent);
                    views += 1;
                    (writer.view_definition(&view), Ok(view.address()), parent)
                }
                (None, None) => return writer.finish(1 + nodes + views),
            };
            if let Err(error) = written {
                return Err(writer.locate(error, address?, parent, root));
            }
        }
    })
}

impl Pending {
    fn address(&self) -> Result<usize> {
        match self {
            Self::Instance(object) => Ok(object.address()),
            Self::Task(task) => Ok(Rc::as_ptr(task).addr()),
            Self::Container(object) => object
                .require()
                .and_then(|it| it.vm.saves().identity(it.token)),
        }
    }
}

impl Writer {
    pub fn new(first: usize, is_shallow: bool) -> Self {
        Self {
            output: Output::new(),
            nodes: RefCell::default(),
            views: RefCell::default(),
            numbers: RefCell::default(),
            shareables: RefCell::default(),
            current: Cell::default(),
            depth: Cell::default(),
            first,
            sought: RefCell::default(),
            failure: RefCell::default(),
            outside: is_shallow.then(RefCell::default),
            vm: crate::binding::innermost(),
        }
    }

    pub fn finish(&self, item_count: usize) -> Result<Vec<u8>> {
        self.failure
            .take()
            .map_or_else(|| self.output.finish(item_count), Err)
    }

    /// Adds the path from the root to an error. Paths are not recorded while saving, so this writes
    /// each parent again, and makes it fail at the point where it mentions its child.
    #[cold]
    fn locate(
        self: &Rc<Self>,
        mut error: Error,
        mut address: usize,
        mut parent: Option<u32>,
        root: &dyn Fn(&Rc<Self>) -> Result<()>,
    ) -> Error {
        for _ in 0..MAX_PLACE_STEPS {
            self.shareables.take();
            self.sought.replace(Some((address, error.clone())));
            let Some((node, outer)) = parent.map(|it| self.nodes.borrow()[it as usize].clone())
            else {
                return root(self).err().unwrap_or(error);
            };
            error = self.node(&node).err().unwrap_or(error);
            (address, parent) = (node.address().unwrap_or(0), outer);
        }
        error.at_key("...")
    }

    /// Gives the number of a node or a view. `add` lists it the first time.
    fn number<T>(
        &self,
        address: usize,
        list: &RefCell<Vec<(T, Option<u32>)>>,
        new: impl FnOnce() -> T,
    ) -> Result<u32> {
        if let Some((_, error)) = self.sought.borrow().as_ref().filter(|it| it.0 == address) {
            return Err(error.clone());
        }
        if let Some(known) = self.numbers.borrow().get(&address) {
            return Ok(*known);
        }
        crate::sys::allocator::ensure_room(0)?;
        let new = new();
        let number = u32::try_from(list.borrow().len()).map_err(Error::new)?;
        list.borrow_mut().push((new, self.current.get()));
        self.numbers.borrow_mut().insert(address, number);
        Ok(number)
    }

    fn refer(&self, address: usize, node: impl FnOnce() -> Pending) -> Result<()> {
        let number = self.number(address, &self.nodes, node)?;
        self.output.write(|it| it.tag(NODE)?.u32(number))
    }

    /// Leaves a reference to the caller, if this is a shallow save.
    fn leave(&self, write: impl FnOnce(Out<'_>) -> Result<()>) -> Option<Result<()>> {
        let outside = self.outside.as_ref()?;
        Some(Out::capture(write).and_then(|value| {
            outside.borrow_mut().push(value);
            self.output
                .write(|it| it.tag(NODE)?.u64(outside.borrow().len() as u64 - 1))
        }))
    }

    /// Writes a script's value the first time that it is seen, and after that a mention of it.
    fn shared(&self, address: usize, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let next = u32::try_from(self.shareables.borrow().len()).map_err(Error::new)?;
        let number = *self.shareables.borrow_mut().entry(address).or_insert(next);
        match number == next {
            true => self
                .output
                .write(|it| it.tag(SHAREABLE))
                .and_then(|()| write()),
            false => self.output.write(|it| it.tag(SHARED)?.u32(number)),
        }
    }

    fn nested(&self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let written = if depth < MAX_ITEM_DEPTH {
            stack::with_room(ROOM, write).flatten()
        } else {
            Err(too_deep())
        };
        self.depth.set(depth);
        written
    }

    pub fn item(self: &Rc<Self>, value: In<'_>) -> Result<()> {
        let (peek, language) = (value.peek()?, value.language());
        let unfit = || refusal(format!("cannot save a value of type {}", value.type_name()));
        // An `IntEnum` or a `defaultdict` would come back as something else.
        let builtin = match &peek {
            Peek::Nil | Peek::Bool(_) | Peek::Native(_) | Peek::Other => None,
            _ => (value.conventions().subclasses_builtins).then(|| value.type_name()),
        };
        let identity = |it: &Object| it.require().and_then(|it| it.vm.saves().identity(it.token));
        let is_long = |len: usize| len >= MIN_SHARED_LEN && language.is_some();
        match (builtin.as_deref(), peek) {
            (Some("tuple"), _) => self.shared(identity(&value.pin()?)?, || {
                self.output.typed("tuple", 1)?;
                self.nested(|| self.items(value))
            }),
            (Some(name), _)
                if !matches!(name, "int" | "float" | "str" | "bytes" | "list" | "dict") =>
            {
                Err(unfit())
            }
            (_, Peek::Text(text)) if is_long(text.len()) => {
                self.shared(text.as_ptr().addr(), || self.output.text(text))
            }
            (_, Peek::Text(text)) if value.is_char() => {
                self.output.typed("char", 1).and(self.output.text(text))
            }
            (_, Peek::Text(text)) => self.output.text(text),
            (_, Peek::Bytes(Cow::Borrowed(bytes)) | Peek::Garbled(Cow::Borrowed(bytes)))
                if is_long(bytes.len()) =>
            {
                self.shared(bytes.as_ptr().addr(), || self.output.bytes(bytes))
            }
            (_, Peek::Native(native)) => self.native(&native, language.is_some()),
            (_, Peek::Other) if language.is_none() => self.object(&value.pin()?),
            (_, Peek::Other) if !value.conventions().has_tuples || value.type_name() != "set" => {
                Err(unfit())
            }
            (_, Peek::List | Peek::Map | Peek::Table | Peek::Other)
                if value.conventions().shares_containers =>
            {
                let object = value.pin()?;
                self.refer(identity(&object)?, || Pending::Container(object))
            }
            (_, Peek::List | Peek::Map | Peek::Table) => self.nested(|| self.container(value)),
            _ => self.output.scalar(&Convert::<Value>::read(value)?),
        }
    }

    pub fn object(self: &Rc<Self>, object: &Object) -> Result<()> {
        self.output.typed("object", 2)?;
        self.output
            .text(name_of(object.require()?.vm.state().language))?;
        let is_root = self.current.get().is_none() && self.depth.get() == 0;
        self.leave(|out| out.pinned(object)).unwrap_or_else(|| {
            look_at(object, |value| match value.peek()? {
                // A script that saves one view wants what it shows.
                Peek::Native(Native::View(view)) if is_root => self.copy(&view),
                _ => self.item(value),
            })
        })
    }

    fn container(self: &Rc<Self>, value: In<'_>) -> Result<()> {
        match value.peek()? {
            Peek::List => self.items(value),
            Peek::Other => {
                self.output.typed("set", 1)?;
                let written = value.coerced(Wanted::List, |members| self.items(members));
                written.unwrap_or_else(|| Err(value.mismatch("a set")))
            }
            Peek::Table if value.items(|_, _| Ok(())).is_ok() => self.items(value),
            _ => self.entries(value),
        }
    }

    fn items(self: &Rc<Self>, list: In<'_>) -> Result<()> {
        let (start, mut len) = (self.output.position(), 0);
        list.items(|_, item| {
            len += 1;
            self.item(item)
                .map_err(|error| error.at_key(len - 1 + self.first))
        })?;
        self.output.end_list(start, len)
    }

    fn entries(self: &Rc<Self>, map: In<'_>) -> Result<()> {
        let (start, mut len) = (self.output.position(), 0);
        map.entries(&mut |key, value| {
            len += 1;
            self.item(key).map_err(|error| error.at_key("a key"))?;
            self.item(value).map_err(|error| at_entry(error, key))
        })?;
        self.output.end_map(start, len)
    }

    /// With `is_held`, it is a script's value, which other places may hold too.
    pub fn native(self: &Rc<Self>, native: &Native<'_>, is_held: bool) -> Result<()> {
        match native {
            Native::Instance(object) => {
                let class = class_of(object)?;
                let left = self.leave(|out| out.instance(object, class));
                left.unwrap_or_else(|| {
                    let node = match object.holds::<Task>() {
                        true => Pending::Task(object.borrow::<Task>()?.0.clone()),
                        false => Pending::Instance(Raw::clone(object)),
                    };
                    self.refer(node.address()?, || node)
                })
            }
            Native::Enumerator(enumeration, number) => self.enumerator(enumeration, *number),
            Native::Callable(callable) => {
                let unfit = || refusal(format!("cannot save a callback ({})", native.type_name()));
                let left = self.leave(|out| out.callable(callable.clone()));
                left.unwrap_or_else(|| Err(unfit()))
            }
            Native::Inline(inline) => {
                let value = inline.lock()?;
                let write = || self.record(inline.record(), &*value);
                if is_held {
                    self.shared(std::ptr::from_ref(&*value).addr(), write)
                } else {
                    write()
                }
            }
            Native::View(view) if is_held => self.view(view),
            Native::View(view) => self.copy(view),
        }
    }

    fn copy(self: &Rc<Self>, view: &View) -> Result<()> {
        view.ty().emit(&*view.lock()?, Out::stream(&(self as _)))
    }

    /// Writes a view as the path to its value, if a load can follow that path, and otherwise as a
    /// copy.
    fn view(self: &Rc<Self>, view: &View) -> Result<()> {
        match view.path() {
            Some((PathRoot::Object(_), _)) => {
                let number = self.number(view.address(), &self.views, || view.clone())?;
                self.output.typed("view", 1)?;
                self.output.write(|it| it.u32(number))
            }
            Some((PathRoot::Value(root), steps))
                if let Some(record) = root.record()
                    && (record.saving().is_some()
                        || record.check_whole(&*root.lock()?).is_ok()) =>
            {
                self.part(&steps, || self.view(&root))
            }
            Some((PathRoot::Value(root), steps))
                if let Some(PathStep::Field(field)) = steps.first()
                    && let Some(module) =
                        names::module_of_variable(field).filter(|_| root.record().is_none()) =>
            {
                self.part(&steps, || self.output.text(&module))
            }
            _ => self.shared(view.address(), || self.copy(view)),
        }
    }

    fn view_definition(self: &Rc<Self>, view: &View) -> Result<()> {
        self.output.typed("viewed", 1)?;
        match view.path() {
            Some((PathRoot::Object(object), steps))
                if self.numbers.borrow().contains_key(&object.address()) =>
            {
                self.part(&steps, || {
                    self.native(&Native::Instance(object.clone()), true)
                })
            }
            _ => self.copy(view),
        }
    }

    fn part(self: &Rc<Self>, steps: &[PathStep], root: impl FnOnce() -> Result<()>) -> Result<()> {
        self.output.typed("part", 2)?;
        root()?;
        self.output.write(|it| it.array(steps.len() as u64))?;
        steps.iter().try_for_each(|step| match step {
            PathStep::Field(field) => self.output.text(field.about.name.text),
            PathStep::Index(index) => self.output.write(|it| it.u64(*index as u64)),
            PathStep::Key(key) => self.item(In::host(key)),
        })
    }

    fn enumerator(&self, enumeration: &'static Enumeration, number: i64) -> Result<()> {
        let mut layout = Layout::of("enum", enumeration.scope, &enumeration.about);
        let mut rest = number;
        for value in enumeration.values {
            let is_part = match enumeration.is_flags {
                true => value.1 & number == value.1 && value.1 & rest != 0,
                false => value.1 == number && layout.names.is_empty(),
            };
            if is_part {
                layout.names.push(value.0.name.text.into());
                rest &= !value.1;
            }
        }
        if rest != 0 {
            let ty = names::full_name(enumeration.scope, &enumeration.about);
            return Err(refusal(format_args!(
                "cannot save the bits {rest:#x} of {ty}, which have no name"
            )));
        }
        self.output.end_typed(self.output.position(), layout, 0)
    }

    fn node(self: &Rc<Self>, node: &Pending) -> Result<()> {
        match node {
            Pending::Container(object) => look_at(object, |value| self.container(value)),
            Pending::Task(task) => self.task(task),
            Pending::Instance(object) => {
                self.instance(object, true)?;
                task::tasks_of(object).into_iter().try_for_each(|task| {
                    if task.store()?.is_some() {
                        self.number(Rc::as_ptr(&task).addr(), &self.nodes, || {
                            Pending::Task(task)
                        })?;
                    }
                    Ok(())
                })
            }
        }
    }

    fn task(self: &Rc<Self>, task: &task::State) -> Result<()> {
        let Some(stored) = task.store()? else {
            return self.output.typed("task", 0);
        };
        self.output.typed("task", 6)?;
        self.output
            .write(|it| it.u64(task.id)?.str(name_of(stored.vm.state().language)))?;
        self.native(&Native::Instance(stored.owner.keep()), true)?;
        self.output.text(&stored.method)?;
        let mut args = stored.args.iter();
        let mut arg = |out: Out<'_>| args.next().map_or(Ok(()), |it| it.emit(out));
        (self.list(stored.args.len(), &mut arg))
            .map_err(|error| error.at_name(format!("{}()", stored.method)))?;
        let halves = |it: u128| ((it >> 64) as u64, it as u64);
        let timer = (stored.timer).map(|(left, period)| (left.map(halves), period));
        self.output.write(|it| it.encode(timer))
    }

    pub fn instance(self: &Rc<Self>, object: &Raw, with_script_half: bool) -> Result<()> {
        let (class, start) = (class_of(object)?, self.output.position());
        let (name, mut fields) = (class.about.name.text, SaveFields::writing(self));
        object.check_usable()?;
        if !object.has_script_half() && with_script_half {
            crate::vm::open_vms()
                .iter()
                .try_for_each(|vm| vm.saves().find_script_half(object))?;
        }
        if object.has_script_half() && object.home().is_none() {
            let message = format!("cannot save this {name}: its script half's VM has closed");
            return Err(Error::of(ErrorKind::Gone, message));
        }
        if class.is_interface() && object.state() != State::Scripted {
            return Err(refusal(format_args!(
                "cannot save a Rust implementation of {name}: make it a `@save` class"
            )));
        }
        if !class.is_interface() {
            let (layers, whole) = (class.layers()?, object.keep().lock(None)?);
            for (layer, saving) in layers {
                let part = class.base_part(&*whole, layer.stored).unwrap_or(&*whole);
                fields.add_exported(layer.fields, part)?;
                (saving.save)(part, &mut fields)?;
            }
        }
        match object.home().filter(|_| with_script_half) {
            None => self.output.scalar(&Value::Nil)?,
            Some((vm, half)) => {
                self.output.write(|it| it.array(2))?;
                let mut script_fields = |map: In<'_>| self.entries(map);
                let subclass = enter(&vm, || vm.saves().describe(half, &mut script_fields))?;
                let subclass = subclass
                    .map(|it| vm.state().subclasses.name_of(class, it))
                    .transpose()?;
                self.output.subclass(vm.state().language, subclass)?;
            }
        }
        let layout = Layout {
            names: fields.into_names(),
            ..Layout::of("instance", class.scope, &class.about)
        };
        let parts = layout.names.len() + 1;
        self.output.end_typed(start, layout, parts)
    }
}

impl Stream for Rc<Writer> {
    fn value(&self, value: Value) -> Result<()> {
        self.item(In::host(&value))
    }

    fn list(&self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.output.write(|it| it.array(len as u64))?;
        let mut element = |index| {
            fill(Out::stream(&(self as _))).map_err(|error| error.at_key(index + self.first))
        };
        self.nested(|| (0..len).try_for_each(&mut element))
    }

    fn group(&self, kind: &str, len: usize, fill: Fill<'_>) -> Result<()> {
        self.output.typed(kind, 1)?;
        self.list(len, fill)
    }

    fn map(&self, len: usize, fill: Fill<'_>) -> Result<()> {
        self.output.write(|it| it.map(len as u64))?;
        let mut entry = |_| {
            let key = Out::capture(&mut *fill)?;
            self.item(In::host(&key))
                .map_err(|error| error.at_key("a key"))?;
            fill(Out::stream(&(self as _))).map_err(|error| at_entry(error, In::host(&key)))
        };
        self.nested(|| (0..len).try_for_each(&mut entry))
    }

    fn record(&self, record: &'static Record, value: &dyn Any) -> Result<()> {
        let (variant, start) = (record.variant_of(value)?, self.output.position());
        let mut fields = SaveFields::writing(self);
        self.nested(|| {
            fields.add_exported(variant.fields, value)?;
            match record.saving() {
                Some(saving) => (saving.save)(value, &mut fields),
                None => record.check_whole(value),
            }
        })?;
        let layout = Layout {
            variant: (record.kind == RecordKind::Enum).then_some(variant.about.name.text),
            names: fields.into_names(),
            ..Layout::of("struct", record.scope, &record.about)
        };
        let parts = layout.names.len();
        self.output.end_typed(start, layout, parts)
    }
}

impl Layout {
    fn of(kind: &'static str, scope: &'static str, about: &crate::binding::About) -> Self {
        Self {
            kind,
            scope,
            name: about.name.text,
            variant: None,
            names: Default::default(),
        }
    }
}

fn class_of(object: &Raw) -> Result<&'static Class> {
    let name = || object.class_name();
    let unfit = || refusal(format_args!("cannot save {}: it is not exported", name()));
    object.class().ok_or_else(unfit)
}

impl Class {
    pub(crate) fn saved_name(&self) -> String {
        names::full_name(self.scope, &self.about)
    }

    /// Whether a script's subclass of it can be in a save.
    pub(crate) fn is_saved(&self) -> bool {
        self.saving.is_some() || self.is_interface()
    }

    /// Itself and its base classes, each with its `Save`.
    pub(super) fn layers(
        &'static self,
    ) -> Result<Vec<(&'static Self, &'static crate::binding::Saving)>> {
        let layers = std::iter::successors(Some(self), |it| it.base_class()).map(|layer| {
            let (name, culprit) = (self.about.name.text, layer.about.name.text);
            let unfit = || match std::ptr::eq(layer, self) {
                true => refusal(format!("{name} is not a `@save` class")),
                false => refusal(format!("{name}'s base {culprit} is not a `@save` class")),
            };
            Ok((layer, layer.saving.ok_or_else(unfit)?))
        });
        layers.collect()
    }
}
