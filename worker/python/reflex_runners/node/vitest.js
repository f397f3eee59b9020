// Vitest's reporter. Vitest is made of ES modules, which cannot be wrapped, so install() names the
// reporter on its command line. That sets aside the reporters in the project's configuration, and
// this one then starts those itself.
"use strict";
const { createRequire } = require("module");
const { realpathSync } = require("fs");
const { resolve } = require("path");
const { pathToFileURL } = require("url");
const { begin, result } = require("./journal.js");

const RUNS_NO_TESTS = /^(list|bench|init|-h|--help|-v|--version|--merge-?[rR]eports.*)$/;
const OUTCOMES = { pass: "passed", fail: "failed" }; // The others are skipped, or to do.

const errorsOf = (task) => (task.result && task.result.errors) || [];
const textOf = (errors) => errors.map((it) => result([], "", it).detail).join("\n");

// Vitest would rewrite this file if it loaded it, so it loads vitest_reporter.js, which finds the
// class under this key of `process`.
const KEY = Symbol.for("reflex.vitest");

async function importFromVitest(name) {
  const path = createRequire(realpathSync(process.argv[1])).resolve("vitest/package.json");
  const entry = require(path).exports[name];
  const file = [entry.import && entry.import.default, entry.import, entry.default, entry];
  return import(pathToFileURL(resolve(path, "..", file.find((it) => typeof it === "string"))));
}

async function makeReporter(vitest, entry) {
  const [name, options = {}] = Array.isArray(entry) ? entry : [entry];
  if (typeof name !== "string") return name;
  const { ReportersMap } = await importFromVitest("./node").then((it) =>
    it.ReportersMap ? it : importFromVitest("./reporters")
  );
  if (ReportersMap[name]) return new ReportersMap[name](options);
  const path = name.startsWith(".") ? resolve(vitest.config.root, name) : name;
  const loaded = await (vitest.import ? vitest.import(path) : vitest.runner.executeId(path));
  return new loaded.default(options);
}

class Reporter {
  async onInit(vitest) {
    const { journal, replacesConfigured } = process[KEY];
    this.journal = journal;
    journal.start();
    if (this.journal.orders.to_the_end) vitest.config.bail = 0;
    if (!replacesConfigured) return;
    const configured = [((vitest.vite || vitest.server).config.test || {}).reporters || []].flat();
    for (const entry of configured.length ? configured : ["default"]) {
      const reporter = await makeReporter(vitest, entry);
      vitest.reporters.push(reporter);
      if (reporter.onInit) await reporter.onInit(vitest);
    }
  }

  placeOf(file) {
    return [this.journal.nameOf(file.filepath), file.projectName].filter(Boolean);
  }

  resultsOf(task, parts) {
    const { state, duration } = task.result || {};
    const errors = textOf(errorsOf(task));
    if (!task.tasks) {
      const isLost = task.mode === "run" && (state === "run" || state === "queued");
      if (isLost) return [result(parts, "failed", "it did not finish")];
      return [result(parts, OUTCOMES[state] || "skipped", errors, duration)];
    }
    const tests = task.tasks.flatMap((it) => this.resultsOf(it, [...parts, it.name]));
    const collecting = Boolean(task.filepath) && tests.length === 0;
    return errors ? [...tests, result(parts, "error", errors, 0, { collecting })] : tests;
  }

  addFile(file) {
    const unit = this.placeOf(file).join("::");
    this.journal.write({ unit, tests: this.resultsOf(file, this.placeOf(file)), replaces: true });
    this.journal.write({ lane: unit, running: null });
  }

  // Vitest tells of a test's start only with the next news, so a lane is a whole file.
  onTestModuleQueued({ task }) {
    const lane = this.placeOf(task).join("::");
    this.journal.write({ lane, running: lane, collecting: true });
  }

  onTestModuleEnd({ task }) {
    this.addFile(task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map((it) => it.task),
      errors
    );
  }

  // Before version 3, Vitest calls only this.
  onFinished(files = [], errors = []) {
    files.forEach((file) => this.addFile(file));
    const tests = errors.length ? [result(["(unhandled errors)"], "error", textOf(errors))] : [];
    this.journal.write({ unit: "", tests, replaces: true });
    // The first shard is never left empty, so it alone says that there are no tests.
    if (process[KEY].mustHaveFiles && files.length === 0) process.exitCode = 1;
    this.journal.end();
  }
}

exports.install = (argv) => {
  const has = (option) => argv.some((word) => word.split("=")[0] === option);
  const journal = argv.slice(2).some((word) => RUNS_NO_TESTS.test(word)) ? null : begin("vitest");
  if (!journal) return;
  journal.end(); // Vitest may stop at its configuration, and its status then tells of that.
  const ours = [`--reporter=${__dirname}/vitest_reporter.js`];
  process[KEY] = { journal, replacesConfigured: !has("--reporter"), Reporter };
  if (journal.shard() && !has("--shard")) {
    ours.push(`--shard=${journal.shard()}`);
    if (!has("--passWithNoTests")) ours.push("--passWithNoTests");
    process[KEY].mustHaveFiles = journal.orders.shard === 0 && !has("--passWithNoTests");
    journal.noteSplit();
  }
  argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...ours);
};
