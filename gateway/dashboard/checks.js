// Shows the checks of a patch and the stages of a promotion, which have the same form: a name, a
// verdict, a detail in words, and evidence that unfolds beneath them.
import { h } from "./dom.js";
import { words } from "./format.js";
import { badge, facts, link, table } from "./parts.js";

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

/** A check that failed or waits starts unfolded. */
export function check({ name, verdict, detail, evidence: given }) {
  const found = evidence(given);
  return h(
    "details.stage",
    { open: ["failed", "waiting"].includes(verdict) && name !== "approval" },
    h("summary", badge(verdict), h("strong", words(name)), h("span.faint.message", detail)),
    found?.firstChild ? found : h("p.faint", "There is no more to it."),
  );
}
