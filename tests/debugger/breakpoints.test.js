import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

import { Editor, inEachLanguage } from "./game.js";
import { ENDLESS, ORCS, SUMS } from "./scripts.js";

inEachLanguage("a breakpoint stops once each time that its line runs", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  const [first, loop] = await editor.breakAt(file, "first", "loop");
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "first");
  assert.deepEqual(editor.event.hitBreakpointIds, [first.id]);
  for (const i of "12345") {
    await editor.resume();
    await editor.stopped("breakpoint", file, "loop");
    assert.deepEqual([editor.event.hitBreakpointIds, await editor.value("i")], [[loop.id], i]);
  }
  await editor.resume();
  await done;
  assert.deepEqual(game.printed, ["30"]);
});

inEachLanguage("conditions, hit counts and log messages", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  await editor.breakAt(
    file,
    { at: "loop", condition: "i == 2" },
    { at: "double", hitCondition: "%5" },
    { at: "return", logMessage: 'total {total} of {"all"}, {1 +}' },
    { at: "print", condition: "no_such()" },
  );
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "loop");
  assert.equal(await editor.value("total"), "2");
  await editor.resume();
  await editor.stopped("breakpoint", file, "double");
  assert.equal(await editor.value("n"), "4");
  await editor.resume();
  await editor.stopped("breakpoint", file, "print");
  assert.match(editor.output, /^total 30 of all, <.+>\nthe breakpoint's condition failed: .*no_such/);
  await editor.resume();
  await done;
});

inEachLanguage("a breakpoint moves to a line with code, or says why it cannot be set", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  const set = await editor.breakAt(file, "comment", { at: "loop", line: 99 }, { at: "loop", hitCondition: "often" });
  assert.deepEqual([set[0].line, ...set.map((it) => it.verified)], [file.line("header"), true, false, false]);
  assert.match(set[2].message, /hit count/);
});

inEachLanguage("a file with a byte order mark and CRLF has the same lines", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  fs.writeFileSync(file.path, "\ufeff" + fs.readFileSync(file.path, "utf8").replaceAll("\n", "\r\n"));
  await editor.breakAt(file, "return");
  game.run(file).catch(() => {});
  await editor.stopped("breakpoint", file, "return");
});

inEachLanguage("an editor attaches to a script that is running, and sets a breakpoint", async (game) => {
  const file = game.write("endless", ENDLESS);
  const first = await game.debug();
  const [started, done] = [once(first, "output"), game.run(file)];
  await started;
  await first.disconnectRequest();
  const editor = await Editor.attach(game.port);
  await editor.breakAt(file, "spin");
  await editor.stopped("breakpoint", file, "spin");
  await editor.breakAt(file);
  await editor.set(["Globals"], "go_on", game.pick("false", "False", "false"));
  await editor.resume();
  await done;
  assert.deepEqual(game.printed, ["started", "ended"]);
});

inEachLanguage("breakpoints survive a reload", async (game) => {
  const [editor, file] = [await game.debug(), game.write("orcs", ORCS)];
  await game.run(file);
  await editor.breakAt(file, "hurt");
  fs.writeFileSync(file.path, fs.readFileSync(file.path, "utf8").replace("hp - 1", "hp - 30"));
  await game.do("reload", game.vm);
  const done = game.do("update", game.vm, "orc");
  await editor.stopped("breakpoint", file, "hurt");
  await editor.resume();
  await done;
  assert.equal(await game.do("hp", game.vm, "orc"), "-20");
});

inEachLanguage("it stops at an error that no script catches, and only there", async (game) => {
  const editor = await game.debug();
  const file = game.write("fails", [
    `
    local game = require "game"
    local function fail(who)
      local reason = "no " .. who.sprite
      error(reason) @fail
    end
    pcall(fail, game.Entity("caught"))
    game.with_guest(fail)`,
    `
    import game
    def fail(who):
        reason = "no " + who.sprite
        raise ValueError(reason) @fail
    try: fail(game.Entity("caught"))
    except ValueError: pass
    game.with_guest(fail)`,
    `
    fn fail(who) {
        let reason = "no " + who.sprite;
        throw reason; @fail
    }
    try { [game::Entity("caught")].map(|it| fail(it)); } catch {}
    game::with_guest(fail);`,
  ]);
  await assert.rejects(game.run(file), /no guest/);
  await editor.ask("setExceptionBreakpoints", { filters: ["uncaught"] });
  const done = assert.rejects(game.run(file), /no guest/);
  await editor.stopped("exception", file, "fail");
  assert.match(editor.event.text, /no guest/);
  assert.deepEqual(editor.frames.map((it) => it.name), ["fail", "with_guest", "(top level)"]);
  assert.equal(await editor.value("reason"), '"no guest"');
  await editor.resume();
  await done;
});

inEachLanguage("paths map between machines", async (game) => {
  const file = game.write("scripts/sums", SUMS);
  const pathMappings = [{ localRoot: "C:\\Mod", remoteRoot: game.folder }];
  const editor = await game.debug({ pathMappings });
  const library = game.write("scripts/orcs", ORCS);
  await editor.breakAt({ ...file, path: `c:\\Mod\\scripts\\sums.${game.language}` }, "print");
  const done = game.run(file);
  await editor.stopped("breakpoint", { ...file, path: `c:\\Mod\\scripts\\sums.${game.language}` }, "print");
  await editor.resume("next");
  await done;
  game.run(library).catch(() => {});
  await editor.stopped("step");
  assert.equal(editor.frames[0].source.path, `C:\\Mod\\scripts\\orcs.${game.language}`);
});

inEachLanguage("source from a pak file is served, or mapped to a folder", async (game) => {
  const [file, name] = [game.write("pak/ai/orcs", ORCS), `ai/orcs.${game.language}`];
  let editor = await game.debug();
  await game.do("pak", game.vm, path.join(game.folder, "pak"));
  await game.do("run", game.vm, name);
  const [source] = (await editor.ask("loadedSources")).sources;
  const { content } = await editor.ask("source", { sourceReference: source.sourceReference });
  assert.equal(content, fs.readFileSync(file.path, "utf8"));
  await assert.rejects(editor.ask("source", { source: { path: process.execPath }, sourceReference: 0 }), /no VM/);
  await editor.ask("setBreakpoints", { source, breakpoints: [{ line: file.line("hurt") }] });
  let done = game.do("call", game.vm, "play");
  await editor.stopped("breakpoint", { ...file, path: name }, "hurt");
  assert.deepEqual(editor.frames[0].source, source);
  await editor.disconnectRequest();
  await done;

  editor = await Editor.attach(game.port, { pathMappings: [{ localRoot: path.join(game.folder, "pak"), remoteRoot: "" }] });
  await editor.breakAt(file, "after");
  done = game.do("call", game.vm, "play");
  await editor.stopped("breakpoint", file, "after");
  await editor.resume();
  await done;
});

inEachLanguage("a coroutine that was made before the breakpoint stops at it", async (game) => {
  const editor = await game.debug();
  const file = game.write("turns", [
    `
    local function count()
      for i = 1, 9 do
        coroutine.yield(i) @yield
      end
    end
    local turns = coroutine.wrap(count)
    function turn()
      return turns() @turn
    end`,
    `
    def count():
        for i in range(1, 10):
            yield i @yield
    turns = count()
    def turn():
        return next(turns) @turn`,
  ]);
  await game.run(file);
  await game.do("call", game.vm, "turn");
  await editor.breakAt(file, "yield");
  game.do("call", game.vm, "turn").catch(() => {});
  await editor.stopped("breakpoint", file, "yield");
  assert.deepEqual(editor.frames.map((it) => it.name), ["count", "turn"]);
  assert.equal(await editor.value("i"), "2");
}, ["lua", "py"]);
