//! Structs, exceptions and enums with data.

use rhai::Dynamic;

use super::instance::Member;
use super::member::Name;
use crate::binding::{Native, Record, RecordKind, Variant};
use crate::rhai::input::{Held, with_args};
use crate::rhai::vm::Runtime;
use crate::rhai::{Outcome, RHAI, RawArgs};
use crate::{Error, ErrorKind, Language, Result};

impl Record {
    /// The variants that scripts name: those of an enum.
    pub(crate) fn named_variants(&self) -> &'static [Variant] {
        if self.kind == RecordKind::Enum {
            self.variants
        } else {
            &[]
        }
    }

    pub(crate) fn named_variant(&self, name: &str) -> Option<&'static Variant> {
        self.named_variants()
            .iter()
            .find(|it| it.about.name.is(name, RHAI))
    }
}

impl Member {
    pub(crate) fn of_record(
        record: &'static Record,
        variant: &'static Variant,
        name: &str,
    ) -> Option<Self> {
        Self::among(variant.fields, record.methods, name)
    }

    #[inline]
    pub(crate) fn of_value(this: &Native<'_>, name: &Name) -> Result<Option<Self>> {
        let (Some(record), Some(variant)) = (this.record(), this.variant()?) else {
            return Ok(None);
        };
        let table = std::ptr::from_ref(variant).addr();
        Ok(name.member(table, || Self::of_record(record, variant, &name.text)))
    }
}

/// Reads the `kind` property of an enum with data, which is the name of its variant.
fn kind(this: &Native<'_>, name: &Name) -> Result<Option<&'static str>> {
    if name.text != "kind" || this.record().is_none_or(|it| it.kind != RecordKind::Enum) {
        return Ok(None);
    }
    Ok(this.variant()?.map(|variant| variant.about.name.text))
}

impl Runtime {
    pub(crate) fn construct(
        &self,
        record: &'static Record,
        variant: &'static Variant,
        args: &RawArgs<'_>,
    ) -> Result<Dynamic> {
        with_args(args, |args| {
            self.make(|out| record.construct(variant, args, &[], out))
        })
    }

    pub(crate) fn get_on_record(&self, this: &Native<'_>, name: &Name) -> Result<Option<Dynamic>> {
        match Member::of_value(this, name)? {
            Some(Member::Field(field)) => self.make(|out| field.get(this, out)).map(Some),
            Some(Member::Method(function)) => Err(Member::not_called(function)),
            None => Ok(kind(this, name)?.map(Dynamic::from)),
        }
    }

    pub(crate) fn set_on_record(
        &self,
        this: &Native<'_>,
        name: &Name,
        value: &Dynamic,
    ) -> Result<()> {
        match Member::of_value(this, name)? {
            Some(Member::Field(field)) => field.set(this, Held::new(value).input(), &self.state),
            None if kind(this, name)?.is_none() => Err(this.no_member(&name.text, Language::Rhai)),
            _ => Err(Error::of(
                ErrorKind::Member,
                format_args!("{}.{}: it is read-only", this.type_name(), name.text),
            )),
        }
    }

    pub(crate) fn call_on_record(
        &self,
        this: &Native<'_>,
        name: &Name,
        args: &RawArgs<'_>,
    ) -> Outcome<Option<Dynamic>> {
        match Member::of_value(this, name)? {
            Some(Member::Method(function)) => {
                Ok(Some(self.call_native(function, Some(this), args)?))
            }
            Some(Member::Field(field)) => self.call_field(field, this, args),
            None => Ok(None),
        }
    }
}
