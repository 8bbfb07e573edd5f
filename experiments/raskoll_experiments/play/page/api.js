// The client of the server's JSON API.

import { createElement } from "./dom.js";

export class StaleRevisionError extends Error {}

// Sends a POST if there is a `body`, which is a Blob or a JSON value, and otherwise a GET.
async function sendRequest(endpoint, body) {
  const payload = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${endpoint}`, body && { method: "POST", body: payload }).catch(
    () => Promise.reject(new Error("the server does not answer. Is raskoll play still running?")),
  );
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new (response.status === 409 ? StaleRevisionError : Error)(error);
}

export async function callApi(endpoint, body) {
  return (await sendRequest(endpoint, body)).json();
}

// A plain link would hide a failure from the page.
export async function downloadFile(endpoint) {
  const response = await sendRequest(endpoint);
  const [, fileName] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(createElement("a", ""), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}
