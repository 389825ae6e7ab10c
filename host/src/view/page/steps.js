// What an attempt asked of the world, step by step.

import { block, element, fold, paged } from "./dom.js";
import { roster } from "./roster.js";
import { cost, joined } from "./units.js";

/** Where the journal's own word would not do. */
const KIND_WORDS = new Map([
  ["agent_loop", "agent"],
  ["agent_program", "agent"],
  ["process", "program"],
  ["stat", "look up"],
  ["mcp", "MCP tool"],
  ["mcp_tools", "list MCP tools"],
  ["describe", "look up tier"],
  ["check", "check plan"],
  ["plugins", "list plugins"],
  ["is_new", "look up feature"],
]);

/** @param {Step} step */
export const isToModel = ({ kind }) => kind === "model" || kind === "agent_program";

/**
 * What the skill first sent to a model, which may hold more than the plan's prompt.
 * @param {Step[]} steps
 */
export function promptSent(steps) {
  const { texts = [] } = steps.find((step) => isToModel(step) && !step.by) ?? {};
  const sent = (/** @type {string} */ label) => texts.find((text) => text.label === label)?.text;
  return [block("System prompt sent", sent("system")), block("Prompt sent", sent("prompt"))];
}

/**
 * @param {string} key
 * @param {Step} step
 */
function stepView(key, { by, kind, subject, ended, texts = [], error, usage, children = [] }) {
  const facts = joined(by && `by ${by}`, cost(usage), !ended && "unfinished");
  const heading = [
    element("b", error ? "failed" : "", KIND_WORDS.get(kind) ?? kind),
    element("span", "subject", subject),
    element("span", "amount", facts),
  ];
  if (texts.length + children.length === 0 && !error) return element("div", "step bare", heading);
  return fold({ key, classes: "step", open: children.length > 0 }, heading, () => [
    texts.map(({ label, text }) => block(label, text)),
    block("Error", error, "failed"),
    roster(key, children),
  ]);
}

/**
 * @param {string} key
 * @param {Attempt} attempt
 */
export function stepsView(key, { steps, steps_left_out = 0 }) {
  const view = (/** @type {Step} */ step, /** @type {number} */ index) =>
    stepView(`${key} step ${steps_left_out + index}`, step);
  return (
    steps.length > 0 && element("div", "block", element("h4", "", "Steps"), paged(`${key} steps`, steps, 30, view))
  );
}
