// The top of the page: how the run stands, what it asks, and what to do next.

import { answerForm, runActions } from "./actions.js";
import { IS_SERVED, data, run } from "./data.js";
import { badge, element, keyed, link, paged } from "./dom.js";
import { dateOf, dollars, duration, grouped, inDollars, tokensIn } from "./units.js";

/**
 * @param {string} label
 * @param {string} value
 * @param {Content[]} more
 */
const figure = (label, value, ...more) =>
  value && element("div", "", element("dt", "", label), element("dd", "", value, more));

/** @param {string} total */
const outOf = (total) => element("span", "faint", ` / ${total}`);

/**
 * @param {string} label
 * @param {number} used
 * @param {number} limit
 * @param {(amount: number) => string} written
 */
function spending(label, used, limit, written) {
  const meter = element("span", "meter");
  meter.style.width = `${Math.min(used / (limit || 1), 1) * 100}%`;
  return figure(`${label} of the budget`, written(used), outOf(written(limit)), element("span", "budget", meter));
}

function figures() {
  const sum = (/** @type {(task: Task) => number} */ of) => grouped(run.tasks.reduce((all, it) => all + of(it), 0));
  const { tokens = null, usd = null } = run.budget ?? {};
  const used = tokensIn(run.usage);
  return element(
    "dl",
    "figures",
    figure(
      "Tasks completed",
      sum((task) => Number(task.status === "completed")),
      outOf(grouped(run.tasks.length)),
    ),
    figure(
      "Instances",
      sum((task) => task.counts.completed),
      outOf(sum((task) => task.counts.total)),
    ),
    figure(
      "Attempts",
      sum((task) => task.attempt_count + (task.child_retries ?? 0)),
    ),
    figure("Time", duration(run.duration_ms)),
    tokens === null ? figure("Tokens", used ? grouped(used) : "") : spending("Tokens", used, tokens, grouped),
    usd === null ? figure("Cost", dollars(run.usage)) : spending("Cost", run.usage?.cost_usd ?? 0, usd, inDollars),
  );
}

/**
 * @param {Question} question
 * @param {number} index
 */
function openQuestion(question, index) {
  const { id, task, text, choices } = question;
  const command = [
    element("code", "", data.answer_commands[index]),
    choices.length > 0 && ` with one of: ${choices.join(", ")}`,
  ];
  const asked = element("p", "asked", element("b", "", `${task} asks: `), text);
  return keyed(
    id,
    element("div", "question waiting", asked, IS_SERVED && answerForm(question), element("p", "faint", command)),
  );
}

function nextSteps() {
  const steps = data.next_steps.filter((step) => !data.answer_commands.includes(step));
  const line = (/** @type {string} */ step, /** @type {number} */ index) =>
    element(
      "p",
      "next",
      element("b", "", index ? "Then: " : "Next: "),
      step.startsWith("planbox ") ? element("code", "", step) : step,
    );
  return steps.map(line);
}

export function summary() {
  const isSnapshot = !IS_SERVED && run.status === "running";
  const explanation = isSnapshot ? "The run was still going when this page was written." : data.explanation;
  return [
    IS_SERVED && link("#", "back", "All runs"),
    element(
      "div",
      "title",
      element("h1", "", run.plan),
      badge(run.status),
      element("time", "faint", dateOf(run.started_at)),
    ),
    figures(),
    run.losses?.map((loss) => element("p", "note failed", loss)),
    explanation && element("p", `note ${run.status}`, explanation),
    nextSteps(),
    runActions(),
    paged("questions", run.questions, 3, openQuestion),
  ];
}
