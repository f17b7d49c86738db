//! rapier2d for games that boot in Python or Lua.

#![forbid(unsafe_code)]

pub mod physics;

#[cfg(feature = "python")]
yaga::python_module!(physics, physics::module());

#[cfg(feature = "lua")]
yaga::lua_module!(physics, physics::module());
