//! The names by which a save knows the subclasses that scripts define.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use crate::binding::{Class, Pinned};
use crate::vm::{Author, Loaded};
use crate::{Error, ErrorKind, Object, Result};

/// A script's class, as a save names it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Subclass {
    pub name: String,
    /// The file or module whose top-level code defined it.
    pub module: Option<String>,
    /// The instance of that file, if it was loaded as a `Script`.
    pub script: Option<u64>,
}

struct Definition {
    native: usize,
    subclass: Subclass,
    class: Object,
    address: usize,
    script: Option<Weak<Loaded>>,
}

/// The subclasses of one native class that have one name.
#[derive(Default)]
struct Namesakes {
    /// The latest of each module, the very latest last. A load may want one that no script still has.
    latest: Vec<Definition>,
    /// By the id of their `Script`, which keeps them alive.
    of_scripts: HashMap<u64, (Option<String>, Weak<Pinned>, usize)>,
}

#[derive(Default)]
pub(crate) struct Subclasses {
    by_name: RefCell<HashMap<(usize, String), Namesakes>>,
    /// What each class was called when it was defined. An address may have been used again since.
    by_address: RefCell<HashMap<usize, Subclass>>,
    /// During a file's turn in a reload, the classes that it has defined.
    provisional: RefCell<Option<Vec<Definition>>>,
}

fn address(class: &Class) -> usize {
    std::ptr::from_ref(class).addr()
}

impl Subclasses {
    /// Notes a new subclass. `module` is the language's own name for where it is from, if it has one.
    pub fn define(
        &self,
        native: &Class,
        (name, module): (&str, Option<&str>),
        (class, at): (Object, usize),
        author: Option<Author>,
    ) {
        let script = author.as_ref().and_then(|it| it.script.clone());
        let script = script.filter(|_| module.is_none());
        let definition = Definition {
            native: address(native),
            subclass: Subclass {
                name: name.to_owned(),
                module: module
                    .or(author.as_ref().map(|it| &*it.module))
                    .map(str::to_owned),
                script: script.as_ref().and_then(Weak::upgrade).map(|it| it.id),
            },
            class,
            address: at,
            script,
        };
        if let Some(provisional) = &mut *self.provisional.borrow_mut() {
            return provisional.push(definition);
        }
        self.add(definition);
    }

    fn add(&self, definition: Definition) {
        let Definition {
            subclass, class, ..
        } = &definition;
        let mut by_name = self.by_name.borrow_mut();
        let all = by_name
            .entry((definition.native, subclass.name.clone()))
            .or_default();
        self.by_address
            .borrow_mut()
            .insert(definition.address, subclass.clone());
        if let (Some(script), Some(pinned)) =
            (definition.script.as_ref().and_then(Weak::upgrade), &class.0)
        {
            if all.of_scripts.len() == all.of_scripts.capacity() {
                all.of_scripts.retain(|_, it| it.1.strong_count() > 0);
                all.of_scripts.reserve(all.of_scripts.len());
            }
            let module = subclass.module.clone();
            let entry = (module, Rc::downgrade(pinned), definition.address);
            all.of_scripts.insert(script.id, entry);
            script.classes.borrow_mut().push(class.clone());
        }
        let is_same_module = |it: &Definition| it.subclass.module == subclass.module;
        let earlier = all.latest.iter().position(is_same_module);
        let _earlier = earlier.map(|it| all.latest.remove(it));
        all.latest.push(definition);
        // Dropping a class can run a script.
        drop(by_name);
    }

    /// Holds back the classes that are defined from now on.
    pub fn begin_reload(&self) {
        self.provisional.replace(Some(Vec::new()));
    }

    /// Adds those of them that the reload has kept, by their address.
    pub fn end_reload(&self, is_kept: impl Fn(usize) -> bool) {
        let all = self.provisional.take().into_iter().flatten();
        all.filter(|it| is_kept(it.address))
            .for_each(|it| self.add(it));
    }

    pub fn clear(&self) {
        drop(self.by_name.take());
    }

    fn look_up(&self, native: &Class, wanted: &Subclass) -> Result<Option<(Object, usize)>> {
        let (by_name, name) = (self.by_name.borrow(), &wanted.name);
        let Some(all) = by_name.get(&(address(native), name.clone())) else {
            return Ok(None);
        };
        let live = |it: &(_, Weak<Pinned>, usize)| Some((Object(Some(it.1.upgrade()?)), it.2));
        if let Some(own) = wanted.script.and_then(|id| live(all.of_scripts.get(&id)?)) {
            return Ok(Some(own));
        }
        // Version 1 has no module, or one of Python's that tells nothing.
        let is_named = matches!(&wanted.module, Some(it) if !it.starts_with("__"));
        let is_wanted = |it: &&Definition| it.subclass.module == wanted.module;
        let latest = match all.latest.iter().find(is_wanted) {
            None if is_named && all.latest.len() > 1 => {
                return Err(ambiguous(name, "several other files define"));
            }
            found => found.or(all.latest.last()),
        };
        let module = latest.map(|it| &it.subclass.module);
        let is_loaded = |it: &&(_, Weak<Pinned>, _)| {
            let is_latest = latest.is_some_and(|latest| latest.address == it.2);
            Some(&it.0) == module && it.1.strong_count() > usize::from(is_latest)
        };
        let mut instances = all.of_scripts.values().filter(is_loaded);
        match (instances.next(), instances.next()) {
            (Some(_), Some(_)) if wanted.script.is_some() => Err(ambiguous(
                name,
                "several other instances of its file define",
            )),
            (Some(only), None) => Ok(live(only)),
            _ => Ok(latest.map(|it| (it.class.clone(), it.address))),
        }
    }

    /// The class that a save means, if a script has defined one of that name.
    pub(super) fn find(&self, native: &Class, wanted: &Subclass) -> Result<Option<Object>> {
        Ok(self.look_up(native, wanted)?.map(|it| it.0))
    }

    /// The name of the class at this address. It fails if a load would find another class by it.
    pub(super) fn name_of(&self, native: &Class, class: usize) -> Result<Subclass> {
        let subclass = self.by_address.borrow().get(&class).cloned();
        let subclass =
            subclass.ok_or_else(|| Error::new("this object's class has no name in saves"))?;
        if matches!(self.look_up(native, &subclass), Ok(Some(it)) if it.1 == class) {
            return Ok(subclass);
        }
        let name = subclass.name;
        let message = format!(
            "this {name} cannot be saved, since a later class is also named `{name}`, and a load would find that one: give each its own name, or make the class once, in a module"
        );
        Err(Error::of(ErrorKind::Value, message))
    }
}

#[cold]
fn ambiguous(name: &str, others: &str) -> Error {
    let message = format!(
        "the save has an instance of `{name}`. What defined that class is not here, and {others} one of that name: make the class once, in a module"
    );
    Error::of(ErrorKind::Type, message)
}
