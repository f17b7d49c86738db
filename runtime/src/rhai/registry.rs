//! The script values that Rust owns: pinned values, and the script halves of objects.

use std::cell::RefCell;

use std::rc::Rc;

use rhai::{Array, Blob, Dynamic, DynamicReadLock, FLOAT, FnPtr, INT, ImmutableString, Map};

use super::fields::FieldMap;
use super::global_scope::{SharedVariable, drop_flat};
use super::input::Held;
use super::load::Scope;
use super::types::class::Subclass;
use super::value::{Kind, NativeValue, Type};
use super::vm::Runtime;
use crate::binding::CLASS;
use crate::handle::{Token, WeakRaw};
use crate::{Error, ErrorKind, Object, Result, Tracer};

/// A script value in a field, a class or a pin. Clones refer to the same value.
#[derive(Clone)]
pub(super) enum Stored {
    Function(Rc<FnPtr>),
    /// An array, a map, a string or another value that scripts change in place.
    Container(Rc<SharedVariable>),
    Plain(Dynamic),
}

pub(super) type Fields = RefCell<FieldMap>;

impl Stored {
    #[inline]
    pub fn new(value: &Dynamic) -> Self {
        if (value.is_int() || value.is_float() || value.is_bool()) && !value.is_shared() {
            return Self::Plain(value.clone());
        }
        Self::of_other(value)
    }

    fn of_other(value: &Dynamic) -> Self {
        let is_container = |it: &Dynamic| {
            it.is_array()
                || it.is_map()
                || it.is_blob()
                || it.is_string()
                || (it.is_variant() && !NativeValue::is_in(it))
        };
        match value.flatten_clone().try_cast_result::<FnPtr>() {
            Ok(function) => Self::Function(Rc::new(function)),
            Err(value) if is_container(&value) => Self::Container(SharedVariable::new(value)),
            Err(value) => Self::Plain(value),
        }
    }

    pub fn copy(&self) -> Result<Dynamic> {
        match self {
            Self::Function(function) => Ok(FnPtr::clone(function).into()),
            Self::Container(variable) => variable.inspect(Dynamic::clone).ok_or_else(locked),
            Self::Plain(value) => Ok(value.clone()),
        }
    }

    /// Reports the references inside this value to the cycle collector, unless the value is shared.
    pub fn trace(&self, tracer: &mut Tracer) {
        match self {
            Self::Function(function) if Rc::strong_count(function) == 1 => {
                function.iter_curry().for_each(|it| trace(it, tracer));
            }
            Self::Function(_) => {}
            Self::Container(variable) => tracer.container(variable),
            Self::Plain(value) => trace(value, tracer),
        }
    }

    /// Drops the value with bounded recursion, since classes can hold each other in a long chain.
    pub fn release(self) {
        match self {
            Self::Function(function) => Rc::into_inner(function)
                .into_iter()
                .for_each(|it| drop_flat(it.into())),
            Self::Plain(value) => drop_flat(value),
            Self::Container(_) => {}
        }
    }
}

pub(super) fn locked() -> Error {
    let message = "this array or map is in use by a method call that is still running";
    Error::of(ErrorKind::Borrow, message)
}

/// Reports the references inside `value` to the cycle collector.
pub(super) fn trace(value: &Dynamic, tracer: &mut Tracer) {
    // Skipping a value is safe: what goes unreported stays alive. Only a host makes Rhai's shared
    // values.
    if value.is_shared() || crate::sys::stack::is_low() {
        return;
    }
    if let Some(items) = value.read_lock::<Array>() {
        items.iter().for_each(|it| trace(it, tracer));
    } else if let Some(map) = value.read_lock::<Map>() {
        map.values().for_each(|it| trace(it, tracer));
    } else if let Some(function) = value.read_lock::<FnPtr>() {
        function.iter_curry().for_each(|it| trace(it, tracer));
    }
    Kind::inspect(value, |kind| match kind {
        Kind::Instance(object) => tracer.object(object),
        Kind::Base(object, class) => {
            tracer.object(object);
            class.iter().for_each(|it| tracer.container(it));
        }
        Kind::View(view, owner) => {
            view.trace(tracer);
            owner.iter().for_each(|owner| tracer.object(owner));
        }
        Kind::Callable(callable) => callable.value.trace(tracer),
        Kind::Closure(closure) => tracer.container(closure),
        Kind::Type(Type::Subclass(class)) => tracer.container(class),
        Kind::Struct(_) | Kind::Enumerator(..) | Kind::Cursor(_) | Kind::Type(_) => {}
    });
}

/// Whether two values are identical. Rhai copies arrays and maps, so those are compared by content.
pub(super) fn same(a: &Dynamic, b: &Dynamic) -> bool {
    alike(a, b, &|a, b| match (a.native(), b.clone().wrap()) {
        (Some(native), b) => native.equals(Held::new(&b).input()).unwrap_or(false),
        (None, _) => a.is(b),
    })
}

/// Like [`same`], with `natives` to compare native values.
pub(super) fn alike(a: &Dynamic, b: &Dynamic, natives: &dyn Fn(&Kind, &Kind) -> bool) -> bool {
    fn both<'a, T: Clone + 'static>(
        a: &'a Dynamic,
        b: &'a Dynamic,
    ) -> Option<(DynamicReadLock<'a, T>, DynamicReadLock<'a, T>)> {
        a.read_lock().zip(b.read_lock())
    }
    let all = |a: &[Dynamic], b: &[Dynamic]| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b, natives))
    };
    if a.type_id() != b.type_id() || a.tag() != b.tag() {
        false
    } else if let Some((a, b)) = both::<INT>(a, b) {
        *a == *b
    } else if let Some((a, b)) = both::<FLOAT>(a, b) {
        a.to_bits() == b.to_bits()
    } else if let Some((a, b)) = both::<ImmutableString>(a, b) {
        a.ptr_eq(&b) || *a == *b
    } else if let Some((a, b)) = both::<Blob>(a, b) {
        *a == *b
    } else if let Some((a, b)) = both::<Array>(a, b) {
        all(&a, &b)
    } else if let Some((a, b)) = both::<Map>(a, b) {
        let mut values = a.values().zip(b.values());
        a.keys().eq(b.keys()) && values.all(|(a, b)| alike(a, b, natives))
    } else if let Some((a, b)) = both::<FnPtr>(a, b) {
        a.fn_name() == b.fn_name() && all(a.curry(), b.curry())
    } else if let (Ok(Some(a)), Ok(Some(b))) = (Kind::of(a), Kind::of(b)) {
        natives(&a, &b)
    } else {
        !a.is_variant() && a.to_string() == b.to_string()
    }
}

/// An object's script half: the subclass and the fields that scripts have added to it.
pub(super) struct ScriptHalf {
    pub object: WeakRaw,
    pub class: Option<Rc<Subclass>>,
    pub fields: Fields,
}

impl ScriptHalf {
    /// Whether the script class implements an interface, whose attributes are then script fields.
    pub fn implements_interface(&self) -> bool {
        self.class
            .as_ref()
            .is_some_and(|class| class.native.is_interface())
    }

    /// Sets a field of the object, and gives the value that it had.
    #[inline]
    pub fn set(&self, name: &ImmutableString, value: Stored) -> Option<Stored> {
        if let Stored::Function(_) = value {
            self.may_override(name);
        }
        self.fields.borrow_mut().insert(name, value)
    }

    /// Tells the object that it may now have a script's function of this name.
    pub fn may_override(&self, name: &str) {
        if let Some(object) = self.object.keep()
            && let Some(class) = object.class()
        {
            let slots = class.slots_named(name, crate::Language::Rhai);
            object.set_overridable(object.overridable().union(slots));
        }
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
    ScriptHalf(Rc<ScriptHalf>),
    /// Compiled code, a scope or a reload.
    Loaded(Rc<dyn std::any::Any>),
}

/// The values that Rust refers to by [`Token`]. Dropping an entry can release others, so methods
/// return entries for the caller to drop after its borrow has ended.
#[derive(Default)]
pub(super) struct Registry {
    entries: Vec<Option<Entry>>,
    vacant: Vec<Token>,
}

impl Registry {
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

    pub fn replace(&mut self, token: Token, entry: Entry) -> Option<Entry> {
        let place = self.entries.get_mut(token)?.as_mut()?;
        Some(std::mem::replace(place, entry))
    }

    pub fn halves(&self) -> impl Iterator<Item = &Rc<ScriptHalf>> {
        self.entries.iter().filter_map(|it| match it {
            Some(Entry::ScriptHalf(half)) => Some(half),
            _ => None,
        })
    }

    pub fn entries(&self) -> Vec<(Token, Entry)> {
        let all = self.entries.iter().enumerate();
        all.filter_map(|(token, it)| Some((token, it.clone()?)))
            .collect()
    }

    /// Removes every entry. The tokens are not reused, since their owners may still release them.
    pub fn drain(&mut self) -> Vec<Entry> {
        self.entries.iter_mut().filter_map(Option::take).collect()
    }

    pub fn trace(&self, token: Token, tracer: &mut Tracer) {
        match self.get(token) {
            Some(Entry::Pin(value)) => value.trace(tracer),
            Some(Entry::ScriptHalf(half)) if Rc::strong_count(half) == 1 => {
                (half.fields.borrow().values()).for_each(|it| it.trace(tracer));
                tracer.label(CLASS);
                half.class.iter().for_each(|it| tracer.container(it));
            }
            Some(Entry::Loaded(scope)) if Rc::strong_count(scope) == 1 => {
                scope
                    .downcast_ref::<Scope>()
                    .inspect(|it| tracer.container(&it.globals));
            }
            _ => {}
        }
    }
}

impl Runtime {
    pub(super) fn pin(&self, value: &Dynamic) -> Object {
        let entry = Entry::Pin(Stored::new(value));
        let token = self.registry.borrow_mut().insert(entry);
        Object::pinned(self.strong(), token)
    }

    pub(super) fn pinned(&self, token: Token) -> Result<Stored> {
        match self.registry.borrow().get(token) {
            Some(Entry::Pin(value)) => Ok(value.clone()),
            _ => Err(Error::of(ErrorKind::Gone, "the value's VM has closed")),
        }
    }

    #[inline]
    pub(super) fn half(&self, token: Token) -> Option<Rc<ScriptHalf>> {
        match self.registry.borrow().get(token)? {
            Entry::ScriptHalf(half) => Some(Rc::clone(half)),
            Entry::Pin(_) | Entry::Loaded(_) => None,
        }
    }
}
