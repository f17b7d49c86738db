import assert from "node:assert/strict";
import { once } from "node:events";

import { Editor, inEachLanguage } from "./game.js";
import { ENDLESS, GUARD, ORCS, SUMS } from "./scripts.js";

inEachLanguage("steps in, over and out", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  await editor.breakAt(file, "first");
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "first");
  await editor.step("next", file, "second");
  await editor.step("stepIn", file, "start");
  await editor.step("next");
  await editor.step("next", file, "loop");
  await editor.step("stepIn", file, "double");
  await editor.step("next", file, "result");
  assert.deepEqual(editor.frames.map((it) => it.name), ["double", "sum", "(top level)"]);
  await editor.step("stepOut");
  assert.equal(editor.frames[0].name, "sum");
  await editor.step("stepOut", file, "print");
  await editor.resume("next");
  await done;
  assert.deepEqual(game.printed, ["30"]);
});

inEachLanguage("a step over a recursive call stays in its own call", async (game) => {
  const editor = await game.debug();
  const file = game.write("deep", [
    `
    function deep(n)
      if n > 0 then deep(n - 1) end @call
      return n @return
    end
    deep(3)`,
    `
    def deep(n):
        if n > 0: deep(n - 1) @call
        return n @return
    deep(3)`,
    `
    fn deep(n) {
        if n > 0 { deep(n - 1); } @call
        n @return
    }
    deep(3);`,
  ]);
  await editor.breakAt(file, { at: "call", hitCondition: "2" });
  game.run(file).catch(() => {});
  await editor.stopped("breakpoint", file, "call");
  await editor.step("next", file, "return");
  assert.equal(await editor.value("n"), "2");
});

for (const other of ["lua", "py", "rhai"]) {
  inEachLanguage(`steps through Rust into an override in ${other}`, async (game) => {
    const [editor, file] = [await game.debug(), game.write("world", ORCS)];
    let orcs = file;
    await game.run(file);
    if (other !== game.language) {
      orcs = game.write("orcs", ORCS, other);
      for (const command of ["start", "join"]) await game.do(command, `other.${other}`);
      await game.do("run", `other.${other}`, orcs.path);
      await game.do("share", `other.${other}`, "orc", game.vm);
      await game.do("eval", game.vm, game.pick("world:clear() world:add(orc)", "world.clear(); world.add(orc)", "world.clear(); world.add(orc);"));
    }
    await editor.breakAt(file, "tick");
    const done = game.do("call", game.vm, "play");
    await editor.stopped("breakpoint", file, "tick");
    await editor.step("stepIn", orcs, "update");
    const { threads } = await editor.ask("threads");
    assert.equal(threads.find((it) => it.id === editor.threadId).name, orcs === file ? game.vm : `other.${other}`);
    assert.deepEqual(editor.frames.map((it) => it.name.split(".").at(-1)), ["update", "tick", "play"]);
    assert.deepEqual(editor.frames.map((it) => it.source?.path), [orcs.path, undefined, file.path]);
    assert.deepEqual([await editor.value("dt"), await editor.value("orc.hp", 2)], ["0.5", "10"]);
    await editor.step("stepOut", file, "after");
    await editor.resume();
    await done;
    assert.deepEqual(game.printed, ["9"]);
  });
}

inEachLanguage("a step over a wait ends in the same task, and tasks are listed", async (game) => {
  const [editor, file] = [await game.debug(), game.write("guard", GUARD)];
  await game.run(file);
  await editor.breakAt(file, "sleep");
  let done = game.do("advance", game.vm);
  await editor.stopped("breakpoint", file, "sleep");
  await editor.resume("next");
  await done;
  await game.do("call", game.vm, "look");
  done = game.do("advance", game.vm);
  await editor.stopped("step", file, "woken");
  assert.equal(await editor.value("post"), '"gate"');
  await editor.resume();
  await done;

  await editor.breakAt(file, "look");
  await game.run(file);
  await game.do("advance", game.vm);
  game.do("call", game.vm, "look").catch(() => {});
  await editor.stopped("breakpoint", file, "look");
  assert.deepEqual(await editor.values(["Tasks"]), { patrol: `at ${file.path}:${file.line("sleep")}` });
});

inEachLanguage("pause stops a loop that calls nothing", async (game) => {
  const [editor, file] = [await game.debug(), game.write("endless", ENDLESS)];
  const [started, done] = [once(editor, "output"), game.run(file)];
  await started;
  const [{ id }] = (await editor.ask("threads")).threads;
  do {
    if (editor.frames) await editor.resume();
    await editor.ask("pause", { threadId: id });
    await editor.stopped("pause");
  } while (editor.frames[0].line !== file.line("spin"));
  await editor.value(game.pick("go_on = false", "go_on = False", "go_on = false"));
  await editor.resume();
  await done;
});

inEachLanguage("pause reaches a coroutine", async (game) => {
  const editor = await game.debug();
  const file = game.write("endless", [`coroutine.wrap(function()\nprint("started") while true do end @spin\nend)()`]);
  const started = once(editor, "output");
  game.run(file).catch(() => {});
  await started;
  await editor.ask("pause", { threadId: (await editor.ask("threads")).threads[0].id });
  await editor.stopped("pause", file, "spin");
}, ["lua"]);

inEachLanguage("a VM that is paused between calls stops at its next line", async (game) => {
  const [editor, file] = [await game.debug(), game.write("guard", GUARD)];
  await game.run(file);
  await editor.ask("pause", { threadId: (await editor.ask("threads")).threads[0].id });
  await editor.ask("threads");
  game.do("call", game.vm, "look").catch(() => {});
  await editor.stopped("pause", file, "look");
});

inEachLanguage("a VM on another thread stops by itself, and the game goes on", async (game) => {
  await game.listen();
  const [editor, file] = [await Editor.attach(game.port), game.write("sums", SUMS)];
  const events = [];
  editor.on("thread", (it) => events.push(it.body.reason));
  await editor.breakAt(file, "return");
  await game.do("thread", file.path);
  await editor.stopped("breakpoint", file, "return");
  await game.do("start", "main.lua");
  assert.deepEqual([await game.do("eval", "main.lua", "6 * 7"), await editor.value("total")], ["42", "30"]);
  const left = once(editor, "thread");
  await editor.resume();
  await left;
  assert.deepEqual([events, editor.output], [["started", "exited"], "30\n"]);
});
