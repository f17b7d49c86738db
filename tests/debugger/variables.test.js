import assert from "node:assert/strict";

import { inEachLanguage } from "./game.js";
import { ORCS, SUMS } from "./scripts.js";

inEachLanguage("locals, captured variables and globals are shown and set", async (game) => {
  const editor = await game.debug();
  const file = game.write("scopes", [
    `
    level = 1
    local function make(bonus)
      return function(base)
        do local gone = 0 end
        local sum = base + 1
        print(sum + bonus) @stop
        local later = 0
      end
    end
    make(10)(100)
    print(level)`,
    `
    level = 1
    def make(bonus):
        def add(base):
            sum = base + 1
            print(sum + bonus) @stop
            later = 0
        return add
    make(10)(100)
    print(level)`,
    `
    let level = 1;
    fn make(bonus) {
        |base| {
            { let gone = 0; }
            let sum = base + 1;
            print(sum + bonus); @stop
            let later = 0;
        }
    }
    make(10).call(100);
    print(level);`,
  ]);
  await editor.breakAt(file, "stop");
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "stop");
  assert.deepEqual(await editor.values(["Locals"]), { base: "100", sum: "101" });
  assert.deepEqual(await editor.values(["Captured"]), { bonus: "10" });
  assert.equal((await editor.values(["Globals"])).level, "1");
  assert.equal(await editor.set(["Locals"], "sum", "base * 2"), "200");
  assert.equal(await editor.set(["Captured"], "bonus", "20"), "20");
  assert.equal(await editor.set(["Globals"], "level", "2"), "2");
  await editor.ask("setExpression", { expression: "sum", value: "sum + level", frameId: editor.frames[0].id });
  await assert.rejects(editor.value("sum +"));
  await editor.resume();
  await done;
  assert.deepEqual(game.printed, ["222", "2"]);
});

inEachLanguage("an outer frame and a file's top level have their own variables", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  await editor.breakAt(file, { at: "result", condition: "n == 3" });
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "result");
  assert.deepEqual(await editor.values(["Locals"], 1), { count: "5", total: "6", i: "3" });
  assert.equal((await editor.values(["Locals"], 2)).first, "2");
  assert.deepEqual([await editor.value("double(first)", 2), await editor.value("double(3)")], ["4", "6"]);
  await editor.set(["Locals"], "twice", "1000");
  await editor.resume();
  await done;
  assert.deepEqual(game.printed, ["1024"]);
});

inEachLanguage("native objects, views and script fields are trees, and setting them reaches Rust", async (game) => {
  const [editor, file] = [await game.debug(), game.write("orcs", ORCS)];
  await game.run(file);
  await editor.breakAt(file, "hurt");
  const done = game.do("update", game.vm, "orc");
  await editor.stopped("breakpoint", file, "hurt");
  const [orc, first] = [["Locals", game.pick("self", "self", "this")], game.pick("[1]", "[0]", "[0]")];
  const fields = await editor.values(orc);
  assert.deepEqual([fields.hp, fields.pos, fields.team, fields.rage], ["10", "Vec2(x=1.0, y=2.0)", "Team.Neutral", "0.5"]);
  assert.deepEqual(await editor.values([...orc, "path", first]), { x: "3.0", y: "4.0" });
  assert.deepEqual(await editor.values([...orc, "loot", "gems"]), { [first]: '"ruby"' });
  await editor.set(orc, "hp", "51");
  await editor.set([...orc, "path", first], "y", "40");
  await editor.set([...orc, "stats"], "luck", "70");
  await editor.set([...orc, "loot", "gems"], first, '"opal"');
  await assert.rejects(editor.set(orc, "hp", '"full"'), /hp.*expected int32/);
  await assert.rejects(editor.set(orc, "sprite", '"elf"'), /read-only/);
  const view = await editor.ask("evaluate", { expression: `${orc[1]}.pos`, frameId: editor.frames[0].id });
  await editor.ask("setVariable", { variablesReference: view.variablesReference, name: "x", value: "9" });
  await editor.resume();
  await done;
  assert.equal(await game.do("hp", game.vm, "orc"), "50");
  const paths = [`orc.path${first}.y`, 'orc.stats["luck"]', `orc.loot["gems"]${first}`, "orc.pos.x"];
  for (const [at, expected] of ["40.0", "70", '"opal"', "9.0"].entries()) {
    assert.equal(await game.do("eval", game.vm, paths[at]), expected);
  }
});

inEachLanguage("a long list comes in pages", async (game) => {
  const editor = await game.debug();
  const file = game.write("long", [
    `long = {} for i = 1, 5000 do long[i] = i end\nprint(#long) @stop`,
    `long = list(range(1, 5001))\nprint(len(long)) @stop`,
    `let long = []; for i in 1..=5000 { long.push(i); }\nprint(long.len()); @stop`,
  ]);
  await editor.breakAt(file, "stop");
  game.run(file).catch(() => {});
  await editor.stopped("breakpoint", file, "stop");
  const { variablesReference, indexedVariables } = (await editor.open(["Globals"])).parts.find((it) => it.name === "long");
  const page = await editor.ask("variables", { variablesReference, filter: "indexed", start: 4000, count: 2 });
  assert.deepEqual([indexedVariables, page.variables.map((it) => it.value)], [5000, ["4001", "4002"]]);
  assert.equal((await editor.open(["Globals", "long"])).parts.at(-1).value, "4000 more");
});

inEachLanguage("a borrowed or destroyed object shows that, and stays as it was", async (game) => {
  const editor = await game.debug();
  const file = game.write("gone", [
    `
    local game = require "game"
    busy, gone, world = game.Entity("busy"), game.Entity("gone"), game.World()
    world:add(gone) world:kill(gone)
    function look()
      print("look") @look
    end`,
    `
    import game
    busy, gone, world = game.Entity("busy"), game.Entity("gone"), game.World()
    world.add(gone); world.kill(gone)
    def look():
        print("look") @look`,
    `
    let busy = game::Entity("busy"); let gone = game::Entity("gone"); let world = game::World();
    world.add(gone); world.kill(gone);
    fn look() {
        print("look"); @look
    }`,
  ]);
  await game.run(file);
  await editor.breakAt(file, "look");
  const done = game.do("call borrowing", game.vm, "look", "busy");
  await editor.stopped("breakpoint", file, "look");
  assert.equal((await editor.values(["Globals"])).gone, "<Entity (destroyed)>");
  assert.match((await editor.values(["Globals", "busy"])).hp, /^<.*(borrowed|in use)/);
  await assert.rejects(editor.set(["Globals", "busy"], "hp", "1"), /borrowed|in use/);
  await editor.resume();
  await done;
  assert.equal(await game.do("hp", game.vm, "busy"), "10");
});

inEachLanguage("printed text reaches the editor once, and still goes where it did", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  await game.run(file);
  await game.do("console", game.vm);
  await game.run(file);
  await editor.ask("threads");
  assert.deepEqual([editor.output, game.printed], ["30\n30\n", ["30", "console: 30"]]);
});
