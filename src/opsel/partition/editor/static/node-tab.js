// The selected node: its tensors, and links to the nodes that feed it and read it.

import { once } from "./clicks.js";
import { element, note } from "./dom.js";
import { longName } from "./names.js";
import { faultsOf, selectAndFind, selection, showSubgraph, state, subgraph } from "./state.js";

const fact = (...parts) => element("div.fact", {}, ...parts);
const group = (title, facts) => (facts.length ? [element("h3", {}, title), ...facts] : []);

export function nodeTab() {
  if (selection().size !== 1) {
    return [note("Select one node to see its tensors, what feeds it and what reads it.")];
  }
  const [index] = selection();
  const { operator, name, inputs, outputs, calls, unwritable } = subgraph().nodes[index];
  const obstacle = unwritable && element("div.muted", {}, `No rule can name it: ${unwritable}.`);
  return [
    ...group("Node", [fact(element("strong", {}, name), obstacle), fact(operator)]),
    ...group(
      "Problems",
      faultsOf(index).map(({ message }) => fact(message)),
    ),
    ...group("Fed by", nodesWith("outputs", inputs).map(nodeLink)),
    ...group("Read by", nodesWith("inputs", outputs).map(nodeLink)),
    ...group("Inputs", inputs.map(tensor)),
    ...group("Outputs", outputs.map(tensor)),
    ...group("Calls", calls.map(bodyLink)),
  ];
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

function tensor(index) {
  const { name, dtype, shape } = subgraph().tensors[index];
  return fact(name, " ", element("span.muted", {}, `${dtype} [${shape.join(", ")}]`));
}

function bodyLink(index) {
  const label = `${index}: ${state.model.subgraphs[index].name}`;
  return fact(element("button.link", { onclick: () => showSubgraph(index) }, label));
}
