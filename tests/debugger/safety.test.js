import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

import { Editor, inEachLanguage } from "./game.js";
import { ENDLESS, SUMS } from "./scripts.js";

const TOKEN = "0123456789abcdef";

function framed(text) {
  return `Content-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`;
}

/** Sends bytes to the game's debugger, and gives all that it answers before it hangs up. */
async function exchange(game, bytes) {
  const socket = net.connect(game.port, "127.0.0.1");
  let answer = "";
  socket.on("data", (it) => (answer += it)).on("error", () => {});
  socket.write(bytes);
  await new Promise((closed) => socket.on("close", closed));
  return answer;
}

inEachLanguage("a time limit pauses during a stop, and still applies after it", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  await game.do("limit", game.vm, "1000");
  await editor.breakAt(file, "start");
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "start");
  await assert.rejects(editor.value(game.pick("while true do end", "while True: pass", "loop {}")), /time limit/);
  if (game.language === "py") {
    const stubborn = "while True:\n  try:\n    while True: pass\n  except BaseException: pass";
    await assert.rejects(editor.value(stubborn), /time limit/);
  }
  await sleep(100);
  await editor.resume();
  await done;
  assert.deepEqual(game.printed, ["30"]);

  const endless = game.write("endless", ENDLESS);
  await editor.breakAt(endless, { at: "spin", hitCondition: "1" });
  const stopped = assert.rejects(game.run(endless), /time limit/);
  await editor.stopped("breakpoint", endless, "spin");
  await editor.resume();
  await stopped;
  game.run(file).catch(() => {});
  await editor.stopped("breakpoint", file, "start");
});

inEachLanguage("evaluation stays inside the sandbox", async (game) => {
  const [editor, file] = [await game.debug({}, "sandbox"), game.write("sums", SUMS)];
  await editor.breakAt(file, "return");
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "return");
  if (game.language === "lua") {
    assert.equal(await editor.value("io or debug or os.execute or getmetatable(_ENV) or load('return io')()"), "nil");
  } else {
    await assert.rejects(editor.value('eval("1")'), /eval/);
  }
  const hog = game.pick('local s = "x" while true do s = s .. s end', "", 'let s = "x"; loop { s += s; }');
  await assert.rejects(editor.value(hog), /memory|too large/);
  await editor.resume();
  await done;
  assert.deepEqual(game.printed, ["30"]);
}, ["lua", "rhai"]);

inEachLanguage("a dead coroutine is resumed with no memory left", async (game) => {
  await game.debug({}, "sandbox");
  const script = `
    local dead, kept, ok, why = coroutine.create(type), {}
    coroutine.resume(dead, 1)
    local function fill(size) while true do kept[1] = { kept[1], ("x"):rep(size) } end end
    for power = 20, 0, -1 do pcall(fill, 1 << power) end
    ok, why = coroutine.resume(dead)
    kept = nil
    return why`;
  assert.equal(await game.do("eval", game.vm, script.replaceAll("\n", " ")), '"cannot resume dead coroutine"');
}, ["lua"]);

inEachLanguage("the game goes on when the editor goes away, during a stop or a step", async (game) => {
  const [editor, file] = [await game.debug(), game.write("sums", SUMS)];
  await editor.breakAt(file, "first", "loop");
  const done = game.run(file);
  await editor.stopped("breakpoint", file, "first");
  await editor.step("stepIn", file, "double");
  editor._socket.destroy();
  await done;
  await game.run(file);
  assert.deepEqual(game.printed, ["30", "30"]);
});

inEachLanguage("what is no request ends its connection, and gets no answer", async (game) => {
  await game.listen();
  const request = JSON.stringify({ seq: 1, type: "request", command: "initialize", arguments: {} });
  for (const bytes of [
    `POST / HTTP/1.1\r\nHost: localhost\r\n${framed(request)}`,
    "Content-Length: 2000000\r\n\r\n",
    "Content-Length: -1\r\n\r\n",
    "x".repeat(1000),
    framed(request.replace("{}", `"${"x".repeat(20_000)}"`)),
    framed("{]"),
    framed("[]"),
    framed("[".repeat(100_000)),
    framed(request.replace("request", "event")),
    Buffer.from([0xff, 0xfe, 0x0d, 0x0a]),
  ]) {
    assert.equal(await exchange(game, bytes), "");
  }
  const editor = await Editor.attach(game.port);
  for (const command of ["stackTrace", "variables", "evaluate", "pause", "source", "setBreakpoints", "fly"]) {
    for (const args of [undefined, 7, { threadId: -1, frameId: "x", variablesReference: 1e99, source: [] }]) {
      await assert.rejects(editor.ask(command, args));
    }
  }
  await assert.rejects(Editor.attach(game.port), /another editor/);
  assert.deepEqual(await editor.ask("threads"), { threads: [] });
}, ["lua"]);

inEachLanguage("a token keeps others out", async (game) => {
  await assert.rejects(game.listen("short"), /16 random/);
  await game.listen(TOKEN);
  await game.do("start", game.vm);
  await game.do("join", game.vm);
  const idle = Array.from({ length: 40 }, () => net.connect(game.port, "127.0.0.1").on("error", () => {}));
  for (const token of [undefined, "", TOKEN.slice(1), TOKEN + "0", TOKEN.replace("f", "g")]) {
    await assert.rejects(Editor.attach(game.port, { token }), /token/);
  }
  const early = JSON.stringify({ seq: 1, type: "request", command: "threads" });
  assert.match(await exchange(game, framed(early) + framed(early)), /^[^{]*\{.*attach first[^\n]*$/);
  const editor = await Editor.attach(game.port, { token: TOKEN });
  assert.equal((await editor.ask("threads")).threads[0].name, game.vm);
  idle.forEach((it) => it.destroy());
  const ended = once(editor, "terminated");
  game.process.stdin.end();
  await ended;
}, ["lua"]);
