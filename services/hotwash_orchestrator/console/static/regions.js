// Parts of a page that are drawn again from the server. A part has an id, and these attributes:
//   data-source  where it comes from, if not from this page's own address
//   aria-busy    it is a placeholder, to be replaced at once
//   data-every   the seconds after which it is drawn again

import { pageOf, send } from "./api.js";
import { drawFigures, sortBy } from "./report/report.js";

const offline = document.getElementById("offline");
let pressed = false;
addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (pressed = false));

export async function redraw(part) {
  const page = await pageOf(await send("GET", part.dataset.source ?? location.href));
  if (part.isConnected) swap(part, page.getElementById(part.id));
}

/** Put `fresh` in the place of `old`, and keep the reader's focus, sorting and scrolling. */
export function swap(old, fresh) {
  const focused = old.contains(document.activeElement) && identity(document.activeElement);
  const tables = [...old.querySelectorAll(".scroll")].map((table) => {
    const header = table.querySelector("[aria-sort]");
    return [table.ariaLabel, table.scrollLeft, table.scrollTop, header?.cellIndex, header?.ariaSort];
  });
  const opened = [...old.querySelectorAll("details[open] > summary")].map(identity);
  // A slow part keeps what it showed until it is drawn again, so that the page does not jump.
  for (const placeholder of fresh.querySelectorAll("[aria-busy][data-source]")) {
    const shown = document.getElementById(placeholder.id);
    if (shown) placeholder.replaceChildren(...shown.childNodes);
  }
  old.replaceWith(fresh);
  for (const summary of fresh.querySelectorAll("summary")) summary.parentElement.open ||= opened.includes(identity(summary));
  for (const [name, left, top, column, order] of tables) {
    const table = [...fresh.querySelectorAll(".scroll")].find((other) => other.ariaLabel === name);
    if (table && order) sortBy(table.querySelectorAll("th")[column], order);
    table?.scrollTo(left, top);
  }
  if (focused) {
    const controls = [...fresh.querySelectorAll("a, button, input, select, summary, [tabindex]")];
    controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  }
  watch(fresh);
  drawFigures();
}

/** Start to keep the parts in `root` up to date. */
export function watch(root) {
  for (const part of [root, ...root.querySelectorAll("[id]")]) {
    if (part.ariaBusy && part.dataset.source) redraw(part).catch((refusal) => explain(part, refusal));
    else if (part.dataset.every) poll(part);
  }
}

function poll(part) {
  setTimeout(async () => {
    const selection = getSelection();
    const inUse = pressed || (!selection.isCollapsed && part.contains(selection.anchorNode));
    if (part.isConnected && !document.hidden && !inUse) {
      try {
        await redraw(part);
        offline.hidden = true;
      } catch (refusal) {
        offline.textContent = `${refusal.message} This page is out of date.`;
        offline.hidden = false;
      }
    }
    if (part.isConnected) poll(part);
  }, part.dataset.every * 1000);
}

export function alertOf(refusal) {
  return Object.assign(document.createElement("p"), { className: "alert", role: "alert", textContent: refusal.message });
}

function explain(part, refusal) {
  part.ariaBusy = null;
  part.replaceChildren(alertOf(refusal));
}

function identity(control) {
  const { api, key, body } = control.dataset;
  const table = control.closest(".block")?.querySelector("h2")?.textContent;
  return [control.tagName, table, api, key, body, control.name, control.ariaLabel ?? control.textContent].join();
}
