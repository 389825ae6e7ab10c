// Child tasks, each with its own sandbox, validators, policy and report entry.

import * as host from "planbox:plugin/tasks@1.1.0";
import { call, decode } from "./wire.js";

/**
 * Runs a plan to its end. A failed task is not an error; an invalid plan is.
 * @param {object} plan
 * @returns {{ status: string, tasks: Record<string, any> }}
 */
export const run = (plan) => decode(call(() => host.run(JSON.stringify(plan))));

/**
 * The static checks alone: one message for each problem.
 * @param {object} plan
 */
export const check = (plan) => host.check(JSON.stringify(plan));

/**
 * The installed plugins.
 * @returns {{ name: string, role: string, description: string, input_schema: object | null }[]}
 */
export const plugins = () => JSON.parse(host.plugins());

/**
 * Escapes every `${`, so that text from a user or a model stays text in a child's inputs.
 * @param {unknown} value
 */
export const literal = (value) =>
  JSON.parse(JSON.stringify(value), (_, part) =>
    typeof part === "string" ? part.replaceAll("${", () => "$${") : part,
  );
