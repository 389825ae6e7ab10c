// The side of the page: all tasks, one task's instances, or one instance.

import { instanceView } from "./attempts.js";
import { instanceAddress, instancesOf, rowsById, run, taskAddress, tasksById } from "./data.js";
import { badge, element, link } from "./dom.js";
import { roster } from "./roster.js";
import { cost, count, joined, progressOf, timeOf } from "./units.js";

/**
 * The way back up, which Escape takes.
 * @param {Task} task
 * @param {Row} [row]
 */
function wayUp(task, row) {
  const parent = rowsById.get(row?.parent ?? 0);
  if (parent) return link(instanceAddress(parent), "up", parent.name);
  return row && task.fans_out ? link(taskAddress(task), "up", task.id) : link("#tasks", "up", "All tasks");
}

/** @param {{task?: Task, row?: Row}} selected */
export function inspector({ task, row }) {
  if (!task) return [element("div", "title", element("h2", "", "Tasks")), roster(run.tasks)];

  const subject = row ?? task;
  const facts = joined(
    !row?.parent && task.skill,
    !row && progressOf(task) && `${progressOf(task)} completed`,
    subject.attempt_count > 0 && count(subject.attempt_count, "attempt"),
    timeOf(subject),
    cost(subject.usage),
  );
  const dependencies = row?.parent ? [] : task.depends_on.flatMap((id) => tasksById.get(id) ?? []);
  return [
    wayUp(task, row),
    element("div", "title", element("h2", "", row?.name ?? task.id), badge(subject.status)),
    element("p", "faint", facts),
    subject.reason && element("p", `note ${subject.status}`, subject.reason),
    row ? instanceView(row) : roster(instancesOf(task)),
    dependencies.length > 0 && [element("h3", "", "Depends on"), roster(dependencies)],
  ];
}
