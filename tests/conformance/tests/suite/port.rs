//! What the host does for the API of `port.idl`.

// A script's attribute is given as `&str` from the IDL, and as `String` from the attributes.
#![allow(clippy::useless_conversion)]

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use conformance::sea::TIDE;
use yaga::{Conversions, Handle, Language, Result, Task, Vm};

use super::port_api::{self, Pilot, Sea};
use super::stage::{Stage, drivers, fails};

drivers![
    hooks_are_checked_and_called,
    lenient_conversions,
    contexts_may_be_absent_or_shared,
    a_lent_element_notices_a_reordering,
    hooks_follow_a_reload,
    a_future_is_polled_when_woken,
    a_task_waits_for_a_future,
];

fn listen(vm: &Vm) -> Result<Rc<RefCell<Vec<String>>>> {
    let log = Rc::<RefCell<Vec<String>>>::default();
    let heard = Rc::clone(&log);
    vm.on_report(move |it| heard.borrow_mut().push(it.to_string()))
        .map(|()| log)
}

/// The statement that calls `port`'s function, whose arguments are spelled alike in every language.
fn call(vm: &Stage, call: &str) -> String {
    format!(
        "{}{call}{}",
        vm.pick(
            "result = require('port').",
            "import port; result = port.",
            "let result = port::"
        ),
        vm.pick("", "", ";")
    )
}

fn hooks_are_checked_and_called(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    let good = vm.pick(
        "local n = #me\nfunction on_update(step) return n // step end\nfunction on_hti() end",
        "n = len(me)\ndef on_update(step): return n // step\ndef on_hti(): pass",
        "let n = me.len();\nfn on_update(step) { n / step }\nfn on_hti() {}",
    );
    let greedy = vm.pick(
        "function on_update(a, b) end",
        "def on_update(a, b): pass",
        "fn on_update(a, b) {}",
    );
    let misspelled = greedy.replace("update", "updte");
    vm.set_file_source(move |path| {
        Ok(match path.split('.').next() {
            Some("good") => good,
            Some("greedy") => greedy,
            _ => &misspelled,
        }
        .into())
    });
    let [ann, robin] = ["ann", "robin"].map(|me| Pilot::load(&vm, "good", me.into()));
    let (ann, robin) = (ann?, robin?);
    assert_eq!((ann.on_update(1)?, robin.on_update(1)?), (3, 5));
    assert_eq!(
        (ann.on_hit()?, ann.on_report()?, ann.get::<String>("me")?),
        ((), None, "ann".into())
    );
    assert!(
        log.borrow()[0]
            .contains("`on_hti` is no hook, so it is never called: did you mean `on_hit`?")
    );
    fails(robin.on_update(0), &["good:2", r#"Pilot(me="robin")"#]);
    fails(
        Pilot::load(&vm, "greedy", "x".into()),
        &["2 parameter", "on_update(step)"],
    );
    fails(
        Pilot::load(&vm, "other", "x".into()),
        &["must define on_update(step)", "on_updte"],
    );
    Ok(())
}

fn hooks_follow_a_reload(vm: Stage) -> Result<()> {
    let update = vm.pick(
        "function on_update(step) return #me * SCALE end\n",
        "def on_update(step): return len(me) * SCALE\n",
        "fn on_update(step) { me.len() * SCALE }\n",
    );
    let report = vm.pick(
        "function on_report() return me end",
        "def on_report(): return me",
        "fn on_report() { me }",
    );
    let text = Rc::new(RefCell::new(update.replace("SCALE", "1")));
    let source = Rc::clone(&text);
    vm.set_file_source(move |_| Ok(source.borrow().clone().into()));
    let pilot = Pilot::load(&vm, "pilot", "ann".into())?;
    for (scale, more, reported) in [(2, report, Some("ann")), (3, "", None)] {
        text.replace(update.replace("SCALE", &scale.to_string()) + more);
        vm.reload()?;
        assert_eq!(
            (pilot.on_update(0)?, pilot.on_report()?.as_deref()),
            (3 * scale, reported)
        );
    }
    Ok(())
}

fn lenient_conversions(strict: Stage) -> Result<()> {
    let flag = strict.pick("true", "True", "true");
    let loose = call(
        &strict,
        &format!(r#"describe(2.9, " 1.5", 7, {flag}, "extra")"#),
    );
    let point = strict.pick(
        "Point { x = 1, y = 2, z = 3 }",
        "Point({'x': 1, 'y': 2, 'z': 3})",
        "Point(#{ x: 1, y: 2, z: 3 })",
    );
    let (point, language) = (call(&strict, point), strict.language());
    fails(strict.run(&loose), &["expected 4 arguments"]);
    fails(strict.run(&point), &["no field `z`"]);
    drop(strict);
    for (conversions, reports) in [(Conversions::Lenient, 0), (Conversions::Reported, 4)] {
        let vm = Stage::on(
            Vm::builder(language).conversions(conversions).start()?,
            "port",
        )?;
        let log = listen(&vm)?;
        (0..2).try_for_each(|_| vm.run(&loose))?;
        assert_eq!(vm.get::<String>("result")?, "2 1.5 7 true");
        assert_eq!(log.borrow().len(), reports, "{log:?}");
        assert!(
            log.borrow().iter().all(|it| it.contains("<string>:1: ")),
            "{log:?}"
        );
        vm.run(&point)?;
        fails(
            vm.run(&call(&vm, &format!(r#"describe("300", 0, "", {flag})"#))),
            &["out of range"],
        );
        fails(
            vm.run(&call(&vm, &format!(r#"describe("many", 0, "", {flag})"#))),
            &["expected uint8_t"],
        );
        // An exact overload still wins.
        vm.run(&call(&vm, r#"kind("5")"#))?;
        assert_eq!(vm.get::<String>("result")?, "5");
        let omitted = vm.pick("nil", flag, flag);
        vm.run(&call(
            &vm,
            &format!(r#"mask({omitted}, "9223372036854775809")"#),
        ))?;
        assert_eq!(vm.get::<u64>("result")?, 9);
        let own = match language {
            Language::Lua => [
                ("describe(1, 1, 0.1 + 0.2)", "1 1 0.3 false"),
                ("describe(1, 1, '', 0)", "1 1  true"),
            ]
            .to_vec(),
            Language::Python => [("describe(True, False, '', True)", "1 0  true")].to_vec(),
            _ => Vec::new(),
        };
        for (text, result) in own {
            vm.run(&call(&vm, text))?;
            assert_eq!(vm.get::<String>("result")?, result);
        }
    }
    Ok(())
}

fn contexts_may_be_absent_or_shared(stage: Stage) -> Result<()> {
    let (depth, flood, language) = (
        call(&stage, "depth()"),
        call(&stage, "flood()"),
        stage.language(),
    );
    drop(stage);
    let vm = Vm::new(language)?;
    vm.install(port_api::module())?;
    let depth = || vm.run(&depth).and_then(|()| vm.get::<i32>("result"));
    let sea = Sea {
        depth: 4,
        ..Sea::default()
    };
    assert_eq!((depth()?, vm.with_ref(&sea, depth)?), (-1, 4));
    fails(
        vm.with_ref(&sea, || vm.run(&flood)),
        &["Sea", "only for reading"],
    );
    Ok(())
}

fn a_lent_element_notices_a_reordering(vm: Stage) -> Result<()> {
    let mut sea = Sea::default();
    vm.with(&mut sea, || vm.function::<(), ()>("hold")?.call(()))?;
    let write = vm.function::<(), ()>("write")?;
    vm.with(&mut sea, || write.call(()))?;
    assert_eq!(sea.places[0].y, 9.0);
    sea.places.reverse();
    fails(vm.with(&mut sea, || write.call(())), &["stale"]);
    assert_eq!(sea.places[0].y, 0.0);
    Ok(())
}

fn a_future_is_polled_when_woken(vm: Stage) -> Result<()> {
    let tide = TIDE.with_borrow(Arc::clone);
    vm.run(&call(&vm, "tide(5)"))?;
    let task: Handle<Task> = vm.get("result")?;
    (0..3).try_for_each(|_| vm.advance(1.0))?;
    assert_eq!((tide.lock().unwrap().polls, task.is_done()?), (1, false));
    assert_eq!(vm.tasks().list()[0].name, "tide");
    std::thread::spawn(move || tide.lock().unwrap().turn())
        .join()
        .unwrap();
    vm.advance(0.0)?;
    assert_eq!(task.result()?, Some(5));
    Ok(())
}

fn a_task_waits_for_a_future(vm: Stage) -> Result<()> {
    let (log, tide) = (listen(&vm)?, TIDE.with_borrow(Arc::clone));
    let sail = vm.function::<(i32,), ()>("sail")?;
    let (safe, aground, cancelled) = (sail.start((2,))?, sail.start((-1,))?, sail.start((3,))?);
    (0..2).try_for_each(|_| vm.advance(1.0))?;
    let holders = Arc::strong_count(&tide);
    cancelled.cancel()?;
    assert_eq!(Arc::strong_count(&tide), holders - 1);
    tide.lock().unwrap().turn();
    (0..2).try_for_each(|_| vm.advance(1.0))?;
    assert_eq!(safe.result()?, Some(2));
    assert!(
        aground
            .result::<String>()?
            .unwrap()
            .contains("it ran aground")
    );
    assert_eq!((vm.tasks().left, log.take()), (0, Vec::new()));
    Ok(())
}
