// A colour for each backend. White text has a contrast of 4.5:1 on each, and a label always goes
// with a colour.

import { element } from "./dom.js";
import { longName } from "./names.js";
import { state } from "./state.js";

const PALETTE = [
  "#4272b8",
  "#b85708",
  "#1b7f56",
  "#9350c4",
  "#c73a6b",
  "#0a7c8b",
  "#857414",
  "#85604a",
];
const NO_BACKEND = "#667184";
const GOLDEN_ANGLE = 137.5;

export function colourOf(backend) {
  const index = state.revision.backends.indexOf(backend);
  if (index < 0) return NO_BACKEND;
  return PALETTE[index] ?? `hsl(${(index * GOLDEN_ANGLE) % 360} 55% 30%)`;
}

export const swatch = (backend) => element("span.swatch", { "--backend": colourOf(backend) });

/** Returns a backend's label. It is filled where a rule chose the backend, and else outlined. */
export function chip(backend, ruled = true) {
  const name = backend ?? "unused";
  const title = ruled ? name : `${name}\nNo rule names it`;
  const attributes = { "--backend": colourOf(backend), title };
  return longName(`span.chip${ruled ? "" : ".unruled"}`, name, attributes);
}
