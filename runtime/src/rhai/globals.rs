//! Modules that are installed into the globals.
//!
//! A Rhai function sees no variable from outside, and a closure refuses to capture one that is
//! not in its scope. So each use of such a name is found when a script is compiled. The script's
//! own variables and functions come first.

use std::collections::HashMap;
use std::mem::replace;

use rhai::{
    AST, Dynamic, EvalAltResult, EvalContext, Expr, Expression, FnCallExpr, Ident, ImmutableString,
    Position, Stmt,
};

use super::current::native;
use super::library::Library;
use super::module::Path;
use super::node::{Node, Place};
use super::rewrite::{capture_by_name, root};
use super::syntax::{Part, block_expr, node_expr};
use super::vm::Runtime;
use super::{Outcome, RHAI};
use crate::Result;
use crate::api::{Globals, Item, ModuleDef, TAKEN};

/// The namespace of global functions among the library's paths. No script can write it.
const NAMESPACE: &str = "the globals";

/// The global constants and types. A constant's value is in its path.
pub(super) type Values = HashMap<ImmutableString, (Path, Dynamic)>;

impl Globals for Runtime {
    fn objection(&self, name: &str, _: &Item) -> Result<Option<&'static str>> {
        let is_named = |it: rhai::FuncInfo<'_>| {
            (it.namespace.is_empty() && it.metadata.name == name).then_some(())
        };
        // Rhai's own functions do not count: they stay in reach as methods, as in `x.log()`.
        // The `sleep` among the host's is ours.
        let is_hosts = name != "sleep"
            && !self
                .engine()?
                .collect_fn_metadata(None, is_named, false)
                .is_empty();
        Ok((is_hosts || self.global(name)?.is_some()).then_some(TAKEN))
    }

    fn expose(&self, table: &'static ModuleDef) -> Result<()> {
        let mut engine = self.engine_mut()?;
        let library = &mut *self.library.borrow_mut();
        let own = table.about.name.spelled(RHAI);
        let (module, prefix) = (library.installed[&*own].clone(), format!("{own}::"));
        let inside = library.paths.iter().filter_map(|(name, path)| {
            Some((name.strip_prefix(&prefix)?.to_owned(), path.clone()))
        });
        for (name, path) in inside.collect::<Vec<_>>() {
            if name.contains("::") {
                library.paths.insert(name, path);
                continue;
            }
            if let Some(value) = module.get_var(&name) {
                library
                    .globals
                    .insert(name.as_str().into(), (path.clone(), value));
            }
            library.paths.insert(format!("{NAMESPACE}::{name}"), path);
        }
        for (name, inner) in module.iter_sub_modules() {
            engine.register_static_module(name, inner.clone());
        }
        library.has_globals = true;
        Ok(())
    }
}

/// What code does with a global's name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Assign,
    /// A closure captures it, because Rhai takes any unknown name for a variable.
    Capture,
}

/// What a closure captures in place of a global, so that each use gets a value of its own.
#[derive(Clone)]
struct Uncaptured;

#[derive(Clone)]
pub(super) struct Binding {
    name: ImmutableString,
    path: Path,
    value: Dynamic,
    usage: Use,
}

impl Binding {
    /// Evaluates `input` with the global as a variable, unless the script has one of that name.
    pub fn run(&self, context: &mut EvalContext, input: &Expression<'_>) -> Outcome {
        let own = context.scope().get(&self.name);
        if own.is_some_and(|it| it.read_lock::<Uncaptured>().is_none()) {
            return context.eval_expression_tree(input);
        }
        let value = match self.usage {
            Use::Capture => Dynamic::from(Uncaptured),
            Use::Assign => {
                let name = self.name.to_string();
                return Err(
                    EvalAltResult::ErrorAssignmentToConstant(name, input.position()).into(),
                );
            }
            Use::Read => native(|vm| {
                self.path.note_use(vm);
                match self.path.constant {
                    Some(constant) => Ok(vm.make(|out| constant.get(out))?),
                    None => Ok(self.value.clone()),
                }
            })?,
        };
        let mut inner = context.new_frame().rewind_scope(true);
        inner.scope_mut().push_dynamic(self.name.clone(), value);
        // One more variable puts off the positions that the parser worked out.
        let by_name = replace(
            &mut inner.global_runtime_state_mut().always_search_scope,
            true,
        );
        let result = inner.eval_expression_tree(input);
        inner.global_runtime_state_mut().always_search_scope = by_name;
        result
    }
}

/// Points the uses of globals in one script at them.
pub(super) struct Binder<'a> {
    library: &'a Library,
    ast: &'a AST,
    place: &'a Place,
    /// Whether the last statement shared variables for the closure that the next one makes.
    is_capturing: bool,
}

impl<'a> Binder<'a> {
    pub fn new(library: &'a Library, ast: &'a AST, place: &'a Place) -> Self {
        Self {
            library,
            ast,
            place,
            is_capturing: false,
        }
    }

    pub fn visit(&mut self, part: Part<'_>) {
        match part {
            Part::Stmt(stmt) => self.stmt(stmt),
            Part::Expr(expr) => self.expr(expr),
            Part::Link(link) => self.inside(link),
        }
    }

    /// Visits what is in an expression, apart from the variable that a chain starts with.
    fn inside(&mut self, expr: &mut Expr) {
        let mut skip = root(expr).is_some_and(|it| matches!(it, Expr::Variable(..)));
        Part::Link(expr).children(&mut |child| {
            if !replace(&mut skip, false) {
                self.visit(child);
            }
        });
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        if let Stmt::FnCall(call, position) = stmt {
            *stmt = Stmt::Expr(Expr::FnCall(call.clone(), *position).into());
        }
        Part::Stmt(stmt).children(&mut |child| self.visit(child));
        let uses: Vec<_> = match stmt {
            Stmt::Share(names) => {
                self.is_capturing = true;
                let unknown = names.iter().filter(|it| it.1.is_none());
                unknown
                    .filter_map(|it| self.binding(&it.0.name, Use::Capture))
                    .collect()
            }
            Stmt::Assignment(parts) => {
                let whole = self.variable(&parts.1.lhs, Use::Assign);
                let part = root(&mut parts.1.lhs).and_then(|it| self.variable(it, Use::Read));
                // A class takes new members, but a write into a constant would be lost.
                let part = part.map(|it| match it.path.constant {
                    Some(_) => Binding {
                        usage: Use::Assign,
                        ..it
                    },
                    None => it,
                });
                whole.into_iter().chain(part).collect()
            }
            _ => return,
        };
        if !uses.is_empty() {
            let position = stmt.position();
            let mut expr =
                Expr::Stmt(rhai::StmtBlock::new([stmt.take()], position, position).into());
            self.bind(&mut expr, uses);
            *stmt = Stmt::Expr(block_expr([Stmt::Expr(expr.into())]).into());
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        let uses: Vec<_> = match expr {
            Expr::FnCall(call, _) if replace(&mut self.is_capturing, false) => call
                .args
                .iter()
                .filter_map(|it| self.variable(it, Use::Capture))
                .collect(),
            _ => {
                self.inside(expr);
                if let Expr::FnCall(call, position) = expr {
                    self.qualify(call, *position);
                }
                let first = root(expr).and_then(|it| self.variable(it, Use::Read));
                Vec::from_iter(first.or_else(|| self.variable(expr, Use::Read)))
            }
        };
        self.bind(expr, uses);
    }

    fn bind(&self, expr: &mut Expr, uses: Vec<Binding>) {
        let position = expr.position();
        for binding in uses {
            capture_by_name(Part::Expr(expr));
            let warns = !binding.path.deprecated.is_empty();
            *expr = node_expr(Node::Global(binding), [expr.take()], position);
            if warns {
                let at = Node::At(self.place.name.clone(), position);
                *expr = node_expr(at, [expr.take()], position);
            }
        }
    }

    fn variable(&self, expr: &Expr, usage: Use) -> Option<Binding> {
        match expr {
            // The parser knows where a local variable is.
            Expr::Variable(parts, ..) if parts.0.is_none() && parts.2.is_empty() => {
                self.binding(&parts.1, usage)
            }
            _ => None,
        }
    }

    fn binding(&self, name: &ImmutableString, usage: Use) -> Option<Binding> {
        let ((path, value), name) = (self.library.globals.get(name)?.clone(), name.clone());
        Some(Binding {
            name,
            path,
            value,
            usage,
        })
    }

    fn qualify(&self, call: &mut FnCallExpr, pos: Position) {
        // The name is reserved, so an engine's own `print` has an underscore.
        let name = if call.name == "print" {
            "print_"
        } else {
            &call.name
        };
        let path = self.library.paths.get(&format!("{NAMESPACE}::{name}"));
        let is_scripts = || {
            self.ast.iter_fn_def().any(|it| it.name == name)
                || (self.place.file == 0 && self.library.has_function(name))
        };
        if !call.is_qualified() && path.is_some_and(|it| it.target.is_some()) && !is_scripts() {
            call.name = name.into();
            let name = NAMESPACE.into();
            call.namespace.path.push(Ident { name, pos });
        }
    }
}
