//! Turning the items of a save into values.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::encoding::{damaged, decode};
use super::form::{Document, Item, held_first};
use super::{Target, names};
use crate::api;
use crate::convert::{Emit, nested};
use crate::handle::Raw;
use crate::limits::{Limits, ensure_room};
use crate::script::{Argument, Backend, Out, VmId, Write};
use crate::vm::enter;
use crate::{Error, ErrorKind, Language, Object, Result, Value};

/// How many times its own size a save may grow where shared lists and maps become copies.
const MOST_GROWTH: usize = 64;
const LEAST_ALLOWANCE: usize = 1 << 20;

thread_local! {
    static LOADING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a load is running. Only then may a field take an object that has no value yet.
pub(crate) fn is_loading() -> bool {
    LOADING.get()
}

pub(super) struct Restorer<'a> {
    nodes: &'a [Item],
    pub vms: &'a [Rc<dyn Backend>],
    /// Whether a script asked, which gets only the classes that it could make itself.
    pub for_script: bool,
    /// By node. Each is blank until its turn.
    objects: Vec<Option<Raw>>,
    /// In a shallow save, what the caller has made for each reference.
    pub outside: &'a [Object],
    /// The lists and maps made so far, by node and VM.
    containers: RefCell<HashMap<(usize, VmId), Object>>,
    unfilled: RefCell<Vec<(usize, Object)>>,
    types: RefCell<HashMap<String, api::Item>>,
    /// The fields that have no place, each behind its type.
    pub dropped: RefCell<BTreeSet<String>>,
    allowance: Cell<usize>,
    was_loading: bool,
}

impl Drop for Restorer<'_> {
    fn drop(&mut self) {
        LOADING.set(self.was_loading);
    }
}

/// How a save's root is handed over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Copy,
    Object,
    /// As an `Object`, for a script.
    Script,
}

/// Loads a save, and gives its root to `finish`.
pub(super) fn whole<T>(
    bytes: &[u8],
    vms: &[Rc<dyn Backend>],
    wanted: Wanted,
    finish: impl FnOnce(Value) -> Result<T>,
) -> Result<T> {
    let Document { root, nodes } = decode(bytes)?;
    let mut this = Restorer::new(&nodes, vms, bytes.len());
    this.for_script = wanted == Wanted::Script;
    let blanks = nodes.iter().map(|node| match node {
        Item::Instance(instance) => this.revive(instance).map(Some),
        _ => Ok(None),
    });
    this.objects = blanks.collect::<Result<_>>()?;
    let mut waiting = Vec::new();
    for node in held_first(&nodes) {
        if let (Item::Instance(instance), Some(object)) = (&nodes[node], &this.objects[node]) {
            this.fill(object, instance, &mut waiting)?;
        }
    }
    this.finish(waiting)?;
    let (language, root) = match &root {
        Item::Object(language, root) => (Some(*language), &**root),
        root => (None, root),
    };
    let root = Out::capture(|out| match wanted {
        Wanted::Copy => this.emit(root, out),
        Wanted::Object | Wanted::Script => this.emit_held(language, root, out),
    })?;
    // Maps come last, since a key's hash may depend on its fields.
    while let Some((node, container)) = this.next_unfilled() {
        this.fill_container(&nodes[node], &container)?;
    }
    this.warn();
    drop(this);
    finish(root)
}

/// An item as an argument.
pub(super) struct Part<'a>(pub &'a Restorer<'a>, pub &'a Item);

impl Argument for Part<'_> {
    fn emit(&self, out: Out<'_>) -> Result<()> {
        self.0.emit(self.1, out)
    }
}

impl<'a> Restorer<'a> {
    pub fn new(nodes: &'a [Item], vms: &'a [Rc<dyn Backend>], size: usize) -> Self {
        Self {
            nodes,
            vms,
            for_script: false,
            objects: Vec::new(),
            outside: &[],
            containers: RefCell::default(),
            unfilled: RefCell::default(),
            types: RefCell::default(),
            dropped: RefCell::default(),
            allowance: Cell::new(size.saturating_mul(MOST_GROWTH).max(LEAST_ALLOWANCE)),
            was_loading: LOADING.replace(true),
        }
    }

    pub fn warn(&self) {
        for field in self.dropped.take() {
            let text = format!("the save's `{field}` has no place to go, and was left out");
            match self.vms.first() {
                Some(vm) => vm.shared().report_warning(text),
                // A closed stderr is no reason to fail the load.
                None => {
                    _ = std::io::Write::write_all(
                        &mut std::io::stderr(),
                        format!("warning: {text}\n").as_bytes(),
                    )
                }
            }
        }
    }

    pub fn find(&self, name: &str, installed_only: bool) -> Result<api::Item> {
        if let Some(found) = self.types.borrow().get(name) {
            return Ok(*found);
        }
        // A value brings its type's methods, which the host may have kept from a mod.
        let is_confined = self.for_script && self.limits().any(|it| it.sandboxed.get());
        let found = names::find(name, self.vms, installed_only || is_confined)?;
        self.types.borrow_mut().insert(name.to_owned(), found);
        Ok(found)
    }

    /// The VMs, those of this language first.
    pub fn prefer(&self, language: Option<Language>) -> impl Iterator<Item = &'a Rc<dyn Backend>> {
        let speaks = move |vm: &&Rc<dyn Backend>| Some(vm.shared().language) == language;
        let others = self.vms.iter().filter(move |vm| !speaks(vm));
        self.vms.iter().filter(speaks).chain(others)
    }

    fn limits(&self) -> impl Iterator<Item = &'a Limits> + use<'a> {
        self.vms.iter().map(|vm| &vm.shared().limits)
    }

    fn spend(&self, amount: usize) -> Result<()> {
        ensure_room(amount)?;
        self.limits().try_for_each(|it| it.signal.check())?;
        let left = self.allowance.get().checked_sub(amount).ok_or_else(|| {
            let message = format!(
                "copying the save's shared lists and maps would make it over {MOST_GROWTH} times as large"
            );
            Error::of(ErrorKind::Memory, message)
        })?;
        self.allowance.set(left);
        Ok(())
    }

    pub fn emit(&self, item: &Item, out: Out<'_>) -> Result<()> {
        self.spend(match item {
            Item::Scalar(Value::String(it)) => it.len() + 1,
            Item::Scalar(Value::Bytes(it)) => it.len() + 1,
            _ => 1,
        })?;
        let each = |parts: &mut dyn Iterator<Item = &Item>, out: Out<'_>| match parts.next() {
            Some(part) => self.emit(part, out),
            None => out.nil(),
        };
        match item {
            Item::Scalar(value) => Emit::<Value>::emit(value, out),
            Item::List(items) => {
                let mut parts = items.iter();
                nested(|| out.list(items.len(), &mut |out| each(&mut parts, out)))
            }
            Item::Tuple(items) => {
                let mut parts = items.iter();
                nested(|| out.several(items.len(), &mut |out| each(&mut parts, out)))
            }
            Item::Map(entries) => {
                let mut parts = entries.iter().flat_map(|(key, value)| [key, value]);
                nested(|| out.map(entries.len(), &mut |out| each(&mut parts, out)))
            }
            Item::Ref(node) => self.emit_node(*node, false, out),
            Item::Object(_, item) if matches!(**item, Item::Object(..)) => {
                Err(damaged("an object refers to an object"))
            }
            Item::Object(_, item) if out.vm().is_some() => self.emit(item, out),
            Item::Object(language, item) => self.emit_held(Some(*language), item, out),
            Item::Enum(ty, names) => self.emit_enum(ty, names, out),
            Item::Record(record) => nested(|| self.emit_record(record, out)),
            Item::Instance(_) => Err(damaged("an instance is not a node")),
        }
    }

    /// Makes the value in a VM, and writes a reference to it.
    fn emit_held(&self, language: Option<Language>, item: &Item, out: Out<'_>) -> Result<()> {
        if let (Item::Ref(node), false) = (item, self.outside.is_empty()) {
            return self.emit_node(*node, true, out);
        }
        let vm = self.prefer(language).next().ok_or_else(needs_vm)?;
        Emit::<Object>::emit(
            &enter(vm, || vm.saves().make_pinned(&Part(self, item)))?,
            out,
        )
    }

    fn emit_node(&self, node: usize, as_object: bool, out: Out<'_>) -> Result<()> {
        if let Some(object) = self.outside.get(node) {
            // Whatever is not native is a function, on its way to a callback.
            return match (!as_object).then(|| object.to::<Value>()) {
                Some(Ok(native @ Value::Exported(_))) => Emit::<Value>::emit(&native, out),
                _ => Emit::<Object>::emit(object, out),
            };
        }
        if let Some(Some(object)) = self.objects.get(node)
            && let Some(class) = object.class()
        {
            return out.instance(object, class);
        }
        let (item, empty) = match self.nodes.get(node) {
            Some(item @ Item::List(_)) => (item, Item::List(Vec::new())),
            Some(item @ Item::Map(_)) => (item, Item::Map(Vec::new())),
            _ => return Err(damaged(format_args!("it has no node {node}"))),
        };
        let wanted = out.vm().filter(|it| it.language.shares_containers());
        let Some(vm) = wanted.and_then(|it| self.vms.iter().find(|vm| vm.shared().id == it.id))
        else {
            return self.emit(item, out);
        };
        let key = (node, vm.shared().id);
        if let Some(known) = self.containers.borrow().get(&key).cloned() {
            return out.pinned(&known);
        }
        let container = vm.saves().make_pinned(&Part(self, &empty))?;
        self.containers.borrow_mut().insert(key, container.clone());
        self.unfilled.borrow_mut().push((node, container.clone()));
        out.pinned(&container)
    }

    fn next_unfilled(&self) -> Option<(usize, Object)> {
        self.unfilled.borrow_mut().pop()
    }

    fn fill_container(&self, node: &Item, container: &Object) -> Result<()> {
        let pinned = container.require()?;
        let (saves, token) = (pinned.vm.saves(), pinned.token);
        enter(&pinned.vm, || match node {
            Item::List(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                saves.put(Target::Element(token, index), &Part(self, item))
            }),
            Item::Map(entries) => entries.iter().try_for_each(|(key, value)| {
                let put = saves.put(Target::Entry(token, &Part(self, key)), &Part(self, value));
                put.map_err(|error| key.step().mark(error, 0))
            }),
            _ => Ok(()),
        })
    }
}

#[cold]
pub(super) fn needs_vm() -> Error {
    Error::of(
        ErrorKind::Value,
        "the save has script values, so it needs a VM",
    )
}
