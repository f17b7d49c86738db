//! Joins a file's new run to its earlier one.
//!
//! The file runs again in the same realm. A `let` writes to the cell that is there, so that old and
//! new closures share it, and `extend` refills the class that is there. Afterwards the variables
//! are settled, and old closures are replaced wherever they are held. A `fn` is found by its name.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::{Rc, Weak};

use rhai::{Dynamic, FnPtr, Identifier, ImmutableString, Map, Module, ScriptFuncDef, Shared};

use super::bound::{Binding, each_function};
use super::class::Subclass;
use super::load::{Code, Made, RESULT, Unit};
use super::realm::{Cells, Realm, overwrite, write};
use super::store::{Stored, same};
use super::value::{Kind, Type};
use super::vm::Runtime;
use crate::Result;
use crate::load::{LARGEST_SETTING, Role};

type Members = BTreeMap<Identifier, Stored>;

/// What a unit was before it ran again.
pub(super) struct Rerun {
    cells: Cells,
    /// The values of the cells that the new code declares or assigns.
    values: Cells,
    classes: Vec<Made>,
    refilled: Vec<(Rc<Subclass>, Members)>,
}

pub(super) struct Reload {
    old: Rc<Code>,
    new: Rc<Code>,
    functions: Vec<Shared<ScriptFuncDef>>,
    imports: Vec<(ImmutableString, Shared<Module>)>,
    additions: BTreeMap<usize, Members>,
    /// The classes that saves knew by name.
    named: Vec<Rc<Subclass>>,
    units: RefCell<Vec<Rc<Unit>>>,
}

/// Old closures and their successors, by the old one's name and realm.
type Successors = HashMap<(ImmutableString, usize), Vec<(Dynamic, FnPtr)>>;

fn key(function: &FnPtr) -> (ImmutableString, usize) {
    let bound = Binding::of(function).map(|it| (it.name, it.realm.address()));
    bound.unwrap_or_else(|| (function.fn_name().into(), 0))
}

fn is_plain(value: &Dynamic, room: &mut usize) -> bool {
    let mut fits = |count| room.checked_sub(count).map(|left| *room = left).is_some();
    if let Ok(items) = value.as_array_ref() {
        fits(items.len()) && items.iter().all(|it| is_plain(it, room))
    } else if let Ok(map) = value.as_map_ref() {
        fits(map.len()) && map.values().all(|it| is_plain(it, room))
    } else {
        !(value.is_variant() || value.is_fnptr() || value.is_shared())
    }
}

/// Whether this is an object map with methods, or with such maps in it.
fn has_code(value: &Dynamic, depth: usize) -> bool {
    let is_code = |it: &Dynamic| it.is_fnptr() || (depth > 0 && has_code(it, depth - 1));
    value
        .as_map_ref()
        .is_ok_and(|map| map.len() <= LARGEST_SETTING && map.values().any(is_code))
}

fn class_of(value: &Dynamic) -> Option<Rc<Subclass>> {
    match Kind::of(value) {
        Ok(Some(Kind::Type(Type::Subclass(class)))) => Some(class),
        _ => None,
    }
}

/// What a note keeps of a function or class: enough to know it again, but no count.
fn label(value: &Dynamic) -> Option<Dynamic> {
    let function = value
        .read_lock::<FnPtr>()
        .map(|it| format!("\0fn {}", key(&it).0));
    let class = || class_of(value).map(|it| format!("\0class {}", it.name));
    function.or_else(class).map(Dynamic::from)
}

impl Unit {
    /// Notes what the first run has made.
    pub fn survey(&self, code: &Code) {
        for name in touched(code) {
            if let Some(cell) = self.realm.cell(&name)
                && let Some(value) = cell.read_lock::<Dynamic>()
            {
                self.note(&name, &value);
            }
        }
        self.survey_classes();
    }

    fn survey_classes(&self) {
        for made in self.classes.borrow_mut().iter_mut() {
            let Some(class) = made.class.upgrade() else {
                continue;
            };
            for (name, member) in class.members.borrow().iter() {
                let path = format!("class {}.{name}", class.name);
                match member {
                    Stored::Function(_) => made.methods.push(name.clone()),
                    _ if self.notes.borrow().contains_key(&path) => {}
                    _ => self.note(&path, &member.copy().unwrap_or_default()),
                }
            }
        }
    }

    fn note(&self, path: &str, value: &Dynamic) {
        let copy = || is_plain(value, &mut { LARGEST_SETTING }).then(|| value.clone());
        let note = label(value).or_else(copy);
        self.notes.borrow_mut().insert(path.to_owned(), note);
        if has_code(value, 2)
            && let Ok(map) = value.as_map_ref()
        {
            map.iter()
                .for_each(|(name, it)| self.note(&format!("{path}.{name}"), it));
        }
    }

    /// The value that a variable should have. `None` stands for one that is absent.
    fn settle(
        &self,
        path: &str,
        (old, new): (Option<Dynamic>, Option<Dynamic>),
        successors: &mut Successors,
    ) -> Option<Dynamic> {
        let given = self.notes.borrow_mut().remove(path);
        if let (Some(old), Some(new)) = (&old, &new)
            && has_code(old, 2)
            && has_code(new, 2)
        {
            let [mut old, mut new] = [old, new].map(|it| it.clone().cast::<Map>());
            let mut names: Vec<_> = old.keys().chain(new.keys()).cloned().collect();
            names.sort();
            names.dedup();
            let settled = names.into_iter().filter_map(|name| {
                let values = (old.remove(&name), new.remove(&name));
                let value = self.settle(&format!("{path}.{name}"), values, successors)?;
                Some((name, value))
            });
            let settled: Map = settled.collect();
            self.notes.borrow_mut().insert(path.to_owned(), None);
            return Some(settled.into());
        }
        new.iter().for_each(|new| self.note(path, new));
        let is_untouched = match (&old, &given) {
            (Some(old), Some(Some(given))) => same(label(old).as_ref().unwrap_or(old), given),
            // State of which no copy was kept gives way only to code.
            (Some(_), Some(None)) => new.as_ref().and_then(label).is_some(),
            (old, given) => old.is_none() && given.is_none(),
        };
        if !is_untouched {
            // The game has changed it, even if to what the file now says.
            if let Some(given) = given
                && old
                    .as_ref()
                    .zip(new.as_ref())
                    .is_some_and(|(old, new)| same(old, new))
            {
                self.notes.borrow_mut().insert(path.to_owned(), given);
            }
            return old;
        }
        // A variable that is only pointed at another's closure does not define it.
        let defines = path.contains('.') || self.definitions.borrow().contains(path);
        if let (Some(old), Some(new), true) = (old, &new, defines)
            && let Some(new) = new.read_lock::<FnPtr>()
            && let Some(key) = old.read_lock::<FnPtr>().map(|it| key(&it))
            && !rhai::is_valid_identifier(&key.0)
        {
            successors.entry(key).or_default().push((old, new.clone()));
        }
        new
    }

    fn join(&self, code: &Code, rerun: Rerun, successors: &mut Successors) {
        for name in touched(code) {
            if let Some(mut cell) = self.realm.cell(&name) {
                let values = (rerun.values.get(&name).cloned(), Some(cell.flatten_clone()));
                let value = self.settle(&name, values, successors);
                overwrite(&mut cell, value.unwrap_or_default());
            }
        }
        // The file's own methods were taken out for the run. Those that others gave stay theirs.
        let mut theirs = Vec::new();
        for (class, before) in &rerun.refilled {
            let mut members = class.members.take();
            for (name, old) in before {
                match (old, members.get(name)) {
                    (Stored::Function(old), Some(Stored::Function(new)))
                        if Rc::ptr_eq(old, new) =>
                    {
                        theirs.push((Rc::downgrade(class), name));
                    }
                    (Stored::Function(_), _) | (_, None | Some(Stored::Function(_))) => {}
                    (old, Some(new)) => {
                        let values = (old.copy().ok(), new.copy().ok());
                        // The run did not set it, or set what was there.
                        if matches!(&values, (Some(old), Some(new)) if same(old, new)) {
                            continue;
                        }
                        let path = format!("class {}.{name}", class.name);
                        let value = self.settle(&path, values, successors).unwrap_or_default();
                        members.insert(name.clone(), Stored::new(&value));
                    }
                }
            }
            class.members.replace(members);
        }
        self.survey_classes();
        for Made { class, methods } in self.classes.borrow_mut().iter_mut() {
            methods.retain(|name| !theirs.iter().any(|it| it.0.ptr_eq(class) && it.1 == name));
        }
    }

    fn take_back(&self, code: &Code, rerun: Rerun) {
        for name in touched(code) {
            match (rerun.cells.get(&name), rerun.values.get(&name)) {
                (Some(cell), Some(value)) => {
                    let mut cell = cell.clone();
                    overwrite(&mut cell, value.clone());
                    self.realm.insert(name, cell);
                }
                _ => self.realm.remove(&name),
            }
        }
        for (class, members) in rerun.refilled {
            class.members.replace(members);
        }
        self.classes.replace(rerun.classes);
    }
}

/// The variables that a run of `code` gives a value.
fn touched(code: &Code) -> impl Iterator<Item = ImmutableString> {
    let outline = &code.outline;
    let mut names = &outline.declared | &(&outline.top.assigned & &outline.top.free);
    names.extend(outline.is_script.then(|| RESULT.into()));
    names.into_iter()
}

impl Reload {
    pub fn begin(vm: &Runtime, old: Rc<Code>, new: Rc<Code>) -> Self {
        let library = vm.library.borrow();
        let (functions, imports) = (
            library.functions(),
            library.files[new.outline.file].imports.clone(),
        );
        drop(library);
        if new.role == Role::Run {
            let is_old = |it: &_| {
                old.rewritten
                    .functions
                    .iter()
                    .any(|old| Shared::ptr_eq(old, it))
            };
            let kept = functions.iter().filter(|it| !(is_named(it) && is_old(it)));
            vm.library.borrow_mut().set_functions(kept.cloned());
        }
        vm.activate(&new);
        Self {
            old,
            new,
            functions,
            imports,
            additions: vm.additions.borrow().clone(),
            named: vm.named.borrow().values().cloned().collect(),
            units: RefCell::default(),
        }
    }

    pub fn rerun(&self, vm: &Runtime, unit: Rc<Unit>) -> Result<()> {
        let mut values = Cells::new();
        for name in touched(&self.new) {
            values.extend(unit.realm.get(&name)?.map(|value| (name, value)));
        }
        unit.rerun.replace(Some(Rerun {
            cells: unit.realm.cells(),
            values,
            classes: unit.classes.take(),
            refilled: Vec::new(),
        }));
        self.units.borrow_mut().push(Rc::clone(&unit));
        vm.execute_for_host(&unit, &self.new)
    }

    pub fn end(&self, vm: &Runtime, succeeded: bool) {
        let mut successors = Successors::new();
        let units = self.units.take();
        for unit in &units {
            match unit.rerun.take() {
                Some(rerun) if succeeded => unit.join(&self.new, rerun, &mut successors),
                Some(rerun) => unit.take_back(&self.new, rerun),
                None => {}
            }
        }
        if !succeeded {
            return self.take_back(vm);
        }
        if !successors.is_empty() {
            vm.replace_everywhere(&successors);
        }
        if let (Role::Module, [unit]) = (self.new.role, &units[..]) {
            let module = unit.exports(&self.new).into();
            vm.library.borrow_mut().replace_module(&module);
        }
    }

    fn take_back(&self, vm: &Runtime) {
        vm.activate(&self.old);
        let mut library = vm.library.borrow_mut();
        // The failed run may have handed out closures.
        let mut functions = library.functions();
        functions.retain(|it| !is_named(it));
        functions.extend(self.functions.iter().cloned());
        library.set_functions(functions.into_iter());
        library.files[self.new.outline.file]
            .imports
            .clone_from(&self.imports);
        drop(library);
        vm.additions.replace(self.additions.clone());
        for class in &self.named {
            vm.name_subclass(class);
        }
    }
}

fn is_named(function: &ScriptFuncDef) -> bool {
    rhai::is_valid_identifier(&function.name)
}

impl Runtime {
    /// Gives a top-level variable its cell.
    pub(super) fn declare(
        &self,
        realm: &Realm,
        name: &ImmutableString,
        value: Dynamic,
        is_definition: bool,
    ) -> Dynamic {
        let unit = self.loading.borrow().clone();
        let earlier = unit.and_then(|unit| {
            if is_definition {
                unit.definitions.borrow_mut().insert(name.clone());
            }
            unit.rerun.borrow().as_ref()?.cells.get(name).cloned()
        });
        let cell = match earlier {
            Some(mut cell) => {
                write(&mut cell, value);
                cell
            }
            None => value.into_shared(),
        };
        realm.insert(name.clone(), cell.clone());
        cell
    }

    /// The class that `extend` should fill: during a reload the earlier one, if it fits.
    pub(super) fn adopt(&self, class: Subclass) -> Rc<Subclass> {
        let Some(unit) = self.loading.borrow().clone() else {
            return Rc::new(class);
        };
        let earlier = unit.rerun.borrow_mut().as_mut().and_then(|rerun| {
            let (old, made) = rerun.classes.iter().find_map(|made| {
                let old = made.class.upgrade()?;
                let fits = old.name == class.name
                    && std::ptr::eq(old.native, class.native)
                    && old.parent.as_ref().map(Rc::as_ptr) == class.parent.as_ref().map(Rc::as_ptr)
                    && !rerun.refilled.iter().any(|it| Rc::ptr_eq(&it.0, &old));
                fits.then_some((old, made))
            })?;
            let before = old.members.borrow().clone();
            old.members
                .borrow_mut()
                .retain(|name, _| !made.methods.contains(name));
            rerun.refilled.push((Rc::clone(&old), before));
            Some(old)
        });
        let class = earlier.unwrap_or_else(|| Rc::new(class));
        unit.classes.borrow_mut().push(Made {
            class: Rc::downgrade(&class),
            methods: Vec::new(),
        });
        class
    }

    fn replace_everywhere(&self, successors: &Successors) {
        let mut follow = |function: &mut FnPtr| {
            let mut candidates = successors.get(&key(function)).into_iter().flatten();
            let held = Dynamic::from(function.clone());
            if let Some((_, new)) = candidates.find(|it| same(&it.0, &held)) {
                *function = new.clone();
            }
        };
        // Comparing a closure reads its cells, so none is locked meanwhile.
        let in_cell = |cell: &mut Dynamic, follow: &mut dyn FnMut(&mut FnPtr)| {
            if super::bound::holds_a_function(cell) {
                let mut value = cell.flatten_clone();
                each_function(&mut value, follow);
                overwrite(cell, value);
            }
        };
        for realm in self.all_realms() {
            realm
                .cells()
                .values_mut()
                .for_each(|cell| in_cell(cell, &mut follow));
        }
        // What is replaced stays alive in `successors`, so nothing is released under a borrow.
        let mut in_stored = |stored: &mut Stored| match stored {
            Stored::Function(function) => {
                let mut new = FnPtr::clone(function);
                follow(&mut new);
                *function = Rc::new(new);
            }
            Stored::Container(cell) => in_cell(cell, &mut follow),
            Stored::Plain(_) => {}
        };
        self.store.borrow_mut().each_value(&mut in_stored);
        let classes = self.subclasses.borrow().clone();
        for class in classes.iter().filter_map(Weak::upgrade) {
            class
                .members
                .borrow_mut()
                .values_mut()
                .for_each(&mut in_stored);
        }
    }
}
