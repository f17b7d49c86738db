//! Turns Rhai's syntax tree into ours, resolving variable names to slots on the way.
//!
//! Rhai's node types are `non_exhaustive`. A kind of node that is not handled here is reported when
//! the script is compiled, and is never silently skipped.

mod expression;

use std::collections::HashMap;
use std::rc::Rc;

use rhai::{
    AST, ASTFlags, ASTNode, Dynamic, Expr, FlowControl, FnAccess, ImmutableString, LexError,
    Module, OpAssignment, Position, ScriptFuncDef, Shared, Stmt,
};

use super::operator::Operator;
use super::switch::Switch;
use super::tree::{
    Assign, Block, For, Function, Let, Loop, Node, NodeKind, Storage, Target, Try, Variable,
    Visibility,
};
use crate::backend::Role;
use crate::rhai::Outcome;
use crate::rhai::library::File;

/// The index of `this` among a frame's local variables.
pub(crate) const THIS: usize = 0;

/// A lowered file: its top-level statements and its named functions.
pub(crate) struct Program {
    pub statements: Rc<Function>,
    pub functions: Vec<Rc<Function>>,
}

impl Program {
    /// How many top-level statements it has.
    pub fn len(&self) -> usize {
        self.statements.body.statements.len()
    }
}

/// The state that is shared while all the functions of one file are lowered.
struct FileContext<'a> {
    file: &'a File,
    /// The file of the VM's globals.
    main: &'a File,
    source: ImmutableString,
    /// What a `fn` in this file can see beyond its locals.
    in_function: Visibility,
    definitions: HashMap<ImmutableString, Shared<ScriptFuncDef>>,
    closures: HashMap<ImmutableString, Rc<Function>>,
}

/// Lowers one function.
struct Lowering<'a, 'u> {
    context: &'a mut FileContext<'u>,
    visibility: Visibility,
    /// Whether these are a file's top-level statements, at any depth.
    is_file: bool,
    /// The variables in scope, by slot.
    locals: Vec<ImmutableString>,
    slots: usize,
    uses_names: bool,
    /// Whether the function uses `eval`, custom syntax or the like. If so, it is lowered again with
    /// `uses_names`.
    wants_names: bool,
    has_imports: bool,
    /// Whether the last statement was Rhai's `Share`, which precedes a closure that captures
    /// variables.
    is_capturing: bool,
    /// Where the innermost statement so far starts.
    #[cfg(feature = "debugger")]
    position: Position,
    #[cfg(feature = "debugger")]
    declarations: Vec<(ImmutableString, usize, Position)>,
}

impl<'a> FileContext<'a> {
    fn new(ast: &AST, source: ImmutableString, file: &'a File, main: &'a File) -> Self {
        let is_script = matches!(file.role, Role::Script | Role::Parameters);
        let definitions = ast.iter_fn_def().map(|it| (it.name.clone(), it.clone()));
        Self {
            file,
            main,
            source,
            in_function: Visibility {
                sees_top_level: is_script,
                sees_main: is_script,
                is_top_level: false,
            },
            definitions: definitions.collect(),
            closures: HashMap::new(),
        }
    }

    fn function(
        &mut self,
        definition: Option<&ScriptFuncDef>,
        statements: &[Stmt],
        (visibility, mut uses_names): (Visibility, bool),
    ) -> Outcome<Rc<Function>> {
        let params = definition.map_or_else(Vec::new, |it| it.params.to_vec());
        loop {
            let mut lowering = Lowering {
                context: self,
                visibility,
                is_file: definition.is_none(),
                locals: vec!["this".into()],
                slots: 1,
                uses_names,
                wants_names: false,
                has_imports: false,
                is_capturing: false,
                #[cfg(feature = "debugger")]
                position: Position::NONE,
                #[cfg(feature = "debugger")]
                declarations: Vec::new(),
            };
            for name in params.iter().filter(|_| !uses_names) {
                lowering.declare(name);
            }
            let statements = lowering.statements(statements)?;
            let slots = lowering.slots;
            #[cfg(feature = "debugger")]
            let declarations = lowering.declarations;
            if lowering.wants_names && !uses_names {
                uses_names = true;
                continue;
            }
            return Ok(Rc::new(Function {
                name: definition.map(|it| it.name.clone()).unwrap_or_default(),
                source: self.source.clone(),
                position: definition.map_or(Position::NONE, |it| it.body.start_position()),
                params,
                this_type: definition.and_then(|it| it.this_type.clone()),
                is_private: definition.is_some_and(|it| it.access == FnAccess::Private),
                slots,
                uses_names,
                body: Block {
                    statements,
                    ..Block::default()
                },
                #[cfg(feature = "debugger")]
                declarations,
                top_level_captures: Default::default(),
                successor: Default::default(),
                waiting_calls: Default::default(),
            }));
        }
    }

    fn defined(&mut self, definition: &Shared<ScriptFuncDef>) -> Outcome<Rc<Function>> {
        let body = body_of(definition);
        self.function(Some(definition), &body, (self.in_function, false))
    }
}

/// Lowers the file `source`.
pub(crate) fn lower(ast: &AST, source: &str, file: &File, main: &File) -> Outcome<Program> {
    let mut context = FileContext::new(ast, source.into(), file, main);
    let visibility = Visibility {
        sees_top_level: true,
        sees_main: context.in_function.sees_main,
        is_top_level: true,
    };
    let statements = context.function(None, ast.statements(), (visibility, false))?;
    let named = (ast.iter_fn_def()).filter(|it| rhai::is_valid_identifier(&it.name));
    Ok(Program {
        statements,
        functions: named
            .map(|it| context.defined(it))
            .collect::<Outcome<_>>()?,
    })
}

/// Lowers the code of an `eval`, which runs among the variables of its caller.
pub(crate) fn lower_inline(
    ast: &AST,
    source: &ImmutableString,
    (file, main): (&File, &File),
    visibility: Visibility,
) -> Outcome<Rc<Function>> {
    FileContext::new(ast, source.clone(), file, main).function(
        None,
        ast.statements(),
        (visibility, true),
    )
}

/// Like [`lower_inline`], for the body of the one `fn` that is all of `ast`.
#[cfg(feature = "debugger")]
pub(crate) fn lower_only_body(
    ast: &AST,
    source: &str,
    (file, main): (&File, &File),
    visibility: Visibility,
) -> Outcome<Rc<Function>> {
    let named = Vec::from_iter(
        ast.iter_fn_def()
            .filter(|it| rhai::is_valid_identifier(&it.name)),
    );
    let ([only], []) = (&named[..], ast.statements()) else {
        return Err("the braces do not match".into());
    };
    let mut context = FileContext::new(ast, source.into(), file, main);
    context.function(None, &body_of(only), (visibility, true))
}

/// Copies a function's statements by walking it, since the type of its body is private to Rhai.
fn body_of(function: &Shared<ScriptFuncDef>) -> Vec<Stmt> {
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

#[cold]
fn unknown(position: Position) -> Box<rhai::EvalAltResult> {
    let why = "this version of Rhai has syntax that the runtime does not know";
    LexError::Runtime(why.into()).into_err(position).into()
}

fn constant(value: impl Into<Dynamic>) -> NodeKind {
    NodeKind::Constant(value.into())
}

impl Lowering<'_, '_> {
    fn declare(&mut self, name: &ImmutableString) -> Storage {
        if self.uses_names {
            return Storage::Named(name.clone());
        }
        #[cfg(feature = "debugger")]
        self.declarations
            .push((name.clone(), self.locals.len(), self.position));
        self.locals.push(name.clone());
        self.slots = self.slots.max(self.locals.len());
        Storage::Slot(self.locals.len() - 1)
    }

    fn variable(&self, name: &ImmutableString, position: Position) -> Variable {
        let FileContext { file, main, .. } = *self.context;
        let slot = self.locals.iter().rposition(|it| it == name);
        // A closure's captures are parameters. One stays empty if its name was not a variable, and
        // the name is then looked up at the top level.
        let may_be_free = slot.is_none() || !self.is_file;
        let sees = |flag: bool| flag && may_be_free;
        Variable {
            name: name.clone(),
            slot,
            top_level: sees(self.visibility.sees_top_level).then(|| file.number(name)),
            global: sees(self.visibility.sees_main).then(|| main.number(name)),
            position,
        }
    }

    /// Runs `body` with a scope of its own.
    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let (locals, visibility) = (self.locals.len(), self.visibility);
        self.visibility.is_top_level = false;
        let result = body(self);
        self.locals.truncate(locals);
        self.visibility = visibility;
        result
    }

    fn block(&mut self, statements: &[Stmt]) -> Outcome<Block> {
        self.scoped(|this| {
            let (first, outer) = (this.locals.len(), std::mem::take(&mut this.has_imports));
            let statements = this.statements(statements)?;
            let has_imports = std::mem::replace(&mut this.has_imports, outer);
            Ok(Block {
                statements,
                slots: first..this.locals.len(),
                adds_names: this.uses_names || has_imports,
            })
        })
    }

    fn statements(&mut self, statements: &[Stmt]) -> Outcome<Box<[Node]>> {
        let mut nodes = Vec::new();
        for statement in statements {
            match statement {
                Stmt::Share(_) => self.is_capturing = true,
                _ => nodes.push(self.statement(statement)?),
            }
        }
        Ok(nodes.into())
    }

    fn optional(&mut self, value: Option<&Expr>, position: Position) -> Outcome<Box<Node>> {
        Ok(self.expr(value.unwrap_or(&Expr::Unit(position)))?.into())
    }

    fn statement(&mut self, statement: &Stmt) -> Outcome<Node> {
        let position = statement.position();
        #[cfg(feature = "debugger")]
        self.position.clone_from(&position);
        let kind = match statement {
            Stmt::Noop(_) => constant(()),
            Stmt::Expr(expr) => return self.expr(expr),
            Stmt::FnCall(call, _) => self.call(call, position)?,
            Stmt::Block(block) => NodeKind::Block(self.block(block.statements())?.into()),
            Stmt::Var(parts, flags, _) => self.declaration(&parts.0.name, &parts.1, *flags)?,
            Stmt::Assignment(parts) => self.assignment(&parts.0, &parts.1.lhs, &parts.1.rhs)?,
            Stmt::If(flow, _) => {
                let (condition, body) = (self.expr(&flow.expr)?, flow.body.statements());
                let branches = (self.block(body)?, self.block(flow.branch.statements())?);
                NodeKind::If((condition, branches.0, branches.1).into())
            }
            Stmt::Switch(parts, _) => {
                NodeKind::Switch(Switch::new(&parts.0, &parts.1, &mut |it| self.expr(it))?.into())
            }
            Stmt::While(flow, _) => self.repetition(flow, true, true)?,
            Stmt::Do(flow, flags, _) => {
                self.repetition(flow, !flags.contains(ASTFlags::NEGATED), false)?
            }
            Stmt::For(parts, _) => {
                let (name, counter, flow) = &**parts;
                let items = self.expr(&flow.expr)?;
                self.with_variables(position, |this| {
                    Ok(NodeKind::For(Box::new(For {
                        items,
                        counter: counter.as_ref().map(|it| this.declare(&it.name)),
                        item: this.declare(&name.name),
                        body: this.block(flow.body.statements())?,
                    })))
                })?
            }
            Stmt::TryCatch(flow, _) => {
                let body = self.block(flow.body.statements())?;
                self.with_variables(position, |this| {
                    Ok(NodeKind::Try(Box::new(Try {
                        body,
                        variable: match &flow.expr {
                            Expr::Variable(parts, ..) => Some(this.declare(&parts.1)),
                            _ => None,
                        },
                        handler: this.block(flow.branch.statements())?,
                    })))
                })?
            }
            Stmt::BreakLoop(value, flags, _) if flags.contains(ASTFlags::BREAK) => {
                NodeKind::Break(self.optional(value.as_deref(), position)?)
            }
            Stmt::BreakLoop(..) => NodeKind::Continue,
            Stmt::Return(value, flags, _) if flags.contains(ASTFlags::BREAK) => {
                NodeKind::Throw(self.optional(value.as_deref(), position)?)
            }
            Stmt::Return(value, ..) => NodeKind::Return(self.optional(value.as_deref(), position)?),
            Stmt::Import(parts, _) => {
                self.has_imports = true;
                let (path, alias) = (self.expr(&parts.0)?, parts.1.name.clone());
                NodeKind::Import((path, alias, self.visibility.is_top_level).into())
            }
            Stmt::Export(parts, _) => {
                let (name, alias) = &**parts;
                let alias = if alias.is_empty() { name } else { alias };
                NodeKind::Export((self.variable(&name.name, name.pos), alias.name.clone()).into())
            }
            _ => return Err(unknown(position)),
        };
        Ok(Node { kind, position })
    }

    /// Wraps a `for` or `try` in a block, which ends the variables that the statement declares.
    fn with_variables(
        &mut self,
        position: Position,
        statement: impl FnOnce(&mut Self) -> Outcome<NodeKind>,
    ) -> Outcome<NodeKind> {
        self.scoped(|this| {
            let first = this.locals.len();
            let kind = statement(this)?;
            Ok(NodeKind::Block(Box::new(Block {
                statements: [Node { kind, position }].into(),
                slots: first..this.locals.len(),
                adds_names: this.uses_names,
            })))
        })
    }

    fn repetition(
        &mut self,
        flow: &FlowControl,
        continues_if: bool,
        tests_first: bool,
    ) -> Outcome<NodeKind> {
        let condition = match &flow.expr {
            Expr::Unit(_) if tests_first => None,
            condition => Some(self.expr(condition)?),
        };
        Ok(NodeKind::Loop(Box::new(Loop {
            condition,
            continues_if,
            tests_first,
            body: self.block(flow.body.statements())?,
        })))
    }

    fn declaration(
        &mut self,
        name: &ImmutableString,
        value: &Expr,
        flags: ASTFlags,
    ) -> Outcome<NodeKind> {
        let value = self.expr(value)?;
        let storage = if self.visibility.is_top_level {
            Storage::TopLevel(name.clone(), self.context.file.number(name))
        } else {
            self.declare(name)
        };
        Ok(NodeKind::Let(Box::new(Let {
            storage,
            value,
            is_constant: flags.contains(ASTFlags::CONSTANT),
            is_exported: flags.contains(ASTFlags::EXPORTED),
        })))
    }

    fn assignment(
        &mut self,
        how: &OpAssignment,
        target: &Expr,
        mut value: &Expr,
    ) -> Outcome<NodeKind> {
        let symbol = how.get_op_assignment_info().map(|it| it.5);
        let mut operator = symbol.map(|it| Operator::assigning(it, how.position()));
        let target = match self.expr(target)?.kind {
            NodeKind::Variable(variable) => Target::Variable(*variable),
            NodeKind::Chain(chain) => Target::Chain(*chain),
            _ => return Err(unknown(how.position())),
        };
        if let Target::Variable(variable) = &target {
            // Turns `x = x + y` into `x += y`, as Rhai's optimizer would, so that `list = list +
            // [x]` copies nothing.
            if let (None, Expr::FnCall(call, position)) = (&operator, value)
                && let Some(token) = &call.op_token
                && token.has_op_assignment()
                && let [Expr::Variable(left, ..), right] = &call.args[..]
                && left.1 == variable.name
                && left.2.is_empty()
            {
                (operator, value) = (Some(Operator::rebinding(&call.name, *position)), right);
            }
        }
        Ok(NodeKind::Assign(Box::new(Assign {
            target,
            operator,
            value: self.expr(value)?,
        })))
    }
}
