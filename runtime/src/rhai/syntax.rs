//! The parts of Rhai's syntax tree that it gives no direct way to reach or to make.

use rhai::{
    AST, ASTFlags, ASTNode, CustomExpr, Dynamic, Engine, Expr, FlowControl, FnCallExpr, Module,
    OptimizationLevel, Position, ScriptFuncDef, Shared, Stmt, StmtBlock,
};

use super::Outcome;
use super::node::{KEYWORD, Node};

/// The registered function that says whether a value is native.
pub(super) const IS_NATIVE: &str = "yaga_is_native";
/// The registered function that stands in for `type_of`.
pub(super) const TYPE_OF: &str = "yaga_type_of";
/// The registered function that calls a method with an array of arguments.
pub(super) const PACKED: &str = "yaga_packed";

pub(super) enum Part<'a> {
    Stmt(&'a mut Stmt),
    Expr(&'a mut Expr),
    /// The rest of a chain such as `a.b[c].d()`, which is no expression by itself.
    Link(&'a mut Expr),
}

impl Part<'_> {
    /// Visits the parts directly inside this one.
    pub fn children(self, visit: &mut dyn FnMut(Part<'_>)) {
        match self {
            Self::Stmt(stmt) => stmt_children(stmt, visit),
            Self::Expr(expr) | Self::Link(expr) => expr_children(expr, visit),
        }
    }
}

fn block_children(block: &mut StmtBlock, visit: &mut dyn FnMut(Part<'_>)) {
    block
        .statements_mut()
        .iter_mut()
        .for_each(|it| visit(Part::Stmt(it)));
}

fn flow_children(flow: &mut FlowControl, visit: &mut dyn FnMut(Part<'_>)) {
    visit(Part::Expr(&mut flow.expr));
    block_children(&mut flow.body, visit);
    block_children(&mut flow.branch, visit);
}

fn stmt_children(stmt: &mut Stmt, visit: &mut dyn FnMut(Part<'_>)) {
    match stmt {
        Stmt::If(flow, _) | Stmt::While(flow, _) | Stmt::Do(flow, ..) | Stmt::TryCatch(flow, _) => {
            flow_children(flow, visit);
        }
        Stmt::For(parts, _) => flow_children(&mut parts.2, visit),
        Stmt::Switch(parts, _) => {
            visit(Part::Expr(&mut parts.0));
            for case in &mut parts.1.expressions {
                visit(Part::Expr(&mut case.lhs));
                visit(Part::Expr(&mut case.rhs));
            }
        }
        Stmt::Var(parts, ..) => visit(Part::Expr(&mut parts.1)),
        Stmt::Assignment(parts) => {
            visit(Part::Link(&mut parts.1.lhs));
            visit(Part::Expr(&mut parts.1.rhs));
        }
        Stmt::FnCall(call, _) => call.args.iter_mut().for_each(|it| visit(Part::Expr(it))),
        Stmt::Block(block) => block_children(block, visit),
        Stmt::Expr(expr) | Stmt::BreakLoop(Some(expr), ..) | Stmt::Return(Some(expr), ..) => {
            visit(Part::Expr(expr));
        }
        Stmt::Import(parts, _) => visit(Part::Expr(&mut parts.0)),
        _ => {}
    }
}

fn expr_children(expr: &mut Expr, visit: &mut dyn FnMut(Part<'_>)) {
    let each = |items: &mut [Expr], visit: &mut dyn FnMut(Part<'_>)| {
        items.iter_mut().for_each(|it| visit(Part::Expr(it)));
    };
    match expr {
        Expr::InterpolatedString(items, _) | Expr::Array(items, _) => each(items, visit),
        Expr::And(items, _) | Expr::Or(items, _) | Expr::Coalesce(items, _) => each(items, visit),
        Expr::FnCall(call, _) | Expr::MethodCall(call, _) => each(&mut call.args, visit),
        Expr::Custom(custom, _) => each(&mut custom.inputs, visit),
        Expr::Map(parts, _) => parts
            .0
            .iter_mut()
            .for_each(|it| visit(Part::Expr(&mut it.1))),
        Expr::Stmt(block) => block_children(block, visit),
        Expr::Dot(parts, ..) => {
            visit(Part::Expr(&mut parts.lhs));
            visit(Part::Link(&mut parts.rhs));
        }
        Expr::Index(parts, flags, _) => {
            let goes_on = !flags.contains(ASTFlags::BREAK)
                && matches!(parts.rhs, Expr::Dot(..) | Expr::Index(..));
            visit(Part::Expr(&mut parts.lhs));
            visit(if goes_on {
                Part::Link(&mut parts.rhs)
            } else {
                Part::Expr(&mut parts.rhs)
            });
        }
        _ => {}
    }
}

pub(super) fn block(statements: impl IntoIterator<Item = Stmt>) -> StmtBlock {
    StmtBlock::new(statements, Position::NONE, Position::NONE)
}

pub(super) fn block_expr(statements: impl IntoIterator<Item = Stmt>) -> Expr {
    Expr::Stmt(block(statements).into())
}

/// An expression that evaluates `node`.
pub(super) fn node_expr(
    node: Node,
    inputs: impl IntoIterator<Item = Expr>,
    position: Position,
) -> Expr {
    let custom = CustomExpr {
        inputs: inputs.into_iter().collect(),
        tokens: [KEYWORD.into()].into_iter().collect(),
        state: Dynamic::from(node),
        scope_may_be_changed: false,
        self_terminated: false,
    };
    Expr::Custom(custom.into(), position)
}

/// A copy of a function's statements.
pub(super) fn body_of(function: &Shared<ScriptFuncDef>) -> Vec<Stmt> {
    let mut module = Module::new();
    module.set_script_fn(Shared::clone(function));
    let mut statements = Vec::new();
    AST::new_from_module(module).walk(&mut |path| {
        if let [ASTNode::Stmt(stmt)] = path {
            statements.push((*stmt).clone());
        }
        true
    });
    statements
}

/// Makes syntax by parsing it, since Rhai keeps its hashes and its type of body to itself.
pub(super) struct Templates {
    parser: Engine,
    /// The call in `x.yaga_is_native()`.
    pub is_native: FnCallExpr,
    /// The calls in `yaga_type_of(x)` and `x.yaga_type_of()`.
    pub type_of: [FnCallExpr; 2],
    /// The call in `x.yaga_packed(name, array)`.
    pub packed: FnCallExpr,
}

impl Templates {
    pub fn new() -> Outcome<Self> {
        let mut parser = Engine::new_raw();
        parser.set_optimization_level(OptimizationLevel::None);
        let call = |text: String| -> Outcome<FnCallExpr> {
            let mut found = None;
            parser.compile_expression(&text)?.walk(&mut |path| {
                if let Some(
                    ASTNode::Expr(Expr::FnCall(call, _) | Expr::MethodCall(call, _))
                    | ASTNode::Stmt(Stmt::FnCall(call, _)),
                ) = path.last()
                {
                    found = Some(FnCallExpr::clone(call));
                }
                true
            });
            found.ok_or_else(|| {
                format!("Rhai parsed `{text}` as something other than a call").into()
            })
        };
        let is_native = call(format!("x.{IS_NATIVE}()"))?;
        let packed = call(format!("x.{PACKED}(name, array)"))?;
        let type_of = [
            call(format!("{TYPE_OF}(x)"))?,
            call(format!("x.{TYPE_OF}()"))?,
        ];
        Ok(Self {
            parser,
            is_native,
            type_of,
            packed,
        })
    }

    /// `function`, with a body that evaluates `node`.
    pub fn with_body(&mut self, function: &ScriptFuncDef, node: Node) -> Outcome<ScriptFuncDef> {
        let mut function = function.clone();
        function.body = self.function(node)?.body;
        Ok(function)
    }

    /// A function whose body evaluates `node`.
    pub fn function(&mut self, node: Node) -> Outcome<ScriptFuncDef> {
        let parse = move |_: &[_], _: &str, state: &mut Dynamic| {
            *state = Dynamic::from(node.clone());
            Ok(None)
        };
        self.parser
            .register_custom_syntax_with_state_raw(KEYWORD, parse, false, Node::evaluate);
        let ast = self.parser.compile(format!("fn f() {{ {KEYWORD} }}"))?;
        let parsed = ast
            .iter_fn_def()
            .next()
            .ok_or("Rhai parsed a function as something else")?;
        Ok(ScriptFuncDef::clone(parsed))
    }
}
