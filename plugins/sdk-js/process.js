// Starting programs, under a `run:` grant.

import * as copies from "planbox:plugin/copies@1.1.0";
import * as host from "planbox:plugin/process@1.1.0";
import { call } from "./wire.js";

/** @typedef {{ cwd?: string, stdin?: string, env?: Record<string, string>, timeoutS?: number }} Options */

/** @param {Options} options */
const encode = ({ timeoutS, ...options }) => JSON.stringify({ ...options, timeout_s: timeoutS });

/**
 * Runs a program to its end, with no shell. An exit code other than 0 is not an error, and there
 * is none when a signal ended the program.
 * @param {string[]} argv
 * @param {Options} [options]
 */
export const run = (argv, options = {}) => call(() => host.run(argv, encode(options)));

/**
 * As `run`, but in a throw-away copy of the project, which has no uncommitted file.
 * @param {string} commit An id, or `HEAD`.
 * @param {string[]} argv
 * @param {Options} [options]
 */
export const runAt = (commit, argv, options = {}) =>
  call(() => copies.run(commit, argv, encode(options)));
