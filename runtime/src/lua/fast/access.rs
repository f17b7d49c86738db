//! `__index` and `__newindex` of objects and structs.
//!
//! Each has a table of members as its upvalue, in which a field is a pointer to its [`Field`].
//! That table is made here. Scripts cannot reach it or the metatable, so the first argument is always
//! of the right kind. See rule 2 in the docs of `ffi`.

use super::layout::{Name, Value};
use crate::handle::Raw;
use crate::lua::ffi::EntryData;
use crate::lua::prelude::*;

impl Stack<'_> {
    /// Adds fields to a table of members.
    fn list_fields(self, table: c_int, fields: &'static [Field]) -> Result<()> {
        fields.iter().try_for_each(|field| {
            self.push_static(field);
            self.set_field(table, &field.about.name.spelled(LUA))
        })
    }

    /// Gives the metatable of a class's instances its `__index` and `__newindex`.
    pub fn define_instance_access(self, class: &'static Class, meta: c_int) -> Result<()> {
        let (meta, fields) = (self.absolute(meta), self.top() + 1);
        assert!(self.tag(meta) == Some(Kind::Entry));
        self.push_table()?;
        // The nearest class comes last, so its fields win.
        let mut lineage = class.lineage().iter().rev();
        lineage.try_for_each(|it| self.list_fields(fields, it.fields))?;
        let (is_interface, viewed) = (class.is_interface(), self.inline_fields(class));
        for it in viewed {
            self.push_inline_metatable(it.record)
                .map(|()| self.pop(1))?;
        }
        let has_operators = class.lineage().iter().any(|it| !it.operators.is_empty());
        let takes_any_name = class.role(crate::binding::Role::Assign).is_none();
        // SAFETY: the closures run as the metamethods that this file describes.
        unsafe {
            self.push_copy(fields);
            self.push_with_fast_path(
                #[inline(always)]
                move |stack| match is_interface {
                    true => Lookup::Slow,
                    false => match stack.look_in_instance() {
                        Some(Lookup::Field(field)) if field.viewed => stack
                            .push_inline_view(viewed, field)
                            .unwrap_or(Lookup::Field(field)),
                        found => found.unwrap_or(Lookup::Slow),
                    },
                },
                #[inline(always)]
                move |stack, field| match field.and_then(|it| Some((it, stack.instance(1)?))) {
                    Some((field, object)) => object.as_native(
                        #[inline(always)]
                        |this| field.get(this, stack.out()),
                    ),
                    _ => stack.read_member(is_interface, has_operators),
                },
            )?;
            self.set_field(meta, "__index")?;
            self.push_copy(fields);
            self.push_with_fast_path(
                #[inline(always)]
                move |stack| match stack.look_in_type() {
                    _ if is_interface => Lookup::Slow,
                    Some((_, Some(field))) => field
                        .pointer()
                        .map_or(Lookup::Slow, |it| Lookup::Field(&*it.cast())),
                    Some((name, None)) => stack
                        .set_script_field_fast(name, takes_any_name)
                        .unwrap_or(Lookup::Slow),
                    None => Lookup::Slow,
                },
                #[inline(always)]
                move |stack, field| {
                    let field = field.or_else(|| stack.native_field(is_interface));
                    match field.and_then(|it| Some((it, stack.instance(1)?))) {
                        Some((field, object))
                            if field.viewed
                                && stack.assign_inline(viewed, field, &object).is_some() =>
                        {
                            Ok(())
                        }
                        Some((field, object)) => object.as_native(
                            #[inline(always)]
                            |this| field.set(this, stack.input(3), stack.state()),
                        ),
                        _ => stack.write_member(field),
                    }
                },
            )?;
        }
        self.set_field(meta, "__newindex").map(|()| self.pop(1))
    }

    /// The same for the metatable of a struct. It pops a table of methods, which it copies.
    pub fn define_struct_access(self, meta: c_int, fields: &'static [Field]) -> Result<()> {
        let (meta, methods, members) = (self.absolute(meta), self.top(), self.top() + 1);
        let kind = self.tag(meta).expect("the metatable is one of ours");
        let _restore = Restore(self, methods - 1);
        self.push_table()?;
        self.each_key(methods, |_| {
            assert!(self.type_at(-1) == api::LUA_TFUNCTION);
            self.set_under_key(members)
        })?;
        self.list_fields(members, fields)?;
        // SAFETY: the closures run as the metamethods that this file describes.
        unsafe {
            self.push_copy(members);
            self.push_with_fast_path(
                #[inline(always)]
                |stack| match stack.look_in_type() {
                    Some((_, Some(found))) => stack.field_or_push(found),
                    _ => Lookup::Slow,
                },
                #[inline(always)]
                move |stack, field| match field.or_else(|| stack.look_up_field()) {
                    Some(field) => field.get(
                        &stack.native_of(kind, 1)?.ok_or_else(finalized)?,
                        stack.out(),
                    ),
                    None if stack.is_nil(-1) => stack.read_unlisted(&stack.receiver()?),
                    None => Ok(()),
                },
            )?;
            self.set_field(meta, "__index")?;
            self.push_copy(members);
            self.push_function(
                1,
                #[inline(always)]
                move |stack| {
                    let this = stack.native_of(kind, 1)?.ok_or_else(finalized)?;
                    match stack.look_up_field() {
                        Some(field) => field.set(&this, stack.input(3), stack.state())?,
                        None => stack.write_unlisted(&this)?,
                    }
                    Ok(0)
                },
            )?;
        }
        self.set_field(meta, "__newindex")
    }
}

/// # Safety
/// Each of these may be called only from the metamethods above, which start with 20 free slots.
impl Stack<'_> {
    /// The key, and what the table of members has for it.
    #[inline(always)]
    unsafe fn look_in_type(self) -> Option<(Name, Option<Value>)> {
        // SAFETY: the running function holds both values. Its first upvalue is the trampoline's.
        let (name, members) = unsafe {
            (
                self.direct()?.argument(2).name()?,
                self.direct()?.upvalue(2),
            )
        };
        Some((name, members.table()?.get(name)))
    }

    /// `found` must come from the table of members.
    #[inline(always)]
    unsafe fn field_or_push(self, found: Value) -> Lookup {
        // SAFETY: only `list_fields` puts pointers in that table, and there is room.
        unsafe {
            if let Some(field) = found.pointer() {
                return Lookup::Field(&*field.cast());
            }
            self.push_value(found);
        }
        Lookup::Done
    }

    /// Finds a field, or pushes what the instance's script fields and classes have.
    #[inline(always)]
    unsafe fn look_in_instance(self) -> Option<Lookup> {
        // SAFETY: nothing runs before the value that is found is on the stack, and there is room.
        unsafe {
            let (name, field) = self.look_in_type()?;
            if let Some(field) = field {
                return Some(self.field_or_push(field));
            }
            let members = self.direct()?.argument(1).userdata()?.user_value(MEMBERS)?;
            let found = super::lookup::inherited_from(members, name)?;
            // A name that nothing has may still be one for `operator[]`.
            self.push_value(Some(found).filter(|it| !it.is_nil())?);
        }
        Some(Lookup::Done)
    }

    /// Pushes what the table of members has for the key, and returns it if it is a field.
    #[inline(always)]
    unsafe fn look_up_field(self) -> Option<&'static Field> {
        // SAFETY: only `list_fields` puts pointers in that table, and there is room.
        unsafe {
            let Some((_, found)) = self.look_in_type() else {
                self.push_copy(2);
                let is_field = self.raw_get(upvalue(1)) == api::LUA_TLIGHTUSERDATA;
                return is_field.then(|| &*self.userdata(-1).cast());
            };
            self.push_value(found.unwrap_or(Value::NIL));
            Some(&*found?.pointer()?.cast())
        }
    }

    /// The same, except that a script which implements an interface provides its fields itself.
    #[inline(always)]
    unsafe fn native_field(self, is_interface: bool) -> Option<&'static Field> {
        // SAFETY: promised by the caller.
        let field = unsafe { self.look_up_field() }?;
        (!(is_interface && self.is_scripted(self.token(1)))).then_some(field)
    }

    /// The fast path to assign to a script field of a script half. Without `takes_any_name`, the
    /// instance must have the field already. It may raise.
    #[inline(always)]
    unsafe fn set_script_field_fast(self, name: Name, takes_any_name: bool) -> Option<Lookup> {
        // SAFETY: there is room, and nothing is owned where setting the field may raise. That runs no script.
        unsafe {
            let thread = self.direct()?;
            let wrapper = thread.argument(1).userdata()?;
            let (fields, value) = (wrapper.user_value(MEMBERS)?, thread.argument(3));
            let data = wrapper.memory().cast::<EntryData>().read();
            let is_usable = |it: &Raw| {
                !it.is_gone()
                    && it.is_home_wrapper(self.state().id, data.token)
                    && (it.is_rooted() == Some(true) || self.is_cached(data.token))
            };
            if !is_usable(&*data.object()?) {
                return None;
            }
            let table = fields.table()?;
            if table.overwrite_with_plain(name, value) {
                return Some(Lookup::Done);
            }
            if !takes_any_name || self.vm().has_fallbacks.get() {
                table.get(name)?;
            }
            [fields, thread.argument(2), value]
                .into_iter()
                .for_each(|it| self.push_value(it));
            api::lua_rawset(self.raw(), -3);
        }
        Some(Lookup::Done)
    }

    /// The slow path of an instance's `__index`.
    #[inline(never)]
    unsafe fn read_member(self, is_interface: bool, has_operators: bool) -> Result<()> {
        // SAFETY: promised by the caller.
        if let Some(field) = unsafe { self.native_field(is_interface) } {
            return field.get(&self.receiver()?, self.out());
        }
        self.push_user_value(1, MEMBERS);
        self.push_copy(2);
        // SAFETY: it runs no code and cannot raise, under rule 3 in the docs of `ffi`.
        let slow = || unsafe { api::lua_gettable(self.raw(), -2) };
        match self.inherited_fast(-2).unwrap_or_else(slow) {
            api::LUA_TNIL => self.read_missing(has_operators),
            _ => Ok(()),
        }
    }
}
