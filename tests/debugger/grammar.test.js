import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const require = createRequire(import.meta.url);

test("VS Code's highlighter reads the IDL's grammar", async () => {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const loadGrammar = async () => require("../../integrations/vscode/idl.grammar.json");
  const grammar = await new textmate.Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar }).loadGrammar("source.yaga-idl");
  const line = '@save class Orc { virtual uint8_t hit(string by = "a // b", float n = 1.5); }; // class';
  const { tokens } = grammar.tokenizeLine(line, textmate.INITIAL);
  const named = tokens.filter((it) => it.scopes.length > 1);
  assert.deepEqual(Object.fromEntries(named.map((it) => [line.slice(it.startIndex, it.endIndex), it.scopes[1].replace(".yaga-idl", "")])), {
    "@save": "entity.name.function.decorator",
    class: "storage.type",
    Orc: "entity.name.type",
    virtual: "storage.modifier",
    uint8_t: "support.type",
    hit: "entity.name.function",
    string: "support.type",
    '"a // b"': "string.quoted.double",
    float: "support.type",
    1.5: "constant.numeric",
    "// class": "comment.line.double-slash",
  });
});
