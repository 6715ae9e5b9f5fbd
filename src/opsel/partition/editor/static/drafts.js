// Keeps unsaved edits in the browser's storage, so that a later page can restore them.
//
// A draft's key is "draft\nPATH\nTAB\nSLOT". Its value is {"document": BASE64, "stamp": HASH}, where
// the stamp identifies the version of the file that the edits started from.

import { request } from "./api.js";
import { ask } from "./dialogs.js";
import { byId } from "./dom.js";
import { adopt, inTurn } from "./history.js";
import { differenceListing, moveListing } from "./listings.js";
import { askIfChangedOnDisk, isEdited, UNKNOWN_STAMP } from "./saving.js";
import { announce, on, state } from "./state.js";

// With the time first and "present" after any number, the newest draft has the last key.
const THIS_TAB = `${Date.now()}-${crypto.randomUUID()}`;
const PRESENT = "present";
const prefix = () => `draft\n${state.model.realPath}\n`;
const keyFor = (slot) => `${prefix()}${THIS_TAB}\n${slot}`;
const tabOf = (key) => key.slice(prefix().length).split("\n")[0];
// The URL is new at each start of the command, so a tab that can no longer save counts as closed.
const lockOf = (tab) => `${location.pathname}${tab}`;

/** For each other tab that has a draft, whether it is closed. */
const isClosed = new Map();
/** The key of each edited document that another one replaced, and that only Undo brings back. */
const setAside = new Map();

export function startDrafts() {
  // The browser holds this lock until the tab closes. Without storage, it refuses the request.
  navigator.locks.request(lockOf(THIS_TAB), () => new Promise(() => {})).catch(() => {});
  on("revision saved", () => withStorage(keepPresent));
  on("replace", () => withStorage(keepReplaced));
  addEventListener("storage", () => withStorage(offerNewest));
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

function store(key) {
  const { document, origin } = state.revision;
  localStorage.setItem(key, JSON.stringify({ document, stamp: origin.stamp }));
}

/** opsel 0.1 stored the bare document. */
function stored(key) {
  const text = localStorage.getItem(key);
  return text.startsWith("{") ? JSON.parse(text) : { document: text, stamp: UNKNOWN_STAMP };
}

function keepPresent() {
  // Removing comes first, so that full storage leaves no outdated draft.
  localStorage.removeItem(keyFor(PRESENT));
  if (isEdited()) store(keyFor(PRESENT));
  const copy = setAside.get(state.revision.document);
  if (copy) localStorage.removeItem(copy);
}

function keepReplaced() {
  if (!isEdited()) return;
  const key = keyFor(Date.now());
  setAside.set(state.revision.document, key);
  localStorage.removeItem(keyFor(PRESENT));
  store(key);
}

/** Offers the newest draft of a closed tab. That of an open tab is its only copy in storage. */
function offerNewest() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  for (const tab of keys.map(tabOf)) {
    if (tab !== THIS_TAB && !isClosed.has(tab)) offerOnceClosed(tab);
  }
  const key = keys.sort().findLast((key) => isClosed.get(tabOf(key)));
  byId("draft-banner").hidden = !key;
  if (!key) return;
  const draft = stored(key);
  const forget = () => {
    localStorage.removeItem(key);
    offerNewest();
  };
  byId("review-draft").onclick = () => inTurn(() => review(draft, forget));
  if (draft.document === state.revision.document && !isEdited()) forget();
}

function offerOnceClosed(tab) {
  isClosed.set(tab, false);
  navigator.locks.request(lockOf(tab), () => {
    isClosed.set(tab, true);
    offerNewest();
  });
}

async function review({ document, stamp }, forget) {
  const seen = await request("review", { document: state.revision.document, draft: document });
  const answer = await ask({
    title: "Restore the unsaved edits?",
    text: "They replace what this page holds, and Undo brings that back. Nothing is saved yet.",
    details: [
      ...differenceListing(seen.difference, "only in this page", "only in the unsaved edits"),
      ...moveListing(seen.moves),
    ],
    answers: { discard: "Discard them", restore: "Restore them" },
  });
  if (!answer) return;
  forget();
  byId("list").focus();
  if (answer !== "restore") return;
  const { origin } = state.revision;
  announce("replace");
  adopt(seen.revision, origin.stamp === stamp ? origin : { stamp });
  await askIfChangedOnDisk();
}
