// The page that lists the fleet's notifications, and says which could not be delivered.
import { h } from "../dom.js";
import { ago } from "../format.js";
import { badge, card, empty, heading, link, prose, table } from "../parts.js";

const PATCH_EVENTS = ["patch_decided", "landed", "landing_failed"];

function subject({ event, reflex, bot, subject_id }) {
  if (PATCH_EVENTS.includes(event)) return link("patches", subject_id, `Patch ${subject_id}`);
  if (event === "remote_troubled") return h("a", { href: "#/landing" }, "Landing");
  if (event === "approval_needed") return h("a", { href: "#/approvals" }, "Approvals");
  return bot ? link("bots", bot) : reflex && link("reflexes", reflex);
}

function notificationsTable(notifications) {
  const columns = {
    "Event?": (each) => badge(each.event),
    Message: (each) => [
      prose(each.message),
      each.undelivered && h("div.faint", `Not delivered: ${each.undelivered}`),
    ],
    "See?": subject,
    ">When?": (each) => ago(each.made_at),
  };
  const advice = "Promotions, quarantines, builds and degraded bots are told of here.";
  return table(notifications, columns, empty("All is quiet", advice));
}

export function notificationsPage(view) {
  return [
    heading("Notifications", { below: "Newest first." }),
    card(null, view.liveList("v1/notifications", "notifications", notificationsTable)),
  ];
}
