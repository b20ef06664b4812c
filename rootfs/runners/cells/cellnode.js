// A JavaScript or TypeScript context. Requests come on descriptor 3.
// Cells run as in a browser's console, so they may await, and declare a name again.
"use strict";
const { spawnSync } = require("node:child_process");
const { Session } = require("node:inspector");
const { createRequire } = require("node:module");
const { Socket } = require("node:net");
const { inspect, types } = require("node:util");
const vm = require("node:vm");

const PIECE = 4000;
const TEXT = /`(?:\\[^]|[^`\\])*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\/\/.*|\/\*[^]*?\*\//;
const IMPORT = /^import\s+(?:([\w$*{][^;"'`]*?)\s+from\s+)?(["'][^"'\n]+["']);?/;
const EXPORT = /^export\s+(?:default\s+|(?=(?:const|let|var|class|function|async)\b))/;
const MODULE_SYNTAX = new RegExp(`(${TEXT.source})|${IMPORT.source}|${EXPORT.source}|(\\bawait import\\()`, "gm");
const isTypeScript = process.argv[2] === "typescript";
const writers = [process.stdout, process.stderr].map((stream) => stream.write.bind(stream));
const session = new Session();
const own = { value: undefined, step: undefined, load };
let stop = () => {};

const post = (method, parameters) =>
  new Promise((resolve, reject) =>
    session.post(method, parameters, (error, reply) => (error ? reject(error) : resolve(reply))),
  );

async function load(name) {
  let place = name;
  try {
    place = globalThis.require.resolve(name);
  } catch {
    // Then the import says why.
  }
  return import(place);
}

function declarationsOf(clause, name) {
  const loaded = `await __portfire.load(${name})`;
  const [, first, all, some] = clause.match(/^([\w$]+)?\s*,?\s*(?:\*\s*as\s+([\w$]+)|(\{[^]*\}))?/);
  const targets = [first && `{ default: ${first} }`, all, some?.replace(/\s+as\s+/g, ": ")];
  return targets.filter(Boolean).map((target) => `var ${target} = ${loaded};`).join(" ");
}

function scriptOf(code) {
  if (isTypeScript) {
    const settings = JSON.stringify({ compilerOptions: { verbatimModuleSyntax: true } });
    const options = ["--loader=ts", "--target=node20", "--log-level=error", `--tsconfig-raw=${settings}`];
    const compiled = spawnSync("esbuild", options, { input: code, encoding: "utf8", maxBuffer: 16 << 20 });
    if (compiled.status !== 0) throw compiled.error ?? new SyntaxError(compiled.stderr.trim());
    code = compiled.stdout;
  }
  return code.replace(MODULE_SYNTAX, (_, text, clause, name, call) => {
    if (name) return clause ? declarationsOf(clause, name) : `await __portfire.load(${name});`;
    return text ?? (call ? "await __portfire.load(" : "");
  });
}

async function valueOf({ objectId, value, unserializableValue }) {
  const holder = await post("Runtime.evaluate", { expression: "__portfire", objectGroup: "cell" });
  await post("Runtime.callFunctionOn", {
    objectId: holder.result.objectId,
    functionDeclaration: "function (value) { this.value = value; }",
    arguments: [{ objectId, value, unserializableValue }],
  });
  return own.value;
}

async function evaluate(code, begin) {
  let reply;
  own.step = () => {
    begin();
    reply = post("Runtime.evaluate", { expression: scriptOf(code), replMode: true, objectGroup: "cell" });
    reply.catch(() => {});
  };
  vm.runInThisContext("__portfire.step()", { breakOnSigint: true, displayErrors: false });
  const { result, exceptionDetails } = await reply;
  if (exceptionDetails) throw await valueOf(exceptionDetails.exception ?? { value: exceptionDetails.text });
  return valueOf(result);
}

function displayOf(value) {
  const display = { main: true, text: typeof value === "string" ? value : inspect(value) };
  try {
    if (Array.isArray(value) || value?.constructor === Object) display.json = JSON.parse(JSON.stringify(value));
  } catch {
    // It has a cycle or a BigInt, and its text will do.
  }
  return display;
}

function describe(error) {
  if (!types.isNativeError(error)) return { name: "Error", value: displayOf(error).text, traceback: "" };
  const traceback = String(error.stack).split(/\n +at (?:Session|Script|post|own)\b/)[0];
  return { name: String(error.name), value: String(error.message), traceback };
}

async function run(mark, variables, code, count) {
  const onBoth = (record) => writers.forEach((write) => write(`${mark}${record}\n`));
  const send = (kind, value) => {
    const text = JSON.stringify(value).replace(/[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
    for (let start = 0; start < text.length; start += PIECE) {
      writers[0](`${mark}${start + PIECE < text.length ? "+" : kind}${text.slice(start, start + PIECE)}\n`);
    }
  };
  const before = variables.map(([name]) => [name, process.env[name]]);
  const setAll = (pairs) =>
    pairs.forEach(([name, value]) => (value === undefined ? delete process.env[name] : (process.env[name] = value)));
  setAll(variables);
  try {
    const stopped = new Promise((_, reject) => (stop = () => reject({ code: "ERR_SCRIPT_EXECUTION_INTERRUPTED" })));
    const value = await Promise.race([evaluate(code, () => onBoth(`B${count}`)), stopped]);
    if (value !== undefined) send("D", displayOf(value));
  } catch (error) {
    const wasStopped = error?.code === "ERR_SCRIPT_EXECUTION_INTERRUPTED";
    send("X", wasStopped ? { name: "Interrupted", value: "the cell was interrupted", traceback: "" } : describe(error));
  }
  stop = () => {};
  setAll(before);
  await post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  await new Promise(setImmediate);
  onBoth("E");
}

async function* fieldsOf(stream) {
  let rest = "";
  for await (const data of stream.setEncoding("utf8")) {
    const parts = (rest + data).split("\0");
    rest = parts.pop();
    yield* parts;
  }
}

async function main() {
  session.connect();
  Object.defineProperty(globalThis, "__portfire", { value: own });
  globalThis.require = createRequire(`${process.cwd()}/`);
  process.on("SIGINT", () => stop());
  process.on("uncaughtException", (error) => console.error(error));
  const fields = fieldsOf(new Socket({ fd: 3, writable: false }));
  const next = async () => (await fields.next()).value ?? process.exit(0);
  for (let count = 1; ; count++) {
    const mark = await next();
    const variables = [];
    for (let left = Number(await next()); left > 0; left--) variables.push((await next()).split(/=([^]*)/, 2));
    await run(mark, variables, await next(), count);
  }
}

main();
