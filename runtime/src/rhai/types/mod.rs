//! How the API's classes, structs, enums, modules and views appear to scripts.

pub(super) mod class;
pub(super) mod enumeration;
pub(super) mod instance;
pub(super) mod member;
pub(super) mod module;
pub(super) mod operator;
pub(super) mod printing;
pub(super) mod record;
pub(super) mod role;
pub(super) mod view;
pub(super) mod view_functions;
