// Runs a WASI program under node: `node wasi.mjs PROGRAM ARGUMENT...`. Cargo uses it as a runner.
import { readFileSync } from "node:fs";
import { argv, env, exit } from "node:process";
import { WASI } from "node:wasi";

const args = argv.slice(2);
const wasi = new WASI({ version: "preview1", args, env, preopens: { "/": "/" } });
const program = await WebAssembly.compile(readFileSync(args[0]));
// Debian's C library lacks these, which Rust's own has. Each reports a failure.
const NOT_SUPPORTED = 58;
const missing = new Proxy({ realpath: () => 0 }, { get: (known, name) => known[name] ?? (() => NOT_SUPPORTED) });
exit(wasi.start(await WebAssembly.instantiate(program, { ...wasi.getImportObject(), env: missing })));
