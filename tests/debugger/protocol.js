// Turns the messages that the tests have recorded into TypeScript, so that `tsc` checks each against
// the protocol's own declarations. It rejects a member that is missing, mistyped or unknown.

import assert from "node:assert/strict";
import fs from "node:fs";

const lines = fs.readFileSync(process.argv[2], "utf8").trim().split("\n");
const shapes = new Map();
for (const line of lines) {
  const message = JSON.parse(line);
  const name = message.success === false ? "error" : (message.command ?? message.event);
  const type = name[0].toUpperCase() + name.slice(1) + (message.event ? "Event" : "Response");
  shapes.set(line.replace(/\d+/g, "0").slice(0, 2000), `(${line}) satisfies DebugProtocol.${type};`);
}
assert.ok(shapes.size > 50, "too few messages were recorded");
console.log('import type { DebugProtocol } from "@vscode/debugprotocol";');
console.log([...shapes.values()].join("\n"));
