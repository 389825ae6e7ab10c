// What a served page can do to a run.

import { IS_SERVED, run, tasksById } from "./data.js";
import { button, element, field } from "./dom.js";
import { recall, redraw, remember } from "./memory.js";
import { messageOf, request, runPath } from "./server.js";

/**
 * @param {string} place Where a refusal is shown.
 * @param {"answer" | "cancel" | "resume"} action
 * @param {object} body
 */
async function act(place, action, body) {
  const path = runPath(`/${action}`);
  remember("is acting", true);
  remember("refusal", { place: "", text: "" });
  redraw();
  await request(path, body).catch((error) => remember("refusal", { place, text: messageOf(error) }));
  remember("is acting", false);
  dispatchEvent(new Event("outdated"));
  redraw();
}

/**
 * @param {string} place
 * @param {Content[]} controls
 */
function controlsAt(place, ...controls) {
  const refusal = recall("refusal", { place: "", text: "" });
  return [
    Object.assign(element("fieldset", "actions", controls), { disabled: recall("is acting", false) }),
    refusal.place === place && Object.assign(element("p", "note failed", refusal.text), { role: "alert" }),
  ];
}

export function runActions() {
  if (!IS_SERVED || run.status === "completed") return null;
  const action = run.status === "running" ? "cancel" : "resume";
  return controlsAt(
    "run",
    button(action, action === "cancel" ? "Cancel" : "Resume", () => act("run", action, {})),
  );
}

/** @param {Question} question */
export function answerForm({ id, choices }) {
  const send = (/** @type {string} */ text) => act(id, "answer", { id, text });
  if (choices.length > 0)
    return controlsAt(
      id,
      choices.map((choice) => button("choice", choice, () => send(choice))),
    );
  const key = `answer ${id}`;
  return controlsAt(
    id,
    field("textarea", key, "Your answer"),
    button("send", "Answer", () => send(recall(key, ""))),
  );
}

/**
 * @param {Task} task
 * @param {Row} [row]
 */
export function taskActions(task, row) {
  if (!IS_SERVED || run.status === "running" || (row && !tasksById.has(row.task))) return null;
  const [name, { status }] = [row?.name ?? task.id, row ?? task];
  const resume = (/** @type {string} */ flag, /** @type {string} */ label) =>
    button(flag, label, () => act(name, "resume", { [flag]: [name] }));
  return controlsAt(
    name,
    status === "failed" && resume("accept", "Accept its rejected output"),
    ["failed", "blocked", "waiting", "stopped"].includes(status) && resume("skip", "Go on without it"),
    !["pending", "skipped"].includes(status) && resume("redo", "Run it again"),
  );
}
