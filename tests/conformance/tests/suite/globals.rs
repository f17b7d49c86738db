//! Modules under another name, and in the globals.

use std::cell::RefCell;

use yaga::{Language, Result, Vm, script_export};

use super::playground::game;
use super::stage::{Stage, drivers, fails};

drivers![
    no_prefix,
    imported_files_see_them,
    a_scripts_own_names_come_first,
    constants_stay_constant,
    variables,
    variables_under_strict_globals,
    libraries_keep_pythons_own,
    another_name,
    clashes_change_nothing,
    an_engines_print_replaces_the_languages,
    the_api_follows,
    functions_are_values,
    a_type_is_the_same_whatever_uses_it_first,
    resolved_as_if_registered,
];

thread_local!(static PRINTED: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

#[script_export(module = "console", name = "terminal", global)]
mod placement {}

#[script_export(module = "console")]
pub fn print(text: String) {
    PRINTED.with_borrow_mut(|it| it.push(text));
}

#[script_export(module = "console", value)]
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub row: u8,
}

#[script_export(module = "console")]
pub const HOME: Cell = Cell { row: 1 };

/// A VM with nothing but these, since the prelude defines many of the names itself.
fn fresh(stage: Stage) -> Result<(Vm, impl Fn([&'static str; 3]) -> &'static str)> {
    let language = stage.language();
    drop(stage);
    let vm = Vm::new(language)?;
    vm.install(conformance::kit::module())?;
    Ok((vm, move |all: [_; 3]| all[language as usize]))
}

fn no_prefix(stage: Stage) -> Result<()> {
    let (vm, pick) = fresh(stage)?;
    vm.install(game::module().global())?;
    if vm.language() == Language::Python {
        // The engine's `sum` hides the built-in one from scripts only.
        vm.run("import collections\nassert type(collections.Counter(a=2).total()) is int")?;
        vm.run("assert type(sum([2])) is float")?;
    }
    vm.run(pick([
        "function total()
           local Orc = Entity:extend('Orc')
           assert(Team.Red ~= Team.Blue and require('game').Entity == Entity)
           local f = function(n) return n + LIMIT + inner.TWO end
           return f(log(1)) + Orc('orc').hp + Vec2(3, 4):length() + Entity.live_count() * 0
         end",
        "def total():
    class Orc(Entity): pass
    assert Team.Red != Team.Blue and __import__('game').Entity is Entity
    f = lambda n: n + LIMIT + inner.TWO
    return f(log(1)) + Orc('orc').hp + Vec2(3, 4).length() + sum([0.0]) * 0",
        r#"fn total() {
             let orc = Entity::extend("Orc", #{}).create("orc");
             if Team::Red == Team::Blue || !yaga::is_a(orc, Entity) { throw "wrong"; }
             let zero = 0;
             let f = |n| (|| n + zero + LIMIT.abs() + inner::TWO).call();
             f.call(log(1)) + orc.hp + Vec2(3, 4).length() + Entity::live_count() * zero
           }"#,
    ]))?;
    assert_eq!(vm.function::<(), f64>("total")?.call(())?, 23.0);
    Ok(())
}

fn imported_files_see_them(stage: Stage) -> Result<()> {
    let (vm, pick) = fresh(stage)?;
    let extension = vm.language().extension();
    let folder = crate::scratch()?.join(format!("globals-{extension}"));
    std::fs::create_dir_all(&folder)?;
    let write =
        |name: &str, text| std::fs::write(folder.join(name).with_extension(extension), text);
    write(
        "helper",
        pick([
            "return { sum = function() return LIMIT + log(Side.Right == Side.Left and 0 or 2) end }",
            "def sum(): return LIMIT + log(0 if Side.Right == Side.Left else 2)",
            "fn sum() { LIMIT + log(if Side::Right == Side::Left { 0 } else { 2 }) }",
        ]),
    )?;
    write(
        "main",
        pick([
            "sum = require('helper').sum()",
            "import helper\nsum = helper.sum()",
            r#"import "helper" as helper; let sum = helper::sum();"#,
        ]),
    )?;
    vm.run_file(folder.join("main").with_extension(extension))?;
    assert_eq!(vm.get::<i32>("sum")?, 5);
    Ok(())
}

fn a_scripts_own_names_come_first(stage: Stage) -> Result<()> {
    let (vm, pick) = fresh(stage)?;
    vm.run(pick([
        "LIMIT = 1; function log(n) return n end",
        "LIMIT = 1\ndef log(n): return n",
        "let LIMIT = 1; fn log(n) { n }",
    ]))?;
    vm.run(pick([
        "LIMIT = LIMIT + 1; got = log(LIMIT) + (function(Point) return Point + LIMIT end)(10)",
        "LIMIT += 1\ngot = log(LIMIT) + (lambda Point: Point + LIMIT)(10)",
        "LIMIT += 1; let got = log(LIMIT) + (|Point| Point + LIMIT).call(10);",
    ]))?;
    assert_eq!(vm.get::<i32>("got")?, 14);
    Ok(())
}

fn constants_stay_constant(stage: Stage) -> Result<()> {
    let (vm, pick) = fresh(stage)?;
    vm.install(yaga::module!("console"))?;
    vm.run(pick([
        "row = HOME.row",
        "row = HOME.row",
        "let f = || { let cell = HOME; cell.row += 1; HOME.row }; f.call(); let row = f.call();",
    ]))?;
    assert_eq!(vm.get::<i32>("row")?, 1);
    if vm.language() == Language::Rhai {
        fails(vm.run("HOME.row = 2;"), &["constant", "HOME"]);
        fails(vm.run("LIMIT = 2;"), &["constant", "LIMIT"]);
    }
    Ok(())
}

fn variables(stage: Stage) -> Result<()> {
    let (vm, pick) = fresh(stage)?;
    vm.run(pick([
        "volume = 3; volume = volume + 1; got = require('tools').volume; assert(missing == nil)",
        "import tools\ntools.volume = 4\ngot = tools.volume",
        "set_volume(3); set_volume(volume() + 1); let got = tools::volume();",
    ]))?;
    assert_eq!(vm.get::<i32>("got")?, 4);
    Ok(())
}

fn another_name(vm: Stage) -> Result<()> {
    vm.install(game::module().named("g"))?;
    vm.install(game::module().named("g"))?;
    vm.run(vm.pick(
        "assert(require('g').Entity == Entity); e.team = require('g').Team.Blue",
        "import g\nassert g.Entity is Entity\ne.team = g.Team.Blue",
        "ok(yaga::is_a(e, g::Entity)); e.team = g::Team::Blue;",
    ))?;
    assert_eq!(vm.entity()?.borrow()?.team, game::Team::Blue);
    fails(
        vm.install(game::module().named("yaga")),
        &["another module `yaga`"],
    );
    for name in ["", "a.b", "1st", "__main__", "é"] {
        fails(vm.install(game::module().named(name)), &["ASCII letters"]);
    }
    Ok(())
}

fn clashes_change_nothing(stage: Stage) -> Result<()> {
    let (vm, pick) = fresh(stage)?;
    let again = conformance::kit::module().named("again");
    fails(
        vm.install(again),
        &["cannot install `again`", "already a global", "`tools`"],
    );
    fails(
        vm.install(game::module().named("Side")),
        &["`tools` has a global of that name"],
    );
    vm.set("World", 1)?;
    fails(
        vm.install(game::module().global()),
        &["`World` is already a global"],
    );
    assert_eq!(vm.get::<i32>("World")?, 1);
    fails(vm.run("Vec2(1, 2)"), &["Vec2"]);
    fails(
        vm.run(pick(["require 'game'", "import game", "game::Vec2(1, 2)"])),
        &["game"],
    );
    vm.install(game::module().named("Cell"))?;
    fails(
        vm.install(yaga::module!("console")),
        &["`Cell` is the name of a module"],
    );
    Ok(())
}

fn an_engines_print_replaces_the_languages(stage: Stage) -> Result<()> {
    let (vm, _) = fresh(stage)?;
    vm.install(yaga::module!("console"))?;
    vm.on_report(|_| {})?;
    vm.run("print(\"hello\")")?;
    if vm.language() == Language::Python {
        vm.run("import traceback\ntraceback.print_stack()")?;
    }
    assert_eq!(PRINTED.take(), ["hello"]);
    Ok(())
}

fn the_api_follows(_: Stage) -> Result<()> {
    let plain = game::module().api();
    let placed = game::module().named("g").global().api();
    assert_eq!(placed.replace("@global module g {", "module game {"), plain);
    assert!(
        conformance::kit::module()
            .global()
            .api()
            .contains("\n@global module tools {")
    );
    assert!(
        yaga::module!("console")
            .api()
            .starts_with("@global module terminal {")
    );
    Ok(())
}

fn variables_under_strict_globals(stage: Stage) -> Result<()> {
    let (vm, _) = fresh(stage)?;
    let strict = "{ __newindex = function(_, name) error('undeclared ' .. name) end }";
    for (volume, install) in [
        (
            3,
            format!("getmetatable(_G).__newindex = ({strict}).__newindex"),
        ),
        (4, format!("setmetatable(_G, {strict})")),
    ] {
        vm.run(&format!(
            "{install}; volume = {volume}; assert(require('tools').volume == {volume})"
        ))?;
        fails(vm.run("other = 1"), &["undeclared other"]);
    }
    vm.run("setmetatable(_G, nil); other = 1; assert(volume == 4)")
}

fn libraries_keep_pythons_own(stage: Stage) -> Result<()> {
    let (vm, _) = fresh(stage)?;
    vm.install(yaga::module!("console"))?;
    vm.run(
        "import io, site, sys
for folder in {sys.prefix, *site.getsitepackages()}:
    out = io.StringIO()
    try: exec(compile('print(1, file=out)', folder + '/library.py', 'exec'))
    except TypeError: pass
    assert out.getvalue() == ('1\\n' if folder.endswith('-packages') else '')",
    )
}

fn functions_are_values(stage: Stage) -> Result<()> {
    let language = stage.language();
    let script = stage.pick(
        "local f = twice; got = f(4) + half(4) + min(101, 102)",
        "f = twice; got = f(4) + half(4) + min(101, 102)",
        "let f = twice; let got = f.call(4) + 4.half() + min(101.0, 102.0);",
    );
    drop(stage);
    let vm = Vm::new(language)?;
    vm.install(conformance::kit::rivals::module())?;
    vm.run(script)?;
    assert_eq!(vm.get::<f64>("got")?, 11.0);
    fails(
        vm.run("twice(\"x\")"),
        &["twice", "number", "expected int64_t"],
    );
    Ok(())
}

#[cfg(not(feature = "rhai"))]
fn resolved_as_if_registered(_: Stage) -> Result<()> {
    unreachable!("only Rhai has this case")
}

/// Each script gives what it gives on a plain engine that has the same functions.
#[cfg(feature = "rhai")]
fn resolved_as_if_registered(_: Stage) -> Result<()> {
    use conformance::kit::rivals;
    use yaga::rhai::Engine;

    let hosts = || {
        let mut engine = Engine::new();
        engine.register_fn("twice", |text: &str| text.repeat(2));
        engine
    };
    let mut plain = hosts();
    plain.register_fn("tag_of", |it: i64| rivals::tag_of(it as u32));
    plain
        .register_fn("name_of", rivals::name_of)
        .register_fn("min", rivals::min);
    plain
        .register_fn("log", rivals::log)
        .register_fn("twice", rivals::twice);
    plain
        .register_fn("length", rivals::length)
        .register_fn("push", rivals::push);
    plain
        .register_fn("Span", |it: f64| (it,))
        .register_fn("length", |it: (f64,)| it.0);
    let ours = || -> Result<Vm> {
        let vm = Vm::from_rhai(hosts())?;
        vm.install(rivals::module()).map(|()| vm)
    };
    for script in [
        "(min(7, 9) / 2)",
        "[min(7.0, 9.0), min(7, 9.0), min('a', 'b'), 7.0.min(9.0), 7.min(9)]",
        "let all = []; for x in [1, 1.0, 2, 2.0] { all.push(min(x, x)); all.push(x.min(x)); } all",
        r#"[log(100.0), log("x"), log(8.0, 2.0), "x".log(), 100.0.log()]"#,
        r#"[twice(2), twice("a"), 2.twice(), "a".twice()]"#,
        r#"let a = [1]; push(a, 2); a.push(3); let s = "ab"; [a, push(s, 1), s.push(2)]"#,
        "let id = tag_of(3); [id.name_of(), name_of(id), 4.tag_of().name_of()]",
        r#"let s = Span(2.0); [length(s), s.length(), length("abc"), "ab".length()]"#,
        r#"let f = Fn("min"); [f.call(7, 9), f.call(7.0, 9.0), f.curry(1.0).call(2.0), f.name]"#,
        r#"[[1, "a"].map(Fn("twice")), [100.0, "x"].map(Fn("log")), ["a", "b"].map(Fn("push"))]"#,
        r#"let n = 4; n.call(Fn("twice"))"#,
        r#"fn twice(a, b) { a + b } [twice(1, 2), twice(4), Fn("twice").call(5), Fn("twice").call(5, 1)]"#,
        "fn twice(a) { 0 } [twice(4), 4.twice()]",
        "fn min(a) { a } [min(1), min(7, 9), min(7.0, 9.0)]",
    ] {
        let (script, vm) = (format!("{script}.to_string()"), ours()?);
        assert_eq!(
            vm.eval::<String>(&script)?,
            plain.eval::<String>(&script)?,
            "{script}"
        );
    }
    // Where a plain engine finds nothing, ours converts the arguments.
    let vm = ours()?;
    vm.run("let got = [half(3), 5.half(), twice(2.0), [3].map(half)[0]].to_string();")?;
    assert_eq!(vm.get::<String>("got")?, "[1.5, 2.5, 4, 1.5]");
    fails(vm.run("log(true)"), &["log", "expected string"]);
    Ok(())
}

/// Each script is the first use of its types, which a VM may only then set up.
fn a_type_is_the_same_whatever_uses_it_first(stage: Stage) -> Result<()> {
    let language = stage.language();
    let checks: &[&str] = stage.pick(
        &[
            "rawequal(rawget(_G, 'Entity'), rawget(require 'game', 'Entity')) and getmetatable(Entity) == 'Entity'",
            "tostring(Vec2) == '<type Vec2>' and next(Vec2) == nil",
            "for name in pairs(Team) do if name == 'Red' then return true end end",
            "local key = { [Entity] = true }; Entity('orc'); return key[Entity]",
            "function Entity:shout() return 7 end; return MovableEntity('orc', Vec2()):shout() == 7",
            "World.extend(Entity, 'Orc')('orc').hp == 10",
            "not require('yaga').is_a(Vec2(1, 2), Entity) and require('yaga').is_a(Entity('orc').pos, Vec2)",
            "select(2, pcall(function() return Team.Rde end)):find('^<string>:1: Team has no value `Rde`') ~= nil",
        ],
        &["'Entity' in vars(__import__('game')) and isinstance(Entity('orc').pos, Vec2)"],
        &[r#"yaga::is_a(Entity("orc").pos, game::Vec2)"#],
    );
    drop(stage);
    for check in checks {
        let vm = Vm::new(language)?;
        vm.install(game::module().global())?;
        assert!(vm.eval::<bool>(check)?, "{check}");
    }
    #[cfg(feature = "rhai")]
    if language == Language::Rhai {
        // Rhai's own evaluator knows a module that was installed before the host had the engine.
        let vm = Vm::rhai()?;
        vm.install(game::module())?;
        let script =
            vm.with_rhai(|engine| engine.set_strict_variables(true).compile("game::Team::Red"))?;
        assert!(script.is_ok(), "{script:?}");
    }
    Ok(())
}
