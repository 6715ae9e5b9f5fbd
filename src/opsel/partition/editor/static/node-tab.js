// The selected node: its tensors, and links to the nodes that feed it and read it.

import { once } from "./clicks.js";
import { chip } from "./colours.js";
import { element, note } from "./dom.js";
import { longName } from "./names.js";
import {
  backendOf,
  faultsOf,
  hasRule,
  selectAndFind,
  selection,
  showSubgraph,
  state,
  subgraph,
} from "./state.js";

const fact = (...parts) => element("div.fact", {}, ...parts);
const group = (title, facts) => (facts.length ? [element("h3", {}, title), ...facts] : []);

export function nodeTab() {
  if (selection().size !== 1) {
    return [note("Select one node to see its tensors, what feeds it and what reads it.")];
  }
  const [index] = selection();
  const { operator, name, inputs, outputs, views, calls, unwritable } = subgraph().nodes[index];
  const obstacle = unwritable && element("div.muted", {}, `No rule can name it: ${unwritable}.`);
  return [
    ...group("Node", [
      fact(element("strong", {}, name), obstacle),
      fact(operator),
      placement(index),
    ]),
    ...group(
      "Problems",
      faultsOf(index).map(({ message }) => fact(message)),
    ),
    ...group("Fed by", nodesWith("outputs", inputs).map(nodeLink)),
    ...group("Read by", nodesWith("inputs", outputs).map(nodeLink)),
    ...group(
      "Inputs",
      inputs.map((input, at) => tensor(input, views[at])),
    ),
    ...group(
      "Outputs",
      outputs.map((output) => tensor(output)),
    ),
    ...group("Calls", calls.map(bodyLink)),
  ];
}

function placement(index) {
  const partition = state.revision.partitionOf[state.shown][index] + 1;
  let how = hasRule(index) ? "by a rule" : "with no rule";
  if (!subgraph().assignable) how = "with its caller";
  const text = partition ? `${how}, in partition ${partition}` : "nothing calls this subgraph";
  return element(
    "div.fact.row",
    {},
    chip(backendOf(index), hasRule(index)),
    element("span", {}, text),
  );
}

/** Returns the nodes that have any of `tensors` among their "inputs" or their "outputs". */
function nodesWith(side, tensors) {
  const { nodes } = subgraph();
  const wanted = new Set(tensors);
  return [...nodes.keys()].filter((index) => nodes[index][side].some((at) => wanted.has(at)));
}

function nodeLink(index) {
  const { name, operator } = subgraph().nodes[index];
  const follow = () => selectAndFind(state.shown, [index]);
  const attributes = { "aria-label": name, "data-key": `node ${index}`, onclick: once(follow) };
  return fact(
    element("button.link", attributes, longName("span", name, { title: `${name}\n${operator}` })),
  );
}

/** `view` is the shape in which the node gets the tensor, if that is not the tensor's own. */
function tensor(index, view) {
  const { name, dtype, shape } = subgraph().tensors[index];
  const shapes = [view, shape].filter(Boolean).map((sizes) => `[${sizes.join(", ")}]`);
  return fact(name, " ", element("span.muted", {}, `${dtype} ${shapes.join(", a view of ")}`));
}

function bodyLink(index) {
  const label = `${index}: ${state.model.subgraphs[index].name}`;
  return fact(element("button.link", { onclick: () => showSubgraph(index) }, label));
}
