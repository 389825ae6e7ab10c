// Times, money and tokens, as the terminal writes them.

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const padded = (/** @type {number} */ part) => String(Math.floor(part)).padStart(2, "0");
  if (seconds === 0) return `${milliseconds}ms`;
  if (seconds < 60) return `${(Math.floor(milliseconds / 100) / 10).toFixed(1)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${padded(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${padded((seconds % 3600) / 60)}m`;
}

/** @param {number} number */
export const grouped = (number) => number.toLocaleString("en");

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {Usage} [usage] */
export const tokensIn = (usage) => (usage ? usage.input_tokens + usage.output_tokens : 0);

/** @param {Usage} [usage] */
export function dollars(usage) {
  const usd = usage?.cost_usd;
  return typeof usd === "number" ? inDollars(usd) : "";
}

/** @param {number} usd */
export const inDollars = (usd) => `$${usd.toFixed(usd < 1 ? 4 : 2)}`;

/** @param {string} time */
export const dateOf = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/**
 * With those of its child tasks, and the tiers that they went through.
 * @param {Task | Instance} item
 * @param {number} least Fewer are not worth a word.
 */
export function attemptsOf(item, least) {
  const attempts = item.attempt_count + (item.child_retries ?? 0);
  return attempts >= least && joined(count(attempts, "attempt"), "tiers" in item && item.tiers?.join(" → "));
}

/** @param {Changes} changes */
export const extentOf = ({ files, added, removed }) =>
  `${count(files.length, "file")} +${grouped(added)} −${grouped(removed)}`;

/**
 * Dollars where the tier has prices, else tokens, else nothing.
 * @param {Usage} [usage]
 */
export const cost = (usage) => dollars(usage) || (tokensIn(usage) ? count(tokensIn(usage), "token") : "");

/** @param {Measured} measured */
export const timeOf = ({ duration_ms }) => (duration_ms === undefined ? "" : duration(duration_ms));

/** @param {Task} task */
export const progressOf = ({ fans_out, counts }) =>
  counts.total > (fans_out ? 0 : 1) ? `${grouped(counts.completed)}/${grouped(counts.total)}` : "";

/** @param {(string | false | undefined)[]} facts */
export const joined = (...facts) => facts.filter(Boolean).join(" · ");
