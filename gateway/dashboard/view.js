// A View keeps the data of one page fresh, by polling the API while the page is visible. main.js
// makes a View when a page is opened, and closes it when the page is left, which stops the polling.
import { list } from "./api.js";
import { fill, h } from "./dom.js";
import { problem } from "./parts.js";

const PAGE_ROWS = 50;

function isBeingSelected(element) {
  const selection = getSelection();
  return !selection.isCollapsed && element.contains(selection.anchorNode);
}

export class View {
  #stopper = new AbortController();
  #sleepers = new Set();

  constructor(person) {
    this.person = person;
    this.mayOperate = person.role !== "bot";
    this.isAdmin = person.role === "admin";
    this.signal = this.#stopper.signal;
    const wake = () => document.hidden || this.refresh();
    document.addEventListener("visibilitychange", wake, { signal: this.signal });
    addEventListener("changed", wake, { signal: this.signal });
  }

  close() {
    this.#stopper.abort();
    this.refresh();
  }

  /** Has each part that live() made load its data again now. */
  refresh() {
    for (const wake of this.#sleepers) wake();
  }

  // Resolves after `ms`, or at the next refresh(). While the tab is hidden, only refresh() ends it.
  pause(ms) {
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(() => document.hidden || wake(), ms);
      this.#sleepers.add(wake);
    });
  }

  /** Returns an element that shows render(await load()), and is redrawn when the data changes.
   * `every` is the time between loads in ms, or a function of the data that gives that time, or
   * null to stop. During an outage the last data stays on the page. */
  live(load, render, every = 3000) {
    const notice = h("div");
    const content = h("div.stack", h("p.loading", { role: "status" }, "Loading…"));
    const keepFresh = async () => {
      for (let shown, ms = 0; ms !== null && !this.signal.aborted;) {
        try {
          const data = await load();
          const text = JSON.stringify(data);
          if (this.signal.aborted) return;
          notice.replaceChildren();
          if (text !== shown && !isBeingSelected(content)) {
            fill(content, render(data));
            shown = text;
          }
          ms = text !== shown ? 500 : typeof every === "function" ? every(data) : every;
        } catch (error) {
          ms = error.isTransient === false ? null : 2000;
          if (shown === undefined || ms === null) content.replaceChildren();
          if (notice.dataset.message !== error.message || !notice.firstChild)
            fill(notice, problem(error, ms !== null));
          notice.dataset.message = error.message;
        }
        if (ms !== null) await this.pause(ms);
      }
    };
    keepFresh();
    return h("div.stack", notice, content);
  }

  /** Does as live() does for one of the API's lists, with a button that shows more rows. */
  liveList(route, key, render, { query, rows = PAGE_ROWS } = {}) {
    const more = () => {
      rows += PAGE_ROWS;
      this.refresh();
    };
    return this.live(
      () => list(route, key, rows, query),
      (page) => [
        render(page.rows),
        page.hasMore && h("button.more", { onclick: more }, "Show more"),
      ],
    );
  }
}
