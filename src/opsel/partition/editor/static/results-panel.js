// The tabs beside the graph: partitions, problems, the selected node, and the file's text.

import { byId, number, refill } from "./dom.js";
import { fileTab, pointAtLine } from "./file-tab.js";
import { nodeTab } from "./node-tab.js";
import { partitionsTab, showFewPartitions, showSelectedPartitions } from "./partitions-tab.js";
import { problemsTab } from "./problems-tab.js";
import { faultCount, faults, on, state } from "./state.js";

const TABS = { partitions: partitionsTab, problems: problemsTab, node: nodeTab, file: fileTab };
let current;

export function startResultsPanel() {
  for (const name of Object.keys(TABS)) byId(`tab-${name}`).onclick = () => openTab(name);
  on("revision", render);
  on("subgraph selection", followSelection);
  on("line", (line) => {
    openTab("file");
    pointAtLine(line);
  });
  openTab(faultCount() ? "problems" : "partitions");
}

function openTab(name) {
  current = name;
  byId("results").scrollTo(0, 0);
  showFewPartitions();
  render();
  if (name === "partitions") showSelectedPartitions(render);
}

function followSelection() {
  if (current === "node") openTab("node");
  else if (current === "partitions") showSelectedPartitions(render);
}

function render() {
  for (const name of Object.keys(TABS)) byId(`tab-${name}`).ariaPressed = String(name === current);
  byId("tab-partitions").lastElementChild.textContent = number(state.revision.partitions.length);
  const badge = byId("tab-problems").lastElementChild;
  badge.textContent = number(faultCount());
  badge.className = `tag ${faults()[0]?.severity ?? ""}`;
  refill(byId("results"), TABS[current](render));
}
