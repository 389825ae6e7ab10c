// Keeps a served page in step with the server.

import { runName } from "./address.js";
import { data, details, take } from "./data.js";
import { redraw } from "./memory.js";
import { selection } from "./selection.js";
import { messageOf, request, runPath } from "./server.js";

/** From the start of one look to the start of the next, unless a look takes over half of it. */
const LOOK_INTERVAL_MS = 450;

/**
 * `name` is the run that `data` holds, or empty for the list.
 * @type {{name?: string, listed: Listed[], trouble: string}}
 */
export const live = { listed: [], trouble: "" };

/** @type {Row | undefined} A row is replaced when it may have changed. */
let detailed;

/** @param {string} name */
async function lookAtRun(name) {
  const ask = (/** @type {unknown} */ since) => request(runPath(`?since=${encodeURIComponent(JSON.stringify(since))}`));
  const isFollowed = live.name === name;
  /** @type {Data | null} */
  const news = await ask(isFollowed ? data.cursor : null);
  if (runName() !== name) return false;
  if (!isFollowed) details.clear();
  if (news && !take(news)) {
    const whole = await ask(null);
    if (runName() !== name) return false;
    take(whole);
  }
  live.name = name;
  const { row } = selection();
  if (!row || row === detailed) return Boolean(news);
  details.set(row.id, await request(runPath(`/instances/${row.id}`)));
  detailed = row;
  return true;
}

/** Gives whether anything may have changed. */
async function look() {
  if (runName()) return lookAtRun(runName());
  [live.listed, live.name] = [await request("/runs"), ""];
  return true;
}

export async function follow() {
  let wake = () => {};
  for (const kind of ["hashchange", "outdated"]) addEventListener(kind, () => wake());
  for (;;) {
    const [start, before] = [performance.now(), live.trouble];
    const woken = new Promise((resolve) => (wake = () => resolve(null)));
    const { hasChanged, trouble } = await look().then(
      (hasChanged) => ({ hasChanged, trouble: "" }),
      (error) => ({ hasChanged: false, trouble: messageOf(error) }),
    );
    live.trouble = trouble;
    if (hasChanged || trouble !== before) redraw();
    const took = performance.now() - start;
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, Math.max(LOOK_INTERVAL_MS - took, took)))]);
  }
}
