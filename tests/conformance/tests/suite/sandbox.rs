//! Scripts that are not trusted.

use std::time::Duration;

use yaga::{ErrorKind, Language, Result, Vm};

use super::limits::{BRIEF, still_works};
use super::stage::{Stage, drivers, fails};

drivers! {
    nothing_outside_is_in_reach, endless_loops_end, long_library_calls_end,
    endless_recursion_ends, endless_growth_ends, deep_values_end, the_library_behaves_as_usual,
    tasks_do_not_multiply_the_time_limit, tasks_count_as_memory, code_comes_only_through_the_loader,
}

const MEMORY: usize = 2 << 20;

/// A sandbox with the prelude in it. Python refuses, which is all there is to check there.
pub fn sandbox(language: Language, name: &str) -> Result<Option<Stage>> {
    let builder = Vm::builder(language).sandbox();
    let started = builder.time_limit(Duration::from_secs(600)).start();
    if language == Language::Python {
        fails(started, &["Python cannot be sandboxed"]);
        return Ok(None);
    }
    Stage::on(started?, name).map(Some)
}

/// Checks each script in one sandbox, which must go on working.
fn each(
    vm: Stage,
    lua: &[&str],
    rhai: &[&str],
    check: fn(&Stage, &str) -> Result<()>,
) -> Result<()> {
    let Some(vm) = sandbox(vm.language(), "")? else {
        return Ok(());
    };
    for script in vm.pick(lua, &[], rhai) {
        check(&vm, script)?;
        still_works(&vm)?;
    }
    // For the cleanup of its tasks.
    vm.set_time_limit(Some(BRIEF))
}

fn ends_in(vm: &Stage, script: &str, kinds: &[ErrorKind]) {
    let outcome = vm.run(script);
    let kind = outcome.as_ref().err().map(yaga::Error::kind);
    assert!(
        kind.is_some_and(|it| kinds.contains(&it)),
        "{script}: {outcome:?}"
    );
}

fn runs_out_of_time(vm: &Stage, script: &str) -> Result<()> {
    vm.set_time_limit(Some(BRIEF))?;
    ends_in(vm, script, &[ErrorKind::Interrupted]);
    Ok(())
}

fn nothing_outside_is_in_reach(vm: Stage) -> Result<()> {
    let lua = [
        "assert(io or debug or dofile or loadfile or string.dump)",
        "assert(os.execute or os.getenv or os.remove or os.rename or os.tmpname or os.exit or os.setlocale)",
        "assert(package.loadlib or package.searchpath or package.loaded.os.execute)",
        "require 'io'",
        "require 'debug'",
        "require 'lua.helpers'",
        "require '../lua/helpers'",
        "package.path = 'lua/?.lua;../?.lua'; require 'lua.helpers'",
        "assert(load('\\27Lua', 'chunk', 'b'))",
        "collectgarbage('stop')",
        "setmetatable({}, { __gc = function() while true do end end })",
        "getmetatable(e).__gc = function() while true do end end",
    ];
    let rhai = [
        "import \"../rhai/helpers\" as h;",
        "import \"rhai/helpers\" as h;",
        "sleep(100)",
        "sleep(100.0)",
        "eval(\"1\")",
        "Fn(\"eval\").call(\"1\")",
    ];
    each(vm, &lua, &rhai, |vm, script| {
        ends_in(vm, script, &[ErrorKind::Script, ErrorKind::Syntax]);
        Ok(())
    })
}

fn endless_loops_end(vm: Stage) -> Result<()> {
    let lua = [
        "function spin() while true do end end; spin()",
        "while true do pcall(spin) end",
        "return pcall(spin)",
        "while true do xpcall(spin, spin) end",
        "xpcall(error, spin)",
        "while true do coroutine.resume(coroutine.create(spin)) end",
        "local function tree() pcall(coroutine.wrap(tree)); pcall(coroutine.wrap(tree)) end; tree()",
        "local guard <close> = setmetatable({}, { __close = spin }); spin()",
        "function guarded() local guard <close> = setmetatable({}, { __close = spin }); spin() end; coroutine.wrap(guarded)()",
        "left = coroutine.create(guarded); coroutine.resume(left)",
        "coroutine.close(left); spin()",
        "error(setmetatable({}, { __tostring = spin }))",
        "while true do load(spin) end",
        "while true do pcall(game.with_guest, spin) end",
    ];
    let rhai = [
        "fn spin() { loop {} } spin()",
        "loop { try { spin() } catch {} }",
        "loop { try { [2, 1].sort(|a, b| spin()) } catch {} }",
        "loop { try { game::with_guest(|who| spin()) } catch {} }",
        "for i in 0..9000000000000000000 {}",
    ];
    each(vm, &lua, &rhai, runs_out_of_time)
}

fn long_library_calls_end(vm: Stage) -> Result<()> {
    let lua = [
        "text, slow = ('a'):rep(60), ('a*'):rep(30) .. 'b'; text:find(slow)",
        "text:match(slow)",
        "text:gmatch(slow)()",
        "text:gsub(slow, '')",
        "('a'):rep(4000000):find(('a'):rep(2000000) .. 'b', 1, true)",
        "table.move({}, 1, 1 << 60, 2)",
        "endless = setmetatable({}, { __len = function() return 1 << 30 end, __index = rawlen, __newindex = rawlen }); table.insert(endless, 1, 0)",
        "table.remove(endless, 1)",
        "table.sort(endless, rawequal)",
        "table.concat(endless)",
        "while true do string.rep('', 1 << 60) end",
    ];
    let rhai = ["loop { let s = \"\"; s.pad(10, \"\"); }"];
    each(vm, &lua, &rhai, runs_out_of_time)
}

fn endless_recursion_ends(vm: Stage) -> Result<()> {
    let lua = [
        "local function f() return 1 + f() end; f()",
        "local function f() coroutine.wrap(f)() end; f()",
        "local function f() game.with_guest(f) end; f()",
        "local function f() return (('x'):gsub('x', f)) end; f()",
        "local t = setmetatable({}, { __tostring = tostring }); tostring(t)",
        "assert(load(('('):rep(100000)))",
        "text = ('a'):rep(300); text:find(('a?'):rep(300))",
    ];
    let rhai = [
        "fn f() { 1 + f() } f()",
        "fn g(who) { game::with_guest(g) } g(0)",
        "fn h(x) { [x].map(h) } h(0)",
    ];
    each(vm, &lua, &rhai, |vm, script| {
        ends_in(
            vm,
            script,
            &[ErrorKind::Script, ErrorKind::Recursion, ErrorKind::Memory],
        );
        Ok(())
    })
}

fn endless_growth_ends(vm: Stage) -> Result<()> {
    let lua = [
        "local s = 'x'; while true do s = s .. s end",
        "local t = {}; while true do t[#t + 1] = {} end",
        "local t = {}; while true do t[#t + 1] = coroutine.create(print) end",
        "string.rep('x', 1 << 30)",
        "local e = Entity('e'); while true do e.path:push(e.pos) end",
        "local w, name = World(), ('x'):rep(1000); while true do w:add(Entity(name)) end",
        "local w, name = World(), ('x'):rep(1000); while true do w:add(Entity(name)); pcall(error) end",
        "local t, s = {}, ('x'):rep(100000); for i = 1, 10000 do t[i] = s end; game.echo(t)",
    ];
    let rhai = [
        "{ let s = \"x\"; loop { s += s; } }",
        "{ let a = [1]; loop { a += a; } }",
        "{ let a = []; a.pad(1 << 40, 0); }",
        "{ let f = Fn(\"f\").curry(blob(30000)); let a = []; a.pad(30000, f); }",
        "{ let s = \"\"; s.pad(60000, 'x'); let t = s; s.replace(\"x\", t); }",
        "{ let f = Fn(\"f\"); loop { f = f.curry(f); } }",
        "{ let w = game::World(); let s = \"\"; s.pad(9000, 'x'); loop { w.add(game::Entity(s)); } }",
    ];
    each(vm, &lua, &rhai, |vm, script| {
        vm.set_memory_limit(MEMORY)?;
        let error = vm.run(script).unwrap_err();
        let is_memory = error.kind() == ErrorKind::Memory;
        assert!(
            is_memory || error.to_string().contains("not enough memory"),
            "{script}: {error}"
        );
        let peak = vm.memory().map_or(usize::MAX, |it| it.peak);
        assert!(peak < 3 * MEMORY, "{script}: {peak}");
        vm.collect().map(drop)
    })
}

fn deep_values_end(vm: Stage) -> Result<()> {
    let lua = ["local f; while true do local g = f; f = function() return g end end"];
    let rhai = [
        "{ let a = []; loop { a = [take(a)]; } }",
        "{ let a = []; loop { let b = []; b += #{ a: 0 }; b[0].a = take(a); a = take(b); } }",
        "{ let a = []; loop { a = [0].map(|| a); } }",
        "{ let a = []; loop { let b = []; b.call(Fn(\"push\"), a); a = b; } }",
        "fn down(n) { this = [[[[0]]]]; if n > 0 { this[0][0][0][0].down(n - 1); } } { let a = 0; a.down(200); }",
        // Each closure is shallow when it is made, and the chain grows at its far end.
        "{ let end = (); let first = || end; let set = |it| end = it; loop { let next = (); set.call(|| next); set = |it| next = it; } }",
    ];
    each(vm, &lua, &rhai, |vm, script| {
        vm.set_memory_limit(MEMORY)?;
        ends_in(vm, script, &[ErrorKind::Memory]);
        vm.collect().map(drop)
    })
}

fn tasks_do_not_multiply_the_time_limit(vm: Stage) -> Result<()> {
    let lua = ["local function spin() while true do end end
        for i = 1, 2000 do yaga.start(function() local guard <close> = setmetatable({}, { __close = spin }); yaga.next_frame(); spin() end) end"];
    let rhai = ["for i in 0..20 { yaga::start(|| { yaga::next_frame(); loop {} }); }"];
    each(vm, &lua, &rhai, |vm, script| {
        vm.on_report(|_| {})?;
        vm.run(script)?;
        vm.advance(1.0)?;
        let before = vm.tasks().left;
        vm.set_time_limit(Some(BRIEF))?;
        vm.advance(1.0)?;
        assert_eq!((vm.tasks().left, vm.tasks().failed), (before - 1, 1));
        Ok(())
    })
}

fn tasks_count_as_memory(vm: Stage) -> Result<()> {
    let lua =
        ["local function f() for i = 1, 4 do yaga.start(f) end; yaga.sleep(99) end; yaga.start(f)"];
    let rhai = ["fn f() { for i in 0..4 { yaga::start(f); } yaga::sleep(99); } yaga::start(f);"];
    each(vm, &lua, &rhai, |vm, script| {
        vm.on_report(|_| {})?;
        vm.set_memory_limit(MEMORY)?;
        vm.run(script)?;
        while vm.tasks().failed == 0 {
            vm.advance(0.01)?;
            assert!(vm.memory().is_some_and(|it| it.peak < 3 * MEMORY) && vm.tasks().left < 20_000);
        }
        vm.set_memory_limit(8 * MEMORY)
    })
}

fn code_comes_only_through_the_loader(vm: Stage) -> Result<()> {
    let bytecode = vm.precompile(crate::cases::path(vm.language(), "helpers"));
    let Some(vm) = sandbox(vm.language(), "")? else {
        return Ok(());
    };
    let answer = vm.pick("return { n = 42 }", "", "export const n = 42;");
    let spin = vm.pick("while true do end", "", "loop {}");
    let bytecode = bytecode.unwrap_or_default();
    vm.set_file_source(move |path| match path.split('.').next() {
        Some("answer") => Ok(answer.into()),
        Some("trap") => Ok("load(trap)()".into()),
        Some("spin") => Ok(spin.into()),
        Some("compiled") => Ok(bytecode.clone()),
        _ => Err(std::io::ErrorKind::NotFound.into()),
    });
    vm.run(vm.pick(
        "eq(require('answer').n, 42)",
        "",
        "import \"answer\" as a; eq(a::n, 42);",
    ))?;
    if vm.language() == Language::Lua {
        vm.allow_precompiled();
        fails(vm.run("require 'compiled'"), &["only source text"]);
        let trap = "setmetatable(package.loaded, { __index = function() while true do end end })";
        vm.set("trap", trap.to_owned())?;
        runs_out_of_time(&vm, "require 'trap'; require 'another'")?;
        vm.set_time_limit(None)?;
        vm.run("setmetatable(package.loaded, nil)")?;
    }
    runs_out_of_time(&vm, vm.pick("require 'spin'", "", "import \"spin\" as s;"))?;
    fails(
        vm.load(vm.pick("spin.lua", "", "spin.rhai")),
        &["time limit"],
    );
    still_works(&vm)
}

/// The functions that a sandbox replaces give what the language's own do.
fn the_library_behaves_as_usual(vm: Stage) -> Result<()> {
    let Some(confined) = sandbox(vm.language(), "")? else {
        return Ok(());
    };
    let [usual, confined] = [&vm, &confined].map(|vm| {
        vm.run_file(crate::cases::path(vm.language(), "library"))?;
        vm.get::<Vec<String>>("results")
    });
    let (usual, confined) = (usual?, confined?);
    assert!(usual.len() == confined.len() && !usual.is_empty());
    usual
        .iter()
        .zip(&confined)
        .for_each(|(a, b)| assert_eq!(a, b));
    Ok(())
}
