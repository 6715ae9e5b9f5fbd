// Requests to the server. The paths are relative, so each carries the token in the page's URL.

import { pressEnds } from "./clicks.js";

const PATIENCE_MILLISECONDS = 8000;
// The server reads the whole file at each request, so a large one gets more time.
const MILLISECONDS_PER_CHARACTER = 0.02;
const FORBIDDEN = 403;

export class RequestError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  /** True if this page's server is stopped, suspended or replaced by another. */
  get unreachable() {
    return this.status === 0 || this.status === FORBIDDEN;
  }
}

/** Posts `body`, or gets `path` if there is none. It gives up on a server that stays silent. */
export async function request(path, body) {
  const text = body && JSON.stringify(body);
  const patience = PATIENCE_MILLISECONDS + (text?.length ?? 0) * MILLISECONDS_PER_CHARACTER;
  const post = text && { method: "POST", headers: { "Content-Type": "application/json" } };
  try {
    return await load(path, {
      ...post,
      body: text,
      signal: AbortSignal.timeout(Math.round(patience)),
    });
  } finally {
    await pressEnds();
  }
}

/** Fetches JSON, and waits as long as that takes. */
export async function load(path, options) {
  let response, answer;
  try {
    response = await fetch(path, options);
    answer = await response.json();
  } catch {
    throw new RequestError(
      "opsel does not answer. Is `opsel partition edit` stopped, or suspended with Ctrl-Z?",
    );
  }
  if (response.status === FORBIDDEN) {
    throw new RequestError("opsel was started again, and has a new URL.", FORBIDDEN);
  }
  if (!response.ok) throw new RequestError(answer.error, response.status);
  return answer;
}
