// Loads the model and the document, and starts each panel.

import { load } from "./api.js";
import { startBackendsPanel } from "./backends-panel.js";
import { startClicks } from "./clicks.js";
import { complain } from "./dialogs.js";
import { byId } from "./dom.js";
import { startDrafts } from "./drafts.js";
import { startGraphInput } from "./graph-input.js";
import { startGraphView } from "./graph-view.js";
import { startNames } from "./names.js";
import { startOperatorList } from "./operator-list.js";
import { startResultsPanel } from "./results-panel.js";
import { startSaving } from "./saving.js";
import { startSelectionBar } from "./selection-bar.js";
import { startShortcuts } from "./shortcuts.js";
import { state } from "./state.js";
import { startToolbar } from "./toolbar.js";

try {
  const [model, opened] = await Promise.all([load("model"), load("open")]);
  Object.assign(state, {
    model,
    revision: opened.revision,
    selections: model.subgraphs.map(() => new Set()),
  });
  startClicks();
  startNames();
  startSaving(opened);
  startDrafts();
  // The list measures itself at each edit, which is free only before another panel has changed.
  startOperatorList();
  startToolbar();
  startSelectionBar();
  startBackendsPanel();
  startResultsPanel();
  startGraphView();
  startGraphInput();
  startShortcuts();
} catch (error) {
  byId("save-state").textContent = "Not loaded";
  complain({ message: error.message });
}
