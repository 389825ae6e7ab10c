// What models cost, by task and by tier.

import { run, taskAddress } from "./data.js";
import { element, fill, link, paged } from "./dom.js";
import { count, dollars, tokensIn } from "./units.js";

/** @typedef {{name: string, usage: Usage, address?: string}} Share */

/**
 * @param {string} title
 * @param {Share[]} shares
 */
function breakdown(title, shares) {
  // Dollars and tokens have no common scale, so one share with no price puts all in tokens.
  const isPriced = shares.every(({ usage }) => usage.cost_usd !== null);
  const size = (/** @type {Share} */ { usage }) => (isPriced ? (usage.cost_usd ?? 0) : tokensIn(usage));
  shares.sort((a, b) => size(b) - size(a));
  const line = (/** @type {Share} */ share) => {
    const meter = element("span", "meter");
    meter.style.width = `${(size(share) / (size(shares[0]) || 1)) * 100}%`;
    return fill(
      share.address ? link(share.address, "share") : element("div", "share"),
      element("span", "clipped", share.name),
      element("span", "", meter),
      element("span", "amount", count(tokensIn(share.usage), "token")),
      element("b", "amount", dollars(share.usage)),
    );
  };
  return element("div", "", element("h3", "", title), paged(title, shares, 8, line));
}

export function costs() {
  const byTier = Object.entries(run.usage_by_tier ?? {}).map(([name, usage]) => ({ name, usage }));
  if (byTier.length === 0) return element("p", "faint", "No model reported any usage in this run.");
  const byTask = run.tasks.flatMap((task) =>
    task.usage ? [{ name: task.id, usage: task.usage, address: taskAddress(task) }] : [],
  );
  return element("div", "halves", breakdown("By task", byTask), breakdown("By tier", byTier));
}
