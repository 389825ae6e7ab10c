// One instance: its attempts, each with the verdict first and then what led to it.

import { detailOf, instanceAddress } from "./data.js";
import { changesView, diffView } from "./diff.js";
import { block, element, fold, mark } from "./dom.js";
import { recall, remember } from "./memory.js";
import { isToModel, promptSent, stepsView } from "./steps.js";
import { cost, count, duration, joined, timeOf } from "./units.js";

const FAILURE_WORDS = new Map([
  ["validation", "rejected"],
  ["conflict", "could not land"],
]);

/** @param {Attempt} attempt */
function judgement({ validation = [], errors = [], denials = [], concerns = [], failure, decision, next }) {
  const changes = joined(
    decision,
    next?.tier ? `next on ${next.tier}` : "",
    next?.delay_ms ? `after ${duration(next.delay_ms)}` : "",
  );
  return [
    validation.map(({ schema, result, errors }) =>
      result === "pass"
        ? element("p", "passed", mark("completed"), `Validator ${schema} passed`)
        : block(`Validator ${schema}`, errors.join("\n"), "failed"),
    ),
    errors.map((error) => block(failure === "conflict" ? "Conflict" : "Error", error, "failed")),
    denials.map(({ message }) => block("Denied", message, "waiting")),
    concerns.map((concern) => block("Concern", concern, "waiting")),
    changes && block("Decision", changes),
    block("Feedback for the next attempt", next?.feedback),
  ];
}

/**
 * @param {Row} row
 * @param {Attempt} attempt
 */
function attemptHeading(row, attempt) {
  const { number, failure, ended, steps } = attempt;
  const [status, outcome] = failure
    ? ["failed", FAILURE_WORDS.get(failure) ?? failure.replaceAll("_", " ")]
    : ended
      ? ["completed", ""]
      : [row.status, row.status];
  const facts = joined(
    outcome,
    steps.some(isToModel) && attempt.tier,
    attempt.workers && `on ${attempt.workers.join(", ")}`,
    timeOf(attempt),
    cost(attempt.usage),
  );
  return [mark(status), element("b", "", `Attempt ${number}`), element("span", "amount", facts)];
}

/**
 * @param {string} key
 * @param {Attempt} attempt
 */
const attemptBody = (key, attempt) => [
  judgement(attempt),
  block("Output", attempt.output),
  attempt.diff &&
    element("div", "block", element("h4", "", "What its copy held"), diffView(`${key} diff`, attempt.diff)),
  !attempt.steps_left_out && promptSent(attempt.steps),
  stepsView(key, attempt),
  attempt.steps_left_out &&
    element("p", "faint", `planbox show --verbose has ${count(attempt.steps_left_out, "earlier step")}.`),
  block("Log", attempt.log),
];

/**
 * The address follows the attempt that was opened last, so that it can be passed on.
 * @param {Row} row
 * @param {Attempt[]} attempts
 * @param {number} [named] By the address.
 */
function attemptViews(row, attempts, named) {
  const keyOf = (/** @type {number} */ number) => `attempt ${row.id} ${number}`;
  const opens = (/** @type {number} */ number) => number === (named ?? attempts.length);
  if (named) remember(keyOf(named), true);
  return attempts.map((attempt) => {
    const { number } = attempt;
    const onToggle = (/** @type {boolean} */ isOpen) => {
      attempts.forEach((other) => remember(keyOf(other.number), recall(keyOf(other.number), opens(other.number))));
      history.replaceState(history.state, "", instanceAddress(row, isOpen ? number : undefined));
    };
    const settings = { key: keyOf(number), classes: "attempt", open: opens(number), onToggle };
    return fold(settings, attemptHeading(row, attempt), () => attemptBody(keyOf(number), attempt));
  });
}

/**
 * @param {Row} row
 * @param {number} [attempt]
 */
export function instanceView(row, attempt) {
  const detail = detailOf(row);
  if (!detail) return element("p", "faint", "Loading…");
  const { inputs, attempts, artefact_path, reused_from, diff } = detail;
  const given = Object.entries(inputs).map(([name, value]) =>
    block(name, typeof value === "string" ? value : JSON.stringify(value, null, 2)),
  );
  return [
    changesView(row, diff),
    attemptViews(row, attempts, attempt),
    given.length > 0 && [element("h3", "", "Inputs"), given],
    (artefact_path || reused_from) && element("h3", "", "Files"),
    block("Artefact", artefact_path),
    block("Reused from", reused_from),
  ];
}
