//! Makes values from the items of a save.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::rc::Rc;

use super::document::{At, Document, Item};
use super::format::{MAX_ITEM_DEPTH, ROOM, damaged, too_deep};
use super::write::at_entry;
use super::{Subclass, names};
use crate::backend::{Backend, Target};
use crate::binding::{self, Argument, Emit, In, Lazy, Native, Out, Peek, View, send};
use crate::handle::{HEAP, Raw, VmId};
use crate::sys::allocator::ensure_room;
use crate::sys::stack;
use crate::vm::{Limits, enter};
use crate::{Error, ErrorKind, Language, Object, Result, Value};

/// How many times its own size a save may grow where shared values become copies.
const MAX_GROWTH: usize = 64;
const MIN_ALLOWANCE: usize = 1 << 20;

pub(super) struct Reader {
    pub document: Document,
    pub vms: Vec<Rc<dyn Backend>>,
    /// The installed modules, whose types come before others of the same name.
    pub modules: Vec<&'static binding::ModuleDef>,
    /// Whether a script asked, which gets only the classes that it could make itself.
    pub for_script: bool,
    /// By node. Each is blank until its turn.
    pub objects: RefCell<Vec<Option<Raw>>>,
    /// In a shallow save, what the caller has made for each reference.
    pub outside: Vec<Object>,
    /// The script values that have an identity, by VM and offset.
    made: RefCell<HashMap<(VmId, At), Object>>,
    unfilled: RefCell<Vec<(At, Object)>>,
    types: RefCell<HashMap<Rc<str>, binding::Item>>,
    pub subclasses: RefCell<HashMap<SubclassKey, Option<Object>>>,
    /// The fields that have no place, each behind its type.
    pub dropped: RefCell<BTreeSet<String>>,
    allowance: Cell<usize>,
    depth: Cell<usize>,
}

/// An item as an argument.
pub(super) struct ItemArgument<'a>(pub &'a Rc<Reader>, pub At);

impl Argument for ItemArgument<'_> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        self.0.emit(self.1, out).map(drop)
    }
}

/// A list or a map that Rust reads straight from the save.
struct Container {
    reader: Rc<Reader>,
    len: usize,
    first: At,
    is_map: bool,
}

impl Lazy for Container {
    fn peek(&self) -> Peek<'_> {
        match (self.is_map, self.len) {
            (true, _) => Peek::Map,
            // It may have been an empty Lua table that was meant as a map.
            (false, 0) => Peek::Table,
            (false, _) => Peek::List,
        }
    }

    fn items(&self, each: &mut dyn FnMut(usize, In<'_>) -> Result<()>) -> Result<()> {
        let count = if self.is_map { 0 } else { self.len };
        let mut items = self.reader.document.each(count, self.first);
        items.try_for_each(|at| each(self.len, In::host(&self.reader.value(at?)?)))
    }

    fn entries(&self, each: &mut dyn FnMut(In<'_>, In<'_>) -> Result<()>) -> Result<()> {
        let count = if self.is_map { 2 * self.len } else { 0 };
        let parts = self.reader.document.each(count, self.first);
        let mut parts = parts.map(|at| self.reader.value(at?));
        while let Some((key, value)) = parts.next().zip(parts.next()) {
            each(In::host(&key?), In::host(&value?))?;
        }
        Ok(())
    }
}

/// A struct that can be looked at without a copy.
impl Lazy for View {
    fn peek(&self) -> Peek<'_> {
        Peek::Native(Native::View(self.clone()))
    }
}

impl Reader {
    pub fn new(save: &[u8], vms: Vec<Rc<dyn Backend>>) -> Result<Self> {
        let document = Document::open(save)?;
        let allowance = document.len().saturating_mul(MAX_GROWTH);
        Ok(Self {
            allowance: Cell::new(allowance.max(MIN_ALLOWANCE)),
            document,
            modules: vms
                .iter()
                .flat_map(|vm| vm.state().installed().clone())
                .collect(),
            vms,
            for_script: false,
            objects: RefCell::default(),
            outside: Vec::new(),
            made: RefCell::default(),
            unfilled: RefCell::default(),
            types: RefCell::default(),
            subclasses: RefCell::default(),
            dropped: RefCell::default(),
            depth: Cell::new(0),
        })
    }

    /// Runs the whole of a load.
    pub fn run<T>(self, body: impl FnOnce(&Rc<Self>) -> Result<T>) -> Result<T> {
        let (this, was_loading) = (Rc::new(self), HEAP.with(|it| it.is_loading.replace(true)));
        let result = crate::binding::with_save_limits(|| body(&this));
        HEAP.with(|it| it.is_loading.set(was_loading));
        for field in this.dropped.take().iter().filter(|_| result.is_ok()) {
            let text = format!("the save's `{field}` has no place to go, and was left out");
            match this.vms.first() {
                Some(vm) => vm.state().report_warning(text),
                // A closed stderr is no reason to fail the load.
                None => _ = writeln!(std::io::stderr(), "warning: {text}"),
            }
        }
        result
    }

    pub fn find(&self, name: &Rc<str>, installed_only: bool) -> Result<binding::Item> {
        if let Some(found) = self.types.borrow().get(name) {
            return Ok(*found);
        }
        // A value brings its type's methods, which the host may have kept from a mod.
        let is_confined = self.for_script && self.limits().any(|it| it.sandboxed.get());
        let found = names::find(name, &self.modules, installed_only || is_confined)?;
        self.types.borrow_mut().insert(name.clone(), found);
        Ok(found)
    }

    /// The VMs, those of this language first.
    pub fn prefer(&self, language: Option<Language>) -> impl Iterator<Item = &Rc<dyn Backend>> {
        let speaks = move |vm: &&Rc<dyn Backend>| Some(vm.state().language) == language;
        let others = self.vms.iter().filter(move |vm| !speaks(vm));
        self.vms.iter().filter(speaks).chain(others)
    }

    fn limits(&self) -> impl Iterator<Item = &Limits> {
        self.vms.iter().map(|vm| &vm.state().limits)
    }

    /// Reads an item, and counts what making it will take.
    fn item(&self, at: At) -> Result<Item<'_>> {
        let item = self.document.item(at)?;
        let amount = 1 + match &item {
            Item::Text(it) => it.len(),
            Item::Bytes(it) => it.len(),
            Item::Enum(_, names) => names.len() / MAX_GROWTH,
            _ => 0,
        };
        ensure_room(amount)?;
        self.limits().try_for_each(|it| it.signal.check())?;
        let left = self.allowance.get().checked_sub(amount).ok_or_else(|| {
            let message = format!("copying the save's shared lists and maps would make it over {MAX_GROWTH} times as large");
            Error::of(ErrorKind::Memory, message)
        })?;
        self.allowance.set(left);
        Ok(item)
    }

    pub fn nested<T>(&self, level: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        // A level of a value can be an item that is shared, and what that refers to.
        let result = if depth < 3 * MAX_ITEM_DEPTH {
            stack::with_room(ROOM, level).flatten()
        } else {
            Err(too_deep())
        };
        self.depth.set(depth);
        result
    }

    fn instance(&self, node: usize) -> Option<(Raw, &'static binding::Class)> {
        let object = self.objects.borrow().get(node)?.clone()?;
        object.class().map(|class| (object, class))
    }

    /// An item as a value for Rust, which gets a copy of whatever is shared.
    pub fn value(self: &Rc<Self>, at: At) -> Result<Value> {
        let container = |len, first, is_map| {
            Value::lazy(Rc::new(Container {
                reader: Rc::clone(self),
                len,
                first,
                is_map,
            }))
        };
        Ok(match self.item(at)? {
            Item::Scalar(value) => value,
            Item::Text(text) | Item::Char(text) => text.into(),
            Item::Bytes(bytes) => Value::Bytes(bytes.to_vec()),
            Item::List(len, first) | Item::Tuple(len, first) | Item::Set(len, first) => {
                container(len, first, false)
            }
            Item::Map(len, first) => container(len, first, true),
            // Whatever is not native is a function, on its way to a callback.
            Item::Node(node) if let Some(object) = self.outside.get(node) => {
                match object.to::<Value>() {
                    Ok(native @ Value::Exported(_)) => native,
                    _ => Out::capture(|out| Emit::<Object>::emit(object, out))?,
                }
            }
            Item::Node(node) if let Some((object, class)) = self.instance(node) => {
                Out::capture(|out| out.instance(&object, class))?
            }
            Item::Node(node) => self.nested(|| self.value(self.document.node(node)?))?,
            Item::Shareable(inner) | Item::Shared(inner) => self.nested(|| self.value(inner))?,
            Item::Object(language, inner) => {
                let object = self.object(Some(language), inner)?;
                Out::capture(|out| Emit::<Object>::emit(&object, out))?
            }
            Item::Enum(ty, names) => Out::capture(|out| self.emit_enum(&ty, &names, out))?,
            Item::Record(saved) => {
                let (record, value) = self.nested(|| self.record(&saved))?;
                Value::lazy(Rc::new(View::owned(record.ty(), value)))
            }
            Item::Part(root, steps) => {
                self.nested(|| self.view(None, root, steps))?.0.to_value()?
            }
            Item::Instance(_) | Item::Task(_) => return Err(damaged("an instance is not a node")),
        })
    }

    /// Makes an item in a VM, preferably one of this language.
    pub fn object(self: &Rc<Self>, language: Option<Language>, at: At) -> Result<Object> {
        match self.document.item(at)? {
            Item::Node(node) if let Some(object) = self.outside.get(node) => Ok(object.clone()),
            Item::Object(..) => Err(damaged("an object refers to an object")),
            _ => self.pin(self.prefer(language).next().ok_or_else(needs_vm)?, at),
        }
    }

    /// The root, as a reference to a script's value.
    pub fn root_object(self: &Rc<Self>, root: At) -> Result<Object> {
        match self.document.item(root)? {
            Item::Object(language, inner) => self.object(Some(language), inner),
            _ => self.object(None, root),
        }
    }

    pub fn pin(self: &Rc<Self>, vm: &Rc<dyn Backend>, at: At) -> Result<Object> {
        enter(vm, || vm.saves().make_pinned(&ItemArgument(self, at)))
    }

    /// Writes an item to a script. Returns the offset of the next item, if reading this one has
    /// revealed it.
    fn emit(self: &Rc<Self>, at: At, out: Out<'_>) -> Result<Option<At>> {
        let id = out.vm().map(|it| it.id);
        let Some(vm) = self.vms.iter().find(|it| Some(it.state().id) == id) else {
            return Emit::<Value>::emit(&self.value(at)?.to::<Value>()?, out).map(|()| None);
        };
        let next = Cell::new(None::<At>);
        let mut part = |out: Out<'_>| {
            let at = next.get().unwrap_or(at);
            let after = self.nested(|| self.emit(at, out))?;
            after
                .map_or_else(|| self.document.after(at), Ok)
                .map(|it| next.set(Some(it)))
        };
        let start = |first| next.set(Some(first));
        match self.item(at)? {
            Item::Scalar(value) => Emit::<Value>::emit(&value, out),
            Item::Text(text) => out.text(text),
            Item::Char(text) => out.character(
                text.chars()
                    .next()
                    .ok_or_else(|| damaged("a character is empty"))?,
            ),
            Item::Bytes(bytes) => out.bytes(bytes),
            Item::List(len, first) => (start(first), out.list(len, &mut part)).1,
            Item::Tuple(len, first) => (start(first), out.tuple(len, &mut part)).1,
            Item::Set(len, first) => (start(first), out.set(len, &mut part)).1,
            Item::Map(len, first) => (start(first), out.map(len, &mut part)).1,
            Item::Shareable(inner) if !self.document.shared.contains(&inner) => {
                (start(inner), part(out)).1
            }
            Item::Shareable(inner) | Item::Shared(inner) => {
                self.once(vm, inner, out, || self.nested(|| self.pin(vm, inner)))
            }
            Item::Object(_, inner) => (start(inner), part(out)).1,
            Item::Node(node) if let Some(object) = self.outside.get(node) => {
                Emit::<Object>::emit(object, out)
            }
            Item::Node(node) if let Some((object, class)) = self.instance(node) => {
                out.instance(&object, class)
            }
            Item::Node(node) => self.emit_container(vm, self.document.node(node)?, out),
            Item::Enum(ty, names) => self.emit_enum(&ty, &names, out),
            Item::Record(saved) => self
                .record(&saved)
                .and_then(|(record, value)| record.emit(&*value, out)),
            Item::Part(root, steps) => self
                .view(Some(vm), root, steps)
                .and_then(|(view, _root)| out.view(view)),
            Item::Instance(_) | Item::Task(_) => Err(damaged("an instance is not a node")),
        }?;
        Ok(next.get())
    }

    /// Gives the same script value for each mention of an item.
    fn once(
        &self,
        vm: &Rc<dyn Backend>,
        at: At,
        out: Out<'_>,
        make: impl FnOnce() -> Result<Object>,
    ) -> Result<()> {
        let known = self.made.borrow().get(&(vm.state().id, at)).cloned();
        let object = known.map_or_else(make, Ok)?;
        self.made
            .borrow_mut()
            .insert((vm.state().id, at), object.clone());
        Emit::<Object>::emit(&object, out)
    }

    fn emit_container(self: &Rc<Self>, vm: &Rc<dyn Backend>, at: At, out: Out<'_>) -> Result<()> {
        let empty = match self.document.item(at)? {
            Item::List(..) => Value::List(Vec::new()),
            Item::Map(..) => Value::Map(Vec::new()),
            Item::Set(..) => Out::capture_exact(|out| out.set(0, &mut |out| out.nil()))?,
            _ => return Err(damaged("a node is neither an object, a list nor a map")),
        };
        if !vm.state().language.conventions().shares_containers {
            // A cycle ends at the limit of nesting.
            return crate::binding::nested(|| self.emit(at, out).map(drop));
        }
        self.once(vm, at, out, || {
            let container = vm.saves().make_pinned(&send::<Value, _>(Some(&empty)))?;
            self.unfilled.borrow_mut().push((at, container.clone()));
            Ok(container)
        })
    }

    /// Fills the lists and maps that have been made so far, and those that they lead to.
    pub fn fill_containers(self: &Rc<Self>) -> Result<()> {
        while let Some((at, container)) = { self.unfilled.borrow_mut().pop() } {
            let pinned = container.require()?;
            let (saves, token) = (pinned.vm.saves(), pinned.token);
            enter(&pinned.vm, || match self.document.item(at)? {
                Item::List(len, first) => (self.document.each(len, first).enumerate())
                    .try_for_each(|(index, item)| {
                        saves.put(Target::Element(token, index), &ItemArgument(self, item?))
                    }),
                Item::Set(len, first) => self.document.each(len, first).try_for_each(|item| {
                    let member = &ItemArgument(self, item?);
                    match pinned.vm.state().language.conventions().has_tuples {
                        true => saves.put(Target::Element(token, 0), member),
                        false => {
                            saves.put(Target::Entry(token, member), &send::<bool, _>(Some(&true)))
                        }
                    }
                }),
                _ => self.document.entries(at)?.try_for_each(|entry| {
                    let (key, value) = entry?;
                    let target = Target::Entry(token, &ItemArgument(self, key));
                    let put = saves.put(target, &ItemArgument(self, value));
                    put.map_err(|error| self.at_key(error, key))
                }),
            })?;
        }
        Ok(())
    }

    #[cold]
    pub fn at_key(self: &Rc<Self>, error: Error, key: At) -> Error {
        at_entry(error, In::host(&self.value(key).unwrap_or_default()))
    }
}

#[cold]
pub(super) fn needs_vm() -> Error {
    let message = "the save has script values, so it needs a VM";
    Error::of(ErrorKind::Value, message)
}

/// A VM, the address of a native class, and a name.
type SubclassKey = (VmId, usize, Rc<Subclass>);
