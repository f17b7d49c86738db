//! How the API's classes, structs, enums, modules and views appear to scripts.

pub(super) mod class;
pub(super) mod enumeration;
pub(super) mod id;
pub(super) mod instance;
pub(super) mod kind;
pub(super) mod member;
pub(super) mod metamethod;
pub(super) mod metatable;
pub(super) mod module;
pub(super) mod printing;
pub(super) mod record;
pub(super) mod unshift;
pub(super) mod variable;
pub(super) mod view;
