//! `Vm::on_report`, and the rest of what a console needs.

use std::cell::RefCell;
use std::rc::Rc;

use yaga::MessageKind::{Debug, Error, Print, Warning};
use yaga::{Handle, Language, MessageKind, Object, Result, Vm};

use super::stage::{Stage, drivers, fails};

drivers![
    printed_text,
    the_languages_own_warnings,
    deprecated_names,
    deprecated_globals,
    errors_of_finalizers,
    the_callback_uses_the_vm,
    the_callback_panics,
    the_callback_goes_with_the_vm,
    eval_gives_a_value,
    named_text,
    misspelled_overrides,
    helpers_are_not_misspellings,
    inspecting_unusable_objects,
    a_console_in_a_sandbox,
];

type Log = Rc<RefCell<Vec<(MessageKind, u32, String)>>>;

fn listen(vm: &Vm) -> Result<Log> {
    let log = Log::default();
    let sink = log.clone();
    vm.on_report(move |it| {
        assert_eq!(it.error.is_some(), it.kind == Error);
        let line = it.line.filter(|_| it.file.as_deref() == Some("<string>"));
        sink.borrow_mut()
            .push((it.kind, line.unwrap_or(0), it.text.clone()));
    })?;
    Ok(log)
}

#[track_caller]
fn check(log: &Log, want: &[(MessageKind, u32, &str)]) {
    let got = log.take();
    // Python puts the class of a warning before its text.
    let got = got
        .iter()
        .map(|it| (it.0, it.1, it.2.trim_start_matches("DeprecationWarning: ")));
    let got: Vec<_> = got.collect();
    assert_eq!(got, want);
}

fn printed_text(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.run(vm.pick(
        "print('é\\nb')\nfunction f()\n print(e.hp) end\ncoroutine.wrap(f)()\nprint()",
        "print('é\\nb')\ndef f():\n print(1, end=''); print(0)\nf()\nprint()",
        "print(\"é\\nb\");\nfn f(e) {\n print(e.hp); }\nf(e);\nprint(\"\");",
    ))?;
    check(
        &log,
        &[(Print, 1, "é\nb"), (Print, 3, "10"), (Print, 5, "")],
    );
    Ok(())
}

fn the_languages_own_warnings(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.run(vm.pick(
        "warn('@on')\nwarn('low ', 'fuel')\nprint(1, nil)",
        "import sys, warnings\nwarnings.warn('low fuel')\nprint('x', file=sys.stderr)",
        "\ndebug(\"x\");",
    ))?;
    let want: &[_] = vm.pick(
        &[(Warning, 2, "low fuel"), (Print, 3, "1\tnil")],
        &[(Warning, 2, "UserWarning: low fuel"), (Debug, 3, "x")],
        &[(Debug, 2, "\"x\"")],
    );
    check(&log, want);
    Ok(())
}

const CENTRE: &str = "`centre` is deprecated: use origin";
const OLD_LIMIT: &str = "`OLD_LIMIT` is deprecated: use LIMIT";
const OLD: &str = "`old` is deprecated: use tools";

fn deprecated_names(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.install(conformance::kit::module())?;
    let script = vm.pick(
        "t = require 'tools'; t.centre()\nn = t.OLD_LIMIT\nn = require('tools.old').ONE\nt.Gauge().reading = 1",
        "import tools as t; t.centre()\nt.OLD_LIMIT\nfrom tools.old import ONE\nt.Gauge().reading = 1",
        "tools::centre();\nlet n = tools::OLD_LIMIT;\nn = tools::old::ONE; let g = tools::Gauge();\ng.reading = 1;",
    );
    vm.run(script)?;
    vm.run(script)?;
    let reading = "`reading` is deprecated: use level";
    check(
        &log,
        &[
            (Warning, 1, CENTRE),
            (Warning, 2, OLD_LIMIT),
            (Warning, 3, OLD),
            (Warning, 4, reading),
        ],
    );
    Ok(())
}

fn deprecated_globals(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.install(conformance::kit::module())?;
    let script = "centre()\nn = old.ONE\nn = OLD_LIMIT";
    vm.run(vm.pick(
        script,
        script,
        "centre();\nlet n = old::ONE;\nn = OLD_LIMIT;",
    ))?;
    let want = [
        (Warning, 1, CENTRE),
        (Warning, 2, OLD),
        (Warning, 3, OLD_LIMIT),
    ];
    // Python does not show when a global is read.
    check(&log, &want[..vm.pick(3, 2, 3)]);
    assert_eq!(vm.get::<i32>("n")?, 6);
    Ok(())
}

fn errors_of_finalizers(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.run(vm.pick(
        "local meta = {}\nfunction meta.__gc() error('boom') end\nsetmetatable({}, meta); kept = setmetatable({}, meta); collect()",
        "class Bomb:\n  def __del__(self): raise ValueError('boom')\nBomb(); kept = Bomb()",
        "",
    ))?;
    // Rhai has no finalizers.
    let want: &[_] = vm.pick(
        &[(Error, 2, "boom")],
        &[(Error, 2, "ValueError: boom")],
        &[],
    );
    check(&log, want);
    drop(vm);
    check(&log, want);
    Ok(())
}

fn the_callback_uses_the_vm(vm: Stage) -> Result<()> {
    vm.run(vm.pick(
        "function echo(text) print(''); collect(); return #text end",
        "def echo(text): print(); collect(); return len(text)",
        "fn echo(text) { print(\"\"); text.len() }",
    ))?;
    let (echo, total) = (
        vm.function::<(String,), i32>("echo")?,
        Rc::new(RefCell::new(0)),
    );
    let sink = total.clone();
    vm.on_report(move |it| *sink.borrow_mut() += echo.call((it.text.clone(),)).unwrap())?;
    vm.run("print(\"one\"); print(\"three\")")?;
    assert_eq!(total.take(), 8);
    if vm.language() == Language::Lua {
        vm.run("for _ = 1, 50 do setmetatable({}, { __gc = function() error('x', 0) end }) end")?;
        vm.run("coroutine.wrap(function() for _ = 1, 1e4 do local _ = {} end end)(); collect()")?;
        assert!(total.take() > 0);
        vm.on_report(|_| {})?;
    }
    Ok(())
}

fn the_callback_panics(vm: Stage) -> Result<()> {
    let calls = Rc::new(RefCell::new(0));
    let sink = calls.clone();
    vm.on_report(move |_| {
        *sink.borrow_mut() += 1;
        panic!("the console is full");
    })?;
    vm.run("print(\"\"); print(\"\")")?;
    assert_eq!(calls.take(), 2);
    Ok(())
}

fn the_callback_goes_with_the_vm(vm: Stage) -> Result<()> {
    let (first, language) = (listen(&vm)?, vm.language());
    let second = listen(&vm)?;
    vm.run("print(1)")?;
    drop(vm);
    assert_eq!(
        (Rc::strong_count(&first), Rc::strong_count(&second)),
        (1, 1)
    );
    Vm::new(language)?.run("print(\"\")")?;
    check(&first, &[]);
    check(&second, &[(Print, 1, "1")]);
    Ok(())
}

fn eval_gives_a_value(stage: Stage) -> Result<()> {
    let vm: &Vm = &stage;
    assert_eq!(vm.eval::<i32>("e.hp * 2")?, 20);
    assert_eq!(
        vm.eval::<Option<i32>>(stage.pick("n = 4", "n = 4", "let n = 4;"))?,
        None
    );
    assert_eq!(
        vm.eval::<i32>(stage.pick("n = n + 1; return n", "n += 1; n", "n += 1; n"))?,
        5
    );
    assert_eq!(vm.eval::<Option<i32>>("")?, None);
    assert_eq!(vm.eval::<Object>("e.pos")?.inspect()?, "Vec2(x=0.0, y=0.0)");
    fails(vm.eval::<i32>("e.sprite"), &["expected int32_t"]);
    assert_eq!(
        fails(vm.eval::<i32>("1 +"), &[]).kind(),
        yaga::ErrorKind::Syntax
    );
    Ok(())
}

fn named_text(vm: Stage) -> Result<()> {
    let name = "a console whose name is longer than the sixty bytes that Lua keeps of one";
    for script in ["\ne.heal(e, e, e)", "\n)"] {
        for result in [
            vm.run_named(name, script),
            vm.eval_named::<Object>(name, script).map(drop),
        ] {
            let error = fails(result, &[]);
            assert_eq!((error.file(), error.line()), (Some(name), Some(2)));
        }
    }
    Ok(())
}

fn inspecting_unusable_objects(vm: Stage) -> Result<()> {
    let (entity, value) = (vm.entity()?, vm.get::<Object>("e")?);
    let borrowed = entity.borrow_mut()?;
    let text = value.inspect()?;
    assert!(
        text.starts_with("Entity(") && text.contains("hp=<"),
        "{text}"
    );
    drop(borrowed);
    Handle::destroy(&entity)?;
    assert_eq!(value.inspect()?, "<Entity (destroyed)>");
    Ok(())
}

fn a_console_in_a_sandbox(stage: Stage) -> Result<()> {
    let vm = Vm::builder(stage.language()).sandbox().start()?;
    super::playground::install(&vm)?;
    let yaga = stage.pick("require('yaga').", "", "yaga::");
    let traceback: String = vm.eval_named("console", &format!("({yaga}traceback())"))?;
    assert!(
        traceback.contains("console:1") && !traceback.contains("prelude"),
        "{traceback}"
    );

    // The script fields and the subclass belong to the other VM.
    vm.set("orc", stage.orc(7)?)?;
    let text: String = vm.eval(&format!("{yaga}inspect(orc)"))?;
    assert!(
        text.starts_with("Entity(") && text.contains("hp=10") && !text.contains("rage"),
        "{text}"
    );
    Ok(())
}

fn misspelled_overrides(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    let script = vm.pick(
        "local Imp = Orc:extend('Imp')\nfunction Imp:updte(dt)\nend\nImp.Armor = function() end",
        "class Imp(Orc):\n  def updte(self, dt):\n    pass\nImp.Armor = lambda self: 0",
        "let Imp = Orc.extend(\"Imp\", #{\n updte: |dt| {\n} });\nImp.Armor = || 0;",
    );
    vm.run(script)?;
    vm.run(script)?;
    check(
        &log,
        &[
            (
                Warning,
                2,
                "`Imp.updte` overrides nothing; did you mean `update`?",
            ),
            (
                Warning,
                4,
                "`Imp.Armor` overrides nothing; did you mean `armor`?",
            ),
        ],
    );
    Ok(())
}

fn helpers_are_not_misspellings(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    // `Armor` is a helper too, since `armor` follows it.
    let names = [
        "_update",
        "updated",
        "update_ai",
        "armory",
        "Armor",
        "armor",
    ];
    let method = |name| {
        vm.pick(
            "Imp.# = function() end\n",
            "Imp.# = lambda self: 0\n",
            "Imp.# = || 0;",
        )
        .replace('#', name)
    };
    let class = vm.pick(
        "Imp = Entity:extend('Imp')",
        "class Imp(Entity): pass",
        "let Imp = game::Entity::extend(\"Imp\");",
    );
    vm.run(&format!(
        "{class}\nImp.updte = 1;\n{}",
        names.map(method).concat()
    ))?;
    check(&log, &[]);
    Ok(())
}
