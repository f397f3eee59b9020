// The page that lists the reflexes by their trust, with a filter.
import { list } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { badge, card, empty, heading, link, notice, table, trustMeter } from "../parts.js";

// The API lists reflexes by name, so the page must load them all to sort them by trust.
const LOADED_MAX = 20000;
const SHOWN_MAX = 200;

const COLUMNS = {
  Reflex: (each) => [link("reflexes", each.name), h("div.faint.clip", each.summary)],
  Trust: (each) => trustMeter(each.trust),
  State: (each) => badge(each.state),
  "Version?": (each) => [
    each.version,
    each.serving && each.serving !== each.version && h("div.faint", `${each.serving} serves`),
  ],
  "Class?": (each) => badge(each.classification) ?? "–",
  ">Passes?": (each) => count(each.passes),
  ">Failures?": (each) => count(each.failures),
};

export function reflexesPage(view) {
  const shown = card(null);
  let all = [];
  const show = () => {
    const wanted = filter.value.trim().toLowerCase();
    const fits = (each) =>
      `${each.name} ${each.state} ${each.summary}`.toLowerCase().includes(wanted);
    const found = all.filter(fits).sort((a, b) => order.value * (a.trust - b.trust));
    const ifEmpty = all.length
      ? empty("No reflex fits that")
      : empty("No reflexes yet", "`reflex init` makes an example, and says how to run it.");
    fill(
      shown,
      table(found.slice(0, SHOWN_MAX), COLUMNS, ifEmpty),
      found.length > SHOWN_MAX &&
        notice("plain", `${plural(found.length - SHOWN_MAX, "other")}; filter to find them.`),
    );
  };
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter by name, state or summary",
    oninput: show,
  });
  const order = h(
    "select",
    { "aria-label": "Order", onchange: show },
    h("option", { value: -1 }, "Most trusted first"),
    h("option", { value: 1 }, "Least trusted first"),
  );
  const render = ({ rows, hasMore }) => {
    all = rows;
    show();
    return [hasMore && notice("wait", `These are the first ${count(LOADED_MAX)} by name.`), shown];
  };
  return [
    heading("Reflexes", { actions: [filter, order] }),
    view.live(
      () => list("v1/reflexes", "reflexes", LOADED_MAX),
      render,
      () => 3000 + all.length,
    ),
  ];
}
