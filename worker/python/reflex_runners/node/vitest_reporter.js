// Vitest loads this file as a reporter. vitest.js has the class.
module.exports = process[Symbol.for("reflex.vitest")].Reporter;
