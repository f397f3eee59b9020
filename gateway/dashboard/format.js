// Formats numbers, sizes, times and commits. A value that is null or undefined becomes a dash.
import { h } from "./dom.js";

const known = (write) => (value) => (value === null || value === undefined ? "–" : write(value));
const round = (value, options) =>
  value.toLocaleString("en", { maximumSignificantDigits: 3, ...options });

export const count = known((value) => value.toLocaleString("en"));
export const number = known(round);
export const signed = known((value) => round(value, { signDisplay: "exceptZero" }));
export const words = known((name) => name.replaceAll("_", " "));

export const duration = known((ms) => {
  if (ms < 1000) return `${round(ms)} ms`;
  if (ms < 120e3) return `${round(ms / 1000)} s`;
  return ms < 7200e3 ? `${Math.round(ms / 60e3)} min` : `${round(ms / 3600e3)} h`;
});

export const bytes = known((size) =>
  size < 2 ** 30 ? `${round(size / 2 ** 20)} MiB` : `${round(size / 2 ** 30)} GiB`,
);

export const commit = known((hash) => h("code", { title: hash }, hash.slice(0, 12)));

export function plural(amount, noun, nouns = `${noun}s`) {
  return `${count(amount)} ${amount === 1 ? noun : nouns}`;
}

export function clock(time) {
  return new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
}

function age(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60e3);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ago` : new Date(time).toLocaleDateString();
}

export const ago = known((time) =>
  h("time", { datetime: time, title: new Date(time).toLocaleString() }, age(time)),
);

export function refreshAges() {
  for (const time of document.querySelectorAll("time")) time.textContent = age(time.dateTime);
}
