//! The ways in which the shared rules differ between languages, as data.
//!
//! Code outside a language's own folder never asks which language it serves. It reads these.

use super::Language;

pub(crate) struct Conventions {
    pub name: &'static str,
    /// The extension of its script files, without the dot.
    pub extension: &'static str,
    /// What follows a module's path in the names of the files that may hold it, in search order.
    pub module_endings: &'static [&'static str],
    /// What starts a comment that lasts to the end of its line.
    #[cfg(feature = "debugger")]
    pub comment: &'static str,
    /// What starts a line that declares a function and runs nothing, if there is such a line.
    #[cfg(feature = "debugger")]
    pub declarations: &'static [&'static str],
    /// Whether a module is named as `a.b`. If not, it is named as `a/b`, with or without its extension.
    pub has_dotted_modules: bool,
    /// The index of a sequence's first element.
    pub first_index: usize,
    /// Whether passing nil is the same as leaving an argument out.
    pub nil_is_omitted: bool,
    /// Whether a string is any sequence of bytes, so that it also serves as binary data.
    pub strings_are_bytes: bool,
    /// Whether integers are `i64`, so that a large `u64` appears as a negative number.
    pub integers_are_signed: bool,
    /// Whether the keys of its maps are always text.
    pub keys_are_text: bool,
    /// Whether it has tuples, and ranges of integers. Scripts can change neither.
    pub has_tuples: bool,
    pub has_ranges: bool,
    /// Whether arguments can be passed by name.
    pub has_keywords: bool,
    /// Whether hand-written bindings take any value as a boolean, and print a float with 14 digits.
    pub has_loose_values: bool,
    /// Whether its booleans are integers too.
    pub booleans_are_numbers: bool,
    /// Whether its lists and maps are references, which two places can share.
    pub shares_containers: bool,
    /// Whether every use of a constant gets the same value. A constant struct is then read-only.
    pub shares_constants: bool,
    /// Whether reading and writing a global can reach Rust, as a module's variable needs.
    pub has_live_globals: bool,
    /// Whether scripts can derive from built-in types, so that a save must check a value's exact type.
    pub subclasses_builtins: bool,
    /// How a subclass of `{class}` calls the native constructor, for error messages.
    pub base_init: &'static str,
    /// The stack that the interpreter may use before its own limit on recursion stops it.
    pub stack_size: usize,
    /// Why it cannot be sandboxed, if it cannot.
    pub no_sandbox: Option<&'static str>,
}

/// For the host's own [`Value`](crate::Value)s. Each language lists where it differs from this.
const HOST: Conventions = Conventions {
    name: "Rust",
    extension: "",
    module_endings: &[],
    #[cfg(feature = "debugger")]
    comment: "//",
    #[cfg(feature = "debugger")]
    declarations: &[],
    has_dotted_modules: true,
    first_index: 0,
    nil_is_omitted: false,
    strings_are_bytes: false,
    integers_are_signed: false,
    keys_are_text: false,
    has_tuples: false,
    has_ranges: false,
    has_keywords: false,
    has_loose_values: false,
    booleans_are_numbers: false,
    shares_containers: false,
    shares_constants: false,
    has_live_globals: true,
    subclasses_builtins: false,
    base_init: "",
    stack_size: crate::sys::stack::RESERVE,
    no_sandbox: None,
};

const LUA: Conventions = Conventions {
    has_loose_values: true,
    name: "Lua",
    extension: "lua",
    #[cfg(feature = "debugger")]
    comment: "--",
    module_endings: &[".lua", "/init.lua"],
    first_index: 1,
    nil_is_omitted: true,
    strings_are_bytes: true,
    integers_are_signed: true,
    shares_containers: true,
    shares_constants: true,
    base_init: "`{class}.init(self, ...)` in the subclass's `init`",
    // Lua's 200 nested C calls.
    stack_size: if cfg!(debug_assertions) { 3 } else { 1 } * (768 << 10),
    ..HOST
};

const PYTHON: Conventions = Conventions {
    has_keywords: true,
    booleans_are_numbers: true,
    name: "Python",
    extension: "py",
    #[cfg(feature = "debugger")]
    comment: "#",
    module_endings: &["/__init__.py", ".py"],
    shares_containers: true,
    shares_constants: true,
    has_live_globals: false,
    has_tuples: true,
    has_ranges: true,
    subclasses_builtins: true,
    base_init: "`super().__init__(...)` in the subclass's `__init__`",
    // 1,000 frames, each under a C function as large as `list.sort`.
    stack_size: 7 << 20,
    no_sandbox: Some("any script can reach the whole process: use Lua or Rhai for mods"),
    ..HOST
};

/// Each Rhai function makes sure of its own stack.
const RHAI: Conventions = Conventions {
    name: "Rhai",
    extension: "rhai",
    #[cfg(feature = "debugger")]
    declarations: &["fn ", "private fn "],
    module_endings: &[".rhai"],
    has_dotted_modules: false,
    integers_are_signed: true,
    keys_are_text: true,
    has_ranges: true,
    base_init: "`this.base.init(...)` in the subclass's `init`",
    ..HOST
};

impl Conventions {
    /// With `None`, those of the host's own values.
    #[inline]
    pub fn of(language: Option<Language>) -> &'static Self {
        match language {
            None => &HOST,
            Some(Language::Lua) => &LUA,
            Some(Language::Python) => &PYTHON,
            Some(Language::Rhai) => &RHAI,
        }
    }
}
