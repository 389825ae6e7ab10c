// The plan's graph. Only what is in sight is in the document, so that a plan of any size is quick.

import { criticalIds, run, taskAddress } from "./data.js";
import { element, link, mark, shape } from "./dom.js";
import { layOut } from "./layout.js";
import { joined, progressOf } from "./units.js";

/** @import { Edge, Place } from "./layout.js" */

/** How many pixels beyond the frame count as in sight. */
const OVERSCAN = 600;
const MAX_EDGES_DRAWN = 1000;

export class Graph {
  #layout = layOut(run.tasks);
  #lines = shape("path", { class: "edges" });
  #criticalLines = shape("path", { class: "edges critical" });
  #sheet = element("div", "sheet");
  frame = element("div", "frame", this.#sheet);
  /** @type {Map<Place, HTMLElement>} */
  #drawn = new Map();
  /** @type {Place | undefined} The one box that Tab stops at. */
  #cursor;
  /** @type {Place | undefined} */
  #selected;

  constructor() {
    const { boxes, width, height } = this.#layout;
    Object.assign(this.#sheet.style, { width: `${width}px`, height: `${height}px` });
    this.#sheet.append(shape("svg", { width, height, "aria-hidden": "true" }, this.#lines, this.#criticalLines));
    const first = run.tasks.find((task) => ["failed", "blocked"].includes(task.status)) ?? run.tasks[0];
    this.#cursor = boxes.get(first?.id);
    this.frame.addEventListener("scroll", () => this.#draw());
    this.frame.addEventListener("keydown", (event) => this.#move(event));
    new ResizeObserver(() => this.#draw()).observe(this.frame);
  }

  /** @param {Task} [task] */
  select(task) {
    this.#selected = task && this.#layout.boxes.get(task.id);
    this.#point(this.#selected ?? this.#cursor);
  }

  focus() {
    if (this.#cursor) this.#drawn.get(this.#cursor)?.focus();
  }

  /** @param {Place} [box] */
  #point(box) {
    if (!box) return;
    this.#cursor = box;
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
    const from = this.#cursor;
    if (!from || event.altKey || event.metaKey) return;
    const boxesIn = (/** @type {number} */ column) => this.#layout.columns[column]?.filter((it) => it.task) ?? [];
    /** @type {Record<string, (() => Place[]) | undefined>} */
    const ways = {
      ArrowLeft: () => boxesIn(from.column - 1),
      ArrowRight: () => boxesIn(from.column + 1),
      ArrowUp: () => boxesIn(from.column).filter((box) => box.y < from.y),
      ArrowDown: () => boxesIn(from.column).filter((box) => box.y > from.y),
      Home: () => boxesIn(0),
      End: () => boxesIn(this.#layout.columns.length - 1),
    };
    const candidates = ways[event.key]?.();
    if (!candidates) return;
    event.preventDefault();
    const [nearest = from] = candidates.sort((a, b) => Math.abs(a.y - from.y) - Math.abs(b.y - from.y));
    this.#point(nearest);
    this.focus();
  }

  #draw() {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = this.frame;
    const [left, right] = [scrollLeft - OVERSCAN, scrollLeft + clientWidth + OVERSCAN];
    const [top, bottom] = [scrollTop - OVERSCAN, scrollTop + clientHeight + OVERSCAN];
    const isInSight = (/** @type {Place} */ { x, y }) => x > left && x < right && y > top && y < bottom;

    for (const box of this.#layout.boxes.values()) {
      let node = this.#drawn.get(box);
      if (!box.task || !(isInSight(box) || box === this.#cursor)) {
        node?.remove();
        this.#drawn.delete(box);
        continue;
      }
      node ??= this.#sheet.appendChild(nodeFor(box, box.task));
      Object.assign(node, { tabIndex: box === this.#cursor ? 0 : -1, ariaCurrent: String(box === this.#selected) });
      this.#drawn.set(box, node);
    }

    const endsInSight = (/** @type {Edge} */ { from, to }) => Number(isInSight(from)) + Number(isInSight(to));
    const edges = this.#layout.edges
      .filter((edge) => endsInSight(edge) > 0 || edge.via.some(isInSight))
      .sort((a, b) => endsInSight(b) - endsInSight(a))
      .slice(0, MAX_EDGES_DRAWN);
    this.#lines.setAttribute("d", edges.map(curve).join(""));
    this.#criticalLines.setAttribute("d", edges.filter(isCriticalEdge).map(curve).join(""));
  }
}

const nextOnPath = new Map(run.critical_path.map((id, step) => [id, run.critical_path[step + 1]]));

/** @param {Edge} edge */
const isCriticalEdge = ({ from, to }) => nextOnPath.get(from.task?.id ?? "") === to.task?.id;

/**
 * @param {Place} box
 * @param {Task} task
 */
function nodeFor({ x, y, width, height }, task) {
  const node = link(
    taskAddress(task),
    `node ${task.status}${task.fans_out ? " fan-out" : ""}`,
    mark(task.status),
    element("b", "", task.id),
    element("small", "", joined(task.skill, progressOf(task))),
  );
  node.title = joined(task.id, task.status, criticalIds.has(task.id) && "on the critical path");
  Object.assign(node.style, { left: `${x}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` });
  return node;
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
