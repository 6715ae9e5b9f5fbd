// A colour for each backend. All are dark enough for white text; a label always goes with them.

import { element } from "./dom.js";
import { state } from "./state.js";

const PALETTE = [
  "#4272b8",
  "#c9610a",
  "#1d855a",
  "#9350c4",
  "#c73a6b",
  "#0b8191",
  "#857414",
  "#85604a",
];
const NO_BACKEND = "#778294";
const GOLDEN_ANGLE = 137.5;

export function colourOf(backend) {
  const index = state.revision.backends.indexOf(backend);
  if (index < 0) return NO_BACKEND;
  return PALETTE[index] ?? `hsl(${(index * GOLDEN_ANGLE) % 360} 55% 38%)`;
}

export const swatch = (backend) => element("span.swatch", { "--backend": colourOf(backend) });

/** Filled where a rule chose the backend, and outlined where no rule did. */
export function chip(backend, ruled = true) {
  const attributes = { "--backend": colourOf(backend), title: ruled ? false : "No rule names it" };
  return element(`span.chip.clip${ruled ? "" : ".unruled"}`, attributes, backend ?? "unused");
}
