// The bar at the foot of the page: how far a rule would reach, and the backends to assign to.

import { swatch } from "./colours.js";
import { byId, counted, element, number, refill, someOf } from "./dom.js";
import { assign, edit } from "./history.js";
import { longList, longName } from "./names.js";
import {
  canSingleOut,
  hasRule,
  keyOf,
  nodesOfSelectedOpcodes,
  on,
  selectedPlaces,
  selection,
  selectSameOpcode,
  state,
  subgraph,
} from "./state.js";

const NUMBER_KEYS = 9;
const MOST_KEYS_NAMED = 4;

export function startSelectionBar() {
  on("revision subgraph selection", render);
  render();
}

function render() {
  refill(
    byId("selection-bar"),
    selection().size && subgraph().assignable ? [summary(), choices()] : [hint()],
  );
}

function hint() {
  let text = "Click, Ctrl-click or drag to select nodes, then assign them to a backend.";
  if (!subgraph().nodes.length) text = "There are no nodes here.";
  else if (!subgraph().assignable)
    text = "Rules do not reach into this subgraph: it goes with the node that calls it.";
  return element("span.muted", {}, text);
}

function summary() {
  const selected = [...selection()].map((index) => subgraph().nodes[index]);
  const opcodes = new Set(selected.map((node) => node.opcode));
  const wider = reach(new Set(selected.map(keyOf)));
  const widen = {
    "data-key": "widen",
    title: "O",
    disabled: nodesOfSelectedOpcodes().length === selected.length,
    onclick: selectSameOpcode,
  };
  return element(
    "div.row",
    {},
    wider && element("strong.tag.warning", { id: "reach" }, wider.extent),
    wider && state.revision.mode === "opcode" && canSingleOut(selectedPlaces()) && onlyThese(),
    element("strong", { id: "selection-count" }, `${number(selected.length)} selected`),
    wider ? longName("span.muted", wider.reason) : longList("span.muted", "", [...opcodes]),
    element(
      "button.quiet",
      widen,
      opcodes.size === 1 ? "All of this opcode" : "All of these opcodes",
    ),
  );
}

function onlyThese() {
  const attributes = {
    "data-key": "narrow",
    title: "Switch the file to node names. Every node keeps its backend.",
    onclick: () => edit("switchToNames"),
  };
  return element("button", attributes, "Only these");
}

/** Describes the nodes that rules for these keys cover, if those are more than the selection. */
function reach(keys) {
  const covered = state.model.subgraphs
    .filter(({ assignable }) => assignable)
    .map(({ name, nodes }) => ({
      name,
      count: nodes.filter((node) => keys.has(keyOf(node))).length,
    }))
    .filter(({ count }) => count > 0);
  const total = covered.reduce((sum, { count }) => sum + count, 0);
  if (total === selection().size) return null;
  const how = state.revision.mode === "opcode" ? "of" : "named";
  const reason = `a rule covers every node ${how} ${someOf([...keys], MOST_KEYS_NAMED)}`;
  const extent = `Applies to ${counted(total, "node")}`;
  if (covered.length === 1) return { extent, reason };
  const shares = covered.map(({ name, count }) => `${number(count)} in ${name}`).join(", ");
  return { extent: `${extent} in ${covered.length} methods`, reason: `${reason}: ${shares}` };
}

function choices() {
  const buttons = state.revision.backends.map((backend, at) => {
    const attributes = {
      "data-key": `assign ${at}`,
      "aria-label": `Assign to ${backend}`,
      onclick: () => assign(backend),
    };
    const key = at < NUMBER_KEYS && element("kbd", {}, String(at + 1));
    return element("button.row", attributes, swatch(backend), longName("span", backend), key);
  });
  const clear = {
    "data-key": "clear",
    disabled: ![...selection()].some(hasRule),
    onclick: () => assign(null),
  };
  return element(
    "div.row",
    {},
    element("div.choices", {}, ...buttons),
    element("button.row", clear, "Clear rule", element("kbd", {}, "0")),
  );
}
