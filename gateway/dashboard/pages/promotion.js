// The page of one promotion: its stages with their evidence, the change to the source, and its
// tests.
import { get, path } from "../api.js";
import { check } from "../checks.js";
import { h } from "../dom.js";
import { markedDiff } from "../findings.js";
import { ago } from "../format.js";
import { badge, card, facts, fileCard, heading, notice } from "../parts.js";
import { decision, overruleButton } from "./approvals.js";

const isOpen = (promotion) => ["running", "awaiting_approval"].includes(promotion.state);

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
    Scrutiny: promotion.scrutiny,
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
function change(view, promotion) {
  const { reflex, version, serving } = promotion;
  const from = serving === version ? null : serving;
  return view.live(
    () => get(path`v1/reflexes/${reflex}/diff`, { version, from }),
    (found) =>
      card(
        from ? `Changes from ${from}, which serves` : "Source",
        markedDiff(view, found.diff, promotion),
      ),
    () => null,
  );
}

function suite(view, id) {
  return view.live(
    () => get(path`v1/promotions/${id}/tests`),
    ({ files }) => Object.entries(files).map(fileCard),
    () => null,
  );
}

export function promotionPage(view, id) {
  // The diff is fetched again only when there is more to show beside it.
  const diffs = {};
  let tests;
  const render = (promotion) => {
    const waits = promotion.state === "awaiting_approval";
    return [
      heading(`Promotion ${id}`, {
        beside: badge(promotion.state),
        actions: waits
          ? decision(view, "promotion", id, promotion.classification)
          : promotion.state === "failed" &&
            overruleButton(view, "promotion", id, promotion.classification),
      }),
      promotion.warnings.map((warning) => notice("wait", warning)),
      card("About", about(promotion)),
      card(
        "Stages",
        promotion.stages.map((it) => check(it, promotion.findings)),
      ),
      promotion.version && [
        (diffs[JSON.stringify([promotion.findings, promotion.state === "running"])] ??= change(
          view,
          promotion,
        )),
        (tests ??= suite(view, id)),
      ],
    ];
  };
  const load = () => get(path`v1/promotions/${id}`);
  // A failed promotion is still watched, since an admin may overrule the failure.
  const every = (promotion) =>
    isOpen(promotion) ? 700 : promotion.state === "failed" ? 5000 : null;
  return view.live(load, render, every);
}
