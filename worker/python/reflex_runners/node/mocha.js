// Listens to Mocha's runner, beside the one reporter that Mocha allows, and splits its files.
"use strict";
const { begin, result } = require("./journal.js");

function partsOf(journal, runnable) {
  let { file } = runnable;
  for (let it = runnable.parent; it && !file; it = it.parent) file = it.file;
  return [file && journal.nameOf(file), ...runnable.titlePath()];
}

function listen(journal, runner) {
  // A test that has passed can still fail, as by calling done() twice. Mocha then counts it twice.
  const units = new WeakMap();
  let count = 0;
  const add = (runnable, outcome, error) => {
    if (!units.has(runnable)) units.set(runnable, String((count += 1)));
    const tests = [result(partsOf(journal, runnable), outcome, error, runnable.duration)];
    journal.write({ unit: `${journal.runs}.${units.get(runnable)}`, tests, replaces: true });
  };
  const noteRunning = (test) =>
    journal.write({ lane: "", running: test && partsOf(journal, test).filter(Boolean).join("::") });
  journal.runs = (journal.runs || 0) + 1;
  journal.start();
  runner.on("test", noteRunning);
  runner.on("test end", () => noteRunning(null));
  runner.on("pass", (test) => add(test, "passed"));
  runner.on("pending", (test) => add(test, "skipped"));
  runner.on("fail", (it, error) => add(it, it.type === "hook" ? "error" : "failed", error));
  runner.on("end", () => journal.end());
}

// Every shard loads all the files, since any of them may have hooks for all, or an `only`.
function keepOwnShare(journal, mocha) {
  const { shard, shards } = journal.orders;
  const files = [...new Set(mocha.files)].sort();
  const isOwn = (file) => Math.max(files.indexOf(file), 0) % shards === shard;
  const root = mocha.suite;
  if (mocha.options.parallel) mocha.files = mocha.files.filter(isOwn);
  if (root.hasOnly && root.hasOnly()) root.filterOnly();
  for (const list of ["suites", "tests", "_onlySuites", "_onlyTests"])
    if (root[list]) root[list] = root[list].filter((it) => isOwn(it.file));
  if (shard > 0) mocha.options.failZero = false;
  journal.noteSplit();
}

let isRunning = false;

// Mocha runs no test if one file cannot be loaded.
function reportLoading(Mocha) {
  const { loadFilesAsync } = Mocha.prototype;
  if (!loadFilesAsync) return;
  Mocha.prototype.loadFilesAsync = async function (...given) {
    let loading;
    this.suite.on("pre-require", (_, file) => (loading = file));
    try {
      return await loadFilesAsync.apply(this, given);
    } catch (error) {
      const journal = isRunning || !loading ? null : begin("mocha");
      if (journal) {
        const tests = [result([journal.nameOf(loading)], "error", error, 0, { collecting: true })];
        journal.write({ unit: loading, tests });
        journal.end();
      }
      throw error;
    }
  };
}

exports.install = (Mocha) => {
  const { run } = Mocha.prototype || {};
  if (!run) return;
  reportLoading(Mocha);
  Mocha.prototype.run = function (onEnd) {
    const journal = isRunning ? null : begin("mocha");
    if (!journal) return run.call(this, onEnd);
    if (journal.orders.to_the_end) {
      const goOn = (suite) => suite.bail(false).suites.forEach(goOn);
      goOn(this.suite);
      this.options.bail = false;
    }
    if (journal.shard()) {
      if (this.files.length && !this._lazyLoadFiles && !this.loadAsync) this.loadFiles();
      keepOwnShare(journal, this);
    }
    // Mocha makes its reporter just before it starts the runner.
    const Reporter = this._reporter;
    this._reporter = function (runner, options) {
      listen(journal, runner);
      return new Reporter(runner, options);
    };
    isRunning = true;
    try {
      return run.call(this, (...given) => {
        isRunning = false;
        return onEnd && onEnd(...given);
      });
    } finally {
      this._reporter = Reporter;
    }
  };
};
