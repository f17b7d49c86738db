//! What a language implements to compile and run script files.

use super::{Event, SourceText};
use crate::binding::{Argument, Sink};
use crate::handle::Token;
use crate::{Object, Result};

/// What a file is used as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// It runs in the VM's globals.
    Run,
    Module,
    Script,
    /// A `Script` that is read once and dropped.
    Parameters,
}

/// What a file holds.
#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    Source(&'a SourceText),
    /// What [`Scripts::precompile`] gave, in the same version of the language.
    Bytecode(&'a [u8]),
}

/// Compiles script files, and runs them one top-level statement at a time.
///
/// Compiled code and scopes are pinned values, whose content is up to the language.
pub(crate) trait Scripts {
    /// Compiles a file, and returns its code and its outline. With `is_reload`, the code will
    /// replace running code.
    fn compile(
        &self,
        name: &str,
        content: Content<'_>,
        role: Role,
        is_reload: bool,
    ) -> Result<(Object, Vec<Event>)>;

    /// Names the bytecode format. Interpreters that give the same name can run each other's
    /// bytecode.
    fn bytecode_version(&self) -> Result<String>;

    fn precompile(&self, name: &str, source: &SourceText) -> Result<Vec<u8>>;

    /// A scope in which nothing has run yet. Modules make their own.
    fn new_scope(&self, code: Token, role: Role) -> Result<Object>;

    /// Prepares to run statements: all of them, or with `reload` those that a reload picks.
    fn begin_run(&self, scope: Token, code: Token, reload: Option<Token>) -> Result<()>;

    /// Runs a top-level statement, by its index in the outline. Returns whether it ended the file.
    fn run_statement(&self, scope: Token, code: Token, index: usize) -> Result<bool>;

    /// Follows every `begin_run` that succeeded, even if a statement failed.
    fn end_run(&self, scope: Token) -> Result<()>;

    /// Reads one of the scope's own variables or functions. Returns `false` if there is none.
    fn variable(&self, scope: Token, name: &str, result: &mut dyn Sink) -> Result<bool>;

    /// A fast path that calls one of the scope's own functions, and says whether there is one. Returns `None` to
    /// fall back to reading the variable, and pinning its value for the call.
    fn call_variable(
        &self,
        _scope: Token,
        _name: &str,
        _args: &[&dyn Argument],
    ) -> Result<Option<bool>> {
        Ok(None)
    }

    /// The names of the scope's functions whose code is in its own file.
    fn function_names(&self, scope: Token) -> Result<Vec<String>>;

    fn set_variable(&self, scope: Token, name: &str, value: &dyn Argument) -> Result<()>;

    fn result(&self, scope: Token, result: &mut dyn Sink) -> Result<()>;

    /// Reads the file's result or, if that is nil, a map of the data in its public variables.
    fn parameters(&self, scope: Token, result: &mut dyn Sink) -> Result<()>;
}
