// The page that lists the latest runs. Other pages use its table too.
import { h } from "../dom.js";
import { ago, bytes, duration, signed } from "../format.js";
import { badge, card, empty, heading, link, table } from "../parts.js";

export function runsTable(runs) {
  const columns = {
    Run: (run) => link("runs", run.id),
    Reflex: (run) => [link("reflexes", run.reflex), " ", h("span.faint.wide", run.version)],
    Outcome: (run) => [badge(run.outcome ?? run.state), " ", h("span.faint.wide", run.error_type)],
    ">Time?": (run) => duration(run.wall_ms),
    ">Memory?": (run) => bytes(run.memory_peak_bytes),
    ">Trust?": (run) => signed(run.trust_delta),
    ">Submitted?": (run) => ago(run.submitted_at),
  };
  return table(runs, columns, empty("Nothing has run yet", "Try `reflex sandbox run NAME`."));
}

export function runsPage(view) {
  return [
    heading("Runs", { below: "Newest first." }),
    card(null, view.liveList("v1/runs", "runs", runsTable)),
  ];
}
