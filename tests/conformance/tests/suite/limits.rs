//! Collection on the game's terms, memory limits, and stopping a call.

use std::time::Duration;

use yaga::{ErrorKind, GcStep, Language, Result, Vm};

use super::playground::game::Entity;
use super::stage::{Stage, drivers, fails};

drivers! {
    garbage_waits_for_steps, a_step_says_when_it_is_behind, steps_keep_memory_flat,
    usage_and_peak, rust_memory_is_counted_until_it_is_freed, running_out_is_an_error,
    native_growth_is_limited, garbage_does_not_count_against_the_limit,
    each_vm_has_its_own_limit, a_time_limit_ends_a_loop, a_time_limit_cannot_be_swallowed,
    a_time_limit_covers_overrides, another_thread_interrupts, a_script_cannot_exit,
    endless_nesting_is_an_error, each_turn_of_a_task_has_the_time_limit,
}

const AMPLE: Duration = Duration::from_secs(60);
pub const BRIEF: Duration = Duration::from_millis(20);
const MIB: usize = 1 << 20;

/// Leaves this many entities as garbage that only a collector can free.
fn litter(vm: &Stage, count: u32) -> Result<()> {
    vm.run(&vm.pick(
        format!("for i = 1, {count} do Entity('litter') end"),
        format!("for i in range({count}): a = [Entity('litter')]; a.append(a)\ndel a"),
        format!("for i in 0..{count} {{ game::Entity(\"litter\"); }}"),
    ))
}

fn settle(vm: &Vm) -> Result<()> {
    for _ in 0..100 {
        if vm.gc_step(AMPLE)? == GcStep::Idle {
            return Ok(());
        }
    }
    panic!("the collector never finished")
}

fn used(vm: &Vm) -> usize {
    vm.memory().expect("memory is counted").used
}

pub fn still_works(vm: &Stage) -> Result<()> {
    vm.set_time_limit(None)?;
    let make = vm.pick(
        "game.Entity('x').hp",
        "game.Entity('x').hp",
        "game::Entity(\"x\").hp",
    );
    assert_eq!(vm.eval::<i32>(make)?, 10);
    Ok(())
}

fn endless_loop(vm: &Stage) -> &'static str {
    vm.pick("\nwhile true do end", "\nwhile True: len('')", "\nloop {}")
}

fn garbage_waits_for_steps(vm: Stage) -> Result<()> {
    vm.set_auto_gc(false)?;
    vm.collect()?;
    assert_eq!(vm.gc_step(AMPLE)?, GcStep::Idle);
    litter(&vm, 2000)?;
    vm.gc_step(Duration::ZERO)?;
    assert_eq!(Entity::live_count(), vm.pick(2001, 2001, 1));
    settle(&vm)?;
    assert_eq!(Entity::live_count(), 1);
    vm.set_auto_gc(true)?;
    litter(&vm, 5000)?;
    assert!(Entity::live_count() < 5000);
    Ok(())
}

fn a_step_says_when_it_is_behind(vm: Stage) -> Result<()> {
    vm.set_auto_gc(false)?;
    vm.collect()?;
    vm.run(vm.pick(
        "for i = 1, 30000 do local a = {} end",
        "for i in range(30000): a = []; a.append(a)",
        "",
    ))?;
    let behind = vm.pick(GcStep::Behind, GcStep::Behind, GcStep::Idle);
    assert_eq!(vm.gc_step(Duration::ZERO)?, behind);
    vm.collect()?;
    assert_eq!(vm.gc_step(Duration::ZERO)?, GcStep::Idle);
    Ok(())
}

fn steps_keep_memory_flat(vm: Stage) -> Result<()> {
    vm.set_auto_gc(false)?;
    for _ in 0..vm.pick(60, 60, 2) {
        litter(&vm, 100)?;
        assert_ne!(vm.gc_step(AMPLE)?, GcStep::Behind);
        assert!(Entity::live_count() < 1500);
    }
    Ok(())
}

fn usage_and_peak(vm: Stage) -> Result<()> {
    assert_eq!(vm.memory().is_some(), vm.language() != Language::Python);
    vm.set_memory_limit(64 * MIB)?;
    let before = used(&vm);
    vm.run(vm.pick(
        "big = ('x'):rep(1000000)",
        "big = b'x' * 1000000",
        "let big = blob(1000000);",
    ))?;
    assert!((900_000..1_200_000).contains(&(used(&vm) - before)));
    vm.forget("big")?;
    vm.collect()?;
    let memory = vm.memory().expect("memory is counted");
    assert!(memory.used < before + 200_000 && memory.peak > before + 900_000);
    assert_eq!(memory.limit, Some(64 * MIB));
    Ok(())
}

fn rust_memory_is_counted_until_it_is_freed(vm: Stage) -> Result<()> {
    vm.set_memory_limit(64 * MIB)?;
    vm.set("name", "x".repeat(MIB))?;
    vm.collect()?;
    let before = used(&vm);
    vm.run(vm.pick(
        "e.bag = { { name = name } }",
        "e.bag = [Item(name)]",
        "e.bag = [#{ name: name }];",
    ))?;
    assert!(used(&vm) > before + MIB / 10 * 9);
    let bag = std::mem::take(&mut vm.entity()?.borrow_mut()?.bag);
    std::thread::spawn(move || drop(bag)).join().unwrap();
    assert!(used(&vm) < before + MIB / 4);
    Ok(())
}

fn running_out_is_an_error(vm: Stage) -> Result<()> {
    vm.set_memory_limit(2 * MIB)?;
    for _ in 0..3 {
        let error = vm.run(vm.pick(
            "while true do all = { all } end",
            "all = None\nwhile True: all = [all]",
            "let all = []; let b = blob(20000); loop { let c = b; all.push(|| c); }",
        ));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Memory);
        let peak = vm.memory().expect("memory is counted").peak;
        assert!((MIB..3 * MIB).contains(&peak), "{peak}");
        vm.run(vm.pick("all = nil", "all = None", "all = ();"))?;
        still_works(&vm)?;
    }
    let huge = vm.pick(
        "s = ('x'):rep(1 << 30)",
        "s = bytes(1 << 30)",
        "blob(1 << 30)",
    );
    assert_eq!(vm.run(huge).unwrap_err().kind(), ErrorKind::Memory);
    Ok(())
}

fn native_growth_is_limited(vm: Stage) -> Result<()> {
    vm.set_memory_limit(2 * MIB)?;
    vm.set("name", "x".repeat(20_000))?;
    let scripts = vm.pick(
        [
            "while true do e.bag:push { name = name } end",
            "for i = 1, math.huge do e.stats[name .. i] = 1 end",
            "local t = {}; for i = 1, 500 do t[i] = name end; Item('a', 1, t)",
        ],
        [
            "while True: e.bag.append(Item(name))",
            "for i in range(10**9): e.stats[name + str(i)] = 1",
            "Item('a', 1, [name] * 500)",
        ],
        [
            "loop { e.bag.push(#{ name: name }); }",
            "for i in 0..1000000000 { e.stats[name + i] = 1; }",
            "let t = []; t.pad(500, name); game::Item(\"a\", 1, t);",
        ],
    );
    for script in scripts {
        let error = vm.run(script).unwrap_err();
        let is_memory = error.kind() == ErrorKind::Memory;
        assert!(
            is_memory || error.to_string().contains("not enough memory"),
            "{error}"
        );
        assert!(vm.memory().is_some_and(|it| it.peak < 4 * MIB));
        vm.run(vm.pick(
            "e.bag = {}; e.stats = {}",
            "e.bag = []; e.stats = {}",
            "e.bag = []; e.stats = #{};",
        ))?;
        vm.collect()?;
    }
    still_works(&vm)
}

fn garbage_does_not_count_against_the_limit(vm: Stage) -> Result<()> {
    vm.set_memory_limit(2 * MIB)?;
    vm.set("name", "x".repeat(20_000))?;
    vm.run(vm.pick(
        "for i = 1, 1000 do Entity(name) end",
        "for i in range(1000): Entity(name)",
        "for i in 0..1000 { game::Entity(name); }",
    ))
}

/// Python's arena outlives each of these.
fn each_vm_has_its_own_limit(vm: Stage) -> Result<()> {
    let language = vm.language();
    let big = vm.pick(
        "s = ('x'):rep(1000000)",
        "s = bytes(3000000)",
        "blob(100000)",
    );
    drop(vm);
    for (limit, fits) in [
        (Some(8 * MIB), true),
        (Some(MIB), false),
        (None, true),
        (Some(16 * MIB), true),
    ] {
        let builder = Vm::builder(language);
        let vm = limit
            .into_iter()
            .fold(builder, yaga::VmBuilder::memory_limit)
            .start()?;
        assert_eq!(vm.run(big).is_ok(), fits, "{limit:?}");
    }
    Ok(())
}

fn a_time_limit_ends_a_loop(vm: Stage) -> Result<()> {
    for _ in 0..2 {
        vm.set_time_limit(Some(BRIEF))?;
        let error = fails(vm.run(endless_loop(&vm)), &["time limit of 20ms"]);
        assert_eq!(error.kind(), ErrorKind::Interrupted);
        vm.collect()?;
        still_works(&vm)?;
    }
    Ok(())
}

fn a_time_limit_cannot_be_swallowed(vm: Stage) -> Result<()> {
    vm.set_time_limit(Some(BRIEF))?;
    let script = vm.pick(
        "while true do pcall(function() while true do end end) end",
        "while True:\n try:\n  while True: len('')\n except BaseException: pass",
        "fn spin() { loop {} } loop { try { [1].map(|x| spin()) } catch {} }",
    );
    fails(vm.run(script), &["time limit"]);
    still_works(&vm)
}

fn a_time_limit_covers_overrides(vm: Stage) -> Result<()> {
    vm.run(vm.pick(
        "w:add(entity_with { update = function() while true do end end })",
        "class Slow(Entity):\n def update(self, dt):\n  while True: len('')\nw.add(Slow('s'))",
        "w.add(game::Entity::extend(\"Slow\", #{ update: |dt| { loop {} } }).create(\"s\"));",
    ))?;
    let world = vm.world()?;
    vm.set_time_limit(Some(BRIEF))?;
    let error = super::playground::game::World::tick(&world, 1.0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    let script = vm.pick(
        "return pcall(w.tick, w, 1)",
        "try: w.tick(1)\nexcept BaseException: pass",
        "try { w.tick(1) } catch {}",
    );
    fails(vm.run(script), &["time limit"]);
    still_works(&vm)
}

fn each_turn_of_a_task_has_the_time_limit(vm: Stage) -> Result<()> {
    vm.run(vm.pick(
        "local function spin() yaga.next_frame(); while true do end end; yaga.start(spin); yaga.start(spin)",
        "async def spin():\n await yaga.next_frame()\n while True: len('')\nyaga.start(spin); yaga.start(spin)",
        "fn spin() { yaga::next_frame(); loop {} } yaga::start(spin); yaga::start(spin);",
    ))?;
    if vm.language() == Language::Rhai {
        // Its engine cannot take the callback once a task waits.
        vm.set_time_limit(Some(AMPLE))?;
    }
    let (sender, errors) = std::sync::mpsc::channel();
    vm.on_report(move |it| _ = sender.send(it.error.as_ref().map(yaga::Error::kind)))?;
    vm.advance(1.0)?;
    vm.set_time_limit(Some(BRIEF))?;
    vm.advance(1.0)?;
    assert_eq!(
        errors.try_iter().collect::<Vec<_>>(),
        [Some(ErrorKind::Interrupted); 2]
    );
    assert_eq!(vm.tasks().left, 0);
    still_works(&vm)
}

fn another_thread_interrupts(vm: Stage) -> Result<()> {
    let interrupter = vm.interrupter()?;
    assert!(!interrupter.interrupt());
    still_works(&vm)?;
    let other = std::thread::spawn(move || {
        while !interrupter.interrupt() {
            std::thread::yield_now();
        }
    });
    let error = fails(vm.run(endless_loop(&vm)), &["interrupted"]);
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    other.join().unwrap();
    still_works(&vm)
}

fn a_script_cannot_exit(vm: Stage) -> Result<()> {
    match vm.language() {
        Language::Lua => drop(fails(vm.run("os.exit(3)"), &["cannot end the host"])),
        Language::Python => drop(fails(vm.run("import sys; sys.exit(3)"), &["SystemExit"])),
        _ => vm.run("exit(3); throw \"still running\";")?,
    }
    still_works(&vm)
}

/// Lua and Python free values of any depth. Rhai would recurse.
fn endless_nesting_is_an_error(vm: Stage) -> Result<()> {
    if vm.language() != Language::Rhai {
        return vm.run(vm.pick(
            "for i = 1, 20000 do a = { a } end; a = nil; collect()",
            "a = None\nfor i in range(20000): a = [a]\ndel a",
            "",
        ));
    }
    for step in [
        "a = [a]",
        "a = #{ next: a }",
        "let b = []; b.push(a); a = b",
        "let b = #{}; b.next = a; a = b",
        "let b = #{}; b.hp = a; a = b",
        "let b = #{ pos: #{ x: 0 } }; b.pos.x = a; a = b",
        "let b = #{ next: [] }; b.next += a; a = b",
        "let b = #{ path: [] }; b.path += a; a = b",
        "let b = [[]]; b[0] += a; a = b",
        "let b = [#{}]; b[0].hp = a; a = b",
        "a = Fn(\"f\").curry(a)",
    ] {
        fails(
            vm.run(&format!("let a = (); loop {{ {step}; }}")),
            &["Depth of nested"],
        );
        vm.run("let text = `${a}` + a.to_debug(); a = ();")?;
    }
    // What a closure has captured is not a part of its value, so these have no limit.
    vm.run("for n in 0..20000 { let b = a; a = || b; } a.to_debug(); a = ();")?;
    vm.run("let m = #{}; m.f = || m; let n = m; n.to_json(); switch n { 1 => 1 }")?;
    // The deepest value can be copied, compared and printed with any amount of stack left.
    vm.run("m.f = (); a = []; for n in 0..97 { a = [a.take()]; }")?;
    vm.run("fn down(n, a) { if n % 5 == 0 { a.to_debug(); a == a; #{ a: a }.to_json(); } if n > 0 { down(n - 1, a) } }")?;
    vm.run(if cfg!(target_family = "wasm") {
        "down(40, a);"
    } else {
        "down(200, a);"
    })
}
