//! Adapts a parsed script where Rhai's own rules would lose a write or refuse a fair call.
//!
//! - The names of its properties and methods are gathered, to be registered.
//! - A property in the middle of a chain is marked, so that a write-back is known as one.
//! - A native value in a captured variable is used through a copy of its handle. Rhai would lock
//!   the variable, and any override or closure that uses it would be a "data race".
//! - An installed function is called directly. Rhai would try every mix of typed and `Dynamic`
//!   parameters on each call.
//! - A function's body checks the stack, and sees its own file wherever it is called from.
//! - A `fn` does not take over a native value's method of the same name.

use std::collections::{BTreeSet, HashMap};

use rhai::{
    AST, ASTFlags, BinaryExpr, Expr, FlowControl, FnAccess, FnCallExpr, ImmutableString, Namespace,
    Position, ScriptFuncDef, Shared, Stmt,
};

use super::Outcome;
use super::bound::{Bodies, Body};
use super::library::Library;
use super::member::{MID_CHAIN, Usage};
use super::module::{MOST_ARGUMENTS, Path};
use super::node::{Node, Place, receiver_expr};
use super::report::may_report;
use super::shorten::shorten;
use super::syntax::{Part, Templates, block, block_expr, body_of, node_expr};
use super::value::TYPE_NAME;
use super::variables::Outline;

/// Each unlocked chain is there twice, so chains in its arguments double again.
const MOST_DOUBLINGS: usize = 6;

pub(super) struct Rewritten {
    /// One block.
    pub statements: Expr,
    /// For a `Script`, its functions as relays run them.
    pub bodies: Bodies,
    pub functions: Vec<Shared<ScriptFuncDef>>,
}

struct Rewriter<'a> {
    library: &'a mut Library,
    templates: &'a Templates,
    place: &'a Place,
    /// The variables that a closure may have captured.
    captured: BTreeSet<ImmutableString>,
    /// The installed module that each imported name always stands for, if there is one.
    aliases: HashMap<ImmutableString, Option<String>>,
}

pub(super) fn rewrite(
    ast: &AST,
    place: &Place,
    outline: &Outline,
    library: &mut Library,
    templates: &mut Templates,
) -> Outcome<Rewritten> {
    let mut statements = ast.statements().to_vec();
    let mut bodies: Vec<_> = ast.iter_fn_def().map(|it| (it, body_of(it))).collect();
    if library.has_globals {
        let mut binder = super::globals::Binder::new(library, ast, place);
        let all = statements
            .iter_mut()
            .chain(bodies.iter_mut().flat_map(|it| &mut it.1));
        all.for_each(|stmt| binder.visit(Part::Stmt(stmt)));
    }
    let earlier = &library.files[place.file].imports;
    let aliases = earlier
        .iter()
        .map(|(alias, _)| (alias.clone(), None))
        .collect();
    let mut rewriter = Rewriter {
        library,
        templates,
        place,
        captured: outline.tight.clone(),
        aliases,
    };
    for stmt in statements
        .iter_mut()
        .chain(bodies.iter_mut().flat_map(|it| &mut it.1))
    {
        rewriter.survey(Part::Stmt(stmt));
    }
    for stmt in &mut statements {
        rewriter.stmt(stmt, true);
    }
    for stmt in bodies.iter_mut().flat_map(|it| &mut it.1) {
        rewriter.stmt(stmt, false);
    }

    outline.adapt(&mut statements, None);
    library.guard().statements(&mut statements);
    for stmt in &mut statements {
        shorten(library, Part::Stmt(stmt));
    }
    let (mut functions, mut relayed) = (Vec::new(), Bodies::new());
    for (function, mut body) in bodies {
        outline.adapt(&mut body, Some(function));
        let mut body = library.guard().body(block_expr(body));
        shorten(library, Part::Expr(&mut body));
        let body = Node::Body(body.into(), place.clone());
        if place.is_script && function.this_type.is_none() {
            let (params, node) = (function.params.to_vec(), body.clone());
            library.add_relays(templates, params.len())?;
            let versions = relayed.entry(function.name.clone()).or_default();
            versions.push(Body { params, node }.into());
        }
        functions.push(templates.with_body(function, body.clone())?.into());
        // Rhai prefers a method that is declared for the type of `this`.
        if function.this_type.is_none() && rhai::is_valid_identifier(&function.name) {
            let node = Node::Method(body.into(), function.name.clone(), function.params.to_vec());
            let mut method = templates.with_body(function, node)?;
            (method.this_type, method.access) = (Some(TYPE_NAME.into()), FnAccess::Private);
            functions.insert(0, method.into());
        }
    }
    Ok(Rewritten {
        statements: block_expr(statements),
        bodies: relayed,
        functions,
    })
}

/// What a chain of properties, indexes and method calls starts with.
pub(super) fn root(chain: &mut Expr) -> Option<&mut Expr> {
    match chain {
        Expr::Dot(parts, ..) | Expr::Index(parts, ..) => Some(&mut parts.lhs),
        _ => None,
    }
}

/// Rhai can be told to find variables by name, but that does not cover the ones it captures.
pub(super) fn capture_by_name(mut part: Part<'_>) {
    if let Part::Stmt(Stmt::Share(names)) = &mut part {
        names.iter_mut().for_each(|it| it.1 = None);
    }
    part.children(&mut capture_by_name);
}

fn calls_a_method(link: &Expr) -> bool {
    match link {
        Expr::Dot(parts, ..) | Expr::Index(parts, ..) => {
            calls_a_method(&parts.lhs) || calls_a_method(&parts.rhs)
        }
        other => matches!(other, Expr::MethodCall(..)),
    }
}

impl Rewriter<'_> {
    fn survey(&mut self, part: Part<'_>) {
        match &part {
            Part::Stmt(Stmt::Share(names)) => self
                .captured
                .extend(names.iter().map(|it| it.0.name.clone())),
            Part::Stmt(Stmt::Import(parts, _)) => {
                let module = match &parts.0 {
                    Expr::StringConstant(name, _) => Some(name.to_string()),
                    _ => None,
                };
                let module = module.filter(|it| self.library.installed.contains_key(it));
                let known = self
                    .aliases
                    .entry(parts.1.name.clone())
                    .or_insert(module.clone());
                known.take_if(|known| Some(&*known) != module.as_ref());
            }
            _ => {}
        }
        part.children(&mut |child| self.survey(child));
    }

    /// Rewrites what is inside `part`. Like the others, it returns how often that was doubled.
    fn children(&mut self, part: Part<'_>) -> usize {
        let mut doublings = 0;
        part.children(&mut |child| {
            doublings = doublings.max(match child {
                Part::Stmt(stmt) => self.stmt(stmt, false),
                Part::Expr(expr) => self.expr(expr),
                Part::Link(link) => self.link(link),
            });
        });
        doublings
    }

    /// `expr`, marked as the place that messages come from.
    fn at(&self, expr: Expr, position: Position) -> Expr {
        node_expr(
            Node::At(self.place.name.clone(), position),
            [expr],
            position,
        )
    }

    fn stmt(&mut self, stmt: &mut Stmt, is_top_level: bool) -> usize {
        let reports = match stmt {
            Stmt::Assignment(parts) => may_report(&mut parts.1.lhs, self.library),
            _ => false,
        };
        let position = stmt.position();
        let doublings = self.adapt_stmt(stmt, is_top_level);
        if reports {
            *stmt = Stmt::Expr(self.at(block_expr([stmt.take()]), position).into());
        }
        doublings
    }

    fn expr(&mut self, expr: &mut Expr) -> usize {
        let path = match expr {
            Expr::FnCall(call, _) => self.resolve(&call.namespace, &call.name),
            Expr::Variable(parts, ..) => self.resolve(&parts.2, &parts.1),
            _ => None,
        };
        let reports =
            path.is_some_and(|it| !it.deprecated.is_empty()) || may_report(expr, self.library);
        let position = expr.position();
        let doublings = self.adapt_expr(expr);
        if reports {
            *expr = self.at(expr.take(), position);
        }
        doublings
    }

    fn adapt_stmt(&mut self, stmt: &mut Stmt, is_top_level: bool) -> usize {
        if let Stmt::FnCall(call, position) = stmt {
            *stmt = Stmt::Expr(Expr::FnCall(call.clone(), *position).into());
        }
        // Rhai assigns only through a variable.
        let target = match stmt {
            Stmt::Assignment(parts) => root(&mut parts.1.lhs).cloned(),
            _ => None,
        };
        let doublings = self.children(Part::Stmt(stmt));
        match (&mut *stmt, target) {
            (Stmt::Import(parts, position), _) => {
                let alias = is_top_level.then(|| parts.1.name.clone());
                parts.0 = node_expr(
                    Node::Import(self.place.clone(), alias),
                    [parts.0.take()],
                    *position,
                );
            }
            (Stmt::Assignment(parts), Some(variable)) => {
                root(&mut parts.1.lhs)
                    .into_iter()
                    .for_each(|root| *root = variable.clone());
                if self.is_captured(&variable) && doublings < MOST_DOUBLINGS {
                    let (mut parts, position) = (parts.clone(), variable.position());
                    let receiver = receiver_expr(position);
                    root(&mut parts.1.lhs)
                        .into_iter()
                        .for_each(|root| *root = receiver.clone());
                    let mut unlocked = Stmt::Assignment(parts);
                    capture_by_name(Part::Stmt(&mut unlocked));
                    let inputs = [variable.clone(), block_expr([unlocked])];
                    *stmt = self.if_native(
                        variable,
                        node_expr(Node::Unlocked, inputs, position),
                        stmt.take(),
                    );
                    return doublings + 1;
                }
            }
            _ => {}
        }
        doublings
    }

    fn adapt_expr(&mut self, expr: &mut Expr) -> usize {
        let doublings = self.link(expr);
        let position = expr.position();
        match expr {
            Expr::FnCall(call, _) if call.is_qualified() => {
                if let Some(path) = self
                    .resolve(&call.namespace, &call.name)
                    .filter(|it| it.target.is_some())
                {
                    let inputs = std::mem::take(&mut call.args)
                        .into_iter()
                        .chain([Expr::Unit(position)]);
                    let node = match path.target {
                        Some(super::module::Target::Wait(_)) => Node::Wait(path, position),
                        _ => Node::Call(path),
                    };
                    *expr = node_expr(node, inputs, position);
                }
            }
            Expr::FnCall(call, _) if call.args.len() == 1 => self.redirect_type_of(call, 0),
            Expr::Variable(parts, ..) if !parts.2.is_empty() => {
                let needs_us = |path: &Path| path.constant.is_some() || !path.deprecated.is_empty();
                if let Some(path) = self.resolve(&parts.2, &parts.1).filter(needs_us) {
                    *expr = node_expr(Node::Read(path), [expr.take()], position);
                }
            }
            Expr::Dot(parts, ..) | Expr::Index(parts, ..)
                if self.is_captured(&parts.lhs)
                    && calls_a_method(&parts.rhs)
                    && doublings < MOST_DOUBLINGS =>
            {
                let (variable, mut unlocked) = (parts.lhs.clone(), expr.clone());
                // The value of a block is a copy.
                root(&mut unlocked)
                    .into_iter()
                    .for_each(|root| *root = block_expr([Stmt::Expr(root.take().into())]));
                *expr = block_expr([self.if_native(
                    variable,
                    unlocked,
                    Stmt::Expr(expr.take().into()),
                )]);
                return doublings + 1;
            }
            _ => {}
        }
        doublings
    }

    fn link(&mut self, link: &mut Expr) -> usize {
        let doublings = self.children(Part::Link(link));
        match link {
            Expr::Property(names, _) => self.library.add_usage(Usage(names.2.clone(), None)),
            Expr::MethodCall(call, _) if call.name == "type_of" && call.args.is_empty() => {
                self.redirect_type_of(call, 1);
            }
            // With its receiver it has too many. Only installing registers such a usage.
            Expr::MethodCall(call, _) if call.args.len() >= MOST_ARGUMENTS => {
                let longest = Usage(call.name.clone(), Some(MOST_ARGUMENTS));
                if self.library.has_usage(&longest) {
                    super::rest::pack(call, &self.templates.packed);
                }
            }
            Expr::MethodCall(call, _) => self
                .library
                .add_usage(Usage(call.name.clone(), Some(call.args.len()))),
            _ => {}
        }
        // Rhai finds an accessor by its hash, and only passes its name on.
        if let Some(Expr::Property(names, _)) = root(link) {
            names.0.0 += MID_CHAIN;
            names.1.0 += MID_CHAIN;
        }
        doublings
    }

    fn redirect_type_of(&self, call: &mut FnCallExpr, style: usize) {
        if call.name == "type_of" {
            let template = &self.templates.type_of[style];
            (call.name, call.hashes) = (template.name.clone(), template.hashes);
        }
    }

    fn is_captured(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Variable(parts, ..) if parts.2.is_empty() && self.captured.contains(&parts.1))
    }

    fn if_native(&self, variable: Expr, then: Expr, otherwise: Stmt) -> Stmt {
        let position = variable.position();
        let test = BinaryExpr {
            lhs: variable,
            rhs: Expr::MethodCall(self.templates.is_native.clone().into(), position),
        };
        let expr = Expr::Dot(test.into(), ASTFlags::empty(), position);
        let flow = FlowControl {
            expr,
            body: block([Stmt::Expr(then.into())]),
            branch: block([otherwise]),
        };
        Stmt::If(flow.into(), Position::NONE)
    }

    /// What a qualified name stands for, if it is sure to be in an installed module.
    fn resolve(&self, namespace: &Namespace, name: &str) -> Option<Path> {
        let (first, rest) = namespace.path.split_first()?;
        let module = self
            .aliases
            .get(&first.name)
            .map_or(Some(first.name.as_str()), Option::as_deref)?;
        let steps = [module]
            .into_iter()
            .chain(rest.iter().map(|it| it.name.as_str()))
            .chain([name]);
        self.library
            .paths
            .get(&steps.collect::<Vec<_>>().join("::"))
            .cloned()
    }
}
