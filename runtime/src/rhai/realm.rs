//! Top-level variables. They are shared cells in a map, not entries of a scope that a run has
//! borrowed, so the host and other scripts reach them at any time.

use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::{
    Dynamic, EvalContext, FnPtr, ImmutableString, Locked, Scope, Shared, locked_read, locked_write,
};

use super::bound::Binding;
use super::store::Stored;
use super::value::{Kind, Type, is_handle};
use super::vm::Runtime;
use crate::{Error, ErrorKind, Result};

pub(super) type Cells = BTreeMap<ImmutableString, Dynamic>;

/// The variables of the VM, of a module or of one `Script`. To Rhai they are what `global::` reads,
/// so it carries them along with each call.
#[derive(Clone, Default)]
pub(super) struct Realm(pub Shared<Locked<Cells>>);

impl Realm {
    /// That of the code that is running.
    pub fn of(context: &EvalContext) -> Self {
        let cells = context.global_runtime_state().constants.clone();
        Self(cells.unwrap_or_default())
    }

    pub fn address(&self) -> usize {
        Shared::as_ptr(&self.0).addr()
    }

    pub fn cell(&self, name: &str) -> Option<Dynamic> {
        locked_read(&self.0)?.get(name).cloned()
    }

    pub fn cells(&self) -> Cells {
        locked_read(&self.0).map_or_else(Cells::new, |it| it.clone())
    }

    pub fn insert(&self, name: ImmutableString, cell: Dynamic) {
        let _old = locked_write(&self.0).and_then(|mut it| it.insert(name, cell));
    }

    pub fn remove(&self, name: &str) {
        let _old = locked_write(&self.0).and_then(|mut it| it.remove(name));
    }

    /// Empties the cells too, since a closure may have captured the one that holds it.
    pub fn clear(&self) {
        let cells = locked_write(&self.0).map(|mut it| std::mem::take(&mut *it));
        for mut cell in cells.unwrap_or_default().into_values() {
            write(&mut cell, Dynamic::UNIT);
        }
    }

    pub fn get(&self, name: &str) -> Result<Option<Dynamic>> {
        match self.cell(name).map(|cell| cell.flatten_clone()) {
            Some(value) if value.is_shared() => Err(in_use(name)),
            value => Ok(value),
        }
    }

    pub fn set(&self, name: &str, value: Dynamic) -> Result<()> {
        let Some(mut cell) = self.cell(name) else {
            self.insert(name.into(), value.into_shared());
            return Ok(());
        };
        if cell.is_read_only() {
            let message = format!("`{name}` is a constant");
            return Err(Error::of(ErrorKind::Member, message));
        }
        // Written in place, so that the closures that captured it see the new value.
        write(&mut cell, value)
            .map(drop)
            .ok_or_else(|| in_use(name))
    }
}

fn in_use(name: &str) -> Error {
    Error::of(ErrorKind::Borrow, format_args!("`{name}` is in use"))
}

/// Gives the old value, or `None` if the cell is locked.
pub(super) fn write(cell: &mut Dynamic, value: Dynamic) -> Option<Dynamic> {
    Some(std::mem::replace(
        &mut *cell.write_lock::<Dynamic>()?,
        value,
    ))
}

/// The same for a cell that may be a constant's, which stays so.
pub(super) fn overwrite(cell: &mut Dynamic, value: Dynamic) {
    let value = if cell.is_read_only() {
        value.into_read_only()
    } else {
        value
    };
    write(cell, value);
}

/// What a scope should hold for a variable. Code that never assigns or captures it is not
/// rewritten to avoid locking it, so that code gets a copy of a handle and not the cell.
pub(super) fn entry(cell: Dynamic, is_tight: bool) -> Dynamic {
    if is_tight || !is_handle(&cell) {
        cell
    } else if cell.is_read_only() {
        cell.flatten().into_read_only()
    } else {
        cell.flatten()
    }
}

/// Moves a value out of a scope, as it is: a captured variable stays shared.
pub(super) fn take(scope: &mut Scope<'_>, name: &str) -> Dynamic {
    match scope.get_mut(name) {
        Some(value) => value.take(),
        None => scope.get(name).cloned().unwrap_or_default(),
    }
}

/// The realms of `Script`s. One whose variables hold its own closures is a cycle of counts, which
/// only `collect` or closing the VM can end once its `Script` has gone.
pub(super) type Realms = Vec<Box<dyn Fn() -> Option<Realm>>>;

impl Runtime {
    pub(super) fn new_realm(&self) -> Realm {
        let (realm, mut realms) = (Realm::default(), self.realms.borrow_mut());
        if realms.len() == realms.capacity() {
            realms.retain(|it| it().is_some());
            let room = realms.len();
            realms.reserve(room);
        }
        // Which `Weak` this is depends on a feature of Rhai's that we cannot see.
        let weak = Shared::downgrade(&realm.0);
        realms.push(Box::new(move || weak.upgrade().map(Realm)));
        realm
    }

    pub(super) fn all_realms(&self) -> Vec<Realm> {
        let mut all = self.script_realms();
        all.extend(
            self.library
                .borrow()
                .files
                .iter()
                .map(|it| it.realm.clone()),
        );
        all
    }

    pub(super) fn script_realms(&self) -> Vec<Realm> {
        self.realms.borrow().iter().filter_map(|it| it()).collect()
    }
}

/// Empties `realm` if the only other counts on it are in its own variables.
pub(super) fn free_if_unreachable(realm: &Realm) {
    let cells = realm.cells();
    let values = cells.values().filter_map(|it| it.read_lock::<Dynamic>());
    let own: usize = values.map(|it| counts_on(realm, &it)).sum();
    if Shared::strong_count(&realm.0) == own + 1 {
        realm.clear();
    }
}

/// Counts only what `value` alone owns.
fn counts_on(realm: &Realm, value: &Dynamic) -> usize {
    if value.is_shared() || crate::vm::is_stack_low() {
        0
    } else if let Ok(items) = value.as_array_ref() {
        items.iter().map(|it| counts_on(realm, it)).sum()
    } else if let Ok(map) = value.as_map_ref() {
        map.values().map(|it| counts_on(realm, it)).sum()
    } else if let Some(function) = value.read_lock::<FnPtr>() {
        function.iter_curry().map(|it| counts_on(realm, it)).sum()
    } else if let Some(binding) = value.read_lock::<Binding>() {
        usize::from(binding.realm.address() == realm.address())
    } else {
        let mut total = 0;
        Kind::inspect(value, |kind| {
            if let Kind::Type(Type::Subclass(class)) = kind
                && Rc::strong_count(class) == 1
            {
                for member in class.members.borrow().values() {
                    if let Stored::Function(function) = member
                        && Rc::strong_count(function) == 1
                    {
                        total += function
                            .iter_curry()
                            .map(|it| counts_on(realm, it))
                            .sum::<usize>();
                    }
                }
            }
        });
        total
    }
}
