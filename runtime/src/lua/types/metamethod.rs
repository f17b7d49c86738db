//! The metamethods of script subclasses.
//!
//! All instances of a native class share one metatable. When a subclass first defines a
//! metamethod, that table gets a dispatcher for it, so other classes pay nothing.

use crate::lua::prelude::*;

/// Those that Lua takes from either operand.
const BINARY: [&str; 16] = [
    "__add", "__sub", "__mul", "__div", "__mod", "__pow", "__idiv", "__band", "__bor", "__bxor",
    "__shl", "__shr", "__concat", "__eq", "__lt", "__le",
];
const UNARY: &str = "__unm __bnot __len __call __close __pairs __tostring";
/// Those that Rust looks for itself, or refuses.
const OTHERS: [&str; 5] = ["__index", "__newindex", "__gc", "__mode", "__metatable"];

pub(crate) fn is_metamethod(name: &str) -> bool {
    BINARY.contains(&name) || UNARY.split(' ').any(|it| it == name) || OTHERS.contains(&name)
}

impl Stack<'_> {
    /// Prepares `class` for a subclass's metamethod.
    pub fn allow_metamethod(self, class: &'static Class, name: &str) -> Result<()> {
        let refuse = |why: &str| Err(error!(Member, "{name}: {why}"));
        match name {
            "__index" | "__newindex" => self.vm().has_fallbacks.set(true),
            "__gc" if self.state().limits.sandboxed.get() => {
                return refuse("a sandbox does not allow it");
            }
            "__gc" => self.vm().has_finalizers.set(true),
            "__mode" | "__metatable" => return refuse("it is for tables, and an instance is none"),
            _ => {
                self.push_metatable_for(Type::Class(class))?;
                let (meta, mark) = (self.top(), format!("dispatches {name}"));
                if self.get_field(meta, &mark)? == api::LUA_TNIL {
                    let handler = self.start_glue(include_str!("../glue/metamethod.lua"))?;
                    self.push_copy(meta);
                    self.push_text(name)?;
                    self.push_bool(BINARY.contains(&name));
                    self.push_function(0, find)?;
                    self.push_function(0, lacks)?;
                    self.call(handler, 0)?;
                    self.push_bool(true);
                    self.set_field(meta, &mark)?;
                }
            }
        }
        Ok(())
    }

    /// Pushes what the script class of the instance at index 1 has under `name`, and returns its type.
    fn push_class_member(self, name: &str) -> Result<c_int> {
        self.push_user_value(1, MEMBERS);
        if self.push_meta(-1, Meta::Members) == api::LUA_TNIL {
            return Ok(api::LUA_TNIL);
        }
        self.push_text(name)?;
        self.inherited(-2)
    }

    /// Pushes what a subclass's `__index` has for a key that the instance lacks.
    pub fn run_script_index(self) -> Result<()> {
        match self.push_class_member("__index")? {
            api::LUA_TNIL => Ok(()),
            api::LUA_TFUNCTION => self.call_at(self.top(), &[1, 2], 1),
            _ => {
                self.push_copy(2);
                self.index(self.top() - 1)
            }
        }
    }

    /// Gives a new field to a subclass's `__newindex`, and returns whether there is one. `rawset`
    /// takes only tables, so an assignment that the metamethod makes itself is a plain one.
    pub fn run_script_newindex(self) -> Result<bool> {
        let (token, assigning) = (self.token(1), &self.vm().assigning);
        let kind = self.push_class_member("__newindex")?;
        if kind == api::LUA_TNIL || assigning.borrow().contains(&token) {
            return Ok(false);
        }
        let member = self.top();
        assigning.borrow_mut().push(token);
        let outcome = if kind == api::LUA_TFUNCTION {
            self.call_at(member, &[1, 2, 3], 0)
        } else {
            self.push_accessor();
            self.call_at(member + 1, &[member, 2, 3], 0)
        };
        assigning.borrow_mut().pop();
        outcome.map(|()| true)
    }

    pub fn run_script_finalizer(self) -> Result<()> {
        match self.push_class_member("__gc")? {
            api::LUA_TNIL => Ok(()),
            _ => self.call_at(self.top(), &[1], 0),
        }
    }
}

/// `find(value, name)` gives a script's metamethod for the value, or else nil and a native one.
fn find(stack: Stack<'_>) -> Result<c_int> {
    let name = &*stack.text(2).unwrap_or_default();
    if stack.kind(1) != Some(Kind::Entry) {
        return stack.push_metafield(1, name).map(|_| 1);
    }
    if stack.vm().registry.object(stack.token(1)).is_none() {
        stack.push_nil();
    } else if stack.push_class_member(name)? != api::LUA_TNIL {
        return Ok(1);
    }
    if stack.push_metafield(1, &format!("native {name}"))? == api::LUA_TNIL
        && !stack.has_metafield(1, &format!("dispatches {name}"))
    {
        stack.pop(1);
        stack.push_metafield(1, name)?;
    }
    Ok(2)
}

/// `lacks(value, name)` raises the error for a value that has no such metamethod.
fn lacks(stack: Stack<'_>) -> Result<c_int> {
    let owner = stack.input(1).type_name();
    let name = stack.text(2).unwrap_or_default();
    Err(error!(Type, "this {owner} has no `{name}`"))
}
