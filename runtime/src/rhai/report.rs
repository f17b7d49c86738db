//! `print` and `debug`, and the line that a message comes from.
//!
//! Rhai tells neither `print` nor an accessor where it was called. So the few expressions that
//! can report are marked when they are compiled, and the others pay nothing.

use rhai::{Dynamic, EvalContext, Expr, Expression, ImmutableString, Position};

use super::Outcome;
use super::current::current;
use super::library::Library;
use super::syntax::Part;
use super::vm::Runtime;
use crate::error::Origin;
use crate::report::Console;
use crate::{Message, MessageKind, Result};

impl Console for Runtime {
    fn capture(&self) -> Result<()> {
        let mut engine = self.engine_mut()?;
        engine.on_print(|text| say(MessageKind::Print, text));
        engine.on_debug(|text, _, _| say(MessageKind::Debug, text));
        Ok(())
    }

    fn caller(&self) -> Origin {
        let (file, position) = self.here.borrow().clone().unzip();
        Origin {
            file: file.map(String::from),
            line: position.and_then(|it| it.line()?.try_into().ok()),
            traceback: None,
        }
    }
}

fn say(kind: MessageKind, text: &str) {
    if let Ok(vm) = current() {
        vm.shared.report(&Message::new(kind, text, vm.caller()));
    }
}

/// Evaluates `input` as the place that messages come from.
pub(super) fn at(
    context: &mut EvalContext,
    place: (ImmutableString, Position),
    input: &Expression<'_>,
) -> Outcome<Dynamic> {
    let vm = current()?;
    let outer = vm.here.replace(Some(place));
    let result = context.eval_expression_tree(input);
    vm.here.replace(outer);
    result
}

/// Whether a call, or a link of a chain, prints or has the name of a deprecated member.
pub(super) fn may_report(link: &mut Expr, library: &Library) -> bool {
    let prints = |name: &str| matches!(name, "print" | "debug");
    match link {
        Expr::FnCall(call, _) => prints(&call.name),
        Expr::MethodCall(call, _) => prints(&call.name) || library.deprecated.contains(&call.name),
        Expr::Property(names, _) => library.deprecated.contains(&names.2),
        Expr::Dot(..) | Expr::Index(..) => {
            let mut found = false;
            Part::Link(link).children(&mut |part| {
                if let Part::Expr(it) | Part::Link(it) = part {
                    found = found || may_report(it, library);
                }
            });
            found
        }
        _ => false,
    }
}
