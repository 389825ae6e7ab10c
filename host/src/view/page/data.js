// The run, as the page carries it, and the address of each of its parts.

/** @param {string} id */
const embedded = (id) => document.getElementById(id)?.textContent ?? "";

/** @type {{run: Run, rows: Row[]}} */
export const { run, rows } = JSON.parse(embedded("data"));

export const tasksById = new Map(run.tasks.map((task) => [task.id, task]));
export const rowsById = new Map(rows.map((row) => [row.id, row]));
export const criticalIds = new Set(run.critical_path);
const topRows = Map.groupBy(rows.filter((row) => !row.parent), (row) => run.tasks[row.task]);

/** @type {string[] | undefined} */
let detailLines;

/** @param {Task} task */
export const instancesOf = (task) => topRows.get(task) ?? [];

/**
 * @param {Row} row
 * @returns {Detail}
 */
export function detailOf(row) {
  detailLines ??= embedded("details").split("\n");
  return JSON.parse(detailLines[rows.indexOf(row)]);
}

/** @param {Task} task */
export const taskAddress = (task) => `#task=${encodeURIComponent(task.id)}`;

/** @param {Instance} instance */
export const instanceAddress = (instance) => `#instance=${instance.id}`;

/**
 * What the address bar names. A task that does not fan out is its one instance.
 * @returns {{task?: Task, row?: Row}}
 */
export function selection() {
  const address = new URLSearchParams(location.hash.slice(1));
  const row = rowsById.get(Number(address.get("instance")));
  if (row) return { task: run.tasks[row.task], row };
  const task = tasksById.get(address.get("task") ?? "");
  return { task, row: task && !task.fans_out ? instancesOf(task)[0] : undefined };
}

/** @type {State[]} Those that need a look come first. */
export const STATES = ["failed", "blocked", "waiting", "running", "stopped", "completed", "skipped", "pending"];
