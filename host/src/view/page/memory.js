// What the reader has opened and typed. The page is drawn from this, so a redraw and Back keep it.

import { runName } from "./address.js";

/** @type {Map<string, unknown>} */
const remembered = new Map();

/** Asks for the page to be drawn again, and returns when it is. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/**
 * @template T
 * @param {string} key
 * @param {T} otherwise
 */
export const recall = (key, otherwise) => /** @type {T} */ (remembered.get(`${runName()} ${key}`) ?? otherwise);

/**
 * @param {string} key
 * @param {unknown} value
 */
export function remember(key, value) {
  remembered.set(`${runName()} ${key}`, value);
}
