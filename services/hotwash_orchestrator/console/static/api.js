// Requests to the orchestrator, as the person who is signed in.

const CSRF = document.querySelector("meta[name=csrf-token]").content;

/** A request that failed. `status` is 0 if nothing answered. */
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The response, or a Refusal in the server's own words. A body is a file, or is sent as JSON. */
export async function send(method, path, body, headers = {}) {
  headers = { "X-CSRF-Token": CSRF, ...headers };
  if (body instanceof Blob) headers["Content-Type"] = "application/octet-stream";
  else if (body !== undefined) [body, headers["Content-Type"]] = [JSON.stringify(body), "application/json"];
  const response = await fetch(path, { method, body, headers }).catch(() => {
    throw new Refusal("The orchestrator does not answer.", 0);
  });
  if (response.status === 401 || (response.redirected && new URL(response.url).pathname === "/sign-in")) {
    throw new Refusal("Your session has ended; reload the page to sign in again.", 401);
  }
  if (!response.ok) throw new Refusal(await problemOf(response), response.status);
  return response;
}

export function isPage(response) {
  return response.headers.get("Content-Type")?.startsWith("text/html");
}

export async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Headers under which a request takes effect once. Plain HTTP has no `crypto.randomUUID`. */
export function once() {
  return { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
}

async function problemOf(response) {
  const problem = isPage(response)
    ? (await pageOf(response)).getElementById("problem")?.textContent
    : (await response.json().catch(() => ({}))).detail;
  return problem ?? `The orchestrator answered ${response.status} ${response.statusText}.`;
}
