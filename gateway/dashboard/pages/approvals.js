// The page that lists what waits for a person, and the buttons with which the pages of a promotion,
// a patch and a run decide on it.
import { path, post } from "../api.js";
import { ask, field, reasonField } from "../dialog.js";
import { h } from "../dom.js";
import { ago } from "../format.js";
import { badge, card, empty, heading, link, table } from "../parts.js";

const SECTIONS = { promotion: "promotions", patch: "patches", run: "runs" };
const CLASSES = {
  trusted: "trusted: runs for any token",
  restricted: "restricted: each run waits for a person",
  "admin-only": "admin-only: runs for admins",
};

function classField(asked = "restricted") {
  const option = ([value, text]) => h("option", { value, selected: value === asked }, text);
  const choose = !CLASSES[asked] && h("option", { value: "" }, `Choose one: it is ${asked}`);
  const select = h(
    "select",
    { name: "class", required: true },
    choose,
    Object.entries(CLASSES).map(option),
  );
  return field("Class", select);
}

/** Makes the Deny and Approve buttons. Only a promotion has a `classification`. */
export function decision(view, kind, id, classification) {
  if (!view.mayOperate)
    return h("span.faint", "An operator must decide; you are signed in as a bot.");
  const button = (verb, tone, fields) => {
    const act = (given) => post(path`v1/approvals/${id}/${verb.toLowerCase()}`, given);
    const open = () =>
      ask({
        title: `${verb} ${kind} ${id}?`,
        fields: [fields?.(), reasonField()],
        verb,
        tone,
        act,
      });
    return h(`button.${tone}`, { onclick: open }, verb);
  };
  return [
    button("Deny", "danger"),
    button(
      "Approve",
      "primary",
      () => kind === "promotion" && classField(classification ?? undefined),
    ),
  ];
}

/** Makes the button with which an admin overrules a rejected patch or a failed promotion. That
 * counts as an approval too, so for a promotion it also asks for the class. */
export function overruleButton(view, kind, id, classification) {
  const open = () =>
    ask({
      title: `Overrule the checks of ${kind} ${id}?`,
      about: "This approves it. Checks that it had not reached then run, and may fail or wait.",
      fields: [
        kind === "promotion" && classField(classification ?? undefined),
        reasonField({ required: true }),
      ],
      verb: "Overrule",
      tone: "danger",
      act: (given) => post(path`v1/approvals/${id}/approve`, { ...given, force: true }),
    });
  return view.isAdmin && h("button.danger", { onclick: open }, "Overrule");
}

function inbox(requests) {
  const subject = (each) =>
    each.bot ? `A patch of ${each.bot}` : `${each.reflex} ${each.version}`;
  const columns = {
    Request: (each) => link(SECTIONS[each.kind], each.id, subject(each)),
    Kind: (each) => badge(each.kind),
    "Asked by?": (each) => each.requested_by,
    ">Asked": (each) => ago(each.requested_at),
  };
  const advice = "Promotions, patches and restricted runs that need a person appear here.";
  return table(requests, columns, empty("Nothing waits for you", advice));
}

export function approvalsPage(view) {
  return [
    heading("Approvals", { below: "Oldest first. Open one for its diff and its evidence." }),
    card(null, view.liveList("v1/approvals", "requests", inbox)),
  ];
}
