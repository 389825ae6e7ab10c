// Files, as far as the plugin's grants reach. Paths are from the project root, or absolute.

import * as host from "planbox:plugin/files@1.1.0";
import { call, PluginError, toBytes } from "./wire.js";

/**
 * A file's bytes.
 * @param {string} path
 */
export const read = (path) => call(() => host.read(path));

/**
 * A UTF-8 file's text, without a byte order mark.
 * @param {string} path
 */
export function readText(path) {
  const bytes = read(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new PluginError(`${path} is not UTF-8 text; save it as UTF-8`, "invalid");
  }
}

/**
 * Replaces a file whole, and makes the folders above it.
 * @param {string} path
 * @param {string | Uint8Array} content
 */
export const write = (path, content) => call(() => host.write(path, toBytes(content)));

/**
 * Removes a file or an empty folder.
 * @param {string} path
 */
export const remove = (path) => call(() => host.remove(path));

/**
 * What is at a path, if anything.
 * @param {string} path
 */
export function stat(path) {
  const found = call(() => host.stat(path));
  // A `bigint` could not be returned as JSON.
  return found && { isDir: found.isDir, size: Number(found.size) };
}

/**
 * What a folder holds, sorted by path, without links to folders or what may not be read.
 * @param {string} path
 */
export const listDir = (path) => call(() => host.listDir(path));

/**
 * What matches, sorted by path. `*` stays within one folder and `**` crosses them.
 * @param {string} pattern
 */
export const glob = (pattern) => call(() => host.glob(pattern));

/**
 * @typedef {{path?: string, exclude?: string[], gitignore?: boolean, max_bytes?: number}} FindOptions
 */

/**
 * The sorted files that match, without what `.gitignore` files name.
 * @param {string[]} globs
 * @param {FindOptions} [options]
 */
export const find = (globs, options = {}) => call(() => host.find(globs, JSON.stringify(options)));

/**
 * The lines of text files that match a regular expression, and the files that were not searched.
 * @param {string} pattern
 * @param {FindOptions & {glob?: string[], ignore_case?: boolean, fixed?: boolean,
 *   max_matches?: number, max_line_bytes?: number}} [options]
 */
export function search(pattern, options = {}) {
  const { lines, skipped } = call(() => host.search(pattern, JSON.stringify(options)));
  return { lines: lines.map((line) => ({ ...line, number: Number(line.number) })), skipped };
}
