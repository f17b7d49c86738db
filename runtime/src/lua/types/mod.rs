//! How the API's classes, structs, enums, modules and views appear to scripts.

pub(super) mod class;
pub(super) mod deferred;
pub(super) mod enumeration;
pub(super) mod instance;
pub(super) mod member;
pub(super) mod metamethod;
pub(super) mod metatable;
pub(super) mod module;
pub(super) mod record;
pub(super) mod role;
pub(super) mod unshift;
pub(super) mod view;
