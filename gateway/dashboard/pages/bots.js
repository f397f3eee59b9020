// The page of all bots, each against its thresholds, and the page of one bot with its patches.
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { ago, count, signed, words } from "../format.js";
import { badge, card, empty, heading, link, table, verdictBadge } from "../parts.js";
import { MEASURES, change } from "./patch.js";

function botCard(bot) {
  const health = bot.health && badge(bot.health.breaches.length ? "degraded" : "healthy");
  const columns = {
    Measure: ({ title }) => title,
    ">Breach at": ({ threshold, breach }) => `${breach} ${signed(bot.thresholds[threshold])}`,
    ">Last patch": (measure) => change(bot.latest, measure),
    ">Last reading": (measure) => change(bot.health, measure),
  };
  return card(
    h("span.row", link("bots", bot.name), health),
    table(MEASURES, columns),
    h(
      "p.faint",
      bot.patches ? `${count(bot.accepted)} of ${count(bot.patches)} accepted` : "No patch yet",
      bot.latest && [". The last: ", link("patches", bot.latest.id, words(bot.latest.verdict))],
      bot.reported_at && [". Reported ", ago(bot.reported_at)],
    ),
  );
}

export function botsPage(view) {
  const advice = "One appears with its first `reflex patch submit`, or `reflex thresholds load`.";
  const render = (bots) =>
    bots.length ? h("div.grid", bots.map(botCard)) : card(null, empty("No bots yet", advice));
  return [
    heading("Bots", { below: "Each one's latest changes, against its thresholds." }),
    view.liveList("v1/bots", "bots", render),
  ];
}

function patchesTable(patches) {
  const measure = (each) => [`>${each.title}?`, (patch) => change(patch, each)];
  const columns = {
    Patch: (patch) => link("patches", patch.id),
    Verdict: (patch) => verdictBadge(patch.verdict),
    "Landing?": (patch) =>
      patch.retest_of
        ? link("patches", patch.retest_of, `retest of ${patch.retest_of}`)
        : (badge(patch.landing_state) ?? "–"),
    "Strategy?": (patch) => patch.strategy ?? "–",
    ...Object.fromEntries(MEASURES.map(measure)),
    ">Submitted": (patch) => ago(patch.submitted_at),
  };
  return table(patches, columns, empty("No patch yet"));
}

function thresholdsTable(thresholds) {
  return table(Object.keys(thresholds.sources), {
    Key: (key) => h("code", key),
    Value: (key) => h("span.message", JSON.stringify(thresholds[key])),
    "From?": (key) => h("span.faint", words(thresholds.sources[key])),
  });
}

export function botPage(view, name) {
  return [
    heading(name),
    card(
      "Patches",
      view.liveList(path`v1/bots/${name}/patches`, "patches", patchesTable, { rows: 20 }),
    ),
    card(
      "Thresholds",
      view.live(() => get(path`v1/bots/${name}/thresholds`), thresholdsTable),
    ),
  ];
}
