// One run's values, grouped by role, each placed against the same column of all runs.

const GROUPS = { outcome: "Outcomes", factor: "Factors", id: "Identity", scenario: "Identity", seed: "Identity", entity: "Identity", step: "Time" };
const RARE = 0.05;
const PART = 100;
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function groupsOf(run) {
  const groups = Map.groupBy(run.columns, (column) => GROUPS[column.role] ?? "Values");
  return [...groups].map(([title, columns]) => {
    const placed = columns.some((column) => column.quantiles);
    const values = columns.map((column) => valueLine(column, run.values[column.name]));
    const parts = [...Map.groupBy(values, (_, place) => Math.floor(place / PART)).values()].map((part) => element("div", "values", ...part));
    const heading = run.summary && ["Outcomes", "Values"].includes(title) ? `${title}, with the run taken ${run.summary}` : title;
    return element("section", `block ${placed ? "" : "brief"}`, element("h2", "", heading), ...parts);
  });
}

function valueLine(column, value) {
  const name = element("span", "name", column.name);
  const shown = element("b", "", text(value, column), element("small", "", value !== null && column.unit ? ` ${column.unit}` : ""));
  shown.title = value ?? "";
  if (column.share === null) return element("div", "value unplaced", name, shown);
  const isPlaced = column.quantiles && typeof value === "number";
  const isRare = column.share < RARE || (isPlaced && column.share > 1 - RARE);
  const where = isPlaced
    ? [strip(column.quantiles, value), element("small", "share", rank(column.share))]
    : [element("small", "like", `like ${percent(column.share)} of runs`)];
  return element("div", `value ${isRare ? "rare" : ""}`, name, shown, ...where);
}

export function text(value, column) {
  if (value === null) return "blank";
  const isMeasure = typeof value === "number" && column.quantiles;
  if (!isMeasure) return String(value);
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential(3);
  return Math.abs(value) >= 1e4 ? whole.format(value) : digits.format(value);
}

function rank(share) {
  if (Math.abs(share - 0.5) < 0.005) return "middle";
  return share < 0.5 ? `bottom ${percent(share)}` : `top ${percent(1 - share)}`;
}

function percent(share) {
  return share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`;
}

/** The middle 90% of runs take most of the strip, so that an outlier can't squeeze them. */
function strip([least, p5, p25, median, p75, p95, most], value) {
  const along = (x, low, high) => (high > low ? Math.min(Math.max((x - low) / (high - low), 0), 1) : 0.5);
  const place = (x) => {
    if (x < p5) return 10 * along(x, least, p5);
    return x > p95 ? 90 + 10 * along(x, p95, most) : 10 + 80 * along(x, p5, p95);
  };
  const marks = [["band", p5, p95], ["box", p25, p75], ["median", median, median], ["dot", value, value]].map(([kind, from, to]) => {
    const mark = element("i", kind);
    mark.style.left = `${place(from)}%`;
    if (to > from) mark.style.width = `${place(to) - place(from)}%`;
    return mark;
  });
  const made = element("span", "strip", ...marks);
  made.title = `All runs: ${digits.format(least)} to ${digits.format(most)}, median ${digits.format(median)}`;
  return made;
}
