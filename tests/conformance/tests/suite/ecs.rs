//! A host that lends a `hecs::World` for each frame.

use hecs::World;
use yaga::{Handle, Language, Result, Vm};

use super::ecs_api::{Mover, MoverExt, Point, Weather};
use super::stage::{Stage, drivers, fails};
use crate::ecs_macros::KEPT;

drivers![
    overrides_use_the_lent_world,
    a_virtual_call_finds_its_vm,
    a_coroutine_sees_each_frame,
    a_task_sees_each_frame,
    a_kept_handle_ends_with_its_loan,
];

#[allow(
    clippy::useless_conversion,
    reason = "only the attributes' id is a wrapper"
)]
fn x_of(world: &World, mover: &Handle<Mover>) -> Result<f32> {
    let entity = hecs::Entity::from(mover.borrow()?.entity);
    Ok(world.get::<&Point>(entity).unwrap().x)
}

fn overrides_use_the_lent_world(vm: Stage) -> Result<()> {
    let mut world = World::new();
    let make = |name| vm.function::<(), Handle<Mover>>(name)?.call(());
    let plain = vm.with(&mut world, || make("make_plain"))?;
    let hasty = vm.with(&mut world, || make("make_hasty"))?;
    for _ in 0..3 {
        vm.with(&mut world, || plain.update(0.5).and(hasty.update(0.5)))?;
    }
    assert_eq!((x_of(&world, &plain)?, x_of(&world, &hasty)?), (3.0, 33.0));
    // The world that the stage provides has neither.
    fails(plain.update(1.0), &["Mover.update", "entity"]);
    Ok(())
}

fn a_virtual_call_finds_its_vm(vm: Stage) -> Result<()> {
    let (plain, hasty): (Handle<Mover>, Handle<Mover>) = (vm.get("plain")?, vm.get("hasty")?);
    plain.update(1.0)?;
    assert_eq!(vm.eval::<f32>("plain.entity.place.x")?, 2.0);
    // Python has one VM at a time.
    if let Some(language) = Language::enabled().find(|it| *it != Language::Python) {
        let other = Vm::new(language)?;
        other.provide(Handle::new(World::new()));
        fails(plain.update(1.0), &["2 VMs", "World", "vm.with"]);
        vm.with(&mut Weather::default(), || plain.update(1.0))?;
        hasty.update(1.0)?;
        assert_eq!(vm.eval::<f32>("plain.entity.place.x")?, 4.0);
    }
    drop(vm);
    fails(
        plain.update(1.0),
        &["Mover.update", "World", "not provided"],
    );
    Ok(())
}

fn a_coroutine_sees_each_frame(vm: Stage) -> Result<()> {
    let step = vm.function::<(), u32>("step")?;
    let (mut first, mut second) = (World::new(), World::new());
    assert_eq!(vm.with(&mut first, || step.call(()))?, 1);
    assert_eq!(vm.with(&mut second, || step.call(()))?, 1);
    assert_eq!(vm.with(&mut first, || step.call(()))?, 2);
    assert_eq!((first.len(), second.len()), (2, 1));
    Ok(())
}

fn a_task_sees_each_frame(vm: Stage) -> Result<()> {
    let mut worlds = [World::new(), World::new()];
    for frame in [0, 1, 0] {
        vm.with(&mut worlds[frame], || vm.advance(0.1))?;
    }
    let xs =
        worlds.map(|mut it| Vec::from_iter(it.query_mut::<&Point>().into_iter().map(|it| it.x)));
    assert_eq!(xs, [vec![5.0], vec![0.0, 0.0]]);
    Ok(())
}

fn a_kept_handle_ends_with_its_loan(vm: Stage) -> Result<()> {
    vm.install(yaga::module!("keeper"))?;
    let keep = vm.pick(
        "require('keeper').keep()",
        "import keeper; keeper.keep()",
        "keeper::keep();",
    );
    let is_alive = || KEPT.with_borrow(|it| it.iter().any(Handle::is_alive));
    let mut world = World::new();
    assert!(vm.with(&mut world, || vm.run(keep).map(|()| is_alive()))?);
    assert!(!is_alive());
    assert!(!vm.with(&mut world, is_alive));
    Ok(())
}
