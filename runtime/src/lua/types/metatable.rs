//! The metatables of native values, and the tables that stand for their types in scripts.

use std::ptr;

use super::module::Scope;
use crate::binding::About;
use crate::lua::prelude::*;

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
    /// Not a metatable: the metamethods of a type that is not set up yet.
    Deferred,
}

/// What our metatables hold after their tag.
#[derive(Clone, Copy)]
pub(crate) enum Meta {
    /// For a value, its type's table. For a subclass, its parent's.
    Parent = Kind::POSITION as isize + 1,
    /// For a value, the members of its type. For a type, where its subclasses inherit from.
    Members,
    /// For a subclass or an instance's script fields, the table that is its `__index`.
    Inherited,
    /// For an instance, the methods that scripts added to its class. For an enum value,
    /// the interned values. For a class, the metatable of its instances' script fields.
    Extra,
    /// For a type, its [`Type::key`]. A subclass has that of its native base.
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
    /// The metatable of the type as scripts see it. That is the table just below this one, and stays
    /// empty so that every write is checked.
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
    pub fn accepts(self, value: &Native<'_>) -> bool {
        match self {
            Self::Class(class) => class.accepts(value),
            Self::Record(record) => value.record().is_some_and(|it| it.derives_from(record)),
            Self::Enumeration(of) => matches!(value, Native::Enumerator(it, _) if ptr::eq(*it, of)),
        }
    }

    #[inline]
    pub fn key(self) -> usize {
        match self {
            Self::Class(it) => ptr::from_ref(it).addr(),
            Self::Record(it) => ptr::from_ref(it).addr(),
            Self::Enumeration(it) => ptr::from_ref(it).addr(),
        }
    }
}

impl Stack<'_> {
    /// Pushes a hidden metatable for one kind of value, and returns its index.
    pub fn push_new_metatable(self, kind: Kind, name: &str) -> Result<c_int> {
        self.push_tagged_table(kind, Meta::Name as usize - 1, 8)?;
        self.start_metatable(kind, name)
    }

    /// The same for objects or structs. The caller must give it `__index` and `__newindex`.
    pub fn push_metatable_with_fields(self, kind: Kind, name: &str) -> Result<c_int> {
        self.push_tagged_table(kind, Meta::Name as usize - 1, 16)?;
        // Lua looks these up at each use of a field. It finds a table's first keys in one step.
        for key in ["__index", "__newindex"] {
            self.push_bool(false);
            self.set_field(-2, key)?;
        }
        self.start_metatable(kind, name)
    }

    fn start_metatable(self, kind: Kind, name: &str) -> Result<c_int> {
        let meta = self.top();
        self.name_metatable(meta, Meta::Name as i64, name)?;
        if kind == Kind::Entry {
            self.define_finalizer(meta, |stack| stack.finalize())?;
        }
        Ok(meta)
    }

    /// Puts a copy of a value into a metatable.
    pub fn set_meta(self, meta: c_int, which: Meta, value: c_int) -> Result<()> {
        self.push_copy(value);
        self.raw_set_at(meta, which as i64)
    }

    /// Pushes something from the metatable of one of our values, and returns its type.
    #[inline]
    pub fn push_meta(self, value: c_int, which: Meta) -> c_int {
        if let Some(found) = self.push_from_metatable_fast(value, which as i64) {
            return found;
        }
        if !self.push_metatable(value) {
            self.push_nil();
            return api::LUA_TNIL;
        }
        let found = self.raw_get_at(-1, which as i64);
        self.replace(-2);
        found
    }

    #[inline]
    pub fn push_builtin(self, builtin: Builtin) -> Result<()> {
        if self.fetch(Types, builtin as usize) {
            return Ok(());
        }
        self.pop(1);
        self.set_up_builtin(builtin)
    }

    /// Pushes the metatable of a type's values, setting the type up if this is its first use.
    #[inline]
    pub fn push_metatable_for(self, ty: Type) -> Result<()> {
        if self.fetch(Types, ty.key()) {
            return Ok(());
        }
        self.pop(1);
        self.set_up(ty)
    }

    /// Pushes the one value of `ty` for `key`. If there is none, `make` replaces a metatable by it.
    pub fn push_interned(
        self,
        ty: Type,
        key: i64,
        make: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.push_metatable_for(ty)?;
        let meta = self.top();
        self.raw_get_at(meta, Meta::Extra as i64);
        if self.raw_get_at(meta + 1, key) == api::LUA_TNIL {
            self.push_copy(meta);
            make()?;
            // Allocating can run a finalizer, which may have asked for the same value.
            if self.raw_get_at(meta + 1, key) == api::LUA_TNIL {
                self.pop(1);
                self.push_copy(-1);
                self.raw_set_at(meta + 1, key)?;
            }
        }
        self.keep_above(meta - 1);
        Ok(())
    }

    /// The native type that a script's value stands for, or is a subclass of.
    pub fn type_at_index(self, index: c_int) -> Option<Type> {
        if self.kind(index)? != Kind::Type {
            return None;
        }
        self.push_meta(index, Meta::Type);
        let key = self.int(-1);
        self.pop(1);
        self.vm().types.borrow().get(&(key? as usize)).copied()
    }

    pub fn name_of_type(self, index: c_int) -> String {
        self.push_meta(index, Meta::Name);
        self.pop_lossy()
    }

    /// Pushes a new metatable for a type or a subclass, and returns its index.
    pub fn push_metatable_of_type(self, ty: Type, name: &str) -> Result<c_int> {
        let meta = self.push_new_metatable(Kind::Type, name)?;
        self.vm().types.borrow_mut().insert(ty.key(), ty);
        self.push_int(position(ty.key()));
        self.raw_set_at(meta, Meta::Type as i64)?;
        Ok(meta)
    }

    /// Pushes a table for a subclass, and above it its metatable.
    pub fn push_new_type(self, ty: Type, name: &str) -> Result<(c_int, c_int)> {
        self.push_table()?;
        let meta = self.push_metatable_of_type(ty, name)?;
        self.define(meta, "__tostring", |stack| stack.print_type())?;
        self.push_copy(meta);
        self.set_metatable(meta - 1);
        Ok((meta - 1, meta))
    }

    #[cold]
    fn set_up(self, ty: Type) -> Result<()> {
        self.reserve(8)?;
        let name = ty.about().name.spelled(LUA);
        let values = match ty {
            Type::Enumeration(_) => self.push_new_metatable(Kind::Enumerator, &name)?,
            _ => self.push_metatable_with_fields(Kind::Entry, &name)?,
        };
        // A class also has `init` and `extend`.
        let methods = match ty {
            Type::Class(class) => class.methods.len() + 2,
            _ => 0,
        };
        self.push_sized_table(0, methods)?;
        let (members, object) = (self.top(), self.top() + 1);
        self.push_type(ty)?;
        let meta = self.push_metatable_of_type(ty, &name)?;
        self.define(meta, "__tostring", |stack| stack.print_type())?;
        let tables = Tables {
            values,
            members,
            meta,
        };
        self.set_meta(values, Meta::Parent, object)?;
        self.set_meta(values, Meta::Members, members)?;
        self.set_meta(meta, Meta::Members, members)?;
        self.define_type_access(ty, tables)?;
        match ty {
            Type::Class(class) => self.set_up_class(class, tables)?,
            Type::Record(record) => self.set_up_record(record, tables)?,
            Type::Enumeration(enumeration) => self.set_up_enumeration(enumeration, tables)?,
        }
        self.set_top(meta);
        // A finalizer may have needed the type meanwhile.
        if self.fetch(Types, ty.key()) {
            self.keep_above(values - 1);
            return Ok(());
        }
        // What is declared inside a type may be a value of that type, so it is known first.
        self.store(Types, ty.key(), values)?;
        self.push_metatable(object);
        self.push_copy(meta);
        self.set_metatable(object);
        if let Err(error) = self.fill(tables.members, Scope::Type(ty)) {
            // The deferred metatable goes back, so that the next use tries again.
            self.set_top(meta + 1);
            self.set_metatable(object);
            self.push_nil();
            self.store(Types, ty.key(), -1)?;
            return Err(error);
        }
        self.set_top(values);
        Ok(())
    }

    /// Makes a type's members readable, and nothing writable.
    fn define_type_access(self, ty: Type, tables: Tables) -> Result<()> {
        let Tables { members, meta, .. } = tables;
        self.push_copy(members);
        if Scope::Type(ty).has_lazy_items() {
            self.push_lookup(Scope::Type(ty))?;
        } else if let Type::Enumeration(_) = ty {
            self.push_table()?;
            self.push_copy(members);
            self.push_lookup(Scope::Type(ty))?;
            self.set_field(-2, "__index")?;
            self.set_metatable(members);
        }
        self.set_field(meta, "__index")?;
        self.define(meta, "__newindex", move |_| {
            let name = ty.about().name.text;
            Err(error!(Member, "the type {name} cannot be changed"))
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
        let cursor = |entry: &Entry| match entry {
            Entry::Cursor(cursor) => Ok(cursor.clone()),
            _ => Err(finalized()),
        };
        let cursor = self.vm().registry.peek(self.token(iterator), cursor)?;
        cursor.next(self.out())
    }

    #[cold]
    fn set_up_builtin(self, builtin: Builtin) -> Result<()> {
        self.reserve(8)?;
        let (table, start) = (self.top() + 1, |name| {
            self.push_new_metatable(Kind::Entry, name)
        });
        match builtin {
            Builtin::Sequence => self.define_sequence(start("sequence")?),
            Builtin::Map => self.define_map(start("map")?),
            Builtin::Iterator => self.define_iterator(start("iterator")?),
            Builtin::Callable => self.define_callable(start("callback")?),
            Builtin::Deferred => self.push_deferred_metamethods(),
        }?;
        self.set_top(table);
        // A finalizer may have needed it meanwhile.
        if self.fetch(Types, builtin as usize) {
            self.keep_above(table - 1);
            return Ok(());
        }
        self.pop(1);
        self.store(Types, builtin as usize, table)
    }

    fn define_iterator(self, iterator: c_int) -> Result<()> {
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
                Ok(2 * c_int::from(stack.push_next_item(upvalue(1))?))
            })?;
            Ok(1)
        })
    }

    fn define_callable(self, callable: c_int) -> Result<()> {
        self.define_operators(callable, &[])?;
        self.define(callable, "__call", |stack| match stack.receiver()? {
            Native::Callable(callable) => {
                stack.results(|out| callable.call(stack.args(2), &[], out))
            }
            _ => Err(stack.input(1).mismatch("a callback")),
        })
    }
}
