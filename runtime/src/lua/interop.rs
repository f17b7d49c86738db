//! Living beside bindings that are written by hand with mlua.

use std::any::Any;
use std::ffi::c_int;
use std::rc::Rc;

use mlua::{FromLua, IntoLua, IntoLuaMulti, Lua};

use super::ffi::stack::Stack;
use super::ffi::trampoline::Gate;
use super::ffi::version::ffi;
use super::vm::Interpreter;
use crate::backend::Backend;
use crate::binding::registry::codec;
use crate::binding::{Argument, receive};
use crate::sys::catch_panic;
use crate::vm::enter;
use crate::{Error, ErrorKind, Handle, Interop, Object, Result, Value, Vm};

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
        let vm = Interpreter::new(lua)?;
        vm.state().has_foreign_bindings.set(true);
        Self::from_backend(vm)
    }

    /// The interpreter, if this is a Lua `Vm` whose Lua is open.
    #[must_use]
    pub fn as_lua(&self) -> Option<&Lua> {
        let vm: &Interpreter = (&**self.backend() as &dyn Any).downcast_ref()?;
        if vm.gate.get().is_null() {
            return None;
        }
        vm.state().has_foreign_bindings.set(true);
        // SAFETY: the Lua is open, and no Rust frame that could use it outlasts `lua_close`.
        if let Some(lua) = unsafe { vm.landlord.get().as_ref() } {
            return Some(lua);
        }
        // SAFETY: only `close` changes the cell, and only once this `Vm` has been dropped.
        unsafe { vm.lua.try_borrow_unguarded() }.ok()?.as_ref()
    }
}

/// Runs `body` on a stack that holds only `args`. It leaves at most one value there.
fn on_stack<T>(
    lua: &Lua,
    args: impl IntoLuaMulti,
    body: impl FnOnce(Stack<'_>) -> Result<T>,
) -> Result<(T, mlua::Value)> {
    let mut found = None;
    // SAFETY: the closure owns nothing, and mlua runs it as a protected C function.
    unsafe {
        lua.exec_raw::<()>((), |state| {
            found = Gate::find(state).map(|gate| gate.vm().map(Interpreter::rc))
        })?;
    }
    let vm = found
        .ok_or_else(|| Error::new("this Lua has no `Vm`: wrap it with `Vm::from_lua`"))?
        .map_err(|refusal| Error::of(ErrorKind::Gone, refusal.to_string_lossy()))?;
    enter(&(Rc::clone(&vm) as Rc<dyn Backend>), || {
        let mut result = None;
        // SAFETY: nothing in the closure raises or unwinds, and mlua holds its lock.
        let value = unsafe {
            lua.exec_raw(args, |state| {
                let stack = Stack { vm: &vm, state };
                let convert = || stack.restore_if_lifted().and_then(|()| body(stack));
                if result.insert(catch_panic(convert)).is_err() {
                    stack.set_top(0);
                }
            })?
        };
        Ok((
            result.ok_or_else(|| Error::new("mlua did not run the conversion"))??,
            value,
        ))
    })
}

fn to_lua<T: 'static>(value: &T, lua: &Lua) -> mlua::Result<mlua::Value> {
    Ok(on_stack(lua, (), |stack| {
        codec::<T>(Some(stack.vm.state()))?
            .encode(value)
            .emit(stack.out())
    })?
    .1)
}

fn to_rust<T: 'static>(value: mlua::Value, lua: &Lua) -> mlua::Result<T> {
    let read = |stack: Stack<'_>| {
        let value = receive(codec::<T>(Some(stack.vm.state()))?, |sink| {
            sink.accept(stack.input(1))
        });
        stack.set_top(0);
        value
    };
    Ok(on_stack(lua, value, read)?.0)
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

/// The error is the same again when it converts back, or leaves the script.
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
        if self.type_at(index) != ffi::LUA_TUSERDATA {
            return None;
        }
        let lua = self.vm.lua.borrow().clone()?;
        // mlua may be on another coroutine, so the value goes by way of a pin.
        let pinned = self.input(index).pin().ok()?;
        // For a function that panicked, mlua resumes the panic here.
        match catch_panic(|| Ok(to_lua(&pinned, &lua).ok())) {
            Ok(Some(mlua::Value::Error(error))) => Some((*error).into()),
            Ok(_) => None,
            Err(panic) => Some(panic),
        }
    }
}
