//! The host's side of a context.

use yaga::{Handle, Language, Result, Vm};

use super::playground::engine::{self, Node, Scene};
use super::stage::{Stage, drivers, fails};

drivers![
    writes_reach_the_scene,
    a_missing_context_names_its_type,
    a_borrowed_context_names_its_type,
    contexts_nest,
    two_vms_have_their_own,
    one_loan_serves_several_vms,
    a_view_outlives_its_loan,
    a_panic_ends_the_loan,
    the_vm_lets_go_of_its_context,
];

fn count(vm: &Vm) -> Result<u32> {
    vm.function("count")?.call(())
}

fn scene_of(nodes: usize) -> Scene {
    let mut scene = Scene::default();
    for _ in 0..nodes {
        engine::add_node(&mut scene, "made by Rust".into());
    }
    scene
}

/// A VM that defines `count`, and has no context.
fn bare(language: Language) -> Result<Vm> {
    let vm = Vm::new(language)?;
    vm.install(engine::module())?;
    vm.run(match language {
        Language::Lua => "function count() return require('engine').node_count end",
        Language::Python => "import engine\ndef count(): return engine.node_count",
        _ => "fn count() { engine::node_count() }",
    })?;
    Ok(vm)
}

fn writes_reach_the_scene(vm: Stage) -> Result<()> {
    let mut scene = Scene::default();
    let node = engine::add_node(&mut scene, "door".into());
    let shove = vm.function::<(Node,), Node>("shove")?;
    assert_eq!(vm.with(&mut scene, || shove.call((node,)))?, node);
    assert_eq!(node.position(&scene)?.x, 3.0);
    Ok(())
}

fn a_missing_context_names_its_type(vm: Stage) -> Result<()> {
    let language = vm.language();
    drop(vm);
    let vm = bare(language)?;
    let parts = ["engine.node_count", "engine::Scene", "not provided"];
    fails(count(&vm), &parts);
    fails(vm.with(&mut 7, || count(&vm)), &parts);
    assert_eq!(vm.with(&mut scene_of(1), || count(&vm))?, 1);
    fails(count(&vm), &parts);
    Ok(())
}

fn a_borrowed_context_names_its_type(vm: Stage) -> Result<()> {
    let scene = Handle::new(scene_of(2));
    vm.provide(scene.clone());
    let add = vm.function::<(), ()>("add")?;
    let reading = scene.borrow()?;
    assert_eq!(count(&vm)?, 2);
    fails(add.call(()), &["add_node", "Scene", "already borrowed"]);
    drop(reading);
    let writing = scene.borrow_mut()?;
    fails(count(&vm), &["Scene", "already borrowed"]);
    drop(writing);
    add.call(())?;
    assert_eq!(engine::node_count(&Handle::take(&scene)?), 3);
    fails(count(&vm), &["Scene", "destroyed"]);
    Ok(())
}

fn contexts_nest(vm: Stage) -> Result<()> {
    let counts = vm.with(&mut scene_of(1), || -> Result<_> {
        let before = count(&vm)?;
        let inner = vm.with(&mut scene_of(2), || count(&vm))?;
        vm.provide(Handle::new(scene_of(3)));
        Ok([before, inner, count(&vm)?])
    })?;
    assert_eq!((counts, count(&vm)?), ([1, 2, 1], 3));
    Ok(())
}

fn two_vms_have_their_own(vm: Stage) -> Result<()> {
    vm.provide(Handle::new(scene_of(1)));
    // Python has one VM at a time.
    for language in Language::enabled().filter(|it| *it != Language::Python) {
        let other = bare(language)?;
        fails(
            vm.with(&mut scene_of(5), || count(&other)),
            &["not provided"],
        );
        other.provide(Handle::new(scene_of(2)));
        assert_eq!((count(&vm)?, count(&other)?), (1, 2));
        // A view names no VM of its own, so it must use that of the script that is running.
        let x = other.with(&mut scene_of(0), || {
            vm.function::<(), f32>("moved")?.call(())
        })?;
        assert_eq!(x, 3.0);
    }
    Ok(())
}

fn one_loan_serves_several_vms(vm: Stage) -> Result<()> {
    let others = Language::enabled()
        .filter(|it| *it != Language::Python)
        .map(bare);
    let others = others.collect::<Result<Vec<_>>>()?;
    let all = || others.iter().chain([&*vm]);
    Handle::lend(&mut scene_of(2), |scene| {
        all().for_each(|vm| vm.provide(scene.clone()));
        all().try_for_each(|vm| count(vm).map(|count| assert_eq!(count, 2)))
    })?;
    for vm in all() {
        fails(count(vm), &["Scene", "loan"]);
    }
    Ok(())
}

fn a_view_outlives_its_loan(vm: Stage) -> Result<()> {
    let mut scene = Scene::default();
    let node = engine::add_node(&mut scene, "door".into());
    let language = vm.language();
    drop(vm);
    let vm = bare(language)?;
    vm.set("node", node)?;
    let (keep, write) = match language {
        Language::Rhai => ("let kept = node.position;", "kept.x += 2;"),
        _ => ("kept = node.position", "kept.x = kept.x + 2"),
    };
    vm.with(&mut scene, || vm.run(keep))?;
    fails(vm.run(write), &["Scene", "not provided"]);
    vm.with(&mut scene, || vm.run(write))?;
    assert_eq!(node.position(&scene)?.x, 2.0);
    Ok(())
}

fn a_panic_ends_the_loan(vm: Stage) -> Result<()> {
    let frame = || vm.with(&mut scene_of(4), || std::panic::resume_unwind(Box::new(())));
    let outcome: std::thread::Result<()> =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(frame));
    assert!(outcome.is_err());
    assert_eq!(count(&vm)?, 0);
    Ok(())
}

fn the_vm_lets_go_of_its_context(vm: Stage) -> Result<()> {
    let scene = Handle::new(Scene::default());
    let weak = Handle::downgrade(&scene);
    vm.provide(scene);
    vm.function::<(), ()>("keep_entity")?.call(())?;
    assert!(weak.upgrade().is_some());
    drop(vm);
    assert!(weak.upgrade().is_none());
    Ok(())
}
