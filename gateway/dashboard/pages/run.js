// The page of one run or other job: its inputs, its result, its files, and its log as it grows.
import { download, events, get, path, post } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { ago, bytes, count, duration, signed } from "../format.js";
import { badge, card, facts, heading, json, link, logText, notice } from "../parts.js";
import { decision } from "./approvals.js";

/** Appends the run's output to `log` until the run ends, and resumes after a lost connection. */
async function follow(view, id, log) {
  for (let after = ""; !view.signal.aborted; await view.pause(1000)) {
    try {
      for await (const batch of events(path`v1/runs/${id}/events?after=${after}`, view.signal)) {
        const isAtEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
        for (const event of batch) {
          after = event.id;
          if (event.name === "restart") log.append(h("span.faint", "\nThe run started again.\n"));
          else if (event.text) log.append(logText(event.name, event.text));
        }
        if (isAtEnd) log.scrollTop = log.scrollHeight;
        if (batch.at(-1)?.name === "end") return;
      }
    } catch (error) {
      // A lasting error is not shown here, since the rest of the page meets it too and shows it.
      if (error.isTransient === false) return;
    }
  }
}

function actions(view, run) {
  const cancel = () =>
    ask({
      title: `Cancel run ${run.id}?`,
      about: "Its reflex loses no trust.",
      verb: "Stop it",
      tone: "danger",
      act: () => post("v1/runs/cancel", { ids: [run.id] }),
    });
  if (run.state === "awaiting_approval") return decision(view, "run", run.id);
  return !run.outcome && h("button", { onclick: cancel }, "Cancel run");
}

function about(run, submission) {
  const file = (name) =>
    h("button", { onclick: () => download(path`v1/runs/${run.id}/files/${name}`, name) }, name);
  return facts({
    Reflex: run.reflex && [link("reflexes", run.reflex), " ", run.version],
    Kind: submission.verified ? "a verified run" : submission.kind,
    Submitted: [ago(submission.submitted_at), " by ", submission.submitted_by],
    Environment: run.env,
    Needs:
      !run.outcome && submission.needs.length > 0 && `a worker with ${submission.needs.join(", ")}`,
    Worker: run.worker,
    Attempts: run.attempts > 1 && run.attempts,
    Time:
      run.metrics.wall_ms &&
      `${duration(run.metrics.wall_ms)}, ${duration(run.metrics.cpu_ms)} CPU`,
    Memory: run.metrics.memory_peak_bytes ? bytes(run.metrics.memory_peak_bytes) : null,
    Tokens: run.metrics.tokens ? count(run.metrics.tokens) : null,
    Trust: run.trust.delta ? `${run.trust.score} (${signed(run.trust.delta)})` : null,
    Files: run.files.length > 0 && h("div.row", run.files.map(file)),
  });
}

/** Returns the word for the run's badge. A job whose tests fail still has the outcome "ok", since
 * it ran to its end, so a job with tests is shown as passed or failed. */
function shownState(run) {
  if (run.outcome !== "ok" || run.passed === undefined) return run.outcome ?? run.state;
  return run.passed ? "passed" : "failed";
}

export function runPage(view, id) {
  const log = h("pre.log", { tabindex: 0, role: "log", "aria-label": "What the run printed" });
  const logCard = card("Log", log);
  const load = () => Promise.all([get(path`v1/runs/${id}`), get(path`v1/runs/${id}/submission`)]);
  const render = ([run, submission]) => {
    logCard.hidden = false;
    log.dataset.ifEmpty = run.outcome ? "It printed nothing." : "Nothing yet…";
    return [
      heading(`Run ${id}`, {
        beside: badge(shownState(run)),
        actions: actions(view, run),
      }),
      shownState(run) === "failed" && notice("bad", run.reason),
      run.warnings.map((warning) => notice("wait", warning)),
      h("div.grid", card("About", about(run, submission)), card("Inputs", json(submission.inputs))),
      run.error &&
        card(
          run.error.type,
          h("p.message", run.error.message),
          run.error.traceback && h("pre", { tabindex: 0 }, run.error.traceback),
        ),
      run.outcome === "ok" && card("Output", json(run.output)),
    ];
  };
  logCard.hidden = true;
  follow(view, id, log).then(() => view.refresh());
  return [view.live(load, render, ([run]) => (run.outcome ? null : 1000)), logCard];
}
