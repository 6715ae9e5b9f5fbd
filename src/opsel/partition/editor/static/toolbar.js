// The header, and the choice of subgraph.

import { byId, counted, element } from "./dom.js";
import { canRedo, canUndo, edit, redo, undo } from "./history.js";
import { isEdited, isNew, save } from "./saving.js";
import { on, showSubgraph, state } from "./state.js";

const MODES = ["opcode", "opname"];

export function startToolbar() {
  const { name, partName, partPath, subgraphs, format } = state.model;
  Object.assign(byId("part-name"), { textContent: partName, title: partPath });
  byId("model-name").textContent = `for ${name}`;
  for (const mode of MODES) byId(`mode-${mode}`).onclick = () => edit("setMode", { mode });
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  byId("save").onclick = save;
  byId("help").onclick = () => byId("keys").showModal();

  const chooser = byId("subgraph");
  subgraphs.forEach((one, at) => {
    const label = format === "pte" ? one.name : `${at}: ${one.name || "subgraph"}`;
    chooser.append(element("option", {}, `${label} (${counted(one.nodes.length, "node")})`));
  });
  chooser.hidden = subgraphs.length < 2;
  chooser.onchange = () => showSubgraph(chooser.selectedIndex);
  on("subgraph", () => (chooser.selectedIndex = state.shown));
  on("revision saved", render);
  render();
}

function render() {
  for (const mode of MODES) byId(`mode-${mode}`).ariaPressed = String(mode === state.revision.mode);
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
  byId("save-state").textContent = isEdited() ? "Unsaved changes" : isNew() ? "New file" : "Saved";
  byId("save-state").classList.toggle("warning", isEdited());
  document.title = `${isEdited() ? "• " : ""}${state.model.partName} – opsel`;
}
