// The pages of boxes and services, which the API together calls residents: their list, and one
// resident with its charts and its log.
import { get, path, remove } from "../api.js";
import { lines } from "../charts.js";
import { ask, reasonField } from "../dialog.js";
import { h } from "../dom.js";
import { ago, bytes, clock, count, number } from "../format.js";
import {
  badge,
  card,
  empty,
  facts,
  figures,
  heading,
  link,
  logText,
  notice,
  table,
} from "../parts.js";

const titleOf = (resident) => resident.service ?? `box ${resident.id.slice(0, 8)}`;
const statusBadge = ({ status }) => (status === "running" ? badge(status, "good") : badge(status));

function residentsTable(residents, ifEmpty) {
  const columns = {
    Name: (each) => link("residents", each.id, titleOf(each)),
    "From?": (each) => h("span.faint", each.template ?? `version ${each.version}`),
    Status: statusBadge,
    "Owner?": (each) => each.owner,
    ">Calls?": (each) => count(each.calls),
    ">Errors?": (each) => count(each.errors),
    ">Memory?": (each) => bytes(each.memory_bytes),
    ">Started?": (each) => ago(each.started_at),
  };
  return table(residents, columns, ifEmpty);
}

export function residentsPage(view) {
  const none = () => empty("None is alive", "Try `reflex box create`, or `reflex service start`.");
  const list = (ifEmpty, options) =>
    view.liveList("v1/residents", "residents", (rows) => residentsTable(rows, ifEmpty()), options);
  return [
    heading("Boxes and services"),
    card("Alive", list(none)),
    card(
      "Ended",
      list(() => empty("None yet"), { query: { ended: true }, rows: 10 }),
    ),
  ];
}

function charts(points) {
  const chart = (title, key, write, unit) =>
    lines({
      title,
      points,
      series: [{ label: title.toLowerCase(), tone: "busy", of: (sample) => sample[key] }],
      name: (sample) => clock(sample.at),
      write,
      unit,
    });
  return h(
    "div.grid.thirds",
    chart("Memory", "memory_bytes", bytes, 2 ** 20),
    chart("CPU", "cpu_percent", (share) => `${number(share)}%`),
    chart("Calls so far", "calls", count),
  );
}

const isWanted = (resident) => !resident.ended_at || resident.status === "waiting";

function endButton(resident) {
  const end = () =>
    ask({
      title: `End ${titleOf(resident)}?`,
      about: "Its files and its state are lost.",
      fields: reasonField(),
      verb: "End it",
      tone: "danger",
      act: (given) => remove(path`v1/residents/${resident.id}`, given),
    });
  return h("button.danger", { onclick: end }, "End");
}

export function residentPage(view, id) {
  const render = (resident) => [
    heading(titleOf(resident), {
      beside: statusBadge(resident),
      actions: isWanted(resident) && view.mayOperate && endButton(resident),
    }),
    notice(resident.status === "failed" ? "bad" : "plain", resident.detail),
    notice("bad", resident.state_lost && `It has lost ${resident.state_lost}`),
    figures(
      ["Calls", count(resident.calls)],
      ["Errors", count(resident.errors)],
      resident.service
        ? ["Restarts", count(resident.restarts)]
        : ["CPU", `${number(resident.cpu_percent)}%`],
      ["Memory", bytes(resident.memory_bytes)],
    ),
    resident.samples.length > 0 && charts(resident.samples),
    card(
      "About",
      facts({
        Id: h("code", resident.id),
        Template: resident.template,
        Version: resident.version,
        Started: [ago(resident.started_at), " by ", resident.owner],
        "Ends at": !resident.ended_at && resident.timeout_at && clock(resident.timeout_at),
        Worker: resident.worker,
      }),
    ),
    card(
      "Log",
      h(
        "pre.log.from-end",
        { tabindex: 0, "data-if-empty": "It has printed nothing." },
        resident.logs.length > 0 &&
          h(
            "div",
            resident.logs.map(({ stream, text }) => logText(stream, text)),
          ),
      ),
    ),
  ];
  return view.live(() => get(path`v1/residents/${id}`), render, 2000);
}
