// What the address names, and what that bears on.

import { here } from "./address.js";
import { rowsById, rowsNamed, tasksById } from "./data.js";

const KEYS = ["run", "tasks", "task", "call", "attempt"];

/**
 * A task that does not fan out is its one instance.
 * @returns {Chosen}
 */
export function selection() {
  const parts = here();
  const [name, call, attempt] = ["task", "call", "attempt"].map((key) => parts.get(key));
  if ([...parts.keys()].some((key) => !KEYS.includes(key))) {
    return { mistake: "This address names nothing in the run. Write it as #task=NAME." };
  }
  if (name === null) return {};
  const namesakes = rowsNamed(name);
  const row = call === null ? namesakes.at(-1) : namesakes[Number(call) - 1];
  const task = row ? declaredTask(row) : call === null ? tasksById.get(name) : undefined;
  if (!task)
    return { mistake: `This run has no ${call === null ? "" : `call ${call} of `}“${name}”, or that has not begun.` };
  if (attempt === null) return { task, row };
  const isKnown = /^[1-9]\d*$/.test(attempt) && Number(attempt) <= (row?.attempt_count ?? 0);
  return isKnown
    ? { task, row, attempt: Number(attempt) }
    : { task, row, mistake: `“${name}” has no attempt ${attempt}.` };
}

/**
 * Its own, or for a plugin's child task that of the nearest caller which the plan names.
 * @param {Row | undefined} row
 * @returns {Task | undefined}
 */
const declaredTask = (row) => row && (tasksById.get(row.task) ?? declaredTask(rowsById.get(row.parent ?? 0)));

/**
 * The tasks that depend on `task`: at once, and through others.
 * @param {Task} task
 */
export function dependentsOf(task) {
  const edges = [...tasksById.values()].flatMap((to) => to.depends_on.map((from) => ({ from, to })));
  const leaving = Map.groupBy(edges, (edge) => edge.from);
  const after = (/** @type {Task} */ { id }) => (leaving.get(id) ?? []).map((edge) => edge.to);
  const direct = new Set(after(task));
  const all = new Set(direct);
  // A set's iteration takes in what is added meanwhile.
  all.forEach((each) => after(each).forEach((next) => all.add(next)));
  return { direct: [...direct], indirect: [...all].filter((each) => !direct.has(each)) };
}
