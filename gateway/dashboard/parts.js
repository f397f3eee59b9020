// The components that the pages share, such as badges, cards, tables and listings of code.
import { path } from "./api.js";
import { fill, h, reveal } from "./dom.js";
import { plural, words } from "./format.js";

const LINES_AT_FIRST = 2000;
/** A tone is the CSS class that colours a badge. Each lists the states that have it. */
const TONES = {
  good: "ok passed promoted verified accepted ready healthy serving built landed",
  bad: "error timeout memory violation crashed lost failed failing quarantined invalid degraded \
        troubled silent service_failed restart_storm memory_growth reverted landing_failed \
        state_lost remote_troubled rolled_back failed_probation",
  wait: "awaiting_approval approval_needed waiting draining auto-generated on_probation \
         probation_doubt",
  busy: "running queued inspecting sandbox creating testing",
};

export function toneOf(word) {
  return Object.keys(TONES).find((tone) => TONES[tone].split(" ").includes(word)) ?? "plain";
}

export function badge(word, tone = toneOf(word)) {
  return word && h(`span.badge.${tone}`, words(word));
}

/** Shows a patch's verdict. "Rejected" is bad for a patch, though it is neutral for a run. */
export function verdictBadge(verdict) {
  return verdict === "rejected" ? badge(verdict, "bad") : badge(verdict ?? "running");
}

/** link("runs", 7) leads to #/runs/7. */
export function link(section, key, text = key) {
  return h("a", { href: path`#/${section}/${key}` }, text);
}

/** Shows one of the fleet's messages, with whatever is between backquotes set as code. */
export function prose(message) {
  return message.split("`").map((part, place) => (place % 2 ? h("code", part) : part));
}

/** Shows the names of tests or files, one on each line. It gives false if there are none. */
export function names(all) {
  return all?.length > 0 && all.map((name) => h("div", h("code", name)));
}

export function heading(title, { beside, below, actions } = {}) {
  document.title = reveal(`${title} · Reflex Fleet`);
  return h(
    "header.heading",
    h("div", h("div.row", h("h1", title), beside), below && h("p.faint", below)),
    actions && h("div.row", actions),
  );
}

export function card(title, ...content) {
  return h("section.card", title && h("h2", title), content);
}

export function empty(title, advice) {
  return h("div.empty", h("strong", title), advice && h("p", prose(advice)));
}

export function notice(tone, message) {
  return message && h(`p.notice.${tone}`, prose(message));
}

export function problem(error, isTryingAgain = false) {
  const message = error.message[0].toUpperCase() + error.message.slice(1);
  return h(
    "p.notice.bad",
    { role: "alert" },
    prose(message),
    isTryingAgain && h("span.faint", " Trying again…"),
  );
}

/** Shows a row of headline figures. Each is [label, value], with perhaps a remark as a third
 * item. */
export function figures(...all) {
  const figure = ([label, value, remark]) =>
    h("div.card", h("dt", label), h("dd", value), remark && h("dd.faint", remark));
  return h("dl.figures", all.map(figure));
}

/** Shows an object as a list of labels and values, and leaves out the values that are empty. */
export function facts(all) {
  const given = Object.entries(all).filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([label, value]) => [h("dt", label), h("dd", value)]),
  );
}

/** Shows a table, or `ifEmpty` if there are no rows. `columns` maps each title to a function that
 * makes a row's cell. A column whose title begins with ">" is aligned right, and one whose title
 * ends in "?" is left out of a narrow window. */
export function table(rows, columns, ifEmpty) {
  if (rows.length === 0) return ifEmpty;
  const all = Object.entries(columns);
  const classes = (title) =>
    (title[0] === ">" ? ".right" : "") + (title.endsWith("?") ? ".wide" : "");
  const head = ([title]) => h(`th${classes(title)}`, { scope: "col" }, title.replace(/[>?]/g, ""));
  const line = (row) =>
    h(
      "tr",
      all.map(([title, cell]) => h(`td${classes(title)}`, cell(row))),
    );
  return h(
    "div.scroll",
    h("table", h("thead", h("tr", all.map(head))), h("tbody", rows.map(line))),
  );
}

export function trustMeter(score) {
  const meter = h("meter", { min: 0, max: 100, low: 30, high: 60, optimum: 100, value: score });
  return h("label.trust", meter, score);
}

/** `marks` has a further class for some lines, and `notes` has elements to show under some. Both
 * are maps by the line's index. A note is shown even while its line is not. */
function lines(kind, text, styleOf, { marks = new Map(), notes = new Map() } = {}) {
  const all = text.replace(/\n$/, "").split("\n");
  const block = h(`pre.lines.${kind}`, { tabindex: 0 });
  const show = (count) => {
    const rest = all.length - count;
    const row = (line, index) => [
      h(`span${styleOf(line)}${marks.has(index) ? `.${marks.get(index)}` : ""}`, line, "\n"),
      notes.get(index),
    ];
    fill(
      block,
      all.slice(0, count).map(row),
      rest > 0 &&
        h("button.more", { onclick: () => show(count * 10) }, `${plural(rest, "more line")}: show`),
      [...notes].map(([index, note]) => index >= count && note),
    );
  };
  show(LINES_AT_FIRST);
  return block;
}

export function source(text) {
  return lines("source", text, () => "");
}

/** Shows one of a reply's `files`, whose content is text or else an object with its base64. */
export function fileCard([name, content]) {
  return card(name, typeof content === "string" ? source(content) : empty("Binary data"));
}

export function diff(text, beside) {
  const styles = { "+": ".added", "-": ".removed", "@": ".hunk" };
  const styleOf = (line) =>
    /^(diff |index |--- (a\/|\/dev)|\+\+\+ (b\/|\/dev))/.test(line)
      ? ".file"
      : (styles[line[0]] ?? "");
  return text ? lines("diff", text, styleOf, beside) : empty("The source is the same");
}

export function json(value) {
  return lines("json", JSON.stringify(value, null, 2), () => "");
}

/** Shows a piece of a log, without the escape sequences that colour it in a terminal. */
export function logText(stream, text) {
  // eslint-disable-next-line no-control-regex
  return h(`span.${stream}`, text.replace(/\x1b\[[\d;]*m/g, ""));
}
