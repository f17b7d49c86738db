//! Keeping values shallow. Rhai copies, prints and drops them by recursion, with no check of the
//! stack, and its own size limits cost a pass over an array for each `push`.
//!
//! So the places where a script puts one value inside another check the depth of what they put
//! in, which they have just copied anyway. A sandbox checks every way that a value can travel.

use std::collections::BTreeSet;

use rhai::{
    Array, Dynamic, Engine, EvalAltResult, EvalContext, Expr, Expression, FnPtr, ImmutableString,
    Map, Position, Stmt,
};

use super::Outcome;
use super::current::current;
use super::node::Node;
use super::syntax::{Part, block_expr, node_expr};
use super::value::Kind;

/// How many arrays, maps and closures may be inside each other.
const DEEPEST: usize = 100;
/// Captured variables are not copied, so only this many of their values are looked at: in all,
/// and in each container.
const GLANCE: (usize, usize) = (4 * DEEPEST, 16);
/// How many values a closure may lead to, if it is to be printed or hashed.
const MOST_REACHED: usize = 100_000;
/// Rhai's functions that store an argument.
const STORING: [&str; 5] = ["curry", "insert", "pad", "push", "set"];

#[derive(Clone)]
pub(super) enum Check {
    /// The input is about to be stored.
    Stored,
    /// The input is about to be hashed, captured variables and all.
    Hashed,
    /// The input is a function's body, which can change `this` at any depth.
    Body,
    /// A closure is about to capture these.
    Capture(Vec<ImmutableString>),
}

pub(super) fn too_deep() -> Box<EvalAltResult> {
    let what = format!("Depth of nested arrays, maps and closures (at most {DEEPEST})");
    EvalAltResult::ErrorDataTooLarge(what, Position::NONE).into()
}

/// Whether `each` holds for the first `most` values that are directly inside `value`.
fn all_inside(value: &Dynamic, most: usize, each: impl FnMut(&Dynamic) -> bool) -> bool {
    if let Some(items) = value.read_lock::<Array>() {
        items.iter().take(most).all(each)
    } else if let Some(map) = value.read_lock::<Map>() {
        map.values().take(most).all(each)
    } else if let Some(function) = value.read_lock::<FnPtr>() {
        function.iter_curry().take(most).all(each)
    } else {
        true
    }
}

/// Identifies a captured variable, unless it is locked.
pub(super) fn address(cell: &Dynamic) -> Option<usize> {
    Some(std::ptr::from_ref(&*cell.read_lock::<Dynamic>()?).addr())
}

/// Visits the captured variables that `value` holds itself.
pub(super) fn for_each_cell(value: &Dynamic, visit: &mut dyn FnMut(usize)) {
    if value.is_shared() {
        address(value).into_iter().for_each(visit);
    } else {
        all_inside(value, usize::MAX, |it| {
            for_each_cell(it, visit);
            true
        });
    }
}

#[derive(Default)]
struct Glance {
    cells: BTreeSet<usize>,
    looked_at: usize,
}

impl Glance {
    fn is_shallow(&mut self, value: &Dynamic, depth: usize, captured: bool) -> bool {
        let captured = captured || (value.is_shared() && depth > 0);
        self.looked_at += usize::from(captured);
        if captured && self.looked_at > GLANCE.0
            || value.is_shared() && !address(value).is_some_and(|at| self.cells.insert(at))
        {
            return true;
        }
        let most = if captured { GLANCE.1 } else { usize::MAX };
        all_inside(value, most, |it| {
            depth < DEEPEST && self.is_shallow(it, depth + 1, captured)
        })
    }
}

fn is_shallow(value: &Dynamic) -> bool {
    Glance::default().is_shallow(value, 0, false)
}

/// Whether Rhai can follow all that `value` leads to. A cycle is too deep.
pub(super) fn is_printable(value: &Dynamic) -> bool {
    is_finite(value, &|_| false)
}

/// The same, short of the captured variables whose address is an `end`.
pub(super) fn is_finite(value: &Dynamic, end: &dyn Fn(usize) -> bool) -> bool {
    struct Walk<'a>(&'a dyn Fn(usize) -> bool, usize);
    impl Walk<'_> {
        fn ends(&mut self, value: &Dynamic, depth: usize, captured: bool) -> bool {
            if value.is_shared() && address(value).is_some_and(self.0) {
                return true;
            }
            let captured = captured || (value.is_shared() && depth > 0);
            self.1 += usize::from(captured);
            self.1 <= MOST_REACHED
                && all_inside(value, usize::MAX, |it| {
                    depth < DEEPEST && self.ends(it, depth + 1, captured)
                })
        }
    }
    Walk(end, 0).ends(value, 0, false)
}

/// Replaces the functions of Rhai's that would follow captured variables without end.
pub(super) fn register(engine: &mut Engine) {
    for name in ["debug", "to_debug"] {
        engine.register_fn(name, |function: FnPtr| {
            let whole = Dynamic::from(function.clone());
            if is_printable(&whole) {
                format!("{function:?}")
            } else {
                function.to_string()
            }
        });
    }
    engine.register_fn("to_json", |map: Map| -> Outcome<String> {
        let whole = Dynamic::from(map);
        let map = whole.read_lock::<Map>().filter(|_| is_printable(&whole));
        let map = map.ok_or_else(too_deep)?;
        match map.values().find_map(native_type_inside) {
            Some(ty) => Err(format!("to_json: {ty} is a native value, which has no JSON").into()),
            None => Ok(rhai::format_map_as_json(&map)),
        }
    });
}

/// The type of the first native value in `value`, which must be printable.
fn native_type_inside(value: &Dynamic) -> Option<String> {
    let mut found = Kind::of(value).ok()?.map(|it| it.type_name());
    all_inside(value, usize::MAX, |it| {
        found = native_type_inside(it);
        found.is_none()
    });
    found
}

impl Check {
    pub fn run(&self, context: &mut EvalContext, inputs: &[Expression<'_>]) -> Outcome {
        if let Self::Capture(names) = self {
            current()?.capture(context, names)?;
            return Ok(Dynamic::UNIT);
        }
        let result = context.eval_expression_tree(&inputs[0]);
        let mut is_fit = match (self, result.as_ref().map_err(|it| &**it)) {
            (Self::Hashed, Ok(value)) => is_printable(value),
            (_, Ok(value)) | (Self::Body, Err(EvalAltResult::Return(value, _))) => {
                is_shallow(value)
            }
            _ => true,
        };
        if let (Self::Body, Some(this)) = (self, context.this_ptr_mut())
            && !is_shallow(this)
        {
            // Each caller's `this` is deeper still, so this one has to go.
            drop(this.write_lock::<Dynamic>().map(|mut it| it.take()));
            is_fit = false;
        }
        if is_fit {
            return result;
        }
        let mut error = too_deep();
        error.set_position(inputs[0].position());
        Err(error)
    }

    fn wrap(self, expr: &mut Expr) {
        let position = expr.position();
        *expr = node_expr(Node::Check(self), [expr.take()], position);
    }
}

/// Puts the checks into a script.
pub(super) struct Guard {
    pub sandboxed: bool,
}

/// What a [`Check::Stored`] is around, or else `expr`.
pub(super) fn unchecked(expr: &Expr) -> &Expr {
    let is_check = |node: &Node| matches!(node, Node::Check(Check::Stored));
    match expr {
        Expr::Custom(it, _) if it.state.read_lock().is_some_and(|it| is_check(&it)) => {
            &it.inputs[0]
        }
        other => other,
    }
}

/// Whether `expr` could give a deep value that has not been checked.
fn may_be_deep(expr: &Expr) -> bool {
    match expr {
        // No operator gives a value that is deeper than its operands, but one may be deep.
        Expr::FnCall(call, _) if call.op_token.is_some() => {
            call.name == "+" && call.args.iter().all(may_be_container)
        }
        Expr::Array(..) | Expr::Map(..) | Expr::InterpolatedString(..) => false,
        other => !other.is_constant(),
    }
}

fn may_be_container(expr: &Expr) -> bool {
    !matches!(
        expr,
        Expr::IntegerConstant(..) | Expr::FloatConstant(..) | Expr::StringConstant(..)
    )
}

impl super::library::Library {
    pub fn guard(&self) -> Guard {
        Guard {
            sandboxed: self.sandboxed,
        }
    }
}

impl Guard {
    pub fn statements(&self, all: &mut [Stmt]) {
        all.iter_mut().for_each(|it| self.visit(Part::Stmt(it)));
    }

    pub fn body(&self, mut body: Expr) -> Expr {
        self.visit(Part::Expr(&mut body));
        if self.sandboxed {
            Check::Body.wrap(&mut body);
        }
        body
    }

    pub fn visit(&self, part: Part<'_>) {
        match part {
            Part::Stmt(stmt) => {
                Part::Stmt(&mut *stmt).children(&mut |it| self.visit(it));
                self.stmt(stmt);
            }
            Part::Expr(expr) | Part::Link(expr) => {
                Part::Expr(&mut *expr).children(&mut |it| self.visit(it));
                self.expr(expr);
            }
        }
    }

    fn stmt(&self, stmt: &mut Stmt) {
        match stmt {
            Stmt::Assignment(parts) => {
                // `+=` pushes onto an array.
                let stores = matches!(parts.1.lhs, Expr::Dot(..) | Expr::Index(..))
                    && matches!(parts.0.get_op_assignment_info(), None | Some((.., "+")));
                if (self.sandboxed || stores) && may_be_deep(&parts.1.rhs) {
                    Check::Stored.wrap(&mut parts.1.rhs);
                }
            }
            Stmt::Switch(parts, _) if self.sandboxed => Check::Hashed.wrap(&mut parts.0),
            Stmt::Share(names) if self.sandboxed => {
                let names = names.iter().map(|it| it.0.name.clone()).collect();
                let capture = node_expr(Node::Check(Check::Capture(names)), [], Position::NONE);
                let both = block_expr([Stmt::Expr(capture.into()), stmt.take()]);
                *stmt = Stmt::Expr(both.into());
            }
            _ => {}
        }
    }

    fn expr(&self, expr: &mut Expr) {
        let is_method = matches!(expr, Expr::MethodCall(..));
        match expr {
            Expr::Array(..) | Expr::Map(..) if !expr.is_constant() => Check::Stored.wrap(expr),
            // This is also how a closure is made.
            Expr::FnCall(call, _) if call.name == "curry" => Check::Stored.wrap(expr),
            Expr::FnCall(call, _) | Expr::MethodCall(call, _)
                if call.op_token.is_none()
                    && (self.sandboxed || STORING.contains(&call.name.as_str())) =>
            {
                // A function gets its first argument by reference, if that is a variable.
                let stored = call.args.iter_mut().skip(usize::from(!is_method));
                stored
                    .filter(|it| may_be_deep(it))
                    .for_each(|it| Check::Stored.wrap(it));
            }
            _ => {}
        }
    }
}
