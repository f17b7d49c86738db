//! Classes and their script subclasses.
//!
//! Members are found through one chain of tables: an instance's script fields, its subclass,
//! that one's parents, and last the native class's members, which include all that it inherits.
//! Scripts can fill those tables but not relink them, so a lookup runs no code and cannot fail.

use std::ffi::c_int;
use std::rc::Rc;

use super::metamethod::is_metamethod;
use super::metatable::{Meta, Tables, Type};
use crate::backend::Backend;
use crate::binding::{About, Class, Native, Peek};
use crate::handle::State;
use crate::lua::LUA;
use crate::lua::ffi::registry::Shelf;
use crate::lua::ffi::stack::Stack;
use crate::lua::ffi::trampoline::Kind;
use crate::lua::ffi::version::ffi;
use crate::{Error, ErrorKind, Result};

/// Far below the length at which Lua takes a chain for a loop, and raises.
const DEEPEST_SUBCLASS: usize = 200;

/// The fields that scripts cannot replace. An interface's attributes are theirs to provide.
fn has_native_field(class: &'static Class, name: &str) -> bool {
    !class.is_interface()
        && class
            .lineage()
            .iter()
            .flat_map(|it| it.fields)
            .any(|it| it.about.name.is(name, LUA))
}

fn has_native_member(class: &'static Class, name: &str) -> bool {
    let is = |about: &About| about.name.is(name, LUA);
    matches!(name, "init" | "extend")
        || class.lineage().iter().any(|it| {
            it.fields.iter().any(|it| is(&it.about))
                || it.methods.iter().any(|it| is(&it.about))
                || it.nested.items().iter().any(|it| is(it.about()))
        })
}

impl Stack<'_> {
    pub fn set_up_class(self, class: &'static Class, tables: Tables) -> Result<()> {
        let Tables {
            values,
            members,
            object,
            meta,
        } = tables;
        self.push_table()?;
        self.raw_set_at(values, Meta::Extra as i64)?;
        self.push_table()?;
        let fields = self.top();
        // The nearest class comes last, so its members win.
        for &owner in class.lineage().iter().rev() {
            self.inherit_additions(class, owner, members)?;
            for field in owner.fields {
                self.list_field(fields, field)?;
            }
            for method in owner.methods {
                self.push_method(Type::Class(owner), method)?;
                self.set_field(members, &method.about.name.spelled(LUA))?;
            }
        }
        self.define_instance_access(class, values, fields)?;
        let operators: Vec<_> = class.lineage().iter().map(|it| it.operators).collect();
        self.define_operators(values, Kind::Held, &operators)?;
        self.define(members, "init", move |stack| stack.init(class))?;
        self.define(members, "extend", |stack| stack.extend())?;
        self.define(meta, "__call", move |stack| stack.construct(class))?;
        self.define(meta, "__newindex", move |stack| stack.add_member(class))?;
        self.link_script_fields(object, meta, members)?;
        self.vm.classes.borrow_mut().push(class);
        Ok(())
    }

    /// Makes the metatable that leads from an instance's script fields to `members`.
    fn link_script_fields(self, class: c_int, meta: c_int, members: c_int) -> Result<()> {
        self.push_sized_table(Meta::Members as usize, 1)?;
        let link = self.top();
        self.set_meta(link, Meta::Parent, class)?;
        self.set_meta(link, Meta::Members, members)?;
        self.push_copy(members);
        self.set_field(link, "__index")?;
        self.raw_set_at(meta, Meta::Extra as i64)
    }

    /// Pushes what scripts have added to a class, or nothing if it is not set up.
    fn push_additions(self, class: &'static Class) -> bool {
        let known = self.fetch(Shelf::Types, Type::Class(class).key());
        if known {
            self.raw_get_at(-1, Meta::Extra as i64);
            self.replace(-2);
        } else {
            self.pop(1);
        }
        known
    }

    fn inherit_additions(
        self,
        class: &'static Class,
        from: &'static Class,
        members: c_int,
    ) -> Result<()> {
        let top = self.top();
        if self.push_additions(from) {
            self.push_nil();
            while self.next(top + 1)? {
                if self
                    .text(top + 2)
                    .is_some_and(|name| !has_native_member(class, name))
                {
                    self.push_copy(top + 2);
                    self.push_copy(top + 3);
                    self.raw_set(members)?;
                }
                self.pop(1);
            }
        }
        self.set_top(top);
        Ok(())
    }

    /// `Class.name = value`, which reaches the classes derived from it too.
    fn add_member(self, class: &'static Class) -> Result<c_int> {
        let owner = class.about.name.text;
        let name = self
            .text(2)
            .ok_or_else(|| self.input(2).mismatch("a member's name").in_member(owner))?;
        if is_metamethod(name) {
            let message = format!("{owner}.{name}: only a subclass can have metamethods");
            return Err(Error::of(ErrorKind::Member, message));
        }
        if has_native_member(class, name) {
            let message = format!(
                "{owner}.{name} is native and cannot be replaced; override it in a subclass"
            );
            return Err(Error::of(ErrorKind::Member, message));
        }
        if self.push_additions(class) {
            self.push_copy(3);
            self.set_field(-2, name)?;
        }
        let heirs = self.vm.classes.borrow().clone();
        for heir in heirs
            .into_iter()
            .filter(|it| it.derives_from(class) && !has_native_member(it, name))
        {
            self.set_top(3);
            self.push_metatable_for(Type::Class(heir))?;
            self.raw_get_at(4, Meta::Members as i64);
            self.push_copy(2);
            self.push_nil();
            for &owner in heir.lineage() {
                if self.is_nil(7) && self.push_additions(owner) {
                    self.push_copy(2);
                    self.raw_get(8);
                    self.keep_above(6);
                }
            }
            self.raw_set(5)?;
        }
        Ok(0)
    }

    /// `Class(...)`
    fn construct(self, class: &'static Class) -> Result<c_int> {
        self.vm.state().note_use(&class.about);
        let (constructor, object) = (class.require_constructor()?, class.blank());
        let this = Native::Instance(object.keep());
        self.results(|out| constructor.call(Some(&this), self.args(2), out))?;
        self.push_instance(&object, class).map(|()| 1)
    }

    /// `Class.init(self, ...)`
    fn init(self, class: &'static Class) -> Result<c_int> {
        let name = class.about.name.text;
        let Some(this) = self.native(1)?.filter(|this| class.accepts(this)) else {
            let expected =
                format!("an instance of a subclass first, as in `{name}.init(self, ...)`");
            return Err(self
                .input(1)
                .mismatch(expected)
                .in_member(format_args!("{name}.init")));
        };
        let args = self.args(2);
        if !class.is_interface() {
            return self.results(|out| class.require_constructor()?.call(Some(&this), args, out));
        }
        if args.count() == 0 {
            return Ok(0);
        }
        let message =
            format!("{name} is an interface and takes no arguments; give the subclass an `init`");
        Err(Error::of(ErrorKind::Type, message))
    }

    pub fn is_subclass(self, class: c_int) -> bool {
        let has_parent = self.push_meta(class, Meta::Parent) != ffi::LUA_TNIL;
        self.pop(1);
        has_parent
    }

    /// Replaces the class on top by its parent. A native class has none.
    pub fn ascend(self) -> bool {
        let found = self.push_meta(-1, Meta::Parent) != ffi::LUA_TNIL;
        self.replace(-2);
        found
    }

    pub fn is_instance_of_subclass(self, instance: c_int, subclass: c_int) -> bool {
        let mut found = false;
        self.push_user_value(instance, super::instance::MEMBERS);
        while !found && self.ascend() {
            found = self.same(-1, subclass);
        }
        self.pop(1);
        found
    }

    /// `Class:extend(name, members)`
    fn extend(self) -> Result<c_int> {
        if self.top() > 3 {
            let message = format!(
                "expected a name and a table of members, got {} arguments",
                self.top() - 1
            );
            return Err(Error::of(ErrorKind::Type, message).in_member("extend"));
        }
        self.set_top(3);
        if !self.is_nil(3) && !matches!(self.input(3).peek()?, Peek::Table) {
            return Err(self
                .input(3)
                .mismatch("a table")
                .at_name("members")
                .in_member("extend"));
        }
        self.push_subclass()?;
        let subclass = self.top();
        if !self.is_nil(3) {
            self.push_accessor();
            self.push_nil();
            while self.next(3)? {
                self.call_at(subclass + 1, &[subclass, subclass + 2, subclass + 3], 0)?;
                self.pop(1);
            }
        }
        self.set_top(subclass);
        Ok(1)
    }

    fn push_subclass(self) -> Result<()> {
        let Some(Type::Class(class)) = self.type_at_index(1) else {
            let expected = "a class first; call it with a colon, as in `Class:extend(\"Name\")`";
            return Err(self.input(1).mismatch(expected).in_member("extend"));
        };
        let name = self.text(2).ok_or_else(|| {
            self.input(2)
                .mismatch("string")
                .at_name("name")
                .in_member("extend")
        })?;
        self.vm.state().note_use(&class.about);
        self.push_copy(1);
        if (0..DEEPEST_SUBCLASS).all(|_| self.ascend()) {
            let message = format!("{name} would be over {DEEPEST_SUBCLASS} subclasses deep");
            return Err(Error::of(ErrorKind::Recursion, message));
        }
        let (subclass, meta) = self.push_new_type(Type::Class(class), name)?;
        self.set_meta(meta, Meta::Parent, 1)?;
        self.set_meta(meta, Meta::Members, subclass)?;
        self.push_meta(1, Meta::Members);
        self.set_field(meta, "__index")?;
        self.link_script_fields(subclass, meta, subclass)?;
        self.define(meta, "__call", move |stack| stack.construct_subclass(class))?;
        self.define(meta, "__newindex", move |stack| match stack.text(2) {
            Some(name) if has_native_field(class, name) => {
                let owner = class.about.name.text;
                let message = format!(
                    "{owner}.{name} is a native field, so set it on each instance, in `init`"
                );
                Err(Error::of(ErrorKind::Member, message))
            }
            Some(name) if is_metamethod(name) => {
                stack.admit_metamethod(class, name)?;
                stack.set_top(3);
                stack.raw_set(1).map(|()| 0)
            }
            _ => stack.raw_set(1).map(|()| 0),
        })?;
        let pin = || Ok((self.input(subclass).pin()?, self.identity(subclass).addr()));
        self.vm.state().define_subclass(class, (name, None), pin)?;
        self.set_top(subclass);
        Ok(())
    }

    /// `Subclass(...)`
    fn construct_subclass(self, class: &'static Class) -> Result<c_int> {
        let last_arg = self.top();
        self.reserve(last_arg as usize)?;
        if class.is_interface() {
            self.push_metatable_for(Type::Class(class))?;
            class.check_abstract(&self.name_of_type(1), crate::Language::Lua, |slot| {
                let found = self
                    .push_if_overridden(1, last_arg + 1, slot)
                    .unwrap_or(false);
                self.set_top(last_arg + 1);
                found
            })?;
        }
        let object = class.blank().keep();
        self.push_instance(&object, class)?;
        let instance = self.top();
        self.make_home(instance, 1)?;
        let handler = self.push_handler();
        self.push_text("init")?;
        self.inherited(1);
        self.push_copy(instance);
        (2..=last_arg).for_each(|arg| self.push_copy(arg));
        let vm: Rc<dyn Backend> = self.vm.rc();
        crate::vm::enter(&vm, || self.call(handler, 0))?;
        if object.state() == State::Unbuilt {
            object
                .check_usable()
                .map_err(|error| error.in_member(self.name_of_type(1)))?;
        }
        self.set_top(instance);
        Ok(1)
    }
}
