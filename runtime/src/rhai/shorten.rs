//! The last pass over a script, which turns the commonest uses of an API into [`Site`]s.

use rhai::{Expr, FlowControl, Position, Stmt};

use super::library::Library;
use super::module::Target;
use super::nesting::unchecked;
use super::node::Node;
use super::operand::{Operands, Slot};
use super::site::{Access, Site, Verb};
use super::syntax::{IS_NATIVE, Part, block_expr, node_expr};

/// Each site that is inside another takes stack, and keeps a copy of what is between them.
const DEEPEST: usize = 4;

/// Returns how deeply the sites in `part` are nested.
pub(super) fn shorten(library: &Library, part: Part<'_>) -> usize {
    let inside = |part: Part<'_>| {
        let mut depth = 0;
        part.children(&mut |child| depth = depth.max(shorten(library, child)));
        depth
    };
    match part {
        Part::Link(link) => inside(Part::Link(link)),
        Part::Expr(expr) => {
            let depth = inside(Part::Expr(expr));
            if depth < DEEPEST
                && let Some(site) = function(expr).or_else(|| chain(library, expr))
            {
                *expr = site_expr(site, expr.position());
                return depth + 1;
            }
            depth
        }
        Part::Stmt(stmt) => {
            let depth = inside(Part::Stmt(stmt));
            if depth < DEEPEST
                && let Some(site) = assignment(library, stmt).or_else(|| unlocked(stmt))
            {
                *stmt = Stmt::Expr(site_expr(site, stmt.position()).into());
                return depth + 1;
            }
            depth
        }
    }
}

fn site_expr(site: Site, position: Position) -> Expr {
    node_expr(Node::Site(site.into()), [], position)
}

fn function(expr: &Expr) -> Option<Site> {
    let Expr::Custom(custom, position) = expr else {
        return None;
    };
    let node = custom.state.read_lock::<Node>()?;
    let Node::Call(path) = &*node else {
        return None;
    };
    let target = path.target.filter(|_| path.deprecated.is_empty())?;
    let operands = Operands::of(custom.inputs.split_last()?.1)?;
    match target {
        Target::Function(function) => Some(Site::Function(function, operands, *position)),
        Target::Variant(record, variant) => Some(Site::Value(record, variant, operands, *position)),
        _ => None,
    }
}

/// The receiver of `a.b` or `a.b.c`, the first link, and the second.
fn links(chain: &Expr) -> Option<(Slot, &Expr, Option<&Expr>)> {
    let Expr::Dot(parts, ..) = chain else {
        return None;
    };
    let receiver = Slot::of(&parts.lhs)?;
    Some(match &parts.rhs {
        Expr::Dot(rest, ..) => (receiver, &rest.lhs, Some(&rest.rhs)),
        only => (receiver, only, None),
    })
}

/// Other names are left alone, so that code which uses only maps pays nothing for them.
fn property(
    library: &Library,
    chain: &Expr,
    (verb, operands): (Verb, &[Expr]),
    plain: impl FnOnce() -> Stmt,
) -> Option<Access> {
    let (receiver, Expr::Property(names, position), inner) = links(chain)? else {
        return None;
    };
    let inner = match inner {
        Some(Expr::Property(names, _)) => Some(&names.2),
        Some(_) => return None,
        None => None,
    };
    let is_native = |name| library.native_fields.contains(name);
    let is_likely = match inner {
        Some(inner) => is_native(&names.2) && is_native(inner),
        None => is_native(&names.2) || matches!(receiver, Slot::This),
    };
    let operands = is_likely.then(|| Operands::of(operands))??;
    let names = (&names.2, inner);
    Some(Access::new(
        receiver,
        names,
        verb,
        operands,
        *position,
        plain(),
    ))
}

fn chain(library: &Library, expr: &Expr) -> Option<Site> {
    let plain = || Stmt::Expr(expr.clone().into());
    let access = match links(expr)? {
        (receiver, Expr::MethodCall(call, position), None) => {
            let is_native = library.native_methods.contains(&call.name) || call.name == "create";
            if !is_native && !matches!(receiver, Slot::This) {
                return None;
            }
            let (names, operands) = ((&call.name, None), Operands::of(&call.args)?);
            Access::new(receiver, names, Verb::Call, operands, *position, plain())
        }
        (receiver, Expr::Property(first, _), Some(Expr::MethodCall(call, position)))
            if first.2 == "base" =>
        {
            let (names, operands) = ((&first.2, Some(&call.name)), Operands::of(&call.args)?);
            Access::new(receiver, names, Verb::Call, operands, *position, plain())
        }
        _ => property(library, expr, (Verb::Get, &[]), plain)?,
    };
    Some(Site::Member(access.into(), expr.clone()))
}

fn assignment(library: &Library, stmt: &Stmt) -> Option<Site> {
    let Stmt::Assignment(parts) = stmt else {
        return None;
    };
    let verb = match parts.0.get_op_assignment_info() {
        None => Verb::Set,
        Some((.., symbol @ ("+" | "-" | "*" | "/"))) => Verb::Update(symbol.as_bytes()[0]),
        Some(_) => return None,
    };
    // A site deepens nothing: it writes to objects, and numbers to maps. For anything else it
    // gives up for good, and from then on the statement runs with its check.
    let value = std::slice::from_ref(match library.sandboxed {
        true => &parts.1.rhs,
        false => unchecked(&parts.1.rhs),
    });
    let access = property(library, &parts.1.lhs, (verb, value), || stmt.clone())?;
    Some(Site::Member(access.into(), block_expr([stmt.clone()])))
}

/// A site locks no variable, so it need not wait for the test that avoids locking a captured one.
fn unlocked(stmt: &Stmt) -> Option<Site> {
    let Stmt::If(flow, _) = stmt else {
        return None;
    };
    let FlowControl { expr, branch, .. } = &**flow;
    let (Expr::Dot(test, ..), [Stmt::Expr(locked)]) = (expr, branch.statements()) else {
        return None;
    };
    let (Expr::MethodCall(test, _), Expr::Custom(custom, _)) = (&test.rhs, &**locked) else {
        return None;
    };
    let node = custom.state.read_lock::<Node>()?;
    match &*node {
        Node::Site(site) if test.name == IS_NATIVE => match &**site {
            Site::Member(access, _) => {
                Some(Site::Member(access.clone(), block_expr([stmt.clone()])))
            }
            _ => None,
        },
        _ => None,
    }
}
