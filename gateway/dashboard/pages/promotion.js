// The page of one promotion: its stages with their evidence, the change to the source, and its
// tests.
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { ago, words } from "../format.js";
import { badge, card, diff, facts, heading, link, notice, source, table } from "../parts.js";
import { decision } from "./approvals.js";

const isOpen = (promotion) => ["running", "awaiting_approval"].includes(promotion.state);
const isRecord = (value) => value?.constructor === Object;

/** Any stage's: records as facts, and lists of them as tables. */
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

function stage({ name, verdict, detail, evidence: given }) {
  const found = evidence(given);
  return h(
    "details.stage",
    { open: ["failed", "waiting"].includes(verdict) && name !== "approval" },
    h("summary", badge(verdict), h("strong", words(name)), h("span.faint", detail)),
    found?.firstChild ? found : h("p.faint", "There is no more to it."),
  );
}

function about(promotion) {
  const { reflex, version, decided_by: decider, reason } = promotion;
  return facts({
    Reflex: h("a", { href: path`#/reflexes/${reflex}/${version ?? ""}` }, reflex, " ", version),
    Class: badge(promotion.classification),
    Asked: [
      ago(promotion.requested_at),
      " by ",
      promotion.requested_by,
      promotion.forced && ", with force",
    ],
    Decision: decider && `${promotion.decision} by ${decider}`,
    Reason: reason,
    Summary: promotion.summary,
    "The model says": promotion.model_summary,
    "Left out": promotion.left_out && h("span.faint", promotion.left_out),
    Grants: promotion.terms?.grants?.join(", "),
    Digest: promotion.digest && h("code", promotion.digest),
  });
}

/** Shows the diff from the version that serves, since the promotion would replace that one. */
function change(view, { reflex, version, serving }) {
  const from = serving === version ? null : serving;
  return view.live(
    () => get(path`v1/reflexes/${reflex}/diff`, { version, from }),
    (found) => card(from ? `Changes from ${from}, which serves` : "Source", diff(found.diff)),
    () => null,
  );
}

function suite(view, id) {
  const file = ([name, text]) => card(name, source(text));
  return view.live(
    () => get(path`v1/promotions/${id}/tests`),
    ({ files }) => Object.entries(files).map(file),
    () => null,
  );
}

export function promotionPage(view, id) {
  let changed;
  const render = (promotion) => {
    const waits = promotion.state === "awaiting_approval" && !promotion.decision;
    return [
      heading(`Promotion ${id}`, {
        beside: badge(promotion.state),
        actions: waits && decision(view, "promotion", id, promotion.classification),
      }),
      promotion.warnings.map((warning) => notice("wait", warning)),
      card("About", about(promotion)),
      card("Stages", promotion.stages.map(stage)),
      promotion.version && (changed ??= [change(view, promotion), suite(view, id)]),
    ];
  };
  const load = () => get(path`v1/promotions/${id}`);
  return view.live(load, render, (promotion) => (isOpen(promotion) ? 700 : null));
}
