// Questions for the user. With nobody to ask, the run pauses and the call returns on resume.

import * as host from "planbox:plugin/human@1.1.0";
import { call } from "./wire.js";

/**
 * Asks for one of `choices`, or without any for free text.
 * @param {string} question
 * @param {string[]} choices
 */
export const ask = (question, choices = []) => call(() => host.ask(question, choices));

/**
 * Asks whether to go ahead with a plan. `--yes` answers this and nothing else.
 * @param {string} summary
 */
export const approve = (summary) => call(() => host.approve(summary));
