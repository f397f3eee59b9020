// Jest's reporter. install() adds it to the configuration that Jest has read, so the project's own
// reporters stay.
"use strict";
const { begin, result } = require("./journal.js");

const OUTCOMES = { passed: "passed", failed: "failed" }; // The others are skipped, or to do.

class Reporter {
  constructor() {
    this.journal = begin("jest");
  }

  // A file may be in several projects, and each of those then runs it.
  placeOf(test) {
    const project = test.context.config.displayName;
    return [this.journal.nameOf(test.path), project && (project.name || project)].filter(Boolean);
  }

  resultOf(test, it) {
    const parts = [...this.placeOf(test), ...it.ancestorTitles, it.title];
    const detail = (it.failureMessages || []).join("\n");
    return result(parts, OUTCOMES[it.status] || "skipped", detail, it.duration);
  }

  noteRunning(test, titles) {
    const lane = this.placeOf(test).join("::");
    this.journal.write({ lane, running: titles && [lane, ...titles].join("::") });
  }

  onRunStart() {
    this.journal.start();
  }

  onTestCaseStart(test, it) {
    this.noteRunning(test, [...it.ancestorTitles, it.title]);
  }

  onTestCaseResult(test, it) {
    this.journal.write({ unit: this.placeOf(test).join("::"), tests: [this.resultOf(test, it)] });
    this.noteRunning(test, null);
  }

  onTestFileResult(test, file) {
    const place = this.placeOf(test);
    const tests = file.testResults.map((it) => this.resultOf(test, it));
    if (file.testExecError) {
      const detail = file.failureMessage || file.testExecError;
      tests.push(result(place, "error", detail, 0, { collecting: tests.length === 0 }));
    }
    this.journal.write({ unit: place.join("::"), tests, replaces: true });
    this.noteRunning(test, null);
  }

  onRunComplete() {
    this.journal.end();
  }
}

function configure(config) {
  const journal = config.listTests ? null : begin("jest");
  if (!journal) return config;
  journal.end(); // Jest may find no tests, or be asked only to show its configuration.
  const reporters = [...(config.reporters || [["default", {}]]), [__filename, {}]];
  const ours = { ...config, reporters };
  const { shard, shards, to_the_end: toTheEnd } = journal.orders;
  if (toTheEnd) ours.bail = 0;
  if (shards > 1 && "shard" in config && !config.shard) {
    ours.shard = { shardIndex: shard + 1, shardCount: shards };
    // The first shard is never left empty, so it alone says that there are no tests.
    if (shard > 0) ours.passWithNoTests = true;
    journal.noteSplit();
  }
  return Object.freeze(ours);
}

Reporter.install = (jestConfig) => {
  const { readConfigs } = jestConfig;
  const amend = (read) => ({ ...read, globalConfig: configure(read.globalConfig) });
  Reflect.set(jestConfig, "readConfigs", async (...given) => amend(await readConfigs(...given)));
};

module.exports = Reporter;
