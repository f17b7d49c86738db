//! Implements [`Reloads`], which lets a hot reload inspect and change Rhai's values and functions.
//!
//! No search is needed to give functions their new code: a `fn` is looked up by name at each call,
//! and a closure checks at each call whether its code has a successor.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use rhai::{Array, Dynamic, FnPtr, Identifier, ImmutableString, Map};

use super::{Code, Scope};
use crate::backend::{EachPart, Found, Patched, Reloads, Role, Shape, Sort, hash_of};
use crate::binding::Argument;
use crate::handle::Token;
use crate::rhai::eval::{Closure, Function};
use crate::rhai::global_scope::{GlobalScope, SharedVariable};
use crate::rhai::input::Held;
use crate::rhai::library::{Functions, Module};
use crate::rhai::registry::{Entry, Stored, locked};
use crate::rhai::types::class::Subclass;
use crate::rhai::types::class::class_of;
use crate::rhai::value::{Kind, Type};
use crate::rhai::vm::Runtime;
use crate::{Object, Result};

/// The state of reloading one file, with what is needed to undo it.
pub(crate) struct Reload {
    old: Rc<Code>,
    new: Rc<Code>,
    functions: Functions,
    imports: Vec<(ImmutableString, Module)>,
    additions: BTreeMap<usize, BTreeMap<Identifier, Stored>>,
    patched: RefCell<Vec<(Rc<Function>, Rc<Function>)>>,
    existing: RefCell<Vec<Dynamic>>,
}

fn address<T>(value: &Rc<T>) -> usize {
    Rc::as_ptr(value).addr()
}

/// A closure that has no curried arguments.
fn closure_of(value: &Dynamic) -> Option<Rc<Closure>> {
    let pointer = value
        .read_lock::<FnPtr>()
        .filter(|it| it.curry().len() == 1)?;
    Closure::of(&pointer).filter(|it| it.is_anonymous())
}

/// The address that identifies a value which is passed by reference. `None` for other values.
fn identity(value: &Dynamic) -> Option<usize> {
    let native = Kind::with(value, |kind| match kind {
        Kind::Instance(object) | Kind::Base(object, _) => Some(object.address()),
        Kind::Struct(value) => Some(value.address()),
        Kind::View(view, _) => Some(view.address()),
        Kind::Type(ty) => Some(ty.address()),
        _ => None,
    });
    native.or_else(|| closure_of(value).as_ref().map(address))
}

/// Visits every value that scripts hold outside their running calls.
struct HeapWalk<'a> {
    visit: &'a mut dyn FnMut(&mut Dynamic),
    seen: HashSet<usize>,
    pending: Vec<Rc<SharedVariable>>,
    classes: Vec<Rc<Subclass>>,
}

impl HeapWalk<'_> {
    fn variable(&mut self, variable: &Rc<SharedVariable>) {
        if self.seen.insert(address(variable)) {
            self.pending.push(Rc::clone(variable));
        }
    }

    fn globals(&mut self, globals: &GlobalScope) {
        globals
            .variables()
            .iter()
            .for_each(|it| self.variable(&it.1));
    }

    fn stored(&mut self, stored: &mut Stored) {
        if let Stored::Container(variable) = stored {
            return self.variable(variable);
        }
        let mut value = stored.copy().unwrap_or_default();
        self.value(&mut value);
        *stored = Stored::new(&value);
    }

    fn value(&mut self, value: &mut Dynamic) {
        (self.visit)(value);
        for (_, variable) in closure_of(value).iter().flat_map(|it| it.captured()) {
            self.variable(&variable);
        }
        self.classes
            .extend(class_of(value).filter(|it| self.seen.insert(address(it))));
        if crate::sys::stack::is_low() {
            return;
        }
        if let Some(mut items) = value.write_lock::<Array>() {
            return items.iter_mut().for_each(|it| self.value(it));
        }
        if let Some(mut map) = value.write_lock::<Map>() {
            map.values_mut().for_each(|it| self.value(it));
        }
    }
}

impl Runtime {
    fn walk(&self, visit: &mut dyn FnMut(&mut Dynamic)) {
        let mut walk = HeapWalk {
            visit,
            seen: HashSet::new(),
            pending: Vec::new(),
            classes: Vec::new(),
        };
        walk.globals(&self.main);
        self.library
            .borrow()
            .global_scopes()
            .for_each(|it| walk.globals(it));
        let entries = self.registry.borrow().entries();
        for (token, entry) in entries {
            match entry {
                Entry::Pin(mut stored) => {
                    walk.stored(&mut stored);
                    let _old = self
                        .registry
                        .borrow_mut()
                        .replace(token, Entry::Pin(stored));
                }
                Entry::ScriptHalf(half) => {
                    let mut fields = half.fields.borrow().clone();
                    fields.values_mut().for_each(|it| walk.stored(it));
                    half.fields.replace(fields);
                }
                Entry::Loaded(it) => {
                    if let Some(scope) = it.downcast_ref::<Scope>() {
                        walk.globals(&scope.globals);
                    }
                }
            }
        }
        loop {
            if let Some(variable) = walk.pending.pop() {
                variable.lock("").iter_mut().for_each(|it| walk.value(it));
            } else if let Some(class) = walk.classes.pop() {
                let mut members = class.members.borrow().clone();
                members.values_mut().for_each(|it| walk.stored(it));
                class.members.replace(members);
            } else {
                return;
            }
        }
    }

    fn pin_unless_unit(&self, value: &Dynamic) -> Object {
        if value.is_unit() {
            Object::default()
        } else {
            self.pin(value)
        }
    }

    fn copy_of(&self, value: &Object) -> Result<Dynamic> {
        (value.0.as_ref()).map_or(Ok(Dynamic::UNIT), |it| self.pinned(it.token)?.copy())
    }

    /// Looks at a pinned value without copying it.
    fn inspect<T>(&self, token: Token, look: impl FnOnce(&Dynamic) -> T) -> Result<T> {
        match self.pinned(token)? {
            Stored::Container(variable) => variable.inspect(look).ok_or_else(locked),
            other => Ok(look(&other.copy()?)),
        }
    }

    /// Follows module aliases at the start of `place`. Returns the scope that holds the variable,
    /// the variable's name there, and how many parts of `place` were used.
    fn resolve(&self, scope: &Scope, place: &[String]) -> Option<(Rc<GlobalScope>, String, usize)> {
        let Some(mut alias) = place[0].strip_suffix("#module") else {
            let is_own = scope.globals.file.role != Role::Script
                || scope.globals.variable_named(&place[0]).is_some();
            let is_global = !is_own && self.main.variable_named(&place[0]).is_some();
            let globals = if is_global {
                &self.main
            } else {
                &scope.globals
            };
            return Some((Rc::clone(globals), place[0].clone(), 1));
        };
        let mut globals = Rc::clone(&scope.globals);
        for (name, depth) in place[1..].iter().zip(2..) {
            let imports = globals.file.imports.borrow().clone();
            let module = imports.into_iter().rfind(|it| it.0 == alias)?.1;
            let Module::File(inner) = module else { break };
            if let Some(number) = inner.file.exported(name) {
                let name = inner.file.names().into_iter().find(|it| it.1 == number)?.0;
                return Some((inner, name.into(), depth));
            }
            (globals, alias) = (inner, name);
        }
        None
    }
}

impl Reloads for Runtime {
    fn find(&self, scope: Token, place: &[String], wants_value: bool) -> Result<Found> {
        let (_entered, scope) = (self.enter(), self.kept::<Scope>(scope)?);
        let Some((globals, name, mut depth)) = self.resolve(&scope, place) else {
            return Ok(Found {
                depth: place.len(),
                ..Found::default()
            });
        };
        // Descend by reference, since cloning a map copies all that is inside it.
        let descend = |value: &Dynamic| {
            fn inside<T>(
                value: &Dynamic,
                keys: &[String],
                depth: &mut usize,
                end: &dyn Fn(&Dynamic) -> T,
            ) -> Option<T> {
                let Some((key, map)) = keys.first().zip(value.read_lock::<Map>()) else {
                    return Some(end(value));
                };
                *depth += 1;
                inside(map.get(key.as_str())?, &keys[1..], depth, end)
            }
            let empty = Dynamic::from_map(Map::new());
            inside(value, &place[depth..], &mut depth, &|it| {
                let is_wanted = wants_value || !(it.is_array() || it.is_map());
                self.pin_unless_unit(if is_wanted { it } else { &empty })
            })
        };
        let value = match globals.variable_named(&name).map(|it| it.inspect(descend)) {
            Some(None) if wants_value => return Err(crate::rhai::global_scope::locked(&name)),
            value => value.flatten().flatten(),
        };
        Ok(Found {
            is_inherited: !Rc::ptr_eq(&globals, &scope.globals),
            scope: address(&globals),
            name: Some(name),
            depth,
            value,
        })
    }

    fn set_top_level(&self, scope: Token, name: &str, value: Option<&Object>) -> Result<()> {
        let (_entered, scope, name) = (self.enter(), self.kept::<Scope>(scope)?, name.into());
        let Some(mut value) = value.map(|it| self.copy_of(it)).transpose()? else {
            scope.retire(&name);
            return Ok(());
        };
        let variable = scope.variable_to_reuse(&name);
        if variable.is_constant() {
            self.freeze(&mut value)?;
            value = value.into_read_only();
        }
        let number = scope.globals.file.number(&name);
        scope.globals.insert(number, Rc::clone(&variable));
        let locked = || crate::rhai::global_scope::locked(&name);
        variable.replace(value).map(drop).ok_or_else(locked)
    }

    fn shape(&self, value: Token) -> Result<Shape> {
        self.inspect(value, |value| {
            let (sort, tag, base) = if let Some(closure) = closure_of(value) {
                (Sort::Function, closure.code() as u64, 0)
            } else if let Some(class) = class_of(value) {
                let native = Type::Class(class.native).address();
                let base = class.parent.as_ref().map_or(native, address);
                (Sort::Class, hash_of(&class.name), base)
            } else if value.is_array() || value.is_map() {
                (Sort::Copied, value.is_map().into(), 0)
            } else if identity(value).is_some() {
                (Sort::Foreign, 0, 0)
            } else if let Some(pointer) = value.read_lock::<FnPtr>() {
                let name =
                    Closure::of(&pointer).map_or_else(|| pointer.fn_name().into(), |it| it.name());
                let curried = format!("{:?}", pointer.curry());
                (Sort::Constant, hash_of((name, curried)), 0)
            } else {
                (Sort::Constant, hash_of(format!("{value:?}")), 0)
            };
            let address = identity(value).unwrap_or(0);
            Shape {
                sort,
                address,
                tag,
                base,
            }
        })
    }

    fn parts(&self, container: Token, visit: EachPart<'_>) -> Result<()> {
        let _entered = self.enter();
        let mut entry = |key: Option<&str>, value: &Dynamic| {
            let key = key.map(|it| Dynamic::from(ImmutableString::from(it)));
            let key = key.as_ref().map(Held::new);
            visit(key.as_ref().map(Held::input), Held::new(value).input())
        };
        self.inspect(container, |value| {
            if let Some(closure) = closure_of(value) {
                (closure.captured().iter()).try_for_each(|it| {
                    let value = it.1.inspect(Dynamic::clone).ok_or_else(locked)?;
                    entry(Some(&it.0), &value)
                })
            } else if let Some(class) = class_of(value) {
                let members = class.members.borrow().clone();
                let sorted = std::collections::BTreeMap::from_iter(members.iter());
                sorted
                    .into_iter()
                    .try_for_each(|it| entry(Some(it.0), &it.1.copy()?))
            } else if let Some(map) = value.read_lock::<Map>() {
                map.iter().try_for_each(|it| entry(Some(it.0), it.1))
            } else {
                let items = value.read_lock::<Array>();
                let mut items = items.iter().flat_map(|it| it.iter());
                items.try_for_each(|it| entry(None, it))
            }
        })?
    }

    fn entry(&self, container: Token, key: &str) -> Result<Option<Object>> {
        let _entered = self.enter();
        let value = self.inspect(container, |owner| {
            let stored = match Kind::of(owner) {
                Ok(Some(Kind::Type(Type::Subclass(class)))) => {
                    class.members.borrow().get(key).cloned()
                }
                Ok(Some(Kind::Instance(object))) => {
                    self.half_of(&object)?.fields.borrow().get(key).cloned()
                }
                _ => return owner.read_lock::<Map>()?.get(key).cloned(),
            };
            stored?.copy().ok()
        });
        Ok(value?.map(|it| self.pin_unless_unit(&it)))
    }

    fn set_entry(
        &self,
        container: Token,
        key: &dyn Argument,
        value: Option<&Object>,
    ) -> Result<()> {
        let _entered = self.enter();
        let key = self.make(|out| key.emit(out))?.to_string();
        let value = value.map(|it| self.copy_of(it)).transpose()?;
        if let Stored::Container(variable) = self.pinned(container)? {
            let mut owner = variable.lock("").map_err(|_| locked())?;
            let _old = owner.write_lock::<Map>().and_then(|mut map| match value {
                Some(value) => map.insert(key.into(), value),
                None => map.remove(key.as_str()),
            });
            return Ok(());
        }
        let owner = self.pinned(container)?.copy()?;
        match (class_of(&owner), value) {
            (Some(class), Some(value)) => self.set_on_type(&Type::Subclass(class), &key, &value)?,
            (Some(class), None) => {
                let _old = class.members.borrow_mut().remove(key.as_str());
            }
            (None, value) => {
                let mut captured = closure_of(&owner).into_iter().flat_map(|it| it.captured());
                let variable = captured.find(|it| it.0 == key);
                drop(variable.map(|it| it.1.replace(value.unwrap_or_default())));
            }
        }
        Ok(())
    }

    fn with_items(&self, container: Token, items: &[Object]) -> Result<Object> {
        let _entered = self.enter();
        let items = items.iter().map(|it| self.copy_of(it));
        let items = items.collect::<Result<Array>>()?;
        self.inspect(container, |it| match it.is_array() {
            true => self.pin(&items.into()),
            false => self.pin(it),
        })
    }

    fn begin_reload(&self, old: Token, new: Token) -> Result<Object> {
        let (_entered, new) = (self.enter(), self.kept::<Code>(new)?);
        Ok(self.keep(Rc::new(Reload {
            old: self.kept(old)?,
            functions: new.file.functions(),
            imports: new.file.imports.borrow().clone(),
            additions: self.additions.borrow().clone(),
            patched: RefCell::default(),
            existing: RefCell::default(),
            new: Rc::clone(&new),
        })))
    }

    fn addresses(&self, reload: Token) -> Result<Vec<usize>> {
        let (_entered, mut existing) = (self.enter(), Vec::new());
        self.walk(&mut |it| existing.extend(identity(it).map(|_| it.clone())));
        let addresses = existing.iter().filter_map(identity).collect();
        self.kept::<Reload>(reload)?.existing.replace(existing);
        Ok(addresses)
    }

    fn patch(&self, reload: Token, _: &[Token], pairs: &[(usize, usize)]) -> Result<Patched> {
        let (_entered, reload) = (self.enter(), self.kept::<Reload>(reload)?);
        let Reload { old, new, .. } = &*reload;
        if new.file.role == Role::Run {
            let is_old = |it: &_| old.program.functions.iter().any(|old| Rc::ptr_eq(old, it));
            self.invalidate_caches();
            (new.file).change_functions(|all| {
                all.values_mut().for_each(|it| it.retain(|it| !is_old(it)))
            });
        }
        self.activate(new);
        let mut patched = Patched::default();
        for &(index, new_index) in pairs {
            let (before, after) = (&old.functions[index], &new.functions[new_index]);
            if before.waiting_calls.get() > 0 {
                patched.running.push(index);
            }
            let was_captured = |name| before.own_captures().any(|it| it == name);
            if after.own_captures().all(was_captured) {
                before.successor.replace(Some(Rc::clone(after)));
                let tags = (address(before) as u64, address(after) as u64);
                patched.recoded.push(tags);
                let pair = (Rc::clone(before), Rc::clone(after));
                reload.patched.borrow_mut().push(pair);
            } else if Rc::strong_count(before) > 2 {
                // The outline and the syntax tree hold two counts, so any other is a live closure.
                patched.unpatched.push(index);
            }
        }
        Ok(patched)
    }

    fn end_reload(&self, reload: Token, twins: &[(Object, Object)], succeeded: bool) -> Result<()> {
        let (_entered, reload) = (self.enter(), self.kept::<Reload>(reload)?);
        let (mut originals, mut kept_alive) = (HashMap::new(), Vec::new());
        for (twin, original) in twins {
            let (twin, original) = (self.copy_of(twin)?, self.copy_of(original)?);
            originals.extend(identity(&twin).map(|it| (it, original)));
            kept_alive.push(twin);
        }
        let original_of = |value: &Dynamic| originals.get(&identity(value)?);
        if !originals.is_empty() {
            self.walk(&mut |value| {
                if let Some(original) = original_of(value) {
                    *value = original.clone();
                } else if let Some(mut items) = value.write_lock::<Array>() {
                    // A statement that ran again may have pushed its new object onto a list that
                    // already has the original. Remove that duplicate.
                    while let Some(original) = items.last().and_then(original_of)
                        && items.iter().any(|it| identity(it) == identity(original))
                    {
                        items.pop();
                    }
                }
            });
        }
        if succeeded {
            return Ok(());
        }
        for (before, after) in reload.patched.take() {
            before.successor.take();
            after.successor.replace(Some(before));
        }
        self.activate(&reload.old);
        self.invalidate_caches();
        let file = &reload.new.file;
        file.change_functions(|all| all.clone_from(&reload.functions));
        file.imports.replace(reload.imports.clone());
        self.additions.replace(reload.additions.clone());
        Ok(())
    }
}
