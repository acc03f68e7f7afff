// Draws a page's figures in its theme's colours, and sorts its tables.

const PLOTLY = "/static/plotly/plotly.min.js";
const RULE = "rgba(128,128,128,0.2)";
let loading;

/** Plotly is large, so it loads only for a figure, and after the text has been painted. */
export async function drawFigures() {
  for (const figure of document.querySelectorAll(".figure")) {
    await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
    if (!window.Plotly) await (loading ??= load(PLOTLY));
    const ink = getComputedStyle(figure).color;
    if (figure.isConnected && figure.dataset.ink !== ink) await draw(figure, ink);
  }
}

function load(src) {
  return new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src, onload })));
}

async function draw(figure, ink) {
  const { data, layout } = JSON.parse(figure.querySelector("script").textContent);
  const axis = { gridcolor: RULE, zerolinecolor: RULE, title: { standoff: 8, font: { size: 12 } } };
  layout.template = {
    data: { heatmap: [{ textfont: { color: ink } }] },
    layout: {
      font: { color: ink, family: "system-ui, sans-serif" },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      colorway: ["#2f7fd1", "#d1603d", "#2e9e73", "#9a6fd0", "#c99a1c", "#7a8694"],
      margin: { t: 10, r: 10, b: 40, l: 50 },
      legend: { orientation: "h", y: 1, yanchor: "bottom" },
      xaxis: axis,
      yaxis: axis,
    },
  };
  await Plotly.react(figure, data, layout, { responsive: true, displayModeBar: false });
  figure.dataset.ink = ink;
}

export function sortBy(header, order) {
  const body = header.closest("table").tBodies[0];
  const words = new Intl.Collator(undefined, { numeric: true });
  const sign = order === "ascending" ? 1 : -1;
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    const number = Number(cell.dataset.value ?? cell.firstElementChild?.dataset.value);
    return { row, number, text: cell.textContent };
  });
  // Blanks go last in either order.
  keyed.sort((a, b) => !a.text - !b.text || sign * (a.number - b.number || words.compare(a.text, b.text)));
  for (const other of header.parentElement.cells) other.ariaSort = other === header ? order : null;
  body.append(...keyed.map(({ row }) => row));
}

document.addEventListener("click", ({ target }) => {
  const header = target.closest(".sortable th:has(button)");
  if (header) sortBy(header, header.ariaSort === "ascending" ? "descending" : "ascending");
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawFigures);
drawFigures();
