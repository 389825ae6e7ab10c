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

/** @param {string | Uint8Array} content */
export const toBytes = (content) =>
  typeof content === "string" ? new TextEncoder().encode(content) : content;
