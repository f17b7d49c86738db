//! The state that scripts do not see, and how it takes part in a save.

use std::any::Any;
use std::cell::Cell;

use super::form::Name;
use crate::api::registry::codec;
use crate::api::{Field, Record};
use crate::collect::Probe;
use crate::handle::Raw;
use crate::script::{Argument, Out};
use crate::{Error, ErrorKind, Result, Value};

/// Saves and loads the fields that scripts do not see. Every `@save` class implements it, so that
/// leaving one out is always a decision. A struct needs it only if it has such fields.
///
/// Exported fields and base classes take care of themselves: after `load`, each is replaced by
/// what the save has for it.
///
/// ```
/// use yaga::{Result, Save, SaveFields};
///
/// struct Chest {
///     pub gold: u32,
///     times_opened: u32,
/// }
///
/// impl Save for Chest {
///     fn save(&self, fields: &mut SaveFields) -> Result<()> {
///         // With no `..`, a new field does not compile until it is named here.
///         let Self { gold: _, times_opened } = self;
///         fields.set("times_opened", times_opened)
///     }
///
///     fn load(fields: &SaveFields) -> Result<Self> {
///         Ok(Self { gold: 0, times_opened: fields.get("times_opened")? })
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is a saved class, so it must implement `yaga::Save`",
    note = "`Save` says what becomes of the fields that scripts do not see"
)]
pub trait Save: Sized + 'static {
    /// Writes the fields that scripts do not see.
    ///
    /// # Errors
    /// Any error ends the save.
    fn save(&self, fields: &mut SaveFields) -> Result<()>;

    /// Makes a value from what `save` wrote. An exported field keeps what it is given here if the
    /// save lacks it, or if this function read it from `fields`.
    ///
    /// An object that leads back to this one may not be loaded yet: keep its handle, but do not
    /// borrow it.
    ///
    /// # Errors
    /// Any error ends the load.
    fn load(fields: &SaveFields) -> Result<Self>;
}

thread_local! {
    static CAPTURING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a value is being copied for a save, rather than for a script.
pub(crate) fn is_capturing() -> bool {
    CAPTURING.get()
}

pub(super) fn capture(write: impl FnOnce(Out<'_>) -> Result<()>) -> Result<Value> {
    let outer = CAPTURING.replace(true);
    let value = crate::error::contain(|| Out::capture(write));
    CAPTURING.set(outer);
    value
}

/// The named values that a saved game has for one object or struct.
pub struct SaveFields(pub(super) Vec<Entry>);

pub(super) struct Entry {
    pub name: Name,
    /// An error waits until the field is wanted, since it may be one that was removed.
    pub value: Result<Value>,
    /// Whether the `load` that ran last read it.
    pub claimed: Cell<bool>,
    pub used: Cell<bool>,
}

impl SaveFields {
    /// Writes a value of any type that has a script binding.
    ///
    /// # Errors
    /// If `T` has none, or this object has another field of that name.
    pub fn set<T: 'static>(&mut self, name: &str, value: &T) -> Result<()> {
        let value = capture(|out| codec::<T>(None)?.encode(value).emit(out));
        self.add(name.to_owned().into(), value)
    }

    /// Reads a value. A missing one counts as nil, so an `Option` can test for it.
    ///
    /// # Errors
    /// If it does not fit `T`, or `T` has no script binding.
    pub fn get<T: 'static>(&self, name: &str) -> Result<T> {
        let Some(entry) = self.find(name) else {
            codec::<T>(None)?;
            let missing = |_| Error::of(ErrorKind::Member, format!("the save lacks `{name}`"));
            return Value::Nil.to().map_err(missing);
        };
        entry.claimed.set(true);
        let value = entry.take().and_then(Value::to);
        value.map_err(|error| error.at_name(name))
    }

    pub(super) fn find(&self, name: &str) -> Option<&Entry> {
        self.0.iter().find(|it| it.name == name)
    }

    fn add(&mut self, name: Name, value: Result<Value>) -> Result<()> {
        if self.find(&name).is_some() {
            return Err(Error::new(format_args!("two fields are saved as `{name}`")));
        }
        let value = value.map_err(|error| error.at_name(&name))?;
        self.0.push(Entry::new(name, Ok(value)));
        Ok(())
    }

    /// Adds those of `fields` that are stored in `owner`.
    pub(super) fn add_exported(&mut self, fields: &'static [Field], owner: &dyn Any) -> Result<()> {
        fields.iter().try_for_each(|field| {
            field.access.part(owner).map_or(Ok(()), |part| {
                let value = capture(|out| (field.ty)().emit(part, out));
                self.add(field.about.name.text.into(), value)
            })
        })
    }
}

impl std::fmt::Debug for SaveFields {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let entries = self.0.iter().map(|it| (&it.name, &it.value));
        f.debug_map().entries(entries).finish()
    }
}

impl Entry {
    pub fn new(name: Name, value: Result<Value>) -> Self {
        Self {
            name,
            value,
            claimed: Cell::new(false),
            used: Cell::new(false),
        }
    }

    pub fn take(&self) -> Result<&Value> {
        self.used.set(true);
        self.value.as_ref().map_err(Error::clone)
    }
}

/// A [`Save`] without its type.
pub struct Saving {
    pub(super) save: fn(&dyn Any, &mut SaveFields) -> Result<()>,
    pub(super) load: fn(&SaveFields) -> Result<Box<dyn Any>>,
    /// Moves what `load` made into a base's place.
    pub(super) replace: fn(&mut dyn Any, Box<dyn Any>),
    /// Moves it into a blank object.
    pub(super) build: fn(&Raw, Box<dyn Any>) -> Result<()>,
}

#[allow(missing_docs)]
impl Saving {
    pub const fn of<T: Save>() -> Self {
        use crate::convert::{cast, cast_mut, unbox};
        Self {
            save: |value, fields| cast::<T>(value).save(fields),
            load: |fields| Ok(Box::new(T::load(fields)?)),
            replace: |place, value| *cast_mut(place) = unbox::<T>(value),
            build: |object, value| object.build(unbox::<T>(value)),
        }
    }
}

type Equal = fn(&dyn Any, &dyn Any) -> bool;

/// What is known of a struct that may have fields that scripts do not see.
#[allow(missing_docs)]
pub struct Hidden {
    pub saving: Option<Saving>,
    pub equal: Option<Equal>,
    /// Whether it surely has such fields.
    pub is_certain: bool,
}

impl Record {
    pub(super) fn saving(&self) -> Option<Saving> {
        self.hidden.and_then(|hidden| hidden().saving)
    }

    /// Fails unless the exported fields say all that there is to say of `value`.
    pub(super) fn check_whole(&self, value: &dyn Any) -> Result<()> {
        let is_whole = self.hidden.is_none_or(|hidden| match hidden() {
            Hidden {
                saving: Some(_), ..
            } => false,
            _ if self.is_opaque() => false,
            // A NaN makes a value differ from itself.
            Hidden {
                equal: Some(equal), ..
            } if equal(value, value) => self.equals_its_fields(value, equal),
            Hidden { is_certain, .. } => !is_certain && self.is_filled_by_fields(value),
        });
        if !is_whole {
            let name = self.about.name.text;
            let message = format!(
                "{name} has state that scripts do not see, so it cannot be saved without `yaga::Save`"
            );
            return Err(Error::of(ErrorKind::Type, message));
        }
        match (self.base, self.upcast.and_then(|it| it.get(value))) {
            (Some(base), Some(part)) => base.check_whole(part),
            _ => Ok(()),
        }
    }

    fn equals_its_fields(&self, value: &dyn Any, equal: Equal) -> bool {
        let (only, mut same) = (self.default_variant(), false);
        let compared = only.maker.with_default(&mut |copy| {
            for field in only.stored() {
                let (ty, access) = ((field.ty)(), field.access);
                if let (Some(from), Some(to)) = (access.part(value), access.part_mut(copy)) {
                    ty.swap(to, &mut *ty.copy(from));
                }
            }
            same = equal(value, copy);
            Ok(())
        });
        compared.is_ok() && same
    }

    /// Whether its size leaves room for nothing but the exported fields and their padding.
    fn is_filled_by_fields(&self, value: &dyn Any) -> bool {
        let parts = self.default_variant().stored();
        let size: usize = parts
            .filter_map(|it| it.access.part(value))
            .map(size_of_val)
            .sum();
        size.next_multiple_of(align_of_val(value)) >= size_of_val(value)
    }
}

/// These four let generated code use a struct's [`Save`] and `PartialEq` only if it has them.
#[allow(missing_docs)]
pub trait SaveOwn {
    fn saving(&self) -> Option<Saving>;
}

impl<T: Save> SaveOwn for Probe<T> {
    fn saving(&self) -> Option<Saving> {
        Some(Saving::of::<T>())
    }
}

#[allow(missing_docs)]
pub trait SaveNone {
    fn saving(&self) -> Option<Saving> {
        None
    }
}

impl<T> SaveNone for &Probe<T> {}

#[allow(missing_docs)]
pub trait CompareOwn {
    fn equal(&self) -> Option<Equal>;
}

impl<T: PartialEq + 'static> CompareOwn for Probe<T> {
    fn equal(&self) -> Option<Equal> {
        Some(|a, b| a.downcast_ref::<T>() == b.downcast_ref())
    }
}

#[allow(missing_docs)]
pub trait CompareNone {
    fn equal(&self) -> Option<Equal> {
        None
    }
}

impl<T> CompareNone for &Probe<T> {}
