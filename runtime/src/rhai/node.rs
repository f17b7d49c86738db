//! The expressions that [`rewrite`](super::rewrite) puts into scripts. To Rhai they are one
//! custom syntax, which no script can write.

use std::mem::replace;

use rhai::{
    Dynamic, Engine, EvalContext, Expr, Expression, ImmutableString, LexError, Position, Shared,
};
use smallvec::SmallVec;

use super::Outcome;
use super::current::{current, native};
use super::frame::{Values, descend};
use super::instance::Member;
use super::member::Name;
use super::module::Path;
use super::site::Site;
use super::value::Kind;
use super::variables::Step;
use super::vm::Runtime;

pub(super) const KEYWORD: &str = "yaga_native_node";

/// The variable that [`Node::Unlocked`] defines. No script can write its name.
pub(super) const RECEIVER: &str = "the receiver";

pub(super) fn receiver_expr(position: Position) -> Expr {
    let parts = (None, RECEIVER.into(), rhai::Namespace::NONE, 0);
    Expr::Variable(parts.into(), None, position)
}

/// The file that some code is in.
#[derive(Clone)]
pub(super) struct Place {
    pub name: ImmutableString,
    /// Its index in the library's files.
    pub file: usize,
    /// Only its own code, or a relay, calls a `Script`'s function, so that sees its file already.
    pub is_script: bool,
}

#[derive(Clone)]
pub(super) enum Node {
    /// The body of a function.
    Body(Shared<Expr>, Place),
    /// The body of a `fn` that is called as a method of a native value, with its name and its
    /// parameters. The value's own method of that name comes first.
    Method(Box<Node>, ImmutableString, Vec<ImmutableString>),
    /// A use of an API that takes the short way.
    Site(Shared<Site>),
    /// A call of an installed function, with the inputs as its arguments.
    Call(Path),
    /// The same, for a function that suspends a task.
    Wait(Path, Position),
    /// A read of an installed name, which the input would read without us.
    Read(Path),
    /// Evaluates the second input with [`RECEIVER`] as a copy of the first.
    Unlocked,
    /// Loads the module that the input names. A top-level `import` has its alias here.
    Import(Place, Option<ImmutableString>),
    /// Evaluates the input, which may print or warn, at this place in this file.
    At(ImmutableString, Position),
    /// Evaluates the input, which names an installed global.
    Global(super::globals::Binding),
    /// The start of an imported file.
    Prelude(usize),
    Variables(Step),
    /// The body of a relay to a `Script`'s function.
    Relay,
    /// Keeps values shallow.
    Check(super::nesting::Check),
}

impl Node {
    pub fn register(engine: &mut Engine) {
        let refuse = |_: &[_], _: &str, _: &mut Dynamic| {
            Err(LexError::ImproperSymbol(KEYWORD.into(), String::new()).into_err(Position::NONE))
        };
        engine.register_custom_syntax_with_state_raw(KEYWORD, refuse, false, Self::evaluate);
    }

    pub fn evaluate(
        context: &mut EvalContext,
        inputs: &[Expression<'_>],
        state: &Dynamic,
    ) -> Outcome {
        let node = state
            .read_lock::<Self>()
            .ok_or("this code was compiled by another engine")?;
        match &*node {
            Self::Site(site) => site.run(context),
            other => other.run(context, inputs),
        }
    }

    pub fn run(&self, context: &mut EvalContext, inputs: &[Expression<'_>]) -> Outcome {
        match self {
            Self::Body(body, place) => {
                let is_home = place.file == 0 && context.namespaces().len() == 2;
                let _barred = super::task::bar_waits_under_native(context);
                let result = descend(|| match is_home || place.is_script {
                    true => context.eval_expression_tree(&(&**body).into()),
                    false => in_file(context, place.file, body),
                });
                if result.as_ref().is_err_and(|error| !error.is_pseudo_error()) {
                    // Rhai is about to name the file of the failed call from this.
                    *context.source_mut() = Some(place.name.clone());
                }
                result
            }
            Self::Method(body, name, params) => match own_method(context, name, params)? {
                Some(result) => Ok(result),
                None => body.run(context, inputs),
            },
            Self::Site(site) => site.run(context),
            Self::Check(check) => check.run(context, inputs),
            Self::Call(path) => call(context, path, inputs),
            Self::Wait(path, position) => {
                super::task::wait(context, *position, |context| call(context, path, inputs))
            }
            Self::Read(path) => {
                let vm = current()?;
                path.note_use(&vm);
                match path.constant {
                    Some(constant) => native(|vm| Ok(vm.make(|out| constant.get(out))?)),
                    None => context.eval_expression_tree(&inputs[0]),
                }
            }
            Self::Unlocked => {
                let receiver = context.eval_expression_tree(&inputs[0])?.flatten();
                let mut inner = context.new_frame().rewind_scope(true);
                inner.scope_mut().push_dynamic(RECEIVER, receiver);
                // One more variable puts off the positions that the parser worked out.
                let by_name = replace(
                    &mut inner.global_runtime_state_mut().always_search_scope,
                    true,
                );
                let result = inner.eval_expression_tree(&inputs[1]);
                inner.global_runtime_state_mut().always_search_scope = by_name;
                result
            }
            Self::Import(place, alias) => {
                let path = context.eval_expression_tree(&inputs[0])?.flatten();
                let Ok(name) = path.clone().into_immutable_string() else {
                    return Ok(path);
                };
                current()?.import(context, &name, place, alias.as_ref(), inputs[0].position())?;
                Ok(path)
            }
            Self::At(file, position) => {
                super::report::at(context, (file.clone(), *position), &inputs[0])
            }
            Self::Global(binding) => binding.run(context, &inputs[0]),
            Self::Variables(step) => step.run(context, inputs),
            Self::Relay => super::bound::relay(context),
            Self::Prelude(file) => {
                let constants = Shared::clone(&current()?.library.borrow().files[*file].realm.0);
                context.global_runtime_state_mut().constants = Some(constants);
                Ok(Dynamic::UNIT)
            }
        }
    }
}

impl Path {
    pub(super) fn note_use(&self, vm: &Runtime) {
        self.deprecated
            .iter()
            .for_each(|about| vm.shared.note_use(about));
    }
}

/// The last input is there only for its position.
fn call(context: &mut EvalContext, path: &Path, inputs: &[Expression<'_>]) -> Outcome {
    let (Some(target), Some((site, inputs))) = (path.target, inputs.split_last()) else {
        return Ok(Dynamic::UNIT);
    };
    let mut values = Values::new();
    for input in inputs {
        values.push(context.eval_expression_tree(input)?.flatten());
    }
    let args: SmallVec<[_; 6]> = values.iter_mut().collect();
    let result = native(|vm| {
        path.note_use(vm);
        target.call(vm, &args)
    });
    result.map_err(|mut error| {
        if error.position().is_none() {
            error.set_position(site.position());
        }
        error
    })
}

/// Evaluates a function of another file among that file's functions, imports and constants,
/// wherever it is called from.
fn in_file(context: &mut EvalContext, file: usize, body: &Expr) -> Outcome {
    let global = context.global_runtime_state_mut();
    let outer = current()?.library.borrow().visit(global, file, None)?;
    let result = context
        .new_frame()
        .with_new_caching_layer()
        .eval_expression_tree(&body.into());
    outer.restore(context.global_runtime_state_mut());
    result
}

fn own_method(
    context: &EvalContext,
    name: &ImmutableString,
    params: &[ImmutableString],
) -> Outcome<Option<Dynamic>> {
    let Some(this) = context.this_ptr() else {
        return Ok(None);
    };
    native(|vm| {
        let (this, name) = (Kind::receiver(this)?, Name::new(name.clone()));
        let is_field = match &this {
            Kind::Instance(object) | Kind::Base(object, _) => !vm.has_method(object, &name),
            _ => matches!(
                this.native().map(|it| Member::of_value(&it, &name)),
                Some(Ok(Some(Member::Field(_))))
            ),
        };
        if is_field {
            return Ok(None);
        }
        let mut values: Values = params
            .iter()
            .filter_map(|it| context.scope().get(it).cloned())
            .collect();
        vm.call_member(&this, &name, &values.iter_mut().collect::<Vec<_>>())
    })
}
