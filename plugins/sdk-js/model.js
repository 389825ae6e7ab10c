// Turn-by-turn access to a model, for plugins that bring their own tool loop.

import * as host from "planbox:plugin/model@1.1.0";
import { call } from "./wire.js";

/**
 * The model's turn. It has finished when there are no tool calls.
 * @typedef {object} Turn
 * @property {string} text
 * @property {{ id: string, name: string, input: any }[]} tool_calls
 * @property {Record<string, number | null>} usage
 */

/** @typedef {{ name: string, description: string, input_schema: object }} ToolSpec */

/** A conversation, whose history the host keeps. */
export class Conversation {
  #host;

  /** @param {{ tier?: string, system?: string, tools?: ToolSpec[] }} [options] */
  constructor(options = {}) {
    this.#host = new host.Conversation(JSON.stringify(options));
  }

  /**
   * Sends the user's text.
   * @param {string} text
   */
  say(text) {
    return this.#send({ text });
  }

  /**
   * Answers every tool call of the last turn.
   * @param {{ id: string, content: string, is_error: boolean }[]} results
   */
  answer(results) {
    return this.#send({ tool_results: results });
  }

  /**
   * @param {object} message
   * @returns {Turn}
   */
  #send(message) {
    return JSON.parse(call(() => this.#host.send(JSON.stringify(message))));
  }
}
