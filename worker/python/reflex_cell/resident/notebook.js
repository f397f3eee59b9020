// The main loop of a JavaScript context, in a child process of a box's agent. It speaks the same
// lines as notebook.py. Code is evaluated as in a browser's console, so it may use `await` at its
// top level and declare a name again.
"use strict";
const fs = require("fs");
const inspector = require("inspector");
const readline = require("readline");
const util = require("util");

const LINE_FD = 3;
const TEXT_MAX = 1 << 20;

const session = new inspector.Session();
session.connect();
const post = util.promisify(session.post.bind(session));

/** The value that the inspector describes; or, of a promise, what that comes to. */
async function valueOf({ objectId, value, unserializableValue }) {
  const scope = await post("Runtime.evaluate", { expression: "globalThis" });
  await post("Runtime.callFunctionOn", {
    objectId: scope.result.objectId,
    functionDeclaration: "function (value) { this._ = value }",
    arguments: [{ objectId, value, unserializableValue }],
  });
  return globalThis._;
}

/** Any value can be thrown, and reading it or making text of it can throw in turn. */
function textOf(read, otherwise) {
  try {
    return String(read()).slice(0, TEXT_MAX);
  } catch {
    return otherwise;
  }
}

async function evaluate(code, count) {
  const expression = `${code}\n//# sourceURL=cell-${count}`;
  const options = { expression, replMode: true, awaitPromise: true, objectGroup: "cell" };
  const { result, exceptionDetails } = await post("Runtime.evaluate", options);
  const settled = await Promise.allSettled([valueOf(exceptionDetails?.exception ?? result)]);
  const [{ status, reason, value = reason }] = settled;
  await post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  const shown = textOf(() => util.inspect(value), "<it cannot be shown>");
  if (!exceptionDetails && status === "fulfilled")
    return { result: value === undefined ? null : { "text/plain": shown } };
  const name = textOf(() => value?.name ?? "Error", "Error");
  const message = textOf(() => value?.message ?? value, shown);
  const lines = textOf(() => value?.stack ?? shown, shown).split("\n");
  const traceback = lines
    .filter((line) => !/node:|notebook\.js|\(<anonymous>\)/.test(line))
    .join("\n");
  return { error: { name, value: message, traceback } };
}

/** What the call under way has displayed, and how many more bytes it may; or null between calls. */
let call = null;

function display(...values) {
  for (const value of values) {
    const bundle = { "text/plain": textOf(() => util.inspect(value), "<it cannot be shown>") };
    if (!call) console.log(bundle["text/plain"]);
    else if ((call.room -= Buffer.byteLength(JSON.stringify(bundle))) >= 0)
      call.displays.push(bundle);
    else console.error("[a display was left out (REFLEX_OUTPUT_MB)]");
  }
}

async function answer({ code, variables, count, shown_bytes_max: room }) {
  call = { displays: [], room };
  const before = Object.keys(variables).map((name) => [name, process.env[name]]);
  Object.assign(process.env, variables);
  const said = await evaluate(code, count);
  for (const [name, value] of before) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  const { displays } = call;
  call = null;
  return { ...said, displays };
}

async function serve() {
  globalThis.require = require("module").createRequire(`${process.cwd()}/`);
  globalThis.display = display;
  process.on("uncaughtException", (error) => console.error(error));
  const input = fs.createReadStream(null, { fd: LINE_FD });
  for await (const line of readline.createInterface({ input }))
    fs.writeFileSync(LINE_FD, `${JSON.stringify(await answer(JSON.parse(line)))}\n`);
}

serve();
