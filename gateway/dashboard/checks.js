// Shows the checks of a patch and the stages of a promotion, which have the same form: a name, a
// verdict, a detail in words, and evidence that unfolds beneath them.
import { h } from "./dom.js";
import { placeOf } from "./findings.js";
import { words } from "./format.js";
import { badge, facts, link, table } from "./parts.js";

const IN_THE_DIFF = ["missed", "missed_removed", "survivors"];
const IN_THE_FINDINGS = ["findings", "reasons", "differences"];

const isRecord = (value) => value?.constructor === Object;

/** Shows any check's evidence: an object as labels and values, and a list of objects as a table. */
function evidence(value, key) {
  if (value === null || value === undefined) return null;
  if (key === "job") return link("runs", value);
  if (key === "outcome") return badge(value);
  if (Array.isArray(value) && isRecord(value[0])) {
    const keys = [...new Set(value.flatMap(Object.keys))];
    const column = (each) => [words(each), (row) => evidence(row[each], each)];
    return table(value, Object.fromEntries(keys.map(column)));
  }
  if (Array.isArray(value))
    return value.length > 0 && value.map((item) => h("div", evidence(item)));
  if (!isRecord(value))
    return h("span.message", typeof value === "string" ? value : JSON.stringify(value));
  const fact = ([name, inner]) => [words(name), evidence(inner, name)];
  return facts(Object.fromEntries(Object.entries(value).map(fact)));
}

function brief(finding) {
  const { number, message } = finding;
  return h("p.message", h("strong", number, ". "), h("code", placeOf(finding)), " ", message);
}

/** A check that failed or waits starts unfolded. `findings` are those of all the checks. */
export function check({ name, verdict, detail, evidence: given }, findings) {
  const own = findings.filter((each) => each.check === name);
  const elsewhere = [...IN_THE_DIFF, ...(own.length > 0 ? IN_THE_FINDINGS : [])];
  const rest = Object.entries(given).filter(([key]) => !elsewhere.includes(key));
  const isFinding = (line) => own.some((each) => line.startsWith(`${placeOf(each)}: `));
  const summary = detail.split("\n").filter((line) => !isFinding(line));
  const found = evidence(Object.fromEntries(rest));
  return h(
    "details.stage",
    { open: ["failed", "waiting"].includes(verdict) && name !== "approval" },
    h(
      "summary",
      badge(verdict),
      h("strong", words(name)),
      h("span.faint.message", summary.join("\n")),
    ),
    own.map(brief),
    found.firstChild ? found : own.length === 0 && h("p.faint", "There is no more to it."),
  );
}
