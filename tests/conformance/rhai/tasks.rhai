// `tests/suite/tasks.rs` has what each of these must print, and in which frame.
let signal = yaga::Signal();
fn after(seconds, text) { yaga::sleep(seconds); print(text); }

// case: start_waits_for_the_next_frame
let task = yaga::start(|a, b, c| { print(`first ${a} ${c}`); yaga::start(|| print("inner")); }, "orc", (), 3);
yaga::start(|| print("second"));
eq(task.is_done(), false);

// case: sleep_ends_on_the_right_frame
yaga::start(after, 1, "second");
yaga::start(|| { for i in 0..10 { yaga::sleep(0.1); } print("tenths"); });
yaga::start(after, 0, "zero");

// case: order_is_by_time_then_by_start
yaga::start(after, 0.5, "a");
yaga::start(after, 0.5, "b");
yaga::start(after, 0.01, "long");
yaga::start(after, 0.005, "short");

// case: next_frame_gives_its_seconds
yaga::start(|| { for i in 1..=2 { eq(yaga::next_frame(), 1.0 / 60.0); print(i); } });

// case: bad_arguments
fails(|| yaga::start(3), "start", "expected a function");
let task = yaga::start(|| {
    fails(|| yaga::sleep(-1), "sleep: seconds", "0 seconds or more, got -1");
    fails(|| yaga::sleep(sqrt(-1.0)), "got NaN");
    fails(|| yaga::sleep("1"), "seconds", "got string");
    fails(|| yaga::wait(e), "expected a Signal or a Task, got Entity");
    fails(|| sleep(1), "use `yaga::sleep`");
    print("done");
});
fails(|| task.interrupt(()), "a value to raise");
fails(|| yaga::Task(), "no constructor");

// case: signal_wakes_its_waiters
let guard = |name| print(name + " " + yaga::wait(signal));
yaga::start(guard, "a"); yaga::start(guard, "b");
yaga::start(|| { yaga::sleep(0); for i in 0..2 { yaga::sleep(0); print(`woke ${signal.fire("north")}`); } });

// case: wait_gives_a_result
let task = yaga::start(|| { yaga::sleep(0); 42 });
yaga::start(|| { print(yaga::wait(task)); print(yaga::wait(task)); ok(task.is_done()); print("done"); });

// case: wait_raises_the_same_error
let task = yaga::start(|| { yaga::sleep(0); throw #{ code: 7 }; });
yaga::start(|| { eq(fails(|| yaga::wait(task), "").code, 7); print("caught"); });

// case: an_error_stops_no_other
yaga::start(|| { throw "boom"; });
yaga::start(|| { print("other"); after(0, "other"); });

// case: interrupt_raises_in_the_sleeper
let door = yaga::start(|| { try { yaga::sleep(10); } catch (error) { print(error.why); } after(1, "closed"); });
yaga::start(|| ok(door.interrupt(#{ why: "blocked" })));

// case: interrupts_are_never_lost
let task = yaga::start(|| { for i in 0..2 { print(fails(|| yaga::sleep(10), "")); } });
task.interrupt("one"); task.interrupt("two");

// case: an_uncaught_interrupt_is_reported
yaga::start(after, 10, "never").interrupt("blocked");

// case: interrupt_leaves_the_signal
let task = yaga::start(|| { print(fails(|| yaga::wait(signal), "")); after(1, "slept"); });
yaga::start(|| { yaga::sleep(0); task.interrupt("blocked"); yaga::sleep(0); print(`woke ${signal.fire()}`); });

// case: cancel_ends_it_at_once
yaga::start(|| print("never")).cancel();
let task = yaga::start(|| loop { try { yaga::sleep(0); } catch {} print("never"); });
yaga::start(|| print(fails(|| yaga::wait(task), "")));
yaga::start(|| { ok(task.cancel() && task.is_done() && !task.cancel()); print("cancelled"); });

// case: cancel_of_itself_ends_it_at_the_next_wait
e.task = yaga::start(|| { e.task.cancel(); print("still here"); after(0, "never"); });

// case: waiting_for_itself_is_an_error
e.task = yaga::start(|| yaga::wait(e.task));

// case: waiting_outside_a_task_is_an_error
fails(|| yaga::sleep(1), "sleep: only a task can wait", "yaga.start");
fails(|| yaga::next_frame(), "only a task can wait");

// case: waiting_under_a_native_call_is_an_error
w.add(entity_with(#{ update: |dt| yaga::sleep(1) }));
yaga::start(|| {
    fails(|| w.tick(1), "cannot wait inside a function that native code called");
    print("refused"); after(0, "slept");
});

// case: waiting_in_the_languages_own_callback_is_an_error
yaga::start(|| { [1, 2].for_each(|| yaga::sleep(0)); print("never"); });

// case: methods_can_wait
let Chief = Orc.extend("Chief", #{
    rest: |name, seconds| { print(name); yaga::sleep(seconds); this.base.update(1); print(`${name} ${this.rage}`); },
}).extend("King", #{ rest: |name, seconds| this.base.rest(name, seconds), update: |dt| { throw "wrong base"; } });
yaga::start(|it| it.rest("a", 0), Chief.create(0));
yaga::start(|it| it.rest("b", 0.02), Chief.create(0));

// case: deep_calls_can_wait
fn dive(n) { if n == 0 { yaga::sleep(0); 0 } else { 1 + dive(n - 1) } }
for i in 0..2 { yaga::start(|| print(dive(100))); }

// case: runaway_recursion_is_an_error
fn dive() { 1 + dive() }
w.add(entity_with(#{ update: |dt| w.tick(1) }));
yaga::start(|| { fails(|| w.tick(1), "recursion"); dive(); }); yaga::start(|| print("other"));

// case: a_locked_variable_is_an_error
let door = #{ open: false, shut: || yaga::sleep(1) };
let task = yaga::start(|| door.shut());
yaga::start(|| print(door.open));
yaga::start(|| task.cancel());
yaga::start(|| print(door.open));

// case: the_host_starts_and_fires
fn add(signal, n) { n + yaga::wait(signal) }

// case: the_host_interrupts_and_cancels
let task = yaga::start(|| { fails(|| yaga::sleep(parse_float("inf")), "blocked"); print("blocked"); yaga::sleep(1); });

// case: the_host_passes_bad_times
fn nap(seconds) { yaga::sleep(seconds) }

// case: dropping_the_vm_ends_its_tasks
fn guard() { yaga::sleep(1); }
let task = yaga::start(|| { let orc = Orc.create(1); yaga::wait(signal); });

// case: a_finished_task_holds_no_cycle
{
    let a = game::Entity("a"); let b = game::Entity("b");
    a.task = yaga::start(|it| it, a); b.task = yaga::start(|it| { throw it; }, b);
}

// case: later_runs_reach_a_waiting_task
yaga::start(|| yaga::wait(signal).call());

// case: advancing_from_a_report_is_an_error
yaga::start(|| print(1));

// case: a_panic_stops_no_other
yaga::start(|| game::divide(1, 0)); yaga::start(|| print("other"));

// case: cancel_inside_a_method
let Sleeper = Orc.extend("Sleeper", #{ init: || { this.base.init(0); this.rest(); }, rest: || yaga::sleep(1) });
let task = yaga::start(|| { try { Sleeper.create(); } catch { print("never"); } });
yaga::start(|| { yaga::sleep(0); task.cancel(); print("cancelled"); });
