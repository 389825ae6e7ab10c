// A row for each task, on which its instances lie side by side as they ran.

import { STATES, criticalIds, instanceAddress, instancesOf, run, taskAddress } from "./data.js";
import { element, link, mark, paged, shape } from "./dom.js";
import { duration, joined, timeOf } from "./units.js";

/** A track's own units across, however wide it is on the screen. */
const TRACK_UNITS = 1000;
/** So that the briefest instance is still seen. */
const LEAST_UNITS = 3;
const LANE_PIXELS = { alone: 12, each: 7, most: 56 };
const TICK_STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200].map((seconds) => seconds * 1000),
);
const MAX_TICKS = 7;
/** What a row's name and time take of the chart, and what a tick's label needs. */
const PIXELS = { besideTrack: 240, tick: 64 };

/** @param {number} milliseconds */
const along = (milliseconds) => (milliseconds / Math.max(run.duration_ms, 1)) * (TRACK_UNITS - LEAST_UNITS);

/** @typedef {{row: Row, lane: number, left: number, width: number}} Bar */

/**
 * Puts each instance in the first lane that is free when it starts.
 * @param {Task} task
 */
function barsOf(task) {
  /** @type {number[]} */
  const freeAt = [];
  const timed = instancesOf(task).filter((row) => row.start_ms !== undefined);
  const bars = timed
    .sort((a, b) => (a.start_ms ?? 0) - (b.start_ms ?? 0))
    .map((row) => {
      const { start_ms = 0, duration_ms = 0 } = row;
      const free = freeAt.findIndex((time) => time <= start_ms);
      const lane = free < 0 ? freeAt.length : free;
      freeAt[lane] = start_ms + duration_ms;
      // Less a little, which parts it from the next in its lane.
      return { row, lane, left: along(start_ms), width: Math.max(along(duration_ms) - 2, LEAST_UNITS) };
    });
  return { bars, lanes: freeAt.length };
}

/**
 * Makes one bar of those that overlap in a lane, so that a large fan-out is quick to draw.
 * @param {Bar[]} bars In the order of their starts.
 */
function joinedUp(bars) {
  return [...Map.groupBy(bars, (bar) => bar.lane).values()].flatMap((lane) => {
    /** @type {Bar[]} */
    const kept = [];
    for (const bar of lane) {
      const last = kept.at(-1);
      if (last && bar.left < last.left + last.width)
        last.width = Math.max(last.width, bar.left + bar.width - last.left);
      else kept.push({ ...bar });
    }
    return kept;
  });
}

/**
 * One path for each status, however many instances there are.
 * @param {Task} task
 */
function track(task) {
  const { bars, lanes } = barsOf(task);
  const height = Math.min(Math.max(lanes * LANE_PIXELS.each, LANE_PIXELS.alone), LANE_PIXELS.most);
  const pixels = height / lanes;
  const outline = (/** @type {Bar} */ { row, lane, left, width }) => {
    const thickness = lanes > 1 && pixels > 3 ? pixels - 1 : Math.max(pixels, row.status === "completed" ? 0 : 2);
    return `M${left.toFixed(1)} ${(lane * pixels).toFixed(2)}h${width.toFixed(1)}v${thickness}h-${width.toFixed(1)}z`;
  };
  const byStatus = Map.groupBy(bars, (bar) => bar.row.status);
  const paths = STATES.toReversed()
    .filter((status) => byStatus.has(status))
    .map((status) =>
      shape("path", {
        class: status,
        d: joinedUp(byStatus.get(status) ?? [])
          .map(outline)
          .join(""),
      }),
    );
  const picture = shape("svg", { height, viewBox: `0 0 ${TRACK_UNITS} ${height}`, preserveAspectRatio: "none" }, paths);

  const made = element("span", "track", picture);
  const under = (/** @type {MouseEvent} */ { clientX, clientY, currentTarget }) => {
    const area = /** @type {Element} */ (currentTarget).children[0].getBoundingClientRect();
    const [x, lane] = [((clientX - area.left) / area.width) * TRACK_UNITS, Math.floor((clientY - area.top) / pixels)];
    const hits = bars.filter((bar) => bar.lane === lane && bar.left <= x && x <= bar.left + bar.width);
    return (hits.find((bar) => bar.row.status !== "completed") ?? hits[0])?.row;
  };
  made.onmousemove = (event) => {
    const row = under(event);
    /** @type {HTMLElement} */ (event.currentTarget).title = row ? joined(row.name, row.status, timeOf(row)) : "";
  };
  made.onclick = (event) => {
    const row = under(event);
    if (!row) return;
    event.preventDefault();
    location.hash = instanceAddress(row);
  };
  return made;
}

/** @param {Task} task */
function timelineRow(task) {
  const isCritical = criticalIds.has(task.id);
  const name = element("span", "name", mark(task.status), element("span", "clipped", task.id));
  const time = element("span", "amount", timeOf(task));
  const made = link(taskAddress(task), isCritical ? "span critical" : "span", name, track(task), time);
  made.ariaLabel = joined(task.id, task.status, timeOf(task), isCritical && "on the critical path");
  return made;
}

/** @param {number} width Of the chart. */
function axis(width) {
  const day = 24 * 3600 * 1000;
  const most = Math.min(Math.max(Math.floor((width - PIXELS.besideTrack) / PIXELS.tick), 2), MAX_TICKS);
  const step =
    TICK_STEPS_MS.find((step) => run.duration_ms / step < most) ?? Math.ceil(run.duration_ms / most / day) * day;
  const ticks = Array.from({ length: Math.floor(run.duration_ms / step) + 1 }, (_, index) => {
    const tick = element("span", "tick", index ? duration(index * step).replace(/\.0| 00./, "") : "0");
    tick.style.left = `${(along(index * step) / TRACK_UNITS) * 100}%`;
    return tick;
  });
  const made = element("div", "axis", element("span", ""), element("span", "track", ticks));
  return { made, spacing: `${(along(step) / TRACK_UNITS) * 100}%` };
}

/** @param {number} width */
export function timeline(width) {
  const timed = run.tasks.filter((task) => task.start_ms !== undefined);
  if (timed.length === 0) return element("p", "faint", "No task has taken any time in this run.");
  timed.sort((a, b) => (a.start_ms ?? 0) - (b.start_ms ?? 0));
  const { made, spacing } = axis(width);
  const chart = element("div", "", made, paged("timeline", timed, 30, timelineRow));
  chart.style.setProperty("--tick-spacing", spacing);
  return chart;
}
