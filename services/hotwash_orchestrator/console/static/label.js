// The expert's page. The next run is fetched ahead, so an answer shows it at once, and is saved behind it.

import { goTo } from "./actions.js";
import { once, send } from "./api.js";
import { element, groupsOf } from "./run.js";
import { chartsOf } from "./series.js";

const RETRY_MS = 2000;
const IDLE_MS = 10000;
const byId = (id) => document.getElementById(id);
const { campaign, row: onlyRow, ruling } = byId("desk").dataset;
const [note, trouble, last] = ["note", "trouble", "last"].map(byId);
const api = `/v1/campaigns/${campaign}`;

let current = null;
let upcoming = null;
let shownAt, idleTimer;
let unsaved = 0;
let undoing = 0;
let queue = Promise.resolve();

/** Requests go out one at a time, in the order of the expert's keys. */
function inTurn(work) {
  queue = queue.then(work).catch(report);
}

/** Sent until the orchestrator answers, and taking effect once, so an outage loses no answer. */
async function post(action, body) {
  const headers = once();
  for (let failed = false; ; failed = true) {
    try {
      const answer = await (await send("POST", `${api}/${action}`, body, headers)).json();
      byId("labeled").textContent = answer.labeled;
      if (failed) trouble.hidden = true;
      return answer;
    } catch (refusal) {
      if (![0, 502, 503, 504].includes(refusal.status)) throw refusal;
      report({ message: `${refusal.message} Keep this page open; it goes on trying.` });
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}

function report({ message }) {
  trouble.textContent = message;
  trouble.hidden = false;
}

function show(run, waiting = "Loading…") {
  current = run;
  shownAt = performance.now();
  byId("run-title").textContent = run ? `Run ${run.row}` : waiting;
  byId("run").replaceChildren(...(run ? [...chartsOf(run), ...groupsOf(run)] : []));
  byId("replay").hidden = !run?.replay;
  if (run?.replay) byId("replay").href = run.replay;
  for (const button of document.querySelectorAll("[data-label], #unsure")) button.ariaDisabled = !run;
}

/** Have a run on show and the one after it at hand. While an answer or an undo waits, its own turn does this. */
async function fetchRuns() {
  clearTimeout(idleTimer);
  while (!unsaved && !undoing && !(current && upcoming)) {
    const shown = current;
    const run = await post("next", { besides: shown ? [shown.row] : [] });
    if (undoing) return;
    if (run.row !== null && current) upcoming = run;
    else if (run.row !== null) show(run);
    else if (shown) return;
    else {
      show(null, "Nothing to label now");
      byId("run").append(element("p", "block", run.message));
      idleTimer = setTimeout(() => inTurn(fetchRuns), IDLE_MS);
      return;
    }
  }
}

function answer(verdict) {
  if (!current) return;
  const seconds = Math.min(Math.round(performance.now() - shownAt) / 1000, 604800);
  const body = { row: current.row, ...verdict, note: note.value, seconds, ruling: ruling !== undefined };
  const said = `Run ${body.row}: ${verdict.label ?? "unsure"}`;
  note.value = "";
  trouble.hidden = true;
  show(upcoming);
  upcoming = null;
  unsaved += 1;
  inTurn(async () => {
    try {
      await post("labels", body);
      last.textContent = `${said}. Saved.`;
      if (onlyRow) return goTo(`/campaigns/${campaign}`, last.textContent);
    } catch (refusal) {
      report({ message: `${said} was not saved. ${refusal.message}` });
    } finally {
      unsaved -= 1;
    }
    await (onlyRow ? fetchOnlyRun() : fetchRuns());
  });
}

function undo() {
  undoing += 1;
  upcoming = null;
  trouble.hidden = true;
  show(null);
  inTurn(async () => {
    const undone = await post("undo", {}).catch(report);
    undoing -= 1;
    if (undone) last.textContent = `Your answer on run ${undone.row} is taken back.`;
    await fetchRuns();
  });
}

async function fetchOnlyRun() {
  show(null, `Run ${onlyRow}`);
  show(await (await send("GET", `${api}/runs/${onlyRow}`)).json());
}

byId("desk").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.label) answer({ label: JSON.parse(button.dataset.label) });
  else if (button?.id === "unsure") answer({ unsure: true });
  else if (button?.id === "undo") undo();
});

document.addEventListener("keydown", (event) => {
  if (event.target === note) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) note.blur();
    return;
  }
  // A key that is held down must not answer runs that nobody has read.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = { "/": "?", backspace: "u" }[event.key.toLowerCase()] ?? event.key.toLowerCase();
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key && !each.hidden);
  if (!control) return;
  event.preventDefault();
  control.click();
});

addEventListener("beforeunload", (event) => unsaved && !onlyRow && event.preventDefault());
show(null);
inTurn(onlyRow ? fetchOnlyRun : fetchRuns);
