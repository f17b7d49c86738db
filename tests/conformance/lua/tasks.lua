-- `tests/suite/tasks.rs` has what each of these must print, and in which frame.
signal = yaga.Signal()
local start, sleep, wait = yaga.start, yaga.sleep, yaga.wait
local function say(text) print(text) end
local function after(seconds, text) sleep(seconds); print(text) end
local function closer(f, value) return setmetatable({}, { __close = function() f(value) end }) end

-- case: start_waits_for_the_next_frame
local task = start(function(a, b, c) print("first " .. a .. " " .. c); start(say, "inner") end, "orc", nil, 3)
start(say, "second")
eq(task:is_done(), false)

-- case: sleep_ends_on_the_right_frame
start(after, 1, "second")
start(function() for _ = 1, 10 do sleep(0.1) end; print("tenths") end)
start(after, 0, "zero")

-- case: order_is_by_time_then_by_start
start(after, 0.5, "a"); start(after, 0.5, "b"); start(after, 0.01, "long"); start(after, 0.005, "short")

-- case: next_frame_gives_its_seconds
start(function() for i = 1, 2 do eq(yaga.next_frame(), 1 / 60); print(i) end end)

-- case: bad_arguments
fails(function() start(3) end, "start", "expected a function")
local task = start(function()
  fails(function() sleep(-1) end, "sleep: seconds", "0 seconds or more, got -1")
  fails(function() sleep(0 / 0) end, "got NaN")
  fails(function() sleep("1") end, "seconds", "got string")
  fails(function() wait(e) end, "expected a Signal or a Task, got Entity")
  print("done")
end)
fails(function() task:interrupt(nil) end, "a value to raise")
fails(yaga.Task, "no constructor")

-- case: signal_wakes_its_waiters
local function guard(name) print(name .. " " .. wait(signal)) end
start(guard, "a"); start(guard, "b")
start(function() sleep(0); for _ = 1, 2 do sleep(0); print("woke " .. signal:fire("north")) end end)

-- case: wait_gives_a_result
local task = start(function() sleep(0); return 42 end)
start(function() print(wait(task)); print(wait(task)); eq(task:is_done(), true); print("done") end)

-- case: wait_raises_the_same_error
local problem = {}
local task = start(function() sleep(0); error(problem) end)
start(function() assert(fails(function() wait(task) end) == problem); print("caught") end)

-- case: an_error_stops_no_other
start(error, "boom")
start(function() print("other"); after(0, "other") end)

-- case: interrupt_raises_in_the_sleeper
local door = start(function() print(fails(function() sleep(10) end).why); after(1, "closed") end)
start(function() eq(door:interrupt({ why = "blocked" }), true) end)

-- case: interrupts_are_never_lost
local task = start(function() for _ = 1, 2 do print(fails(function() sleep(10) end)) end end)
task:interrupt("one"); task:interrupt("two")

-- case: an_uncaught_interrupt_is_reported
start(after, 10, "never"):interrupt("blocked")

-- case: interrupt_leaves_the_signal
local task = start(function() print(fails(function() wait(signal) end)); after(1, "slept") end)
start(function() sleep(0); task:interrupt("blocked"); sleep(0); print("woke " .. signal:fire()) end)

-- case: cancel_ends_it_at_once
start(say, "never"):cancel()
local task = start(function() while true do pcall(sleep, 0); print("never") end end)
start(function() print(fails(function() wait(task) end)) end)
start(function() assert(task:cancel() and task:is_done() and not task:cancel()); print("cancelled") end)

-- case: cancel_of_itself_ends_it_at_the_next_wait
task = start(function() task:cancel(); print("still here"); after(0, "never") end)

-- case: waiting_for_itself_is_an_error
task = start(function() wait(task) end)

-- case: waiting_outside_a_task_is_an_error
fails(function() sleep(1) end, "sleep: only a task can wait", "yaga.start")
fails(coroutine.wrap(yaga.next_frame), "only a task can wait")

-- case: waiting_under_a_native_call_is_an_error
w:add(entity_with { update = function() sleep(1) end })
start(function()
  fails(function() w:tick(1) end, "cannot wait inside a function that native code called")
  print("refused"); after(0, "slept")
end)

-- case: waiting_in_the_languages_own_callback_is_an_error
start(function() table.sort({ 1, 2 }, function() sleep(0) end); print("never") end)

-- case: methods_can_wait
local Chief = Orc:extend("Chief")
function Chief:rest(name, seconds) print(name); sleep(seconds); Orc.update(self, 1); print(name .. " " .. self.rage) end
start(Chief.rest, Chief(0), "a", 0); start(Chief.rest, Chief(0), "b", 0.02)

-- case: deep_calls_can_wait
local function dive(n) if n == 0 then sleep(0); return 0 end; return 1 + dive(n - 1) end
for _ = 1, 2 do start(function() print(dive(100)) end) end

-- case: runaway_recursion_is_an_error
w:add(entity_with { update = function() w:tick(1) end })
start(w.tick, w, 1); start(say, "other")

-- case: cancel_runs_cleanup
local task = start(function() local _ <close> = closer(say, "cleanup"); sleep(1) end)
start(function() task:cancel(); print("cancelled") end)

-- case: a_failed_cleanup_is_reported
local task = start(function() local _ <close> = closer(sleep, 1); sleep(1) end)
start(function() task:cancel(); print("cancelled") end)

-- case: a_plain_yield_is_an_error
start(function() sleep(0); coroutine.yield(); print("never") end)

-- case: scripts_cannot_drive_a_tasks_coroutine
local resumed, closed
start(function() coroutine.wrap(sleep)(1) end)
start(function() resumed = coroutine.running(); after(1, "slept") end)
start(function() closed = coroutine.running(); after(0, "never") end)
start(function() coroutine.resume(resumed, 1, true, 3); coroutine.close(closed) end)

-- case: the_host_starts_and_fires
function add(signal, n) return n + wait(signal) end

-- case: the_host_interrupts_and_cancels
task = start(function() has(fails(function() sleep(math.huge) end), "blocked"); print("blocked"); sleep(1) end)

-- case: the_host_passes_bad_times
nap = sleep

-- case: dropping_the_vm_ends_its_tasks
function guard() local held <close> = closer(say, "cleanup"); local orc = Orc(1); wait(signal) end
task = start(guard)

-- case: a_finished_task_holds_no_cycle
do
  local a, b = Entity("a"), Entity("b")
  a.task, b.task = start(function() return a end), start(function() error(b) end)
end

-- case: later_runs_reach_a_waiting_task
start(function() wait(signal)() end)

-- case: advancing_from_a_report_is_an_error
start(say, 1)

-- case: a_panic_stops_no_other
start(game.divide, 1, 0); start(say, "other")

-- case: cancel_inside_a_method
local Sleeper = Entity:extend("Sleeper")
function Sleeper:init() Entity.init(self, "sleeper") end
function Sleeper:update() sleep(1) end
local task = start(function() while true do pcall(Sleeper.update, Sleeper()) end end)
start(function() sleep(0); task:cancel(); print("cancelled") end)
