//! The script values that Rust owns: pinned values, and the script halves of objects.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::{Dynamic, FnPtr, Identifier};

use super::bound::Binding;
use super::class::Subclass;
use super::input::Held;
use super::value::Kind;
use super::vm::Runtime;
use crate::handle::WeakRaw;
use crate::script::Token;
use crate::{Error, ErrorKind, Object, Result, Tracer};

/// A script value in a field, in a class or under a pin. A clone is the same value, not a copy.
#[derive(Clone)]
pub(super) enum Stored {
    Function(Rc<FnPtr>),
    /// An array, map or blob. It is shared, so that `this.log.push(1)` works in place, but no
    /// script keeps the sharing beyond one expression.
    Container(Dynamic),
    Plain(Dynamic),
}

pub(super) type Fields = RefCell<BTreeMap<Identifier, Stored>>;

impl Stored {
    pub fn new(value: &Dynamic) -> Self {
        match value.flatten_clone().try_cast_result::<FnPtr>() {
            Ok(function) => Self::Function(Rc::new(function)),
            Err(value) if is_container(&value) => Self::Container(value.into_shared()),
            Err(value) => Self::Plain(value),
        }
    }

    /// The value itself, for the rest of a chain of properties to work on.
    pub fn lend(&self) -> Result<Dynamic> {
        match self {
            Self::Function(function) => Ok(FnPtr::clone(function).into()),
            Self::Container(value) if value.is_locked() => Err(Error::of(
                ErrorKind::Borrow,
                "this array or map is in use by a method call that is still running",
            )),
            Self::Container(value) | Self::Plain(value) => Ok(value.clone()),
        }
    }

    pub fn copy(&self) -> Result<Dynamic> {
        self.lend().map(Dynamic::flatten)
    }

    /// Reports the counts that this value alone owns.
    fn trace(&self, tracer: &mut Tracer) {
        match self {
            Self::Function(function) => function.iter_curry().for_each(|it| trace(it, tracer)),
            Self::Container(value) => {
                if let Some(content) = value.read_lock::<Dynamic>() {
                    trace(&content, tracer);
                }
            }
            Self::Plain(value) => trace(value, tracer),
        }
    }
}

pub(super) fn is_container(value: &Dynamic) -> bool {
    value.is_array() || value.is_map() || value.is_blob()
}

fn trace(value: &Dynamic, tracer: &mut Tracer) {
    // Rhai does not tell who else holds a captured variable. What goes unreported stays alive.
    if value.is_shared() || crate::vm::is_stack_low() {
        return;
    }
    if let Ok(items) = value.as_array_ref() {
        items.iter().for_each(|it| trace(it, tracer));
    } else if let Ok(map) = value.as_map_ref() {
        map.values().for_each(|it| trace(it, tracer));
    } else if let Some(function) = value.read_lock::<FnPtr>() {
        function.iter_curry().for_each(|it| trace(it, tracer));
    }
    Kind::inspect(value, |kind| match kind {
        Kind::Instance(object) | Kind::Base(object, _) => tracer.object(object),
        Kind::View(view, owner) => {
            view.trace(tracer);
            owner.iter().for_each(|owner| tracer.object(owner));
        }
        Kind::Callable(callable) => callable.value.trace(tracer),
        Kind::Struct(_) | Kind::Enumerator(..) | Kind::Cursor(_) | Kind::Type(_) => {}
    });
}

/// Whether two values are one and the same, as far as a language of copies can tell.
pub(super) fn same(a: &Dynamic, b: &Dynamic) -> bool {
    let all = |a: &[Dynamic], b: &[Dynamic]| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
    };
    if a.is_shared() || b.is_shared() {
        let cell = |it: &Dynamic| it.read_lock::<Dynamic>().map(|it| std::ptr::from_ref(&*it));
        cell(a).is_some() && cell(a) == cell(b)
    } else if a.type_id() != b.type_id() || crate::vm::is_stack_low() {
        false
    } else if let (Ok(a), Ok(b)) = (a.as_array_ref(), b.as_array_ref()) {
        all(&a, &b)
    } else if let (Ok(a), Ok(b)) = (a.as_map_ref(), b.as_map_ref()) {
        a.len() == b.len()
            && a.iter()
                .zip(b.iter())
                .all(|(a, b)| a.0 == b.0 && same(a.1, b.1))
    } else if let (Some(a), Some(b)) = (a.read_lock::<FnPtr>(), b.read_lock::<FnPtr>()) {
        a.fn_name() == b.fn_name() && all(a.curry(), b.curry())
    } else if let Ok(Some(kind)) = Kind::of(a) {
        match (kind.native(), &kind, Kind::of(b)) {
            (Some(native), ..) => native.equals(Held::new(b).input()).unwrap_or(false),
            (_, Kind::Type(a), Ok(Some(Kind::Type(b)))) => a.address() == b.address(),
            _ => false,
        }
    } else if let (Ok(a), Ok(b)) = (a.as_blob_ref(), b.as_blob_ref()) {
        *a == *b
    } else {
        Binding::same(a, b) || (!a.is_variant() && a.to_string() == b.to_string())
    }
}

/// What scripts have added to one object.
pub(super) struct Half {
    pub object: WeakRaw,
    pub class: Option<Rc<Subclass>>,
    pub fields: Fields,
}

impl Half {
    /// Whether an interface's attributes are fields of this half.
    pub fn implements_interface(&self) -> bool {
        self.class
            .as_ref()
            .is_some_and(|class| class.native.is_interface())
    }

    /// A field of the object, or else a member of its script classes.
    #[inline]
    pub fn find(&self, name: &str) -> Option<Stored> {
        let own = self.fields.borrow().get(name).cloned();
        own.or_else(|| Some(Subclass::find(self.class.as_ref(), name)?.0))
    }
}

#[derive(Clone)]
pub(super) enum Entry {
    Pin(Stored),
    Half(Rc<Half>),
    /// Compiled code, a unit or a reload.
    Loaded(Rc<dyn std::any::Any>),
}

/// Entries by token. Dropping one can release others, so none is dropped in here.
#[derive(Default)]
pub(super) struct Store {
    entries: Vec<Option<Entry>>,
    vacant: Vec<Token>,
}

impl Store {
    pub fn insert(&mut self, entry: Entry) -> Token {
        let token = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() - 1
        });
        self.entries[token] = Some(entry);
        token
    }

    #[inline]
    pub fn get(&self, token: Token) -> Option<&Entry> {
        self.entries.get(token)?.as_ref()
    }

    pub fn remove(&mut self, token: Token) -> Option<Entry> {
        let entry = self.entries.get_mut(token)?.take()?;
        self.vacant.push(token);
        Some(entry)
    }

    /// Takes every entry out. Their tokens are never used again, since owners still have them.
    pub fn drain(&mut self) -> Vec<Entry> {
        self.entries.iter_mut().filter_map(Option::take).collect()
    }

    /// Visits the pinned values and the script fields.
    pub fn each_value(&mut self, mut visit: impl FnMut(&mut Stored)) {
        for entry in self.entries.iter_mut().flatten() {
            match entry {
                Entry::Pin(value) => visit(value),
                Entry::Half(half) => half.fields.borrow_mut().values_mut().for_each(&mut visit),
                Entry::Loaded(_) => {}
            }
        }
    }

    pub fn trace(&self, token: Token, tracer: &mut Tracer) {
        match self.get(token) {
            Some(Entry::Pin(value)) => value.trace(tracer),
            Some(Entry::Half(half)) => {
                half.fields
                    .borrow()
                    .values()
                    .for_each(|value| value.trace(tracer));
            }
            Some(Entry::Loaded(_)) | None => {}
        }
    }
}

impl Runtime {
    pub(super) fn pin(&self, value: &Dynamic) -> Object {
        let entry = Entry::Pin(Stored::new(value));
        let token = self.store.borrow_mut().insert(entry);
        Object::pinned(self.strong(), token)
    }

    pub(super) fn pinned(&self, token: Token) -> Result<Stored> {
        match self.store.borrow().get(token) {
            Some(Entry::Pin(value)) => Ok(value.clone()),
            _ => Err(Error::of(ErrorKind::Gone, "the value's VM has closed")),
        }
    }

    #[inline]
    pub(super) fn half(&self, token: Token) -> Option<Rc<Half>> {
        match self.store.borrow().get(token)? {
            Entry::Half(half) => Some(Rc::clone(half)),
            Entry::Pin(_) | Entry::Loaded(_) => None,
        }
    }
}
