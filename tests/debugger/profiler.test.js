// These repeat their work until a sample has found it, so they depend on no timing.

import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

import Ajv from "ajv";

import { inEachLanguage } from "./game.js";

const require = createRequire(import.meta.url);
const isValid = new Ajv({ strict: false }).compile(require("speedscope/dist/release/file-format-schema.json"));

const WORK = [
  `
  local game, yaga = require "game", require "yaga"
  function spin() local n = 0 for i = 1, 200000 do n = n + i end end
  function add() local all = {} for i = 1, 2000 do all[i] = i end for _ = 1, 200 do game.sum(all) end end
  local Orc = game.Entity:extend("Orc")
  function Orc:update() spin() end
  orc, world = Orc("orc"), game.World()
  function play() world:tick(1) end
  function patrol() while true do spin() yaga.next_frame() end end
  function begin() yaga.start(patrol) end`,
  `
  import game, yaga
  def spin():
      n = 0
      for i in range(200000): n += i
  def add():
      all = list(range(2000))
      for _ in range(200): game.sum(all)
  class Orc(game.Entity):
      def update(self, dt): spin()
  orc, world = Orc("orc"), game.World()
  def play(): world.tick(1)
  async def patrol():
      while True:
          spin()
          await yaga.next_frame()
  def begin(): yaga.start(patrol)`,
  `
  fn spin() { let n = 0; for i in 0..20000 { n += i; } }
  fn add() { let all = []; all.pad(2000, 1.0); for i in 0..20 { game::sum(all); } }
  let Orc = game::Entity::extend("Orc", #{ update: |dt| spin() });
  let orc = Orc.create("orc"); let world = game::World();
  let play = || world.tick(1);
  fn patrol() { loop { spin(); yaga::next_frame(); } }
  fn begin() { yaga::start(patrol); }`,
];

/** The names of a frame's functions, native functions, Scripts and tasks. */
async function frame(game) {
  return (await game.do("frame")).split("\t").map((it) => it.split(",").filter(Boolean));
}

async function until(game, kind, name, ...work) {
  for (;;) {
    await game.do(...work);
    const found = await frame(game);
    if (found[kind].includes(name)) return found;
  }
}

/** Stops the profiler, and gives each stack of its file as text. */
async function stacks(game) {
  const file = path.join(game.folder, "profile.json");
  await game.do("save", file);
  const saved = JSON.parse(fs.readFileSync(file));
  assert.ok(isValid(saved), JSON.stringify(isValid.errors));
  const [{ samples, weights, endValue }] = saved.profiles;
  assert.equal(weights.reduce((a, b) => a + b, 0), endValue);
  return samples.map((it) => it.map((at) => saved.shared.frames[at].name.replace("Orc.", "")).join(" > "));
}

inEachLanguage("time goes to functions, native functions, Scripts and tasks", async (game) => {
  const file = game.write("work", WORK);
  await game.do("start", game.vm);
  await game.do("load", game.vm, file.path);
  await game.do("profile");
  await assert.rejects(game.do("profile"), /already/);
  assert.deepEqual(await until(game, 0, "spin", "hook", "spin"), [["spin"], [], [file.path], []]);
  assert.deepEqual(await frame(game), [[], [], [], []]);
  await until(game, 1, "sum", "hook", "add");
  await game.do("hook", "begin");
  while (!(await until(game, 3, "patrol", "advance", game.vm))[0].includes("spin"));
  const all = await stacks(game);
  for (const stack of ["spin", "add > sum", "task patrol > patrol > spin"]) {
    assert.ok(all.includes(`Script ${file.path} > ${stack}`), `${stack} among ${all}`);
  }

  await game.do("hook", "spin");
  await game.do("profile");
  assert.deepEqual(await stacks(game), []);
});

for (const other of ["lua", "py", "rhai"]) {
  inEachLanguage(`a stack goes through Rust into ${other}`, async (game) => {
    await game.do("profile");
    await game.do("start", game.vm);
    await game.run(game.write("world", WORK));
    if (other !== game.language) {
      await game.do("start", `other.${other}`);
      await game.do("run", `other.${other}`, game.write("orcs", WORK, other).path);
      await game.do("share", `other.${other}`, "orc", game.vm);
    }
    await game.do("eval", game.vm, game.pick("world:add(orc)", "world.add(orc)", "world.add(orc)"));
    await until(game, 0, "spin", "call", game.vm, "play");
    const all = (await stacks(game)).filter((it) => it.endsWith("spin"));
    assert.deepEqual(all, ["play > World.tick > update > spin"]);
  });
}
