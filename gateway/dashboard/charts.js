// Draws the bar and line charts of the pages. Only the bars and lines are SVG, stretched to fill
// their box. The labels are HTML, so they keep their size in any window.
import { h, svg } from "./dom.js";

const SIZE = 1000;

/** Rounds up to a number that suits the top of an axis: a round one whose half is round too. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value);
}

/** Draws a chart's title, axes and tooltips, and has `draw(scale)` add the bars or lines. */
function frame({ title, points, series, name, write, unit = 1, least = 1, top }, draw) {
  const values = points.flatMap((point) => series.map(({ of }) => of(point) ?? 0));
  const highest = top ?? unit * ceiling(Math.max(least, ...values) / unit);
  const width = SIZE / points.length;
  const scale = { width, x: (place) => place * width, y: (value) => SIZE * (1 - value / highest) };
  const describe = (point) =>
    `${name(point)}: ${series.map(({ label, of }) => `${label} ${write(of(point))}`).join(", ")}`;
  const targets = points.map((point, place) =>
    svg("rect.target", { x: scale.x(place), width, height: SIZE }, svg("title", describe(point))),
  );
  const label = `${title}. Latest, ${describe(points.at(-1))}`;
  return h(
    "figure.card.chart",
    h(
      "figcaption",
      h("h2", title),
      series.length > 1 && series.map((each) => h(`span.key.${each.tone}`, each.label)),
    ),
    h(
      "div.y",
      [highest, highest / 2, 0].map((value) => h("span", value ? write(value) : "0")),
    ),
    svg(
      "svg",
      {
        viewBox: `0 0 ${SIZE} ${SIZE}`,
        preserveAspectRatio: "none",
        role: "img",
        "aria-label": label,
      },
      svg("path.grid", { d: `M0 0H${SIZE}M0 ${SIZE / 2}H${SIZE}M0 ${SIZE}H${SIZE}` }),
      draw(scale),
      targets,
    ),
    h("div.x", h("span", name(points[0])), points.length > 1 && h("span", name(points.at(-1)))),
  );
}

/** Draws a stacked bar chart. The options of both kinds of chart are a `title`; `points`, of
 * which there is at least one; `series`, each {label, tone, of(point)}; `name(point)`, which
 * labels a point; and `write(value)`, which formats a value. `top` fixes the top of the axis,
 * which is otherwise a round multiple of `unit`. */
export function bars(options) {
  const { points, series } = options;
  const totals = points.map((point) => series.reduce((sum, { of }) => sum + of(point), 0));
  return frame({ ...options, least: Math.max(2, ...totals) }, ({ x, y, width }) =>
    points.map((point, place) => {
      let sum = 0;
      return series.map(({ tone, of }) => {
        sum += of(point);
        const box = {
          x: x(place + 0.12),
          width: width * 0.76,
          y: y(sum),
          height: SIZE - y(of(point)),
        };
        return of(point) > 0 && svg(`rect.bar.${tone}`, box);
      });
    }),
  );
}

/** Draws a line chart, with a gap for each null. `toneOf(point)` gives each dot its own colour. */
export function lines(options) {
  const { points, series, toneOf } = options;
  return frame(options, ({ x, y }) =>
    series.map(({ tone, of }) => {
      const spots = points.map(
        (point, at) => of(point) !== null && `${x(at + 0.5)} ${y(of(point))}`,
      );
      const d = spots.map((spot, at) => (spot ? (spots[at - 1] ? "L" : "M") + spot : "")).join("");
      const dot = (spot, at) =>
        spot && svg(`path.dot.${toneOf?.(points[at]) ?? tone}`, { d: `M${spot}h0` });
      return [svg(`path.line.${tone}`, { d }), spots.map(dot)];
    }),
  );
}
