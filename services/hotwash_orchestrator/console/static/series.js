// A small chart for each result that moved over the run's steps, with the other runs behind it.

import { element, text } from "./run.js";

const SVG = "http://www.w3.org/2000/svg";
// The margin, in hundredths of a chart, keeps a line at an extreme from being cut in half.
const MARGIN = 3;
const number = (value) => text(value, { quantiles: true });

export function chartsOf(run) {
  const series = run.series.filter((one) => one.values.some((value) => value !== null));
  if (!series.length) return [];
  const units = new Map(run.columns.map((column) => [column.name, column.unit]));
  const charts = series.map((one) => chart(one, units.get(one.name)));
  const block = element("section", "block", element("h2", "", "Over time"), element("div", "charts", ...charts));
  if (series.some((one) => one.band)) {
    block.append(element("p", "legend muted", "The solid line is this run. The dashed line is the median of all runs, and the band holds 90%."));
  }
  return [block];
}

function chart(series, unit) {
  const { steps, values, band, categories } = series;
  const heights = [...values.filter((value) => value !== null), ...(band ? [...band.low, ...band.high] : [])];
  const [low, high] = categories ? [0, categories.length - 1] : [Math.min(...heights), Math.max(...heights)];
  const point = (step, value) => `${scaled(step, steps[0], steps.at(-1))},${100 - scaled(value, low, high)}`;
  const drawing = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": description(series) });
  if (band) {
    const edge = (side) => band.steps.map((step, place) => point(step, side[place]));
    drawing.append(
      svg("path", { class: "others", d: `M${[...edge(band.low), ...edge(band.high).reverse()].join(" ")}Z` }),
      svg("path", { class: "usual", d: `M${edge(band.median).join(" ")}` }),
    );
  }
  drawing.append(svg("path", { class: "own", d: line(series, point) }));
  return element(
    "figure",
    "trend",
    element("figcaption", "", series.name, element("small", "", unit ? ` ${unit}` : "")),
    ticks("heights", categories ?? [low, high].map(number)),
    drawing,
    ticks("times", [number(steps[0]), series.step, number(steps.at(-1))]),
  );
}

/** A blank breaks the line, and a value between two blanks is a dot. A word holds until the next. */
function line({ steps, values, categories }, point) {
  const moves = values.map((value, place) => {
    if (value === null) return "";
    const [here, before] = [point(steps[place], value), values[place - 1] ?? null];
    if (before === null) return `M${here}h0`;
    return categories ? `L${point(steps[place], before)}L${here}` : `L${here}`;
  });
  return moves.join("");
}

/** What the chart shows, for a screen reader. */
function description({ name, step, steps, values, categories }) {
  const known = values.flatMap((value, place) => (value === null ? [] : [{ value, at: steps[place] }]));
  const said = ({ value, at }) => `${categories?.[value] ?? number(value)} at ${number(at)}`;
  if (categories) {
    const changes = known.filter(({ value }, place) => value !== known[place - 1]?.value);
    return `${name} over ${step}: ${changes.map(said).join(", ")}.`;
  }
  const lowest = known.reduce((best, next) => (next.value < best.value ? next : best));
  const highest = known.reduce((best, next) => (next.value > best.value ? next : best));
  return `${name} over ${step}: from ${said(known[0])} to ${said(known.at(-1))}; lowest ${said(lowest)}, highest ${said(highest)}.`;
}

function scaled(value, low, high) {
  const share = high > low ? (value - low) / (high - low) : 0.5;
  return Number((MARGIN + (100 - 2 * MARGIN) * share).toFixed(2));
}

function ticks(side, labels) {
  const made = element("div", `ticks ${side}`, ...labels.map((label) => element("span", "", label)));
  made.ariaHidden = true;
  return made;
}

function svg(tag, attributes) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
