// The page of one reflex: its state, trust and runs, its versions and promotions, and its source.
import { get, list, path, post } from "../api.js";
import { lines } from "../charts.js";
import { ask, field, reasonField } from "../dialog.js";
import { h } from "../dom.js";
import { ago, bytes, count, duration, plural } from "../format.js";
import * as parts from "../parts.js";
import { runsTable } from "./runs.js";

const { badge, card, empty, link, notice, table } = parts;
const POINTS_MAX = 100;
const VERSIONS_MAX = 5000;
const PROBATION_BADGES = {
  open: "on_probation",
  checking: "on_probation",
  failed: "failed_probation",
};

/** Says what the version may reach and read, and which of its secrets nobody has set. */
function grants({ name, network_allowed: isAllowed, hosts, secrets, missing_secrets: missing }) {
  const where = isAllowed ? "in the sandbox too" : "as a verified version";
  const network = hosts?.length
    ? `This version may reach ${hosts.join(", ")}, ${where}.`
    : isAllowed && "This version is allowed the network.";
  const unset = (secret) => `${secret} is not set: reflex secret set ${secret} --reflex ${name}`;
  return [
    network && notice("wait", network),
    secrets?.length > 0 && notice("wait", `This version declares secrets: ${secrets.join(", ")}.`),
    ...(missing ?? []).map((secret) => notice("bad", unset(secret))),
  ];
}

/** Shows the version's state as a toggle. Pressing another state offers the action that leads to
 * it: a promotion, a quarantine or a release. */
function stateToggle(view, { name, version, state }, wasPromoted) {
  const apply = (verb) => (given) => post(path`v1/reflexes/${name}/${verb}`, { version, ...given });
  const ways = {
    promote: {
      title: `Promote ${name} ${version}?`,
      about: "It becomes verified only if it passes each stage, with the tests last sent for it.",
      fields: field("Summary, for the changelog", h("input", { name: "summary" })),
      verb: "Start promotion",
      act: async (given) => {
        const { id } = await post("v1/promotions", { name, version, ...given });
        location.hash = `#/promotions/${id}`;
      },
    },
    quarantine: {
      title: `Quarantine ${name} ${version}?`,
      about: "New runs of this version are refused until it is released.",
      fields: reasonField(),
      verb: "Quarantine",
      tone: "danger",
      act: apply("quarantine"),
    },
    release: {
      title: `Release ${name} ${version}?`,
      fields: reasonField(),
      verb: "Release",
      act: apply("release"),
    },
  };
  const wayTo = {
    sandbox: state === "quarantined" && !wasPromoted && ways.release,
    verified: state === "sandbox" ? ways.promote : wasPromoted && ways.release,
    quarantined: ways.quarantine,
  };
  const position = ([each, way]) => {
    const options = {
      "aria-pressed": String(each === state),
      disabled: each !== state && !(way && view.mayOperate),
      onclick: () => each === state || ask(way),
    };
    return h(`button.${parts.toneOf(each)}`, options, each);
  };
  return h(
    "div.toggle",
    { role: "group", "aria-label": "State" },
    Object.entries(wayTo).map(position),
  );
}

function charts(events, runs) {
  const ofRuns = (title, key, write, unit) =>
    lines({
      title,
      points: runs,
      series: [{ label: title.toLowerCase(), tone: "busy", of: (run) => run[key] }],
      name: (run) => `run ${run.id}`,
      toneOf: (run) => parts.toneOf(run.outcome),
      write,
      unit,
    });
  return h(
    "div.grid.thirds",
    events.length > 0 &&
      lines({
        title: "Trust",
        points: events,
        series: [{ label: "trust", tone: "busy", of: (event) => event.score }],
        name: (event) => (event.run_id ? `run ${event.run_id}` : event.cause),
        toneOf: (event) => (event.delta < 0 ? "bad" : "good"),
        write: count,
        top: 100,
      }),
    runs.length > 0 && [
      ofRuns("Time", "wall_ms", duration),
      ofRuns("Memory", "memory_peak_bytes", bytes, 2 ** 20),
    ],
  );
}

function probationNotice({ state, passes, passes_needed: needed, detail }) {
  if (state === "failed") return notice("bad", `This version failed its probation: ${detail}.`);
  const progress = `This version is on probation, and has passed ${passes} of ${needed} runs`;
  return state in PROBATION_BADGES && notice("wait", `${progress}${detail ? `; ${detail}` : ""}.`);
}

function versionsTable(versions, chosen) {
  return table(versions.toReversed(), {
    Version: ({ name, version }) =>
      h(
        "a",
        { href: path`#/reflexes/${name}/${version}`, "aria-current": String(version === chosen) },
        version,
      ),
    State: (each) => [
      [badge(each.state), " ", each.serving && badge("serving"), " "],
      badge(PROBATION_BADGES[each.probation]),
    ],
    "Author?": (each) => each.author,
    ">Passes?": (each) => count(each.passes),
    ">Failures?": (each) => count(each.failures),
    ">Stored": (each) => ago(each.created_at),
  });
}

function promotionsTable(promotions) {
  const columns = {
    Promotion: (each) => link("promotions", each.id),
    Version: (each) => each.version,
    State: (each) => badge(each.state),
    ">Asked?": (each) => ago(each.requested_at),
  };
  return table(promotions, columns, empty("Never asked for", "Press `verified` to start one."));
}

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.map((each) => JSON.stringify(each)).join(" or ");
  return schema.type ?? "any";
}

/** Lists run's parameters, which the schema has either by name or by place. */
function inputsCard(schema) {
  const byName = Object.entries(schema?.properties ?? {}).map(([title, each]) => ({
    ...each,
    title,
    isRequired: schema.required?.includes(title),
  }));
  const byPlace = (schema?.prefixItems ?? []).map((each, place) => ({
    ...each,
    isRequired: place < schema.minItems,
  }));
  const columns = {
    Name: (each) => h("code", each.title),
    Type: typeOf,
    Default: (each) =>
      each.isRequired ? h("span.faint", "required") : JSON.stringify(each.default),
    "Description?": (each) => each.description,
  };
  const rows = [...byName, ...byPlace];
  return rows.length > 0 && card("Inputs", table(rows, columns));
}

function code(view, name, version) {
  const load = async () => {
    const { rows } = await list(path`v1/reflexes/${name}/versions`, "versions", VERSIONS_MAX);
    const file = await get(path`v1/reflexes/${name}/source`, { version });
    // A version that this token may not read comes without its hash.
    const readable = rows.filter((each) => each.source_sha256);
    const from = readable[readable.findIndex((each) => each.version === file.version) - 1]?.version;
    const change =
      from && (await get(path`v1/reflexes/${name}/diff`, { version: file.version, from }));
    return { ...file, ...change, from };
  };
  const render = (file) => [
    file.from && card(`Changes from ${file.from} to ${file.version}`, parts.diff(file.diff)),
    card(`Source of ${file.version}`, parts.source(file.source)),
    Object.entries(file.files).map(parts.fileCard),
  ];
  return view.live(load, render, () => null);
}

export function reflexPage(view, name, version) {
  const route = path`v1/reflexes/${name}`;
  const codes = {};
  const load = () =>
    Promise.all([
      get(route, { version }),
      list(`${route}/versions`, "versions", VERSIONS_MAX),
      get(`${route}/trust`, { limit: POINTS_MAX }),
      get("v1/runs", { name, limit: POINTS_MAX }),
      get(`${route}/promotions`, { limit: 10 }),
    ]);
  const render = ([shown, versions, { events }, { runs }, { promotions }]) => {
    const entry = versions.rows.find((each) => each.version === shown.version);
    const timed = runs.filter((run) => run.wall_ms).reverse();
    const median = (key) => timed.map((run) => run[key]).sort((a, b) => a - b)[timed.length >> 1];
    const ofLatest = `median of ${plural(timed.length, "run")}`;
    return [
      parts.heading(name, {
        beside: [h("span.faint", shown.version), badge(shown.classification)],
        below: shown.summary,
        actions: stateToggle(view, shown, Boolean(entry?.promoted_at)),
      }),
      shown.state === "quarantined" && notice("bad", `Quarantined: ${shown.quarantine_reason}`),
      shown.probation && probationNotice(shown.probation),
      ...grants(shown),
      shown.model_allowed && notice("wait", "This version is allowed the model in the sandbox."),
      parts.figures(
        ["Trust", shown.trust, "of 100"],
        ["Passes", count(shown.passes), plural(shown.failures, "failure")],
        ["Time", duration(median("wall_ms")), ofLatest],
        ["Memory", bytes(median("memory_peak_bytes")), ofLatest],
        ["Serving", shown.serving ?? "–", shown.serving ? "is what runs" : "none is verified"],
      ),
      charts(events.toReversed(), timed),
      h(
        "div.grid",
        card("Versions", versionsTable(versions.rows, shown.version)),
        card("Promotions", promotionsTable(promotions)),
      ),
      inputsCard(shown.input_schema),
      (codes[shown.version] ??= code(view, name, shown.version)),
      card("Latest runs", runsTable(runs.slice(0, 10))),
    ];
  };
  return view.live(load, render);
}
