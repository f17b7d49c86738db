//! Hands work to Rhai's own evaluator, and lets that evaluator call back into ours.
//!
//! Some things only Rhai can do, such as finding an iterator or hashing a `switch` case. For those
//! we build a small Rhai syntax tree and have Rhai evaluate it. Where Rhai must run our code, the
//! tree holds a node of a custom syntax that no script can write: a [`Hook`].

use std::rc::{Rc, Weak};

use rhai::{
    Caches, CustomExpr, Dynamic, Engine, EvalContext, Expr, Expression, GlobalRuntimeState,
    ImmutableString, LexError, OptimizationLevel, Position, Scope, ScriptFuncDef, Shared, Stmt,
    StmtBlock,
};

use super::frame::Frame;
use super::tree::Function;
use crate::rhai::Outcome;
use crate::rhai::ffi::scoped::{Callback, Scoped};
use crate::rhai::global_scope::GlobalScope;
use crate::rhai::library::Module;
use crate::sys::thread::ThreadBound;

const KEYWORD: &str = "yaga_native_node";

/// What a node of our custom syntax does when Rhai evaluates it.
pub(crate) enum Hook {
    Callback(Scoped),
    /// The body of a relay, which calls a closure.
    Relay,
    /// The body of a stub, which calls a script's `fn`.
    Stub(Weak<Function>),
}

#[derive(Clone)]
struct HookState(Shared<ThreadBound<Hook>>);

impl HookState {
    fn wrap(hook: Hook) -> Dynamic {
        Dynamic::from(Self(Shared::new(ThreadBound::new(hook))))
    }
}

pub(crate) fn register_hook(engine: &mut Engine) {
    let refuse = |_: &[_], _: &str, _: &mut Dynamic| {
        Err(LexError::ImproperSymbol(KEYWORD.into(), String::new()).into_err(Position::NONE))
    };
    engine.register_custom_syntax_with_state_raw(KEYWORD, refuse, false, run_hook);
}

fn run_hook(context: &mut EvalContext, _: &[Expression<'_>], state: &Dynamic) -> Outcome {
    let state = state.read_lock::<HookState>();
    match state.as_ref().and_then(|it| it.0.get()) {
        Some(Hook::Callback(callback)) => callback.call(context),
        Some(Hook::Relay) => super::closure::relay(context),
        Some(Hook::Stub(function)) => super::closure::stub(context, function),
        None => Err("this function belongs to another thread".into()),
    }
}

/// Passes `body` a Rhai expression that calls `callback` when it is evaluated.
pub(crate) fn with_callback<R>(callback: &Callback<'_>, body: impl FnOnce(Expr) -> R) -> R {
    Scoped::lend(callback, |callback| {
        let custom = CustomExpr {
            inputs: Default::default(),
            tokens: [KEYWORD.into()].into_iter().collect(),
            state: HookState::wrap(Hook::Callback(callback)),
            scope_may_be_changed: false,
            self_terminated: false,
        };
        body(Expr::Custom(custom.into(), Position::NONE))
    })
}

pub(crate) fn block(statements: impl IntoIterator<Item = Stmt>) -> StmtBlock {
    StmtBlock::new(statements, Position::NONE, Position::NONE)
}

pub(crate) fn block_expr(statements: impl IntoIterator<Item = Stmt>) -> Expr {
    Expr::Stmt(block(statements).into())
}

pub(crate) fn constant_expr(value: Dynamic, position: Position) -> Expr {
    Expr::DynamicConstant(value.into(), position)
}

/// Makes Rhai functions whose body is a [`Hook`], so that Rhai can call our functions. They come
/// from parsing text, because the type of a function's body is private to Rhai.
pub(crate) struct Stubs(Engine);

impl Stubs {
    pub fn new() -> Self {
        let mut parser = Engine::new_raw();
        parser.set_optimization_level(OptimizationLevel::None);
        Self(parser)
    }

    pub(crate) fn make(&mut self, hook: Hook) -> Outcome<ScriptFuncDef> {
        let state = HookState::wrap(hook);
        let parse = move |_: &[_], _: &str, place: &mut Dynamic| {
            place.clone_from(&state);
            Ok(None)
        };
        (self.0).register_custom_syntax_with_state_raw(KEYWORD, parse, false, run_hook);
        let ast = self.0.compile(format!("fn f() {{ {KEYWORD} }}"))?;
        let parsed = ast.iter_fn_def().next().map(|it| ScriptFuncDef::clone(it));
        parsed.ok_or_else(|| "Rhai parsed a function as something else".into())
    }

    /// A module in which Rhai and hand-written functions find `functions` by name.
    pub fn module<'a>(
        &mut self,
        functions: impl Iterator<Item = &'a Rc<Function>>,
    ) -> Outcome<rhai::Module> {
        let mut module = rhai::Module::new();
        for function in functions {
            let mut stub = self.make(Hook::Stub(Rc::downgrade(function)))?;
            stub.name = function.name.clone();
            stub.params = function.params.iter().cloned().collect();
            stub.this_type = function.this_type.clone();
            if function.is_private {
                stub.access = rhai::FnAccess::Private;
            }
            module.set_script_fn(stub);
        }
        Ok(module)
    }
}

/// Tells stubs which global scope their functions run in, until it is dropped.
pub(crate) struct Calling<'a>(&'a Frame<'a>, Option<Rc<GlobalScope>>);

impl Drop for Calling<'_> {
    fn drop(&mut self) {
        self.0.vm.calling.replace(self.1.take());
    }
}

impl<'a> Frame<'a> {
    pub(crate) fn calling(&'a self) -> Calling<'a> {
        Calling(self, self.vm.calling.replace(Some(Rc::clone(self.globals))))
    }

    /// The modules that code here has imported, the nearest last.
    pub(crate) fn all_imports(&self) -> Vec<(ImmutableString, Module)> {
        let mut all = self.vm.main.file.imports.borrow().clone();
        all.extend(self.globals.file.imports.borrow().iter().cloned());
        let frames: Vec<_> = std::iter::successors(Some(self), |it| it.caller).collect();
        for frame in frames.iter().rev() {
            all.extend(frame.imports.borrow().iter().cloned());
        }
        all
    }

    /// The state that Rhai needs to evaluate an expression as if it were written in this function.
    pub(crate) fn rhai_state(&self) -> Outcome<GlobalRuntimeState> {
        let mut state = GlobalRuntimeState::clone(&*self.vm.rhai_state(self.engine, self.globals)?);
        state.source = Some(self.source.clone());
        state.level = super::Calls::current().depth.saturating_sub(1);
        state.num_operations = self.vm.limits.operations.get();
        // The parser's cached indexes assume variables and imports that Rhai's own scope does not
        // have.
        state.always_search_scope = true;
        if self.vm.has_host_modules.get() {
            for (alias, module) in self.all_imports() {
                if let Module::Host(module) = module {
                    state.push_import(alias, module);
                }
            }
        }
        Ok(state)
    }

    /// Runs `body` with a Rhai `EvalContext`, and adds up the operations that Rhai counts
    /// meanwhile.
    pub(crate) fn in_rhai<R>(
        &self,
        (state, caches): (&mut GlobalRuntimeState, &mut Caches),
        scope: &mut Scope<'_>,
        this: Option<&mut Dynamic>,
        body: impl FnOnce(&mut EvalContext) -> R,
    ) -> R {
        let _calling = self.calling();
        let (operations, before) = (&self.vm.limits.operations, state.num_operations());
        let engine = self.engine;
        let result = body(&mut EvalContext::new(engine, state, caches, scope, this));
        operations.set(operations.get() + state.num_operations().saturating_sub(before));
        result
    }

    /// Has Rhai evaluate `expr`, which uses no variable but `this`.
    pub(crate) fn hand_off(&self, this: Option<&mut Dynamic>, expr: &Expr) -> Outcome {
        let state = (&mut self.rhai_state()?, &mut Caches::new());
        self.in_rhai(state, &mut Scope::new(), this, |context| {
            context.eval_expression_tree(&expr.into())
        })
    }
}
