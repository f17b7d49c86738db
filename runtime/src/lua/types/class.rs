//! Classes and their script subclasses.
//!
//! Members are found through one chain of tables: an instance's script fields, its subclass,
//! that one's parents, and last the native class's members, which include all that it inherits.
//! Scripts can fill those tables but not relink them, so a lookup runs no code and cannot fail.

use super::metamethod::is_metamethod;
use crate::binding::{About, Peek};
use crate::handle::State;
use crate::lua::prelude::*;
use crate::vm::{enter, enter_fast};

/// Well below the length at which Lua treats an `__index` chain as a loop, and raises an error.
const MAX_DEPTH: usize = 200;

/// Whether scripts cannot replace this field. They do provide an interface's attributes.
fn has_native_field(class: &'static Class, name: &str) -> bool {
    let mut fields = class.lineage().iter().flat_map(|it| it.fields);
    !class.is_interface() && fields.any(|it| it.about.name.is(name, LUA))
}

pub(crate) fn has_native_member(class: &'static Class, name: &str) -> bool {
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
        let (values, members, meta) = (tables.values, tables.members, tables.meta);
        self.push_table()?;
        self.raw_set_at(values, Meta::Extra as i64)?;
        // The nearest class comes last, so its members win.
        for &owner in class.lineage().iter().rev() {
            self.inherit_additions(class, Type::Class(owner), members)?;
            for method in owner.methods {
                self.push_method(Type::Class(owner), method)?;
                self.set_field(members, &method.about.name.spelled(LUA))?;
            }
        }
        self.define_instance_access(class, values)?;
        let operators: Vec<_> = class.lineage().iter().map(|it| it.operators).collect();
        self.define_operators(values, &operators)?;
        self.define_roles(values, |role| class.role(role))?;
        self.define(members, "init", move |stack| stack.init(class))?;
        self.define(members, "extend", |stack| stack.extend())?;
        self.define_construction::<false>(meta, class, values, move |stack| {
            stack.construct(class)
        })?;
        self.define(meta, "__newindex", move |stack| stack.add_member(class))?;
        self.link_script_fields(meta - 1, meta, members)?;
        self.vm().classes.borrow_mut().push(class);
        Ok(())
    }

    /// Makes the metatable that leads from an instance's script fields to `members`.
    fn link_script_fields(self, class: c_int, meta: c_int, members: c_int) -> Result<()> {
        self.push_sized_table(Meta::Inherited as usize, 1)?;
        let link = self.top();
        self.set_meta(link, Meta::Parent, class)?;
        self.set_meta(link, Meta::Members, members)?;
        self.set_meta(link, Meta::Inherited, members)?;
        self.copy_to_field(link, "__index", members)?;
        self.raw_set_at(meta, Meta::Extra as i64)
    }

    /// Pushes what scripts have added to a class, or nothing if it is not set up.
    fn push_additions(self, class: Type) -> bool {
        let known = self.fetch(Types, class.key());
        if known {
            self.raw_get_at(-1, Meta::Extra as i64);
            self.replace(-2);
        } else {
            self.pop(1);
        }
        known
    }

    /// Copies what scripts have added to `from` into the `members` of `class`.
    fn inherit_additions(self, class: &'static Class, from: Type, members: c_int) -> Result<()> {
        if self.push_additions(from) {
            self.each_key(self.top(), |key| match self.text(key) {
                Some(name) if !has_native_member(class, &name) => self.set_under_key(members),
                _ => Ok(()),
            })?;
            self.pop(1);
        }
        Ok(())
    }

    /// `Class.name = value`, which reaches the classes derived from it too.
    fn add_member(self, class: &'static Class) -> Result<c_int> {
        let owner = class.about.name.text;
        let name = self.text(2);
        let name = &*name.ok_or_else(|| self.bad_argument(2, "a member's name", owner))?;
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
        if self.push_additions(Type::Class(class)) {
            self.copy_to_field(-1, name, 3)?;
        }
        let mut subclasses = self.vm().classes.borrow().clone();
        subclasses.retain(|it| it.derives_from(class) && !has_native_member(it, name));
        for subclass in subclasses {
            self.set_top(3);
            self.push_metatable_for(Type::Class(subclass))?;
            self.raw_get_at(4, Meta::Members as i64);
            self.push_copy(2);
            self.push_nil();
            for &owner in subclass.lineage() {
                if self.is_nil(7) && self.push_additions(Type::Class(owner)) {
                    self.push_copy(2);
                    self.raw_get(8);
                    self.keep_above(6);
                }
            }
            self.raw_set(5)?;
        }
        Ok(0)
    }

    /// `Class(...)`, with an empty wrapper above the arguments.
    fn construct(self, class: &'static Class) -> Result<()> {
        self.state().note_use(&class.about)?;
        // With no handle, the new wrapper is never rooted.
        let (constructor, object) = (class.require_constructor()?, class.blank().into_keep());
        let wrapper = self.top();
        let args = self.some_args(2, wrapper - 2);
        object.as_native(|this| self.results(|out| constructor.call(Some(this), args, out)))?;
        self.set_top(wrapper);
        self.link_instance(&object)
    }

    /// `Class.init(self, ...)`
    fn init(self, class: &'static Class) -> Result<c_int> {
        let name = class.about.name.text;
        let this = match self.instance(1) {
            Some(object) => Some(Native::Instance(object)),
            None => self.native(1)?,
        };
        let Some(this) = this.filter(|this| class.accepts(this)) else {
            let expected =
                format!("an instance of a subclass first, as in `{name}.init(self, ...)`");
            return Err(self.bad_argument(1, &expected, format_args!("{name}.init")));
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
        (self.push_meta(class, Meta::Parent), self.pop(1)).0 != api::LUA_TNIL
    }

    /// Replaces the class on top by its parent. A native class has none.
    pub fn step_to_parent(self) -> bool {
        let found = self.push_meta(-1, Meta::Parent) != api::LUA_TNIL;
        self.replace(-2);
        found
    }

    pub fn is_instance_of_subclass(self, instance: c_int, subclass: c_int) -> bool {
        let mut found = false;
        self.push_user_value(instance, MEMBERS);
        while !found && self.step_to_parent() {
            found = self.same(-1, subclass);
        }
        self.pop(1);
        found
    }

    /// `Class:extend(name, members)`
    fn extend(self) -> Result<c_int> {
        if self.top() > 3 {
            let given = self.top() - 1;
            let message = format!("expected a name and a table of members, got {given} arguments");
            return Err(Error::of(ErrorKind::Type, message).in_member("extend"));
        }
        self.set_top(3);
        if !self.is_nil(3) && !matches!(self.input(3).peek()?, Peek::Table) {
            return Err(self.bad_parameter(3, "a table", "members", "extend"));
        }
        self.push_subclass()?;
        let subclass = self.top();
        if !self.is_nil(3) {
            self.push_accessor();
            let assign = |key| self.call_at(subclass + 1, &[subclass, key, key + 1], 0);
            self.each_key(3, assign)?;
        }
        self.set_top(subclass);
        Ok(1)
    }

    fn push_subclass(self) -> Result<()> {
        let Some(Type::Class(class)) = self.require_type(1)? else {
            let expected = "a class first; call it with a colon, as in `Class:extend(\"Name\")`";
            return Err(self.bad_argument(1, expected, "extend"));
        };
        let name = self.text(2);
        let name = &*name.ok_or_else(|| self.bad_parameter(2, "string", "name", "extend"))?;
        self.state().note_use(&class.about)?;
        self.push_copy(1);
        if (0..MAX_DEPTH).all(|_| self.step_to_parent()) {
            let message = format!("{name} would be over {MAX_DEPTH} subclasses deep");
            return Err(Error::of(ErrorKind::Recursion, message));
        }
        let (subclass, meta) = self.push_new_type(Type::Class(class), name)?;
        self.set_meta(meta, Meta::Parent, 1)?;
        self.set_meta(meta, Meta::Members, subclass)?;
        self.push_meta(1, Meta::Members);
        self.set_meta(meta, Meta::Inherited, self.top())?;
        self.set_field(meta, "__index")?;
        self.link_script_fields(subclass, meta, subclass)?;
        self.push_metatable_for(Type::Class(class))?;
        let construct = move |stack: Stack<'_>| stack.construct_subclass(class);
        self.define_construction::<true>(meta, class, self.top(), construct)?;
        self.define(meta, "__newindex", move |stack| {
            let (owner, name) = (class.about.name.text, stack.text(2).unwrap_or_default());
            if has_native_field(class, &name) {
                let advice = "so set it on each instance, in `init`";
                return Err(error!(Member, "{owner}.{name} is a native field, {advice}"));
            }
            if is_metamethod(&name) {
                stack.allow_metamethod(class, &name)?;
                stack.set_top(3);
            }
            stack.note_method(class, &name);
            stack.raw_set(1).map(|()| 0)
        })?;
        let pin = || Ok((self.input(subclass).pin()?, self.address(subclass)));
        self.state().define_subclass(class, (name, None), pin)?;
        self.set_top(subclass);
        Ok(())
    }

    /// Tells the VM of `Subclass.name = value`, if the value is a script's function.
    fn note_method(self, class: &'static Class, name: &str) {
        let Some(declaration) = self.declaration(3) else {
            return;
        };
        let defines = |name: &str| {
            let _restore = Restore(self, self.top());
            !matches!(self.get_field(1, name), Ok(api::LUA_TNIL))
        };
        let subclass = (&*self.name_of_type(1), self.address(1));
        self.state()
            .note_method(class, subclass, name, defines, || declaration.origin);
    }

    /// `Subclass(...)`, with an empty wrapper above the arguments.
    fn construct_subclass(self, class: &'static Class) -> Result<()> {
        self.state().report_near_misses();
        let instance = self.top();
        self.reserve(instance as usize)?;
        if class.is_interface() {
            class.check_abstract(&self.name_of_type(1), Language::Lua, |slot| {
                let found = self.push_if_overridden(1, instance, slot);
                self.set_top(instance);
                found.unwrap_or(false)
            })?;
        }
        let object = self.link_blank(class)?;
        let handler = self.push_handler();
        self.push_init_name()?;
        self.inherited(1)?;
        self.push_copy(instance);
        (2..instance).for_each(|arg| self.push_copy(arg));
        let (vm, call) = (self.vm().rc(), || self.call(handler, 0));
        enter_fast(&vm, call).unwrap_or_else(|| enter(&(vm as _), call))?;
        self.note_field_count(1, instance);
        if object.state() == State::Unbuilt {
            let usable = object.check_usable();
            usable.map_err(|error| error.in_member(self.name_of_type(1)))?;
        }
        self.set_top(instance);
        Ok(())
    }
}
