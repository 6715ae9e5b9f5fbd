// The document's revisions: edit, undo and redo.

import { request } from "./api.js";
import { ask, complain, dismissal } from "./dialogs.js";
import { counted } from "./dom.js";
import { sideEffectListing } from "./listings.js";
import { announce, keyOf, selection, state, subgraph } from "./state.js";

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

/** After a time-out, the changes that waited behind it would come too late to be expected. */
export const dropPendingChanges = () => pending.clear();

export function adopt(revision) {
  if (revision.document !== state.revision.document) {
    earlier.push(state.revision);
    if (earlier.length > UNDO_STEPS) earlier.shift();
    later.length = 0;
  }
  state.revision = revision;
  announce("revision");
}

/**
 * Resolves to true if the edit was made. `fields.keys` may be a function, called in its turn.
 * If the edit would touch other rules, `consult` asks the user and resolves to the answer to adopt.
 */
export function edit(action, fields = {}, consult = askAboutSideEffects) {
  return change(fields, async () => {
    const body = { ...fields, action, document: state.revision.document, keys: fields.keys?.() };
    const send = (more) => showingTheWait(request("edit", { ...body, ...more }));
    let answer = await send();
    if (answer.sideEffects.length) answer = await consult(answer, send, fields);
    if (!answer) return false;
    if (action === "renameBackend") followRename(fields.backend, fields.name);
    adopt(answer.revision);
    return true;
  });
}

/** Assigns the selection. Null takes its rules away. */
export function assign(backend) {
  const { nodes, assignable } = subgraph();
  const chosen = [...selection()].sort((a, b) => a - b).map((index) => nodes[index]);
  if (!assignable || !chosen.length) return;
  const keys = () => [...new Set(chosen.map(keyOf))];
  edit(backend === null ? "clear" : "assign", { backend, keys });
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

/** A click that ended the typing of a new name still carries the old one. */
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

async function askAboutSideEffects(answer) {
  const agreed = await ask({
    title: `Change ${counted(answer.sideEffects.length, "other rule")} too?`,
    text: "This edit cannot be made without it.",
    details: [sideEffectListing(answer.sideEffects)],
    answers: { change: "Change it" },
  });
  return agreed && answer;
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
