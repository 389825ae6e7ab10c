// See plugin.toml.

import * as sdk from "#planbox";
import semver from "semver";

const { agent, context, files, http, human, model, process, tasks } = sdk;
const { Blocked, Decision, Pass, PluginError } = sdk;

/** @param {Uint8Array} bytes */
const text = (bytes) => new TextDecoder().decode(bytes);

/** @type {Record<string, (on: string) => unknown>} */
const acts = {
  attempt: () => [
    context.name(),
    context.taskId(),
    context.attempt(),
    context.tier(),
    context.feedback(),
    context.inputs(),
    context.expectedSchemas(),
  ],
  folders: () => [
    context.projectRoot(),
    context.scratch().startsWith(context.workspace()),
    context.home() !== undefined,
  ],
  env: context.env,
  note(on) {
    context.log(on);
    context.concern(on);
    context.sleep(1);
  },
  read: files.readText,
  write: (on) => files.write(on, "é"),
  remove: files.remove,
  stat(on) {
    const found = files.stat(on);
    return found && [found.isDir, found.size];
  },
  list: (on) => files.listDir(on).map((entry) => [entry.path, entry.isDir]),
  glob: (on) => files.glob(on).map((entry) => [entry.path, entry.isDir]),
  search(on) {
    const [line] = files.search(on, { ignore_case: true }).lines;
    return [files.find(["**/*.txt"], { exclude: ["b"] }), line.path, line.number, line.text];
  },
  run(on) {
    const options = { cwd: ".", stdin: "in", env: { A: "b" }, timeoutS: 1.5 };
    const finished = process.run([on, "status"], options);
    return [finished.exitCode, text(finished.stdout), finished.truncated];
  },
  run_at(on) {
    const finished = process.runAt(on, ["git", "status"], { stdin: "in" });
    return [finished.exitCode, text(finished.stdout)];
  },
  history: (on) => [context.isRecheck(), context.isNew(on)],
  fetch(on) {
    const response = http.fetch(on, { method: "PUT", headers: { a: "b" }, body: "sent" });
    return [response.status, response.headers, text(response.body)];
  },
  agent(on) {
    const reply = agent.run(on, {
      tier: "opus",
      tools: ["read"],
      maxTurns: 2,
      maxContextTokens: 900,
    });
    return [reply.text, reply.usage.output_tokens];
  },
  describe: (on) => agent.describe(on).backend,
  converse(on) {
    const tools = [{ name: "look", description: "Looks.", input_schema: { type: "object" } }];
    const conversation = new model.Conversation({ tier: "opus", system: "Be brief.", tools });
    const [{ id }] = conversation.say(on).tool_calls;
    return conversation.answer([{ id, content: "seen", is_error: false }]).text;
  },
  ask: (on) => [human.ask(on), human.ask(on, ["a", "b"]), human.approve(on)],
  tasks(on) {
    const plan = { tasks: [{ id: "a", inputs: tasks.literal({ text: on }) }] };
    return [tasks.check(plan), tasks.run(plan).status, tasks.plugins()[0].name];
  },
  spin() {
    for (;;);
  },
  hoard() {
    for (const kept = []; ; ) kept.push(new Uint8Array(1 << 20));
  },
  chatter() {
    for (let line = 0; line < 200; line++) console.log("x".repeat(99));
  },
  // What the language itself offers.
  print: (on) => console.log(on),
  recurse: (on) => [acts.recurse(on)],
  nan: () => NaN,
  wait: (on) => new Promise((resolve) => setTimeout(() => resolve(on), 1)),
  hang: () => new Promise(() => {}),
  connect: (on) => fetch(`http://127.0.0.1:${on}/`),
  sample: () => [Date.now(), Math.random()],
  package: (on) => semver.inc(on, "minor"),
};

/** @param {{ act: string, on?: string }} inputs */
export async function run({ act, on = "" }) {
  if (act === "say") return on;
  if (act === "flood") return "x".repeat(2 << 20);
  if (act === "block") throw new Blocked(on);
  if (act === "fail") throw new RangeError(on);
  if (act === "forget") return undefined;
  try {
    return { got: (await acts[act](on)) ?? null };
  } catch (error) {
    if (error instanceof PluginError) return { code: error.code };
    throw error;
  }
}

/**
 * @param {string} key
 * @param {sdk.BundleItem[]} items
 */
export function runBundle(key, items) {
  const result = (/** @type {sdk.BundleItem} */ { taskId, attempt, inputs, feedback }) =>
    inputs.act === "item"
      ? [key, taskId, attempt, feedback]
      : run(inputs).catch((error) =>
          error instanceof Blocked ? error : new PluginError(error.message),
        );
  return Promise.all(items.map(result));
}

export function capture() {
  return files.stat("notes.txt")?.size ?? null;
}

/**
 * @param {string} output
 * @param {{ baseline: number | null }} config
 */
export function check(output, { baseline }) {
  if (baseline !== capture()) return ["changed"];
  if (output === "block") throw new Blocked("told to");
  if (output === "forget") return undefined;
  return { pass: [], tidy: new Pass({ text: "tidied", parsed: [1] }) }[output] ?? ["one", "two"];
}

/**
 * @param {sdk.Failure} failure
 * @param {{ decision: string }} config
 */
export function decide(failure, { decision }) {
  const { source, errors, retriesUsed, retriesAllowed, output } = failure;
  const denials = failure.denials.map((denial) => [denial.message, denial.grant]);
  const seen = [source, errors, retriesUsed, retriesAllowed, output, denials];
  return {
    retry: Decision.retry({ feedback: "again", tier: "opus", delayMs: 5 }),
    afresh: Decision.retry({ fresh: true }),
    accept: Decision.accept("waived"),
    abort: Decision.abortPlan("hopeless"),
    skip: Decision.skipDependents(JSON.stringify(seen)),
  }[decision];
}

/**
 * @param {unknown} value
 * @param {unknown} argument
 */
export const apply = (value, argument) => [value, argument];
