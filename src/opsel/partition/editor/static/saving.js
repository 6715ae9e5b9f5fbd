// Keeps the page and the file on disk in step, and asks before either loses work.

import { request } from "./api.js";
import { ask } from "./dialogs.js";
import { byId, element } from "./dom.js";
import { adopt, inTurn, isBusy } from "./history.js";
import { announce, state } from "./state.js";

const CONFLICT = 409;
let disk;

export const isEdited = () => state.revision.document !== disk.document;
export const isNew = () => disk.isNew;

export function startSaving(opened) {
  remember(opened);
  byId("reload").onclick = () => inTurn(reloadAfterAsking);
  addEventListener("focus", () => inTurn(lookAtDisk));
  addEventListener("beforeunload", (event) => {
    if (isEdited() || isBusy()) event.preventDefault();
  });
}

export const save = () => inTurn(() => write(false));

function remember({ revision, stamp, isNew = false }) {
  disk = { document: revision.document, stamp, isNew };
  byId("disk-banner").hidden = true;
}

function take(answer) {
  remember(answer);
  adopt(answer.revision);
  announce("saved");
}

async function write(overwrite) {
  const body = { document: state.revision.document, stamp: disk.stamp, overwrite };
  try {
    take(await request("save", body));
  } catch (error) {
    await (error.status === CONFLICT ? settleConflict() : offerDownload(error));
  }
}

async function settleConflict() {
  const answer = await ask(
    "The file changed on disk",
    `Something else changed or removed ${state.model.partName} since you opened or saved it. ` +
      "If you load that version, Undo brings yours back.",
    { load: "Load that version", overwrite: "Overwrite it" },
  );
  if (answer === "overwrite") await write(true);
  if (answer === "load") take(await request("open"));
}

async function offerDownload(error) {
  const text = `${error.message}\nYour work is still in this page.`;
  if (!(await ask("The file was not saved", text, { download: "Download a copy" }))) return;
  const bytes = Uint8Array.from(atob(state.revision.document), (char) => char.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([bytes]));
  element("a", { href, download: state.model.partName }).click();
}

async function reloadAfterAsking() {
  const text = "It replaces your unsaved changes. Undo brings them back.";
  if (!isEdited() || (await ask("Load the version on disk?", text, { load: "Load it" }))) {
    take(await request("open"));
  }
}

async function lookAtDisk() {
  byId("disk-banner").hidden = (await request("stamp")).stamp === disk.stamp;
}
