//! What is particular to Lua: its collector, coroutines, loading, and hand-written bindings.

#![cfg(feature = "mlua")]
#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use playground::game::{Entity, EntityExt, Full, Listener, Vec2, World};
use yaga::mlua::{self, Lua};
use yaga::{ErrorKind, Handle, Interop, Object, Vm};

const PRELUDE: &str = r#"
    game, yaga = require "game", require "yaga"
    function eq(got, want)
      if got ~= want then error(("got %s, want %s"):format(got, want), 2) end
    end
    function fails(f, part)
      local ok, problem = pcall(f)
      if ok or not tostring(problem):find(part, 1, true) then
        error(("want %q in: %s"):format(part, problem), 2)
      end
    end
    Orc = game.Entity:extend("Orc")
    function Orc:draw() return "orc " .. tostring(self.rage) end
    e, w = game.Entity("orc"), game.World()
"#;

fn prepared(vm: Vm) -> Vm {
    playground::install(&vm).unwrap();
    vm.run(PRELUDE).unwrap();
    vm
}

fn vm() -> Vm {
    prepared(Vm::lua().unwrap())
}

/// Runs a script, and checks that no entity outlives its VM.
fn run(script: &str) {
    vm().run(script).unwrap();
    assert_eq!(Entity::live_count(), 0);
}

fn around(lua: &Lua) -> Vm {
    prepared(Vm::from_lua(lua.clone()).unwrap())
}

fn folder(name: &str, files: &[(&str, &str)]) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
        .join("lua")
        .join(name);
    std::fs::create_dir_all(&folder).unwrap();
    for (file, text) in files {
        std::fs::write(folder.join(file), text).unwrap();
    }
    folder
}

#[test]
fn a_file_requires_its_sibling_and_may_start_with_a_shebang() {
    let main = "#!/usr/bin/env lua\nlocal near = require 'near'\nnear.fail()";
    let near = "return { fail = function()\n error('boom') end }";
    let name = "a_folder_whose_name_is_longer_than_lua_shows_in_a_message";
    let folder = folder(name, &[("main.lua", main), ("near.lua", near)]);
    let error = vm().run_file(folder.join("main.lua")).unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("{}/near.lua:2: boom", folder.display())
    );
    assert!(error.traceback().unwrap().contains("main.lua:3"));
}

#[test]
fn a_syntax_error_has_its_line() {
    let error = vm().run("x = 1\nx = = 2").unwrap_err();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Syntax, Some(2)));
    assert_eq!(error.to_string(), "<string>:2: unexpected symbol near '='");
}

#[test]
fn bytecode_is_refused() {
    let vm = vm();
    assert!(
        vm.run("\x1bLua")
            .unwrap_err()
            .to_string()
            .contains("binary chunk")
    );
    vm.run(
        r#"fails(function() assert(load(string.dump(eq), "f", "b")) end, "binary chunk")
           eq(load("return x", "f", "t", { x = 3 })(), 3)
           eq(load("return eq")(), eq)"#,
    )
    .unwrap();
}

#[test]
fn our_errors_start_with_the_callers_line() {
    run("local _, problem = pcall(table.insert, e.path, 5)
         eq(problem:match('^<string>:1: '), '<string>:1: ')");
}

#[test]
fn a_value_raised_again_later_has_its_new_line() {
    let script = "local stop = {}
        function Orc:update() error(stop) end
        w:add(Orc('o'))
        eq(select(2, pcall(w.tick, w, 1)), stop)
        error(stop)";
    assert_eq!(vm().run(script).unwrap_err().line(), Some(5));
}

#[test]
fn nil_crosses_rust_as_an_error() {
    run("function Orc:update() error() end
         w:add(Orc('o'))
         local ok, problem = pcall(w.tick, w, 1)
         eq(ok, false); eq(type(problem), type(select(2, pcall(error))))");
}

#[test]
fn metatables_are_hidden_and_types_are_fixed() {
    run(r#"
        for _, value in ipairs { e, e.pos, e.path, e.stats, game.Vec2(), e.team, Orc, game.Entity } do
          eq(type(getmetatable(value)), "string")
        end
        fails(function() setmetatable(Orc, {}) end, "protected")
        fails(function() game.Team.Red = 1 end, "cannot be changed")
        fails(function() return game.Team.Redd end, "did you mean `Red`")
        fails(function() Orc.hp = 5 end, "native field")
        fails(function() e.pos = game.Vec2 end, "got the type Vec2")
        fails(function() e.heal(io.stdout) end, "got userdata")
        fails(function() e.path.push(e.stats, 1) end, "colon")
        fails(function() e.absorb(game.Entity("x")) end, "colon")
        fails(function() return 2 / game.Vec2() end, "on the left")
        fails(function() for _ = 1, 1000 do Orc = Orc:extend("Deep") end end, "subclasses deep")
        local teams = 0
        for name, team in pairs(game.Team) do eq(team.name, name); teams = teams + 1 end
        eq(teams, 3)
    "#);
}

#[test]
fn a_method_added_to_a_class_reaches_its_subclasses() {
    run("local m = game.MovableEntity('m', {})
         function game.Entity:who() return 'entity' end
         eq(m:who(), 'entity'); eq(Orc('o'):who(), 'entity')
         function game.MovableEntity:who() return 'movable' end
         function game.Entity:who() return 'again' end
         eq(m:who(), 'movable'); eq(e:who(), 'again')
         game.MovableEntity.who = nil
         eq(m:who(), 'again')");
}

#[test]
fn the_table_library_works_on_a_view() {
    run(r#"
        e.bag = { { name = "axe", tags = { "c", "a", "d" } } }
        local tags = e.bag[1].tags
        table.insert(tags, 1, "b"); table.sort(tags)
        eq(table.concat(tags), "abcd")
        eq(table.remove(tags, 2), "b")
        table.move(tags, 1, 2, 4)
        eq(table.concat({ table.unpack(tags) }), "acdac")
        tags:clear(); eq(table.remove(tags), nil)
        fails(function() tags[2] = "x" end, "index 2 is out of range")
        fails(function() e.tint[4] = nil end, "expected float, got nil")
    "#);
}

#[test]
fn a_finalizer_can_hand_a_condemned_subclass_to_rust() {
    for mode in ["incremental", "generational"] {
        run(&format!(
            "collectgarbage('{mode}')
             local function doom()
               local orc = Orc('o'); orc.rage = 7
               setmetatable({{}}, {{ __gc = function() w:add(orc) end }})
             end
             doom()
             for _ = 1, 3 do collectgarbage() end
             eq(w:draw_all()[1], 'orc 7')
             w:clear(); collectgarbage(); collectgarbage()
             eq(game.Entity.live_count(), 1)"
        ));
    }
}

#[test]
fn a_finalizer_inside_a_dead_cycle_finds_callbacks_in_place() {
    run("local function doom()
           local world = game.World()
           local witness = setmetatable({}, { __gc = function() seen = type(world.on_added) end })
           world.on_added = function() return witness end
         end
         doom(); yaga.collect()
         eq(seen, 'function')");
}

#[test]
fn collecting_inside_a_finalizer_is_an_error() {
    run(
        "setmetatable({}, { __gc = function() problem = select(2, pcall(yaga.collect)) end })
         collectgarbage()
         assert(problem:find('inside a finalizer'))
         collectgarbage('stop'); w:add(e); yaga.collect()
         eq(collectgarbage('isrunning'), false)",
    );
}

#[test]
fn short_lived_objects_leave_memory_flat() {
    for mode in ["incremental", "generational"] {
        run(&format!(
            "collectgarbage('{mode}')
             local most = 0
             for i = 1, 30000 do
               local orc = Orc('o')
               orc.pos.x, orc.story = i, ('x'):rep(1000)
               most = math.max(most, game.Entity.live_count())
             end
             assert(most < 3000, most)"
        ));
    }
}

#[test]
fn running_out_of_memory_is_an_error_at_every_step() {
    let mut failures = 0;
    for allowance in (0..16_000).step_by(61) {
        let lua = Lua::new();
        let vm = around(&lua);
        vm.run(
            "function work()
               local orc = Orc:extend('Chief')('o'); orc.rage = 1
               orc.path = { { x = 1 }, game.Vec2() }; orc.stats.str = #orc.path
               for _ in pairs(orc.stats) do w.on_added = function() return orc end end
               w:add(orc); orc.target = orc
               pcall(game.subber, game.echo { a = { 'text' } })
               yaga.collect()
               return w:draw_all()[1]
             end",
        )
        .unwrap();
        let work = vm.function::<(), String>("work").unwrap();
        lua.gc_collect().unwrap();
        lua.set_memory_limit(lua.used_memory() + allowance).unwrap();
        failures += usize::from(work.call(()).is_err());
        lua.set_memory_limit(0).unwrap();
        assert_eq!(work.call(()).unwrap(), "orc 1");
        vm.run("w:clear(); w.on_added = nil; yaga.collect(); eq(game.Entity.live_count(), 1)")
            .unwrap();
    }
    // The 263 allowances go from too little to more than enough.
    assert!((10..250).contains(&failures), "{failures}");
}

#[test]
fn a_finalizer_that_runs_out_of_memory_costs_no_living_object() {
    let lua = Lua::new();
    let vm = around(&lua);
    lua.set_memory_limit(lua.used_memory() + 100_000).unwrap();
    vm.run(
        "local function hoard() local all = {}; for i = 1, 1e6 do all[i] = i end end
         local function cycle()
           local orc = Orc('o'); orc.target = orc
           orc.last = setmetatable({}, { __gc = function() fitted = pcall(hoard) end })
         end
         cycle(); yaga.collect()
         eq(fitted, false); eq(e.hp, 10); eq(game.Entity.live_count(), 1)",
    )
    .unwrap();
}

/// A 32-bit Lua keeps only the low half of the size, which is also over its limit.
#[test]
fn a_huge_allocation_is_an_error() {
    run("fails(function() io.tmpfile():read((1 << 46) + (3 << 29)) end, 'not enough memory')");
}

#[test]
fn a_coroutine_cannot_close_itself_under_rust() {
    let script = "
        local function leave(who) guest = who; coroutine.close(coroutine.running()) end
        coroutine.wrap(function()
          fails(function() game.with_guest(leave) end, 'cannot close a running coroutine')
          fails(function() game.with_guest(function() coroutine.close() end) end, 'close')
          game.with_guest(function() assert(coroutine.close(coroutine.create(print))) end)
          finished = true
        end)()
        eq(finished, true)
        fails(function() return guest.hp end, 'the loan has ended')
        if _VERSION ~= 'Lua 5.4' then
          coroutine.wrap(function() coroutine.close(); error('still open') end)()
        end";
    run(script);
    around(&Lua::new()).run(script).unwrap();
}

#[test]
fn recursion_through_coroutines_and_a_hand_written_function_is_an_error() {
    let vm = vm();
    let lua = vm.as_lua().unwrap();
    let call = lua.create_function(|_, function: Object| Ok(function.call::<(), ()>(())?));
    lua.globals().set("call", call.unwrap()).unwrap();
    vm.run(
        "coroutine.wrap(function()
           local own = coroutine.running()
           call(function() eq(coroutine.running(), own) end)
         end)()
         local function dive(depth, last)
           if depth == 0 then return last() end
           string.gsub('a', 'a', function() dive(depth - 1, last) end)
         end
         local function again() coroutine.wrap(dive)(150, function() call(again) end) end
         fails(again, 'stack overflow')
         local function raise() error(problem) end
         problem = setmetatable({}, { __tostring = function()
           coroutine.wrap(dive)(150, function() call(raise) end)
         end })
         eq(pcall(game.with_guest, raise), false)",
    )
    .unwrap();
}

#[test]
fn a_finalizer_finds_callbacks_in_place_when_collecting_is_short_of_memory() {
    let lua = Lua::new();
    let vm = around(&lua);
    vm.run(
        "crowd, lost, w.on_added = {}, 0, print
         for i = 1, 50 do crowd[i] = game.Entity('e') end
         local function read() return w.on_added end
         watcher = {}
         function watcher.__gc(self)
           setmetatable(self, watcher)
           local ok, found = pcall(read)
           if ok and found ~= print then lost = lost + 1 end
           local garbage = {}; for i = 1, 100 do garbage[i] = i end
         end
         setmetatable({}, watcher)",
    )
    .unwrap();
    let mut failures = 0;
    for allowance in (0..12_000).step_by(20) {
        lua.gc_collect().unwrap();
        lua.set_memory_limit(lua.used_memory() + allowance).unwrap();
        failures += usize::from(vm.collect().is_err());
        lua.set_memory_limit(0).unwrap();
    }
    assert!((1..600).contains(&failures), "{failures}");
    vm.run("eq(lost, 0); eq(game.Entity.live_count(), 51)")
        .unwrap();
}

#[test]
fn hand_written_functions_take_and_return_our_values() {
    let vm = vm();
    let lua = vm.as_lua().unwrap();
    let nudge = lua.create_function(|_, (who, Interop(by)): (Handle<Entity>, Interop<Vec2>)| {
        let mut entity = who.borrow_mut()?;
        entity.pos.x += by.x;
        Ok((who.clone(), Interop(entity.pos)))
    });
    lua.globals().set("nudge", nudge.unwrap()).unwrap();
    let draw = lua.create_function(|_, who: Handle<Entity>| Ok(who.draw()?));
    lua.globals().set("draw", draw.unwrap()).unwrap();
    vm.run(
        "local who, pos = nudge(e, { x = 2 })
         assert(rawequal(who, e)); eq(pos, game.Vec2(2, 0))
         fails(function() nudge(w, pos) end, 'expected Entity, got World')
         eq(coroutine.wrap(function() return draw(Orc('o')) end)(), 'orc nil')",
    )
    .unwrap();
}

#[test]
fn errors_keep_their_value_through_a_hand_written_function() {
    let vm = vm();
    let lua = vm.as_lua().unwrap();
    let relay = lua.create_function(|_, function: Object| Ok(function.call::<(), ()>(())?));
    lua.globals().set("relay", relay.unwrap()).unwrap();
    let error = vm
        .run("relay(function()\n error { code = 7 } end)")
        .unwrap_err();
    assert_eq!(error.line(), Some(2));
    assert_eq!(error.value().unwrap().get::<i32>("code").unwrap(), 7);

    let error = vm
        .run("relay(function() game.World(0):add(e) end)")
        .unwrap_err();
    let error = yaga::Error::from(mlua::Error::from(error));
    assert_eq!(error.exception::<Full>().unwrap().capacity, 0);

    let refuse = lua.create_function(|_, ()| Err::<(), _>(mlua::Error::runtime("no")));
    lua.globals().set("refuse", refuse.unwrap()).unwrap();
    assert_eq!(
        vm.run("refuse()").unwrap_err().to_string(),
        "<string>:1: no"
    );
}

#[test]
fn the_host_may_drive_the_lua_itself() {
    let lua = Lua::new();
    let _vm = around(&lua);
    let world: Handle<World> = lua.load("w:add(Orc('o')); return w").eval().unwrap();
    assert_eq!(World::draw_all(&world).unwrap(), ["orc nil"]);
    assert!(
        Vm::from_lua(lua.clone())
            .unwrap_err()
            .to_string()
            .contains("already has")
    );
    assert!(
        Lua::new()
            .globals()
            .set("world", world)
            .unwrap_err()
            .to_string()
            .contains("from_lua")
    );
}

#[test]
fn a_lua_outlives_its_vm() {
    let lua = Lua::new();
    around(&lua)
        .run("old, pos = e, e.pos; w:add(Orc('o'))")
        .unwrap();
    assert_eq!(Entity::live_count(), 0);
    lua.load("fails(function() return pos.x end, 'has closed'); collectgarbage()")
        .exec()
        .unwrap();
    let again = around(&lua);
    again
        .run("eq(e.hp, 10); fails(function() w:add(old) end, 'got userdata')")
        .unwrap();
}

#[test]
fn a_vm_may_be_dropped_under_a_script_that_the_host_started() {
    thread_local!(static VM: RefCell<Option<Vm>> = const { RefCell::new(None) });
    let lua = Lua::new();
    VM.set(Some(around(&lua)));
    let quit = lua.create_function(|_, ()| Ok(VM.take().is_some()));
    lua.globals().set("quit", quit.unwrap()).unwrap();
    let script = "w.on_added = function() assert(quit()); e:heal() end
                  w:add(e)
                  fails(function() return e.hp end, 'has closed')";
    lua.load(script).exec().unwrap();
    assert_eq!(Entity::live_count(), 0);
}

#[test]
fn without_require_a_module_is_a_global() {
    let lua = Lua::new_with(mlua::StdLib::NONE, mlua::LuaOptions::default()).unwrap();
    let vm = Vm::from_lua(lua).unwrap();
    playground::install(&vm).unwrap();
    vm.run("answer = game.subber(5, 3)").unwrap();
    assert_eq!(vm.get::<i32>("answer").unwrap(), 2);
}

#[test]
fn a_hand_written_module_is_not_replaced() {
    let lua = Lua::new();
    lua.register_module("game", lua.create_table().unwrap())
        .unwrap();
    let error = playground::install(&Vm::from_lua(lua).unwrap()).unwrap_err();
    assert!(error.to_string().contains("another module `game`"));
}

/// The visit happens only with mlua's `send`.
#[test]
fn another_thread_gets_errors() {
    struct Elsewhere<T>(T);
    // Only one of the two is used, whichever way mlua is built.
    #[allow(dead_code)]
    trait Stays: Sized {
        fn visit(self, _: fn(Lua)) -> bool {
            false
        }
    }
    impl<T> Stays for Elsewhere<T> {}
    #[allow(dead_code)]
    impl<T: Into<Lua> + Send + 'static> Elsewhere<T> {
        fn visit(self, body: fn(Lua)) -> bool {
            std::thread::spawn(move || body(self.0.into()))
                .join()
                .unwrap();
            true
        }
    }
    let lua = Lua::new();
    let vm = around(&lua);
    vm.run("spare = Orc('o')").unwrap();
    let visited = Elsewhere(lua.clone()).visit(|lua| {
        let script = "fails(function() return e.hp end, 'thread'); spare = nil; collectgarbage()";
        lua.load(script).exec().unwrap();
        assert!(
            lua.globals()
                .get::<Handle<Entity>>("e")
                .unwrap_err()
                .to_string()
                .contains("thread")
        );
    });
    assert_eq!(Entity::live_count(), 2);
    vm.run("collectgarbage(); eq(e.hp, 10)").unwrap();
    assert_eq!(Entity::live_count(), if visited { 1 } else { 2 });
}

#[test]
fn a_lua_that_outlives_its_vm_gets_its_globals_back() {
    let lua = Lua::new();
    lua.load("own_print = print").exec().unwrap();
    for _ in 0..2 {
        let vm = Vm::from_lua(lua.clone()).unwrap();
        vm.on_report(|_| {}).unwrap();
        vm.install(playground::game::module().global()).unwrap();
        vm.run("assert(print ~= own_print and Entity)").unwrap();
    }
    let check = "assert(print == own_print and Entity == nil)";
    lua.load(check).exec().unwrap();
}

/// Scripts cannot reach a type's metatable, but a host can, and can pass its functions anything.
#[test]
fn a_raw_access_to_a_non_table_is_an_error() {
    let lua = Lua::new();
    let vm = around(&lua);
    let class: mlua::Table = lua.globals().get("Orc").unwrap();
    lua.globals().set("meta", class.metatable()).unwrap();
    vm.run(
        "fails(function() meta.__newindex(5, 'key', 1) end, 'expected a Lua table')
         fails(function() meta.__newindex(Orc) end, 'too few values')
         eq(Orc('o'):draw(), 'orc nil')",
    )
    .unwrap();
}

#[test]
fn a_finalizer_may_swap_a_field_of_a_condemned_object() {
    run(r#"
        do
          local doomed = game.Entity("doomed", 1, 2)
          local old = doomed.pos
          setmetatable({}, { __gc = function()
            doomed.pos = game.Vec2(3, 4)
            seen = old.x + doomed.pos.x * 10
          end })
        end
        collectgarbage()
        eq(seen, 31)
    "#);
}

#[test]
fn a_view_that_is_made_as_lua_closes_leaves_its_object_usable() {
    let vm = vm();
    let script = "last = setmetatable({}, { __gc = function() w:add(game.Entity('late')); w.entities[1].pos.x = 4 end })";
    vm.run(script).unwrap();
    let world: Handle<World> = vm.get("w").unwrap();
    drop(vm);
    let other = self::vm();
    other.set("w", world).unwrap();
    let script = "local late = w.entities[1]; late.pos = late.pos * 2; eq(late.pos.x, 8)";
    other.run(script).unwrap();
}

#[test]
fn a_time_limit_stops_every_kind_of_coroutine() {
    let spinning = [
        "coroutine.wrap(spin)()",
        "coroutine.wrap(function() coroutine.wrap(spin)() end)()",
        "yaga.start(function() coroutine.wrap(spin)() end)",
        "yaga.start(function() yaga.start(spin); spin() end); spin()",
        "coroutine.resume(made_earlier)",
        "coroutine.close(waiting)",
        "while true do coroutine.create(spin) end",
    ];
    for script in spinning {
        let vm = vm();
        vm.set_time_limit(Some(Duration::from_secs(600))).unwrap();
        // The loops are long enough for the runtime to take its hook off.
        let prepare = "function spin() while true do end end
            for _ = 1, 1000 do end
            made_earlier = coroutine.create(spin)
            yaga.start(function()
              local _ <close> = setmetatable({}, { __close = function() if waiting then spin() end end })
              for _ = 1, 1000 do end
              waiting = coroutine.running()
              yaga.sleep(1)
            end)
            for _ = 1, 1000 do end";
        vm.run(prepare).unwrap();
        vm.advance(0.0).unwrap();
        vm.set_time_limit(Some(Duration::from_millis(20))).unwrap();
        // A task's error is reported, and not returned.
        let said = Rc::new(RefCell::new(String::new()));
        let report = Rc::clone(&said);
        vm.on_report(move |it| *report.borrow_mut() += &it.to_string())
            .unwrap();
        let outcome = vm.run(script).and_then(|()| vm.advance(0.0));
        let said = format!("{outcome:?} {}", said.borrow());
        assert!(said.contains("time limit"), "{script}: {said}");
        vm.set_time_limit(None).unwrap();
        vm.run("waiting = nil").unwrap();
    }
}

#[test]
fn a_time_limit_stops_a_vm_that_runs_inside_another() {
    let (outer, inner) = (vm(), vm());
    inner.run("function call_back(f, who) f(who) end").unwrap();
    let call_back = inner
        .function::<(Listener, Handle<Entity>), ()>("call_back")
        .unwrap();
    outer.run("function spin() while true do end end").unwrap();
    let spin: Listener = outer.get("spin").unwrap();
    let through = Listener::new(move |who| call_back.call((spin.clone(), who.clone())));
    outer.set("through", through).unwrap();
    inner
        .set_time_limit(Some(Duration::from_secs(600)))
        .unwrap();
    outer
        .set_time_limit(Some(Duration::from_millis(20)))
        .unwrap();
    let error = outer.run("for _ = 1, 1000 do end; through(e)").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

/// The debugger and the profiler replace two functions of the library.
#[test]
fn coroutines_are_as_luas_own() -> yaga::Result<()> {
    let uses = r#"
        local log, resume, wrap, create = {}, coroutine.resume, coroutine.wrap, coroutine.create
        local function note(...)
          local all = table.pack(...)
          for at = 1, all.n do log[#log + 1] = type(all[at]) == "table" and "table" or tostring(all[at]) end
          log[#log + 1] = "\n"
        end
        local function body(...)
          local guard <close> = setmetatable({}, { __close = function(_, why) note("closed", why) end })
          error((coroutine.yield(...)))
        end
        for _, raised in ipairs { "text", {}, 7 } do
          local thread, wrapped = create(body), wrap(body)
          note(resume(thread, 1, nil, 3, nil)) note(resume(thread, raised)) note(resume(thread)) note(coroutine.close(thread))
          note(wrapped(1, nil)) note(pcall(function() wrapped(raised) end)) note(pcall(function() wrapped() end))
        end
        note(pcall(function() coroutine.resume(1) end)) note(pcall(function() coroutine.wrap() end))
        note(resume(coroutine.running())) note(resume(create(function() return resume(coroutine.running()) end)))
        local itself itself = wrap(function() return pcall(itself) end) note(itself())
        note(pcall(wrap(function() local _ <close> = setmetatable({}, { __close = function() error "second" end }) error "first" end)))
        note(select('#', wrap(table.unpack)({}, 1, 5000)))
        local function deep() return wrap(deep)() end note((select(2, pcall(deep)):match "C stack overflow"))
        return table.concat(log, " ")
    "#;
    let expected: String = yaga::mlua::Lua::new().load(uses).set_name("@uses").eval()?;
    assert_eq!(
        yaga::Vm::lua()?.eval_named::<String>("uses", uses)?,
        expected
    );
    Ok(())
}

// Lua 5.5 takes one small step however much it is charged, so its cycles last longer.
#[cfg(not(feature = "lua55"))]
#[test]
fn a_dead_object_that_has_a_destructor_goes_within_a_few_hundred_more() -> yaga::Result<()> {
    let vm = Vm::lua()?;
    playground::install(&vm)?;
    let script = r#"
        local Entity, watched, since, longest = require("game").Entity, setmetatable({}, { __mode = "v" }), 0, 0
        for i = 1, 20000 do
          local made = Entity("imp")
          if not watched[1] then watched[1], since = made, i end
          longest = math.max(longest, i - since)
        end
        return longest
    "#;
    let longest: i32 = vm.eval(script)?;
    assert!(longest < 800, "{longest}");
    Ok(())
}
