// NODE_OPTIONS loads this into every Node.js of a command. It finds out whether the process is
// Jest, Vitest or Mocha, and then adds a reporter to those that the project has chosen.
"use strict";
const Module = require("module");

// Each function is given what a runner's file exports, once the file has been loaded.
const HOOKS = [
  [/\/jest-config\/build\/index\.js$/, "./jest.js"],
  [/\/mocha\/lib\/mocha\.c?js$/, "./mocha.js"],
];
const VITEST = /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/;

const { load } = Module.prototype;
Module.prototype.load = function (filename) {
  const loaded = load.apply(this, arguments);
  for (const [pattern, hook] of HOOKS)
    if (pattern.test(filename)) require(hook).install(this.exports);
  return loaded;
};

if (VITEST.test(process.argv[1] || "")) require("./vitest.js").install(process.argv);
