//! What a host does with `Handle`, on objects that scripts have seen.

use std::cell::Cell;

use super::playground::game::{
    Entity, EntityExt, Listener, MovableEntity, State, StateExt, Vec2, World,
};
use yaga::{Handle, Language, Result};

use super::stage::{Stage, drivers, fails};

drivers![
    rust_alone_keeps_the_script_half,
    weak,
    take,
    destroy,
    lend,
    casts,
    borrowed_by_the_host,
    held_cycle_is_reported_and_kept,
    seen_by_two_vms,
    vm_dropped_during_a_call,
];

fn rust_alone_keeps_the_script_half(vm: Stage) -> Result<()> {
    let orc = vm.orc(3)?;
    vm.collect()?;
    orc.update(1.0)?;
    vm.set("orc", orc)?;
    assert_eq!(vm.eval::<i32>("orc.rage")?, 4);
    Ok(())
}

fn weak(vm: Stage) -> Result<()> {
    vm.set("orc", vm.orc(3)?)?;
    let weak = Handle::downgrade(&vm.get::<Handle<Entity>>("orc")?);
    vm.collect()?;
    let strong = weak.upgrade().expect("the script holds it");
    vm.forget("orc")?;
    vm.collect()?;
    strong.update(1.0)?;
    drop(strong);
    vm.collect()?;
    assert!(weak.upgrade().is_none());
    assert_eq!(Entity::live_count(), 1);
    Ok(())
}

fn take(vm: Stage) -> Result<()> {
    vm.run("e.hp = 3;")?;
    assert_eq!(Handle::take(&vm.entity()?)?.hp, 3);
    fails(vm.eval::<i32>("e.hp"), &["Entity", "destroyed"]);
    Ok(())
}

fn destroy(vm: Stage) -> Result<()> {
    let entity = vm.entity()?;
    let guard = entity.borrow()?;
    fails(Handle::destroy(&entity), &["Entity", "borrowed"]);
    drop(guard);
    Handle::destroy(&entity)?;
    assert_eq!(Entity::live_count(), 0);
    fails(entity.update(1.0), &["Entity", "destroyed"]);
    fails(vm.eval::<i32>("e.hp"), &["Entity", "destroyed"]);
    Ok(())
}

fn lend(vm: Stage) -> Result<()> {
    let mut guest = Entity::new("guest", 0.0, 0.0);
    Handle::lend(&mut guest, |guest| {
        vm.set("guest", guest.clone())?;
        vm.run("guest.pos.x = 4; guest.nick = 1;")
    })?;
    assert_eq!(guest.pos.x, 4.0);
    fails(vm.run("guest.hp = 1;"), &["Entity", "lent"]);
    assert_eq!(guest.hp, 10);
    Ok(())
}

fn casts(vm: Stage) -> Result<()> {
    let bat = Handle::new(MovableEntity::new("bat", Vec2 { x: 2.0, y: 0.0 }));
    let base: Handle<Entity> = Handle::upcast(&bat)?;
    base.update(1.0)?;
    assert_eq!(base.borrow()?.pos.x, 2.0);

    vm.set("bat", base)?;
    assert_eq!(vm.eval::<f32>("bat.vel.x")?, 2.0);
    assert_eq!(vm.get::<Handle<MovableEntity>>("bat")?, bat);
    assert!(Handle::downcast::<MovableEntity>(&vm.get::<Handle<Entity>>("bat")?).is_some());
    assert!(Handle::downcast::<MovableEntity>(&vm.entity()?).is_none());
    fails(
        vm.get::<Handle<MovableEntity>>("e"),
        &["expected MovableEntity"],
    );
    fails(Handle::upcast::<World>(&bat), &["MovableEntity", "World"]);

    let resting: Handle<dyn State> =
        vm.eval(vm.pick("game.resting()", "game.resting()", "game::resting()"))?;
    resting.execute(&vm.entity()?)?;
    assert_eq!(vm.eval::<i32>("e.hp")?, 11);
    Ok(())
}

fn borrowed_by_the_host(vm: Stage) -> Result<()> {
    let entity = vm.entity()?;
    let guard = entity.borrow()?;
    assert_eq!(vm.eval::<i32>("e.hp")?, 10);
    fails(vm.run("e.hp = 1;"), &["Entity", "hp", "borrowed"]);
    fails(vm.run("e.pos.x = 1;"), &["Entity", "borrowed"]);
    drop(guard);
    vm.run("e.hp = 1;")
}

fn held_cycle_is_reported_and_kept(vm: Stage) -> Result<()> {
    let orc = vm.orc(3)?;
    orc.borrow_mut()?.target = Some(orc.clone());
    let report = vm.collect()?;
    assert!(report.freed.is_empty(), "{report:?}");
    assert!(
        report
            .alive
            .iter()
            .any(|it| it.held_by == ["Entity.target"]),
        "{report:?}"
    );
    orc.update(1.0)?;

    drop(orc);
    let report = vm.collect()?;
    assert_eq!(
        report.freed.iter().map(|it| it.count).sum::<u64>(),
        1,
        "{report:?}"
    );
    assert_eq!(Entity::live_count(), 1);
    Ok(())
}

fn seen_by_two_vms(home: Stage) -> Result<()> {
    for language in
        Language::enabled().filter(|&it| it != Language::Python || it != home.language())
    {
        let other = Stage::new(language, "")?;
        other.set("orc", home.orc(3)?)?;
        home.collect()?;
        other.get::<Handle<Entity>>("orc")?.update(1.0)?;
        assert_eq!(
            (other.eval::<f64>("orc.age")?, Entity::live_count()),
            (1.0, 3)
        );

        other.forget("orc")?;
        other.collect()?;
        home.collect()?;
        assert_eq!(Entity::live_count(), 2, "with {language}");
    }
    assert_eq!(Entity::live_count(), 1);
    Ok(())
}

fn vm_dropped_during_a_call(vm: Stage) -> Result<()> {
    vm.run(vm.pick(
        "function go_on() w:add(e); return e.hp end",
        "def go_on(): w.add(e); return e.hp",
        "let go_on = || { w.add(e); e.hp };",
    ))?;
    let (world, go_on) = (vm.world()?, vm.function::<(), i32>("go_on")?);
    let owner = Cell::new(Some(vm));
    world.borrow_mut()?.on_added = Some(Listener::new(move |_| {
        owner.take();
        Ok(())
    }));
    assert_eq!(go_on.call(())?, 10);
    fails(go_on.call(()), &["closed"]);
    Ok(())
}
