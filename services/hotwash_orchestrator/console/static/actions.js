// Buttons and forms that call the API. Afterwards the page is drawn again, unless it says otherwise.
//   data-api      the method and path; a {name} in the path is taken from the form
//   data-body     JSON to send, beside the form's values
//   data-confirm  a question to ask first
//   data-force    a question to ask if the API wants `force`
//   data-then     the page to go to; a {name} is taken from the answer
//   data-done     a message for success; a {name} is taken from the answer, and {name run} counts runs
//   data-dialog   the id of a dialog that shows a field of the answer
//   data-into     the id of the part that an HTML answer replaces

import { isPage, pageOf, send } from "./api.js";
import { queryOf, valuesOf } from "./fields.js";
import { alertOf, redraw, swap } from "./regions.js";

const notice = document.getElementById("notice");
const PLACE = /\{(\w+)(?: (\w+))?\}/g;
let noticeTimer;

export function tell(message, failed = false) {
  notice.textContent = message;
  notice.className = failed ? "failed" : "";
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), failed ? 12000 : 5000);
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** It stays pending while the next page loads, so that a second click sends nothing. */
export function goTo(path, message) {
  if (message) sessionStorage.setItem("notice", message);
  location.assign(path);
  return new Promise((resume) => setTimeout(resume, 10000));
}

/** Do a control's work, once at a time. A form keeps its values, and shows a refusal at its end. */
export async function attempt(control, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = true;
  control.querySelector(":scope > .alert")?.remove();
  try {
    await work();
  } catch (refusal) {
    if (!control.elements) return tell(refusal.message, true);
    control.appendChild(alertOf(refusal)).scrollIntoView({ block: "nearest" });
  } finally {
    control.ariaBusy = null;
  }
}

async function act(control) {
  const { api, body, confirm: question, force } = control.dataset;
  if (question && !confirm(question)) return;
  const values = { ...JSON.parse(body ?? "{}"), ...(control.elements && valuesOf(control)) };
  const response = await request(api, values).catch((refusal) => {
    if (!force || refusal.status !== 409 || !refusal.message.includes("force")) throw refusal;
    return confirm(`${refusal.message}\n\n${force}`) && request(api, { ...values, force: true });
  });
  if (response) await follow(control.dataset, response);
}

function request(api, { accept, file, ...values }) {
  const [method, pattern] = api.split(" ");
  const path = pattern.replace(PLACE, (_, name) => {
    const value = values[name];
    delete values[name];
    return encodeURIComponent(value);
  });
  const inQuery = file || ["GET", "DELETE"].includes(method);
  return send(method, path + (inQuery ? queryOf(values) : ""), inQuery ? file : values, accept && { Accept: accept });
}

async function follow({ then, done, dialog, into }, response) {
  if (response.headers.has("Content-Disposition")) return save(response);
  if (isPage(response)) return swap(document.getElementById(into), (await pageOf(response)).getElementById(into));
  const answer = response.status === 204 ? {} : await response.json();
  const filled = (text) => text?.replace(PLACE, (_, name, noun) => (noun ? counted(answer[name], noun) : answer[name]));
  if (then) return goTo(filled(then), filled(done));
  if (dialog) reveal(document.getElementById(dialog), answer);
  await redraw(document.getElementById("main"));
  if (done) tell(filled(done));
}

function reveal(dialog, answer) {
  const input = dialog.querySelector("[data-field]");
  input.value = (input.dataset.field === "path" ? location.origin : "") + answer[input.dataset.field];
  dialog.addEventListener("close", () => (input.value = ""), { once: true });
  dialog.showModal();
  input.select();
}

async function save(response) {
  const download = response.headers.get("Content-Disposition").match(/filename="(.*?)"/)[1];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-api]");
  if (button) attempt(button, () => act(button));
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  attempt(event.target, () => act(event.target));
});
