// Lays a subgraph out in linear time. A tall graph wraps into columns, as a newspaper does.

import { rankedBoxes } from "./ranks.js";
import { spaceOut } from "./spacing.js";

export const NODE = { width: 208, height: 44 };
export const ROW_PITCH = 70;
export const GUTTER = 72;
const TERMINAL = { width: 130, height: 26 };
const FEWEST_ROWS_TO_WRAP = 16;
// An edge over more rows gets no lane of its own, and is drawn only for a selected node.
const LONGEST_LANE = 48;

/** Boxes get `x` and `y` (their centre), a size and a `column`. An edge lists the slots it joins. */
export function layOut(subgraph, aspect) {
  const boxes = rankedBoxes(subgraph);
  const rows = [];
  const place = (slot, rank) => {
    rows[rank] ??= [];
    rows[rank].push(Object.assign(slot, { above: [], below: [] }));
    return slot;
  };
  for (const box of boxes) place(Object.assign(box, "index" in box ? NODE : TERMINAL), box.rank);
  const edges = boxes.flatMap((box) => route(box, place));
  const filled = rows.filter(Boolean);
  spaceOut(filled);
  const size = wrap(filled, aspect);
  const nodes = boxes.filter((box) => "index" in box);
  return { nodes, terminals: boxes.filter((box) => !("index" in box)), edges, ...size };
}

/** All edges from one box share a lane, which takes a thin slot in each row that it passes. */
function route(source, place) {
  const lane = [source];
  const link = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  return source.readers.map((reader) => {
    const span = reader.rank - source.rank;
    if (span > LONGEST_LANE) return { source, reader, far: true, slots: [source, reader] };
    while (lane.length < span) {
      lane.push(place({ width: 0, height: NODE.height }, source.rank + lane.length));
      link(lane.at(-2), lane.at(-1));
    }
    link(lane[span - 1], reader);
    return { source, reader, far: false, slots: [...lane.slice(0, span), reader] };
  });
}

function extent(rows) {
  let [left, right] = [Infinity, -Infinity];
  for (const row of rows) {
    left = Math.min(left, row[0].x - row[0].width / 2);
    right = Math.max(right, row.at(-1).x + row.at(-1).width / 2);
  }
  return { left, width: right - left };
}

function columnsOf(rows, length) {
  const starts = Array.from({ length: Math.ceil(rows.length / length) }, (_, at) => at * length);
  return starts.map((start) => rows.slice(start, start + length));
}

/** Returns the number of rows in a column that shows the graph largest at this aspect ratio. */
function bestColumnLength(rows, aspect) {
  let best = { length: Math.max(rows.length, 1), cost: Infinity };
  for (
    let count = 1;
    rows.length / count >= FEWEST_ROWS_TO_WRAP / 2;
    count = Math.ceil(count * 1.1)
  ) {
    const length = Math.ceil(rows.length / count);
    const width = columnsOf(rows, length).reduce(
      (sum, column) => sum + extent(column).width + GUTTER,
      0,
    );
    const cost = Math.max(width / aspect, length * ROW_PITCH);
    if (cost < best.cost) best = { length, cost };
  }
  return best.length;
}

function wrap(rows, aspect) {
  const length = bestColumnLength(rows, aspect);
  let start = 0;
  for (const columnRows of columnsOf(rows, length)) {
    const { left, width } = extent(columnRows);
    const column = { right: start + width };
    columnRows.forEach((row, at) => {
      row.forEach((slot, place) => {
        Object.assign(slot, { x: slot.x - left + start, y: (at + 0.5) * ROW_PITCH, column, place });
      });
    });
    start += width + GUTTER;
  }
  return { width: Math.max(start - GUTTER, NODE.width), height: length * ROW_PITCH };
}
