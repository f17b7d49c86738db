//! Structs, exceptions and enums with data.

use std::ffi::c_int;

use super::metatable::{Meta, Tables, Type};
use crate::backend::Backend;
use crate::binding::{Args, Field, Native, Record, RecordKind, Variant};
use crate::lua::LUA;
use crate::lua::ffi::registry::Shelf;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::{Kind, Lookup, upvalue};
use crate::{Error, ErrorKind, Language, Result};

/// The key of the metatable for inline values, which has no finalizer.
#[inline]
fn inline_key(record: &'static Record) -> usize {
    Type::Record(record).key() + 1
}

impl Stack<'_> {
    pub fn set_up_record(self, record: &'static Record, tables: Tables) -> Result<()> {
        self.push_table()?;
        let own = self.top();
        for method in record.methods {
            let name = method.about.name.spelled(LUA);
            self.push_method(Type::Record(record), method)?;
            self.push_copy(-1);
            self.set_field(own, &name)?;
            self.set_field(tables.members, &name)?;
        }
        // An enum's fields depend on its variant, so they are searched at each use.
        if record.kind != RecordKind::Enum {
            record
                .default_variant()
                .fields
                .iter()
                .try_for_each(|field| self.list_field(own, field))?;
        }
        self.define_record_access(record, Kind::Held, tables.values, own)?;
        if record.is_opaque() {
            self.push_weak_table("v")?;
            self.raw_set_at(tables.values, Meta::Extra as i64)?;
        }
        if record.inline.is_some() {
            let inline = self.push_new_metatable(Kind::Inline, record.about.name.text)?;
            self.define_record_access(record, Kind::Inline, inline, own)?;
            // A finalizer may have set the type up meanwhile, and its metatable is a landmark.
            if !self.fetch(Shelf::Types, inline_key(record)) {
                self.store(Shelf::Types, inline_key(record), inline)?;
            }
        }
        self.push_thunk(
            #[inline(always)]
            move |stack, out| record.construct(record.default_variant(), stack.args(2), &[], out),
        )?;
        self.set_field(tables.meta, "__call")
    }

    #[inline(always)]
    pub fn push_inline_metatable(self, record: &'static Record) -> Result<()> {
        if self.push_noted_metatable(record) {
            return Ok(());
        }
        self.find_inline_metatable(record)
    }

    #[inline(never)]
    fn find_inline_metatable(self, record: &'static Record) -> Result<()> {
        if !self.fetch(Shelf::Types, inline_key(record)) {
            self.push_metatable_for(Type::Record(record))?;
            self.pop(2);
            self.fetch(Shelf::Types, inline_key(record));
        }
        self.note_metatable(record);
        Ok(())
    }

    /// Pushes a variant's constructor or, if it has no fields, its one value.
    pub fn push_variant(self, record: &'static Record, variant: &'static Variant) -> Result<()> {
        if variant.stored().next().is_none() {
            return record.construct(variant, Args::Host(&[]), &[], self.out());
        }
        self.push_function(0, move |stack| {
            record
                .construct(variant, stack.args(1), &[], stack.out())
                .map(|()| 1)
        })
    }

    fn define_record_access(
        self,
        record: &'static Record,
        kind: Kind,
        meta: c_int,
        own: c_int,
    ) -> Result<()> {
        self.push_copy(own);
        self.push_index(
            #[inline(always)]
            |stack| match stack.look_in_type() {
                Some((_, Some(found))) => stack.settle(found),
                _ => Lookup::Open,
            },
            #[inline(always)]
            move |stack, field| match field.or_else(|| stack.look_up_field(upvalue(1))) {
                Some(field) => field.get(&stack.receiver(kind)?, stack.out()),
                None if stack.is_nil(-1) => stack.read_unlisted(&stack.receiver(kind)?),
                None => Ok(()),
            },
        )?;
        self.set_field(meta, "__index")?;
        self.push_copy(own);
        self.push_function(
            1,
            #[inline(always)]
            move |stack| {
                let this = stack.receiver(kind)?;
                match stack.look_up_field(upvalue(1)) {
                    Some(field) => field.set(&this, stack.input(3), stack.vm.state())?,
                    None => stack.write_unlisted(&this)?,
                }
                Ok(0)
            },
        )?;
        self.set_field(meta, "__newindex")?;
        if record.kind == RecordKind::Enum {
            // This lets `Shape.Point()` stand for `Shape.Point`.
            self.define(meta, "__call", move |stack| {
                let this = stack.receiver(kind)?;
                match this.variant()?.filter(|it| it.stored().next().is_none()) {
                    Some(variant) => record
                        .construct(variant, stack.args(2), &[], stack.out())
                        .map(|()| 1),
                    None => Err(Error::of(
                        ErrorKind::Type,
                        format_args!("cannot call a {}", this.type_name()),
                    )),
                }
            })?;
        }
        self.define_operators(meta, kind, &[record.operators])
    }

    /// The field of the value's variant that the second argument names.
    fn variant_field(self, this: &Native<'_>) -> Result<Option<&'static Field>> {
        let (Some(name), Some(variant)) = (self.text(2), this.variant()?) else {
            return Ok(None);
        };
        Ok(variant.fields.iter().find(|it| it.about.name.is(name, LUA)))
    }

    fn names_kind(self, this: &Native<'_>) -> bool {
        self.text(2) == Some("kind") && this.record().is_some_and(|it| it.kind == RecordKind::Enum)
    }

    fn read_unlisted(self, this: &Native<'_>) -> Result<()> {
        if self.names_kind(this)
            && let Some(variant) = this.variant()?
        {
            self.push_text(variant.about.name.text)
        } else if let Some(field) = self.variant_field(this)? {
            field.get(this, self.out())
        } else if self.subscript(this)? {
            Ok(())
        } else {
            Err(self.no_member(this))
        }
    }

    /// What the record's table has for the key is on top.
    fn write_unlisted(self, this: &Native<'_>) -> Result<()> {
        if let Some(field) = self.variant_field(this)? {
            return field.set(this, self.input(3), self.vm.state());
        }
        self.refuse_subscript(this)?;
        if self.is_nil(-1) && !self.names_kind(this) {
            return Err(self.no_member(this));
        }
        let (owner, name) = (this.type_name(), self.text(2).unwrap_or_default());
        Err(Error::of(
            ErrorKind::Member,
            format_args!("{owner}.{name}: it is read-only"),
        ))
    }

    /// The error for a second argument that names no member.
    #[cold]
    pub fn no_member(self, this: &Native<'_>) -> Error {
        match self.text(2) {
            Some(name) => this.no_member(name, Language::Lua),
            None => self
                .input(2)
                .mismatch("a member's name")
                .in_member(this.type_name()),
        }
    }
}
