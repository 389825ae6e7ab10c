// The run that is shown, and the ways to look things up in it.

import { address } from "./address.js";

/** @param {string} id */
export const embedded = (id) => document.getElementById(id)?.textContent ?? "";

/** Whether `planbox ui` serves the page. A file carries its run. */
export const IS_SERVED = !document.getElementById("data");

/** @type {State[]} Those that need a look come first. */
export const STATES = ["failed", "blocked", "waiting", "running", "stopped", "completed", "skipped", "pending"];

/** @type {Data} */
export let data;
/** @type {Run} */
export let run;
/** @type {Map<number, Row>} */
export let rowsById = new Map();
/** @type {Map<string, Task>} Those within groups too, by ids such as `mend/test`. */
export let tasksById = new Map();
/** @type {Set<string>} */
export let criticalIds = new Set();
/** @type {Outline[]} */
let groups = [];
/** @type {Map<string, Row[]>} */
let rowsByTask = new Map();
/** @type {Map<number, Detail>} */
export const details = new Map();

/**
 * Takes in the whole run, or what has changed. Gives false if that has left a stale row.
 * @param {Data} news
 */
export function take(news) {
  if (news.groups) [groups, rowsById] = [news.groups, new Map()];
  [data, run] = [news, news.run];
  news.rows.forEach((row) => rowsById.set(row.id, Object.assign(row, { task: row.name.replace(/\[\d+\]|@\d+/g, "") })));
  rowsByTask = Map.groupBy(rowsById.values(), (row) => row.task);
  tasksById = new Map(run.tasks.map((task) => [task.id, task]));
  groups.forEach((group) => addInner(tasksById.get(group.id), group));
  criticalIds = new Set(run.critical_path);
  return rowsById.size === news.row_count;
}

/**
 * @param {Task | undefined} outer
 * @param {Outline} outline
 */
function addInner(outer, outline) {
  if (!outer) return;
  outer.inner = outline.inner.map((inner) => {
    const within = (/** @type {string} */ id) => `${outer.id}/${id}`;
    const task = {
      ...inner,
      id: within(inner.id),
      depends_on: inner.depends_on.map(within),
      inner: [],
      ...summed(within(inner.id), outer),
    };
    tasksById.set(task.id, task);
    addInner(task, inner);
    return task;
  });
}

/**
 * How an inner task stands, over all items and rounds of the tasks around it.
 * @param {string} id
 * @param {Task} outer
 */
function summed(id, outer) {
  const all = rowsByTask.get(id) ?? [];
  const latest = new Map(all.map((row) => [row.name.replace(/@\d+/g, ""), row.status]));
  const states = new Set(latest.values());
  const mayBegin = ["pending", "running", "waiting", "stopped"].includes(outer.status);
  /** @type {State} */
  const status = states.has("running")
    ? "running"
    : (STATES.find((it) => states.has(it)) ?? (mayBegin ? "pending" : "skipped"));
  const counts = { total: all.length, completed: all.filter((row) => row.status === "completed").length };
  return { status, counts, attempt_count: all.reduce((sum, row) => sum + row.attempt_count, 0) };
}

/** @param {Task} task */
export const instancesOf = (task) => rowsByTask.get(task.id) ?? [];

/** @param {string} name A later attempt may use a child's name again. */
export const rowsNamed = (name) =>
  (rowsByTask.get(name.replace(/\[\d+\]|@\d+/g, "")) ?? []).filter((row) => row.name === name);

/**
 * @param {Row} row
 * @returns {Detail | undefined} A served page may still be waiting for it.
 */
export function detailOf(row) {
  if (!IS_SERVED && !details.has(row.id)) {
    details.set(row.id, JSON.parse(embedded("details").split("\n")[data.rows.indexOf(row)]));
  }
  return details.get(row.id);
}

/** @param {Task} task */
export const taskAddress = (task) => address({ task: task.id });

/**
 * @param {Instance} instance
 * @param {number} [attempt]
 */
export function instanceAddress({ id, name }, attempt) {
  const namesakes = name.includes("/") ? rowsNamed(name) : [];
  const call = namesakes.length > 1 ? namesakes.findIndex((row) => row.id === id) + 1 : undefined;
  return address({ task: name, call, attempt });
}
