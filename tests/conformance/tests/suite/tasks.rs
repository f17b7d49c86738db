//! Tasks. Each scenario's script prints, and the frame of each line is the same in every language.

use std::cell::RefCell;
use std::rc::Rc;

use yaga::{Error, ErrorKind, Handle, Message, MessageKind, Result, Signal, Task};

use super::stage::{Driver, Stage, fails};

const FRAME: f64 = 1.0 / 60.0;

macro_rules! scenarios {
    ($($name:ident: $want:expr,)* ; $($driver:ident),* $(,)?) => {
        pub const DRIVERS: &[(&str, Driver)] = &[
            $((stringify!($name), |vm| play(&vm, &$want)),)*
            $((stringify!($driver), $driver),)*
        ];
    };
}

// A line is a frame's number and a part of the text. `!` marks a reported error.
scenarios! {
    start_waits_for_the_next_frame: ["1 first orc 3", "1 second", "2 inner"],
    sleep_ends_on_the_right_frame: ["2 zero", "61 second", "61 tenths"],
    order_is_by_time_then_by_start: ["2 short", "2 long", "31 a", "31 b"],
    next_frame_gives_its_seconds: ["2 1", "3 2"],
    bad_arguments: ["1 done"],
    signal_wakes_its_waiters: ["3 woke 2", "4 a north", "4 b north", "4 woke 0"],
    wait_gives_a_result: ["3 42", "4 42", "4 done"],
    wait_raises_the_same_error: ["2 !", "3 caught"],
    an_error_stops_no_other: ["1 ! boom", "1 other", "2 other"],
    interrupt_raises_in_the_sleeper: ["2 blocked", "62 closed"],
    interrupts_are_never_lost: ["2 one", "3 two"],
    an_uncaught_interrupt_is_reported: ["2 ! blocked"],
    interrupt_leaves_the_signal: ["3 blocked", "3 woke 0", "63 slept"],
    cancel_ends_it_at_once: ["1 cancelled", "2 the task was cancelled"],
    cancel_of_itself_ends_it_at_the_next_wait: ["1 still here"],
    waiting_for_itself_is_an_error: ["1 ! cannot wait for itself"],
    waiting_outside_a_task_is_an_error: [],
    waiting_under_a_native_call_is_an_error: ["1 refused", "2 slept"],
    waiting_in_the_languages_own_callback_is_an_error: ["1 !"],
    methods_can_wait: ["1 a", "1 b", "2 a 1", "3 b 1"],
    deep_calls_can_wait: ["2 100", "2 100"],
    runaway_recursion_is_an_error: ["1 !", "1 other"],
    a_panic_stops_no_other: ["1 ! panicked", "1 other"],
    cancel_inside_a_method: ["2 cancelled"],
    cancel_runs_cleanup: ["1 cleanup", "1 cancelled"],
    a_failed_cleanup_is_reported: ["1 ! a cancelled task cannot wait", "1 cancelled"],
    a_plain_yield_is_an_error: ["2 ! only through `yaga.sleep`"],
    a_missing_await_is_an_error: ["1 ! put `await`", "1 ! put `await`"],
    generators_wait: ["2 a", "3 b", "4 7"],
    scripts_cannot_drive_a_tasks_coroutine: ["1 ! coroutine of its own", "2 ! closed", "61 slept"],
    a_locked_variable_is_an_error: ["1 ! Data race", "1 false"],
    ;
    the_host_starts_and_fires,
    the_host_interrupts_and_cancels,
    the_host_passes_bad_times,
    errors_have_their_place,
    dropping_the_vm_ends_its_tasks,
    a_finished_task_holds_no_cycle,
    later_runs_reach_a_waiting_task,
    loaded_scripts_keep_their_variables,
    advancing_from_a_report_is_an_error,
}

type Log = Rc<RefCell<Vec<Message>>>;

fn listen(vm: &Stage) -> Result<Log> {
    let log = Log::default();
    let sink = log.clone();
    vm.on_report(move |it| sink.borrow_mut().push(it.clone()))?;
    Ok(log)
}

fn texts(log: &Log) -> Vec<String> {
    log.take().into_iter().map(|it| it.text).collect()
}

fn play(vm: &Stage, want: &[&str]) -> Result<()> {
    let (log, mut got) = (listen(vm)?, Vec::new());
    for frame in 1..200 {
        vm.advance(FRAME)?;
        for message in log.take() {
            let mark = if message.kind == MessageKind::Error {
                "! "
            } else {
                ""
            };
            got.push((format!("{frame} {mark}"), message.text));
        }
    }
    let fits = |((head, text), want): (&(String, String), &&str)| {
        let rest = format!("{want} ")
            .strip_prefix(head)
            .map(|it| it.trim().to_owned());
        rest.is_some_and(|it| text.contains(&it))
    };
    assert!(
        got.len() == want.len() && got.iter().zip(want).all(fits),
        "got {got:#?}, want {want:?}"
    );
    assert_eq!(vm.tasks().left, 0);
    Ok(())
}

fn the_host_starts_and_fires(vm: Stage) -> Result<()> {
    let signal = Handle::new(Signal::new());
    let add = vm.function::<(Handle<Signal>, i32), ()>("add")?;
    let task = add.start((signal.clone(), 40))?;
    let counts = || (vm.tasks().left, vm.tasks().scheduled);
    assert_eq!((counts(), signal.fire(1)?), ((1, 1), 0));
    vm.advance(FRAME)?;
    assert_eq!((counts(), task.result::<i32>()?), ((1, 0), None));
    assert_eq!((signal.fire(2)?, task.is_done()?), (1, false));
    vm.advance(0.0)?;
    assert_eq!((counts(), task.result::<i32>()?), ((0, 0), Some(42)));
    fails(signal.fire(std::cell::Cell::new(0)), &["no script binding"]);
    Ok(())
}

fn the_host_interrupts_and_cancels(vm: Stage) -> Result<()> {
    let (log, task) = (listen(&vm)?, vm.get::<Handle<Task>>("task")?);
    vm.advance(FRAME)?;
    assert_eq!((vm.tasks().left, vm.tasks().scheduled), (1, 0));
    assert!(task.interrupt(Error::new("blocked"))?);
    vm.advance(FRAME)?;
    assert_eq!(texts(&log), ["blocked"]);
    assert!(task.cancel()? && !task.cancel()? && !task.interrupt(Error::new("late"))?);
    fails(task.result::<i32>(), &["cancelled"]);
    assert_eq!((vm.tasks().left, vm.tasks().failed), (0, 0));
    Ok(())
}

fn the_host_passes_bad_times(vm: Stage) -> Result<()> {
    for seconds in [-1.0, f64::NAN, f64::INFINITY, 1e300] {
        fails(vm.advance(seconds), &["advance", "time"]);
    }
    // Neither a clock that has run for a year nor frames that were `f32`s move the end of a sleep.
    vm.advance(3e7)?;
    for rate in [24_u8, 25, 30, 50, 60, 100, 120, 144, 240] {
        for step in [1.0 / f64::from(rate), f64::from(1.0 / f32::from(rate))] {
            let task = vm.function::<(f64,), ()>("nap")?.start((1.0,))?;
            vm.advance(step)?;
            for _ in 0..rate {
                assert!(!task.is_done()?, "early at {rate} Hz");
                vm.advance(step)?;
            }
            assert!(task.is_done()?, "late at {rate} Hz");
        }
    }
    Ok(())
}

fn errors_have_their_place(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.run(vm.pick(
        "function fuse()\n  yaga.sleep(0)\n  error('boom')\nend",
        "async def fuse():\n  await yaga.sleep(0)\n  raise ValueError('boom')",
        "fn fuse() {\n  yaga::sleep(0);\n  throw \"boom\";\n}",
    ))?;
    let task = vm.function::<(), ()>("fuse")?.start(())?;
    vm.advance(FRAME)?;
    vm.advance(FRAME)?;
    let error = fails(task.result::<()>(), &["<string>:3", "boom"]);
    assert!(error.traceback().is_some() && error.value().is_some());
    assert_eq!((log.borrow()[0].line, vm.tasks().failed), (Some(3), 1));
    Ok(())
}

fn dropping_the_vm_ends_its_tasks(vm: Stage) -> Result<()> {
    let (log, task) = (listen(&vm)?, vm.get::<Handle<Task>>("task")?);
    let (signal, guard) = (
        vm.get::<Handle<Signal>>("signal")?,
        vm.function::<(), ()>("guard")?,
    );
    vm.advance(FRAME)?;
    let unstarted = guard.start(())?;
    let cleanup: &[&str] = vm.pick(&["cleanup"], &["cleanup"], &[]);
    drop(vm);
    assert_eq!(texts(&log), cleanup);
    assert!(task.is_done()? && unstarted.is_done()?);
    assert_eq!(signal.fire(())?, 0);
    assert_eq!(fails(guard.start(()), &["closed"]).kind(), ErrorKind::Gone);
    Ok(())
}

fn a_finished_task_holds_no_cycle(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.advance(FRAME)?;
    assert_eq!(texts(&log).len(), 1);
    vm.collect()?;
    assert_eq!(super::playground::game::Entity::live_count(), 1);
    Ok(())
}

fn later_runs_reach_a_waiting_task(vm: Stage) -> Result<()> {
    let log = listen(&vm)?;
    vm.advance(FRAME)?;
    vm.run(vm.pick(
        "signal:fire(function() print(e.hp) end)",
        "signal.fire(lambda: print(e.hp))",
        "signal.fire(|| print(e.hp));",
    ))?;
    vm.advance(FRAME)?;
    assert_eq!(texts(&log), ["10"]);
    Ok(())
}

fn advancing_from_a_report_is_an_error(vm: Stage) -> Result<()> {
    let (vm, refusals) = (Rc::new(vm), Rc::new(RefCell::new(Vec::new())));
    let (weak, sink) = (Rc::downgrade(&vm), refusals.clone());
    vm.on_report(move |_| {
        sink.borrow_mut()
            .extend(weak.upgrade().map(|it| it.advance(1.0)))
    })?;
    vm.advance(FRAME)?;
    fails(refusals.take().remove(0), &["already advancing"]);
    Ok(())
}

fn loaded_scripts_keep_their_variables(vm: Stage) -> Result<()> {
    let file = crate::scratch()?.join("swinging_door");
    let file = file.with_extension(vm.language().extension());
    let door = vm.pick(
        "angle = 0\nfunction swing(by) angle = angle + by; yaga.sleep(0); angle = angle + by end",
        "import yaga\nangle = 0\nasync def swing(by):\n  global angle\n  angle += by\n  await yaga.sleep(0)\n  angle += by",
        "let angle = 0;\nfn swing(by) { angle += by; yaga::sleep(0); angle += by; }",
    );
    std::fs::write(&file, door)?;
    let (log, doors) = (listen(&vm)?, [vm.load(&file)?, vm.load(&file)?]);
    for (door, by) in doors.iter().zip([1, 10]) {
        let swing = door.function::<(i32,), ()>("swing")?;
        swing.expect("the door has it").start((by,))?;
    }
    for want in [[1, 10], [2, 20]] {
        vm.advance(FRAME)?;
        assert_eq!(texts(&log), [""; 0]);
        assert_eq!(
            [doors[0].get::<i32>("angle")?, doors[1].get("angle")?],
            want
        );
    }
    Ok(())
}
