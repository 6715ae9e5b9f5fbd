// The document's revisions: edit, undo and redo.

import { request } from "./api.js";
import { complain } from "./dialogs.js";
import { announce, selection, state, subgraph } from "./state.js";

const UNDO_STEPS = 200;
const earlier = [];
const later = [];
let queue = Promise.resolve();
let waiting = 0;

export const canUndo = () => earlier.length > 0;
export const canRedo = () => later.length > 0;
export const isBusy = () => waiting > 0;

/** Runs steps one at a time, so that each starts from the result of the one before. */
export function inTurn(step) {
  waiting += 1;
  queue = queue
    .then(step)
    .then(() => true, complain)
    .finally(() => (waiting -= 1));
  return queue;
}

export function adopt(revision) {
  if (revision.document !== state.revision.document) {
    earlier.push(state.revision);
    if (earlier.length > UNDO_STEPS) earlier.shift();
    later.length = 0;
  }
  state.revision = revision;
  announce("revision");
}

/** Resolves to true if the server accepted it. `fields` may be a function, called in its turn. */
export function edit(action, fields = {}) {
  return inTurn(async () => {
    const own = typeof fields === "function" ? fields() : fields;
    adopt((await request("edit", { action, document: state.revision.document, ...own })).revision);
  });
}

/** Assigns the selection. Null takes its rules away. */
export function assign(backend) {
  const { nodes, assignable } = subgraph();
  const chosen = [...selection()].sort((a, b) => a - b).map((index) => nodes[index]);
  if (!assignable || !chosen.length) return;
  edit(backend === null ? "clear" : "assign", () => {
    const keys = chosen.map((node) => (state.revision.mode === "opcode" ? node.opcode : node.name));
    return { backend, keys: [...new Set(keys)] };
  });
}

function step(from, to) {
  if (!from.length) return;
  to.push(state.revision);
  state.revision = from.pop();
  announce("revision");
}

export const undo = () => inTurn(() => step(earlier, later));
export const redo = () => inTurn(() => step(later, earlier));
