// The document's revisions: edit, undo and redo.

import { request } from "./api.js";
import { consent } from "./consequences.js";
import { complain, dismissal, inform } from "./dialogs.js";
import { announce, selectedPlaces, selection, state, subgraph } from "./state.js";

const UNDO_STEPS = 200;
const NOTICEABLE_MILLISECONDS = 500;
const earlier = [];
const later = [];
/** The changes that are asked for and not yet made. */
const pending = new Set();
let queue = Promise.resolve();
let waitingLong = false;

export const canUndo = () => earlier.length > 0;
export const canRedo = () => later.length > 0;
export const hasPendingChanges = () => pending.size > 0;
export const isWaitingLong = () => waitingLong;

/** Runs steps one at a time, so that each starts from the result of the one before. */
export function inTurn(step) {
  queue = queue.then(step).catch(complain);
  return queue;
}

/** Drops the queued changes after a time-out: by then, the user no longer expects them. */
export const dropPendingChanges = () => pending.clear();

/**
 * Makes `revision` the present one. `origin.stamp` identifies the version of the file that it stems
 * from. Revisions of one stem share that object, so a save updates it for Undo and Redo too.
 */
export function adopt(revision, origin = state.revision.origin) {
  revision.origin = origin;
  if (revision.document !== state.revision.document) {
    earlier.push(state.revision);
    if (earlier.length > UNDO_STEPS) earlier.shift();
    later.length = 0;
  }
  state.revision = revision;
  announce("revision");
}

/** Queues an edit. Resolves to true if it was made. */
export const edit = (action, fields = {}) => change(fields, () => editNow(action, fields));

/** Makes an edit, with the user's consent where that is needed. The caller must be in its turn. */
export async function editNow(action, fields = {}) {
  const body = { ...fields, action, document: state.revision.document };
  const answer = await showingTheWait(request("edit", body));
  const { agreed, instead } = await consent(answer, body);
  if (instead) return editNow(instead.action ?? action, { ...fields, ...instead });
  if (!agreed) return false;
  if (action === "renameBackend") followRename(fields.backend, fields.name);
  adopt(answer.revision);
  if (action === "switchToNames" && state.model.format === "pte") {
    inform("The file now names single nodes. `opsel generate` refuses such rules.");
  }
  return true;
}

/** Assigns the selection. Null takes its rules away. */
export function assign(backend) {
  if (!subgraph().assignable || !selection().size) return;
  edit("assign", { backend, selected: selectedPlaces() });
}

export const undo = () => travel(earlier, later);
export const redo = () => travel(later, earlier);

function change(fields, step) {
  const dismiss = dismissal();
  pending.add(fields);
  return inTurn(async () => {
    try {
      const made = pending.has(fields) && (await step());
      if (made) dismiss();
      return made;
    } catch (error) {
      if (error.unreachable) dropPendingChanges();
      throw error;
    } finally {
      pending.delete(fields);
    }
  });
}

/** Updates queued edits: a click that ends the typing of a new name still sends the old name. */
function followRename(old, name) {
  for (const fields of pending) {
    if (fields.backend === old) fields.backend = name;
  }
}

async function showingTheWait(answer) {
  const show = (isLong) => {
    waitingLong = isLong;
    announce("status");
  };
  const timer = setTimeout(show, NOTICEABLE_MILLISECONDS, true);
  try {
    return await answer;
  } finally {
    clearTimeout(timer);
    if (waitingLong) show(false);
  }
}

/** Undo and redo need no server, so they wait only for changes, and never for a save. */
function travel(from, to) {
  const step = () => {
    if (!from.length) return false;
    to.push(state.revision);
    state.revision = from.pop();
    announce("revision");
    return true;
  };
  if (hasPendingChanges()) change({}, step);
  else if (step()) dismissal()();
}
