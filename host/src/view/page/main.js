// Draws the page, and keeps it in step with the address bar.

import { runName } from "./address.js";
import { costs } from "./cost.js";
import { IS_SERVED, embedded, run, take } from "./data.js";
import { element, fill, link } from "./dom.js";
import { arrive, leave } from "./focus.js";
import { Graph } from "./graph.js";
import { inspector } from "./inspector.js";
import { atWork, criticalPath, landings } from "./lists.js";
import { follow, live } from "./live.js";
import { patch } from "./patch.js";
import { runList } from "./runs.js";
import { selection } from "./selection.js";
import { summary } from "./summary.js";
import { timeline } from "./timeline.js";

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const [graph, side] = [new Graph(), part("inspector")];

/**
 * Fills a section, or hides it if there is nothing to say.
 * @param {string} id
 * @param {Content} content
 */
function section(id, content) {
  part(id).hidden = !content;
  patch(part(id).children[1], content);
}

function drawRun() {
  const chosen = selection();
  document.title = `${run.plan}: ${run.status}`;
  patch(part("summary"), summary());
  graph.show(chosen.task);
  section("at-work", atWork());
  section("timeline", timeline(part("summary").clientWidth));
  section("critical", criticalPath());
  section("landings", landings());
  section("cost", costs());
  patch(side, inspector(chosen));
  side.classList.toggle("open", Boolean(chosen.task ?? chosen.mistake));
  // On a narrow screen the panel covers the rest, which Tab must then leave alone.
  part("run").inert = getComputedStyle(side).position === "fixed";
}

function draw() {
  const isCurrent = !IS_SERVED || live.name === runName();
  const showsRun = isCurrent && (!IS_SERVED || runName() !== "");
  [part("run").hidden, side.hidden, part("runs").hidden] = [!showsRun, !showsRun, showsRun || !isCurrent];
  patch(part("trouble"), live.trouble && element("p", "note failed", live.trouble, " ", link("#", "back", "All runs")));
  if (showsRun) return drawRun();
  document.title = "planbox: runs";
  patch(part("runs"), runList(live.listed));
}

fill(part("graph"), graph.frame);
if (IS_SERVED) follow();
else take(JSON.parse(embedded("data")));
history.replaceState({ wasSeen: true }, "");
draw();

for (const kind of ["redraw", "resize"]) addEventListener(kind, draw);
addEventListener("hashchange", ({ oldURL }) => {
  leave(oldURL, side);
  draw();
  arrive(side);
});
addEventListener("keydown", ({ key, target }) => {
  const isTyping = (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) && target.value;
  if (key !== "Escape" || isTyping) return;
  /** @type {HTMLElement | null} */
  const up = side.querySelector(".up");
  if (up) up.click();
  else graph.focus();
});
