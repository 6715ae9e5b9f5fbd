// The tabs beside the graph: partitions, problems, the selected node, and the file's text.

import { chip } from "./colours.js";
import { byId, counted, element, number, refill } from "./dom.js";
import { edit } from "./history.js";
import { on, selectAndReveal, selection, showSubgraph, state, subgraph } from "./state.js";

const PAGE = 25;
const TABS = { partitions, problems, node, file };
let current = "partitions";
let partitionsShown = PAGE;

export function startResultsPanel() {
  for (const name of Object.keys(TABS)) byId(`tab-${name}`).onclick = () => openTab(name);
  on("revision", render);
  on("subgraph selection", () => current === "node" && render());
  openTab(faults().length ? "problems" : "partitions");
}

const faults = () => state.revision.problems.filter(({ severity }) => severity !== "note");
const note = (text) => element("p.muted", {}, text);

function openTab(name) {
  [current, partitionsShown, byId("results").scrollTop] = [name, PAGE, 0];
  render();
}

function render() {
  for (const name of Object.keys(TABS)) byId(`tab-${name}`).ariaPressed = String(name === current);
  byId("tab-partitions").lastElementChild.textContent = number(state.revision.partitions.length);
  const badge = byId("tab-problems").lastElementChild;
  badge.textContent = number(faults().length);
  badge.className = `tag ${faults()[0]?.severity ?? ""}`;
  refill(byId("results"), TABS[current]());
}

function partitions() {
  const all = state.revision.partitions;
  const items = all.slice(0, partitionsShown).map(partitionItem);
  if (all.length > items.length) {
    const onclick = () => {
      partitionsShown *= 4;
      render();
    };
    items.push(
      element(
        "button.more",
        { onclick, "data-key": "more" },
        `Show more of the other ${number(all.length - items.length)}`,
      ),
    );
  }
  return items.length ? items : [note("The model has no nodes.")];
}

function partitionItem({ backend, subgraph: owner, nodes, inputs, outputs }, at) {
  const tensors = (label, names) =>
    names.length > 0 &&
    element("span.clip.muted", { title: names.join("\n") }, `${label} ${names.join(", ")}`);
  const title = element("strong", {}, String(at + 1));
  return element(
    "button.item",
    { "data-key": `partition ${at}`, onclick: () => selectAndReveal(owner, nodes) },
    element(
      "span.row",
      {},
      title,
      chip(backend),
      element("span.grow"),
      counted(nodes.length, "node"),
    ),
    tensors("in:", inputs),
    tensors("out:", outputs),
  );
}

function problems() {
  const items = state.revision.problems.map(problemItem);
  if (state.revision.needsRepair) {
    const mend = element("button", { onclick: () => edit("repair") }, "Mend now");
    items.unshift(
      element(
        "div.item",
        {},
        element(
          "span.row",
          {},
          element("span.grow", {}, "Any edit or save also mends what ONE would misread."),
          mend,
        ),
      ),
    );
  }
  return items.length ? items : [note("No problems.")];
}

function problemItem({ severity, message, line, nodes }, at) {
  const heading = element(
    "span.row",
    {},
    element(`span.tag.${severity}`, {}, severity),
    line && element("span.muted", {}, `line ${line}`),
  );
  if (!nodes.length) return element("div.item", {}, heading, message);
  const owner = nodes[0][0];
  const onclick = () =>
    selectAndReveal(
      owner,
      nodes.filter(([where]) => where === owner).map(([, index]) => index),
    );
  return element(
    "button.item",
    { "data-key": `problem ${at}`, title: "Select the nodes", onclick },
    heading,
    message,
  );
}

function node() {
  if (selection().size !== 1) return [note("Select one node to see its tensors.")];
  const { operator, name, inputs, outputs, calls, unwritable } =
    subgraph().nodes[[...selection()][0]];
  const fact = (...parts) => element("div.fact", {}, ...parts);
  const group = (title, facts) => (facts.length ? [element("h3", {}, title), ...facts] : []);
  const tensor = (index) => {
    const { name, dtype, shape } = subgraph().tensors[index];
    return fact(name, " ", element("span.muted", {}, `${dtype} [${shape.join(", ")}]`));
  };
  const body = (index) =>
    fact(
      element(
        "button.quiet",
        { onclick: () => showSubgraph(index) },
        `${index}: ${state.model.subgraphs[index].name}`,
      ),
    );
  return [
    ...group("Operator", [fact(operator)]),
    ...group("Name", [
      fact(name, unwritable && element("div.muted", {}, `No rule can name it: ${unwritable}.`)),
    ]),
    ...group("Inputs", inputs.map(tensor)),
    ...group("Outputs", outputs.map(tensor)),
    ...group("Calls", calls.map(body)),
  ];
}

function file() {
  return [element("pre", {}, state.revision.text)];
}
