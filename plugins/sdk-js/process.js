// Starting programs, under a `run:` grant.

import * as host from "planbox:plugin/process@1.0.0";
import { call } from "./wire.js";

/**
 * Runs a program to its end, with no shell. An exit code other than 0 is not an error, and there
 * is none when a signal ended the program.
 * @param {string[]} argv
 * @param {{ cwd?: string, stdin?: string, env?: Record<string, string>, timeoutS?: number }} [options]
 */
export const run = (argv, { timeoutS, ...options } = {}) =>
  call(() => host.run(argv, JSON.stringify({ ...options, timeout_s: timeoutS })));
