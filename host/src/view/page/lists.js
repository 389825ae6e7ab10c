// The run's short lists: what is at work, what has landed, and what took the time.

import { data, rowsById, run, tasksById } from "./data.js";
import { paged } from "./dom.js";
import { rosterLine } from "./roster.js";

/**
 * In the given order. An empty list is left out.
 * @param {string} key
 * @param {(Task | Instance)[]} items
 */
const inOrder = (key, items) => items.length > 0 && paged(key, items, 10, rosterLine);

export function atWork() {
  const running = [...rowsById.values()].filter((row) => row.status === "running");
  const callers = new Set(running.map((row) => row.parent));
  return inOrder(
    "at work",
    running.filter((row) => !callers.has(row.id)),
  );
}

/** Those that have landed come first, in the order in which they did. */
export function landings() {
  const landed = new Set(data.landed.flatMap((id) => rowsById.get(id) ?? []));
  const others = [...rowsById.values()].filter((row) => row.changes?.files.length && !landed.has(row));
  return inOrder("landings", [...landed, ...others]);
}

export const criticalPath = () =>
  inOrder(
    "critical path",
    run.critical_path.length > 1 ? run.critical_path.flatMap((id) => tasksById.get(id) ?? []) : [],
  );
