// The page that shows how a file is read, lets an analyst correct that, and then stores it.

import { attempt, counted, goTo } from "./actions.js";
import { once, pageOf, send } from "./api.js";
import { queryOf, valuesOf } from "./fields.js";
import { swap } from "./regions.js";

const form = document.getElementById("upload");
const { file: chooser, name: dataset } = form.elements;
const drop = form.querySelector(".drop");
const store = document.getElementById("store");
const columns = () => document.getElementById("columns");
let pushOnce, suggestedName;
let reading = Promise.resolve();

async function preview() {
  const values = valuesOf(form);
  if (!values.file) return;
  const query = queryOf({ ...values.reading, types: values.types ?? {} });
  const page = await pageOf(await send("POST", `/upload/preview${query}`, values.file));
  const now = valuesOf(form);
  swap(columns(), page.getElementById("columns"));
  for (const control of columns().querySelectorAll("[name]")) {
    control.value = now[control.name]?.[control.dataset.key] ?? control.value;
  }
  store.hidden = false;
}

// The options can change faster than a large file is read, so readings take turns.
function previewInTurn() {
  reading = reading.then(() => attempt(form, preview));
}

function takeFile() {
  columns().replaceChildren();
  store.hidden = true;
  pushOnce = once();
  if (dataset.value === "" || dataset.value === suggestedName) {
    const stem = chooser.files[0]?.name.split(".")[0] ?? "";
    dataset.value = suggestedName = stem.replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-|-$/g, "");
  }
  noteExisting();
  previewInTurn();
}

function noteExisting() {
  document.getElementById("existing").hidden = ![...dataset.list.options].some(({ value }) => value === dataset.value);
}

async function push() {
  const { name, file, reading: options, ...declared } = valuesOf(form);
  const query = queryOf({ ...options, ...declared });
  const receipt = await (await send("POST", `/v1/datasets/${name}/runs${query}`, file, pushOnce)).json();
  // A push gives a type only to a column that has none, and converts no stored run.
  if (declared.types) await send("PUT", `/v1/datasets/${name}`, { types: declared.types });
  const known = receipt.rows_unchanged ? `; ${counted(receipt.rows_unchanged, "run")} had not changed` : "";
  await goTo(`/datasets/${name}`, `${counted(receipt.rows_added, "run")} added${known}.`);
}

dataset.addEventListener("input", noteExisting);
form.addEventListener("change", ({ target }) => {
  if (target === chooser) takeFile();
  else if (target.name === "types" || target.closest("details")) previewInTurn();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  reading = reading.then(() => store.hidden || attempt(form, push));
});
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
document.addEventListener("dragleave", () => drop.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  if (!event.dataTransfer.files.length) return;
  chooser.files = event.dataTransfer.files;
  takeFile();
});
