import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { text } from "node:stream/consumers";

import { Editor, inEachLanguage } from "./game.js";
import { SUMS } from "./scripts.js";

inEachLanguage("playground --debug waits for the editor", async (game, context) => {
  const file = game.write("sums", SUMS);
  const playground = spawn(process.env.PLAYGROUND, ["--debug", "0", path.basename(file.path)], { cwd: game.folder });
  context.after(() => playground.kill());
  const [printed, exited] = [text(playground.stdout), once(playground, "exit")];
  const port = String(await once(readline.createInterface(playground.stderr), "line")).match(/127\.0\.0\.1:(\d+)/)[1];
  const editor = new Editor();
  await editor.start(Number(port));
  await editor.hitBreakpoint({}, { path: file.path, line: file.line("return") });
  await editor.stopped("breakpoint", file, "return");
  await Promise.all([editor.waitForEvent("terminated"), editor.resume()]);
  assert.deepEqual([await printed, editor.output, await exited], ["30\n", "30\n", [0, null]]);
});

inEachLanguage("playground --profile writes a profile", async (game) => {
  const out = path.join(game.folder, "profile.json");
  const printed = execFileSync(process.env.PLAYGROUND, ["--profile", out, game.write("sums", SUMS).path], { stdio: "pipe" });
  assert.deepEqual([String(printed), JSON.parse(fs.readFileSync(out)).profiles[0].type], ["30\n", "sampled"]);
});
