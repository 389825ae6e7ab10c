// The side of the page: all tasks, one task's instances, or one instance.

import { taskActions } from "./actions.js";
import { address } from "./address.js";
import { instanceView } from "./attempts.js";
import { instanceAddress, instancesOf, rowsById, run, taskAddress, tasksById } from "./data.js";
import { badge, element, link } from "./dom.js";
import { roster } from "./roster.js";
import { dependentsOf } from "./selection.js";
import { attemptsOf, cost, joined, progressOf, timeOf } from "./units.js";

/**
 * The way back up, which Escape takes.
 * @param {Task} task
 * @param {Row} [row]
 */
function wayUp(task, row) {
  const parent = rowsById.get(row?.parent ?? 0);
  if (parent) return link(instanceAddress(parent), "up", parent.name);
  return row && task.fans_out ? link(taskAddress(task), "up", task.id) : link(address({}), "up", "All tasks");
}

/** @param {Task} task */
function neighbours(task) {
  const { direct, indirect } = dependentsOf(task);
  const list = (/** @type {string} */ title, /** @type {Task[]} */ tasks) =>
    tasks.length > 0 && element("div", "neighbours", element("h3", "", title), roster(`${title} ${task.id}`, tasks));
  return [
    list(
      "Depends on",
      task.depends_on.flatMap((id) => tasksById.get(id) ?? []),
    ),
    list("Needed by", direct),
    list("And through those by", indirect),
  ];
}

/** @param {Chosen} chosen */
export function inspector({ task, row, attempt, mistake }) {
  const warning = mistake && Object.assign(element("p", "note failed mistake", mistake), { role: "alert" });
  if (!task) {
    const heading = element("div", "title", element("h2", "", "Tasks"));
    return [mistake && link(address({}), "up", "The run"), heading, warning, roster("tasks", run.tasks)];
  }

  const [subject, isDeclared] = [row ?? task, !row || row.task === task.id];
  const facts = joined(
    isDeclared && task.skill,
    !row && progressOf(task) && `${progressOf(task)} completed`,
    attemptsOf(subject, 1),
    timeOf(subject),
    cost(subject.usage),
  );
  return [
    wayUp(task, row),
    element("div", "title", element("h2", "", row?.name ?? task.id), badge(subject.status)),
    element("p", "faint facts", facts),
    warning,
    row?.activity && element("p", "note running", row.activity),
    subject.reason && element("p", `note ${subject.status}`, subject.reason),
    taskActions(task, row),
    row ? instanceView(row, attempt) : roster(`task ${task.id}`, instancesOf(task)),
    isDeclared && neighbours(task),
  ];
}
