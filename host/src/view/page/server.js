// Requests to `planbox ui`.

import { runName } from "./address.js";

/** @param {string} [rest] */
export const runPath = (rest = "") => `/runs/${encodeURIComponent(runName())}${rest}`;

/**
 * @param {string} path
 * @param {object} [body] What to post.
 */
export async function request(path, body) {
  const token = new URLSearchParams(location.search).get("token");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const sent = fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const response = await sent.catch(() => {
    throw new Error("planbox ui does not answer. Start it again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
