// The reporter for Node.js's own runner, which ../node_test.py names on its command line.
"use strict";
const { begin, result } = require("./journal.js");

const journal = begin("node");
const hasChildren = process.execArgv.includes("--test");

// A file whose process fails, or that has no tests, is itself reported as a test.
function isFile({ nesting, name, file }) {
  if (!hasChildren || nesting > 0) return false;
  return file ? journal.nameOf(name) === journal.nameOf(file) : name.startsWith(`${journal.top}/`);
}

class Tree {
  constructor() {
    this.open = []; // The tests whose results are to come, from the outermost on.
    this.reported = new Set(); // The files that have a result.
    this.complaints = new Map(); // The end of each file's standard error.
    this.started = new Map(); // For each file, the titles of the test that started last.
  }

  fileOf(data) {
    return journal.nameOf(data.file || (isFile(data) ? data.name : process.argv[1] || "."));
  }

  // The runner has a process for each file, and goes on with the others if that one is ended.
  noteRunning(file, titles) {
    const running = [file, ...titles].join("::");
    const ending = hasChildren ? { pid: process.pid, child: file.split("/").pop() } : {};
    const isIdle = !hasChildren && titles.length === 0;
    journal.write({ lane: file, running: isIdle ? null : running, ...ending });
  }

  dequeue(data) {
    const file = this.fileOf(data);
    const outer = (this.started.get(file) || []).slice(0, data.nesting);
    this.started.set(file, isFile(data) ? [] : [...outer, data.name]);
    this.noteRunning(file, this.started.get(file));
  }

  start(data) {
    this.open.length = data.nesting;
    this.open.push({ name: data.name, file: this.fileOf(data) });
  }

  finish(data, hasFailed) {
    const outer = this.open.slice(0, data.nesting).filter(Boolean);
    const file = outer.length ? outer[0].file : this.fileOf(data);
    const titles = isFile(data) ? [] : [...outer.map((it) => it.name), data.name];
    const { error, type, duration_ms: wallMs } = data.details || {};
    const cause = error && error.cause instanceof Error ? error.cause : error && error.message;
    const parts = [file, ...titles];
    let test;
    if (isFile(data) && hasFailed) {
      const detail = `${this.complaints.get(file) || ""}${cause}`;
      test = result(parts, "error", detail, wallMs, { collecting: !this.reported.has(file) });
    } else if (type === "suite") {
      // Node.js counts the tests that a suite's failure has cancelled, and not the suite. The gate
      // must see the failure all the same, since those tests may have failed before.
      const { hasFailure } = this.open[data.nesting] || {};
      const isCounted = hasFailure && !journal.orders.to_the_end;
      if (hasFailed && error.failureType !== "subtestsFailed" && !isCounted)
        test = result(parts, "error", cause);
    } else if (data.skip !== undefined || data.todo !== undefined) {
      const reason = [data.skip, data.todo].find((it) => typeof it === "string");
      test = result(parts, "skipped", reason, wallMs);
    } else {
      test = result(parts, hasFailed ? "failed" : "passed", cause, wallMs);
    }
    if (hasFailed) outer.forEach((it) => (it.hasFailure = true));
    if (test) journal.write({ unit: file, tests: [test] });
    this.reported.add(file);
    if (String(this.started.get(file)) === String(titles)) this.noteRunning(file, []);
  }

  complain({ file, message }) {
    const name = journal.nameOf(file || ".");
    this.complaints.set(name, `${this.complaints.get(name) || ""}${message}`.slice(-3000));
  }
}

// eslint-disable-next-line require-yield
module.exports = async function* (events) {
  const tree = new Tree();
  if (journal && process.execArgv.includes(`--test-shard=${journal.shard()}`)) journal.noteSplit();
  for await (const { type, data } of events) {
    if (!journal) continue;
    if (type === "test:dequeue") tree.dequeue(data);
    else if (type === "test:start") tree.start(data);
    else if (type === "test:stderr") tree.complain(data);
    else if (type === "test:pass" || type === "test:fail") tree.finish(data, type === "test:fail");
  }
  if (journal) journal.end();
};
