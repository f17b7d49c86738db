//! Sharing a Lua, its values and its errors with bindings written by hand with mlua.

use mlua::{FromLua, IntoLua, Lua};

use super::prelude::*;
use crate::binding::receive;
use crate::binding::registry::codec;
use crate::{Handle, Interop, Value, Vm};

impl Vm {
    /// Wraps a Lua that the host made, with whatever bindings it already has.
    ///
    /// The host may keep clones of `lua`. Once the `Vm` is dropped, and on any other thread,
    /// using a native object through them is an error.
    ///
    /// ```
    /// let lua = yaga::mlua::Lua::new();
    /// lua.globals().set("answer", 42)?;
    /// let vm = yaga::Vm::from_lua(lua)?;
    /// assert_eq!(vm.get::<i32>("answer")?, 42);
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If this Lua already has a `Vm`.
    pub fn from_lua(lua: Lua) -> Result<Self> {
        let vm = Interpreter::new(Attachment::new(lua)?, None)?;
        vm.state().has_foreign_bindings.set(true);
        Self::from_backend(vm)
    }

    /// The interpreter, if this is a Lua `Vm` whose Lua is open.
    #[must_use]
    pub fn as_lua(&self) -> Option<&Lua> {
        let vm: &Interpreter = (&**self.backend() as &dyn std::any::Any).downcast_ref()?;
        let lua = Attachment::lua_of(self)?;
        if !vm.state().has_foreign_bindings.replace(true) {
            vm.hook_main_and_task();
        }
        Some(lua)
    }
}

fn to_lua<T: 'static>(value: &T, lua: &Lua) -> mlua::Result<mlua::Value> {
    let write = |stack: Stack<'_>| {
        let codec = codec::<T>(Some(stack.state()))?;
        codec.encode(value).emit(stack.out())
    };
    Ok(Interpreter::with_mlua(lua, (), write)?.1)
}

fn to_rust<T: 'static>(value: mlua::Value, lua: &Lua) -> mlua::Result<T> {
    let read = |stack: Stack<'_>| {
        let value = receive(codec::<T>(Some(stack.state()))?, |sink| {
            sink.accept(stack.input(1))
        });
        stack.set_top(0);
        value
    };
    Ok(Interpreter::with_mlua(lua, value, read)?.0)
}

macro_rules! convertible {
    ($([$($generics:tt)*] $rust:ty),*) => {$(
        impl<$($generics)*> IntoLua for $rust {
            fn into_lua(self, lua: &Lua) -> mlua::Result<mlua::Value> {
                to_lua(&self, lua)
            }
        }

        impl<$($generics)*> FromLua for $rust {
            fn from_lua(value: mlua::Value, lua: &Lua) -> mlua::Result<Self> {
                to_rust(value, lua)
            }
        }
    )*};
}

convertible!([T: ?Sized + 'static] Handle<T>, [] Value, [] Object);

impl<T: 'static> IntoLua for Interop<T> {
    fn into_lua(self, lua: &Lua) -> mlua::Result<mlua::Value> {
        to_lua(&self.0, lua)
    }
}

impl<T: 'static> FromLua for Interop<T> {
    fn from_lua(value: mlua::Value, lua: &Lua) -> mlua::Result<Self> {
        to_rust(value, lua).map(Self)
    }
}

/// The original error is recovered when this is converted back, or escapes from a script.
impl From<Error> for mlua::Error {
    fn from(error: Error) -> Self {
        Self::external(error)
    }
}

impl From<mlua::Error> for Error {
    fn from(error: mlua::Error) -> Self {
        if let Some(ours) = error.downcast_ref::<Self>() {
            return ours.clone();
        }
        match error {
            mlua::Error::CallbackError { cause, .. } => mlua::Error::clone(&cause).into(),
            mlua::Error::SyntaxError { message, .. } => Self::of(ErrorKind::Syntax, message),
            mlua::Error::RuntimeError(message) => Self::of(ErrorKind::Script, message),
            mlua::Error::MemoryError(message) => Self::of(ErrorKind::Memory, message),
            other => Self::new(other),
        }
    }
}

impl Stack<'_> {
    /// The error inside the userdata that mlua raises for a hand-written function.
    pub(super) fn error_from_mlua(self, index: c_int) -> Option<Error> {
        if self.type_at(index) != api::LUA_TUSERDATA {
            return None;
        }
        let lua = self.vm().lua.handle()?;
        // mlua may be on another coroutine, so the value is pinned and passed as an `Object`.
        let pinned = self.input(index).pin().ok()?;
        // For a function that panicked, mlua resumes the panic here.
        match catch_panic(|| Ok(to_lua(&pinned, &lua).ok())) {
            Ok(Some(mlua::Value::Error(error))) => Some((*error).into()),
            Ok(_) => None,
            Err(panic) => Some(panic),
        }
    }
}
