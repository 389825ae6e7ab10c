// Draws the page, and keeps it in step with the address bar.

import { costs } from "./cost.js";
import { run, selection } from "./data.js";
import { fill } from "./dom.js";
import { Graph } from "./graph.js";
import { inspector } from "./inspector.js";
import { summary } from "./summary.js";
import { timeline } from "./timeline.js";

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const [graph, side] = [new Graph(), part("inspector")];

function showSelection() {
  const selected = selection();
  side.replaceChildren();
  fill(side, inspector(selected)).scrollTop = 0;
  side.classList.toggle("open", Boolean(selected.task));
  graph.select(selected.task);
}

document.title = `${run.plan}: ${run.status}`;
fill(part("summary"), summary());
fill(part("graph"), graph.frame);
fill(part("timeline"), timeline());
fill(part("cost"), costs());
showSelection();

addEventListener("hashchange", () => {
  showSelection();
  side.focus();
});
addEventListener("keydown", ({ key, target }) => {
  const isClearingFilter = target instanceof HTMLInputElement && target.value;
  if (key !== "Escape" || isClearingFilter) return;
  /** @type {HTMLElement | null} */
  const up = side.querySelector(".up");
  if (up) up.click();
  else graph.focus();
});
