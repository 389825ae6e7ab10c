// A list of tasks or instances, with those that need a look first.

import { STATES, instanceAddress, taskAddress } from "./data.js";
import { element, link, mark, paged } from "./dom.js";
import { cost, count, grouped, joined, progressOf, timeOf } from "./units.js";

/** A shorter list needs no filter. */
const FILTER_FROM = 12;

/** @param {Task | Instance} item */
const nameOf = (item) => ("name" in item ? item.name : item.id);

/** @param {Task | Instance} item */
function rosterLine(item) {
  const [address, extent] =
    "name" in item
      ? [instanceAddress(item), item.reused ? "reused" : item.attempt_count > 1 && count(item.attempt_count, "attempt")]
      : [taskAddress(item), progressOf(item)];
  return link(
    address,
    "entry",
    mark(item.status),
    element("b", "clipped", nameOf(item)),
    element("span", "amount", joined(extent, timeOf(item), cost(item.usage))),
    item.reason && element("span", "why", item.reason),
  );
}

/** @param {(Task | Instance)[]} items */
export function roster(items) {
  const byStatus = Map.groupBy(items, (item) => item.status);
  const sorted = STATES.flatMap((status) => byStatus.get(status) ?? []);
  const list = element("div", "roster", paged(sorted, 50, rosterLine));
  if (items.length < FILTER_FROM) return list;

  const label = "Filter by name, status or reason";
  const filter = Object.assign(element("input", ""), { type: "search", placeholder: label, ariaLabel: label });
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    const found = sorted.filter((it) => joined(nameOf(it), it.status, it.reason).toLowerCase().includes(wanted));
    list.replaceChildren(found.length ? paged(found, 50, rosterLine) : element("p", "faint", "Nothing matches."));
  });
  const tally = STATES.map((status) => {
    const number = byStatus.get(status)?.length;
    return number && element("span", `badge ${status}`, `${grouped(number)} ${status}`);
  });
  return [element("p", "tally", tally), filter, list];
}
