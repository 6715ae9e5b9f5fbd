// The bar under the graph: what is selected, and the backends to assign it to.

import { swatch } from "./colours.js";
import { byId, counted, element, number, refill } from "./dom.js";
import { assign } from "./history.js";
import {
  hasRule,
  nodesOfSelectedOpcodes,
  on,
  selection,
  selectSameOpcode,
  state,
  subgraph,
} from "./state.js";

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
  const alike = nodesOfSelectedOpcodes();
  const opcodes = new Set(alike.map((index) => subgraph().nodes[index].opcode));
  const kind = opcodes.size === 1 ? [...opcodes][0] : counted(opcodes.size, "opcode");
  const wider = alike.length > selection().size;
  const reach =
    wider && state.revision.mode === "opcode"
      ? `: the rule covers all ${number(alike.length)}`
      : "";
  const widen = { "data-key": "widen", title: "O", disabled: !wider, onclick: selectSameOpcode };
  return element(
    "div.row",
    {},
    element("strong", { id: "selection-count" }, `${number(selection().size)} selected`),
    element("span.muted.clip.grow", {}, kind + reach),
    element(
      "button.quiet",
      widen,
      opcodes.size === 1 ? "All of this opcode" : "All of these opcodes",
    ),
  );
}

function choices() {
  const buttons = state.revision.backends.map((backend, at) => {
    const attributes = {
      "data-key": `assign ${backend}`,
      "aria-label": `Assign to ${backend}`,
      onclick: () => assign(backend),
    };
    return element(
      "button.row",
      attributes,
      swatch(backend),
      backend,
      at < 9 && element("kbd", {}, String(at + 1)),
    );
  });
  const clear = {
    "data-key": "clear",
    disabled: ![...selection()].some(hasRule),
    onclick: () => assign(null),
  };
  return element(
    "div.choices.row",
    {},
    ...buttons,
    element("button.row", clear, "Clear rule", element("kbd", {}, "0")),
  );
}
