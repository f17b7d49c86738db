//! How the API's classes, structs, enums, modules and views appear to scripts.

pub(super) mod builtin;
pub(super) mod class;
pub(super) mod enumeration;
pub(super) mod field;
pub(super) mod help;
pub(super) mod instance;
pub(super) mod member;
pub(super) mod module;
pub(super) mod operator;
pub(super) mod record;
pub(super) mod role;
pub(super) mod shared;
pub(super) mod untracked;
pub(super) mod view;
