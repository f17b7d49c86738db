//! The variants of a record, and how a script's arguments fill one in.

use std::any::Any;

use super::{About, Field};
use crate::binding::{Args, In, Native, Peek, is_list, trying};
use crate::sys::suggestion;
use crate::{Error, ErrorKind, Language, Result};

/// Makes a variant of `T` with its defaults, and recognises one.
pub struct Maker<T>(pub fn() -> T, pub fn(&T) -> bool);

pub(crate) type Finish<'f> = &'f mut dyn FnMut(&mut dyn Any) -> Result<()>;

pub(crate) trait Make: Sync {
    fn with_default(&self, finish: Finish<'_>) -> Result<()>;
    fn matches(&self, value: &dyn Any) -> bool;

    /// Whether it has no default, so that only [`assemble`](Self::assemble) makes one.
    fn needs_parts(&self) -> bool {
        false
    }

    fn assemble(&self, _parts: &mut super::Parts, finish: Finish<'_>) -> Result<()> {
        self.with_default(finish)
    }

    /// Makes a variant of an untagged enum from its field. `None` for any other.
    fn around(&self, _field: In<'_>) -> Option<Result<Box<dyn Any>>> {
        None
    }

    /// Fills `place`, an `Option` of the enum, from a bare value. Only untagged variants can.
    fn read(&self, value: In<'_>, _place: &mut dyn Any) -> Result<()> {
        Err(value.mismatch("a variant"))
    }
}

impl<T: 'static> Make for Maker<T> {
    fn with_default(&self, finish: Finish<'_>) -> Result<()> {
        finish(&mut self.0())
    }

    fn matches(&self, value: &dyn Any) -> bool {
        value.downcast_ref().is_some_and(self.1)
    }
}

/// A variant of an enum. A struct or exception has just one, with its own name.
#[derive(Clone, Copy)]
pub struct Variant {
    pub(crate) about: About,
    pub(crate) fields: &'static [Field],
    pub(crate) maker: &'static dyn Make,
    /// Whether it is a plain struct, which scripts have as their own table, with any other keys.
    pub(super) is_plain_data: bool,
}

impl Variant {
    pub const fn new<T: 'static>(
        about: About,
        maker: &'static Maker<T>,
        fields: &'static [Field],
    ) -> Self {
        Self {
            about,
            fields,
            maker,
            is_plain_data: false,
        }
    }

    pub(crate) fn described(
        about: About,
        maker: &'static dyn Make,
        fields: &'static [Field],
    ) -> Self {
        Self {
            about,
            fields,
            maker,
            is_plain_data: false,
        }
    }

    /// The fields that make up a value, in the order of positional arguments.
    pub(crate) fn stored(&self) -> impl Iterator<Item = &'static Field> + use<> {
        self.fields.iter().filter(|field| field.owner.is_some())
    }

    /// Lends a value that has every field at its default.
    #[cfg(feature = "python")]
    pub(crate) fn with_default(&self, finish: Finish<'_>) -> Result<()> {
        self.maker.with_default(finish)
    }

    pub(crate) fn stored_named(
        &self,
        name: &str,
        language: Option<Language>,
    ) -> Result<&'static Field> {
        let is_named = |it: &&Field| it.about.name.is(name, language) || it.about.name.text == name;
        self.stored().find(is_named).ok_or_else(|| {
            let known = self.stored().map(|it| it.about.name.spelled(language));
            let hint = suggestion(name, known);
            let owner = self.about.name.text;
            let message = format_args!("{owner} has no field `{name}`{hint}");
            Error::of(ErrorKind::Type, message)
        })
    }

    pub(super) fn assign(field: &Field, owner: &mut dyn Any, value: In<'_>) -> Result<()> {
        // A lenient VM must not take what was left out for `false`.
        let filled = match value.is_omitted() {
            true => trying(|| field.fill(owner, value)),
            false => field.fill(owner, value),
        };
        match filled {
            Err(error) if !value.is_omitted() => Err(error.at_name(field.about.name.text)),
            _ => Ok(()),
        }
    }

    /// Sets the fields of `owner` that a table, dict or object map names.
    pub(crate) fn fill(&self, owner: &mut dyn Any, table: In<'_>) -> Result<()> {
        table.fields(self, &mut |key, value| {
            let field = match key.peek()? {
                Peek::Text(name) => self.stored_named(name, key.language()),
                _ => Err(key.mismatch(format_args!(
                    "the name of a field of {}",
                    self.about.name.text
                ))),
            };
            match field {
                Err(_) if self.is_plain_data || table.is_tolerated("an unknown key") => Ok(()),
                field => Self::assign(field?, owner, value),
            }
        })
    }

    /// Sets the fields of `owner` from a list. That may leave out the last ones, if they have defaults.
    pub(super) fn fill_in_order(&self, owner: &mut dyn Any, list: In<'_>) -> Result<()> {
        if let Peek::Native(Native::View(view)) = list.peek()? {
            return self.fill_in_order(owner, In::host(&view.to_list()?));
        }
        let (mut fields, mut given) = (self.stored(), 0);
        list.items(|len, item| {
            given = len;
            fields
                .next()
                .map_or(Ok(()), |field| Self::assign(field, owner, item))
        })?;
        let most = self.stored().count();
        if given <= most && fields.all(|it| it.has_default) {
            return Ok(());
        }
        let names = Vec::from_iter(self.stored().map(|it| it.about.name.text)).join(", ");
        let message = format_args!(
            "expected {}({names}), got a list of {given}",
            self.about.name.text
        );
        Err(Error::of(ErrorKind::Type, message))
    }

    /// Whether a lone argument names fields, rather than being the first field's value.
    fn is_table_of_fields(&self, argument: In<'_>) -> Result<bool> {
        if !matches!(argument.peek()?, Peek::Map | Peek::Table) {
            return Ok(false);
        }
        let names_fields = argument.fields(self, &mut |key, _| match key.peek()? {
            Peek::Text(name) => self.stored_named(name, key.language()).map(drop),
            _ => Err(key.mismatch("a name")),
        });
        let first_takes_it = |first: &Field| first.viewed && first.ty.read(argument).is_ok();
        let first = self.stored().next();
        let open = first.is_some_and(|first| matches!(first.ty.name().as_str(), "any" | "object"));
        Ok(names_fields.is_ok() || !(open || first.is_some_and(first_takes_it)))
    }

    /// A fast path that sets the first fields from positional arguments. If it returns `false`,
    /// [`initialise`](Self::initialise) must start again.
    #[inline(always)]
    pub(super) fn initialise_fast(&self, value: &mut dyn Any, args: &Args<'_>) -> bool {
        let Some(fields) = self.fields.get(..args.count()) else {
            return false;
        };
        for (index, field) in fields.iter().enumerate() {
            if !args
                .at(index)
                .is_some_and(|it| field.access.assign(value, it))
            {
                return false;
            }
        }
        true
    }

    #[inline(never)]
    pub(super) fn initialise(
        &self,
        value: &mut dyn Any,
        args: Args<'_>,
        keywords: &[(&str, In<'_>)],
    ) -> Result<()> {
        if let (1, Some(table)) = (args.count(), args.at(0))
            && keywords.is_empty()
        {
            if !is_list(table) && self.is_table_of_fields(table)? {
                return self.fill(value, table);
            }
            let refuses = |first: &Field| trying(|| first.ty.read(table)).is_err();
            if is_list(table)
                && self.stored().nth(1).is_some()
                && self
                    .stored()
                    .next()
                    .is_some_and(|it| !it.viewed && refuses(it))
            {
                return self.fill_in_order(value, table);
            }
        }
        let mut fields = self.stored();
        for argument in (0..args.count()).filter_map(|index| args.at(index)) {
            match fields.next() {
                Some(field) => Self::assign(field, value, argument)?,
                None if argument.is_tolerated("extra arguments") => break,
                None => return Err(self.too_many(args.count())),
            }
        }
        for &(name, argument) in keywords {
            let field = self.stored_named(name, argument.language())?;
            let mut positional = self.stored().take(args.count());
            if positional.any(|it| std::ptr::eq(it, field)) {
                let message = format_args!("`{name}` is given twice");
                return Err(Error::of(ErrorKind::Type, message));
            }
            Self::assign(field, value, argument)?;
        }
        Ok(())
    }

    #[cold]
    fn too_many(&self, given: usize) -> Error {
        let fields: Vec<_> = self
            .stored()
            .map(|it| format!("{} {}", it.ty.name(), it.about.name.text))
            .collect();
        let (name, most, fields) = (self.about.name.text, fields.len(), fields.join(", "));
        Error::of(
            ErrorKind::Type,
            format_args!(
                "got {given} arguments for {most} fields (the signature is {name}({fields}))"
            ),
        )
    }
}
