// The top of the page: how the run went, in a few figures.

import { run } from "./data.js";
import { badge, element, paged } from "./dom.js";
import { dollars, duration, grouped, tokensIn } from "./units.js";

const STATUS_NOTES = new Map([
  ["running", "The run was still going when this page was written."],
  ["crashed", "The run's process ended without a report. planbox resume continues it."],
  ["paused", "planbox resume continues it."],
  ["failed", "An output was gone or changed at the end. report.yaml names it."],
]);

/**
 * @param {string} label
 * @param {string} value
 * @param {number} [total]
 */
function figure(label, value, total) {
  const outOf = total !== undefined && element("span", "faint", ` / ${grouped(total)}`);
  return value && element("div", "", element("dt", "", label), element("dd", "", value, outOf));
}

/** @param {Run["questions"][number]} question */
function openQuestion({ id, task, text, choices }) {
  const offered = choices.length > 0 && ` (${choices.join(" | ")})`;
  return element("p", "note waiting", element("b", "", `${task} asks (${id}): `), text, offered);
}

export function summary() {
  const sum = (/** @type {(task: Task) => number} */ of) => run.tasks.reduce((all, it) => all + of(it), 0);
  const started = new Date(run.started_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const notes = [run.reason, STATUS_NOTES.get(run.status)];
  return [
    element("div", "title", element("h1", "", run.plan), badge(run.status), element("time", "faint", started)),
    element(
      "dl",
      "figures",
      figure("Tasks completed", grouped(sum((task) => Number(task.status === "completed"))), run.tasks.length),
      figure("Instances", grouped(sum((task) => task.counts.completed)), sum((task) => task.counts.total)),
      figure("Attempts", grouped(sum((task) => task.attempt_count))),
      figure("Time", duration(run.duration_ms)),
      figure("Tokens", tokensIn(run.usage) ? grouped(tokensIn(run.usage)) : ""),
      figure("Cost", dollars(run.usage)),
    ),
    notes.some(Boolean) && element("p", `note ${run.status}`, notes.filter(Boolean).join("\n")),
    paged(run.questions, 3, openQuestion),
  ];
}
