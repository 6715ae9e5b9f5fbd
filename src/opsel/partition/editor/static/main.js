// Loads the model and the document, and starts each panel.

import { request } from "./api.js";
import { startBackendsPanel } from "./backends-panel.js";
import { byId } from "./dom.js";
import { startGraphInput } from "./graph-input.js";
import { startGraphView } from "./graph-view.js";
import { startOperatorList } from "./operator-list.js";
import { startResultsPanel } from "./results-panel.js";
import { startSaving } from "./saving.js";
import { startSelectionBar } from "./selection-bar.js";
import { startShortcuts } from "./shortcuts.js";
import { state } from "./state.js";
import { startToolbar } from "./toolbar.js";

try {
  const [model, opened] = await Promise.all([request("model"), request("open")]);
  Object.assign(state, {
    model,
    revision: opened.revision,
    selections: model.subgraphs.map(() => new Set()),
  });
  startSaving(opened);
  startToolbar();
  startSelectionBar();
  startBackendsPanel();
  startResultsPanel();
  startOperatorList();
  startGraphView();
  startGraphInput();
  startShortcuts();
} catch (error) {
  byId("save-state").textContent = "Not loaded";
  Object.assign(byId("toast"), { textContent: error.message, hidden: false });
}
