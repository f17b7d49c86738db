//! Configures a Rhai engine for this runtime: its limits, and the functions that we add or replace.

use std::any::TypeId;

use rhai::module_resolvers::DummyModuleResolver;
use rhai::{Dynamic, Engine, LexError, Module, OptimizationLevel, Token, default_limits};

use super::limits::size;
use super::types::member::register_indexers;
use super::types::{operator, printing};
use super::value::{NativeValue, TYPE_NAME};
use super::vm::Runtime;
use crate::{Result, Vm};

/// How deeply expressions and blocks may nest, by Rhai's count.
const MAX_EXPR_DEPTH: usize = 128;
/// Rhai's own limit on calls. It is far above ours, so that ours is always reached first.
pub(super) const MAX_CALL_LEVELS: usize = 4000;

pub(crate) fn start() -> Result<Vm> {
    let mut engine = Engine::new();
    // Rhai's depth limit misses some kinds of nesting, so the parser also checks the real stack.
    #[expect(deprecated, reason = "Rhai marks its volatile API so")]
    engine.on_parse_token(|token, _, _| match crate::sys::stack::remaining() {
        Some(left) if left < PARSER_MARGIN => {
            Token::LexError(LexError::Runtime("the code is nested too deeply".into()).into())
        }
        _ => token,
    });
    // Rhai's `sleep` would freeze the game, and is easy to write in place of `yaga::sleep`.
    let refuse = || -> super::Outcome<()> {
        Err("`sleep` would block the thread: in a task, use `yaga::sleep`".into())
    };
    engine.register_fn("sleep", move |_: rhai::INT| refuse());
    engine.register_fn("sleep", move |_: rhai::FLOAT| refuse());
    // Script files are found by our loader, never by Rhai's resolver.
    engine.set_module_resolver(DummyModuleResolver);
    Vm::from_backend(Runtime::new(engine, false))
}

const PARSER_MARGIN: usize = 256 * 1024;

/// Runs `body` with the stack that the deepest script needs to be parsed in a debug build.
pub(super) fn with_parser_room<R>(body: impl FnOnce() -> R) -> Result<R> {
    crate::sys::stack::with_room(4 << 20, body)
}

/// Turns Rhai's optimizer off. Its rewrites are wrong for views, and it copies constants into code.
pub(super) fn stop_optimizing(engine: &mut Engine) {
    engine.set_optimization_level(OptimizationLevel::None);
}

/// Adds what every script needs to `engine`.
pub(super) fn prepare(engine: &mut Engine) {
    stop_optimizing(engine);
    // Rhai's defaults differ between debug and release builds. A host's own limits stay.
    if engine.max_call_levels() == default_limits::MAX_CALL_STACK_DEPTH {
        engine.set_max_call_levels(MAX_CALL_LEVELS);
    }
    let defaults = (
        default_limits::MAX_EXPR_DEPTH,
        default_limits::MAX_FUNCTION_EXPR_DEPTH,
    );
    if (engine.max_expr_depth(), engine.max_function_expr_depth()) == defaults {
        engine.set_max_expr_depths(MAX_EXPR_DEPTH, MAX_EXPR_DEPTH);
    }

    let mut module = Module::new();
    module.set_custom_type::<NativeValue>(TYPE_NAME);
    register_indexers(&mut module);
    operator::register_all(&mut module);
    printing::register_all(&mut module);
    size::register_bounded(&mut module);
    engine.register_global_module(module.into());

    let (any, ours) = (TypeId::of::<Dynamic>(), TypeId::of::<NativeValue>());
    for symbol in operator::BINARY {
        engine.register_raw_fn(symbol, [any, ours], move |_, given| {
            operator::reversed(symbol, given[0], given[1])
        });
    }
    super::eval::register_hook(engine);
}
