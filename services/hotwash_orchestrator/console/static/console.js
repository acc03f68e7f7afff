// What every page does as it opens.

import { tell } from "./actions.js";
import { watch } from "./regions.js";
import { drawFigures } from "./report/report.js";

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Going back to the system's theme follows the system again.
  root.dataset.theme = other === system ? "" : other;
  document.cookie = `hotwash_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
  drawFigures();
});

if (sessionStorage.getItem("notice")) tell(sessionStorage.getItem("notice"));
sessionStorage.removeItem("notice");
watch(document.body);
