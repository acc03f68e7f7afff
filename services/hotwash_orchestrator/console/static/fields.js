// A form's values as the JSON that the API takes.
//   name          the field; a dot nests it
//   data-key      one more level, which may hold any character
//   data-entries  on a fieldset: its rows make a `list`, a `map`, or a map of `lists`
//   data-json     the value is JSON, so that true and 5 keep their types
//   data-changes  on the form or a part of it: send only what was changed, and a blank as null

export function valuesOf(form) {
  const values = {};
  for (const control of form.elements) {
    if (!control.name) continue;
    const onlyChanges = control.closest("[data-changes]");
    if (onlyChanges && !isChanged(control)) continue;
    const value = control.dataset.entries ? entriesOf(control) : valueOf(control);
    if (value === null && !onlyChanges) continue;
    const path = [...control.name.split("."), ...("key" in control.dataset ? [control.dataset.key] : [])];
    const last = path.pop();
    path.reduce((level, name) => (level[name] ??= Object.create(null)), values)[last] = value;
  }
  return values;
}

/** The same values as a query string, where a map's entry is NAME=VALUE. */
export function queryOf(values) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    const isMap = typeof value === "object" && !Array.isArray(value);
    const items = isMap ? Object.entries(value).map((pair) => pair.join("=")) : [value].flat();
    for (const item of items) query.append(name, item);
  }
  return query.size ? `?${query}` : "";
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "file") return control.files[0] ?? null;
  if (control.value === "" && control.type !== "textarea") return null;
  if (control.type === "number") return control.valueAsNumber;
  return "json" in control.dataset ? JSON.parse(control.value) : control.value;
}

function entriesOf(fieldset) {
  const rows = [...fieldset.querySelectorAll(".entry")].map((entry) => [...entry.children].map(valueOf));
  const filled = rows.filter((row) => row.some((value) => value !== null));
  if (!filled.length) return null;
  if (fieldset.dataset.entries === "list") return filled.flat();
  const map = Object.create(null);
  for (const [key, value] of filled) {
    map[key] = fieldset.dataset.entries === "lists" ? [...(map[key] ?? []), value] : value;
  }
  return map;
}

function isChanged(control) {
  if (control.dataset.entries) return [...control.elements].some(isChanged);
  if (control.type === "checkbox") return control.checked !== control.defaultChecked;
  if (!control.options) return control.value !== control.defaultValue;
  return control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
}

// There is always one blank row to fill, and a pair needs both of its halves.
document.addEventListener("input", ({ target }) => {
  const entry = target.closest(".entry");
  if (!entry) return;
  const halves = [...entry.children];
  if (halves.length > 1) for (const half of halves) half.required = halves.some((other) => other.value);
  if (!target.value || entry.nextElementSibling?.matches(".entry")) return;
  const blank = entry.cloneNode(true);
  for (const control of blank.children) [control.value, control.required] = ["", false];
  entry.after(blank);
});

// A browser can't point at a mistake in a closed section.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
