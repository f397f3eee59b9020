// The dashboard's entry point, which index.html loads. It signs the person in, draws the frame (the
// navigation around the pages), and shows the page that the URL's fragment names. Each page is a
// function in pages/, which takes a View (view.js) and returns elements.
import { get, hasSession, signIn, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { refreshAges } from "./format.js";
import { approvalsPage } from "./pages/approvals.js";
import { botPage, botsPage } from "./pages/bots.js";
import { fleetPage } from "./pages/fleet.js";
import { landingPage } from "./pages/landing.js";
import { notificationsPage } from "./pages/notifications.js";
import { patchPage } from "./pages/patch.js";
import { promotionPage } from "./pages/promotion.js";
import { reflexPage } from "./pages/reflex.js";
import { reflexesPage } from "./pages/reflexes.js";
import { residentPage, residentsPage } from "./pages/residents.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { signInPage } from "./pages/sign_in.js";
import { empty, heading, problem } from "./parts.js";
import { View } from "./view.js";

// The URL #/SECTION shows the page `all`, and #/SECTION/KEY shows the page `one`. Only a section
// with a title is in the navigation.
const SECTIONS = {
  fleet: { title: "Fleet", all: fleetPage },
  reflexes: { title: "Reflexes", all: reflexesPage, one: reflexPage },
  runs: { title: "Runs", all: runsPage, one: runPage },
  residents: { title: "Boxes and services", all: residentsPage, one: residentPage },
  approvals: { title: "Approvals", all: approvalsPage, forOperators: true },
  landing: { title: "Landing", all: landingPage },
  bots: { title: "Bots", all: botsPage, one: botPage, forOperators: true },
  notifications: { title: "Notifications", all: notificationsPage, forOperators: true },
  promotions: { one: promotionPage },
  patches: { one: patchPage },
};
const THEME = "reflex-theme";
const INBOX_COUNT_MAX = 99;

// Each of these is a View while someone is signed in.
let frame, page;

function switchTheme() {
  const root = document.documentElement;
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, root.dataset.theme === usual ? "" : root.dataset.theme);
}

function inboxCount() {
  return frame.live(
    () => get("v1/approvals", { limit: INBOX_COUNT_MAX }).catch(() => null),
    (inbox) =>
      inbox?.requests.length > 0 && h("span.badge.wait", inbox.requests.length, inbox.next && "+"),
  );
}

function showFrame() {
  const item = ([key, { title, forOperators }]) =>
    title &&
    (frame.mayOperate || !forOperators) &&
    h("a", { href: `#/${key}` }, title, key === "approvals" && inboxCount());
  const main = h("main.stack", { tabindex: -1 });
  fill(
    document.body,
    h("button.skip", { onclick: () => main.focus() }, "Skip to the page"),
    h(
      "aside",
      h("div.brand", h("img", { src: "dashboard/icon.svg", alt: "" }), "Reflex Fleet"),
      h("nav", Object.entries(SECTIONS).map(item)),
      h(
        "footer",
        h("div.person", h("strong", frame.person.name), " ", h("span.faint", frame.person.role)),
        h("button", { onclick: switchTheme, title: "Light or dark" }, "Theme"),
        h("button", { onclick: signOut }, "Sign out"),
      ),
    ),
    main,
  );
}

function readAddress() {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [location.hash];
  }
}

function showPage() {
  const [section = "fleet", ...keys] = readAddress();
  const make = SECTIONS[section]?.[keys.length ? "one" : "all"];
  const main = document.querySelector("main");
  page?.close();
  page = new View(frame.person);
  document.querySelector("dialog")?.close();
  for (const item of document.querySelectorAll("nav a"))
    item.ariaCurrent = item.hash === `#/${section}` ? "page" : null;
  fill(main, make ? make(page, ...keys) : [heading("Not found"), empty("There is no such page")]);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showSignIn(error) {
  frame?.close();
  page?.close();
  frame = page = undefined;
  fill(document.body, signInPage(route, error));
  document.querySelector("input").focus();
}

async function route() {
  const ticket = location.hash.match(/^#ticket=(\w+)$/)?.[1];
  try {
    if (ticket) {
      history.replaceState(null, "", "#/fleet");
      await signIn(ticket).catch((error) => {
        if (!hasSession()) throw error;
      });
    }
    if (!hasSession()) return showSignIn();
    if (ticket || !frame) {
      const person = await get("v1/session");
      frame?.close();
      frame = new View(person);
      showFrame();
    }
    showPage();
  } catch (error) {
    if (ticket && error.status === 401)
      error.message = "That link has been used, or is too old; `reflex dashboard` makes another.";
    if (!hasSession()) return showSignIn(ticket && error);
    fill(document.body, h("main.sign-in", problem(error, true)));
    frame?.close();
    frame = undefined;
    setTimeout(route, 2000);
  }
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
addEventListener("hashchange", route);
addEventListener("signedout", () => frame && showSignIn());
setInterval(refreshAges, 20e3);
route();
