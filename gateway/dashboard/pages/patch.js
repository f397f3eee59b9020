// The page of one patch: its verdict, its checks, its measures against the bot's thresholds, its
// landing, and its diff.
import { get, path } from "../api.js";
import { check } from "../checks.js";
import { h } from "../dom.js";
import { markedDiff } from "../findings.js";
import { ago, commit, number, signed } from "../format.js";
import { badge, card, facts, heading, link, names, notice, table, verdictBadge } from "../parts.js";
import { decision, overruleButton } from "./approvals.js";
import { isOpen, landingBadge, landingButton, landingCard, landingRights } from "./landing.js";

/** The measures for which a bot has thresholds. The bots' pages show them too. */
export const MEASURES = [
  { title: "ROI", key: "roi", threshold: "roi_drop", breach: "≤" },
  { title: "Errors", key: "errors", threshold: "error_increase", breach: "≥" },
  { title: "Test failures", key: "test_failures", threshold: "test_failure_increase", breach: ">" },
];

/** Shows how a patch or a reading changed a measure, marked if that breached the threshold. */
export function change(judged, { key, threshold }) {
  const delta = judged?.delta?.[key];
  return judged?.breaches?.includes(threshold) ? badge(signed(delta), "bad") : signed(delta);
}

function measures(patch) {
  return table(MEASURES, {
    Measure: ({ title }) => title,
    ">Before?": ({ key }) => number(patch.before?.[key]),
    ">After?": ({ key }) => number(patch.after?.[key]),
    ">Change": (measure) => change(patch, measure),
    ">Breach at": ({ threshold, breach }) => `${breach} ${signed(patch.thresholds[threshold])}`,
  });
}

function base({ base_chosen_by, base_commit }) {
  if (base_chosen_by !== "branch")
    return `a tree that ${base_chosen_by === "bot" ? "the bot" : "an operator"} chose`;
  return base_commit ? [commit(base_commit), " on the branch"] : "the branch's tip, once fetched";
}

function about(patch) {
  const job = ({ id, purpose }) => link("runs", id, badge(purpose));
  return facts({
    Bot: link("bots", patch.bot),
    Submitted: [ago(patch.submitted_at), " by ", patch.submitted_by],
    Project: patch.project,
    Base: base(patch),
    "Retest of": patch.retest_of && link("patches", patch.retest_of),
    Strategy: patch.strategy,
    Scrutiny: patch.scrutiny,
    Task: patch.task,
    "Decided by": patch.decided_by && [patch.decided_by, patch.forced && ", with force"],
    Reason: patch.reason,
    Fixed: names(patch.fixed),
    "New failures": names(patch.new_failures),
    "New errors": names(patch.new_errors),
    Flaky: names(patch.flaky),
    "Removed tests": names(patch.removed_tests),
    "Renamed tests": names(Object.entries(patch.renamed_tests ?? {}).map((it) => it.join(" → "))),
    Jobs: patch.jobs?.length > 0 && h("div.row", patch.jobs.map(job)),
  });
}

function changes(view, id) {
  const render = (patch) =>
    card(
      "Diff",
      patch.diff === null
        ? notice("plain", "It is no longer kept.")
        : markedDiff(view, patch.diff, patch, patch.hunks ?? []),
    );
  return view.live(() => get(path`v1/patches/${id}`, { with_diff: true }), render, null);
}

const waits = (patch) => patch.verdict === "awaiting_approval";

function actions(view, patch, rights) {
  return [
    landingButton(view, patch, rights),
    waits(patch) && decision(view, "patch", patch.id),
    patch.verdict === "rejected" && overruleButton(view, "patch", patch.id),
  ];
}

export function patchPage(view, id) {
  // The diff is fetched again only when there is more to show beside it.
  const diffs = {};
  const render = ({ patch, rights }) => [
    heading(`Patch ${id}`, {
      beside: [verdictBadge(patch.verdict), patch.revert && landingBadge(patch.revert)],
      actions: actions(view, patch, rights),
    }),
    notice("bad", patch.held_by),
    patch.reasons?.map((reason) =>
      notice(waits(patch) ? "wait" : patch.verdict === "accepted" ? "plain" : "bad", reason),
    ),
    patch.warnings?.map((warning) => notice("wait", warning)),
    patch.landing && h("div.grid", landingCard(patch.landing), landingCard(patch.revert)),
    h("div.grid", card("About", about(patch)), card("Against its thresholds", measures(patch))),
    patch.checks.length > 0 && card("Checks", patch.checks.map((it) => check(it, patch.findings))),
    patch.details?.map(({ name, detail }) => card(name, h("pre", { tabindex: 0 }, detail))),
    (diffs[JSON.stringify([patch.findings, patch.verdict === null])] ??= changes(view, id)),
  ];
  const load = async () => {
    const patch = await get(path`v1/patches/${id}`);
    return { patch, rights: await landingRights(view, patch) };
  };
  // A decided patch is still watched, since somebody may overrule, land or revert it.
  const every = ({ patch }) =>
    !patch.verdict || waits(patch) || isOpen(patch.landing) || isOpen(patch.revert) ? 1000 : 5000;
  return view.live(load, render, every);
}
