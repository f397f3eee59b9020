// A page while it is shown: its parts that keep themselves fresh, and stop when it is left.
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
    this.signal = this.#stopper.signal;
    const wake = () => document.hidden || this.refresh();
    document.addEventListener("visibilitychange", wake, { signal: this.signal });
    addEventListener("changed", wake, { signal: this.signal });
  }

  close() {
    this.#stopper.abort();
    this.refresh();
  }

  /** Has each live part load again now. */
  refresh() {
    for (const wake of this.#sleepers) wake();
  }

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

  /** Shows render(await load()), and again when that changes. `every` is in ms, or a function of
   * the data that may give null for "never again". Through an outage the last data stays. */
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

  /** The same for a list, which grows a page at a time. */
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
