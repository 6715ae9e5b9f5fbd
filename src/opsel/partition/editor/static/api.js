// Requests to the server. The paths are relative, so each carries the token in the page's URL.

export class RequestError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  let response, answer;
  try {
    response = await fetch(path, body && { ...post, body: JSON.stringify(body) });
    answer = await response.json();
  } catch {
    throw new RequestError("opsel does not answer. Is `opsel partition edit` still running?");
  }
  if (!response.ok) throw new RequestError(answer.error, response.status);
  return answer;
}
