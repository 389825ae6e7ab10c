// The attempt that the current call belongs to.

import * as host from "planbox:plugin/context@1.1.0";
import { decode } from "./wire.js";

/** The name under which this plugin was called; one component may serve several. */
export const name = () => host.name();

/** For example `map[3]`. */
export const taskId = () => host.taskId();

/** Counts from 1. */
export const attempt = () => host.attempt();

/** The task's resolved inputs, for validators and policies. */
export const inputs = () => decode(host.inputs());

/** The model tier of this attempt. */
export const tier = () => host.tier();

/** What the policy passed on from the failed attempt before this one. */
export const feedback = () => host.feedback();

/**
 * The validators that will judge the output, each with its configuration.
 * @returns {[string, any][]}
 */
export const expectedSchemas = () =>
  host.expectedSchemas().map(([schema, config]) => [schema, decode(config)]);

/** The absolute path that relative paths start from. */
export const projectRoot = () => host.projectRoot();

/** The absolute path of this run's folder. New files may be written under its `artefacts/`. */
export const workspace = () => host.workspace();

/** The folder that the plugin came from. */
export const home = () => host.home();

/** A writable folder of this attempt's own. */
export const scratch = () => host.scratch();

/**
 * An environment variable, if it is set and granted.
 * @param {string} name
 */
export const env = (name) => host.env(name);

/** Whether a validator is asked again, because the task's changes were merged with others. */
export const isRecheck = () => host.isRecheck();

/**
 * Guards effects that an earlier version of the plugin did not have. It is false while a resume or
 * a replay follows a record that never asked about `change`: leave them out to stay on it.
 * @param {string} change
 */
export const isNew = (change) => host.isNew(change);

/**
 * Adds a line to the attempt's log, as `console.log` does.
 * @param {string} message
 */
export const log = (message) => host.log(message);

/**
 * Notes a doubt in the report without failing the task.
 * @param {string} message
 */
export const concern = (message) => host.concern(message);

/**
 * Waits without using CPU time. Unlike a timer, a replay skips it.
 * @param {number} milliseconds
 */
export const sleep = (milliseconds) => host.sleep(BigInt(Math.max(0, Math.round(milliseconds))));
