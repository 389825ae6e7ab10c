// What each role takes and gives.

/** Thrown by a skill or validator: the task cannot be done, and a retry would not help. */
export class Blocked extends Error {}

/**
 * One instance within a family-bundle.
 * @typedef {{ taskId: string, attempt: number, inputs: any, feedback: string | null }} BundleItem
 */

/** The output is good. */
export class Pass {
  /**
   * @param {object} [changes]
   * @param {string} [changes.text] Stored in place of the output.
   * @param {unknown} [changes.parsed] What refs read.
   */
  constructor({ text, parsed } = {}) {
    this.text = text;
    this.parsed = parsed;
  }
}

/**
 * An array has one message for each fault, so an empty one is a pass.
 * @typedef {string[] | Pass} Verdict
 */

/**
 * What went wrong in an attempt.
 * @typedef {object} Failure
 * @property {string} kind `validation`, `validator-error`, `blocked`, `crash`, `conflict`…
 * @property {string} source The plugin that failed, or that rejected the output.
 * @property {string[]} errors
 * @property {number} retriesUsed
 * @property {number} retriesAllowed
 * @property {string | null} output
 * @property {{ message: string, grant?: string | null }[]} denials
 */

/** What follows a failed attempt. Make one with a static method. */
export class Decision {
  /**
   * @private
   * @param {string} tag
   * @param {string} val
   */
  constructor(tag, val) {
    this.tag = tag;
    this.val = String(val);
  }

  /**
   * Makes another attempt, perhaps with feedback for the skill, on another tier or later.
   * With `fresh`, an isolated task starts again from the project, without its changes so far.
   * @param {{ feedback?: string, tier?: string, delayMs?: number, fresh?: boolean }} [changes]
   */
  static retry({ delayMs, ...changes } = {}) {
    return new Decision("retry", JSON.stringify({ ...changes, delay_ms: delayMs }));
  }

  /**
   * Waives the failed rule, with this concern in the report. Later rules still run.
   * @param {string} reason
   */
  static accept(reason) {
    return new Decision("accept", reason);
  }

  /**
   * Fails the task. Other branches go on.
   * @param {string} reason
   */
  static skipDependents(reason) {
    return new Decision("skip-dependents", reason);
  }

  /**
   * Fails the task, and starts nothing more.
   * @param {string} reason
   */
  static abortPlan(reason) {
    return new Decision("abort-plan", reason);
  }
}
