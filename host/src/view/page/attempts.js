// One instance: its attempts, each with the verdict first and then what led to it.

import { detailOf } from "./data.js";
import { element, mark, paged } from "./dom.js";
import { roster } from "./roster.js";
import { cost, count, duration, joined, timeOf } from "./units.js";

/**
 * @param {string} label
 * @param {string | null | undefined} text
 * @param {State} [tone]
 */
function block(label, text, tone) {
  if (typeof text !== "string") return null;
  const body = text ? element("pre", "", text) : element("p", "faint", "empty");
  return element("div", tone ? `block toned ${tone}` : "block", element("h4", "", label), body);
}

/** @param {Attempt} attempt */
function judgement({ validation = [], errors = [], denials = [], concerns = [], decision, next }) {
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
    errors.map((error) => block("Error", error, "failed")),
    denials.map(({ message }) => block("Denied", message, "waiting")),
    concerns.map((concern) => block("Concern", concern, "waiting")),
    changes && block("Decision", changes),
    block("Feedback for the next attempt", next?.feedback),
  ];
}

/** @param {Step} step */
function stepView({ call, kind, subject, ended, texts = [], error, usage, children = [] }) {
  const facts = joined(!call.startsWith("skill") && `by ${call}`, cost(usage), !ended && "unfinished");
  const heading = [
    element("b", error ? "failed" : "", kind.replace("_", " ")),
    element("span", "clipped", subject),
    element("span", "amount", facts),
  ];
  if (texts.length + children.length === 0 && !error) return element("div", "step bare", heading);
  const body = [texts.map(({ label, text }) => block(label, text)), block("Error", error, "failed"), roster(children)];
  return Object.assign(element("details", "step", element("summary", "", heading), body), {
    open: children.length > 0,
  });
}

/**
 * @param {Attempt} attempt
 * @param {boolean} open
 */
function attemptView(attempt, open) {
  const { number, failure, ended, steps, steps_left_out } = attempt;
  const [status, outcome] = failure ? ["failed", failure] : ended ? ["completed", ""] : ["stopped", "unfinished"];
  const usedModel = steps.some(({ kind }) => kind === "model" || kind === "agent_program");
  const facts = joined(outcome, usedModel && attempt.tier, timeOf(attempt), cost(attempt.usage));
  const made = element(
    "details",
    "attempt",
    element("summary", "", mark(status), element("b", "", `Attempt ${number}`), element("span", "amount", facts)),
    judgement(attempt),
    block("Output", attempt.output),
    steps.length > 0 && element("div", "block", element("h4", "", "Steps"), paged(steps, 30, stepView)),
    steps_left_out && element("p", "faint", `planbox show --verbose has ${count(steps_left_out, "earlier step")}.`),
    block("Log", attempt.log),
  );
  return Object.assign(made, { open });
}

/** @param {Row} row */
export function instanceView(row) {
  const { inputs, attempts, artefact_path, reused_from } = detailOf(row);
  const given = Object.entries(inputs).map(([name, value]) =>
    block(name, typeof value === "string" ? value : JSON.stringify(value, null, 2)),
  );
  return [
    attempts.map((attempt) => attemptView(attempt, attempt === attempts.at(-1))),
    given.length > 0 && [element("h3", "", "Inputs"), given],
    (artefact_path || reused_from) && element("h3", "", "Files"),
    block("Artefact", artefact_path),
    block("Reused from", reused_from),
  ];
}
