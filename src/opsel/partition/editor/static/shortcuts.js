// The keys that work anywhere in the page.

import { byId, withCommand } from "./dom.js";
import { fit, zoomIn, zoomOut } from "./graph-view.js";
import { assign, redo, undo } from "./history.js";
import { selectListed } from "./operator-list.js";
import { save } from "./saving.js";
import { select, selectSameOpcode, state } from "./state.js";

const PLAIN = {
  "/": enterFilter,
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
const HISTORY = { y: redo, z: (event) => (event.shiftKey ? redo() : undo()) };
const WITH_COMMAND = { a: selectAll, ...HISTORY };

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
  if (event.target.matches("input:not([type=radio])")) return actionInField(event, key);
  if (withCommand(event)) return WITH_COMMAND[key];
  // In the subgraph chooser, typing picks an option.
  if (event.target.matches("select")) return { escape: leaveField, "/": enterFilter }[key];
  const backend = /^[1-9]$/.test(key) && state.revision.backends[key - 1];
  return backend ? () => assign(backend) : PLAIN[key];
}

/** Ctrl+Z undoes typing while there is some, and otherwise the last edit. */
function actionInField(event, key) {
  if (key === "escape") return !event.isComposing && leaveField;
  const { id, value, defaultValue } = event.target;
  return withCommand(event) && id !== "filter" && value === defaultValue && HISTORY[key];
}

const leaveField = () => byId("list").focus();

/** The focus goes to the list, so that a digit then assigns the selection. */
function selectAll() {
  selectListed();
  leaveField();
}

function enterFilter() {
  byId("filter").focus();
  byId("filter").select();
}

/** Leaves a backend's name field first, which queues the rename before the save. */
function saveWhatIsTyped(event) {
  if (event.target.matches(".name")) event.target.closest(".backend").focus();
  save();
}
