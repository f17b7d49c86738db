//! Calls functions that are registered with the Rhai engine: Rhai's own, and the host's.
//!
//! The first call with some types of arguments goes through Rhai, which finds the function and
//! leaves it in a cache. Later calls take it from there.

use std::any::TypeId;
use std::cell::RefCell;
use std::rc::Rc;

use rhai::{
    ASTFlags, BinaryExpr, Caches, Dynamic, EvalAltResult, Expr, FnCallExpr, FnResolutionCacheEntry,
    ImmutableString, NativeCallContext, Position, RhaiFunc, Scope,
};
use smallvec::SmallVec;

use super::frame::{Frame, located};
use super::hand_off::constant_expr;
use crate::rhai::current::THREAD;
use crate::rhai::value::{NativeValue, TYPE_NAME};
use crate::rhai::{Outcome, RawArgs};

type Types = SmallVec<[TypeId; 3]>;
/// The function that Rhai chose for some argument types. `None` means that there is none.
type Overload = Option<Rc<FnResolutionCacheEntry>>;

/// How a call is written, since Rhai looks for some functions only in one style.
enum Style {
    /// An operator or an accessor.
    Implied,
    /// The call as it was parsed, without its arguments.
    Function(Box<FnCallExpr>),
    Method(Box<FnCallExpr>),
}

/// A call site that may call a function of the engine, with a cache of the overloads seen there.
pub(crate) struct Builtin {
    pub name: ImmutableString,
    style: Style,
    /// The cached overloads, and the [generation](crate::rhai::vm::Runtime::generation) they are
    /// valid for.
    overloads: RefCell<(u64, Vec<(Types, Overload)>)>,
}

fn without_arguments(call: &FnCallExpr) -> Box<FnCallExpr> {
    Box::new(FnCallExpr {
        namespace: call.namespace.clone(),
        name: call.name.clone(),
        hashes: call.hashes,
        args: Default::default(),
        capture_parent_scope: false,
        op_token: call.op_token.clone(),
    })
}

/// Makes caches that record a function on its first lookup. Rhai normally waits for the second,
/// which it detects with a Bloom filter, so these start with every bit of the filter set.
fn eager_caches() -> Caches {
    let saturated = || {
        let mut cache = rhai::FnResolutionCache::default();
        (0..1 << 12).for_each(|bit| _ = cache.bloom_filter.mark(bit));
        cache
    };
    let mut caches = Caches::new();
    let cache = caches.fn_resolution_cache_mut();
    let _ = THREAD.try_with(|it| cache.clone_from(it.eager_cache.get_or_init(saturated)));
    caches
}

impl Builtin {
    fn new(name: ImmutableString, style: Style) -> Self {
        Self {
            name,
            style,
            overloads: RefCell::default(),
        }
    }

    pub fn named(name: impl Into<ImmutableString>) -> Self {
        Self::new(name.into(), Style::Implied)
    }

    pub(crate) fn function(call: &FnCallExpr) -> Self {
        Self::new(call.name.clone(), Style::Function(without_arguments(call)))
    }

    pub(crate) fn method(call: &FnCallExpr) -> Self {
        Self::new(call.name.clone(), Style::Method(without_arguments(call)))
    }

    /// Whether `error` says that the engine has no such function.
    pub fn is_missing(&self, error: &EvalAltResult) -> bool {
        match error {
            EvalAltResult::ErrorFunctionNotFound(signature, _) => {
                signature.split(' ').next() == Some(&self.name)
            }
            EvalAltResult::ErrorDotExpr(..) => self.name.contains('$'),
            _ => false,
        }
    }

    #[inline]
    fn known(&self, frame: &Frame<'_>, args: &RawArgs<'_>) -> Option<Overload> {
        let (generation, overloads) = &*self.overloads.borrow();
        let fits = |types: &Types| {
            let mut pairs = types.iter().zip(args);
            types.len() == args.len() && pairs.all(|it| *it.0 == Dynamic::type_id(it.1))
        };
        let is_current = *generation == frame.vm.generation.get();
        let found = overloads.iter().find(|it| is_current && fits(&it.0));
        found.map(|it| it.1.clone())
    }

    /// Whether an earlier call has shown that the engine has no function for these types.
    pub fn is_known_missing(&self, frame: &Frame<'_>, args: &RawArgs<'_>) -> bool {
        matches!(self.known(frame, args), Some(None))
    }

    /// Calls the function. Returns its result, and whether it may have changed its first argument.
    ///
    /// With `is_place`, the first argument is a script's variable or a part of one, and must not be
    /// consumed. The function may consume the other arguments.
    #[inline]
    pub fn call(
        &self,
        frame: &Frame<'_>,
        args: &mut RawArgs<'_>,
        is_place: bool,
        position: Position,
    ) -> Outcome<(Dynamic, bool)> {
        match self.known(frame, args) {
            Some(Some(found)) => {
                located(self.run(frame, &found, args, is_place, position), position)
            }
            _ => self.find_and_call(frame, args, is_place, position),
        }
    }

    /// Like [`call`](Self::call), but returns `None` if the engine has no such function.
    #[inline]
    pub fn try_call(
        &self,
        frame: &Frame<'_>,
        args: &mut RawArgs<'_>,
        position: Position,
    ) -> Outcome<Option<(Dynamic, bool)>> {
        if let (Style::Implied, Some(None)) = (&self.style, self.known(frame, args)) {
            return Ok(None);
        }
        match self.call(frame, args, true, position) {
            Err(error) if self.is_missing(&error) => Ok(None),
            result => result.map(Some),
        }
    }

    fn run(
        &self,
        frame: &Frame<'_>,
        FnResolutionCacheEntry { func, source }: &FnResolutionCacheEntry,
        args: &mut RawArgs<'_>,
        is_place: bool,
        position: Position,
    ) -> Outcome<(Dynamic, bool)> {
        if !func.is_pure() && args.first().is_some_and(|it| it.is_read_only()) {
            let name = self.name.to_string();
            return Err(EvalAltResult::ErrorNonPureMethodCallOnConstant(name, position).into());
        }
        let make_state = || frame.vm.rhai_state(frame.engine, frame.globals);
        let state = func.has_context().then(make_state).transpose()?;
        let _calling = func.has_context().then(|| frame.calling());
        let context = state.as_deref().map(|state| {
            let name = self.name.as_str();
            NativeCallContext::from((frame.engine, name, source.as_deref(), state, position))
        });
        let call = |args: &mut RawArgs<'_>| match func {
            RhaiFunc::Plugin { func } => func.call(context, args),
            RhaiFunc::StaticPlugin { func } => func.call(context, args),
            RhaiFunc::Pure { func, .. } | RhaiFunc::Method { func, .. } => func(context, args),
            _ => Err("this is no native function".into()),
        };
        let is_method = func.is_method();
        let result = match args {
            [first, rest @ ..] if is_place && !is_method => {
                let mut copy = first.clone();
                let rest = rest.iter_mut().map(|it| &mut **it);
                let mut args: SmallVec<[_; 4]> = [&mut copy].into_iter().chain(rest).collect();
                call(&mut args)
            }
            _ => call(args),
        }?;
        frame.check_result(&result)?;
        Ok((result.flatten(), is_method))
    }

    #[cold]
    fn find_and_call(
        &self,
        frame: &Frame<'_>,
        args: &mut RawArgs<'_>,
        is_place: bool,
        position: Position,
    ) -> Outcome<(Dynamic, bool)> {
        let types: Types = args.iter().map(|it| Dynamic::type_id(it)).collect();
        let natives = args.iter().filter(|it| NativeValue::is_in(it));
        let natives: Vec<_> = natives.map(|it| frame.vm.type_of(it)).collect();
        let (generation, mut caches) = (frame.vm.generation.get(), eager_caches());
        let result = self.call_in_rhai(frame, &mut caches, args, is_place, position);

        let cache = caches.fn_resolution_cache_mut();
        let mut entries = cache.dict.drain().filter_map(|it| it.1);
        let found = entries.next().filter(|_| entries.next().is_none());
        let is_method = found.as_ref().is_some_and(|it| it.func.is_method());
        // Rhai sends the results of these to its output callbacks, so they must always go through
        // Rhai.
        let is_plain = !matches!(self.name.as_str(), "print" | "debug");
        let overload = match found {
            Some(found) if found.func.is_native() && is_plain => Some(Some(Rc::new(found))),
            None if result.as_ref().is_err_and(|it| self.is_missing(it)) => Some(None),
            _ => None,
        };
        let mut known = self.overloads.borrow_mut();
        if known.0 != generation {
            *known = (generation, Vec::new());
        }
        if !known.1.iter().any(|it| it.0 == types) {
            known.1.extend(overload.map(|it| (types, it)));
        }
        drop(known);
        let result = located(result, position).map_err(|error| name_natives(error, &natives))?;
        located(frame.check_result(&result), position)?;
        Ok((result.flatten(), is_method))
    }

    fn call_in_rhai(
        &self,
        frame: &Frame<'_>,
        caches: &mut Caches,
        args: &mut RawArgs<'_>,
        is_place: bool,
        position: Position,
    ) -> Outcome {
        let (mut state, mut scope) = (frame.rhai_state()?, Scope::new());
        if args.first().is_some_and(|it| NativeValue::is_in(it)) {
            // The value has no member of this name, so Rhai must not pick the function that
            // forwards to one.
            frame.vm.hide_member(&mut state, &self.name);
        }
        let (Style::Function(call) | Style::Method(call)) = &self.style else {
            return frame.in_rhai((&mut state, caches), &mut scope, None, |context| {
                context.call_native_fn_raw(&self.name, is_place, args)
            });
        };
        let (mut call, mut args) = (call.clone(), args.iter_mut());
        let this = args.next().map(|it| &mut **it);
        // The arguments are cloned, so that the caller still has them for a second attempt.
        let rest = args.map(|it| constant_expr(Dynamic::clone(it), position));
        let receiver = Expr::ThisPtr(position);
        let expr = if matches!(self.style, Style::Method(_)) {
            call.args.extend(rest);
            let (lhs, rhs) = (receiver, Expr::MethodCall(call, position));
            Expr::Dot(BinaryExpr { lhs, rhs }.into(), ASTFlags::empty(), position)
        } else {
            call.args
                .extend(this.is_some().then_some(receiver).into_iter().chain(rest));
            Expr::FnCall(call, position)
        };
        frame.in_rhai((&mut state, caches), &mut scope, this, |context| {
            context.eval_expression_tree(&(&expr).into())
        })
    }
}

/// Rhai's "function not found" error calls every native value by one name. This puts the real type
/// names in.
fn name_natives(mut error: Box<EvalAltResult>, natives: &[String]) -> Box<EvalAltResult> {
    if let EvalAltResult::ErrorFunctionNotFound(signature, _) = &mut *error {
        for name in natives {
            *signature = signature.replacen(TYPE_NAME, name, 1);
        }
    }
    error
}
