// The pointer, the wheel and the arrow keys on the graph.

import { areaBetween, areaOverBoth, encloses, touches } from "./camera.js";
import { byId, withCommand } from "./dom.js";
import { pan, redraw, view, zoom } from "./graph-view.js";
import {
  backendOf,
  faultsOf,
  select,
  selection,
  selectSameOpcode,
  subgraph,
  toggle,
} from "./state.js";

const DRAG_PIXELS = 4;
const LINE_PIXELS = 20;
const ARROWS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };
const canvas = byId("graph");
let panTool = false;
let spaceHeld = false;
let drag = null;

export function startGraphInput() {
  byId("tool-select").onclick = () => chooseTool(false);
  byId("tool-pan").onclick = () => chooseTool(true);
  canvas.onpointerdown = press;
  canvas.onpointermove = (event) => {
    if (drag) dragTo(event);
    else canvas.title = tooltipAt(event);
  };
  canvas.onpointerup = release;
  canvas.onlostpointercapture = endDrag;
  canvas.ondblclick = (event) =>
    nodeAt(event) !== undefined && !withCommand(event) && selectSameOpcode();
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.addEventListener("wheel", turnWheel, { passive: false });
  canvas.onkeydown = (event) => {
    if (!(event.key in ARROWS) || event.altKey) return;
    event.preventDefault();
    pan(...ARROWS[event.key]);
    stretchMarquee();
  };
  // This comes before the page's own use of Esc, which selects nothing.
  addEventListener("keydown", cancelDrag, true);
  addEventListener("keydown", (event) => event.key === " " && holdSpace(true));
  addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
  addEventListener("blur", () => holdSpace(false));
}

function chooseTool(wantsPan) {
  panTool = wantsPan;
  byId("tool-select").ariaPressed = String(!panTool);
  byId("tool-pan").ariaPressed = String(panTool);
  holdSpace(false);
}

function holdSpace(held) {
  spaceHeld = held;
  canvas.classList.toggle("panning", panTool || spaceHeld);
}

const pointOf = (event) => view.camera.toLayout(event.offsetX, event.offsetY);
const nodesIn = (area) =>
  view.layout.nodes.filter((box) => touches(box, area)).map((box) => box.index);
const nodeAt = (event) => nodesIn(areaBetween(pointOf(event), pointOf(event)))[0];
const adds = (event) => withCommand(event) || event.shiftKey;

/** Returns the tooltip for what is under the pointer, with its names in full. */
function tooltipAt(event) {
  const index = nodeAt(event);
  if (index === undefined) {
    const point = areaBetween(pointOf(event), pointOf(event));
    return view.layout.terminals.find((box) => touches(box, point))?.label ?? "";
  }
  const { operator, name } = subgraph().nodes[index];
  const messages = faultsOf(index).map(({ message }) => message);
  return [operator, name, backendOf(index) ?? "unused", ...messages].join("\n");
}

function press(event) {
  if (drag) return;
  canvas.setPointerCapture(event.pointerId);
  drag = {
    pans: event.button !== 0 || panTool || spaceHeld || event.pointerType === "touch",
    start: pointOf(event),
    last: event,
    before: { selected: [...selection()], camera: { ...view.camera } },
    adds: adds(event),
    seen: view.camera.area,
    moved: false,
  };
}

function dragTo(event) {
  const [dx, dy] = [event.clientX - drag.last.clientX, event.clientY - drag.last.clientY];
  if (!drag.moved && Math.hypot(dx, dy) < DRAG_PIXELS) return;
  Object.assign(drag, { moved: true, last: event });
  drag.pointer = { offsetX: event.offsetX, offsetY: event.offsetY };
  if (drag.pans) pan(dx, dy);
  else stretchMarquee();
}

/**
 * Selects the nodes under the box whose centre has been in view during this drag. So scrolling
 * extends the selection, and dragging past the edge takes no node unseen.
 */
function stretchMarquee() {
  if (!drag || drag.pans) return;
  drag.seen = areaOverBoth(drag.seen, view.camera.area);
  if (!drag.moved) return;
  view.marquee = areaBetween(drag.start, pointOf(drag.pointer));
  const wasSeen = (index) => {
    const box = view.layout.nodes[index];
    return encloses(drag.seen, areaBetween(box, box));
  };
  select([...(drag.adds ? drag.before.selected : []), ...nodesIn(view.marquee).filter(wasSeen)]);
}

function cancelDrag(event) {
  if (event.key !== "Escape" || !drag) return;
  event.stopPropagation();
  Object.assign(view.camera, drag.before.camera);
  select(drag.before.selected);
  endDrag();
}

function endDrag() {
  drag = view.marquee = null;
  redraw();
}

function release(event) {
  if (!drag || drag.moved || event.button !== 0) return;
  const index = nodeAt(event);
  if (!adds(event)) select(index === undefined ? [] : [index]);
  else if (index !== undefined) toggle(index);
}

/** A pinch on a touchpad arrives as the wheel with Ctrl. */
function turnWheel(event) {
  event.preventDefault();
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
  const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
  if (withCommand(event))
    zoom(Math.exp(-Math.min(Math.max(dy, -30), 30) / 100), event.offsetX, event.offsetY);
  else if (event.shiftKey) pan(-dx - dy, 0);
  else pan(-dx, -dy);
  stretchMarquee();
}
