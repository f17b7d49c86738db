//! Setting an engine up.

use std::any::TypeId;

use rhai::module_resolvers::DummyModuleResolver;
use rhai::{Caches, Dynamic, Engine, EvalContext, LexError, Module, Scope, Token, default_limits};

use super::current::current;
use super::frame::{DEEPEST_CALL, DEEPEST_EXPRESSION};
use super::member::register_indexers;
use super::node::Node;
use super::operator;
use super::syntax::{IS_NATIVE, TYPE_OF};
use super::value::{Ours, TYPE_NAME, is_handle};
use super::vm::Runtime;
use super::{Given, Outcome};
use crate::{Result, Vm};

pub(crate) fn start() -> Result<Vm> {
    let mut engine = Engine::new();
    // Nothing else stops `eval` of code that calls `eval`.
    #[expect(deprecated, reason = "Rhai marks its volatile API so")]
    engine.on_parse_token(|token, _, _| match crate::vm::stack::remaining() {
        Some(left) if left < PARSER_MARGIN => {
            Token::LexError(LexError::Runtime("the code is nested too deeply".into()).into())
        }
        _ => token,
    });
    // Rhai's own would freeze the game, and is easily written by mistake.
    let refuse = || -> super::Outcome<()> {
        Err("`sleep` would block the thread: in a task, use `yaga::sleep`".into())
    };
    engine.register_fn("sleep", move |_: rhai::INT| refuse());
    engine.register_fn("sleep", move |_: rhai::FLOAT| refuse());
    // Files come through the loader alone.
    engine.set_module_resolver(DummyModuleResolver);
    #[expect(deprecated, reason = "Rhai marks its volatile API so")]
    engine.on_missing_function(|name, args, is_method, context| {
        super::wording::note_failed_call(name, args);
        call_later_closure(name, args, is_method, context)
    });
    let vm = Runtime::new(engine)?;
    vm.is_borrowed.set(false);
    Vm::from_backend(vm)
}

/// Running code knows only the functions that there were when it started. A task that has waited
/// may since have been handed a closure of a later run, or of a reload.
fn call_later_closure(
    name: &str,
    args: &mut Given<'_>,
    is_method: bool,
    mut context: EvalContext,
) -> Outcome<Option<Dynamic>> {
    let Some(vm) = name
        .starts_with("anon$")
        .then(current)
        .and_then(|it| it.ok())
    else {
        return Ok(None);
    };
    let modules = vm.library.borrow().modules();
    let count = args.len().saturating_sub(is_method.into());
    let (engine, global) = (context.engine(), context.global_runtime_state_mut());
    if global.lib.len() < modules.len() || modules[0].get_script_fn(name, count).is_none() {
        return Ok(None);
    }
    global.lib[..2].clone_from_slice(&modules);
    // Rhai has counted this call once, and is about to count it twice more.
    let level = global.level;
    global.level = level.saturating_sub(2);
    let (mut caches, mut scope) = (Caches::new(), Scope::new());
    let result = EvalContext::new(engine, global, &mut caches, &mut scope, None)
        .call_fn_raw(name, is_method, is_method, args);
    global.level = level;
    result.map(Some)
}

const PARSER_MARGIN: usize = 256 * 1024;

/// Runs `body` with the stack that the deepest script needs to be parsed in a debug build.
pub(super) fn with_parser_room<R>(body: impl FnOnce() -> R) -> R {
    const ROOM: usize = 4 * 1024 * 1024;
    crate::vm::stack::maybe_grow(ROOM, 2 * ROOM, body)
}

/// Adds what every script needs to `engine`.
pub(super) fn prepare(engine: &mut Engine) {
    // Rhai's defaults differ between debug and release builds. A host's own limits stay.
    if engine.max_call_levels() == default_limits::MAX_CALL_STACK_DEPTH {
        engine.set_max_call_levels(8 * DEEPEST_CALL);
    }
    let defaults = (
        default_limits::MAX_EXPR_DEPTH,
        default_limits::MAX_FUNCTION_EXPR_DEPTH,
    );
    if (engine.max_expr_depth(), engine.max_function_expr_depth()) == defaults {
        engine.set_max_expr_depths(DEEPEST_EXPRESSION, DEEPEST_EXPRESSION);
    }
    let mut module = Module::new();
    module.set_custom_type::<Ours>(TYPE_NAME);
    register_indexers(&mut module);
    super::rest::register_packed(&mut module);
    operator::register_all(&mut module);
    engine.register_global_module(module.into());
    let (any, ours) = (TypeId::of::<Dynamic>(), TypeId::of::<Ours>());
    for symbol in operator::BINARY {
        engine.register_raw_fn(symbol, [any, ours], move |_, given| {
            operator::reversed(symbol, given[0], given[1])
        });
    }
    engine.register_raw_fn(IS_NATIVE, [any], |_, given| Ok(is_handle(given[0])));
    engine.register_raw_fn(TYPE_OF, [any], |_, given| Ok(current()?.type_of(given[0])));
    Node::register(engine);
    super::nesting::register(engine);
}
