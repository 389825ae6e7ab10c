// A list of tasks or instances.

import { STATES, instanceAddress, taskAddress } from "./data.js";
import { element, field, link, mark, paged } from "./dom.js";
import { recall } from "./memory.js";
import { attemptsOf, cost, extentOf, grouped, joined, progressOf, timeOf } from "./units.js";

/** A shorter list needs no filter. */
const FILTER_FROM = 12;

/** @param {Task | Instance} item */
const nameOf = (item) => ("name" in item ? item.name : item.id);

/** @param {Task | Instance} item */
export function rosterLine(item) {
  const [address, extent, note] =
    "name" in item
      ? [
          instanceAddress(item),
          item.reused ? "reused" : attemptsOf(item, 2),
          item.activity ?? (item.changes && changesOf(item.changes)),
        ]
      : [taskAddress(item), progressOf(item) || attemptsOf(item, 2), ""];
  return link(
    address,
    "entry",
    mark(item.status),
    element("b", "clipped", nameOf(item)),
    element("span", "amount", joined(extent, timeOf(item), cost(item.usage))),
    (item.reason ?? note) && element("span", "why", item.reason ?? note),
  );
}

/** @param {Changes} changes */
const changesOf = (changes) =>
  changes.files.length > 0 && joined(extentOf(changes), changes.landed ? "landed" : "not landed");

/**
 * Those that need a look come first.
 * @param {string} key What its filter and its length are remembered by.
 * @param {(Task | Instance)[]} items
 */
export function roster(key, items) {
  const byStatus = Map.groupBy(items, (item) => item.status);
  const sorted = STATES.flatMap((status) => byStatus.get(status) ?? []);
  if (items.length < FILTER_FROM) return element("div", "roster", paged(key, sorted, 50, rosterLine));

  const wanted = recall(`${key} filter`, "").trim().toLowerCase();
  const found = wanted
    ? sorted.filter((it) => joined(nameOf(it), it.status, it.reason).toLowerCase().includes(wanted))
    : sorted;
  const tally = STATES.map((status) => {
    const number = byStatus.get(status)?.length;
    return number && element("span", `badge ${status}`, `${grouped(number)} ${status}`);
  });
  return [
    element("p", "tally", tally),
    Object.assign(field("input", `${key} filter`, "Filter by name, status or reason"), { type: "search" }),
    element(
      "div",
      "roster",
      found.length ? paged(key, found, 50, rosterLine) : element("p", "faint", "Nothing matches."),
    ),
  ];
}
