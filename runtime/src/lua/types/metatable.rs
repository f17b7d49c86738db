//! The metatables of native values, and the tables that stand for their types in scripts.

use std::ffi::c_int;

use super::module::Scope;
use crate::binding::{About, Class, Enumeration, Native, Record};
use crate::lua::LUA;
use crate::lua::ffi::registry::{Entry, Shelf};
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::{Kind, upvalue};
use crate::lua::ffi::version::ffi;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub(crate) enum Type {
    Class(&'static Class),
    Record(&'static Record),
    Enumeration(&'static Enumeration),
}

/// The metatables that belong to no declared type. Their keys are too small to be addresses.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Sequence = 1,
    Map,
    Iterator,
    Callable,
}

/// What our metatables hold after their tag.
#[derive(Clone, Copy)]
pub(crate) enum Meta {
    /// For a value, its type's table. For a subclass, its parent's.
    Parent = Kind::POSITION as isize + 1,
    /// For a value, the members of its type. For a type, where its subclasses inherit from.
    Members,
    /// For an instance, the methods that scripts added to its class. For an enum value or an id,
    /// the interned values. For a class, the metatable of its instances' script fields.
    Extra,
    /// For a type, a userdata with its [`Type`]. A subclass has that of its native base.
    Type,
    Name,
}

/// The stack indexes of a type's tables while it is set up.
#[derive(Clone, Copy)]
pub(crate) struct Tables {
    /// The metatable of its values.
    pub values: c_int,
    /// What scripts find in the type.
    pub members: c_int,
    /// The type as scripts see it, which stays empty so that every write is checked.
    pub object: c_int,
    /// That table's metatable.
    pub meta: c_int,
}

impl Type {
    pub fn about(self) -> &'static About {
        match self {
            Self::Class(it) => &it.about,
            Self::Record(it) => &it.about,
            Self::Enumeration(it) => &it.about,
        }
    }

    #[inline]
    pub fn key(self) -> usize {
        match self {
            Self::Class(it) => std::ptr::from_ref(it).addr(),
            Self::Record(it) => std::ptr::from_ref(it).addr(),
            Self::Enumeration(it) => std::ptr::from_ref(it).addr(),
        }
    }
}

impl Stack<'_> {
    /// Pushes a hidden metatable for one kind of value, and gives its index.
    pub fn push_new_metatable(self, kind: Kind, name: &str) -> Result<c_int> {
        self.push_sized_table(Meta::Name as usize, 8)?;
        let meta = self.top();
        self.push_pointer(kind.tag(self.vm));
        self.raw_set_at(meta, Kind::POSITION)?;
        self.push_text(name)?;
        self.set_meta(meta, Meta::Name, -1)?;
        self.push_copy(-1);
        self.set_field(meta, "__metatable")?;
        self.set_field(meta, "__name")?;
        if kind == Kind::Held {
            self.push_finalizer(|stack| stack.finalize())?;
            self.set_field(meta, "__gc")?;
        }
        Ok(meta)
    }

    /// Puts a copy of a value into a metatable.
    pub fn set_meta(self, meta: c_int, which: Meta, value: c_int) -> Result<()> {
        self.push_copy(value);
        self.raw_set_at(meta, which as i64)
    }

    /// Pushes something from the metatable of one of our values, and gives its type.
    #[inline]
    pub fn push_meta(self, value: c_int, which: Meta) -> c_int {
        if !self.push_metatable(value) {
            self.push_nil();
            return ffi::LUA_TNIL;
        }
        let found = self.raw_get_at(-1, which as i64);
        self.replace(-2);
        found
    }

    #[inline]
    pub fn push_builtin(self, builtin: Builtin) {
        self.fetch(Shelf::Types, builtin as usize);
    }

    /// Pushes the metatable of a type's values, setting the type up if this is its first use.
    #[inline]
    pub fn push_metatable_for(self, ty: Type) -> Result<()> {
        if self.fetch(Shelf::Types, ty.key()) {
            return Ok(());
        }
        self.pop(1);
        self.set_up(ty)
    }

    /// Pushes the table that stands for a type.
    pub fn push_type(self, ty: Type) -> Result<()> {
        self.push_metatable_for(ty)?;
        self.raw_get_at(-1, Meta::Parent as i64);
        self.replace(-2);
        Ok(())
    }

    /// The native type that a script's value stands for, or is a subclass of.
    pub fn type_at_index(self, index: c_int) -> Option<Type> {
        if self.kind(index)? != Kind::Type {
            return None;
        }
        self.push_meta(index, Meta::Type);
        // SAFETY: `push_new_type` stored a `Type` there before anything had the metatable.
        let ty = unsafe { self.plain(-1) };
        self.pop(1);
        Some(ty)
    }

    pub fn name_of_type(self, index: c_int) -> String {
        self.push_meta(index, Meta::Name);
        let name = self.text(-1).unwrap_or_default().to_owned();
        self.pop(1);
        name
    }

    /// Pushes a table for a type or a subclass, and above it its metatable.
    pub fn push_new_type(self, ty: Type, name: &str) -> Result<(c_int, c_int)> {
        self.push_table()?;
        let meta = self.push_new_metatable(Kind::Type, name)?;
        self.push_plain(ty, 0)?;
        self.raw_set_at(meta, Meta::Type as i64)?;
        self.define(meta, "__tostring", |stack| stack.print_type())?;
        self.push_copy(meta);
        self.set_metatable(meta - 1);
        Ok((meta - 1, meta))
    }

    #[cold]
    fn set_up(self, ty: Type) -> Result<()> {
        self.reserve(8)?;
        let name = ty.about().name.spelled(LUA);
        let kind = if matches!(ty, Type::Enumeration(_)) {
            Kind::Enumerator
        } else {
            Kind::Held
        };
        let values = self.push_new_metatable(kind, &name)?;
        self.push_table()?;
        let (object, meta) = self.push_new_type(ty, &name)?;
        let tables = Tables {
            values,
            members: values + 1,
            object,
            meta,
        };
        self.set_meta(values, Meta::Parent, object)?;
        self.set_meta(values, Meta::Members, tables.members)?;
        self.set_meta(meta, Meta::Members, tables.members)?;
        self.define_type_access(ty, tables)?;
        match ty {
            Type::Class(class) => self.set_up_class(class, tables)?,
            Type::Record(record) => self.set_up_record(record, tables)?,
            Type::Enumeration(enumeration) => self.set_up_enumeration(enumeration, tables)?,
        }
        self.set_top(meta);
        // A finalizer may have needed the type meanwhile.
        if self.fetch(Shelf::Types, ty.key()) {
            self.keep_above(values - 1);
            return Ok(());
        }
        // What is declared inside a type may be a value of that type, so it is known first.
        self.store(Shelf::Types, ty.key(), values)?;
        if let Err(error) = self.fill(tables.members, Scope::Type(ty)) {
            self.push_nil();
            self.store(Shelf::Types, ty.key(), -1)?;
            return Err(error);
        }
        self.set_top(values);
        Ok(())
    }

    /// Makes a type's members readable, and nothing writable.
    fn define_type_access(self, ty: Type, tables: Tables) -> Result<()> {
        let Tables { members, meta, .. } = tables;
        self.push_copy(members);
        if Scope::Type(ty).defers() {
            self.push_lookup(Scope::Type(ty))?;
        } else if let Type::Enumeration(_) = ty {
            self.push_copy(members);
            self.add_fallback(members, Scope::Type(ty))?;
        }
        self.set_field(meta, "__index")?;
        self.define(meta, "__newindex", move |_| {
            Err(Error::of(
                ErrorKind::Member,
                format_args!("the type {} cannot be changed", ty.about().name.text),
            ))
        })?;
        self.push_copy(members);
        self.push_function(1, |stack| {
            stack.set_top(2);
            Ok(if stack.next(upvalue(1))? { 2 } else { 0 })
        })?;
        self.push_function(1, |stack| {
            stack.push_copy(upvalue(1));
            Ok(1)
        })?;
        self.set_field(meta, "__pairs")
    }

    /// Pushes an iterator's next item, or at its end nothing.
    fn push_next_item(self, iterator: c_int) -> Result<bool> {
        let cursor = self
            .vm
            .vault
            .peek(self.token(iterator), |entry| match entry {
                Entry::Cursor(cursor) => Ok(cursor.clone()),
                _ => Err(crate::lua::input::finalized()),
            })?;
        cursor.next(self.out())
    }

    pub fn define_builtins(self) -> Result<()> {
        let base = self.top();
        let start = |builtin: Builtin, name| {
            self.set_top(base);
            let meta = self.push_new_metatable(Kind::Held, name)?;
            self.store(Shelf::Types, builtin as usize, meta)
                .map(|()| meta)
        };
        self.define_sequence(start(Builtin::Sequence, "sequence")?)?;
        self.define_map(start(Builtin::Map, "map")?)?;
        let iterator = start(Builtin::Iterator, "iterator")?;
        self.define(iterator, "__tostring", |stack| {
            stack.push_text("<iterator>").map(|()| 1)
        })?;
        self.define(iterator, "__call", |stack| {
            if !stack.push_next_item(1)? {
                stack.push_nil();
            } else if stack.is_nil(-1) {
                let message =
                    "this item is nil, which would end the loop: use `for _, item in pairs(...)`";
                return Err(Error::of(ErrorKind::Value, message));
            }
            Ok(1)
        })?;
        self.define(iterator, "__pairs", |stack| {
            stack.set_top(1);
            stack.push_function(1, |stack| {
                stack.push_int(stack.int(2).unwrap_or(0).wrapping_add(1));
                Ok(if stack.push_next_item(upvalue(1))? {
                    2
                } else {
                    0
                })
            })?;
            Ok(1)
        })?;

        let callable = start(Builtin::Callable, "callback")?;
        self.define_operators(callable, Kind::Held, &[])?;
        self.define(callable, "__call", |stack| {
            match stack.receiver(Kind::Held)? {
                Native::Callable(callable) => {
                    stack.results(|out| callable.call(stack.args(2), &[], out))
                }
                _ => Err(stack.input(1).mismatch("a callback")),
            }
        })
    }
}
