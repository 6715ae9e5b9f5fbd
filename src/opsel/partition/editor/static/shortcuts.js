// The keys that work anywhere in the page.

import { byId, withCommand } from "./dom.js";
import { fit, zoomIn, zoomOut } from "./graph-view.js";
import { assign, redo, undo } from "./history.js";
import { selectListed } from "./operator-list.js";
import { save } from "./saving.js";
import { select, selectSameOpcode, state } from "./state.js";

const PLAIN = {
  "/": () => byId("filter").focus(),
  "?": () => byId("keys").showModal(),
  "+": zoomIn,
  "=": zoomIn,
  "-": zoomOut,
  f: fit,
  o: selectSameOpcode,
  escape: () => select([]),
  0: () => assign(null),
  delete: () => assign(null),
};
const WITH_COMMAND = { a: selectListed, y: redo, z: (event) => (event.shiftKey ? redo() : undo()) };

export function startShortcuts() {
  addEventListener("keydown", (event) => {
    const action = !event.altKey && !document.querySelector("dialog[open]") && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

function actionFor(event) {
  const key = event.key.toLowerCase();
  if (withCommand(event) && key === "s") return saveWhatIsTyped;
  if (event.target.matches("input:not([type=radio]), select")) return null;
  if (withCommand(event)) return WITH_COMMAND[key];
  const backend = /^[1-9]$/.test(key) && state.revision.backends[key - 1];
  return backend ? () => assign(backend) : PLAIN[key];
}

/** Leaving a backend's field renames it, and that goes first. */
function saveWhatIsTyped(event) {
  if (event.target.matches(".name")) event.target.blur();
  save();
}
