# `tests/suite/tasks.rs` has what each of these must print, and in which frame.
import contextlib

from yaga import sleep, start, wait

signal = yaga.Signal()


async def after(seconds, text):
    await sleep(seconds)
    print(text)


# case: start_waits_for_the_next_frame
def first(a, b, c):
    print("first", a, c)
    start(print, "inner")


task = start(first, "orc", None, 3)
start(print, "second")
eq(task.is_done(), False)


# case: sleep_ends_on_the_right_frame
async def tenths():
    for _ in range(10):
        await sleep(0.1)
    print("tenths")


start(after, 1, "second")
start(tenths)
start(after, 0, "zero")

# case: order_is_by_time_then_by_start
start(after, 0.5, "a")
start(after, 0.5, "b")
start(after, 0.01, "long")
start(after, 0.005, "short")


# case: next_frame_gives_its_seconds
@start
async def main():
    for i in (1, 2):
        eq(await yaga.next_frame(), 1 / 60)
        print(i)


# case: bad_arguments
with fails(TypeError, "start", "expected a function"):
    start(3)


@start
async def task():
    with fails(ValueError, "sleep: seconds", "0 seconds or more, got -1"):
        await sleep(-1)
    with fails("got NaN"):
        await sleep(float("nan"))
    with fails(TypeError, "seconds", "got str"):
        await sleep("1")
    with fails("expected a Signal or a Task, got Entity"):
        await wait(e)
    print("done")


with fails("a value to raise"):
    task.interrupt(None)
with fails("no constructor"):
    yaga.Task()


# case: signal_wakes_its_waiters
async def guard(name):
    print(name, await wait(signal))


start(guard, "a")
start(guard, "b")


@start
async def main():
    await sleep(0)
    for _ in range(2):
        await sleep(0)
        print("woke", signal.fire("north"))


# case: wait_gives_a_result
@start
async def task():
    await sleep(0)
    return 42


@start
async def main():
    print(await wait(task))
    print(await wait(task))
    eq(task.is_done(), True)
    print("done")


# case: wait_raises_the_same_error
problem = KeyError("key")


@start
async def task():
    await sleep(0)
    raise problem


@start
async def main():
    with fails() as caught:
        await wait(task)
    assert caught.error is problem
    print("caught")


# case: an_error_stops_no_other
@start
def task():
    raise ValueError("boom")


@start
async def main():
    print("other")
    await after(0, "other")


# case: interrupt_raises_in_the_sleeper
@start
async def door():
    try:
        await sleep(10)
    except OSError as error:
        print(error)
    await after(1, "closed")


start(lambda: eq(door.interrupt(OSError("blocked")), True))


# case: interrupts_are_never_lost
@start
async def task():
    for _ in range(2):
        with fails(RuntimeError) as caught:
            await sleep(10)
        print(caught.error)


task.interrupt("one")
task.interrupt("two")

# case: an_uncaught_interrupt_is_reported
start(after, 10, "never").interrupt(OSError("blocked"))


# case: interrupt_leaves_the_signal
@start
async def task():
    with fails() as caught:
        await wait(signal)
    print(caught.error)
    await after(1, "slept")


@start
async def main():
    await sleep(0)
    task.interrupt("blocked")
    await sleep(0)
    print("woke", signal.fire())


# case: cancel_ends_it_at_once
start(print, "never").cancel()


@start
async def task():
    while True:
        with contextlib.suppress(Exception):
            await sleep(0)
        print("never")


@start
async def waiter():
    with fails() as caught:
        await wait(task)
    print(caught.error)


@start
def main():
    assert task.cancel() and task.is_done() and not task.cancel()
    print("cancelled")


# case: cancel_of_itself_ends_it_at_the_next_wait
@start
async def task():
    task.cancel()
    print("still here")
    await after(0, "never")


# case: waiting_for_itself_is_an_error
task = start(lambda: wait(task))

# case: waiting_outside_a_task_is_an_error
with fails("sleep: only a task can wait", "yaga.start"):
    sleep(1)
with fails("only a task can wait"):
    after(1, "never").send(None)

# case: waiting_under_a_native_call_is_an_error
w.add(entity_with(update=lambda self, dt: sleep(1)))


@start
async def main():
    with fails("cannot wait inside a function that native code called"):
        w.tick(1)
    print("refused")
    await after(0, "slept")


# case: waiting_in_the_languages_own_callback_is_an_error
start(lambda: sorted([1, 2], key=sleep))


# case: methods_can_wait
class Chief(Orc):
    async def rest(self, name, seconds):
        print(name)
        await sleep(seconds)
        super().update(1)
        print(name, self.rage)


start(Chief(0).rest, "a", 0)
start(Chief(0).rest, "b", 0.02)


# case: deep_calls_can_wait
async def dive(n):
    return 1 + await dive(n - 1) if n else await sleep(0) or 0


async def main():
    print(await dive(100))


start(main)
start(main)

# case: runaway_recursion_is_an_error
w.add(entity_with(update=lambda self, dt: w.tick(1)))
start(w.tick, 1)
start(print, "other")


# case: cancel_runs_cleanup
@start
async def task():
    try:
        await sleep(1)
    finally:
        print("cleanup")


start(lambda: task.cancel() and print("cancelled"))


# case: a_failed_cleanup_is_reported
@start
async def task():
    try:
        await sleep(1)
    finally:
        await sleep(1)


start(lambda: task.cancel() and print("cancelled"))


# case: a_plain_yield_is_an_error
@start
def main():
    yield
    print("never")


# case: a_missing_await_is_an_error
@start
async def once():
    sleep(1)


@start
async def twice():
    sleep(1)
    await sleep(1)


# case: generators_wait
def inner():
    yield from sleep(0)
    print("b")
    return 7


@start
def task():
    eq((yield yaga.next_frame()), 1 / 60)
    print("a")
    return (yield from inner())


@start
def main():
    print((yield wait(task)))


# case: the_host_starts_and_fires
async def add(signal, n):
    return n + await wait(signal)


# case: the_host_interrupts_and_cancels
@start
async def task():
    with fails("blocked"):
        await sleep(float("inf"))
    print("blocked")
    await sleep(1)


# case: the_host_passes_bad_times
nap = sleep


# case: dropping_the_vm_ends_its_tasks
async def guard():
    orc = Orc(1)
    try:
        await wait(signal)
    finally:
        print("cleanup")
    return orc


task = start(guard)


# case: a_finished_task_holds_no_cycle
def fail(entity):
    raise ValueError(entity)


a, b = Entity("a"), Entity("b")
a.task, b.task = start(lambda it: it, a), start(fail, b)
del a, b


# case: later_runs_reach_a_waiting_task
@start
async def main():
    (await wait(signal))()


# case: advancing_from_a_report_is_an_error
start(print, 1)

# case: a_panic_stops_no_other
start(game.divide, 1, 0)
start(print, "other")

# case: cancel_inside_a_method
class Sleeper(Orc):
    async def rest(self):
        while True:
            with contextlib.suppress(Exception):
                await sleep(1)
task = start(Sleeper(0).rest)
@start
async def main():
    await sleep(0)
    task.cancel()
    print("cancelled")
