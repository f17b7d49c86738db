//! Inspects and changes script values for a reload, in the same way for every language.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::backend::{Backend, Reloads, Shape, Sort, hash_of};
use crate::binding::{
    Argument, Convert, Field, Fingerprint, In, Native, Out, Peek, RecordKind, send,
};
use crate::handle::{Raw, Token};
use crate::{Object, Result, Value};

/// What a value is, without what is inside it.
#[derive(Clone, Copy)]
pub(super) enum Seen {
    /// One that never changes, by a hash of it.
    Value(u64),
    Thing(Shape),
}

/// A value, and what it is.
#[derive(Clone)]
pub(super) struct Held {
    pub value: Object,
    pub seen: Seen,
}

impl Held {
    pub fn shape(&self) -> Option<Shape> {
        match self.seen {
            Seen::Thing(shape) => Some(shape),
            Seen::Value(_) => None,
        }
    }

    pub fn address(&self) -> Option<usize> {
        self.shape().and_then(Shape::identity)
    }
}

/// What is directly inside a value.
#[derive(Default)]
pub(super) struct Level {
    pub items: Vec<Held>,
    /// By the hash of the key.
    pub entries: BTreeMap<u64, (Key, Held)>,
}

#[derive(Clone)]
pub(super) struct Key {
    pub value: Object,
    /// As a step of a place: `.name` or `[3]`.
    pub label: String,
}

/// The containers on the way to a place.
#[derive(Default)]
pub(super) struct Trail {
    /// For each key that was looked up, the container's address and the key's hash.
    pub slots: Vec<(usize, u64)>,
    /// Each value on the way. The last is the place's own, if `is_complete`.
    pub values: Vec<Held>,
    pub is_complete: bool,
    /// Whether the place is a variable that a `Script` only reads from the VM's globals.
    pub is_inherited: bool,
}

impl Trail {
    pub fn has_own_value(&self) -> bool {
        self.is_complete && !self.is_inherited
    }
}

pub(super) fn as_argument(object: &Object) -> impl Argument {
    send::<Object, _>(Some(object))
}

pub(super) fn hash_of_name(name: &str) -> u64 {
    hash_of((4, name))
}

fn hash_of_content(native: &Native<'_>) -> Result<u64> {
    let mut print = Fingerprint::new(false);
    print.add(native.type_name());
    match (native, native.record()) {
        (Native::Enumerator(_, number), _) => print.add(number),
        (_, Some(record)) => record.fingerprint(&*native.lock()?, &mut print),
        (Native::View(view), None) => view.ty().fingerprint(&*view.lock()?, &mut print),
        _ => {}
    }
    Ok(print.finish())
}

/// The fields whose values a struct or an object holds itself.
fn stored_fields(native: &Native<'_>) -> Vec<&'static Field> {
    let all: Vec<_> = match (native, native.record()) {
        (Native::Instance(object), _) => {
            let lineage = object.class().into_iter().flat_map(|it| it.lineage());
            lineage.flat_map(|it| it.fields).collect()
        }
        (_, Some(record)) => record.default_variant().fields.iter().collect(),
        _ => Vec::new(),
    };
    all.into_iter().filter(|it| it.owner.is_some()).collect()
}

/// Whether setting its fields one by one can turn it into any other value of its type.
fn is_plain_struct(native: &Native<'_>) -> bool {
    let is_part = matches!(native, Native::View(view) if !view.is_owned() || view.is_snapshot());
    native.record().is_some_and(|record| {
        let is_whole = || (native.lock()).is_ok_and(|it| record.check_whole(&*it).is_ok());
        record.kind == RecordKind::Struct
            && !is_part
            && record.default_variant().stored().all(|it| !it.readonly)
            && is_whole()
    })
}

/// The values of one VM.
#[derive(Clone, Copy)]
pub(super) struct Heap<'a>(pub &'a Rc<dyn Backend>);

impl<'a> Heap<'a> {
    pub fn language(self) -> &'a dyn Reloads {
        self.0.reloads()
    }

    fn look<T>(self, value: &Object, mut look: impl FnMut(In<'_>) -> Result<T>) -> Result<T> {
        let Some(pinned) = &value.0 else {
            return look(In::host(&Value::Nil));
        };
        let mut result = None;
        let mut sink = |it: In<'_>| look(it).map(|it| result = Some(it));
        self.0.read(pinned.token, &mut sink)?;
        result.map_or_else(|| look(In::host(&Value::Nil)), Ok)
    }

    fn native<T>(
        self,
        value: &Object,
        mut look: impl FnMut(&Native<'_>) -> Result<T>,
    ) -> Result<T> {
        self.look(value, |it| match it.peek()? {
            Peek::Native(native) => look(&native),
            _ => Err(it.mismatch("a native value")),
        })
    }

    pub fn instance(self, value: &Object) -> Option<crate::handle::Keep> {
        let instance = self.native(value, |it| match it {
            Native::Instance(object) => Ok(Some(Raw::keep(object))),
            _ => Ok(None),
        });
        instance.ok().flatten()
    }

    /// Says what a value is. It pins only those that are more than a `Seen::Value`.
    pub fn see(self, value: In<'_>) -> Result<Held> {
        let constant = |hash| {
            let (value, seen) = (Object::default(), Seen::Value(hash));
            Ok(Held { value, seen })
        };
        let (sort, tag) = match value.peek().unwrap_or(Peek::Other) {
            Peek::Nil => return constant(0),
            Peek::Bool(it) => return constant(hash_of((1, it))),
            Peek::Int(it) => return constant(hash_of((2, it))),
            Peek::Float(it) => return constant(hash_of((3, it.to_bits()))),
            Peek::Text(it) => return constant(hash_of_name(it)),
            Peek::Bytes(it) | Peek::Garbled(it) => return constant(hash_of((5, it))),
            Peek::Native(Native::Instance(it)) if crate::vm::is_task_or_owner(&it) => {
                (Some(Sort::Foreign), 0)
            }
            Peek::Native(Native::Instance(it)) => (Some(Sort::Instance), hash_of(it.class_name())),
            Peek::Native(it) if is_plain_struct(&it) => {
                (Some(Sort::Struct), hash_of(it.type_name()))
            }
            Peek::Native(Native::View(view)) if !view.is_owned() => (Some(Sort::Foreign), 0),
            Peek::Native(Native::Callable(_)) => (Some(Sort::Foreign), 0),
            Peek::Native(it) => return constant(hash_of_content(&it)?),
            _ => (None, 0),
        };
        let value = value.pin()?;
        let shape = self.language().shape(value.require()?.token)?;
        let seen = match sort {
            Some(sort) => Seen::Thing(Shape { sort, tag, ..shape }),
            None if shape.sort == Sort::Constant => Seen::Value(hash_of((6, shape.tag))),
            None => Seen::Thing(shape),
        };
        Ok(Held { value, seen })
    }

    /// Like [`see`](Self::see), but always pins the value.
    fn see_and_pin(self, value: In<'_>) -> Result<Held> {
        let seen = self.see(value)?.seen;
        let value = Convert::<Object>::read(value)?;
        Ok(Held { value, seen })
    }

    pub fn hold(self, value: Object) -> Result<Held> {
        let seen = self.look(&value, |it| self.see(it))?.seen;
        Ok(Held { value, seen })
    }

    pub fn hash_of_key(self, key: In<'_>) -> Result<u64> {
        Ok(match self.see(key)?.seen {
            Seen::Value(hash) => hash,
            Seen::Thing(shape) => hash_of((7, shape.address)),
        })
    }

    /// A hash of each stored field of a struct, or of each small one of an object.
    pub fn fields(self, value: &Object) -> Result<Vec<(&'static Field, u64)>> {
        self.native(value, |native| {
            let is_small = |it: &Field| it.ty.shape().record.and_then(|it| it.inline).is_some();
            let mut all = stored_fields(native);
            all.retain(|it| native.record().is_some() || !it.viewed || is_small(it));
            let hashed = |it| Ok((it, self.hash_of_field(native, it)?));
            all.into_iter().map(hashed).collect()
        })
    }

    fn copy_of_field(native: &Native<'_>, field: &Field) -> Result<Value> {
        let this = crate::binding::This {
            native: Some(native),
            vm: None,
        };
        Out::capture(|out| field.access.get(this, out))
    }

    fn hash_of_field(self, native: &Native<'_>, field: &Field) -> Result<u64> {
        let mut print = Fingerprint::new(false);
        Self::copy_of_field(native, field)?.add_content(&mut print);
        Ok(print.finish())
    }

    pub fn field(self, owner: &Object, field: &Field) -> Result<Value> {
        self.native(owner, |it| Self::copy_of_field(it, field))
    }

    pub fn set_field(self, owner: &Object, field: &'static Field, value: &Value) -> Result<()> {
        self.native(owner, |it| field.set(it, In::host(value), self.0.state()))
    }

    pub fn level(self, container: &Object) -> Result<Level> {
        let mut level = Level::default();
        (self.language()).parts(container.require()?.token, &mut |key, value| {
            let value = self.see_and_pin(value)?;
            let Some(key) = key else {
                level.items.push(value);
                return Ok(());
            };
            let label = match key.peek() {
                Ok(Peek::Text(name)) => format!(".{name}"),
                Ok(Peek::Int(number)) => format!("[{number}]"),
                _ => "[...]".to_owned(),
            };
            let (hash, value_of_key) = (self.hash_of_key(key)?, Convert::<Object>::read(key)?);
            let key = Key {
                value: value_of_key,
                label,
            };
            level.entries.insert(hash, (key, value));
            Ok(())
        })?;
        Ok(level)
    }

    /// Reads a member without running a getter. `None` if there is none.
    fn member(self, owner: &Held, name: &str) -> Result<Option<Held>> {
        let Some(pinned) = &owner.value.0 else {
            return Ok(None);
        };
        let language = Some(self.0.state().language);
        let stored = self.look(&owner.value, |value| {
            let Ok(Peek::Native(native)) = value.peek() else {
                return Ok(None);
            };
            let mut fields = stored_fields(&native).into_iter();
            let Some(field) = fields.find(|it| it.about.name.is(name, language)) else {
                return Ok(None);
            };
            let seen = Seen::Value(self.hash_of_field(&native, field)?);
            Ok(Some((seen, Self::copy_of_field(&native, field)?)))
        });
        match stored {
            Ok(Some((seen, copy))) => {
                let value = self.0.saves().make_pinned(&send::<Value, _>(Some(&copy)))?;
                Ok(Some(Held { value, seen }))
            }
            Ok(None) => (self.language().entry(pinned.token, name)?)
                .map(|it| self.hold(it))
                .transpose(),
            // It is destroyed, or in use.
            Err(_) => Ok(None),
        }
    }

    /// Follows a place. Without `wants_value`, a language need not copy an array or a map for it.
    pub fn trail(self, scope: Token, place: &[String], wants_value: bool) -> Result<Trail> {
        let found = self.language().find(scope, place, wants_value)?;
        let name = found.name.as_ref().unwrap_or(&place[0]);
        let mut trail = Trail {
            slots: vec![(found.scope, hash_of_name(name))],
            is_inherited: found.is_inherited && place.len() == 1,
            ..Trail::default()
        };
        let mut value = found.value.map(|it| self.hold(it)).transpose()?;
        for key in &place[found.depth..] {
            let Some(owner) = value else {
                return Ok(trail);
            };
            (trail.slots).extend(owner.address().map(|it| (it, hash_of_name(key))));
            value = self.member(&owner, key)?;
            trail.values.push(owner);
        }
        trail.is_complete = value.is_some();
        trail.values.extend(value);
        Ok(trail)
    }

    pub fn read(self, scope: Token, place: &[String]) -> Result<Option<Held>> {
        let mut trail = self.trail(scope, place, true)?;
        Ok(trail.values.pop().filter(|_| trail.has_own_value()))
    }

    /// Gives a place a value, or with `None` removes it.
    pub fn write(self, scope: Token, place: &[String], value: Option<&Object>) -> Result<()> {
        let [outer @ .., last] = place else {
            return Ok(());
        };
        if outer.is_empty() {
            return self.language().set_top_level(scope, last, value);
        }
        let mut trail = self.trail(scope, outer, true)?;
        let Some(owner) = trail.values.pop().filter(|_| trail.is_complete) else {
            return Ok(());
        };
        // A field with a setter has no value here, and must not be given nil.
        if value.is_none() && self.member(&owner, last)?.is_none() {
            return Ok(());
        }
        let Some(token) = owner.value.0.as_ref().map(|it| it.token) else {
            return Ok(());
        };
        if self.native(&owner.value, |_| Ok(())).is_ok() {
            let nil = Object::default();
            let value = as_argument(value.unwrap_or(&nil));
            self.0.set(Some(token), last, &value)?;
        } else {
            let key = Value::String(last.clone());
            let key = send::<Value, _>(Some(&key));
            self.language().set_entry(token, &key, value)?;
        }
        match owner.address() {
            Some(_) => Ok(()),
            // It is a copy.
            None => self.write(scope, outer, Some(&owner.value)),
        }
    }
}
