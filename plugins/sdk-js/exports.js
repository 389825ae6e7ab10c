// Each function here makes one exported interface from the author's module.

import { Blocked, Decision, Pass } from "./roles.js";
import { PluginError, decode } from "./wire.js";

/** @typedef {Record<string, any>} Plugin */

/**
 * The author's function. This runs during the build, so a missing one fails that.
 * @param {Plugin} plugin
 * @param {string} name
 */
function find(plugin, name) {
  if (typeof plugin[name] !== "function") {
    throw new Error(`plugin.js must export the function \`${name}\`; see its plugin.toml`);
  }
  return plugin[name];
}

/**
 * `plugin build` did not find this optional function, so it would never be called.
 * @param {Plugin} plugin
 * @param {string} name
 */
export function refuse(plugin, name) {
  if (name in plugin) {
    throw new Error(`plugin.js must define \`${name}\` itself, with \`export function ${name}(\``);
  }
}

/** @param {any} error */
function problem(error) {
  if (error instanceof PluginError) {
    return { code: String(error.code), message: error.message };
  }
  console.error(`${error}\n${error?.stack ?? ""}`.trimEnd());
  return { code: "failed", message: String(error) };
}

/**
 * Runs the author's function, and puts what it throws in the host's terms.
 * @param {() => unknown} work
 */
async function answer(work) {
  try {
    return await work();
  } catch (error) {
    throw problem(error);
  }
}

/**
 * What `work` gives, or the `Blocked` that it throws.
 * @param {() => unknown} work
 */
async function orBlocked(work) {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Blocked) return error;
    throw error;
  }
}

/**
 * @param {unknown} value
 * @param {string} expected
 */
const wrong = (value, expected) =>
  new PluginError(`it returned ${JSON.stringify(value)}; return ${expected}`, "invalid");

/** @param {unknown} value */
function encode(value) {
  const json = JSON.stringify(value, (_, part) => {
    // These would quietly become `null` or `{}`.
    const isLost = part instanceof Map || part instanceof Set || part instanceof Promise;
    if (isLost || (typeof part === "number" && !Number.isFinite(part))) {
      throw new PluginError(`it returned ${part}, which JSON cannot hold`, "invalid");
    }
    return part;
  });
  if (json === undefined) throw wrong(value, "a JSON value");
  return json;
}

/** @param {unknown} result */
function outcome(result) {
  if (result === undefined || result === null) throw wrong(result, "text or a JSON value");
  if (result instanceof Blocked) return { tag: "blocked", val: result.message };
  if (result instanceof Error) throw result;
  return { tag: "done", val: typeof result === "string" ? result : encode(result) };
}

/** @param {unknown} result */
function verdict(result) {
  if (result instanceof Blocked) return { tag: "blocked", val: result.message };
  if (result instanceof Pass) {
    const parsed = result.parsed === undefined ? undefined : encode(result.parsed);
    return { tag: "pass", val: { text: result.text, parsed } };
  }
  // A forgotten `return` must not let an output through.
  if (!Array.isArray(result)) throw wrong(result, "an array of errors, or a Pass");
  return result.length > 0 ? { tag: "fail", val: result.map(String) } : { tag: "pass", val: {} };
}

/** @param {Plugin} plugin */
export function skill(plugin) {
  const run = find(plugin, "run");
  return {
    run: (/** @type {string} */ inputs) =>
      answer(async () => outcome(await orBlocked(() => run(decode(inputs))))),
  };
}

/** @param {Plugin} plugin */
export function bundle(plugin) {
  const runBundle = find(plugin, "runBundle");
  const item = (/** @type {string} */ json) => {
    const { task_id: taskId, ...rest } = decode(json);
    return { taskId, ...rest };
  };
  const settle = (/** @type {unknown} */ result) =>
    answer(() => outcome(result)).then(
      (val) => ({ tag: "ok", val }),
      (val) => ({ tag: "err", val }),
    );
  return {
    async runBundle(/** @type {string} */ key, /** @type {string[]} */ items) {
      let results;
      try {
        results = [...(await runBundle(key, items.map(item)))];
      } catch (error) {
        results = items.map(() => (error instanceof Error ? error : new Error(String(error))));
      }
      return Promise.all(results.map(settle));
    },
  };
}

/** @param {Plugin} plugin */
export function validator(plugin) {
  const check = find(plugin, "check");
  return {
    check: (/** @type {string} */ output, /** @type {string} */ config) =>
      answer(async () => verdict(await orBlocked(() => check(output, decode(config))))),
  };
}

/** @param {Plugin} plugin */
export function baseline(plugin) {
  const capture = find(plugin, "capture");
  return {
    capture: (/** @type {string} */ config) =>
      answer(async () => encode(await capture(decode(config)))),
  };
}

/** @param {Plugin} plugin */
export function policy(plugin) {
  const decide = find(plugin, "decide");
  return {
    decide: (/** @type {any} */ { details, ...failure }, /** @type {string} */ config) =>
      answer(async () => {
        const decision = await decide({ ...decode(details), ...failure }, decode(config));
        if (!(decision instanceof Decision)) throw wrong(decision, "a Decision");
        return decision;
      }),
  };
}

/** @param {Plugin} plugin */
export function helper(plugin) {
  const apply = find(plugin, "apply");
  return {
    apply: (/** @type {string} */ value, /** @type {string | undefined} */ argument) =>
      answer(async () => encode(await apply(decode(value), argument && decode(argument)))),
  };
}
