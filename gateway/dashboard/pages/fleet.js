// The first page: the queue, the workers, charts of the jobs that have ended, and the latest runs.
import { get } from "../api.js";
import { bars, lines } from "../charts.js";
import { h } from "../dom.js";
import { ago, clock, count, duration, plural } from "../format.js";
import { badge, card, empty, figures, heading, notice, table } from "../parts.js";
import { runsTable } from "./runs.js";

// For each span of time that the charts can show, the seconds in one of their 60 steps.
const SPANS = { "10 minutes": 10, "1 hour": 60, "2 hours": 120 };
const WORKERS_SHOWN = 100;

const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);

function summary(status, metrics, steps) {
  const ready = status.workers.filter((worker) => worker.state === "ready");
  const queued = metrics.queue.find((row) => row.state === "queued");
  const [ok, failed, other] = ["ok", "failed", "other"].map((key) => sum(steps, key));
  return figures(
    ["Running", count(status.running), `of ${plural(sum(ready, "slots"), "slot")}`],
    [
      "Queued",
      count(status.queued),
      queued.jobs ? `oldest ${duration(queued.oldest_s * 1e3)}` : "none",
    ],
    ["Ended", count(ok + failed + other), `${count(failed)} failed`],
    ["Workers", count(ready.length), `ready, of ${count(status.workers.length)}`],
    ["Approvals", count(sum(metrics.approvals, "requests")), "wait for a person"],
  );
}

function charts(points) {
  const name = (step) => clock(step.at);
  const outcomes = [
    { label: "ok", tone: "good", of: (step) => step.ok },
    { label: "failed", tone: "bad", of: (step) => step.failed },
    { label: "other", tone: "plain", of: (step) => step.other },
  ];
  const times = [
    { label: "in the cell", tone: "busy", of: (step) => step.wall_ms },
    { label: "in the queue", tone: "wait", of: (step) => step.wait_ms },
  ];
  return h(
    "div.grid",
    bars({ title: "Jobs ended", points, series: outcomes, name, write: count }),
    lines({ title: "Mean time", points, series: times, name, write: duration }),
  );
}

function workers(all) {
  const columns = {
    Worker: (worker) => [worker.name, worker.trouble && h("div.faint", worker.trouble)],
    State: (worker) => badge(worker.state),
    ">Jobs": (worker) => `${worker.jobs} of ${count(worker.slots)}`,
    "Labels?": (worker) => worker.labels.join(", ") || "–",
    "Isolation?": (worker) => h("span.faint", worker.isolation),
    ">Seen?": (worker) => ago(worker.seen_at),
  };
  const advice = "Jobs will wait until one joins. `reflex worker enroll` adds a host.";
  return card(
    "Workers",
    table(all.slice(0, WORKERS_SHOWN), columns, empty("No worker is connected", advice)),
    all.length > WORKERS_SHOWN && notice("plain", "There are more; `reflex worker list` has all."),
  );
}

export function fleetPage(view) {
  const options = Object.entries(SPANS).map(([text, value]) => h("option", { value }, text));
  const span = h("select", { onchange: () => view.refresh() }, options);
  const load = () =>
    Promise.all([
      get("v1/fleet"),
      get("v1/fleet/metrics"),
      get("v1/fleet/activity", { step_s: span.value }),
      get("v1/runs", { limit: 5 }),
    ]);
  const render = ([status, metrics, { steps }, { runs }]) => [
    status.troubles.map((trouble) => notice("bad", trouble)),
    summary(status, metrics, steps),
    charts(steps),
    workers(status.workers),
    card("Latest runs", runsTable(runs)),
  ];
  return [
    heading("Fleet", { actions: h("label.row.faint", "The last", span) }),
    view.live(load, render, 2000),
  ];
}
