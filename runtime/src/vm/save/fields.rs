//! The `Save` trait, and the named values that it writes and reads.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::document::{At, Fields};
use super::encoder::Name;
use super::read::Reader;
use super::write::Writer;
use crate::binding::registry::codec;
use crate::binding::{Argument, Field, In, Out, Saving};
use crate::{Error, ErrorKind, Handle, Result, Value};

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
///
/// For a type of another crate, name a type of your own as the `Marker`, which Rust's rules for
/// traits ask for: `impl Save<MyGame> for hecs::Entity`. It has no other meaning.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is a saved class, so it must implement `yaga::Save`",
    note = "`Save` says what becomes of the fields that scripts do not see"
)]
pub trait Save<Marker = ()>: Sized + 'static {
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

/// The named values that a saved game has for one object or struct.
pub struct SaveFields(Direction);

enum Direction {
    /// With the names that have been written.
    Writing(Rc<Writer>, SmallVec<[Name; 4]>),
    Reading(Rc<Reader>, Vec<Entry>),
}

/// It is read only when it is wanted, since it may be a field that was removed.
struct Entry {
    name: Rc<str>,
    item: At,
    /// Whether the `load` that ran last read it.
    is_claimed: Cell<bool>,
    is_used: Cell<bool>,
}

impl SaveFields {
    /// Writes a value of any type that has a script binding.
    ///
    /// # Errors
    /// If `T` has none, or this object has another field of that name.
    pub fn set<T: 'static>(&mut self, name: &str, value: &T) -> Result<()> {
        let codec = codec::<T>(None).map_err(|error| error.at_name(name))?;
        self.add(name.to_owned().into(), |out| codec.encode(value).emit(out))
    }

    /// Reads a value. A missing one counts as nil, so an `Option` can test for it.
    ///
    /// # Errors
    /// If it does not fit `T`, or `T` has no script binding.
    pub fn get<T: 'static>(&self, name: &str) -> Result<T> {
        let Some((reader, entry)) = self.find(name) else {
            codec::<T>(None)?;
            let missing = |_| Error::of(ErrorKind::Member, format!("the save lacks `{name}`"));
            return Value::Nil.to().map_err(missing);
        };
        entry.is_claimed.set(true);
        entry.is_used.set(true);
        (reader.value(entry.item).and_then(|it| it.to())).map_err(|error| error.at_name(name))
    }

    /// The context of type `T`, which the host gives with [`Vm::provide`](crate::Vm::provide), or with
    /// [`Vm::with`](crate::Vm::with) around the save or the load. With it, an id can be saved as a
    /// name that lasts, and be mapped to a new id when it is loaded.
    ///
    /// # Errors
    /// If no VM has one.
    pub fn context<T: 'static>(&self) -> Result<Handle<T>> {
        match &self.0 {
            Direction::Writing(writer, _) => crate::binding::for_save(writer.vm),
            Direction::Reading(reader, _) => {
                crate::binding::for_save(reader.vms.iter().map(|it| it.state().id))
            }
        }
    }

    pub(super) fn writing(writer: &Rc<Writer>) -> Self {
        Self(Direction::Writing(Rc::clone(writer), SmallVec::new()))
    }

    pub(super) fn reading(reader: &Rc<Reader>, fields: &Fields) -> Self {
        let entries = fields.iter().map(|(name, item)| Entry {
            name: Rc::clone(name),
            item: *item,
            is_claimed: Cell::new(false),
            is_used: Cell::new(false),
        });
        Self(Direction::Reading(Rc::clone(reader), entries.collect()))
    }

    pub(super) fn into_names(self) -> SmallVec<[Name; 4]> {
        match self.0 {
            Direction::Writing(_, names) => names,
            Direction::Reading(..) => SmallVec::new(),
        }
    }

    fn add(&mut self, name: Name, write: impl FnOnce(Out<'_>) -> Result<()>) -> Result<()> {
        let Direction::Writing(writer, names) = &mut self.0 else {
            return Ok(());
        };
        if names.contains(&name) {
            return Err(Error::new(format_args!("two fields are saved as `{name}`")));
        }
        let written = write(Out::stream(&(&*writer as _))).map_err(|error| error.at_name(&name));
        names.push(name);
        written.inspect_err(|error| drop(writer.failure.replace(Some(error.clone()))))
    }

    /// Adds those of `fields` that are stored in `owner`.
    pub(super) fn add_exported(&mut self, fields: &'static [Field], owner: &dyn Any) -> Result<()> {
        fields.iter().try_for_each(|field| {
            let add = |part| self.add(field.about.name.text.into(), |out| field.ty.emit(part, out));
            field.access.part(owner).map_or(Ok(()), add)
        })
    }

    fn entries(&self) -> impl Iterator<Item = (&Rc<Reader>, &Entry)> {
        let reading = match &self.0 {
            Direction::Reading(reader, entries) => Some((reader, entries)),
            Direction::Writing(..) => None,
        };
        (reading.into_iter())
            .flat_map(|(reader, entries)| entries.iter().map(move |it| (reader, it)))
    }

    fn find(&self, name: &str) -> Option<(&Rc<Reader>, &Entry)> {
        self.entries().find(|it| *it.1.name == *name)
    }

    /// Runs a type's `Save::load`, and notes which fields that reads.
    pub(super) fn load(&self, saving: &Saving) -> Result<Box<dyn Any>> {
        self.entries().for_each(|it| it.1.is_claimed.set(false));
        (saving.load)(self)
    }

    /// Sets an exported field, if the save has it and `Save::load` did not read it.
    pub(super) fn assign(&self, field: &Field, owner: &mut dyn Any) -> Result<()> {
        let name = field.about.name.text;
        let entry = self.find(name).filter(|it| !it.1.is_claimed.get());
        let Some((reader, entry)) = entry.filter(|_| field.owner.is_some()) else {
            return Ok(());
        };
        entry.is_used.set(true);
        let assigned = (reader.value(entry.item)).and_then(|it| field.fill(owner, In::host(&it)));
        assigned.map_err(|error| error.at_name(name))
    }

    /// Notes the fields that nothing has read, for a warning.
    pub(super) fn note_unused(&self, ty: &str) {
        for (reader, entry) in self.entries().filter(|it| !it.1.is_used.get()) {
            reader
                .dropped
                .borrow_mut()
                .insert(format!("{ty}.{}", entry.name));
        }
    }
}

impl std::fmt::Debug for SaveFields {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Direction::Writing(_, names) => f.debug_set().entries(names).finish(),
            Direction::Reading(_, entries) => f
                .debug_set()
                .entries(entries.iter().map(|it| &it.name))
                .finish(),
        }
    }
}
