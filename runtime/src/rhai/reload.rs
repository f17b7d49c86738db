//! Joins a file's new run to its earlier one.
//!
//! The file runs again in the same realm. A `let` writes to the cell that is there, so that old and
//! new closures share it, and `extend` refills the class that is there. Afterwards the variables
//! are settled, and old closures are replaced wherever they are held. A `fn` is found by its name.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::{Dynamic, FnPtr, Identifier, ImmutableString, Map};

use super::class::Subclass;
use super::eval::Closure;
use super::library::{Functions, Module};
use super::load::{Code, Made, RESULT, Unit};
use super::realm::SharedVariable;
use super::store::{Stored, same};
use super::value::{Kind, Type};
use super::vm::Runtime;
use crate::Result;
use crate::load::{LARGEST_SETTING, Role};

type Members = BTreeMap<Identifier, Stored>;

/// What a unit was before it ran again.
pub(super) struct Rerun {
    cells: BTreeMap<ImmutableString, Rc<SharedVariable>>,
    /// The values of the cells that the new code declares or assigns.
    values: BTreeMap<ImmutableString, Dynamic>,
    classes: Vec<Made>,
    refilled: Vec<(Rc<Subclass>, Members)>,
}

pub(super) struct Reload {
    old: Rc<Code>,
    new: Rc<Code>,
    functions: Functions,
    imports: Vec<(ImmutableString, Module)>,
    additions: BTreeMap<usize, Members>,
    /// The classes that saves knew by name.
    named: Vec<Rc<Subclass>>,
    units: RefCell<Vec<Rc<Unit>>>,
}

/// Old closures and their successors.
type Successors = Vec<(Rc<Closure>, Rc<Closure>)>;

fn closure_of(value: &Dynamic) -> Option<Rc<Closure>> {
    Closure::of(&*value.read_lock::<FnPtr>()?)
}

/// Gives a variable another value. A constant stays one.
fn overwrite(vm: &Runtime, variable: &SharedVariable, mut value: Dynamic) {
    if variable.is_constant() && vm.freeze(&mut value).is_ok() {
        value = value.into_read_only();
    }
    variable.replace(value);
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
    let function = value.read_lock::<FnPtr>().map(|it| {
        format!(
            "\0fn {}",
            Closure::of(&it).map_or_else(|| it.fn_name().into(), |it| it.name())
        )
    });
    let class = || class_of(value).map(|it| format!("\0class {}", it.name));
    function.or_else(class).map(Dynamic::from)
}

impl Unit {
    /// Notes what the first run has made.
    pub fn survey(&self, code: &Code) {
        for name in touched(code) {
            (self.realm.variable_named(&name))
                .and_then(|it| it.inspect(|value| self.note(&name, value)));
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
        if let (Some(old), Some(new), true) = (old, &new, defines) {
            let both = closure_of(&old).zip(closure_of(new));
            successors.extend(both.filter(|it| it.0.is_anonymous()));
        }
        new
    }

    fn join(&self, vm: &Runtime, code: &Code, rerun: Rerun, successors: &mut Successors) {
        for name in touched(code) {
            if let Some(cell) = self.realm.variable_named(&name) {
                let values = (rerun.values.get(&name).cloned(), cell.copy(&name).ok());
                let value = self.settle(&name, values, successors);
                overwrite(vm, &cell, value.unwrap_or_default());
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

    fn take_back(&self, vm: &Runtime, code: &Code, rerun: Rerun) {
        for name in touched(code) {
            match (rerun.cells.get(&name), rerun.values.get(&name)) {
                (Some(cell), Some(value)) => {
                    overwrite(vm, cell, value.clone());
                    self.realm.insert(code.file.number(&name), Rc::clone(cell));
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
    let mut names = code.program.touched.clone();
    names.extend(matches!(code.file.role, Role::Script | Role::Parameters).then(|| RESULT.into()));
    names.into_iter()
}

impl Reload {
    pub fn begin(vm: &Runtime, old: Rc<Code>, new: Rc<Code>) -> Self {
        let (functions, imports) = (new.file.functions(), new.file.imports.borrow().clone());
        if new.file.role == Role::Run {
            let is_old = |it: &_| old.program.functions.iter().any(|old| Rc::ptr_eq(old, it));
            vm.outdate();
            (new.file).change_functions(|all| {
                all.values_mut().for_each(|it| it.retain(|it| !is_old(it)))
            });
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
        let mut values = BTreeMap::new();
        for name in touched(&self.new) {
            values.extend(unit.realm.get(&name)?.map(|value| (name, value)));
        }
        unit.rerun.replace(Some(Rerun {
            cells: unit.realm.variables().into_iter().collect(),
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
                Some(rerun) if succeeded => unit.join(vm, &self.new, rerun, &mut successors),
                Some(rerun) => unit.take_back(vm, &self.new, rerun),
                None => {}
            }
        }
        if !succeeded {
            return self.take_back(vm);
        }
        for (old, new) in successors {
            old.become_like(&new);
        }
    }

    fn take_back(&self, vm: &Runtime) {
        vm.activate(&self.old);
        vm.outdate();
        self.new
            .file
            .change_functions(|all| all.clone_from(&self.functions));
        self.new.file.imports.replace(self.imports.clone());
        vm.additions.replace(self.additions.clone());
        for class in &self.named {
            vm.name_subclass(class);
        }
    }
}

impl Runtime {
    /// Gives a top-level variable its cell.
    pub(super) fn declare(
        &self,
        name: &ImmutableString,
        value: Dynamic,
        is_definition: bool,
    ) -> Rc<SharedVariable> {
        let unit = self.loading.borrow().clone();
        let earlier = unit.and_then(|unit| {
            if is_definition {
                unit.definitions.borrow_mut().insert(name.clone());
            }
            unit.rerun.borrow().as_ref()?.cells.get(name).cloned()
        });
        match earlier {
            Some(variable) => {
                variable.replace(value);
                variable
            }
            None => SharedVariable::new(value),
        }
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
}
