// The pages reach the fleet only through these functions, which call the gateway's HTTP API as the
// signed-in person. The browser stores a session, which expires, and never the person's token.

const SESSION = "reflex-session";

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    // The status is 0 if the gateway did not answer.
    this.status = status;
  }

  get isTransient() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** A template tag for paths. It escapes each value, so that the value stays one segment. */
export function path(texts, ...values) {
  return String.raw(texts, ...values.map(encodeURIComponent));
}

/** Parses a reply. In `inputs` and `output`, which are a user's own values, each number keeps its
 * text, so that JSON.stringify shows even a huge integer exactly. */
function parse(text) {
  const keep = (key, value, context) =>
    typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
  const reply = JSON.parse(text);
  for (const key of ["inputs", "output"])
    if (key in reply) reply[key] = JSON.parse(text, keep)[key];
  return reply;
}

async function send(method, route, { body, token, signal } = {}) {
  let response;
  try {
    const headers = { Authorization: `Bearer ${token ?? localStorage.getItem(SESSION)}` };
    response = await fetch(route, { method, headers, signal, body: body && JSON.stringify(body) });
  } catch {
    throw new ApiError(0, "The gateway does not answer. `reflex status` says whether it is up.");
  }
  if (response.ok) return response;
  if (response.status === 401 && !token) forget();
  const reply = await response.json().catch(() => null);
  throw new ApiError(response.status, reply?.error?.message ?? `HTTP ${response.status}`);
}

async function call(method, route, options) {
  return parse(await (await send(method, route, options)).text());
}

export function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return call("GET", `${route}?${new URLSearchParams(given)}`);
}

export function post(route, body = {}) {
  return call("POST", route, { body });
}

export function remove(route, body) {
  return call("DELETE", route, { body });
}

/** Fetches the first `count` rows of a list, over as many pages as that takes. */
export async function list(route, key, count, query = {}) {
  const rows = [];
  let after = null;
  do {
    const page = await get(route, { ...query, after, limit: Math.min(count - rows.length, 500) });
    rows.push(...page[key]);
    after = page.next;
  } while (after !== null && rows.length < count);
  return { rows, hasMore: after !== null };
}

/** Yields server-sent events, in the batches in which they arrive. The browser's EventSource is
 * not used, because it cannot send an Authorization header. */
export async function* events(route, signal) {
  const reader = (await send("GET", route, { signal })).body
    .pipeThrough(new TextDecoderStream())
    .getReader();
  for (let rest = "", part; !(part = await reader.read()).done;) {
    const blocks = (rest + part.value).split("\n\n");
    rest = blocks.pop();
    yield blocks
      .map((block) => block.match(/^event: (\w+)\nid: (.*)\ndata: (.*)$/s))
      .filter(Boolean)
      .map(([, name, id, data]) => ({ name, id, ...JSON.parse(data) }));
  }
}

export function hasSession() {
  return localStorage.getItem(SESSION) !== null;
}

/** Trades a token, or a ticket from `reflex dashboard`, for a session. */
export async function signIn(token) {
  localStorage.setItem(SESSION, (await call("POST", "v1/session", { token })).token);
}

export async function signOut() {
  await call("DELETE", "v1/session").finally(forget);
}

function forget() {
  localStorage.removeItem(SESSION);
  dispatchEvent(new Event("signedout"));
}

/** Downloads a file. A plain link would not send the session. */
export async function download(route, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send("GET", route)).blob());
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
