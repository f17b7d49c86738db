// Starts `src/main.rs`, and attaches Microsoft's test client to it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { test } from "node:test";

import { DebugClient } from "@vscode/debugadapter-testsupport";

export const LANGUAGES = (process.env.LANGUAGES ?? "lua,py,rhai").split(",");

/** Things that arrive one by one, to be taken in order. */
class Queue {
  items = [];
  takers = [];

  add(item) {
    if (this.takers.length) this.takers.shift()(item);
    else this.items.push(item);
  }

  take() {
    return this.items.length ? this.items.shift() : new Promise((taker) => this.takers.push(taker));
  }
}

export class Editor extends DebugClient {
  stops = new Queue();
  output = "";

  constructor() {
    super("", "", "yaga");
    this.on("stopped", (event) => this.stops.add(event.body));
    this.on("output", (event) => (this.output += event.body.output));
  }

  /** Keeps every message of the server, for `protocol.js`. */
  dispatch(text) {
    if (process.env.MESSAGES) fs.appendFileSync(process.env.MESSAGES, text + "\n");
    super.dispatch(text);
  }

  static async attach(port, configuration = {}) {
    const editor = new Editor();
    await editor.start(port);
    editor._socket.on("error", () => {});
    const initialized = once(editor, "initialized");
    await editor.initializeRequest();
    await editor.attachRequest(configuration);
    await initialized;
    return editor;
  }

  async ask(command, args) {
    return (await this.send(command, args)).body;
  }

  /** Each breakpoint is the name of a mark, or an object with one as `at`. */
  async breakAt(file, ...wanted) {
    const all = wanted.map((it) => (typeof it === "string" ? { at: it } : it));
    const breakpoints = all.map(({ at, ...rest }) => ({ line: file.line(at), ...rest }));
    return (await this.ask("setBreakpoints", { source: { path: file.path }, breakpoints })).breakpoints;
  }

  /** Waits for the next stop, and checks its reason and place. */
  async stopped(reason, file, mark) {
    this.event = await this.stops.take();
    this.threadId = this.event.threadId;
    this.frames = (await this.ask("stackTrace", { threadId: this.threadId })).stackFrames;
    assert.equal(this.event.reason, reason);
    if (file) assert.deepEqual([this.frames[0].source.path, this.frames[0].line], [file.path, file.line(mark)], mark);
  }

  resume(command = "continue") {
    return this.ask(command, { threadId: this.threadId });
  }

  async step(command, file, mark) {
    await this.resume(command);
    await this.stopped("step", file, mark);
  }

  async value(expression, frame = 0) {
    return (await this.ask("evaluate", { expression, frameId: this.frames[frame].id })).result;
  }

  /** Opens a scope and then each variable, and gives the last one's reference and parts. */
  async open(names, frame = 0) {
    let [parts, reference] = [(await this.ask("scopes", { frameId: this.frames[frame].id })).scopes];
    for (const name of names) {
      reference = parts.find((it) => it.name === name)?.variablesReference;
      assert.ok(reference, `${name} among ${JSON.stringify(parts)}`);
      parts = (await this.ask("variables", { variablesReference: reference })).variables;
    }
    return { reference, parts };
  }

  async values(names, frame) {
    return Object.fromEntries((await this.open(names, frame)).parts.map((it) => [it.name, it.value]));
  }

  async set(names, name, value, frame) {
    const variablesReference = (await this.open(names, frame)).reference;
    return (await this.ask("setVariable", { variablesReference, name, value })).value;
  }
}

export class Game {
  answers = new Queue();
  /** The lines that scripts have printed. */
  printed = [];

  constructor(context, language) {
    this.language = language;
    this.vm = `game.${language}`;
    this.folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "debug gäme ")));
    this.process = spawn(process.env.GAME, { cwd: this.folder, stdio: ["pipe", "pipe", "inherit"] });
    readline.createInterface(this.process.stdout).on("line", (line) => {
      if (/^(ok|error) /.test(line)) this.answers.add(line);
      else this.printed.push(line);
    });
    this.process.on("exit", (code, signal) => this.answers.add(`error the game ended with ${code ?? signal}`));
    context.after(() => {
      this.process.kill("SIGKILL");
      fs.rmSync(this.folder, { recursive: true });
    });
  }

  async do(...words) {
    this.process.stdin.write(words.join("\t") + "\n");
    const answer = await this.answers.take();
    if (answer.startsWith("error")) throw new Error(answer);
    return answer.slice(3);
  }

  pick(lua, py, rhai) {
    return { lua, py, rhai }[this.language];
  }

  /** Writes a script. A line that ends with `@name` has that mark, which is left out. */
  write(name, texts, language = this.language) {
    const text = { lua: texts[0], py: texts[1], rhai: texts[2] }[language].replace(/^\n/, "");
    const margin = text.match(/^ */)[0].length;
    const lines = text.split("\n").map((it) => it.slice(margin));
    const file = path.join(this.folder, `${name}.${language}`);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, lines.map((it) => it.replace(/( @\w+)+$/, "")).join("\n"));
    const line = (mark) => lines.findIndex((it) => it.split(" ").includes(`@${mark}`)) + 1 || assert.fail(mark);
    return { path: file, line };
  }

  async listen(...token) {
    this.port = Number((await this.do("listen", ...token)).split(":")[1]);
  }

  /** Starts a VM that has joined a debugger, and attaches to that. */
  async debug(configuration, kind = "start") {
    await this.listen();
    await this.do(kind, this.vm);
    await this.do("join", this.vm);
    return Editor.attach(this.port, configuration);
  }

  run(file) {
    return this.do("run", this.vm, file.path);
  }
}

export function inEachLanguage(name, body, languages = LANGUAGES) {
  for (const language of languages.filter((it) => LANGUAGES.includes(it))) {
    test(`${language}: ${name}`, { timeout: 60_000 }, (context) => body(new Game(context, language), context));
  }
}
