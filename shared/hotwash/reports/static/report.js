// Draws a page's figures in its theme's colours, and sorts its tables.

function drawFigures() {
  for (const figure of document.querySelectorAll(".figure")) {
    figure.spec ??= figure.querySelector("script").textContent;
    const { data, layout } = JSON.parse(figure.spec);
    const rule = "rgba(128,128,128,0.2)";
    const axis = { gridcolor: rule, zerolinecolor: rule };
    layout.height ??= 300;
    layout.template = {
      layout: {
        font: { color: getComputedStyle(figure).color, family: "system-ui, sans-serif" },
        paper_bgcolor: "rgba(0,0,0,0)",
        plot_bgcolor: "rgba(0,0,0,0)",
        colorway: ["#2f7fd1", "#d1603d", "#2e9e73", "#9a6fd0", "#c99a1c", "#7a8694"],
        margin: { t: 10, r: 10, b: 40, l: 50 },
        xaxis: axis,
        yaxis: axis,
      },
    };
    Plotly.react(figure, data, layout, { responsive: true, displayModeBar: false });
  }
}

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const ascending = header.ariaSort !== "ascending";
  const words = new Intl.Collator(undefined, { numeric: true });
  const rows = [...body.rows].sort((one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[header.cellIndex]);
    const numbers = a.dataset.value && b.dataset.value;
    const order = numbers ? a.dataset.value - b.dataset.value : words.compare(a.textContent, b.textContent);
    return ascending ? order : -order;
  });
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  body.append(...rows);
}

document.addEventListener("click", (event) => {
  const header = event.target.closest(".sortable th");
  if (header) sortBy(header);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawFigures);
drawFigures();
