//! What is particular to Rhai: its traps, its imports, its limits and hand-written bindings.

#![cfg(feature = "rhai")]

use std::path::PathBuf;

use playground::game::{Entity, EntityExt, Vec2};
use yaga::rhai::{
    Dynamic, Engine, EvalAltResult, FnPtr, NativeCallContext, from_dynamic, to_dynamic,
};
use yaga::{ErrorKind, Handle, Object, Vm};

type Outcome<T> = Result<T, Box<EvalAltResult>>;

const PRELUDE: &str = r#"
    fn eq(got, want) { if got != want { throw `got ${got}, want ${want}`; } }
    fn fails(f, part) {
        let text = "no error";
        try { f.call(); } catch (error) { text = `${error}`; }
        if !text.contains(part) { throw `want "${part}" in: ${text}`; }
    }
    fn sub(methods) { game::Entity::extend("Sub", methods).create("sub") }
    let e = game::Entity("orc");
    let w = game::World();
"#;

fn prepared(vm: Vm) -> Vm {
    playground::install(&vm).unwrap();
    vm.run(PRELUDE).unwrap();
    vm
}

fn start() -> Vm {
    prepared(Vm::rhai().unwrap())
}

#[track_caller]
fn passes(script: &str) {
    start().run(script).unwrap();
}

/// Writes the files into a new folder, and gives the path of the first.
fn files(folder: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
        .join("rhai")
        .join(folder);
    std::fs::create_dir_all(&folder).unwrap();
    for (name, text) in files {
        std::fs::write(folder.join(name), text).unwrap();
    }
    folder.join(files[0].0)
}

fn on_small_stack(body: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(2 * 1024 * 1024);
    thread.spawn(body).unwrap().join().unwrap();
}

#[test]
fn nothing_is_written_back_through_a_reference() {
    passes(
        r#"
        w.add(e);
        w.entities[0].tint[1] = 0.5; w.entities[0].pos.x = 2; w.entities[0].heal();
        eq([e.tint[1], e.pos.x, e.hp], [0.5, 2.0, 11]);
        let orc = sub(#{ update: |dt| { this.base.update(dt); this.base.tint[0] = 1; } });
        orc.update(1); eq("base" in orc, false); eq(orc.tint[0], 1.0);
        fails(|| orc.base = 1, "base class");
    "#,
    );
}

#[test]
fn a_changed_copy_is_written_back_or_refused() {
    passes(
        r#"
        e.bag.push(game::Item("axe", 1, ["old"]));
        e.bag[0].name.make_upper(); e.bag[0].tags[0].replace("o", "bo");
        eq([e.bag[0].name, e.bag[0].tags[0]], ["AXE", "bold"]);
        e.nick = "a"; e.nick.append("b"); eq(e.nick, "ab");
        e.sprite.trim(); fails(|| e.sprite.make_upper(), "read-only");
    "#,
    );
}

#[test]
fn script_fields_change_in_place_and_are_read_as_copies() {
    passes(
        r#"
        e.log = []; e.log.push(1); e.log += [2]; e.log[0] = 5;
        let copy = e.log; copy.push(3); eq(e.log, [5, 2]);
        e.counter = #{ n: 0, bump: || this.n += 1 };
        e.counter.bump(); eq(e.counter.n, 1);
        e.data = blob(1); e.data[0] = 7; e.data.push(8); eq(e.data.to_array(), [7, 8]);
        e.tag = "mine"; eq(e.tag, "mine"); eq(e["tag"], "mine");
        fails(|| e.log.map(|it| e.log), "race detected on log");
    "#,
    );
}

#[test]
fn a_captured_handle_is_not_locked_and_can_be_assigned() {
    let vm = start();
    vm.run(
        r#"
        let count = 0;
        let watcher = sub(#{ update: |dt| { count = w.entities.len(); } });
        w = game::World(); w.add(watcher); w.tick(1); eq(count, 1);
        w.on_added = |who| w.entities[0].heal();
        w.add(e); eq(watcher.hp, 11);
        let list = []; let grow = || list.push(1);
        grow.call(); list.push(2); eq(list, [1, 2]);
    "#,
    )
    .unwrap();
    vm.run("w.tick(1); eq(count, 2);").unwrap();
}

#[test]
fn a_setter_converts_or_fails() {
    passes(
        r#"
        e.pos.x = 1; e.pos.x += 1; eq(e.pos.x, 2.0);
        fails(|| e.hp = "many", "expected int32_t, got string"); eq(e.hp, 10);
        fails(|| e.heal = 1, "only a function");
        fails(|| game::Entity::extend("Big", #{ hp: 50 }), "native field");
        e.bag.push(game::Item('x')); eq(e.bag[0].name, "x");
    "#,
    );
}

#[test]
fn a_fn_yields_to_a_method_but_serves_where_there_is_none() {
    passes(
        r#"
        fn heal(amount) { throw "the wrong one"; }
        fn scale(factor) { this * factor }
        fn twice() { this.hp * 2 }
        fn update(dt) { this.base.update(dt); this.ran = true; }
        e.heal(1); e.pos.x = 1; e.pos.scale(3);
        eq([e.twice(), e.pos.x, 2.scale(4)], [22, 3.0, 8]);
        let named = sub(#{ update: Fn("update") });
        named.update(1); w.add(named); w.tick(1); eq([named.ran, named.age], [true, 2.0]);
    "#,
    );
}

#[test]
fn views_take_the_array_functions() {
    passes(
        r#"
        e.path = [game::Vec2(3), game::Vec2(1), game::Vec2(2)];
        let three = e.path[0];
        e.path.sort(|a, b| (a.x - b.x).to_int()); three.y = 9;
        eq(e.path.map(|p| p.x), [1.0, 2.0, 3.0]); eq(e.path[-1].y, 9.0);
        e.path.retain(|p| p.x > 1.0); three.y = 8; eq([e.path.len, e.path[1].y], [2, 8.0]);
        let path = e.path; path += [game::Vec2(4)]; eq(e.path.len(), 3);
        eq(game::Vec2(4) in e.path, true);
        w.add(e); eq(w.entities.filter(|it| it.hp > 0), [e]);
        fails(|| w.entities.truncate(0), "read-only");
        fails(|| e.path.psuh(1), "psuh");
    "#,
    );
}

#[test]
fn values_print_and_name_their_types() {
    passes(
        r#"
        eq([type_of(e), type_of(sub(#{})), e.pos.type_of(), type_of(1)], ["Entity", "Sub", "Vec2", "i64"]);
        eq(`${e.team}`, "Team.Neutral"); eq("at " + e.pos, "at Vec2(x=0.0, y=0.0)"); eq(e.team + "!", "Team.Neutral!");
        eq(`${sub(#{ to_string: || "mine" })}`, "mine");
        eq(game::Team(1), game::Team::Red); fails(|| game::Team(7), "7");
        eq(game::Shape::Point, game::Shape::Point());
        eq(eval("e.heal(2); e.pos.x = 1; e.hp + game::subber(3, 1)"), 14);
    "#,
    );
}

#[test]
fn functions_imports_and_constants_outlast_their_run() {
    let vm = start();
    vm.run(r#"import "game" as g; const STEP = 2; fn make() { g::Vec2(global::STEP, g::MAX_HP) }"#)
        .unwrap();
    vm.run("let v = g::Vec2(1, 2); let read = || v;").unwrap();
    let made = vm.function::<(), Vec2>("make").unwrap().call(()).unwrap();
    assert_eq!(made, Vec2 { x: 2.0, y: 100.0 });
    vm.set("v", 5).unwrap();
    assert_eq!(vm.function::<(), i32>("read").unwrap().call(()).unwrap(), 5);
    assert_eq!(vm.set("STEP", 3).unwrap_err().kind(), ErrorKind::Member);
    vm.run(r#"let e = game::Entity("second");"#).unwrap();
    assert_eq!(Entity::live_count(), 1);
}

#[test]
fn a_pinned_map_keeps_its_changes() {
    let vm = start();
    vm.run("let counter = #{ n: 1, add: |k| { this.n += k; this.n } };")
        .unwrap();
    let counter: Object = vm.get("counter").unwrap();
    counter.set("n", 10).unwrap();
    assert_eq!(counter.call_method::<_, i32>("add", (5,)).unwrap(), 15);
    assert_eq!(counter.get::<i32>("n").unwrap(), 15);
}

#[test]
fn a_class_from_an_imported_file_works_everywhere() {
    let main = r#"
        import "orcs" as orcs;
        fn title() { "main" }
        let orc = orcs::Orc.create("orc");
        eq(title(), "main"); eq(orc.draw(), "chief 3 7"); eq(title(), "main");
    "#;
    let orcs = r#"import "numbers" as numbers;
        const RANK = 3;
        private fn title() { `chief ${global::RANK} ${numbers::seven()}` }
        export const Orc = game::Entity::extend("Orc", #{
            draw: || title(),
            update: |dt| { throw "boom"; },
        });
        if Orc.create("early").draw() != "chief 3 7" { throw "too early"; }
    "#;
    let path = files(
        "imported",
        &[
            ("main.rhai", main),
            ("orcs.rhai", orcs),
            ("numbers.rhai", "fn seven() { 7 }"),
        ],
    );
    let vm = start();
    vm.run_file(&path).unwrap();
    let orc: Handle<Entity> = vm.get("orc").unwrap();
    assert_eq!(orc.draw().unwrap(), "chief 3 7");
    let error = orc.update(1.0).unwrap_err();
    assert_eq!(
        (error.file(), error.line()),
        (path.with_file_name("orcs.rhai").to_str(), Some(6))
    );
}

#[test]
fn a_bad_import_is_reported() {
    let path = files(
        "bad",
        &[
            ("a.rhai", r#"import "b" as b;"#),
            ("b.rhai", r#"import "a" as a;"#),
        ],
    );
    assert!(
        start()
            .run_file(path)
            .unwrap_err()
            .to_string()
            .contains("imports itself")
    );
    let path = files(
        "bad",
        &[("c.rhai", r#"import "d" as d;"#), ("d.rhai", "\nlet x = ;")],
    );
    let error = start().run_file(&path).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Syntax);
    assert_eq!(
        (error.file(), error.line()),
        (path.with_file_name("d.rhai").to_str(), Some(2))
    );
    assert!(
        start()
            .run(r#"import "absent" as a;"#)
            .unwrap_err()
            .to_string()
            .contains("absent")
    );
}

#[test]
fn an_error_keeps_its_place_across_rust() {
    let vm = start();
    let error = vm
        .run("w.add(sub(#{ update: |dt| {\n  [][3]\n} }));\nw.tick(1);")
        .unwrap_err();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Script, Some(2)));
    assert_eq!(
        error.traceback(),
        Some("stack traceback:\n  <string>:2: in Sub.update\n  <string>:4\n")
    );
    let error = vm
        .run("w.clear(); w.add(sub(#{ update: || 1 })); w.tick(1);")
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("Sub.update takes 0 arguments, got 1"),
        "{error}"
    );
}

#[test]
fn deep_scripts_run_and_endless_ones_fail() {
    on_small_stack(|| {
        let vm = start();
        vm.run("fn depth(n) { if n == 0 { 0 } else { 1 + depth(n - 1) } } eq(depth(450), 450);")
            .unwrap();
        vm.run(r#"fails(|| depth(-1), "recursion");"#).unwrap();
        assert!(vm.run(r#"let code = "eval(code)"; eval(code);"#).is_err());
        // The deepest nesting of each kind that parses, around a call that never ends.
        for (open, close) in [
            ("[", "]"),
            ("e.heal(", ")"),
            ("abs(", ")"),
            ("if true { ", " } else { 1 }"),
            ("game::subber(1, ", ")"),
            ("1 + (", ")"),
            ("`${", "}`"),
        ] {
            let error = (1..300).rev().find_map(|depth| {
                let script = format!(
                    "fn again(e) {{ {}again(e){} }} again(e);",
                    open.repeat(depth),
                    close.repeat(depth)
                );
                Some(vm.run(&script).unwrap_err()).filter(|it| it.kind() != ErrorKind::Syntax)
            });
            assert!(error.unwrap().to_string().contains("recursion"));
        }
    });
}

#[test]
fn cycles_through_captured_variables_end_with_the_vm() {
    passes(
        r#"
        w.add(e); w.on_added = |who| w;
        let Kept = game::Entity::extend("Kept", #{});
        Kept.first = Kept.create("first"); Kept.again = || Kept;
        e.me = || e;
        yaga::collect(); eq(game::Entity::live_count(), 2);
    "#,
    );
    assert_eq!(Entity::live_count(), 0);
}

#[test]
fn hand_written_functions_work_beside_generated_ones() {
    let mut engine = Engine::new();
    engine.register_fn("place", |who: Dynamic| -> Outcome<Dynamic> {
        let who: Handle<Entity> = from_dynamic(&who)?;
        let pos = who.borrow()?.pos;
        Ok(to_dynamic(pos)?)
    });
    engine.set_max_operations(10_000);
    let vm = prepared(Vm::from_rhai(engine).unwrap());
    vm.with_rhai(|engine| {
        engine.register_fn("render", |who: Dynamic| -> Outcome<String> {
            Ok(from_dynamic::<Handle<Entity>>(&who)?.draw()?)
        });
        engine.register_fn(
            "apply",
            |context: NativeCallContext<'_>, who: Dynamic, f: FnPtr| -> Outcome<Dynamic> {
                Ok(f.call_within_context(&context, (who,))
                    .map_err(yaga::Error::from)?)
            },
        );
    })
    .unwrap();
    vm.run(r#"
        e.pos.x = 3; eq(place(e), game::Vec2(3, 0)); eq(e.place().x, 3.0);
        eq(e.apply(|who| who.hp), 10);
        fails(|| place(5), "expected Entity");
        try { sub(#{ draw: || { throw [7]; } }).render(); throw "no error"; } catch (error) { eq(error, [7]); }
        try { e.apply(|who| { throw [8]; }); throw "no error"; } catch (error) { eq(error, [8]); }
    "#).unwrap();
    assert!(
        vm.run("loop {}")
            .unwrap_err()
            .to_string()
            .contains("operations")
    );
    assert_eq!(
        from_dynamic::<i32>(&1.into()).unwrap_err().kind(),
        ErrorKind::Gone
    );
}

#[test]
fn the_hosts_resolver_decides_what_is_imported() {
    let mut engine = Engine::new();
    engine.set_module_resolver(yaga::rhai::module_resolvers::DummyModuleResolver);
    let vm = prepared(Vm::from_rhai(engine).unwrap());
    vm.run(r#"import "game" as g; eq(g::MAX_HP, 100);"#)
        .unwrap();
    let path = files(
        "closed",
        &[("main.rhai", r#"import "other" as o;"#), ("other.rhai", "")],
    );
    assert!(
        vm.run_file(path)
            .unwrap_err()
            .to_string()
            .contains("not found")
    );
}

#[test]
fn rhais_own_errors_name_no_internal_type() {
    let vm = start();
    vm.run("let v = game::Vec2(3, 4);").unwrap();
    for (script, message) in [
        ("sqrt(v)", "sqrt (Vec2)"),
        ("v ** 2", "** (Vec2, i64)"),
        ("!e", "! (Entity)"),
        ("[v].map(|it| abs(it))", "abs (Vec2)"),
        ("lost(e, 1, e.path)", "lost (Entity, i64, sequence<Vec2>)"),
        ("try { lost(e) } catch {} lost(v)", "lost (Vec2)"),
        (
            "try { lost(e) } catch {} game::lost(v)",
            "game::lost (Vec2)",
        ),
        ("[1, 2][v]", "native value (expecting i64)"),
        ("[v, v].sort()", "elements of native value cannot"),
        ("#{ a: [1, v, 2] }.to_json()", "Vec2 is a native value"),
    ] {
        let error = vm.run(script).unwrap_err().to_string();
        assert!(error.contains(message), "{script}: {error}");
    }
    passes(r#"eq(#{ a: [1] }.to_json(), `{"a":[1]}`);"#);
}

#[test]
fn tasks_need_their_feature() {
    let vm = Vm::rhai().unwrap();
    let refusal = vm.run("yaga::start(|| 1);").err();
    assert_eq!(refusal.is_none(), cfg!(feature = "rhai-tasks"));
    assert!(refusal.is_none_or(|it| it.to_string().contains("`rhai-tasks` feature")));
}

#[test]
fn one_place_in_a_script_serves_any_receiver() {
    passes(
        r#"
        fn hit(it) { it.hp -= 3; it.pos.x = 4.0; it.heal(1); [it.hp, it.pos.x] }
        let fake = #{ hp: 20, pos: #{ x: 0 }, heal: |n| { this.hp += 10 * n; } };
        let odd = sub(#{ heal: |n| { this.hp += 100 * n; } });
        for round in 0..2 {
            eq(hit(game::Entity("orc")), [8, 4.0]);
            eq(hit(fake), [27, 4.0]);
            odd.hp = 10; eq(hit(odd), [107, 4.0]);
            fails(|| hit(7), "hp");
        }
    "#,
    );
}

#[test]
fn operands_run_once_and_in_order() {
    passes(
        r#"
        fn local() {
            let x = 1;
            eq(game::Vec2(x, { x = 2; x }), game::Vec2(1, 2));
            let it = game::Entity("orc"); let first = it; let runs = 0;
            it.hp = { runs += 1; it = #{}; 5 };
            eq(it, #{ hp: 5 }); eq(first.hp, 10);
            first.pos += { runs += 1; game::Vec2(1, 1) };
            first.hp *= { runs += 1; first.hp = 3; 2 };
            eq([first.pos.x, first.hp, runs], [1.0, 6, 3]);
            first.hp = eval("let late = 9; late - 1");
            eq([first.hp, late], [8, 9]);
        }
        local();
    "#,
    );
}

#[test]
fn arithmetic_on_a_field_is_rhais_own() {
    passes(
        r#"
        e.hp /= 4; eq(e.hp, 2);
        fails(|| e.hp /= 0, "Division by zero");
        fails(|| e.hp *= 9223372036854775807, "overflow");
        fails(|| e.hp += 2147483647, "Entity.hp");
        fails(|| e.age += 1, "read-only");
        eq(e.hp, 2);
        let pos = e.pos; e.pos.x = 3; e.pos.x /= 2; eq(pos.x, 1.5);
        fails(|| e.pos.x = "far", "expected float, got string");
    "#,
    );
}

#[test]
fn a_map_with_a_fields_name_is_still_a_map() {
    passes(
        r#"
        fn bump(it, by) { it.hp += by; it.pos.x = by; it }
        fn poke() { this.hp = 5; }
        fn local() {
            let m = #{ hp: 1, pos: #{ x: 0 } };
            eq(bump(m, 2), #{ hp: 3, pos: #{ x: 2 } });
            eq(bump(m, 0.5), #{ hp: 1.5, pos: #{ x: 0.5 } });
            eq(bump(m, "!"), #{ hp: "1!", pos: #{ x: "!" } });
            m.poke(); m.age = 2; eq([m.hp, m.age, m.pos.x, m.pos.y], [5, 2, 0, ()]);
        }
        fn constant() { const M = #{ hp: 1 }; M.poke(); }
        local();
        fails(|| constant(), "constant");
    "#,
    );
}

#[test]
fn an_array_argument_is_read_as_it_was_at_its_place() {
    passes(
        r#"
        fn check() {
            let values = [1.0, 2.0];
            eq(game::sum(values), 3.0);
            eq(values, [1.0, 2.0]);
            let parts = ["a", "b"];
            eq(engine::join({ parts.push("c"); "-" }, parts[0], parts[2]), "a-c");
            fails(|| game::subber(values, values), "expected int32_t");
        }
        check();
        "#,
    );
}

#[test]
fn one_property_in_the_code_serves_many_types() {
    passes(
        r#"
        fn bump(it) { it.x += 1; it.x }
        let orc = sub(#{}); orc.x = 10; e.pos.x = 20;
        for round in 1..4 {
            let all = [game::Vec2(1), yagagraphics::Rect(2), #{ x: 3 }, orc, e.pos];
            eq(all.map(|it| bump(it)), [2.0, 3, 4, 10 + round, 20.0 + round]);
        }
        fn set(it, value) { it.hp = value; it.hp }
        eq(set(e, 5), 5);
        fails(|| set(e, 1 << 40), "out of range");
        fails(|| set(e, 1.5), "whole number");
        fails(|| { e.age = 1.0; }, "read-only");
        eq(e.hp, 5);
        "#,
    );
}
