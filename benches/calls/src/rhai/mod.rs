//! Rhai's bindings. Each case of each gets a fresh engine.

mod by_hand;

use rhai::{CallFnOptions, Dynamic, Scope};
use yaga::Object;

use crate::Options;
use crate::case::{Binding, OURS, Result, Run};
use crate::measure::{Row, measure};

const CASES: &str = include_str!("../../scripts/cases.rhai");

pub fn run(options: &Options) -> Result<Vec<Row>> {
    let bindings = [Binding::new(OURS, ours), Binding::new("rhai", peer)];
    measure("rhai", &bindings, options)
}

fn ours(case: &str) -> Result<Run<'static>> {
    let vm = yaga::Vm::rhai()?;
    vm.install(crate::game::module())?;
    vm.run(&[CASES, include_str!("../../scripts/generated.rhai")].concat())?;
    let state: Object = vm.function("prepare")?.call((case.to_owned(),))?;
    let run = vm.function::<(Object, u32), f64>(&format!("case_{case}"))?;
    Ok(Box::new(move |n| {
        let _open = &vm;
        Ok(run.call((state.clone(), n))?)
    }))
}

fn peer(case: &str) -> Result<Run<'static>> {
    let engine = by_hand::engine();
    let ast = engine.compile([CASES, include_str!("../../scripts/by_hand.rhai")].concat())?;
    let state: Dynamic = engine.call_fn(&mut Scope::new(), &ast, "prepare", (case.to_owned(),))?;
    let name = format!("case_{case}");
    Ok(Box::new(move |n| {
        let (options, args) = (
            CallFnOptions::new().eval_ast(false),
            (state.clone(), i64::from(n)),
        );
        Ok(engine.call_fn_with_options(options, &mut Scope::new(), &ast, &name, args)?)
    }))
}
