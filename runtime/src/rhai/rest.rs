//! Method calls with more arguments than Rhai can match, as one with a rest parameter may take.
//!
//! Such a call is rewritten to pass the method's name and one array to [`PACKED`].

use rhai::{Array, Dynamic, Expr, FnCallExpr, Module, Position};

use super::member::{Name, register};
use super::syntax::PACKED;
use super::value::Kind;

pub(super) fn register_packed(module: &mut Module) {
    register(module, PACKED, "", 2, |vm, _, _, given| {
        let (this, name) = (Kind::receiver(given[0])?, Name::new(given[1].to_string()));
        let packed = given[2].take().try_cast::<Array>().unwrap_or_default();
        let mut args: Array = packed.into_iter().map(Dynamic::flatten).collect();
        vm.call_member(&this, &name, &args.iter_mut().collect::<Vec<_>>())?
            .ok_or_else(|| this.no_member(&name.text).into())
    });
}

/// `template` is a method call of [`PACKED`].
pub(super) fn pack(call: &mut FnCallExpr, template: &FnCallExpr) {
    let name = Expr::StringConstant(call.name.clone(), Position::NONE);
    let all = std::mem::take(&mut call.args).into_iter().collect();
    call.args.extend([name, Expr::Array(all, Position::NONE)]);
    (call.name, call.hashes) = (template.name.clone(), template.hashes);
}
