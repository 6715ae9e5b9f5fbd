// The header, and the choice of subgraph.

import { inform } from "./dialogs.js";
import { byId, counted, element } from "./dom.js";
import { canRedo, canUndo, edit, isWaitingLong, redo, undo } from "./history.js";
import { longName } from "./names.js";
import { isEdited, isNew, isSaving, save } from "./saving.js";
import { on, showSubgraph, state } from "./state.js";

const MODES = ["opcode", "opname"];

export function startToolbar() {
  const { name, partName, partPath, subgraphs, format } = state.model;
  byId("part-name").replaceWith(longName("h1", partName, { id: "part-name", title: partPath }));
  byId("model-name").replaceWith(longName("span.muted", `for ${name}`, { id: "model-name" }));
  for (const mode of MODES) byId(`mode-${mode}`).onclick = () => setMode(mode);
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  byId("save").onclick = save;
  byId("help").onclick = () => byId("keys").showModal();

  const chooser = byId("subgraph");
  subgraphs.forEach(({ name, nodes }, at) => {
    const label = format === "pte" ? name : `${at}: ${name || "subgraph"}`;
    chooser.append(element("option", {}, `${label} (${counted(nodes.length, "node")})`));
  });
  chooser.hidden = subgraphs.length < 2;
  chooser.onchange = () => showSubgraph(chooser.selectedIndex);
  on("subgraph", () => (chooser.selectedIndex = state.shown));
  on("revision saved status", render);
  render();
}

/** A `_` gives a mode a default of its own, and a switch then moves nodes that have no rule. */
async function setMode(mode) {
  const { backends, default: before } = state.revision;
  if (!(await edit("setMode", { mode }))) return;
  const after = state.revision.default;
  if (state.revision.backends.indexOf(after) !== backends.indexOf(before)) {
    inform(`The default in this mode is ${after}, not ${before}.`);
  }
}

function status() {
  if (isSaving()) return "Saving…";
  if (isWaitingLong()) return "Waiting for opsel…";
  if (isEdited()) return "Unsaved changes";
  return isNew() ? "New file" : "Saved";
}

function render() {
  for (const mode of MODES) byId(`mode-${mode}`).ariaPressed = String(mode === state.revision.mode);
  byId("undo").disabled = !canUndo();
  byId("redo").disabled = !canRedo();
  byId("save-state").textContent = status();
  byId("save-state").classList.toggle("warning", isEdited());
  document.title = `${isEdited() ? "• " : ""}${state.model.partName} – opsel`;
}
