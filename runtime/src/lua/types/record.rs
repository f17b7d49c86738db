//! Structs, exceptions and enums with data.

use super::metamethod::is_metamethod;
use crate::binding::{Args, RecordKind, Variant};
use crate::lua::prelude::*;

/// The key, in the metatable of a record's values, of what scripts have added to its type.
const ADDITIONS: &str = "additions";

impl Stack<'_> {
    pub fn set_up_record(self, record: &'static Record, tables: Tables) -> Result<()> {
        self.push_table()?;
        let own = self.top();
        for method in record.methods {
            let name = method.about.name.spelled(LUA);
            self.push_method(Type::Record(record), method)?;
            self.copy_to_field(own, &name, -1)?;
            self.set_field(tables.members, &name)?;
        }
        self.define_record_access(record, tables.values, own)?;

        if record.inline.is_some() {
            let inline = self.push_metatable_with_fields(Kind::Inline, record.about.name.text)?;
            self.define_record_access(record, inline, own)?;
            self.store(Inlines, Type::Record(record).key(), inline)?;
        }
        self.push_thunk(
            #[inline(always)]
            move |stack, deferred| {
                let out = stack.out_through(deferred);
                record.construct(record.default_variant(), stack.args(2), &[], out)
            },
        )?;
        self.set_field(tables.meta, "__call")?;
        self.push_table()?;
        self.set_field(tables.values, ADDITIONS)?;
        self.define(tables.meta, "__newindex", move |stack| {
            stack.add_to_record(record)
        })
    }

    /// `Vec2.name = value`
    fn add_to_record(self, record: &'static Record) -> Result<c_int> {
        self.set_top(3);
        let owner = record.about.name.text;
        let name = self.text(2);
        let name = &*name.ok_or_else(|| self.bad_argument(2, "a member's name", owner))?;
        if is_metamethod(name) || record.has_member(name, Language::Lua) {
            return Err(error!(
                Member,
                "{owner}.{name} is native and cannot be replaced"
            ));
        }
        self.push_metatable_for(Type::Record(record))?;
        self.raw_get_at(4, Meta::Members as i64);
        self.get_field(4, ADDITIONS)?;
        self.copy_to_field(5, name, 3)?;
        self.copy_to_field(6, name, 3).map(|()| 0)
    }

    /// Pushes what a script has added to the record or its bases under the second argument.
    fn push_addition(self, this: &Native<'_>) -> Result<bool> {
        let top = self.top();
        for record in std::iter::successors(this.record(), |it| it.base) {
            self.push_metatable_for(Type::Record(record))?;
            self.get_field(top + 1, ADDITIONS)?;
            self.push_copy(2);
            if self.raw_get(top + 2) != api::LUA_TNIL {
                self.keep_above(top);
                return Ok(true);
            }
            self.set_top(top);
        }
        Ok(false)
    }

    /// Pushes a variant's constructor or, if it has no fields, its one value.
    pub fn push_variant(self, record: &'static Record, variant: &'static Variant) -> Result<()> {
        if variant.stored().next().is_none() {
            return record.construct(variant, Args::Host(&[]), &[], self.out());
        }
        self.push_function(0, move |stack| {
            record.construct(variant, stack.args(1), &[], stack.out())?;
            Ok(1)
        })
    }

    fn define_record_access(self, record: &'static Record, meta: c_int, own: c_int) -> Result<()> {
        // An enum's fields depend on its variant, so they are searched at each use.
        let fields = (record.kind != RecordKind::Enum).then(|| record.default_variant().fields);
        self.push_copy(own);
        self.define_struct_access(meta, fields.unwrap_or_default())?;
        if record.kind == RecordKind::Enum {
            // This lets `Shape.Point()` stand for `Shape.Point`.
            self.define(meta, "__call", move |stack| {
                let this = stack.receiver()?;
                let Some(variant) = this.variant()?.filter(|it| it.stored().next().is_none())
                else {
                    return Err(error!(Type, "cannot call a {}", this.type_name()));
                };
                record.construct(variant, stack.args(2), &[], stack.out())?;
                Ok(1)
            })?;
        }
        if !record.is_opaque() {
            self.define(meta, "__pairs", |stack| stack.pairs_of_record())?;
        }
        self.define_roles(meta, |role| role.among(record.methods))?;
        self.define_operators(meta, &[record.operators])
    }

    /// The field of the value's variant that the second argument names.
    fn variant_field(self, this: &Native<'_>) -> Result<Option<&'static Field>> {
        let fields = this.variant()?.map_or(&[][..], |it| it.fields);
        Ok(self.with_bytes([2], |[name]| {
            let name = std::str::from_utf8(name?).ok()?;
            fields.iter().find(|it| it.about.name.is(name, LUA))
        }))
    }

    fn names_kind(self, this: &Native<'_>) -> bool {
        self.is_text(2, "kind") && this.record().is_some_and(|it| it.kind == RecordKind::Enum)
    }

    pub fn read_unlisted(self, this: &Native<'_>) -> Result<()> {
        if self.names_kind(this)
            && let Some(variant) = this.variant()?
        {
            self.push_text(variant.about.name.text)
        } else if let Some(field) = self.variant_field(this)? {
            field.get(this, self.out())
        } else if self.push_addition(this)? || self.subscript(this)? {
            Ok(())
        } else {
            Err(self.no_member(this))
        }
    }

    /// What the record's table has for the key is on top.
    pub fn write_unlisted(self, this: &Native<'_>) -> Result<()> {
        if let Some(field) = self.variant_field(this)? {
            return field.set(this, self.input(3), self.state());
        }
        let is_member = !self.is_nil(-1);
        if self.assign_subscript(this)? {
            return Ok(());
        }
        if !is_member && !self.names_kind(this) {
            return Err(self.no_member(this));
        }
        let (owner, name) = (this.type_name(), self.text(2).unwrap_or_default());
        Err(error!(Member, "{owner}.{name}: it is read-only"))
    }

    /// The error for a second argument that names no member.
    #[cold]
    pub fn no_member(self, this: &Native<'_>) -> Error {
        match self.text(2) {
            Some(name) => this.no_member(&name, Language::Lua),
            None => self.bad_argument(2, "a member's name", this.type_name()),
        }
    }
}
