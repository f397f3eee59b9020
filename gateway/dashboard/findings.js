// Shows what the checks of evidence have found, beside the diff of a patch or a promotion. The
// margin marks the lines that no test ran and those that a mutant survived in, and each finding
// comes under its line, with its ready test and a button that replays it.
import { get, path, post } from "./api.js";
import { fill, h } from "./dom.js";
import { badge, diff, facts, link, problem, prose } from "./parts.js";

const HEADER = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const FILE_HEADER = /^(?:--- a|\+\+\+ b)\/(.*)\t/;
const WAIT_S = 20;

export function placeOf({ path: file, line }) {
  return line ? `${file}:${line}` : file;
}

function replayed({ id, reproduces, call, before, after, error }) {
  const code = (text) => text && h("pre", text);
  const verdict = error
    ? badge("could not be replayed", "bad")
    : badge(reproduces ? "reproduces" : "does not reproduce", reproduces ? "wait" : "plain");
  return facts({
    Replay: h("div.row", verdict, link("runs", id, `job ${id}`)),
    Call: code(call),
    Before: code(before),
    After: code(after),
    Error: error,
  });
}

function replayButton(view, subject, number, result) {
  const replay = async () => {
    if (result.ariaBusy === "true") return;
    result.ariaBusy = "true";
    fill(result, h("p.loading", "Replaying…"));
    try {
      const { ids } = await post("v1/replays", { subject_id: subject, finding: number });
      let found;
      do found = await get(path`v1/replays/${ids[0]}`, { wait: WAIT_S });
      while (found.reproduces === null && found.error === null && !view.signal.aborted);
      fill(result, replayed(found));
    } catch (error) {
      fill(result, problem(error));
    }
    result.ariaBusy = "false";
  };
  return h("button", { onclick: replay }, "Replay");
}

function readyTest(text) {
  const code = h("pre", { tabindex: 0 }, text);
  // A page that is served by plain HTTP has no clipboard, so there the text is only selected.
  const copy = async ({ target }) => {
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      target.textContent = "Selected: copy it with the keyboard";
    }
  };
  return h(
    "details",
    h("summary", "If the change is meant, this test claims it"),
    h("div.stack", code, h("div.row", h("button", { onclick: copy }, "Copy"))),
  );
}

function findingCard(view, subject, finding) {
  const result = h("div", { role: "status" });
  return h(
    "div.finding.wait",
    h(
      "div.row",
      h("strong", `Finding ${finding.number}`),
      badge(finding.check, "wait"),
      h("code.faint", placeOf(finding)),
      replayButton(view, subject, finding.number, result),
    ),
    h("p.message", finding.message),
    h("p.faint.message", prose(finding.advice)),
    finding.test && readyTest(finding.test),
    result,
  );
}

/** Returns the place of each line of a diff: its file, and its number on the old and the new side.
 * `hunks` says where a patch's hunks lie. A promotion has none, since its diff has the true
 * numbers. Its evidence names each file by its place in a workspace's sandbox. */
function placesOf(text, hunks) {
  let file, old, fresh;
  const side = (line, count = 1) => ({ line: Number(line ?? 0), left: Number(count) });
  const take = (it) => (it.left--, it.line && it.line++);
  return text.split("\n").map((line, index) => {
    const header = line.match(HEADER);
    if (header) {
      const hunk = hunks?.find(({ row }) => row === index + 1);
      if (hunks) file = hunk?.path ?? "";
      old = side(hunks ? hunk?.old : header[1], header[2]);
      fresh = side(hunks ? hunk?.new : header[3], header[4]);
    }
    const isInHunk = old?.left > 0 || fresh?.left > 0;
    const named = !hunks && !isInHunk && line.match(FILE_HEADER);
    if (named) file = `reflexes/sandbox/${named[1]}`;
    if (header || line[0] === "\\" || !isInHunk) return {};
    return { file, old: line[0] !== "+" && take(old), line: line[0] !== "-" && take(fresh) };
  });
}

/** Shows a diff with the evidence of `subject`, which is a patch or a promotion, beside it. */
export function markedDiff(view, text, subject, hunks) {
  const checks = subject.checks ?? subject.stages;
  const listed = (name, key) => checks.find((it) => it.name === name)?.evidence[key] ?? [];
  const places = placesOf(text, hunks);
  const isIn = (place, item) => place.file === item.path;
  const rowOf = (item, side = "line") =>
    places.findIndex((place) => place[side] === item.line && isIn(place, item));
  const marks = new Map();
  const notes = new Map();
  const note = (row, node) => notes.set(row, [...(notes.get(row) ?? []), node]);

  for (const survivor of listed("mutation", "survivors")) {
    const row = rowOf(survivor);
    const tellsOfIt = (it) =>
      placeOf(it) === placeOf(survivor) && it.message.includes(survivor.change);
    marks.set(row, "survived");
    if (row >= 0 && !subject.findings.some(tellsOfIt))
      note(row, h("div.note", "survives: ", survivor.change));
  }
  for (const each of listed("coverage", "missed")) marks.set(rowOf(each), "missed");
  // Once a promotion has ended, its diff may be from another version than it was compared with.
  if (hunks || subject.state === "awaiting_approval")
    for (const each of listed("coverage", "missed_removed"))
      marks.set(rowOf(each, "old"), "missed");
  marks.delete(-1);

  // A finding whose line the diff leaves out comes where that line would be, or else at the end.
  const rest = [];
  for (const finding of subject.findings) {
    const isOwn = (place) => place.line && isIn(place, finding);
    const next = places.findIndex((place) => isOwn(place) && place.line >= finding.line);
    const row = next < 0 ? places.findLastIndex(isOwn) : next - (places[next].line > finding.line);
    const card = findingCard(view, subject.id, finding);
    if (row < 0) rest.push(card);
    else note(row, card);
  }
  const legend = (mark, words) =>
    [...marks.values()].includes(mark) && h(`span.legend.${mark}`, words);
  return [
    marks.size > 0 &&
      h(
        "div.row.faint",
        legend("missed", "No test ran this line."),
        legend("survived", "The tests miss a fault that was planted in this line."),
      ),
    diff(text, { marks, notes }),
    rest,
  ];
}
