//! What is measured, and what a binding must provide for it.

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Does a case's work `n` times. It returns `n`, worked out from what that work gave.
pub type Run<'a> = Box<dyn FnMut(u32) -> Result<f64> + 'a>;

type Prepare<'a> = Box<dyn Fn(&str) -> Result<Run<'a>> + 'a>;

/// The name of the generated bindings.
pub const OURS: &str = "yagagen";

/// One way to give scripts the API of `game.idl`.
pub struct Binding<'a> {
    pub name: &'static str,
    /// Whether it can do a case.
    pub has: fn(&str) -> bool,
    /// Sets a case up, or `empty`, which is only the script's loop.
    pub prepare: Prepare<'a>,
}

impl<'a> Binding<'a> {
    pub fn new(name: &'static str, prepare: impl Fn(&str) -> Result<Run<'a>> + 'a) -> Self {
        Self {
            name,
            has: |_| true,
            prepare: Box::new(prepare),
        }
    }
}

/// The first [`IN_MEAN`] make the geometric mean.
pub const CASES: [&str; 15] = [
    "function",
    "method",
    "get",
    "set",
    "construct",
    "operator",
    "list",
    "override",
    "nested",
    "string",
    "existing",
    "subclass",
    "virtual",
    "frame",
    "sort",
];

pub const IN_MEAN: usize = 8;

/// Whether the case's loop is in native code, so that there is no script loop to subtract.
pub fn is_driven_natively(case: &str) -> bool {
    matches!(case, "override" | "virtual" | "frame")
}
