// A fresh agent with no history, under the `agent` grant.

import * as host from "planbox:plugin/agent@1.1.0";
import { call } from "./wire.js";

/** @typedef {"read" | "glob" | "grep" | "write" | "edit" | "run" | "ask" | "mcp"} Tool */

/**
 * Runs an agent until it is done: by default on the attempt's tier, with every tool.
 * @param {string} prompt
 * @param {{ tier?: string, tools?: Tool[], maxTurns?: number, maxContextTokens?: number, replySchema?: object }} [options]
 * @returns {{ text: string, usage: Record<string, number | null> }}
 */
export function run(prompt, { maxTurns, maxContextTokens, replySchema, ...rest } = {}) {
  const options = { ...rest, max_turns: maxTurns, max_context_tokens: maxContextTokens, reply_schema: replySchema };
  const { text, usage } = call(() => host.run(prompt, JSON.stringify(options)));
  return { text, usage: JSON.parse(usage) };
}

/**
 * What a tier resolves to.
 * @param {string} tier
 * @returns {{ backend: string, model: string | null, read_only_paths: string[] }}
 */
export const describe = (tier) => JSON.parse(call(() => host.describe(tier)));
