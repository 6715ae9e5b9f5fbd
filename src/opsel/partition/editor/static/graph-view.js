// The canvas: which layout it shows, through which camera, and when it is drawn again.

import { areaAround, Camera } from "./camera.js";
import { byId } from "./dom.js";
import { layOut, ROW_PITCH } from "./layout.js";
import { paintBackground, paintForeground } from "./paint.js";
import { on, state, subgraph } from "./state.js";

const ZOOM_STEP = 1.4;
const canvas = byId("graph");
const layouts = [];
const dark = matchMedia("(prefers-color-scheme: dark)");
let framePending = false;
let paintedBackground = "";

export const view = { layout: null, camera: new Camera(), marquee: null };

export function startGraphView() {
  measure();
  showLayout();
  on("subgraph", showLayout);
  on("revision selection reveal find", redraw);
  const boxesOf = (indices) => indices.map((index) => view.layout.nodes[index]);
  on("reveal", (indices) => view.camera.reveal(areaAround(boxesOf(indices))));
  on("find", (indices) => view.camera.find(boxesOf(indices)));
  new ResizeObserver(measure).observe(canvas);
  dark.onchange = redraw;
  byId("fit").onclick = fit;
  byId("zoom-in").onclick = zoomIn;
  byId("zoom-out").onclick = zoomOut;
  byId("zoom-reset").onclick = () => zoom(1 / view.camera.scale);
}

export function redraw() {
  if (framePending) return;
  framePending = true;
  requestAnimationFrame(() => {
    framePending = false;
    const background = JSON.stringify([state.shown, view.camera, devicePixelRatio, dark.matches]);
    if (background !== paintedBackground) paintBackground(byId("edges"), view);
    paintedBackground = background;
    paintForeground(canvas, view);
    byId("zoom-reset").textContent = `${Math.max(Math.round(view.camera.scale * 100), 1)}%`;
  });
}

export function fit() {
  view.camera.fit({
    left: 0,
    top: 0,
    right: view.layout.width,
    bottom: view.layout.height + ROW_PITCH / 2,
  });
  redraw();
}

export function pan(dx, dy) {
  view.camera.pan(dx, dy);
  redraw();
}

export function zoom(factor, x, y) {
  view.camera.zoom(factor, x, y);
  redraw();
}

export const zoomIn = () => zoom(ZOOM_STEP);
export const zoomOut = () => zoom(1 / ZOOM_STEP);

/** Follows the canvas's size. What was in the middle of the view stays there. */
function measure() {
  const { camera } = view;
  const [width, height] = [Math.max(canvas.clientWidth, 1), Math.max(canvas.clientHeight, 1)];
  pan((width - camera.width) / 2, (height - camera.height) / 2);
  Object.assign(camera, { width, height });
}

function showLayout() {
  view.layout = layouts[state.shown] ??= layOut(subgraph(), view.camera.width / view.camera.height);
  fit();
}
