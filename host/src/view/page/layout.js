// Where the graph's boxes and lines go: a column for each wave, each box near those that it follows.

/**
 * A task's box, or with no `task` a gap through which a line passes a column.
 * @typedef {object} Place
 * @property {Task} [task]
 * @property {number} column
 * @property {Place[][]} [columns] Those of its own plan.
 * @property {Layout} [opened] The tasks within it, if they are shown.
 * @property {Place[]} parents
 * @property {number} x
 * @property {number} y Of its middle.
 * @property {number} width
 * @property {number} height
 */

/** @typedef {{from: Place, to: Place, via: Place[]}} Edge */
/** @typedef {{places: Place[], edges: Edge[], width: number, height: number}} Layout */

const BOX = { height: 48, minWidth: 92, maxWidth: 220, characterWidth: 8.6, padding: 44 };
const SPACE = { columns: 36, rows: 12, margin: 16 };
/** A plan whose long edges need more gaps than this has the rest drawn behind its boxes. */
const MAX_GAPS = 2000;

/**
 * The places of an opened task follow its own.
 * @param {Task[]} tasks
 * @param {(task: Task) => boolean} isOpen
 * @returns {Layout}
 */
export function layOut(tasks, isOpen) {
  const boxOf = (/** @type {Task} */ task) => {
    const opened = isOpen(task) ? layOut(task.inner ?? [], isOpen) : undefined;
    return {
      task,
      opened,
      width: Math.max(widthOf(task), opened?.width ?? 0),
      height: BOX.height + (opened?.height ?? 0),
    };
  };
  const waves = [...Map.groupBy(tasks, (task) => task.wave)].sort(([a], [b]) => a - b);
  /** @type {Place[][]} */
  const columns = waves.map(([, wave], column) =>
    wave.map((task) => ({ ...boxOf(task), column, parents: [], x: 0, y: 0 })),
  );
  const boxes = new Map(columns.flat().map((box) => [box.task?.id ?? "", box]));
  const edges = connect(boxes, columns);

  let x = SPACE.margin;
  for (const column of columns) {
    const width = column.reduce((widest, place) => Math.max(widest, place.width), 0);
    column.forEach((place) => Object.assign(place, { x, width, columns }));
    stack(column);
    x += width + SPACE.columns;
  }
  const places = columns.flat();
  const top = places.reduce((least, place) => Math.min(least, place.y - place.height / 2), Infinity);
  places.forEach((place) => (place.y += SPACE.margin - top));
  const bottom = places.reduce((most, place) => Math.max(most, place.y + place.height / 2), 0);
  const width = Math.max(0, x - SPACE.columns + SPACE.margin);
  for (const { opened, x, y, height } of places) {
    opened?.places.forEach((inner) =>
      Object.assign(inner, { x: inner.x + x, y: inner.y + y - height / 2 + BOX.height }),
    );
  }
  return {
    places: places.flatMap((place) => [place, ...(place.opened?.places ?? [])]),
    edges: edges.concat(places.flatMap((place) => place.opened?.edges ?? [])),
    width,
    height: bottom + SPACE.margin,
  };
}

/** @param {Task} task */
export const ownId = (task) => task.id.slice(task.id.lastIndexOf("/") + 1);

/** @param {Task} task */
function widthOf(task) {
  // It stays the same as the task goes on.
  const characters =
    Math.max(ownId(task).length, (task.skill.length + (task.fans_out ? 10 : 2)) * 0.85) + (task.inner?.length ? 4 : 0);
  return Math.round(Math.min(Math.max(characters * BOX.characterWidth + BOX.padding, BOX.minWidth), BOX.maxWidth));
}

/**
 * Adds gaps to `columns`. The edges from one box share theirs.
 * @param {Map<string, Place>} boxes
 * @param {Place[][]} columns
 */
function connect(boxes, columns) {
  /** @type {Edge[]} */
  const edges = [];
  /** @type {Map<Place, Place[]>} */
  const trails = new Map();
  let room = MAX_GAPS;
  for (const to of boxes.values()) {
    for (const from of (to.task?.depends_on ?? []).map((id) => boxes.get(id))) {
      // Only a plan that was refused for a cycle has an edge that does not lead onwards.
      if (!from || from.column >= to.column) continue;
      const [trail, passed] = [trails.get(from) ?? [], to.column - from.column - 1];
      trails.set(from, trail);
      for (; trail.length < passed && room > 0; room--) {
        const column = from.column + trail.length + 1;
        const gap = { column, parents: [trail.at(-1) ?? from], x: 0, y: 0, width: 0, height: 0 };
        columns[column].push(gap);
        trail.push(gap);
      }
      const via = trail.length < passed ? [] : trail.slice(0, passed);
      to.parents.push(via.at(-1) ?? from);
      edges.push({ from, to, via });
    }
  }
  return edges;
}

/**
 * Orders a column by where its parents are, and moves its places apart as little as it can.
 * @param {Place[]} column
 */
function stack(column) {
  for (const place of column) {
    place.y = place.parents.reduce((sum, parent) => sum + parent.y, 0) / (place.parents.length || 1);
  }
  column.sort((a, b) => a.y - b.y);
  let [floor, pushed] = [-Infinity, 0];
  for (const place of column) {
    const y = Math.max(place.y, floor + place.height / 2);
    pushed += y - place.y;
    [place.y, floor] = [y, y + place.height / 2 + SPACE.rows];
  }
  column.forEach((place) => (place.y -= pushed / column.length));
}
