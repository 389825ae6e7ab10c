// Bytes and errors at the component's edge.

/// <reference path="./host.d.ts" />

/** Why something could not be done. The host's calls throw it, and so may a plugin. */
export class PluginError extends Error {
  /**
   * @param {string} message
   * @param {string} code `denied`, `not-found`, `invalid`, `limit`, `timeout`, `failed` and so on.
   */
  constructor(message, code = "failed") {
    super(message);
    this.name = "PluginError";
    this.code = code;
  }
}

/**
 * Calls the host, and throws its problem as a `PluginError`.
 * @template T
 * @param {() => T} request
 */
export function call(request) {
  try {
    return request();
  } catch (/** @type {any} */ error) {
    throw error?.payload ? new PluginError(error.payload.message, error.payload.code) : error;
  }
}

/**
 * `JSON.parse`, but an integer that a `number` would round comes as a string of its digits.
 * @param {string} json
 */
export function decode(json) {
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  let inString = false;
  const quoted = json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    const isRounded = !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isRounded ? `"${token}"` : token;
  });
  return JSON.parse(quoted);
}

/** @param {string | Uint8Array} content */
export const toBytes = (content) =>
  typeof content === "string" ? new TextEncoder().encode(content) : content;
