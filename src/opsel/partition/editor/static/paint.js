// Draws one frame of the graph: only what is in view, and text only when it can be read.

import { touches } from "./camera.js";
import { colourOf } from "./colours.js";
import { fitted, shortOperator } from "./names.js";
import { paintEdges } from "./paint-edges.js";
import { backendOf, faultsOf, hasRule, selection, state, subgraph } from "./state.js";

const MOST_SELECTED_TO_TRACE = 12;
const PADDING = 10;
const BADGE_RADIUS = 8;

/** Paints the lower layer. It costs the most, and changes only when the camera moves. */
export function paintBackground(canvas, { layout, camera }) {
  paintEdges(freshPen(canvas, camera), layout, camera, { colour: currentTheme().edge });
}

export function paintForeground(canvas, { layout, camera, marquee }) {
  const pen = freshPen(canvas, camera);
  const theme = currentTheme();
  const { area, scale, readable } = camera;
  const selected = selection();
  if (selected.size && selected.size <= MOST_SELECTED_TO_TRACE) {
    paintEdges(pen, layout, camera, { colour: theme.accent, selected });
  }
  for (const box of layout.terminals) {
    if (touches(box, area)) paintTerminal(pen, box, theme, readable);
  }
  const visible = layout.nodes.filter((box) => touches(box, area));
  if (readable) for (const box of visible) paintNode(pen, box, theme, selected.has(box.index));
  else paintOverview(pen, visible, theme, scale);
  for (const box of visible) paintFault(pen, box, theme, camera);
  if (marquee) paintMarquee(pen, marquee, theme, scale);
}

function freshPen(canvas, camera) {
  const [width, height] = [camera.width, camera.height].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.resetTransform();
  pen.clearRect(0, 0, width, height);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.transform(camera.scale, 0, 0, camera.scale, camera.x, camera.y);
  pen.textBaseline = "middle";
  return pen;
}

function currentTheme() {
  const style = getComputedStyle(document.body);
  const names = ["panel", "line", "edge", "text", "muted", "accent", "warning", "error"];
  const colours = names.map((name) => [name, style.getPropertyValue(`--${name}`)]);
  return { ...Object.fromEntries(colours), font: style.fontFamily };
}

function outline(pen, { x, y, width, height }, radius, grow = 0) {
  pen.beginPath();
  pen.roundRect(
    x - width / 2 - grow,
    y - height / 2 - grow,
    width + 2 * grow,
    height + 2 * grow,
    radius,
  );
}

function paintTerminal(pen, box, theme, readable) {
  outline(pen, box, box.height / 2);
  pen.fillStyle = readable ? theme.line : theme.edge;
  pen.fill();
  if (!readable) return;
  pen.font = `11px ${theme.font}`;
  pen.fillStyle = theme.text;
  const label = fitted(pen, box.label, box.width - 2 * PADDING);
  pen.fillText(label.shown, box.x - label.width / 2, box.y + 0.5);
}

function paintNode(pen, box, theme, selected) {
  const node = subgraph().nodes[box.index];
  const backend = backendOf(box.index);
  const colour = colourOf(backend);
  outline(pen, box, 7);
  pen.fillStyle = theme.panel;
  pen.fill();
  pen.fillStyle = pen.strokeStyle = colour;
  pen.globalAlpha = 0.13;
  pen.fill();
  pen.globalAlpha = 1;
  pen.lineWidth = 1.25;
  pen.stroke();

  const [left, room] = [box.x - box.width / 2 + PADDING, box.width - 2 * PADDING];
  const chipWidth = paintChip(pen, box, backend ?? "unused", theme, hasRule(box.index));
  pen.font = `600 13px ${theme.font}`;
  pen.fillStyle = theme.text;
  pen.fillText(fitted(pen, shortOperator(node.operator), room).shown, left, box.y - 9);
  pen.font = `11px ${theme.font}`;
  pen.fillStyle = theme.muted;
  pen.fillText(fitted(pen, node.name, room - chipWidth).shown, left, box.y + 10);
  if (selected) {
    outline(pen, box, 10, 3.5);
    pen.strokeStyle = theme.accent;
    pen.lineWidth = 2.5;
    pen.stroke();
  }
}

/** Paints the backend and the partition's number in the pen's colour, and returns the width. */
function paintChip(pen, box, backend, theme, ruled) {
  pen.font = `10px ${theme.font}`;
  const partition = state.revision.partitionOf[state.shown][box.index] + 1;
  const text = fitted(pen, backend, 64).shown + (partition ? ` · ${partition}` : "");
  const width = Math.ceil(fitted(pen, text, box.width).width) + 12;
  const x = box.x + box.width / 2 - 5 - width / 2;
  outline(pen, { x, y: box.y + 9.5, width, height: 15 }, 7.5);
  pen.lineWidth = 1;
  if (ruled) pen.fill();
  else pen.stroke();
  pen.fillStyle = ruled ? "#ffffff" : theme.text;
  pen.fillText(text, x - width / 2 + 6, box.y + 10);
  return width;
}

/** Marks the corner of a node that has a problem. In the overview the mark stays visible. */
function paintFault(pen, box, theme, { readable, scale }) {
  const [gravest] = faultsOf(box.index);
  if (!gravest) return;
  const [x, y] = [box.x + box.width / 2 - 3, box.y - box.height / 2 + 1];
  const radius = readable ? BADGE_RADIUS : Math.max(BADGE_RADIUS, 2 / scale);
  pen.fillStyle = theme[gravest.severity];
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
  if (!readable) return;
  pen.font = `700 12px ${theme.font}`;
  pen.fillStyle = theme.panel;
  pen.fillText("!", x - fitted(pen, "!", 2 * radius).width / 2, y + 0.5);
}

function paintOverview(pen, boxes, theme, scale) {
  const selected = selection();
  const block = ({ x, y, width, height }, grow) =>
    pen.fillRect(x - width / 2 - grow, y - height / 2 - grow, width + 2 * grow, height + 2 * grow);
  // Changing the pen's colour costs more than a block, so each colour is set once.
  const blocksByBackend = (some) => {
    for (const [backend, alike] of Map.groupBy(some, (box) => backendOf(box.index))) {
      pen.fillStyle = colourOf(backend);
      for (const box of alike) block(box, 0);
    }
  };
  // A ring round so small a block is easy to miss, so the others fade too.
  pen.globalAlpha = selected.size ? 0.45 : 1;
  blocksByBackend(boxes.filter((box) => !selected.has(box.index)));
  pen.globalAlpha = 1;
  const ringed = boxes.filter((box) => selected.has(box.index));
  pen.fillStyle = theme.text;
  for (const box of ringed) block(box, 1 / scale);
  blocksByBackend(ringed);
}

function paintMarquee(pen, { left, top, right, bottom }, theme, scale) {
  pen.fillStyle = pen.strokeStyle = theme.accent;
  pen.lineWidth = 1 / scale;
  pen.strokeRect(left, top, right - left, bottom - top);
  pen.globalAlpha = 0.1;
  pen.fillRect(left, top, right - left, bottom - top);
  pen.globalAlpha = 1;
}
