// Draws the edges of a layout.

import { areaAround } from "./camera.js";
import { GUTTER, ROW_PITCH } from "./layout.js";

const STUB = 16;
// Edges that cross to the next column run side by side.
const TRACKS = 6;
const TRACK_PITCH = 7;

/** Paints every edge, a far one as two stubs. With `selected`, it paints only theirs, whole. */
export function paintEdges(pen, layout, { area, scale, readable }, { colour, selected }) {
  pen.strokeStyle = pen.fillStyle = colour;
  pen.lineWidth = (readable ? 1.25 : 0.6 / scale) * (selected ? 1.5 : 1);
  for (const edge of layout.edges) {
    const wanted = !selected || selected.has(edge.source.index) || selected.has(edge.reader.index);
    if (!wanted || !mayShow(edge, area)) continue;
    // Each is stroked alone: a single path of thousands of curves is far slower to rasterise.
    pen.beginPath();
    if (!edge.far || selected) trace(pen, edge, layout.height, readable);
    else if (readable) traceStubs(pen, edge);
    pen.stroke();
    if (readable) paintArrow(pen, edge.reader);
  }
}

function mayShow(edge, area) {
  edge.area ??= areaAround(edge.slots);
  const { left, right, top, bottom } = edge.area;
  const wraps = edge.source.column !== edge.reader.column;
  return (
    right >= area.left &&
    left <= area.right &&
    (wraps || (bottom >= area.top && top <= area.bottom))
  );
}

function trace(pen, { slots, far }, height, curved) {
  pen.moveTo(slots[0].x, slots[0].y + slots[0].height / 2);
  for (let at = 1; at < slots.length; at += 1) {
    const [from, to] = [slots[at - 1], slots[at]];
    const [start, end] = [from.y + from.height / 2, to.y - to.height / 2];
    const bend = far ? ROW_PITCH : (end - start) / 2;
    if (from.column !== to.column && !far) traceGutter(pen, from, to, height);
    else if (!curved) pen.lineTo(to.x, end);
    else pen.bezierCurveTo(from.x, start + bend, to.x, end - bend, to.x, end);
    if (curved && at < slots.length - 1) pen.lineTo(to.x, to.y + to.height / 2);
  }
}

/** Traces an edge from the foot of one column, up between the two, to the head of the next. */
function traceGutter(pen, from, to, height) {
  const track = (from.place % TRACKS) * TRACK_PITCH;
  const middle = from.column.right + GUTTER - 2 * TRACK_PITCH - track;
  const [foot, head, radius] = [height + TRACKS * TRACK_PITCH - track, -TRACK_PITCH - track, 12];
  pen.arcTo(from.x, foot, middle, foot, radius);
  pen.arcTo(middle, foot, middle, head, radius);
  pen.arcTo(middle, head, to.x, head, radius);
  pen.arcTo(to.x, head, to.x, to.y, radius);
  pen.lineTo(to.x, to.y - to.height / 2);
}

function traceStubs(pen, { source, reader }) {
  for (const [box, sign] of [
    [source, 1],
    [reader, -1],
  ]) {
    const [x, y] = [box.x + (sign * box.width) / 3, box.y + (sign * box.height) / 2];
    pen.moveTo(x, y);
    pen.arc(
      x,
      y + sign * (STUB - 3),
      3,
      (-sign * Math.PI) / 2,
      (-sign * Math.PI) / 2 + 2 * Math.PI,
    );
  }
}

function paintArrow(pen, { x, y, height }) {
  const tip = y - height / 2;
  pen.beginPath();
  pen.moveTo(x, tip);
  pen.lineTo(x - 3.5, tip - 6);
  pen.lineTo(x + 3.5, tip - 6);
  pen.fill();
}
