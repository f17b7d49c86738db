//! Rewrites a file so that its top-level variables live in a [`Realm`], and so that a `Script`'s
//! functions see those of their own instance.

use std::collections::BTreeSet;

use rhai::{
    AST, ASTFlags, Dynamic, EvalContext, Expr, Expression, FnCallExpr, ImmutableString, Position,
    Scope, ScriptFuncDef, Shared, Stmt,
};
use smallvec::SmallVec;

use super::Outcome;
use super::bound::{bind, holds_a_function};
use super::current::current;
use super::frame::Values;
use super::node::Node;
use super::realm::{Realm, entry, take};
use super::syntax::{Part, TYPE_OF, block_expr, body_of, node_expr};
use super::value::Ours;

pub(super) type Names = BTreeSet<ImmutableString>;

/// What some code does with variables.
#[derive(Default)]
pub(super) struct Uses {
    /// Those that it does not declare itself.
    pub free: Names,
    pub assigned: Names,
    pub captured: Names,
    /// Whether it can reach a variable that it does not name, as `eval` can.
    pub is_open: bool,
}

impl Uses {
    pub fn add(&mut self, statements: &mut [Stmt]) {
        statements
            .iter_mut()
            .for_each(|it| self.visit(Part::Stmt(it)));
    }

    fn visit(&mut self, part: Part<'_>) {
        match &part {
            Part::Stmt(Stmt::Share(names)) => {
                self.captured
                    .extend(names.iter().map(|it| it.0.name.clone()));
            }
            Part::Stmt(Stmt::Assignment(parts)) => {
                if let Expr::Variable(variable, ..) = &parts.1.lhs {
                    self.assigned.insert(variable.1.clone());
                }
            }
            Part::Stmt(Stmt::FnCall(call, _)) | Part::Expr(Expr::FnCall(call, _)) => {
                self.is_open |=
                    call.capture_parent_scope || matches!(&*call.name, "eval" | "is_def_var");
            }
            Part::Expr(Expr::Variable(parts, ..)) | Part::Link(Expr::Variable(parts, ..))
                if parts.0.is_none() && parts.2.is_empty() =>
            {
                self.free.insert(parts.1.clone());
            }
            _ => {}
        }
        part.children(&mut |child| self.visit(child));
    }
}

/// What is known of a whole file.
pub(super) struct Outline {
    pub file: usize,
    pub is_script: bool,
    /// What its top-level statements do.
    pub top: Uses,
    pub declared: Names,
    /// The variables that its top-level statements may assign or capture. See [`entry`].
    pub tight: Names,
    /// Those that any of its code assigns.
    pub assigned: Shared<Names>,
    pub functions: Names,
}

impl Outline {
    pub fn new(ast: &AST, file: usize, is_script: bool) -> Self {
        let (mut top, mut inner) = (Uses::default(), Uses::default());
        top.add(&mut ast.statements().to_vec());
        if is_script {
            ast.iter_fn_def().for_each(|it| inner.add(&mut body_of(it)));
        }
        let declared = ast.statements().iter().filter_map(|it| match it {
            Stmt::Var(parts, ..) => Some(parts.0.name.clone()),
            _ => None,
        });
        let declared: Names = declared.collect();
        let mut tight = &top.assigned | &top.captured;
        if is_script || top.is_open {
            tight.extend(declared.iter().chain(&top.free).chain(&inner.free).cloned());
        }
        Self {
            file,
            is_script,
            assigned: Shared::new(&top.assigned | &inner.assigned),
            top,
            declared,
            tight,
            functions: ast.iter_fn_def().map(|it| it.name.clone()).collect(),
        }
    }

    /// Adapts the top-level statements, or the body of `function`.
    pub fn adapt(&self, statements: &mut Vec<Stmt>, function: Option<&ScriptFuncDef>) {
        let Some(function) = function else {
            let shared = &self.declared | &self.top.free;
            for mut stmt in std::mem::take(statements) {
                let declaration = self.declaration(&mut stmt);
                self.visit(Part::Stmt(&mut stmt), &shared);
                statements.extend([stmt].into_iter().chain(declaration));
            }
            return;
        };
        if !self.is_script {
            return;
        }
        let mut uses = Uses::default();
        uses.add(statements);
        if uses.is_open {
            uses.free.extend(self.declared.iter().cloned());
        }
        uses.free.retain(|it| !function.params.contains(it));
        for stmt in statements.iter_mut() {
            self.visit(Part::Stmt(stmt), &uses.free);
        }
        if !uses.free.is_empty() {
            let step = Step::Enter {
                free: uses.free.into_iter().collect(),
                params: function.params.to_vec(),
                assigned: Shared::clone(&self.assigned),
            };
            let body = block_expr(std::mem::take(statements));
            statements.push(Stmt::Expr(step.expr([body], Position::NONE).into()));
        }
    }

    /// The statement that follows a top-level `let` or `const`.
    fn declaration(&self, stmt: &mut Stmt) -> Option<Stmt> {
        let Stmt::Var(parts, flags, position) = stmt else {
            return None;
        };
        let step = Step::Declare {
            name: parts.0.name.clone(),
            is_constant: flags.contains(ASTFlags::CONSTANT),
            is_tight: self.tight.contains(&parts.0.name),
            is_definition: is_closure(&parts.1),
        };
        // Rhai would not let the scope's entry be replaced. The cell is read-only instead.
        flags.remove(ASTFlags::CONSTANT);
        Some(Stmt::Expr(step.expr([], *position).into()))
    }

    fn visit(&self, part: Part<'_>, shared: &Names) {
        let expr = match part {
            Part::Expr(expr) => expr,
            // Rhai assigns only through a variable, so a target keeps its root.
            Part::Stmt(Stmt::Assignment(parts)) => {
                if let Expr::Dot(chain, ..) | Expr::Index(chain, ..) = &parts.1.lhs {
                    let root = chain.lhs.clone();
                    self.visit(Part::Link(&mut parts.1.lhs), shared);
                    if let Expr::Dot(chain, ..) | Expr::Index(chain, ..) = &mut parts.1.lhs {
                        chain.lhs = root;
                    }
                }
                return self.visit(Part::Expr(&mut parts.1.rhs), shared);
            }
            other => return other.children(&mut |child| self.visit(child, shared)),
        };
        Part::Expr(expr).children(&mut |child| self.visit(child, shared));
        let position = expr.position();
        if self.is_script && self.makes_a_pointer(expr) {
            *expr = Step::Bind(self.file).expr([expr.take()], position);
        } else if let Expr::FnCall(call, _) = expr
            && self.may_change_its_argument(call, shared)
        {
            let inputs = std::mem::take(&mut call.args);
            *expr = Step::Call(call.name.clone(), position).expr(inputs, position);
        }
    }

    fn makes_a_pointer(&self, expr: &Expr) -> bool {
        match expr {
            Expr::DynamicConstant(value, _) => holds_a_function(value),
            Expr::FnCall(call, _) => call.name == "Fn",
            Expr::Variable(parts, ..) => {
                let is_free = parts.0.is_none() && parts.2.is_empty();
                is_free && self.functions.contains(&parts.1) && !self.declared.contains(&parts.1)
            }
            _ => false,
        }
    }

    fn may_change_its_argument(&self, call: &FnCallExpr, shared: &Names) -> bool {
        let is_ordinary = call.op_token.is_none()
            && !call.is_qualified()
            && !call.capture_parent_scope
            && rhai::is_valid_function_name(&call.name)
            && call.name != TYPE_OF
            && !self.functions.contains(&call.name);
        is_ordinary
            && matches!(call.args.first(), Some(Expr::Variable(parts, ..)) if parts.2.is_empty() && shared.contains(&parts.1))
    }
}

fn is_closure(expr: &Expr) -> bool {
    match expr {
        Expr::DynamicConstant(value, _) => value.is_fnptr(),
        Expr::FnCall(call, _) if call.name == "curry" => call.args.first().is_some_and(is_closure),
        Expr::Stmt(block) => match block.statements().last() {
            Some(Stmt::Expr(last)) => is_closure(last),
            Some(Stmt::FnCall(call, at)) => is_closure(&Expr::FnCall(call.clone(), *at)),
            _ => false,
        },
        _ => false,
    }
}

#[derive(Clone)]
pub(super) enum Step {
    /// Moves the variable that was just defined into the realm.
    Declare {
        name: ImmutableString,
        is_constant: bool,
        is_tight: bool,
        /// Whether a closure is written as its value.
        is_definition: bool,
    },
    /// Evaluates the body of a `Script`'s function with the top-level variables that it names.
    Enter {
        free: Vec<ImmutableString>,
        params: Vec<ImmutableString>,
        assigned: Shared<Names>,
    },
    /// Ties the input's pointers to this file's functions to the instance that is running.
    Bind(usize),
    /// A call such as `push(list, 1)`, to which Rhai would pass a copy of a shared variable.
    Call(ImmutableString, Position),
}

impl Step {
    fn expr(self, inputs: impl IntoIterator<Item = Expr>, position: Position) -> Expr {
        node_expr(Node::Variables(self), inputs, position)
    }

    pub fn run(&self, context: &mut EvalContext, inputs: &[Expression<'_>]) -> Outcome {
        match self {
            Self::Declare {
                name,
                is_constant,
                is_tight,
                is_definition,
            } => {
                let mut value = take(context.scope_mut(), name).flatten();
                if *is_constant {
                    value = value.into_read_only();
                }
                let cell = current()?.declare(&Realm::of(context), name, value, *is_definition);
                if let Some(place) = context.scope_mut().get_mut(name) {
                    *place = entry(cell, *is_tight);
                }
                Ok(Dynamic::UNIT)
            }
            Self::Enter {
                free,
                params,
                assigned,
            } => {
                let (realm, scope) = (Realm::of(context), context.scope_mut());
                // The parser counted on the parameters being last.
                let args: Values = params.iter().map(|it| take(scope, it)).collect();
                for name in free {
                    if let Some(cell) = find(&realm, name, assigned)? {
                        scope.push_dynamic(name.clone(), cell);
                    }
                }
                push_all(scope, params, args);
                context.eval_expression_tree(&inputs[0])
            }
            Self::Bind(file) => {
                let mut value = context.eval_expression_tree(&inputs[0])?.flatten();
                bind(&*current()?, &mut value, *file, &Realm::of(context));
                Ok(value)
            }
            Self::Call(name, position) => call(context, name, inputs).map_err(|mut error| {
                if error.position().is_none() {
                    error.set_position(*position);
                }
                error
            }),
        }
    }
}

pub(super) fn push_all(scope: &mut Scope<'_>, names: &[ImmutableString], values: Values) {
    for (name, value) in names.iter().zip(values) {
        scope.push_dynamic(name.clone(), value);
    }
}

/// A `Script`'s variable, or else the VM's. One that the file assigns becomes its own.
pub(super) fn find(
    realm: &Realm,
    name: &ImmutableString,
    assigned: &Names,
) -> Outcome<Option<Dynamic>> {
    if let Some(cell) = realm.cell(name) {
        return Ok(Some(cell));
    }
    let globals = current()?.globals();
    if assigned.contains(name) {
        if let Some(value) = globals.get(name)? {
            realm.set(name, value)?;
        }
        return Ok(realm.cell(name));
    }
    Ok(globals.cell(name))
}

fn call(context: &mut EvalContext, name: &str, inputs: &[Expression<'_>]) -> Outcome {
    let mut rest = Values::new();
    for input in &inputs[1..] {
        rest.push(context.eval_expression_tree(input)?.flatten());
    }
    let mut first = context.eval_expression_tree(&inputs[0])?;
    let mut libraries = context.iter_namespaces();
    let is_script = libraries.any(|it| it.get_script_fn(name, inputs.len()).is_some());
    drop(libraries);
    if !is_script
        && !first.is_read_only()
        && let Some(mut value) = first.write_lock::<Dynamic>().filter(|it| !it.is::<Ours>())
    {
        let mut args: SmallVec<[_; 6]> = [&mut *value].into_iter().chain(&mut rest).collect();
        return call_native(context, name, true, &mut args);
    }
    rest.insert(0, first.flatten());
    let mut args: SmallVec<[_; 6]> = rest.iter_mut().collect();
    if !is_script {
        return call_native(context, name, false, &mut args);
    }
    // The function must not see its caller's variables.
    let (engine, mut scope, mut caches) = (context.engine(), Scope::new(), rhai::Caches::new());
    let global = context.global_runtime_state_mut();
    EvalContext::new(engine, global, &mut caches, &mut scope, None)
        .call_fn_raw(name, false, false, &mut args)
}

/// Rhai does not tell `on_missing_function` of such a call.
fn call_native(
    context: &mut EvalContext,
    name: &str,
    is_ref_mut: bool,
    args: &mut super::Given<'_>,
) -> Outcome {
    let result = context.call_native_fn_raw(name, is_ref_mut, args);
    result.inspect_err(|_| super::wording::note_failed_call(name, args))
}
