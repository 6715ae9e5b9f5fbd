// Keeps unsaved edits in the browser's storage, so that a later page can restore them.

import { request } from "./api.js";
import { ask } from "./dialogs.js";
import { byId } from "./dom.js";
import { adopt, inTurn } from "./history.js";
import { differenceListing } from "./listings.js";
import { isEdited } from "./saving.js";
import { on, state } from "./state.js";

// Each page has a key of its own, so that two tabs do not overwrite each other's edits.
const prefix = () => `draft\n${state.model.realPath}\n`;
const openedAt = Date.now();

export function startDrafts() {
  on("revision saved", () => withStorage(keep));
  withStorage(offerNewest);
}

/** Storage can be full or switched off. The page then works as well, but keeps no draft. */
function withStorage(use) {
  try {
    use();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

function keep() {
  // Removing comes first, so that full storage leaves no outdated draft.
  localStorage.removeItem(prefix() + openedAt);
  if (isEdited()) localStorage.setItem(prefix() + openedAt, state.revision.document);
}

function offerNewest() {
  const isOthers = (key) => key.startsWith(prefix()) && key !== prefix() + openedAt;
  const key = Object.keys(localStorage).filter(isOthers).sort().at(-1);
  byId("draft-banner").hidden = !key;
  if (!key) return;
  const draft = localStorage.getItem(key);
  const forget = () => {
    localStorage.removeItem(key);
    offerNewest();
  };
  byId("review-draft").onclick = () => inTurn(() => review(draft, forget));
  if (draft === state.revision.document && !isEdited()) forget();
}

async function review(document, forget) {
  const { difference } = await request("compare", { document });
  const answer = await ask({
    title: "Restore the unsaved edits?",
    text: "They replace what this page holds, and Undo brings that back. Nothing is saved yet.",
    details: differenceListing(difference, "only on disk", "only in the unsaved edits"),
    answers: { discard: "Discard them", restore: "Restore them" },
  });
  if (answer === "restore") adopt((await request("edit", { action: "repair", document })).revision);
  if (answer) forget();
}
