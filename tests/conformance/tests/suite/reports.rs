//! `Vm::on_report`.

use std::cell::RefCell;
use std::rc::Rc;

use yaga::MessageKind::{Debug, Error, Print, Warning};
use yaga::{Language, MessageKind, Result, Vm};

use super::stage::{Stage, drivers};

drivers![
    printed_text,
    the_languages_own_warnings,
    deprecated_names,
    deprecated_globals,
    errors_of_finalizers,
    the_callback_uses_the_vm,
    the_callback_panics,
    the_callback_goes_with_the_vm,
];

type Log = Rc<RefCell<Vec<(MessageKind, u32, String)>>>;

fn listen(vm: &Vm) -> Result<Log> {
    let log = Log::default();
    let sink = log.clone();
    vm.on_report(move |it| {
        assert_eq!(it.error.is_some(), it.kind == Error);
        let line = it.line.filter(|_| it.file.as_deref() == Some("<string>"));
        sink.borrow_mut().push((it.kind, line.unwrap_or(0), it.text.clone()));
    })?;
    Ok(log)
}

#[track_caller]
fn check(log: &Log, want: &[(MessageKind, u32, &str)]) {
    let got = log.take();
    // Python puts the class of a warning before its text.
    let got = got.iter().map(|it| (it.0, it.1, it.2.trim_start_matches("DeprecationWarning: ")));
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
    check(&log, &[(Print, 1, "é\nb"), (Print, 3, "10"), (Print, 5, "")]);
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
    check(&log, &[(Warning, 1, CENTRE), (Warning, 2, OLD_LIMIT), (Warning, 3, OLD), (Warning, 4, reading)]);
    Ok(())
}

fn deprecated_globals(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.install(conformance::kit::module())?;
    let script = "centre()\nn = old.ONE\nn = OLD_LIMIT";
    vm.run(vm.pick(script, script, "centre();\nlet n = old::ONE;\nn = OLD_LIMIT;"))?;
    let want = [(Warning, 1, CENTRE), (Warning, 2, OLD), (Warning, 3, OLD_LIMIT)];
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
    let want: &[_] = vm.pick(&[(Error, 2, "boom")], &[(Error, 2, "ValueError: boom")], &[]);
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
    let (echo, total) = (vm.function::<(String,), i32>("echo")?, Rc::new(RefCell::new(0)));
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
    assert_eq!((Rc::strong_count(&first), Rc::strong_count(&second)), (1, 1));
    Vm::new(language)?.run("print(\"\")")?;
    check(&first, &[]);
    check(&second, &[(Print, 1, "1")]);
    Ok(())
}
