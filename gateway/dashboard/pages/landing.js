// The page of each project's queue and of the latest landings, and the parts with which a patch's
// page shows its landing, and asks for, cancels or reverts one.
import { get, path, post, remove } from "../api.js";
import { ask, field, reasonField } from "../dialog.js";
import { h } from "../dom.js";
import { ago, commit, plural } from "../format.js";
import {
  badge,
  card,
  empty,
  facts,
  heading,
  link,
  names,
  notice,
  prose,
  table,
  toneOf,
} from "../parts.js";

const WAITS_FOR = {
  tip: "the branch's tip",
  verdict: "its verdict",
  approval: "a person's approval",
  export: "its changed files",
  candidate: "its turn to be tested",
  tests: "its tests",
  ahead: "those ahead of it",
  push: "the push",
  bisection: "the search for what it clashes with",
};
const NAMES_MAX = 3;

export const isOpen = (landing) => landing?.finished_at === null;

/** A revert that has landed reads as "reverted". */
export function landingBadge({ state, is_revert, is_rewound }) {
  if (is_rewound) return badge(is_revert ? "revert rewound" : "rewound", "bad");
  if (!is_revert) return badge(state);
  return state === "landed" ? badge("reverted") : badge(`revert ${state}`, toneOf(state));
}

function waitsFor({ id, retest, waits_for }) {
  const what = WAITS_FOR[waits_for] ?? waits_for;
  return waits_for === "approval" ? link("patches", retest ?? id, what) : what;
}

function clash({ clashed_with, clash_commit }) {
  if (clashed_with) return link("patches", clashed_with, `patch ${clashed_with}`);
  return clash_commit && ["commit ", commit(clash_commit)];
}

const PATCH_COLUMNS = {
  Patch: (each) => link("patches", each.id),
  "Subject?": (each) => h("div.subject", each.subject ?? "–"),
  "Bot?": (each) => each.bot,
  State: landingBadge,
};

function branchState({ branch, tip, fetched_at }) {
  if (!tip) return "Its branch has not been fetched yet";
  return [h("code", branch), " is at ", commit(tip), ", fetched ", ago(fetched_at)];
}

function waitingForTip({ waiting_patches, waiting_ci_runs }) {
  const all = [
    waiting_patches > 0 && plural(waiting_patches, "patch", "patches"),
    waiting_ci_runs > 0 && plural(waiting_ci_runs, "CI run"),
  ].filter(Boolean);
  return all.length > 0 && `. Waiting for the tip: ${all.join(" and ")}`;
}

function queueCard(queue) {
  const columns = {
    Place: (each) => each.position ?? "–",
    ...PATCH_COLUMNS,
    "Waits for": waitsFor,
    ">Asked?": (each) => ago(each.requested_at),
  };
  const unlisted = queue.length - queue.landings.length;
  return card(
    h("span.row", queue.project, queue.trouble && badge("troubled")),
    h("p.faint", branchState(queue), waitingForTip(queue)),
    queue.trouble &&
      h("p.notice.bad", prose(queue.trouble), h("span.faint", " · ", ago(queue.troubled_since))),
    table(queue.landings, columns, h("p", "The queue is empty.")),
    unlisted > 0 && h("p.faint", `And ${plural(unlisted, "more patch", "more patches")}.`),
  );
}

function queueCards({ queues }) {
  const advice = "An admin gives one a repository with `reflex project set NAME url=URL`.";
  return queues.length ? queues.map(queueCard) : card(null, empty("No project lands yet", advice));
}

function outcome(landing) {
  const listed = [...landing.tests, ...landing.paths];
  const rest = listed.length - NAMES_MAX;
  return [
    landing.commit && commit(landing.commit),
    landing.reason && h("div.message", prose(landing.reason)),
    clash(landing) && h("div", "Clashed with ", clash(landing)),
    h("div.faint.message", names(listed.slice(0, NAMES_MAX)), rest > 0 && `and ${rest} more`),
  ];
}

function landingsTable(landings) {
  const columns = {
    ...PATCH_COLUMNS,
    "Project?": (each) => each.project,
    Outcome: outcome,
    ">When?": (each) => ago(each.finished_at),
  };
  const advice = "`reflex land ID` puts an accepted patch on its project's branch.";
  return table(landings, columns, empty("Nothing has landed yet", advice));
}

export function landingPage(view) {
  const latest = { query: { state: "ended" }, rows: 20 };
  return [
    heading("Landing", { below: "Each project's branch, and what waits to land on it, in order." }),
    view.live(() => get("v1/queues"), queueCards),
    card("Latest landings", view.liveList("v1/landings", "landings", landingsTable, latest)),
  ];
}

/** Shows a patch's landing, or its revert. */
export function landingCard(landing) {
  if (!landing) return null;
  return card(
    h("span.row", landing.is_revert ? "Revert" : "Landing", badge(landing.state)),
    notice("bad", landing.held_by),
    notice(landing.state === "failed" ? "bad" : "plain", landing.reason),
    facts({
      Project: h("a", { href: "#/landing" }, landing.project),
      Asked: [ago(landing.requested_at), " by ", landing.requested_by],
      Reason: landing.revert_reason,
      Place: landing.position,
      "Waits for": waitsFor(landing),
      Retest: landing.retest && link("patches", landing.retest),
      Commit: landing.commit && h("code", landing.commit),
      "Clashed with": clash(landing),
      "Failed tests": names(landing.tests),
      Files: names(landing.paths),
      Flaky: names(landing.flaky),
      Ended: landing.finished_at && ago(landing.finished_at),
    }),
  );
}

async function mayLand(view, bot) {
  return view.mayOperate || (await get(path`v1/bots/${bot}/thresholds`)).may_land;
}

/** Finds out what the person may ask of a patch: the projects on which they may land it, and
 * whether they may cancel its landing. The broker has the last word. */
export async function landingRights(view, patch) {
  const mayCancel = isOpen(patch.landing) && (await mayLand(view, patch.bot));
  const isLandable =
    patch.verdict === "accepted" &&
    !patch.retest_of &&
    !isOpen(patch.landing) &&
    patch.landing?.state !== "landed";
  if (!isLandable || !(await mayLand(view, patch.bot))) return { mayCancel, projects: [] };
  if (patch.project) return { mayCancel, projects: [patch.project] };
  return { mayCancel, projects: (await get("v1/queues")).queues.map((each) => each.project) };
}

function landButton(id, projects) {
  const options = () => projects.map((name) => h("option", { value: name }, name));
  const open = () =>
    ask({
      title: `Land patch ${id}?`,
      about: "It is tested on the branch's tip with those ahead of it, and pushed if it passes.",
      fields: field("Project", h("select", { name: "project" }, options())),
      verb: "Land",
      act: (given) => post("v1/landings", { ...given, ids: [id] }),
    });
  return h("button.primary", { onclick: open }, "Land");
}

function cancelButton({ id, is_revert }) {
  const what = is_revert ? "revert" : "landing";
  const open = () =>
    ask({
      title: `Cancel the ${what} of patch ${id}?`,
      fields: reasonField(),
      verb: "Take it out of the queue",
      tone: "danger",
      act: (given) => remove(path`v1/landings/${id}`, { ...given, revert: is_revert }),
    });
  return h("button.danger", { onclick: open }, `Cancel ${what}`);
}

function revertButton(id) {
  const open = () =>
    ask({
      title: `Revert patch ${id}?`,
      about: "The revert goes to the front of the queue. It counts against the bot as a rejection.",
      fields: reasonField({ required: true }),
      verb: "Revert",
      tone: "danger",
      act: (given) => post(path`v1/landings/${id}/revert`, given),
    });
  return h("button.danger", { onclick: open }, "Revert");
}

/** Makes the one button, if any, that a patch's landing calls for. */
export function landingButton(view, { id, landing, revert }, { mayCancel, projects }) {
  if (projects.length > 0) return landButton(id, projects);
  if (mayCancel) return cancelButton(landing);
  if (!view.mayOperate || landing?.state !== "landed" || revert?.state === "landed") return null;
  return isOpen(revert) ? cancelButton(revert) : revertButton(id);
}
