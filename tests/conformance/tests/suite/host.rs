//! The playground's cases that need the host. Each follows the script of its name in `host.*`.

use std::cell::Cell;
use std::rc::Rc;

use super::playground::game::{
    Entity, EntityExt, Full, Layers, Listener, Shape, Team, Vec2, World,
};
use yaga::{ErrorKind, Handle, Language, Result};

use super::stage::{Stage, drivers, fails};
use crate::cases::Case;

drivers![
    writes_reach_rust,
    view_is_refused_when_rust_reorders,
    failing_override,
    error_keeps_its_value,
    exception_reaches_rust,
    outlives_the_vm,
    rust_closure_as_callback,
    runaway_recursion,
    handed_to_another_vm,
];

fn writes_reach_rust(vm: Stage) -> Result<()> {
    let entity = vm.entity()?;
    let entity = entity.borrow()?;
    assert_eq!(entity.pos, Vec2 { x: 6.0, y: 4.0 });
    assert_eq!(entity.path, [Vec2 { x: 1.0, y: 2.0 }]);
    assert_eq!(entity.bag[0].tags, ["x"]);
    assert_eq!((entity.stats["str"], entity.tint[1]), (5, 0.5));
    assert_eq!(
        (entity.team, entity.layers.bits()),
        (Team::Blue, Layers::all().bits() - 1)
    );
    assert_eq!(entity.shape, Shape::Circle { radius: 2.0 });
    Ok(())
}

fn view_is_refused_when_rust_reorders(vm: Stage) -> Result<()> {
    vm.entity()?.borrow_mut()?.path.reverse();
    fails(vm.eval::<f32>("p.x"), &["may have moved"]);
    vm.run("p = e.path[1];")?;
    vm.entity()?.borrow_mut()?.hp += 1;
    assert_eq!(vm.eval::<f32>("p.x")?, vm.pick(2.0, 1.0, 1.0));
    vm.entity()?.borrow_mut()?.path.push(Vec2::default());
    fails(vm.eval::<f32>("p.x"), &["changed"]);
    Ok(())
}

fn failing_override(vm: Stage) -> Result<()> {
    // The script runs again from a file, for the error to name.
    let source = Case::find(vm.language(), "host::failing_override")
        .unwrap()
        .source;
    let line = source
        .lines()
        .position(|line| line.contains("fails here"))
        .unwrap()
        + 1;
    let file = super::vm::write(&vm, "failing_override", source)?;
    let world = vm.world()?;
    world.borrow_mut()?.clear();
    vm.run_file(&file)?;

    let error = fails(World::tick(&world, 1.0), &["boom"]);
    assert_eq!(
        (error.file(), error.line()),
        (file.to_str(), Some(line as u32)),
        "{error:#}"
    );
    assert!(
        error.traceback().is_some_and(|it| it.contains("explode")),
        "{error:#}"
    );
    assert_eq!(error.kind(), ErrorKind::Script);

    // The place survives a second crossing.
    let again = fails(
        vm.run(vm.pick("w:tick(1)", "w.tick(1)", "w.tick(1);")),
        &["boom"],
    );
    assert_eq!(
        (again.file(), again.line()),
        (error.file(), error.line()),
        "{again:#}"
    );

    World::tick(&world, 2.0)?;
    assert_eq!(
        vm.eval::<f64>(vm.pick(
            "w.entities[1].age",
            "w.entities[0].age",
            "w.entities[0].age"
        ))?,
        2.0
    );
    Ok(())
}

fn error_keeps_its_value(vm: Stage) -> Result<()> {
    let error = fails(vm.function::<(), ()>("fail")?.call(()), &[]);
    assert_eq!(error.value().unwrap().get::<i32>("code")?, 7);

    let sent = error.clone();
    assert!(
        std::thread::spawn(move || sent.value().is_none())
            .join()
            .unwrap()
    );

    vm.world()?.borrow_mut()?.on_added = Some(Listener::new(move |_| Err(error.clone())));
    vm.function::<(), ()>("check")?.call(())?;
    vm.world()?.borrow_mut()?.on_added = None;
    Ok(())
}

fn exception_reaches_rust(vm: Stage) -> Result<()> {
    for (function, capacity) in [("overfill", 0), ("raise_full", 5)] {
        let error = fails(vm.function::<(), ()>(function)?.call(()), &["Full"]);
        assert_eq!(error.kind(), ErrorKind::Exception);
        assert_eq!(
            error.exception::<Full>().map(|it| it.capacity),
            Some(capacity)
        );
    }
    Ok(())
}

fn outlives_the_vm(vm: Stage) -> Result<()> {
    let orc: Handle<Entity> = vm.get("orc")?;
    let listener = vm.world()?.borrow()?.on_added.clone().unwrap();
    let function = vm.function::<(i32, i32), ()>("eq")?;
    let object: yaga::Object = vm.get("orc")?;
    drop(vm);

    assert_eq!(
        fails(orc.update(1.0), &["update", "closed"]).kind(),
        ErrorKind::Gone
    );
    fails(listener.call(&orc), &["closed"]);
    fails(function.call((1, 1)), &["closed"]);
    fails(object.get::<i32>("rage"), &["closed"]);
    assert_eq!((orc.draw()?.as_str(), orc.borrow()?.hp), ("orc", 10));
    Ok(())
}

fn rust_closure_as_callback(vm: Stage) -> Result<()> {
    let calls = Rc::new(Cell::new(0));
    let counter = calls.clone();
    vm.world()?.borrow_mut()?.on_added = Some(Listener::new(move |who| {
        counter.set(counter.get() + who.borrow()?.hp);
        Ok(())
    }));
    vm.function::<(), ()>("notify")?.call(())?;
    assert_eq!(calls.get(), 10);
    drop(vm);
    assert_eq!(Rc::strong_count(&calls), 1);
    Ok(())
}

fn runaway_recursion(vm: Stage) -> Result<()> {
    let sub: Handle<Entity> = vm.get("sub")?;
    fails(Entity::take_damage(&sub, 1), &[]);
    assert_eq!(vm.eval::<i32>("sub.hp")?, 9);
    Ok(())
}

fn handed_to_another_vm(home: Stage) -> Result<()> {
    let guest: Handle<Entity> = home.get("guest")?;
    // There is one Python at a time, so it cannot be its own guest.
    let others = Language::enabled().filter(|&it| it != Language::Python || it != home.language());
    for language in others {
        let other = Stage::new(language, "host::handed_to_another_vm")?;
        let hp = guest.borrow()?.hp;
        assert_eq!(
            other
                .function::<_, String>("greet")?
                .call((guest.clone(),))?,
            "sub!sub!"
        );
        assert_eq!(home.eval::<i32>("guest.hp")?, hp + 1);
    }
    assert_eq!(guest.draw()?, "sub!");
    Ok(())
}
