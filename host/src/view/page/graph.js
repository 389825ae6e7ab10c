// The plan's graph. Only what is in sight is in the document, so that a plan of any size is quick.

import { criticalIds, instancesOf, run, taskAddress, tasksById } from "./data.js";
import { button, element, keyed, link, mark, shape } from "./dom.js";
import { layOut, ownId } from "./layout.js";
import { recall, redraw, remember } from "./memory.js";
import { patch } from "./patch.js";
import { dependentsOf } from "./selection.js";
import { joined, progressOf } from "./units.js";

/** @import { Edge, Layout, Place } from "./layout.js" */

/** How many pixels beyond the frame count as in sight. */
const OVERSCAN = 600;
const MAX_EDGES_DRAWN = 1000;

/** @param {Task} task */
const isOpen = (task) => Boolean(task.inner?.length) && recall(`group ${task.id}`, false);

/** @param {Task} task */
function toggle(task) {
  remember(`group ${task.id}`, !isOpen(task));
  redraw();
}

export class Graph {
  frame = element("div", "frame");
  /** @type {Layout} */
  #layout = { places: [], edges: [], width: 0, height: 0 };
  /** @type {Map<string | undefined, Place>} */
  #boxes = new Map();
  /** The id of the one box that Tab stops at. */
  #cursor = "";
  /** @type {Task | undefined} */
  #selected;
  /** @type {Set<string>} The ids of all that depends on the selected task. */
  #dependents = new Set();

  constructor() {
    this.frame.addEventListener("scroll", () => this.#draw());
    this.frame.addEventListener("keydown", (event) => this.#move(event));
    new ResizeObserver(() => this.#draw()).observe(this.frame);
  }

  /** @param {Task} [selected] */
  show(selected) {
    const isNew = selected?.id !== this.#selected?.id;
    this.#layout = layOut(run.tasks, isOpen);
    this.#boxes = new Map(this.#layout.places.filter((it) => it.task).map((box) => [box.task?.id, box]));
    this.#selected = selected;
    const shown = selected && shownFor(selected, this.#boxes);
    const { direct = [], indirect = [] } = shown ? dependentsOf(shown) : {};
    this.#dependents = new Set([...direct, ...indirect].map((task) => task.id));
    const first =
      run.tasks.find((task) => ["failed", "blocked", "waiting", "running"].includes(task.status)) ?? run.tasks[0];
    this.#draw();
    if (isNew && shown) this.#point(shown.id);
    else if (!this.#boxes.has(this.#cursor) && first) this.#point(first.id);
  }

  focus() {
    /** @type {HTMLElement | null} */ (this.frame.querySelector('.node[tabindex="0"]'))?.focus();
  }

  /** @param {string} id */
  #point(id) {
    const box = this.#boxes.get(id);
    if (!box) return;
    this.#cursor = id;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.frame;
    if (box.x < scrollLeft || box.x + box.width > scrollLeft + clientWidth) {
      this.frame.scrollLeft = box.x + (box.width - clientWidth) / 2;
    }
    if (Math.abs(box.y - scrollTop - clientHeight / 2) > (clientHeight - box.height) / 2) {
      this.frame.scrollTop = box.y - clientHeight / 2;
    }
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #move(event) {
    const from = this.#boxes.get(this.#cursor);
    if (!from?.task || !from.columns || event.altKey || event.metaKey) return;
    const { task, columns } = from;
    const boxesIn = (/** @type {number} */ column) => columns[column]?.filter((it) => it.task) ?? [];
    const withIds = (/** @type {string[]} */ ids) => ids.flatMap((id) => this.#boxes.get(id) ?? []);
    /** @type {Record<string, (() => Place[]) | undefined>} */
    const ways = {
      ArrowLeft: () => boxesIn(from.column - 1),
      ArrowRight: () => boxesIn(from.column + 1),
      ArrowUp: () => boxesIn(from.column).filter((box) => box.y < from.y),
      ArrowDown: () => boxesIn(from.column).filter((box) => box.y > from.y),
      Home: () => boxesIn(0),
      End: () => boxesIn(columns.length - 1),
      "+": () => {
        if (!isOpen(task)) toggle(task);
        return withIds(task.inner?.slice(0, 1).map((inner) => inner.id) ?? []);
      },
      "-": () => {
        const group = isOpen(task) ? task : outerOf(task);
        if (group) toggle(group);
        return withIds(group ? [group.id] : []);
      },
    };
    const candidates = ways[event.key]?.();
    if (!candidates) return;
    event.preventDefault();
    const [nearest = from] = candidates.sort((a, b) => Math.abs(a.y - from.y) - Math.abs(b.y - from.y));
    this.#point(nearest.task?.id ?? "");
    this.focus();
  }

  #draw() {
    if (!run) return;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.frame;
    const [left, right] = [scrollLeft - OVERSCAN, scrollLeft + clientWidth + OVERSCAN];
    const [top, bottom] = [scrollTop - OVERSCAN, scrollTop + clientHeight + OVERSCAN];
    const isInSight = (/** @type {Place} */ { x, y, width, height }) =>
      x + width > left && x < right && y + height / 2 > top && y - height / 2 < bottom;
    const boxes = [...this.#boxes.values()].filter((box) => isInSight(box) || box.task?.id === this.#cursor);
    const endsInSight = (/** @type {Edge} */ { from, to }) => Number(isInSight(from)) + Number(isInSight(to));
    const edges = this.#layout.edges
      .filter((edge) => endsInSight(edge) > 0 || edge.via.some(isInSight))
      .sort((a, b) => endsInSight(b) - endsInSight(a))
      .slice(0, MAX_EDGES_DRAWN);

    const selected = this.#selected && shownFor(this.#selected, this.#boxes);
    const nextOnPath = new Map(run.critical_path.map((id, step) => [id, run.critical_path[step + 1]]));
    const isCritical = (/** @type {Edge} */ { from, to }) => nextOnPath.get(from.task?.id ?? "") === to.task?.id;
    const leadsOn = (/** @type {Edge} */ { from }) =>
      from.task === selected || this.#dependents.has(from.task?.id ?? "");
    const lines = (/** @type {string} */ kind, /** @type {Edge[]} */ drawn) =>
      shape("path", { class: `edges ${kind}`, d: drawn.map(curve).join("") });
    const { width, height } = this.#layout;
    const sheet = element(
      "div",
      "sheet",
      boxes.filter((box) => box.opened).map((box) => placed(element("div", "enclosure"), box)),
      shape(
        "svg",
        { width, height, "aria-hidden": "true" },
        lines("all", edges),
        lines("critical", edges.filter(isCritical)),
        lines("onward", edges.filter(leadsOn)),
      ),
      boxes.map((box) => box.task && this.#node(box, box.task, box.task === selected)),
    );
    Object.assign(sheet.style, { width: `${width}px`, height: `${height}px` });
    patch(this.frame, sheet);
  }

  /**
   * @param {Place} box
   * @param {Task} task
   * @param {boolean} isSelected
   */
  #node(box, task, isSelected) {
    const activity = task.status === "running" && instancesOf(task).findLast((row) => row.activity)?.activity;
    const isDependent = this.#dependents.has(task.id);
    const classes = ["node", task.status, task.fans_out && "fan-out", isDependent && "dependent"]
      .filter(Boolean)
      .join(" ");
    const facts = activity ? joined(progressOf(task), activity) : joined(task.skill, progressOf(task));
    const node = link(
      taskAddress(task),
      classes,
      mark(task.status),
      element("b", "", ownId(task)),
      element("small", "", facts),
    );
    node.title = joined(
      task.id,
      task.status,
      activity,
      criticalIds.has(task.id) && "on the critical path",
      isDependent && "depends on the selected task",
    );
    Object.assign(node, { tabIndex: task.id === this.#cursor ? 0 : -1, ariaCurrent: String(isSelected) });
    const heading = {
      ...box,
      y: box.y - (box.opened?.height ?? 0) / 2,
      height: box.height - (box.opened?.height ?? 0),
    };
    if (!task.inner?.length) return placed(node, heading);
    const opener = keyed(
      `open ${task.id}`,
      button("opener", box.opened ? "−" : "+", () => toggle(task)),
    );
    Object.assign(opener, {
      tabIndex: -1,
      ariaExpanded: String(Boolean(box.opened)),
      ariaLabel: `The tasks within ${task.id}`,
    });
    return [placed(node, heading), placed(opener, { x: box.x + box.width - 28, y: heading.y, width: 20, height: 20 })];
  }
}

/** @param {Task} task */
const outerOf = (task) => tasksById.get(task.id.slice(0, Math.max(task.id.lastIndexOf("/"), 0)));

/**
 * The task itself, or else the closed group that hides it.
 * @param {Task} task
 * @param {Map<string | undefined, Place>} boxes
 * @returns {Task}
 */
function shownFor(task, boxes) {
  const outer = boxes.has(task.id) ? undefined : outerOf(task);
  return outer ? shownFor(outer, boxes) : task;
}

/**
 * @param {HTMLElement} made
 * @param {{x: number, y: number, width: number, height: number}} place
 */
function placed(made, { x, y, width, height }) {
  Object.assign(made.style, { left: `${x}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` });
  return made;
}

/** @param {Edge} edge */
function curve({ from, to, via }) {
  let [x, y] = [from.x + from.width, from.y];
  let path = `M${x} ${y}`;
  for (const place of [...via, to]) {
    const end = place === to ? place.x - 6 : place.x;
    path += `C${(x + end) / 2} ${y} ${(x + end) / 2} ${place.y} ${end} ${place.y}`;
    [x, y] = [place === to ? place.x - 1 : place.x + place.width, place.y];
    path += `H${x}`;
  }
  return `${path}m-4 -3.5l4 3.5l-4 3.5`;
}
