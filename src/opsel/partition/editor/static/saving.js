// Keeps the page and the file on disk in step, and asks before either loses work.

import { request } from "./api.js";
import { ask, dismissal, inform } from "./dialogs.js";
import { byId, counted } from "./dom.js";
import { download } from "./download.js";
import { adopt, dropPendingChanges, editNow, hasPendingChanges, inTurn } from "./history.js";
import { differenceListing } from "./listings.js";
import { announce, faultCount, state } from "./state.js";

const CONFLICT = 409;
/** Stands for a version of the file that is not known. No file has this stamp. */
export const UNKNOWN_STAMP = "unknown";
/** The file as the page last read or wrote it. */
let disk;
/** The saves that are asked for and not yet answered. */
const saves = new Set();
let writing = false;

export const isEdited = () => state.revision.document !== disk.document;
export const isNew = () => disk.isNew;
export const isSaving = () => writing || saves.size > 0;

export function startSaving(opened) {
  remember(opened.revision.document, opened);
  state.revision.origin = { stamp: opened.stamp };
  byId("reload").onclick = () => inTurn(reviewTheDisk);
  // This stays out of the queue, where a silent server would hold up Save and Undo.
  addEventListener("focus", () => lookAtDisk().catch(() => {}));
  addEventListener("beforeunload", (event) => {
    if (isEdited() || isSaving() || hasPendingChanges()) event.preventDefault();
  });
}

export function save() {
  const attempt = { dismiss: dismissal() };
  saves.add(attempt);
  announce("status");
  return inTurn(async () => {
    if (!saves.has(attempt)) return;
    if (await write(state.revision.origin.stamp)) attempt.dismiss();
    saves.delete(attempt);
    announce("status");
  });
}

/** Asks the question that Save would, if the file is no longer the one that the edits stem from. */
export async function askIfChangedOnDisk() {
  const { origin } = state.revision;
  const { stamp } = await request("stamp");
  if (stamp === null && origin.stamp === UNKNOWN_STAMP) origin.stamp = null;
  if (stamp !== origin.stamp) await settleConflict({ again: false });
}

function remember(document, { stamp, isNew = false }) {
  disk = { document, stamp, isNew };
  byId("disk-banner").hidden = true;
}

/** Writes over the file that has `stamp`, and over no other. Resolves to true if it did. */
async function write(stamp) {
  let written, answer;
  try {
    if (state.revision.needsRepair && !(await editNow("repair"))) return false;
    written = state.revision;
    answer = await send({ document: written.document, stamp });
  } catch (error) {
    saves.clear();
    announce("status");
    if (error.status !== CONFLICT) return offerDownload(error);
    return settleConflict({ again: stamp !== written.origin.stamp });
  }
  remember(written.document, answer);
  written.origin.stamp = answer.stamp;
  announce("saved");
  mentionProblems();
  return true;
}

async function send(body) {
  writing = true;
  announce("status");
  try {
    // A suspended server would carry out a save when it wakes, so it must answer first.
    await request("stamp");
    return await request("save", body);
  } finally {
    writing = false;
  }
}

function mentionProblems() {
  if (!faultCount()) return;
  inform(`Saved, with ${counted(faultCount(), "problem")}. See the Problems tab.`);
}

const compare = () => request("compare", { document: state.revision.document });
const whatDiffers = ({ difference }) =>
  differenceListing(difference, "only on disk", "only in this page");

/** Asks whether to load or overwrite the file, and asks again if it changes in the meantime. */
async function settleConflict({ again }) {
  const seen = await compare();
  const answer = await ask(conflictQuestion(seen, again));
  if (answer === "overwrite") return write(seen.stamp);
  if (answer === "load" && !(await loadIfStill(seen))) return settleConflict({ again: true });
  return false;
}

function conflictQuestion(seen, again) {
  const { partName } = state.model;
  if (seen.stamp === null) {
    const text = `Something else removed ${partName} since you opened or saved it.`;
    return { title: "The file was removed", text, answers: { overwrite: "Save it again" } };
  }
  const loading = seen.unloadable
    ? `That version cannot be loaded: ${seen.unloadable}.`
    : "If you load that version, Undo brings yours back.";
  const [title, news] =
    state.revision.origin.stamp === UNKNOWN_STAMP
      ? ["The file may have changed", `These edits may stem from an older ${partName}.`]
      : ["The file changed on disk", `Something else changed ${partName}.`];
  return {
    title: again ? "The file changed on disk again" : title,
    text: `${news} ${loading}`,
    details: whatDiffers(seen),
    answers: { ...(!seen.unloadable && { load: "Load that version" }), overwrite: "Overwrite it" },
  };
}

async function loadIfStill({ stamp }) {
  const opened = await request("open");
  if (opened.stamp !== stamp) return false;
  announce("replace");
  remember(opened.revision.document, opened);
  adopt(opened.revision, { stamp });
  announce("saved");
  return true;
}

async function offerDownload(error) {
  if (error.unreachable) dropPendingChanges();
  const restart = error.unreachable
    ? " If you start the command again, its new page in this browser offers to restore it."
    : "";
  const wanted = await ask({
    title: "The file was not saved",
    text: `${error.message}\nYour work is still in this page.${restart}`,
    answers: { download: "Download a copy" },
  });
  if (wanted) download();
  return false;
}

async function reviewTheDisk() {
  const seen = await compare();
  const nothingToLose = !isEdited() && !seen.unloadable;
  if (!nothingToLose || !(await loadIfStill(seen))) await settleConflict({ again: false });
}

async function lookAtDisk() {
  const known = disk;
  const { stamp } = await request("stamp");
  if (known !== disk || isSaving()) return;
  const removed = stamp === null;
  byId("disk-news").textContent = removed
    ? "The file was removed from disk. Save writes it again."
    : "The file changed on disk since you opened or saved it.";
  byId("reload").hidden = removed;
  byId("disk-banner").hidden = stamp === disk.stamp;
}
