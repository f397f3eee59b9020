// Writes a session's journal from Node.js. ../journal.py describes the journal.
"use strict";
// A test may replace these functions, or the clock, so they are taken now.
const { existsSync, openSync, readFileSync, realpathSync, writeFileSync, writeSync } = require("fs");
const { relative, resolve } = require("path");
const { stringify } = JSON;
const { now } = Date;

const FOLDER = "/sandbox/scratch/results";
const COLOUR = new RegExp(`${String.fromCharCode(27)}\\[[0-9;]*[A-Za-z]`, "g");

// Whether this process or an ancestor is in a session already.
function isInSession() {
  try {
    for (let pid = process.pid; pid; ) {
      if (existsSync(`${FOLDER}/${pid}.running`)) return true;
      const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
      pid = Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]);
    }
  } catch (error) {
    // The job's own process is closed to the command.
  }
  return false;
}

class Journal {
  constructor(runner) {
    this.orders = JSON.parse(readFileSync(`${FOLDER}/orders.json`, "utf8"));
    const path = `${FOLDER}/${runner}.${process.pid}.${now()}.journal`;
    this.fd = openSync(path, "a");
    this.runner = runner;
    this.started = now() / 1000;
    this.top = realpathSync(this.orders.top);
    writeFileSync(`${FOLDER}/${process.pid}.running`, path);
    this.start();
    // The session lasts while the process does, since other reporters write their files last.
    process.on("exit", () => this.isFinished && this.end());
  }

  write(event) {
    writeSync(this.fd, `${stringify(event)}\n`);
  }

  // Returns the path of a file from the top of the repository.
  nameOf(file) {
    return relative(this.top, resolve(file.replace(/^file:\/\//, "")));
  }

  // Returns this shard as "2/4", or undefined if the tests are not to be split.
  shard() {
    const { shard, shards } = this.orders;
    return shards > 1 ? `${shard + 1}/${shards}` : undefined;
  }

  // Says that the runner divides the files, which every shard of one tree does alike.
  noteSplit() {
    this.write({ collection: "files" });
  }

  // A process may run its tests more than once. It is then unfinished again.
  start() {
    this.isFinished = false;
    this.write({ runner: this.runner, started: this.started, resumes: false });
  }

  end() {
    this.isFinished = true;
    this.write({ ended: now() / 1000, why_unfinished: null });
  }
}

let own;

// Returns the journal of this process's session, or null if a test has started this runner.
exports.begin = (runner) => {
  if (own === undefined)
    own = existsSync(`${FOLDER}/orders.json`) && !isInSession() ? new Journal(runner) : null;
  return own;
};

// `parts` are those of the test's name, from its file on. `detail` is a text or an error.
exports.result = (parts, outcome, detail, wallMs, more) => {
  let text = detail ? String(detail.stack || detail.message || detail) : "";
  if (detail && detail.message && !text.includes(detail.message))
    text = `${detail.message}\n${text}`;
  const name = parts.filter(Boolean).join("::");
  return { name, outcome, detail: text.replace(COLOUR, "") || null, wall_ms: wallMs || 0, ...more };
};
